import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

from knotwork.estimators._design import Ranks
from knotwork.estimators._trees import FoldedTrees, Growth, held_out


def problem(seed, rows):
    rng = np.random.default_rng(seed)
    matrix = np.array([rng.normal(size=rows), rng.integers(0, 3, rows), np.ones(rows)])
    target = np.sin(2 * matrix[0]) + matrix[1]
    return Ranks(matrix)(matrix), target, list(KFold(2).split(target)), rng


@given(st.integers(0, 10**6), st.integers(2, 700), st.integers(1, 32), st.integers(1, 9))
def test_each_leaf_is_the_mean_of_enough_training_rows(seed, rows, depth, leaf):
    features, target, splits, rng = problem(seed, rows)
    tree = FoldedTrees(splits, features)
    tree.average(target, 1, Growth(depth, leaf, tries=2), rng)
    for values, (train, _) in zip(tree.by_fold(features), splits, strict=True):
        leaves, which, counts = np.unique(values[train], return_inverse=True, return_counts=True)
        assert_allclose(leaves, np.bincount(which, target[train]) / counts, atol=1e-5)
        assert counts.min() >= min(leaf, len(train))
        assert len(leaves) <= 2**depth


def test_boosting_learns_a_curve_and_repeats_its_held_out_predictions():
    features, target, splits, rng = problem(0, 600)
    trees = FoldedTrees(splits, features)
    trees.boost(target, [Growth(depth=3, leaf=2, tries=3, rate=0.2, share=0.7)], rng)
    predictions = trees.finish()
    assert np.median(np.abs(predictions - target)) < 0.03
    assert_allclose(held_out(trees.by_fold(features), splits), predictions)

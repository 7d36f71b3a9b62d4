"""The layout's promises, and the symbols."""

import itertools
import math

import numpy as np
import pytest
from matplotlib.figure import Figure

import knotwork as kw
from knotwork.genetics import Locus, Pedigree
from tests.genetics.test_risks import random_family


def places(ax, people):
    return {text.get_text(): text.get_position() for text in ax.texts if text.get_text() in people}


@pytest.mark.parametrize("seed", range(8))
def test_children_are_below_their_parents_and_nobody_overlaps(seed):
    parents, sex, twin_of = random_family(np.random.default_rng(seed), 14)
    ax = Pedigree(parents, sex, list(twin_of.items())).plot(Figure().add_subplot())
    at = places(ax, parents)
    assert all(at[c][1] > at[p][1] for c, pair in parents.items() for p in pair if p)
    assert min(itertools.starmap(math.dist, itertools.combinations(at.values(), 2))) > 89


def test_partners_are_side_by_side_above_their_children():
    parents = {"a": ("g", "h"), "b": ("g", "h"), "c": ("a", "x"), "d": ("y", "b"), "e": ("c", "d")}
    at = places(Pedigree(parents).plot(Figure().add_subplot()), "abcdeghxy")
    for father, mother in parents.values():
        (left, level), (right, other) = sorted([at[father], at[mother]])
        assert level == other
        assert not any(y == level and left < x < right for x, y in at.values())
    assert at["e"][0] == pytest.approx((at["c"][0] + at["d"][0]) / 2)


def test_a_line_that_skips_generations_goes_round_people():
    parents = dict.fromkeys("abc", ("g", "h")) | {"d": ("x", "b"), "e": ("c", "y")}
    parents |= dict.fromkeys("klm", ("e", "d")) | {"half": ("g", "z"), "last": ("half", "l")}
    family = Pedigree(parents)
    ax = family.plot(Figure().add_subplot())
    (shapes,) = ax.collections
    paths, fills = [path.vertices for path in shapes.get_paths()], shapes.get_facecolor()[:, 3]
    centres = [(p.min(0) + p.max(0)) / 2 for p, fill in zip(paths, fills, strict=True) if fill]
    assert len(centres) == len(family)
    for line in (path for path, fill in zip(paths, fills, strict=True) if not fill):
        for (x0, y0), (x1, y1) in itertools.pairwise(line):
            assert not any(abs(x0 - x) < 18 > abs(x1 - x) and y0 < y < y1 for x, y in centres)


def test_symbols_shades_and_captions():
    family = Pedigree({"$\\bad{$": ("dad", "mum")})
    ax = family.risks(Locus.dominant(0.001), {"dad": True, "mum": False}).plot(
        Figure().add_subplot()
    )
    ax.figure.draw_without_rendering()  # A name is never read as a formula.
    (shapes,) = ax.collections
    symbols = [
        (p, c) for p, c in zip(shapes.get_paths(), shapes.get_facecolor(), strict=True) if c[3]
    ]
    corners = [np.unique(path.vertices.round(6), axis=0) for path, _ in symbols[:3]]
    # A square has two x's, a diamond three, and a circle many.
    assert [min(len(set(own[:, 0])), 9) for own in corners] == [2, 9, 3]
    dad, mum, child = (sum(colour[:3]) for _, colour in symbols[:3])
    assert dad < child < mum == 3
    assert "$\\bad{$|risk 50%|d/D 50%" in "|".join(text.get_text() for text in ax.texts)


def test_a_family_too_large_to_draw():
    with pytest.raises(kw.TooLargeError, match="400"):
        Pedigree(dict.fromkeys(range(401))).plot()

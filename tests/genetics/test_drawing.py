"""The layout's promises, and the symbols."""

import itertools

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
    assert all(at[c][1] < at[p][1] for c, pair in parents.items() for p in pair if p)
    assert (
        min(np.hypot(*np.subtract(a, b)) for a, b in itertools.combinations(at.values(), 2)) > 0.99
    )


def test_partners_are_side_by_side_above_their_children():
    parents = {"a": ("g", "h"), "b": ("g", "h"), "c": ("a", "x"), "d": ("y", "b"), "e": ("c", "d")}
    at = places(Pedigree(parents).plot(Figure().add_subplot()), "abcdeghxy")
    for father, mother in parents.values():
        (left, level), (right, other) = sorted([at[father], at[mother]])
        assert level == other
        assert not any(y == level and left < x < right for x, y in at.values())
    assert at["e"][0] == pytest.approx((at["c"][0] + at["d"][0]) / 2)


def test_symbols_shades_and_captions():
    family = Pedigree({"$\\bad{$": ("dad", "mum")})
    ax = family.risks(Locus.dominant(0.001), {"dad": True, "mum": False}).plot(
        Figure().add_subplot()
    )
    ax.figure.draw_without_rendering()  # A name is never read as a formula.
    assert [type(p).__name__ for p in ax.patches] == ["Rectangle", "Circle", "RegularPolygon"]
    dad, mum, child = (sum(patch.get_facecolor()[:3]) for patch in ax.patches)
    assert dad < child < mum == 3
    assert ax.texts[-1].get_text() == "risk 50%\nd/D 50%"


def test_a_family_too_large_to_draw():
    with pytest.raises(kw.TooLargeError, match="400"):
        Pedigree(dict.fromkeys(range(401))).plot()

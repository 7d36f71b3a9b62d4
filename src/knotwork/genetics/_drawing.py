"""A family in the usual symbols: squares for males, circles for females, and lines of descent."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.patches import Circle, Rectangle, RegularPolygon
from matplotlib.ticker import PercentFormatter

from ..errors import TooLargeError
from ._genotypes import label_of
from ._kinship import FOUNDER, Kinship, Person
from ._layout import Sibships, lay_out

if TYPE_CHECKING:
    from ._risks import Risk

MOST_PEOPLE = 400

# In units of the gap between neighbours.
_RADIUS = 0.2
_GENERATION = 1.5
_INCHES = 0.95
_INK = "#222222"

Point = tuple[float, float]


@dataclass(frozen=True)
class _Unknown:
    """The parent who is not known."""

    child: Person


def draw_family(
    kinship: Kinship,
    affected: Mapping[Person, bool],
    risks: "Mapping[Person, Risk] | None",
    ax: Axes | None,
) -> Axes:
    """Draw on `ax`, or on a new figure of a size that fits."""
    if len(kinship.parents) > MOST_PEOPLE:
        raise TooLargeError(
            f"A drawing holds at most {MOST_PEOPLE} people, not {len(kinship.parents):,}. Draw one "
            "family or one branch at a time."
        )
    sibships, sex = _sibships(kinship), dict(kinship.sex)
    for father, mother in sibships:
        sex.update({father: "male", mother: "female"})
    people = list({**kinship.parents, **sex})
    laid = lay_out(people, sibships, kinship.first_twin)
    points = {person: (x, -_GENERATION * level) for person, (x, level) in laid.items()}
    xs, ys = zip(*points.values(), strict=True)
    limits = (min(xs) - 0.6, max(xs) + 0.6), (min(ys) - 0.85, max(ys) + 0.35)
    width, height = (high - low for low, high in limits)
    if ax is None:
        import matplotlib.pyplot as plt

        inches = min(_INCHES, 60 / max(width, height))
        size = (max(width * inches + 1.1, 4), max(height * inches + 0.5, 3))
        ax = plt.figure(figsize=size, layout="constrained").add_subplot()
    else:
        box = ax.get_window_extent()
        inches = min(0.85 * box.width / width, box.height / height) / ax.figure.dpi
    ax.set(xlim=limits[0], ylim=limits[1], aspect="equal")
    ax.set_axis_off()
    scale = min(inches / _INCHES, 1.3)
    lines = _lines(kinship, sibships, points)
    ax.add_collection(LineCollection(lines, colors=_INK, linewidths=scale, zorder=1))
    shades = _shades(ax) if risks else None
    for person, point in points.items():
        risk = risks.get(person) if risks else None
        _draw_person(ax, person, point, sex.get(person), affected.get(person), risk, shades, scale)
    return ax


def _sibships(kinship: Kinship) -> Sibships:
    sibships = defaultdict(list)
    for child, parents in kinship.parents.items():
        if parents != FOUNDER:
            unknown = _Unknown(kinship.first_twin.get(child, child))
            father, mother = (unknown if parent is None else parent for parent in parents)
            sibships[father, mother].append(child)
    return sibships


def _lines(kinship: Kinship, sibships: Sibships, points: Mapping[Person, Point]) -> list[Any]:
    @cache
    def forebears(person: Person) -> frozenset[Person]:
        parents = [p for p in kinship.parents.get(person, ()) if p is not None]
        return frozenset([kinship.first_twin.get(person, person)]).union(*map(forebears, parents))

    for person in kinship.order:  # Parents first, so that the recursion stays shallow.
        forebears(person)
    lines: list[Any] = []
    bars: list[tuple[float, float, float]] = []
    for couple, children in sibships.items():
        ends = [points[parent] for parent in couple]
        path, (middle, top) = _partnership(min(ends), max(ends), points)
        related = forebears(couple[0]) & forebears(couple[1])
        for shift in (-0.03, 0.03) if related else (0,):
            lines.append([(x, y + shift) for x, y in path])
        sets = defaultdict(list)
        for child in children:
            sets[kinship.first_twin.get(child, child)].append(points[child])
        stems = [sum(x for x, _ in members) / len(members) for members in sets.values()]
        left, right = min(middle, *stems), max(middle, *stems)
        bar = max(points[child][1] for child in children) + _RADIUS + 0.22
        for _ in range(4):  # Lift a bar clear of those that it would run into.
            if any(abs(y - bar) < 0.01 and a < right + 0.1 and left < b + 0.1 for a, b, y in bars):
                bar += 0.08
        bars.append((left, right, bar))
        lines += [
            [(middle, top - 0.03 * bool(related)), (middle, bar)],
            [(left, bar), (right, bar)],
        ]
        for stem, members in zip(stems, sets.values(), strict=True):
            lines += [[(stem, bar), (x, y + _RADIUS)] for x, y in members]
            if len(members) > 1:  # The crossbar that marks twins as identical.
                lines.append(
                    [((stem + x) / 2, (bar + y + _RADIUS) / 2) for x, y in sorted(members)]
                )
    return lines


def _partnership(
    left: Point, right: Point, points: Mapping[Person, Point]
) -> tuple[list[Point], Point]:
    """The line between two partners, and the point on it that their children hang from."""
    (x0, y0), (x1, y1) = left, right
    if y0 != y1:
        (x, y), (low_x, low_y) = (left, right) if y0 > y1 else (right, left)
        corner = low_x + (0.5 if x > low_x else -0.5)
        return [(x, y), (corner, y - 0.3), (corner, low_y), (low_x, low_y)], (corner, low_y)
    between = [x for x, y in points.values() if y == y0 and x0 < x < x1]
    if not between:
        return [left, right], ((x0 + x1) / 2, y0)
    over, gap = y0 + _RADIUS + 0.09, (max(between) + x1) / 2
    return [left, (x0 + 0.35, over), (gap - 0.2, over), (gap - 0.1, y0), right], (gap, y0)


def _shades(ax: Axes) -> ScalarMappable:
    """White to red, by the square root of the risk, so that a few per cent can be seen."""
    reds = colormaps["OrRd"]([step / 300 for step in range(256)])
    reds[0] = 1.0
    shades = ScalarMappable(PowerNorm(0.5, 0, 1), ListedColormap(reds))
    height = min(1.0, 2.5 * ax.figure.dpi / ax.get_window_extent().height)
    bar = ax.figure.colorbar(
        shades, ax=ax, shrink=0.9 * height, ticks=[0, 0.01, 0.05, 0.25, 0.5, 1], pad=0.01
    )
    bar.ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    bar.ax.tick_params(labelsize=8)
    bar.set_label("Risk (black: affected)", fontsize=8)
    return shades


def _draw_person(
    ax: Axes,
    person: Person,
    point: Point,
    sex: str | None,
    affected: bool | None,
    risk: "Risk | None",
    shades: Any,
    scale: float,
) -> None:
    (x, y), unknown = point, isinstance(person, _Unknown)
    fill = _INK if affected else shades.to_rgba(risk.affected) if risk else "white"
    style: dict[str, Any] = {"facecolor": fill, "edgecolor": _INK, "linewidth": 1.2 * scale}
    style.update(zorder=2, linestyle=":" if unknown else "-")
    if sex == "male":
        ax.add_patch(Rectangle((x - _RADIUS, y - _RADIUS), 2 * _RADIUS, 2 * _RADIUS, **style))
    elif sex == "female":
        ax.add_patch(Circle(point, _RADIUS, **style))
    else:
        ax.add_patch(RegularPolygon(point, 4, radius=1.2 * _RADIUS, **style))
    text: dict[str, Any] = {"ha": "center", "parse_math": False, "color": _INK}
    if unknown:
        ax.text(x, y, "?", va="center", fontsize=9 * scale, **text)
        return
    name = " ".join(str(person).split())
    name = name if len(name) <= 18 else f"{name[:8]}…{name[-9:]}"
    ax.text(x, y - 0.27, name, va="top", fontsize=min(8.5, 105 / max(len(name), 1)) * scale, **text)
    if risk:
        ax.text(x, y - 0.42, _caption(risk), va="top", fontsize=7 * scale, **text)


def _caption(risk: "Risk") -> str:
    """The risk, and the genotype: the certain one, or else the likeliest heterozygote."""
    status = {True: "affected", False: "unaffected", None: f"risk {_percent(risk.affected)}"}
    chances = dict(risk.genotype)
    shown = max(chances, key=chances.__getitem__)
    if chances[shown] > 1 - 1e-12:
        return f"{status[risk.observed]}\n{label_of(shown)}"
    mixed = [genotype for genotype in chances if len(set(genotype)) > 1 and chances[genotype]]
    shown = max(mixed, key=chances.__getitem__, default=shown)
    return f"{status[risk.observed]}\n{label_of(shown)} {_percent(chances[shown])}"


def _percent(chance: float) -> str:
    """Two figures, but never 0% or 100% for what is not certain."""
    if 0 < chance < 1e-5:
        return "<0.001%"
    if 0.995 <= chance < 1 - 1e-12:
        return ">99%"
    return f"{100 * chance:.2g}%" if chance < 0.995 else "100%"

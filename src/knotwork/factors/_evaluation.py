"""A conditional at given values of its variables."""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import KnotworkError, listing, suggestion
from ..memory import require_memory
from ..splines import Basis, Pieces
from ..variables import Discrete, Variable, gaps_in, is_missing, name_of
from ._categorical import Categorical
from ._density import Density

if TYPE_CHECKING:
    from ._conditional import Conditional

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Columns = Mapping[str, NDArray[Any]]

_BLOCK = 1 << 18  # Table entries gathered at a time, so that they stay in the cache.


def distribution_at(conditional: "Conditional", parents: Any) -> Categorical | Density:
    """The child's distribution at one value of each parent, or a batch for columns of them."""
    columns, rows = _parent_columns(conditional, parents)
    batch = distributions(conditional, columns, 1 if rows is None else rows)
    if rows is not None:
        return batch
    if isinstance(batch, Density):
        return batch[0]
    return Categorical(batch.variable, batch.probabilities[0])


def distributions(conditional: "Conditional", columns: Columns, rows: int) -> Categorical | Density:
    """The batch for encoded columns that have no gaps."""
    child, table = conditional.child, conditional.table
    table = table.reshape(-1, table.shape[-1])
    mixtures = (
        (block, np.matmul(shares[:, None], table[cells])[:, 0])
        for block, cells, shares in _touched_rows(conditional, columns, rows, table.shape[1])
    )
    what = f"The distribution of {child.name!r} in {rows:,} rows"
    if isinstance(child, Discrete):
        require_memory(8.0 * rows * len(child), what)
        probabilities = np.empty((rows, len(child)))
        for block, mixture in mixtures:
            probabilities[block] = mixture
        probabilities.flags.writeable = False
        return Categorical(child, probabilities)
    pieces, functions, masses = _bernstein_masses(conditional.bases[child.name], child.bounds)
    require_memory(8.0 * rows * functions.size, what)
    weights = np.empty((rows, *functions.shape))
    for block, mixture in mixtures:
        weights[block] = np.matmul(mixture[:, functions].swapaxes(0, 1), masses).swapaxes(0, 1)
    return Density(child.name, pieces, weights)


def log_likelihood(conditional: "Conditional", table: Any) -> Floats:
    """The logarithm of p(child | parents) in each row. It is 0 where the child is missing."""
    columns, rows = _encoded(conditional, table, conditional.variables)
    child, width = conditional.child, conditional.table.shape[-1]
    values, entries, out = columns[child.name], conditional.table.ravel(), np.empty(rows)
    basis = conditional.bases.get(child.name)
    order = basis.order if basis else 1
    for block, cells, shares in _touched_rows(conditional, columns, rows, order):
        if isinstance(child, Discrete):
            first, heights, log_scale = values[block].clip(0), np.ones((len(cells), 1)), np.zeros(1)
        else:
            assert basis is not None
            first, heights, log_scale = _child_band(basis, child.bounds, values[block])
        touched = entries[(cells * width + first[:, None])[:, :, None] + np.arange(order)]
        with np.errstate(divide="ignore"):
            out[block] = np.log(np.einsum("rk,rko,ro->r", shares, touched, heights)) + log_scale
    out[gaps_in(values)] = 0.0
    return out


def _child_band(
    basis: Basis, bounds: tuple[float, float], x: Floats
) -> tuple[Indices, Floats, Floats]:
    """The band of M-splines, with a tail's shape kept apart as a logarithm."""
    x = np.where(np.isnan(x), basis.knots[0], x)
    (first, heights), log_scale = basis.band(x), np.zeros(len(x))
    for tail, beyond, column in (
        (basis.left, x < basis.knots[0], 0),
        (basis.right, x > basis.knots[-1], -1),
    ):
        if tail:
            heights[beyond, column], log_scale[beyond] = 1.0, tail.log_shape(x[beyond])
    heights /= basis.integrals(bounds)[first[:, None] + np.arange(basis.order)]
    return first, heights, log_scale


def _touched_rows(
    conditional: "Conditional", columns: Columns, rows: int, width: int
) -> Iterator[tuple[slice, Indices, Floats]]:
    """For blocks of data rows: the rows of the table that each one mixes, and in what shares."""
    bases = conditional.bases
    touched = math.prod(bases[p.name].order for p in conditional.given if p.name in bases)
    step = max(_BLOCK // (touched * width), 1)
    for start in range(0, rows, step):
        block, count = slice(start, start + step), min(step, rows - start)
        cells, shares = np.zeros((count, 1), dtype=np.intp), np.ones((count, 1))
        for parent, size in zip(conditional.given, conditional.table.shape, strict=False):
            values = columns[parent.name][block]
            if isinstance(parent, Discrete):
                cells = cells * size + values[:, None]
                continue
            first, band = bases[parent.name].clamped_band(values)
            cells = (cells * size + first[:, None])[:, :, None] + np.arange(band.shape[1])
            cells = cells.reshape(count, -1)
            shares = (shares[:, :, None] * band[:, None]).reshape(count, -1)
        yield block, cells, shares


@lru_cache(maxsize=256)
def _bernstein_masses(basis: Basis, bounds: tuple[float, float]) -> tuple[Pieces, Indices, Floats]:
    """A child's pieces. M-spline `functions[p, r]` gives `masses[p, r, s]` to `weights[p, s]`."""
    order, knots = basis.order, basis.knots
    first, coefficients = basis.bernstein(knots)
    functions = first[:, None] + np.arange(order)
    beta_areas = 1 / np.array([order * math.comb(order - 1, s) for s in range(order)], dtype=float)
    widths = np.diff(knots)[:, None] / basis.integrals(bounds)[functions]
    masses = coefficients * beta_areas * widths[:, :, None]
    left, right = int(basis.left is not None), int(basis.right is not None)
    edges = np.concatenate([bounds[:left], knots, bounds[2 - right :]])
    edges.flags.writeable = False
    ends = (left, right), (0, 0)
    return (
        Pieces(edges, basis.left, basis.right),
        np.pad(functions, ends, constant_values=((0, len(basis) - 1), (0, 0))),
        np.pad(masses, (*ends, (0, 0)), constant_values=1 / order**2),
    )


def _parent_columns(conditional: "Conditional", parents: Any) -> tuple[Columns, int | None]:
    """The encoded parents and the number of rows, which is None if each has a single value."""
    if not isinstance(parents, Mapping):
        return _encoded(conditional, parents, conditional.given)
    values = {name_of(key): value for key, value in parents.items()}
    names, child = [parent.name for parent in conditional.given], conditional.child.name
    for name in values:
        if name not in names:
            raise KnotworkError(
                f"{name!r} is not a parent of {child!r}, whose parents are "
                f"{listing(names) or 'none'}.{suggestion(name, names)}"
            )
    lacking = [name for name in names if is_missing(values.get(name))]
    if lacking:
        raise KnotworkError(
            f"The distribution of {child!r} needs a value for {listing(lacking)}. To leave a "
            "parent unobserved, query a network."
        )
    shapes = {np.shape(value) for value in values.values()} - {()}
    if not shapes:
        return {
            p.name: np.array([(p.index if isinstance(p, Discrete) else p.check)(values[p.name])])
            for p in conditional.given
        }, None
    shape, *others = shapes
    if others or len(shape) > 1:
        raise KnotworkError(
            f"Give each parent of {child!r} one value, or a column as long as the others, not "
            f"arrays shaped {listing(sorted(shapes))}."
        )
    table = {
        name: np.asarray(value) if hasattr(value, "dtype") else value
        for name, value in values.items()
    }
    table = {name: v if np.ndim(v) else np.full(shape, v) for name, v in table.items()}
    return _encoded(conditional, table, conditional.given)


def _encoded(
    conditional: "Conditional", table: Any, variables: tuple[Variable, ...]
) -> tuple[Columns, int]:
    from ..tables import as_frame, encode

    encoded, child = encode(as_frame(table), variables, allow_none=True), conditional.child
    for variable in variables:
        if variable.name not in encoded.columns:
            raise KnotworkError(
                f"The conditional of {child.name!r} needs a column named {variable.name!r}."
            )
        gaps = gaps_in(encoded.columns[variable.name])
        if variable is not child and gaps.any():
            raise KnotworkError(
                f"Row {gaps.argmax()} has no value for {variable.name!r}, a parent of "
                f"{child.name!r}. To leave a parent unobserved, ask a network."
            )
    return encoded.columns, encoded.rows

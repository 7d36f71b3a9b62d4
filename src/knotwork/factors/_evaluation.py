"""A conditional at given values of its variables."""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import KnotworkError, listing, suggestion
from ..memory import require_memory
from ..splines import AxisBand, Basis, Pieces, touched_cells
from ..variables import Discrete, Variable, gaps_in, is_missing, name_of
from ._categorical import Categorical
from ._density import Density

if TYPE_CHECKING:
    from ._conditional import Conditional

Floats = NDArray[np.float64]
Columns = Mapping[str, NDArray[Any]]

_PIECES_IN_BLOCK = 16
_BLOCK = 1 << 16  # Table entries gathered at a time, so that they stay in the cache.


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
    child = conditional.child
    what = f"The distribution of {child.name!r} in {rows:,} rows"
    if isinstance(child, Discrete):
        require_memory(8.0 * rows * len(child), what)
        probabilities = np.empty((rows, len(child)))
        for block, mixtures in _mixtures(conditional, columns, rows):
            probabilities[block] = mixtures
        probabilities.flags.writeable = False
        return Categorical(child, probabilities)
    pieces, order, groups = _conversion(conditional.bases[child.name], child.bounds)
    require_memory(8.0 * rows * len(pieces) * order, what)
    weights = np.empty((rows, len(pieces) * order))
    for block, mixtures in _mixtures(conditional, columns, rows):
        for functions, masses, targets in groups:
            np.matmul(mixtures[:, functions], masses, out=weights[block, targets])
    return Density(child.name, pieces, weights.reshape(rows, len(pieces), order))


def log_likelihood(conditional: "Conditional", table: Any) -> Floats:
    """The logarithm of p(child | parents) in each row. It is 0 where the child is missing."""
    columns, rows = _encoded(conditional, table, conditional.variables)
    child, entries, out = conditional.child, conditional.table.ravel(), np.empty(rows)
    for block, bands in _parent_bands(conditional, columns, rows, 4):
        values, log_shapes = columns[child.name][block], np.zeros(1)
        if isinstance(child, Discrete):
            bands.append((np.maximum(values, 0), None))
        else:
            first, heights, log_shapes = conditional.bases[child.name].density_band(
                values, child.bounds
            )
            bands.append((first, heights))
        starts, offsets, shares = touched_cells(conditional.table.shape, bands, len(values))
        densities = np.einsum("kn,kn->n", shares, entries.take(offsets[:, None] + starts))
        with np.errstate(divide="ignore"):
            out[block] = np.log(densities) + log_shapes
    out[gaps_in(columns[child.name])] = 0.0
    return out


def _parent_bands(
    conditional: "Conditional", columns: Columns, rows: int, width: int
) -> Iterator[tuple[slice, list[AxisBand]]]:
    """Each parent's band, for blocks of rows that take `width` entries from each row they touch."""
    bases = conditional.bases
    touched = math.prod(bases[p.name].order for p in conditional.given if p.name in bases)
    step = max(_BLOCK // (touched * width), 1)
    for start in range(0, rows, step):
        block = slice(start, min(start + step, rows))
        parts = ((bases.get(p.name), columns[p.name][block]) for p in conditional.given)
        yield block, [basis.clamped_band(part) if basis else (part, None) for basis, part in parts]


def _mixtures(
    conditional: "Conditional", columns: Columns, rows: int
) -> Iterator[tuple[slice, Floats]]:
    """For blocks of rows, the weight that each gives to the child's states or functions."""
    *shape, width = conditional.table.shape
    table = conditional.table.reshape(-1, width)
    for block, bands in _parent_bands(conditional, columns, rows, width):
        starts, offsets, shares = touched_cells(shape, bands, block.stop - block.start)
        yield block, np.einsum("kn,kni->ni", shares, table.take(offsets[:, None] + starts, axis=0))


@lru_cache(maxsize=256)
def _conversion(
    basis: Basis, bounds: tuple[float, float]
) -> tuple[Pieces, int, list[tuple[slice, Floats, slice]]]:
    """A child's pieces and order, and the matrix from its functions to a `Density`'s weights.

    The matrix is banded, and comes as a few blocks: their rows, their entries and their columns.
    """
    order, knots = basis.order, basis.knots
    left, right = int(basis.left is not None), int(basis.right is not None)
    edges = np.concatenate([bounds[:left], knots, bounds[2 - right :]])
    edges.flags.writeable = False
    first, coefficients = basis.bernstein(knots)
    beta_areas = 1 / np.array([order * math.comb(order - 1, s) for s in range(order)], dtype=float)
    widths = np.diff(knots)[:, None] / basis.integrals(bounds)[first[:, None] + np.arange(order)]
    tail = np.full((1, order), 1 / order)
    # The masses that each piece's weights get from its functions, and the first of those.
    masses = [*[tail] * left, *(coefficients * beta_areas * widths[:, :, None]), *[tail] * right]
    firsts = [*[0] * left, *first.tolist(), *[len(basis) - 1] * right]
    blocks = []
    for start in range(0, len(masses), _PIECES_IN_BLOCK):
        stop = min(start + _PIECES_IN_BLOCK, len(masses))
        low, high = firsts[start], firsts[stop - 1] + len(masses[stop - 1])
        block = np.zeros((high - low, stop - start, order))
        for piece in range(start, stop):
            block[firsts[piece] - low :][: len(masses[piece]), piece - start] = masses[piece]
        blocks.append(
            (slice(low, high), block.reshape(high - low, -1), slice(start * order, stop * order))
        )
    return Pieces(edges, basis.left, basis.right), order, blocks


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
    columns = {p.name: values[p.name] for p in conditional.given if _is_column(p, values[p.name])}
    shapes = set(map(np.shape, columns.values()))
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
    table: dict[str, Any] = {
        name: [value] * shape[0] if isinstance(value, tuple) else np.full(shape, value)
        for name, value in values.items()
        if name not in columns
    }
    # As arrays, so that pandas does not align them by their index.
    table |= {name: np.asarray(v) if hasattr(v, "dtype") else v for name, v in columns.items()}
    return _encoded(conditional, table, conditional.given)


def _is_column(parent: Variable, value: Any) -> bool:
    """Whether a value holds several, and is not a state that is labelled by a tuple."""
    if isinstance(value, tuple) and isinstance(parent, Discrete) and value in parent.states:
        return False
    return np.ndim(value) > 0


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

"""Turn selected factors into the leaves and wires of a tensor network."""

from typing import NamedTuple

import numpy as np

from ...compiling import kernel, subroutine
from .._layout import (
    BAND,
    LEAF,
    ONE,
    PROBE,
    TABLE,
    UNITY,
    WEIGHTS,
    WIRE,
    Flags,
    Floats,
    Ints,
    Model,
    Records,
    Selection,
)

# Ordering moves work out of the rows as if there were no more than this. The tensors that they
# share can be as many times larger than one row's.
_LEAST_SHARERS, _MOST_SHARERS = 3, 32


class Request(NamedTuple):
    """What a plan is to give. The first five have an entry for each variable."""

    weighted: Flags  # It has soft evidence, may be observed at run time, or is to be drawn.
    changing: Flags  # Its weights or its pieces may differ from one row, or one run, to the next.
    wanted: Flags  # Its marginal is to be read.
    degrees: Ints  # The least degree of its marginal, so that all rows of a batch agree.
    stages: Ints  # 1 if it is maximised over, after all others are summed out.
    probe_starts: Ints  # Probe k is the joint posterior of the variables from probes[start[k]].
    probes: Ints
    counts: bool  # The posterior of every table is to be read.
    reused: bool  # The plan will run again, so even for one row it sets apart what cannot change.


@kernel
def wire(
    model: Model, selection: Selection, request: Request
) -> tuple[Ints, Ints, Ints, Ints, Floats, Ints, Ints, Floats, Records, Records, Ints, Floats]:
    """The fields of the Hypergraphs to order, then the leaves, the wires, each leg's stride, and
    how many times each problem's rows incur the cost of its order.

    A stride is a step in the leaf's table or in its output. On a band, 1 marks the index.
    """
    starts = selection.starts
    count = len(starts) - 1
    axis_count = 0
    for i in range(starts[0, 0], starts[count, 0]):
        factor = model.factors[selection.factors[i]]
        axis_count += factor.axis_stop - factor.axis_start
    variable_count = starts[count, 1] - starts[0, 1]
    extra = count + 2 * variable_count + len(request.probe_starts) + len(request.probes)
    leaves = np.empty(starts[count, 0] - starts[0, 0] + axis_count + extra, LEAF)
    leg_starts = np.empty(len(leaves) + 1, np.int64)
    legs = np.empty(3 * axis_count + extra + len(leaves), np.int64)
    strides, repeats = np.empty(len(legs), np.int64), np.empty(count)
    wires = np.empty(variable_count + axis_count + count, WIRE)
    sizes, stages = np.empty(len(wires)), np.empty(len(wires), np.int64)
    partners, densities = np.empty(len(wires), np.int64), np.empty(len(wires))
    wire_starts, leaf_starts = np.empty(count + 1, np.int64), np.empty(count + 1, np.int64)
    local = np.empty(len(model.variables), np.int64)
    for v in range(len(local)):
        local[v] = -1

    leaf = leg = used = 0
    for problem in range(count):
        base = wire_starts[problem] = used
        leaf_starts[problem] = leaf
        hidden = selection.hidden[starts[problem, 1] : starts[problem + 1, 1]]
        rows, continuous = starts[problem + 1, 2] - starts[problem, 2], False
        for v in hidden:
            local[v] = used - base
            wires[used].size, wires[used].variable = model.variables[v].size, v
            wires[used].degree, partners[used], densities[used] = 0, -1, 1.0
            continuous |= model.variables[v].column >= 0
            used += 1
        # With a wire for the rows on every leaf that they do not share, the cheapest order is also
        # the one that leaves them least to do.
        row_wire = -1
        if continuous and rows >= _LEAST_SHARERS:
            row_wire = used - base
            wires[used].size, wires[used].variable = 0, -1
            wires[used].degree, partners[used], densities[used] = 0, -1, 1.0
            used += 1
        leaf = _begin(leaves, leg_starts, leaf, leg, ONE, 0, 1)

        for f in selection.factors[starts[problem, 0] : starts[problem + 1, 0]]:
            factor, table, index = model.factors[f], leaves[leaf], used
            leaf = _begin(leaves, leg_starts, leaf, leg, TABLE, f, 1)
            table.start = factor.start
            table.wanted = table.varies = request.counts
            for a in range(factor.axis_start, factor.axis_stop):
                axis = model.axes[a]
                if local[axis.variable] >= 0:
                    table.free |= 1 << (a - factor.axis_start)
                    legs[leg] = used - base if axis.order else local[axis.variable]
                    strides[leg] = axis.stride
                    leg += 1
                    if axis.order:
                        wires[used].size, wires[used].variable = axis.size, -1 - axis.variable
                        wires[used].degree = 0
                        partners[used] = local[axis.variable]
                        densities[used] = axis.order / axis.size
                        used += 1
                else:
                    table.varies = 1
            if table.varies and row_wire >= 0:
                legs[leg] = row_wire
                leg += 1
            for a in range(factor.axis_start, factor.axis_stop if index < used else 0):
                axis = model.axes[a]
                if axis.order and local[axis.variable] >= 0:
                    leaf = _begin(leaves, leg_starts, leaf, leg, BAND, a, axis.order)
                    leaves[leaf - 1].start = axis.first
                    leaves[leaf - 1].varies = request.changing[axis.variable]
                    legs[leg], legs[leg + 1] = index - base, local[axis.variable]
                    strides[leg], strides[leg + 1] = 1, 0
                    wires[base + local[axis.variable]].degree += axis.order - 1
                    leg += 2
                    index += 1

        for v in hidden:
            variable, own = model.variables[v], wires[base + local[v]]
            if request.degrees[v] > own.degree:
                terms = request.degrees[v] - own.degree + 1
                leaf = _begin(leaves, leg_starts, leaf, leg, UNITY, v, terms)
                legs[leg], strides[leg], own.degree = local[v], 1, request.degrees[v]
                leg += 1
            alone = variable.use_start == variable.use_stop
            if variable.column >= 0 or request.weighted[v] or request.wanted[v] or alone:
                leaf = _begin(leaves, leg_starts, leaf, leg, WEIGHTS, v, own.degree + 1)
                leaves[leaf - 1].wanted = request.wanted[v]
                leaves[leaf - 1].varies = request.changing[v]
                legs[leg], strides[leg], legs[leg + 1] = local[v], 1, row_wire
                leg += 1 + (request.wanted[v] and row_wire >= 0)  # Each row has its own belief.

        for probe in range(len(request.probe_starts) - 1):
            leaf = _begin(leaves, leg_starts, leaf, leg, PROBE, probe, 1)
            leaves[leaf - 1].wanted = stride = 1
            for i in range(
                request.probe_starts[probe + 1] - 1, request.probe_starts[probe] - 1, -1
            ):
                legs[leg], strides[leg] = local[request.probes[i]], stride
                stride *= model.variables[request.probes[i]].size
                leg += 1

        for v in hidden:
            local[v] = -1
        for t in range(leaf_starts[problem], leaf if rows == 1 and not request.reused else 0):
            leaves[t].varies = 1  # Sharing would save nothing, and take more memory.
        for w in range(base, used):
            # A tensor seldom holds the terms of more than one or two of a variable's bases.
            sizes[w] = wires[w].size * min(wires[w].degree // 2 + 1, 3)
            stages[w] = request.stages[wires[w].variable] if wires[w].variable >= 0 else 0
        repeats[problem] = rows
        if row_wire >= 0:
            sizes[base + row_wire], stages[base + row_wire] = min(rows, _MOST_SHARERS), 2
            repeats[problem] /= sizes[base + row_wire]
    wire_starts[count], leaf_starts[count], leg_starts[leaf] = used, leaf, leg
    return (
        wire_starts,
        leaf_starts,
        leg_starts[: leaf + 1],
        legs[:leg],
        sizes[:used],
        stages[:used],
        partners[:used],
        densities[:used],
        leaves[:leaf],
        wires[:used],
        strides[:leg],
        repeats,
    )


@subroutine
def _begin(
    leaves: Records, leg_starts: Ints, number: int, leg: int, kind: int, source: int, terms: int
) -> int:
    leaf = leaves[number]
    leaf.kind, leaf.source, leaf.terms = kind, source, terms
    leaf.start = leaf.free = leaf.wanted = leaf.varies = 0
    leaf.belief = -1
    leg_starts[number] = leg
    return number + 1

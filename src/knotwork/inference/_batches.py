"""Many rows of evidence at once. Rows that leave the same component unobserved share a plan."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ._engine import Engine
from ._findings import Findings
from ._flat import FlatNetwork
from ._layout import Codes, Flags, Floats, Ints, Selection
from ._planner import PLANNING_A_LEAF
from .planning import Draft, Plan, Request, choose, request, slots_for
from .running import Solution, solve

_CELLS = 1 << 21  # In one part of a table.
_ENTRIES = 1 << 33  # A row with gaps can cost as much as all the tables, but rows share that work.
_LEAST_ROWS, _ROWS_WORTH_A_PART = 256, 2048
_SAMPLE = 2048  # Rows from which to judge what planning each component would cost.
_FACTORS = 8192  # Planned at a time, so that the tape is still in the cache when it runs.

# Costs in operations of a standing tape, whose rows run side by side.
_FINDING_A_VARIABLE, _RUNNING_A_LEAF, _SIDE_BY_SIDE = 40, 60, 2


def rows_a_part(engine: Engine, rows: int) -> int:
    """How many of these rows to take at a time, in equal parts. No thread count bears on it."""
    flat = engine.flat
    by_work = max(_ROWS_WORTH_A_PART, _ENTRIES // (len(flat.given.tables) + 1))
    most = max(_LEAST_ROWS, min(by_work, _CELLS // (len(flat) + 8 * len(flat.lines) + 8)))
    return math.ceil(rows / math.ceil(rows / most)) if rows else most


def parts_of(
    engine: Engine, columns: Mapping[str, Any], rows: int
) -> Iterator[tuple[slice, dict[str, Any]]]:
    """Encoded columns, a part at a time."""
    step = rows_a_part(engine, rows)
    for start in range(0, rows, step):
        part = slice(start, start + step)
        yield part, {name: cells[part] for name, cells in columns.items()}


def component_plans(
    flat: FlatNetwork, selection: Selection, asked: Request, observed: Ints, rows: int
) -> Callable[[], Iterable[Plan]]:
    """The plans of the selected components, and one for the `observed` factors in every row in
    which they have no gap. They are made as they are needed, and not kept.
    """

    def plans() -> Iterator[Plan]:
        if len(observed):
            starts = np.array([[0, 0, 0], [len(observed), 0, rows]])
            yield Draft(
                flat, Selection(starts, observed, observed[:0], np.arange(rows)), asked
            ).record()
        loads = selection.starts[:, 0] + selection.starts[:, 1]
        first = 0
        while first < len(loads) - 1:
            last = max(first + 1, int(loads.searchsorted(loads[first] + _FACTORS)) - 1)
            some = selection._replace(starts=selection.starts[first : last + 1])
            yield Draft(flat, some, asked).record()
            first = last

    return plans


def log_likelihood(engine: Engine, findings: Findings) -> Floats:
    """The logarithm of each row's evidence."""
    solution, _ = _answer(engine, findings, engine.flat.flags(), None, exact=True)
    return np.asarray(solution.log_evidence + findings.offset)


def marginals(
    engine: Engine, findings: Findings, wanted: Flags, degrees: Ints
) -> tuple[Solution, Ints, Flags]:
    """The wanted marginals of the rows that do not observe them, their slots, and the rows that
    are impossible.
    """
    solution, slots = _answer(engine, findings, wanted, degrees * wanted, exact=False)
    return solution, slots, solution.log_evidence + findings.offset == -np.inf


def common_degrees(flat: FlatNetwork, anchored: Flags) -> Ints:
    """The degree that each marginal can reach, if only these variables are observed or wanted."""
    degrees = np.zeros(len(flat), dtype=np.int64)
    if flat.lines:
        selection = choose(flat, flat.given.codes, anchored)
        for number in selection.factors[: selection.starts[-1, 0]].tolist():
            for name, basis in flat.conditionals[number].bases.items():
                degrees[flat.numbers[name]] += basis.order - 1
    return degrees


def expected_counts(
    engine: Engine, columns: Mapping[str, Any], weights: Floats
) -> tuple[dict[str, Floats], Floats]:
    """See `Engine.expected_counts`."""
    flat = engine.flat
    counts, logs = np.zeros(len(flat.given.tables)), np.empty(len(weights))
    asked, factors = request(flat, counts=True), np.arange(len(flat.parts))
    for rows, part in parts_of(engine, columns, len(weights)):
        count = len(weights[rows])
        findings = Findings(flat).on_rows(part, count)
        selection = choose(flat, findings.given.codes, flat.flags(), whole=False)
        plans = component_plans(flat, selection, asked, factors, count)
        solution = solve(flat, plans, findings.given, np.zeros(1, dtype=np.int64), weights[rows])
        counts += solution.counts
        logs[rows] = solution.log_evidence + findings.offset
    tables = np.split(counts * flat.given.tables, flat.model.factors["start"][1:])
    by_name = {
        c.child.name: table.reshape(c.table.shape)
        for c, table in zip(flat.conditionals, tables, strict=True)
    }
    return {name: by_name[name] for name in flat.by_name}, logs


def _answer(
    engine: Engine, findings: Findings, wanted: Flags, degrees: Ints | None, exact: bool
) -> tuple[Solution, Ints]:
    """Unless `exact`, the log evidence only tells the possible rows from the impossible."""
    flat, given = engine.flat, findings.given
    rows, soft = len(given.codes), flat.flags(list(findings.soft))
    standing = None
    # One plan for all rows must be worth making, and a complete table never needs it.
    if not flat.lines and rows >= _LEAST_ROWS:
        observable = soft | (given.codes.max(axis=0) >= 0)
        if (observable & (given.codes.min(axis=0) < 0)).any():
            numbers = (tuple(np.flatnonzero(flags).tolist()) for flags in (observable, wanted))
            standing = engine.planner.standing(*numbers)

    def components(codes: Codes) -> Selection:
        return choose(
            flat, codes, soft | wanted, None if exact else wanted | flat.risky, whole=False
        )

    if standing and standing.operations > _FINDING_A_VARIABLE * len(flat):
        some = given.codes[:: -(-rows // _SAMPLE)].copy()
        factors, hidden, uses = np.diff(components(some).starts, axis=0).T
        cost = (factors + hidden) @ (_SIDE_BY_SIDE * PLANNING_A_LEAF + _RUNNING_A_LEAF * uses)
        standing = standing if standing.operations * len(some) < cost else None

    if not standing:
        asked = request(flat, weighted=soft, wanted=wanted, degrees=degrees)
        observed = np.arange(len(flat.parts)) if exact else flat.risky_factors
        slots = slots_for(flat, wanted, asked.degrees)
        plans = component_plans(flat, components(given.codes), asked, observed, rows)
        return solve(flat, plans, given, slots), slots

    plan = standing.plans[0].on_rows(rows)
    return solve(flat, lambda: [plan], given, standing.slots), standing.slots

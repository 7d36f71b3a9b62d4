"""Exact draws: a walk back through the tape for what the evidence bears on, then each remaining
variable from its own table, parents first.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..errors import KnotworkError
from ..parallel import in_order
from ..variables import Discrete, gaps_in
from ._batches import component_plans, parts_of
from ._engine import Engine
from ._findings import Findings
from ._flat import FlatNetwork
from ._layout import Codes, Flags, Floats
from ._picking import pick
from .planning import choose, request
from .running import Drawn, draw

_CHUNK_ROWS, _CHUNK_CELLS = 1 << 16, 1 << 22
_CHUNKS_A_WAVE = 16  # Drawn before any is handed on, which bounds the memory of a stream.


def sample(
    engine: Engine, findings: Findings, count: int, seed: Any, n_jobs: int | None
) -> Iterator[dict[str, Any]]:
    """See `Engine.sample`. Each chunk has its own random stream, whatever thread draws it."""
    if not isinstance(count, int | np.integer) or count < 0:
        raise KnotworkError(f"The number of rows must be a whole number from 0, not {count!r}.")
    step = max(256, min(_CHUNK_ROWS, _CHUNK_CELLS // len(engine.flat)))
    random = np.random.default_rng(seed)
    for first in range(0, max(count, 1), step * _CHUNKS_A_WAVE):
        starts = range(first, max(count, 1), step)[:_CHUNKS_A_WAVE]
        jobs = [
            (engine, findings.evidence, min(step, count - start), random.integers(1 << 63, size=2))
            for start in starts
        ]
        yield from list(in_order(_chunk, jobs, n_jobs, len(jobs) > 1))


def complete(
    engine: Engine, columns: Mapping[str, Any], rows: int, random: np.random.Generator
) -> tuple[dict[str, Any], Flags]:
    """See `Engine.complete`. Also gives the rows that are impossible, whose draws mean nothing."""
    flat = engine.flat
    filled = {
        name: columns[name].copy() if name in columns else _empty(flat, number, rows)
        for number, name in enumerate(flat.names)
    }
    impossible = np.zeros(rows, dtype=np.bool_)
    asked = request(flat, weighted=flat.flags(slice(None)))
    for part_rows, part in parts_of(engine, filled, rows):
        count = len(impossible[part_rows])
        findings = Findings(flat).on_rows(part, count)
        selection = choose(flat, findings.given.codes, flat.flags(), whole=False)
        plans = component_plans(flat, selection, asked, flat.risky_factors, count)
        drawn = draw(flat, plans, findings.given, 1, random)
        impossible[part_rows] = drawn.log_evidence + findings.offset == -np.inf
        for number, name in enumerate(flat.names):
            cells = part[name]
            _take_picks(findings, drawn, number, cells, random)
            gaps = np.flatnonzero(gaps_in(cells))
            if len(gaps):
                parents = [part[parent.name][gaps] for parent in flat.conditionals[number].given]
                cells[gaps] = _from_table(flat, number, parents, len(gaps), random)
    return {name: filled[name] for name in flat.by_name}, impossible


def _chunk(engine: Engine, evidence: Mapping[Any, Any], rows: int, seed: Any) -> dict[str, Any]:
    flat, random = engine.flat, np.random.default_rng(seed)
    findings = Findings(flat, evidence)
    known = findings.by_name()
    drawn = None
    if known or not flat.directed:
        answering = engine.planner.drawing(findings.pattern(), ())
        drawn = answering.draw(findings.given, max(rows, 1), random, best=False)
        if drawn.log_evidence[0] == -np.inf:
            raise findings.impossible()
    columns: dict[str, Any] = {}
    for number, name in enumerate(flat.names):
        code = findings.given.codes[0, number]
        if code >= 0:
            columns[name] = np.full(rows, float(known[name]) if number in flat.lines else code)
        elif drawn and drawn.picks[0, number] >= 0:
            columns[name] = _empty(flat, number, max(rows, 1))
            _take_picks(findings, drawn, number, columns[name], random)
            columns[name] = columns[name][:rows]
        else:
            parents = [columns[parent.name] for parent in flat.conditionals[number].given]
            columns[name] = _from_table(flat, number, parents, rows, random)
    # Narrowed here, on this thread, so that there is less for the caller's thread to gather.
    for number, name in enumerate(flat.names):
        if flat.sizes[number] < 128 and number not in flat.lines:
            columns[name] = columns[name].astype(np.int8)
    return columns


def _empty(flat: FlatNetwork, number: int, rows: int) -> Any:
    return np.full(rows, np.nan) if number in flat.lines else np.full(rows, -1, dtype=np.int32)


def _take_picks(
    findings: Findings, drawn: Drawn, number: int, cells: Any, random: np.random.Generator
) -> None:
    rows = np.flatnonzero(drawn.picks[:, number] >= 0)
    picks = drawn.picks[rows, number]
    if line := findings.flat.lines.get(number):
        degrees = np.broadcast_to(drawn.degrees[:, number], len(cells))[rows]
        cells[rows] = line.place(picks, degrees, findings.pieces(number), random)
    else:
        cells[rows] = picks


def _from_table(
    flat: FlatNetwork, number: int, parents: list[Any], rows: int, random: np.random.Generator
) -> Any:
    """Draw a variable given its parents. A continuous parent first draws one of its functions."""
    conditional = flat.conditionals[number]
    places = np.zeros(rows, dtype=np.int32)
    for parent, cells, size in zip(
        conditional.given, parents, conditional.table.shape, strict=False
    ):
        if not isinstance(parent, Discrete):
            first, values = conditional.bases[parent.name].clamped_band(cells)
            cells = first + _pick(_cumulative(values), np.arange(rows, dtype=np.int32), random)
        places *= size
        places += cells
    table = conditional.table.reshape(-1, conditional.table.shape[-1])
    if len(table) > rows:
        table, places = table[places], np.arange(rows, dtype=np.int32)
    picked = _pick(_cumulative(table), places, random)
    line = flat.lines.get(number)
    return line.place_functions(picked.astype(np.int64), random) if line else picked


def _cumulative(rows: Floats) -> Floats:
    sums: Floats = rows.cumsum(axis=1)
    return np.divide(sums, sums[:, -1:])  # Exactly 1 from the last possible column on.


def _pick(cumulative: Floats, rows: Codes, random: np.random.Generator) -> Codes:
    picked = np.empty(len(rows), dtype=np.int32)
    pick(cumulative, rows, random.random(len(rows)), picked)
    return picked

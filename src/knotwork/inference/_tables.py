"""Questions about whole tables: frames in, frames and batches of distributions out."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from ..errors import ImpossibleEvidenceError, KnotworkError
from ..factors import Categorical, Density
from ..memory import require_memory
from ..tables import Encoded, as_frame, decode, encode, fill_gaps, row_name
from ..variables import Named, Variable, look_up, names_of
from . import _batches
from ._engine import Engine
from ._evidence import Evidence
from ._findings import Findings
from ._layout import Flags, Floats, Ints
from ._parallel import in_order
from ._posterior import Posterior

Invalid = Literal["raise", "missing"]
Result = TypeVar("Result")

_BELIEFS = 1 << 23  # The most that imputing holds at a time.


def predict(
    engine: Engine,
    table: Any,
    targets: Named | Iterable[Named],
    invalid: Invalid,
    n_jobs: int | None,
) -> dict[str, Any]:
    """See `Network.predict`."""
    flat = engine.flat
    numbers = [look_up(flat.numbers, name) for name in dict.fromkeys(names_of(targets))]
    frame = as_frame(table, flat.by_name.values())
    present = list(encode(frame.iloc[:0], flat.by_name.values()).columns)
    degrees = _batches.common_degrees(
        flat, flat.flags(numbers + [flat.numbers[n] for n in present])
    )
    widths = (flat.model.variables["size"] * (degrees + 1))[numbers]
    require_memory(16 * len(frame) * int(widths.sum()), f"Predicting {len(frame):,} rows at once")
    parts = list(_each_part(_predict, engine, frame, invalid, n_jobs, numbers, degrees))
    answers = {}
    for place, number in enumerate(numbers):
        beliefs = [part[place] for part in parts]
        logs = any(in_logs for _, in_logs in beliefs)
        with np.errstate(divide="ignore"):
            alike = [np.log(b) if logs and not in_logs else b for b, in_logs in beliefs]
        joined = np.concatenate(alike) if len(alike) > 1 else np.ascontiguousarray(alike[0])
        answers[flat.names[number]] = engine.distribution(Findings(flat), number, joined, logs)
    return answers


def log_likelihood(engine: Engine, table: Any, invalid: Invalid, n_jobs: int | None) -> Floats:
    """See `Network.log_likelihood`."""
    frame = as_frame(table, engine.flat.by_name.values())
    logs = np.concatenate(list(_each_part(_log_likelihood, engine, frame, invalid, n_jobs)))
    return logs if engine.flat.directed else logs - Posterior(engine).log_evidence


def impute(
    engine: Engine, table: Any, method: str, seed: Any, invalid: Invalid, n_jobs: int | None
) -> pd.DataFrame:
    """See `Network.impute`."""
    if method not in ("point", "draw"):
        raise KnotworkError(f"The method is 'point' or 'draw', not {method!r}.")
    variables = engine.flat.by_name.values()
    frame = as_frame(table, variables)
    entropy = int(np.random.default_rng(seed).integers(1 << 63)) if method == "draw" else None
    parts = list(_each_part(_impute, engine, frame, invalid, n_jobs, entropy))
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return fill_gaps(frame, variables, columns)


def sample(
    engine: Engine,
    variables: Sequence[Variable],
    count: int,
    evidence: Evidence | None,
    seed: Any,
    n_jobs: int | None,
) -> pd.DataFrame:
    """A frame of draws of these variables."""
    if isinstance(count, int | np.integer):
        require_memory(12 * int(count) * len(variables), f"Sampling {count:,} rows at once")
    chunks = [
        [chunk[variable.name] for variable in variables]
        for chunk in engine.sample(count, evidence, seed, n_jobs)
    ]
    columns = zip(variables, zip(*chunks, strict=True), strict=True)
    return decode(variables, {variable.name: np.concatenate(cells) for variable, cells in columns})


def _each_part(
    work: Callable[..., Result],
    engine: Engine,
    frame: pd.DataFrame,
    invalid: Invalid,
    n_jobs: int | None,
    *options: Any,
) -> Iterator[Result]:
    """Encode and work on each part of a frame, and then report the cells that were ignored."""
    step = _batches.rows_a_part(engine)
    starts = range(0, max(len(frame), 1), step)
    jobs = ((work, engine, frame, slice(start, start + step), invalid, options) for start in starts)
    ignored: Counter[str] = Counter()
    for result, counts in in_order(_encoded_part, jobs, len(starts), n_jobs):
        ignored.update(counts)
        yield result
    if ignored := +ignored:
        each = ", ".join(f"{count:,} in {name}" for name, count in ignored.items())
        warnings.warn(
            f"{ignored.total():,} invalid cells were treated as unobserved: {each}.", stacklevel=4
        )


class _Part:
    """Some rows of a frame, encoded, and what was ignored in them."""

    def __init__(self, engine: Engine, frame: pd.DataFrame, rows: slice, invalid: Invalid):
        self.engine, self.first, self.invalid = engine, rows.start, invalid
        self.frame = frame.iloc[rows]
        self.encoded: Encoded = encode(self.frame, engine.flat.by_name.values(), invalid=invalid)
        self.ignored = Counter({repr(name): n for name, n in self.encoded.ignored.items()})

    def findings(self, without: str | None = None) -> Findings:
        columns = {name: cells for name, cells in self.encoded.columns.items() if name != without}
        return Findings(self.engine.flat).on_rows(columns, self.encoded.rows)

    def set_aside(self, impossible: Flags, without: str | None = None) -> bool:
        """Refuse impossible rows, or else blank them. Returns whether there were any."""
        if not impossible.any():
            return False
        columns = self.encoded.columns
        if self.invalid == "raise":
            raise self._refusal(int(impossible.argmax()), without)
        blanked = {}
        for name, cells in columns.items():
            blank = np.nan if cells.dtype.kind == "f" else -1
            self.ignored["impossible rows"] += int(
                (
                    cells[impossible] >= -np.inf
                    if cells.dtype.kind == "f"
                    else cells[impossible] >= 0
                ).sum()
            )
            blanked[name] = np.where(impossible, cells.dtype.type(blank), cells)
        self.encoded = Encoded(blanked, self.encoded.rows, self.encoded.ignored)
        return True

    def _refusal(self, row: int, without: str | None) -> ImpossibleEvidenceError:
        """Name cells that are impossible together, and possible with any one of them left out."""
        flat = self.engine.flat
        cells = {n: c[row : row + 1] for n, c in self.encoded.columns.items() if n != without}

        def possible(names: list[str]) -> bool:
            findings = Findings(flat).on_rows({name: cells[name] for name in names}, 1)
            return bool(_batches.log_likelihood(self.engine, findings)[0] > -np.inf)

        culprits, size = list(cells), len(cells)
        while size := size // 2 if size > 1 else 0:
            for group in [culprits[at : at + size] for at in range(0, len(culprits), size)]:
                rest = [name for name in culprits if name not in set(group)]
                culprits = culprits if possible(rest) else rest
        values = decode([flat.by_name[n] for n in culprits], {n: cells[n] for n in culprits})
        shown = ", ".join(f"{name}={values[name].tolist()[0]!r}" for name in culprits)
        return ImpossibleEvidenceError(
            f"{row_name(self.frame, row)} is impossible: {shown} has probability zero in this "
            "network. Correct the row, or pass invalid='missing' to treat it as unobserved."
        )


def _encoded_part(
    work: Callable[..., Result],
    engine: Engine,
    frame: pd.DataFrame,
    rows: slice,
    invalid: Invalid,
    options: tuple[Any, ...],
) -> tuple[Result, Counter[str]]:
    part = _Part(engine, frame, rows, invalid)
    return work(part, *options), part.ignored


def _log_likelihood(part: _Part) -> Floats:
    return _batches.log_likelihood(part.engine, part.findings())


def _predict(part: _Part, targets: list[int], degrees: Ints) -> list[tuple[Floats, bool]]:
    flat = part.engine.flat
    # Targets without a column all see the same evidence, and so share one pass.
    passes: dict[str | None, list[int]] = {}
    for number in targets:
        name = flat.names[number]
        passes.setdefault(name if name in part.encoded.columns else None, []).append(number)
    answers = {}
    for without, numbers in passes.items():
        wanted = flat.flags(numbers)
        for _ in range(2):
            findings = part.findings(without)
            solution, slots, impossible = _batches.marginals(
                part.engine, findings, wanted, degrees * wanted
            )
            if not part.set_aside(impossible, without):
                break
        for number in numbers:
            answers[number] = solution.beliefs[:, slots[number] : slots[number + 1]], solution.logs
    return [answers[number] for number in targets]


def _impute(part: _Part, entropy: int | None) -> dict[str, Any]:
    for _ in range(2):
        if entropy is None:
            filled, impossible = _point_estimates(part.engine, part.encoded)
        else:
            from ._sampling import complete

            random = np.random.default_rng([entropy, part.first])
            filled, impossible = complete(
                part.engine, part.encoded.columns, part.encoded.rows, random
            )
        if not part.set_aside(impossible):
            break
    return {name: filled[name] for name in part.encoded.columns}


def _point_estimates(engine: Engine, encoded: Encoded) -> tuple[dict[str, Any], Flags]:
    flat = engine.flat
    filled = {name: cells.copy() for name, cells in encoded.columns.items()}
    impossible = np.zeros(encoded.rows, dtype=np.bool_)
    present = flat.flags([flat.numbers[name] for name in filled])
    degrees = _batches.common_degrees(flat, present)
    step = max(1, _BELIEFS // int((flat.model.variables["size"] * (degrees + 1)) @ present))
    for start in range(0, encoded.rows, step):
        rows = slice(start, start + step)
        columns = {name: cells[rows] for name, cells in filled.items()}
        findings = Findings(flat).on_rows(columns, len(impossible[rows]))
        gaps = (findings.given.codes < 0) & present
        wanted = gaps.any(axis=0)
        solution, slots, impossible[rows] = _batches.marginals(
            engine, findings, wanted, degrees * wanted
        )
        for number in np.flatnonzero(wanted).tolist():
            where = np.flatnonzero(gaps[:, number] & ~impossible[rows])
            beliefs = solution.beliefs[where, slots[number] : slots[number + 1]]
            found: Categorical | Density = engine.distribution(
                findings, number, beliefs, solution.logs
            )
            point = (
                found.mean() if isinstance(found, Density) else found.probabilities.argmax(axis=1)
            )
            columns[flat.names[number]][where] = point
    return filled, impossible

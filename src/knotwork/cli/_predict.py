"""`knotwork predict`: each row of a table, with the posteriors of its targets added."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from ..errors import KnotworkError, listing
from . import _options as options

if TYPE_CHECKING:
    from ..tables import Chunk

_FIRST_ROWS = 1024
_BATCH_BYTES = 2**25


@click.command()
@options.model
@options.table
@click.option(
    "-t",
    "--target",
    "targets",
    multiple=True,
    required=True,
    metavar="NAME",
    help="The variable to predict. Repeat for more.",
)
@options.table_out
@click.option(
    "-q",
    "--quantile",
    "quantiles",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    multiple=True,
    default=(0.05, 0.95),
    metavar="Q",
    help="A quantile of each continuous target. Repeat for more. Default: 0.05 and 0.95.",
)
@options.invalid
@options.jobs
@options.missing
@options.decimal
@options.sheet
def predict(
    model: Path,
    table: Path,
    targets: tuple[str, ...],
    output: Path | None,
    quantiles: tuple[float, ...],
    invalid: Literal["raise", "missing"],
    jobs: int,
    **reading: Any,
) -> None:
    """Add predictions to every row of a table.

    Empty cells and absent columns are unobserved, and each target ignores its own column.

    \b
    A discrete target adds NAME_mode, and a probability NAME_p_STATE for each state.
    A continuous one adds NAME_mean, NAME_std, NAME_q0.05 and NAME_q0.95.

    \b
    Example:
      knotwork predict abalone.json catch.csv --target rings -o aged.csv
    """
    import pyarrow as pa

    from ..factors import Categorical
    from ..formats import read
    from ..inference import summary_columns
    from ..tables import Reading, to_arrow
    from ..variables import look_up
    from ._streaming import stream

    net = read(model)
    names = [look_up(net.variables, target).name for target in dict.fromkeys(targets)]
    step = _FIRST_ROWS

    def answer(chunk: "Chunk") -> Any:
        # A density takes kilobytes a row, so the rows go in steps sized by the last answer.
        nonlocal step
        parts: list[Any] = []
        start = 0
        while start < len(chunk.frame) or not parts:
            rows = chunk.frame.iloc[start : start + step]
            start += step
            batches = net.predict(rows, names, invalid=invalid, n_jobs=jobs)
            columns = summary_columns(batches, quantiles)
            parts.append(pa.table({name: to_arrow(column) for name, column in columns.items()}))
            size = sum(
                (b.probabilities if isinstance(b, Categorical) else b.weights).nbytes
                for b in batches.values()
            )
            step = max(_BATCH_BYTES * len(rows) // (size or 1), 1)
        added = pa.concat_tables(parts)
        if taken := [name for name in added.column_names if name in chunk.cells.column_names]:
            raise KnotworkError(f"It has the column {listing(taken)} already. Rename or drop it.")
        names_out = chunk.cells.column_names + added.column_names
        return pa.table(chunk.cells.columns + added.columns, names_out)

    stream("Predicting", net, table, Reading(**reading), output, jobs, answer)

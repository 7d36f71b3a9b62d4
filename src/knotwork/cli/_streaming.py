"""A table through a network, a chunk at a time, in memory that does not grow with its length."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa

from ..networks import Network
from ..progress import progress
from ..tables import Chunk, Reading, keeps_types, naming, read_chunks, write_chunks


def stream(
    title: str,
    net: Network,
    table: Path,
    reading: Reading,
    output: Path | None,
    answer: Callable[[Chunk], pa.Table],
) -> None:
    """Write what `answer` makes of each chunk of a table."""
    chunks = read_chunks(table, net.variables.values(), reading, typed=keeps_types(output))

    def tables() -> Iterator[pa.Table]:
        done = 0.0
        for chunk in chunks:
            with naming(table):
                answered = answer(chunk)
            yield answered
            advance(chunk.done - done)
            done = chunk.done

    with progress(title, 1.0) as advance:
        write_chunks(tables(), output)

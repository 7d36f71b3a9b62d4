"""Dask frames: the same questions, asked of each partition when it is computed."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..inference import summary_columns
from ..variables import Named, names_of

if TYPE_CHECKING:
    import pandas as pd

    from ._network import Network


def is_partitioned(table: object) -> bool:
    """Whether a table is a Dask frame. Asking does not import Dask."""
    return hasattr(table, "map_partitions") and hasattr(table, "__dask_graph__")


def predict_lazily(
    net: "Network", table: Any, targets: Named | Iterable[Named], invalid: Any
) -> Any:
    """A lazy frame of each target's summary columns, with the table's index."""
    return _by_partition(_predictions, net, table, names_of(targets), invalid)


def log_likelihood_lazily(net: "Network", table: Any, invalid: Any) -> Any:
    """A lazy series with the table's index."""
    return _by_partition(_log_likelihoods, net, table, invalid)


def _by_partition(work: Any, net: "Network", table: Any, *options: Any) -> Any:
    # The empty partition gives the result's columns, and refuses a wrong name before any work.
    meta = work(table._meta, net, *options)
    return table.map_partitions(work, net, *options, meta=meta, align_dataframes=False)


def _predictions(
    part: "pd.DataFrame", net: "Network", targets: list[str], invalid: Any
) -> "pd.DataFrame":
    import pandas as pd

    batches = net.predict(part, targets, invalid=invalid, n_jobs=1)
    return pd.DataFrame(summary_columns(batches), index=part.index)


def _log_likelihoods(part: "pd.DataFrame", net: "Network", invalid: Any) -> "pd.Series":
    import pandas as pd

    logs = net.log_likelihood(part, invalid=invalid, n_jobs=1)
    return pd.Series(logs, index=part.index, name="log_likelihood")

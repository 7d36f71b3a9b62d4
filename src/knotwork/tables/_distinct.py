"""A column as a few labels and a code for each cell, by the quickest way that its type allows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ..errors import KnotworkError
from ..variables import Label

_NARROW_RANGE = 64  # Integers that span no more are their own codes.
_LONG_TEXT = 2**14  # In a shorter column, finding keys costs more than hashing would.
_LONG_OTHER = 2**11
_PROBE = 256
_FEW = 16


def distinct(cells: pd.Series) -> tuple[NDArray[np.integer], list[Label]]:
    """Each cell's position in a list of labels, or -1 for a gap, and that list.

    A label may be there twice or be unused, and None or NaN may be one.

    >>> distinct(pd.Series(["b", None, "a", "b"], dtype=object))
    (array([ 0, -1,  1,  0]), ['b', 'a'])
    """
    array, dtype = cells.array, cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return array.codes, _listed(dtype.categories.array)
    if isinstance(dtype, np.dtype) and dtype.kind in "biufO":
        array = np.asarray(array)
        if dtype.kind == "b":
            return array.view(np.int8), [False, True]
        if dtype.kind == "i" and len(array):
            low, high = int(array.min()), int(array.max())
            if high - low < _NARROW_RANGE:
                return array - low if low else array, list(range(low, high + 1))
    if (text := _arrow_text(array)) is not None:
        codes, labels = _by_keys(text, _text_keys) or _by_dictionary(text)
        return codes, labels.to_pylist()
    try:
        codes, labels = _by_keys(array, _keys) or pd.factorize(array)
        if (
            getattr(dtype, "numpy_dtype", dtype) == np.float32
        ):  # Widening would turn 0.1 into 0.10000000149.
            return codes, [float(str(label)) for label in labels]
        found = [None if label is pd.NaT else label for label in labels.tolist()]
        hash(tuple(found))
    except (TypeError, NotImplementedError):
        raise KnotworkError(
            f"The column {cells.name!r} holds lists or other containers. Give one value a cell."
        ) from None
    return codes, found


def spread(values: list[Any], gap: Any, codes: NDArray[np.integer], dtype: Any) -> NDArray[Any]:
    """Each cell's value, given that of each label and that of a gap."""
    # A negative index would do, but is a branch that the processor cannot predict.
    return np.array([gap, *values], dtype=dtype).take(codes + 1)


def _arrow_text(array: Any) -> pa.Array | None:
    if not isinstance(array, pd.arrays.ArrowExtensionArray):
        return None
    text = array.__arrow_array__()
    if not (pa.types.is_large_string(text.type) or pa.types.is_string(text.type)):
        return None
    return text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()


def _listed(array: Any) -> list[Label]:
    text = _arrow_text(array)
    return list(array.tolist() if text is None else text.to_pylist())


def _by_dictionary(text: pa.Array) -> tuple[NDArray[np.int32], pa.Array]:
    encoded = text.dictionary_encode(null_encoding="encode")
    return encoded.indices.to_numpy(), encoded.dictionary


def _by_keys(
    array: Any, keys_of: Callable[[Any], NDArray[Any] | None]
) -> tuple[NDArray[np.int8], Any] | None:
    """Codes and labels if there are very few, when comparing with each beats hashing."""
    long = _LONG_TEXT if isinstance(array, pa.Array) else _LONG_OTHER
    keys = keys_of(array) if len(array) >= long else None
    if keys is None:
        return None
    codes = np.full(len(keys), -1, dtype=np.int8)
    rows: list[int] = []
    left = np.arange(_PROBE)
    while len(left):
        left = left[:_PROBE]
        firsts = left[np.unique(keys[left], return_index=True)[1]].tolist()
        if len(rows) + len(firsts) > _FEW:
            return None
        for row in firsts:
            rows.append(row)
            codes += (keys == keys[row]).view(np.int8) * np.int8(len(rows))
        left = np.flatnonzero(codes < 0)
    return codes, array.take(rows)


def _keys(array: Any) -> NDArray[Any] | None:
    """An integer for each cell, such that cells with the same integer are equal."""
    if isinstance(array, pd.arrays.NumpyExtensionArray):  # Text in Python objects.
        array = np.asarray(array)
    if isinstance(array, np.ndarray):
        # The bytes of an object array are addresses, and equal labels are mostly one object.
        bits = array.tobytes() if array.dtype == object else np.ascontiguousarray(array).data
        return np.frombuffer(bits, f"u{array.itemsize}") if array.itemsize <= 8 else None
    return None


def _text_keys(text: pa.Array) -> NDArray[np.uint64] | None:
    """The bytes of each cell as one number, if none has more than eight."""
    _, offsets, data = text.buffers()
    edges: NDArray[Any] = np.frombuffer(offsets, np.int32 if text.type == pa.string() else np.int64)
    edges = edges[text.offset : text.offset + len(text) + 1]
    if np.diff(edges[:_PROBE]).max() > 8:
        return None
    lengths = np.diff(edges)
    letters = np.frombuffer(data or b"", np.uint8)[edges[0] : edges[-1]]
    if lengths.max() > 8 or not letters.min(initial=1):  # A zero byte would look like padding.
        return None
    padded = np.concatenate([letters, np.zeros(8, np.uint8)])
    from_each_byte = np.ndarray(len(letters) + 1, "<u8", padded, strides=(1,))
    keys: NDArray[np.uint64] = from_each_byte[edges[:-1] - edges[0] if edges[0] else edges[:-1]]
    keys <<= 64 - 8 * lengths.astype(np.uint8)
    if text.null_count:  # No text is all ones, which is not UTF-8.
        keys |= -text.is_null().to_numpy(zero_copy_only=False).astype(np.uint64)
    return keys

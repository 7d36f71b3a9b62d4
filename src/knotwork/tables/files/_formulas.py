"""Text that a spreadsheet would run as a formula gets an apostrophe, which reading takes off."""

import pyarrow as pa
import pyarrow.compute as pc

# Apostrophes that are already there count too, so that escaping can always be undone.
_FORMULA = r"^[' ]*[=+\-@\t\r]"
_HARMLESS = r"^ *[+-](?:[0-9., ]*|[0-9.,]+(?:[eE][+-]?[0-9]+|%))$"


def escape(text: pa.Array) -> pa.Array:
    """The cells, with an apostrophe before each that starts as a formula does.

    >>> escape(pa.array(["=1+1", "-2.5", "+", "a=b"])).to_pylist()
    ["'=1+1", '-2.5', '+', 'a=b']
    """
    risky = pc.match_substring_regex(text, _FORMULA)
    risky = pc.and_not(risky, pc.match_substring_regex(text, _HARMLESS))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def unescape(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells as they were before `escape`."""
    marked = pc.starts_with(text, "'")
    if not pc.any(marked).as_py():
        return text
    rest = pc.utf8_slice_codeunits(text, 1)
    return pc.if_else(pc.and_(marked, pc.equal(escape(rest), text)), rest, text)

"""What the text of a cell means: a number, a gap, a date, or one of a variable's states."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping

from ..variables import Discrete, Label, is_missing

MISSING = -1
UNKNOWN = -2

NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
PADDED = r"0\d+"
"""A code such as 007, which would lose its zeros as a number."""

MISSING_NUMBERS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "null", "none", "missing"}
    | {
        "<na>",
        "#n/a",
        "#na",
        "(blank)",
        "\\n",
        "?",
        ".",
        "..",
        "-",
        "--",
        "---",
        "\u2013",
        "\u2014",
    }
)
"""How people and programs spell a missing number, in lower case."""

_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # Full-width forms of ASCII.
_IS_NUMBER = re.compile(rf"(?!{PADDED}\Z){NUMBER}", re.ASCII).fullmatch


def value_of(label: Label) -> Hashable:
    """The number or truth value that a label spells, or else the label itself.

    >>> [value_of(label) for label in ["1.0", "TRUE", "007", "low"]]
    [1.0, True, '007', 'low']
    """
    if not isinstance(label, str):
        return label  # type: ignore[no-any-return]
    if _IS_NUMBER(text := label.strip()):
        return int(text) if len(text) < 40 and text.lstrip("+-").isdigit() else float(text)
    return {"true": True, "false": False}.get(text.lower(), label)


def tidy(label: Label) -> str:
    """A label as text, without spaces around it, and with each accent in one character."""
    return unicodedata.normalize("NFC", str(label).strip().strip("\0"))


def caseless(label: Label) -> str:
    """A label without its case, its spacing or the width of its letters."""
    return " ".join(tidy(label).translate(_NARROW).casefold().split())


def match_states(variable: Discrete, labels: list[Label]) -> list[int]:
    """The position of the state that each label stands for, or MISSING, or UNKNOWN.

    An exact match wins. Then comes the only state with the same text, the only one with the same
    text in any case, and the only one with the same value.

    >>> match_states(Discrete("x", ["2", "TRUE", "Ff", "ff"]), [2.0, "true ", "FF", "ff", ""])
    [0, 1, -2, 3, -1]
    """
    found = [MISSING if is_missing(x) else variable.positions.get(x, UNKNOWN) for x in labels]
    for key in (tidy, caseless, value_of):
        if UNKNOWN not in found:
            return found
        only: dict[Hashable, int] = {}
        for position, state in enumerate(variable.states):
            only[key(state)] = UNKNOWN if key(state) in only else position
        found = [
            only.get(key(label), UNKNOWN) if position == UNKNOWN else position
            for label, position in zip(labels, found, strict=True)
        ]
    return [
        MISSING if position == UNKNOWN and is_blank(label) else position
        for label, position in zip(labels, found, strict=True)
    ]


def is_blank(label: Label) -> bool:
    """Whether a cell holds nothing, or nothing but spaces."""
    return not label.strip() if isinstance(label, str) else is_missing(label)


def merge_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """The spelling that stands for each of these, given how often each is used.

    Only the lower-case, upper-case and capitalised forms of a word of three letters or more are
    merged, into the commonest: `Yes` and `YES` are one state, and `Ff` and `ff` are two.

    >>> merge_spellings({"Yes": 1, "yes": 5, "Ff": 1, "ff": 1})
    {'Yes': 'yes', 'yes': 'yes', 'Ff': 'Ff', 'ff': 'ff'}
    """
    merged = {}
    for forms in alike(counts, lambda spelling: spelling.translate(_NARROW).lower()):
        narrow = {form.translate(_NARROW) for form in forms}
        word = min(narrow).lower()
        plain = {word, word.upper(), word.capitalize(), word.title()}
        # One form such as AaBb shows that case has a meaning, also in AABB and aabb.
        if len(narrow) == 1 or (re.search(r"[^\W\d_]{3}", word) and narrow <= plain):
            merged.update(dict.fromkeys(forms, max(forms, key=counts.__getitem__)))
    return {spelling: merged.get(spelling, spelling) for spelling in counts}


def alike(spellings: Iterable[str], key: Callable[[str], str]) -> list[list[str]]:
    """The groups of two or more spellings that have the same key."""
    groups = defaultdict(list)
    for spelling in spellings:
        groups[key(spelling)].append(spelling)
    return [forms for forms in groups.values() if len(forms) > 1]


MOST_LEVELS = 20
"""A numeric column with more distinct values is continuous."""

is_id_name = re.compile(
    r"(?i:(?:.*[\W_])?(?:id|uuid|guid)|id[\W_].*|index|row[\W_]?(?:n|no|num|number|names?)?"
    r"|unnamed: \d+)|.*[a-z]I[Dd]"
).fullmatch

_AMOUNT = r"[+-]?\d[\d.,]*"
_is_amount = re.compile(r"[\d\s.,'\u2019eE+\u2212-]*").fullmatch
_is_dressed_number = re.compile(
    rf"-?[$€£¥] ?{_AMOUNT}|{_AMOUNT}(?:\s?[%$€£¥-]|\s[^\d\s]{{1,5}})|\({_AMOUNT}\)"
).fullmatch


NAMES_PROBE = 5000


def are_names(first: list[Label]) -> bool:
    """Whether a long column's first cells show it to be names or free text, and not states.

    That spares work on each of its labels, which are about as many as its rows.
    """
    if len(first) < NAMES_PROBE:
        return False
    words = (
        label
        for label in {cell for cell in first if isinstance(cell, str)}
        if not _is_amount(label.strip()) and not _is_dressed_number(label)
    )
    return sum(1 for _ in words) > 0.9 * NAMES_PROBE


def are_strays(words: Mapping[Label, int], numbers: int, cells: int, fractions: bool) -> bool:
    """Whether the words in a column, with their counts, are slips among measurements.

    `numbers` counts the distinct numbers, `cells` the cells that hold them, and `fractions` says
    whether any is not whole. Numbers with a unit or a currency sign are slips too.
    """
    if numbers + len(words) > MOST_LEVELS and all(_is_dressed_number(str(w)) for w in words):
        return True
    measured = numbers > MOST_LEVELS or (numbers > 3 and (fractions or 2 * numbers > cells))
    few = 4 * sum(words.values()) <= cells and len(words) <= max(MOST_LEVELS, numbers / 100)
    return measured and few


_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?\.?"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d:?(?:\d\d)?)?"
_DATE = "|".join(
    [
        r"\d{4}([-/.])\d\d?\1\d\d?",
        r"\d\d?([-/.])\d\d?\2(?:\d\d|\d{4})",
        r"(?:19|20)\d\d[-/](?:0\d|1[0-2])",
        rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}[- ]{_MONTH}|{_MONTH}[- ]{_DAY}),?[- ](?:\d\d|\d{{4}})",
        rf"{_MONTH}[- ]\d{{4}}",
    ]
)
is_date = re.compile(rf"(?:{_DATE})(?:,?[ T]{_TIME})?", re.IGNORECASE).fullmatch

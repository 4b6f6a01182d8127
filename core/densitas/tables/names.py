"""Columns' names: tidying them, matching them and quoting them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from densitas.errors import InputError

_LONGEST_NAME = 500  # room for a survey's question, and no more, as names are repeated in every answer


def tidy_name(name: object) -> str:
    """`name` without padding, line breaks or control characters."""
    text = str(name)
    if len(text) > _LONGEST_NAME:
        raise InputError(f"the column name {shown(text)} is over {_LONGEST_NAME} characters long; shorten it")
    if not text.isprintable():
        text = "".join(letter if letter.isprintable() else " " for letter in text)
    return unicodedata.normalize("NFC", " ".join(text.split()))


def distinct_names(names: Sequence[str]) -> list[str]:
    """`names`, with each blank one called by its place, as x3, and a suffix on each repeat: a, a_2, a_3."""
    taken, result, repeats = set(names), dict[str, None](), Counter[str]()
    for index, given in enumerate(names):
        name = stem = given or f"x{index}"
        while name in result or (name != given and name in taken):
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem] + 1}"
        result[name] = None
    return list(result)


def unescaped(text: str) -> str:
    """`text` without the apostrophe by which a CSV file keeps a spreadsheet from running it as a formula."""
    return text[1:] if text[:1] == "'" and text[1:].lstrip().startswith(tuple("=+-@＝＋－＠")) else text


@lru_cache(maxsize=8192)
def folded(name: str) -> str:
    """What two spellings of one name share: "Distance km" and "distance_km" fold alike."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", unescaped(name))).strip().casefold()


def find_name(name: str, names: Sequence[str]) -> int | None:
    """The place of `name` in `names`: its exact spelling, or else the only other spelling of it."""
    if name in names:
        return names.index(name)
    key = folded(name[: 2 * _LONGEST_NAME])
    matches = [index for index, other in enumerate(names) if folded(other) == key]
    return matches[0] if len(matches) == 1 else None


def shown(value: object, most: int = 60) -> str:
    """A user's text as a message quotes it."""
    text = str(value)
    return repr(text if len(text) <= most else text[:most] + "…")


def listed(names: Sequence[str], most: int = 12) -> str:
    """The first of `names`, quoted for a message."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(shown, names[:most])) + rest


def counted(count: int, noun: str) -> str:
    """A count with its noun: 1 row, 2 rows."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

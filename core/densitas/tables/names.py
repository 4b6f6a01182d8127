"""Columns' names: tidying them, matching them and quoting them."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from densitas.errors import InputError

_LONGEST_NAME = 500


def default_name(index: int) -> str:
    return f"x{index}"


def tidy_name(name: object) -> str:
    """`name` without padding, line breaks or control characters."""
    text = str(name)
    if len(text) > _LONGEST_NAME:
        raise InputError(f"the column name {shown(text)} is over {_LONGEST_NAME} characters long; shorten it")
    if not text.isprintable():
        text = "".join(letter if letter.isprintable() else " " for letter in text)
    return unicodedata.normalize("NFC", " ".join(text.split()))


def distinct_names(names: Sequence[str]) -> list[str]:
    """`names`, with a default for each blank one and a suffix on each repeat: a, a_2, a_3."""
    taken, result = set(names), list[str]()
    seen: dict[str, int] = {}
    for index, given in enumerate(names):
        name = stem = given or default_name(index)
        if not given or given in seen:
            while name in taken:
                seen[stem] = seen.get(stem, 1) + 1
                name = f"{stem}_{seen[stem]}"
        seen.setdefault(stem, 1)
        taken.add(name)
        result.append(name)
    return result


@lru_cache(maxsize=8192)
def folded(name: str) -> str:
    """What two spellings of one name share: "Distance km" and "distance_km" fold alike."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name)).strip().casefold()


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
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(shown, names[:most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

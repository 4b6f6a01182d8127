"""Names, values and candidates put into words, for a plot or a printed table."""

import unicodedata
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from densitas.reports import Candidate, CrossValidationTable

_EPOCH = datetime(1970, 1, 1)
_LEAST_PLAIN, _MOST_PLAIN = 1e-4, 1e7  # beyond which zeros are too many to count
_LEAST_WITH_COMMA = 1e4  # so that a year has none
_JOINERS = "\u200c\u200d"  # invisible, but part of the spelling in Persian and in Indic scripts


def text_width(text: str) -> int:
    """In narrow characters. One of Chinese, Japanese or Korean is as wide as two, and an accent has no width."""
    return sum(0 if unicodedata.combining(one) else 1 + (unicodedata.east_asian_width(one) in "WF") for one in text)


def label(text: str, width: int = 48, lines: int = 1) -> str:
    """A user's `text` on so many `lines` of that `width`, with no character that XML forbids.

    What does not fit is cut from the middle of the last line, since long names often differ only at their ends.
    """
    text = "".join(one if one.isprintable() or one in _JOINERS else " " for one in text)
    if text_width(text[: 4 * width]) <= width and len(text) <= 4 * width:
        return text
    if lines == 1:
        end = _start_of(text[::-1], width // 3)[::-1]
        return f"{_start_of(text, width - 1 - text_width(end)).rstrip()}…{end.lstrip()}"
    first = _start_of(text, width)
    gap = max(first.rfind(mark) for mark in " _-/.") + 1
    first = first[:gap] if gap > len(first) / 2 else first
    return f"{first.rstrip()}\n{label(text[len(first) :].lstrip(), width, lines - 1)}"


def _start_of(text: str, width: int) -> str:
    start = text[:width]
    while text_width(start) > width:
        start = start[:-1]
    return start


def percent(share: float) -> str:
    """To two figures, as 36% or 0.42%; and to three near the whole, as 99.6%."""
    if share < 5e-5:
        return "0%"
    if share < 0.095:
        return f"{100 * share:.2g}%"
    return f"{100 * share:.{1 if share > 0.99 else 0}f}%".replace(".0%", "%")


def value_text(value: float, is_time: bool = False) -> str:
    """A number as a person would write it or, for seconds since 1970, the date and any time of day."""
    if is_time and (datetime.min - _EPOCH).total_seconds() < value < (datetime.max - _EPOCH).total_seconds():
        return (_EPOCH + timedelta(seconds=value)).isoformat(" ", "minutes").removesuffix(" 00:00")
    return number_texts([value])[0]


def number_texts(values: Sequence[float]) -> list[str]:
    """Numbers in one notation, as along an axis: each with an exponent, or with commas, if any needs that."""
    sizes = [abs(value) for value in values if value]
    if any(not _LEAST_PLAIN <= size < _MOST_PLAIN for size in sizes):
        texts = [_with_exponent(value) if value else "0" for value in values]
    else:
        comma = "," if max(sizes, default=0) >= _LEAST_WITH_COMMA else ""
        texts = [f"{value + 0.0:{comma}.10g}" for value in values]  # adding 0 turns −0 to 0
    return [text.replace("-", "−") for text in texts]


def _with_exponent(value: float) -> str:
    digits, exponent = f"{value:.9e}".split("e")
    return f"{digits.rstrip('0').rstrip('.')}e{int(exponent)}"


def describe(method: str, params: Mapping[str, Any]) -> str:
    """Such as "kde (bandwidth 0.31, adaptive)". Lists, matrices and defaults are passed over."""
    words = [
        name if value is True else f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in params.items()
        if isinstance(value, str | int | float) and value is not False and value not in ("auto", "rkhs")
    ]
    return f"{method} ({', '.join(words)})" if words else method


def ranked(table: CrossValidationTable, most: int) -> list[Candidate]:
    """Up to `most` scored candidates, best first. Each method's best, then those with weight, have first claim."""
    sign = -1 if table.criterion == "log_likelihood" else 1
    scored = sorted((one for one in table.candidates if one.score is not None), key=lambda one: sign * (one.score or 0))
    leaders = {one.method: place for place, one in reversed(list(enumerate(scored)))}.values()
    claims = sorted(range(len(scored)), key=lambda place: (place not in leaders, -scored[place].weight))
    return [scored[place] for place in sorted(claims[:most])]

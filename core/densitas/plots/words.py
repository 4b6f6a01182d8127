"""Names, values and candidates put into words, for a plot or a printed table."""

import unicodedata
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from densitas.reports import Candidate, CrossValidationTable

_EPOCH = datetime(1970, 1, 1)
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
    """To two figures, as 36% or 0.42%. A share short of the whole is never rounded up to it."""
    if share < 5e-5:
        return "0%"
    return (
        f"{100 * share:.{1 if share > 0.99 else 0}f}%".replace(".0%", "%") if share >= 0.095 else f"{100 * share:.2g}%"
    )


def value_text(value: float, is_time: bool = False) -> str:
    """A number as a person would write it or, for seconds since 1970, the date and any time of day."""
    if is_time and (datetime.min - _EPOCH).total_seconds() < value < (datetime.max - _EPOCH).total_seconds():
        return (_EPOCH + timedelta(seconds=value)).isoformat(" ", "minutes").removesuffix(" 00:00")
    if 1e4 <= abs(value) < 1e7:  # a year has no comma
        text = f"{value:,.10g}"
    elif value == 0 or 1e-4 <= abs(value) < 1e4:
        text = f"{value + 0.0:.10g}"
    else:
        digits, exponent = f"{value:.9e}".split("e")
        text = f"{digits.rstrip('0').rstrip('.')}e{int(exponent)}"
    return text.replace("-", "−")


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

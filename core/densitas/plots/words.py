"""Candidates put into words and into order, for a plot or a printed table."""

from collections.abc import Mapping
from typing import Any

from densitas.reports import Candidate, CrossValidationTable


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

"""What a caller may choose about a picture, and the limits of one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Self

from densitas.columns import Description, read_given
from densitas.errors import InputError, LimitError
from densitas.tables.names import shown

# On a side. A smaller picture has no room for its labels, and the largest takes 64 MB to draw.
FEWEST_PIXELS, MOST_PIXELS = 200, 4000
MOST_COLUMNS = 24  # in one picture: six rows of panels
PAIR_SAMPLES = 100_000  # enough for smooth regions, and for the shape of a level that one row in 3,000 has
_FARTHEST_END = 1e6  # times a column's range, beyond which a picture would show none of it


@dataclass(frozen=True)
class Layout:
    """The arguments of `Model.plot` that say how to draw.

    Attributes:
        format: "png" or "svg".
        kind: "density", "heatmap" or "cv".
        ranges: The (lower, upper) to show of some columns. An infinite end is left to be chosen.
        log: The columns with a logarithmic axis; or None, to give one to those that need it.
        size: The width and the height in pixels; or None, for a size that suits the picture.
    """

    format: str = "png"
    kind: str = "density"
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    log: frozenset[str] | None = None
    size: tuple[int, int] | None = None

    @classmethod
    def checked(
        cls,
        format: str,
        kind: str,
        ranges: Mapping[str, tuple[Any, Any]] | None,
        log: Sequence[str] | str | None,
        size: tuple[int, int] | None,
        description: Description,
    ) -> Self:
        """From the caller's arguments. Raises `InputError`."""
        if format not in ("png", "svg"):
            raise InputError(f"format: must be png or svg, not {format!r}")
        if kind not in ("density", "heatmap", "cv"):
            raise InputError(f"kind: must be density, heatmap or cv, not {kind!r}")
        if kind == "cv" and (ranges or log):
            raise InputError("range and log apply to a plot of the density; leave them out with kind cv")
        return cls(format, kind, _ranges(ranges, description), _log_columns(log, description), _size(size))


def _number_called(name: Any, option: str, description: Description) -> str:
    exact = description.resolve(str(name))
    if description.by_name[exact].levels is not None:
        raise InputError(f"{option}: {shown(exact)} is a category, and only numbers have a scale")
    return exact


def _ranges(ranges: Any, description: Description) -> dict[str, tuple[float, float]]:
    if ranges is not None and not isinstance(ranges, Mapping):
        raise InputError('range: must give each column its lower and upper end, such as {"fare": [0, 50]}')
    checked = {}
    for key, ends in (ranges or {}).items():
        name = _number_called(key, "range", description)
        if isinstance(ends, str) or not hasattr(ends, "__len__") or len(ends) != 2:
            raise InputError(f"range: {shown(name)} needs a lower and an upper end, either of which may be null")
        try:
            lower, upper = (
                unset if end is None else read_given({name: end}, description)[name]
                for end, unset in zip(ends, (-math.inf, math.inf), strict=True)
            )
        except InputError as error:
            raise InputError(f"range of {str(error).removeprefix('given ')}") from None
        if lower >= upper:
            raise InputError(f"range: the lower end of {shown(name)} must be below its upper end")
        column = description.by_name[name]
        farthest = _FARTHEST_END * (column.max - column.min)
        if any(math.isfinite(end) and abs(end - column.min) > farthest for end in (lower, upper)):
            raise InputError(
                f"range: {shown(name)} runs from {column.min:g} to {column.max:g}; give ends nearer to that"
            )
        checked[name] = lower, upper
    return checked


def _log_columns(log: Any, description: Description) -> frozenset[str] | None:
    if log is None:
        return None
    if not hasattr(log, "__iter__"):
        raise InputError("log: must name the columns to draw on a logarithmic axis")
    names = frozenset(_number_called(name, "log", description) for name in ([log] if isinstance(log, str) else log))
    for name in names:
        if description.by_name[name].kind == "time":
            raise InputError(f"log: {shown(name)} holds dates, which have no logarithm")
    return names


def _size(size: Any) -> tuple[int, int] | None:
    if size is None:
        return None
    if not hasattr(size, "__len__") or len(size) != 2 or not all(isinstance(side, Integral) for side in size):
        raise InputError("size: must be a width and a height in whole pixels, such as 800 and 500")
    if min(size) < FEWEST_PIXELS:
        raise InputError(f"size: each side must be at least {FEWEST_PIXELS} pixels")
    if max(size) > MOST_PIXELS:
        raise LimitError(f"size: each side can be at most {MOST_PIXELS:,} pixels")
    return int(size[0]), int(size[1])

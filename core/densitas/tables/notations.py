"""What exports write around a number or in its place: flags, limits, K and M, and durations."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from densitas.arrays import Bools, Floats
from densitas.tables.cells import Cells
from densitas.tables.kernels import matches, numbers_or_zero
from densitas.tables.names import counted, shown
from densitas.tables.spelling import CLOCK, CURRENCIES, FLAG, LIMIT, SPAN, SPAN_OF_PARTS, whole

_EXPONENTS = {"k": "e3", "K": "e3", "M": "e6", "mn": "e6", "B": "e9", "bn": "e9", "T": "e12", "tn": "e12"}
_SCALED = f"(?P<number>[^eE]*[0-9]) ?(?P<suffix>{'|'.join(_EXPONENTS)})(?P<rest>\\)?| ?[{CURRENCIES}])"
_PLAIN_SECONDS = r"-?[0-9]+(?:\.[0-9]+)?"
_LEAST_SHARE = 0.1  # rarer than this, a way of writing is more likely a slip than the column's own
_FEWEST_UNCENSORED = 10  # with fewer different numbers, the likes of ">2" are the top of a scale of labels


class Notations:
    """A column's `cells` without their flags, limits and multipliers, which `finish` then applies.

    `unit` is the model's in a query, or "" if it has none, and is None in a fit.
    """

    def __init__(self, cells: pa.Array, unit: str | None) -> None:
        self.written, self.is_fit = cells, unit is None
        self.flagged = matches(cells, f".*[0-9%]{FLAG}")
        if self.flagged.any():
            cells = pc.if_else(self.flagged, pc.replace_substring_regex(cells, f"{FLAG}$", ""), cells)
        self.censored = matches(cells, f"{LIMIT}.+")
        if self.censored.any() and self._has_limits(cells):
            cells = pc.replace_substring_regex(cells, f"^{LIMIT}", "")
        self.exponents: pa.Array | None = None
        self.cells = cells if unit and unit[-1] not in CURRENCIES else self._without_multipliers(cells)

    def _has_limits(self, cells: pa.Array) -> bool:
        """Whether < and > mark measurements beyond an instrument's range, and not the ends of a set of bands."""
        others = cells.filter(~self.censored)
        is_scale = matches(cells, "[>≥].*").any() and len(others.unique()) < _FEWEST_UNCENSORED
        return not self.is_fit or (len(others) >= _LEAST_SHARE * len(cells) and not is_scale)

    def _without_multipliers(self, cells: pa.Array) -> pa.Array:
        scaled = matches(cells, _SCALED)
        if not scaled.any():
            return cells
        suffixes = pc.struct_field(pc.extract_regex(cells, whole(_SCALED)), "suffix")
        # One letter on every number is a unit, as in 300K or 0.5M. Among other letters it is part of a code, as in 12B.
        is_mixed = len(suffixes.drop_null().unique()) > 1 or (
            not scaled.all() and matches(cells, r".*([kK]|\..*[^0-9])").any()
        )
        is_money = matches(cells, f".*[{CURRENCIES}].*").any()
        is_code = matches(cells.filter(~scaled), ".*[0-9] ?[A-Za-z]").any()
        if self.is_fit and (is_code or not (is_mixed or is_money)):
            return cells
        places = pc.index_in(suffixes, pa.array(_EXPONENTS.keys(), cells.type))
        self.exponents = pa.array(_EXPONENTS.values(), cells.type).take(places).fill_null("")
        return pc.replace_substring_regex(cells, whole(_SCALED), r"\1\3")

    def finish(self, numbers: Floats, column: Cells) -> Floats:
        """`numbers` with each one that is below a positive limit at half of it, as is usual. The user is told."""
        if self.flagged.any():
            column.note(f"has {self._some(self.flagged, 'flagged value')}. The flags were ignored.")
        if self.censored.any():
            column.note(
                f"has {self._some(self.censored, 'value')} given only as a limit. "
                "One below a positive limit was read as half of it, and any other as the limit itself."
            )
            return np.where(matches(self.written, "[<≤].*") & (numbers > 0), numbers / 2, numbers)
        return numbers

    def _some(self, cells: Bools, noun: str) -> str:
        return f"{counted(int(cells.sum()), noun)}, such as {shown(self.written[int(np.argmax(cells))])}"


def read_durations(cells: pa.Array, unit: str | None, column: Cells) -> Floats | None:
    """Each of `cells` in seconds, or NaN if it is no duration. None if this is not a column of durations."""
    on_clock = matches(cells, CLOCK)
    if unit is None:
        is_durations = (on_clock | matches(cells, SPAN_OF_PARTS)).mean() >= _LEAST_SHARE
    else:  # the likes of 1,5 s are left to be read as any number with a unit is
        is_durations = unit == "s" and not matches(cells, "[^:A-Za-z]*s").all()
    if not is_durations:
        return None
    seconds = np.full(len(cells), np.nan)
    plain = matches(cells, _PLAIN_SECONDS)  # as 58.9 is written beside 1:02.3
    seconds[plain] = cells.filter(plain).cast(pa.float64())

    in_words = matches(cells, SPAN) & matches(cells, ".*[0-9].*")
    parts = map(numbers_or_zero, pc.extract_regex(cells.filter(in_words), whole(SPAN)).flatten())
    seconds[in_words] = np.dot([86_400, 3600, 60, 1], list(parts))

    minus, days, first, second, third, half = pc.extract_regex(cells.filter(on_clock), whole(CLOCK)).flatten()
    has_hours, has_half = matches(third, ".+"), matches(half, ".+")
    first = np.where(has_half, numbers_or_zero(first) % 12 + 12 * matches(half, "[Pp]."), numbers_or_zero(first))
    clock = (60 * first + numbers_or_zero(second)) * np.where(has_hours | has_half, 60, 1) + numbers_or_zero(third)
    # Python and pandas put the sign on the days alone: -1 days +23:00:00 is an hour short of nothing.
    sign = np.where(matches(minus, "-"), -1, 1)
    seconds[on_clock] = np.where(matches(days, ".+"), sign * 86_400 * numbers_or_zero(days) + clock, sign * clock)
    if on_clock.all() and matches(cells, "[0-9]+:[0-9]+").all():
        column.note(
            f"was read as minutes and seconds. If {shown(cells[0])} is hours and minutes, add :00 to each cell."
        )
    return seconds

"""Dates and durations, as seconds."""

import datetime
import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from densitas.arrays import Floats, Ints
from densitas.errors import InputError
from densitas.tables.cells import Cells, seconds_in
from densitas.tables.names import shown
from densitas.tables.spelling import CLOCK, DATE, MONTHS, SPAN, SPAN_OF_PARTS
from densitas.tables.written import Written, groups, matches

_DAY = 86_400
_NOT_A_DATE = "is not a date like the others; write it as 2024-01-31, or name it in `missing`"
_LEAST_DURATIONS = 0.1  # rarer than this share of a column, a duration is more likely a slip


def read_times(column: Cells, in_utc: bool = False) -> Floats:
    """Seconds since 1970-01-01, or NaN: on the clock as it was written, or `in_utc`. A time with no zone is UTC."""
    if not column.is_text:
        try:
            return seconds_in(column.values if in_utc else pc.local_timestamp(column.values))
        except pa.ArrowInvalid as error:
            raise InputError(f"column {shown(column.name)} has an unknown time zone ({shown(error)})") from None
    written = Written(column)
    with suppress(pa.ArrowInvalid):  # ISO 8601 with no zone, which is by far the commonest
        return written.by_row(seconds_in(written.text.cast(pa.timestamp("us"))))
    written.require(matches(written.text, DATE), _NOT_A_DATE)
    day, hour, minute, second, half, zone_name, zone_hour, zone_minute = groups(written.text, DATE)
    seconds = _DAY * _days(day, written) + _clock_seconds(hour, minute, second, half)
    if in_utc:
        written.require(matches(zone_name, "Z|UTC|GMT|"), "names its zone; write the offset instead, such as -05:00")
        offset = 3600 * np.abs(_numbers(zone_hour)) + 60 * _numbers(zone_minute)
        seconds -= np.where(matches(zone_hour, "-.*"), -offset, offset)
    return written.by_row(seconds)


def plain_dates(column: Cells, seconds: Floats) -> Ints:
    """The rows that hold a date with no time of day. `seconds`, from `read_times`, has them at midnight."""
    rows = np.flatnonzero(np.floor(seconds / _DAY) * _DAY == seconds)
    if not column.is_text:
        return rows if column.arrow_type.startswith("date") else rows[:0]
    return rows[~matches(column.text().take(rows), r".*(:|-[0-9]{2}[T ][0-9]).*")]


def _days(dates: pa.Array, written: Written) -> Floats:
    """Days since 1970. The order of day and month is as given, or as the dates show, or as in the training table."""
    reading, distinct = written.column.reading, dates.dictionary_encode()
    spellings, which = distinct.dictionary.to_pylist(), distinct.indices.to_numpy()
    dmy, mdy = (np.array([_day(text, month_first) for text in spellings])[which] for month_first in (False, True))
    order = reading.options.date_order
    if order is None and (more_unread := np.isnan(dmy).sum() - np.isnan(mdy).sum()):
        order = "mdy" if more_unread > 0 else "dmy"
    order = order or (reading.trained_on.date_order if reading.trained_on else None)
    days: Floats = mdy if order == "mdy" else dmy
    written.require(~np.isnan(days), _NOT_A_DATE)
    if order is None:
        written.require(dmy == mdy, 'could start with the day or the month; set `date_order` to "dmy" or "mdy"')
    elif (dmy != mdy).any():
        written.column.table.date_order = order
    return days


def _day(text: str, month_first: bool) -> float:
    """Days since 1970, or NaN if there is no such date."""
    parts = re.findall("[0-9]+|[a-z]+", text.lower())
    if len(parts[0]) == 4 and parts[0].isdigit():
        year, month, day = [*parts, "1"][:3]
    elif parts[0].isalpha() or (month_first and parts[1].isdigit()):
        month, day, year = parts[0], parts[1], parts[-1]
    else:
        day, month, year = parts[0], parts[-2], parts[-1]
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # POSIX's rule for two digits
    with suppress(ValueError):
        number = int(month) if month.isdigit() else MONTHS.index(month[:3]) + 1
        return (datetime.date(century + int(year), number, int(day)) - datetime.date(1970, 1, 1)).days
    return np.nan


def read_durations(text: pa.Array, unit: str | None, column: Cells) -> Floats | None:
    """Each cell in seconds, or NaN if it is no duration. None if these are not durations. A query has a `unit`."""
    on_clock = matches(text, CLOCK) & ~matches(text, "[0-9]+[-.][0-9]+:[^:]*")  # 9-10:30 is a slot, with no days
    is_common = (on_clock | matches(text, SPAN_OF_PARTS)).mean() >= _LEAST_DURATIONS
    if unit is None and not (is_common or _mixes_units_of_time(text)):
        return None
    if unit is not None and (unit != "s" or matches(text, "[^:A-Za-z]*s").all()):  # 1,5 s is a number with a unit
        return None
    sign, days, first, second, third, half = groups(text, CLOCK)
    has_hours = matches(third, ".+") | matches(half, ".+")
    clock = np.where(has_hours, _clock_seconds(first, second, third, half), 60 * _numbers(first) + _numbers(second))
    # Python and pandas put the sign on the days alone: -1 days +23:00:00 is an hour short of nothing.
    sign = np.where(matches(sign, "-"), -1, 1)
    clock = np.where(matches(days, ".+"), sign * _DAY * _numbers(days) + clock, sign * clock)
    in_words = np.dot([_DAY, 3600, 60, 1, 1e-3], [_numbers(part) for part in groups(text, SPAN)])
    seconds = np.select([on_clock, matches(text, SPAN) & matches(text, ".*[0-9].*")], [clock, in_words], np.nan)
    plain = matches(text, r"-?[0-9]+(?:\.[0-9]+|,[0-9]{1,2})?")  # as 58.9 is written beside 1:02.3
    seconds[plain] = _numbers(text.filter(plain))
    if matches(text, "[0-9]+:[0-5][0-9]").all():
        column.note(f"was read as minutes and seconds. If {shown(text[0])} is hours and minutes, add :00 to each cell.")
    return seconds


def _mixes_units_of_time(text: pa.Array) -> bool:
    """Whether the cells are the likes of 45s, 3 min and 2h. Beside days alone, m may be months."""
    if not matches(text, SPAN).all():
        return False
    units = set(pc.utf8_ltrim(text, "0123456789. ").unique().to_pylist())
    return len(units) > 1 and units != {"d", "m"} and all(map(str.islower, units))


def _clock_seconds(hour: pa.Array, minute: pa.Array, second: pa.Array, half: pa.Array) -> Floats:
    """Seconds since midnight. `half` starts as AM or PM does, or is empty."""
    hours = np.where(matches(half, ".+"), _numbers(hour) % 12 + 12 * matches(half, "[Pp].*"), _numbers(hour))
    return np.asarray(3600 * hours + 60 * _numbers(minute) + _numbers(second))


def _numbers(group: pa.Array) -> Floats:
    """An optional group of a pattern as numbers, with 0 where it is absent."""
    return np.asarray(pc.if_else(pc.equal(group, ""), "0", pc.replace_substring(group, ",", ".")).cast(pa.float64()))

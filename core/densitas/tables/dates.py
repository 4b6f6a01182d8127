"""Dates and times, typed or written, as seconds since 1970."""

import datetime
import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from densitas.arrays import Bools, Floats, Ints
from densitas.errors import InputError
from densitas.tables.cells import Cells
from densitas.tables.kernels import matches, numbers_or_zero, present_text, seconds_in
from densitas.tables.names import shown
from densitas.tables.options import DateOrder
from densitas.tables.spelling import DATE, MONTHS, whole

_EPOCH = datetime.date(1970, 1, 1)
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")


class Times(NamedTuple):
    """Seconds since 1970-01-01, or NaN: in UTC, and on the clock as it was written. A time with no zone is UTC."""

    utc: Floats
    local: Floats


def read_times(column: Cells) -> Times:
    """The times in a column of dates. A cell that is not one is refused."""
    if not column.is_text:
        try:
            is_zoned = getattr(column.values.type, "tz", None)
            local = pc.local_timestamp(column.values) if is_zoned else column.values
        except pa.ArrowInvalid as error:
            raise InputError(f"column {shown(column.name)} has an unknown time zone ({shown(error)})") from None
        return Times(seconds_in(column.values), seconds_in(local))
    rows, cells = present_text(column.values, column.reading.missing_words)
    times = np.full((2, column.table.rows), np.nan)
    times[:, rows] = _parse(column, rows, cells)
    return Times(*times)


def _parse(column: Cells, rows: Ints, cells: pa.Array) -> Times:
    with suppress(pa.ArrowInvalid):  # ISO 8601 with no zone, which is by far the commonest
        seconds = seconds_in(cells.cast(pa.timestamp("us")))
        return Times(seconds, seconds)
    reading = column.reading

    def refuse_unless(good: Bools, problem: str) -> None:
        if not good.all():
            first = int(np.argmin(good))
            raise column.error(int(rows[first]), cells[first].as_py(), problem)

    not_a_date = "is not a date like the others; write it as 2024-01-31, or name it in `missing`"
    refuse_unless(matches(cells, DATE), not_a_date)
    day, hour, minute, second, half, zone_hour, zone_minute = pc.extract_regex(cells, whole(DATE)).flatten()

    distinct = day.dictionary_encode()
    spellings, which = distinct.dictionary.to_pylist(), distinct.indices.to_numpy()
    days = {order: np.array([_day(text, order) for text in spellings])[which] for order in _ORDERS}
    unread = {order: int(np.isnan(values).sum()) for order, values in days.items()}
    order = reading.options.date_order
    if order is None and unread["dmy"] != unread["mdy"]:
        order = min(unread, key=unread.__getitem__)
    order = order or (reading.trained_on.date_order if reading.trained_on else None)
    refuse_unless(~np.isnan(days[order or "dmy"]), not_a_date)
    alike = days["dmy"] == days["mdy"]
    if order is None:
        refuse_unless(alike, 'could start with the day or the month; set `date_order` to "dmy" or "mdy"')
    elif not alike.all():
        column.table.date_order = order

    hours = numbers_or_zero(hour)
    hours = np.where(matches(half, ".+"), hours % 12 + 12 * matches(half, "[Pp]."), hours)
    zone = np.where(matches(zone_hour, "-.*"), -1, 1) * (
        60 * np.abs(numbers_or_zero(zone_hour)) + numbers_or_zero(zone_minute)
    )
    local = 60 * (60 * (24 * days[order or "dmy"] + hours) + numbers_or_zero(minute)) + numbers_or_zero(second)
    return Times(local - 60 * zone, local)


def _day(text: str, order: DateOrder) -> float:
    """Days since 1970, or NaN if there is no such date."""
    parts = re.findall("[0-9]+|[a-z]+", text.lower())
    if len(parts[0]) == 4 and parts[0].isdigit():
        year, month, day = [*parts, "1"][:3]
    elif parts[0].isalpha() or (order == "mdy" and parts[1].isdigit()):
        month, day, year = parts
    else:
        day, month, year = parts
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # POSIX's rule for two digits
    try:
        date = datetime.date(
            century + int(year), int(month) if month.isdigit() else MONTHS.index(month[:3]) + 1, int(day)
        )
    except ValueError:
        return np.nan
    return (date - _EPOCH).days

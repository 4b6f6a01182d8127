"""Dates that were saved as text, as seconds since 1970-01-01 UTC."""

import datetime
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from densitas.arrays import Bools, Floats
from densitas.tables.numbers import matches, present_texts
from densitas.tables.options import DateOrder
from densitas.tables.spelling import DATE, MONTHS, whole
from densitas.tables.table import Reading, Table, bad_cell

_EPOCH = datetime.date(1970, 1, 1)
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")


def convert_dates(table: Table, index: int, name: str, reading: Reading) -> None:
    """Write a column's times into the table. A time with no zone is taken as UTC."""
    rows, cells = present_texts(table.texts[index], reading)

    def refuse_unless(good: Bools, problem: str) -> None:
        if not good.all():
            first = int(np.argmin(good))
            raise bad_cell(table, int(rows[first]), name, cells[first].as_py(), problem)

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
        table.date_order = order

    hours = _numbers(hour)
    hours = np.where(matches(half, ".+"), hours % 12 + 12 * matches(half, "[Pp]."), hours)
    zone = np.where(matches(zone_hour, "-.*"), -1, 1) * (60 * np.abs(_numbers(zone_hour)) + _numbers(zone_minute))
    minutes = 60 * (24 * days[order or "dmy"] + hours) + _numbers(minute) - zone
    table.values[rows, index] = 60 * minutes + _numbers(second)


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


def _numbers(part: pa.Array) -> Floats:
    """An optional part of a time, with 0 where it is absent."""
    return np.asarray(pc.if_else(matches(part, ""), "0", part).cast(pa.float64()))

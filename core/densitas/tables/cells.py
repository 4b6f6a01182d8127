"""One column of a table, and what it appears to hold."""

from collections import Counter
from functools import cached_property
from itertools import chain, filterfalse
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from densitas.arrays import Floats, Ints
from densitas.errors import InputError
from densitas.tables.names import shown
from densitas.tables.options import Decimal
from densitas.tables.spelling import PADDING, decimal_shown_by, spelling_of
from densitas.tables.table import Reading, Table

Content = Literal["number", "time", "boolean", "text", "other"]

_SAMPLE = 200  # cells enough to tell what most of a column is, and few enough to look at in Python
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Cells:
    """The column at `index` in `table`, which messages call `name`.

    Its `values` are NumPy's numbers if it `is_plain`, strings if it `is_text`, and else Arrow's timestamps or the like.
    """

    def __init__(self, table: Table, index: int, name: str, reading: Reading) -> None:
        self.table, self.name, self.reading = table, name, reading
        values = table.columns[index]
        self.arrow_type = str(getattr(values, "type", ""))  # as it came, such as "duration[s]"
        self.values: Any = _simplified(values) if self.arrow_type else values
        self.is_plain = isinstance(self.values, np.ndarray)
        self.is_text = isinstance(self.values, list) or (not self.is_plain and self.values.type == "large_string")

    def text(self) -> Any:
        """A column of text as one Arrow array, without its cells' padding."""
        import pyarrow.compute as pc

        return pc.utf8_trim(self._as_array(), PADDING)

    def distinct_text(self) -> tuple[Ints, NDArray[np.object_]]:
        """Each row's place among the distinct cells of `text`, or -1 for a null, and those cells."""
        import pyarrow.compute as pc

        padded = self._as_array().dictionary_encode()  # first, so that only the distinct cells are trimmed
        trimmed = pc.utf8_trim(padded.dictionary, PADDING).dictionary_encode()
        places = np.r_[trimmed.indices.to_numpy(), -1][padded.indices.fill_null(-1).to_numpy()]
        return places, trimmed.dictionary.to_numpy(zero_copy_only=False)

    def _as_array(self) -> Any:
        import pyarrow as pa

        cells = [self.values] if isinstance(self.values, list | pa.Array) else self.values.chunks
        return pa.chunked_array(cells, pa.large_string()).combine_chunks()

    @cached_property
    def sample(self) -> list[str]:
        """Up to a few hundred cells of text that are not blank, from all along the column."""
        if not self.is_text:
            return []
        cells = list(filter(None, self.values)) if isinstance(self.values, list) else self.values
        rows = np.arange(len(cells)) if isinstance(cells, list) else np.flatnonzero(cells.is_valid())
        rows = rows[:: len(rows) // _SAMPLE | 1]  # an odd step does not fall in with alternating rows
        return [str(cells[row]).strip(PADDING + '"') for row in rows.tolist()]

    @cached_property
    def content(self) -> Content:
        """What the type or a sample shows. Text with any number in it is "number", until its cells are counted."""
        if not self.is_text:
            return "number" if self.is_plain else "time" if str(self.values.type).startswith("timestamp") else "other"
        sample = [cell for cell in self.sample if cell not in self.reading.missing_words]
        spellings = {cell: spelling_of(cell) for cell in set(sample)}
        seen, words = Counter(map(spellings.get, sample)), Counter(map(str.lower, sample))
        present = len(sample) - seen["blank"] - seen["missing"]
        if 2 * seen["date"] > present:
            return "time"
        booleans = words["true"] + words["false"]
        if 2 * booleans > present or (booleans and booleans + words["1"] + words["0"] == present):
            return "boolean"
        return "number" if seen["number"] or seen["measure"] or seen["duration"] or not present else "text"

    def table_decimal(self) -> Decimal | None:
        """The decimal mark that the text of the whole table shows, if any."""
        if (table := self.table).decimal is None:
            samples = (Cells(table, index, "", self.reading).sample for index in range(len(table.columns)))
            table.decimal = decimal_shown_by(filterfalse(self.reading.levels.__contains__, chain(*samples)))
        return table.decimal

    def note(self, remark: str) -> None:
        """Warn the user about this column."""
        self.table.notes.append(f"Column {shown(self.name)} {remark}")

    def error(self, row: int, value: object, problem: str) -> InputError:
        """The refusal of one cell."""
        return InputError(f"{self.table.place(row)}, column {shown(self.name)}: {shown(value)} {problem}")


def seconds_in(column: Any) -> Floats:
    """Arrow's timestamps or durations as seconds."""
    ticks = column.cast("int64").to_numpy(zero_copy_only=False)
    return np.asarray(ticks / _TICKS_PER_SECOND[column.type.unit])


def _simplified(column: Any) -> Any:
    """An Arrow column as NumPy's numbers, as large strings, or as timestamps. Any other type is left as it is."""
    import pyarrow as pa

    types, kind = pa.types, column.type
    if types.is_dictionary(kind):
        kind = pa.large_string() if types.is_string_view(kind.value_type) else kind.value_type
        column = column.cast(pa.dictionary(pa.int64(), kind)).cast(kind)
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind) or types.is_null(kind):
        return column.cast(kind if types.is_integer(kind) else pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if types.is_duration(kind):
        return seconds_in(column)
    if kind in (pa.string(), pa.large_string(), pa.string_view(), pa.bool_()) or types.is_time(kind):
        return column.cast(pa.large_string())
    return column.cast(pa.timestamp("ms"), safe=False) if types.is_date(kind) else column

"""One column of a table, and what it appears to hold."""

from collections import Counter
from functools import cached_property
from typing import Any, Literal

import numpy as np

from densitas.errors import InputError
from densitas.tables.names import shown
from densitas.tables.options import Decimal
from densitas.tables.spelling import PADDING, Spelling, decimal_shown_by, spelling_of
from densitas.tables.table import Reading, Table

Content = Literal["number", "time", "boolean", "text", "other"]

_SAMPLE = 200  # cells enough to tell what most of a column is, and few enough to look at in Python


class Cells:
    """The column at `index` in `table`, which messages call `name`."""

    def __init__(self, table: Table, index: int, name: str, reading: Reading) -> None:
        self.table, self.name, self.reading = table, name, reading
        self.values: Any = table.columns[index]
        self.arrow_type = str(getattr(self.values, "type", ""))  # as it came, such as "duration[s]"
        if self.arrow_type:
            from densitas.tables.kernels import simplified

            self.values = simplified(self.values)
        self.is_plain = isinstance(self.values, np.ndarray)
        self.is_text = isinstance(self.values, list) or (not self.is_plain and self.values.type == "large_string")

    @cached_property
    def sample(self) -> list[str]:
        """Up to a few hundred cells of text, from all along the column."""
        if not self.is_text:
            return []
        cells = _spread(self.values)
        if sum(map(bool, cells)) < len(cells) / 2:  # mostly blank, so look among the others
            cells = _spread(
                list(filter(None, self.values)) if isinstance(self.values, list) else self.values.drop_null()
            )
        return [cell.strip(PADDING + '"') for cell in cells if cell]

    @cached_property
    def content(self) -> Content:
        """What the type or a sample shows. Text with any number in it is "number", until its cells are counted."""
        if not self.is_text:
            return "number" if self.is_plain else "time" if str(self.values.type).startswith("timestamp") else "other"
        marks = self.reading.missing_words
        sample = [cell for cell in self.sample if cell not in marks]
        seen: Counter[Spelling] = Counter(map(spelling_of, sample))
        present = len(sample) - seen["blank"] - seen["missing"]
        if 2 * seen["date"] > present:
            return "time"
        if 2 * sum(cell.lower() in ("true", "false") for cell in sample) > present:
            return "boolean"
        return "number" if seen["number"] or seen["measure"] or seen["duration"] or not present else "text"

    def table_decimal(self) -> Decimal | None:
        """The decimal mark that the text of the whole table shows, if any."""
        table = self.table
        if table.decimal is None:
            columns = (Cells(table, index, "", self.reading) for index in range(len(table.columns)))
            table.decimal = decimal_shown_by(cell for column in columns for cell in column.sample)
        return table.decimal

    def note(self, remark: str) -> None:
        """Warn the user about this column."""
        self.table.notes.append(f"Column {shown(self.name)} {remark}")

    def error(self, row: int, value: object, problem: str) -> InputError:
        """The refusal of one cell."""
        return InputError(f"{self.table.place(row)}, column {shown(self.name)}: {shown(value)} {problem}")


def _spread(cells: Any) -> list[str | None]:
    cells = cells[:: max(1, len(cells) // _SAMPLE) | 1]  # an odd step does not fall in with alternating rows
    return list(cells if isinstance(cells, list) else cells.to_pylist())

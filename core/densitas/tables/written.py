"""A column's written values, as an Arrow array, and the operations on it that numbers and times share."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from densitas.arrays import Bools, Floats
from densitas.tables.cells import Cells
from densitas.tables.spelling import MISSING, PADDING, VALUE_TO_ASCII


class Written:
    """The `text` of those cells of a `column` that are not marked missing, and the `rows` that they are in."""

    def __init__(self, column: Cells) -> None:
        text = pc.utf8_trim(column.text().fill_null(""), PADDING + '"')
        if not pc.all(pc.string_is_ascii(text)).as_py():
            distinct = text.dictionary_encode()
            text = pa.array([cell.translate(VALUE_TO_ASCII) for cell in distinct.dictionary.to_pylist()], text.type)
            text = text.take(distinct.indices)
        is_marked = pc.is_in(text, pa.array(column.reading.missing_words, text.type))
        present = ~(matches(text, MISSING) | np.asarray(is_marked))
        self.column, self.rows, self.text = column, np.flatnonzero(present), text.filter(present)

    def require(self, good: Bools, problem: str) -> None:
        """Refuse the first cell that is not `good`."""
        if not good.all():
            first = int(np.argmin(good))
            raise self.column.error(int(self.rows[first]), self.text[first].as_py(), problem)

    def by_row(self, values: ArrayLike) -> Floats:
        """`values`, one for each cell of `text`, in their rows, with NaN in the others."""
        column = np.full(self.column.table.rows, np.nan)
        column[self.rows] = values
        return column

    def booleans(self) -> Floats:
        """1 for true and 0 for false, in each row."""
        is_true, is_false = matches(self.text, "(?i:true)|1"), matches(self.text, "(?i:false)|0")
        self.require(is_true | is_false, "is not true or false; correct it, or name it in `missing`")
        return self.by_row(is_true)


def matches(text: pa.Array, pattern: str) -> Bools:
    """Which cells match `pattern` from end to end."""
    return np.array(pc.match_substring_regex(text, f"^(?:{pattern})$"), dtype=bool)


def groups(text: pa.Array, pattern: str) -> list[pa.Array]:
    """The text of each of the groups in `pattern`. All are empty for a cell that does not match from end to end."""
    return [group.fill_null("") for group in pc.extract_regex(text, f"^(?:{pattern})$").flatten()]

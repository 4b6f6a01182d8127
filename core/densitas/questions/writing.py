"""Answers as JSON and as CSV, for the service and the command alike."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from densitas.arrays import Floats

Cells = NDArray[Any] | list[Any]
"""One column: an array of numbers or booleans; or a list or an object array of numbers, text and None.

An Arrow array of text may stand for such a list.
"""

Table = Sequence[tuple[str, Cells]]
"""Columns of equal length, each under its name. Two may share a name."""

Figures = list[float | None]
"""Numbers in a JSON answer, where null stands for a missing value or an infinity."""

_CELLS_AT_ONCE = 8_192  # each step holds the GIL, so it is kept to about a millisecond
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_SIGNED_NUMBER = re.compile(r"[+-]([0-9.,]+([eE][+-]?[0-9]+)?%?)?")  # or a bare sign: no spreadsheet can run either
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # what a terminal would obey, less the tab and the line feed
_NEEDS_QUOTES = re.compile(r'[",;\t\n]')


def dump_json(value: Any) -> bytes:
    """`value`, which may hold arrays, as JSON. NaN and the infinities become null."""
    return orjson.dumps(value, default=_serialisable, option=orjson.OPT_SERIALIZE_NUMPY)


def floats(values: Any) -> Floats:
    """A JSON answer's numbers as an array, with NaN for null."""
    return np.array(values, dtype=np.float64)


def whole_rows(rows: list[list[Any]]) -> NDArray[Any]:
    """A JSON answer's rows as an array: of floats, or of objects if any cell is text."""
    has_text = any(isinstance(cell, str) for row in rows for cell in row)
    return np.array(rows, dtype=object) if has_text else floats(rows)


def beside(sent: Any, answer: Table, suffix: str) -> Table:
    """The columns of the Arrow table `sent`, and then the `answer`'s, with `suffix` added to any name that is taken."""
    table, taken = list(zip(sent.column_names, sent.columns, strict=True)), set(sent.column_names)
    for name, cells in answer:
        while name in taken:
            name += suffix
        taken.add(name)
        table.append((name, cells))
    return table


def csv_chunks(table: Table) -> Iterator[bytes]:
    """`table` as CSV in UTF-8, a few thousand cells at a time, with every digit kept.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. Text such as "-1" needs none.
    """
    yield b",".join(_text_cell(name) for name, _ in table) + b"\n"
    step = _CELLS_AT_ONCE // len(table) + 1
    for start in range(0, len(table[0][1]), step):
        columns = [_column(cells[start : start + step]) for _, cells in table]
        lines = [line or b'""' for line in map(b",".join, zip(*columns, strict=True))]  # readers skip a blank line
        yield b"\n".join(lines) + b"\n"


def _serialisable(array: NDArray[Any]) -> Any:
    """orjson hands over the arrays that hold objects, and those that are not contiguous."""
    return array.tolist() if array.dtype.kind in "OU" else array.copy()


def _column(cells: Cells) -> list[bytes]:
    if hasattr(cells, "to_pylist"):
        cells = cells.to_pylist()
    if isinstance(cells, list) or cells.dtype.kind in "OU":
        written = {text: _text_cell(text) for text in set(cells) if isinstance(text, str)}
        return [written[cell] if isinstance(cell, str) else _number_cell(cell) for cell in cells]
    # orjson prints the shortest digits that read back exactly, many times faster than repr.
    texts = dump_json(cells)[1:-1].split(b",")
    for row in np.flatnonzero(~np.isfinite(cells)):
        texts[row] = str(cells[row]).encode()
    return texts


def _number_cell(cell: Any) -> bytes:
    text = dump_json(cell)
    return text if text != b"null" else b"" if cell is None else str(cell).encode()


def _text_cell(text: str) -> bytes:
    text = _CONTROL.sub(" ", text)
    if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text):
        text = f"'{text}"
    if _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode(errors="replace")

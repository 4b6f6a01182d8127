"""Answers as CSV or JSON."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson
from numpy.typing import NDArray

Cells = NDArray[Any] | list[str]

_CELLS_AT_ONCE = 50_000
_FORMULA = re.compile(r"\s*[=+\-@]")
_NEEDS_QUOTES = re.compile(r'[",;]')


@contextmanager
def destination(output: Path | None) -> Iterator[BinaryIO]:
    if output is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with output.open("wb") as file:
            yield file


def write(
    output: Path | None, format: str | None, answer: Mapping[str, Any], table: Sequence[tuple[str, Cells]] | None = None
) -> None:
    """Write `answer` as JSON, or `table` as CSV. With no `table`, the answer's fields are its columns."""
    with destination(output) as file:
        if format == "json" or (format is None and output is not None and output.suffix.lower() == ".json"):
            options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
            file.write(orjson.dumps(answer, default=np.ascontiguousarray, option=options))
        else:
            _write_csv(file, table or list(answer.items()))


def printable(text: str) -> str:
    """`text` with nothing in it that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)


def _write_csv(file: BinaryIO, table: Sequence[tuple[str, Cells]]) -> None:
    file.write(b",".join(_text_cell(name) for name, _ in table) + b"\n")
    step = _CELLS_AT_ONCE // len(table) + 1
    for start in range(0, len(table[0][1]), step):
        columns = [_formatted(cells[start : start + step]) for _, cells in table]
        file.write(b"\n".join(map(b",".join, zip(*columns, strict=True))) + b"\n")


def _formatted(cells: Cells) -> list[bytes]:
    if isinstance(cells, list):
        return [_text_cell(text) if text else b"" for text in cells]
    # orjson prints the shortest digits that read back exactly, many times faster than repr.
    texts = orjson.dumps(np.ascontiguousarray(cells), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",")
    for row in np.flatnonzero(~np.isfinite(cells)):
        texts[row] = str(cells[row]).encode()
    return texts


def _text_cell(text: str) -> bytes:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    text = printable(text)
    text = f"'{text}" if _FORMULA.match(text) else text
    return ('"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text).encode()

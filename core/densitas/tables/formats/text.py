"""CSV, TSV and space-aligned text.

The file is read in pieces, so memory stays near the size of its numbers. pyarrow parses each regular piece, on as many
threads as it has. A piece with anything else in it, such as a comment or a ragged row, goes through the csv module.
"""

import io
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise, takewhile
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from densitas.arrays import Floats, Ints
from densitas.errors import InputError, LimitError
from densitas.tables.formats.header import find_layout
from densitas.tables.formats.layout import SAMPLE_ROWS, Record, Row
from densitas.tables.formats.separator import Separator, choose_separator
from densitas.tables.names import distinct_names, folded, shown
from densitas.tables.spelling import COMMON_MISSING, PADDING, decimal_shown_by
from densitas.tables.table import Reading, Table, no_rows, too_many_rows

_PIECE = 2**20  # characters enough that a call of pyarrow pays, and few enough that the csv module is soon done
_MOST_THREADS = 8  # beyond this, they wait for the one that decodes the text
_CELL_LINES = 100  # a quote that stays open for longer is taken for a stray one
_JSON_IN_TEXT = re.compile(r'(?:(?://|/\*|#|```).*\n)*+\s*(?:\[\s*[\[{]|\{\s*"|\[\s*-?[0-9.]+,)')
_CONTROLS = re.compile("[\x01-\x08\x0e-\x19\x1c\x1d\ufffd]")


class _Block(NamedTuple):
    """A piece's rows. Each column of `cells` is floats or text."""

    cells: pa.Table
    lines: range | Ints  # counted from the piece's start
    line_count: int


def read_text(file: IO[bytes], reading: Reading) -> Table:
    """Read the table in a text file."""
    options = reading.options
    try:
        stream = io.TextIOWrapper(file, options.encoding or _encoding_of(file), errors="replace")
    except (LookupError, ValueError):
        raise InputError(f"encoding: {shown(options.encoding)} is not a text encoding; try utf-8 or cp1252") from None
    try:
        for _ in range(options.skip_rows or 0):
            stream.readline(_PIECE)
        return _Reader(_pieces(stream), reading, 1 + (options.skip_rows or 0)).read()
    except UnicodeError:
        raise InputError(f"the file is not in {shown(stream.encoding)}; check `encoding`") from None
    finally:
        stream.detach()


def _encoding_of(file: IO[bytes]) -> str:
    from charset_normalizer import from_bytes

    head = file.read(2**16)
    file.seek(0)
    while len(head) > 2**15 and head[-1] > 127:  # so as not to end inside a character
        head = head[:-4]
    # Numbers say too little for statistical guesses, which a threshold of 0 turns off: they misread valid UTF-8.
    match = from_bytes(head, cp_isolation=["utf_8", "utf_16", "utf_32"], threshold=0, preemptive_behaviour=False).best()
    return match.encoding if match else "cp1252"


def _pieces(stream: IO[str]) -> Iterator[tuple[str, bool]]:
    """Runs of whole rows, each with whether it is the last. A short last run joins the one before, footer and all."""
    text = _whole_rows(stream).lstrip("\ufeff")
    while len(following := _whole_rows(stream)) >= _PIECE:
        yield text, False
        text = following
    yield text + following, True


def _whole_rows(stream: IO[str]) -> str:
    parts = [stream.read(_PIECE), stream.readline(_PIECE)]
    quotes = sum(part.count('"') for part in parts if '"' in part)
    while quotes % 2 and parts[-1].endswith("\n") and len(parts) < _CELL_LINES:  # a quoted cell may span lines
        parts.append(stream.readline(_PIECE))
        quotes += parts[-1].count('"')
    if len(parts[-1]) == _PIECE and not parts[-1].endswith("\n"):
        raise LimitError(f"a line is over {_PIECE:,} characters long; put each row on a line of its own")
    return "".join(parts)


class _Reader:
    def __init__(self, pieces: Iterator[tuple[str, bool]], reading: Reading, first_line: int) -> None:
        self.reading = reading
        text, is_last = next(pieces)
        start = text[:1000]
        if len(_CONTROLS.findall(start)) > 0.03 * len(start) + 2 or start.count("\0") > 0.3 * len(start):
            raise InputError(
                "this file is not text, or needs `encoding` (such as utf-16-le); "
                "send CSV or other text, JSON, xlsx, Parquet, Arrow or .npy"
            )
        if _JSON_IN_TEXT.match(start):
            raise InputError("this looks like JSON, which must be in UTF-8 with nothing before it; save it so")
        self.separator = choose_separator(text, reading)
        records = list(self.separator.sample(text, first_line))
        lines = text.split("\n", records[-1].last_line - first_line + 1) if records else []
        quotes_labels = all(lines[record.line - first_line].startswith('"') for record in records if record.cells)
        self.layout = layout = find_layout(records, reading, self.separator.aligned, quotes_labels)

        self.line = layout.lines_above + 1
        self.pieces = chain([("\n".join(lines[self.line - first_line :]), is_last)], pieces)
        below = [record for record in records if record.line >= self.line]
        rows = [row for _, row, _ in below if len(row) == layout.width and not layout.is_remark(row)]
        # With one column a blank line is a missing cell, unless every other line is blank.
        blanks = [not record.cells for record in below]
        is_double_spaced = sum(blanks) > 1 and all(left != right for left, right in pairwise(blanks))
        self.blanks_are_rows = layout.width == 1 and not is_double_spaced
        self._plan(rows)

    def _plan(self, rows: list[list[str]]) -> None:
        """Choose the decimal mark, and the columns that pyarrow can parse as numbers."""
        layout, options, mark = self.layout, self.reading.options, self.separator.mark
        numeric = [index for index, spelling in enumerate(layout.columns) if spelling in ("number", "measure")]
        self.decimal = options.decimal or decimal_shown_by(row[index] for row in rows for index in numeric)
        if mark == "," and not layout.names and layout.width == 2 and not options.separator:
            _refuse_split_decimals(rows)
        point = "" if self.decimal is None and mark == ";" else f"[{self.decimal or '.'}]?"  # 1.234 needs thought
        # A whole number of over 15 digits stays text, as it may be an id, and a float would lose its last digits.
        is_plain = re.compile(f"(?![0-9]{{16,}}$)[-+]?[0-9]*+{point}[0-9]*+([eE][-+]?[0-9]+)?").fullmatch
        self.nulls = nulls = [*COMMON_MISSING, *self.reading.missing_words]
        verbatim = set(map(folded, self.reading.verbatim))
        headings = distinct_names(options.names or layout.names or [""] * layout.width)
        labels = [index for index, heading in enumerate(headings) if folded(heading) in verbatim]
        self.parsed = [
            index
            for index, spelling in enumerate(layout.columns)
            if spelling == "number"
            and self.reading.parses_numbers
            and index not in labels
            and all(is_plain(row[index]) or row[index] in nulls for row in rows)
        ]
        names = list(map(str, range(layout.width)))
        self.read_options = csv.ReadOptions(use_threads=False, block_size=2**30, column_names=names)
        self.parse_options = csv.ParseOptions(delimiter=mark, ignore_empty_lines=False)
        self.convert_options = csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()) | {str(index): pa.float64() for index in self.parsed},
            null_values=[*nulls, *(" " + null for null in nulls)],
            decimal_point=self.decimal or ".",
            check_utf8=False,
        )

    def read(self) -> Table:
        width, rows = self.layout.width, 0
        table = Table([], separator=self.separator.mark, decimal=self.decimal)
        # While every cell is a number the rows go straight into one array, so that they are never held twice.
        numbers = np.empty((0, width))
        others: list[pa.Table] = []
        for block in self._blocks():
            start, rows = rows, rows + len(block.cells)
            self.reading.check_shape(rows, self.layout.needed)
            if others or pa.string() in block.cells.schema.types:
                others.append(block.cells)
            elif rows > start:
                numbers.resize((rows, width), refcheck=False)  # realloc moves pages without copying them
                numbers[start:] = block.cells.combine_chunks().to_batches()[0].to_tensor(null_to_nan=True).to_numpy()
            table.lines.append((self.line, block.lines))
            self.line += block.line_count
            if self.line > 3 * self.reading.max_rows + 50_000:  # blank lines and comments cost time too
                raise too_many_rows(self.reading.max_rows)
        if not rows:
            raise no_rows()
        table.columns = [self._joined(numbers, others, index) for index in range(width)] if others else numbers.T
        return self.layout.finish(table)

    def _joined(self, numbers: Floats, others: list[pa.Table], index: int) -> pa.ChunkedArray:
        """One column's pieces end to end: as text throughout, if any piece is."""
        chunks = [pa.array(numbers[:, index], from_pandas=True)] if len(numbers) else []
        chunks += [chunk for cells in others for chunk in cells[index].chunks]
        if len({chunk.type for chunk in chunks}) > 1:
            for at, chunk in enumerate(chunks):
                if chunk.type != pa.string():
                    chunks[at] = pc.replace_substring(chunk.cast(pa.string()), ".", self.decimal or ".")
        return pa.chunked_array(chunks)

    def _blocks(self) -> Iterator[_Block]:
        threads = min(pa.cpu_count(), _MOST_THREADS)
        waiting: deque[tuple[str, Future[_Block | None]]] = deque()
        with ThreadPoolExecutor(threads, "densitas-read") as pool:
            for text, is_last in self.pieces:
                if is_last:
                    text = self._without_footer(text)
                    last = self._parse(text)
                else:
                    waiting.append((text, pool.submit(self._parse, text)))
                while len(waiting) > (0 if is_last else threads):
                    earlier, future = waiting.popleft()
                    yield future.result() or self._parse_carefully(earlier)
        yield last or self._parse_carefully(text)

    def _without_footer(self, text: str) -> str:
        lines = text.rstrip("\n").rsplit("\n", 2 * SAMPLE_ROWS)
        # The walk up stops at part of a quoted cell, or at the one item that holds all the earlier lines.
        last = takewhile(lambda line: not (line.count('"') % 2 or "\n" in line), reversed(lines))
        rows = (next(self.separator.records(line + "\n")).cells for line in last)
        del lines[len(lines) - self.layout.count_footer(rows) :]
        return "\n".join([*lines, ""])

    def _parse(self, text: str) -> _Block | None:
        """The rows of a piece that has one regular row on each line. None for any other."""
        if text.isspace() and not self.blanks_are_rows:
            return None
        if '"' in text and f'{self.separator.mark} "' in text:  # pyarrow would keep these quotes
            return None
        content = self.separator.squeeze(text).encode()
        try:
            table = csv.read_csv(pa.BufferReader(content), self.read_options, self.parse_options, self.convert_options)
        except pa.ArrowInvalid:
            return None
        if '"' in text and table.num_rows != text.count("\n"):
            return None
        if self._may_hold_remarks(table):
            return None
        for index in set(range(self.layout.width)).difference(self.parsed):
            table = table.set_column(index, str(index), _nulled(table[index], [""]))
        line_count = len(table)
        lines: range | Ints = range(line_count)
        if not self.blanks_are_rows and all(column.null_count for column in table.columns):
            keep, spelled = np.ones(line_count, dtype=bool), text.split("\n")
            nothing = " " if self.layout.keeps_empty_rows else f' "{self.separator.mark}'
            for row in np.flatnonzero(np.all([column.is_null() for column in table.columns], axis=0)).tolist():
                keep[row] = bool(spelled[row].strip(nothing))
            table, lines = table.filter(keep), np.flatnonzero(keep)
        return _Block(table, lines, line_count)

    def _may_hold_remarks(self, table: pa.Table) -> bool:
        """Whether a comment, a title or a repeated header may have passed for a row, as no number stood against it."""
        if 0 in self.parsed:
            return False
        starts = pc.utf8_trim(table[0].unique(), PADDING).to_pylist() if not self.parsed else []
        if any(row[0] in starts for row in self.layout.above):
            return True
        return bool(pc.any(pc.starts_with(table[0], "# " if self.parsed else "#")).as_py())

    def _parse_carefully(self, text: str) -> _Block:
        try:
            lines, rows = self._body(text, self.separator)
        except InputError:
            if not self.separator.aligned or self.separator.mark != " " or "\t" not in text:
                raise
            lines, rows = self._body(text, replace(self.separator, keeps_tabs=not self.separator.keeps_tabs))
        columns = [pa.array([row[index] or None for row in rows], pa.string()) for index in range(self.layout.width)]
        for index in self.parsed:
            with suppress(pa.ArrowInvalid):
                cells = _nulled(columns[index], self.nulls)
                if self.decimal == ",":  # a point is then between thousands, and must not be parsed as a decimal one
                    cells = pc.replace_substring(pc.replace_substring(cells, ".", " "), ",", ".")
                columns[index] = cells.cast(pa.float64())
        table = pa.table(columns, self.read_options.column_names)
        return _Block(table, np.array(lines, np.int64) - self.line, text.count("\n"))

    def _body(self, text: str, separator: Separator) -> tuple[list[int], list[Row]]:
        records: Iterator[Record] = separator.records("" if text.isspace() else text, self.line)
        if self.blanks_are_rows:
            records = (record._replace(cells=record.cells or [""]) for record in records)
        return self.layout.body(records, doubled_tabs=separator.mark == "\t")


def _nulled(cells: pa.Array, marks: list[str]) -> pa.Array:
    return pc.if_else(pc.is_in(cells, pa.array(marks)), None, cells)


def _refuse_split_decimals(rows: list[list[str]]) -> None:
    """Two unnamed columns of whole numbers, the second with leading zeros, may be one column with a decimal comma."""
    if all(re.fullmatch("-?[0-9]+,[0-9]+", ",".join(row)) for row in rows):
        for row in rows:
            if re.fullmatch("0[0-9]+", row[1]) or row[0] == "-0":
                raise InputError(
                    f"{shown(','.join(row))} could be one number or two; "
                    'set `decimal` to "," for one column, or `separator` to "," for two'
                )

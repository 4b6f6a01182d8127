"""CSV, TSV and space-aligned text.

The file is read in pieces, so memory stays near the size of its numbers. pyarrow parses each regular piece, on as many
threads as it has. A piece with anything else in it, such as a comment or a ragged row, goes through the csv module.
"""

import io
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import islice, pairwise, takewhile
from typing import IO

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from densitas.arrays import Floats, Ints
from densitas.errors import InputError, LimitError
from densitas.tables.formats.header import find_layout
from densitas.tables.formats.layout import SAMPLE_ROWS, Row
from densitas.tables.formats.separator import choose_separator
from densitas.tables.names import distinct_names, folded, shown
from densitas.tables.spelling import COMMON_MISSING, PADDING, decimal_shown_by
from densitas.tables.table import Reading, Table, too_many_rows

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]  # a few names and labels cannot tell more apart
_PIECE = 2**20  # characters enough that a call of pyarrow pays, and few enough that the csv module is soon done
_MOST_THREADS = 8  # beyond this, they wait for the one that decodes the text
_WIDE = 25  # columns. A wider table is searched for its footer over fewer rows, so that the cost stays the same
_CELL_LINES = 100  # a quote that stays open for longer is taken for a stray one
_JSON_IN_TEXT = re.compile(r'(?:(?://|/\*|#|```).*\n)*+\s*(?:\[\s*[\[{]|\{\s*"|\[\s*-?[0-9.]+,)')
_CONTROLS = re.compile("[\x01-\x08\x0e-\x19\x1c\x1d\ufffd]")
_GLANCE = 1000  # characters enough to tell text from anything else
_MOST_CONTROLS, _MOST_NULS = 0.03, 0.3  # a tenth of random bytes are controls, and half of UTF-16's are NULs
_LINES_PER_ROW, _SPARE_LINES = 3, 50_000  # blank lines and comments cost time too, so the limit on rows bounds them


def read(file: IO[bytes], reading: Reading) -> Table:
    """Read the table in a text file."""
    encoding = reading.options.encoding or _encoding_of(file)
    try:
        stream = io.TextIOWrapper(file, encoding, errors="replace")
    except (LookupError, ValueError):
        raise InputError(f"encoding: {shown(encoding)} is not a text encoding; try utf-8 or cp1252") from None
    with stream:
        try:
            return _Reader(stream, reading).read()
        except UnicodeError:
            raise InputError(f"the file is not in {shown(encoding)}; check `encoding`") from None


def _encoding_of(file: IO[bytes]) -> str:
    """Judged by the first stretch that is not ASCII, however far down."""
    sample = next((part for part in iter(lambda: file.read(2**16), b"") if not part.isascii()), b"") + file.read(2**10)
    file.seek(0)
    return chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8"


def _require_text(start: str) -> None:
    """Refuse a file that starts so, if it is binary, in another encoding, or JSON."""
    controls = len(_CONTROLS.findall(start)) - 2  # a stray one or two are no sign, however short the file
    if controls > _MOST_CONTROLS * len(start) or start.count("\0") > _MOST_NULS * len(start):
        raise InputError(
            "this file is not text, or needs `encoding` (such as utf-16-le); "
            "send CSV or other text, JSON, xlsx, Parquet, Arrow or .npy"
        )
    if _JSON_IN_TEXT.match(start):
        raise InputError("this looks like JSON, which must be in UTF-8 with nothing before it; save it so")


def _whole_rows(stream: IO[str]) -> str:
    """The next piece of the file, to the end of a row."""
    parts = [stream.read(_PIECE), stream.readline(_PIECE)]
    quotes = sum(part.count('"') for part in parts if '"' in part)
    while quotes % 2 and parts[-1].endswith("\n") and len(parts) < _CELL_LINES:  # a quoted cell may span lines
        parts.append(stream.readline(_PIECE))
        quotes += parts[-1].count('"')
    if len(parts[-1]) == _PIECE and not parts[-1].endswith("\n"):
        raise LimitError(f"a line is over {_PIECE:,} characters long; put each row on a line of its own")
    return "".join(parts)


class _Reader:
    """Finds the layout from the first piece of `stream`, and then reads the rows. `line` is that of the next piece."""

    def __init__(self, stream: IO[str], reading: Reading) -> None:
        self.stream, self.reading, first_line = stream, reading, 1 + (reading.options.skip_rows or 0)
        for _ in range(1, first_line):
            stream.readline(_PIECE)
        text = _whole_rows(stream).lstrip("\ufeff")
        _require_text(text[:_GLANCE])
        self.separator = choose_separator(text, reading)
        rows = list(self.separator.sample(text, first_line))
        lines = text.split("\n", rows[-1].last_line - first_line + 1) if rows else []
        quotes_labels = all(lines[row.line - first_line].startswith('"') for row in rows if row)
        self.layout = layout = find_layout(rows, reading, self.separator.aligned, quotes_labels)

        self.line = layout.lines_above + 1
        self.first_piece = "\n".join(lines[self.line - first_line :])
        below = [row for row in rows if row.line >= self.line]
        # With one column a blank line is a missing cell, unless every other line is blank.
        is_double_spaced = below.count(Row([])) > 1 and all(bool(row) != bool(then) for row, then in pairwise(below))
        self.blanks_are_rows = layout.width == 1 and not is_double_spaced
        self._plan([row for row in below if len(row) == layout.width and not layout.is_remark(row)])

    def _plan(self, rows: list[Row]) -> None:
        """Choose the decimal mark, and the columns that pyarrow can parse as numbers."""
        layout, options, mark = self.layout, self.reading.options, self.separator.mark
        numeric = [index for index, spelling in enumerate(layout.columns) if spelling in ("number", "measure")]
        cells = (row[index] for row in rows for index in numeric if row[index] not in self.reading.levels)
        self.decimal = options.decimal or decimal_shown_by(cells)
        if mark == "," and not layout.names and layout.width == 2 and not options.separator:
            _refuse_split_decimals(rows)
        point = "" if self.decimal is None and mark == ";" else f"[{self.decimal or '.'}]?"  # 1.234 needs thought
        # A whole number of over 15 digits stays text, as it may be an id, and a float would lose its last digits.
        is_plain = re.compile(f"(?![0-9]{{16,}}$)[-+]?[0-9]*+{point}[0-9]*+([eE][-+]?[0-9]+)?").fullmatch
        self.nulls = nulls = [*COMMON_MISSING, *self.reading.missing_words]
        verbatim = set(map(folded, self.reading.verbatim))
        headings = distinct_names(options.names or layout.names or [""] * layout.width)
        self.parsed = [
            index
            for index in (numeric if self.reading.parses_numbers else ())
            if all(is_plain(row[index]) or row[index] in nulls for row in rows)
            and folded(headings[index]) not in verbatim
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
        """The whole table."""
        # While every cell is a number the rows go straight into one array, so that they are never held twice.
        numbers, others, lines, rows = np.empty((0, self.layout.width)), list[pa.Table](), list[Ints](), 0
        for text, regular in self._parsed_pieces():
            cells, offsets = self._without_blanks(regular, text) if regular else self._parse_carefully(text)
            self.reading.check_shape(rows := rows + len(cells), self.layout.needed)
            if others or pa.string() in cells.schema.types:
                others.append(cells)
            elif len(cells):
                numbers.resize((rows, self.layout.width), refcheck=False)  # realloc moves pages without copying them
                numbers[-len(cells) :] = cells.combine_chunks().to_batches()[0].to_tensor(null_to_nan=True).to_numpy()
            lines.append((self.line + offsets).astype(np.int32))
            self.line += len(regular) if regular else text.count("\n")
            if self.line > _LINES_PER_ROW * self.reading.max_rows + _SPARE_LINES:
                raise too_many_rows(self.reading.max_rows)
        columns = [self._joined(numbers, others, at) for at in range(self.layout.width)] if others else numbers.T
        table = Table(columns, lines=np.concatenate(lines), separator=self.separator.mark, decimal=self.decimal)
        return self.layout.finish(table)

    def _joined(self, numbers: Floats, others: list[pa.Table], index: int) -> pa.ChunkedArray:
        """One column's pieces end to end: as text throughout, if any piece is."""
        chunks = [pa.array(numbers[:, index], from_pandas=True)] if len(numbers) else []
        chunks += [chunk for cells in others for chunk in cells[index].chunks]
        if len({chunk.type for chunk in chunks}) > 1:
            mark = self.decimal or "."
            chunks = [c if c.type == pa.string() else pc.replace_substring(c.cast("string"), ".", mark) for c in chunks]
        return pa.chunked_array(chunks)

    def _pieces(self) -> Iterator[str]:
        """Runs of whole rows, down to the footer. A short last run joins the one before."""
        text = self.first_piece
        while len(following := _whole_rows(self.stream)) >= _PIECE:
            yield text
            text = following
        lines = (text + following).rstrip("\n").rsplit("\n", SAMPLE_ROWS // (1 + self.layout.width // _WIDE))
        # The walk up stops at part of a quoted cell, or at the one item that holds all the earlier lines.
        last = list(takewhile(lambda line: not (line.count('"') % 2 or "\n" in line), reversed(lines)))
        self.layout.drop_footer(rows := list(self.separator.rows("\n".join(reversed(last)))))
        yield "\n".join([*lines[: len(lines) - len(last) + (rows[-1].last_line if rows else 0)], ""])

    def _parsed_pieces(self) -> Iterator[tuple[str, pa.Table | None]]:
        """Each piece in turn with what `_parse` makes of it, while threads work on the next few."""
        if len(self.first_piece) < _PIECE // 2:  # then it is the only one, and not worth a thread
            yield from ((text, self._parse(text)) for text in self._pieces())
            return
        with ThreadPoolExecutor(threads := min(pa.cpu_count(), _MOST_THREADS), "densitas-read") as pool:
            jobs = ((text, pool.submit(self._parse, text)) for text in self._pieces())
            waiting = deque(islice(jobs, threads))
            while waiting:
                waiting.extend(islice(jobs, 1))
                text, job = waiting.popleft()
                yield text, job.result()

    def _parse(self, text: str) -> pa.Table | None:
        """A row for each line, if each is a regular one. None for any other piece."""
        if '"' in text and f'{self.separator.mark} "' in text:  # pyarrow would keep these quotes
            return None
        if self.layout.width > 1 and text.isspace():  # pyarrow would make a row of each line
            return None
        content = self.separator.squeeze(text).encode()
        try:
            table = csv.read_csv(pa.BufferReader(content), self.read_options, self.parse_options, self.convert_options)
        except pa.ArrowInvalid:
            return None
        if ('"' in text and table.num_rows != text.count("\n")) or self._may_hold_remarks(table[0]):
            return None
        columns = [_nulled(cells, [""]) if cells.type == pa.string() else cells for cells in table.columns]
        return pa.table(columns, table.column_names)

    def _may_hold_remarks(self, first_column: pa.ChunkedArray) -> bool:
        """Whether a comment, a title or a repeated header may have passed for a row, as no number stood against it."""
        if 0 in self.parsed:
            return False
        starts = pc.utf8_trim(first_column.unique(), PADDING).to_pylist() if not self.parsed else []
        has_comment = pc.any(pc.starts_with(first_column, "# " if self.parsed else "#")).as_py()
        return has_comment or any(row[0] in starts for row in self.layout.above)

    def _without_blanks(self, table: pa.Table, text: str) -> tuple[pa.Table, Ints]:
        """The rows of a regular piece that are data, and their lines, counted from its start."""
        if self.blanks_are_rows or not all(column.null_count for column in table.columns):
            return table, np.arange(len(table))
        if (keep := np.array(reduce(pc.or_, map(pc.is_valid, table.columns)))).all():
            return table, np.arange(len(table))
        lines = text.split("\n")
        nothing = " " if self.layout.keeps_empty_rows else f' "{self.separator.mark}'
        keep[~keep] = [bool(lines[row].strip(nothing)) for row in np.flatnonzero(~keep).tolist()]
        return table.filter(keep), np.flatnonzero(keep)

    def _parse_carefully(self, text: str) -> tuple[pa.Table, Ints]:
        """The rows and lines of any piece. A tab among spaces may be inside a cell, or part two."""
        separator = self.separator
        try:
            rows = self._body(separator.rows("" if text.isspace() else text, self.line))
        except InputError:
            if not (separator.aligned and separator.mark == " " and "\t" in text):
                raise
            rows = self._body(replace(separator, keeps_tabs=not separator.keeps_tabs).rows(text, self.line))
        columns = [pa.array([row[index] or None for row in rows], pa.string()) for index in range(self.layout.width)]
        for index in self.parsed:
            with suppress(pa.ArrowInvalid):
                cells = _nulled(columns[index], self.nulls)
                if self.decimal == ",":  # a point is then between thousands, and must not be parsed as a decimal one
                    cells = pc.replace_substring(pc.replace_substring(cells, ".", " "), ",", ".")
                columns[index] = cells.cast(pa.float64())
        return pa.table(columns, self.read_options.column_names), np.array([row.line for row in rows], int) - self.line

    def _body(self, rows: Iterator[Row]) -> list[Row]:
        if self.blanks_are_rows:
            rows = (row or Row([""], row.line) for row in rows)
        return self.layout.body(rows, doubled_tabs=self.separator.mark == "\t")


def _nulled(cells: pa.Array, marks: list[str]) -> pa.Array:
    return pc.if_else(pc.is_in(cells, pa.array(marks)), None, cells)


def _refuse_split_decimals(rows: list[Row]) -> None:
    """Two unnamed columns of whole numbers, the second with leading zeros, may be one column with a decimal comma."""
    lines = [",".join(row) for row in rows]
    odd = [line for line in lines if re.match("-0,|.*,0[0-9]", line)]
    if odd and all(re.fullmatch("-?[0-9]+,[0-9]+", line) for line in lines):
        advice = 'set `decimal` to "," for one column, or `separator` to "," for two'
        raise InputError(f"{shown(odd[0])} could be one number or two; {advice}")

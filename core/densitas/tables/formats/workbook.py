"""Excel's xlsx workbooks."""

import lzma
import zipfile
import zlib
from functools import lru_cache
from typing import IO, Any
from xml.parsers import expat

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from densitas.errors import InputError
from densitas.tables.formats.header import find_layout
from densitas.tables.formats.layout import SAMPLE_ROWS, Record, filled
from densitas.tables.formats.memory import from_columns
from densitas.tables.names import find_name, listed, shown
from densitas.tables.spelling import PADDING, VALUES, spelling_of
from densitas.tables.table import Reading, Table, no_rows

_CELL_BYTES = 32  # what calamine spends on each cell of a sheet's rectangle, empty or not
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    expat.ExpatError,
    CalamineError,
    OSError,
    EOFError,
    RuntimeError,
)


def read_workbook(file: IO[bytes], reading: Reading) -> Table:
    try:
        _measure(file, reading)
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as workbook:
            records, notes = _choose_sheet(workbook, reading)
    except InputError:
        raise
    except (*_DAMAGE, ValueError, LookupError) as error:
        raise InputError(f"the workbook is damaged ({shown(error)}); save it again as xlsx or CSV") from None

    layout = find_layout(records[:SAMPLE_ROWS], reading)
    records = [record for record in records if record.line > layout.lines_above]
    del records[len(records) - layout.count_footer(record.cells for record in reversed(records)) :]
    lines, rows = layout.body(records)
    columns = ([None if row[index] == "" else row[index] for row in rows] for index in range(layout.width))
    table = from_columns(columns, len(rows), layout.width, None, reading)
    table.lines, table.notes = [(0, np.array(lines))], notes
    return layout.finish(table, np.array([not filled(row) for row in rows], dtype=bool), reading)


def _choose_sheet(workbook: CalamineWorkbook, reading: Reading) -> tuple[list[Record], list[str]]:
    """The sheet asked for, or else the first visible one that holds a table of numbers."""
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if (asked := reading.options.sheet) is not None:
        names = [sheet.name for sheet in sheets]
        if (index := find_name(asked, names)) is None:
            raise InputError(f"sheet: the workbook has no sheet {shown(asked)}; it has {listed(names)}")
        return _records(workbook, names[index], reading), []
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    best: tuple[int, str, list[Record]] = (-1, "", [])
    for name in names:
        records = _records(workbook, name, reading)
        rows = sum(any(spelling_of(cell) in VALUES for cell in record.cells) for record in records[:SAMPLE_ROWS])
        if rows > best[0]:
            best = (rows, name, records)
        if rows >= 10:  # fewer may be a cover sheet's date and version
            break
    _, chosen, records = best
    if not records:
        raise no_rows()
    others = [
        name for name in names if name != chosen and workbook.get_sheet_by_name(name, load_merged_cells=False).start
    ]
    return records, [f"Read the sheet {shown(chosen)}. Set `sheet` for another: {listed(others)}."] if others else []


def _records(workbook: CalamineWorkbook, name: str, reading: Reading) -> list[Record]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.start is None:
        return []
    reading.check_shape(sheet.height - 2 * SAMPLE_ROWS, sheet.width)
    return [
        Record(line, [cell.strip(PADDING) if type(cell) is str else cell for cell in row], line)
        for line, row in enumerate(sheet.to_python(), sheet.start[0] + 1)
        if line > (reading.options.skip_rows or 0)
    ]


def _measure(file: IO[bytes], reading: Reading) -> None:
    """Refuse a workbook that would unfold past the limit, before calamine aborts the process for want of memory."""
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        reading.check_bytes(sum(member.file_size for member in members))
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                "this zip archive is not an xlsx workbook; send the table inside it, or save it as xlsx or CSV"
            )
        gauge = _Gauge(reading)
        for member in sorted(members, key=lambda member: "sharedstrings" not in member.filename.lower()):
            with archive.open(member) as stream:
                try:
                    gauge.scan(stream)
                except expat.ExpatError:
                    if member.filename.lower().endswith(".xml") or gauge.row:
                        raise


class _Gauge:
    """Adds up what a workbook will take: each sheet's whole rectangle, and a copy of a shared string for each use."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.string_sizes: list[int] = []
        self.size = 0

    def scan(self, stream: IO[bytes]) -> None:
        self.row = self.column = self.height = self.width = 0
        self.parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.StartDoctypeDeclHandler = self._refuse_doctype
        while chunk := stream.read(2**16):
            parser.Parse(chunk)
            what = f"the workbook, with a cell as far out as row {self.height:,} and column {self.width:,}, unfolded,"
            self.reading.check_bytes(self.size + _CELL_BYTES * self.height * self.width, what)
        self.size += _CELL_BYTES * self.height * self.width

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c":
            self.column += 1
            if reference := attributes.get("r"):
                letters = reference.rstrip("0123456789")
                self.row, self.column = int(reference[len(letters) :] or self.row), _column_number(letters)
            self.parser.CharacterDataHandler = self._use_string if attributes.get("t") == "s" else None
        elif tag in ("v", "is"):
            self.height, self.width = max(self.height, self.row), max(self.width, self.column)
        elif tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif tag == "si":
            self.string_sizes.append(0)
            self.parser.CharacterDataHandler = self._grow_string

    def _grow_string(self, text: str) -> None:
        self.string_sizes[-1] += len(text)

    def _use_string(self, text: str) -> None:
        if text.strip().isdigit():
            self.size += self.string_sizes[int(text)]

    def _refuse_doctype(self, *_: Any) -> None:
        raise ValueError("it declares a document type")


@lru_cache(maxsize=1024)
def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters[-8:].upper())))

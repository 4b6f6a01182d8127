"""Excel's xlsx workbooks."""

import zipfile
from datetime import date, datetime, time
from typing import IO, Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from densitas.errors import InputError, LimitError
from densitas.tables.formats.header import find_layout
from densitas.tables.formats.layout import SAMPLE_ROWS, Row
from densitas.tables.formats.memory import as_column
from densitas.tables.names import find_name, listed, shown
from densitas.tables.spelling import PADDING, VALUES
from densitas.tables.table import Reading, Table

_DAMAGE = (zipfile.BadZipFile, CalamineError, OSError, RuntimeError, ValueError, LookupError)
_TABLE_ROWS = 10  # a sheet with fewer rows of values may be a cover, with a date and a version


def read(file: IO[bytes], reading: Reading) -> Table:
    """Read the table in one of a workbook's sheets."""
    try:
        with zipfile.ZipFile(file) as archive:
            reading.check_bytes(sum(member.file_size for member in archive.infolist()))
            if "xl/workbook.xml" not in archive.namelist():
                raise InputError("this zip archive is not an xlsx workbook; send the table inside it, as xlsx or CSV")
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as workbook:
            rows, notes = _choose_sheet(workbook, reading)
    except InputError:
        raise
    except _DAMAGE as error:
        if "Cell limit" in str(error):
            raise LimitError("a sheet has a cell too far out to read; clear the cells beyond the table") from None
        raise InputError(f"the workbook is damaged ({shown(error)}); save it again as xlsx or CSV") from None

    layout = find_layout(rows[:SAMPLE_ROWS], reading)
    layout.drop_footer(rows := [row for row in rows if row.line > layout.lines_above])
    rows = layout.body(rows)
    columns = [as_column(_column(rows, at), reading) for at in range(layout.width)]
    return layout.finish(Table(columns, lines=np.array([row.line for row in rows]), notes=notes))


def _column(rows: list[Row], index: int) -> list[Any]:
    """One column's cells. Among timestamps, those at midnight come as plain dates, and get their time back."""
    cells = [None if row[index] == "" else row[index] for row in rows]
    if datetime in map(type, cells):
        return [datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells]
    return cells


def _choose_sheet(workbook: CalamineWorkbook, reading: Reading) -> tuple[list[Row], list[str]]:
    """The sheet asked for, or else the first visible one that holds a table of numbers."""
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if (asked := reading.options.sheet) is not None:
        names = [sheet.name for sheet in sheets]
        if (index := find_name(asked, names)) is None:
            raise InputError(f"sheet: the workbook has no sheet {shown(asked)}; it has {listed(names)}")
        return _rows(workbook, names[index], reading), []
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    chosen, rows, most = "", list[Row](), -1
    for name in names:
        candidate = _rows(workbook, name, reading)
        with_values = sum(not set(VALUES).isdisjoint(row.spellings) for row in candidate[:SAMPLE_ROWS])
        if (with_values, len(candidate)) > (most, len(rows)):
            chosen, rows, most = name, candidate, with_values
        if most >= _TABLE_ROWS:
            break
    others = [name for name in names if name != chosen]
    others = [name for name in others if workbook.get_sheet_by_name(name, load_merged_cells=False).start]
    return rows, [f"Read the sheet {shown(chosen)}. Set `sheet` for another: {listed(others)}."] if others else []


def _rows(workbook: CalamineWorkbook, name: str, reading: Reading) -> list[Row]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.start is None:
        return []
    reading.check_shape(sheet.height - 2 * SAMPLE_ROWS, sheet.width)
    return [
        Row([cell.strip(PADDING) if type(cell) is str else cell for cell in row], line)
        for line, row in enumerate(sheet.to_python(), sheet.start[0] + 1)
        if line > (reading.options.skip_rows or 0)
    ]

"""Short ways to call the reader, and to write the files that it reads."""

import io
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np

from densitas.columns import ColumnOptions, decode_rows, read_dataset, read_points
from densitas.limits import DEFAULT_LIMITS
from densitas.tables import ReadOptions, Upload

EXAMPLE = Path(__file__).parents[3] / "examples" / "deliveries.csv"


def _as_data(data):
    return Upload(data.encode()) if isinstance(data, str) else data


def read(data, limits=DEFAULT_LIMITS, whole_table=False, groups=None, **options):
    """Read a fit's rows. Here a str is a file's content."""
    return read_dataset(_as_data(data), ColumnOptions(**options), limits, whole_table=whole_table, groups=groups)


def whole(data, **options):
    return read(data, whole_table=True, **options)


def rows_of(dataset):
    return decode_rows(dataset.values, dataset.description.columns).tolist()


def kinds_of(dataset):
    return {column.name: column.kind for column in dataset.description.columns}


def levels_of(dataset, name):
    return dataset.description.by_name[name].levels


def ask(dataset, data, columns=None, limits=DEFAULT_LIMITS, optional=(), **options):
    return read_points(_as_data(data), dataset.description, columns, ReadOptions(**options), limits, optional=optional)


def columns_of(dataset):
    return dict(zip(dataset.description.names, dataset.values.T.tolist(), strict=True))


def ignored(dataset):
    return {column.name: column.reason for column in dataset.description.ignored_columns}


def warnings_of(dataset):
    return " ".join(dataset.description.warnings)


def as_file(cells, separator=","):
    """A file whose column v has these cells, quoted, beside a column of numbers."""
    return f"v{separator}n\n" + "".join(f'"{cell}"{separator}{row % 7}\n' for row, cell in enumerate(cells))


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def xlsx(strings=(), **sheets):
    """A workbook. A sheet is a list of rows, or its own XML; a (days,) cell is formatted as a date."""
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    package = 'xmlns="http://schemas.openxmlformats.org/package/2006/relationships"'
    numbered = list(enumerate(sheets, 1))
    members = {
        "_rels/.rels": f'<Relationships {package}><Relationship Id="r" Type="{links}/officeDocument" '
        'Target="xl/workbook.xml"/></Relationships>',
        "xl/workbook.xml": f'<workbook {main} xmlns:r="{links}"><sheets>'
        + "".join(f'<sheet name="{name}" sheetId="{i}" r:id="r{i}"/>' for i, name in numbered)
        + "</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": f"<Relationships {package}>"
        + "".join(
            f'<Relationship Id="r{i}" Type="{links}/worksheet" Target="worksheets/{i}.xml"/>' for i, _ in numbered
        )
        + "</Relationships>",
        "xl/styles.xml": f'<styleSheet {main}><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>',
        "xl/sharedStrings.xml": f"<sst {main}>{''.join(f'<si><t>{text}</t></si>' for text in strings)}</sst>",
    }
    for i, name in numbered:
        rows = sheets[name] if isinstance(sheets[name], str) else _sheet_rows(sheets[name])
        members[f"xl/worksheets/{i}.xml"] = f"<worksheet {main}><sheetData>{rows}</sheetData></worksheet>"
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file.getvalue()


def _sheet_rows(rows):
    def cell(place, value):
        if isinstance(value, tuple):
            return f'<c r="{place}" s="1"><v>{value[0]}</v></c>'
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return "" if value is None else f'<c r="{place}"><v>{value}</v></c>'

    return "".join(
        f'<row r="{r}">{"".join(cell(f"{chr(65 + c)}{r}", value) for c, value in enumerate(row))}</row>'
        for r, row in enumerate(rows, 1)
    )

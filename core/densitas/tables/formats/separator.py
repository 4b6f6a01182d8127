"""How a text file's lines split into cells."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from densitas.errors import InputError
from densitas.tables.formats.header import usual_width
from densitas.tables.formats.layout import SAMPLE_ROWS, Record, is_comment, reach
from densitas.tables.options import ReadOptions
from densitas.tables.spelling import PADDING, VALUES, Spelling, spelling_of

_GAP = re.compile(r"[ \t]{2,}")
_NOT_DIGITS = re.compile("[^0-9]+")
_SAMPLE_CELLS = 5000


@dataclass(frozen=True)
class Separator:
    """`aligned` text is padded out with blanks, so that a run of them is one separator."""

    mark: str
    aligned: bool = False

    def squeeze(self, text: str) -> str:
        """`text` with one mark between cells."""
        if not self.aligned:
            return text
        if self.mark == " ":
            return "\n".join([" ".join(line.split()) for line in text.split("\n")])
        return _GAP.sub("\t", "\n".join([line.strip() for line in text.split("\n")]))

    def records(self, text: str, first_line: int = 1) -> Iterator[Record]:
        """The rows of `text`, without their cells' padding."""
        span: list[str] = []

        def lines() -> Iterator[str]:
            for match in re.finditer(r".*\n|.+", text):
                line = self.squeeze(match[0])
                span.append(
                    line.replace('"', "") if line.startswith("# ") else line
                )  # a comment's quotes need not pair
                yield span[-1]

        line = first_line
        try:
            for row in csv.reader(lines(), delimiter=self.mark, skipinitialspace=True):
                if len(span) > 1:  # a stray quote must not swallow the rows below it
                    next(csv.reader(span, delimiter=self.mark, skipinitialspace=True, strict=True))
                yield Record(
                    line, [cell.strip(PADDING) for cell in row] if span[0].strip() else [], line + len(span) - 1
                )
                line += len(span)
                span.clear()
        except csv.Error:
            problem = "opens a quote that is not closed" if '"' in span[0] else "has a cell that is too long to read"
            raise InputError(f"line {line} {problem}; correct it, or check `separator`") from None

    def sample(self, text: str, first_line: int = 1) -> Iterator[Record]:
        """The first rows: enough to get past any titles and comments, and to judge the columns by."""
        rows = cells = 0
        for record in self.records(text, first_line):
            yield record
            if any(record.cells) and not is_comment(record.cells):
                rows, cells = rows + 1, cells + len(record.cells)
            if (
                rows == SAMPLE_ROWS
                or (rows >= 20 and cells > _SAMPLE_CELLS)
                or record.line - first_line > 20 * SAMPLE_ROWS
            ):
                return


_COMMA, _SPACES = Separator(","), Separator(" ", aligned=True)
_ONE_COLUMN = Separator("\x1f")
_CANDIDATES = [
    _COMMA,
    Separator(";"),
    Separator("\t"),
    Separator("|"),
    _SPACES,
    Separator("\t", aligned=True),
    _ONE_COLUMN,
]


def choose_separator(text: str, options: ReadOptions) -> Separator:
    """The separator that makes the most of the first lines' digits into values, under a header of the same width."""
    if options.separator is not None:
        return _SPACES if options.separator in (" ", "space") else Separator(options.separator.replace("tab", "\t"))
    head = text[: 2**18]
    best, most = _COMMA, 0.0
    for separator in _CANDIDATES:
        if separator.mark not in head and not separator.aligned and separator not in (_COMMA, _ONE_COLUMN):
            continue
        if (merit := _merit(separator, head, options)) > most:
            best, most = separator, merit
        if most == 2:
            break
    return best


def _merit(separator: Separator, head: str, options: ReadOptions) -> float:
    """The share of digits that fall in values, in rows of the usual width; plus 1 if a header has that width too."""
    rows = []
    with suppress(InputError):
        for record in separator.sample(head):
            rows.append(record.cells)
    rows = [row for row in rows if any(row) and not is_comment(row)] or rows
    spellings = [list(map(spelling_of, row)) for row in rows]
    width = usual_width(spellings)
    if not width or (width == 1 and separator is not _ONE_COLUMN and not (separator is _COMMA and '"' in head)):
        return 0
    first = next(at for at, row in enumerate(spellings) if len(row) == width and any(cell in VALUES for cell in row))
    found = 0
    for row, spelled in zip(rows[first:], spellings[first:], strict=True):
        if len(row) == width:
            found += _digits("".join(cell for cell, spelling in zip(row, spelled, strict=True) if spelling in VALUES))
    share = found / max(1, _digits("".join(map("".join, rows[_below_header(spellings) :]))))
    heading = rows[first - 1] if first else None
    if separator is _ONE_COLUMN:
        # 1,5 is two columns, unless one name stands over it or the decimal mark is known to be a comma.
        is_named = heading is not None and "," not in heading[0]
        return share + 1 if share > 0.5 and (is_named or options.decimal == ",") else share * ("," not in head)
    is_headed = heading is not None and min(2, width) <= reach(heading) <= width and len(heading) >= reach(rows[first])
    return share + is_headed


def _below_header(spellings: list[list[Spelling]]) -> int:
    """Digits in a first row of words, such as x1 and x2, are no sign of a wrong separator."""
    return int(len(spellings) > 1 and not any(spelling in VALUES for spelling in spellings[0]))


def _digits(text: str) -> int:
    return len(_NOT_DIGITS.sub("", text))

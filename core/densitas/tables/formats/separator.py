"""How a text file's lines split into cells."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

from densitas.errors import InputError
from densitas.tables.formats.header import commonest_length, usual_width
from densitas.tables.formats.layout import SAMPLE_ROWS, Record, Row, is_comment, reach
from densitas.tables.names import find_name
from densitas.tables.options import ReadOptions
from densitas.tables.spelling import PADDING, VALUES, Spelling, spelling_of
from densitas.tables.table import Reading

_GAP = re.compile(r"[ \t]{2,}")
_NOT_DIGITS = re.compile("[^0-9]+")
_SPACE_RUN = re.compile(" +")
_SAMPLE_CELLS, _FEWEST_ROWS = 5000, 20  # a wide table shows its layout in fewer rows
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 5000, 2**18  # however many are comments, as each candidate reads them all
_UNSOUND = 0.25  # quotes that do not pair count against a separator, though the fault may be the file's
_REGULAR_SHARE = 0.6  # of rows with the same number of cells, beside which the others may be titles and notes


@dataclass(frozen=True)
class Separator:
    """`aligned` text is padded out with blanks, so that a run of them is one separator."""

    mark: str
    aligned: bool = False
    keeps_tabs: bool = False  # inside cells, where spaces part them

    def squeeze(self, text: str) -> str:
        """`text` with one mark between cells."""
        if not self.aligned:
            return text
        if self.keeps_tabs:
            return _SPACE_RUN.sub(" ", "\n".join([line.strip() for line in text.split("\n")]))
        if self.mark == " ":
            return "\n".join([" ".join(line.split()) for line in text.split("\n")])
        return _GAP.sub("\t", "\n".join([line.strip() for line in text.split("\n")]))

    def records(self, text: str, first_line: int = 1) -> Iterator[Record]:
        """The rows of `text`, without their cells' padding."""
        span: list[str] = []

        def lines() -> Iterator[str]:
            for match in re.finditer(r".*\n|.+", text):
                line = self.squeeze(match[0])
                # A comment's quotes need not pair.
                span.append(line.replace('"', "") if line.startswith("# ") and not span else line)
                yield span[-1]

        line = first_line
        dialect: Any = {"delimiter": self.mark, "skipinitialspace": self.mark != " "}
        try:
            for row in csv.reader(lines(), **dialect):
                if len(span) > 1:  # a stray quote must not swallow the rows below it
                    next(csv.reader(span, **dialect, strict=True))
                is_blank = not span[0].strip(" \n" if self.mark == "\t" else None)
                yield Record(line, [] if is_blank else [cell.strip(PADDING) for cell in row], line + len(span) - 1)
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
            is_enough = rows == SAMPLE_ROWS or (rows >= _FEWEST_ROWS and cells > _SAMPLE_CELLS)
            if is_enough or record.line - first_line > _SAMPLE_LINES:
                return


_COMMA, _SPACES = Separator(","), Separator(" ", aligned=True)
_ONE_COLUMN = Separator("\x1f")
_MARKS = [_COMMA, Separator(";"), Separator("\t"), Separator("|")]
_CANDIDATES = [
    *_MARKS,
    _SPACES,
    replace(_SPACES, keeps_tabs=True),
    Separator("\t", aligned=True),
    Separator(" "),
    _ONE_COLUMN,
]


def choose_separator(text: str, reading: Reading) -> Separator:
    """The separator that makes the most of the first lines' digits into values, under a header of the same width."""
    options = reading.options
    if options.separator is not None:
        return _SPACES if options.separator in (" ", "space") else Separator(options.separator.replace("tab", "\t"))
    head = text[:_SAMPLE_CHARACTERS]
    if reading.trained_on and find_name(head.partition("\n")[0].strip('"'), reading.trained_on.names) is not None:
        return _ONE_COLUMN
    scores: dict[Separator, float] = {}
    samples: dict[Separator, list[Row]] = {}
    for separator in _CANDIDATES:
        if separator.mark in head or separator.aligned or separator in (_COMMA, _ONE_COLUMN):
            samples[separator], is_sound = _first_rows(separator, head)
            scores[separator] = _score(separator, samples[separator], head, options) * (1 if is_sound else _UNSOUND)
            if scores[separator] == 2:
                return separator
    best = max(scores, key=scores.__getitem__)
    samples = {separator: rows[len(rows) // 2 :] for separator, rows in samples.items()}  # below any titles
    cells = [spelling_of(cell) in VALUES for row in samples[best] for cell in row]
    if scores[best] > 1 or any(map(scores.get, _MARKS)) or 2 * sum(cells) > len(cells):
        return best
    # These are words, with at most some digits inside them.
    evenest = max((mark for mark in _MARKS if mark in samples), key=lambda mark: _evenness(samples[mark]))
    return next((even for even in (evenest, best) if _evenness(samples[even])[0] >= _REGULAR_SHARE), _COMMA)


def _evenness(rows: list[Row]) -> tuple[float, int]:
    """The share of rows that have the commonest number of cells, and that number, if it is more than one."""
    width = commonest_length(rows) if rows else 1
    return (sum(len(row) == width for row in rows) / len(rows) if width > 1 else 0, width)


def _first_rows(separator: Separator, head: str) -> tuple[list[Row], bool]:
    """The first rows that are not blank or comments, and whether they could all be read."""
    rows, is_sound = [], True
    try:
        for record in separator.sample(head):
            rows += [record.cells] if any(record.cells) else []
    except InputError:
        is_sound = False
    return [row for row in rows if not is_comment(row)] or rows, is_sound


def _score(separator: Separator, rows: list[Row], head: str, options: ReadOptions) -> float:
    """The share of digits that fall in values, in rows of the usual width; plus 1 if a header has that width too."""
    spellings = [list(map(spelling_of, row)) for row in rows]
    width = usual_width(spellings)
    if not width or (width == 1 and separator is not _ONE_COLUMN and not (separator is _COMMA and '"' in head)):
        return 0
    first = next(at for at, row in enumerate(spellings) if len(row) == width and any(cell in VALUES for cell in row))
    found = 0
    for row, spelled in zip(rows[first:], spellings[first:], strict=True):
        if len(row) == width:
            # Spaces would part a timestamp into a date and what looks like a duration.
            is_value = (kind in VALUES and not (kind == "duration" and separator.mark == " ") for kind in spelled)
            found += _digits("".join(compress(row, is_value)))
    share = found / max(1, _digits("".join(map("".join, rows[_below_header(spellings) :]))))
    heading = rows[first - 1] if first else None
    if separator is _ONE_COLUMN:
        # 1,5 is two columns, unless one name stands over it or the decimal mark is known to be a comma.
        is_named = heading is not None and "," not in heading[0]
        return share + 1 if share > 0.5 and (is_named or options.decimal == ",") else share * ("," not in head)
    is_headed = heading is not None and min(2, width) <= reach(heading) <= width and len(heading) >= reach(rows[first])
    is_even = width > 1 and 2 * sum(len(row) == width for row in rows) > len(rows)
    return share + (is_headed and (is_even or share > 0.5))


def _below_header(spellings: list[list[Spelling]]) -> int:
    """Digits in a first row of words, such as x1 and x2, are no sign of a wrong separator."""
    return int(len(spellings) > 1 and not any(spelling in VALUES for spelling in spellings[0]))


def _digits(text: str) -> int:
    return len(_NOT_DIGITS.sub("", text))

"""How a text file's lines split into cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any

from densitas.errors import InputError
from densitas.tables.formats.header import commonest_length, usual_width, without_comments
from densitas.tables.formats.layout import SAMPLE_ROWS, Row
from densitas.tables.names import folded
from densitas.tables.spelling import PADDING, TO_ASCII, VALUES
from densitas.tables.table import Reading

_SAMPLE_CELLS, _FEWEST_ROWS = 5000, 20  # a wide table shows its layout in fewer rows
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 5000, 2**18  # however many are comments, as each candidate reads them all
_LONGEST_HEADER = 2**16  # characters, within what the csv module takes for one cell
_UNSOUND = 0.25  # quotes that do not pair count against a separator, though the fault may be the file's
_CONVINCING = 1.5  # a mark's score with a header, and most digits in values. Blanks are then not worth trying
_REGULAR_SHARE = 0.6  # of rows with the same number of cells, beside which the others may be titles and notes


@dataclass(frozen=True)
class Separator:
    """`aligned` text is padded out with blanks, so that a run of them is one separator."""

    mark: str
    aligned: bool = False
    keeps_tabs: bool = False  # inside cells, where spaces part them
    full_width: str = ""  # the form of the mark that Chinese and Japanese keyboards type, if that parts cells too

    def squeeze(self, text: str) -> str:
        """`text` with one mark between cells."""
        if self.full_width:
            return re.sub(f'("[^"\n]*")|{self.full_width}', lambda found: found[1] or self.mark, text)
        if not self.aligned:
            return text
        if self.mark == " " and not self.keeps_tabs:
            return "\n".join([" ".join(line.split()) for line in text.split("\n")])
        gap = " +" if self.keeps_tabs else "[ \t]{2,}"
        return re.sub(gap, self.mark, "\n".join([line.strip() for line in text.split("\n")]))

    def rows(self, text: str, line: int = 1) -> Iterator[Row]:
        """The rows of `text`, which starts on `line`, without their cells' padding."""
        span: list[str] = []

        def lines() -> Iterator[str]:
            for match in re.finditer(r".*\n|.+", text):
                squeezed = self.squeeze(match[0])
                # A comment's quotes need not pair.
                span.append(squeezed.replace('"', "") if squeezed.startswith("# ") and not span else squeezed)
                yield span[-1]

        dialect: Any = {"delimiter": self.mark, "skipinitialspace": self.mark != " "}
        try:
            for row in csv.reader(lines(), **dialect):
                if len(span) > 1:  # a stray quote must not swallow the rows below it
                    next(csv.reader(span, **dialect, strict=True))
                is_blank = not span[0].strip(" \n" if self.mark == "\t" else None)
                yield Row([] if is_blank else [cell.strip(PADDING) for cell in row], line, line + len(span) - 1)
                line += len(span)
                span.clear()
        except csv.Error:
            problem = "opens a quote that is not closed" if '"' in span[0] else "has a cell that is too long to read"
            raise InputError(f"line {line} {problem}; correct it, or check `separator`") from None

    def sample(self, text: str, line: int = 1) -> Iterator[Row]:
        """The first rows: enough to get past any titles and comments, and to judge the columns by."""
        count = cells = 0
        for row in self.rows(text, line):
            yield row
            if row.filled and not row.is_comment():
                count, cells = count + 1, cells + len(row)
            is_enough = count == SAMPLE_ROWS or (count >= _FEWEST_ROWS and cells > _SAMPLE_CELLS)
            if is_enough or row.line > line + _SAMPLE_LINES:
                return


_COMMA, _SPACES = Separator(","), Separator(" ", aligned=True)
_ONE_COLUMN = Separator("\x1f")  # a mark that no text holds, so that each line is one cell
_MARKS = [_COMMA, Separator(";"), Separator("\t"), Separator("|")]
_FULL_WIDTH = [Separator(",", full_width="，"), Separator(";", full_width="；")]
_BLANKS = [_SPACES, Separator(" ", aligned=True, keeps_tabs=True), Separator("\t", aligned=True), Separator(" ")]


def choose_separator(text: str, reading: Reading) -> Separator:
    """The separator that makes the most of the first lines' digits into values, under a header of the same width."""
    options = reading.options
    if options.separator is not None:
        return _SPACES if options.separator in (" ", "space") else Separator(options.separator.replace("tab", "\t"))
    head = text[:_SAMPLE_CHARACTERS]
    if reading.trained_on and (known := _shown_by_names(head, reading)):
        return known
    scores: dict[Separator, float] = {}
    samples: dict[Separator, list[Row]] = {}
    for separator in (*_MARKS, *_FULL_WIDTH, *_BLANKS, _ONE_COLUMN):
        if separator is _SPACES and max(scores.values()) > _CONVINCING:
            break
        if (separator.full_width or separator.mark) in head or separator.aligned or separator in (_COMMA, _ONE_COLUMN):
            sample, trust = list[Row](), 1.0
            try:
                sample.extend(separator.sample(head))
            except InputError:
                trust = _UNSOUND
            rows = without_comments([row for row in sample if row.filled])
            if separator.mark == " " and 2 * sum(map(_splits_quotes, rows)) > len(rows):
                trust = 0
            scores[separator] = trust * _score(separator, rows, head, options.decimal)
            samples[separator] = rows
            has_no_header = rows and len(rows[0]) > 1 and {*rows[0].spellings} == {"number"} and options.decimal != ","
            if scores[separator] == (1 if has_no_header else 2):  # which no other can beat
                return separator
    best = max(scores, key=scores.__getitem__)
    are_values = [spelling in VALUES for row in _lower_half(samples[best]) for spelling in row.spellings]
    if scores[best] > 1 or any(map(scores.get, _MARKS)) or 2 * sum(are_values) > len(are_values):
        return best
    # These are words, with at most some digits inside them.
    evenest = max((mark for mark in _MARKS if mark in samples), key=lambda mark: _evenness(samples[mark]))
    return next((even for even in (evenest, best) if _evenness(samples[even])[0] >= _REGULAR_SHARE), _COMMA)


def _shown_by_names(head: str, reading: Reading) -> Separator | None:
    """The separator that parts a query's first line into nothing but the training table's names, if that settles it."""
    first_line = head[:_LONGEST_HEADER].partition("\n")[0]
    for separator in (_ONE_COLUMN, *_MARKS):
        names = next(csv.reader([first_line], delimiter=separator.mark), [])
        if names and reading.known_names.issuperset(map(folded, names)):
            may_be_aligned = separator.mark == "\t" and "\t\t" in head
            may_be_mixed = any(
                twin.mark == separator.mark and _follows_digit(twin.full_width, head) for twin in _FULL_WIDTH
            )
            return None if may_be_aligned or may_be_mixed else separator
    return None


def _follows_digit(mark: str, text: str) -> bool:
    return any(before[-1:].isdigit() for before in text.split(mark)[:-1])


def _splits_quotes(row: Row) -> bool:
    """Whether a cell has the start or the end of another separator's quoted cell in it, and not the whole."""
    return any(cell.count('"') == 1 and re.search('[,;|]"[^,;|]|[^,;|]"[,;|]', cell) for cell in row)


def _lower_half(rows: list[Row]) -> list[Row]:
    """Rows that are below any titles."""
    return rows[len(rows) // 2 :]


def _evenness(rows: list[Row]) -> tuple[float, int, int]:
    """The share of the lower rows that have their commonest number of cells, if that is more than one.

    Ties go to the most rows of that width in all, as the header has it too, and then to the widest.
    """
    width = commonest_length(lower := _lower_half(rows))
    share = sum(len(row) == width for row in lower) / len(lower) if width > 1 else 0
    return share, sum(len(row) == width for row in rows), width


def _score(separator: Separator, rows: list[Row], head: str, decimal: str | None) -> float:
    """The share of digits that fall in values, in rows of the usual width; plus 1 if a header has that width too."""
    width = usual_width(row.spellings for row in rows)
    if not width or (width == 1 and separator is not _ONE_COLUMN and not (separator is _COMMA and '"' in head)):
        return 0
    first = next(at for at, row in enumerate(rows) if len(row) == width and set(VALUES).intersection(row.spellings))
    # Spaces would part a timestamp into a date and what looks like a duration.
    values = set(VALUES) - {"duration"} if separator.mark == " " else set(VALUES)
    found = [compress(row, map(values.__contains__, row.spellings)) for row in rows[first:] if len(row) == width]
    # Digits in a first row of words, such as x1 and x2, are no sign of a wrong separator.
    share = _digits(found) / max(1, _digits(rows[1:] if set(VALUES).isdisjoint(rows[0].spellings) else rows))
    heading = rows[first - 1] if first else Row([])
    if separator is _ONE_COLUMN:
        # 1,5 is two columns, unless one name stands over it or the decimal mark is known to be a comma.
        is_named = heading and "," not in heading[0]
        return share + 1 if share > 0.5 and (is_named or decimal == ",") else share * ("," not in head)
    is_headed = min(2, width) <= heading.reach() <= width and len(heading) >= rows[first].reach()
    is_even = width > 1 and 2 * sum(len(row) == width for row in rows) > len(rows)
    return share + (is_headed and (is_even or share > 0.5))


def _digits(rows: Iterable[Iterable[str]]) -> int:
    text = "".join(map("".join, rows)).translate(TO_ASCII)
    return sum(map(text.count, "0123456789"))

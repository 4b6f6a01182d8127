"""The choice of a table's layout from its first rows: how wide it is, where it starts, and what its header is."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import takewhile

from densitas.errors import InputError
from densitas.tables.formats.layout import Layout, Row, recurs
from densitas.tables.names import counted, folded
from densitas.tables.spelling import VALUES, Spelling, plainly
from densitas.tables.table import Reading, no_rows

_BRACKETED = re.compile(r"[(\[].*[)\]]|")
_WHOLE = re.compile("[0-9]{1,9}")  # a number that could be a column's label
_WORD_ROWS = 8  # more rows of words than a header, its units and a few titles account for
_FEWEST_LABELS, _LABEL_SHARE = 3, 0.2  # fewer words among a column's numbers may be slips, totals or notes
_YEARS = range(1800, 2200)  # those that may head a table's columns


def find_layout(rows: Iterable[Row], reading: Reading, aligned: bool = False, quotes_labels: bool = False) -> Layout:
    """Judge the columns by the rows that hold values, then look for their names above the first such row.

    `aligned` says that only spaces part the cells, and `quotes_labels` that each row's first cell is in quotes.
    """
    if not (rows := [row for row in rows if row.filled]):
        raise no_rows()
    layout = _judge_columns(rows, reading, aligned)
    reading.check_shape(0, layout.needed)
    search = _HeaderSearch(rows, layout, quotes_labels)
    header = search.find()
    top = (header or search.first).line
    layout.lines_above = top - 1
    if header:
        layout.names = _as_text([*header, *[""] * layout.width][: layout.width])
        layout.needed = max(layout.needed, header.reach())
        written, *below = (row for row in rows if row.line >= top)
        layout.header, layout.lines_above = written[: written.reach()], written.last_line
        layout.above = [] if search.value_columns or written[0] in reading.levels else [written]
        for row in takewhile(search.is_subheading, below):
            layout.lines_above = row.last_line
    above = [row for row in rows if row.line <= layout.lines_above]
    layout.above += [row for row in above if layout.tally(row)[1] or not layout.has_shape(row)]

    titles = [row for row in above if row.line < top and not row.is_comment()]
    for row in titles:  # of which none may be a broken row of data
        is_numbers = row.spellings.count("number") == row.filled and not (header and row.filled == 1)
        has_cells = row[0] in reading.levels or ("number" in row.spellings and row.filled > 1)
        is_point = reading.trained_on and not (header or aligned) and has_cells
        if (is_numbers or is_point) and not layout.has_shape(row):
            raise layout.ragged(row)
    if titles:
        layout.titles = len(titles)
        layout.notes.insert(0, f"Skipped {counted(len(titles), 'line')} above the table, ending with {titles[-1]}.")
    return layout


def usual_width(spellings: Iterable[list[Spelling]]) -> int:
    """The length of most rows of values. A row counts by its share of values, so that prose counts for little."""
    votes: defaultdict[int, float] = defaultdict(float)
    for row in spellings:
        if values := sum(map(row.count, VALUES)):
            votes[len(row)] += values / (len(row) - row.count("blank"))
    return max(votes, key=votes.__getitem__, default=0)


def commonest_length(rows: list[Row]) -> int:
    """The length of most rows, and the longest of any that tie, as titles and broken rows are short."""
    return max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(1,))[0]


def without_comments(rows: list[Row]) -> list[Row]:
    """The rows that are not comments. Where no row below the first starts in any other way, #1001 is a label."""
    if not (others := [row for row in rows if not row.is_comment()]):
        return rows
    if any(row.spellings[0] not in ("blank", "missing") for row in others[1:]):
        return others
    return [row for row in rows if not row.is_comment() or (len(row) == len(others[-1]) and row.has_hash_label())]


def _judge_columns(rows: list[Row], reading: Reading, aligned: bool) -> Layout:
    if marks := reading.missing_words:
        for row in rows:
            cells = zip(row, row.spellings, strict=True)
            row.spellings = ["missing" if cell in marks else spelling for cell, spelling in cells]
    valued = without_comments([row for row in rows if any(spelling in VALUES for spelling in row.spellings)])
    width = usual_width(row.spellings for row in valued) or commonest_length(without_comments(rows))
    body = [row for row in valued or without_comments(rows) if len(row) == width]
    columns: list[Spelling] = []
    for spellings in zip(*(row.spellings for row in reversed(body)), strict=True):  # so that a header loses a tie
        seen = Counter(spelling for spelling in spellings if spelling not in ("blank", "missing"))
        columns.append(max(seen, key=lambda spelling: (seen[spelling], spelling != "text"), default="blank"))
    # Words that go on to the end are labels or codes, such as 18-25 beside 65+, and no sign of a header.
    # With one column of values, the rows that hold them have no value at all.
    is_lone = sum(spelling in VALUES for spelling in columns) == 1
    judged = [row for row in rows if len(row) == width and row.filled > 1] if is_lone else body
    for at, spellings in enumerate(zip(*(row.spellings for row in judged[len(judged) // 2 :]), strict=True)):
        if spellings.count("text") >= max(_FEWEST_LABELS, _LABEL_SHARE * len(spellings)):
            columns[at] = "text"
    # A number here and there does not make a column of words one of numbers.
    wordy = [row.spellings for row in rows if len(row) == width and set(VALUES).isdisjoint(row.spellings)]
    for at, spellings in enumerate(zip(*wordy, strict=True)):
        if not valued or spellings.count("text") > len(body) + _WORD_ROWS:
            columns[at] = "text"
    return Layout(columns, max(row.reach() for row in body), reading, aligned)


def _as_text(cells: list[object]) -> list[str]:
    return [plainly(cell) if isinstance(cell, float) else str(cell) for cell in cells]


class _HeaderSearch:
    """`anchor` is the first row that is plainly data, and `first` the first that may be. A header is no lower."""

    def __init__(self, rows: list[Row], layout: Layout, quotes_labels: bool) -> None:
        self.rows, self.layout, self.quotes_labels = rows, layout, quotes_labels
        self.trained_on, self.known = layout.reading.trained_on, layout.reading.known_names
        self.value_columns = sum(spelling in VALUES for spelling in layout.columns)
        shaped = [row for row in rows if layout.has_shape(row) and not layout.is_remark(row)]
        with_values = (row for row in shaped if layout.tally(row)[0])
        self.anchor = next(filter(self._is_data, shaped), None) or next(with_values, rows[0])
        self.above = [row for row in rows if row.line < self.anchor.line]
        # A lone first word is a title, but in a query with no header it is a point that has only its first category.
        has_names = any(self._knows(row) or self._is_names(row) for row in (*self.above, self.anchor))
        has_titles = layout.width > 1 and (has_names or not (self.trained_on and layout.columns[0] == "text"))
        untitled = (row for row in shaped if not (has_titles and row.filled == 1 and row.spellings[0] == "text"))
        self.first = min(next(untitled, self.anchor), self.anchor, key=lambda row: row.line)

    def _is_data(self, row: Row) -> bool:
        if not self.value_columns:  # among words alone, a title shows only by its shape or by having one cell
            return row.filled >= min(2, self.layout.width)
        values, words = self.layout.tally(row)
        return 2 * values > self.value_columns and not words

    def find(self) -> Row | None:
        """The names in the header, with its lines."""
        options, first = self.layout.reading.options, self.first
        if options.header is False:
            return None
        is_known = self._knows(self.rows[0]) == len(self.rows[0]) == self.layout.width
        if (is_known and self.trained_on and self.trained_on.named) or (
            options.header and options.skip_rows is not None
        ):
            return self.rows[0]
        below = [row for row in self.rows if row.line > first.line]
        if not self.value_columns:
            is_set_off = self.layout.width == 1 and " " in str(first[0]) and below and below[0].line > first.line + 1
            if is_set_off and not self._knows(first) and self._heads_words(below[0], below[1:]):
                return below[0]
            return first if options.header or self._heads_words(first, below) else None
        above = [row for row in self.above if not self.layout.is_remark(row)]
        if header := self._best(above) or self._commented():
            return header
        if options.header:
            return self._misshapen(above) or first
        return first if self._is_numbered(first, below) else self._misshapen(above)

    def _heads_words(self, row: Row, below: list[Row]) -> bool:
        """Whether a row is the header of a table of words alone, where a query's one row of levels looks like any."""
        return bool(self._knows(row)) if self.trained_on else "text" in row.spellings and not recurs(row, below)

    def _is_names(self, row: Row) -> bool:
        if not self.layout.has_shape(row) or row.is_rule():
            return False
        if self.trained_on and not self._knows(row) and self._is_point(row):
            return False
        values, words = self.layout.tally(row)
        used = self.layout.width - self.layout.columns.count("blank")
        return bool(self._knows(row) and not values) or (words > values and 2 * (row.filled + (row[0] == "")) > used)

    def _is_point(self, row: Row) -> bool:
        """Whether a query's row has one of the model's levels, or no words, though it be unlike the rows below."""
        return "text" not in row.spellings or any(cell in self.layout.reading.levels for cell in row)

    def _knows(self, row: Row) -> int:
        """How many of a query's cells are names from the training table."""
        return sum(folded(cell[:1000]) in self.known for cell in _as_text(row)) if self.known else 0

    def _best(self, rows: list[Row]) -> Row | None:
        """Of the last run of rows of words, the first with the most names: groups come before it, and units after."""
        candidates = list(filter(self._is_names, rows))
        run: list[Row] = []
        for row in [row for row in candidates if not self.layout.tally(row)[0]] or candidates:
            is_below_title = run and self.layout.width == 1 and " " in str(run[-1][0]) and not _is_units(row)
            run = [*run, row] if run and row.line == run[-1].last_line + 1 and not is_below_title else [row]
        return max(run, key=lambda row: (self._knows(row), len({*row} - {""})), default=None)

    def _misshapen(self, above: list[Row]) -> Row | None:
        """Names that are too few or too many. One short is how R leaves its row names unnamed."""
        row = next((row for row in reversed(above) if not {"number", "missing"} & {*row.spellings}), None)
        if row is None or self.layout.has_shape(row):
            return None
        labels = [below[0] for below in self.rows if below.line > row.line and len(below) == self.layout.width]
        if len(row) == self.layout.needed - 1 and len(set(labels)) == len(labels):
            runs = (list(map(str, range(start, start + len(labels)))) for start in (0, 1))
            counts = len(labels) > 2 and labels in runs
            if counts or self.quotes_labels or (self.layout.columns[0] == "text" and len(row) > 1):
                return Row(["", *row], row.line)
        if row.filled > 1 and not self.layout.aligned:
            raise self.layout.ragged(row)
        return None

    def _commented(self) -> Row | None:
        """Names in the comments just above the data, as numpy.savetxt writes them."""
        comments: list[Row] = []
        for row in (row for row in self.above if row.line < self.first.line):
            label = str(row[0]).lstrip("#").strip()
            is_lone_mark = not label and (self.layout.aligned or len(row) > self.layout.width)
            names = Row(row[1:] if is_lone_mark else [label or row[0], *row[1:]], row.line, row.last_line)
            comments = [*comments, names] if row.is_comment() and names and self._is_names(names) else []
        header = self._best(comments)
        return header if header and (self._knows(header) or not self.known) else None

    def _is_numbered(self, row: Row, below: list[Row]) -> bool:
        """Whether a first row with numbers in it is a header: years, or pandas' 0, 1, 2."""
        if self.trained_on:
            return self.trained_on.named and self._knows(row) == row.filled
        layout, (values, words) = self.layout, self.layout.tally(row)
        labels = {at: int(cell) for at, cell in enumerate(_as_text(row[: layout.width])) if _WHOLE.fullmatch(cell)}
        numbers = list(labels.values())
        if len(numbers) == values > 0 and numbers == sorted(set(numbers)):
            below = list(filter(layout.has_shape, below))
            cells = _as_text([other[at] for other in below for at in labels if at < len(other)])
            wholes = [int(cell) for cell in cells if _WHOLE.fullmatch(cell)]
            from_zero = cells and numbers == list(range(len(numbers)))
            are_years = all(n in _YEARS for n in numbers) and 2 * sum(n in _YEARS for n in wholes) < len(cells)
            is_unlike = are_years or words or ((from_zero or len(numbers) > 3) and not wholes)
            if (cells and is_unlike and len(numbers) > 1) or (from_zero and row[0] == ""):
                layout.notes.append(f"Took {row} for the header. Set `header` to false if it is data.")
                return True
            if from_zero and (len(numbers) > 1 or (layout.width == 1 and not wholes)):
                layout.notes.append(f"Took {row} for data. Set `header` to true if it names the columns.")
        if values and words:
            raise InputError(
                f"line {row.line} ({row}) has both numbers and words where the rows below have numbers; "
                "set `header` to true if it names the columns, or correct the words or name them in `missing`"
            )
        return False

    def is_subheading(self, row: Row) -> bool:
        """Whether a row between the header and the data is a comment, a rule or the columns' units."""
        if row.line >= self.anchor.line or any(cell in self.layout.reading.levels for cell in row):
            return False
        if self.layout.is_remark(row) or (row.is_rule() and "---" in "".join(_as_text(row))):
            return True
        values, words = self.layout.tally(row)
        may_have_units = self.trained_on.units_row if self.trained_on else self.value_columns > 1
        if values or not words or not (may_have_units or _is_units(row)):
            return False
        self.layout.units_row = True
        self.layout.notes.append(f"Skipped {row} below the header, as units.")
        return True


def _is_units(row: Row) -> bool:
    return all(_BRACKETED.fullmatch(str(cell)) for cell in row)

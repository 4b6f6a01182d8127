"""What each column of a training table is modelled as, or why it is left out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.columns import ids
from densitas.columns.description import Kind
from densitas.columns.levels import MOST_LEVELS, distinct_cells, find_levels
from densitas.columns.options import AskedKind, ColumnOptions
from densitas.columns.timestamps import CYCLES, has_time_of_day, local_times
from densitas.errors import InputError
from densitas.tables.cells import Cells
from densitas.tables.conversion import as_numbers, numbers_if_numeric, without_sentinels
from densitas.tables.names import counted, distinct_names, find_name, listed, shown
from densitas.tables.table import Reading, Table

_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__|rownames|row\.names|\.\.\.1")
_DATES = "dates; name it in `columns` to model it as time"
_NOT_NUMBERS = {
    "time": _DATES,
    "boolean": "true/false values; name it in `columns` to model it as 1 and 0",
    "other": "values that are not numbers",
}


@dataclass
class Modelled:
    """A column to be modelled. `values` has a number, a level's code or NaN for each row of the table."""

    name: str
    values: Floats
    kind: Kind
    unit: str | None = None
    levels: list[str] | None = None
    timestamp: str | None = None


class ColumnChoice:
    """The columns that are `kept`, in order, and the reason for each that is `left_out`, by name.

    The methods that judge one column return what it is modelled as (a timestamp is two columns), or else that reason.
    """

    def __init__(
        self,
        table: Table,
        reading: Reading,
        options: ColumnOptions,
        whole_table: bool,
        groups: str | None,
        usual_kinds: Mapping[str, AskedKind],
    ) -> None:
        self.table, self.reading, self.whole_table = table, reading, whole_table
        self.headings = table.names or [""] * len(table.columns)
        self.names = distinct_names(self.headings)
        self.kept: list[Modelled] = []
        self.left_out: dict[str, str] = {}
        self.numeric_ids: list[str] = []
        self.id_places: dict[str, Ints] = {}  # for each id, each row's place among its distinct values
        renamed = [name for name, heading in zip(self.names, self.headings, strict=True) if heading and name != heading]
        if renamed:
            table.notes.append(f"Some columns share a name. The later ones are called {listed(renamed)}.")

        self.kinds: dict[str, AskedKind] = {}
        for name, kind in {**usual_kinds, **options.kinds}.items():
            try:
                self.kinds[self._find(name, "kinds", parts=True)] = kind
            except InputError:
                if name not in usual_kinds:
                    raise
        self.asked = [self._find(name, "columns", parts=True) for name in options.columns or ()]
        self.groups = None if groups is None else self._find(groups, "cv.groups")
        self.weights_name = self._find(options.weights, "weights") if isinstance(options.weights, str) else None
        self.weights = self._read_weights(options.weights)
        # Whole weights are counts, and a table of counts has one row for each value, however common the value is.
        self.repeats = self.weights if self.weights is not None and ids.is_whole(self.weights) else None
        self._check_asked()

        for name in self.asked or self.names:
            self._take(name, self._model(name))
        considered = {*(self.asked or self.names), *(column.timestamp for column in self.kept)}
        for name in self.names:
            if name not in considered:
                self._take(name, self._role(name) or self._as_id(self.cells(name)) or "not named in `columns`")
        self._leave_out_running_numbers()
        self._keep_a_lone_id()

    def cells(self, name: str) -> Cells:
        """The table's column of exactly this name."""
        return Cells(self.table, self.names.index(name), name, self.reading)

    def is_asked(self, name: str) -> bool:
        """Whether the user wants this column, so that no guess may leave it out."""
        return name in self.asked or self.kinds.get(name, "ignore") != "ignore"

    def _find(self, name: str, option: str, parts: bool = False) -> str:
        """The exact name of a column, or with `parts` perhaps of a timestamp's hour or weekday."""
        if (index := find_name(name, self.names)) is not None:
            return self.names[index]
        stem, _, part = name.rpartition(".")
        index = find_name(stem, self.names) if parts and part.lower() in CYCLES else None
        if index is None or self.cells(self.names[index]).content != "time":
            raise InputError(f"{option}: the data has no column {shown(name)}; its columns are {listed(self.names)}")
        return f"{self.names[index]}.{part.lower()}"

    def _check_asked(self) -> None:
        Reading(self.reading.options, self.reading.limits, picks_columns=False).check_shape(0, len(self.asked))
        for name in self.asked:
            if self.asked.count(name) > 1:
                raise InputError(f"columns: {shown(name)} is named twice; name each column once")
            if name == self.groups or self.kinds.get(name) == "ignore":
                other = "cv.groups" if name == self.groups else "kinds"
                raise InputError(f"columns: {shown(name)} is left out by `{other}`; remove it from one of the two")
            if not self.whole_table and (self.kinds.get(name) == "category" or name not in self.names):
                raise InputError(f"columns: {shown(name)} is a category, which needs the method auto or mixture")
        for name, kind in self.kinds.items():
            if kind == "number" and name not in self.names:
                raise InputError(f'kinds: {shown(name)} is part of a timestamp; it can be "category" or "ignore"')

    def _read_weights(self, given: list[float] | str | None) -> Floats | None:
        """A weight, or NaN, for each row of the table."""
        if self.weights_name is not None:
            return without_sentinels(as_numbers(self.cells(self.weights_name)).values.astype(np.float64), self.reading)
        if not isinstance(given, list):
            return None
        if len(given) != self.table.rows:
            weights, rows = counted(len(given), "weight"), counted(self.table.rows, "row")
            raise InputError(f"weights: {weights} for {rows}; give one per row")
        return np.array(given)

    def _take(self, name: str, outcome: list[Modelled] | str) -> None:
        if isinstance(outcome, str):
            self.left_out[name] = outcome
        else:
            self.kept += [column for column in outcome if all(column.name != other.name for other in self.kept)]

    def _role(self, name: str) -> str | None:
        """Why an option leaves this column out, if one does."""
        if name == self.groups:
            return "the rows' groups"
        if name == self.weights_name and name not in self.asked:
            return "the rows' weights"
        return "ignored by `kinds`" if self.kinds.get(name) == "ignore" else None

    def _model(self, name: str) -> list[Modelled] | str:
        if name not in self.names:
            return self._cycles(self.cells(name.rpartition(".")[0]), only=name)
        if role := self._role(name):
            return role
        cells = self.cells(name)
        if self.is_asked(name):
            return self._as_asked(cells, self.kinds.get(name))
        return self._as_id(cells) or self._as_guessed(cells)

    def _as_asked(self, cells: Cells, kind: AskedKind | None) -> list[Modelled] | str:
        if kind == "category" and not self.whole_table:
            return "a category, which needs the method auto or mixture"
        if kind is None and self.whole_table and cells.content != "time":
            if numbers := self._numbers(cells):
                return numbers
            kind = "category"
        if kind != "category":
            return [Modelled(cells.name, *as_numbers(cells))]
        if cells.content == "time" and has_time_of_day(local_times(cells)):
            return self._cycles(cells)
        if (found := find_levels(cells)) is None:
            raise InputError(
                f"column {shown(cells.name)} has over {MOST_LEVELS:,} different values, too many for a category; "
                "merge the rare ones, or leave it out"
            )
        return [Modelled(cells.name, found[0], "category", levels=found[1])]

    def _as_guessed(self, cells: Cells) -> list[Modelled] | str:
        if numbers := self._numbers(cells):
            # Whole numbers named like an id, though they are not one, are labels, as a few stores' numbers are.
            is_label = self.whole_table and ids.is_id_name(cells.name) and ids.is_whole(numbers[0].values)
            if not is_label or len(self.names) == 1:
                return numbers
        if not self.whole_table or cells.content == "other":
            return _NOT_NUMBERS.get(cells.content, "text")
        if cells.content == "time":
            try:
                return self._cycles(cells) if not cells.is_text or ":" in "".join(cells.sample) else _DATES
            except InputError as error:
                cells.note(f"was left out, as its times could not be read: {error}.")
                return "dates that could not be read"
        if (found := find_levels(cells)) is None:
            return f"an id or free text: over {MOST_LEVELS:,} different values"
        if len(found[1]) > 1 and cells.content != "boolean" and ids.are_nearly_unique(found[0], self.repeats):
            return 'an id or free text: most values occur once; set it to "category" in `kinds` to model it'
        return [Modelled(cells.name, found[0], "category", levels=found[1])]

    def _numbers(self, cells: Cells) -> list[Modelled]:
        """The column as numbers, unless it holds something else or its frame declares it a category."""
        is_declared = self.whole_table and cells.arrow_type.startswith("dictionary")
        fate = "read" if self.whole_table else "left out"
        numbers = numbers_if_numeric(cells, fate) if cells.content == "number" and not is_declared else None
        return [Modelled(cells.name, *numbers)] if numbers else []

    def _cycles(self, cells: Cells, only: str | None = None) -> list[Modelled] | str:
        """A timestamp's hour and weekday: each if it is asked for, or if the rows cover it."""
        seconds, parts = local_times(cells), []
        is_timestamp = has_time_of_day(seconds)
        for part, cycle in CYCLES.items():
            name, codes = f"{cells.name}.{part}", cycle.codes(cells, seconds)
            if name in self.names or self.kinds.get(name) == "ignore" or only not in (None, name):
                continue
            is_wanted = self.is_asked(name) or self.is_asked(cells.name)
            if is_wanted or (is_timestamp and cycle.is_covered(seconds) and not ids.are_nearly_unique(codes, None)):
                parts.append(Modelled(name, codes, "category", levels=cycle.levels, timestamp=cells.name))
        too_few = "timestamps that cover too few days; name it in `columns` to model it as time"
        return parts or (too_few if is_timestamp else _DATES)

    def _as_id(self, cells: Cells) -> str | None:
        """Why a column's name and values show it to be an id, if they do."""
        heading = self.headings[index := self.names.index(cells.name)]
        is_index = _INDEX_NAME.fullmatch(heading) or (index == 0 and not heading and any(self.headings))
        if not (is_index or ids.is_id_name(heading)) or cells.content in ("time", "boolean", "other"):
            return None
        places, values = distinct_cells(cells)
        texts = cells.sample or [""]
        is_numeric = ids.is_whole(values) if cells.is_plain else all(text.lstrip("-").isdigit() for text in texts)
        if is_index:
            return "a row index" if is_numeric and (places >= 0).any() else None
        has_digits = is_numeric or any(map(str.isdigit, "".join(texts)))
        if (cells.is_plain and not is_numeric) or not ids.identifies(heading, places, has_digits):
            return None
        self.id_places[cells.name] = places
        self.numeric_ids += [cells.name] * is_numeric
        return "an id; name it in `kinds` to model it"

    def _leave_out_running_numbers(self) -> None:
        if self.repeats is not None and (self.repeats > 1).any():
            return
        guessed = [column for column in self.kept if column.kind == "number" and not self.is_asked(column.name)]
        running = [column for column in guessed if ids.is_running(column.values, self.table.names is None)]
        # Two counters would vouch for each other, and so would a counter and the clock.
        others = [c.values for c in self.kept if not c.timestamp and all(c is not other for other in running)]
        for column in running:
            if ids.are_years(column.name, column.values) or not others:
                continue
            if ids.is_counter_name(column.name) or ids.tells_nothing(column.values, others):
                self.kept = [other for other in self.kept if other is not column]
                self.left_out[column.name] = 'an id: a running number; set it to "number" in `kinds` to model it'
                self.numeric_ids.append(column.name)

    def _keep_a_lone_id(self) -> None:
        """A table's only column is what the user wants modelled, whatever it is called."""
        if len(self.names) == 1 and self.numeric_ids:
            self.kept = [Modelled(self.names[0], *as_numbers(self.cells(self.names[0])))]
            self.left_out, self.numeric_ids, self.id_places = {}, [], {}

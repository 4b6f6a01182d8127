"""Which of a query's columns are the model's: by their names, or by how many they are."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from densitas.columns.description import Description
from densitas.errors import InputError
from densitas.tables.cells import Cells
from densitas.tables.names import counted, distinct_names, find_name, listed, shown
from densitas.tables.table import Reading, Table


class Wanted(NamedTuple):
    """The columns that a question takes. It can do without the `optional` ones.

    If it `is_open`, naming no columns itself, it can also do without the model's categories, though not with only some.
    """

    description: Description
    names: list[str]
    optional: Collection[str]
    is_open: bool

    def sources(self, names: Sequence[str]) -> list[str]:
        """`names`, with each timestamp in place of its hour and weekday."""
        return list(dict.fromkeys(self.description.by_name[name].timestamp or name for name in names))

    def held(self, present: Collection[str]) -> list[str]:
        """The wanted columns that a query with the columns `present` gives."""
        return [name for name in self.names if name in present or self.description.by_name[name].timestamp in present]

    def lacking(self, present: Collection[str]) -> list[str]:
        """The columns that such a query needs as well."""
        held, categories = self.held(present), self.description.category_names
        needed = self.names
        if self.is_open and held and set(categories).isdisjoint(held):
            needed = self.description.number_names
        absent = [name for name in needed if name not in held and name not in self.optional]
        return absent if held else absent or self.names

    def layouts(self, width: int) -> Iterator[list[str]]:
        """What so many columns with no names may be, likeliest first: the question's, the model's or the table's."""
        description, source = self.description, self.description.source
        constants = (name for name, value in source.constants.items() if type(value) is float)
        numeric = {*description.number_names, *constants}
        for whole in (
            self.names,
            self.sources(self.names),
            description.names,
            self.sources(description.names),
            source.names,
            description.number_names,
            [name for name in source.names if name in numeric],
            [name for name in source.names if name in numeric or name in source.numeric_ids],
        ):
            for layout in (whole, [name for name in whole if name not in self.optional]):
                if len(layout) == width and not self.lacking(layout):
                    yield layout


def match_columns(table: Table, reading: Reading, wanted: Wanted) -> dict[str, int]:
    """The place in the query of each modelled column, timestamp or constant column that it holds."""
    source = wanted.description.source
    if table.names is None:
        return _match_by_width(table, reading, list(range(len(table.columns))), wanted)
    names = distinct_names(table.names) if source.named else table.names
    known = set(source.names).union(wanted.description.names)
    # A name spelled exactly as in training is that column, and never another spelling of a second one.
    unclaimed = ["\0" if name in known else name for name in names]
    places: dict[str, int] = {}
    for name in dict.fromkeys([*wanted.names, *wanted.sources(wanted.names), *source.constants]):
        index = names.index(name) if name in names else find_name(name, unclaimed)
        if index is None:
            continue
        if index in places.values() or (table.names.count(names[index]) > 1 and f"{name}_2" not in known):
            raise InputError(
                f"it is not clear which column of the query is {shown(name)}; give each its exact name, once"
            )
        places[name] = index
    if not source.named and not places:
        return _match_by_width(table, reading, [index for index, name in enumerate(table.names) if name], wanted)
    if absent := wanted.lacking(places):
        advice = f"Send the columns {listed(wanted.sources(wanted.names))}, or rename the query's with `names`"
        if wanted.is_open and wanted.held(places):
            advice += ". Unknown cells may be blank. For a marginal density, name the columns to keep in `columns`"
        raise InputError(f"the query has no column {listed(wanted.sources(absent))}; it has {listed(names)}. {advice}")
    return places


def _match_by_width(table: Table, reading: Reading, indices: list[int], wanted: Wanted) -> dict[str, int]:
    """Columns with no names are the first layout that has as many, and the right sorts of value."""
    description, source = wanted.description, wanted.description.source
    if not (layouts := list(wanted.layouts(len(indices)))):
        whole = f", or the training table's {len(source.names)}" if len(source.names) > len(wanted.names) else ""
        raise InputError(
            f"each point has {counted(len(indices), 'value')}, but this question takes "
            f"{counted(len(wanted.names), 'column')} ({listed(wanted.names)}){whole}; send one row for each point"
        )
    if description.category_names and any(layout != layouts[0] for layout in layouts):
        columns = [Cells(table, index, "", reading) for index in indices]
        layouts.sort(key=lambda layout: sum(map(_is_misfit, columns, layout, [description] * len(layout))))
    return dict(zip(layouts[0], indices, strict=True))


def _is_misfit(cells: Cells, name: str, description: Description) -> bool:
    """Whether `cells` hold another sort of value than the training table's column `name` did."""
    if (column := description.by_name.get(name)) is None:
        return cells.content != "time" and bool(description.parts_of(name))
    if column.kind != "category":
        return cells.content not in ("number", column.kind)
    if cells.is_text and column.level_index.exact.keys() >= set(cells.sample):
        return False
    has_numbers = cells.content == "number" and not (cells.is_plain and np.isnan(cells.values).all())
    return cells.content == "time" or (has_numbers and not column.level_index.takes_numbers)

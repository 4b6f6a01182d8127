"""A category's cells as the codes of its levels, and back."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from densitas.arrays import Floats, Ints
from densitas.columns.description import Column
from densitas.columns.level_names import FLAGS, NEVER_LEVELS, are_words, level_key, plain_number
from densitas.columns.timestamps import DAY, local_times
from densitas.errors import InputError
from densitas.tables.cells import Cells
from densitas.tables.conversion import ROWS_IN_CACHE, without_sentinels
from densitas.tables.names import shown
from densitas.tables.spelling import plainly, spelling_of

# Every component of a mixture keeps a probability for each level. This has room for a country's counties or stations.
MOST_LEVELS = 5000
_SPELLINGS_PER_LEVEL = 4  # as written, in capitals, in small letters and capitalised


def distinct_cells(cells: Cells, as_days: bool = False) -> tuple[Ints, Any]:
    """Each row's place among the column's distinct values, or -1 if it is blank, and an array of those values.

    With `as_days`, written dates are read, so that their spelling does not matter. Typed ones always are.
    """
    if (as_days or not cells.is_text) and cells.content == "time":
        values, places = np.unique(np.floor(local_times(cells) / DAY).astype("M8[D]"), return_inverse=True)
        is_blank = np.isnat(values)
    elif cells.is_text:
        marks = [mark.strip() if isinstance(mark, str) else plainly(mark) for mark in cells.reading.missing]
        places, values = cells.distinct_text()
        is_blank = np.r_[np.isin(values, [*marks, *NEVER_LEVELS]), True]
    elif cells.content == "other":
        raise InputError(f"column {shown(cells.name)} holds lists or other objects; send words or numbers there")
    else:
        values, places = np.unique(cells.values, return_inverse=True)
        is_blank = np.isnan(without_sentinels(values, cells.reading))
    return np.where(is_blank[places], -1, places).astype(np.int64, copy=False), values


def find_levels(cells: Cells) -> tuple[Floats, list[str]] | None:
    """Each row's code or NaN, and the levels in alphabetical order. None if they are too many."""
    places, values = distinct_cells(cells, as_days=True)
    if len(values) > _SPELLINGS_PER_LEVEL * MOST_LEVELS:
        return None
    counts = np.bincount(places + 1, minlength=len(values) + 1)[1:]
    texts = _tidied({at: text for at, text in enumerate(_spelled(values, cells)) if counts[at]})
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for at, text in texts.items():
        spellings[level_key(text)][text] += counts[at]
    if len(spellings) > MOST_LEVELS:
        return None
    code_of = {key: code for code, key in enumerate(sorted(spellings))}
    codes = np.full(len(values) + 1, np.nan)  # the last is for the blanks
    codes[list(texts)] = [code_of[level_key(text)] for text in texts.values()]
    return codes[places], [max(sorted(spellings[key]), key=spellings[key].__getitem__) for key in code_of]


def rank_levels(codes: Floats, levels: list[str], weights: Floats | None, by_count: bool) -> tuple[Floats, list[str]]:
    """New codes and levels, without those that no row has, and commonest first if `by_count`. Ties keep their order."""
    places = np.fmin(codes, len(levels)).astype(np.intp)  # NaN takes the last place
    counts = np.bincount(places, weights, len(levels) + 1)[:-1]
    order = np.argsort(-counts, kind="stable") if by_count else np.arange(len(levels))
    order = order[counts[order] > 0]
    ranks = np.full(len(levels) + 1, np.nan)
    ranks[order] = np.arange(len(order))
    return ranks[places], [levels[at] for at in order]


def match_levels(cells: Cells, column: Column) -> tuple[Floats, dict[int, str]]:
    """A query's cells as the codes of `column`, and their `spellings`, as in `Points`."""
    index = column.level_index
    places, values = distinct_cells(cells, as_days=all(spelling_of(level) == "date" for level in index.exact))
    texts = _spelled(values, cells)
    codes = np.array([*map(index.code, texts), np.nan])  # the last is for the blanks
    differs = codes == index.unseen
    if values.dtype.kind == "O":  # as numbers and dates have no spelling
        differs |= np.array([*map(index.is_respelt, texts), False]) & ~np.isnan(codes)
    rows = np.flatnonzero(differs[places])
    return codes[places], {row: texts[at] for row, at in zip(rows.tolist(), places[rows].tolist(), strict=True)}


def decode_rows(
    values: Floats, columns: Sequence[Column], spellings: Mapping[str, Mapping[int, str]] | None = None
) -> NDArray[Any]:
    """Rows of codes and numbers in the user's own values.

    If no column is a category, this is `values` itself. Otherwise it is an array of objects: floats, levels as strings,
    and None for NaN. `spellings`, from `Points`, gives back a query's levels as they were sent.
    """
    if all(column.levels is None for column in columns):
        return values
    rows = np.empty(values.shape, dtype=object)
    levels = [np.array([*column.levels, None], dtype=object) if column.levels else None for column in columns]
    for start in range(0, len(values), ROWS_IN_CACHE):
        block = slice(start, start + ROWS_IN_CACHE)
        for cells, out, names in zip(values[block].T, rows[block].T, levels, strict=True):
            if names is None:
                out[:] = cells
                out[np.isnan(cells)] = None
            else:
                out[:] = names[np.fmin(cells, len(names) - 1).astype(np.intp)]  # NaN takes the last, None
    for at, column in enumerate(columns):
        if texts := (spellings or {}).get(column.name):
            rows[list(texts), at] = list(texts.values())
    return rows


def _spelled(values: NDArray[Any], cells: Cells) -> list[str]:
    """Distinct values as text, with a point for any number's decimal comma."""
    if values.dtype.kind != "O":
        return values.astype(str).tolist() if values.dtype.kind == "M" else list(map(plainly, values.tolist()))
    if cells.table.decimal != ",":
        return list(values)
    pointed = {text: text.replace(",", ".") for text in values if text not in cells.reading.levels}
    return [pointed[text] if plain_number(pointed.get(text, "")) else text for text in values]


def _tidied(texts: dict[int, str]) -> dict[int, str]:
    """Words stay as they are. Without them NA is a missing cell, and numbers are spelt plainly or as true and false."""
    if are_words([text if spelling_of(text) == "missing" else level_key(text) for text in texts.values()]):
        return texts
    present = {at: text.lower() for at, text in texts.items() if spelling_of(text) != "missing"}
    if FLAGS & {*present.values()} and {*present.values()} <= FLAGS | {"0", "1"}:
        return {at: {"0": "false", "1": "true"}.get(text, texts[at]) for at, text in present.items()}
    # A code keeps its leading zero, as in 02134.
    return {at: text if re.match("0[0-9]", text) else plain_number(text) or text for at, text in present.items()}

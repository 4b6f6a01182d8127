"""Operations on whole Arrow arrays, which the readers of numbers, dates and levels share."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from densitas.arrays import Bools, Floats, Ints
from densitas.tables.spelling import MISSING, PADDING, TO_ASCII, whole

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def simplified(column: pa.ChunkedArray) -> pa.Array:
    """An Arrow column as NumPy's numbers, as large strings, or as timestamps. Any other type is left as it is."""
    types, kind = pa.types, column.type
    if types.is_dictionary(kind):
        kind = pa.large_string() if types.is_string_view(kind.value_type) else kind.value_type
        column = column.cast(pa.dictionary(pa.int64(), kind)).cast(kind)
    if types.is_integer(kind):
        return column.to_numpy(zero_copy_only=False)
    if types.is_floating(kind) or types.is_decimal(kind) or types.is_null(kind):
        return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if types.is_duration(kind):
        return seconds_in(column)
    if types.is_date(kind):
        return column.cast(pa.timestamp("ms"), safe=False)
    is_text = kind in (pa.string(), pa.large_string(), pa.string_view(), pa.bool_()) or types.is_time(kind)
    return column.cast(pa.large_string()) if is_text else column


def seconds_in(column: pa.Array) -> Floats:
    """Timestamps or durations as seconds."""
    ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False)
    return np.asarray(ticks.to_numpy(zero_copy_only=False) / _TICKS_PER_SECOND[column.type.unit])


def trimmed_text(cells: pa.Array | list[str | None]) -> pa.Array:
    """A column of text as one array, without its cells' padding."""
    cells = pa.array(cells, pa.large_string()) if isinstance(cells, list) else cells
    return pc.utf8_trim(cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells, PADDING)


def present_text(cells: pa.Array | list[str | None], marks: list[str]) -> tuple[Ints, pa.Array]:
    """The rows and the text of the cells that are not marked missing, in a column of numbers or dates."""
    cells = pc.utf8_trim(trimmed_text(cells).fill_null(""), PADDING + '"')
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        distinct = cells.dictionary_encode()
        cells = pa.array([text.translate(TO_ASCII) for text in distinct.dictionary.to_pylist()], cells.type)
        cells = cells.take(distinct.indices)
    is_marked = pc.is_in(cells, pa.array(marks, cells.type))
    present = ~(matches(cells, MISSING) | np.asarray(is_marked))
    return np.flatnonzero(present), cells.filter(present)


def matches(cells: pa.Array, pattern: str) -> Bools:
    """Which of `cells` match `pattern` from end to end."""
    return np.array(pc.match_substring_regex(cells, whole(pattern)), dtype=bool)


def numbers_or_zero(part: pa.Array) -> Floats:
    """An optional part of a pattern as numbers, with 0 where it is absent."""
    return np.asarray(pc.if_else(pc.equal(part, ""), "0", pc.replace_substring(part, ",", ".")).cast(pa.float64()))


def joined(*parts: pa.Array) -> pa.Array:
    """Each row's `parts`, run together."""
    return pc.binary_join_element_wise(*parts, pa.scalar("", parts[0].type))

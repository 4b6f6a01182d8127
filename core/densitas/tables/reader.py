"""Arrays, JSON rows and clean CSV."""

import csv, io
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from densitas.arrays import Bools, Floats
from densitas.errors import InputError
from densitas.limits import DEFAULT_LIMITS, Limits
from densitas.tables.description import Column, Description, IgnoredColumn, Source
from densitas.tables.options import ReadOptions
from densitas.tables.table import find_name


@dataclass(frozen=True)
class Upload:
    content: bytes | bytearray | memoryview
    media_type: str | None = None
    filename: str | None = None


@dataclass(frozen=True)
class Dataset:
    values: Floats
    weights: Floats | None
    description: Description


@dataclass(frozen=True)
class Points:
    values: Floats
    off_constant: dict[str, Bools] = field(default_factory=dict)


def parse_json(content: bytes | bytearray | memoryview, limits: Limits = DEFAULT_LIMITS) -> Any:
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError as error:
        raise InputError(f"invalid JSON: {error}") from None


def _numbers(cells: Any) -> Floats | None:
    try:
        return np.array(
            [None if cell == "" else cell for cell in cells] if isinstance(cells, list | tuple) else cells, dtype=float
        )
    except (ValueError, TypeError):
        return None


def _table(data: Any, flat_is_column: bool) -> tuple[list[str] | None, list[Floats | None]]:
    if isinstance(data, str | Path):
        data = Upload(Path(data).read_bytes())
    if isinstance(data, Upload):
        content = bytes(data.content)
        if content.startswith(b"\x93NUMPY"):
            data = np.load(io.BytesIO(content))
        elif content[:1] in b"[{":
            data = parse_json(content)
        else:
            header, *data = csv.reader(content.decode().splitlines())
            data = dict(zip(header, zip(*data)))
    if hasattr(data, "columns"):
        data = {name: data[name] for name in data.columns}
    if isinstance(data, list) and data and isinstance(data[0], dict):
        data = {name: [row.get(name) for row in data] for name in data[0]}
    if isinstance(data, dict):
        return list(data), [_numbers(cells) for cells in data.values()]
    array = _numbers(np.asarray(data, dtype=object) if isinstance(data, list) else data)
    if array is None or array.size == 0 or array.ndim > 2:
        raise InputError("the rows must be numbers, as many in each row")
    if array.ndim < 2:
        array = array.reshape((-1, 1) if flat_is_column else (1, -1))
    return None, list(array.T)


def read_dataset(data: Any, options: Any, limits: Limits = DEFAULT_LIMITS) -> Dataset:
    names, cells = _table(data, True)
    names = options.names or names or [f"x{index}" for index in range(len(cells))]
    table = dict(zip(names, cells))
    weights = table.pop(options.weights) if isinstance(options.weights, str) else options.weights
    kept = [name for name in options.columns or table if table[name] is not None]
    values = np.column_stack([table[name] for name in kept])
    complete = np.isfinite(values).all(axis=1)
    values = values[complete]
    constants = {name: float(x[0]) for name, x in zip(kept, values.T) if x.min() == x.max()}
    values = np.ascontiguousarray(values[:, [name not in constants for name in kept]])
    kept = [name for name in kept if name not in constants]
    description = Description(
        rows=len(values),
        rows_dropped=len(complete) - len(values),
        columns=[Column(name=name, mean=x.mean(), min=x.min(), max=x.max()) for name, x in zip(kept, values.T)],
        ignored_columns=[
            IgnoredColumn(name=name, reason="constant" if name in constants else "text")
            for name in names
            if name not in kept
        ],
        source=Source(names=names, constants=constants),
    )
    return Dataset(values, None if weights is None else np.asarray(weights, dtype=float)[complete], description)


def read_points(
    data: Any,
    description: Description,
    columns: Sequence[str] | None = None,
    options: ReadOptions | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Points:
    if isinstance(data, Points):
        return data
    wanted = list(columns or description.names)
    names, cells = _table(data, len(wanted) == 1)
    names = names or next(
        (c for c in (wanted, description.names, description.source.names) if len(c) == len(cells)), []
    )
    found = [find_name(name, names) for name in wanted]
    if None in found or any(cells[index] is None for index in found):
        raise InputError(f"the points must have the columns {wanted}")
    off = {
        name: cells[names.index(name)] != value for name, value in description.source.constants.items() if name in names
    }
    return Points(np.column_stack([cells[index] for index in found]), off)

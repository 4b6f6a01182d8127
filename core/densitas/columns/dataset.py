"""From a table to the rows and columns of a fit."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from densitas.arrays import Bools, Floats
from densitas.columns.description import Column, Description, IgnoredColumn
from densitas.columns.doubts import doubts
from densitas.errors import InputError
from densitas.limits import DEFAULT_LIMITS, Limits
from densitas.tables.cells import Converted, convert, convert_if_numeric, without_sentinels
from densitas.tables.formats import read_table
from densitas.tables.names import counted, distinct_names, find_name, listed, shown
from densitas.tables.source import Source
from densitas.tables.table import Reading, Table, bad_cell, too_many_columns

if TYPE_CHECKING:
    from densitas.options import FitOptions

_LARGEST = 1e150  # its square is still a float
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__|rownames|row\.names|\.\.\.1")


@dataclass(frozen=True)
class Dataset:
    """Finite, C-ordered (n, d) `values`, which may be the caller's own array, and positive `weights` or None."""

    values: Floats
    weights: Floats | None
    description: Description


def read_dataset(data: Any, options: "FitOptions", limits: Limits = DEFAULT_LIMITS) -> Dataset:
    """Read the rows of a fit, and say what was used and what was not."""
    reading = Reading(options, limits, picks_columns=options.columns is not None)
    table = read_table(data, reading)
    choice = _Choice(table, reading, options)
    weights = choice.weights(options.weights)
    values, used = choice.usable_rows(weights)
    if weights is not None and used is not None:
        weights = weights[used]

    low, high, total = choice.extent if used is None else _extent(values)
    varies = choice.leave_out_constants(low, high, len(values))
    if not varies.all():
        values, low, high, total = values.compress(varies, axis=1), low[varies], high[varies], total[varies]
    if len(choice.kept) > limits.max_columns:
        raise too_many_columns(len(choice.kept), limits.max_columns)

    means = np.clip(total / len(values), low, high)
    columns = [
        Column(name=choice.names[index], mean=means[at], min=low[at], max=high[at], kind=kind, unit=unit)
        for at, (index, (kind, unit)) in enumerate(choice.kept.items())
    ]
    description = Description(
        rows=len(values),
        rows_dropped=choice.rows - len(values),
        columns=columns,
        ignored_columns=[IgnoredColumn(name=choice.names[i], reason=why) for i, why in sorted(choice.left_out.items())],
        warnings=table.notes + doubts(values, columns),
        source=Source(
            names=choice.names,
            named=table.names is not None,
            units_row=table.units_row,
            constants=choice.constants,
            missing=reading.missing,
            decimal=table.decimal,
            date_order=table.date_order,
        ),
    )
    return Dataset(np.require(values, requirements=["C", "A", "W"]), weights, description)


class _Choice:
    """The choice of columns and rows. `kept` and `left_out` are keyed by a column's place in the table."""

    def __init__(self, table: Table, reading: Reading, options: "FitOptions") -> None:
        self.table, self.reading = table, reading
        self.headings = table.names or [""] * table.values.shape[1]
        self.names = distinct_names(self.headings)
        self.rows = len(table.values) - (0 if table.empty is None else int(table.empty.sum()))
        self.is_asked = options.columns is not None
        self.kept: dict[int, Converted] = {}
        self.left_out: dict[int, str] = {}
        self.constants: dict[str, float] = {}

        renamed = [name for name, heading in zip(self.names, self.headings, strict=True) if heading and name != heading]
        if renamed:
            table.notes.append(f"Some columns share a name. The later ones are called {listed(renamed)}.")
        for name in options.columns or ():
            if (index := self._find(name, "columns")) in self.kept:
                raise InputError(f"columns: {shown(name)} is named twice; name each column once")
            self.kept[index] = convert(table, index, self.names[index], reading)
        self.weights_at = self._find(options.weights, "weights") if isinstance(options.weights, str) else None
        for index in range(len(self.names)):
            if index not in self.kept:
                outcome = self._consider(index)
                if isinstance(outcome, str):
                    self.left_out[index] = outcome
                else:
                    self.kept[index] = outcome
        self._require_columns()

    def _find(self, name: str, option: str) -> int:
        if (index := find_name(name, self.names)) is None:
            raise InputError(f"{option}: the data has no column {shown(name)}; its columns are {listed(self.names)}")
        return index

    def _consider(self, index: int) -> Converted | str:
        if index == self.weights_at:
            return "the rows' weights"
        if self.is_asked:
            return "not named in `columns`"
        outcome = convert_if_numeric(self.table, index, self.names[index], self.reading)
        heading = self.headings[index]
        if _INDEX_NAME.fullmatch(heading) or (index == 0 and not heading and any(self.headings)):
            cells = self.table.values[:, index]
            if not isinstance(outcome, str) and np.array_equal(cells, np.trunc(cells), equal_nan=True):
                return "a row index"
        return outcome

    def _require_columns(self) -> None:
        if not self.kept:
            reasons = [f"{shown(self.names[index])} ({why})" for index, why in sorted(self.left_out.items())]
            more = ", …" if len(reasons) > 6 else ""
            hint = "; for a text file, check `separator`" if self.table.separator and len(reasons) == 1 else ""
            raise InputError(
                f"no column can be modelled, as each was left out: {', '.join(reasons[:6])}{more}. "
                f"Send a column of numbers that vary{hint}"
            )

    def weights(self, given: list[float] | str | None) -> Floats | None:
        """A weight, or NaN, for each row of the table."""
        table = self.table
        if self.weights_at is not None:
            if self.weights_at not in self.kept:
                convert(table, self.weights_at, self.names[self.weights_at], self.reading)
            return without_sentinels(table.values[:, self.weights_at].copy(), self.reading)
        if not isinstance(given, list):
            return None
        if len(given) != self.rows:
            raise InputError(
                f"weights: {counted(len(given), 'weight')} for {counted(self.rows, 'row')}; give one per row"
            )
        weights = np.zeros(len(table.values))
        weights[slice(None) if table.empty is None else ~table.empty] = given
        return weights

    def usable_rows(self, weights: Floats | None) -> tuple[Floats, Bools | None]:
        """The kept columns of the rows that are complete and have weight, and which rows those are (None for all)."""
        values = self.table.values
        if list(self.kept) != list(range(values.shape[1])):
            values = values.take(list(self.kept), axis=1)
        values = without_sentinels(np.ascontiguousarray(values), self.reading)
        self.extent = low, high, total = _extent(values)
        if (huge := (low < -_LARGEST) | (high > _LARGEST)).any():
            raise self._too_large(values, int(np.argmax(huge)))
        used = None
        if np.isnan(total).any():
            values, used = self._complete_rows(values, low, high)
        if weights is not None:
            used = self._weighted_rows(weights, np.ones(len(values), dtype=bool) if used is None else used)
        return (values, None) if used is None else (values.compress(used, axis=0), used)

    def _too_large(self, values: Floats, at: int) -> InputError:
        row = int(np.argmax(np.abs(values[:, at]) > _LARGEST))
        problem = "is too large to model; rescale or correct it, or name it in `missing` to drop such rows"
        return bad_cell(self.table, row, self.names[list(self.kept)[at]], values[row, at], problem)

    def _complete_rows(self, values: Floats, low: Floats, high: Floats) -> tuple[Floats, Bools]:
        """Leave out the columns whose gaps would cost rows for little, then find the rows with no gap."""
        gaps = np.isnan(values)
        filled = len(values) - np.count_nonzero(gaps, axis=0)
        # Judged against the fullest column, so that one is always left.
        sparse = (2 * filled < max(filled.max(), 1)) & (not self.is_asked)
        keep = ~sparse & (low != high) if (~sparse & (low != high)).any() else ~sparse
        for at, index in enumerate(list(self.kept)):
            if sparse[at]:
                self._leave_out_sparse(index, int(filled[at]))
            elif not keep[at]:
                self._leave_out_constant(index, low[at])
        self._require_columns()
        if not keep.all():
            values, gaps, filled = values.compress(keep, axis=1), gaps.compress(keep, axis=1), filled[keep]

        complete = np.asarray(~gaps.any(axis=1))
        names = [self.names[index] for index in self.kept]
        worst = [at for at in np.argsort(filled, kind="stable")[:5] if filled[at] < self.rows]
        where = ", ".join(f"{self.rows - filled[at]:,} in {shown(names[at])}" for at in worst)
        if not complete.any():
            raise InputError(f"every row has a missing value ({where}); choose fuller columns with `columns`")
        if dropped := self.rows - int(complete.sum()):
            advice = " To keep more rows, leave columns out with `columns`." if 5 * dropped > self.rows else ""
            self.table.notes.append(f"Dropped {dropped:,} of {self.rows:,} rows for a missing value: {where}.{advice}")
        return values, complete

    def _leave_out_sparse(self, index: int, filled: int) -> None:
        del self.kept[index]
        self.left_out[index] = f"mostly empty ({filled:,} of {self.rows:,} cells are filled)" if filled else "empty"
        if filled:
            self.table.notes.append(
                f"Column {shown(self.names[index])} was left out, as it would cost most of the rows: only "
                f"{filled:,} of {self.rows:,} have a value there. Name it in `columns` to model it."
            )

    def _weighted_rows(self, weights: Floats, complete: Bools) -> Bools:
        if (bad := complete & ~((weights >= 0) & (weights < np.inf))).any():
            row = int(np.argmax(bad))
            found = "no weight" if np.isnan(weights[row]) else f"the weight {weights[row]:g}"
            raise InputError(
                f"weights: {self.table.place(row)} has {found}; give a finite, non-negative one (0 drops the row)"
            )
        used = complete & (weights > 0)
        if not used.any():
            raise InputError("weights: every weight is zero; give some rows a positive weight")
        if dropped := int(complete.sum() - used.sum()):
            self.table.notes.append(f"Dropped {counted(dropped, 'row')} of zero weight.")
        return used

    def leave_out_constants(self, low: Floats, high: Floats, rows: int) -> Bools:
        if rows == 1:
            hint = "; if it holds the values of one variable, transpose it" if len(self.kept) > 1 else ""
            raise InputError(f"too few rows: only 1 row is usable, and a density needs at least 2{hint}")
        for at, index in enumerate(list(self.kept)):
            if low[at] == high[at]:
                self._leave_out_constant(index, low[at])
        self._require_columns()
        return np.asarray(low != high)

    def _leave_out_constant(self, index: int, value: float) -> None:
        del self.kept[index]
        self.left_out[index] = f"constant: always {value:.12g}"
        self.constants[self.names[index]] = float(value)


def _extent(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each column's least and greatest value, ignoring NaN, and its sum, which is NaN if it has one."""
    rows, width = values.shape
    # NumPy reduces along axis 0 one row at a time, so many short rows are folded into a few long ones first.
    fold = max(1, 1024 // width)
    split = rows - rows % fold
    long, rest = values[:split].reshape(-1, fold * width), values[split:]

    def reduce(operation: np.ufunc) -> Floats:
        parts = [operation.reduce(long).reshape(fold, width), rest] if split else [rest]
        return np.asarray(operation.reduce(np.concatenate(parts)))

    with np.errstate(over="ignore", invalid="ignore"):
        return reduce(np.fmin), reduce(np.fmax), reduce(np.add)

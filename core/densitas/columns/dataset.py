"""From a table to the rows and columns of a fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from densitas.arrays import Bools, Floats, Ints
from densitas.columns import ids
from densitas.columns.description import Column, Description, IgnoredColumn
from densitas.columns.kinds import ColumnChoice, Modelled
from densitas.columns.levels import distinct_cells, rank_levels
from densitas.columns.options import AskedKind, ColumnOptions
from densitas.columns.suspect_values import suspect_value_warnings
from densitas.errors import InputError
from densitas.limits import DEFAULT_LIMITS, LARGEST_VALUE, Limits
from densitas.tables.conversion import side_by_side, without_sentinels
from densitas.tables.formats import read_table
from densitas.tables.names import counted, shown
from densitas.tables.options import Source
from densitas.tables.table import Reading, too_many_columns

_FOLDED_WIDTH = 1024  # cells in a row that is long enough for NumPy's vector loops to pay
_FEWEST_VALUES = 20  # a mostly empty column with fewer says too little of its own shape, let alone of the others


@dataclass(frozen=True)
class Dataset:
    """The rows of a fit.

    `values` is C-ordered (n, d), with one column for each of `description.columns`, and may be the caller's own array.
    It holds finite numbers, the codes of levels, and NaN for a missing cell. `weights` are positive. Rows with the same
    number in `groups` belong to one subject.
    """

    values: Floats
    weights: Floats | None
    description: Description
    groups: Ints | None = None


def read_dataset(
    data: Any,
    options: ColumnOptions,
    limits: Limits = DEFAULT_LIMITS,
    *,
    whole_table: bool = False,
    groups: str | None = None,
    usual_kinds: Mapping[str, AskedKind] | None = None,
) -> Dataset:
    """Read the rows of a fit, and say what was used and what was not.

    With `whole_table`, categories and rows with missing cells are kept. Without it, only the numeric columns of the
    complete rows are. `groups` names a column that is not modelled, and whose equal values mark rows that belong
    together. By default that is an id whose values repeat, if there is one. `usual_kinds` are an earlier model's
    (`like`), and stand in for the guess in those of their columns that this table has.
    """
    kinds = {**(usual_kinds or {}), **options.kinds}
    labels = [name for name, kind in kinds.items() if kind == "category"]
    reading = Reading(options, limits, picks_columns=bool(options.columns or kinds), verbatim=labels)
    reading.inherits_names = bool(usual_kinds)
    table = read_table(data, reading)
    choice = ColumnChoice(table, reading, options, whole_table, groups, usual_kinds or {})
    rows = _Rows(choice)
    if len(choice.kept) > limits.max_columns:
        raise too_many_columns(len(choice.kept), limits.max_columns)
    columns, group_codes = rows.describe(), rows.groups()
    order = {name: index for index, name in enumerate(choice.names)}
    left_out = sorted(choice.left_out.items(), key=lambda item: order.get(item[0], len(order)))
    description = Description(
        rows=len(rows.values),
        rows_dropped=table.rows - len(rows.values),
        columns=columns,
        ignored_columns=[IgnoredColumn(name=name, reason=reason) for name, reason in left_out],
        warnings=list(dict.fromkeys(table.notes + suspect_value_warnings(rows.values, columns))),
        source=Source(
            names=choice.names,
            named=table.names is not None,
            units_row=table.units_row,
            constants=rows.constants,
            numeric_ids=choice.numeric_ids,
            missing=reading.missing,
            decimal=table.decimal,
            date_order=table.date_order,
        ),
    )
    return Dataset(rows.values, rows.weights, description, group_codes)


class _Rows:
    """The usable rows of the chosen columns. Columns that turn out empty or constant leave the choice."""

    def __init__(self, choice: ColumnChoice) -> None:
        self.choice, self.notes = choice, choice.table.notes
        self.constants: dict[str, float | str] = {}
        self._require_columns()
        self.values = side_by_side(choice.table, [column.values for column in choice.kept])
        if choice.reading.missing:
            is_number = np.array([column.levels is None for column in choice.kept])
            self.values = np.where(is_number, without_sentinels(self.values, choice.reading), self.values)
        self._measure()
        self._refuse_huge_values()
        self._require_rows(choice.table.rows)
        self._leave_out_sparse_columns()
        self._leave_out_constants()
        self.used, self.weights = np.ones(len(self.values), dtype=bool), choice.weights
        self._keep_rows(self._weighted_rows(self._rows_with_values()))
        self._leave_out_constants()  # over the rows that are left
        if choice.whole_table and (self.filled < len(self.values)).all():
            self._keep_rows(np.asarray(~np.isnan(self.values).all(axis=1)))

    def _measure(self) -> None:
        """Find each column's least and greatest value, its sum and its number of values."""
        self.low, self.high, self.total = (_reduce(operation, self.values) for operation in (np.fmin, np.fmax, np.add))
        self.filled = np.full(len(self.total), len(self.values))
        if np.isnan(self.total).any():
            gaps = np.isnan(self.values)
            self.filled -= _reduce(np.add, gaps)
            with np.errstate(over="ignore", invalid="ignore"):
                self.total = self.values.sum(axis=0, where=~gaps)

    def _refuse_huge_values(self) -> None:
        for at in np.flatnonzero((self.low < -LARGEST_VALUE) | (self.high > LARGEST_VALUE)):
            row = int(np.argmax(np.abs(self.values[:, at]) > LARGEST_VALUE))
            problem = "is too large to model; rescale or correct it, or name it in `missing`"
            raise self.choice.cells(self.choice.kept[at].name).error(row, self.values[row, at], problem)

    def _leave_out_sparse_columns(self) -> None:
        choice, reasons = self.choice, {}
        for at, (column, filled) in enumerate(zip(choice.kept, self.filled.tolist(), strict=True)):
            # Judged against the fullest column, so that one is always left.
            is_sparse = 2 * filled < self.filled.max() and not (choice.whole_table and filled >= _FEWEST_VALUES)
            if not filled:
                reasons[at] = "empty"
            elif is_sparse and not choice.is_asked(column.name):
                reasons[at] = f"mostly empty ({filled:,} of {choice.table.rows:,} cells are filled)"
                self.notes.append(
                    f"Column {shown(column.name)} was left out, as only {filled:,} of {choice.table.rows:,} rows "
                    "have a value there. Name it in `columns` to model it."
                )
        self._leave_out(reasons)

    def _leave_out_constants(self) -> None:
        reasons = dict.fromkeys(np.flatnonzero(self.filled == 0).tolist(), "empty")
        for at in np.flatnonzero(self.low == self.high).tolist():
            column, number = self.choice.kept[at], float(self.low[at])
            value = number if column.levels is None else column.levels[int(number)]
            reasons[at] = f"constant: always {shown(value) if column.levels else format(number, '.12g')}"
            if not column.timestamp:
                self.constants[column.name] = value
        self._leave_out(reasons)

    def _leave_out(self, reasons: dict[int, str]) -> None:
        if reasons:
            choice = self.choice
            choice.left_out |= {choice.kept[at].name: reason for at, reason in reasons.items()}
            keep = [at for at in range(len(choice.kept)) if at not in reasons]
            choice.kept, self.values = [choice.kept[at] for at in keep], self.values.take(keep, axis=1)
            self._require_columns()
            self._measure()

    def _require_columns(self) -> None:
        if not self.choice.kept:
            reasons = [f"{shown(name)} ({why})" for name, why in self.choice.left_out.items()]
            more = ", …" if len(reasons) > 6 else ""
            wanted = "numbers that vary, or of words that repeat" if self.choice.whole_table else "numbers that vary"
            if "text" in self.choice.left_out.values():
                wanted += ", or use the method auto, which models words as categories"
            hint = "; for a text file, check `separator`" if self.choice.table.separator and len(reasons) == 1 else ""
            raise InputError(
                f"no column can be modelled, as each was left out: {', '.join(reasons[:6])}{more}. "
                f"Send a column of {wanted}{hint}"
            )

    def _require_rows(self, rows: int) -> None:
        if rows == 1:
            hint = "; if it holds the values of one variable, transpose it" if len(self.choice.kept) > 1 else ""
            raise InputError(f"too few rows: only 1 row is usable, and a density needs at least 2{hint}")

    def _rows_with_values(self) -> Bools:
        """The rows that have any value, for a model of the whole table, or else those that have them all."""
        choice = self.choice
        if (self.filled == len(self.values)).all():
            return self.used
        gaps = np.isnan(self.values)
        usable = np.asarray(~(gaps.all(axis=1) if choice.whole_table else gaps.any(axis=1)))
        worst = [at for at in np.argsort(self.filled, kind="stable")[:5] if self.filled[at] < choice.table.rows]
        where = ", ".join(f"{choice.table.rows - self.filled[at]:,} in {shown(choice.kept[at].name)}" for at in worst)
        if not usable.any():
            raise InputError(f"every row has a missing value ({where}); choose fuller columns with `columns`")
        if (dropped := choice.table.rows - int(usable.sum())) and choice.whole_table:
            self.notes.append(f"Dropped {counted(dropped, 'row')} with no value in any modelled column.")
        elif dropped:
            advice = " To keep more rows, leave columns out with `columns`." if 5 * dropped > choice.table.rows else ""
            self.notes.append(
                f"Dropped {dropped:,} of {choice.table.rows:,} rows for a missing value: {where}.{advice}"
            )
        return usable

    def _weighted_rows(self, usable: Bools) -> Bools:
        if (weights := self.weights) is None:
            return usable
        if (bad := usable & ~((weights >= 0) & (weights < np.inf))).any():
            row = int(np.argmax(bad))
            found = "no weight" if np.isnan(weights[row]) else f"the weight {weights[row]:g}"
            place = self.choice.table.place(row)
            raise InputError(f"weights: {place} has {found}; give a finite, non-negative one (0 drops the row)")
        used = usable & (weights > 0)
        if not used.any():
            raise InputError("weights: every weight is zero; give some rows a positive weight")
        if dropped := int(usable.sum() - used.sum()):
            self.notes.append(f"Dropped {counted(dropped, 'row')} of zero weight.")
        return used

    def _keep_rows(self, keep: Bools) -> None:
        if not keep.all():
            self.values = self.values.compress(keep, axis=0)
            self.weights = None if self.weights is None else self.weights[keep]
            self.used[self.used.copy()] = keep
            self._require_rows(len(self.values))
            self._measure()

    def describe(self) -> list[Column]:
        """Describe each column, and put each category's codes in their final order."""
        return [self._describe(at, column) for at, column in enumerate(self.choice.kept)]

    def _describe(self, at: int, column: Modelled) -> Column:
        missing = (len(self.values) - self.filled[at]) / len(self.values)
        if column.levels is not None:
            codes, levels = rank_levels(self.values[:, at], column.levels, self.weights, by_count=not column.timestamp)
            self.values[:, at] = codes
            return Column(name=column.name, kind="category", levels=levels, missing=missing, timestamp=column.timestamp)
        low, high = self.low[at], self.high[at]
        mean = min(max(self.total[at] / self.filled[at], low), high)
        return Column(
            name=column.name, kind=column.kind, mean=mean, min=low, max=high, unit=column.unit, missing=missing
        )

    def groups(self) -> Ints | None:
        """Each row's group: by the column that was named, or else by the repeating id that has the fewest values."""
        choice = self.choice
        if choice.groups is not None:
            return ids.as_groups(distinct_cells(choice.cells(choice.groups))[0][self.used])
        places = {name: places[self.used] for name, places in choice.id_places.items()}
        found = {name: ids.as_groups(values) for name, values in places.items() if ids.can_group(values)}
        if not found:
            return None
        name = min(found, key=lambda name: found[name].max())
        self.notes.append(
            f"The id {shown(name)} repeats, so rows that share it were held out together in cross-validation. "
            'Set it to "ignore" or "category" in `kinds` if that is wrong.'
        )
        return found[name]


def _reduce(operation: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
    """`operation` down each column."""
    rows, width = values.shape
    # NumPy reduces along axis 0 one row at a time, so many short rows are folded into a few long ones first.
    fold = max(1, _FOLDED_WIDTH // width)
    split = rows - rows % fold
    long, rest = values[:split].reshape(-1, fold * width), values[split:]
    with np.errstate(over="ignore", invalid="ignore"):
        parts = [operation.reduce(long).reshape(fold, width), rest] if split else [rest]
        return np.asarray(operation.reduce(np.concatenate(parts)))

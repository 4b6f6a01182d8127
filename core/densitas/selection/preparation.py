"""From a dataset to training rows: copies merged, a schema learnt, and ties spread across their cells."""

from collections.abc import Collection
from functools import cached_property, partial

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.columns import Dataset
from densitas.reports import PointMass
from densitas.schema import CategoryColumn, NumberColumn, Schema
from densitas.schema.learning import LearntNumber, NumberEvidence
from densitas.schema.recurrence import learn_category
from densitas.schema.repeats import find_copies, rows_of_counts
from densitas.selection.collinearity import thicknesses
from densitas.selection.dependence import Dependence
from densitas.selection.rows import Rows, Source

_NEGLIGIBLE_WEIGHT = 1e-200  # of the largest. Smaller ones are raised to it, so that their logarithms stay finite
_OFF_A_BOUND = (0.1, 0.5)  # of the way to the nearest row that is not on it


class Preparation:
    """A dataset on its way to being `Rows`. It can give them under several schemas, for an estimator to choose from.

    Args:
        dataset: The table as it was read.
        bounds: Each column's (lower, upper).
        periods: The (start, end) of the columns that wrap round, by their places.
        transforms: Whether to learn steps, point masses and supports, and to spread ties.
        merges_copies: Whether rows that repeat beyond chance are to become one, of more weight.
        least_kappa: The least distance over which a warp opens a bound.
        seed: Of every random choice in the fit.
    """

    def __init__(
        self,
        dataset: Dataset,
        bounds: Floats,
        periods: dict[int, tuple[float, float]],
        transforms: bool,
        merges_copies: bool,
        least_kappa: float,
        seed: int,
    ) -> None:
        self._columns, self._bounds, self._periods = dataset.description.columns, bounds, periods
        self._least_kappa, self.transforms, self.seed = least_kappa, transforms, seed
        self._learnt: dict[tuple[int, bool, bool], tuple[LearntNumber, Floats | None]] = {}
        self.values, self._weights, self._groups = dataset.values, dataset.weights, dataset.groups
        counted = rows_of_counts(self._weights, len(bounds), as_sent=not merges_copies)
        self._take(slice(None) if counted is None else counted, self._weights if counted is None else None)
        if merges_copies and (copies := find_copies(self.values, self.numbers)):
            self._take(copies[0], np.bincount(copies[1], self._weights).astype(float))
        self._dependence = Dependence(self.values, self.numbers, self._groups)

    def _take(self, rows: Ints | slice, weights: Floats | None) -> None:
        # A copy, since the caller may go on to change their own array. Adding 0 turns −0 into 0.
        self.values = np.add(self.values[rows], 0.0, order="C")
        self._groups = None if self._groups is None else self._groups[rows]
        self._weights = None
        if weights is not None and np.ptp(weights) > 0:
            relative = np.maximum(weights / weights.max(), _NEGLIGIBLE_WEIGHT)
            self._weights = relative / relative.sum()
        self.numbers = {
            j: NumberEvidence(self.values[:, j], (self._bounds[j, 0], self._bounds[j, 1]), self._periods.get(j))
            for j, column in enumerate(self._columns)
            if column.levels is None
        }

    @cached_property
    def _categories(self) -> dict[int, tuple[CategoryColumn, Ints]]:
        """Each category's schema and its lone levels, by its place."""
        return {
            j: learn_category(self.values[:, j], len(column.levels), self._dependence.groups)
            for j, column in enumerate(self._columns)
            if column.levels is not None
        }

    def _learn(self, j: int, masses_are_states: bool, is_all_states: bool) -> tuple[LearntNumber, Floats | None]:
        """Column j's schema, and the jitter that spreads its ties."""
        key, evidence = (j, masses_are_states, is_all_states), self.numbers[j]
        if key not in self._learnt:
            groups = self._dependence.groups if self.transforms and masses_are_states else None
            if not self.transforms:
                learnt = evidence.as_sent()
            elif is_all_states and evidence.values_recur(groups):
                learnt = evidence.as_states(groups)
            else:
                learnt = evidence.as_number(masses_are_states, groups)
            jitter, rng = None, np.random.default_rng([self.seed, j])
            if learnt.jitter_widths is not None and evidence.ties is not None:
                jitter = evidence.ties.jitter(
                    evidence.values, learnt.jitter_widths, np.array(learnt.column.outer_bounds), rng
                )
            self._learnt[key] = learnt, jitter
        return self._learnt[key]

    def rows(self, masses_are_states: bool, all_states: Collection[int] = (), some: Ints | None = None) -> Rows:
        """The training rows, or `some` of them, in which each value of the columns `all_states` is a point mass."""
        taken, rng = slice(None) if some is None else some, np.random.default_rng(self.seed)
        learnt = {j: self._learn(j, masses_are_states, j in all_states) for j in self.numbers}
        columns: dict[int, CategoryColumn | NumberColumn] = {j: own.column for j, (own, _) in learnt.items()}
        columns |= {j: column for j, (column, _) in self._categories.items()}
        schema = Schema(tuple(columns[j] for j in sorted(columns)))
        if schema.is_identity:  # encoding them would be half the time of a fixed KDE's fit
            x = self.values[taken].copy() if self.transforms else self.values[taken]
            log_terms = np.zeros(len(x))
        else:
            x, terms = schema.encode(self.values[taken])
            log_terms = np.einsum("ij->i", terms)
        with_number = {j: pair for j, pair in learnt.items() if pair[0].column.has_number}
        numbers, bounds = x[:, : len(with_number)], schema.number_bounds
        for column, (_, jitter) in zip(numbers.T, with_number.values(), strict=True):
            if jitter is not None:
                column += jitter[taken]
        if self.transforms and (thickness := thicknesses(numbers)).any():
            numbers += thickness * rng.standard_normal(numbers.shape)
        _move_off_the_bounds(numbers, bounds, rng)

        source = Source(
            schema=schema,
            values=self.values[taken],
            log_terms=log_terms,
            find_groups=partial(_groups_of, self._dependence, taken),
            lone_values={j: lone.astype(np.float64) for j, (_, lone) in self._categories.items()}
            | {j: own.lone_values for j, (own, _) in learnt.items() if own.lone_values is not None},
            x=x,
            spikes=[np.empty((2, 0)) if own.spikes is None else own.spikes for own, _ in with_number.values()],
            heaps=[np.empty((0, 2)) if own.heaps is None else own.heaps for own, _ in with_number.values()],
            evidence=[self.numbers[j] for j in with_number],
            least_kappa=self._least_kappa,
            transforms=self.transforms,
            point_masses=[mass for j, (own, _) in learnt.items() for mass in self._point_masses(j, own)],
        )
        weights = None if self._weights is None else self._weights[taken] / self._weights[taken].sum()
        return Rows(source, np.arange(len(x)), x, weights, self.seed)

    def _point_masses(self, j: int, learnt: LearntNumber) -> list[PointMass]:
        if learnt.point_masses is None or not len(learnt.point_masses):
            return []
        column, name = self.values[:, j], self._columns[j].name
        weights = ~np.isnan(column) * (1.0 if self._weights is None else self._weights)
        return [
            PointMass(column=name, value=value, mass=float(np.average(column == value, weights=weights)), width=width)
            for value, width in learnt.point_masses.tolist()
        ]


def _groups_of(dependence: Dependence, rows: Ints | slice) -> Ints | None:
    return None if dependence.groups is None else dependence.groups[rows]


def _move_off_the_bounds(numbers: Floats, bounds: Floats, rng: np.random.Generator) -> None:
    """A warp sends a bound to infinity, so rows on it move to somewhere short of the nearest row that is not."""
    for j, side in np.argwhere(np.isfinite(bounds)):
        inward = 1 - 2 * side
        gaps = inward * (numbers[:, j] - bounds[j, side])
        if (on := gaps <= 0).any() and (gaps > 0).any():
            numbers[on, j] = bounds[j, side] + inward * gaps[gaps > 0].min() * rng.uniform(*_OFF_A_BOUND, on.sum())

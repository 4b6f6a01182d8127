"""A density with its schema and its columns' names: a whole model, or a marginal or conditional of one."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.base import Density, Derivatives
from densitas.densities.stack import Stack, combine_derivatives
from densitas.errors import InputError
from densitas.inference.column_distribution import ColumnDistribution
from densitas.numerics.parallel import SerialBlas
from densitas.numerics.statistics import log_sum_exp
from densitas.schema import NumberColumn, Schema
from densitas.schema.number import FARTHEST
from densitas.tables.names import listed

# A batch of one number this long is read off a table, which costs about as much to make, unless the sum is as cheap.
_TABLE_POINTS, _TABLE_NS = 5000, 100
_BLOCK_CELLS = 2_000_000  # encoded at once, which bounds the working memory
_MOST_TURNED = 3  # periodic columns that are taken to their next turn together; more near their cuts at once is rare


@dataclass(frozen=True, eq=False)
class View:
    """Takes and gives a float matrix of the user's values, with levels as their numbers. NaN is marginalised."""

    density: Density
    schema: Schema
    columns: list[str]
    given: dict[str, float] = field(default_factory=dict)

    @property
    def cost(self) -> float:
        """Rough nanoseconds of `log_density` a row."""
        return self.density.cost

    @cached_property
    def numbers(self) -> dict[int, NumberColumn]:
        """The numeric columns, by their places."""
        return {j: column for j, column in enumerate(self.schema.columns) if isinstance(column, NumberColumn)}

    @cached_property
    def _periodic(self) -> list[tuple[int, float, float]]:
        """For each periodic number: its place in the batch, where it was cut, and its period."""
        periods = ((place, column.period) for place, column in enumerate(self.schema.numbers))
        return [(place, period.cut, period.length) for place, period in periods if period is not None]

    def turns(self, batch: Floats) -> list[tuple[Floats, Floats]]:
        """A periodic column's density is summed over the turns on each side of its cut.

        So this gives the batch with each choice of such columns on their nearer other turn; and for each, the rows'
        log-weights, which are −∞ where a turned cell is unobserved.
        """
        turns = []
        for count in range(min(len(self._periodic), _MOST_TURNED) + 1):
            for chosen in itertools.combinations(self._periodic, count):
                turned, log_weights = batch.copy(), np.zeros(len(batch))
                for place, cut, period in chosen:
                    turned[:, place] += np.where(batch[:, place] < cut + period / 2, period, -period)
                    log_weights[np.isnan(batch[:, place])] = -np.inf
                turns.append((turned, log_weights))
        return turns

    def batch_log_density(self, batch: Floats) -> Floats:
        """The log-density of an encoded batch."""
        if self._periodic:
            return log_sum_exp(np.array([self.density.log_density(x) + weights for x, weights in self.turns(batch)]))
        if len(batch) >= _TABLE_POINTS and batch.shape[1] == self.density.n_numbers == 1 and self.cost > _TABLE_NS:
            return self.density.combine(batch, _from_table)
        return self.density.log_density(batch)

    def blocks(self, count: int, cells: int = _BLOCK_CELLS) -> list[slice]:
        """Slices of that many rows, each of at most so many `cells`: by default, as many as can be encoded at once."""
        size = max(cells // len(self.columns), 1)
        return [slice(start, start + size) for start in range(0, count, size)]

    def log_density(self, values: Floats) -> Floats:
        """Of each row's observed cells. It is −∞ outside the bounds."""
        if values.size > _BLOCK_CELLS:
            return np.concatenate([self.log_density(values[rows]) for rows in self.blocks(len(values))])
        if not len(values):
            return np.empty(0)
        with SerialBlas():
            if self.schema.is_identity and np.abs(values).max() <= FARTHEST:
                return self.batch_log_density(np.require(values, np.float64, ["C", "W"]))
            batch, terms = self.schema.encode(values)
            log_terms: Floats = np.einsum("ij->i", terms)  # `sum` is slow along few columns
            return self.batch_log_density(batch) + log_terms

    def derivatives(self, values: Floats) -> Derivatives:
        """Along the numeric columns. They are NaN outside the bounds, and 0 across the cell of a point mass."""
        batch, terms = self.schema.encode(values)
        with SerialBlas(), np.errstate(over="ignore", invalid="ignore"):
            if self._periodic:
                turned, log_weights = zip(*self.turns(batch), strict=True)
                result = combine_derivatives([self.density.derivatives(x) for x in turned], np.array(log_weights))
            else:
                result = self.density.derivatives(batch)
        value, gradient, curvature = result.value + terms.sum(axis=1), result.gradient, result.curvature
        if len(self.schema.numbers) < len(self.numbers):
            has_number = [column.has_number for column in self.numbers.values()]
            gradient, curvature = np.zeros((2, len(values), len(self.numbers)))
            gradient[:, has_number], curvature[:, has_number] = result.gradient, result.curvature
            for at, (j, column) in enumerate(self.numbers.items()):
                if not column.has_number:
                    unseen = np.isnan(batch[:, self.schema.places[j, 1]]) & ~np.isnan(values[:, j])
                    gradient[unseen, at], curvature[unseen, at] = column.unseen_derivatives(values[unseen, j])
        undefined = ~np.isfinite(value)
        gradient[undefined] = curvature[undefined] = np.nan
        return Derivatives(value, gradient, curvature)

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """Complete rows, of values that their columns can hold."""
        out = np.empty((n, len(self.columns)))
        with SerialBlas():
            for rows in self.blocks(n):
                out[rows] = self.schema.decode(self.density.sample(len(out[rows]), rng))
        return out

    def one_number(self) -> str:
        """The name of its one numeric column; `InputError` if it has several, or none."""
        names = [self.columns[j] for j in self.numbers]
        if len(names) > 1:
            raise InputError(
                f"this question needs one column, and the model has {listed(names)}; choose one with `columns`"
            )
        if not names:
            raise InputError(f"the levels of {listed(self.columns)} have no order; ask for their density instead")
        return names[0]

    @cached_property
    def _distribution(self) -> ColumnDistribution:
        column, density = self.numbers[0], self.density
        with SerialBlas():
            if not column.n_states:
                return ColumnDistribution(column, np.ones((1, 1)), density.distribution())
            state = np.array([density.n_numbers])
            probabilities = np.exp(
                density.marginal(state).log_density(np.arange(column.n_states, dtype=float)[:, None])
            )
            rest = density.conditional(state, np.array([column.n_states - 1.0]))[0] if column.has_number else None
            return ColumnDistribution(column, probabilities[None], None if rest is None else rest.distribution())

    def cdf(self, x: Floats) -> Floats:
        """For one numeric column: the probability at or below each value, its whole step included."""
        return self._distribution.cdf(np.zeros(len(x), np.int64), x)

    def quantile(self, probabilities: Floats) -> Floats:
        """For one numeric column: the least value whose cdf reaches each probability."""
        return self._distribution.quantile(np.zeros(len(probabilities), np.int64), probabilities)

    def marginal(self, columns: Sequence[str]) -> "View":
        """The view of some of its columns, in that order."""
        if list(columns) == self.columns:
            return self
        schema, keep = self.schema.select([self.columns.index(name) for name in columns])
        return View(self.density.marginal(keep), schema, list(columns), self.given)

    def conditional(self, given: Mapping[str, float]) -> "View":
        """The view of its other columns, where the `given` ones have those values."""
        if not given:
            return self
        row = np.array([[given.get(name, np.nan) for name in self.columns]])
        batch, terms = self.schema.encode(row)
        for j in np.flatnonzero(terms[0] == -np.inf).tolist():
            lower, upper = self.numbers[j].bounds
            raise InputError(f"given {self.columns[j]!r} is {row[0, j]:g}; it must be within [{lower:g}, {upper:g}]")
        density, held = self.density, np.flatnonzero(~np.isnan(batch[0]))
        if len(held):
            turns = [x for x, log_weights in self.turns(batch) if log_weights[0] == 0]
            parts, evidences = zip(*(density.conditional(held, x[0, held]) for x in turns), strict=True)
            if max(evidences) == -np.inf:
                raise InputError(
                    f"the model's density is 0 at the given {listed(list(given))}; give values nearer the data"
                )
            density = Stack.of(parts, np.exp(np.array(evidences) - max(evidences)).tolist())
        rest = [j for j, name in enumerate(self.columns) if name not in given]
        schema, keep = self.schema.select(rest)
        if len(keep) < density.n_columns:  # a point mass has no number, and an unseen level no state
            density = density.marginal(np.searchsorted(self.density.others(held), keep))
        return View(density, schema, [self.columns[j] for j in rest], self.given | dict(given))

    @cached_property
    def smoothed(self) -> "View":
        """The same, with heaped columns blurred to a width at which their shape can be read."""
        heaped: Ints = np.flatnonzero([column.is_heaped for column in self.schema.numbers])
        return replace(self, density=self.density.smoothed(heaped))

    def thinned(self) -> "View":
        """Nearly the same, with fewer kernels if it has very many."""
        return replace(self, density=self.density.thinned())


def _from_table(part: Density, x: Floats) -> Floats:
    if not part.is_smooth:
        return part.log_density(x)
    values = part.curve.log_density(x[:, 0])
    unknown = np.flatnonzero(np.isnan(values))
    values[unknown] = part.log_density(x[unknown])
    return values

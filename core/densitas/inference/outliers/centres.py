"""A row's distance from the training rows, for which only the centres of small clusters are kept.

A density discounts a direction in which the rows happen to be sparse or skewed. Plain distance does not, so the two
catch different outliers.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.schema import NumberColumn, Schema
from densitas.stored import Stored

_ROWS_PER_CENTRE = 3  # the fewest at which none gives a row away. More would blur the distances
_NEAREST = 2  # centres whose distances are averaged: about as steady as five neighbours
_STRAY = 10  # times the range of the middle 98%: a value so far beyond it has no say in its column's scale
_FARTHEST = 1e100  # scales: a row's sum of squares is still a float
_BLOCK_PAIRS = 100_000  # of a row and a centre, whose distances fit in the L2 cache


@dataclass(frozen=True, eq=False)
class Centres(Stored, kind="centres"):
    """Centres over the numeric columns that do not wrap round, less `origins` and divided by `scales`.

    A centre and its cluster's variances give any row's mean squared distance from the cluster's rows.
    """

    columns: Ints
    origins: Floats
    scales: Floats
    points: Floats  # (centres, columns)
    variances: Floats  # (centres,): of each cluster, averaged over the columns

    @classmethod
    def scaled_to(cls, schema: Schema, values: Floats) -> Self | None:
        """With these rows' standard deviations, and one centre at their middle; None if no column has a distance."""
        found = []
        for j, column in enumerate(schema.columns):
            x = values[~np.isnan(values[:, j]), j]
            if isinstance(column, NumberColumn) and column.period is None and len(x) and np.ptp(x) > 0:
                low, middle, high = np.quantile(x, [0.01, 0.5, 0.99], method="nearest")
                reach = _STRAY * (high - low) or np.inf
                x = x[(low - reach <= x) & (x <= high + reach)] - middle
                found.append((j, middle, np.ptp(x) * (x / np.ptp(x)).std()))
        if not found:
            return None
        columns, origins, scales = np.array(found).T.copy()
        return cls(columns.astype(np.int64), origins, scales, np.zeros((1, len(columns))), np.zeros(1))

    def fitted(self, values: Floats, rng: np.random.Generator) -> Self:
        """With these rows in clusters: in random order, each row that is still free takes its nearest free ones.

        A blank counts as its column's middle value.
        """
        x = np.nan_to_num(self._scaled(values))[rng.permutation(len(values))]
        squares, clusters = (x**2).sum(axis=1) / 2, np.empty((len(x) // _ROWS_PER_CENTRE, _ROWS_PER_CENTRE), np.int64)
        free = (row for row in range(len(x)) if squares[row] < np.inf)
        for members, row in zip(clusters, free, strict=False):
            distances = squares - x @ x[row]  # but for a constant
            for place in range(_ROWS_PER_CENTRE):
                members[place] = nearest = distances.argmin() if place else row
                distances[nearest] = squares[nearest] = np.inf
        if not len(clusters):
            return self
        return replace(self, points=x[clusters].mean(axis=1), variances=x[clusters].var(axis=1).mean(axis=1))

    def _scaled(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray(((values[:, self.columns] - self.origins) / self.scales).clip(-_FARTHEST, _FARTHEST))

    @cached_property
    def _factors(self) -> Floats:
        """Times a row's (squares, cells, whether each is known), they give its squared distance from each cluster."""
        return np.vstack([np.ones(len(self.points)), -2 * self.points.T, self.points.T**2 + self.variances])

    def _squared_distances(self, x: Floats) -> Iterator[Floats]:
        """Over each row's observed cells, for a block of rows at a time."""
        step = max(_BLOCK_PAIRS // len(self.points), 1)
        for start in range(0, len(x), step):
            block = x[start : start + step]
            filled = np.nan_to_num(block)
            yield np.column_stack([(filled**2).sum(axis=1), filled, ~np.isnan(block)]) @ self._factors

    def squared_distance(self, values: Floats) -> Floats:
        """The square of each row's mean distance from its nearest clusters, over the cells that it has."""
        count, found = min(_NEAREST, len(self.points)), [np.empty(0)]
        for block in self._squared_distances(self._scaled(values)):
            rows, total = np.arange(len(block)), np.zeros(len(block))
            for _ in range(count):
                nearest = block.argmin(axis=1)
                total += np.sqrt(block[rows, nearest].clip(0))
                block[rows, nearest] = np.inf
            found.append((total / count) ** 2)
        return np.concatenate(found)

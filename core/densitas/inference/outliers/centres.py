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

ROWS_PER_CENTRE = 6  # on average. Fewer would leave many clusters too small to keep
_FEWEST_ROWS = 3  # under a centre, so that none gives a row away
_NEAREST = 2  # centres whose distances are averaged: about as steady as five neighbours
_STRAY = 10  # times the range of the middle 98%: a value so far beyond it has no say in its column's scale
_FARTHEST = 1e100  # scales: a row's sum of squares is still a float
_BLOCK_PAIRS = 100_000  # of a row and a centre, whose distances fit in the L2 cache


@dataclass(frozen=True, eq=False)
class Centres(Stored, kind="centres"):
    """k-means centres over the numeric columns that do not wrap round, less `origins` and divided by `scales`."""

    columns: Ints
    origins: Floats
    scales: Floats
    points: Floats  # (centres, columns)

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
        return cls(columns.astype(np.int64), origins, scales, np.zeros((1, len(columns))))

    def fitted(self, values: Floats, count: int, rng: np.random.Generator) -> Self:
        """With up to `count` centres among these rows, from two steps of k-means: more would not move the distances."""
        x = self._scaled(values)
        known, filled = ~np.isnan(x), np.nan_to_num(x)
        centres = replace(self, points=filled[rng.choice(len(x), min(max(count, 1), len(x)), replace=False)])
        for _ in range(2):
            labels = np.concatenate([block.argmin(axis=1) for block in centres._squared_distances(x)])
            sums, counts = np.zeros((2, *centres.points.shape))
            np.add.at(sums, labels, filled)
            np.add.at(counts, labels, known.astype(np.float64))
            is_shared = counts >= _FEWEST_ROWS
            points = np.where(is_shared, sums / counts.clip(1), 0)[is_shared.any(axis=1)]
            centres = replace(self, points=points) if len(points) else self
        return centres

    def _scaled(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray(((values[:, self.columns] - self.origins) / self.scales).clip(-_FARTHEST, _FARTHEST))

    @cached_property
    def _factors(self) -> Floats:
        """Times a row's (squares, cells, whether each is known), they give its squared distance from each centre."""
        return np.vstack([np.ones(len(self.points)), -2 * self.points.T, self.points.T**2])

    def _squared_distances(self, x: Floats) -> Iterator[Floats]:
        """Over each row's observed cells, for a block of rows at a time."""
        step = max(_BLOCK_PAIRS // len(self.points), 1)
        for start in range(0, len(x), step):
            block = x[start : start + step]
            filled = np.nan_to_num(block)
            yield np.column_stack([(filled**2).sum(axis=1), filled, ~np.isnan(block)]) @ self._factors

    def squared_distance(self, values: Floats) -> Floats:
        """The square of each row's mean distance from its nearest centres, over the cells that it has."""
        count, found = min(_NEAREST, len(self.points)), [np.empty(0)]
        for block in self._squared_distances(self._scaled(values)):
            rows, total = np.arange(len(block)), np.zeros(len(block))
            for _ in range(count):
                nearest = block.argmin(axis=1)
                total += np.sqrt(block[rows, nearest].clip(0))
                block[rows, nearest] = np.inf
            found.append((total / count) ** 2)
        return np.concatenate(found)

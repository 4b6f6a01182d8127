"""A row's distance from the training rows, for which only the centres of small clusters are kept.

A density discounts a direction in which the rows happen to be sparse or skewed. Plain distance does not, so the two
catch different outliers.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.schema import NumberColumn, Schema
from densitas.schema.number import FARTHEST
from densitas.stored import Stored

_ROWS_PER_CENTRE = 3  # the fewest at which none gives a row away. More would blur the distances
# A column's scale, in mean absolute deviations. Values further out count by their logarithm, so that one long tail, or
# one flag that is seldom set, does not drown the other columns.
_DEVIATIONS_PER_SCALE = 3
_STRAY = 10  # times the range of the middle 98%: a value further beyond it counts as that far in its column's scale
_BLOCK_PAIRS = 100_000  # of a row and a centre, whose distances fit in the L2 cache


@dataclass(frozen=True, eq=False)
class Centres(Stored, kind="centres"):
    """Centres over the numeric `columns` that do not wrap round, in which x is taken as asinh((x − origin) / scale).

    A centre and its cluster's variance give any row's mean squared distance from the cluster's rows.
    """

    columns: Ints
    origins: Floats
    scales: Floats
    points: Floats  # (centres, columns)
    variances: Floats  # (centres,): of each cluster, averaged over the columns

    @classmethod
    def scaled_to(cls, schema: Schema, values: Floats) -> Self | None:
        """With these rows' medians and scales, and one centre at the medians; None if no column has a distance."""
        found = []
        for j, column in enumerate(schema.columns):
            x = values[~np.isnan(values[:, j]), j]
            if isinstance(column, NumberColumn) and column.period is None and len(x) and np.ptp(x) > 0:
                low, median, high = np.quantile(x, [0.01, 0.5, 0.99], method="nearest")
                reach = _STRAY * (high - low) or np.inf
                deviations = np.abs(x.clip(low - reach, high + reach) - median)
                found.append((j, median, _DEVIATIONS_PER_SCALE * deviations.mean()))
        if not found:
            return None
        columns, origins, scales = np.array(found).T.copy()
        return cls(columns.astype(np.int64), origins, scales, np.zeros((1, len(columns))), np.zeros(1))

    def fitted(self, values: Floats) -> Self:
        """With these rows in clusters: each row that is still free takes its nearest free ones.

        The outermost rows choose first, or they would be left over, to make clusters that span the table. A blank
        counts as its column's median.
        """
        if len(values) < _ROWS_PER_CENTRE:
            return self
        x = np.nan_to_num(self._scaled(values))
        half_squares = (x**2).sum(axis=1) / 2  # made infinite once a row is taken
        free = (row for row in np.argsort(-half_squares, kind="stable") if half_squares[row] < np.inf)
        clusters = np.empty((len(x) // _ROWS_PER_CENTRE, _ROWS_PER_CENTRE), np.int64)
        for members, row in zip(clusters, free, strict=False):
            distances = half_squares - x @ x[row]  # half the squared distances, but for a constant
            for place in range(_ROWS_PER_CENTRE):
                members[place] = nearest = distances.argmin() if place else row
                distances[nearest] = half_squares[nearest] = np.inf
        return replace(self, points=x[clusters].mean(axis=1), variances=x[clusters].var(axis=1).mean(axis=1))

    def _scaled(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray(
                np.arcsinh(((values[:, self.columns] - self.origins) / self.scales).clip(-FARTHEST, FARTHEST))
            )

    @cached_property
    def _factors(self) -> Floats:
        """Times a row's (squares, cells, whether each is known), they give its squared distance from each cluster."""
        return np.vstack([np.ones(len(self.points)), -2 * self.points.T, self.points.T**2 + self.variances])

    def squared_distance(self, values: Floats) -> Floats:
        """Each row's mean squared distance from the rows of its nearest cluster, over the cells that it has."""
        x = self._scaled(values)
        filled = np.nan_to_num(x)
        terms = np.column_stack([(filled**2).sum(axis=1), filled, ~np.isnan(x)])
        blocks = np.array_split(terms, 1 + len(x) * len(self.points) // _BLOCK_PAIRS)
        return np.concatenate([(block @ self._factors).min(axis=1) for block in blocks]).clip(0)

"""How columns go together, to second order: the correlations of their normal scores and commonest levels, and what is
left of each when it is regressed on the others. It needs no density, so it is the same for every method."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.inference.drift.histograms import Histogram
from densitas.inference.drift.two_sample import POWERS, least_of, mean_test, power_sums
from densitas.stored import Stored

_MOST_FEATURES = 200  # time and space grow as their square
_ROWS_PER_FEATURE = 5  # at least, or the regressions would be mostly noise
_MOST_LEVELS, _RAREST_LEVEL = 6, 0.03  # of one category, that are features. A batch holds too few of any rarer level
_RIDGE = 1e-3  # of a feature's variance: it keeps an exact relation from making the regressions singular
_LEAST_RESIDUAL = 0.03  # of a feature's deviation. A finer scale would test the rounding of the normal scores
_FARTHEST_RESIDUAL = 2.5  # times the typical one: where a residual is clipped, so that a few wild rows do not rule
_RELATED = 0.1  # the least correlation, or partial correlation, at which one column's change may show in another


class RelationSums(NamedTuple):
    """Sums over some rows, for F features. Those of two sets of rows add."""

    products: Floats  # (POWERS, F, F): of the powers of each pair's product
    agreements: Floats  # (F, F): of that product's sign
    residuals: Floats  # (POWERS, 2·F): of the powers of each residual, and then of its square


@dataclass(frozen=True, eq=False)
class Relations(Stored, kind="relations"):
    """The training rows' relations. A *feature* is a number's normal score, or whether a category has one level.

    Attributes:
        columns, levels: Each feature's column; and its level, or −1 for a number.
        centres, scales: By which the features are standardised.
        regressions: (F + 1, F): times the features and a constant, it gives their residuals in typical residuals.
        products, agreements, residuals: The `RelationSums`, with each row's residuals from the other rows' regressions.
    """

    columns: Ints
    levels: Ints
    centres: Floats
    scales: Floats
    regressions: Floats
    products: Floats
    agreements: Floats
    residuals: Floats

    @classmethod
    def of(cls, histograms: Sequence[Histogram], among: Sequence[int], values: Floats, weights: Floats) -> Self | None:
        """The relations `among` some columns; None if there are too few columns or rows to have any."""
        size = weights.sum()
        columns, levels = _choose_features(histograms, among, min(_MOST_FEATURES, int(size / _ROWS_PER_FEATURE)))
        if len(set(columns.tolist())) < 2:
            return None
        raw = _features(histograms, columns, levels, values)
        count, first, second = power_sums(raw, weights)[:3]
        centres = first / np.maximum(count, 1e-300)
        scales = np.sqrt(np.maximum(second / np.maximum(count, 1e-300) - centres**2, 1e-6))
        features = (raw - centres) / scales
        regressions, residuals = _regress(_design(features), columns, weights)
        residuals[np.isnan(features)] = np.nan
        count, absolute = power_sums(np.abs(residuals), weights)[:2]
        typical = np.maximum(absolute / np.maximum(count, 1e-300), _LEAST_RESIDUAL)
        return cls(
            columns, levels, centres, scales, regressions / typical, *_sums(features, residuals / typical, weights)
        )

    def sums(self, histograms: Sequence[Histogram], values: Floats) -> RelationSums:
        """Those of a batch's rows."""
        features = (_features(histograms, self.columns, self.levels, values) - self.centres) / self.scales
        residuals = np.where(np.isnan(features), np.nan, _design(features) @ self.regressions)
        return _sums(features, residuals, np.ones(len(values)))

    def compare(self, batch: RelationSums, n_columns: int) -> tuple[Floats, Floats]:
        """For each column: the p-values of its correlations, its residuals' mean and their size, (n_columns, 3); and
        the most that its chance of being on the same side of its mean as another column has changed."""
        pairs = np.where(self._is_pair, mean_test(self.products, batch.products), np.nan)
        means, sizes = mean_test(self.residuals, batch.residuals).reshape(2, -1)
        gaps = np.abs(batch.agreements / batch.products[0].clip(1) - self.agreements / self.products[0].clip(1)) / 2
        gaps = np.where(np.isnan(pairs), 0, gaps)
        p_values, distances = np.full((n_columns, 3), np.nan), np.zeros(n_columns)
        for j in np.unique(self.columns):
            own = self.columns == j
            p_values[j], distances[j] = [least_of(tests[own]) for tests in (pairs, means, sizes)], gaps[own].max()
        return p_values, distances

    @cached_property
    def _is_pair(self) -> Bools:
        return np.asarray(self.columns[:, None] != self.columns)

    def related(self, n_columns: int) -> Bools:
        """(n_columns, n_columns): whether a change in one column may show in the other's tests."""
        slopes = self.regressions[:-1] / np.diag(self.regressions)
        strengths = np.maximum(np.abs(self.products[1] / self.products[0].clip(1)), np.sqrt(np.abs(slopes * slopes.T)))
        first, second = np.nonzero((strengths > _RELATED) & self._is_pair)
        related = np.zeros((n_columns, n_columns), bool)
        related[self.columns[first], self.columns[second]] = True
        return related


def _choose_features(histograms: Sequence[Histogram], among: Sequence[int], most: int) -> tuple[Ints, Ints]:
    """Each column's first feature comes before any column's second."""
    found = []
    for j in among:
        counts = histograms[j].counts[:-1]
        if histograms[j].edges is not None:
            found.append((0, j, -1))
            continue
        commonest = np.argsort(-counts, kind="stable")[: min(_MOST_LEVELS, np.count_nonzero(counts) - 1)]
        found += [(k, j, level) for k, level in enumerate(commonest) if counts[level] >= _RAREST_LEVEL * counts.sum()]
    _, columns, levels = np.array(sorted(found)[:most], np.int64).reshape(-1, 3).T.copy()
    return columns, levels


def _features(histograms: Sequence[Histogram], columns: Ints, levels: Ints, values: Floats) -> Floats:
    features = np.empty((len(values), len(columns)), order="F")
    for feature, j, level in zip(features.T, columns.tolist(), levels.tolist(), strict=True):
        x = values[:, j]
        feature[:] = histograms[j].normal_scores(x) if level < 0 else np.where(np.isnan(x), np.nan, x == level)
    return features


def _design(features: Floats) -> Floats:
    """With each blank at its mean, and a constant last."""
    return np.column_stack([np.nan_to_num(features), np.ones(len(features))])


def _regress(design: Floats, columns: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Ridge regressions of each feature on those of the other columns, all from one inverse.

    Returns the matrix that takes `design` to the residuals, and each row's leave-one-out residuals.
    """
    gram = (design.T * weights) @ design
    precision = np.linalg.inv(gram + (1 + _RIDGE * weights.sum()) * np.eye(len(gram)))
    projected = design @ precision
    leverages = np.einsum("ij,ij->i", projected, design)
    regressions, residuals = np.empty((len(gram), len(columns))), np.empty((len(design), len(columns)))
    for j in np.unique(columns):
        own = np.flatnonzero(columns == j)
        covariance = np.linalg.inv(precision[np.ix_(own, own)])
        regressions[:, own], fitted = precision[:, own] @ covariance, projected[:, own] @ covariance
        leverage = weights * (leverages - np.einsum("ij,ij->i", fitted, projected[:, own]))
        residuals[:, own] = fitted / (1 - leverage[:, None])
    return regressions, residuals


def _sums(features: Floats, residuals: Floats, weights: Floats) -> RelationSums:
    power, known = (~np.isnan(features)).astype(np.float64), np.nan_to_num(features)
    products = np.empty((POWERS, features.shape[1], features.shape[1]))
    for matrix in products:
        matrix[:] = (power.T * weights) @ power
        power *= known
    signs, clipped = np.sign(known), residuals.clip(-_FARTHEST_RESIDUAL, _FARTHEST_RESIDUAL)
    return RelationSums(products, (signs.T * weights) @ signs, power_sums(np.hstack([clipped, clipped**2]), weights))

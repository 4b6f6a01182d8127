"""How columns go together, to second order: the correlations of their normal scores and commonest levels, and what is
left of each when it is regressed on the others. It needs no density, so it is the same for every method."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.inference.drift.histograms import Histogram
from densitas.inference.drift.two_sample import POWERS, design_effects, least_of, mean_test, power_sums
from densitas.stored import Stored

_MOST_FEATURES = 200  # time and space grow as their square
_ROWS_PER_FEATURE = 5  # at least, or the regressions would be mostly noise
_MOST_LEVELS, _RAREST_LEVEL = 6, 0.03  # of one category, that are features. A batch holds too few of any rarer level
_RIDGE = 1e-3  # of a feature's variance: it keeps an exact relation from making the regressions singular
_LEAST_RESIDUAL = 0.03  # of a feature's deviation. A finer scale would test the rounding of the normal scores
_FARTHEST_RESIDUAL = 2.5  # times the typical one: where a residual is clipped, so that a few stray rows do not rule
_RELATED = 0.1  # the least correlation, or partial correlation, at which one column's change may show in another


class RelationSums(NamedTuple):
    """Sums over some rows, for F features. Those of two sets of rows add."""

    products: Floats  # (POWERS, F, F): of the powers of each pair's product
    signs: Floats  # (2, F, F): of that product's sign, and of the first feature's where the second is not blank
    residuals: Floats  # (POWERS, 2·F): of the powers of each residual, and then of its square


@dataclass(frozen=True, eq=False)
class Relations(Stored, kind="relations"):
    """The training rows' relations. A *feature* is a number's normal score, or whether a category has one level.

    Attributes:
        columns, levels: Each feature's column; and its level, or −1 for a number.
        centres, scales: By which the features are standardised.
        regressions: (F + 1, F): times the features and a constant, it gives their residuals in typical residuals.
        products, signs, residuals: The `RelationSums`, with each row's residuals from the other rows' regressions.
        residual_effects: The design effect of each residual, and then of its square.
    """

    columns: Ints
    levels: Ints
    centres: Floats
    scales: Floats
    regressions: Floats
    products: Floats
    signs: Floats
    residuals: Floats
    residual_effects: Floats

    @classmethod
    def of(
        cls, histograms: Sequence[Histogram], among: Sequence[int], values: Floats, weights: Floats, groups: Ints | None
    ) -> Self | None:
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
        residuals /= typical
        effects = design_effects(_residual_statistics(residuals), weights, groups)
        return cls(
            columns, levels, centres, scales, regressions / typical, *_sums(features, residuals, weights), effects
        )

    def sums(self, histograms: Sequence[Histogram], values: Floats) -> RelationSums:
        """Those of a batch's rows."""
        features = (_features(histograms, self.columns, self.levels, values) - self.centres) / self.scales
        residuals = np.where(np.isnan(features), np.nan, _design(features) @ self.regressions)
        return _sums(features, residuals, np.ones(len(values)))

    def compare_pairs(self, histograms: Sequence[Histogram], batch: RelationSums) -> tuple[Floats, Floats]:
        """For each column: the p-value of a change in any of its correlations, and the largest in `_agreement`."""
        # A product varies from group to group about as much as its two factors do, or less.
        roots = np.sqrt([histograms[j].design_effect for j in self.columns])
        tests = np.where(self._is_pair, mean_test(self.products, batch.products, np.outer(roots, roots)), np.nan)
        gaps = np.abs(_agreement(batch.products[0], batch.signs) - _agreement(self.products[0], self.signs))
        distances = np.zeros(len(histograms))
        np.maximum.at(distances, self.columns, np.where(np.isnan(tests), 0, gaps).max(axis=1))
        return self._least_by_column(tests, len(histograms)), distances

    def compare_residuals(self, batch: RelationSums, n_columns: int) -> Floats:
        """(n_columns, 2): the p-values of a change in the mean of each column's residuals, and in their size."""
        tests = mean_test(self.residuals, batch.residuals, self.residual_effects).reshape(2, -1)
        return np.column_stack([self._least_by_column(one, n_columns) for one in tests])

    def _least_by_column(self, p_values: Floats, n_columns: int) -> Floats:
        """From those of each feature. A column with no feature gets NaN."""
        return np.array([least_of(p_values[self.columns == j]) for j in range(n_columns)])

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
        commonest = histograms[j].commonest_levels(_MOST_LEVELS)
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
    is_known, known = (~np.isnan(features)).astype(np.float64), np.nan_to_num(features)
    power = is_known.copy()
    products = np.empty((POWERS, features.shape[1], features.shape[1]))
    for matrix in products:
        matrix[:] = (power.T * weights) @ power
        power *= known
    signs = np.sign(known)
    of_signs = np.array([(signs.T * weights) @ second for second in (signs, is_known)])
    return RelationSums(products, of_signs, power_sums(_residual_statistics(residuals), weights))


def _agreement(counts: Floats, signs: Floats) -> Floats:
    """Each pair's chance of being on the same side of their means, less what that would be if they were independent."""
    products, firsts = signs / counts.clip(1)
    return np.asarray((products - firsts * firsts.T) / 2)


def _residual_statistics(residuals: Floats) -> Floats:
    clipped = residuals.clip(-_FARTHEST_RESIDUAL, _FARTHEST_RESIDUAL)
    return np.hstack([clipped, clipped**2])

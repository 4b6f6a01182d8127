"""Keeping kernel estimates from collapsing on tied rows.

A transformed fit has its ties spread before any estimator sees them. With `transform: "none"` they are still there,
and a held-out row then rewards a spike on its twins. Where there are no such ties, all of this changes nothing.
"""

from dataclasses import replace

import numpy as np

from densitas.arrays import Floats
from densitas.schema.ties import places_in_cells
from densitas.selection.cross_validation import CrossValidator
from densitas.selection.rows import Rows, Stream

_LEAST_WIDTH = 0.5  # of a cell. Gaussians this wide on evenly spaced values sum to a level curve, within 1.5%


def least_widths(rows: Rows) -> Floats:
    """For each column, the standard deviation under which a kernel would be a spike."""
    return _LEAST_WIDTH * rows.source.resolutions


def at_least_resolved(covariance: Floats, rows: Rows) -> Floats:
    """The covariance; with the `least_widths` added, if in some direction it is thinner than they are."""
    floor, scales = np.diag(least_widths(rows) ** 2), np.sqrt(np.diag(covariance) + least_widths(rows) ** 2)
    is_resolved = np.linalg.eigvalsh((covariance - floor) / np.outer(scales, scales))[0] > 0
    return covariance if is_resolved else covariance + floor


def spread(rows: Rows) -> Rows:
    """The rows, with those at each value spaced evenly across its cell, in random order, and within the bounds."""
    x, rng = rows.x.copy(), rows.rng(Stream.TIES)
    for j in np.flatnonzero(rows.source.resolutions):
        order, places = places_in_cells(x[:, j], np.unique(x[:, j], return_counts=True)[1], rng)
        x[order, j] += rows.source.resolutions[j] * (places - 0.5)
    lower, upper = rows.source.schema.number_bounds.T
    return replace(rows, x=np.where((lower < x) & (x < upper), x, rows.x))


def with_held_out_rows_spread(cv: CrossValidator) -> CrossValidator:
    """The same folds, on which a candidate is scored across each held-out row's cell, and not at its centre."""
    if not cv.rows.source.resolutions.any():
        return cv
    return replace(cv, folds=[replace(fold, test=spread(fold.test)) for fold in cv.folds])

"""Columns that are exact linear functions of one another, so that the rows lie on a plane."""

import numpy as np

from densitas.arrays import Floats

_PAIRS = 1000  # of rows, at least: several times the columns, so that they span every direction that the rows do
_THINNEST = 1e-8  # variance across the plane, relative to that along it
_VARIED_SHARE = 0.05  # of the pairs must differ in a column, for it to be judged
_THICKNESS = 1e-3  # that is given to the plane, relative to a step between nearby values


def thicknesses(x: Floats) -> Floats:
    """For each collinear column, the noise that makes a density exist; 0 for the others.

    It looks at the directions between pairs of rows, which neither a stray row nor far-apart modes can dominate.
    Rows with a gap are passed over.
    """
    x = x[~gaps] if (gaps := np.isnan(x).any(axis=1)).any() else x
    n, d = x.shape
    if d < 2 or n <= d + 1:
        return np.zeros(d)
    first, second = np.random.default_rng(0).integers(n, size=(2, max(_PAIRS, 4 * d)))
    steps = x[first] - x[second]
    varied = np.flatnonzero((steps != 0).mean(0) > _VARIED_SHARE)
    scales = np.zeros(d)
    scales[varied] = [np.quantile(np.abs(column[column != 0]), 0.25) for column in steps.T[varied]]
    steps = steps[:, varied] / scales[varied]
    steps /= np.maximum(np.abs(steps).max(1, keepdims=True, initial=0), 1)
    eigenvalues, vectors = np.linalg.eigh(steps.T @ steps / len(steps))
    scales[varied] *= _THICKNESS * (np.abs(vectors[:, eigenvalues < _THINNEST]) > 1e-3).any(1)
    return scales

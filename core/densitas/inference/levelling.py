"""The shape of one column whose values are heaped, as money is at round sums and ages are at fives.

Such a column's density is a comb, which is right for scoring a row and useless to a reader.
"""

import numpy as np

from densitas.arrays import Floats
from densitas.densities.heaped import BLUR_PER_IQR
from densitas.densities.mixture import Mixture
from densitas.inference.view import View
from densitas.schema import NumberColumn, Schema

_QUANTILES = 2000  # that stand for the column: each holds a twentieth of what the slightest mode needs
_PROBES = 50  # values at which the density is compared with its smoothed self
_FEWEST_STEPS = 5  # in the interquartile range. With no more, each value is a feature of its own, and not a heap
_KERNEL_REACH = 4  # standard deviations, beyond which a kernel adds nothing
_NEIGHBOURHOOD = 0.5  # interquartile ranges to each side of a point mass, whose probability it is compared with


def heaps_among_masses(view: View) -> Floats:
    """The point masses of a view's one number that are only its tallest heaps.

    Those lie within its range, hold less than their neighbourhood does, and are not alone: a tip of 2 dollars is one,
    but a tip of 0 is not.
    """
    column = view.numbers[0]
    if not column.has_number or not len(column.masses):
        return np.empty(0)
    values = _quantiles(view)
    spread = _spread(column, values[values > column.extent[0]])
    distances = np.abs(values - column.masses[:, None])
    own, around = (distances == 0).sum(axis=1), ((distances > 0) & (distances <= _NEIGHBOURHOOD * spread)).sum(axis=1)
    heaps = column.masses[(own < around) & ~np.isin(column.masses, column.extent)]
    return heaps if column.is_heaped or len(heaps) > 1 else np.empty(0)


def is_comb(view: View) -> bool:
    """Whether the density of a view's one number has heaps to be levelled."""
    if not view.numbers[0].has_number:
        return False
    values = _quantiles(view)
    probes = values[:: _QUANTILES // _PROBES, None]
    is_changed = not np.allclose(view.log_density(probes), view.smoothed.log_density(probes))
    has_heaps = is_changed or len(heaps_among_masses(view))
    return bool(has_heaps and _spread(view.numbers[0], values[~np.isin(values, view.numbers[0].masses)]))


def levelled(view: View) -> View:
    """A view's one number, blurred as a kernel estimate over its own quantiles. True point masses stay narrow."""
    column, all_values = view.numbers[0], _quantiles(view)
    masses = np.setdiff1d(column.masses, heaps_among_masses(view))
    values, counts = np.unique(all_values, return_counts=True)
    widths = np.full(len(values), BLUR_PER_IQR * _spread(column, all_values[~np.isin(all_values, masses)]))
    is_mass = np.isin(values, masses)
    widths[is_mass] = column.mass_widths[np.searchsorted(column.masses, values[is_mass])] / np.sqrt(2 * np.pi)
    schema = Schema((NumberColumn(limits=column.extent, period=column.period),))
    centres = schema.encode(values[:, None])[0]
    kernels = np.column_stack([centres, widths, np.log(counts / counts.sum())])
    # What would be blurred past a limit is reflected back, or a peak at that limit would be lost.
    for limit in column.limits if column.period is None else ():
        near = kernels[: len(values)][~is_mass & (np.abs(values - limit) < _KERNEL_REACH * widths)]
        kernels = np.vstack([kernels, np.column_stack([2 * limit - near[:, 0], near[:, 1:]])])
    means, widths, log_weights = kernels.T.copy()
    blurred = Mixture(log_weights, means[:, None], widths[:, None, None], np.full(len(means), np.inf))
    return View(blurred, schema, view.columns)


def _quantiles(view: View) -> Floats:
    return view.quantile((np.arange(_QUANTILES) + 0.5) / _QUANTILES)


def _spread(column: NumberColumn, values: Floats) -> float:
    """The interquartile range; or 0, if that has too few steps for any of them to be a heap."""
    if column.period is not None:
        values = (values - column.period.cut) % column.period.length
    spread = float(np.ptp(np.quantile(values, [0.25, 0.75]))) if len(values) else 0.0
    return spread if column.steps is None or spread > _FEWEST_STEPS * column.steps.size else 0.0

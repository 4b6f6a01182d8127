"""Relations of any shape, as the density knows them: how often each column's cell fits its row badly."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from densitas.arrays import Floats
from densitas.densities.warp import Warp
from densitas.inference.drift.two_sample import mean_test, power_sums
from densitas.inference.surprise import surprises
from densitas.inference.view import View
from densitas.numerics.statistics import effective_size
from densitas.stored import Stored

MISFIT_LEVEL = 0.95  # the quantile of a column's held-out surprises at which a cell starts to be a misfit
_FULL_MISFIT = 3.0  # nats past that, at which it is wholly one: so a few wild rows do not rule
# The held-out rows met the folds' densities, and a batch meets the model's. This many nats of difference are let pass.
_SLACK = 0.1
_MOST_ROWS, _MOST_CELLS = 5000, 200_000  # of a batch that are scored: the held-out rows are seldom more


@dataclass(frozen=True, eq=False)
class Misfits(Stored, kind="misfits"):
    """The held-out rows' misfits, from 0 to 1 for each cell.

    Attributes:
        warp, screen: As for `surprises`.
        limits: For each column, the surprise at which a cell starts to be a misfit.
        sums: Each column's `power_sums`.
    """

    warp: Warp | None
    screen: float
    limits: Floats
    sums: Floats

    @classmethod
    def of(cls, warp: Warp | None, screen: float, limits: Floats, cells: Floats, weights: Floats) -> Self:
        """From the surprises of held-out rows' cells, and the rows' weights in any scale."""
        weights = weights * (effective_size(weights) / weights.sum())
        return cls(warp, screen, limits, power_sums(_misfits(cells - limits), weights))

    def compare(self, view: View, values: Floats) -> tuple[Floats, Floats]:
        """For each column: the p-value of there being more misfits in a batch, and how much their share has risen."""
        most = min(_MOST_ROWS, max(_MOST_CELLS // values.shape[1], 1))
        rows = np.random.default_rng(0).choice(len(values), most, replace=False) if len(values) > most else slice(None)
        cells = surprises(view, self.warp, values[rows], self.screen).cells
        assert cells is not None
        sums = power_sums(_misfits(cells - self.limits - _SLACK), np.ones(len(cells)))
        rise = sums[1] / sums[0].clip(1) - self.sums[1] / self.sums[0].clip(1)
        return mean_test(self.sums, sums, "greater"), rise.clip(0)


def _misfits(excess: Floats) -> Floats:
    return (excess / _FULL_MISFIT).clip(0, 1)

"""Relations of any shape, as the density knows them: how often each column's cell fits its row badly."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.warp import Warp
from densitas.inference.drift.two_sample import design_effects, mean_test, power_sums
from densitas.inference.surprise import BLOCK_CELLS, surprises
from densitas.inference.view import View
from densitas.numerics.statistics import effective_size
from densitas.schema.number import FARTHEST
from densitas.stored import Stored

MISFIT_LEVEL = 0.95  # the quantile of a column's held-out surprises at which a cell starts to be a misfit
_FULL_MISFIT = 3.0  # nats past that, at which it is wholly one: so a few stray rows do not rule
# A row that is unlike any other falls to the broadest component, in which even its sound cells fit worse than usual.
# So a cell is a misfit only if it is at least this share as far past its limit as the row's worst.
_SHARE_OF_WORST = 0.5
# The held-out rows met the folds' densities, and a batch meets the model's. This many nats of difference are let pass.
_SLACK = 0.1
_MOST_ROWS = 5000  # of a batch that are scored: the held-out rows are seldom more


@dataclass(frozen=True, eq=False)
class Misfits(Stored, kind="misfits"):
    """The held-out rows' misfits, from 0 to 1 for each cell.

    Attributes:
        warp, screen: As for `surprises`.
        limits: For each column, the surprise at which a cell starts to be a misfit.
        sums: Each column's `power_sums`.
        design_effects: Each column's.
    """

    warp: Warp | None
    screen: float
    limits: Floats
    sums: Floats
    design_effects: Floats

    @classmethod
    def of(
        cls,
        warp: Warp | None,
        screen: float,
        limits: Floats,
        cells: Floats,
        weights: Floats,
        groups: Ints | None,
    ) -> Self:
        """From the surprises of held-out rows' cells, the rows' weights in any scale, and their groups."""
        weights = weights * (effective_size(weights) / weights.sum())
        misfits = _misfits(cells - limits)
        return cls(warp, screen, limits, power_sums(misfits, weights), design_effects(misfits, weights, groups))

    def compare(self, view: View, values: Floats) -> tuple[Floats, Floats]:
        """For each column: the p-value of there being more misfits in a batch, and how much their share has risen."""
        most = min(_MOST_ROWS, max(BLOCK_CELLS // values.shape[1], 1))
        rows = np.random.default_rng(0).choice(len(values), most, replace=False) if len(values) > most else slice(None)
        cells = surprises(view, self.warp, values[rows].clip(-FARTHEST, FARTHEST), self.screen).cells
        assert cells is not None
        sums = power_sums(_misfits(cells - self.limits - _SLACK), np.ones(len(cells)))
        rise = sums[1] / sums[0].clip(1) - self.sums[1] / self.sums[0].clip(1)
        return mean_test(self.sums, sums, self.design_effects, alternative="greater"), rise.clip(0)


def _misfits(excess: Floats) -> Floats:
    is_outdone = excess < _SHARE_OF_WORST * np.fmax.reduce(excess, axis=1, keepdims=True)
    return np.where(is_outdone, 0, (excess / _FULL_MISFIT).clip(0, 1))

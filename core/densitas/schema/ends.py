"""Learning where a numeric column ends: its limits, its tails, and how far its last cells pass its bounds."""

from dataclasses import replace

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.schema.number import FARTHEST, NumberColumn
from densitas.schema.steps import Steps
from densitas.schema.support import Tail, natural_limits

FIRM_END = 4  # rows at the least or greatest value, which show that the column goes no farther


def with_support(column: NumberColumn, ordered: Floats, counts: Ints) -> NumberColumn:
    """With its limits and tails. `ordered` are the values that have a number, and `counts` their repeats."""
    natural, steps = natural_limits(ordered[0], ordered[-1]), column.steps
    tails, limits = [], []
    for side, sign in enumerate((-1, 1)):  # the lower end is the upper end of the negated values
        outward, bound, masses = (sign * ordered)[::sign], sign * column.bounds[side], sign * column.masses
        last, limit = outward[-1], sign * natural[side]
        if (masses > last).any():  # a cap, which nothing passes
            limit = min(limit, masses.max())
        if counts[-side] >= FIRM_END:
            limit = last
        # The density itself keeps to a bound, so its tail there needs no limit.
        tails.append(Tail.of(outward, np.inf if last < limit and limit >= bound else limit))
        limit = min(limit, bound)
        if steps is not None:
            # A point mass has its own rows, and a column that never reached 0 is taken to stay off it.
            inner = np.asarray(limit - steps.size / 2 if limit == 0 or limit in masses else limit)
            limit = max(float(steps.at_or_below(inner) if side else -steps.at_or_above(-inner)), last)
        limits.append(float(sign * limit) + 0.0)
    return replace(column, tails=(tails[0], tails[1]), limits=(limits[0], limits[1]))


def margins(bounds: tuple[float, float], steps: Steps | None, ends: Floats, widths: Floats) -> tuple[float, float]:
    """How far beyond each bound a cell reaches: the last step's, or a point mass's of `widths` at the `ends`."""
    lower, upper = (ends + np.array([-0.5, 0.5]) * widths).tolist()
    if steps is not None:
        limits = np.clip(bounds, -FARTHEST, FARTHEST)
        lower = min(lower, float(steps.at_or_above(limits[0])) - steps.size / 2)
        upper = max(upper, float(steps.at_or_below(limits[1])) + steps.size / 2)
    return max(bounds[0] - lower, 0.0), max(upper - bounds[1], 0.0)

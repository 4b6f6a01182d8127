"""Inverting many cdfs at once."""

from collections.abc import Callable

import numpy as np
from scipy.special import logit

from densitas.arrays import Floats, Ints

TOLERANCE = 1e-8  # in log-odds, and so as a share of the probability in the nearer tail
_MOST_LOG_ODDS = 40.0  # stands for a probability of 0 or 1. It is beyond any that a float can tell from 1
_ROUNDING = 4e-16  # of a cdf near 1, which can then come no nearer to a level
_FIRST_REACH, _REACH_GROWTH = 2.0, 4.0  # scales that a step may go, and the factor on that each time it is too few
_LEAST_END_SCALE = 0.02  # of the way between two ends, since few distributions are still uniform in their tails
_INTERPOLATING_STEPS = 12  # after these, a root is taken to be hard, and every other step bisects
_MOST_STEPS = _INTERPOLATING_STEPS + 2 * 64  # enough to bisect down to one float


def _halfway(low: Floats, high: Floats) -> Floats:
    """The float with as many floats on each side, so that bisection is quick across any range of magnitudes."""
    ranks = [np.abs(end).view(np.int64) * np.sign(end).astype(np.int64) for end in (low, high)]
    middle = (ranks[0] >> 1) + (ranks[1] >> 1) + (ranks[0] & ranks[1] & 1)
    return np.asarray(np.abs(middle).view(np.float64) * np.sign(middle))


def _log_odds(probabilities: Floats) -> Floats:
    return np.asarray(logit(probabilities.clip(0, 1)).clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS))


def solve_rising(
    cdf: Callable[[Ints, Floats], Floats], levels: Floats, guesses: Floats, scales: Floats, tolerance: float = TOLERANCE
) -> Floats:
    """For each level, the x at which `cdf(its place, x)` reaches it.

    It is the secant method on the cdf's log-odds, which are nearly a straight line, kept within a bracket. SciPy's
    `elementwise.find_root` needs the bracket first, and then takes several times as long over these cheap cdfs.

    Args:
        cdf, levels: What is to be solved.
        guesses: Where to start.
        scales: Roughly how far x moves for each unit of log-odds.
        tolerance: The error in log-odds from which one last step is taken, unchecked.
    """
    roots, at, targets = np.empty(len(levels)), np.arange(len(levels)), _log_odds(levels)
    tolerances = np.maximum(tolerance, _ROUNDING / (1 - levels + _ROUNDING))
    low, high = np.full(len(at), -np.inf), np.full(len(at), np.inf)
    x, reach = guesses, _FIRST_REACH * np.maximum(scales, np.spacing(np.abs(guesses)))
    last_x, last_error = x, np.ones(len(at))
    for step in range(_MOST_STEPS):
        error = _log_odds(cdf(at, x)) - targets[at]
        low, high = np.where(error < 0, x, low), np.where(error < 0, high, x)
        with np.errstate(all="ignore"):
            move = np.abs(error * (scales if step == 0 else (x - last_x) / (error - last_error)))
            is_far = ~(move < reach)
            following = x - np.copysign(np.where(is_far, reach, move), error)
            is_inside = (low < following) & (following < high)
            is_near = ~(np.abs(error) > tolerances[at])
            roots[at] = np.where(is_near, np.where(is_inside & ~is_far, following, x), high)
            going = np.flatnonzero(~is_near)
            if not len(going):
                break
            is_hard = step > _INTERPOLATING_STEPS and step % 2
            if len(lost := going if is_hard else going[~is_inside[going]]):
                middle = low[lost] / 2 + high[lost] / 2
                by_rank = _halfway(low[lost], high[lost])
                following[lost] = np.where(np.isfinite(middle) & (not is_hard), middle, by_rank)
                going = going[(low[going] < following[going]) & (following[going] < high[going])]
        reach = np.where(is_far, _REACH_GROWTH * reach, reach)
        at, low, high, reach = at[going], low[going], high[going], reach[going]
        x, last_x, last_error = following[going], x[going], error[going]
    return roots


def solve_between(cdf: Callable[[Ints, Floats], Floats], levels: Floats, low: float, high: float) -> Floats:
    """`solve_rising` for distributions that lie between two ends, starting as if they were uniform there."""
    scales = (high - low) * np.maximum(levels * (1 - levels), _LEAST_END_SCALE)
    return solve_rising(cdf, levels, low + (high - low) * levels, scales).clip(low, high)

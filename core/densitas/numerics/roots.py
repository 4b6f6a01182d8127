"""Inverting many cdfs at once."""

from collections.abc import Callable

import numpy as np
from scipy.special import logit

from densitas.arrays import Floats, Ints

_TOLERANCE = 1e-8  # in log-odds, and so as a share of the probability in the nearer tail
_MOST_LOG_ODDS = 40.0  # stands for a probability of 0 or 1. It is beyond any that a float can tell from 1
_INTERPOLATING_STEPS = 10  # after these, a root is taken to be hard, and every other step bisects
_MOST_STEPS = _INTERPOLATING_STEPS + 2 * 64  # enough to bisect down to one float


def _halfway(low: Floats, high: Floats) -> Floats:
    """The float with as many floats on each side, so that bisection is quick across any range of magnitudes."""
    ranks = [np.abs(end).view(np.int64) * np.sign(end).astype(np.int64) for end in (low, high)]
    middle = (ranks[0] >> 1) + (ranks[1] >> 1) + (ranks[0] & ranks[1] & 1)
    return np.asarray(np.abs(middle).view(np.float64) * np.sign(middle))


def _log_odds(probabilities: Floats) -> Floats:
    return np.asarray(logit(probabilities.clip(0, 1)).clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS))


def solve_rising(cdf: Callable[[Ints, Floats], Floats], levels: Floats, low: Floats, high: Floats) -> Floats:
    """For each level, the x between `low` and `high` at which `cdf(its place, x)` reaches it.

    It is the method of false position, with Anderson and Björck's damping of an end that stays put, on the cdf's
    log-odds, which are nearly a straight line. SciPy's `elementwise.find_root` does the same job at several times the
    cost of these cheap cdfs.
    """
    targets = _log_odds(levels)
    roots, at = high.copy(), np.flatnonzero(low < high)
    kept, last = low[at], high[at]
    kept_error, last_error = _log_odds(cdf(at, kept)) - targets[at], _log_odds(cdf(at, last)) - targets[at]
    for step in range(_MOST_STEPS):
        roots[at] = np.where(np.abs(kept_error) < np.abs(last_error), kept, last) if step == 0 else last
        going = np.abs(last_error) > _TOLERANCE
        going &= (kept_error * last_error < 0) & (np.nextafter(kept, last) != last)
        if not going.any():
            break
        at, kept, last = at[going], kept[going], last[going]
        kept_error, last_error = kept_error[going], last_error[going]
        if step > _INTERPOLATING_STEPS and step % 2:
            x = _halfway(kept, last)
        else:
            x = last + (kept - last) * (last_error / (last_error - kept_error))
        error = _log_odds(cdf(at, x)) - targets[at]
        crossed, damping = error * last_error < 0, 1 - error / last_error
        kept_error = np.where(crossed, last_error, kept_error * np.where(damping > 0, damping, 0.5))
        kept, last, last_error = np.where(crossed, last, kept), x, error
    return roots

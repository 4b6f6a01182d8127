"""Z in one or two columns, by Gauss–Legendre panels."""

import math
from functools import reduce

import numpy as np

from densitas.arrays import Floats
from densitas.densities.base import bump_landmarks
from densitas.densities.expansion import Expansion
from densitas.densities.mixture import Mixture
from densitas.densities.partition.nodes import BUDGET_NS, MOST_NODES, TOLERANCE, Nodes, Partition, share_of_work
from densitas.numerics.statistics import log_sum_exp

_ORDERS = (4, 6, 9, 14, 22, 34)  # of the rule on each panel, tried in turn until Z settles
_QUICK_NS = 2e8  # of work, to spend on digits beyond the tolerance
_SETTLED = 1e-8  # the change in log Z at which a model's has all the digits that are wanted
_MARGIN = 10  # by which the last change must be under the tolerance, since it only stands in for the error
_MOST_BASE_ERROR = 5e-3  # in log ∫ q₀, which should be 0, for the panels to have resolved q₀
# Beyond the last bump, each panel is this much wider than the one before. Student-t tails need more than Gaussian ones.
_TAIL_GROWTH, _STUDENT_TAIL_PANELS, _GAUSSIAN_TAIL_PANELS = 3.0, 9, 3


def _axis_rule(base: Mixture, f: Expansion, column: int, order: int) -> tuple[Floats, Floats]:
    """Nodes and weights on panels that follow the bumps of q₀ and f, and widen into the tails."""
    marks = np.union1d(base.landmarks(column), bump_landmarks(f.centres[:, column], f.width / 2))
    tail_panels = _STUDENT_TAIL_PANELS if np.isfinite(base.dofs).any() else _GAUSSIAN_TAIL_PANELS
    reach = np.diff(marks)[[0, -1], None] * _TAIL_GROWTH ** np.arange(tail_panels)
    marks = np.r_[marks[0] - reach[0, ::-1], marks, marks[-1] + reach[1]]
    nodes, weights = np.polynomial.legendre.leggauss(order)
    halves = np.diff(marks)[:, None] / 2
    return (marks[:-1, None] + halves * (1 + nodes)).ravel(), (halves * weights).ravel()


def quadrature_nodes(base: Mixture, f: Expansion, order: int, budget_ns: float = BUDGET_NS) -> Nodes | None:
    """The product rule's nodes. None if they would cost too much, or cannot resolve q₀, as when it is a thin ridge."""
    if base.n_numbers > 2:
        return None
    axes, weights = zip(*(_axis_rule(base, f, j, order) for j in range(base.n_numbers)), strict=True)
    if math.prod(map(len, axes)) > min(MOST_NODES, budget_ns / (base.cost + f.cost)):
        return None
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, base.n_numbers)
    nodes = Nodes(points, np.ravel(reduce(np.add.outer, map(np.log, weights))), base.log_density(points))
    return nodes if abs(log_sum_exp(nodes.log_base_masses)) < _MOST_BASE_ERROR else None


def by_quadrature(base: Mixture, f: Expansion, tolerance: float) -> Partition | None:
    """Raise the order until log Z settles; None if it does not. The last change stands for the error.

    Over a fitted q₀, sampling is already accurate, so it takes over where the panels would be many.
    """
    value = error = math.inf
    enough = tolerance / _MARGIN
    budget = (BUDGET_NS if len(base.means) == 1 else _QUICK_NS) * share_of_work(tolerance)
    for order in _ORDERS:
        nodes = quadrature_nodes(base, f, order, min(budget, _QUICK_NS) if error < enough else budget)
        if nodes is None:
            break
        log_masses = nodes.log_base_masses
        estimate = float(log_sum_exp(log_masses + f(nodes.points)) - log_sum_exp(log_masses))
        value, error = estimate, abs(estimate - value)
        if error < (_SETTLED if tolerance <= TOLERANCE else enough):
            break
    return Partition(value, error) if error < enough else None

"""What both ways of finding Z share: their points, their result, and their limits."""

from typing import NamedTuple

from densitas.arrays import Floats

TOLERANCE = 0.01  # on the standard error of a model's log Z
BUDGET_NS = 6e9  # of work on one Z at that tolerance, at most
MOST_NODES = 2_000_000  # which bounds the memory


class Partition(NamedTuple):
    """An estimate of log Z."""

    log_value: float
    standard_error: float


class Nodes(NamedTuple):
    """Points and weights, such that ∫ g ≈ Σ exp(log_volumes)·g(points)."""

    points: Floats
    log_volumes: Floats
    log_base: Floats  # log q₀ at each point

    @property
    def log_base_masses(self) -> Floats:
        """Each node's term in ∫ q₀."""
        return self.log_volumes + self.log_base


def share_of_work(tolerance: float) -> float:
    """What a looser `tolerance` costs, relative to `TOLERANCE`: an error falls as the root of the work."""
    return (TOLERANCE / tolerance) ** 2

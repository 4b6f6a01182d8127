"""The normaliser Z = ∫ q₀·exp(f): by quadrature in one or two columns, and by importance sampling above that."""

from densitas.densities.expansion import Expansion
from densitas.densities.mixture import Mixture
from densitas.densities.partition.nodes import TOLERANCE, Nodes, Partition
from densitas.densities.partition.quadrature import by_quadrature, quadrature_nodes
from densitas.densities.partition.sampling import Proposal, adapt, by_sampling, cover

__all__ = ["TOLERANCE", "Nodes", "Proposal", "adapt", "cover", "log_partition", "quadrature_nodes"]


def log_partition(base: Mixture, f: Expansion, tolerance: float = TOLERANCE) -> Partition:
    """Seeded. Within a budget of work, it aims for a standard error well under `tolerance`."""
    return by_quadrature(base, f, tolerance) or by_sampling(base, f, tolerance)

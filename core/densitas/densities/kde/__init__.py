"""Kernel density estimates, with a Gaussian kernel or a compact one."""

from densitas.densities.kde.base import KernelSum
from densitas.densities.kde.compact import CompactKernelDensity
from densitas.densities.kde.gaussian import LATTICE_ROWS, KernelDensity

__all__ = ["LATTICE_ROWS", "CompactKernelDensity", "KernelDensity", "KernelSum"]

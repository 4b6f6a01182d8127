"""The first search after an install has to compile. It says so, and shares the work with a second process."""

import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from densitas.densities.kde import KernelDensity
from densitas.densities.mixture import Mixture
from densitas.densities.states import StateTrees
from densitas.numerics import em
from densitas.numerics.states.tree import count_factors, fit_tree
from densitas.selection.cross_validation import Progress

_MANY_COMPONENTS = 64  # enough for a mixture to be weighed the quick way


@contextmanager
def compiling_notice(progress: Progress) -> Iterator[None]:
    """Around a search. While this process compiles EM, another fills the cache on disk with what comes after it."""
    if em.is_compiled():
        yield
        return
    logging.getLogger("densitas").warning("densitas is compiling its loops. This happens once, and takes half a minute")
    progress(0.0, "compiling")
    program = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as module; module.compile_queries()"
    quiet = subprocess.DEVNULL
    with subprocess.Popen([sys.executable, "-P", "-c", program], stdin=quiet, stdout=quiet, stderr=quiet) as other:
        try:
            yield
        finally:
            other.kill()


def compile_queries() -> None:
    """Compile the loops that score rows, in the order in which a default fit comes to them."""
    x, states = np.random.default_rng(0).random((_MANY_COMPONENTS, 2)), np.zeros((_MANY_COMPONENTS, 1), np.int64)
    few, many = Mixture.round(x[:2], np.ones(2), 5), Mixture.round(x, np.ones(2), 5)
    kernels = KernelDensity(x, np.eye(2), None, None)
    for density in (few, many, kernels):
        density.log_density(x)
    few.derivatives(x)
    kernels.derivatives(x)
    tree = fit_tree(states, np.ones(len(x)), np.array([2]), np.zeros((1, 1)))
    for mixture in (few, many):
        factors = np.ones((count_factors(tree.layout), len(mixture.means)))
        replace(mixture, states=StateTrees.of(tree, factors)).log_densities_without_each(np.column_stack([x, states]))

"""The first fit after an install has to compile. It says so, and shares the work with a second process."""

import logging
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache

import numpy as np

from densitas.densities.kde import KernelDensity
from densitas.densities.mixture import Mixture
from densitas.densities.states import StateTrees
from densitas.densities.warp import Warp
from densitas.machine import cpu_count
from densitas.numerics.compiled import when_compiling
from densitas.numerics.em.ahead import compile_m_step, compile_optional_steps
from densitas.numerics.kernel import kernel_matrices
from densitas.numerics.pieces import rising_spline
from densitas.numerics.states.tree import count_factors, fit_tree
from densitas.schema.number import NumberColumn
from densitas.schema.schema import Schema
from densitas.selection.cross_validation import Progress

_MANY_COMPONENTS = 64  # enough for a mixture to be weighed the quick way


@contextmanager
def compiling_notice(progress: Progress) -> Iterator[None]:
    """Around a fit. If it has to compile, another process fills the cache on disk with what it will need later."""
    fitter, has_begun = threading.current_thread(), False

    def begin() -> None:
        nonlocal has_begun
        if has_begun:
            return
        has_begun = True  # Numba compiles under a lock, so no other thread is here
        _warn_once()
        if cpu_count() > 1:
            with suppress(OSError):  # it only saves time
                stack.enter_context(_second_process())
        if threading.current_thread() is fitter:  # the callback may cancel the fit, by raising
            progress(0.0, "compiling")

    with ExitStack() as stack, when_compiling(begin):
        yield


@cache
def _warn_once() -> None:
    logging.getLogger("densitas").warning("densitas is compiling its loops. This happens once, and takes 10 to 20 s")


@contextmanager
def _second_process() -> Iterator[None]:
    path = [str(folder) for folder in sys.path]
    program = f"import sys; sys.path[:] = {path!r}; import {__name__} as module; module.compile_ahead()"
    quiet = subprocess.DEVNULL
    with subprocess.Popen([sys.executable, "-P", "-c", program], stdin=quiet, stdout=quiet, stderr=quiet) as process:
        try:
            yield
        finally:
            process.kill()


def compile_ahead() -> None:
    """Compile what a default fit needs, but for the loop of EM and its E step, which the fit itself starts with.

    What every table needs comes first. Beyond that, a fit's last needs come before its first, so that little is
    compiled twice.
    """
    compile_m_step()
    x, states = np.random.default_rng(0).random((_MANY_COMPONENTS, 2)), np.zeros((_MANY_COMPONENTS, 1), np.int64)
    few, many = Mixture.round(x[:2], np.ones(2), 5), Mixture.round(x, np.ones(2), 5)
    few.derivatives(np.full((1, 2), np.nan))
    Schema((NumberColumn(), NumberColumn())).encode(x)
    kernel_matrices(x, x, 1.0)
    KernelDensity(x, np.eye(2), None, None).log_density(x)
    unbounded = np.array([[-np.inf, np.inf, 1, 1, 1]])
    Warp.of(unbounded, [rising_spline(np.arange(4.0), np.exp)]).inverse(x)
    many.log_density(x)
    few.log_density(x)

    tree = fit_tree(states, np.ones(len(x)), np.array([2]), np.zeros((1, 1)))
    mixed = replace(few, states=StateTrees.of(tree, np.ones((count_factors(tree.layout), 2))))
    mixed.log_densities_without_each(np.column_stack([x, states]))
    mixed.log_density(np.full((1, 3), np.nan))
    compile_optional_steps(tree)

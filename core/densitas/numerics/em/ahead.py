"""Compiling the `on_demand` steps of EM without the loop around them, each by a call on the smallest table."""

import numpy as np

from densitas.arrays import Floats
from densitas.numerics.em.arrays import FULL, WORK_LINES, Components, Numbers, Pairs
from densitas.numerics.em.gaps import fill_gaps
from densitas.numerics.em.maximisation import maximise
from densitas.numerics.em.priors import nearest_components
from densitas.numerics.em.states import States, maximise_states, redraw_gaps
from densitas.numerics.em.sweeping import choose_probes, probe
from densitas.numerics.states.tree import Tree


def _one_row() -> tuple[Numbers, Pairs, Components, Floats]:
    """A table of one cell, its pair, its component, and room to work."""
    pairs = Pairs(np.arange(2), np.zeros(1, np.uint32), np.ones(1), np.ones(1))
    fit = Components(np.ones(1), np.ones(1), np.zeros((1, 1)), np.ones((1, 1, 1)))
    return Numbers.of(np.ones((1, 1)))[0], pairs, fit, np.ones((len(WORK_LINES), 1))


def compile_m_step() -> None:
    """The step that every table needs."""
    numbers, pairs, fit, work = _one_row()
    maximise(numbers, pairs, fit, FULL, np.ones(1), np.empty((0, 1, 1)), work, _one_row()[2])


def compile_optional_steps(tree: Tree) -> None:
    """Those for gaps, states or many rows, in the opposite order to EM's. Any `tree` will do."""
    (numbers, pairs, fit, work), rng, one = _one_row(), np.random.default_rng(0), np.ones(1)
    states = States.of(tree, np.zeros((1, len(tree.layout)), np.int64), 1, rng)
    owners, probes, joining = np.zeros(1, np.uint32), np.zeros(2, np.uint32), np.zeros(2, np.uint32)
    probe(numbers, states, pairs.rows, fit, 0, FULL, 1.0, np.ones(2), one, owners, probes, work, joining)
    choose_probes(pairs, rng, owners, probes)
    redraw_gaps(states, pairs, rng)
    maximise_states(states, pairs, False)
    fill_gaps(np.ones((1, 1)), pairs.rows, numbers, FULL, one, one, np.ones((1, 1)), work)
    nearest_components(fit)

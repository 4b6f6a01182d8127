import numba
import numpy as np

from densitas.densities.mixture_fitting import fit_mixture, states_of
from densitas.fitting.compiling import _warn_once, compiling_notice
from densitas.numerics.em import ahead
from densitas.numerics.em.arrays import prior_rows
from densitas.numerics.em.states import add_log_probabilities
from densitas.numerics.states.tree import fit_tree


def test_a_search_says_once_that_it_is_compiling_and_only_if_it_is(caplog):
    stages = []
    _warn_once.cache_clear()
    with compiling_notice(lambda _, stage: stages.append(stage)):
        assert not stages
        assert not caplog.messages
        for kind in (numba.int8, numba.int16):
            prior_rows.callee.compile((kind,))  # a form that is never on disk
    assert stages == ["compiling"]
    assert ["compiling" in message for message in caplog.messages] == [True]


def test_the_steps_that_are_compiled_ahead_are_those_that_em_calls():
    x, weights = np.array([[0, 0], [1, 1], [np.nan, 1], [2, np.nan]]), np.ones(4)
    tree = fit_tree(states_of(x, 1), weights, np.array([2]), np.zeros((1, 1)))
    ahead.compile_m_step()
    ahead.compile_optional_steps(tree)
    fit_mixture(x, weights, 2, np.random.default_rng(0), tree=tree)
    steps = ahead.maximise, ahead.maximise_states, ahead.fill_gaps, ahead.redraw_gaps, ahead.probe, ahead.choose_probes
    for step in (*steps, add_log_probabilities):
        assert len(step.signatures) == 1

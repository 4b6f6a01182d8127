"""Both ways of weighing a mixture, against SciPy's Student-t and sums over every state."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from densitas.densities.base import without
from densitas.densities.mixture import Mixture
from densitas.densities.predictions import only_column
from densitas.densities.states import StateTrees
from densitas.numerics.states import tree as trees

SIZES = np.array([2, 3, 15, 14])  # the last two have too many pairs for each to have a factor
EVERY_STATE = np.array(list(itertools.product(*map(range, SIZES))))
D = 3


def slow_state_probabilities(tree, factors):
    """(every combination of states, K)."""
    out = np.ones((len(EVERY_STATE), factors.shape[1]))
    for j, (parent, size, parent_size, shared, first, stride, *_) in enumerate(tree.layout):
        transitions = tree.transitions[shared : shared + parent_size * size].reshape(parent_size, size, 1)
        table = transitions * factors[first + stride * np.arange(parent_size)[:, None] + np.arange(size)]
        table /= table.sum(axis=1, keepdims=True)
        out *= table[EVERY_STATE[:, parent] if parent >= 0 else 0, EVERY_STATE[:, j]]
    return out


def make(size, dofs, seed=0, correlation=0.3):
    """A random mixture with two trees, and the probability of every combination of states in each component."""
    rng, parts, probabilities = np.random.default_rng(seed), [], []
    for half in (size // 2, size - size // 2):
        gains = rng.random((4, 4))
        gains[2, 3] = 9
        tree = trees.fit_tree(rng.integers(0, SIZES, (300, 4)), np.ones(300), SIZES, gains + gains.T)
        tree = tree._replace(transitions=rng.uniform(0.1, 1, len(tree.transitions)).astype("f4").astype(float))
        factors = rng.lognormal(size=(trees.count_factors(tree.layout), half)).astype("f4").astype(float)
        scales = np.tril(rng.normal(size=(half, D, D)) * correlation, -1) + np.eye(D) * rng.uniform(
            0.5, 1, (half, 1, D)
        )
        own_dofs = np.sort(rng.choice(np.array(dofs, float), half))
        weights, means = np.log(rng.dirichlet(np.ones(half))), rng.normal(size=(half, D))
        parts.append(Mixture(weights, means, scales, own_dofs, StateTrees.of(tree, factors)))
        probabilities.append(slow_state_probabilities(tree, factors))
    return Mixture.join(parts, [1, 2]), np.hstack(probabilities)


def slow_log_density(mixture, probabilities, x):
    terms = np.tile(mixture.log_weights, (len(x), 1))
    for seen in np.unique(~np.isnan(x[:, :D]), axis=0):
        rows = (~np.isnan(x[:, :D]) == seen).all(axis=1)
        for k in range(len(mixture.means) * seen.any()):
            scale = (mixture.factors[k] @ mixture.factors[k].T)[np.ix_(seen, seen)]
            terms[rows, k] += stats.multivariate_t(mixture.means[k, seen], scale, mixture.dofs[k]).logpdf(
                x[rows][:, :D][:, seen]
            )
    for i, states in enumerate(x[:, D:]):
        terms[i] += np.log(probabilities[((states == EVERY_STATE) | np.isnan(states)).all(axis=1)].sum(axis=0))
    return logsumexp(terms, axis=1)


def rows(n=200, seed=1):
    """A third complete, a third with the same gap, and a third with any gaps."""
    rng = np.random.default_rng(seed)
    x = np.column_stack([2 * rng.normal(size=(n, D)), rng.integers(0, SIZES, (n, 4))])
    x[::3, 1] = np.nan
    x[1::3][rng.random(x[1::3].shape) < 0.4] = np.nan
    return x


@pytest.fixture(
    scope="module",
    params=[(5, [3, np.inf], 0.3), (30, [1, 4.5, 10, 15, 150], 0.3), (30, [7], 0.0)],
    ids=["few", "many", "diagonal"],
)
def case(request):
    size, dofs, correlation = request.param
    return make(size, dofs, correlation=correlation)


def test_the_log_density_is_the_slow_sum_whatever_the_gaps(case):
    assert case[0].log_density(rows()) == pytest.approx(slow_log_density(*case, rows()), abs=1e-10)


def test_a_rows_answer_does_not_depend_on_its_batch(case):
    mixture, x = case[0], rows()
    alone = [mixture.log_density(row[None])[0] for row in x[:30]]
    assert mixture.log_density(x)[:30] == pytest.approx(alone, abs=1e-11)


def test_far_rows_and_far_components_lose_no_digits():
    mixture, probabilities = make(30, [150])
    x = rows(60) * np.r_[np.full(D, 1e6), np.ones(4)]
    assert mixture.log_density(x) == pytest.approx(slow_log_density(mixture, probabilities, x), rel=1e-12)
    means, x = mixture.means.copy(), rows(60)
    means[0] += 1e8
    x[:, :D] += 1e8
    mixture = replace(mixture, means=means)
    assert mixture.log_density(x) == pytest.approx(slow_log_density(mixture, probabilities, x), abs=1e-6)


def test_leaving_out_each_cell_is_the_log_density_with_that_gap(case):
    mixture, x = case[0], rows(30)
    expected = np.column_stack([mixture.log_density(without(x, j)) for j in range(x.shape[1])])
    assert mixture.log_densities_without_each(x) == pytest.approx(expected, abs=1e-9)


def test_derivatives_with_gaps_match_finite_differences(case):
    mixture, x, step = case[0], rows(30), 1e-4
    value, gradient, curvature = mixture.derivatives(x)
    for j, shift in enumerate(step * np.eye(x.shape[1])[:D]):
        ahead, behind = mixture.log_density(x + shift), mixture.log_density(x - shift)
        assert gradient[:, j] == pytest.approx((ahead - behind) / (2 * step), abs=1e-6)
        assert curvature[:, j] == pytest.approx((ahead - 2 * value + behind) / step**2, abs=1e-4)


def test_a_predicted_number_is_the_joint_over_the_evidence(case):
    mixture, x, step = case[0], rows(), 1e-3
    x[:, 0], every = 0.3, np.arange(len(x))
    distributions, evidence = mixture.predict_number(x, 0)
    assert evidence == pytest.approx(mixture.log_density(without(x, 0)), abs=1e-10)
    slopes = (distributions.cdf(every, x[:, 0] + step) - distributions.cdf(every, x[:, 0] - step)) / (2 * step)
    assert slopes == pytest.approx(np.exp(mixture.log_density(x) - evidence), abs=1e-3)


@pytest.mark.parametrize("column", [D, D + 3])
def test_a_predicted_state_is_the_joint_over_the_evidence(case, column):
    mixture, x = case[0], rows()
    _, states, evidence = mixture.predict_cells(without(x, column), only_column(x, column))
    for state, expected in enumerate(states[column].T):
        x[:, column] = state
        assert np.exp(mixture.log_density(x) - evidence) == pytest.approx(expected, abs=1e-10)


def test_cells_that_are_predicted_together_are_as_each_alone(case):
    mixture, x = case[0], rows(400)
    x[::4, [0, 2, D + 1]] = np.nan  # a common pattern, with several numbers
    x = x[np.isnan(x).any(axis=1)]
    wanted = np.isnan(x)
    wanted[(wanted.sum(axis=1) > 3) & (np.arange(len(x)) % 2 == 0), 1] = False  # gaps that are not asked for
    together = mixture.predict_cells(x, wanted)
    assert together.log_evidence == pytest.approx(slow_log_density(*case, x), abs=1e-10)
    assert [*together.numbers, *together.states] == list(range(x.shape[1]))
    for j, found in together.numbers.items():
        for place, row in list(enumerate(x[wanted[:, j]]))[::9]:
            given = np.flatnonzero(~np.isnan(row))
            alone = mixture.conditional(given, row[given])[0].marginal(np.searchsorted(mixture.others(given), [j]))
            terms = stats.t.cdf(0.4, alone.dofs, alone.means[:, 0], alone.factors[:, 0, 0])
            expected = terms @ np.exp(alone.log_weights)
            assert found.cdf(np.array([place]), np.array([0.4]))[0] == pytest.approx(expected, abs=2e-4)
    for j, probabilities in together.states.items():
        filled = x[wanted[:, j]]
        filled[:, j] = 1
        expected = np.exp(slow_log_density(*case, filled) - together.log_evidence[wanted[:, j]])
        assert probabilities[:, 1] == pytest.approx(expected, abs=1e-10)


def test_marginals_and_conditionals_agree_with_the_joint(case):
    mixture, x, keep, given = case[0], rows(), np.array([2, 0, D + 3, D]), np.array([1, D + 2])
    only = np.full(x.shape, np.nan)
    only[:, keep] = x[:, keep]
    assert mixture.marginal(keep).log_density(x[:, keep].copy()) == pytest.approx(mixture.log_density(only), abs=1e-10)
    x[:, given] = 0.7, 4
    conditional, evidence = mixture.conditional(given, x[0, given])
    assert conditional.log_density(np.delete(x, given, axis=1)) + evidence == pytest.approx(mixture.log_density(x))


def test_sampled_states_have_their_probabilities(case):
    mixture, probabilities = case
    drawn = mixture.sample(60_000, np.random.default_rng(0))[:, D:].astype(int)
    counts = np.bincount(np.ravel_multi_index(drawn.T, SIZES), minlength=len(EVERY_STATE))
    assert stats.chisquare(counts, len(drawn) * probabilities @ np.exp(mixture.log_weights)).pvalue > 0.001


@pytest.mark.parametrize("dof", [3.0, 12.0, np.inf])
def test_completions_follow_the_conditional(dof):
    rng = np.random.default_rng(0)
    factors = np.tril(rng.normal(size=(4, 6, 6)), -1) + np.eye(6)
    mixture = Mixture(np.log([0.1, 0.2, 0.3, 0.4]), rng.normal(size=(4, 6)), factors, np.full(4, dof))
    x = np.where(rng.random((5, 6)).argsort(axis=1) < 3, np.nan, mixture.sample(5, rng))
    completed, log_density = mixture.completions(x, 4000)
    assert log_density == pytest.approx(mixture.log_density(x))
    for row, draws in zip(x, completed.swapaxes(0, 1), strict=True):
        given, gaps = np.flatnonzero(~np.isnan(row)), np.flatnonzero(np.isnan(row))
        exact, direction = mixture.conditional(given, row[given])[0].sample(20_000, rng), rng.normal(size=3)
        assert (draws[:, given] == row[given]).all()
        assert stats.ks_2samp(draws[:, gaps] @ direction, exact @ direction).statistic < 0.03

import numpy as np
import pytest

from densitas.densities.expansion import Expansion
from densitas.densities.mixture import Mixture
from densitas.densities.tilt import Tilt


@pytest.mark.parametrize(("height", "thinness"), [(0.2, 0.01), (2.0, 0.6)], ids=["mild, on a ridge", "strong"])
def test_each_rows_prediction_is_its_conditional(height, thinness):
    rng, factors = np.random.default_rng(0), np.tile([[1, 0], [1, thinness]], (2, 1, 1))
    base = Mixture(np.log([0.4, 0.6]), np.array([[0.0, 0.0], [1.0, 2.0]]), factors, np.array([np.inf, 9]))
    tilt = Tilt.normalised(base, Expansion.of_kernels(rng.normal(size=(8, 2)), 0.6, height * rng.normal(size=8)))
    x, levels = np.array([[-1.0, 0.0], [0.7, 0.0]]), np.array([0.01, 0.3, 0.9])
    distributions, log_evidence = tilt.predict_number(x, 1)
    for row in range(2):
        conditional, evidence = tilt.conditional(np.array([0]), x[row, :1])
        quantiles = distributions.quantile(np.full(3, row), levels)
        assert conditional.distribution().cdf(np.zeros(3, int), quantiles) == pytest.approx(levels, abs=1e-3)
        assert distributions.cdf(np.full(3, row), quantiles) == pytest.approx(levels, abs=1e-6)
        assert log_evidence[row] == pytest.approx(evidence, abs=2e-3)


@pytest.mark.parametrize("height", [0.1, 0.4], ids=["slight", "mild"])
def test_a_marginal_of_several_columns_is_the_joint_averaged_over_the_rest(height):
    rng, keep = np.random.default_rng(0), np.arange(3)
    base = Mixture.round(rng.normal(size=(3, 4)), np.ones(4), 9)
    tilt = Tilt.normalised(base, Expansion.of_kernels(rng.normal(size=(12, 4)), 0.2, height * rng.normal(size=12)))
    x, rest = tilt.sample(20, rng)[:, keep].copy(), np.linspace(-30, 30, 601)
    joint = [np.exp(tilt.log_density(np.column_stack([np.tile(row, (len(rest), 1)), rest]))) for row in x]
    truth = np.log(np.trapezoid(joint, rest))
    error, base_error = (np.abs(one.marginal(keep).log_density(x) - truth).mean() for one in (tilt, base))
    assert error < 0.01 and error < base_error / 5

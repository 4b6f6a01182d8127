import numpy as np
import pytest
from scipy import stats

from densitas import FitError
from densitas.densities.curve import Curve
from densitas.densities.kde import KernelDensity
from densitas.densities.mixture import Mixture


def test_it_matches_a_kde_with_isolated_spikes():
    rng = np.random.default_rng(0)
    rows = rng.standard_cauchy(200)
    kde, points = KernelDensity(rows[:, None], np.array([[0.01]])), np.repeat(rows, 3) + rng.normal(0, 0.02, 600)
    curve = kde.curve
    assert curve.log_density(points) == pytest.approx(kde.log_density(points[:, None]), abs=1e-9)
    assert curve.cdf(np.zeros(600, int), points) == pytest.approx(
        stats.norm.cdf(points[:, None], rows, 0.01).mean(1), abs=1e-9
    )


@pytest.mark.parametrize("dof", [1, 4, np.inf])
def test_quantiles_are_right_far_into_the_tails(dof):
    curve = Mixture.round(np.array([[3.0]]), np.array([2.0]), dof).curve
    levels = np.array([1e-9, 1e-3, 0.4, 0.999999])
    assert curve.quantile(np.zeros(4, int), levels) == pytest.approx(stats.t.ppf(levels, dof, 3, 2), rel=1e-6)


def test_a_table_that_misses_some_mass_is_refused_and_not_renormalised():
    mixture = Mixture.round(np.array([[0.0], [1000.3]]), np.array([[1.0], [1e-6]]))
    whole = Curve.of(mixture.log_density, mixture.landmarks(0))
    assert whole.cdf(np.zeros(1, int), np.array([500.0])) == pytest.approx(0.5)
    with pytest.raises(FitError, match=r"holds a probability of 0\.5"):
        Curve.of(mixture.log_density, np.linspace(-4, 4, 5))

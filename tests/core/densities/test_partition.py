import numpy as np
import pytest
from scipy import integrate, stats

from densitas.densities.expansion import Expansion
from densitas.densities.mixture import Mixture
from densitas.densities.partition import log_partition


@pytest.mark.parametrize(("d", "height", "s"), [(1, 9, 50), (2, 12, 2), (3, 20, 30), (10, 40, 0.02), (20, 80, 0.01)])
def test_a_round_bump_matches_its_radial_integral(d, height, s):
    """From a narrow spike that holds most of the mass, to a tilt that q₀'s own samples would never find."""
    radii = np.linspace(0, 150, 600_001)
    truth = np.log(
        integrate.simpson(stats.chi.pdf(radii, d, scale=10) * np.exp(height * np.exp(-s * radii**2)), x=radii)
    )
    centres = np.r_[np.zeros((1, d)), np.random.default_rng(0).normal(size=(99, d))]
    f = Expansion.of_kernels(centres, s, np.r_[height, np.zeros(99)])
    value, error = log_partition(Mixture.round(np.zeros((1, d)), np.array([10.0])), f)
    assert error < 0.01
    assert value == pytest.approx(truth, abs=1e-5 if d <= 2 else 4 * error)

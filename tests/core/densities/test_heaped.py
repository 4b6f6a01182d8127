import numpy as np
import pytest

from densitas.densities.heaped import Heaped
from densitas.densities.mixture import Mixture
from densitas.densities.warp import Warp
from tests.core.shapes import quick


def fares(bounds):
    """Skewed, with a peak near 7, and mostly at whole numbers."""
    rng = np.random.default_rng(0)
    amounts = 2 + rng.lognormal(2.1, 0.7, 4000).clip(max=97)
    amounts = np.where(rng.random(4000) < 0.8, amounts.round(), amounts.round(1))
    return quick({"fare": amounts, "other": rng.normal(size=4000)}, 2, bounds=bounds)


@pytest.mark.parametrize("bounds", [{}, {"fare": [2, 99]}])
def test_smoothing_removes_the_heaps_and_keeps_the_shape(bounds):
    view = fares(bounds).view("fare")
    assert isinstance(view.density, Heaped)
    x = np.linspace(2, 99, 9701)
    log_density = view.smoothed.log_density(x[:, None])
    assert np.isfinite(log_density).all()
    assert np.abs(np.diff(log_density[(x > 3) & (x < 90)])).max() < 0.05
    assert x[log_density.argmax()] == pytest.approx(7, abs=1)
    between_heaps = np.arange(50, 9000, 100)
    assert np.cumsum(0.01 * np.exp(log_density))[between_heaps] == pytest.approx(view.cdf(x[between_heaps]), abs=0.03)


def test_the_part_of_the_shape_that_the_warp_holds_is_kept():
    """The latent density is broad and peaks at 50, but the heaps around 30 are the tallest."""
    values = np.arange(100.0)
    breaks = np.r_[-100, np.add.outer(values, [-0.05, 0.05]).ravel(), 200]
    heights = 0.3 + np.exp(-0.5 * ((values - 30) / 10) ** 2)
    rises = np.r_[100, np.column_stack([heights * 90 / heights.sum(), np.full(100, 0.1)]).ravel()[:-1], 100]
    pieces = np.pad(np.column_stack([np.cumsum(rises) - rises - 100, rises]), ((0, 0), (0, 3)))
    warp = Warp.of(np.array([[-np.inf, np.inf, 1, 1, 1]]), [(breaks, pieces)])
    density = Heaped(warp, Mixture.round(np.array([[50.0]]), np.array([40.0])))
    x, tallest = np.linspace(0, 99, 991), values[density.log_density(values[:, None]).argmax()]
    assert tallest < 35
    assert x[density.smoothed(np.array([0])).log_density(x[:, None]).argmax()] == pytest.approx(tallest, abs=1.5)

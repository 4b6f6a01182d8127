"""Samples, the cdf, quantiles and the density describe one distribution, the data's, however odd the column."""

import numpy as np
import pytest

import densitas

N = 300
# Each gives a column, the options that it needs, and its step if a sum over its steps is within reach.
COLUMNS = {
    "fill value": lambda r: (np.r_[np.full(30, 1e38), r.normal(20, 3, N)], {}, None),
    "rare fill value": lambda r: (np.r_[np.full(3, -3.4e38), r.normal(20, 3, N).round(1)], {}, 0.1),
    "fill value in a rating": lambda r: (np.r_[np.full(20, 1e38), r.integers(0, 5, N)], {}, 1),
    "p-values and zeros": lambda r: (np.r_[np.zeros(20), 10 ** -r.exponential(10, N)], {}, None),
    "negative magnitudes": lambda r: (-(10 ** r.uniform(-20, 20, N)), {}, None),
    "signed magnitudes": lambda r: (r.choice([-1, 1], N) * 10 ** r.uniform(-9, 9, N), {}, None),
    "far modes": lambda r: (r.normal(size=N) + 1e9 * (r.random(N) < 0.3), {}, None),
    "censored": lambda r: (r.normal(25, 20, N).clip(0, 50), {}, None),
    "large offset": lambda r: (1e15 + r.integers(0, 100, N), {}, 1),
    "thirds": lambda r: (r.poisson(90, N) / 3, {}, 1 / 3),
    "cents and zeros": lambda r: (np.where(r.random(N) < 0.7, 0, r.lognormal(1, 0.5, N).round(2)), {}, 0.01),
    "nearly all zeros": lambda r: (np.r_[np.zeros(N), r.lognormal(1, 0.5, 6).round(2)], {}, 0.01),
    "zeros amid the rest": lambda r: (np.where(r.random(N) < 0.3, 0, r.normal(0, 10, N).round()), {}, 1),
    "rating": lambda r: (r.integers(1, 6, N), {}, 1),
    "bounded count": lambda r: (r.geometric(0.08, N) - 1, {"bounds": {"x0": [0, None]}}, 1),
    "on both bounds": lambda r: (r.normal(50, 50, N).clip(0, 100).round(), {"bounds": {"x0": [0, 100]}}, 1),
    "hours": lambda r: (r.normal(23, 3, N).round() % 24, {"periods": {"x0": [0, 24]}}, 1),
    "calm winds": lambda r: (r.integers(360, size=N) * (r.random(N) < 0.6), {"periods": {"x0": [0, 360]}}, 1),
}
METHODS = ["auto", "mixture", "kde", "sme", "ame"]
# The whole matrix is slow, so the quick suite takes each column with one method in turn.
CASES = [
    pytest.param(column, method, marks=() if method == METHODS[1 + i % 4] else pytest.mark.system)
    for i, column in enumerate(COLUMNS)
    for method in METHODS
]


def shares_up_to(values, points):
    return np.searchsorted(np.sort(values), points, side="right") / len(values)


@pytest.mark.parametrize(("column", "method"), CASES)
def test_the_answers_agree(column, method):
    x, options, step = COLUMNS[column](np.random.default_rng(0))
    model = densitas.fit(x.astype(float), method, **options)
    samples, levels = model.sample(4000, seed=0)[:, 0], np.linspace(0.01, 0.99, 50)
    assert model.cdf(x) == pytest.approx(shares_up_to(x, x), abs=0.08)
    assert model.cdf(samples) == pytest.approx(shares_up_to(samples, samples), abs=0.03)
    assert x.min() < 0 or samples.min() >= 0
    assert np.isfinite(model.log_density(samples)).all()

    quantiles = model.quantile(levels)
    assert (model.cdf(quantiles) > levels - 1e-6).all()
    assert (np.searchsorted(np.sort(samples), quantiles) / 4000 < levels + 0.03).all()
    if step is None:
        points = np.setdiff1d(quantiles, x)
        widths = 1e-6 * np.minimum(np.abs(points), 1e3)
        # Floats must resolve both the step along the column and the rise of the cdf.
        is_resolved = (widths > 1e3 * np.spacing(np.abs(points))) & (widths * model.density(points) > 1e-13)
        points, widths = points[is_resolved], widths[is_resolved]
        slopes = (model.cdf(points + widths) - model.cdf(points - widths)) / (2 * widths)
        assert slopes == pytest.approx(model.density(points), rel=0.01, abs=0)
    else:
        every = np.sort(x)[N // 2] + step * np.arange(-1000, 3000)
        every = np.arange(*options["periods"]["x0"]) if "periods" in options else every
        assert np.abs(np.sin(np.pi * (samples[np.abs(samples) < 1e30] - every[0]) / step)).max() < 1e-6
        below = model.cdf([every[0] - step])
        assert below + np.cumsum(model.density(every) * step) == pytest.approx(model.cdf(every), abs=0.04)

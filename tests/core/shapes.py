"""Small models that the tests of grids, modes and plots share."""

from functools import cache

import numpy as np

import densitas


def bumps(centres, width=1.0, weights=None):
    """An exact mixture of round Gaussians."""
    return densitas.fit(np.array(centres, dtype=float), "kde", {"bandwidth": width}, weights=weights)


def quick(data, components=3, **options):
    """A mixture that is fitted with no search."""
    params = {"components": components, "covariance": "full", "warp": "power", "tries": 1}
    return densitas.fit(data, "mixture", params, **options)


def tips(rng, n):
    """Money: a third exactly 0, and of the rest a half rounded to a whole or a half dollar."""
    amounts = rng.lognormal(1, 0.5, n)
    amounts = np.where(rng.random(n) < 0.5, np.ceil(2 * amounts - 0.5) / 2, amounts.round(2))
    return np.where(rng.random(n) < 1 / 3, 0, amounts)


@cache
def rides():
    """A table with every kind of column."""
    rng, n = np.random.default_rng(0), 1500
    tip, km = tips(rng, n), rng.lognormal(1, 0.6, n)
    table = {
        "payment": np.where(tip > 0, "<card>", np.where(rng.random(n) < 0.8, "$cash$", "<card>")),
        "zone": np.array([f"zone {z}" for z in np.r_[np.arange(240) // 2, rng.zipf(1.5, n - 240) % 120]]),
        "riders": rng.choice([1, 2, 3, 6], n, p=[0.6, 0.2, 0.1, 0.1]),
        "tip": tip,
        "km": km,
        "minutes": (3 * km + rng.gamma(4, 2, n)).round(),
        "colour": np.where(km * rng.lognormal(0, 0.5, n) > 4, "green", "yellow"),
    }
    return quick({name: cells.tolist() for name, cells in table.items()}, 6)


_COLUMNS = {
    "zeros and cents": lambda r: np.r_[np.zeros(680), r.lognormal(3, 1, 320).round(2)],
    "zeros and floats": lambda r: np.r_[np.zeros(100), r.exponential(size=300)],
    "counts": lambda r: r.poisson(1.1, 1000),
    "ratings": lambda r: r.choice([1, 2, 3, 4, 5], 800, p=[0.25, 0.1, 0.1, 0.2, 0.35]),
    "tips": lambda r: tips(r, 3000),
    "fill value": lambda r: np.r_[np.full(50, 1e38), r.normal(20, 3, 450)],
    "many magnitudes": lambda r: 10 ** -r.exponential(10, 500),
    "large offset": lambda r: 1.7e18 + r.integers(0, 10**4, 500),
    "bearing": lambda r: r.normal(0, 30, 1000) % 360,
    "wind with calms": lambda r: np.r_[np.zeros(300), r.normal(300, 30, 700) % 360],
    "hour": lambda r: r.normal(23, 3, 1000).round() % 24,
}
_PERIODS = {"bearing": [0, 360], "wind with calms": [0, 360], "hour": [0, 24]}
ODD_COLUMNS = list(_COLUMNS)


@cache
def odd(name):
    """The model of one awkward column, which is called x."""
    periods = {"periods": {"x": _PERIODS[name]}} if name in _PERIODS else {}
    return quick({"x": _COLUMNS[name](np.random.default_rng(0))}, 1 if periods else 2, **periods)

"""No answer of an `auto` model gives back a training row, since its kernels sit on clusters."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import densitas
from densitas.densities.kde import KernelDensity
from densitas.estimators.clusters import cluster_means

RNG = np.random.default_rng(0)
X, ANGLES = RNG.normal(size=(60, 2)), np.linspace(0, 2 * np.pi, 500)
TABLES = {
    "distinct rows": (X, None),
    "each row five times": (X.repeat(5, axis=0), None),
    "copies in lower precision": (np.r_[X, X.astype("f4"), X.round(7)], None),
    "one row is half of the table": (np.r_[X, np.tile([4.0, 4.0], (60, 1))], None),
    "counts": (X, RNG.integers(1, 9, 60)),
    "uneven weights": (X, RNG.lognormal(0, 2, 60)),
    "three evenly spaced rows": (np.array([[1.5, 2.0], [2.5, 4.0], [3.5, 6.0]]), None),
    "six rows": (X[:6], None),
}


def nearest(found, rows):
    return cdist(found, rows).min()


def attack(model, bandwidth):
    """Where one kernel rules, x + score(x)·H is its centre."""
    far = np.concatenate([radius * np.c_[np.cos(ANGLES), np.sin(ANGLES)] for radius in (0.3, 0.7, 1, 1.5, 2, 10, 1000)])
    return far + model.score(far) * bandwidth**2


def test_the_attack_reads_the_rows_of_a_plain_estimate():
    model = densitas.fit(X, "kde", {"bandwidth": 0.01})
    assert model.holds_rows
    assert (cdist(attack(model, 0.01), X).min(axis=0) < 1e-6).mean() > 0.5


@pytest.mark.parametrize("table", TABLES)
def test_the_attack_finds_no_row_under_kernels_on_clusters(table):
    x, weights = TABLES[table]
    model = densitas.fit(x, "kde", {"bandwidth": 0.01, "cluster_size": 3}, weights=weights)
    assert not model.holds_rows
    assert nearest(attack(model, 0.01), x) > 1e-4


def centres_of(density):
    """Every point that a part of the density is centred on, and that its answers might therefore reveal."""
    if hasattr(density, "latent"):
        return density.warp.inverse(centres_of(density.latent))
    if hasattr(density, "members"):
        return np.concatenate([centres_of(member) for member in density.members])
    if hasattr(density, "base"):
        return np.r_[density.base.means, density.f.centres]
    return density.rows if isinstance(density, KernelDensity) else density.means.copy()


@pytest.mark.parametrize(
    ("table", "transform"),
    [("each row five times", "none"), ("copies in lower precision", "auto"), ("uneven weights", "auto")],
)
def test_no_kernel_entry_of_auto_is_centred_on_a_row(table, transform):
    """They seldom earn a weight, so each is made the whole model."""
    (x, weights), options = TABLES[table], {"transform": transform, "cv": {"folds": 2}}
    candidates = densitas.fit(x, weights=weights, **options).metrics().cv.candidates
    entries = [candidate for candidate in candidates if candidate.method != "mixture" and candidate.score is not None]
    assert entries
    for entry in entries:
        model = densitas.fit(x, entry.method, entry.params, weights=weights, **options)
        assert not model.holds_rows
        assert nearest(centres_of(model.view().density), x) > 1e-6


@pytest.mark.parametrize("x", [X[:6], X[:5].repeat(20, axis=0)], ids=["few rows", "few distinct rows"])
def test_auto_tries_no_kernels_on_a_tiny_table(x):
    model = densitas.fit(x, transform="none")
    assert {candidate.method for candidate in model.metrics().cv.candidates} == {"mixture"}
    assert not model.holds_rows


@pytest.mark.parametrize(("n", "size"), [(3, 3), (5, 3), (47, 3), (48, 3), (1000, 7)])
def test_every_cluster_has_rows_enough(n, size):
    x = np.random.default_rng(n).normal(size=(n, 3))
    means, shares = cluster_means(x, np.ones(n), size)
    assert size <= round(n * shares.min()) <= round(n * shares.max()) <= 2 * size
    assert shares @ means == pytest.approx(x.mean(axis=0), abs=0.1)


def test_two_distinct_rows_make_no_cluster():
    with pytest.raises(densitas.FitError, match="distinct rows"):
        densitas.fit(X[:2].repeat(9, axis=0), "kde", {"bandwidth": 1.0, "cluster_size": 3})

import numpy as np
import pytest
from scipy import ndimage

import densitas
from tests.core.shapes import bumps, odd, quick, rides


def two_clusters():
    rng = np.random.default_rng(0)
    return np.r_[rng.normal(0, 1, (280, 2)), rng.normal(7, 1, (120, 2))]


def points(modes):
    return np.array([mode.point for mode in modes])


def test_modes_come_highest_first_with_their_shares():
    model = bumps([[0, 0], [10, 0], [0, 12]], weights=[0.3, 0.5, 0.2])
    modes = model.modes()
    assert np.allclose(points(modes), [[10, 0], [0, 0], [0, 12]], atol=1e-6)
    assert [mode.mass for mode in modes] == pytest.approx([0.5, 0.3, 0.2], abs=0.05)
    assert [mode.density for mode in modes] == pytest.approx(np.array([0.5, 0.3, 0.2]) / (2 * np.pi))
    assert [mode.log_density for mode in modes] == pytest.approx(model.log_density(points(modes)))


@pytest.mark.parametrize("seed", range(8))
def test_modes_match_a_search_of_a_fine_grid(seed):
    model = bumps(np.random.default_rng(seed).uniform(0, 30, 10))
    x = np.linspace(-5, 35, 40_001)
    p = model.density(x)
    expected = []
    for peak in np.flatnonzero((p[1:-1] > p[:-2]) & (p[1:-1] >= p[2:])) + 1:
        sides = [side[: np.argmax(side > p[peak])].min() for side in (p[peak:], p[peak::-1]) if side.max() > p[peak]]
        if max(sides, default=0) < 0.9 * p[peak]:
            expected.append(x[peak])
    assert np.sort(points(model.modes())[:, 0]) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(("gap", "count"), [(2.2, 1), (2.8, 2)])
def test_a_shallow_dip_does_not_make_two_modes(gap, count):
    modes = bumps([0, gap]).modes()
    assert len(modes) == count and sum(mode.mass for mode in modes) == pytest.approx(1)


def test_a_slight_peak_needs_a_deeper_dip():
    model = bumps([0, 0.1, 4.2], weights=[1, 1, 0.06])
    p = model.density(np.linspace(2, 4.2, 100))
    assert 0.1 < 1 - p.min() / p[-1] < 0.33
    assert [mode.mass for mode in model.modes()] == [1]


def test_a_slight_bump_in_the_tail_is_left_out():
    assert len(bumps([0, 0.1, 20], weights=[1, 1, 0.004]).modes()) == 1


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (3600, 1.7e9)])
def test_units_and_offsets_change_nothing(scale, offset):
    centres = np.array([[0, 0], [1, 0.5], [6, 1], [1e5, 3]])
    plain, moved = bumps(centres).modes(), bumps(centres * scale + offset, scale).modes()
    order = [np.argsort(points(modes)[:, 0]) for modes in (plain, moved)]
    assert len(plain) == 3
    assert np.allclose((points(moved)[order[1]] - offset) / scale, points(plain)[order[0]], atol=1e-4)


@pytest.mark.parametrize("method", ["auto", "mixture", "sme", "ame"])
def test_every_method_finds_two_clusters(method):
    modes = densitas.fit(two_clusters(), method).modes()
    for centre, share in ((0, 0.7), (7, 0.3)):
        near = [mode.mass for mode in modes if np.allclose(mode.point, centre, atol=0.7)]
        assert sum(near) == pytest.approx(share, abs=0.06)
        assert len(near) == 1


def test_a_searched_kde_has_the_modes_that_flooding_a_fine_grid_finds():
    """Its bandwidth suits the density and not the slope, so a cluster may truly have several."""
    model, axis = densitas.fit(two_clusters(), "kde"), np.arange(-4, 11, 0.05)
    nodes = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1)
    p, modes = model.density(nodes.reshape(-1, 2)).reshape(nodes.shape[:2]), model.modes()

    def stands_out(peak, dip):
        islands = ndimage.label(p > (1 - dip) * p[peak], np.ones((3, 3)))[0]
        return p[islands == islands[peak]].max() == p[peak]

    peaks = [peak for peak in zip(*np.nonzero(p == ndimage.maximum_filter(p, 3)), strict=True) if p[peak] > p.max() / 4]
    distances = np.abs(np.array([nodes[peak] for peak in peaks])[:, None] - points(modes)).max(axis=2)
    for mode, distance in zip(modes, distances.T, strict=True):
        if mode.density > p.max() / 4:
            assert distance.min() < 0.05 and stands_out(peaks[distance.argmin()], 0.1)
    assert all(distance.min() < 0.05 for peak, distance in zip(peaks, distances, strict=True) if stands_out(peak, 0.5))
    assert sum(mode.mass for mode in modes if mode.point.sum() < 7) == pytest.approx(0.7, abs=0.06)


def test_a_mode_may_lie_at_a_bound():
    rows = np.random.default_rng(0).exponential(size=(1000, 2)) * [1, -1]
    top = densitas.fit(rows, "mixture", bounds={"x0": [0, None], "x1": [None, 0]}).modes()[0]
    assert 0 <= top.point[0] < 0.3 and -0.3 < top.point[1] <= 0 and np.isfinite(top.log_density)


def test_a_point_mass_is_a_mode():
    rows = np.r_[np.zeros(150), np.random.default_rng(0).normal(5, 1, 350)]
    spike, bump = densitas.fit(rows, "mixture").modes()
    assert spike.point[0] == 0 and spike.mass == pytest.approx(0.3, abs=0.05)
    assert abs(bump.point[0] - 5) < 0.5 and bump.mass == pytest.approx(0.7, abs=0.05)


@pytest.mark.parametrize(
    ("name", "places", "within", "masses"),
    [
        ("zeros and cents", [0, np.exp(2)], 2, [0.68, 0.32]),
        ("tips", [0, np.exp(0.75)], 0.3, [1 / 3, 2 / 3]),
        ("counts", [1], 0, [1]),
        ("ratings", [5, 1], 0, [0.65, 0.35]),
        ("hour", [23], 0, [1]),
    ],
)
def test_modes_are_values_that_the_column_holds(name, places, within, masses):
    modes = odd(name).modes()
    found = points(modes)[:, 0]
    assert found == pytest.approx(places, abs=within) and np.array_equal(found, found.round(2))
    assert [mode.mass for mode in modes] == pytest.approx(masses, abs=0.05)


def test_a_bearing_has_one_mode_at_north():
    (mode,) = odd("bearing").modes()
    assert min(mode.point[0], 360 - mode.point[0]) < 4 and mode.density == pytest.approx(0.0133, abs=0.001)


def test_calms_are_a_mode_apart_from_the_prevailing_wind():
    calm, wind = odd("wind with calms").modes()
    assert calm.point[0] == 0 and calm.mass == pytest.approx(0.3, abs=0.05) and abs(wind.point[0] - 300) < 5


def test_a_far_fill_value_hides_no_other_mode():
    rng = np.random.default_rng(0)
    rows = np.r_[np.full(100, 1e38), rng.normal(0, 1, 250), rng.normal(8, 1, 150)]
    model, sides = quick(rows, 2), np.linspace([-4, 4], [4, 12], 801).T
    tops = [side[model.density(side).argmax()] for side in sides]
    assert np.sort(points(model.modes())[:, 0]) == pytest.approx([*tops, 1e38], abs=0.01)


def test_the_categories_are_summed_out():
    model = rides()
    modes, numbers = model.modes(), model.description.number_names
    assert set(points(modes)[:, numbers.index("riders")]) <= {1, 2, 3, 6}
    assert [mode.log_density for mode in modes] == pytest.approx(model.log_density(points(modes), columns=numbers))
    assert sum(mode.mass for mode in modes if mode.point[numbers.index("tip")] == 0) == pytest.approx(1 / 3, abs=0.05)
    assert sum(mode.mass for mode in modes) > 0.95 and len(modes) <= 6


def test_categories_alone_have_no_peaks():
    with pytest.raises(densitas.InputError, match="no numeric column"):
        quick({"a": list("xyz" * 20), "b": list("pq" * 30)}).modes()


def test_long_thin_clusters_in_fifty_columns():
    rng = np.random.default_rng(0)
    mixing = np.linalg.qr(rng.normal(size=(50, 50)))[0] * np.geomspace(0.03, 1, 50)
    centres = np.repeat([np.zeros(50), np.full(50, 3.0)], [60, 40], axis=0) + 1e-9 * rng.normal(size=(100, 50))
    modes = densitas.fit(centres, "kde", {"bandwidth_matrix": mixing @ mixing.T}).modes()
    assert np.allclose(points(modes), [np.zeros(50), np.full(50, 3.0)], atol=1e-3)


def test_the_highest_peak_stands_for_a_host_of_small_ones():
    rows = np.random.default_rng(0).normal(size=(400, 20))
    (mode,) = bumps(rows, 0.1).modes()
    assert np.abs(rows - mode.point).max(axis=1).min() < 1e-6


def test_very_many_kernels_end_at_the_peaks_of_their_exact_sum():
    rng = np.random.default_rng(0)
    model = bumps(rng.normal(size=(40_000, 2)) + np.repeat([[0, 0], [5, 0]], [28_000, 12_000], axis=0), 0.5)
    modes = model.modes()
    assert [mode.mass for mode in modes] == pytest.approx([0.7, 0.3], abs=0.05)
    assert np.abs(model.score(points(modes))).max() < 1e-6

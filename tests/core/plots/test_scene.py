"""The numbers behind the pictures."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator
from scipy.signal import find_peaks

import densitas
from densitas.plots import Layout
from densitas.plots.panels import Bars, Curve
from densitas.plots.regions import MASSES, has_surface
from densitas.plots.scene import scene_of
from tests.core.shapes import ODD_COLUMNS, bumps, odd, quick, rides


def scene(model, columns=None, **layout):
    return scene_of(
        model.view(columns), model.description, model.summary.point_masses, model.sample_rows, Layout(**layout)
    )


def only_panel(model, columns=None, **layout):
    (panel,) = scene(model, columns, **layout).panels.values()
    return panel


def heights(regions, rows):
    surface = regions.surfaces[0]
    read = RegularGridInterpolator((surface.x, surface.y), surface.height, bounds_error=False, fill_value=-np.inf)
    return read(np.c_[regions.x.on_scale(rows[:, 0]), regions.y.on_scale(rows[:, 1])])


@pytest.mark.parametrize("name", ODD_COLUMNS)
def test_a_column_is_drawn_with_all_of_its_probability(name):
    panel = only_panel(odd(name))
    drawn = panel.probabilities.sum() if isinstance(panel, Bars) else np.trapezoid(panel.density, panel.places)
    drawn += sum(spike.probability for spike in getattr(panel.frame, "marked", []))
    beyond = np.isnan(panel.frame.place(odd(name).sample(4000, seed=1)[:, 0])).mean()
    assert beyond < 0.03 and drawn + beyond == pytest.approx(1, abs=0.01)


def test_whole_numbers_are_bars_of_their_probabilities():
    bars = only_panel(odd("counts"))
    assert bars.frame.labels[:3] == ["0", "1", "2"]
    assert np.cumsum(bars.probabilities) == pytest.approx(odd("counts").cdf(bars.frame.values))
    assert bars.row_shares[:4] == pytest.approx(np.bincount(odd("counts").sample_rows[:, 0].astype(int))[:4] / 1000)


def test_money_shows_its_shape_and_its_zeros():
    curve = only_panel(odd("tips"))
    (zero,) = curve.frame.marked
    assert zero.value == 0 and zero.probability == pytest.approx(1 / 3, abs=0.02)
    (peak,) = find_peaks(curve.density, prominence=0.02 * curve.density.max())[0]
    assert curve.places[peak] == pytest.approx(np.exp(0.75), abs=0.3)


def test_a_fill_value_is_set_aside():
    frame = only_panel(odd("fill value")).frame
    assert frame.limits[1] < 40 and [(spike.value, spike.is_aside) for spike in frame.marked] == [(1e38, True)]


def test_a_periodic_peak_is_not_cut_in_two():
    curve = only_panel(odd("bearing"))
    assert np.ptp(curve.places) == 360 and curve.density[[0, -1]].max() < curve.density.max() / 100


def test_a_log_axis_is_chosen_or_asked_for():
    assert only_panel(odd("many magnitudes")).frame.scale == "log"
    assert only_panel(odd("many magnitudes"), log=frozenset()).frame.scale == "linear"
    curve = only_panel(odd("zeros and cents"), log=frozenset("x"))
    assert curve.places[curve.density.argmax()] == pytest.approx(3 / np.log(10), abs=0.15)
    assert [spike.is_aside for spike in curve.frame.marked] == [True]


def test_a_range_is_kept_to_and_what_it_cuts_is_owned_up_to():
    shown = scene(rides(), ["km"], ranges={"km": (1, 4)})
    assert shown.frames[0].limits == (1, 4)
    (note,) = (note for note in shown.notes if "beyond the frame" in note)
    assert int(note.partition("%")[0]) == pytest.approx(100 - 100 * np.ptp(rides().cdf([1, 4], columns="km")), abs=1.5)


def test_a_heavy_tail_is_cut():
    shown = scene(densitas.fit(np.random.default_rng(0).standard_cauchy(1000), "kde", {"bandwidth": 0.3}))
    assert np.ptp(shown.frames[0].limits) < 60 and any("beyond the frame" in note for note in shown.notes)


def test_rounded_rows_make_no_comb():
    curve = only_panel(densitas.fit(np.repeat(np.arange(100.0), 20), "kde", {"bandwidth": 3.0}, transform="auto"))
    assert isinstance(curve, Curve)
    heights, edges = curve.histogram
    assert heights[(edges[:-1] > 0) & (edges[1:] < 99)] == pytest.approx(0.01, rel=0.3)


def test_many_levels_are_cut_to_the_commonest():
    bars = only_panel(rides(), ["zone"])
    assert len(bars.places) == 40 and bars.frame.levels_left_out == 80 and np.all(np.diff(bars.probabilities) <= 0)
    assert bars.probabilities == pytest.approx(rides().density({"zone": bars.frame.labels}, columns=["zone"]))


def test_two_columns_have_the_regions_of_grid_however_small_the_clusters():
    rng = np.random.default_rng(0)
    cities = np.repeat(rng.uniform([-170, -50], [170, 60], (40, 2)), 10, axis=0) + rng.normal(0, 0.5, (400, 2))
    model = bumps(cities, 0.6)
    regions, levels, rows = only_panel(model), model.grid(2, MASSES).levels, model.sample(3000, seed=1)
    assert np.exp(regions.levels) == pytest.approx(levels)
    margins = model.log_density(rows)[:, None] - np.log(levels)
    is_inside = heights(regions, rows)[:, None] >= regions.levels
    assert is_inside[margins > 0.3].mean() > 0.99 and is_inside[margins < -0.3].mean() < 0.01


@pytest.mark.parametrize(("width", "is_drawn_exactly"), [(0.05, False), (0.6, True)])
def test_heaps_that_levelling_leaves_as_teeth_are_not_drawn_exactly(width, is_drawn_exactly):
    model = bumps(np.arange(12.0), width)
    assert has_surface(model.view(), replace(scene(model).frames[0], is_comb=True)) == is_drawn_exactly


def test_a_corner_plots_regions_hold_their_mass():
    model = bumps(np.random.default_rng(0).normal(size=(300, 3)) @ [[1, 0.8, 0], [0, 0.6, 0], [0, 0, 5]], 0.4)
    regions = scene(model).panels[0, 1]
    is_inside = heights(regions, model.sample(5000, seed=1))[:, None] >= regions.levels
    assert is_inside.mean(axis=0) == pytest.approx(MASSES, abs=0.02)


@pytest.mark.parametrize(("count", "is_sample"), [(1000, False), (1500, True)])
def test_a_corner_plot_says_when_its_dots_are_a_sample(count, is_sample):
    model = bumps(np.random.default_rng(0).normal(size=(count, 3)), 0.4)
    assert any("a sample of" in note for note in scene(model).notes) == is_sample


def test_a_number_against_a_category_is_its_conditional_at_each_level():
    violins = only_panel(rides(), ["payment", "tip"])
    for level, quartiles, zeros in zip(
        violins.levels.labels, violins.quartiles, violins.spike_shares[:, 0], strict=True
    ):
        view = {"columns": ["tip"], "given": {"payment": level}}
        assert quartiles == pytest.approx(rides().quantile([0.25, 0.5, 0.75], **view), abs=0.1)
        assert zeros == pytest.approx(rides().cdf([0], **view)[0], abs=0.01)


def test_a_periodic_point_mass_is_found_at_each_level():
    rng = np.random.default_rng(0)
    wind = np.r_[np.zeros(100), rng.normal(300, 30, 200) % 360]
    violins = only_panel(quick({"wind": wind, "mast": ["a", "b"] * 150}, 1, periods={"wind": [0, 360]}))
    assert violins.number.marked[0].value == 360 and violins.spike_shares == pytest.approx(1 / 3, abs=0.04)


@cache
def shop():
    """Sales in the hours 9 to 11 and 14 to 16, of a number of items that the model holds as a list of values."""
    rng, n = np.random.default_rng(0), 600
    hours = 24 * rng.integers(0, 10, n) + rng.choice([9, 10, 11, 14, 15, 16], n)
    table = {
        "sold": np.datetime64("2024-01-01T00:30") + hours.astype("timedelta64[h]"),
        "items": rng.choice(16, n, p=np.tile([0.11, 0.015], 8)),
        "size": rng.normal(size=n),
    }
    return quick(table, 1)


def test_hours_with_no_rows_are_gaps():
    bars = only_panel(shop(), ["sold.hour"])
    assert bars.frame.labels == [str(hour) for hour in range(9, 17)]
    assert bars.probabilities == pytest.approx(bars.row_shares, abs=0.01) and not bars.probabilities[3:5].any()


def test_a_list_of_many_whole_values_is_still_drawn_as_a_number():
    assert not shop().view(["items"]).numbers[0].has_number
    bars, regions = only_panel(shop(), ["items"]), only_panel(shop(), ["items", "size"])
    assert np.cumsum(bars.probabilities) == pytest.approx(shop().cdf(np.arange(16.0), columns="items"))
    surface = regions.surfaces[0]
    cell = np.ptp(surface.x) / len(surface.x) * np.ptp(surface.y) / len(surface.y)
    assert np.exp(surface.height).sum() * cell == pytest.approx(1, abs=0.01)
    assert "too few values for a log scale: items" in scene(shop(), ["items"], log=frozenset(["items"])).notes


def test_levels_against_levels_have_the_shares_of_samples():
    table, rows = only_panel(rides(), ["riders", "payment"]), rides().sample(20_000, 1, columns=["riders", "payment"])
    shares = [[np.mean((rows[:, 0] == x) & (rows[:, 1] == y)) for y in table.y.labels] for x in table.x.values]
    assert table.probabilities == pytest.approx(np.array(shares), abs=0.01)


def test_a_very_wide_table_is_capped_and_pairs_what_is_related():
    rows = np.random.default_rng(0).normal(size=(300, 26))
    rows[:, 17] += rows[:, 3]
    shown = scene(quick(rows, 1))
    assert len(shown.frames) == 24 and "the first 24 of 26 columns" in shown.notes
    assert next(pair for pair in shown.panels if pair[0] != pair[1]) == (3, 17)

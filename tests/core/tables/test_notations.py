"""Cells as exports write them: durations, multipliers, limits, flags and other scripts' digits."""

import datetime

import numpy as np
import pandas as pd
import pytest

from densitas import InputError
from tests.core.tables.helpers import as_file, ask, columns_of, kinds_of, read, warnings_of, whole


@pytest.mark.parametrize(
    ("cells", "numbers", "unit", "warning"),
    [
        (["00:36:26", "1:32.251", "5:47"], [2186, 92.251, 347], "s", ""),
        (["5:47", "12:05"], [347, 725], "s", "minutes and seconds"),
        (["58.9", "1:02,5", "-0:30", "100:00:00"], [58.9, 62.5, -30, 360_000], "s", ""),
        (["1 day, 2:00:00", "0 days 00:00:05.5", "-1 days +23:00:00"], [93_600, 5.5, -3600], "s", ""),
        (["5:47 PM", "12:10 am"], [64_020, 600], "s", ""),
        (["1h 30m", "45m", "2 min 5 s", "PT1H", "P1DT0H0M2.5S"], [5400, 2700, 125, 3600, 86_402.5], "s", ""),
        (["35.58K", "1.2M", "3B", "950"], [35_580, 1.2e6, 3e9, 950], None, ""),
        (["+1:02.5", "350ms", "2m3s"], [62.5, 0.35, 123], "s", ""),
        (["$1.2m", "$3b", "$2.5 million"], [1.2e6, 3e9, 2.5e6], "$", ""),
        (["4.5 p", "3", "2 e"], [4.5, 3, 2], None, "2 flagged"),
        (["950", "1.1k"], [950, 1100], None, ""),
        (["$1.2M", "-$3.5M", "($2M)"], [1.2e6, -3.5e6, -2e6], "$", ""),
        (["1,5 K", "2,25 M"], [1500, 2.25e6], None, ""),
        (["1,5 s", "-2 s"], [1.5, -2], "s", ""),
        (["300K", "273.15K"], [300, 273.15], "K", ""),
        (["<1", "3", "< 0.01", "≤4", "2.5"], [0.5, 3, 0.005, 2, 2.5], None, "3 values, such as '<1' given only as a"),
        ([*map(str, range(10)), ">100"], [*range(10), 100], None, "limit"),
        (["<1%", "5%"], [0.005, 0.05], "%", "limit"),
        (["143.9#", "8.9*", "7", "6[1]", "5 (p)", "4 Provisional"], [143.9, 8.9, 7, 6, 5, 4], None, "5 flagged"),
        (["5.2E", "7 P", "*3", "~4", "6†", "2 (est.)", "1[a][b]", "8"], [5.2, 7, 3, 4, 6, 2, 1, 8], None, "7 flagged"),
        (["1.2K*", "3M"], [1200, 3e6], None, "1 flagged"),
        (["45s", "3 min", "2h", "500ms"], [45, 180, 7200, 0.5], "s", ""),
        (["1d 00:00:05", "1-00:00:06", "1.00:00:07", "1 hour, 5 minutes"], [86_405, 86_406, 86_407, 3900], "s", ""),
        (["12 µg/m3", "2.5 µg/m3"], [12, 2.5], "µg/m3", ""),
        (["−5e−1", "\u200e3", "'4"], [-0.5, 3, 4], None, ""),
        (["1.5*", "2.5**"], [1.5, 2.5], None, "flagged"),
        (["２３．９８", "－５", "１，２３４．５"], [23.98, -5, 1234.5], None, ""),
        (["٢٣٫٥", "۱۲"], [23.5, 12], None, ""),
    ],
    ids=lambda value: value[0] if isinstance(value, list) and isinstance(value[0], str) else "",
)
def test_each_notation_gives_its_numbers_in_fits_and_queries(cells, numbers, unit, warning):
    for data in (as_file(cells), as_file(cells, "\t"), {"v": cells}, "v\n" + "".join(f'"{c}"\n' for c in cells)):
        dataset = whole(data)
        assert columns_of(dataset)["v"] == pytest.approx(numbers, rel=1e-15)
        assert dataset.description.columns[0].unit == unit
        assert warning in warnings_of(dataset) if warning else not dataset.description.warnings
    for cell, number in zip(cells, numbers, strict=True):
        assert ask(dataset, [cell]).values[0, 0] == pytest.approx(number, rel=1e-15)


@pytest.mark.parametrize("cell", ["１，２３４", "١٬٢٣٤"])
def test_other_scripts_marks_of_thousands_are_never_decimal(cell):
    for data in (as_file([cell, "567"], ";"), as_file([cell, "567"], "\t"), {"v": [cell, "567"]}, f"v\n{cell}\n567\n"):
        dataset = read(data)
        assert (columns_of(dataset)["v"], dataset.description.warnings) == ([1234, 567], [])


def test_a_full_width_comma_in_a_cell_is_no_decimal_comma():
    cells = ["3", "１，２", "5"]
    for data in (as_file(cells, ";"), {"v": cells}):
        with pytest.raises(InputError, match="'1，2' is not a number"):
            read(data)


def test_typed_durations_are_the_same_seconds():
    spans = [datetime.timedelta(seconds=seconds) for seconds in (2186, 92.25, 90_000)]
    frame = pd.DataFrame({"v": spans})
    for data in ({"v": spans}, frame, frame.to_parquet(), frame.to_csv(), {"v": list(frame["v"].to_numpy())}):
        dataset = read(data)
        assert (columns_of(dataset), dataset.description.columns[0].unit) == ({"v": [2186, 92.25, 90_000]}, "s")


@pytest.mark.parametrize(
    "cells",
    [
        ["<=50K", ">50K"],
        ["<18", "18-65", ">65"],
        ["1", "2", ">2"],
        ["0", "1", "2", "3+"],
        ["1d", "7d", "3m"],
        ["9-10:30", "11-12:30"],
        ["12E", "14A", "3E", "7"],
        ["12B", "14K", "3A", "7"],
        ["1", "2", "3", "Don't know"],
    ],
    ids=" ".join,
)
def test_bands_and_codes_stay_labels(cells):
    dataset = whole(as_file(cells * 10))
    assert (kinds_of(dataset)["v"], sorted(dataset.description.columns[0].levels)) == ("category", sorted(cells))


def test_a_rare_clock_among_numbers_and_a_word_among_durations_are_strays():
    for cells in ([*map(str, range(30)), "12:30"], ["1:30", "2:45", "DNF"]):
        with pytest.raises(InputError, match=f"'{cells[-1]}' is not a number.*`missing`"):
            read({"v": cells})


@pytest.mark.parametrize("mark", [-9.99, -9, -1, -99.99, -888])
def test_a_lone_negative_value_is_pointed_out(mark):
    values = np.random.default_rng(0).lognormal(size=200).round(2)
    values[::4] = mark
    assert f"set `missing` to {mark}" in warnings_of(read(values))


def test_the_lowest_step_of_a_scale_is_not():
    assert not read(np.random.default_rng(0).integers(-1, 9, 200)).description.warnings


def test_a_limit_on_nearly_every_row_or_after_a_number_is_still_a_limit():
    assert columns_of(whole({"v": ["<0.1"] * 30 + ["0.7"]}))["v"] == [0.05] * 30 + [0.7]
    assert columns_of(whole({"v": [*map(str, range(0, 30, 2)), "30+"]}))["v"] == list(range(0, 31, 2))


@pytest.mark.parametrize("cell", ["<LOD", "BDL", "trace"])
def test_the_advice_for_an_unstated_limit_does_not_drop_the_lowest_values(cell):
    with pytest.raises(InputError, match="write the limit") as error:
        read({"v": ["1.5", "2.5", cell]})
    assert "`missing`" not in str(error.value)


def test_a_column_of_mixed_units_is_left_out_with_that_cause():
    dataset = whole(as_file([f"{size} {'KB' if size % 2 else 'MB'}" for size in range(30)]))
    assert "mixes 'MB', 'KB'" in warnings_of(dataset)

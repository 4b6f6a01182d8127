"""The hour and the weekday of a timestamp, as categories."""

from typing import NamedTuple

import numpy as np

from densitas.arrays import Floats
from densitas.tables.cells import Cells

HOUR, DAY = 3600, 86_400
_FEWEST_TURNS = 3  # with fewer, a level stands for one stretch of time, and says nothing of the next


class Cycle(NamedTuple):
    """A part of a timestamp that comes round again: each of `levels` lasts `step` seconds."""

    levels: list[str]
    step: int
    first: int  # the level at the start of 1970

    def codes(self, cells: Cells, seconds: Floats) -> Floats:
        """The level of each of `cells`, whose `local_times` are `seconds`. A plain date has no hour, and gets NaN."""
        from densitas.tables.times import plain_dates

        codes = _remainder(np.floor(seconds / self.step) + self.first, len(self.levels))
        if self.step < DAY:
            codes[plain_dates(cells, seconds)] = np.nan
        return codes

    def level(self, seconds: float) -> str:
        """The level of one time, given in seconds since 1970."""
        return self.levels[(int(seconds // self.step) + self.first) % len(self.levels)]

    def is_covered(self, seconds: Floats) -> bool:
        """Whether the times fall in several turns of the cycle, counted from the earliest."""
        turns = np.floor((seconds[~np.isnan(seconds)] - np.nanmin(seconds)) / (self.step * len(self.levels)))
        return len(np.unique(turns)) >= _FEWEST_TURNS


CYCLES = {
    "hour": Cycle([str(hour) for hour in range(24)], HOUR, 0),
    "weekday": Cycle(["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"], DAY, 3),
}


def cycle_of(name: str) -> Cycle:
    """The cycle of a modelled column called NAME.hour or NAME.weekday."""
    return CYCLES[name.rpartition(".")[2]]


def local_times(cells: Cells) -> Floats:
    """A column of dates as seconds since 1970, on the clock as it was written."""
    from densitas.tables.times import read_times

    return read_times(cells)


def has_time_of_day(seconds: Floats) -> bool:
    """Whether these are more than dates. Midnight in another zone, or noon on every row, is only a date."""
    clock = _remainder(seconds[~np.isnan(seconds)], DAY)
    return bool(len(clock) and clock.min() < clock.max())


def _remainder(values: Floats, period: int) -> Floats:
    """`values % period`, which NumPy takes several times as long over."""
    return np.asarray(values - period * np.floor(values / period))

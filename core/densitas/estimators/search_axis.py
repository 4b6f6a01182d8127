"""The values that a search tries for one positive parameter."""

import numpy as np


class SearchAxis:
    """The values tried for one parameter: those given, or a geometric grid that grows while the best is on its edge."""

    def __init__(self, given: float | list[float] | None, centre: float, ratio: float, reach: int) -> None:
        self.ratio = ratio if given is None else None
        searched = centre * ratio ** np.arange(-reach, reach + 1)
        self.values: list[float] = sorted(set(np.atleast_1d(searched if given is None else given).tolist()))

    def extend(self, chosen: float, count: int, floor: float = 0.0) -> list[float]:
        """Add and return `count` values beyond `chosen`, if it is on an edge."""
        if self.ratio is None or self.values[0] < chosen < self.values[-1]:
            return []
        step = self.ratio if chosen == self.values[-1] else 1 / self.ratio
        added = [value for i in range(1, count + 1) if (value := chosen * step**i) >= floor]
        self.values = sorted(self.values + added)
        return added

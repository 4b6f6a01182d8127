"""The answers that are more than one array. A local model and the client return the same types."""

from dataclasses import dataclass

from densitas.arrays import Bools, Floats


@dataclass(frozen=True)
class Outliers:
    """One entry per row. A row with a missing value has NaN for both figures, and is not flagged."""

    outlier_score: Floats
    p_value: Floats
    is_outlier: Bools
    strange_columns: list[list[str]]  # the columns to blame, worst first; empty unless the row is flagged


@dataclass(frozen=True)
class Grid:
    """The density on a grid over one or two columns.

    `density[i]` is at `axes[0][i]`, and `density[i, j]` is at `(axes[0][i], axes[1][j])`. Each axis ascends, but its
    steps need not be equal. The region where the density is at least `levels[k]` holds `mass[k]` of the probability.
    """

    columns: list[str]
    axes: list[Floats]
    density: Floats
    mass: Floats
    levels: Floats


@dataclass(frozen=True)
class Mode:
    """A peak of the density."""

    point: Floats
    log_density: float
    density: float
    mass: float  # the share of the probability that climbs to this peak

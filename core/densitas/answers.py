"""The answers that are more than one array. A local model and the client return the same types."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from densitas.arrays import Bools, Floats


@dataclass(frozen=True)
class Outliers:
    """How strange each row is. A row is judged by the cells that it has; one with none gets NaN, and is not flagged.

    Attributes:
        outlier_score: Higher is stranger. Use it to rank rows.
        p_value: The share of ordinary rows that are at least as strange.
        is_outlier: Whether `p_value` is at most the rate that was asked for.
        strange_columns: The columns to blame, worst first. It is empty for a row that is not flagged.
    """

    outlier_score: Floats
    p_value: Floats
    is_outlier: Bools
    strange_columns: list[list[str]]


@dataclass(frozen=True)
class ColumnDrift:
    """How one column of a batch differs from the training rows': in its values, levels or blanks, or in its relations.

    Its `p_value` allows for the number of columns, and its `distance` is as `Drift` has it.
    """

    name: str
    drifted: bool
    p_value: float
    distance: float


@dataclass(frozen=True)
class Drift:
    """Whether a batch still looks like the training rows.

    Attributes:
        drifted: Whether `p_value` is at most the rate that was asked for. If so, some column has drifted too.
        p_value: The share of unchanged batches that differ at least as much.
        distance: From 0 to 1: the largest change in the share of the rows of some kind, such as those below a value.
            It does not grow with the batch. Chance alone gives about 1/√n.
        columns: The same for each column that the batch has, in the model's order.
    """

    drifted: bool
    p_value: float
    distance: float
    columns: list[ColumnDrift]


@dataclass(frozen=True)
class Grid:
    """The density on a grid over one or two columns.

    Attributes:
        columns: The name of each axis.
        axes: Values that each column can hold: ascending numbers, whose steps need not be equal, or a category's
            levels, as strings.
        density: `density[i]` is at `axes[0][i]`, and `density[i, j]` is at `(axes[0][i], axes[1][j])`.
        mass, levels: The region where the density is at least `levels[k]` is the smallest that holds `mass[k]`.
        weights: For each axis, the width that each point stands for, so that `weights[0] @ density`, or
            `weights[0] @ density @ weights[1]`, is the probability that the grid covers. The list is empty if that
            sum would be over 0.05 out, as across a ridge thinner than a step; a larger `size` may then give it.
    """

    columns: list[str]
    axes: list[NDArray[Any]]
    density: Floats
    mass: Floats
    levels: Floats
    weights: list[Floats] = field(default_factory=list)


@dataclass(frozen=True)
class Mode:
    """A peak of the numeric columns' density, with any categories summed out.

    Attributes:
        point: Its value in each numeric column, in the model's order.
        log_density, density: The height of the peak.
        mass: The share of the probability that climbs to it.
    """

    point: Floats
    log_density: float
    density: float
    mass: float


@dataclass(frozen=True)
class Prediction:
    """The distribution of one column in each of n rows, given the row's other cells.

    Attributes:
        column: The column's name.
        prediction: The median; or for a category, the likeliest level, as a string.
        probabilities, quantiles: For a number: p probabilities, and each row's quantiles at them, (n, p).
        levels, level_probabilities: For a category: its L levels, and each row's probabilities of them, (n, L).
        log_density: If the rows hold the column: of each row's own value, and NaN where that is missing.
        cdf: Likewise, for a number: the probability at or below the row's own value.
    """

    column: str
    prediction: NDArray[Any]
    probabilities: Floats | None = None
    quantiles: Floats | None = None
    levels: list[str] | None = None
    level_probabilities: Floats | None = None
    log_density: Floats | None = None
    cdf: Floats | None = None


@dataclass(frozen=True)
class Imputation:
    """Rows with their blanks filled.

    Attributes:
        rows: An (n, columns) array of floats or, if a column is a category, of floats and strings.
        columns: The names of those columns. Ids and anything else that is not modelled are not among them.
    """

    rows: NDArray[Any]
    columns: list[str]

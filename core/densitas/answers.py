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

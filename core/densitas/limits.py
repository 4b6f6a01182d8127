"""The limits on input. The service reads each from a `DENSITAS_*` variable of the same name."""

from pydantic import BaseModel, PositiveInt


class Limits(BaseModel, frozen=True):
    """The most that one call may send: bytes, a fit's rows and columns, a query's points, and a grid's candidates."""

    max_body_bytes: PositiveInt = 512 * 2**20
    max_rows: PositiveInt = 10_000_000
    max_columns: PositiveInt = 256
    max_points: PositiveInt = 1_000_000
    max_candidates: PositiveInt = 10_000


DEFAULT_LIMITS = Limits()
LARGEST_VALUE = 1e100  # in a training table: its square, and sums of those, are still floats
DEFAULT_GRID_SIZE, MAX_GRID_SIZE = {1: 512, 2: 128}, {1: 100_000, 2: 1024}  # on each axis, by the number of columns
# A tilt's marginal of so many columns is fitted once. In more, its few kernels would miss most of a strong tilt, so
# each row's gaps are integrated out instead.
MOST_FITTED_COLUMNS = 2

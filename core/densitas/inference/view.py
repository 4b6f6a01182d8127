"""A density with its columns' names and bounds: a whole model, or a marginal or conditional of one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from densitas.arrays import Bools, Floats
from densitas.densities.base import Density, Derivatives
from densitas.errors import InputError
from densitas.inference.curve import Curve
from densitas.numerics.parallel import SerialBlas
from densitas.tables.names import listed

FARTHEST = 1e140  # beyond it squares overflow, and the log-density stops falling
_CURVE_POINTS = 5000  # about what it costs to make the table
_CURVE_NS = 100


@dataclass(frozen=True, eq=False)
class View:
    """Takes and gives plain arrays in the caller's units. A row with a NaN gets NaN."""

    density: Density
    columns: list[str]
    lower: Floats
    upper: Floats
    given: dict[str, float] = field(default_factory=dict)

    @property
    def cost(self) -> float:
        """Rough nanoseconds of `log_density` a point."""
        return self.density.cost

    def one_column(self) -> "View":
        if len(self.columns) > 1:
            raise InputError(
                f"this question needs one column, and the model has {listed(self.columns)}; choose one with `columns`"
            )
        return self

    @cached_property
    def _curve(self) -> Curve:
        with SerialBlas():
            return Curve.of(self.density, self.lower[0], self.upper[0])

    def _usable(self, x: Floats) -> tuple[Floats, Bools | None]:
        """Points that a density accepts, and the rows to blank afterwards, if any."""
        if x.dtype != np.float64 or not (x.flags.c_contiguous and x.flags.writeable):
            x = np.array(x, dtype=np.float64, order="C")
        if not len(x) or np.abs(x).max() <= FARTHEST:
            return x, None
        return np.nan_to_num(x).clip(-FARTHEST, FARTHEST), np.asarray(np.isnan(x).any(1))

    def log_density(self, x: Floats) -> Floats:
        """−∞ outside the bounds."""
        x, missing = self._usable(x)
        with SerialBlas():
            if len(x) >= _CURVE_POINTS and len(self.columns) == 1 and self.cost > _CURVE_NS:
                values = self._curve.log_density(x[:, 0])
                unknown = np.flatnonzero(np.isnan(values))
                values[unknown] = self.density.log_density(x[unknown])
            else:
                values = self.density.log_density(x)
        if missing is not None:
            values[missing] = np.nan
        return values

    def derivatives(self, x: Floats) -> Derivatives:
        """The gradient and curvature are NaN outside the bounds."""
        x, missing = self._usable(x)
        with SerialBlas(), np.errstate(over="ignore", invalid="ignore"):
            result = self.density.derivatives(x)
        if missing is not None:
            result.value[missing] = np.nan
        undefined = ~np.isfinite(result.value)
        result.gradient[undefined] = result.curvature[undefined] = np.nan
        return result

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        with SerialBlas():
            return self.density.sample(n, rng).clip(self.lower, self.upper) if n else np.empty((0, len(self.columns)))

    def cdf(self, x: Floats) -> Floats:
        return self._curve.cdf(x)

    def quantile(self, probabilities: Floats) -> Floats:
        """At 0 and 1 it is the bounds, which may be infinite."""
        inner = self._curve.quantile(np.array(probabilities, dtype=np.float64))
        return np.where(probabilities == 0, self.lower[0], np.where(probabilities == 1, self.upper[0], inner))

    def marginal(self, columns: Sequence[str]) -> "View":
        if list(columns) == self.columns:
            return self
        keep = np.array([self.columns.index(name) for name in columns])
        return View(self.density.marginal(keep), list(columns), self.lower[keep], self.upper[keep], self.given)

    def conditional(self, given: Mapping[str, float]) -> "View":
        if not given:
            return self
        held = np.array([self.columns.index(name) for name in given])
        for j, (name, value) in zip(held, given.items(), strict=True):
            if not (self.lower[j] <= value <= self.upper[j] and abs(value) <= 1e100):
                span = f"[{self.lower[j]:g}, {self.upper[j]:g}]"
                raise InputError(f"given {name!r} is {value:g}; it must be finite, and within {span}")
        rest = self.density.others(held)
        density = self.density.conditional(held, np.array(list(given.values()), dtype=np.float64))[0]
        return View(
            density, [self.columns[j] for j in rest], self.lower[rest], self.upper[rest], self.given | dict(given)
        )

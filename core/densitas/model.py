"""A fitted model: reads the caller's rows, finds the marginal or conditional that is meant, and asks it."""

import io
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from densitas import model_file
from densitas.answers import Grid, Mode, Outliers
from densitas.arrays import Floats
from densitas.columns import Description, read_points
from densitas.densities.base import Density
from densitas.errors import InputError
from densitas.inference.grid import grid
from densitas.inference.modes import modes
from densitas.inference.outliers import Calibration, outliers
from densitas.inference.scoring import point_metrics
from densitas.inference.view import View
from densitas.limits import Limits
from densitas.numerics.parallel import SerialBlas
from densitas.reports import FitMetrics, PointMetrics, Summary

Columns = Sequence[str] | str | None
Given = Mapping[str, float] | None

_CACHED_VIEWS = 4
_FARTHEST_GIVEN = 1e6  # times a column's range; beyond it, rounding would decide the conditional
_NO_LIMIT = Limits(max_points=2**62)  # the caller holds the points already; a service limits them as it reads them


class Verdict(NamedTuple):
    """What held-out rows said."""

    metrics: FitMetrics
    calibration: Calibration | None


class Model:
    """Immutable, and safe to share between threads. Results are in the caller's units.

    `points` is anything that `fit` takes as data. A row with a missing value gets NaN. `columns` asks about a marginal,
    and `given` about a conditional.
    """

    def __init__(
        self,
        description: Description,
        summary: Summary,
        density: Density,
        sample_rows: Floats,
        verdict: Verdict | Callable[[], Verdict],
    ) -> None:
        self.description = description
        self.summary = summary
        self.columns = description.names
        self.sample_rows = sample_rows  # some training rows, drawn by weight
        self.kernels = density.kernels
        self.holds_rows = self.kernels > 0  # then its samples are training rows plus noise
        self.cost, self.derivatives_cost = density.cost, density.derivatives_cost  # rough nanoseconds a point
        self._pending_verdict = verdict
        bounds = np.array([summary.bounds.get(name, (None, None)) for name in self.columns], dtype=float)
        lower, upper = np.where(np.isnan(bounds), [-np.inf, np.inf], bounds).T
        self._whole = View(density, self.columns, lower, upper)
        self._part = lru_cache(_CACHED_VIEWS)(partial(_part, self._whole))

    def __repr__(self) -> str:
        return f"<densitas.Model {self.summary.method}, {self.description.rows} rows, columns {self.columns}>"

    @property
    def _verdict(self) -> Verdict:
        verdict = self._pending_verdict
        if callable(verdict):
            verdict = self._pending_verdict = verdict()
        return verdict

    def view(self, columns: Columns = None, given: Given = None) -> View:
        """The density of `columns` (by default, all the others), where the `given` columns have those values."""
        if columns is None and not given:
            return self._whole
        resolve = self.description.resolve
        held = {resolve(name): float(_numbers(value, f"given {name!r}", 1)[0]) for name, value in (given or {}).items()}
        for column in self.description.columns:
            if abs(held.get(column.name, column.min) - column.min) > _FARTHEST_GIVEN * (column.max - column.min):
                raise InputError(
                    f"given {column.name!r} is too far from the data, which runs from {column.min:g} to {column.max:g}"
                )
        if columns is None:
            wanted = [name for name in self.columns if name not in held]
        else:
            wanted = [resolve(name) for name in ([columns] if isinstance(columns, str) else columns)]
        if not wanted:
            raise InputError("no column is left to ask about: name one in `columns`, or take one out of `given`")
        if len({*wanted, *held}) < len(wanted) + len(given or {}):
            raise InputError("a column is named twice in `columns` and `given`; name each once")
        return self._part(tuple(wanted), tuple(sorted(held.items())))

    def _read(self, points: Any, view: View) -> Floats:
        return read_points(
            points, self.description, None if view is self._whole else view.columns, limits=_NO_LIMIT
        ).values

    def log_density(self, points: Any, *, columns: Columns = None, given: Given = None) -> Floats:
        """Always normalised. It is −∞ outside the bounds."""
        view = self.view(columns, given)
        return view.log_density(self._read(points, view))

    def density(self, points: Any, *, columns: Columns = None, given: Given = None) -> Floats:
        log_density = self.log_density(points, columns=columns, given=given)
        with np.errstate(over="ignore"):
            return np.exp(log_density)

    def derivatives(self, points: Any) -> tuple[Floats, Floats]:
        """The score and the Laplacian, in one pass."""
        result = self._whole.derivatives(self._read(points, self._whole))
        return np.ascontiguousarray(result.gradient), result.curvature.sum(1)

    def score(self, points: Any) -> Floats:
        """∇ₓ log p, (n, d)."""
        return self.derivatives(points)[0]

    def laplacian(self, points: Any) -> Floats:
        """Δ log p."""
        return self.derivatives(points)[1]

    @overload
    def metrics(self) -> FitMetrics: ...
    @overload
    def metrics(self, points: Any, true_density: Any = None) -> PointMetrics: ...
    def metrics(self, points: Any = None, true_density: Any = None) -> FitMetrics | PointMetrics:
        """The fit's own figures; or, given points, the figures on those."""
        if points is None:
            return self._verdict.metrics
        truth = None if true_density is None else _numbers(true_density, "true_density")
        return point_metrics(self._whole, self._read(points, self._whole), truth)

    def outliers(self, points: Any, rate: float = 0.01) -> Outliers:
        """Flag strange rows, so that a share `rate` of ordinary ones is flagged too."""
        if not 0 < rate < 1:
            raise InputError(f"rate is {rate}; it must be between 0 and 1, such as 0.01")
        calibration = self._verdict.calibration
        if calibration is None:
            raise InputError("this model has no held-out scores to calibrate p-values on; fit it on more rows")
        return outliers(
            self._whole, calibration, self.sample_rows, read_points(points, self.description, limits=_NO_LIMIT), rate
        )

    def sample(self, n: int = 1, seed: int | None = None, *, columns: Columns = None, given: Given = None) -> Floats:
        """(n, columns)."""
        if not isinstance(n, int | np.integer) or n < 0 or (seed is not None and seed < 0):
            raise InputError("n and seed must be whole numbers, 0 or more")
        return self.view(columns, given).sample(int(n), np.random.default_rng(seed))

    def cdf(self, points: Any, *, columns: Columns = None, given: Given = None) -> Floats:
        view = self.view(columns, given).one_column()
        return view.cdf(self._read(points, view)[:, 0])

    def quantile(self, probabilities: Any, *, columns: Columns = None, given: Given = None) -> Floats:
        levels = _numbers(probabilities, "probabilities")
        if not ((levels >= 0) & (levels <= 1)).all():
            raise InputError("probabilities must be between 0 and 1")
        return self.view(columns, given).one_column().quantile(levels)

    def grid(
        self,
        size: int | None = None,
        mass: Sequence[float] = (0.5, 0.9, 0.95),
        *,
        columns: Columns = None,
        given: Given = None,
    ) -> Grid:
        """The density on a grid over one or two columns, and the levels that enclose each mass."""
        return grid(self.view(columns, given), size, mass)

    def modes(self) -> list[Mode]:
        """Highest first."""
        return list(self._modes)

    @cached_property
    def _modes(self) -> list[Mode]:
        return modes(self._whole)

    def plot(
        self,
        format: Literal["png", "svg"] = "png",
        *,
        kind: Literal["density", "cv"] = "density",
        columns: Columns = None,
        given: Given = None,
        show_rows: bool = True,
    ) -> bytes:
        from densitas.plots import render  # Matplotlib is slow to import

        return render(self, format, kind, columns, given, show_rows)

    def _parts(self) -> dict[str, Any]:
        return {
            "description": self.description.model_dump_json(),
            "summary": self.summary.model_dump_json(),
            "metrics": self._verdict.metrics.model_dump_json(),
            "density": self._whole.density,
            "sample_rows": self.sample_rows,
            "calibration": self._verdict.calibration,
        }

    @cached_property
    def nbytes(self) -> int:
        """A generous measure of its memory, with what queries go on to derive from it."""
        plain = [model_file.to_plain(part) for part in self._parts().values()]
        stored = sum(leaf.nbytes for leaf in model_file.leaves(plain) if isinstance(leaf, np.ndarray))
        return (4 + _CACHED_VIEWS) * stored + 2**20

    def save(self, file: model_file.File) -> None:
        model_file.write(self._parts(), file)

    def __reduce__(self) -> tuple[Callable[[model_file.File], "Model"], tuple[io.BytesIO]]:
        stream = io.BytesIO()
        self.save(stream)
        return load, (io.BytesIO(stream.getvalue()),)


def load(file: model_file.File) -> Model:
    """Open a saved model. A joblib file can run code as it loads, so open only files that you trust."""
    parts = model_file.read(file)
    return Model(
        Description.model_validate_json(parts["description"]),
        Summary.model_validate_json(parts["summary"]),
        parts["density"],
        parts["sample_rows"],
        Verdict(FitMetrics.model_validate_json(parts["metrics"]), parts["calibration"]),
    )


def _part(whole: View, columns: tuple[str, ...], given: tuple[tuple[str, float], ...]) -> View:
    with SerialBlas():
        return whole.conditional(dict(given)).marginal(columns)


def _numbers(values: Any, name: str, count: int | None = None) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64).reshape(count or -1)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be {'a number' if count else 'a list of numbers'}") from None

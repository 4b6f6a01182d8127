"""A fitted model: it reads the caller's rows, finds the marginal or conditional that is meant, and asks it."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from densitas import model_file
from densitas.answers import Drift, Grid, Imputation, Mode, Outliers, Prediction
from densitas.arguments import as_floats, as_probabilities, check_count, check_rate, generator
from densitas.arrays import Floats, has_nan
from densitas.columns import Description, Points, decode_rows, read_given, read_points
from densitas.densities import heaped, kde, tilt  # noqa: F401  (a model file names their kinds)
from densitas.errors import InputError
from densitas.inference.drift import Reference, drift
from densitas.inference.grid import grid
from densitas.inference.modes import modes
from densitas.inference.outliers import Calibration, outliers
from densitas.inference.prediction import impute, predict
from densitas.inference.scoring import point_metrics
from densitas.inference.view import View
from densitas.labels import Labels
from densitas.limits import Limits
from densitas.numerics.parallel import SerialBlas
from densitas.options import FitOptions
from densitas.plots import Layout, plot_candidates, plot_density
from densitas.reports import FitMetrics, PointMetrics, Summary

Columns = Sequence[str] | str | None
Given = Mapping[str, Any] | None

_CACHED_VIEWS = 4  # marginals and conditionals, each of which may be as large as the model
_WORKING_COPIES = 4  # of the stored arrays, that queries derive from them: factors inverted, tiled, in double precision
_FARTHEST_GIVEN = 1e6  # times a column's range; beyond it, rounding would decide the conditional
_NO_LIMIT = Limits(max_points=2**62)  # the caller holds the points already; a service limits them as it reads them


class Assessment(NamedTuple):
    """What held-out rows said of a model, and what it keeps of its rows to judge others by."""

    metrics: FitMetrics
    calibration: Calibration | None
    reference: Reference


class Model:
    """A density over a table's columns, from `densitas.fit` or `densitas.load`. Threads may share it.

    In every method, `points` is anything that `fit` takes as data, and results are in the caller's own values.
    Named columns match by name. Rows that have none of the model's categories are answered over its numbers.
    `columns` asks about a marginal, and `given`, such as `{"depot": "north", "distance_km": 20}`, about a conditional.

    Attributes:
        columns: The names of the modelled columns.
        description: What was read: each column's kind, range or levels, and what was left out.
        summary: What the fit chose and noticed.
        options: What it was fitted with, but for a list of weights.
        label, tags: Your own name for it and notes on it, which `save` keeps. You may set them.
        holds_rows: Whether its density is a sum over training rows, so that its answers could give them away.
        sample_rows: Some training rows, for plots, with levels as their numbers.
        kernels: How many training rows it holds, each under a kernel.
        cost, derivatives_cost: Rough nanoseconds for a row's log-density, and for its derivatives.
    """

    def __init__(
        self,
        description: Description,
        summary: Summary,
        options: FitOptions,
        whole: View,
        sample_rows: Floats,
        holds_rows: bool,
        assessment: Assessment | Callable[[], Assessment],
    ) -> None:
        self.description, self.summary, self.columns = description, summary, description.names
        self.options = options
        self.label: str | None = None
        self.tags: dict[str, str] = {}
        self.sample_rows, self.holds_rows, self.kernels = sample_rows, holds_rows, whole.density.kernels
        self.cost, self.derivatives_cost = whole.density.cost, whole.density.derivatives_cost
        self._whole, self._pending_assessment = whole, assessment
        self._part = lru_cache(_CACHED_VIEWS)(partial(_part, whole))

    def __repr__(self) -> str:
        return f"<densitas.Model {self.summary.method}, {self.description.rows} rows, columns {self.columns}>"

    @property
    def _assessment(self) -> Assessment:
        assessment = self._pending_assessment
        if callable(assessment):
            assessment = self._pending_assessment = assessment()
        return assessment

    def view(self, columns: Columns = None, given: Given = None) -> View:
        """The density of `columns` (by default, all the others), where the `given` columns have those values."""
        if columns is None and (given is None or not len(given)):
            return self._whole
        description, held = self.description, read_given({} if given is None else given, self.description)
        for name, value in held.items():
            column = description.by_name[name]
            if column.levels is None and abs(value - column.min) > _FARTHEST_GIVEN * (column.max - column.min):
                raise InputError(
                    f"given {name!r} is too far from the data, which runs from {column.min:g} to {column.max:g}"
                )
        if columns is None:
            wanted = [name for name in self.columns if name not in held]
        else:
            names = [columns] if isinstance(columns, str) else columns
            wanted = [part for name in names for part in description.parts_of(name) or [description.resolve(name)]]
        if not wanted:
            raise InputError("no column is left to ask about: name one in `columns`, or take one out of `given`")
        if len({*wanted, *held}) < len(wanted) + len(held):
            raise InputError("a column is named twice in `columns` and `given`; name each once")
        return self._part(tuple(wanted), tuple(sorted(held.items())))

    def _read(self, points: Any, columns: Columns = None, given: Given = None) -> tuple[View, Floats]:
        """The rows' values, and the view of the columns that they hold."""
        view = self.view(columns, given)
        if type(points) is not Points:
            categories = () if columns is not None else [name for name in view.columns if name in self._categories]
            wanted = None if view is self._whole else view.columns
            points = read_points(
                points, self.description, wanted, limits=_NO_LIMIT, optional=categories if wanted else ()
            )
        if points.columns != view.columns:
            view = self._part(tuple(points.columns), tuple(sorted(view.given.items())))
        return view, points.values

    @cached_property
    def _categories(self) -> frozenset[str]:
        return frozenset(self.description.category_names)

    def _read_whole(self, points: Any, optional: Sequence[str] = ()) -> tuple[Points, Floats]:
        """The rows as they were read, and their values in all the model's columns, with NaN in those that they lack."""
        read = read_points(points, self.description, limits=_NO_LIMIT, optional=optional)
        if read.columns == self.columns:
            return read, read.values
        values = np.full((len(read.values), len(self.columns)), np.nan)
        values[:, [self.columns.index(name) for name in read.columns]] = read.values
        return read, values

    def _decoded(self, values: Floats, names: Sequence[str], points: Points | None = None) -> NDArray[Any]:
        return decode_rows(
            values, [self.description.by_name[name] for name in names], points.spellings if points else None
        )

    def log_density(
        self, points: Any, *, columns: Columns = None, given: Given = None, marginalize_missing: bool = False
    ) -> Floats:
        """The logarithm of the categories' probability times the numbers' density, for each row.

        A rounded number's density times its step is its probability. The answer is −∞ outside the bounds. A row with
        a missing cell gets NaN or, with `marginalize_missing`, the log-density of the cells that it has.
        """
        view, values = self._read(points, columns, given)
        if marginalize_missing or not has_nan(values):
            return view.log_density(values)
        out, complete = np.full(len(values), np.nan), ~np.isnan(values).any(axis=1)
        out[complete] = view.log_density(values[complete])
        return out

    def density(
        self, points: Any, *, columns: Columns = None, given: Given = None, marginalize_missing: bool = False
    ) -> Floats:
        """The exponential of `log_density`."""
        log_density = self.log_density(points, columns=columns, given=given, marginalize_missing=marginalize_missing)
        with np.errstate(over="ignore"):
            return np.exp(log_density)

    def derivatives(self, points: Any) -> tuple[Floats, Floats]:
        """`score`, (n, numeric columns), and `laplacian`, (n,), in one pass."""
        view, values = self._read(points)
        complete = np.asarray(~np.isnan(values).any(axis=1))
        gradient, laplacian = np.full((len(values), len(view.numbers)), np.nan), np.full(len(values), np.nan)
        for rows in view.blocks(len(values)):
            result = view.derivatives(values[rows][complete[rows]])
            gradient[rows][complete[rows]], laplacian[rows][complete[rows]] = result.gradient, result.curvature.sum(1)
        return gradient, laplacian

    def score(self, points: Any) -> Floats:
        """∇ log p along the numeric columns, (n, numeric columns). It is NaN for a row with a missing cell.

        This is the score of score matching. For scikit-learn's `score_samples`, see `log_density`.
        """
        return self.derivatives(points)[0]

    def laplacian(self, points: Any) -> Floats:
        """Δ log p over the numeric columns, for each row."""
        return self.derivatives(points)[1]

    @overload
    def metrics(self) -> FitMetrics: ...
    @overload
    def metrics(self, points: Any, true_density: Any = None, *, against: Any = None) -> PointMetrics: ...
    def metrics(
        self, points: Any = None, true_density: Any = None, *, against: Any = None
    ) -> FitMetrics | PointMetrics:
        """The fit's own figures, with its cross-validation table; or the figures on `points`.

        Args:
            points: Rows to score. Those with a missing cell are skipped.
            true_density: The true density at each row, for the correlation, the squared error and the KL divergence.
            against: Another model of the same columns, to compare with on the same rows. It may be a pair of the
                model and those rows as it reads them.
        """
        if points is None:
            if against is not None or true_density is not None:
                raise InputError("against and true_density need points to score")
            return self._assessment.metrics
        (view, values), rival = self._read(points), None
        if against is not None:
            other, own_points = against if isinstance(against, tuple) else (against, points)
            if not isinstance(other, Model):
                raise InputError("against must be another densitas model")
            their_view, their_values = other._read(own_points)
            if sorted(their_view.columns) != sorted(view.columns) or len(their_view.numbers) != len(view.numbers):
                raise InputError("against: the two models have different columns, so their densities do not compare")
            rival = other.log_density(Points(their_values, their_view.columns))
        return point_metrics(
            view, values, None if true_density is None else as_floats(true_density, "true_density"), rival
        )

    def outliers(self, points: Any, rate: float = 0.01) -> Outliers:
        """Flag strange rows, so that a share `rate` of ordinary ones is flagged too, and name the cells to blame.

        The answer has each row's `outlier_score` (higher is stranger), its `p_value` among held-out rows, `is_outlier`,
        and `strange_columns`. A row with missing cells is judged by those that it has.
        """
        check_rate(rate)
        calibration = self._assessment.calibration
        if calibration is None:
            raise InputError("this model has no held-out scores to calibrate p-values on; fit it on more rows")
        read, values = self._read_whole(points)
        return outliers(self._whole, calibration, values, read, rate)

    def drift(self, points: Any, rate: float = 0.01) -> Drift:
        """Whether the rows, as a batch, still look like the training rows; by how much not; and in which columns.

        It sees shifted values, new levels, more or fewer blanks, and relations that change while each column looks the
        same. A share `rate` of unchanged batches is called drifted too, if their rows come as the training rows did:
        independently, or in groups such as repeated subjects.
        """
        check_rate(rate)
        read, values = self._read_whole(points)
        if not len(values):
            raise InputError("points has no rows; drift needs a batch to compare with the training rows")
        return drift(self._whole, self._assessment.reference, values, read, rate)

    def predict(self, points: Any, column: str, probabilities: Any = (0.05, 0.5, 0.95)) -> Prediction:
        """The distribution of `column` in each row, given whichever other cells the row has.

        A number gets its median, and its quantiles at `probabilities`. A category gets its likeliest level, and each
        level's probability. If the rows hold the column, their own values are scored too.
        """
        name, levels = self.description.resolve(column), as_probabilities(probabilities)
        (read, values), own_levels = self._read_whole(points, [name]), self.description.by_name[name].levels
        found = predict(self._whole, values, self.columns.index(name), levels)
        prediction = self._decoded(found.prediction[:, None], [name])[:, 0]
        log_density, cdf = (found.log_density, found.cdf) if name in read.columns else (None, None)
        if own_levels is None:
            return Prediction(name, prediction, levels, found.distribution, log_density=log_density, cdf=cdf)
        return Prediction(name, prediction, None, None, list(own_levels), found.distribution, log_density)

    def impute(self, points: Any, seed: int | None = None) -> Imputation:
        """Fill each missing cell with its `predict`ion or, given a `seed`, draw each row's missing cells together."""
        rng = None if seed is None else generator(seed)
        read = read_points(points, self.description, limits=_NO_LIMIT)
        view, values = self._read(read)
        return Imputation(self._decoded(impute(view, values, rng), view.columns, read), list(view.columns))

    def sample(
        self, n: int = 1, seed: int | None = None, *, columns: Columns = None, given: Given = None
    ) -> NDArray[Any]:
        """Draw n new rows, with no cell missing. The same `seed` gives the same rows.

        Returns an (n, columns) array of floats or, if a column is a category, of floats and strings.
        """
        check_count(n, "n")
        view = self.view(columns, given)
        return self._decoded(view.sample(int(n), generator(seed)), view.columns)

    def _one_number(self, columns: Columns, given: Given) -> View:
        return self.view(self.view(columns, given).one_number(), given)

    def cdf(self, points: Any, *, columns: Columns = None, given: Given = None) -> Floats:
        """P(X ≤ x) for each value x of one numeric column. If the model has several, name it in `columns`.

        For a rounded column, such as whole numbers, this includes all of the probability of x itself.
        """
        view = self._one_number(columns, given)
        read = read_points(points, self.description, None if view is self._whole else view.columns, limits=_NO_LIMIT)
        return view.cdf(read.values[:, read.columns.index(view.columns[0])].copy())

    def quantile(self, probabilities: Any, *, columns: Columns = None, given: Given = None) -> Floats:
        """For each probability, the least value of one numeric column whose `cdf` reaches it.

        If the model has several numeric columns, name one in `columns`. `given` holds others at some values.
        """
        return self._one_number(columns, given).quantile(as_probabilities(probabilities))

    def grid(
        self,
        size: int | None = None,
        mass: Sequence[float] = (0.5, 0.9, 0.95),
        *,
        columns: Columns = None,
        given: Given = None,
    ) -> Grid:
        """The density on a grid over one or two columns, with up to `size` points on a number's axis.

        Without `columns` it covers the numbers, if there are any. A category's axis is its levels. The answer's
        `levels` are the densities that bound the smallest region with each `mass`.
        """
        view = self.view(columns, given)
        if columns is None and view.numbers:
            view = self.view([view.columns[j] for j in view.numbers], given)
        found = grid(view, size, mass)
        axes = [
            self._decoded(axis[:, None], [name])[:, 0] for name, axis in zip(found.columns, found.axes, strict=True)
        ]
        return replace(found, axes=axes)

    def modes(self) -> list[Mode]:
        """The peaks of the numeric columns' density, with any categories summed out, highest first."""
        return list(self._modes)

    @cached_property
    def _modes(self) -> list[Mode]:
        if not self.description.number_names:
            raise InputError(
                "this model has no numeric column, and levels have no peaks; `grid` gives their probabilities"
            )
        return modes(self.view(self.description.number_names))

    def plot(
        self,
        format: Literal["png", "svg"] = "png",
        *,
        kind: Literal["density", "heatmap", "cv"] = "density",
        columns: Columns = None,
        given: Given = None,
        show_rows: bool = True,
        range: Mapping[str, tuple[Any, Any]] | None = None,
        log: Columns = None,
        size: tuple[int, int] | None = None,
    ) -> bytes:
        """A picture, as the bytes of a file.

        Args:
            format: The file's format.
            kind: The density, as curves, bars and contours; that of two columns as a heat map; or the candidates'
                held-out scores.
            columns, given: The marginal or conditional to draw.
            show_rows: Whether to draw some training rows under the density.
            range: The (lower, upper) to show of some columns. None leaves an end to be chosen.
            log: The columns to draw on a logarithmic axis. By default, those that span several powers of ten.
            size: The width and the height, in pixels.
        """
        layout = Layout.checked(format, kind, range, log, size, self.description)
        if kind != "cv":
            view = self.view(columns, given)
            rows = self.sample_rows if show_rows and not view.given else None  # they are no sample of a conditional
            return plot_density(view, self.description, self.summary.point_masses, rows, layout)
        if columns or given:
            raise InputError("columns and given apply to a plot of the density; leave them out with kind cv")
        return plot_candidates(self.metrics(), layout)

    def _parts(self) -> dict[str, Any]:
        return {
            "description": self.description.model_dump_json(),
            "summary": self.summary.model_dump_json(),
            "options": self.options.model_dump_json(),
            "labels": checked_labels(self.label, self.tags).model_dump_json(),
            "metrics": self._assessment.metrics.model_dump_json(),
            "schema": self._whole.schema,
            "density": self._whole.density,
            "holds_rows": self.holds_rows,
            "sample_rows": self.sample_rows,
            "calibration": self._assessment.calibration,
            "reference": self._assessment.reference,
        }

    @cached_property
    def nbytes(self) -> int:
        """A generous measure of its memory, with what queries go on to derive from it."""
        plain = [model_file.to_plain(part) for part in self._parts().values()]
        stored = sum(leaf.nbytes for leaf in model_file.leaves(plain) if isinstance(leaf, np.ndarray))
        return (_WORKING_COPIES + _CACHED_VIEWS) * stored + 2**20

    def save(self, file: model_file.File) -> None:
        """Write it to a path or an open binary file, for `densitas.load`. A path is replaced in one step."""
        model_file.write(self._parts(), file)

    def __reduce__(self) -> tuple[Callable[[model_file.File], "Model"], tuple[io.BytesIO]]:
        stream = io.BytesIO()
        self.save(stream)
        return load, (io.BytesIO(stream.getvalue()),)


def load(file: model_file.File) -> Model:
    """Open a model that any release saved. A joblib file can run code as it loads, so open only files you trust."""
    parts = model_file.read(file)
    description = Description.model_validate_json(parts["description"])
    model = Model(
        description,
        Summary.model_validate_json(parts["summary"]),
        FitOptions.model_validate_json(parts["options"]),
        View(parts["density"], parts["schema"], description.names),
        parts["sample_rows"],
        parts["holds_rows"],
        Assessment(FitMetrics.model_validate_json(parts["metrics"]), parts["calibration"], parts["reference"]),
    )
    labels = Labels.model_validate_json(parts["labels"])
    model.label, model.tags = labels.label, labels.tags or {}
    return model


def checked_labels(label: str | None, tags: Mapping[str, str] | None) -> Labels:
    """A caller's label and tags; `InputError` if they are not short strings."""
    try:
        return Labels.model_validate({"label": label, "tags": tags})
    except ValidationError as error:
        raise InputError.from_validation(error) from None


def _part(whole: View, columns: tuple[str, ...], given: tuple[tuple[str, float], ...]) -> View:
    with SerialBlas():
        return whole.conditional(dict(given)).marginal(columns)

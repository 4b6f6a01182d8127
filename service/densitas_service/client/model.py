"""A model on the service."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Literal, Self, cast, overload

import httpx
import numpy as np
import orjson
from numpy.typing import ArrayLike, NDArray

from densitas import questions
from densitas.answers import Drift, Grid, Imputation, Mode, Outliers, Prediction
from densitas.arrays import Floats
from densitas.errors import FitError, InputError
from densitas.options import FitOptions
from densitas.questions import PictureQuestion, Question
from densitas.questions.base import Result
from densitas.reports import FitMetrics, PointMetrics
from densitas_service.client.connection import Connection
from densitas_service.client.encoding import NPY, array_in, spelled, with_options, with_rows
from densitas_service.http import schemas
from densitas_service.progress import progress_bar
from densitas_service.records import UNFINISHED

Columns = Sequence[str] | str | None
Given = Mapping[str, Any] | None


class RemoteModel:
    """A model on the service, from `Client.fit` or `Client.model`. It answers as a `densitas.Model` does.

    Attributes:
        name: The model's id, or an alias, which is looked up at every call.
    """

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self.name = name

    def __repr__(self) -> str:
        return f"RemoteModel({self.name!r})"

    def info(self) -> schemas.Model:
        """The status, what was read, and what was chosen."""
        return schemas.Model.model_validate_json(self._send("GET").content)

    @property
    def id(self) -> str:
        """The model's id. For an alias, it is that of the model to which the alias points now."""
        return self.info().id

    @property
    def label(self) -> str | None:
        """Your own name for the model."""
        return self.info().label

    @property
    def tags(self) -> dict[str, str]:
        """Your own notes on the model."""
        return self.info().tags

    @property
    def options(self) -> FitOptions:
        """What the model was fitted with, but for a list of weights."""
        return FitOptions.model_validate(self.info().options)

    def update(
        self, *, label: str | None = None, tags: Mapping[str, str] | None = None, expose_rows: bool | None = None
    ) -> schemas.Model:
        """Change whichever of these are given, and return the new `info`.

        Args:
            label: Your own name for the model.
            tags: Strings under names of your own. They take the place of all the old ones.
            expose_rows: Whether the query-only key may ask a model whose answers could give away training rows.
        """
        changes = with_options({"label": label, "tags": tags, "expose_rows": expose_rows})
        return schemas.Model.model_validate_json(self._send("PATCH", **changes).content)

    @property
    def columns(self) -> list[str]:
        """The names of the modelled columns, in the model's order."""
        return [column.name for column in self.info().columns]

    def wait(self, timeout: float | None = None, *, progress: bool = True) -> Self:
        """Return the model once it is ready. Raises `FitError` if it never will be.

        Args:
            timeout: The seconds after which to raise `TimeoutError`. The fit goes on. By default there is no limit.
            progress: Whether to show a progress bar meanwhile, in a terminal or a notebook.
        """
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        with progress_bar(progress) as report:
            info = self.info()
            while info.status in UNFINISHED:
                report(info.progress.fraction, info.progress.stage)
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"model {info.id} is still {info.status}; wait again, or cancel it")
                info = schemas.Model.model_validate_json(self._send("GET", headers={"Prefer": "wait=0.5"}).content)
        if info.status != "ready":
            raise FitError(info.error or f"the fit of model {info.id} was {info.status}")
        return self

    def cancel(self) -> None:
        """Stop the model's fit. Raises `ConflictError` if it has already ended."""
        self._send("POST", "cancel")

    def delete(self) -> None:
        """Remove the model, with its data. Raises `ConflictError` while an alias points to it."""
        self._send("DELETE")

    def save(self, path: str | os.PathLike[str] | IO[bytes]) -> None:
        """Download the model file to a path or an open binary file, for `densitas.load`."""
        content = self._send("GET", "artifact").content
        if isinstance(path, str | os.PathLike):
            Path(path).write_bytes(content)
        else:
            path.write(content)

    def log_density(
        self, points: Any, *, columns: Columns = None, given: Given = None, marginalize_missing: bool = False
    ) -> Floats:
        """The logarithm of the categories' probability times the numbers' density, for each row.

        Args:
            points: The rows: an array, nested lists, dicts, a frame, or the path of a file.
            columns: Ask about these columns alone: a marginal.
            given: Hold these columns at these values: a conditional.
            marginalize_missing: Give a row with missing cells the log-density of the cells that it has.

        Returns:
            One value for each row: −∞ outside the bounds, and otherwise NaN for a row with a missing cell.
        """
        marginalize = marginalize_missing or None  # a request with no options is quicker to read
        return self._ask(questions.DENSITY, points, columns=columns, given=given, marginalize_missing=marginalize)

    def density(
        self, points: Any, *, columns: Columns = None, given: Given = None, marginalize_missing: bool = False
    ) -> Floats:
        """The normalised density at each row. It takes the arguments of `log_density`, and is the exp of that."""
        log_density = self.log_density(points, columns=columns, given=given, marginalize_missing=marginalize_missing)
        with np.errstate(over="ignore"):
            return np.exp(log_density)

    def derivatives(self, points: Any) -> tuple[Floats, Floats]:
        """Both `score` and `laplacian` at each row of `points`, in one request."""
        return self._ask(questions.SCORE, points)

    def score(self, points: Any) -> Floats:
        """The gradient of the log-density at each row of `points`, of shape (rows, numeric columns)."""
        return self.derivatives(points)[0]

    def laplacian(self, points: Any) -> Floats:
        """The Laplacian of the log-density at each row of `points`."""
        return self.derivatives(points)[1]

    @overload
    def metrics(self) -> FitMetrics: ...
    @overload
    def metrics(
        self, points: Any, true_density: ArrayLike | None = None, *, against: "RemoteModel | str | None" = None
    ) -> PointMetrics: ...
    def metrics(
        self, points: Any = None, true_density: ArrayLike | None = None, *, against: "RemoteModel | str | None" = None
    ) -> FitMetrics | PointMetrics:
        """How good the model is.

        Args:
            points: Rows to score. With none, the answer is the fit's own: cross-validation, and held-out figures.
            true_density: The true density at each row, where it is known. Adds `correlation`, `mse` and `kl`.
            against: Another model on the service, or its id or alias. Adds `difference` and `standard_error`.
        """
        if points is None:
            if against is not None or true_density is not None:
                raise InputError("against and true_density need points to score")
            return self._ask(questions.FIT_METRICS)
        return self._ask(questions.POINT_METRICS, points, true_density=true_density, against=against)

    def outliers(self, points: Any, rate: float = 0.01) -> Outliers:
        """How strange each row of `points` is, whether it is flagged, and which columns are to blame.

        Args:
            points: The rows, as for `log_density`.
            rate: The share of ordinary rows that will be flagged too.
        """
        return self._ask(questions.OUTLIERS, points, rate=rate)

    def drift(self, points: Any, rate: float = 0.01) -> Drift:
        """Whether the rows, as a batch, still look like the training rows; by how much not; and in which columns.

        Args:
            points: The rows, as for `log_density`.
            rate: The share of unchanged batches that will be called drifted too.
        """
        return self._ask(questions.DRIFT, points, rate=rate)

    def predict(self, points: Any, column: str, probabilities: ArrayLike = (0.05, 0.5, 0.95)) -> Prediction:
        """The distribution of `column` in each row, given whichever other cells the row has.

        Args:
            points: The rows, as for `log_density`. If they hold `column`, their own values are scored too.
            column: A number gets its median and quantiles; a category, its likeliest level and each one's probability.
            probabilities: Those whose quantiles are wanted.
        """
        return self._ask(questions.PREDICT, points, column=column, probabilities=np.ravel(probabilities))

    def impute(self, points: Any, seed: int | None = None) -> Imputation:
        """Fill each missing cell with its `predict`ion or, given a `seed`, draw each row's missing cells together."""
        return self._ask(questions.IMPUTE, points, seed=seed)

    def sample(
        self, n: int = 1, seed: int | None = None, *, columns: Columns = None, given: Given = None
    ) -> NDArray[Any]:
        """Draw new rows, as an (n, columns) array of floats or, if a column is a category, of floats and strings.

        Args:
            n: The number of rows.
            seed: The same seed gives the same rows. By default they are fresh at every call.
            columns, given: Draw from a marginal or a conditional, as for `log_density`.
        """
        return self._ask(questions.SAMPLE, n=n, seed=seed, columns=columns, given=given)

    def cdf(self, points: Any, *, columns: Columns = None, given: Given = None) -> Floats:
        """The probability of a value no greater than each of `points`. `columns` and `given` must leave one number."""
        return self._ask(questions.CDF, points, columns=columns, given=given)

    def quantile(self, probabilities: ArrayLike, *, columns: Columns = None, given: Given = None) -> Floats:
        """The value at each of `probabilities`, from 0 to 1. `columns` and `given` must leave one number."""
        return self._ask(questions.QUANTILE, probabilities=np.ravel(probabilities), columns=columns, given=given)

    def grid(
        self,
        size: int | None = None,
        mass: ArrayLike = (0.5, 0.9, 0.95),
        *,
        columns: Columns = None,
        given: Given = None,
    ) -> Grid:
        """The density on a grid over one or two columns, with its highest-density levels.

        Args:
            size: The most points on a number's axis. By default 512 for one column, and 128 for two.
            mass: The probabilities whose enclosing levels are wanted.
            columns, given: As for `log_density`. They must leave one column or two.
        """
        return self._ask(questions.GRID, size=size, mass=mass, columns=columns, given=given)

    def modes(self) -> list[Mode]:
        """The peaks of the numeric columns' density, with any categories summed out, highest first."""
        return self._ask(questions.MODES)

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
        """A picture, as the bytes of its file.

        Args:
            format: The file's format.
            kind: The density, as curves, bars and contours; that of two columns as a heat map; or the candidates'
                held-out scores.
            columns, given: Draw a marginal or a conditional, as for `log_density`.
            show_rows: Whether to draw some training rows under the density. The query-only key never gets them.
            range: The (lower, upper) to show of some columns. None leaves an end to be chosen.
            log: The columns to draw on a logarithmic axis. By default, those that span several powers of ten.
            size: The width and the height, in pixels.
        """
        layout = {"range": range, "log": [log] if isinstance(log, str) else log, "size": size, "show_rows": show_rows}
        return self._ask(questions.PLOT, format=format, kind=kind, columns=columns, given=given, **layout)

    def _ask(self, question: Question[Any, Result], points: Any = None, **options: Any) -> Result:
        """Send any question, and give its result the type that a local model's has."""
        if isinstance(options.get("columns"), str):
            options["columns"] = [options["columns"]]
        options |= {name: name_of(options[name], name) for name in question.model_options if options.get(name)}
        headers = {"Accept": NPY} if question.has_array else {}  # it is quicker, and keeps NaN apart from infinity
        if question.takes_rows:
            request = with_rows(points, options, headers)
        elif question.http_method == "GET":
            request = {"params": spelled(options), "headers": headers}
        else:
            request = with_options(options, headers)
        response = self._send(question.http_method, question.name, **request)
        if isinstance(question, PictureQuestion):
            return cast(Result, response.content)
        if response.headers["content-type"] == NPY:
            return cast(Result, array_in(response))
        return question.from_json(orjson.loads(response.content))

    def _send(self, method: str, *route: str, **request: Any) -> httpx.Response:
        return self._connection.send(method, "models", self.name, *route, **request)


def name_of(model: RemoteModel | str, option: str) -> str:
    """The id or alias by which the service knows a model that was given as `option`."""
    if not isinstance(model, RemoteModel | str):
        raise InputError(f"{option} must be a model on the service, its id or an alias; a local model is not there")
    return model if isinstance(model, str) else model.name

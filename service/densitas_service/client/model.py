"""A model on the service."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, overload

import httpx
import numpy as np
import orjson
from numpy.typing import ArrayLike

from densitas.answers import Grid, Mode, Outliers
from densitas.arrays import Floats
from densitas.errors import FitError
from densitas.reports import FitMetrics, PointMetrics
from densitas_service.client.connection import Connection
from densitas_service.client.encoding import NPY, array_in, floats, spelled, with_options, with_rows
from densitas_service.http import schemas
from densitas_service.progress import progress_bar

Columns = Sequence[str] | str | None
Given = Mapping[str, float] | None

_BINARY = {"Accept": NPY}


class RemoteModel:
    """The questions are those of `densitas.Model`. `name` is an id or an alias."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self.name = name

    def __repr__(self) -> str:
        return f"RemoteModel({self.name!r})"

    def info(self) -> schemas.Model:
        """The status, what was read, and what was chosen."""
        return schemas.Model.model_validate_json(self._send("GET").content)

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self.info().columns]

    def wait(self, timeout: float | None = None, *, progress: bool = True) -> Self:
        """Return once the model is ready. Raises `FitError` if it never will be, or `TimeoutError`."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        with progress_bar(progress) as report:
            info = self.info()
            while info.status in ("queued", "running"):
                report(info.progress.fraction, info.progress.stage)
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"model {info.id} is still {info.status}; wait again, or cancel it")
                info = schemas.Model.model_validate_json(self._send("GET", headers={"Prefer": "wait=0.5"}).content)
        if info.status != "ready":
            raise FitError(info.error or f"the fit of model {info.id} was {info.status}")
        return self

    def cancel(self) -> None:
        self._send("POST", "cancel")

    def delete(self) -> None:
        self._send("DELETE")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Download the model file, for `densitas.load`."""
        Path(path).write_bytes(self._send("GET", "artifact").content)

    def log_density(self, points: Any, *, columns: Columns = None, given: Given = None) -> Floats:
        return array_in(self._send("POST", "density", **with_rows(points, _view(columns, given), _BINARY)))

    def density(self, points: Any, *, columns: Columns = None, given: Given = None) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(self.log_density(points, columns=columns, given=given))

    def derivatives(self, points: Any) -> tuple[Floats, Floats]:
        answer = self._json("POST", "score", **with_rows(points, {}))
        return floats(answer["score"]), floats(answer["laplacian"])

    def score(self, points: Any) -> Floats:
        return self.derivatives(points)[0]

    def laplacian(self, points: Any) -> Floats:
        return self.derivatives(points)[1]

    @overload
    def metrics(self) -> FitMetrics: ...
    @overload
    def metrics(self, points: Any, true_density: ArrayLike | None = None) -> PointMetrics: ...
    def metrics(self, points: Any = None, true_density: ArrayLike | None = None) -> FitMetrics | PointMetrics:
        if points is None:
            return FitMetrics.model_validate_json(self._send("GET", "metrics").content)
        request = with_rows(points, {"true_density": true_density})
        return PointMetrics.model_validate_json(self._send("POST", "metrics", **request).content)

    def outliers(self, points: Any, rate: float = 0.01) -> Outliers:
        answer = self._json("POST", "outliers", **with_rows(points, {"rate": rate}))
        flags = np.array(answer["is_outlier"], dtype=np.bool_)
        return Outliers(floats(answer["outlier_score"]), floats(answer["p_value"]), flags, answer["strange_columns"])

    def sample(self, n: int = 1, seed: int | None = None, *, columns: Columns = None, given: Given = None) -> Floats:
        request = with_options({"n": n, "seed": seed, **_view(columns, given)}, _BINARY)
        return array_in(self._send("POST", "sample", **request))

    def cdf(self, points: Any, *, columns: Columns = None, given: Given = None) -> Floats:
        return array_in(self._send("POST", "cdf", **with_rows(points, _view(columns, given), _BINARY)))

    def quantile(self, probabilities: ArrayLike, *, columns: Columns = None, given: Given = None) -> Floats:
        request = with_options({"probabilities": np.ravel(probabilities), **_view(columns, given)}, _BINARY)
        return array_in(self._send("POST", "quantile", **request))

    def grid(
        self,
        size: int | None = None,
        mass: ArrayLike = (0.5, 0.9, 0.95),
        *,
        columns: Columns = None,
        given: Given = None,
    ) -> Grid:
        answer = self._json("GET", "grid", params=spelled({"size": size, "mass": mass, **_view(columns, given)}))
        axes = [floats(axis) for axis in answer["axes"]]
        return Grid(answer["columns"], axes, *(floats(answer[field]) for field in ("density", "mass", "levels")))

    def modes(self) -> list[Mode]:
        return [
            Mode(floats(mode["point"]), mode["log_density"], _or_infinity(mode["density"]), mode["mass"])
            for mode in self._json("GET", "modes")["modes"]
        ]

    def plot(
        self,
        format: Literal["png", "svg"] = "png",
        *,
        kind: Literal["density", "cv"] = "density",
        columns: Columns = None,
        given: Given = None,
    ) -> bytes:
        options = spelled({"format": format, "kind": kind, **_view(columns, given)})
        return self._send("GET", "plot", params=options).content

    def _send(self, method: str, *route: str, **request: Any) -> httpx.Response:
        return self._connection.send(method, "models", self.name, *route, **request)

    def _json(self, method: str, route: str, **request: Any) -> Any:
        return orjson.loads(self._send(method, route, **request).content)


def _view(columns: Columns, given: Given) -> dict[str, Any]:
    return {"columns": [columns] if isinstance(columns, str) else columns, "given": given or None}


def _or_infinity(density: float | None) -> float:
    return float("inf") if density is None else density

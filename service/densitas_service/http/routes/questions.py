"""The questions that a ready model answers. Each is a few lines over `densitas.Model`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from densitas.arrays import Floats
from densitas.errors import LimitError
from densitas_service.http import examples, schemas
from densitas_service.http.access import has_full_access, require_full_access
from densitas_service.http.asking import Asked, Effort, ask
from densitas_service.http.context import ModelName, context
from densitas_service.http.forms import Form, Options
from densitas_service.http.operations import BINARY, answers, takes_body, takes_query
from densitas_service.http.problems import problems
from densitas_service.http.responses import MODEL_ID_HEADER, NPY, json_response, npy_response, prefers_npy
from densitas_service.http.shortcut import DirectRoute

router = APIRouter(tags=["Questions"], route_class=DirectRoute, responses=problems(404, 409, 413, 422))

Answerer = Callable[[Asked[Options]], Response]
_IMAGE_TYPES = {"png": "image/png", "svg": "image/svg+xml"}
_OFF_THE_LOOP = 0.001  # seconds, for a question whose first asking may have something to build or compile
_TABLE = Effort(5_000, 0, _OFF_THE_LOOP)  # the cdf and quantiles are read off a table, which may have to be made


def question(
    route: str,
    form: Form[Options],
    schema: type[schemas.Answer] | None,
    effort: Callable[[Asked[Options]], Effort],
    *,
    npy: bool = False,
) -> Callable[[Answerer[Options]], Answerer[Options]]:
    """Serve the decorated function at `route`, a method and the path's last word. With no schema it gives an image."""
    method, word = route.split()

    def serve(answer: Answerer[Options]) -> Answerer[Options]:
        async def endpoint(request: Request, id: ModelName) -> Response:
            return await ask(request, id, form.read, effort, answer)

        name = answer.__name__
        summary, _, description = (answer.__doc__ or "").partition("\n")
        images = {"content": {kind: {"schema": BINARY} for kind in _IMAGE_TYPES.values()}}
        router.add_api_route(
            f"/models/{{id}}/{word}",
            endpoint,
            methods=[method],
            name=name,
            summary=summary.rstrip("."),
            description=description.strip(),
            response_model=schema,
            response_class=JSONResponse if schema else Response,
            responses={200: answers(examples.ANSWERS[name], *[NPY] * npy) if schema else images},
            openapi_extra=takes_body(form, examples.QUESTIONS[name]) if method == "POST" else takes_query(form),
        )
        return answer

    return serve


def _json(asked: Asked[Any], **members: Any) -> Response:
    return json_response({"model_id": asked.model_id, **members})


def _npy(asked: Asked[Any], values: Floats) -> Response | None:
    return npy_response(values, {MODEL_ID_HEADER: asked.model_id}) if prefers_npy(asked.request) else None


def _per_point(
    evaluations: float, least_seconds: float = 0.0, derivatives: float = 0.0
) -> Callable[[Asked[Any]], Effort]:
    def effort(asked: Asked[Any]) -> Effort:
        n = len(asked.points.values)
        return Effort(evaluations * n, 2 * n, least_seconds, derivatives * n)

    return effort


@question("POST density", Form(schemas.DensityOptions, "points"), schemas.DensityAnswer, _per_point(1), npy=True)
def density(asked: Asked[schemas.DensityOptions]) -> Response:
    """The normalised density at each point.

    `Accept: application/x-npy` gives the log-densities in NumPy's format.
    """
    log_density = asked.model.log_density(asked.points, **asked.view)
    with np.errstate(over="ignore"):
        return _npy(asked, log_density) or _json(asked, log_density=log_density, density=np.exp(log_density))


@question("POST score", Form(schemas.ScoreOptions, "points"), schemas.ScoreAnswer, _per_point(0, derivatives=1))
def score(asked: Asked[schemas.ScoreOptions]) -> Response:
    """The gradient and the Laplacian of the log-density."""
    gradient, laplacian = asked.model.derivatives(asked.points)
    return _json(asked, columns=asked.columns, score=gradient, laplacian=laplacian)


@question(
    "POST outliers", Form(schemas.OutliersOptions, "points"), schemas.OutliersAnswer, _per_point(2, _OFF_THE_LOOP)
)
def outliers(asked: Asked[schemas.OutliersOptions]) -> Response:
    """How strange each point is, and whether to flag it."""
    return _json(asked, **vars(asked.model.outliers(asked.points, asked.options.rate)))


@question("GET metrics", Form(schemas.NoOptions), schemas.FitMetricsAnswer, lambda _: Effort(0, 0, _OFF_THE_LOOP))
def fit_metrics(asked: Asked[schemas.NoOptions]) -> Response:
    """The cross-validation table, and the figures on held-out rows."""
    return _json(asked, **asked.model.metrics().model_dump())


@question(
    "POST metrics", Form(schemas.MetricsOptions, "points"), schemas.PointMetricsAnswer, _per_point(0, _OFF_THE_LOOP, 1)
)
def point_metrics(asked: Asked[schemas.MetricsOptions]) -> Response:
    """The model's figures on these points."""
    return _json(asked, **asked.model.metrics(asked.points, asked.options.true_density).model_dump())


def _within_limit(asked: Asked[Any], option: str, count: int) -> int:
    if count > (limit := context(asked.request).settings.max_points):
        raise LimitError(
            f"{option}: {count:,} is over the limit of {limit:,}; ask in batches, or raise DENSITAS_MAX_POINTS"
        )
    return count


def _sampling(asked: Asked[schemas.SampleOptions]) -> Effort:
    if asked.model.holds_rows:
        require_full_access(asked.request, "sample this model, whose samples lie beside its training rows")
    n = _within_limit(asked, "n", asked.options.n)
    return Effort(n, n * len(asked.columns), _OFF_THE_LOOP)


@question("POST sample", Form(schemas.SampleOptions), schemas.SampleAnswer, _sampling, npy=True)
def sample(asked: Asked[schemas.SampleOptions]) -> Response:
    """Rows drawn from the model."""
    samples = asked.model.sample(asked.options.n, asked.options.seed, **asked.view)
    return _npy(asked, samples) or _json(asked, columns=asked.columns, samples=samples)


@question("POST cdf", Form(schemas.CdfOptions, "points"), schemas.CdfAnswer, lambda _: _TABLE, npy=True)
def cdf(asked: Asked[schemas.CdfOptions]) -> Response:
    """The probability at or below each point, for one column."""
    values = asked.model.cdf(asked.points, **asked.view)
    return _npy(asked, values) or _json(asked, cdf=values)


def _inverting(asked: Asked[schemas.QuantileOptions]) -> Effort:
    count = _within_limit(asked, "probabilities", len(asked.options.probabilities))
    return _TABLE._replace(numbers=2 * count)


@question("POST quantile", Form(schemas.QuantileOptions), schemas.QuantileAnswer, _inverting, npy=True)
def quantile(asked: Asked[schemas.QuantileOptions]) -> Response:
    """The value at each probability, for one column."""
    values = asked.model.quantile(asked.options.probabilities, **asked.view)
    return _npy(asked, values) or _json(asked, quantiles=values)


def _gridding(asked: Asked[schemas.GridOptions]) -> Effort:
    nodes = (asked.options.size or 128) ** min(len(asked.columns), 2)
    return Effort(20_000 + nodes, _within_limit(asked, "the number of grid points (size)", nodes), 0.02)


@question("GET grid", Form(schemas.GridOptions), schemas.GridAnswer, _gridding)
def grid(asked: Asked[schemas.GridOptions]) -> Response:
    """The density on a grid over one or two columns, with its highest-density levels."""
    return _json(asked, **vars(asked.model.grid(asked.options.size, asked.options.mass, **asked.view)))


def _climbing(asked: Asked[schemas.NoOptions]) -> Effort:
    if asked.model.holds_rows:
        require_full_access(asked.request, "list this model's modes, which can be its training rows")
    return Effort(50_000, 0, 0.1)


@question("GET modes", Form(schemas.NoOptions), schemas.ModesAnswer, _climbing)
def modes(asked: Asked[schemas.NoOptions]) -> Response:
    """The peaks of the density, highest first."""
    return _json(asked, columns=asked.columns, modes=[vars(mode) for mode in asked.model.modes()])


@question("GET plot", Form(schemas.PlotOptions), None, lambda _: Effort(0, 0, 0.1))
def plot(asked: Asked[schemas.PlotOptions]) -> Response:
    """A curve, contours or a corner plot; or the cross-validation's results.

    With the query-only key, the training rows are left out of the picture.
    """
    options = asked.options
    image = asked.model.plot(options.format, kind=options.kind, show_rows=has_full_access(asked.request), **asked.view)
    headers = {
        MODEL_ID_HEADER: asked.model_id,
        "Cache-Control": "private, no-cache",
        # An SVG is a document: whatever a column is called, no script in it may run.
        "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    }
    return Response(image, headers=headers, media_type=_IMAGE_TYPES[options.format])

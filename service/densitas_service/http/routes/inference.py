"""The Open Inference Protocol (KServe's v2), over the same path to a model as every other question."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from densitas.arrays import Floats
from densitas.columns import Column
from densitas.questions import Query, Question
from densitas.questions.cost import Work
from densitas_service.http import examples, schemas
from densitas_service.http.asking import ask
from densitas_service.http.context import ModelName, context
from densitas_service.http.forms import Form
from densitas_service.http.operations import answers, takes_body
from densitas_service.http.problems import problems
from densitas_service.http.responses import ChunkedResponse, json_chunks, json_response, raw_bytes
from densitas_service.http.routes import health
from densitas_service.http.shortcut import DirectRoute
from densitas_service.http.tensors import (
    JSON_LENGTH_HEADER,
    POINTS,
    TEXT,
    InferenceRequest,
    InferenceResponse,
    TensorDecoder,
    TensorMetadata,
)

router = APIRouter(prefix="/v2", tags=["Open Inference Protocol"])


class ServerLive(schemas.Health):
    """The process is alive."""

    live: bool = True


class ServerReady(schemas.Health):
    """The service takes work."""

    ready: bool = True


class ServerMetadata(BaseModel):
    """The server's name and version, and the protocol's extensions that it has."""

    name: str = "densitas"
    version: str
    extensions: list[str] = ["binary_tensor_data"]


class ModelMetadata(BaseModel):
    """The tensors that a model takes and gives."""

    name: str
    platform: str = "densitas"
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReady(BaseModel):
    """The model can be asked."""

    name: str
    ready: bool = True


def _metadata(name: str, columns: Sequence[Column]) -> ModelMetadata:
    """A model of numbers takes one tensor. Any other takes one for each column, with a timestamp for its parts."""
    numbers = sum(column.levels is None for column in columns)
    datatypes = {column.timestamp or column.name: "FP64" if column.levels is None else TEXT for column in columns}
    if numbers == len(columns):
        inputs = [TensorMetadata(name=POINTS, shape=[-1, numbers])]
    else:
        inputs = [TensorMetadata(name=column, datatype=kind, shape=[-1]) for column, kind in datatypes.items()]
    outputs = [TensorMetadata(name="log_density", shape=[-1]), TensorMetadata(name="score", shape=[-1, numbers])]
    return ModelMetadata(name=name, inputs=inputs, outputs=outputs)


class _Inference(Question[InferenceRequest, dict[str, Floats]]):
    """The protocol's one question, whose outputs are two of the library's answers."""

    name = "infer"
    options = InferenceRequest
    takes_rows = True

    def ask(self, query: Query[InferenceRequest]) -> dict[str, Floats]:
        compute = {"log_density": query.model.log_density, "score": query.model.score}
        return {name: compute[name](query.points) for name in query.options.wanted()}

    def work(self, query: Query[InferenceRequest]) -> Work:
        n, wants_score = query.n_points, "score" in query.options.wanted()
        return Work(evaluations=n, derivatives=n if wants_score else 0, numbers=n * len(query.columns))


_INFERENCE, _DECODER = _Inference(), TensorDecoder()


def _respond(request: Request, question: _Inference, query: Query[InferenceRequest]) -> Response:
    head = {"model_name": request.path_params["id"], "parameters": {"model_id": request.scope["model_id"]}}
    if query.options.id is not None:
        head["id"] = query.options.id
    return _encoded(head, question.ask(query), query.options.wanted())


def _encoded(head: dict[str, Any], tensors: Mapping[str, Floats], binary: Mapping[str, bool]) -> Response:
    outputs: list[dict[str, Any]] = []
    raws = []
    for name, values in tensors.items():
        outputs.append({"name": name, "datatype": "FP64", "shape": values.shape})
        if binary[name]:
            raws.append(raw_bytes(values.astype("<f8", copy=False)))
            outputs[-1]["parameters"] = {"binary_data_size": values.nbytes}
        else:
            outputs[-1]["data"] = values.ravel()
    message = {**head, "outputs": outputs}
    if not raws:
        return json_response(message)
    chunks = list(json_chunks(message))
    return ChunkedResponse(
        [*chunks, *raws], "application/octet-stream", {JSON_LENGTH_HEADER: str(sum(map(len, chunks)))}
    )


async def infer(request: Request, id: ModelName) -> Response:
    """The input is `points`, or one tensor for each column; levels and dates are BYTES.

    The outputs are `log_density` and `score`. Binary tensors work both ways.
    """
    return await ask(request, id, _INFERENCE, _DECODER, _respond)


router.add_api_route(
    "/models/{id}/infer",
    infer,
    methods=["POST"],
    summary="Log-densities and scores, as tensors",
    response_model=InferenceResponse,
    responses={200: answers(examples.INFERRED, "application/octet-stream"), **problems(404, 409, 413, 422)},
    openapi_extra=takes_body(Form(InferenceRequest), examples.INFER),
    route_class_override=DirectRoute,
)


@router.get(
    "/health/live",
    summary="Is the process alive?",
    responses={200: answers(ServerLive().model_dump()), **problems()},
)
async def v2_live() -> ServerLive:
    """As `/healthz`, with the member that KServe's client reads."""
    return ServerLive()


@router.get(
    "/health/ready",
    summary="Are fits accepted?",
    responses={200: answers(ServerReady().model_dump()), **problems()},
)
def v2_ready(request: Request) -> ServerReady:
    """As `/readyz`, with the member that KServe's client reads."""
    health.ready(request)
    return ServerReady()


@router.get(
    "",
    summary="The server's metadata",
    responses={200: answers(ServerMetadata(version="1.0").model_dump()), **problems()},
)
def server_metadata() -> ServerMetadata:
    """The version is that of densitas."""
    return ServerMetadata(version=version("densitas"))


@router.get(
    "/models/{id}",
    summary="A model's tensors",
    responses={
        200: answers(_metadata("deliveries", [Column(name="distance_km"), Column(name="minutes")]).model_dump()),
        **problems(404),
    },
)
def model_metadata(request: Request, id: ModelName) -> ModelMetadata:
    """A shape's -1 stands for the number of points."""
    return _metadata(id, context(request).registry.get(id).description.columns)


@router.get(
    "/models/{id}/ready",
    summary="Is a model ready?",
    responses={200: answers(ModelReady(name="deliveries").model_dump()), **problems(404, 409)},
)
def model_ready(request: Request, id: ModelName) -> ModelReady:
    """The status code is the answer: 200 if it is, and 4xx if not."""
    context(request).registry.model(id)
    return ModelReady(name=id)

"""What a platform asks of the service itself."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from densitas_service.http import schemas
from densitas_service.http.context import context
from densitas_service.http.operations import answers
from densitas_service.http.problems import problems
from densitas_service.http.telemetry import exposition

router = APIRouter(tags=["Service"])

_OK = {200: answers({"status": "ok"}), **problems()}
_SAMPLE = 'densitas_http_requests_total{method="POST",route="/models/{id}/density",status="200"} 42.0\n'


@router.get("/healthz", summary="Is the process alive?", responses=_OK)
async def live() -> schemas.Health:
    """Answers whatever the state of the database, the storage and the workers."""
    return schemas.Health()


@router.get("/readyz", summary="Are fits accepted?", responses=_OK)
def ready(request: Request) -> schemas.Health:
    """503, with the reason, unless the database and the storage take writes and a worker is alive."""
    context(request).registry.check_ready()
    return schemas.Health()


@router.get(
    "/metrics",
    summary="Prometheus metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}, "example": _SAMPLE}}}, **problems()},
)
def prometheus(request: Request) -> Response:
    """This server's requests, and the whole deployment's fits."""
    return Response(exposition(context(request).registry), media_type=CONTENT_TYPE_LATEST)

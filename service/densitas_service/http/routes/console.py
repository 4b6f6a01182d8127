"""The console's static files."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

import densitas_service

_HEADERS = {
    "Cache-Control": "no-cache",  # revalidate, so that an upgrade never mixes old scripts with a new page
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class _ConsoleFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


_files = _ConsoleFiles(directory=Path(densitas_service.__file__).with_name("console"), check_dir=False)
router = APIRouter(include_in_schema=False)
router.mount("/console", _files)


@router.get("/")
async def index(request: Request) -> Response:
    """The console's page."""
    return await _files.get_response("index.html", request.scope)

"""How a table would be read, without fitting it."""

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from densitas.columns import Column, IgnoredColumn
from densitas_service.http import examples
from densitas_service.http.access import require_full_access
from densitas_service.http.operations import answers, takes_body
from densitas_service.http.problems import problems
from densitas_service.http.routes.models import FIT, read_fit

router = APIRouter(tags=["Models"])

_AS_IN_A_MODEL = ("rows", "rows_dropped", "columns", "ignored_columns", "warnings")
_EXAMPLE = {name: examples.READY[name] for name in _AS_IN_A_MODEL} | {"names": examples.FIT["names"]}


class Preview(BaseModel):
    """What a fit would make of a table."""

    rows: int = Field(description="The rows that would be used")
    rows_dropped: int
    columns: list[Column]
    ignored_columns: list[IgnoredColumn]
    warnings: list[str]
    names: list[str] = Field(description="Every column of the table, in order")


@router.post(
    "/previews",
    summary="See how a table is read",
    openapi_extra=takes_body(FIT, examples.FIT),
    responses={200: answers(_EXAMPLE), **problems(404, 413, 422)},
)
async def preview(request: Request) -> Preview:
    """Takes what a fit takes, and reads it in the same way. Nothing is stored or fitted.

    If a column is at fault, the error has the `names` of them all.
    """
    require_full_access(request, "preview a fit")
    read = (await read_fit(request, names_columns=True)).dataset.description
    return Preview(names=read.source.names, **{name: getattr(read, name) for name in _AS_IN_A_MODEL})

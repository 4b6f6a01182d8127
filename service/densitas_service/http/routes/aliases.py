"""Names that stay the same while the model behind them is replaced."""

from typing import Annotated

from fastapi import APIRouter, Path, Request
from fastapi.concurrency import run_in_threadpool

from densitas_service.http import examples, schemas
from densitas_service.http.access import require_full_access
from densitas_service.http.context import context
from densitas_service.http.forms import Form
from densitas_service.http.operations import answers, takes_body
from densitas_service.http.plain_options import read_options
from densitas_service.http.problems import problems

router = APIRouter(tags=["Aliases"])

AliasName = Annotated[str, Path(examples=["deliveries"])]
_TARGET = Form(schemas.AliasOptions)
_ROLLBACK = Form(schemas.RollbackOptions)


@router.get("/aliases", summary="List the aliases", responses={200: answers({"items": [examples.ALIAS]}), **problems()})
def list_aliases(request: Request) -> schemas.AliasList:
    """Each with the model that it points to."""
    return schemas.AliasList(items=[schemas.Alias.model_validate(one) for one in context(request).registry.aliases()])


@router.put(
    "/aliases/{name}",
    summary="Point an alias at a model",
    openapi_extra=takes_body(_TARGET, {"model_id": examples.ID}),
    responses={200: answers(examples.ALIAS), **problems(404, 409, 413, 422)},
)
async def set_alias(request: Request, name: AliasName) -> schemas.Alias:
    """Creates the alias, or moves it in one step, to a ready model that can answer the present one's queries."""
    require_full_access(request, "move an alias")
    target = await read_options(request, _TARGET)
    alias = await run_in_threadpool(context(request).registry.set_alias, name, target.model_id, target.force)
    request.scope["model_id"] = alias.model_id
    return schemas.Alias.model_validate(alias)


@router.post(
    "/aliases/{name}/rollback",
    summary="Undo an alias's last move",
    openapi_extra=takes_body(_ROLLBACK, {"if_model_id": examples.ID}),
    responses={200: answers(examples.ALIAS), **problems(404, 409, 413, 422)},
)
async def rollback_alias(request: Request, name: AliasName) -> schemas.Alias:
    """Points it where it did before. A second rollback goes further back."""
    require_full_access(request, "move an alias")
    condition = await read_options(request, _ROLLBACK)
    alias = await run_in_threadpool(context(request).registry.rollback, name, condition.if_model_id)
    request.scope["model_id"] = alias.model_id
    return schemas.Alias.model_validate(alias)


@router.get("/aliases/{name}", summary="Show an alias", responses={200: answers(examples.ALIAS), **problems(404)})
def get_alias(request: Request, name: AliasName) -> schemas.Alias:
    """The model that it points to, since when, and where it has pointed before."""
    return schemas.Alias.model_validate(context(request).registry.alias(name))


@router.delete("/aliases/{name}", status_code=204, summary="Delete an alias", responses=problems(404))
def delete_alias(request: Request, name: AliasName) -> None:
    """The model stays."""
    require_full_access(request, "delete an alias")
    context(request).registry.delete_alias(name)

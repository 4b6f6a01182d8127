"""Reading the body of a request that has only options."""

from fastapi import Request

from densitas_service.http.bodies import receive_body
from densitas_service.http.context import context
from densitas_service.http.forms import Form, Options
from densitas_service.http.parsing.request import Parsing


async def read_options(request: Request, form: Form[Options]) -> Options:
    """The options. The request gives up its turn in any lane, since it goes on to wait for the database."""
    service = context(request)
    with Parsing(request, service.parsers) as parsing:
        options = await parsing.options(form, await receive_body(request))
    service.capacity.leave_lane(request.scope)
    return options

"""Call every route through the generated package `api`, and print each parsed answer as JSON.

Takes a URL, a key, each operation's example body as JSON, and a table as CSV.
"""

import json
import sys
from importlib import import_module
from inspect import signature
from io import BytesIO
from pathlib import Path
from typing import get_args

import api
from api import models
from api.types import File

URL, KEY, BODIES, TABLE = sys.argv[1:]
EXAMPLES = json.loads(BODIES)
client = api.AuthenticatedClient(URL, KEY, raise_on_unexpected_status=True)
operations = {
    path.stem: import_module(f"api.api.{path.parent.name}.{path.stem}").sync_detailed
    for path in Path(api.__file__).parent.glob("api/*/[a-z]*.py")
}
found = {}


def call(operation, label=None, refused=False, example=None, **arguments):
    """Call an operation with those `arguments` that it takes, and by default with its example as the body."""
    parameters = signature(operations[operation]).parameters
    if "body" in parameters and "body" not in arguments:
        request = (*get_args(parameters["body"].annotation), parameters["body"].annotation)[0]
        arguments["body"] = request.from_dict(example or EXAMPLES[operation])
    response = operations[operation](client=client, **{k: v for k, v in arguments.items() if k in parameters})
    assert (response.status_code >= 400) == refused, (operation, response.content)
    parsed = response.parsed
    assert parsed is not None or response.status_code == 204, operation
    plain = parsed.payload.read(4).hex() if isinstance(parsed, File) else getattr(parsed, "to_dict", lambda: parsed)()
    found[label or operation] = plain
    return parsed


def table():
    return File(BytesIO(TABLE.encode()), "table.csv")


model = call("fit", prefer="wait=60", idempotency_key="generated").id
spare = call("fit", "fit from a file", body=table(), params_bandwidth="3", method=models.FitMethod.KDE).id
call("delete_model", id=spare)
searched = {"params": {"bandwidth": [2, 4]}, "bounds": {"minutes": [0, None]}, "cv": {"folds": 3}, "weights": [1] * 12}
searched = call("fit", "searched fit", example=EXAMPLES["fit"] | searched, prefer="wait=60").id
call("fit_metrics", "searched metrics", id=searched)
call("grid", "conditional grid", id=searched, given=["distance_km:5"], size=3)
call("density", "density of objects", id=model, example={"points": [{"distance_km": 5, "minutes": 22}]})
call("density", "density of columns", id=model, example={"points": {"distance_km": [5], "minutes": [22]}})
call("set_alias", "first alias", name="generated", example={"model_id": searched})
call("set_alias", name="generated", example={"model_id": model})
call("rollback_alias", name="generated", example={"if_model_id": model})
call("cancel", id=model, refused=True)
call("get_model", "unknown model", id="nothing", refused=True)
call("density", "density of a file", id=model, body=table())
call("density", "density of a part", id=model, body=models.DensityFilesBody(table()))
for operation in sorted(operations.keys() - found.keys() - {"delete_alias"}):
    call(operation, id=model, name="generated")
call("delete_alias", name="generated")
print(json.dumps(found))

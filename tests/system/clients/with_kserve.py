"""Ask a server with KServe's client, and print what it saw as JSON.

Takes a URL, a key, a model's id and points; and the id of a model with a category, and its columns.
"""

import asyncio
import json
import sys

import httpx
import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig

URL, KEY, MODEL, POINTS, MIXED_MODEL, COLUMNS = sys.argv[1:]
HEADERS = {"Authorization": f"Bearer {KEY}"}


async def infer(client, points, model=MODEL, binary=False, headers=HEADERS):
    """Each output, or else the text of the client's exception."""
    tensors = []
    for name, cells in (points if isinstance(points, dict) else {"points": points}).items():
        tensors.append(InferInput(name, list(cells.shape), "BYTES" if cells.dtype == object else "FP64"))
        tensors[-1].set_data_from_numpy(cells, binary_data=binary)
    request = InferRequest(model, tensors, parameters={"binary_data_output": binary})
    try:
        response = await client.infer(URL, request, model_name=model, headers=dict(headers))
    except httpx.HTTPStatusError as error:
        return str(error)
    return {output.name: output.as_numpy().tolist() for output in response.outputs}


async def main():
    points = np.array(json.loads(POINTS))
    columns = {
        name: np.array(cells, object if isinstance(cells[0], str) else float)
        for name, cells in json.loads(COLUMNS).items()
    }
    async with InferenceRESTClient(RESTConfig(protocol="v2")) as client:
        return {
            "live": await client.is_server_live(URL),
            "ready": await client.is_server_ready(URL),
            "model ready": await client.is_model_ready(URL, MODEL, headers=HEADERS),
            "absent ready": await client.is_model_ready(URL, "nothing", headers=HEADERS),
            "json": await infer(client, points),
            "binary": await infer(client, points, binary=True),
            "json columns": await infer(client, columns, model=MIXED_MODEL),
            "binary columns": await infer(client, columns, model=MIXED_MODEL, binary=True),
            "wrong width": await infer(client, np.zeros((2, 5))),
            "absent": await infer(client, points, model="nothing"),
            "no key": await infer(client, points, headers={}),
        }


print(json.dumps(asyncio.run(main())))

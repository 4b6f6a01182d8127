"""The Open Inference Protocol's messages, with the binary tensor extension that Triton's client uses by default.

A binary message is a JSON head, whose length is in a header, followed by each tensor's bytes in row-major order.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import Request, Response
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError, WithJsonSchema

from densitas.arrays import Floats
from densitas.errors import InputError
from densitas.limits import Limits
from densitas.tables import parse_json
from densitas_service.http.bodies import Body
from densitas_service.http.responses import ChunkedResponse, json_chunks, json_response, raw_bytes

_HEAD_LENGTH = "Inference-Header-Content-Length"
_DTYPES = {
    f"{name}{bits}": f"<{kind}{bits // 8}"
    for name, kind in (("FP", "f"), ("INT", "i"), ("UINT", "u"))
    for bits in (8, 16, 32, 64)
    if (name, bits) != ("FP", 8)
}
_NUMBERS = {"type": "array", "items": {"type": ["number", "null", "array"]}}


class InputParameters(BaseModel):
    binary_data_size: NonNegativeInt | None = None


class InputTensor(BaseModel):
    name: Literal["points"]
    shape: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field(min_length=1, max_length=2, description="[n, d]")
    datatype: str = Field(json_schema_extra={"enum": [*_DTYPES]})
    parameters: InputParameters | None = None
    data: Annotated[Any, WithJsonSchema(_NUMBERS)] = Field(None, description="Row-major, flat or nested")


class OutputParameters(BaseModel):
    binary_data: bool | None = None


class RequestedOutput(BaseModel):
    name: Literal["log_density", "score"]
    parameters: OutputParameters | None = None


class RequestParameters(BaseModel):
    binary_data_output: bool = False


class InferenceRequest(BaseModel):
    """The protocol lets a client add parameters of its own, so unknown members are ignored here."""

    id: str | None = None
    parameters: RequestParameters | None = None
    inputs: list[InputTensor] = Field(min_length=1, max_length=1)
    outputs: list[RequestedOutput] | None = Field(None, max_length=2, description="Both, by default")

    def wanted(self) -> dict[str, bool]:
        """Each output to give, and whether in binary."""
        default = bool(self.parameters and self.parameters.binary_data_output)
        if not self.outputs:
            return {"log_density": default, "score": default}
        choices = {output.name: output.parameters and output.parameters.binary_data for output in self.outputs}
        return {name: default if binary is None else bool(binary) for name, binary in choices.items()}


class TensorMetadata(BaseModel):
    name: str
    datatype: str = "FP64"
    shape: list[int] = Field(description="-1 stands for the number of points")


class OutputTensor(TensorMetadata):
    data: list[float | None]


class InferenceResponse(BaseModel):
    model_name: str
    id: str | None = None
    parameters: dict[str, str]
    outputs: list[OutputTensor]


def decode_request(
    request: Request, body: Body, limits: Limits, columns: Sequence[str]
) -> tuple[InferenceRequest, Any]:
    """The message, and its points as an array."""
    length = request.headers.get(_HEAD_LENGTH, str(len(body.content)))
    if not (length.isascii() and length.isdigit() and len(length) < 20 and int(length) <= len(body.content)):
        raise InputError(f"{_HEAD_LENGTH}: must be the number of bytes of JSON that the body starts with")
    head = body.content if int(length) == len(body.content) else body.content[: int(length)]
    try:
        message = InferenceRequest.model_validate(parse_json(head, limits, limits.max_points * limits.max_columns))
    except ValidationError as error:
        raise InputError.from_validation(error) from None
    return message, _points(message.inputs[0], memoryview(body.content)[len(head) :])


def _points(tensor: InputTensor, raw: memoryview) -> Any:
    if tensor.datatype not in _DTYPES:
        raise InputError(f"inputs.0.datatype: must be one of {', '.join(_DTYPES)}")
    count, dtype = math.prod(tensor.shape), np.dtype(_DTYPES[tensor.datatype])
    declared = tensor.parameters.binary_data_size if tensor.parameters else None
    if declared is not None or raw:
        if not declared == len(raw) == count * dtype.itemsize:
            raise InputError(
                f"inputs.0: this shape and datatype take {count * dtype.itemsize} bytes, but binary_data_size is "
                f"{declared} and {len(raw)} bytes follow the JSON"
            )
        return np.frombuffer(raw, dtype).reshape(tensor.shape)
    complaint = InputError(f"inputs.0.data: must be a list of {count} numbers, to fill the shape {tensor.shape}")
    if not isinstance(tensor.data, list | np.ndarray):
        raise complaint
    try:
        values = np.asarray(tensor.data, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise complaint from None
    if values.shape not in ((count,), tuple(tensor.shape)):
        raise complaint
    return values.reshape(tensor.shape)


def encode_response(head: dict[str, Any], tensors: Mapping[str, Floats], binary: Mapping[str, bool]) -> Response:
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
    return ChunkedResponse([*chunks, *raws], "application/octet-stream", {_HEAD_LENGTH: str(sum(map(len, chunks)))})

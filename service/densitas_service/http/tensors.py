"""The Open Inference Protocol's messages, with the binary tensor extension that Triton's client uses by default.

A binary message is a JSON head, whose length is in a header, followed by each tensor's bytes in row-major order.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError, WithJsonSchema

from densitas.errors import InputError
from densitas.limits import Limits
from densitas.tables import parse_json
from densitas_service.http.content import Body

JSON_LENGTH_HEADER = "Inference-Header-Content-Length"
_DTYPES = {
    f"{name}{bits}": f"<{kind}{bits // 8}"
    for name, kind in (("FP", "f"), ("INT", "i"), ("UINT", "u"))
    for bits in (8, 16, 32, 64)
    if (name, bits) != ("FP", 8)
}
_NUMBER = {"type": ["number", "null"]}
_NUMBERS = {"type": "array", "items": {"anyOf": [_NUMBER, {"type": "array", "items": _NUMBER}]}}


class InputParameters(BaseModel):
    """If the tensor is binary, the number of its bytes after the JSON."""

    binary_data_size: NonNegativeInt | None = None


class InputTensor(BaseModel):
    """The points."""

    name: Literal["points"]
    shape: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field(min_length=1, max_length=2, description="[n, d]")
    datatype: str = Field(json_schema_extra={"enum": [*_DTYPES]})
    parameters: InputParameters | None = None
    data: Annotated[Any, WithJsonSchema(_NUMBERS)] = Field(None, description="Row-major, flat or nested")


class OutputParameters(BaseModel):
    """Whether to send this output in binary."""

    binary_data: bool | None = None


class RequestedOutput(BaseModel):
    """One output that is wanted."""

    name: Literal["log_density", "score"]
    parameters: OutputParameters | None = None


class RequestParameters(BaseModel):
    """Whether to send outputs in binary, unless one says otherwise."""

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
    """A tensor's name, type and shape."""

    name: str
    datatype: str = "FP64"
    shape: list[int] = Field(description="-1 stands for the number of points")


class OutputTensor(TensorMetadata):
    """One output, in row-major order."""

    data: list[float | None]


class InferenceResponse(BaseModel):
    """The outputs. `parameters` holds the `model_id` that answered."""

    model_name: str
    id: str | None = None
    parameters: dict[str, str]
    outputs: list[OutputTensor]


class TensorDecoder:
    """Reads an inference request, as a `Form` reads any other."""

    def text_bytes(self, body: Body) -> int:
        """The length of the JSON that the body starts with."""
        length = body.json_length
        if length is None:
            return len(body.content)
        if not (length.isdigit() and len(length) < 20 and int(length) <= len(body.content)):
            raise InputError(f"{JSON_LENGTH_HEADER}: must be the number of bytes of JSON that the body starts with")
        return int(length)

    def read(self, body: Body, limits: Limits, columns: Sequence[str]) -> tuple[InferenceRequest, Any]:
        """The message, and its points as an array."""
        length = self.text_bytes(body)
        head = body.content if length == len(body.content) else body.content[:length]
        try:
            message = InferenceRequest.model_validate(parse_json(head, limits, limits.max_points * limits.max_columns))
        except ValidationError as error:
            raise InputError.from_validation(error) from None
        points = _points(message.inputs[0], memoryview(body.content)[length:])
        message.inputs[0].data = None  # the array has them, and the message may have to leave a child process
        return message, points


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

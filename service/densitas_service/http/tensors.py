"""The Open Inference Protocol's messages, with the binary tensor extension that Triton's client uses by default.

A binary message is a JSON head, whose length is in a header, followed by each tensor's bytes in row-major order. Each
element of a BYTES tensor is its length, in four bytes, and then its text.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError, WithJsonSchema

from densitas.errors import InputError
from densitas.limits import Limits
from densitas.tables import parse_json
from densitas.tables.names import shown
from densitas_service.http.content import Body
from densitas_service.http.forms import CELL_SCHEMA

JSON_LENGTH_HEADER = "Inference-Header-Content-Length"
POINTS = "points"
TEXT = "BYTES"
_DTYPES = {
    f"{name}{bits}": f"<{kind}{bits // 8}"
    for name, kind in (("FP", "f"), ("INT", "i"), ("UINT", "u"))
    for bits in (8, 16, 32, 64)
    if (name, bits) != ("FP", 8)
} | {"BOOL": "?", TEXT: "O"}
_CELLS = {"type": "array", "items": {"anyOf": [CELL_SCHEMA, {"type": "array", "items": CELL_SCHEMA}]}}
_LENGTH_BYTES = 4  # before each element of a binary BYTES tensor
_MOST_INPUTS = 4096  # as many as a file may have columns


class InputParameters(BaseModel):
    """If the tensor is binary, the number of its bytes after the JSON."""

    binary_data_size: NonNegativeInt | None = None


class InputTensor(BaseModel):
    """All the points, or one column of them."""

    name: str = Field(description="`points`, or a column's name")
    shape: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field(
        min_length=1, max_length=2, description="[n, d], or [n] for a column"
    )
    datatype: str = Field(json_schema_extra={"enum": [*_DTYPES]})
    parameters: InputParameters | None = None
    data: Annotated[Any, WithJsonSchema(_CELLS)] = Field(None, description="Row-major, flat or nested")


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
    inputs: list[InputTensor] = Field(min_length=1, max_length=_MOST_INPUTS, fail_fast=True)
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
        """The length of the JSON that the body starts with; or of all the body, if binary text may follow it."""
        length = _json_length(body)
        may_hold_text = any(body.content.find(mark, 0, length) >= 0 for mark in (TEXT.encode(), b"\\u"))
        return len(body.content) if may_hold_text else length

    def read(self, body: Body, limits: Limits, columns: Sequence[str]) -> tuple[InferenceRequest, Any]:
        """The message; and its points, as an array or as a dict of columns."""
        length = _json_length(body)
        head = body.content if length == len(body.content) else body.content[:length]
        try:
            message = InferenceRequest.model_validate(parse_json(head, limits, limits.max_points * limits.max_columns))
        except ValidationError as error:
            raise InputError.from_validation(error) from None
        raw, arrays = memoryview(body.content)[length:], {}
        for index, tensor in enumerate(message.inputs):
            if tensor.name in arrays:
                raise InputError(f"inputs.{index}.name: {shown(tensor.name)} is sent twice; send each column once")
            size = tensor.parameters.binary_data_size if tensor.parameters else None
            arrays[tensor.name] = _array(tensor, None if size is None else raw[:size], f"inputs.{index}")
            raw = raw[size or 0 :]
            tensor.data = None  # the array has them, and the message may have to leave a child process
        if raw:
            raise InputError(f"inputs: {len(raw)} more bytes follow the JSON than the binary_data_sizes add up to")
        if arrays.keys() == {POINTS}:
            return message, arrays[POINTS]
        return message, {name: _column(name, array) for name, array in arrays.items()}


def _json_length(body: Body) -> int:
    length = body.json_length
    if length is None:
        return len(body.content)
    if not (length.isdigit() and len(length) < 20 and int(length) <= len(body.content)):
        raise InputError(f"{JSON_LENGTH_HEADER}: must be the number of bytes of JSON that the body starts with")
    return int(length)


def _column(name: str, array: NDArray[Any]) -> NDArray[Any]:
    if array.shape[1:] not in ((), (1,)):
        raise InputError(
            f"the input {shown(name)} has the shape {list(array.shape)}; send one tensor called {POINTS!r}, "
            "or one of the shape [n] for each column"
        )
    return array.ravel()


def _array(tensor: InputTensor, raw: memoryview | None, place: str) -> NDArray[Any]:
    """A tensor's values: from its `raw` bytes if it is binary, and otherwise from its JSON."""
    if tensor.datatype not in _DTYPES:
        raise InputError(f"{place}.datatype: must be one of {', '.join(_DTYPES)}")
    count, dtype, is_text = math.prod(tensor.shape), np.dtype(_DTYPES[tensor.datatype]), tensor.datatype == TEXT
    if raw is not None and is_text:
        return _texts(raw, count, place).reshape(tensor.shape)
    if raw is not None:
        declared = tensor.parameters and tensor.parameters.binary_data_size
        if not declared == len(raw) == count * dtype.itemsize:
            raise InputError(
                f"{place}: this shape and datatype take {count * dtype.itemsize} bytes, but binary_data_size is "
                f"{declared} and {len(raw)} bytes follow"
            )
        return np.frombuffer(raw, dtype).reshape(tensor.shape)
    what = "strings" if is_text else "booleans" if dtype.kind == "b" else "numbers"
    complaint = InputError(f"{place}.data: must be a list of {count} {what}, to fill the shape {tensor.shape}")
    if not isinstance(tensor.data, list | np.ndarray):
        raise complaint
    try:
        values = np.asarray(tensor.data, dtype=np.float64 if what == "numbers" else object)
    except (TypeError, ValueError, OverflowError):
        raise complaint from None
    if values.shape not in ((count,), tuple(tensor.shape)):
        raise complaint
    if values.dtype == object and not {list, dict, np.ndarray}.isdisjoint(map(type, values.flat)):
        raise complaint
    return values.reshape(tensor.shape)


def _texts(raw: memoryview, count: int, place: str) -> NDArray[Any]:
    content, texts, end = bytes(raw), [], 0
    for _ in range(count):
        start = end + _LENGTH_BYTES
        end = start + int.from_bytes(content[end:start], "little")
        if end > len(content):
            break
        texts.append(content[start:end].decode(errors="replace") or None)
    if end != len(content):
        raise InputError(f"{place}: its {len(content)} bytes are not {count} strings, each after its length")
    return np.array(texts, dtype=object)

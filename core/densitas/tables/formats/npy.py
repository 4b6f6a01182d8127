"""NumPy's .npy files. The header is checked before any room is made, and nothing is unpickled."""

import math
import sys
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from densitas.errors import InputError
from densitas.tables.table import Reading, no_rows

_STEP = 2**20


def read_npy(file: IO[bytes], reading: Reading) -> NDArray[Any]:
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(file)
    except (ValueError, TypeError, LookupError, SyntaxError, TokenError, RecursionError, MemoryError, Warning):
        raise InputError("the .npy file's header is damaged; write it again with numpy.save") from None
    if dtype.hasobject:
        raise InputError("the .npy file holds pickled objects, which are never loaded; save an array of numbers")
    size = math.prod(shape) * dtype.itemsize
    if size <= 0 or min(shape, default=1) < 0:
        raise no_rows()
    if len(shape) > 2 or dtype.shape:
        raise InputError(f"the array has the shape {shape + dtype.shape}; send rows and columns, as (n, d)")
    reading.check_shape(shape[0] if shape else 1, math.prod(shape[1:]))
    reading.check_bytes(size, "the array")

    raw = np.empty(size, np.uint8)
    for start in range(0, size, _STEP):  # in steps, so that other threads get their turn
        part = file.read(min(_STEP, size - start))
        if len(part) < min(_STEP, size - start):
            raise InputError(f"the .npy file is cut short of its shape {shape}; send it again")
        raw[start : start + _STEP] = np.frombuffer(part, np.uint8)
    array = raw.view(dtype)
    for text in [array[name] for name in dtype.names] if dtype.names else [array]:
        if (
            text.dtype.kind == "U"
            and np.frombuffer(text.tobytes(), text.dtype.str[0] + "u4").max(initial=0) > sys.maxunicode
        ):
            raise InputError("the .npy file's text is damaged; write it again with numpy.save")
    return array.reshape(shape, order="F" if fortran_order else "C")

"""NumPy's .npy files. The header is checked before any room is made, and nothing is unpickled."""

import math
import sys
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from densitas.errors import InputError
from densitas.tables.formats.memory import read_memory
from densitas.tables.table import Reading, Table, no_rows


def read(file: IO[bytes], reading: Reading) -> Table:
    """Read the array in a .npy file."""
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
    except (ValueError, TypeError, LookupError, SyntaxError, TokenError, RecursionError, MemoryError, Warning):
        raise InputError("the .npy file's header is damaged; write it again with numpy.save") from None
    if dtype.hasobject:
        raise InputError("the .npy file holds pickled objects, which are never loaded; save an array of numbers")
    size = math.prod(shape) * dtype.itemsize
    if size <= 0 or min(shape, default=1) < 0:
        raise no_rows()
    reading.check_bytes(size, "the array")
    file.seek(0)
    try:
        array = npy.read_array(file, allow_pickle=False)
    except ValueError:
        raise InputError(f"the .npy file is cut short of its shape {shape}; send it again") from None
    fields = [array[name] for name in dtype.names] if dtype.names else [array]
    texts = [cells for cells in fields if cells.dtype.kind == "U"]
    if any(np.frombuffer(text.tobytes(), text.dtype.str[0] + "u4").max(initial=0) > sys.maxunicode for text in texts):
        raise InputError("the .npy file's text is damaged; write it again with numpy.save")
    return read_memory(array, reading)

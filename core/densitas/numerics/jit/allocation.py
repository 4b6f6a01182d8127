"""`np.empty`, `np.zeros` and `np.full`, written straight into their caller.

Numba's are Python functions that call one another, and it compiles each again for every rank and dtype.
"""

from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.core.types.misc import unliteral
from numba.core.typing.npydecl import parse_dtype, parse_shape
from numba.np.arrayobj import _empty_nd_impl, _parse_shape


def allocated_type(function: Any, arguments: Any, keywords: Any) -> Any:
    """The type of the array, if this is a plain call of one of the three; otherwise None."""
    key = getattr(function, "typing_key", None)
    if keywords or not 1 <= len(arguments) <= 2 or not any(key is known for known in (np.empty, np.zeros, np.full)):
        return None
    if key is np.full:
        dtype = unliteral(arguments[-1])
    else:
        dtype = parse_dtype(arguments[1]) if len(arguments) == 2 else types.float64
    ndim = parse_shape(unliteral(arguments[0]))
    return types.Array(dtype, ndim, "C") if ndim and isinstance(dtype, types.Number | types.Boolean) else None


def allocate(context: Any, builder: Any, function: Any, call: Any, arguments: Any) -> Any:
    """The code for a call that `allocated_type` has accepted."""
    kind = call.return_type
    array = _empty_nd_impl(context, builder, kind, _parse_shape(context, builder, call.args[0], arguments[0]))
    if function.typing_key is np.zeros:
        cgutils.memset(builder, array.data, builder.mul(array.itemsize, array.nitems), 0)
    elif function.typing_key is np.full:
        with cgutils.for_range(builder, array.nitems) as loop:
            context.pack_value(builder, kind.dtype, arguments[1], builder.gep(array.data, [loop.index]))
    return array._getvalue()

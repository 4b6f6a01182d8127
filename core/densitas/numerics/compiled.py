"""The Numba settings, and an exp and a log that vectorise inside compiled loops.

libm's versions are calls, which keep a loop scalar: about 5 ns each, against under 1 ns for these.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

from densitas.numerics.callees import jit
from densitas.numerics.code_cache import CodeCache

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. Infinities and NaN keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}

LOG2E = 1 / math.log(2)
LN2 = math.log(2)
TINIEST_POWER = -1000.0
_SHIFTER = 2.0**52  # adding it leaves a small whole number in a float's low bits
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP2 = tuple(
    np.polynomial.Chebyshev.interpolate(np.exp2, 10, domain=[-0.5, 0.5])
    .convert(kind=np.polynomial.Polynomial)
    .coef.tolist()
)


def _jit(function: F, **options: Any) -> F:
    dispatcher = jit(function, _OPTIONS | options | {"no_cfunc_wrapper": True})
    dispatcher._cache = CodeCache(function)  # where `cache=True` would put Numba's own
    return cast(F, dispatcher)


def compiled(function: F) -> F:
    """Compile `function` at its first call, or load it from disk. It runs without the GIL."""
    return _jit(function)


def in_order(function: F) -> F:
    """For a scalar function whose operations must not be reordered. It is inlined into compiled loops."""
    return _jit(function, fastmath={"contract"}, forceinline=True)


def needs_compiling(function: Any) -> bool:
    """Whether a `compiled` function has no code yet, in this process or on disk."""
    return not function.overloads and bool(function._cache.is_empty)


def _reinterpret(source: Any, target: Any) -> Any:
    def typing(_context: Any, _value: Any) -> Any:
        return target(source), lambda context, builder, _, args: builder.bitcast(
            args[0], context.get_value_type(target)
        )

    return intrinsic(typing)


_bits = _reinterpret(numba.float64, numba.int64)
_float = _reinterpret(numba.int64, numba.float64)


@in_order
def exp2(x: float) -> float:
    """2ˣ to 1e-15, for x ≤ 1023. It never falls under 2^TINIEST_POWER, which keeps slow subnormals away."""
    x = x if x > TINIEST_POWER else TINIEST_POWER
    shifted = x + (_SHIFTER + 1023)
    r = x - (shifted - (_SHIFTER + 1023))
    c, r2 = _EXP2, r * r
    even = c[0] + r2 * (c[2] + r2 * (c[4] + r2 * (c[6] + r2 * (c[8] + r2 * c[10]))))
    odd = c[1] + r2 * (c[3] + r2 * (c[5] + r2 * (c[7] + r2 * c[9])))
    return float((even + r * odd) * _float(_bits(shifted) << 52))


@in_order
def exp(x: float) -> float:
    """eˣ, with the range and the accuracy of `exp2`."""
    return exp2(x * LOG2E)


@in_order
def log(x: float) -> float:
    """ln x to 1e-15, for a positive, normal x: with x = m·2ᵉ and m near 1, it is e·ln 2 + 2·atanh((m − 1)/(m + 1))."""
    biased = (_bits(x) + (0x3FF0000000000000 - _SQRT_HALF_BITS)) >> 52 & 0x7FF
    m = _float(_bits(x) - ((biased - 1023) << 52))
    exponent = _float(biased | 0x4330000000000000) - (_SHIFTER + 1023)
    s = (m - 1) / (m + 1)
    t = s * s
    u = t * t
    even = 2 + u * (2 / 5 + u * (2 / 9 + u * (2 / 13 + u * (2 / 17))))
    odd = 2 / 3 + u * (2 / 7 + u * (2 / 11 + u * (2 / 15)))
    return float(exponent * LN2 + s * (even + t * odd))


@in_order
def student_exponent(q: float, dof: float, d: int) -> float:
    """−log of a Student-t's unnormalised density at squared distance q; the Gaussian's q/2 when `dof` is infinite."""
    return 0.5 * q if dof == np.inf else 0.5 * (dof + d) * log(1 + q / dof)


@in_order
def student_log_constant(dof: float, d: int) -> float:
    """The log of a standard Student-t's normalising constant in d columns; the Gaussian's when `dof` is infinite."""
    if dof == np.inf:
        return -0.5 * d * math.log(2 * math.pi)
    return math.lgamma(0.5 * (dof + d)) - math.lgamma(0.5 * dof) - 0.5 * d * math.log(dof * math.pi)

"""The decorators that compile a function, and an exp and a log that vectorise inside compiled loops.

libm's versions are calls, which keep a loop scalar: about 5 ns each, against under 1 ns for these.
"""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic

from densitas.numerics.jit.pipeline import jit

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. Infinities and NaN keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}

LOG2E = 1 / math.log(2)
LN2 = math.log(2)
TINIEST_POWER = -1000.0
_SHIFTER = 2.0**52  # adding it leaves a small whole number in a float's low bits
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP2 = tuple(  # the coefficients of a polynomial for 2ʳ, with r from −½ to ½
    np.polynomial.Chebyshev.interpolate(np.exp2, 10, domain=[-0.5, 0.5])
    .convert(kind=np.polynomial.Polynomial)
    .coef.tolist()
)


def compiled(function: F) -> F:
    """Compile `function` at its first call, or load it from disk. It runs without the GIL."""
    return cast(F, jit(function, _OPTIONS))


def on_demand(function: F) -> F:
    """As `compiled`, but its callers do not wait for it: it is compiled once, when a call is first reached.

    It is for large code that many inputs never need, or that another process can compile meanwhile. It is never
    inlined, and must return None.
    """
    return cast(F, jit(function, _OPTIONS, on_demand=True))


def in_order(function: F) -> F:
    """For a scalar function whose operations must not be reordered. It is inlined into compiled loops."""
    return cast(F, jit(function, _OPTIONS | {"fastmath": {"contract"}, "forceinline": True}))


def when_compiling(callback: Callable[[], None]) -> AbstractContextManager[None]:
    """A context in which `callback` is called before each of this package's functions is compiled, in that thread."""

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, happening: Any) -> None:
            if happening.data["dispatcher"].py_func.__module__.startswith("densitas."):
                callback()

        def on_end(self, happening: Any) -> None:
            pass

    return cast(AbstractContextManager[None], event.install_listener("numba:compile", Listener()))


def _reinterpret(source: Any, target: Any) -> Any:
    """A compiled function that reads the bits of one Numba type as another."""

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

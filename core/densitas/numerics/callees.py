"""Compiling a function that only another compiled function will call, without optimising it on its own.

Numba optimises each function and makes machine code of it, and then does both again inside each of its callers. EM's
calls are five deep, so that was half of the time that compiling took.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class _UnoptimisedLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """Its callers do."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _CalleeCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.library = _UnoptimisedLibrary(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        key = object().__dir__  # Numba finds code by its entry point, which must be a built-in function of its own
        context.insert_user_function(key, result.fndesc, [result.library])
        return result._replace(entry_point=key)


class _Dispatcher(CPUDispatcher):  # type: ignore[misc]
    callee: Any

    @property
    def _numba_type_(self) -> Any:
        """What compiled code sees in its place."""
        return numba.typeof(self.callee)


def jit(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """`numba.njit(function, **options)`, with a second form for when compiled code calls it."""
    dispatcher = _Dispatcher(function, targetoptions={"nopython": True, **options})
    unwrapped = {"no_cpython_wrapper": True}
    dispatcher.callee = numba.njit(function, pipeline_class=_CalleeCompiler, **unwrapped, **options)
    return dispatcher

"""Numba's compiler, without the work that it would do twice."""

import copy
import gc
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NativeLowering
from numba.core.types.misc import unliteral
from numba.core.typing import signature

from densitas.numerics.jit.allocation import allocated_type
from densitas.numerics.jit.cache import CodeCache
from densitas.numerics.jit.lowering import ShortLowering
from densitas.numerics.jit.on_demand import call_on_demand


class _CalleeLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever copied into its callers, which optimise it and make machine code of it.

    Numba would do both for the function alone too, and so five times over for the deepest of EM's.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@register_pass(mutates_CFG=True, analysis_only=False)
class _ShortLoweringPass(NativeLowering):  # type: ignore[misc]
    _name, lowering_class = "densitas_lowering", ShortLowering


@cache
def _with_memory(context: Any) -> Any:
    """A typing context that resolves each kind of call once. Numba's tries every overload again at each use."""

    @cache
    def remembered(function: Any, arguments: Any, keywords: Any) -> Any:
        if (array := allocated_type(function, arguments, keywords)) is not None:
            return signature(array, *map(unliteral, arguments))
        return context.resolve_function_type(function, arguments, dict(keywords))

    def resolve(function: Any, arguments: Any, keywords: Any) -> Any:
        if all(isinstance(argument, types.Type) for argument in arguments):  # a constant index is given as its value
            return remembered(function, tuple(arguments), tuple(dict(keywords).items()))
        return context.resolve_function_type(function, arguments, keywords)

    twin = copy.copy(context)
    twin.resolve_function_type = resolve
    return twin


class _Compiler(Compiler):  # type: ignore[misc]
    """With the short lowering, and a typing context that remembers."""

    def define_pipelines(self) -> list[Any]:
        state, [pipeline] = self.state, super().define_pipelines()
        state.typingctx = _with_memory(state.typingctx)
        pipeline.passes = [(_ShortLoweringPass if step is NativeLowering else step, n) for step, n in pipeline.passes]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        """With the garbage collector paused: it would take up to a tenth of the time, and find little to free."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class _CalleeCompiler(_Compiler):
    """For a `_Callee`: it stops short of machine code."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _CalleeLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        key = object().__dir__  # Numba finds code by its entry point, which must be a built-in function of its own
        self.state.targetctx.insert_user_function(key, result.fndesc, [result.library])
        return result._replace(entry_point=key)


class _Callee(CPUDispatcher):  # type: ignore[misc]
    """A function as compiled code calls it."""

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile another copy for each constant that is passed to it."""
        return super().get_call_template([unliteral(argument) for argument in arguments], keywords)


class _Function(CPUDispatcher):  # type: ignore[misc]
    """A function as Python calls it."""

    callee: Any

    @property
    def _numba_type_(self) -> Any:
        """What compiled code sees in its place."""
        return self.callee if isinstance(self.callee, types.Type) else numba.typeof(self.callee)


def jit(function: Callable[..., Any], options: dict[str, Any], on_demand: bool = False) -> Any:
    """`numba.njit(function, cache=True, **options)`. Its callers hold a copy of it, unless it is `on_demand`."""
    options = options | {"nopython": True, "no_cfunc_wrapper": True}
    dispatcher = _Function(function, targetoptions=options, pipeline_class=_Compiler)
    dispatcher._cache = CodeCache(function)
    if on_demand:
        dispatcher.callee = call_on_demand(function)
    else:
        unwrapped = options | {"no_cpython_wrapper": True}
        dispatcher.callee = _Callee(function, targetoptions=unwrapped, pipeline_class=_CalleeCompiler)
    return dispatcher

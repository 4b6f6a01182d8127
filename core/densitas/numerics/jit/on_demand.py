"""Calls from compiled code to a function that is compiled only when one of them is reached.

Numba compiles all that a function might call, and copies it into the caller. So EM on complete numbers would wait for
its code for blanks and categories. Here the call goes through an address, which is looked up the first time.
"""

import importlib
from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.misc import VarArg, unliteral
from numba.core.typing.templates import AbstractTemplate, signature
from numba.extending import lower_builtin


def call_on_demand(function: Any) -> Any:
    """The Numba type that stands for the module-level `function`, which must return None, in compiled code."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, args: Any, keywords: Any) -> Any:
            return None if keywords else signature(types.none, *map(unliteral, args))

    lower_builtin(function, VarArg(types.Any))(partial(_lower_call, function))
    return types.Function(Template)


def _address(module: str, name: str, argument_types: tuple[Any, ...]) -> int:
    """Compile the function or load it from disk, and say where its code is."""
    dispatcher = getattr(importlib.import_module(module), name)
    dispatcher.compile(argument_types)
    result = dispatcher.overloads[argument_types]
    if result.signature.return_type != types.none:
        raise TypeError(f"{name} is compiled on demand, so it must return None")
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def _lower_call(function: Any, context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    convention, python = context.call_conv, context.get_python_api(builder)
    pointer = convention.get_function_type(types.none, call.args).as_pointer()
    slot = ir.GlobalVariable(builder.module, pointer, builder.module.get_unique_name(function.__name__))
    slot.linkage, slot.initializer = "internal", pointer(None)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(slot))):
        gil = python.gil_ensure()
        look_up = python.serialize_object(partial(_address, function.__module__, function.__name__, call.args))
        look_up = python.unserialize(look_up)
        address = python.call_function_objargs(look_up, [])
        python.decref(look_up)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, address)):
            python.gil_release(gil)
            convention.return_exc(builder)
        builder.store(builder.bitcast(python.long_as_voidptr(address), pointer), slot)
        python.decref(address)
        python.gil_release(gil)
    status, _ = convention.call_function(builder, builder.load(slot), types.none, call.args, arguments)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return context.get_dummy_value()

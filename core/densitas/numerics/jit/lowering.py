"""Short LLVM code for what loops are made of: ranges, array elements, arithmetic and reference counts.

Numba's code for these is general, and several times as long as it need be. LLVM can reduce it to the same machine
code, but writing and reducing the long form takes much of the time of compiling. Every other construct, and every
unusual case of these, is left to Numba.
"""

import operator
from collections import Counter
from functools import cached_property
from typing import Any

from numba.core import cgutils, types
from numba.core.ir import Arg, Assign, Del, Expr, Var
from numba.core.lowering import Lower
from numba.core.runtime.nrtdynmod import incref_decref_ty
from numba.core.types.containers import BaseNamedTuple, BaseTuple
from numba.core.types.iterators import RangeIteratorType

from densitas.numerics.jit.allocation import allocate, allocated_type

_SCALARS = (types.Integer, types.Float)


class ShortLowering(Lower):  # type: ignore[misc]
    """Turns Numba's typed instructions into LLVM's. Its overrides keep the meaning of Numba's methods."""

    _counts_references = True

    @cached_property
    def _borrowed(self) -> set[str]:
        """The variables that only ever hold an argument, or a field of one. The caller keeps those alive."""
        blocks = self.func_ir.blocks.values()
        assignments = [assignment for block in blocks for assignment in block.find_insts(Assign)]
        counts, borrowed = Counter(assignment.target.name for assignment in assignments), set()
        for assignment in assignments:
            source = assignment.value
            if isinstance(source, Expr) and source.op == "getattr":
                source = source.value if isinstance(self.typeof(source.value.name), BaseNamedTuple) else None
            is_borrowed = isinstance(source, Arg) or (isinstance(source, Var) and source.name in borrowed)
            if is_borrowed and counts[assignment.target.name] == 1:
                borrowed.add(assignment.target.name)
        return borrowed

    def lower_inst(self, inst: Any) -> None:
        """One statement."""
        name = inst.target.name if isinstance(inst, Assign) else inst.value if isinstance(inst, Del) else None
        self._counts_references = name not in self._borrowed
        super().lower_inst(inst)

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        """The value of an expression."""
        if expr.op in ("pair_first", "pair_second") and isinstance(resty, (*_SCALARS, types.Boolean)):
            return self.builder.extract_value(self.loadvar(expr.value.name), int(expr.op == "pair_second"))
        if expr.op == "getiter" and self._is_unit_range(expr.value):
            return self._range_iterator(self.loadvar(expr.value.name))
        if expr.op == "iternext" and isinstance(self.typeof(expr.value.name), RangeIteratorType):
            return self._next_in_range(self.loadvar(expr.value.name))
        if expr.op == "getattr" and isinstance(owner := self.typeof(expr.value.name), BaseNamedTuple):
            return self._member(expr.value, owner.fields.index(expr.attr), resty)
        return super().lower_expr(resty, expr)

    def _lower_call_normal(self, fnty: Any, expr: Any, signature: Any) -> Any:
        if allocated_type(fnty, signature.args, expr.kws) is not None:
            arguments = self.fold_call_args(fnty, signature, expr.args, expr.vararg, expr.kws)
            return allocate(self.context, self.builder, fnty, signature, arguments)
        if self._is_call_of(expr, len) and isinstance(signature.args[0], types.Array) and signature.args[0].ndim:
            return self._length(signature.args[0], self._cast_var(expr.args[0], signature.args[0]), 0)
        return super()._lower_call_normal(fnty, expr, signature)

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """The value of `a op b`. Numba would first search again for the signature that typing found."""
        signature = self.fndesc.calltypes[expr]
        kind, other = signature.args
        if op is operator.pow and expr.static_rhs == 2 and kind == types.float64:
            base = self._cast_var(expr.lhs, kind)
            value = self.builder.fmul(base, base)
        elif op is not operator.pow and kind == other and isinstance(kind, _SCALARS):
            operands = self._cast_var(expr.lhs, kind), self._cast_var(expr.rhs, kind)
            value = self.context.get_function(op, signature)(self.builder, operands)
        else:
            return super().lower_binop(resty, expr, op)
        return self.context.cast(self.builder, value, signature.return_type, resty)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        """The value of `value[index]`."""
        if (address := self._element_address(value, index)) is None:
            return super().lower_getitem(resty, expr, value, index, signature)
        return self.context.cast(self.builder, self.builder.load(address), self.typeof(value.name).dtype, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        """`target_var[index_var] = value_var`."""
        is_scalar = isinstance(self.typeof(value_var.name), _SCALARS)
        if not is_scalar or (address := self._element_address(target_var, index_var)) is None:
            return super().lower_setitem(target_var, index_var, value_var, signature)
        return self.builder.store(self._cast_var(value_var, self.typeof(target_var.name).dtype), address)

    def incref(self, typ: Any, val: Any) -> None:
        """Count one more reference to each array in `val`."""
        self._count_references("incref", typ, val)

    def decref(self, typ: Any, val: Any) -> None:
        """Count one fewer."""
        self._count_references("decref", typ, val)

    def _count_references(self, change: str, kind: Any, value: Any) -> None:
        if not self._counts_references or not self.context.data_model_manager[kind].contains_nrt_meminfo():
            return
        if isinstance(kind, BaseTuple):
            for place, member in enumerate(kind):
                self._count_references(change, member, self.builder.extract_value(value, place))
        elif isinstance(kind, types.Array):
            function = cgutils.get_or_insert_function(self.module, incref_decref_ty, f"NRT_{change}")
            self.builder.call(function, [self.context.data_model_manager[kind].get(self.builder, value, "meminfo")])
        else:
            getattr(super(), change)(kind, value)

    def _member(self, owner: Any, place: int, resty: Any) -> Any:
        value = self.builder.extract_value(self.loadvar(owner.name), place)
        value = self.context.cast(self.builder, value, self.typeof(owner.name)[place], resty)
        self.incref(resty, value)
        return value

    def _length(self, kind: Any, array: Any, axis: int) -> Any:
        shape = self.context.data_model_manager[kind].get_field_position("shape")
        return self.builder.extract_value(array, [shape, axis])

    def _element_address(self, array: Any, index: Any) -> Any:
        """Where `array[index]` is, if that is one number of a C-ordered array and needs no check; otherwise None."""
        kind, index_kind, builder = self.typeof(array.name), self.typeof(index.name), self.builder
        is_tuple = isinstance(index_kind, BaseTuple)
        axes = list(index_kind) if is_tuple else [index_kind]
        if not (isinstance(kind, types.Array) and kind.layout == "C" and kind.aligned and kind.ndim == len(axes) > 0):
            return None
        if not isinstance(kind.dtype, _SCALARS) or not all(isinstance(axis, types.Integer) for axis in axes):
            return None
        if self.context.enable_boundscheck:
            return None
        whole, indices, offset = self.loadvar(array.name), self.loadvar(index.name), None
        for place, axis in enumerate(axes):
            at = builder.extract_value(indices, place) if is_tuple else indices
            at = self.context.cast(builder, at, axis, types.intp)
            length = self._length(kind, whole, place)
            if axis.signed and getattr(axis, "literal_value", -1) < 0:  # a negative index counts from the end
                at = builder.select(builder.icmp_signed("<", at, at.type(0)), builder.add(at, length), at)
            offset = at if offset is None else builder.add(builder.mul(offset, length), at)
        return builder.gep(self.context.data_model_manager[kind].get(builder, whole, "data"), [offset])

    def _is_call_of(self, expr: Any, function: Any) -> bool:
        if getattr(expr, "op", None) != "call" or expr.vararg:
            return False
        return getattr(self.typeof(expr.func.name), "typing_key", None) is function

    def _is_unit_range(self, variable: Any) -> bool:
        definitions = self.func_ir._definitions[variable.name]
        return len(definitions) == 1 and self._is_call_of(definitions[0], range) and len(definitions[0].args) < 3

    def _range_iterator(self, bounds: Any) -> Any:
        """Numba's iterator: the address of the next value, the stop, the step, and the address of how many are left."""
        builder = self.builder
        start, stop = builder.extract_value(bounds, 0), builder.extract_value(bounds, 1)
        position, left = cgutils.alloca_once(builder, start.type), cgutils.alloca_once(builder, start.type)
        builder.store(start, position)
        builder.store(builder.sub(stop, start), left)
        return cgutils.make_anonymous_struct(builder, [position, stop, start.type(1), left])

    def _next_in_range(self, iterator: Any) -> Any:
        """The pair of the next value and whether there is one."""
        builder = self.builder
        position, step, left = (builder.extract_value(iterator, place) for place in (0, 2, 3))
        value, count = builder.load(position), builder.load(left)
        builder.store(builder.add(value, step, flags=["nsw"]), position)
        builder.store(builder.sub(count, count.type(1), flags=["nsw"]), left)
        return cgutils.make_anonymous_struct(builder, [value, builder.icmp_signed(">", count, count.type(0))])

"""A vector of 64-bit integers for numba, so that a kernel written for one candidate runs `WIDTH` of them.

LLVM does not vectorise a recursive filter across candidates by itself unless the state goes through memory at every
sample. With an explicit vector the state stays in registers, and LLVM splits it to suit any processor.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
_intrinsic: Any = intrinsic  # numba's own annotation keeps the typing context among the call's arguments
_WIDE, _NARROW = ir.VectorType(ir.IntType(64), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


_vector = VectorType()
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WIDE))


def _address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _WIDE.as_pointer()), [row])


@_intrinsic
def load(typing: Any, rows: Any, row: Any) -> Any:
    """A row of a contiguous int64 array that is `WIDTH` wide."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, rows, *values), align=8)

    return _vector(rows, types.intp), generate


@_intrinsic
def store(typing: Any, rows: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, rows, *values[:2]), align=8)

    return types.void(rows, types.intp, _vector), generate


@_intrinsic
def narrow(typing: Any, value: Any) -> Any:
    """The low 32 bits, sign-extended. Multiplying two such values is one instruction on x86 and Arm."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sext(builder.trunc(values[0], _NARROW), _WIDE)

    return _vector(_vector), generate


def _define(operation: Callable[..., Any], instruction: str) -> None:
    """Gives vectors a binary operator, whose right operand is a vector or an integer."""

    @_intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operand = values[1]
            if right != _vector:
                scalar = context.cast(builder, operand, right, types.int64)
                first = builder.insert_element(_WIDE(ir.Undefined), scalar, ir.IntType(32)(0))
                operand = builder.shuffle_vector(first, first, _NARROW(None))
            return getattr(builder, instruction)(values[0], operand)

        return _vector(left, right), generate

    overload(operation)(lambda left, right: (lambda left, right: apply(left, right)) if left == _vector else None)


for _operation, _instruction in {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.rshift: "ashr",
    operator.and_: "and_",
    operator.or_: "or_",
}.items():
    _define(_operation, _instruction)

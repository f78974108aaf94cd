"""A numba value of sixteen int32 or float32 lanes, which LLVM maps to the machine's SIMD.

numba vectorises only long loops over separate arrays. A forest needs short ones over rows of one
array, so these operations name the vectors outright. Scalars mix with lanes as in numpy.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

WIDTH = 16

intrinsic: Any = extending.intrinsic  # its own annotation counts the typing context as an argument


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


_INTS, _FLOATS = Lanes(types.int32), Lanes(types.float32)


def _lanes_for(*kinds: Any) -> Lanes:
    floating = any(isinstance(getattr(kind, "dtype", kind), types.Float) for kind in kinds)
    return _FLOATS if floating else _INTS


def _convert(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    """``value`` as ``lanes``: a scalar is repeated, and integers become floats."""
    vector = context.get_value_type(lanes)
    if isinstance(kind, Lanes):
        return value if kind == lanes else builder.sitofp(value, vector)
    scalar = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(vector(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _pointer(context: Any, builder: Any, array: Any, kind: Any, offset: Any) -> tuple[Any, Any]:
    vector = ir.VectorType(context.get_data_type(kind.dtype), WIDTH)
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
    return builder.bitcast(start, vector.as_pointer()), vector


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The lanes from flat position ``offset`` of a contiguous int16, int32 or float32 array."""
    lanes = _lanes_for(array)

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer, vector = _pointer(context, builder, arguments[0], array, arguments[1])
        value = builder.load(pointer, align=1, typ=vector)
        narrow = array.dtype == types.int16
        return builder.sext(value, context.get_value_type(lanes)) if narrow else value

    return lanes(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write lanes, or one scalar to every lane, at flat position ``offset``."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        lanes = _convert(context, builder, arguments[2], value, _lanes_for(array))
        builder.store(lanes, _pointer(context, builder, arguments[0], array, arguments[1])[0], 1)

    return types.void(array, types.intp, value), build


@intrinsic
def repeat(_: Any, scalar: Any) -> Any:
    """Lanes that all hold ``scalar``."""
    lanes = _lanes_for(scalar)

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _convert(context, builder, arguments[0], scalar, lanes)

    return lanes(scalar), build


@intrinsic
def same_bits(_: Any, value: Any) -> Any:
    """Float lanes read as integers, or integer lanes as floats."""
    other = _INTS if value == _FLOATS else _FLOATS

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(other))

    return other(value), build


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """The position of the lowest set bit of a scalar int64."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), build


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    """The number of set bits in a scalar int64."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), build


def _selection(comparison: str) -> Any:
    @intrinsic
    def select(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        kinds = (left, right, then, otherwise)
        compared, chosen = _lanes_for(left, right), _lanes_for(then, otherwise)

        def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            targets = (compared, compared, chosen, chosen)
            a, b, yes, no = (
                _convert(context, builder, *parts)
                for parts in zip(arguments, kinds, targets, strict=True)
            )
            compare = builder.fcmp_ordered if compared == _FLOATS else builder.icmp_signed
            return builder.select(compare(comparison, a, b), yes, no)

        return chosen(*kinds), build

    return select


#: ``where_greater(a, b, then, otherwise)`` is ``np.where(a > b, then, otherwise)``.
where_greater = _selection(">")
where_equal = _selection("==")


def _define(function: Callable[[Any, Any], Any], on_ints: str, on_floats: str = "") -> None:
    """Give lanes an operator, by the names of its LLVM instructions."""

    @intrinsic
    def instruction(_: Any, left: Any, right: Any) -> Any:
        lanes = _lanes_for(left, right)

        def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            a = _convert(context, builder, arguments[0], left, lanes)
            b = _convert(context, builder, arguments[1], right, lanes)
            if lanes == _FLOATS:  # a product and a sum may fuse into one instruction
                return getattr(builder, on_floats)(a, b, flags=["contract"])
            return getattr(builder, on_ints)(a, b)

        return lanes(left, right), build

    @overload(function, inline="always")
    def _(left: Any, right: Any) -> Any:
        if not (isinstance(left, Lanes) or isinstance(right, Lanes)):
            return None

        def apply(left: Any, right: Any) -> Any:
            return instruction(left, right)

        return apply


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "sdiv", "fdiv")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.lshift, "shl")
_define(operator.rshift, "ashr")

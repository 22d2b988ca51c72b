"""Short vectors of doubles, and the few other machine operations that Numba has no word for.

Numba vectorises long loops only, and the sums of a split search are four to thirty numbers long.
`Lanes` values take `+ - * /` and live in registers; LLVM maps them to whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

Lanes = Any
intrinsic = cast(Callable[[Callable[..., Any]], Callable[..., Any]], extending.intrinsic)

_DOUBLE, _INT32, _INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)


class _LanesType(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        self.vector = ir.VectorType(_DOUBLE, count)
        super().__init__(name=f"Lanes{count}")


extending.register_model(_LanesType)(
    lambda manager, lanes: extending.models.PrimitiveModel(manager, lanes, lanes.vector)
)
_FOUR, _EIGHT = _LanesType(4), _LanesType(8)


def _pointer(context: Any, builder: Any, signature: Any, args: Any, item: Any, count: int) -> Any:
    """The address of `count` elements of the array `args[0]` from index `args[1]`, as one `item`."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for edge in (index, builder.add(index, index.type(count - 1))):
            cgutils.do_boundscheck(context, builder, edge, array.nitems)
    return builder.bitcast(builder.gep(array.data, [index]), item.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(order))(order))


def _repeat(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INT32(0))
    return _shuffle(builder, first, [0] * count)


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _loader(result: Any, item: Any, count: int) -> Callable[..., Any]:
    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_pointer(context, builder, signature, args, item, count), align=1)

        return result(array, index), emit

    return load


load4 = _loader(_FOUR, _FOUR.vector, 4)
load8 = _loader(_EIGHT, _EIGHT.vector, 8)
load_word = _loader(types.uint32, _INT32, 4)  # from any four bytes of a byte array


@intrinsic
def load_first_three(_: Any, array: Any, index: Any) -> Any:
    """From eight groups of four doubles: the groups' first, second and third members, as three lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        groups = builder.load(
            _pointer(context, builder, signature, args, ir.VectorType(_DOUBLE, 32), 32), align=8
        )
        members = [_shuffle(builder, groups, list(range(member, 32, 4))) for member in range(3)]
        return context.make_tuple(builder, signature.return_type, members)

    return types.UniTuple(_EIGHT, 3)(array, index), emit


@intrinsic
def load_spaced(_: Any, array: Any, index: Any, step: Any) -> Any:
    """Eight doubles that lie `step` apart."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _EIGHT.vector(None)
        for position in range(8):
            at = builder.add(args[1], builder.mul(args[2], _INT64(position)))
            value = builder.load(_pointer(context, builder, signature, (args[0], at), _DOUBLE, 1))
            vector = builder.insert_element(vector, value, _INT32(position))
        return vector

    return _EIGHT(array, types.int64, types.int64), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes into an array of doubles, or a uint32 into a byte array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        count = getattr(value, "count", 4)
        builder.store(args[2], _pointer(context, builder, signature, args, args[2].type, count), align=1)

    return types.none(array, index, value), emit


@intrinsic
def four(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _FOUR.vector(None)
        for position, value in enumerate(args):
            vector = builder.insert_element(vector, value, _INT32(position))
        return vector

    return _FOUR(*[types.float64] * 4), emit


@intrinsic
def eight_zeros(_: Any) -> Any:
    return _EIGHT(), lambda *_: _EIGHT.vector(None)


@intrinsic
def zero_to_seven(_: Any) -> Any:
    return _EIGHT(), lambda *_: _EIGHT.vector([float(position) for position in range(8)])


@intrinsic
def lane(_: Any, lanes: Any, position: Any) -> Any:
    return types.float64(lanes, types.intp), lambda _, builder, __, args: builder.extract_element(*args)


def _reducer(merge: Callable[[Any, Any, Any], Any]) -> Callable[..., float]:
    @intrinsic
    def reduce(_: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = args[0]
            while (half := vector.type.count // 2) >= 1:
                low, high = list(range(half)), list(range(half, 2 * half))
                vector = merge(builder, _shuffle(builder, vector, low), _shuffle(builder, vector, high))
            return builder.extract_element(vector, _INT32(0))

        return types.float64(lanes), emit

    return reduce


total = _reducer(lambda builder, a, b: builder.fadd(a, b))
largest = _reducer(_larger)


@intrinsic
def at_least(_: Any, lanes: Any, limit: Any) -> Any:
    """A bit for each lane that is at least `limit`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        holds = builder.fcmp_ordered(">=", args[0], _repeat(builder, args[1], lanes.count))
        return builder.zext(builder.bitcast(holds, ir.IntType(lanes.count)), _INT64)

    return types.int64(lanes, types.float64), emit


@intrinsic
def larger(_: Any, first: Any, second: Any) -> Any:
    """The larger of the two in each lane."""
    return first(first, second), lambda _, builder, __, args: _larger(builder, *args)


@intrinsic
def where_at_least(_: Any, lanes: Any, limit: Any, chosen: Any, otherwise: Any) -> Any:
    """`np.where(lanes >= limit, chosen, otherwise)`, where `limit` and `otherwise` are numbers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        holds = builder.fcmp_ordered(">=", args[0], _repeat(builder, args[1], lanes.count))
        return builder.select(holds, args[2], _repeat(builder, args[3], lanes.count))

    return lanes(lanes, types.float64, lanes, types.float64), emit


@intrinsic
def overwrite(_: Any, lanes: Any, bits: Any, value: Any) -> Any:
    """The lanes, with `value` in those whose bit is set."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.bitcast(
            builder.trunc(args[1], ir.IntType(lanes.count)), ir.VectorType(ir.IntType(1), lanes.count)
        )
        return builder.select(flags, _repeat(builder, args[2], lanes.count), args[0])

    return lanes(lanes, types.int64, types.float64), emit


@intrinsic
def split_exponent(_: Any, lanes: Any) -> Any:
    """(m, e) such that |lanes| = m * 2**e, with m between the roots of 1/2 and 2. Both are finite for 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = ir.VectorType(_INT64, lanes.count)
        root_of_half, two_to_52 = 0x3FE6A09E667F3BCD, 0x4330000000000000
        bits = builder.and_(builder.bitcast(args[0], words), words([2**63 - 1] * lanes.count))
        bits = builder.add(bits, words([(1023 << 52) - root_of_half] * lanes.count))
        fraction = builder.and_(bits, words([2**52 - 1] * lanes.count))
        mantissa = builder.bitcast(builder.add(fraction, words([root_of_half] * lanes.count)), lanes.vector)
        # An integer placed in the low bits of 2**52 is converted by a subtraction, which all processors have.
        biased = builder.or_(builder.lshr(bits, words([52] * lanes.count)), words([two_to_52] * lanes.count))
        bias = lanes.vector([2.0**52 + 1023] * lanes.count)
        exponent = builder.fsub(builder.bitcast(biased, lanes.vector), bias)
        return context.make_tuple(builder, signature.return_type, [mantissa, exponent])

    return types.UniTuple(lanes, 2)(lanes), emit


@intrinsic
def count_below(_: Any, array: Any, index: Any, limit: Any) -> Any:
    """How many of the sixteen values from `index` are below `limit`. All must be below 2**31."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _pointer(context, builder, signature, args, ir.VectorType(_INT32, 16), 16)
        # AVX2 compares signed numbers in one instruction, and unsigned ones in three.
        below = builder.icmp_signed("<", builder.load(pointer, align=4), _repeat(builder, args[2], 16))
        return builder.ctpop(builder.zext(builder.bitcast(below, ir.IntType(16)), _INT64))

    return types.int64(array, index, types.uint32), emit


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], cgutils.true_bit)


@intrinsic
def first_bits(_: Any, count: Any) -> Any:
    """A mask of the lowest `count` bits, from 1 to all 64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.lshr(_INT64(-1), builder.sub(_INT64(64), args[0]))

    return types.int64(types.int64), emit


@intrinsic
def bit_length(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(_INT64(64), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), emit


def _prefetcher(locality: int) -> Callable[..., None]:
    @intrinsic
    def prefetch(_: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            pointer = _pointer(context, builder, signature, args, ir.IntType(8), 1)
            kind = ir.FunctionType(ir.VoidType(), [pointer.type, _INT32, _INT32, _INT32])
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            to_read, as_data = _INT32(0), _INT32(1)
            builder.call(function, [pointer, to_read, _INT32(locality), as_data])

        return types.none(array, index), emit

    return prefetch


# These ask for an element's cache line without waiting for it: into the second cache, and into the nearest.
prefetch = _prefetcher(2)
prefetch_for_next_step = _prefetcher(3)


def _define(operation: Any, instruction: str) -> None:
    """Give lanes an arithmetic operator. A number on either side stands for that number in every lane."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, _LanesType) else right

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vectors = [_repeat(builder, arg, lanes.count) if arg.type == _DOUBLE else arg for arg in args]
            return getattr(builder, instruction)(*vectors)

        return lanes(*[side if side == lanes else types.float64 for side in (left, right)]), emit

    def implement(left: Any, right: Any) -> Any:
        def call(left: Any, right: Any) -> Any:
            return apply(left, right)

        return call if isinstance(left, _LanesType) or isinstance(right, _LanesType) else None

    extending.overload(operation, jit_options={"forceinline": True})(implement)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

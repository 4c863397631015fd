"""Explicit float32 vectors for numba kernels, where automatic vectorisation is not enough.

LLVM maps a vector of any lane count to the target's registers, so a wide vector is a block of
accumulators. Each lane rounds as scalar code does, and no operation is reordered. Lane counts must
be compile-time constants. Indices are flat offsets into contiguous arrays, and are not checked.

Give `make_kernel_decorator` this file as a dependency, so that an edit recompiles the kernels.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.extending import intrinsic, models, register_model

Vector = Any
"""The annotation of a value that exists only inside compiled code."""


def require_compiler(error_type: type[Exception]) -> None:
    """Raise `error_type` if numba would run kernels as Python, which cannot call an intrinsic."""
    if config.DISABLE_JIT:
        raise error_type(
            "NUMBA_DISABLE_JIT is set, but the VisNet and HMAX models run only as compiled code. "
            "Unset that variable, or select other models."
        )


_INT32, _INT64, _DOUBLE = ir.IntType(32), ir.IntType(64), ir.DoubleType()
_define_intrinsic: Callable[[Callable[..., Any]], Any] = intrinsic(prefer_literal=True)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, lane_count: int) -> None:
        self.lane_count = lane_count
        self.ir_type = ir.VectorType(ir.FloatType(), lane_count)
        super().__init__(f"float32x{lane_count}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        super().__init__(manager, vector_type, vector_type.ir_type)


def _get_pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _get_vector_pointer(context: Any, builder: Any, signature: Any, values: Any, type_: Any) -> Any:
    pointer = _get_pointer(context, builder, signature.args[0], *values[:2])
    return builder.bitcast(pointer, type_.ir_type.as_pointer())


def _list_lane_pointers(
    context: Any, builder: Any, array_type: Any, values: Any, stride: Any
) -> list[Any]:
    array, indices = values[:2]
    offsets = (builder.mul(index, stride) for index in cgutils.unpack_tuple(builder, indices))
    return [_get_pointer(context, builder, array_type, array, offset) for offset in offsets]


def _pack_lanes(builder: Any, lanes: list[Any]) -> Any:
    vector = ir.Constant(ir.VectorType(lanes[0].type, len(lanes)), None)
    for index, lane in enumerate(lanes):
        vector = builder.insert_element(vector, lane, _INT32(index))
    return vector


def _is_float_array(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


@_define_intrinsic
def fill_vector(_: Any, value: Any, lane_count: Any) -> Any:
    """Return a vector with `value` in every lane."""
    if not isinstance(lane_count, types.IntegerLiteral):
        return None
    count = lane_count.literal_value

    def generate_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = ir.Constant(ir.VectorType(_INT32, count), None)
        vector = _pack_lanes(builder, values[:1])
        return builder.shuffle_vector(vector, vector, mask)

    return _VectorType(count)(types.float32, lane_count), generate_ir


@_define_intrinsic
def load_vector(_: Any, array: Any, start: Any, lane_count: Any) -> Any:
    """Return array[start : start + lane_count]."""
    if not (_is_float_array(array) and isinstance(lane_count, types.IntegerLiteral)):
        return None
    result = _VectorType(lane_count.literal_value)

    def generate_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _get_vector_pointer(context, builder, signature, values, result)
        return builder.load(pointer, align=4)

    return result(array, types.int64, lane_count), generate_ir


@_define_intrinsic
def load_strided_vector(_: Any, array: Any, start: Any, stride: Any, lane_count: Any) -> Any:
    """Return array[start :: stride][:lane_count]."""
    if not (_is_float_array(array) and isinstance(lane_count, types.IntegerLiteral)):
        return None
    count = lane_count.literal_value

    def generate_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _get_pointer(context, builder, array, *values[:2])
        offsets = [builder.mul(values[2], _INT64(lane)) for lane in range(count)]
        return _pack_lanes(builder, [builder.load(builder.gep(first, [i])) for i in offsets])

    return _VectorType(count)(array, types.int64, types.int64, lane_count), generate_ir


@_define_intrinsic
def store_vector(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """Set array[start : start + lane count] to `vector`."""

    def generate_ir(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _get_vector_pointer(context, builder, signature, values, vector)
        builder.store(values[2], pointer, align=4)

    return (types.void(array, types.int64, vector), generate_ir) if _is_float_array(array) else None


@_define_intrinsic
def load_indices(_: Any, array: Any, start: Any, lane_count: Any) -> Any:
    """Return unsigned array[start : start + lane_count] as a tuple, for gathers and scatters."""
    if not isinstance(lane_count, types.IntegerLiteral):
        return None
    result = types.UniTuple(types.int64, lane_count.literal_value)

    def generate_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _get_pointer(context, builder, array, *values[:2])
        loads = [builder.load(builder.gep(first, [_INT64(lane)])) for lane in range(len(result))]
        return context.make_tuple(builder, result, [builder.zext(x, _INT64) for x in loads])

    return result(array, types.int64, lane_count), generate_ir


@_define_intrinsic
def gather_vector(_: Any, array: Any, indices: Any) -> Any:
    """Return array[indices]."""

    def generate_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = _list_lane_pointers(context, builder, array, values, _INT64(1))
        return _pack_lanes(builder, [builder.load(pointer) for pointer in pointers])

    signature = _VectorType(len(indices))(array, indices)
    return (signature, generate_ir) if _is_float_array(array) else None


@_define_intrinsic
def gather_pairs(_: Any, array: Any, indices: Any) -> Any:
    """Return array[2 * indices] and array[2 * indices + 1], with one load for each pair."""
    count = len(indices)
    # Pairs are loaded in an order from which AVX separates them without crossing 128-bit halves.
    order = [0, 1, 4, 5, 2, 3, 6, 7] if count == 8 else list(range(count))
    result = types.UniTuple(_VectorType(count), 2)

    def generate_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = _list_lane_pointers(context, builder, array, values, _INT64(2))
        double_pointers = [builder.bitcast(pointers[k], _DOUBLE.as_pointer()) for k in order]
        doubles = _pack_lanes(builder, [builder.load(p, align=4) for p in double_pointers])
        pairs = builder.bitcast(doubles, _VectorType(2 * count).ir_type)
        masks = [
            ir.VectorType(_INT32, count)([2 * order.index(lane) + part for lane in range(count)])
            for part in (0, 1)
        ]
        parts = [builder.shuffle_vector(pairs, pairs, mask) for mask in masks]
        return context.make_tuple(builder, result, parts)

    return (result(array, indices), generate_ir) if _is_float_array(array) else None


@_define_intrinsic
def scatter_vector(_: Any, array: Any, indices: Any, stride: Any, vector: Any) -> Any:
    """Set array[stride * indices] to `vector`."""

    def generate_ir(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointers = _list_lane_pointers(context, builder, array, values, values[2])
        for lane, pointer in enumerate(pointers):
            builder.store(builder.extract_element(values[3], _INT32(lane)), pointer)

    signature = types.void(array, indices, types.int64, vector)
    return (signature, generate_ir) if _is_float_array(array) else None


@_define_intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c, rounded once if the processor has that instruction."""

    def generate_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function_type = ir.FunctionType(a.ir_type, [a.ir_type] * 3)
        name = f"llvm.fmuladd.v{a.lane_count}f32"
        function = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(function, values)

    return a(a, a, a), generate_ir


@_define_intrinsic
def compare_vectors(_: Any, a: Any, b: Any) -> Any:
    """Return a mask whose bit k is a[k] >= b[k], for up to 64 lanes."""

    def generate_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = builder.bitcast(builder.fcmp_ordered(">=", *values), ir.IntType(a.lane_count))
        return builder.zext(mask, _INT64)

    return types.uint64(a, a), generate_ir


@_define_intrinsic
def find_first_lane(_: Any, mask: Any) -> Any:
    """Return the index of the lowest set bit of a nonzero `mask`."""

    def generate_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.uint64), generate_ir


def _define_binary_operation(name: str, build: Callable[[Any, Any, Any], Any]) -> Any:
    def resolve_types(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, signature, values: build(builder, *values)

    resolve_types.__name__ = resolve_types.__qualname__ = name
    return _define_intrinsic(resolve_types)


add_vectors = _define_binary_operation("add_vectors", lambda builder, a, b: builder.fadd(a, b))
subtract_vectors = _define_binary_operation(
    "subtract_vectors", lambda builder, a, b: builder.fsub(a, b)
)
multiply_vectors = _define_binary_operation(
    "multiply_vectors", lambda builder, a, b: builder.fmul(a, b)
)
select_maxima = _define_binary_operation(
    "select_maxima", lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a)
)
"""The larger of each pair of lanes; the first if either is NaN."""
select_minima = _define_binary_operation(
    "select_minima", lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, a), b, a)
)
"""The smaller of each pair of lanes; the first if either is NaN."""

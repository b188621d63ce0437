"""SIMD vectors for Numba.

Numba widens small integers to 64 bits and cannot keep an array in registers from one iteration
to the next. These vectors keep their element type and map to LLVM's generic vectors, which it
lowers to AVX-512, AVX2, SSE or NEON. Operators, `min`, `max` and `abs` work lane by lane and
wrap like C; a scalar operand takes the vector's type.
"""

import operator
from typing import Any, Callable, Sequence

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32  # of a vector along an image row; other vectors have a multiple of this


Vector = Any
_I32 = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        # LLVM splits other widths into scalars between loop iterations. It drops unused lanes.
        self.width = 1 << (lanes - 1).bit_length()
        super().__init__(f"Vector({element} x {lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


def shuffle(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_I32, len(order))(list(order)))


def _resized(builder: Any, vector: Any, count: int) -> Any:
    """The first `count` lanes, with undefined ones added if need be."""
    order = [min(lane, vector.type.count) for lane in range(count)]
    return shuffle(builder, vector, vector.type(ir.Undefined), order)


def as_vector(context: Any, builder: Any, value: Any, given: Any, kind: VectorType) -> Any:
    if given == kind:
        return value
    scalar = context.cast(builder, value, given, kind.element)
    single = builder.insert_element(context.get_value_type(kind)(ir.Undefined), scalar, _I32(0))
    return shuffle(builder, single, single, [0] * kind.width)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    vector = arguments[0].type
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, full_name), arguments
    )


def _common(first: Any, second: Any) -> Any:
    """The one vector type among two operands, or None."""
    vectors = {kind for kind in (first, second) if isinstance(kind, VectorType)}
    return vectors.pop() if len(vectors) == 1 else None


def _binary(function: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    @type_callable(function)
    def _type(context: Any) -> Any:
        def result(first: Any, second: Any) -> Any:
            kind = _common(first, second)
            return VectorType(types.boolean, kind.lanes) if kind and gives_mask else kind

        return result

    @lower_builtin(function, VectorType, VectorType)
    @lower_builtin(function, VectorType, types.Number)
    @lower_builtin(function, types.Number, VectorType)
    def _lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _common(*signature.args)
        operands = [
            as_vector(context, builder, *pair, kind) for pair in zip(values, signature.args)
        ]
        return emit(builder, kind.element, *operands)


def _instruction(unsigned: str, signed: str = "", real: str = "") -> Callable[..., Any]:
    def emit(builder: Any, element: Any, first: Any, second: Any) -> Any:
        if isinstance(element, types.Float):
            return getattr(builder, real)(first, second)
        is_signed = signed and element.signed
        return getattr(builder, signed if is_signed else unsigned)(first, second)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, element: Any, first: Any, second: Any) -> Any:
        compare = builder.icmp_signed if element.signed else builder.icmp_unsigned
        return compare(symbol, first, second)

    return emit


def _extreme(symbol: str) -> Callable[..., Any]:
    compare = _comparison(symbol)
    return lambda builder, element, a, b: builder.select(compare(builder, element, a, b), a, b)


for _name, _emit in {
    "add": _instruction("add", real="fadd"),
    "sub": _instruction("sub", real="fsub"),
    "mul": _instruction("mul", real="fmul"),
    "truediv": _instruction("", real="fdiv"),
    "and": _instruction("and_"),
    "or": _instruction("or_"),
    "xor": _instruction("xor"),
    "lshift": _instruction("shl"),
    "rshift": _instruction("lshr", "ashr"),
}.items():
    _binary(getattr(operator, f"__{_name}__"), _emit)
    _binary(getattr(operator, f"__i{_name}__"), _emit)
for _name, _symbol in dict(lt="<", le="<=", gt=">", ge=">=", eq="==", ne="!=").items():
    _binary(getattr(operator, _name), _comparison(_symbol), gives_mask=True)
_binary(min, _extreme("<"))
_binary(max, _extreme(">"))


@type_callable(abs)
def _type_abs(context: Any) -> Any:
    return lambda kind: kind if isinstance(kind, VectorType) else None


@lower_builtin(abs, VectorType)
def _lower_abs(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _call(builder, "abs", values[0].type, values[0], cgutils.false_bit)


def _address(context: Any, builder: Any, signature: Any, values: Any, lanes: int) -> Any:
    """A pointer to the lanes that start at array[index]; NUMBA_BOUNDSCHECK checks both ends."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    given = zip(cgutils.unpack_tuple(builder, values[1]), index_type)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    checked = context.enable_boundscheck
    for offset in (lanes - 1, 0):
        at = [*index[:-1], builder.add(index[-1], index[-1].type(offset))]
        pointer = cgutils.get_item_pointer(context, builder, array_type, array, at, False, checked)
    element = context.get_data_type(array_type.dtype)
    return builder.bitcast(pointer, ir.VectorType(element, lanes).as_pointer())


def _loader(array: Any, lanes: int) -> Any:
    kind = VectorType(array.dtype, lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = builder.load(_address(context, builder, signature, values, lanes), align=1)
        return _resized(builder, loaded, kind.width)

    return kind, emit


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """LANES elements along the last axis, from array[index] on."""
    kind, emit = _loader(array, LANES)
    return kind(array, index), emit


@intrinsic
def load_like(typing: Any, array: Any, index: Any, like: Any) -> Any:
    """As `load`, with as many lanes as `like`."""
    kind, emit = _loader(array, like.lanes)
    return kind(array, index, like), emit


def _converted(builder: Any, value: Any, source: Any, target: Any, wanted: Any) -> Any:
    if isinstance(source, types.Float):
        return value if source == target else builder.fptosi(value, wanted)
    signed = getattr(source, "signed", False)
    if isinstance(target, types.Float):
        return (builder.sitofp if signed else builder.uitofp)(value, wanted)
    if value.type.element.width == wanted.element.width:
        return value
    if value.type.element.width > wanted.element.width:
        return builder.trunc(value, wanted)
    return (builder.sext if signed else builder.zext)(value, wanted)


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write the lanes from array[index] on, converted to the array's type."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        wanted = ir.VectorType(context.get_data_type(array.dtype), vector.lanes)
        used = _resized(builder, values[2], vector.lanes)
        value = _converted(builder, used, vector.element, array.dtype, wanted)
        builder.store(value, _address(context, builder, signature, values, vector.lanes), align=1)

    return types.void(array, index, vector), emit


@intrinsic
def convert(typing: Any, vector: Any, element: Any) -> Any:
    """C's conversion of each lane to a NumPy scalar type."""
    kind = VectorType(element.instance_type, vector.lanes)
    return kind(vector, element), lambda context, builder, _, values: _converted(
        builder, values[0], vector.element, kind.element, context.get_value_type(kind)
    )


def numbered(lanes: int) -> Any:
    kind = VectorType(types.uint16, lanes)
    return kind, lambda context, *_: context.get_value_type(kind)(list(range(kind.width)))


@intrinsic
def columns(typing: Any) -> Any:
    """0 to LANES - 1, as uint16."""
    kind, emit = numbered(LANES)
    return kind(), emit


@intrinsic
def lane_numbers(typing: Any, blocks: Any) -> Any:
    """0, 1, 2... with LANES lanes for each item of a tuple, whose length Numba compiles for."""
    kind, emit = numbered(LANES * len(blocks))
    return kind(blocks), emit


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    kind = _common(chosen, other)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values[1:], signature.args[1:])
        return builder.select(values[0], *[as_vector(context, builder, *p, kind) for p in pairs])

    return kind(mask, chosen, other), emit


@intrinsic
def popcount(typing: Any, vector: Any) -> Any:
    return vector(vector), lambda _, builder, __, values: _call(
        builder, "ctpop", values[0].type, values[0]
    )


@intrinsic
def multiply_high(typing: Any, vector: Any, factor: Any) -> Any:
    """(vector * factor) >> 16 for uint16, without overflow."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = ir.VectorType(_I32, vector.width)
        factors = values[0], as_vector(context, builder, values[1], factor, vector)
        product = builder.mul(*[builder.zext(value, wide) for value in factors])
        return builder.trunc(builder.lshr(product, wide([16] * vector.width)), values[0].type)

    return vector(vector, factor), emit


@intrinsic
def smallest(typing: Any, vector: Any) -> Any:
    """The minimum over unsigned lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        order = [lane % vector.lanes for lane in range(vector.width)]
        padded = shuffle(builder, values[0], values[0], order)
        return _call(builder, "vector.reduce.umin", padded.type.element, padded)

    return vector.element(vector), emit


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum over LANES lanes, in their own type."""
    return vector.element(vector), lambda _, builder, __, values: _call(
        builder, "vector.reduce.add", values[0].type.element, values[0]
    )


@intrinsic
def byte_pairs(typing: Any, flat: Any, places: Any, index: Any, offset: Any) -> Any:
    """As uint16, the two bytes of `flat` at `offset` past each of LANES places, from index on."""
    kind = VectorType(types.uint16, LANES)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(flat)(context, builder, values[0]).data
        base = builder.gep(data, [values[3]])
        address = _address(context, builder, types.void(places, index), values[1:3], LANES)
        first = builder.bitcast(address, context.get_data_type(places.dtype).as_pointer())
        result = context.get_value_type(kind)(ir.Undefined)
        for lane in range(LANES):
            place = builder.load(builder.gep(first, [_I32(lane)]))
            pair = builder.bitcast(builder.gep(base, [place]), result.type.element.as_pointer())
            result = builder.insert_element(result, builder.load(pair, align=1), _I32(lane))
        return result

    return kind(flat, places, index, types.intp), emit


def _rearrangement(order: Callable[[int], Sequence[int]]) -> Any:
    """An operation that picks from two vectors laid end to end, given the lanes in one."""

    @intrinsic
    def rearrange(typing: Any, first: Any, second: Any) -> Any:
        picks = [i // first.lanes * first.width + i % first.lanes for i in order(first.lanes)]
        kind = VectorType(first.element, len(picks))
        picks += picks[: kind.width - kind.lanes]
        return kind(first, second), lambda _, builder, __, values: shuffle(
            builder, values[0], values[1], picks
        )

    return rearrange


evens = _rearrangement(lambda n: range(0, 2 * n, 2))
odds = _rearrangement(lambda n: range(1, 2 * n, 2))
interleave = _rearrangement(lambda n: [i // 2 + i % 2 * n for i in range(2 * n)])
first_two = _rearrangement(lambda n: range(2))
shift_down = _rearrangement(lambda n: range(1, n + 1))
shift_up = _rearrangement(lambda n: range(n - 1, 2 * n - 1))
after_two = _rearrangement(lambda n: range(2, n + 2))


@intrinsic
def first_set(typing: Any, mask: Any) -> Any:
    """The lowest lane in which a mask holds. There must be one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(mask.width))
        lane = builder.cttz(bits, cgutils.true_bit)
        return (builder.trunc if mask.width > 64 else builder.zext)(lane, cgutils.intp_t)

    return types.intp(mask), emit

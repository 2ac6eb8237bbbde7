"""Machine-level operations that numba does not offer. They can be called from compiled code only."""

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bulkstep.jit.codegen import BaseContext, IRBuilder, Signature, Typed, TypingContext, Value, Values


@intrinsic
def count_ones(typing: TypingContext, word: types.Integer) -> Typed:
    """Count the bits that are set in an integer."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
        return builder.ctpop(arguments[0])

    return word(word), generate


@intrinsic
def trailing_zeros(typing: TypingContext, word: types.Integer) -> Typed:
    """Count the zeros below the lowest bit that is set. For 0, that is the width of the word."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return word(word), generate


def _byte_address(context: BaseContext, builder: IRBuilder, array: types.Array, arguments: Values) -> Value:
    """The first two arguments are a contiguous array, and an offset into it in bytes."""
    data = context.make_array(array)(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, cgutils.voidptr_t), [arguments[1]])


@intrinsic
def load_word(typing: TypingContext, array: types.Array, offset: types.Type) -> Typed:
    """Read the eight bytes that start `offset` bytes into a contiguous array, as a uint64."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
        address = _byte_address(context, builder, array, arguments)
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(array, types.intp), generate


@intrinsic
def store_word(typing: TypingContext, array: types.Array, offset: types.Type, word: types.Type) -> Typed:
    """Write a uint64 as the eight bytes that start `offset` bytes into a contiguous array."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
        address = _byte_address(context, builder, array, arguments)
        builder.store(arguments[2], builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)
        return context.get_dummy_value()

    return types.void(array, types.intp, types.uint64), generate


@intrinsic
def prefetch(typing: TypingContext, array: types.Array, index: types.Type) -> Typed:
    """Start to fetch `array.flat[index]` of a contiguous array. An index out of bounds does no harm."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        int32 = ir.IntType(32)
        declared = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0")
        builder.call(function, [address, int32(0), int32(3), int32(1)])  # for reading, kept close, data
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


@intrinsic
def touch(typing: TypingContext, array: types.Array, offset: types.Type) -> Typed:
    """Read a byte of a contiguous array, only to have it in the cache. A busy processor may drop a mere `prefetch`."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
        address = _byte_address(context, builder, array, arguments)
        builder.load_atomic(address, "monotonic", align=1)  # The optimiser would delete a plain load.
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


@intrinsic(prefer_literal=True)
def stack_row(typing: TypingContext, array: types.Array, width: types.Type) -> Typed | None:
    """Make an array like `array[:1]`, not initialised, on the stack, where the optimiser can keep it in registers.

    `width` is the constant length of a 2-D array's rows. Only the calling function may hold the result.
    """
    if not isinstance(width, types.IntegerLiteral):
        return None
    shape = [1, width.literal_value][: array.ndim]

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
        element = context.get_data_type(array.dtype)
        size = context.get_abi_sizeof(element)
        with builder.goto_entry_block():  # numba's own helper would clear it, with an instruction for each element.
            storage = builder.alloca(ir.ArrayType(element, shape[-1]))
        storage.align = 16
        row = context.make_array(signature.return_type)(context, builder)
        context.populate_array(
            row,
            data=builder.bitcast(storage, row.data.type),
            shape=[context.get_constant(types.intp, length) for length in shape],
            strides=[context.get_constant(types.intp, stride) for stride in [size * shape[-1], size][: array.ndim]],
            itemsize=size,
            meminfo=None,
        )
        return row._getvalue()

    return array.copy(layout="C", readonly=False)(array, width), generate


@intrinsic
def copy_record(typing: TypingContext, target: types.Record, source: types.Record) -> Typed:
    """Copy a record at once. numba's own assignment takes an instruction for each byte, and is slow to compile."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
        cgutils.raw_memcpy(builder, *arguments, cgutils.intp_t(target.size), itemsize=1)
        return context.get_dummy_value()

    return types.void(target, target), generate


@intrinsic(prefer_literal=True)
def call_with_constant(
    typing: TypingContext, function: types.Dispatcher, number: types.Type, largest: types.Type, argument: types.Type
) -> Typed | None:
    """Call `function(number, argument)`, which is inlined once for each number from 1 to the constant `largest`."""
    if not isinstance(largest, types.IntegerLiteral):
        return None
    called = function.get_call_type(typing, (types.intp, argument), {})

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
        compiled, end = context.get_function(function, called), builder.append_basic_block()
        context.add_linking_libs(getattr(compiled, "libs", ()))
        cases = builder.switch(arguments[1], end)
        for constant in map(cgutils.intp_t, range(1, largest.literal_value + 1)):
            builder.position_at_end(case := builder.append_basic_block())
            cases.add_case(constant, case)
            compiled(builder, [constant, arguments[3]])
            builder.branch(end)
        builder.position_at_end(end)
        return context.get_dummy_value()

    return types.void(function, types.intp, largest, argument), generate


@intrinsic
def borrow(typing: TypingContext, held: types.Type) -> Typed:
    """Return an array, or a tuple of them, without reference counts. The caller must keep the original alive.

    Counting is atomic, and would otherwise happen each time a loop slices the array or hands it to a helper.
    """

    def uncounted(context: BaseContext, builder: IRBuilder, kind: types.Type, value: Value) -> Value:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo = cgutils.get_null_value(array.meminfo.type)
            return array._getvalue()
        if isinstance(kind, types.BaseTuple):
            items = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
            return context.make_tuple(builder, kind, [uncounted(context, builder, *item) for item in items])
        context.nrt.incref(builder, kind, value)
        return value

    return held(held), lambda context, builder, signature, arguments: uncounted(context, builder, held, arguments[0])


@intrinsic
def reallocate(typing: TypingContext, address: types.Type, size: types.Type) -> Typed:
    """Call C's realloc, with addresses as integers."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
        declared = ir.FunctionType(cgutils.voidptr_t, [cgutils.voidptr_t, cgutils.intp_t])
        function = cgutils.get_or_insert_function(builder.module, declared, "realloc")
        moved = builder.call(function, [builder.inttoptr(arguments[0], cgutils.voidptr_t), arguments[1]])
        return builder.ptrtoint(moved, cgutils.intp_t)

    return types.intp(types.intp, types.intp), generate


@intrinsic
def moved_to(typing: TypingContext, array: types.Array, address: types.Type) -> Typed:
    """Return an array of the same type and row shape whose data is at `address`. It is as long as one can be."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
        view = context.make_array(array)(context, builder, arguments[0])
        view.data = builder.inttoptr(arguments[1], view.data.type)
        # NUMBA_BOUNDSCHECK reads the length.
        view.shape = builder.insert_value(view.shape, cgutils.intp_t(types.intp.maxval), 0)
        view.meminfo = cgutils.get_null_value(view.meminfo.type)
        return view._getvalue()

    return array(array, types.intp), generate

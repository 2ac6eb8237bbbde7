"""The types that a program may give to state, messages and aggregators, and how each lies in an array."""

from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np

from bulkstep.errors import ProgramError

MAX_VALUE_BYTES = 1 << 16  # Kernels keep a message on the stack.
VECTOR_FIELD = "Annotated[np.ndarray, (type, length)]"


class VertexId(np.int64):
    """This type marks a vertex's id. It comes out as the vertex's name, and a parameter is given by name."""


class Span(NamedTuple):
    """A span is what is delivered in the place of a message that is an array of any length."""

    start: int
    length: int


class Kind(NamedTuple):
    """A kind is a declared type, as it lies in an array."""

    dtype: np.dtype  # of a scalar, a record, or a vector's elements
    length: int | None = None  # of a vector
    record: Any = None  # the user's NamedTuple class

    @classmethod
    def of(cls, declared: Any) -> "Kind":
        """Make a kind from a type, a (type, length) pair or a NamedTuple class."""
        if isinstance(declared, tuple) and len(declared) == 2:
            dtype, length = _scalar_type(declared[0]), declared[1]
            limit = MAX_VALUE_BYTES // dtype.itemsize
            if length is ...:
                raise ProgramError("only a message without a combiner can be an array of any length")
            if not isinstance(length, int | np.integer) or not 1 <= length <= limit:
                raise ProgramError(f"a vector of {dtype} has a length from 1 to {limit:,}, not {length!r}")
            return cls(dtype, int(length))
        if hasattr(declared, "_fields"):
            return cls(_type_of_fields(declared), record=declared)
        return cls(_scalar_type(declared))

    @property
    def shape(self) -> tuple[int, ...]:
        return () if self.length is None else (self.length,)

    @property
    def vector_fields(self) -> list[str]:
        """The fields of a record that hold vectors."""
        return [name for name in self.dtype.names or () if self.dtype[name].shape]

    @property
    def size(self) -> int:
        """The size of one value, in bytes."""
        return self.dtype.itemsize * (self.length or 1)

    def empty(self, count: int) -> np.ndarray:
        return np.empty((count, *self.shape), self.dtype)


def element_kind(declared: object) -> Kind | None:
    """Return the kind of the elements if the declaration is `(type, ...)`, and otherwise None."""
    if not (isinstance(declared, tuple) and len(declared) == 2 and declared[1] is ...):
        return None
    if (dtype := _scalar_type(declared[0])).hasobject:
        raise ProgramError("an array of any length holds numbers")
    return Kind(dtype)


def id_fields_of(record: type[NamedTuple]) -> list[str]:
    """List the fields of a NamedTuple class that hold vertex ids."""
    return [name for name, declared in zip(record._fields, parts_of(record), strict=True) if holds_ids(declared)]


def holds_ids(declared: object) -> bool:
    """Tell whether a declared type is VertexId or is built on it, as `(VertexId, 2)` and `list[VertexId]` are."""
    return declared is VertexId or any(map(holds_ids, parts_of(declared)))


def parts_of(declared: Any) -> tuple[object, ...]:
    """Return the types that a vector, a NamedTuple class or a type such as `dict[str, int]` is made of."""
    if hasattr(declared, "_fields"):
        # A class made by `exec` has no module to look in.
        hints = get_type_hints(declared, localns={"np": np}, include_extras=True)
        return tuple(_declared_by(hints.get(name)) for name in declared._fields)
    return declared[:1] if isinstance(declared, tuple) else get_args(declared)


def record_type(kinds: dict[str, Kind]) -> np.dtype:
    """Return the type of a record with these fields, aligned as C would align them."""
    if records := [name for name, kind in kinds.items() if kind.record]:
        raise ProgramError(f"only a message can be a NamedTuple; give each part of `{records[0]}` a name of its own")
    fields = [(name, kind.dtype, kind.shape) for name, kind in kinds.items()]
    return np.dtype(fields or [("unused", np.dtype(np.uint8), ())], align=True)  # numba has no empty record.


def _type_of_fields(record: Any) -> np.dtype:
    fields = []
    for name, declared in zip(record._fields, parts_of(record), strict=True):
        if declared is None:
            raise ProgramError(f"{record.__name__}.{name} has no type; declare it with typing.NamedTuple")
        if (get_origin(declared) or declared) in (np.ndarray, tuple):
            raise ProgramError(f"to hold a vector, declare {record.__name__}.{name} as {VECTOR_FIELD}")
        kind = Kind.of(declared) if isinstance(declared, tuple) else Kind(_scalar_type(declared))
        fields.append((name, kind.dtype, kind.shape))
    return np.dtype(fields, align=True)


def _declared_by(hint: object) -> object:
    """Python refuses `(type, length)` as the type of a NamedTuple's field, so there it stands inside `Annotated`."""
    if get_origin(hint) is not Annotated:
        return hint
    plain, *notes = get_args(hint)
    return next((note for note in notes if type(note) is tuple and len(note) == 2 and plain is np.ndarray), plain)


def _scalar_type(declared: Any) -> np.dtype:
    if any((get_origin(declared) or declared) is kind for kind in (object, list, dict, str, bytes)):
        return np.dtype(object)
    try:
        dtype = np.dtype(np.int64 if declared is VertexId else declared)
    except (TypeError, ValueError):
        dtype = None
    if declared is None or dtype is None or dtype.kind not in "biuf" or dtype.char in "eg":
        shown = getattr(declared, "__name__", repr(declared))
        raise ProgramError(f"{shown} is not a type that a program can use; np.float64 and np.int64 are")
    return dtype

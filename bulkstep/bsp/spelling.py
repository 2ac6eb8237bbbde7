"""Near misses of the names that a program may define. The engine would pass over `along_edges` without a word."""

import difflib
from functools import cache

from bulkstep.bsp.diagnosis import source_line
from bulkstep.bsp.program import DECLARATIONS, VertexProgram
from bulkstep.bsp.reads import own_functions
from bulkstep.errors import ProgramError
from bulkstep.jit.reach import instructions_of

_METHODS = ("compute", "compute_partition", "along_edge", "after_step", "columns", "summary")
_SPELLINGS = {name.replace("_", ""): name for name in (*DECLARATIONS, *_METHODS)} | {"combiner": "message"}
_LIKENESS = 0.85  # It lets `stats` stand beside `state`, but not `states`.


def refuse_near_misses(program: VertexProgram) -> None:
    """A name that the program reads itself is its own, and so is one that stands beside the right spelling."""
    classes = [cls for cls in type(program).__mro__ if cls not in VertexProgram.__mro__]
    members = {name: value for owner in (*reversed(classes), program) for name, value in vars(owner).items()}
    for name, value in members.items():
        meant = None if name.startswith("_") else _nearest(name)
        if not meant or meant in members or _is_read(name, program, members):
            continue
        code = getattr(getattr(value, "fget", value), "__code__", None)
        place = source_line(code.co_filename, code.co_firstlineno) if code else ""
        raise ProgramError(
            f"nothing uses {type(program).__name__}.{name}. Did you mean {meant}? If not, name it _{name}{place}"
        )


@cache
def _nearest(name: str) -> str | None:
    like = difflib.get_close_matches(name.replace("_", "").lower(), _SPELLINGS, 1, _LIKENESS)
    return _SPELLINGS[like[0]] if like else None


def _is_read(name: str, program: VertexProgram, members: dict[str, object]) -> bool:
    instructions = (each for function in own_functions(program, members) for each in instructions_of(function.__code__))
    return any(each.opname.startswith("LOAD_") and each.argval == name for each in instructions)

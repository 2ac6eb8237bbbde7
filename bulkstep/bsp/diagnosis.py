"""Failures of a user's program, said in the user's terms."""

import linecache
import re
import traceback
from collections.abc import Iterable
from types import FunctionType

from numba.core.errors import NumbaError, UnsupportedBytecodeError

from bulkstep.errors import BulkstepError, ProgramError
from bulkstep.jit.fingerprint import is_library

_ADVICE = "Compiled programs can use numbers, NumPy arrays and plain functions; --interpreted runs any Python."

# numba nests one report inside another, innermost first. The first pattern that matches names the cause.
_CAUSES = [
    (r"bulkstep: (.*)", "{0}"),
    (r"NameError: (name '\w+' is not defined)", "{0}"),
    (r"Untyped global name '(\w+)'", "`{0}` cannot be used in compiled code"),
    (r"(?:Field|Unknown attribute) '(\w+)' (?:was not found in record|of type Record)", "no field `{0}` is declared"),
    (r"Cannot resolve setattr: \(Record.*\)\.(\w+) =", "no field `{0}` is declared that can hold this value"),
    (r"Cannot resolve setattr: .*\)\.(\w+) =", "`{0}` cannot be set here; only state and totals can"),
    (r"Unknown attribute '(\w+)' of type ([^\n]*?)(?:\(.*)?$", "{1} has no `{0}` that compiled code can use"),
    (r"Cannot unify (.*) and (.*) for '([^.']*)", "`{2}` is a {0} in one place and a {1} in another"),
    (r">>> setitem\(readonly", "this array is read-only; copy it first"),
    (r"The use of a reflected (list|set)", "a global {0} cannot be used; make it a tuple or an array"),
    (r">>> (\w+\(.*\))", "there is no compiled form of {0}"),
    (r"(Use of unsupported (?:opcode|NumPy function) \S+|Cannot infer the type of variable '\w+')", "{0}"),
]


def explain_compile_error(error: Exception, program: str, functions: Iterable[FunctionType]) -> ProgramError:
    """`functions` are the user's own."""
    report = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    causes = ((re.search(pattern, report, re.MULTILINE), text) for pattern, text in _CAUSES)
    lines = [line.strip() for line in report.splitlines() if line.strip() and not line.lstrip().startswith("Failed in")]
    unknown = lines[0] if lines and isinstance(error, NumbaError | UnsupportedBytecodeError) else repr(error)
    cause = next((text.format(*match.groups()) for match, text in causes if match), unknown)
    return ProgramError(f"{program} cannot be compiled: {cause[:300]}.{_place(report, list(functions))}\n{_ADVICE}")


def explain_exception(error: BaseException, context: str) -> ProgramError:
    """`context` says what was running. The line is known only for code that ran as ordinary Python."""
    what = str(error) if isinstance(error, BulkstepError) else f"{type(error).__name__}: {error}".removesuffix(": ")
    modules = (
        (frame, line, frame.f_globals.get("__name__", "")) for frame, line in traceback.walk_tb(error.__traceback__)
    )
    own = [(frame, line) for frame, line, name in modules if not name.startswith("bulkstep.") and not is_library(name)]
    return ProgramError(f"{context}: {what}{_quoted(own[-1][0].f_code.co_filename, own[-1][1]) if own else ''}")


def _place(report: str, functions: list[FunctionType]) -> str:
    files = {f.__code__.co_filename for f in functions if not (f.__module__ or "").startswith("bulkstep.bsp")}
    for shown, line in re.findall(r'File "(.*)", line (\d+)', report):
        # numba shows whichever of the absolute and the relative path is shorter.
        if file := next((file for file in files if file.endswith(shown.lstrip("./"))), None):
            return _quoted(file, int(line))
    for file, line in re.findall(r"(?:at|from) (.*) \((\d+)", report):
        if file in files:
            return _quoted(file, int(line))
    return ""


def _quoted(file: str, line: int) -> str:
    return f"\n  {file}, line {line}: {linecache.getline(file, line).strip()}".removesuffix(": ")

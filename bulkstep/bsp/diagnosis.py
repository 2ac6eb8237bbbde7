"""Failures of a user's program, said in the user's terms."""

import bdb
import linecache
import re
import traceback
from collections.abc import Iterator
from pathlib import Path

import numba
import numpy as np
from numba.core import ir
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from bulkstep.errors import BulkstepError, ProgramError

_ADVICE = "Compiled programs can use numbers, NumPy arrays and plain functions; --interpreted runs any Python."
_PACKAGE = Path(__file__).parents[1]
_NOT_THE_USERS = (
    *(f"{_PACKAGE / layer}/" for layer in ("api", "bsp", "comm", "graph", "jit")),
    *(f"{Path(str(module.__file__)).parent}/" for module in (np, numba, linecache)),
    "<frozen",
    "unknown location",
)

# numba nests one report inside another, innermost first. The first pattern that matches names the cause.
_CAUSES = [
    (r"bulkstep: (.*)", "{0}"),
    (r"Untyped global name 'super'|LOAD_SUPER_ATTR", "super() cannot be used; name the class: Base.compute(self, ...)"),
    (r"Untyped global name '(\w+)'", "`{0}` cannot be used in compiled code"),
    (r"_pytest", "pytest has rewritten this assert; move the program out of the test module"),
    (r"IMPORT_NAME", "an import cannot be here; move it to the top of the file"),
    (r"STORE_GLOBAL", "a global cannot be changed; use vertex.state or step.totals"),
    (r"yield in a closure", "a generator expression cannot be used; make it a list, in square brackets"),
    (r"format spec in f-strings", "an f-string cannot have a format"),
    (r">>> exception_match", "only `except Exception` can be used"),
    (r"'with \(context manager\)|Undefined variable used as context manager", "`with` cannot be used"),
    (r"compiler re-entrant", "a method cannot call itself; make it a function outside the class"),
    (r"^KeyError\('(\w+)'\)|Field '(\w+)' was not found", "no field `{0}` is declared"),
    (r"module '(\w+)' has no attribute '__call__'", "the class `{0}` cannot be used in compiled code"),
    (r"Unknown attribute '(halt|wake_all)' of type CompiledStep", "only after_step can call step.{0}()"),
    (r"Unknown attribute '(\w+)' of type Module\(<module '([\w.]+)'", "`{1}.{0}` cannot be used in compiled code"),
    (r"Unknown attribute '(\w+)' of type (.*?)(?:\(.*)?$", "{1} has no `{0}` that compiled code can use"),
    (r"Cannot unify (.*) and (.*) for '([^.']*)", "`{2}` is {0} in one place and {1} in another"),
    (r"Can't unify return type", "a function must return one type on every path"),
    (r"Invalid use of getiter with parameters \((.*)\)", "this is one {0}, and cannot be looped over"),
    (r"Invalid use of (\w+\d+|bool) with parameters", "this is a number, and cannot be called"),
    (r"TypeError: (missing a required argument: '\w+'|too many positional arguments|got an unexpected.*')", "{0}"),
    (r">>> setitem\(readonly", "this array is read-only; copy it first"),
    (r"The use of a reflected (list|set)", "a global {0} cannot be used; make it a tuple or an array"),
    (r">>> (\w+\(.*\))", "there is no compiled form of {0}"),
    (r"(Use of unsupported (?:opcode|NumPy function) \S+|Cannot infer the type of variable '\w+')", "{0}"),
]
_PLAIN_TYPES = [
    (r"Literal\[(\w+)\](?:\(.*?\))?", r"\1"),
    (r"unicode_type", "str"),
    (r"CompiledStep", "Step"),
    (r"nestedarray", "array"),
    (r"(?:readonly )?array\((\w+), (\d)d, \w\)", r"array of \1"),
    (r"\b(Vertex|Step|Record)\(.*\)", r"\1"),
]


def explain_compile_error(error: BaseException, program: str) -> ProgramError:
    is_report = isinstance(error, NumbaError | UnsupportedBytecodeError)
    report = re.sub(r"\x1b\[[0-9;]*m", "", str(error) if is_report else repr(error))
    matches = ((re.search(pattern, report, re.MULTILINE), text) for pattern, text in _CAUSES)
    causes = (text.format(*filter(None, match.groups())) for match, text in matches if match)
    lines = (line for line in report.splitlines() if line.strip() and not re.match(r"\s*(Failed in|- Resol)", line))
    cause = next(causes, None) or next(lines, "").strip()
    for pattern, plain in _PLAIN_TYPES:
        cause = re.sub(pattern, plain, cause)
    places = [place for place in _places(error, report) if not place[0].startswith(_NOT_THE_USERS)]
    place = source_line(*min(places, key=_is_installed)) if places else ""
    return ProgramError(f"{program} cannot be compiled: {cause[:300].rstrip('.')}.{place}\n{_ADVICE}")


def explain_exception(error: BaseException, context: str) -> ProgramError:
    """`context` says what was running. Compiled code knows no line for what fails in a function of numba's or ours."""
    if isinstance(error, bdb.BdbQuit):
        return ProgramError(f"{context}: the debugger was quit")
    if isinstance(error, NumbaError | UnsupportedBytecodeError):
        return explain_compile_error(error, f"{context}: a function that it calls")
    what = str(error) if isinstance(error, BulkstepError) else f"{type(error).__name__}: {error}".removesuffix(": ")
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    own = [(file, line) for file, line in places if not file.startswith(_NOT_THE_USERS)]
    is_compiled = any(Path(file) == _PACKAGE / "bsp" / "compiled" / "worker.py" for file, _ in places)
    hint = "\nRun it with --interpreted to see the line." if is_compiled else ""
    explained = ProgramError(f"{context}: {what}{source_line(*min(reversed(own), key=_is_installed)) if own else hint}")
    explained.__cause__ = error  # for a post-mortem debugger
    return explained


def source_line(file: str, line: int) -> str:
    linecache.checkcache(file)  # it may have been edited since this process last showed it
    return f"\n  {file}, line {line}: {linecache.getline(file, line).strip()}".removesuffix(": ")


def _is_installed(place: tuple[str, int]) -> bool:
    """The user's call of a library says more than the library's inside."""
    return "-packages" in place[0]


def _places(error: BaseException, report: str) -> Iterator[tuple[str, int]]:
    """The files and lines where the error may lie, the likeliest first."""
    for pattern in (r'File "(.*)", line (\d+)', r"(?:Raised from| at) (.+?) \((\d+)"):
        for file, line in re.findall(pattern, report):
            # numba shows whichever of the absolute and the relative path is shorter.
            is_ours = str(Path(file).resolve()).startswith(_NOT_THE_USERS)
            yield from () if is_ours else [(file, int(line))]
    # A report may name no place, but the part of the compiler that failed was holding one.
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        held = (getattr(value, "__dict__", {}).get("loc") for value in frame.f_locals.values())
        yield from ((place.filename, place.line) for place in held if isinstance(place, ir.Loc))

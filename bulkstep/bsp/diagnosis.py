"""Failures of a user's program, said in the user's terms."""

import bdb
import linecache
import traceback
from pathlib import Path

import numpy as np

from bulkstep.errors import BulkstepError, ProgramError
from bulkstep.jit.reports import COMPILER_FOLDER, cause_of, is_compile_error, places_in
from bulkstep.jit.strict.checks import take_failed_call
from bulkstep.spoken_options import as_typed

_ADVICE = "Compiled programs can use numbers, NumPy arrays and plain functions; --interpreted runs any Python."
_PACKAGE = Path(__file__).parents[1]
_NOT_THE_USERS = (
    *(f"{_PACKAGE / layer}/" for layer in ("api", "bsp", "comm", "graph", "jit")),
    *(f"{Path(str(module.__file__)).parent}/" for module in (np, linecache)),
    f"{COMPILER_FOLDER}/",
    "<frozen",
    "unknown location",
)


def explain_compile_error(error: BaseException, program: str) -> ProgramError:
    places = [place for place in places_in(error) if _is_users(place[0])]
    place = source_line(*min(places, key=_is_installed)) if places else ""
    cause = cause_of(error)[:300].rstrip(".")
    return ProgramError(f"{program} cannot be compiled: {cause}.{place}\n{as_typed(_ADVICE)}")


def explain_exception(error: BaseException, context: str) -> ProgramError:
    """Make the error that names the user's own line. `context` says what was running."""
    if isinstance(error, bdb.BdbQuit):
        return ProgramError(f"{context}: the debugger was quit")
    if is_compile_error(error):
        return explain_compile_error(error, f"{context}: a function that it calls")
    what = str(error) if isinstance(error, BulkstepError) else f"{type(error).__name__}: {error}".removesuffix(": ")
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    own = [place for place in take_failed_call() + places if _is_users(place[0])]
    explained = ProgramError(f"{context}: {what}{source_line(*min(reversed(own), key=_is_installed)) if own else ''}")
    explained.__cause__ = error  # It is there for a post-mortem debugger.
    return explained


def source_line(file: str, line: int) -> str:
    linecache.checkcache(file)  # It may have been edited since this process last showed it.
    return f"\n  {file}, line {line}: {linecache.getline(file, line).strip()}".removesuffix(": ")


def _is_installed(place: tuple[str, int]) -> bool:
    """The user's call of a library says more than the library's inside."""
    return "-packages" in place[0]


def _is_users(file: str) -> bool:
    return not file.startswith(_NOT_THE_USERS) and not str(Path(file).resolve()).startswith(_NOT_THE_USERS)

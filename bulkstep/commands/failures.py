"""Telling `--stats` of a failure, so that a scheduler never reads the figures of an earlier run for this one's."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from bulkstep.comm.launch import launcher_rank
from bulkstep.commands.safeguards import check_outputs
from bulkstep.errors import BulkstepError, InputError
from bulkstep.io.query import Query

_OTHER_OUTPUTS = ("output", "table", "clusters", "changes")


@contextmanager
def failure_recorded(options: Mapping[str, Any]) -> Iterator[None]:
    """`options` are all the values of a command."""
    try:
        yield
    except BrokenPipeError:  # The run has succeeded, and its reader has seen enough.
        raise
    except Exception as error:
        if (stats := options.get("stats")) and (launcher_rank() == 0 or not getattr(error, "agreed", False)):
            with suppress(BulkstepError):  # The failure may be just that this file must not be written.
                _refuse_to_replace(stats, _possible_files(options))
                for output in filter(None, map(options.get, _OTHER_OUTPUTS)):
                    check_outputs([], [stats, output])
                _write(error, stats)
        raise


def _possible_files(options: Mapping[str, Any]) -> list[str]:
    """The failure may have come before anybody knew which of the words name files, so every one counts."""
    others = [value for name, value in options.items() if name not in ("stats", "db", "scratch")]
    values = [value if isinstance(value, list | tuple) else [value] for value in others]
    words = [word for word in chain(*values) if isinstance(word, str)]
    queries = Query(options.get("sql") or "", options.get("db")), Query(options.get("then") or "")
    programs = (word.rpartition(":")[0] for word in words)
    return list(filter(None, chain(words, programs, *(query.files() for query in queries))))


def _refuse_to_replace(stats: str, files: list[str]) -> None:
    for given in files:
        with suppress(InputError):  # What is not there cannot be replaced.
            check_outputs([given], [stats])


def _write(error: Exception, stats: str) -> None:
    from bulkstep.io.output.atomic import atomic_file

    if Path(stats).is_fifo():  # To open it would wait for a reader, and a pipe keeps no earlier figures.
        return
    with atomic_file(stats) as file:
        file.write(
            json.dumps({"error": {"kind": type(error).__name__, "message": str(error)}}, indent=1).encode() + b"\n"
        )

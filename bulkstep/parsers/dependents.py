"""Which edge lists a map belongs to. Their numbers mean nothing without it, so another run must not replace it.

A hidden file beside the maps lists them, by their paths from its folder.
"""

import json
import os
from pathlib import Path

from bulkstep.errors import OutputError
from bulkstep.io.files.paths import real

STANDARD_OUTPUT = Path("-")


def record_of(maps: list[Path]) -> Path:
    return maps[0].with_name(f".{maps[0].name}.for")


def listing(maps: list[Path], edge_lists: list[Path]) -> bytes:
    return json.dumps([_name_from(maps[0].parent, path) for path in edge_lists]).encode() + b"\n"


def check_replaceable(maps: list[Path], edge_lists: list[Path]) -> None:
    """Maps may be replaced only by a run that also replaces every edge list that was numbered with them."""
    if not (existing := [path for path in maps if path.is_file()]):
        return
    folder = maps[0].parent
    replaced = {_name_from(folder, path) for path in edge_lists if path != STANDARD_OUTPUT}
    try:
        needed_by = [name for name in json.loads(record_of(maps).read_bytes()) if name not in replaced]
    except (OSError, ValueError):  # Without a record, only a run that writes no new edge list passes for a repeat.
        needed_by = [] if all(path.is_file() for path in edge_lists) else ["-"]
    if needed_by:
        dependent = "an earlier run's output" if needed_by[0] == "-" else folder / needed_by[0]
        raise OutputError(
            f"will not write {existing[0]}: it already holds the names of the numbers in {dependent}. "
            "Parse all the files in one run, name another folder with --output-dir, or delete the maps"
        )


def _name_from(folder: Path, edge_list: Path) -> str:
    return "-" if edge_list == STANDARD_OUTPUT else os.path.relpath(real(edge_list), real(folder))

"""From what the user typed to the files that it means. Standard library only: the launcher sizes the input with it."""

import glob
import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import TypeAlias

from bulkstep.errors import InputError

Location: TypeAlias = str | os.PathLike[str]
Locations: TypeAlias = Location | Sequence[Location]

STANDARD_INPUT = Path("-")
HEADER_SUFFIX = ":info"  # GraphChi keeps the MatrixMarket header of `F.out` in `F.out:info`
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".zst", ".zstd")
STORE_SUFFIX = ".bulk"
STORE_MANIFEST = "manifest.msgpack"


def listed(locations: Locations) -> Sequence[Location]:
    return [locations] if isinstance(locations, str | os.PathLike) else locations


def expand(graphs: Locations) -> list[Path]:
    """The data files among files, folders of parts, globs and `-`: in the order given, and by name within each.

    A stored graph counts as one file.
    """
    files = []
    for graph in (os.fspath(given) for given in listed(graphs)):
        try:
            found = list(_files_of(graph))
        except OSError as error:
            raise InputError(f"{error.filename or graph}: {error.strerror}") from None
        if not found:
            problem = "the folder holds no data files" if graph and Path(graph).is_dir() else "no such file or folder"
            raise InputError(f"{graph}: {problem}")
        files += found
    if files.count(STANDARD_INPUT) > 1:
        raise InputError("standard input (-) can be read only once")
    return files


def is_store(path: Path) -> bool:
    """Either sign will do, so that one that was renamed still opens and one that lost its manifest is refused."""
    return path.is_dir() and (path.suffix == STORE_SUFFIX or os.access(path / STORE_MANIFEST, os.F_OK))


def real(path: Location) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links


def uncompressed(path: Path) -> Path:
    """Its name without the ending of a compressed file, if it has one."""
    return Path(path.stem if path.suffix.lower() in COMPRESSED_SUFFIXES else path.name)


def shown(path: Path) -> str:
    """What a message calls the file."""
    return "standard input" if path == STANDARD_INPUT else str(path)


def _files_of(graph: str) -> Iterator[Path]:
    path = Path(os.path.expanduser(graph))  # noqa: PTH111 - never raises
    if graph == "-":
        yield STANDARD_INPUT
    elif graph and path.exists():
        yield from _files_below(path.absolute() if path == STANDARD_INPUT else path)
    elif graph:
        matches = map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207 - the pattern may be absolute
        files = (file for match in matches if _is_wanted(match, path) for file in _files_below(match))
        yield from dict.fromkeys(files)  # `**` matches a folder and also what it holds


def _files_below(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if not path.is_dir() or is_store(path):
        yield path
    elif (folder := path.resolve()) not in above:  # a link may lead back up
        for child in sorted(path.iterdir()):
            if is_data(child.name):
                yield from _files_below(child, (*above, folder))


def _is_wanted(match: Path, pattern: Path) -> bool:
    """A wildcard passes over names that are not data, unless the pattern spells them so."""
    spelled = [part for part in pattern.parts if not is_data(part)]
    return all(is_data(part) or part in spelled or any(fnmatch(part, s) for s in spelled) for part in match.parts)


def is_data(name: str) -> bool:
    return not name.startswith(("_", ".")) and not name.endswith(HEADER_SUFFIX)

"""One run of a parser: its inputs, and outputs that appear together when all are complete."""

import functools
import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import ParamSpec, TypedDict

from bulkstep import monitor
from bulkstep.comm.world import world
from bulkstep.errors import InputError, OutputError
from bulkstep.io.files.paths import HEADER_SUFFIX, STANDARD_INPUT, Location, Locations, expand, listed, uncompressed
from bulkstep.io.files.places import identity
from bulkstep.io.output.atomic import atomic_file, check_file, writing
from bulkstep.io.output.funnel import Buffer, reader_gone, write_standard_output
from bulkstep.parsers.dependents import STANDARD_OUTPUT, check_replaceable, listing, record_of
from bulkstep.parsers.text_file import TextFile

Arguments = ParamSpec("Arguments")


def parser(function: Callable[Arguments, list[Path]]) -> Callable[Arguments, list[Path]]:
    """Under a launcher, rank 0 does the work, and every rank gets its outcome: the files that were written."""

    @functools.wraps(function)
    def on_rank_zero(*arguments: Arguments.args, **options: Arguments.kwargs) -> list[Path]:
        return list(map(Path, world().on_first(lambda: list(map(str, function(*arguments, **options))))))

    return on_rank_zero


class RunOptions(TypedDict, total=False):
    """The keywords that every parser passes on to `Run`."""

    file_list: Location | None
    output_dir: Location | None
    delimiter: str | None
    encoding: str | None
    lines: int | None
    skip_bad_rows: bool


class Run(ExitStack):
    def __init__(
        self,
        files: Locations,
        *,
        file_list: Location | None = None,
        output_dir: Location | None = None,
        delimiter: str | None = None,
        encoding: str | None = None,
        lines: int | None = None,
        skip_bad_rows: bool = False,
    ) -> None:
        super().__init__()
        if delimiter is not None and not re.fullmatch(r"[\t !#-~]", delimiter):
            raise InputError(f"--delimiter must be one ASCII character, not {delimiter!r}. For tabs use --tsv")
        if lines is not None and lines < 0:
            raise InputError(f"the number of lines cannot be negative, as {lines} is")
        paths = expand([*_named_in(file_list), *listed(files)])
        if not paths:
            raise InputError("there is no input: name some files, or a list of them with --file-list")
        self.files = [TextFile(path, delimiter or _delimiter(path), encoding, lines, skip_bad_rows) for path in paths]
        self.prefix = str(file_list or "")
        self.written: list[Path] = []
        self._folder = output_dir
        self._inputs = {identity(path) for path in ([*paths, Path(file_list)] if file_list else paths)}
        self._claimed: set[object] = set()

    def claim(self, name: str) -> Path:
        """Give the path of the output of this name. Claiming each before the work starts finds trouble early."""
        path = self._place_of(name)
        if self._folder is not None:
            with writing(self._folder):
                Path(self._folder).mkdir(exist_ok=True)
        check_file(path)
        if identity(path) in self._inputs:
            raise OutputError(f"will not write {path}: it is an input. Rename it, or use --output-dir")
        if identity(path) in self._claimed:
            raise OutputError(f"will not write {path} twice: two inputs have the same name")
        self._claimed.add(identity(path))
        return path

    def claim_maps(self, *names: str) -> list[Path]:
        """Claim the files that give the names of the edge lists' numbers, unless another run's edge lists need them."""
        maps = [self.claim(name) for name in names]
        edge_lists = [self._edge_list_of(file) for file in self.files]
        check_replaceable(maps, edge_lists)
        self.enter_context(atomic_file(record_of(maps))).write(listing(maps, edge_lists))
        return maps

    def claim_edge_lists(self) -> tuple[list[Path], dict[Path, Path]]:
        """Each input's output, and the header file of each output that is a file."""
        outputs = [self._edge_list_of(file) for file in self.files]
        outputs = [path if path is STANDARD_OUTPUT else self.claim(str(path)) for path in outputs]
        return outputs, {path: self.claim(f"{path}{HEADER_SUFFIX}") for path in outputs if path is not STANDARD_OUTPUT}

    def write(self, path: Path, pieces: Iterable[Buffer]) -> None:
        """Write the buffers to a draft, which takes its place when the run ends well."""
        if path is STANDARD_OUTPUT:
            for piece in pieces:
                write_standard_output(piece)
                if reader_gone.is_set():
                    break
            return
        file = self.enter_context(atomic_file(path))
        with writing(path), file:
            file.writelines(pieces)
        self.written.append(path)

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        super().__exit__(kind, error, trace)
        if kind is None:
            for file in self.files:
                file.report()
            for path in self.written:
                monitor.note(f"Wrote {path}")

    def _place_of(self, name: str) -> Path:
        return Path(name) if self._folder is None else Path(self._folder, Path(name).name)

    def _edge_list_of(self, file: TextFile) -> Path:
        return STANDARD_OUTPUT if file.path == STANDARD_INPUT else self._place_of(f"{file.path}.out")


def _named_in(file_list: Location | None) -> list[str]:
    """A list holds paths between blanks, but a line that is itself a path may hold blanks."""
    if file_list is None:
        return []
    try:
        lines = Path(file_list).read_text("utf-8-sig", "surrogateescape").splitlines()
        return [path for line in lines if line for path in ([line] if Path(line).exists() else line.split())]
    except OSError as error:
        raise InputError(f"cannot read the list of files {file_list}: {error.strerror}") from None


def _delimiter(path: Path) -> str:
    return {".csv": ",", ".tsv": "\t"}.get(uncompressed(path).suffix.lower(), " ")

"""Results that go to an object store or to HDFS. Each is first written whole to a temporary file, and then uploaded.

Writing straight to the store would not be safe: Arrow completes an upload when its stream is dropped, even after an
error, and half a result would then stand under the result's name.
"""

import os
import posixpath
import re
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
from pyarrow import fs

from bulkstep.comm.group import Comm
from bulkstep.errors import InputError, OutputError
from bulkstep.io.paths import MARKER, UNFINISHED_PART, check_output_url, shown
from bulkstep.io.remote import stores

_BYTES_IN_FLIGHT = 1 << 26
_DRAFT = re.compile(r"\..+\.draft")


@contextmanager
def uploaded_file(url: str) -> Iterator[BinaryIO]:
    """Give a file that takes the place of `url` when the block ends well."""
    with _staging(url), tempfile.NamedTemporaryFile(prefix="bulkstep-") as staged:
        # The caller may close its file, and closing the temporary one would delete it.
        with Path(staged.name).open("wb") as file:
            yield file
        with _uploading(url):
            _upload(Path(staged.name), url)


@contextmanager
def uploaded_folder(url: str, comm: Comm, is_replaceable: Callable[[str], object]) -> Iterator[Path]:
    """Give each rank a folder of its own, whose files take the place of those at `url` when the block ends well on all.

    A store cannot swap two folders. So a file that no reader accepts lies among the parts until all of them are there.
    """
    folder = url.rstrip("/")
    check_remote_folder(url, comm, is_replaceable)
    with ExitStack() as stack:
        with comm.agreed(), _staging(url):
            staged = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bulkstep-")))
        with comm.agreed(), _staging(url):
            yield staged
        with comm.agreed(), _uploading(url):
            if comm.rank == 0:
                earlier = _earlier_files(folder, is_replaceable)
                _write(f"{folder}/{UNFINISHED_PART}", b"bulkstep has not finished writing this folder.\n")
                for name in sorted(earlier - {UNFINISHED_PART}, key=lambda name: name != MARKER):
                    _delete(f"{folder}/{name}")
        with comm.agreed(), _uploading(url):
            for part in sorted(staged.iterdir()):
                _upload(part, f"{folder}/{part.name}")
    with comm.agreed(), _uploading(url):
        if comm.rank == 0:
            _delete(f"{folder}/{UNFINISHED_PART}")
            _write(f"{folder}/{MARKER}", b"")


def check_remote_file(url: str) -> None:
    with _uploading(url):
        if (entry := stores.find(url)) and entry.is_folder:
            raise OutputError(f"cannot write {shown(url)}: it is a folder")
        _try_writing(url)


def check_remote_folder(url: str, comm: Comm, is_replaceable: Callable[[str], object]) -> None:
    """Collective."""
    folder = url.rstrip("/")
    with comm.agreed(), _uploading(url):
        check_output_url(url)
        if comm.rank == 0:
            _earlier_files(folder, is_replaceable)
            _try_writing(f"{folder}/{MARKER}")


def _earlier_files(folder: str, is_replaceable: Callable[[str], object]) -> set[str]:
    """List the files that a new result replaces, and refuse a folder that holds anything else."""
    if (entry := stores.find(folder)) and not entry.is_folder:
        raise OutputError(f"cannot write {folder}/: it is a file, not a folder")
    entries = [entry for entry in stores.list_folder(folder) if not _DRAFT.fullmatch(entry.name)]
    names = {entry.name for entry in entries}
    if names and not names & {MARKER, UNFINISHED_PART}:
        raise OutputError(f"will not replace {folder}/: it is not empty, and bulkstep did not write it")
    for entry in entries:
        if entry.is_folder or not (entry.name in (MARKER, UNFINISHED_PART) or is_replaceable(entry.name)):
            raise OutputError(f"will not replace {folder}/: it holds {entry.name}, which is no part of such an output")
    return names


def _upload(staged: Path, url: str) -> None:
    client, path = stores.locate(url)
    # In S3 an object appears only when it is whole, and a rename is a copy of at most 5 GB.
    draft = path if client.type_name == "s3" else _draft_beside(path)
    # Only the main thread sees Ctrl-C, so another cannot be made to drop the stream half way.
    with ThreadPoolExecutor(1) as uninterrupted:
        uninterrupted.submit(_copy, staged, client, draft).result()
    if draft != path:
        if client.type_name == "hdfs" and stores.find(url):  # It does not rename over a file.
            client.delete_file(path)
        client.move(draft, path)


def _copy(staged: Path, client: fs.FileSystem, path: str) -> None:
    """Arrow's own `copy_files` would not do: it reports success when a part of the upload was refused."""
    with pa.memory_map(str(staged)) as source, client.open_output_stream(path, compression=None) as target:
        while batch := source.read_buffer(_BYTES_IN_FLIGHT):
            target.write(batch)
            target.flush()


def _try_writing(url: str) -> None:
    draft = _draft_beside(url)
    _write(draft, b"")
    with suppress(OSError):  # A key may be allowed to write and not to delete.
        _delete(draft)


def _write(url: str, contents: bytes) -> None:
    client, path = stores.locate(url)
    with client.open_output_stream(path, compression=None) as file:
        file.write(contents)


def _delete(url: str) -> None:
    client, path = stores.locate(url)
    client.delete_file(path)


def _draft_beside(path: str) -> str:
    folder, name = posixpath.split(path)
    return f"{folder}/.{name[:40]}.{os.urandom(6).hex()}.draft"


@contextmanager
def _uploading(url: str) -> Iterator[None]:
    try:
        with stores.client_errors():
            yield
    except InputError as error:
        raise OutputError(f"cannot write {shown(url)}: {error}") from None


@contextmanager
def _staging(url: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = f"its draft in {tempfile.gettempdir()} (set TMPDIR to move it)"
        raise OutputError(f"cannot write {shown(url)}: {place}: {error.strerror or error}") from None

"""The folder in which scratch files are made."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from bulkstep.errors import ResourceError

_MOUNTS = Path("/proc/self/mountinfo")
_IN_MEMORY = ("tmpfs", "ramfs")


def default_scratch() -> Path:
    """Return the first of the usual places for temporary files that is on a disk. Many systems keep /tmp in memory."""
    for name in filter(None, [os.environ.get("TMPDIR"), "/var/tmp", "/tmp", "."]):
        with suppress(OSError):
            if not is_in_memory(Path(name)):
                tempfile.TemporaryFile(dir=name).close()
                return Path(name).absolute()
    raise ResourceError("the edges do not fit in memory, and no folder on a disk was found for them: give --scratch")


def checked_scratch(name: str | os.PathLike[str]) -> Path:
    """Make the user's folder if it is missing, and see that it takes files."""
    folder = Path(name).expanduser().absolute()
    if "://" in str(name):
        raise ResourceError("--scratch takes a folder on a local disk, and not a URL")
    try:
        with suppress(FileExistsError):
            folder.mkdir(0o700, parents=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ResourceError(f"cannot make scratch files in {name}: {error.strerror}") from None
    return folder


def is_in_memory(folder: Path) -> bool:
    device = folder.stat().st_dev
    for line in _MOUNTS.read_text(errors="replace").splitlines():
        mount, _, source = line.partition(" - ")
        if mount.split()[2] == f"{os.major(device)}:{os.minor(device)}":
            return source.split()[0] in _IN_MEMORY
    return False

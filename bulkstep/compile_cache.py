"""Where machine code is kept, and who may have put it there. The command asks before anything heavy loads."""

import os
import stat
from pathlib import Path


def cache_folder() -> Path:
    """Return the folder in which machine code is kept. It may not exist yet."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return Path(os.path.expanduser(os.environ.get("BULKSTEP_CACHE") or caches / "bulkstep"))  # noqa: PTH111 - never raises


def is_private(folder: Path) -> bool:
    """Tell whether strangers are unable to put code in the folder. One that is yet to be made will be private."""
    try:
        return is_trusted(folder.stat(), stat.S_IWOTH)
    except OSError:
        return True


def is_trusted(status: os.stat_result, forbidden_modes: int) -> bool:
    return status.st_uid in (os.geteuid(), 0) and not status.st_mode & forbidden_modes

"""The shell's folder of stored graphs and their results. Later releases open it: docs/workbench.md has its form."""

import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from bulkstep.comm.group import Comm
from bulkstep.errors import InputError, OutputError
from bulkstep.io.files.paths import STORE_SUFFIX, real
from bulkstep.io.output.atomic import atomic_file, writing
from bulkstep.reports.kinds import COLUMNS

VERSION = 1
MANIFEST = "workspace.json"

_FORMAT = "bulkstep workspace"
_NAME = re.compile(r"\w[\w.+-]{0,59}")  # one step of a path, and neither a glob nor an option


def default_folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "bulkstep" / "workspace"


class Workspace:
    def __init__(self, folder: Path) -> None:
        """An absent or empty folder becomes a workspace. Any other must be one already."""
        self.folder = folder.absolute()
        self.history = self.folder / "history"
        with writing(folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            if not any(self.folder.iterdir()):
                with atomic_file(self.folder / MANIFEST) as file:
                    file.write(json.dumps({"format": _FORMAT, "version": VERSION}).encode() + b"\n")
        self._check_version()

    def names(self) -> list[str]:
        stores = (self.folder / "graphs").glob(f"*{STORE_SUFFIX}")
        return sorted(store.stem for store in stores if _NAME.fullmatch(store.stem))

    def store(self, name: str) -> Path:
        return self._inside("graphs") / f"{_checked(name)}{STORE_SUFFIX}"

    def table(self, name: str, algorithm: str) -> Path:
        return self._inside("results", _checked(name)) / f"{algorithm}.parquet"

    def stats(self, name: str, algorithm: str) -> Path:
        return self.table(name, algorithm).with_suffix(".json")

    def computed(self, name: str) -> list[str]:
        """The stats are written last, so they mark a result as complete."""
        return [each for each in COLUMNS if self.table(name, each).exists() and self.stats(name, each).exists()]

    def make_room(self, path: Path) -> Path:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def delete(self, name: str) -> None:
        """Delete only what bulkstep wrote: the stored graph and its results."""
        from bulkstep.loading.store.saving import check_store_destination

        store = self.store(name)
        if not store.is_symlink():
            try:
                check_store_destination(store, Comm())
            except OutputError as error:
                raise OutputError(f"{name} was not deleted, since bulkstep {error}") from None
        self.forget_results(name)
        with writing(store):
            if store.is_symlink():
                store.unlink()
            else:  # renamed first, so that an interruption leaves no half of a graph under its name
                shutil.rmtree(store.rename(store.with_name(f".{os.urandom(6).hex()}.deleted")))

    def forget_results(self, name: str) -> None:
        for algorithm in COLUMNS:
            for path in (self.stats(name, algorithm), self.table(name, algorithm)):
                with writing(path):
                    path.unlink(missing_ok=True)
        with suppress(OSError):  # it stays if it holds anything else
            self._inside("results", name).rmdir()

    def _inside(self, *steps: str) -> Path:
        path = self.folder.joinpath(*steps)
        if real(path) != real(self.folder).joinpath(*steps):
            raise InputError(f"{path} is reached through a link, which could lead out of the workspace")
        return path

    def _check_version(self) -> None:
        try:
            manifest = json.loads((self.folder / MANIFEST).read_bytes())
            is_ours = manifest["format"] == _FORMAT
            is_newer = manifest["version"] > VERSION
        except (OSError, ValueError, LookupError, TypeError):
            is_ours = False
        if not is_ours:
            raise InputError(
                f"{self.folder} is not empty, and has no readable {MANIFEST}: give --workspace a new folder"
            )
        if is_newer:
            raise InputError(
                f"the workspace {self.folder} has format version {manifest['version']}, and this release reads up to "
                f"{VERSION}: upgrade bulkstep"
            )


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a graph: use up to 60 letters, digits and _ . + -, starting with a letter or digit"
        )
    return name

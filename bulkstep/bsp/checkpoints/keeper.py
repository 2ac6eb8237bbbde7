"""When a run's checkpoints are written, and which one it resumes from."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import numpy as np

from bulkstep import monitor
from bulkstep.bsp.checkpoints import files, tables
from bulkstep.bsp.checkpoints.identity import as_recorded, conflict, identity_of, is_outdated
from bulkstep.bsp.checkpoints.memory import MasterMemory
from bulkstep.bsp.worker import Worker
from bulkstep.errors import InputError, UnfinishedError

PERIOD_SECONDS = 300


class Moment(NamedTuple):
    """A superstep as its master found it."""

    superstep: int
    totals: np.ndarray  # the previous superstep's, and this one's
    is_idle: bool  # no vertex is awake, and no message under way
    master: dict[str, bytes]


class Keeper:
    """Every method is collective."""

    moment: Moment  # the latest superstep's

    def __init__(self, worker: Worker, folder: Path, every: int | None, resume: bool, has_start_values: bool) -> None:
        self.worker, self.comm, self.folder, self.every = worker, worker.partition.comm, folder, every
        self.found = files.prepare_folder(folder, resume, self.comm)
        if resume and not self.found:
            monitor.note(f"There is no checkpoint in {folder}: starting from the beginning.")
        with self.comm.agreed():
            self.memory = MasterMemory(worker.program)
        self.identity = identity_of(worker, has_start_values)
        self.latest: list[Path] = []  # the newest sound checkpoint, once there is one
        self.due, self.is_terminated = monotonic() + PERIOD_SECONDS, False

    def restore(self) -> Moment | None:
        """Put the worker and its program back as the newest sound checkpoint has them."""
        for path in self.found:
            try:
                return self._restore_from(path)
            except files.DamageError as damage:
                if path == self.found[-1]:
                    reason = f"{path} is damaged ({damage}), and there is no sound checkpoint before it"
                    self.comm.raise_first(InputError(f"{reason}. To start again, name another folder"))
                monitor.note(f"{path} is damaged ({damage}): falling back to the one before.")
        return None

    def remember(self, superstep: int, totals: np.ndarray, is_idle: bool) -> None:
        """Before each `after_step`, since only afterwards is it known whether the superstep was the last."""
        with self.comm.agreed():
            self.moment = Moment(superstep, totals.copy(), is_idle, self.memory.changes())

    def save_if_due(self, is_last: bool) -> None:
        """After the superstep's messages have been delivered."""
        number = self.moment.superstep
        is_due = number > 0 and number % self.every == 0 if self.every else monotonic() >= self.due
        is_due, is_terminated = map(any, self.comm.stack(np.array([is_due, self.is_terminated])).T)
        if is_due or is_last or is_terminated:
            self._save(self.moment)
        if is_terminated:
            stopped = f"stopped by SIGTERM. Superstep {number} is saved in {self.folder}: add --resume to go on"
            self.comm.raise_first(UnfinishedError(stopped))

    @contextmanager
    def deferring_sigterm(self) -> Iterator[None]:
        """Inside, SIGTERM to any rank ends the run only after its next checkpoint."""
        if threading.current_thread() is not threading.main_thread():  # only that one may handle signals
            yield
            return
        earlier = signal.signal(signal.SIGTERM, lambda *_: setattr(self, "is_terminated", True))
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, earlier or signal.SIG_DFL)
        if self.is_terminated:  # it came during the last checkpoint
            signal.raise_signal(signal.SIGTERM)

    def _save(self, moment: Moment) -> None:
        manifest = {"identity": self.identity} | moment._asdict()
        with monitor.phase("checkpoint"):
            path = files.write(self.folder, manifest, tables.batches_of(self.worker), self.comm)
            if self.comm.rank == 0:
                files.prune(self.folder, keep=[path, *self.latest])
        self.latest, self.due = [path], monotonic() + PERIOD_SECONDS

    def _restore_from(self, path: Path) -> Moment | None:
        manifest = files.read_manifest(path, self.comm)
        saved = as_recorded(manifest["identity"])
        if is_outdated(saved, self.identity, type(self.worker.program)):
            monitor.note(f"{path} was saved by an earlier method of this algorithm: starting from the beginning.")
            return None
        moment = Moment(*(manifest[name] for name in Moment._fields))
        with self.comm.agreed():
            read_by_compute = self.worker.blueprint.mentions
            if reason := conflict(saved, moment.superstep, self.identity, read_by_compute):
                raise InputError(f"the checkpoint {path} {reason}. To start again, name another folder")
        with monitor.phase("checkpoint"):
            tables.restore(self.worker, files.read_parts(path, manifest["parts"], self.comm))
        self.memory.restore(moment.master)
        self.latest = [path]
        monitor.note(f"Resuming after superstep {moment.superstep}, from {path}.")
        return moment._replace(totals=moment.totals.astype(self.worker.blueprint.totals_type))

"""A worker's vertices and waiting messages as batches of rows, keyed by vertex id; and back, on any placement."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bulkstep.bsp.checkpoints.values import from_bytes, to_bytes
from bulkstep.bsp.frontier import FINISHED
from bulkstep.bsp.priorities import NO_PRIORITY
from bulkstep.bsp.worker import Worker

Columns = dict[str, np.ndarray]  # columns of one length: `id`, then either `message` or a vertex's own


def batches_of(worker: Worker) -> Iterator[Columns]:
    ids, round_bytes = worker.partition.placement.ids, worker.partition.comm.round_bytes
    active = np.zeros(len(ids), bool)
    active[worker.frontier.slots] = True
    columns = {"id": ids, "active": active} | _vertex_columns(worker)
    if (finished := worker.frontier.mask(FINISHED)).any():
        columns["finished"] = finished
    if worker.priorities.lowest != NO_PRIORITY:
        columns["priority"] = worker.priorities.by_slot
    for rows in _slices(len(ids), worker.state.itemsize, round_bytes):
        yield {name: column[rows] for name, column in columns.items()}
    slots, messages = worker.waiting_messages()
    for rows in _slices(len(slots), worker.blueprint.message.size, round_bytes):
        yield {"id": ids[slots[rows]], "message": messages[rows]}


def restore(worker: Worker, batches: Iterator[Columns]) -> None:
    """Collective. Any rank may bring any batch; one vertex's messages come from one rank, and keep their order."""
    active, finished = np.zeros((2, len(worker.state)), bool)
    columns = {"active": active, "finished": finished} | _vertex_columns(worker)
    worker.answered[:] = True  # Format 1 does not say which vertices had asked.
    receivers, messages = [np.empty(0, np.int64)], [worker.blueprint.message.empty(0)]
    for batch in worker.partition.comm.in_lockstep(batches, {}):
        for slots, rows in _send_to_owners(batch, worker):
            if "message" in rows:
                receivers.append(slots)
                messages.append(rows.pop("message"))
            if "priority" in rows:
                worker.priorities.assign(slots, np.array(rows.pop("priority")))
            for name, values in rows.items():
                columns[name][slots] = values
    worker.frontier.slots = np.flatnonzero(active).astype(np.uint32)
    worker.frontier.mark_where(FINISHED, finished)
    worker.restore_messages(np.concatenate(receivers), np.concatenate(messages, dtype=messages[0].dtype))


def _vertex_columns(worker: Worker) -> Columns:
    columns = {f"state.{name}": worker.state[name] for name in worker.state.dtype.names or ()}
    return (
        columns if worker.responses is None else columns | {"response": worker.responses, "answered": worker.answered}
    )


def _slices(count: int, value_bytes: int, round_bytes: int) -> Iterator[slice]:
    step = max(1, round_bytes // (8 + value_bytes))
    return (slice(start, start + step) for start in range(0, count, step))


def _send_to_owners(batch: Columns, worker: Worker) -> list[Any]:
    """Returns (slots, columns) from each rank that had rows for this one."""
    placement, comm = worker.partition.placement, worker.partition.comm
    addresses = placement.addresses_of(batch.pop("id", np.empty(0, np.int64)))
    order = addresses.argsort(kind="stable")
    by_owner = np.split(order, addresses[order].searchsorted(placement.starts[1:-1]))
    outgoing = [
        to_bytes([addresses[rows] - first, {name: column[rows] for name, column in batch.items()}])
        if len(rows)
        else b""
        for first, rows in zip(placement.starts[:-1], by_owner, strict=True)
    ]
    return [from_bytes(data) for data in comm.exchange_bytes(outgoing) if len(data)]

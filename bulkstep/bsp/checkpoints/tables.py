"""All that a worker holds as batches of rows, keyed by vertex id; and back, on any placement."""

from collections.abc import Iterator

import numpy as np

from bulkstep.bsp.checkpoints.values import Columns, from_bytes, to_bytes
from bulkstep.bsp.frontier import FINISHED
from bulkstep.bsp.messages.arrays import Arrays
from bulkstep.bsp.priorities import NO_PRIORITY
from bulkstep.bsp.worker import Worker

# It holds a slot for each value, where a vertex may have any number, as of messages.
Listed = tuple[np.ndarray, np.ndarray]


def batches_of(worker: Worker) -> Iterator[Columns]:
    """Yield the vertices' own columns and then their lists, in batches that fit a round."""
    ids = worker.partition.placement.ids
    round_bytes = worker.partition.comm.round_bytes
    active = np.zeros(len(ids), bool)
    active[worker.frontier.slots] = True
    columns = {"id": ids, "active": active} | _vertex_columns(worker)
    if (finished := worker.frontier.mask(FINISHED)).any():
        columns["finished"] = finished
    if worker.priorities.lowest != NO_PRIORITY:
        columns["priority"] = worker.priorities.by_slot
    for rows in _slices(len(ids), worker.state.itemsize, round_bytes):
        yield {name: column[rows] for name, column in columns.items()}
    for name, (slots, values) in _lists_of(worker).items():
        for rows in _slices(len(slots), values[:1].nbytes, round_bytes):
            yield {"id": ids[slots[rows]], name: values[rows]}


def restore(worker: Worker, batches: Iterator[Columns]) -> None:
    """Collective. Any rank may bring any batch; one vertex's list comes from one rank, and keeps its order."""
    active, finished = np.zeros((2, len(worker.state)), bool)
    columns = {"active": active, "finished": finished} | _vertex_columns(worker)
    worker.answered[:] = True  # Format 1 does not say which vertices had asked.
    pieces = {name: [(np.empty(0, np.int64), empty)] for name, empty in _empty_lists(worker).items()}
    for batch in worker.partition.comm.in_lockstep(batches, {}):
        for slots, rows in _send_to_owners(batch, worker):
            for name in pieces.keys() & rows.keys():
                pieces[name].append((slots, rows.pop(name)))
            if "priority" in rows:
                worker.priorities.assign(slots, np.array(rows.pop("priority")))
            for name, values in rows.items():
                columns[name][slots] = values
    worker.frontier.slots = np.flatnonzero(active).astype(np.uint32)
    worker.frontier.mark_where(FINISHED, finished)
    _restore_lists(worker, {name: _by_slot(pieces.pop(name)) for name in list(pieces)})


def _lists_of(worker: Worker) -> dict[str, Listed]:
    slots, messages = worker.waiting_messages()
    if isinstance(messages, Arrays):
        lists = {"length": (slots, messages.lengths), "element": (slots.repeat(messages.lengths), messages.elements)}
    else:
        lists = {"message": (slots, messages)}
    if worker.edge_fields is not None:
        sources = np.arange(len(worker.state), dtype=np.uint32).repeat(worker.partition.out.rows.degrees)
        lists["edge"] = sources, worker.edge_fields
    return lists | ({"emitted": worker.emitted.whole()} if worker.emitted else {})


def _empty_lists(worker: Worker) -> Columns:
    blueprint = worker.blueprint
    if blueprint.element:
        lists = {"length": np.empty(0, np.int64), "element": blueprint.element.empty(0)}
    else:
        lists = {"message": blueprint.message.empty(0)}
    if worker.edge_fields is not None:
        lists["edge"] = worker.edge_fields[:0]
    return lists | ({"emitted": blueprint.output.empty(0)} if blueprint.output else {})


def _restore_lists(worker: Worker, lists: dict[str, Listed]) -> None:
    if "length" in lists:
        slots, lengths = lists["length"]
        worker.restore_messages(slots, Arrays(lengths, lists["element"][1]))
    else:
        worker.restore_messages(*lists["message"])
    if worker.edge_fields is not None:
        worker.edge_fields[:] = lists["edge"][1]
    if worker.emitted:
        worker.emitted.add(*lists["emitted"])


def _by_slot(pieces: list[Listed]) -> Listed:
    slots, values = zip(*pieces, strict=True)
    order = np.concatenate(slots).argsort(kind="stable")
    return np.concatenate(slots)[order], np.concatenate(values, dtype=values[0].dtype)[order]


def _vertex_columns(worker: Worker) -> Columns:
    columns = {f"state.{name}": worker.state[name] for name in worker.state.dtype.names or ()}
    if worker.responses is not None:
        columns |= {"response": worker.responses, "answered": worker.answered}
    return columns


def _slices(count: int, value_bytes: int, round_bytes: int) -> Iterator[slice]:
    step = max(1, round_bytes // (8 + value_bytes))
    return (slice(start, start + step) for start in range(0, count, step))


def _send_to_owners(batch: Columns, worker: Worker) -> list[tuple[np.ndarray, Columns]]:
    """Return the slots and the columns from each rank that had rows for this one."""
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

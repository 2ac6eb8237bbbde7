"""Exchanges across hosts, in which a rank deals only with its peers in `Hosts`, and only if it has something for them.

What is for any other rank goes in two hops: to that rank's relay on this host, and from there with all that the other
mates had for it.
"""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from bulkstep.comm import tree
from bulkstep.comm.hosts import regrouped

if TYPE_CHECKING:
    from bulkstep.comm.group import Comm

Loads = dict[int, np.ndarray]  # bytes, by the rank that they go to or come from

_LEAST_STEP = 1 << 16  # bytes of one load in one round, so that a lone large load does not take countless rounds
_SENDER = np.dtype(np.uint32)


def swap_packets(comm: "Comm", outgoing: np.ndarray, sizes: np.ndarray, incoming: np.ndarray, inside: bool) -> None:
    """Give each peer the first so many bytes of its row. What no peer fills of `incoming` is zero."""
    incoming[:] = 0
    incoming[comm.rank] = outgoing[comm.rank]
    if inside:  # Inside a host, an empty packet is cheaper than a count of the others.
        mates = [mate for mate in comm.hosts.mates if mate != comm.rank]
        requests = [request for mate in mates for request in comm.start_receiving(mate, incoming[mate])]
        for mate in mates:
            requests += comm.start_sending(mate, outgoing[mate, : max(sizes[mate], 1)])
        comm.wait(requests)
        return
    is_sent = (sizes > 0).astype(np.uint32)
    is_sent[comm.rank] = 0
    # No rank gets past this count before all have finished the swap before, so no packet can reach the wrong swap.
    expected = tree.reduce(comm, is_sent, partial(np.sum, axis=0))[comm.rank]
    packets = np.zeros((expected, _SENDER.itemsize + incoming.shape[1]), np.uint8)
    requests = [comm.start_receiving_packet(packet) for packet in packets]
    sender = np.array([comm.rank], _SENDER).view(np.uint8)
    for peer in np.flatnonzero(is_sent).tolist():
        requests.append(comm.start_sending_packet(peer, np.append(sender, outgoing[peer, : sizes[peer]])))
    comm.wait(requests)
    incoming[packets[:, : _SENDER.itemsize].view(_SENDER).ravel()] = packets[:, _SENDER.itemsize :]


def exchange_counts(comm: "Comm", counts: np.ndarray) -> np.ndarray:
    hosts = comm.hosts
    outgoing = np.zeros((comm.size, np.bincount(hosts.of_rank).max()), np.int64)
    outgoing[hosts.served, : len(hosts.mates)] = _tell_relays(comm, counts).T
    incoming = np.empty_like(outgoing)
    comm.swap_packets(outgoing, incoming, np.where(outgoing.any(axis=1), len(hosts.mates) * outgoing.itemsize, 0))
    received = np.empty(comm.size, np.int64)
    for host in range(hosts.count):
        members = hosts.members(host)
        received[members] = incoming[hosts.inlets[host], : len(members)]
    return received


def exchange(comm: "Comm", outgoing: Loads, incoming: Loads) -> None:
    """Send and fill loads whose sizes both ends know."""
    hosts = comm.hosts
    via_mates = {rank: load for rank, load in outgoing.items() if hosts.relays[rank] not in (rank, comm.rank)}
    via_inlets = {
        rank: load for rank, load in incoming.items() if hosts.inlets[hosts.of_rank[rank]] not in (rank, comm.rank)
    }
    comm.transfer(_without(outgoing, via_mates).items(), _without(incoming, via_inlets).items())

    sizes, expected = _sizes(comm, via_mates), _sizes(comm, via_inlets)
    passing = _tell_relays(comm, sizes)
    step = max(comm.round_bytes // comm.size, min(comm.round_bytes, _LEAST_STEP))
    for start in range(0, max(sizes.max(), passing.max(), expected.max()), step):
        piece = slice(start, start + step)
        lengths = (passing - start).clip(0, step)
        held = _to_relays(comm, {rank: load[piece] for rank, load in via_mates.items()}, lengths)
        _from_relays(comm, held, lengths, {rank: load[piece] for rank, load in via_inlets.items()})


def _tell_relays(comm: "Comm", counts: np.ndarray) -> np.ndarray:
    """Return a row for each mate, with its counts for the ranks that this one serves."""
    hosts = comm.hosts
    told = np.empty((len(hosts.mates), len(hosts.served)), np.int64)
    by_relay = np.split(counts[hosts.in_relay_order], np.bincount(hosts.relays)[hosts.mates].cumsum()[:-1])
    comm.transfer(zip(hosts.mates, by_relay, strict=True), zip(hosts.mates, told, strict=True))
    return told


def _to_relays(comm: "Comm", loads: Loads, lengths: np.ndarray) -> np.ndarray:
    """Return what this rank is to pass on, by mate and then by receiver, as `lengths` has it."""
    by_relay = _by_go_between(loads, comm.hosts.relays)
    held = np.empty(lengths.sum(), np.uint8)
    by_mate = zip(comm.hosts.mates, np.split(held, lengths.sum(axis=1).cumsum()[:-1]), strict=True)
    comm.transfer([(relay, np.concatenate(pieces)) for relay, pieces in by_relay.items()], by_mate)
    return held


def _from_relays(comm: "Comm", held: np.ndarray, lengths: np.ndarray, loads: Loads) -> None:
    """Pass on what `_to_relays` gave, and fill the loads from what the relays of other hosts pass on."""
    hosts = comm.hosts
    onward = regrouped(held, lengths.ravel(), np.arange(lengths.size).reshape(lengths.shape).T.ravel())
    by_receiver = zip(hosts.served.tolist(), np.split(onward, lengths.sum(axis=0).cumsum()[:-1]), strict=True)
    by_inlet = _by_go_between(loads, np.take(hosts.inlets, hosts.of_rank))
    arrived = {inlet: np.empty(sum(map(len, pieces)), np.uint8) for inlet, pieces in by_inlet.items()}
    comm.transfer(by_receiver, arrived.items())
    for inlet, pieces in by_inlet.items():
        rest = arrived[inlet]
        for piece in pieces:
            piece[:], rest = rest[: len(piece)], rest[len(piece) :]


def _by_go_between(loads: Loads, go_betweens: np.ndarray) -> dict[int, list[np.ndarray]]:
    """Group the loads, in rank order, by the rank that each passes through."""
    grouped: dict[int, list[np.ndarray]] = {}
    for rank in sorted(loads):
        grouped.setdefault(int(go_betweens[rank]), []).append(loads[rank])
    return grouped


def _sizes(comm: "Comm", loads: Loads) -> np.ndarray:
    sizes = np.zeros(comm.size, np.int64)
    sizes[list(loads)] = list(map(len, loads.values()))
    return sizes


def _without(loads: Loads, others: Loads) -> Loads:
    return {rank: load for rank, load in loads.items() if rank not in others}

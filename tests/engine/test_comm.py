"""The exchanges across hosts of any shape, against NumPy, and what they cost."""

import numpy as np
import pyarrow as pa
import pytest
from imitated_mpi import even_hosts, on_hosts

import bulkstep
from bulkstep.graph.routes import Routes

SHAPES = ["abc", "aabb", "abcabcab", "abbbbcc", "abcdefghijklmnopqrstab"]


def exchange_everything(comm):
    size, rank = comm.size, comm.rank
    random = np.random.default_rng(0)
    assert comm.stack(np.array([rank, 7])).tolist() == [[each, 7] for each in range(size)]
    assert comm.sums([rank, 1]).tolist() == [sum(range(size)), size]
    assert comm.reduce(np.maximum, rank / 2) == (size - 1) / 2
    assert comm.reduce(np.add, np.int8(100)) == 100 * size
    assert comm.allgather("x" * rank) == ["x" * each for each in range(size)]
    assert comm.broadcast(rank or "first") == "first"
    assert [table["x"].to_pylist() for table in comm.allgather_tables(pa.table({"x": [rank]}))] == [
        [each] for each in range(size)
    ]
    for sender, receiver in random.integers(size, size=(5, 2)).tolist():
        arrived = comm.carry(sender, receiver, b"news" * 20 if rank == sender else b"")
        assert rank != receiver or arrived.tobytes() == b"news" * 20

    for density in (0, 0.1, 1):
        counts = random.integers(1, 20, (size, size)) * (random.random((size, size)) < density)
        rows = [random.random((count, 2)) for count in counts.ravel()]
        expected = comm.exchange_counts(counts[rank])
        assert expected.tolist() == counts[:, rank].tolist()
        arrived = comm.exchange(np.concatenate(rows[rank * size :][:size]), counts[rank], expected)
        assert arrived.tolist() == np.concatenate(rows[rank::size]).tolist()

    starts = np.sort([0, *random.integers(100, size=size - 1), 100])
    own, values = slice(*starts[rank : rank + 2]), random.integers(1000, size=100)
    lists = [np.flatnonzero(random.random(100) < 0.3) for _ in range(size)]
    routes = Routes.to(lists[rank], starts, comm)
    assert routes.pull(values[own]).tolist() == values[lists[rank]].tolist()
    for operation in (np.add, np.minimum):
        totals = values.copy()
        for each, numbers in enumerate(lists):
            operation.at(totals, numbers, numbers * each)
        assert routes.fold(operation, values[own].copy(), lists[rank] * rank).tolist() == totals[own].tolist()
    return comm.bytes_sent, comm.bytes_off_host


@pytest.mark.parametrize("round_bytes", [None, 100])
@pytest.mark.parametrize("hosts", SHAPES)
def test_exchanges_are_right_and_every_byte_is_counted(hosts, round_bytes):
    counted, network = on_hosts(hosts, exchange_everything, round_bytes)
    for rank, (sent, off_host) in enumerate(counted):
        assert sent == sum(network.bytes[rank, other] for other in range(len(hosts)) if other != rank)
        assert off_host == sum(network.bytes[rank, other] for other in range(len(hosts)) if hosts[other] != hosts[rank])


def test_nothing_crosses_to_a_rank_that_gets_nothing():
    def tell_the_last(comm):
        counts = np.zeros(comm.size, np.int64)
        counts[-1] = comm.rank == 1
        comm.exchange(np.ones(counts.sum()), counts, comm.exchange_counts(counts))

    hosts = even_hosts(4, 4)
    _, network = on_hosts(hosts, tell_the_last)
    crossing = {pair for pair in network.messages if hosts[pair[0]] != hosts[pair[1]]}
    tree = {pair for leader in (4, 8, 12) for pair in [(0, leader), (leader, 0)]}
    assert crossing == tree | {(3, 15)}


def busiest_rank(hosts, ranks_a_host):
    """Load a graph and run a sweep and a search on it. Return the most peers, and the most messages, of any rank."""

    def work(comm):
        sources, targets = np.random.default_rng(comm.rank).integers(16 * comm.size, size=(2, 600))
        graph = bulkstep.Graph.from_edges(sources, targets, comm=comm, sharded=True)
        bulkstep.pagerank(graph, iterations=2)
        assert bulkstep.bfs(graph, source=0).summary["reached"] == 16 * comm.size

    _, network = on_hosts(even_hosts(hosts, ranks_a_host), work)
    ends, counts = np.array(list(network.messages)), list(network.messages.values())
    peers = np.bincount(np.unique(np.concatenate([ends, ends[:, ::-1]]), axis=0)[:, 0])
    return peers.max(), np.bincount(ends.ravel(), np.repeat(counts, 2)).max()


@pytest.mark.slow
def test_peers_and_messages_grow_with_hosts_plus_the_ranks_on_one():
    (few_peers, few_messages), (peers, messages) = busiest_rank(4, 4), busiest_rank(16, 16)
    assert (few_peers, peers) == (4 + 4 - 1, 16 + 16 - 1)  # A rank counts as its own peer.
    assert messages <= few_messages * (16 + 16 - 2) / (4 + 4 - 2)

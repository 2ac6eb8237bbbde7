"""Programs on real ranks that take themselves for several hosts, of uneven sizes and in no order."""

import os
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow.parquet as pq
import pytest
from cluster.test_many_ranks import answer_all, check_same_answers
from engine.test_delivery import deliver_every_way, sweep_bundles_of_every_length
from programs.test_part_exchanges import check_exchanges

import bulkstep
from bulkstep.comm.launch import launcher_rank
from bulkstep.comm.world import world


def join_hosts(names):
    machine = os.uname()
    patch("os.uname", lambda: os.uname_result((machine[0], names[launcher_rank()], *machine[2:]))).start()
    assert world().hosts.count == len(set(names))


def deliver_and_exchange(hosts):
    join_hosts(hosts)
    deliver_every_way()
    world().round_bytes = 1 << 24
    sweep_bundles_of_every_length()
    world().round_bytes = 24
    check_exchanges(len(hosts))


def test_messages_and_exchanges_are_right_across_hosts(on_ranks):
    on_ranks(5, deliver_and_exchange, "abcab", round_bytes=1024)


def answer_on_hosts(hosts, folder):
    join_hosts(hosts)
    answer_all(folder)


def test_every_built_in_gives_its_usual_answer_across_hosts(tmp_path, on_ranks):
    one, many = tmp_path / "one", tmp_path / "many"
    one.mkdir()
    many.mkdir()
    answer_all(one)
    on_ranks(4, answer_on_hosts, "abab", many)
    check_same_answers(one, many)


class Overflow(bulkstep.VertexProgram):
    aggregators = {"total": bulkstep.Sum(np.int64)}

    def compute_partition(self, part, step):
        step.totals.total = 1 << 62


class Shout(bulkstep.VertexProgram):
    stride: int
    state = {"heard": np.float64}
    message = bulkstep.Sum(np.float64)

    def compute(self, vertex, inbox, step):
        vertex.state.heard += inbox
        if vertex.id % self.stride == 0:
            vertex.broadcast(1 / (1 + vertex.id))

    def after_step(self, step):
        if step.number == 3:
            step.halt()


def combine_and_resume(hosts, folder):
    join_hosts(hosts)
    comm = world()
    edges = Path(folder, "edges.csv")
    graph = bulkstep.read_graph(edges, undirected=True)
    assert graph.num_vertices == 2000
    with pytest.raises(bulkstep.ProgramError, match="the aggregator total failed"):
        bulkstep.run(graph, Overflow())

    # Nearly every rank has a message for every vertex, and each of the two hosts sends the other's half one.
    for stride, message_bytes in [(1, 8), (5, 12)]:
        result = bulkstep.run(graph, Shout(stride=stride))
        assert 0.9 < comm.sum(result.history[2].bytes_off_host) / (2000 * message_bytes) < 1.1
        assert result.to_arrow().equals(bulkstep.run(graph, Shout(stride=stride)).to_arrow())

    with pytest.raises(bulkstep.UnfinishedError):
        bulkstep.pagerank(graph, iterations=6, max_supersteps=3, checkpoint=Path(folder, "saved"))
    store = Path(folder, "graph.bulk")
    bulkstep.pagerank(bulkstep.read_graph(store), iterations=6).write(Path(folder, "ranks.parquet"))


def test_a_host_sends_a_vertex_one_message_and_what_it_saves_opens_on_other_hosts(tmp_path, on_ranks):
    pairs = np.random.default_rng(0).integers(2000, size=(100_000, 2))
    np.savetxt(tmp_path / "edges.csv", pairs, "v%d", ",", header="source,target", comments="")
    graph = bulkstep.read_graph(tmp_path / "edges.csv", undirected=True)
    graph.save(tmp_path / "graph.bulk")
    on_ranks(4, lay_out_on_one_host, tmp_path / "graph.bulk")
    on_ranks(4, combine_and_resume, "aabb", tmp_path)

    expected = bulkstep.pagerank(graph, iterations=6).to_arrow()["pagerank"]
    resumed = bulkstep.pagerank(graph, iterations=6, checkpoint=tmp_path / "saved", resume=True)
    assert resumed.history[0].active == 0
    for found in (resumed.to_arrow(), pq.read_table(tmp_path / "ranks.parquet")):
        np.testing.assert_allclose(found["pagerank"], expected, rtol=1e-12)


def lay_out_on_one_host(store):
    bulkstep.pagerank(bulkstep.read_graph(store), iterations=1)

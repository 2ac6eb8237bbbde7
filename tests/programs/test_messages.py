"""What is delivered, to whom and in what order: compiled and interpreted, against loops over the edge list."""

import json
from typing import NamedTuple

import numpy as np
import pytest
from harness import EVERY_CHECK
from programs.graphs import SAMPLES, both_ways
from scipy import sparse
from scipy.sparse import csgraph

import bulkstep
from bulkstep import GIMV, Combiner, Max, Min, Sum, VertexProgram

PRIME = 1_000_003


def folded(numbers):
    """A digest that depends on their order."""
    digest = 0
    for number in numbers:
        digest = (digest * 31 + number) % PRIME
    return digest


class Note(NamedTuple):
    sender: int
    turn: np.int8
    load: float


class InOrder(VertexProgram):
    state = {"digest": np.int64, "count": np.int64}
    message = Note

    def compute(self, vertex, inbox, step):
        if step.number == 0:
            vertex.send(vertex.id // 2, Note(vertex.id, 0, 0))
            vertex.broadcast(Note(vertex.id, 1, 1))
            vertex.send(target=0, message=Note(vertex.id, 2, 0.0))
            vertex.broadcast(Note(vertex.id, 3, 2.0))
        vertex.state.digest = folded([note.sender * 4 + note.turn for note in inbox])
        for note in inbox:
            vertex.state.count += note.load
        vertex.vote_to_halt()

    def along_edge(self, note, weight):
        return Note(note.sender, note.turn, note.load * weight)


def check_uncombined_records_arrive_by_sender_and_then_as_sent():
    for sample in SAMPLES:
        letters = [(v // 2, v, 0) for v in range(sample.n)] + [(0, v, 2) for v in range(sample.n)]
        letters += [(target, source, turn) for source, target, _ in sample.edges() for turn in (1, 3)]
        found = both_ways(sample.graph(), InOrder())
        inboxes = [[s * 4 + turn for target, s, turn in sorted(letters) if target == v] for v in range(sample.n)]
        assert found["digest"] == list(map(folded, inboxes))
        assert found["count"] == (3 * sample.matrix(weighted=True).sum(axis=0)).tolist()


class TwoBroadcasts(VertexProgram):
    """`along_edge` is not linear, so combining the two first would give another sum."""

    toll: float
    share: int  # one vertex in so many speaks: few are walked, and many are swept

    state = {"heard": (np.float64, 2), "later": np.float64}
    message = Sum(np.float64, 2)
    aggregators = {"most": Max(np.float64, 2)}

    def compute(self, vertex, inbox, step):
        if step.number == 0 and vertex.id % self.share == 0:
            vertex.broadcast((1.0, 1.0 * vertex.id))
            vertex.broadcast(np.array([2, 3]))
            vertex.send(vertex.id, [100.0, 0.0])
        elif step.number == 1:
            vertex.state.heard = inbox
            for i in range(2):
                step.totals.most[i] = max(step.totals.most[i], inbox[i])
        elif step.number == 2:
            vertex.state.later = inbox.sum() + vertex.has_messages + step.previous.most[1]
            vertex.vote_to_halt()

    def along_edge(self, message, weight):
        return message * message * weight + self.toll


def check_every_broadcast_passes_each_edge_and_nothing_carries_over():
    for sample, share, is_weighted in [(s, k, w) for s in SAMPLES[2:] for k in (1, 70) for w in (True, False)]:
        expected = np.zeros((sample.n, 2))
        expected[::share, 0] = 100
        for source, target, weight in sample.edges():
            if source % share == 0:
                expected[target] += np.array([1 + 4, source**2 + 9]) * (weight if is_weighted else 1) + 2 * 0.5
        graph = (sample if is_weighted else sample._replace(weights=None)).graph()
        found = both_ways(graph, TwoBroadcasts(toll=0.5, share=share))
        assert found["heard"] == expected.tolist()
        assert found["later"] == [expected[:, 1].max()] * sample.n


def product(a, b):
    return a * b % PRIME


class Whisper(VertexProgram):
    """Every message equals the identity."""

    state = {"woken_in": np.int64}
    message = Combiner(np.int64, product, identity=1)

    def compute(self, vertex, inbox, step):
        if inbox != 1 or vertex.has_messages != (step.number > 0):
            raise ValueError("woken without a message")
        if vertex.id == 0 if step.number == 0 else not vertex.state.woken_in:
            vertex.state.woken_in = step.number + 1
            vertex.broadcast(1)
            vertex.send(step.num_vertices - 1, 1)
        vertex.vote_to_halt()


def check_a_message_equal_to_the_identity_wakes_its_target():
    for sample in SAMPLES:
        links = sample.matrix()
        for direction, matrix in {"out": links.copy(), "in": links.T.copy(), "both": links + links.T}.items():
            matrix[:, -1] = 1
            hops = csgraph.shortest_path(matrix, unweighted=True, indices=0)
            program = Whisper()
            program.direction = direction
            assert both_ways(sample.graph(), program)["woken_in"] == np.nan_to_num(hops + 1, posinf=0).tolist()


class Gossip(VertexProgram):
    state = {"seen": dict, "path": list, "word": str, "asked": object}
    message = object
    shared = "path"

    def compute(self, vertex, inbox, step):
        if step.number == 0:
            vertex.state.path.append(vertex.id)
            vertex.broadcast({"from": [vertex.id], "word": f"é{vertex.id:02}"})
            getattr(vertex, "REQUEST".lower())(0)
            return
        vertex.state.path.append(-1)
        vertex.state.asked = vertex.response
        for message in inbox:
            message["from"].append(vertex.id)  # no other receiver may see this
            vertex.state.seen[message["word"]] = message["from"]
            vertex.state.word += message["word"]
        vertex.vote_to_halt()

    def columns(self, state):
        lengths = np.array(["x" * len(seen) for seen in state.seen])
        return super().columns(state) | {"lengths": lengths}


def check_interpreted_programs_hold_any_msgpack_value():
    for sample in SAMPLES:
        rows = bulkstep.run(sample.graph(), Gossip(), interpreted=True).to_arrow().to_pylist()
        for vertex, row in enumerate(rows):
            senders = sorted(source for source, target, _ in sample.edges() if target == vertex)
            assert json.loads(row["seen"]) == {f"é{sender:02}": [sender, vertex] for sender in senders}
            assert row["word"] == "".join(f"é{sender:02}" for sender in senders)
            assert (row["path"], row["asked"], row["lengths"]) == ([vertex, -1], [0], "x" * len({*senders}))
    with pytest.raises(bulkstep.ProgramError, match="needs interpreted=True"):
        bulkstep.run(SAMPLES[1].graph(), Gossip())


class HalfwayUp(VertexProgram):
    state = {"total": np.int64, "far_total": np.int64}
    message = Sum(np.int64)
    shared = "total"

    def compute_partition(self, part, step):
        own = part.ids[: len(part)]
        if step.number == 0:
            part.send(part.ids[part.targets], part.weights.astype(np.int64))
        elif step.number == 1:
            assert (part.has_messages == (part.inbox > 0)).all()
            part.state.total = part.inbox
            part.request(own // 2)
        else:
            part.state.far_total = part.responses
            part.vote_to_halt()


def check_a_partition_sends_and_requests():
    for sample in SAMPLES:
        totals, found = sample.matrix(weighted=True).sum(axis=0), both_ways(sample.graph(), HalfwayUp())
        assert found["total"] == totals.tolist()
        assert found["far_total"] == totals[np.arange(sample.n) // 2].tolist()


class SmallestReached(GIMV):
    combine_all = Min(np.int64)

    def initial(self, vertex):
        return vertex.id

    def combine2(self, entry, value):
        return value

    def assign(self, old, new):
        return min(old, new)


def check_gimv():
    for sample in SAMPLES:
        matrix = sample.matrix(weighted=True) * np.where(np.arange(sample.n) % 3, 1, -1)
        graph = bulkstep.Graph.from_scipy(sparse.csr_array(matrix), weighted=True, negative_weights=True)
        x = np.linspace(-1, 2, sample.n)
        start = {"vertex": np.arange(sample.n)[::-1], "value": x[::-1]}
        assert both_ways(graph, bulkstep.MatrixVectorProduct(), start=start)["value"] == pytest.approx(matrix @ x)
        twice = both_ways(graph, bulkstep.MatrixVectorProduct(iterations=2), start=start)
        assert twice["value"] == pytest.approx(matrix @ matrix @ x)
        reached = np.isfinite(csgraph.shortest_path(sample.matrix()))
        assert both_ways(graph, SmallestReached())["value"] == reached.argmax(axis=1).tolist()


@pytest.mark.slow
def test_on_one_rank(each_check):
    each_check()


def test_on_three_ranks(on_ranks):
    on_ranks(3, EVERY_CHECK, round_bytes=256)

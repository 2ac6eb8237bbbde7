"""The local clustering coefficient: the share of possible edges among a vertex's neighbours (Graphalytics' LCC).

Each triangle is found once, from its corner of least degree, which asks one of two higher neighbours whether it
knows the other (Suri and Vassilvitskii 2011). A hub therefore asks next to nothing. The vertices ask in turns, so
that the questions under way are about as many as the edges.
"""

from typing import Any, NamedTuple

import numpy as np

from bulkstep.bsp import Step, Sum, Vertex, VertexProgram

DEGREE, QUESTION, CREDIT = range(3)


class Note(NamedTuple):
    sender: int
    value: int  # the sender's degree, the vertex asked about, or the links credited
    kind: np.int8
    links_to_you: np.int8  # in a question: the asker's links with each of the two
    links_to_other: np.int8


class Clustering(VertexProgram):
    revision = 1

    questions_a_turn: int = 1 << 21  # at least

    state = {"degree": np.int64, "links": np.int64}
    message = Note
    aggregators = {"questions": Sum(np.float64), "edges": Sum(np.int64)}

    turns = 1

    def compute(self, vertex: Vertex, inbox: Any, step: Step) -> None:
        """Supersteps 0 and 1 count the questions. From 2 on, one turn starts in each, and lasts for four."""
        if step.number != 1 and step.number < self.turns + 2:
            neighbors = distinct_neighbors(vertex)
            vertex.state.degree = len(neighbors) - contains(neighbors, vertex.id)
            for neighbor in neighbors:
                if neighbor != vertex.id and neighbor % self.turns == max(step.number - 2, 0):
                    vertex.send(neighbor, note(vertex.id, vertex.state.degree, DEGREE))

        higher, count = np.empty((min(len(inbox), vertex.state.degree), 2), np.int64), 0
        for received in inbox:
            if received.kind == CREDIT:
                vertex.state.links += received.value
            elif received.kind == QUESTION:
                answer(vertex, received)
            elif (received.value, received.sender) > (vertex.state.degree, vertex.id):
                higher[count, 0], higher[count, 1] = received.sender, links(vertex, received.sender)
                count += 1

        step.totals.edges += count
        step.totals.questions += count * (count - 1) / 2
        for i in range(count if step.number > 1 else 0):
            for j in range(i):
                vertex.send(higher[i, 0], note(vertex.id, higher[j, 0], QUESTION, higher[i, 1], higher[j, 1]))

    def after_step(self, step: Step) -> None:
        if step.number == 1:
            self.turns = int(step.totals.questions // max(step.totals.edges, self.questions_a_turn)) + 1
        if step.number == self.turns + 4:
            step.halt()

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {"clustering": state.links / np.maximum(state.degree * (state.degree - 1.0), 1)}


def answer(vertex: Vertex, question: Any) -> None:
    """In a triangle, each corner is credited with the links between the other two."""
    closing_links = links(vertex, question.value)
    if closing_links:
        vertex.state.links += question.links_to_other
        vertex.send(question.sender, note(vertex.id, closing_links, CREDIT))
        vertex.send(question.value, note(vertex.id, question.links_to_you, CREDIT))


def note(sender: int, value: int, kind: int, links_to_you: int = 0, links_to_other: int = 0) -> Note:
    return Note(sender, value, np.int8(kind), np.int8(links_to_you), np.int8(links_to_other))


def distinct_neighbors(vertex: Vertex) -> np.ndarray:
    """In either direction, sorted: a merge of the two sorted lists."""
    left, right = vertex.in_neighbors, vertex.out_neighbors
    merged = np.empty(len(left) + len(right), np.int64)
    i = j = count = 0
    while i < len(left) or j < len(right):
        if j == len(right) or (i < len(left) and left[i] < right[j]):
            merged[count], i = left[i], i + 1
        else:
            merged[count], j = right[j], j + 1
        count += count == 0 or merged[count] != merged[count - 1]
    return merged[:count]


def links(vertex: Vertex, other: int) -> int:
    """In how many directions the two are joined."""
    return contains(vertex.out_neighbors, other) + contains(vertex.in_neighbors, other)


def contains(sorted_ids: np.ndarray, wanted: int) -> int:
    place = np.searchsorted(sorted_ids, wanted)
    return 1 if place < len(sorted_ids) and sorted_ids[place] == wanted else 0

"""The sources from which a centrality searches: every vertex of a small graph, or a seeded sample of a large one.

A sample of the whole graph misses most components, and so serves only the giant one. Each other component draws
sources of its own. No search leaves its component, so all components search at once, in the same lanes of the messages.
"""

import functools
from typing import Any

import numpy as np

from bulkstep.bsp import Part, Step, Vertex, VertexId, VertexProgram, hash64

NO_PLACE = -1


class FromSample(VertexProgram):
    """The sources search a batch at a time. A vertex's sum is multiplied by its `weight`, which makes it unbiased."""

    sources: np.ndarray  # sorted ids

    first = 0  # the position of this batch among the sources

    def enrol(self, vertex: Vertex, step: Step) -> int:
        """Set the vertex's weight, and return its place among the sources."""
        place = np.searchsorted(self.sources, vertex.id)
        is_source = place < len(self.sources) and self.sources[place] == vertex.id
        vertex.state.weight = sample_weight(step.num_vertices, len(self.sources), is_source)
        return int(place) if is_source else NO_PLACE

    def enrol_all(self, part: Part) -> np.ndarray:
        """Do as `enrol` does, for all of a rank's vertices."""
        ids = part.ids[: len(part)]
        is_source = np.isin(ids, self.sources)
        part.state.weight = sample_weight(part.num_vertices, len(self.sources), is_source)
        return np.where(is_source, self.sources.searchsorted(ids), NO_PLACE)

    def start_next_batch(self, step: Step, size: int) -> bool:
        """In the master, go on from a finished batch of that size. Tell whether there is another."""
        if self.first + size >= len(self.sources):
            return False
        self.first += size
        step.wake_all()
        step.report(f"{self.first:,} of {len(self.sources):,} searches are done")
        return True


class InEachComponent(FromSample):
    """The start values come from `DrawSources`. Here `sources` holds the places that it gave out, and not ids."""

    def enrol(self, vertex: Vertex, step: Step) -> int:
        return vertex.state.place

    def enrol_all(self, part: Part) -> np.ndarray:
        return part.state.place


@functools.cache
def in_each_component(program: type[FromSample]) -> type[FromSample]:
    """Return the program that makes the same searches, from the sources that each component has drawn."""
    state = program.state | {"place": np.int64}
    return type(f"{program.__name__}InEachComponent", (InEachComponent, program), {"state": state})


class DrawSources(VertexProgram):
    """Vertices apply to the vertex that labels their component, which gives a place to those with the lowest draws."""

    revision = 1

    samples: int
    exact_up_to: int  # Every vertex of a component that is no larger is a source.
    giant_size: int  # A component of this size draws none.
    seed: int

    state = {"component": VertexId, "size": np.int64, "place": np.int64, "weight": np.float64}
    message = np.int64

    def compute(self, vertex: Vertex, inbox: np.ndarray, step: Step) -> None:
        state = vertex.state
        wanted = state.size if state.size <= self.exact_up_to else self.samples
        if step.number == 0:
            state.place = NO_PLACE
            # With this margin, the chance that too few apply is below one in 10^20.
            if 1 < state.size != self.giant_size and self.draw(vertex.id) * state.size < 2 * wanted + 64:
                vertex.send(state.component, vertex.id)
        elif step.number == 1:
            draws = np.array([self.draw(applicant) for applicant in inbox])
            for place, applicant in enumerate(inbox[np.argsort(draws)[:wanted]]):
                vertex.send(applicant, place)
        else:
            state.place = inbox[0]
        state.weight = sample_weight(state.size, wanted, state.place != NO_PLACE)
        vertex.vote_to_halt()

    def draw(self, vertex_id: int) -> float:
        return float(hash64(self.seed, vertex_id)) / 2.0**64


def sampled_sources(num_vertices: int, samples: int, seed: int) -> np.ndarray:
    """Return that many distinct vertex ids, or all if there are no more, in sorted order."""
    if samples >= num_vertices:
        return np.arange(num_vertices)
    return np.sort(np.random.default_rng(seed).choice(num_vertices, samples, replace=False))


def sample_weight(num_vertices: int, samples: int, is_source: Any) -> Any:
    """Return how many of the other vertices each sampled one stands for."""
    return (num_vertices - 1) / np.maximum(samples - is_source, 1)

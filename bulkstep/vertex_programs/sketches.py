"""Sketches of sets of vertices (Flajolet and Martin 1985). The sketch of a union is the bitwise or of its parts'.

A sketch is some words of 32 bits. A vertex sets one bit in each word, and the number of set bits tells the set's size.

The vertices of a component end with the same sketch, so their errors would not average out. `ComponentBits` finds that
last sketch beforehand, and every estimate is `corrected` by how far it is from the component's true size.
"""

import numpy as np

from bulkstep.bsp import BitOr, Part, Step, VertexId, VertexProgram, hash64, kernel

BITS = 32


@kernel
def add_vertex(sketch: np.ndarray, vertex_id: int, seed: int) -> None:
    """Set one bit of each word: bit j with probability 2^-(j+1)."""
    for k in range(len(sketch)):
        draw = np.int64(hash64(seed, vertex_id, k) % np.uint64(1 << BITS)) | 1 << BITS - 1
        sketch[k] |= draw & -draw


def add_exactly(sketch: np.ndarray, vertex_id: int) -> None:
    """Set a bit that is the vertex's own, so that the bits count the vertices."""
    sketch[vertex_id // BITS] = 1 << vertex_id % BITS


def merge(sketch: np.ndarray, other: np.ndarray) -> bool:
    """Add another set to a sketch, and tell whether that changed it."""
    new_bits = np.uint32(0)
    for k in range(len(other)):
        new_bits |= other[k] & ~sketch[k]
        sketch[k] |= other[k]
    return new_bits != 0


def estimated_sizes(sketches: int) -> np.ndarray:
    """Return for each number of bits the size of a set that is expected to have them. One vertex gives exactly 1."""
    sizes = 2 ** np.linspace(0, BITS + 6, 1 << 14)
    chances = 0.5 ** np.minimum(np.arange(1, BITS + 1), BITS - 1)
    expected_bits = sketches * -np.expm1(np.outer(sizes, np.log1p(-chances))).sum(axis=1)
    estimates = np.interp(np.arange(BITS * sketches + 1), expected_bits, sizes)
    estimates[:sketches], estimates[sketches] = 0, 1
    return estimates


def corrected(estimate: float, estimate_of_whole: float, size_of_whole: int) -> float:
    """A set of one vertex stays as it is, and the whole component gets its true size. Others are corrected in part."""
    if estimate <= 1:
        return estimate
    error = 1 / (estimate_of_whole - 1) - 1 / (size_of_whole - 1)
    return 1 + 1 / (1 / (estimate - 1) - error)


class ComponentBits(VertexProgram):
    """Given the components, this counts the bits in the sketch of each whole component."""

    revision = 1

    sketches: int
    seed: int

    state = {"component": VertexId, "size": np.int64, "component_bits": np.int64}
    message = property(lambda self: BitOr(np.uint32, self.sketches))

    def compute_partition(self, part: Part, step: Step) -> None:
        if step.number == 0:
            components, places = np.unique(part.state.component, return_inverse=True)
            sketches = np.zeros((len(components), self.sketches), np.uint32)
            add_vertices(sketches, places, part.ids, self.seed)
            part.send(components, sketches)
        else:
            bits = np.zeros(len(part), np.int64)
            bits[part.has_messages] = np.bitwise_count(part.inbox[part.has_messages]).sum(axis=1)
            part.state.component_bits = part.gather(bits, part.state.component)
            part.vote_to_halt()


@kernel
def add_vertices(sketches: np.ndarray, places: np.ndarray, ids: np.ndarray, seed: int) -> None:
    for slot in range(len(places)):
        add_vertex(sketches[places[slot]], ids[slot], seed)

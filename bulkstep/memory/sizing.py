"""The sizing model: the bytes that each stage of a job takes on one rank, beyond what the rank held before it.

The budget goes by these figures, and `estimate` adds them up for `info` and for cluster/sizing.py. The constants are
counted from the arrays of each stage, and were checked against the runs in docs/performance.md.
"""

from typing import NamedTuple

import numpy as np

PROCESS_BYTES = 182 << 20  # Python, numba, Arrow and MPI
SPARE_BYTES = 32 << 20  # for compiled code and the buffers of readers and writers
COMPILER_BYTES = 160 << 20  # for what numba and LLVM keep after a run has had to compile
WINDOW_BYTES = 32 << 20  # for the mapped pages of scratch files, and the batch in hand
FILLED_BY_CHOICE = 0.95  # Edges stay in memory only if that leaves room for the errors of this model.

TARGET_BYTES = 4
WEIGHT_BYTES = 8
HOMING_BYTES = 40  # for each vertex, while a column of a result travels to the homes
COLUMN_COPIES = 3  # Edge columns stay in memory, and loading holds them so many times.


class RankSize(NamedTuple):
    """How much of a graph one rank has."""

    vertices: float
    ghosts: float
    edges: float
    weighted: bool = False

    @property
    def slots(self) -> float:
        return self.vertices + self.ghosts

    @property
    def edge_bytes(self) -> int:
        return TARGET_BYTES + WEIGHT_BYTES if self.weighted else TARGET_BYTES

    @property
    def row_bytes(self) -> float:
        return self.edges * self.edge_bytes


def buffer_bytes(share: float) -> int:
    return int(min(share // 32, 256 << 20))


def spilling_bytes(share: float) -> int:
    """Estimate what a rank needs for moving edges to and from scratch files."""
    return WINDOW_BYTES + buffer_bytes(share)


def numbering_bytes(names: float, text_bytes: float = 0) -> float:
    """Estimate the numbering of the distinct `names` that a rank has read. `text_bytes` is 0 for integers."""
    # Text is first found in a hash table, which grows in long strides while it is small.
    hashing = 64 * names + text_bytes + min(96 * names, 128 << 20) if text_bytes else 0
    return max(hashing, merging_bytes(names, text_bytes))


def merging_bytes(names: float, text_bytes: float) -> float:
    """Estimate the second part of numbering, in which a rank's sorted names go to their homes and are merged there."""
    return 28 * names + 2.6 * text_bytes


def assembly_bytes(size: RankSize, ranks: int, changes_rows: bool) -> float:
    """Estimate the vertex data that it takes to place the vertices and to bring them their edges."""
    all_vertices = size.vertices * ranks
    # The ghosts are found by a map of all the vertices or, where that would be too empty, by sorting the targets.
    finding = 1.4 * all_vertices if all_vertices < 16 * size.edges else 24 * size.edges
    cleaning = 32 * size.slots if changes_rows else 0
    return 64 * size.vertices + 8 * size.slots + finding + cleaning


def loading_bytes(names: float, text_bytes: float, ranks: int) -> float:
    """Estimate the vertex data of a load and a run, as far as the distinct names that a rank has read can tell it."""
    vertices = names / min(ranks, 1.4)  # The ranks have many names in common.
    assembly = (
        assembly_bytes(RankSize(vertices, names - vertices, 0), ranks, changes_rows=False) + 12 * names + text_bytes
    )
    running = running_bytes(RankSize(vertices, names - vertices, np.inf)) + 8 * vertices + text_bytes
    return max(numbering_bytes(names, text_bytes), assembly, running)


def running_bytes(size: RankSize) -> float:
    """Estimate the vertex data of a graph and a run on it, for a load that cannot know which program will follow.

    It allows for rows in a second direction, and for a state of two numbers and a message of one.
    """
    kept = 1.5 * partition_bytes(size) + program_bytes(size, state=16, message=8) + 20 * size.ghosts
    return kept + max(layout_bytes(size), reversal_bytes(size), result_bytes(size, 16))


def partition_bytes(size: RankSize) -> float:
    """Estimate the vertex data that a loaded graph keeps, without the names."""
    return 28 * size.vertices + 8 * size.ghosts


def reversal_bytes(size: RankSize) -> float:
    """Estimate the vertex data that it takes to make the rows of another direction."""
    return 24 * size.vertices + 24 * size.slots


def moving_bytes(size: RankSize) -> float:
    """Estimate the vertex data that it takes to bring the rows into id order."""
    return 32 * size.vertices + 12 * size.slots


def block_edges(slots: float) -> float:
    """Return the most edges in one block. Eight for each slot sweep fastest, but a large graph must save memory."""
    return min(max(4 * slots, min(8 * slots, 1 << 24)), 1 << 31)


def layout_bytes(size: RankSize) -> float:
    """Estimate the memory that it takes to lay out the blocks: the cells of one block, and the runs of all."""
    cells = min(block_edges(size.slots), size.edges) * size.edge_bytes
    return cells + min(size.edges / 2, 40 * size.slots)


def block_bytes(size: RankSize) -> float:
    weight_bytes = WEIGHT_BYTES if size.weighted else 0
    return size.edges * (3 + weight_bytes)


def program_bytes(size: RankSize, state: int, message: int) -> float:
    """Estimate a compiled program's state, outbox, inbox and list of senders, and the facts that it asks for."""
    return (state + 2 * message + 16) * size.vertices + min(2 * message * size.ghosts, 32 << 20)


def contraction_bytes(size: RankSize, ranks: int) -> float:
    """Estimate how the summed edges of `size` become a smaller graph. On several ranks, owners sum them again."""
    return (18 if ranks == 1 else 26) * size.edges + assembly_bytes(size, ranks, changes_rows=False)


def hierarchy_bytes(size: RankSize, ranks: int) -> float:
    """Estimate the most that ever smaller contractions of a graph take, if all are kept, as Leiden keeps them.

    Each has less than half the vertices of the one before. But in a graph without communities hardly any edges merge,
    until so few vertices are left that nearly every pair has one.
    """
    total = contraction_bytes(size, ranks)
    vertices = size.vertices * ranks
    while (vertices := vertices / 2.2) > 1:
        total += (TARGET_BYTES + WEIGHT_BYTES) * min(size.edges, vertices**2 / ranks) + 64 * vertices
    return total


def letter_bytes(message: int) -> int:
    """Estimate what one letter takes while it is being delivered."""
    return 40 + 3 * message


def result_bytes(size: RankSize, state: int) -> float:
    """A result is a few columns, however large the state is."""
    return min(state, 32) * size.vertices


def output_bytes(size: RankSize, state: int) -> float:
    """Estimate the result, and its columns on their way to their vertices' homes."""
    return 2 * result_bytes(size, state) + HOMING_BYTES * size.vertices


def record_bytes(records: float) -> float:
    """Estimate the vertex data that `link` takes for its graph of records, and for finding its components."""
    size = RankSize(records, 0, 0)
    return partition_bytes(size) + program_bytes(size, 16, 8) + 2 * result_bytes(size, 16)


def attribute_bytes(rows: float, cell_bytes: float) -> float:
    """Estimate the rows that `link` keeps beside its result, which travel to their homes and are compared there."""
    return 3 * cell_bytes + 48 * rows


def sieve_bytes(cells: float) -> float:
    """Estimate the sieving of one column of `link`: each cell's record, and its hash at both ends of its way."""
    return 26 * cells


def grouping_bytes(cells: float, cell_bytes: float) -> float:
    """Estimate the cells of one column that pass the sieve, which travel and are then numbered and sorted."""
    return 4 * cell_bytes + 48 * cells


class Estimate(NamedTuple):
    """The peak bytes on one rank, for PageRank from a file to its result."""

    in_memory: float
    spilled: float  # the least, with the edges in scratch files
    scratch: float  # on the disk in that case


def estimate(
    vertices: float, edges: float, ghosts: float, ranks: int, name_length: float = 0, weighted: bool = False
) -> Estimate:
    """The counts are for the whole graph. `name_length` is the mean bytes of a text id, and 0 for integers."""
    size = RankSize(vertices / ranks, ghosts / ranks, edges / ranks, weighted)
    seen = min(vertices, size.vertices + 2 * size.ghosts)  # A rank reads the names at both ends of its edges.
    names = (8 + name_length) * size.vertices
    numbering = numbering_bytes(seen, name_length * seen)
    assembly = names + 4 * seen + assembly_bytes(size, ranks, changes_rows=False)
    passing = max(layout_bytes(size), result_bytes(size, 8))
    running = names + partition_bytes(size) + program_bytes(size, 8, 8) + passing
    as_read = size.edges * TARGET_BYTES + size.row_bytes
    with_edges = max(
        numbering + as_read, assembly + as_read + size.row_bytes, running + size.row_bytes + block_bytes(size)
    )
    spilled = PROCESS_BYTES + SPARE_BYTES + max(numbering, assembly, running)
    in_memory = PROCESS_BYTES + SPARE_BYTES + with_edges
    return Estimate(in_memory, min(spilled + spilling_bytes(spilled), in_memory), 2.125 * as_read)


def ghost_count(in_degrees: np.ndarray, vertices: np.ndarray, ranks: int) -> float:
    """Estimate all ranks' ghosts, where `vertices[i]` vertices have `in_degrees[i]` sources, each on a random rank."""
    chance = 1 - (1 - 1 / ranks) ** in_degrees  # that a given rank owns one of a vertex's sources
    return float((vertices * (ranks - 1) * chance).sum())


def most_ghosts(vertices: float, edges: float, ranks: int) -> float:
    """Equal in-degrees are the worst case, since a vertex's ghosts grow ever more slowly with its degree."""
    return ghost_count(np.array(edges / max(vertices, 1)), np.array(vertices), ranks)

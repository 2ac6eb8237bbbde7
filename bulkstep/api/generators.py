"""Synthetic graphs.

Edge i is a function of i and the seed alone: random numbers are hashes of a counter. So any rank can make any stretch
of the edges, in bounded memory, and the output does not depend on how many ranks there are.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.buffers.arrays import to_arrow
from bulkstep.comm.group import Comm
from bulkstep.comm.world import communicator
from bulkstep.defaults import EDGES_PER_VERTEX, SEED
from bulkstep.errors import InputError
from bulkstep.io.files.paths import Location
from bulkstep.io.output.atomic import atomic_folder
from bulkstep.io.output.funnel import reader_gone
from bulkstep.io.output.tables import FOLDER, PARTS, ending_of, part_name, table_file
from bulkstep.jit import kernel

Ends: TypeAlias = tuple[np.ndarray, np.ndarray]

MAX_SCALE = 40
MAX_EDGES = 2**50
MAX_FILES = 100_000
CHUNK_EDGES = 1 << 17
PART_EDGES = 1 << 22

_SCHEMA = pa.schema({"source": pa.int64(), "target": pa.int64()})
_QUADRANT_ENDS = tuple(round(share * 2**16) for share in (0.57, 0.76, 0.95))  # Graph500's A, A + B and A + B + C
_DRAWS_PER_WORD = 4  # of 16 bits each


@dataclass(frozen=True)
class Recipe:
    """A graph that is not made until it is asked for."""

    num_edges: int
    ends_of: Callable[[np.ndarray], Ends]  # edge numbers to sources and targets, all uint64

    def __post_init__(self) -> None:
        _require("the number of edges", self.num_edges, 1, MAX_EDGES)

    def edges(self, start: int = 0, stop: int | None = None) -> Ends:
        """Return the sources and targets of a slice of the edges; by default of all."""
        wanted = range(self.num_edges)[start:stop]
        sources, targets = self.ends_of(np.arange(wanted.start, wanted.stop, dtype=np.uint64))
        return sources.view(np.int64), targets.view(np.int64)

    def write(
        self, destination: Location, *, files: int | None = None, part_format: str | None = None, comm: object = None
    ) -> None:
        """Write an edge list: one file, or for `DIR/` a folder of `files` parts (parquet, csv or tsv)."""
        comm = communicator(comm)
        if ending_of(destination, comm) == FOLDER:
            files = min(-(-self.num_edges // PART_EDGES), MAX_FILES) if files is None else files
            self._write_parts(destination, files, part_format or "parquet", comm)
        elif files not in (None, 1) or part_format:
            raise InputError(f"--files and --part-format are for a folder, but {destination} does not end in /")
        else:
            self._write_file(destination, range(self.num_edges), comm)

    def _write_parts(self, folder: Location, files: int, part_format: str, comm: Comm) -> None:
        _require("the number of files", files, 1, MAX_FILES)
        if part_format not in ("parquet", "csv", "tsv"):
            raise InputError(f"the format of the parts must be parquet, csv or tsv, not {part_format}")
        with atomic_folder(folder, comm, PARTS) as draft:
            for part in range(comm.rank, files, comm.size):
                share = range(self.num_edges * part // files, self.num_edges * (part + 1) // files)
                self._write_file(draft / part_name(part, f".{part_format}"), share, Comm())

    def _write_file(self, destination: Location, share: range, comm: Comm) -> None:
        with table_file(destination, _SCHEMA, comm) as append:
            for done in share[:: CHUNK_EDGES * comm.size]:
                monitor.progress("Generating", f"{done:,} edges", done / self.num_edges)
                start = done + comm.rank * CHUNK_EDGES
                ends = self.edges(start, min(start + CHUNK_EDGES, share.stop))
                append(pa.Table.from_arrays([to_arrow(column) for column in ends], schema=_SCHEMA))
                if destination == "-" and comm.any(reader_gone.is_set()):
                    break


def kronecker(scale: int, *, edges_per_vertex: int = EDGES_PER_VERTEX, seed: int = SEED) -> Recipe:
    """Describe Graph500's skewed graph on the ids 0 to 2**scale - 1, with its repeats and self loops."""
    _require("the scale", scale, 1, MAX_SCALE)
    _require("the number of edges a vertex", edges_per_vertex, 1, MAX_EDGES)
    scramble_key, *level_keys = _keys(seed, 1 + scale)

    def ends_of(edges: np.ndarray) -> Ends:
        sources, targets = np.zeros_like(edges), np.zeros_like(edges)
        for level in range(0, scale, _DRAWS_PER_WORD):
            _descend(_random(edges, level_keys[level]), min(_DRAWS_PER_WORD, scale - level), sources, targets)
        return _scrambled(sources, scale, scramble_key), _scrambled(targets, scale, scramble_key)

    return Recipe(edges_per_vertex * 2 ** int(scale), ends_of)


def uniform(vertices: int, *, edges_per_vertex: int = EDGES_PER_VERTEX, seed: int = SEED) -> Recipe:
    """Every vertex has the same number of edges, each to a vertex drawn at random: perhaps itself, perhaps again."""
    _require("the number of vertices", vertices, 1, MAX_EDGES)
    _require("the number of edges a vertex", edges_per_vertex, 1, MAX_EDGES)
    (key,) = _keys(seed, 1)
    return Recipe(
        int(vertices) * int(edges_per_vertex),
        lambda edges: (edges // np.uint64(edges_per_vertex), _random(edges, key) % np.uint64(vertices)),
    )


def grid(rows: int, columns: int) -> Recipe:
    """Vertex `row * columns + column` has an edge to its right and one down."""
    _require("the number of rows", rows, 1, MAX_EDGES)
    _require("the number of columns", columns, 1, MAX_EDGES)
    rows, columns = int(rows), int(columns)
    across = rows * (columns - 1)

    def ends_of(edges: np.ndarray) -> Ends:
        is_across = edges < across
        sources = np.where(is_across, edges + edges // max(1, columns - 1), edges - across)
        return sources, np.where(is_across, sources + 1, sources + columns)

    return Recipe(across + (rows - 1) * columns, ends_of)


def path(vertices: int) -> Recipe:
    """Describe the chain 0 -> 1 -> 2 ..."""
    _require("the number of vertices", vertices, 2, MAX_EDGES)
    return grid(1, vertices)


@kernel
def _descend(words: np.ndarray, levels: int, sources: np.ndarray, targets: np.ndarray) -> None:
    """At each level, a draw picks a quadrant of the matrix, and so one more bit of both ends."""
    a, ab, abc = _QUADRANT_ENDS
    for level in range(levels):
        for i in range(len(words)):
            draw = np.int64(words[i] >> np.uint64(16 * level)) & 0xFFFF
            sources[i] += sources[i] + np.uint64(draw >= ab)
            targets[i] += targets[i] + np.uint64((draw >= a) ^ (draw >= ab) ^ (draw >= abc))


def _require(what: str, value: int, least: int, most: int) -> None:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(f"{what} must be a whole number from {least} to {most:,}, not {value}")


def _keys(seed: int, count: int) -> np.ndarray:
    _require("the seed", seed, 0, 2**64 - 1)
    return _random(np.arange(1, count + 1, dtype=np.uint64), np.uint64(seed))


def _random(counters: np.ndarray, key: np.uint64) -> np.ndarray:
    """Return the outputs at `counters` of SplitMix64 (Steele, Lea and Flood, 2014), started from `key`."""
    bits = counters * 0x9E3779B97F4A7C15 + key
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
    return bits ^ bits >> 31


def _scrambled(ids: np.ndarray, scale: int, key: np.uint64) -> np.ndarray:
    """Permute the ids, so that an id says nothing of its degree. Each step can be undone."""
    for _ in range(3):
        ids = (ids + key) * 0x9E3779B97F4A7C15 & (2 ** int(scale) - 1)
        ids ^= ids >> (int(scale) + 1) // 2
    return ids

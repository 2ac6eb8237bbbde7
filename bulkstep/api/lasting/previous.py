"""An earlier clustering, lined up with a graph's vertices.

A label may name a vertex that the graph no longer has. So the graph's names, the earlier vertices and their labels are
numbered together, and all that follows works on those *joint* ids.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.api.inputs.table_sources import own_rows
from bulkstep.api.lasting.grouped import NONE, Grouped
from bulkstep.api.rows.foreign import is_location
from bulkstep.buffers.arrays import matches, to_numpy
from bulkstep.buffers.batching import in_batches
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.graph.directory import Directory
from bulkstep.graph.indexing import index_type, translated
from bulkstep.graph.rows import BATCH_EDGES
from bulkstep.io.batches import Edges, Names
from bulkstep.io.options import ReadOptions
from bulkstep.io.table_files import open_table
from bulkstep.io.values.ids import NEVER_INTEGERS
from bulkstep.io.values.names import as_names
from bulkstep.loading.encoding import encode_batches
from bulkstep.loading.numbering import number_names
from bulkstep.loading.spellings import refuse_two_spellings, write_out_exponents
from bulkstep.tables.named_rows import source_of

WORK = "keeping the earlier labels"
_VERTEX_BYTES = 110  # for the integers that stand beside each vertex while the labels are given out


@dataclass
class Previous:
    """The arrays have an item for each vertex that this rank is home to."""

    joint: Directory
    own: np.ndarray  # its joint id
    labels: np.ndarray  # the joint id of its earlier label, or NONE


def read_previous(table: object, column: str, graph: Graph, may_be_apart: bool = False) -> tuple[Previous, np.ndarray]:
    """Collective. Also return the earlier label of each joint id that this rank is home to.

    `may_be_apart` says that the graph need have none of the earlier vertices, as a batch of new edges need not.
    """
    comm, placement = graph.comm, graph.partition.placement
    holds_text = False

    def noting_text(edges: Edges) -> Edges:
        nonlocal holds_text
        holds_text |= not isinstance(edges.sources, np.ndarray)
        return edges

    monitor.progress("Reading the earlier labels")
    with monitor.phase("load"), ExitStack() as stack:
        source, rows = _open(table, column, comm, stack)
        names = (Edges(batch, batch[:0]) for batch in _batches_of(placement.directory.names))
        encoded = encode_batches(chain(map(noting_text, rows), names), placement.budget, WORK)
        write_out_exponents(encoded, comm)
        joint, homes = number_names(encoded.names, comm)
        del encoded.names
        refuse_two_spellings(joint)
        graph.partition.make_room(WORK, _VERTEX_BYTES * len(joint.names))
        ids = homes.pull(joint.ids.astype(index_type(joint.starts[-1])))
        earlier = [edges for edges in encoded.edges if len(edges.targets)]
        own = _joined([edges.sources for edges in encoded.edges if not len(edges.targets)], ids)
        vertices = _joined([edges.sources for edges in earlier], ids)
        labels = _joined([edges.targets for edges in earlier], ids)
        all_labels = _one_label_each(vertices, labels, joint, source)
        previous = Previous(joint, own, joint.look_up(all_labels, own))

    listed, shared = comm.sum(len(vertices)), comm.sum(np.count_nonzero(previous.labels != NONE))
    if listed and graph.num_vertices and not shared:
        are_unlike = comm.any(holds_text) != placement.directory.holds_text and not _are_all_digits(joint)
        with comm.agreed():
            if are_unlike:
                kinds = ("integers", "text") if placement.directory.holds_text else ("text", "integers")
                raise InputError(f"{source} has none of this graph's ids: its own are {' and these are '.join(kinds)}")
            if not may_be_apart:
                raise InputError(f"{source} has none of this graph's ids, so its labels are not those of this graph")
    monitor.note(f"{source} has a label for {shared:,} of the {graph.num_vertices:,} vertices")
    return previous, all_labels


def _are_all_digits(joint: Directory) -> bool:
    """Codes such as `007` are text, but a batch may happen to hold only those without a leading zero."""
    return not joint.comm.any(not matches(joint.names, "[0-9]+").all())


def _open(table: object, column: str, comm: Comm, stack: ExitStack) -> tuple[str, Iterator[Edges]]:
    """Return what a message calls the table, and this rank's rows as edges from each vertex to its label."""
    if is_location(table):
        files = stack.enter_context(open_table(table, ReadOptions(keep_word=NEVER_INTEGERS), comm, ["vertex", column]))
        source, columns = source_of(files), files.schema.names
        rows = ((batch.names, batch.columns[0]) for batch in files.vertices([column], "vertex") if batch.columns)
    else:
        frame = own_rows(table, comm)
        source, columns = "the previous table", frame.column_names
        rows = ((batch["vertex"], batch[column]) for batch in in_batches(frame, BATCH_EDGES))
    with comm.agreed():
        if missing := [name for name in ("vertex", column) if name not in columns]:
            raise InputError(
                f"{source} is no earlier result of this command: it has no column {missing[0]}, "
                f"but {', '.join(columns) or 'none at all'}"
            )

    def edges() -> Iterator[Edges]:
        for vertices, labels in rows:
            try:
                yield Edges(vertices if is_location(table) else _names(vertices), _names(labels))
            except InputError as error:  # The other ranks are still reading, so they hear of it afterwards.
                reason = str(error).partition(": ")[2] or error
                comm.deferred_error = InputError(f"{source} is no clustering, with a label for each vertex: {reason}")
        comm.raise_first(None)

    return source, edges()


def _names(column: "Names | pa.ChunkedArray") -> Names:
    names = as_names(column)
    return names.copy() if isinstance(names, np.ndarray) else names  # Numbering overwrites them.


def _batches_of(names: pa.Array) -> Iterator[Names]:
    for batch in in_batches(pa.record_batch([names], ["name"]), BATCH_EDGES):
        yield to_numpy(batch[0]).copy() if pa.types.is_integer(names.type) else batch[0].cast(pa.string())


def _joined(codes: list[np.ndarray], ids: np.ndarray) -> np.ndarray:
    return np.concatenate([ids[:0], *(translated(each, ids) for each in codes)], dtype=np.int64)


def _one_label_each(vertices: np.ndarray, labels: np.ndarray, joint: Directory, source: str) -> np.ndarray:
    by_vertex = Grouped(vertices, joint)
    at_homes = by_vertex.at_homes(np.maximum, labels)
    if joint.comm.sum(len(vertices) - np.count_nonzero(at_homes != NONE)):  # Some vertex has several rows.
        clashes = joint.names_of(vertices[by_vertex.look_up(at_homes) != labels][:1])
        with joint.comm.agreed():
            if len(clashes):
                raise InputError(f"{source} is no clustering: it gives {clashes[0].as_py()!r} two labels")
    return at_homes

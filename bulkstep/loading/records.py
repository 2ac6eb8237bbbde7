"""Numbering the records of a table, whose rows have one id each and make no edges yet."""

import numpy as np

from bulkstep.comm.group import Comm
from bulkstep.graph.directory import Directory
from bulkstep.graph.indexing import index_type, translated
from bulkstep.graph.rows import BATCH_EDGES
from bulkstep.io.arrays import compute, to_numpy
from bulkstep.io.batches import Edges, Names
from bulkstep.loading.encoding import encode_batches
from bulkstep.loading.numbering import number_names


def number_rows(names: Names, comm: Comm) -> tuple[Directory, np.ndarray]:
    """The directory of all the ranks' names, and the id of each of this rank's.

    A record's rows usually follow one another, so only the first of each run is looked up.
    """
    is_first = _starts_run(names)
    firsts = names[is_first] if isinstance(names, np.ndarray) else compute("filter", names, is_first)
    pieces = (firsts[start : start + BATCH_EDGES] for start in range(0, len(firsts), BATCH_EDGES))
    encoded = encode_batches((Edges(piece, piece[:0]) for piece in pieces), comm)
    places = np.concatenate([np.empty(0, np.uint32), *(batch.sources for batch in encoded.edges)])
    directory, homes = number_names(encoded.names, comm)
    ids = translated(places, homes.pull(directory.ids.astype(index_type(directory.starts[-1]))))
    return directory, ids.repeat(np.diff(np.flatnonzero(is_first), append=len(names)))


def _starts_run(names: Names) -> np.ndarray:
    differs = np.ones(len(names), bool)
    later, earlier = names[1:], names[:-1]
    differs[1:] = later != earlier if isinstance(names, np.ndarray) else to_numpy(compute("not_equal", later, earlier))
    return differs

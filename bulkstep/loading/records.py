"""Numbering the records of a table, whose rows have one id each and make no edges yet."""

import numpy as np

from bulkstep.comm.group import Comm
from bulkstep.graph.directory import Directory
from bulkstep.graph.indexing import index_type, translated
from bulkstep.graph.rows import BATCH_EDGES
from bulkstep.io.batches import Edges, Names
from bulkstep.loading.encoding import encode_batches
from bulkstep.loading.numbering import number_names


def number_rows(names: Names, comm: Comm) -> tuple[Directory, np.ndarray]:
    """The directory of all the ranks' names, and the id of each of this rank's."""
    pieces = (names[start : start + BATCH_EDGES] for start in range(0, len(names), BATCH_EDGES))
    # Encoding overwrites the integers that it is given.
    distinct, rows = encode_batches(
        (Edges(own.copy() if isinstance(own, np.ndarray) else own, own[:0]) for own in pieces), comm
    )
    places = [own.sources for own in rows]
    directory, homes = number_names(distinct, comm)
    ids = homes.pull(directory.ids.astype(index_type(directory.starts[-1])))
    return directory, translated(np.concatenate([np.empty(0, np.uint32), *places]), ids)

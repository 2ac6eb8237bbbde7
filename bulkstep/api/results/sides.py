"""One side of a bipartite graph, under the plain names that its column of the input had."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import compute, to_numpy
from bulkstep.graph.directory import Directory
from bulkstep.io.values.names import typed_names
from bulkstep.loading.numbering import number_names
from bulkstep.tables.joining import ids_of


class Side(NamedTuple):
    directory: Directory  # of its plain names, which are integers if they all spell one
    ids: np.ndarray  # in that directory, of each of the graph's vertices at home here; -1 on the other side

    @classmethod
    def of(cls, graph: Directory, number: int) -> "Side":
        """Collective. The graph names that side's vertices `NUMBER:NAME`."""
        prefix, comm = f"{number}:", graph.comm
        texts = graph.names.cast(pa.large_string())  # A graph without vertices has integers for names.
        is_on_side = to_numpy(compute("starts_with", texts, pattern=prefix))
        texts = compute("filter", texts, is_on_side)
        texts = compute("binary_replace_slice", texts, start=0, stop=len(prefix), replacement="")
        names = typed_names(texts.cast(pa.string())) if len(texts) else np.empty(0, np.int64)
        ids = np.full(len(is_on_side), -1)
        if comm.any(not isinstance(names, np.ndarray)):
            directory = Directory.of(texts, comm)
            ids[is_on_side] = directory.ids
        else:
            directory, _ = number_names(np.sort(names).astype(np.int64), comm)
            ids[is_on_side] = ids_of(names, directory)
        return cls(directory, ids)

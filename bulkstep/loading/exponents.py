"""Integer ids among which some have an exponent. R writes 100000 as `1e+05`, but only in a column of floats.

As text, the two spellings would be two vertices. Only all the ranks' names together show that they are numbers.
"""

import numpy as np

from bulkstep.buffers.arrays import INTEGER, matches
from bulkstep.comm.group import Comm
from bulkstep.graph.distinct import encode
from bulkstep.graph.indexing import translate_in_place
from bulkstep.io.values.exponents import UNROUNDED, written_out
from bulkstep.io.values.names import typed_names
from bulkstep.loading.encoding import Encoded


def write_out_exponents(encoded: Encoded, comm: Comm) -> None:
    """Collective. Make text names integers, if only their exponents stand in the way."""
    names = encoded.names
    if isinstance(names, np.ndarray):
        return
    if comm.any(not matches(names[-1:], f"{INTEGER}|{UNROUNDED}").all()):  # Letters sort after digits.
        return
    integers = typed_names(written_out(names))
    if comm.any(not isinstance(integers, np.ndarray)):
        return
    places = np.array(integers, np.int64)
    encoded.names = encode([places])
    translate_in_place([ends for edges in encoded.edges for ends in edges[:2]], places.astype(np.uint32))

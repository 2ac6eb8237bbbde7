"""Integer ids that a program spelled in two ways, as `100000` in one column and `1e+05` or `100,000` elsewhere.

As text, the two would be two vertices. Only all the ranks' names together show that they are numbers.
"""

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import INTEGER, compute, matches
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.graph.directory import Directory
from bulkstep.graph.distinct import encode
from bulkstep.graph.indexing import translate_in_place
from bulkstep.io.values.exponents import UNROUNDED, written_out
from bulkstep.io.values.ids import WITH_ZEROS
from bulkstep.io.values.names import typed_names
from bulkstep.loading.encoding import Encoded
from bulkstep.tables.joining import ids_of

_WITH_SEPARATORS = "-?[1-9][0-9]{0,2}(?:[,.' \u00a0\u2019\u202f][0-9]{3})+"
_DOUBTFUL_SPELLINGS = {_WITH_SEPARATORS: "[^-0-9]", WITH_ZEROS: r"\.0+$"}  # each with what a plain integer lacks


def write_out_exponents(encoded: Encoded, comm: Comm) -> None:
    """Collective. Make text names integers, if only their exponents stand in the way."""
    if isinstance(encoded.names, np.ndarray) or not _are_integers_or(UNROUNDED, encoded.names, comm):
        return
    integers = typed_names(written_out(encoded.names))
    if comm.any(not isinstance(integers, np.ndarray)):
        return
    places = np.array(integers, np.int64)
    encoded.names = encode([places])
    translate_in_place([ends for edges in encoded.edges for ends in edges[:2]], places.astype(np.uint32))


def refuse_two_spellings(directory: Directory) -> None:
    """Collective. `1.000` may mean one, a thousand or a version, so such an id cannot be written out."""
    if not directory.holds_text:
        return
    names, comm = directory.names, directory.comm
    for spelling, extras in _DOUBTFUL_SPELLINGS.items():
        if not _are_integers_or(spelling, names, comm):
            continue
        doubtful = compute("filter", names, matches(names, spelling))
        plain = compute("replace_substring_regex", doubtful, pattern=extras, replacement="")
        twins = np.flatnonzero(ids_of(plain, directory) >= 0)
        with comm.agreed():
            if len(twins):
                raise InputError(
                    f"the ids {doubtful[twins[0]].as_py()!r} and {plain[twins[0]].as_py()!r} may be one number, but "
                    "would be two vertices. Write all ids as plain integers, or with a letter in front if they differ"
                )


def _are_integers_or(pattern: str, names: pa.Array, comm: Comm) -> bool:
    """Collective. The names are sorted, and letters come after digits, so the last nearly always settles it."""
    return not any(comm.any(not matches(some, f"{INTEGER}|{pattern}").all()) for some in (names[-1:], names))

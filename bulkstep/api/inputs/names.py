"""The few vertices that a call names."""

from collections.abc import Sequence

import numpy as np

from bulkstep.errors import InputError
from bulkstep.graph.directory import Directory


def ids_of_names(names: Sequence[object], directory: Directory) -> np.ndarray:
    """Collective. Every rank gives the same short list. A name that the graph lacks is an error."""
    ids = directory.ids_of(names)
    with directory.comm.agreed():
        if unknown := [str(name) for name, found in zip(names, ids, strict=True) if found < 0]:
            others = f" (nor {len(unknown) - 1:,} more)" if len(unknown) > 1 else ""
            raise InputError(f"the graph has no vertex {unknown[0]!r}{others}")
    return ids

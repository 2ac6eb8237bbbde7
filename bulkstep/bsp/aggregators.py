"""Aggregators: every rank's running totals become one set, combined in rank order so that floats repeat."""

from functools import reduce

import numpy as np

from bulkstep.bsp.combiners import Combiner


def combine_totals(aggregators: dict[str, Combiner], by_rank: np.ndarray, combined: np.ndarray) -> None:
    for name, combiner in aggregators.items():
        record = combiner.kind.record
        values = [record(*value) for value in by_rank[name].tolist()] if record else by_rank[name]
        combined[name][0] = reduce(combiner.combine, values)

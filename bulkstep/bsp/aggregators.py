"""Aggregators: every rank's running totals become one set, combined in rank order so that floats repeat."""

from functools import reduce

import numpy as np

from bulkstep.bsp.combiners import Combiner
from bulkstep.bsp.diagnosis import explain_exception


def combine_totals(aggregators: dict[str, Combiner], by_rank: np.ndarray, combined: np.ndarray) -> None:
    for name, combiner in aggregators.items():
        try:
            combined[name][0] = reduce(combiner.combine, by_rank[name])
        except Exception as error:
            failure = explain_exception(error, f"the aggregator {name} failed")
            failure.agreed = True  # every rank combines the same values
            raise failure from error

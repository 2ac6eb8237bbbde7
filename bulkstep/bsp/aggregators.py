"""Aggregators: every rank's running totals become one set, combined in rank order so that floats repeat."""

from functools import reduce

import numpy as np

from bulkstep.bsp.blueprint import Blueprint
from bulkstep.bsp.diagnosis import explain_exception
from bulkstep.bsp.fields import Fields

PREVIOUS, CURRENT = 0, 1


class Aggregators:
    def __init__(self, blueprint: Blueprint) -> None:
        self._combiners, self._identities = blueprint.aggregators, np.zeros(1, blueprint.totals_type)
        for name, combiner in self._combiners.items():
            self._identities[name] = combiner.identities(1)
        self.totals = self._identities.repeat(2)  # a record for the previous superstep, and one for the current

    @property
    def previous(self) -> Fields:
        return Fields(self.totals, PREVIOUS)

    @property
    def current(self) -> Fields:
        return Fields(self.totals, CURRENT)

    def start_superstep(self) -> None:
        """In a new array, since a master may keep a vector of the old one."""
        self.totals = self.totals[::-1].copy()
        self.totals[CURRENT] = self._identities[0]

    def combine(self, by_rank: np.ndarray) -> None:
        for name, combiner in self._combiners.items():
            try:
                self.totals[name][CURRENT] = reduce(combiner.combine, by_rank[name])
            except Exception as error:
                failure = explain_exception(error, f"the aggregator {name} failed")
                failure.agreed = True  # every rank combines the same values
                raise failure from error

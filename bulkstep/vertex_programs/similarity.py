"""Vertices that share neighbours: each one's most similar others, and what those recommend.

The number of neighbours that two vertices share is an entry of the square of the adjacency matrix. The cosine and
Jaccard's index divide it by a number that grows with the two degrees. Adamic and Adar (2003) instead let a neighbour
count less, the more vertices share it.

Recommendation is by items (Deshpande and Karypis 2004): it multiplies the matrix of who has what by the matrix of
each item's most similar items.
"""

import math
from collections.abc import Mapping
from typing import Self

import numpy as np

from bulkstep.bsp import Part, Step, VertexProgram
from bulkstep.vertex_programs.neighbors import Neighbors, count_neighbors, distinct_neighbors
from bulkstep.vertex_programs.products import BestOfProduct, Factors, Lists
from bulkstep.vertex_programs.scores import COSINE, JACCARD, SUM, Scoring, in_units, unit_for

METRICS = {"jaccard": JACCARD, "cosine": COSINE, "adamic-adar": SUM, "common": SUM}


class Sharers(VertexProgram):
    """A vertex is shared by each of its neighbours."""

    state = {"sharers": np.int64}
    direction = "both"

    def compute_partition(self, part: Part, step: Step) -> None:
        part.state.sharers = count_neighbors(part)
        part.vote_to_halt()


class Handed(VertexProgram):
    """Each rank hands such a program a table about that rank's own vertices."""

    source: str  # This identifies the table, and is the same on any number of ranks.

    def handed(self, columns: Mapping[str, np.ndarray]) -> Self:
        """The table hides in a function, which is neither copied nor saved. So a small checkpoint suits any ranks."""
        self.table = lambda: columns
        return self


class Measured(VertexProgram):
    """The start values come from `Sharers`, whose largest value is `most_sharers`."""

    metric: str
    most_sharers: int
    max_shared: float = math.inf

    def counted_neighbors(self, part: Part) -> tuple[Neighbors, Scoring]:
        sharers = part.with_ghosts(part.state.sharers)
        neighbors = distinct_neighbors(part, among=sharers <= self.max_shared)
        unit, weights = 1.0, np.ones(len(sharers), np.int32 if self.most_sharers < 1 << 31 else np.int64)
        if self.metric == "adamic-adar":
            unit = unit_for(self.most_sharers)
            weights = in_units(1 / np.log(np.maximum(sharers, 2)), unit)
        return neighbors, Scoring(METRICS[self.metric], unit, weights, np.diff(neighbors.starts))


class Similar(Measured, BestOfProduct):
    revision = 1

    state = BestOfProduct.state | Sharers.state

    def factors(self, part: Part) -> Factors:
        has_place = part.with_ghosts(part.state.place >= 0)
        sharers = self.as_columns(distinct_neighbors(part, part.state.sharers <= self.max_shared, has_place), part)
        itself = self.as_columns(Neighbors(np.arange(len(part) + 1), np.arange(len(part))), part)
        neighbors, scoring = self.counted_neighbors(part)
        return Factors(neighbors, sharers, None, itself, scoring)


class Recommend(Handed, BestOfProduct):
    """The handed table has the rows that `Similar` emitted for the second side."""

    revision = 1

    most_sharers: int

    def factors(self, part: Part) -> Factors:
        similar = self.table()
        slots = part.slots_of(similar["vertex"])
        order = slots.argsort(kind="stable")
        starts = np.append(0, np.bincount(slots, minlength=len(part)).cumsum())
        unit = unit_for(self.most_sharers)
        lists, cosines = Lists(starts, similar["other"][order] - self.first_other), similar["score"][order]
        owned = distinct_neighbors(part, of=part.state.is_waiting)
        scoring = Scoring(SUM, unit, np.ones(len(part.ids), np.int64), np.diff(owned.starts))
        return Factors(owned, lists, in_units(cosines, unit), self.as_columns(owned, part), scoring)

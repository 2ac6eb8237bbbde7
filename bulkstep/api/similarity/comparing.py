"""The searches for similar vertices: on one side or on all, within the budget, and with a word if they are slow."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.api.listing import listed
from bulkstep.api.parameters import Keywords, RunKeywords, for_stage
from bulkstep.api.result import Result, after
from bulkstep.api.results.sides import Side
from bulkstep.api.running import run
from bulkstep.api.similarity.balance import balanced
from bulkstep.api.similarity.having import Having
from bulkstep.vertex_programs.similarity import Recommend, Sharers, Similar

SLOW_WEDGES = 2e10  # They take one rank about a minute.
_ROW_BYTES = 120  # in a heap, and then on the way to being emitted
_KEPT_BYTES = 80  # for each similar item, as the right factor of `recommend` and in a block of it
_EDGE_BYTES = 16  # the two factors, and a block of the right one


class Members(NamedTuple):
    """These are the vertices of one side, or of the whole graph."""

    side: int | None
    places: np.ndarray  # by slot: where each comes in the order of the names that it will have, or -1 for a stranger
    ids: range

    @classmethod
    def of(cls, graph: Graph, side: int | None) -> "Members":
        placement = graph.partition.placement
        if side is None:
            return cls(side, placement.ids, range(graph.num_vertices))
        places = placement.to_slots(Side.of(placement.directory, side).ids)
        ids = placement.ids[places >= 0]
        first = int(graph.comm.reduce(np.minimum, ids.min(initial=graph.num_vertices)))
        return cls(side, places, range(first, first + graph.comm.sum(len(ids))))


class Comparison:
    """It compares the vertices of one side, or all, by one metric. Every method is collective."""

    def __init__(self, graph: Graph, side: int | None, metric: str, max_shared: int | None) -> None:
        self.given, self.graph = graph, balanced(graph)
        self.counted = run(self.graph, Sharers())
        self.sharers = self.counted.by_slot["sharers"]
        self.members = Members.of(self.graph, side)
        self.measure: Keywords = {
            "metric": metric,
            "most_sharers": self._most(self.sharers),
            "max_shared": max_shared or math.inf,
        }

    def most_similar(self, top: int, having: Having, options: RunKeywords) -> Result:
        is_waiting = self._passing(self.members, "vertex", having, is_joined=True)
        is_eligible = self._passing(self.members, "other", having, is_joined=False)
        found = self._similar(top, having, is_waiting, is_eligible, options)
        return self._listed(found, self.members, joined_by="vertex")

    def recommended(self, side: int, neighbors: int, top: int, having: Having, options: RunKeywords) -> Result:
        """Recommend the members to the vertices of the other side."""
        users, is_member = Members.of(self.graph, side), self.members.places >= 0
        is_waiting = self._passing(users, "vertex", having, is_joined=False)
        is_eligible = self._passing(self.members, "other", having, is_joined=True)
        with monitor.serving("recommend, comparing the second side"):
            similar = self._similar(neighbors, Having(), is_member, is_member, for_stage(options, "similar"))
        assert similar.emitted is not None

        kept = len(similar.emitted.fields["score"])
        self._make_room(top, having, is_waiting, neighbors * self.graph.num_edges, _KEPT_BYTES * kept)
        source = f"{neighbors} neighbours, shared by at most {self.measure['max_shared']}"
        program = Recommend(most_sharers=self.measure["most_sharers"], source=source, **self._search(top, having))
        start = self._start(is_waiting, is_eligible)
        found = run(self.graph, program.handed(similar.emitted.fields), start=start, **for_stage(options, "recommend"))
        return self._listed(after([similar], found), users, joined_by="other")

    def _similar(
        self, top: int, having: Having, is_waiting: np.ndarray, is_eligible: np.ndarray, options: RunKeywords
    ) -> Result:
        comm, members = self.graph.comm, self.members
        is_between = (members.side is None) | (members.places < 0)
        sharers = self.sharers[is_between & (self.sharers <= self.measure["max_shared"])]
        wedges = comm.reduce(np.add, np.square(sharers, dtype=float).sum())
        wedges *= comm.sum(is_waiting.sum()) / max(len(members.ids), 1)
        if wedges > SLOW_WEDGES * comm.size:
            monitor.note(
                f"This will be slow: it counts a shared neighbour {wedges:,.0f} times, and {self._most(sharers):,} "
                "vertices share the largest hub. --max-shared N passes over the neighbours that more than N share"
            )
        self._make_room(top, having, is_waiting, wedges)
        program = Similar(**self.measure, **self._search(top, having))
        return run(self.graph, program, start=self._start(is_waiting, is_eligible), **options)

    def _search(self, top: int, having: Having) -> Keywords:
        (floor, ceiling), ids = having.score_range(), self.members.ids
        return {"first_other": ids.start, "column_count": len(ids), "top": top, "floor": floor, "ceiling": ceiling}

    def _start(self, is_waiting: np.ndarray, is_eligible: np.ndarray) -> Result:
        places = np.where(is_eligible, self.members.places, -1)
        return replace(self.counted, by_slot={"sharers": self.sharers, "place": places, "is_waiting": is_waiting})

    def _passing(self, members: Members, column: str, having: Having, is_joined: bool) -> np.ndarray:
        """Tell, by slot, which members pass the conditions on their column, and on those that are joined by it."""
        on_joined = having.on(None) if is_joined else []
        conditions = having.on(column) + on_joined
        if not conditions:
            return members.places >= 0
        placement = self.graph.partition.placement
        at_home = placement.directory.ids
        ids = at_home[placement.to_homes(members.places >= 0)]
        columns = {"vertex": ids, "other": ids, "score": np.zeros(len(ids))}
        sides = {column: members.side} if members.side else {}
        rows = listed(self.counted, columns, ids=["vertex", "other"], joined_by=column, sides=sides)
        if on_joined:
            with monitor.silenced():
                rows = having.joined(rows)
            with self.graph.comm.agreed():
                having.check_spelling(rows.columns)
        passed = rows.filter(*conditions).rows
        assert passed is not None and passed.ids is not None
        return placement.to_slots(np.isin(at_home, passed.ids))

    def _listed(self, found: Result, subjects: Members, joined_by: str) -> Result:
        """Each vertex emitted its rows best first, and the sort keeps that order."""
        sides = {"vertex": subjects.side, "other": self.members.side} if subjects.side and self.members.side else {}
        return listed(replace(found, graph=self.given), order=["vertex"], joined_by=joined_by, sides=sides)

    def _make_room(self, top: int, having: Having, is_waiting: np.ndarray, wedges: float, more: int = 0) -> None:
        """How many rows reach a floor shows only as they are found."""
        partition, (floor, _) = self.graph.partition, having.score_range()
        rows = min(is_waiting.sum() * float(min(top, len(self.members.ids))), wedges / partition.comm.size)
        edges = len(partition.adjacency("both").rows.targets)
        work = f"{monitor.request('this')}, with up to {top:,} rows for each vertex,"
        partition.make_room(work, _ROW_BYTES * (0 if floor else rows) + _EDGE_BYTES * edges + more)

    def _most(self, counts: np.ndarray) -> int:
        return int(self.graph.comm.reduce(np.maximum, counts.max(initial=0)))

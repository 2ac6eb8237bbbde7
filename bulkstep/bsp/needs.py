"""What a program needs from the engine, which builds and tracks nothing else."""

from typing import NamedTuple


class Needs(NamedTuple):
    broadcasts: bool
    requests: bool
    sleeps: bool  # Some vertices may miss a superstep.
    finishes: bool
    priorities: bool
    has_messages: bool
    out_degree: bool
    in_degrees: bool
    out_weight: bool
    out_edges: bool
    in_edges: bool
    out_weights: bool
    in_weights: bool
    draws: bool

    @property
    def arrivals(self) -> bool:
        """It matters whether a vertex got a message, and not only what its inbox holds."""
        return self.sleeps or self.has_messages

    @classmethod
    def of(cls, names: frozenset[str]) -> "Needs":
        """Compiled code looks attributes up by constant names only, so it cannot need what is not among its `names`."""
        return cls(
            broadcasts="broadcast" in names,
            requests="request" in names,
            sleeps=not names.isdisjoint({"vote_to_halt", "sleep_until", "finish"}),
            finishes="finish" in names,
            priorities="sleep_until" in names,
            has_messages="has_messages" in names,
            out_degree="out_degree" in names,
            in_degrees="in_degree" in names,
            out_weight="out_weight" in names,
            out_edges=not names.isdisjoint({"out_neighbors", "out_weights"}),
            in_edges=not names.isdisjoint({"in_neighbors", "in_weights"}),
            out_weights="out_weights" in names,
            in_weights="in_weights" in names,
            draws="random" in names,
        )

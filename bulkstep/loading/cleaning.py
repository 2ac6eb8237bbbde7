"""What `min_weight`, `undirected`, `duplicates` and `self_loops` do to the edges, in that order."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from bulkstep.defaults import DUPLICATES, SELF_LOOPS, Duplicates, Mirror, SelfLoops
from bulkstep.errors import InputError
from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.indexing import group_starts
from bulkstep.graph.payload import (
    NOTHING,
    columns_in,
    kinds_of,
    or_nothing,
    order_of,
    packed,
    type_of,
    weights_in,
)
from bulkstep.graph.placement import Placement
from bulkstep.graph.reversal import reversed_rows
from bulkstep.graph.rows import (
    SORTED_EDGES,
    TARGET_BITS,
    TARGET_MASK,
    EdgeList,
    Rows,
    empty_rows,
    slot_batches,
    sorted_keys,
)
from bulkstep.jit import kernel
from bulkstep.loading.mirroring import with_plain_mirrors
from bulkstep.memory.budget import Budget

_Keyed = tuple[np.ndarray, np.ndarray | None]  # see `sorted_keys`
_MIRRORS = {"sum": np.add, "max": np.maximum, "min": np.minimum}


@dataclass(frozen=True, kw_only=True)
class Cleaning:
    min_weight: float | None = None
    undirected: bool = False
    mirror: Mirror | None = None
    duplicates: Duplicates = DUPLICATES
    keep_lightest: bool = False
    self_loops: SelfLoops = SELF_LOOPS

    def __post_init__(self) -> None:
        allowed = {
            "mirror": (None, *get_args(Mirror)),
            "duplicates": get_args(Duplicates),
            "self_loops": get_args(SelfLoops),
        }
        for option, choices in allowed.items():
            if getattr(self, option) not in choices:
                raise InputError(f"{option} must be one of {', '.join(filter(None, choices))}")
        if self.min_weight is not None and np.isnan(self.min_weight):
            raise InputError("--min-weight must be a number")

    @property
    def chosen(self) -> dict[str, Any]:
        """These are the options that are not at their defaults."""
        return {name: value for name, value in vars(self).items() if value != getattr(Cleaning, name)}

    @property
    def changes_rows(self) -> bool:
        return self.undirected or self.duplicates != "keep" or self.self_loops != "keep"


class _MirrorConflictError(Exception):
    """It holds two addresses and two weights."""


def reaches(weights: np.ndarray, threshold: float) -> np.ndarray:
    """Tell which edges `min_weight` keeps. A weight of 0.9 stored as float32 is a little below 0.9, yet counts."""
    with np.errstate(over="ignore"):
        narrow = np.float32(threshold)
    is_spelled_alike = threshold % 1 != 0 and float(str(narrow)) == threshold
    return (weights >= threshold) | (weights == narrow) if is_spelled_alike else weights >= threshold


def clean(rows: Rows, placement: Placement, cleaning: Cleaning) -> Rows:
    """Collective. Apply every option but the threshold to rows of target addresses."""
    if not cleaning.changes_rows:
        return rows
    mirrors = conflict = None
    if cleaning.undirected:
        with placement.comm.agreed():
            forward = rows._replace(targets=placement.budget.copy(rows.targets))
        mirrors = reversed_rows(Adjacency.of(forward, placement))
        del forward
        if rows.payload is None and cleaning.duplicates == cleaning.self_loops == "keep":
            return with_plain_mirrors(rows, mirrors, placement.own_addresses.start, placement.budget)
    try:
        rows = _cleaned(rows, mirrors, placement.own_addresses.start, cleaning, placement.budget)
    except _MirrorConflictError as error:
        conflict = error.args
    if conflict := next(filter(None, placement.comm.allgather(conflict)), None):
        _report(conflict, placement)
    return rows


def count_edges(adjacency: Adjacency, undirected: bool) -> int:
    """An undirected edge is listed at both ends, unless it is a loop."""
    arcs = adjacency.comm.sum(len(adjacency.rows.targets))
    if not undirected:
        return arcs
    starts, targets, _ = adjacency.rows
    loops = sum(_count_loops(starts, targets, slots.start, slots.stop) for slots in slot_batches(starts))
    return (arcs + adjacency.comm.sum(loops)) // 2


def _cleaned(rows: Rows, mirrors: Rows | None, first_address: int, cleaning: Cleaning, budget: Budget) -> Rows:
    most = rows.starts + (0 if mirrors is None else mirrors.starts) + np.arange(len(rows.starts))
    degrees = np.empty(len(rows.starts) - 1, np.int64)
    _, targets, all_payload = empty_rows(most, rows.targets.dtype, type_of(rows.payload), budget)
    count = 0
    for slots in slot_batches(most, SORTED_EDGES):
        edges = sorted_keys(rows.edges_from(slots), slots)
        if mirrors is not None:
            backward = _without_loops(mirrors.edges_from(slots), first_address)
            edges = _with_mirrors(edges, sorted_keys(backward, slots), first_address + slots.start, cleaning.mirror)
        if cleaning.duplicates == "drop":
            edges = _without_repeats(edges, cleaning.keep_lightest)
        row_keys = np.arange(len(slots) + 1) << TARGET_BITS
        loops = row_keys[:-1] | np.arange(slots.start, slots.stop) + first_address
        if cleaning.self_loops == "drop":
            edges = _select(edges, edges[0] != loops[edges[0] >> TARGET_BITS])
        elif cleaning.self_loops == "add":
            edges = _merged(edges, (loops, _payload_of_loops(len(loops), type_of(rows.payload))))
        keys, payload = edges
        degrees[slots.start : slots.stop] = np.diff(keys.searchsorted(row_keys))
        targets[count : count + len(keys)] = keys & TARGET_MASK
        if all_payload is not None:
            all_payload[count : count + len(keys)] = payload
        count += len(keys)
    return Rows(group_starts(degrees), targets[:count], None if all_payload is None else all_payload[:count])


def _without_loops(edges: EdgeList, first_address: int) -> EdgeList:
    return edges.where(edges.sources + np.int64(first_address) != edges.targets)


def _payload_of_loops(count: int, payload_type: np.dtype | None) -> np.ndarray | None:
    """An added loop weighs 1, and its edge columns are 0."""
    payload = None if payload_type is None else np.zeros(count, payload_type)
    if (weights := weights_in(payload)) is not None:
        weights[:] = 1
    return payload


def _with_mirrors(forward: _Keyed, backward: _Keyed, first_address: int, mirror: str | None) -> _Keyed:
    """Each edge takes one listed the other way as its partner: first one of equal weight, then the lightest left.

    Partners have the same edge columns, so that no row's values are lost.
    """
    kinds, other_kinds = forward[0], backward[0]
    if columns_in(forward[1]):
        (forward, kinds), (backward, other_kinds) = _by_edge_columns(forward, backward)
    weights, other_weights = weights_in(forward[1]), weights_in(backward[1])
    partners = np.full(len(kinds), -1)
    taken = np.zeros(len(other_kinds), bool)
    if weights is not None and other_weights is not None:
        _pair_up(kinds, weights, other_kinds, other_weights, partners, taken)
    _pair_up(kinds, NOTHING, other_kinds, NOTHING, partners, taken)
    if weights is not None and other_weights is not None:
        paired = np.flatnonzero(partners >= 0)
        ours, theirs = weights[paired], other_weights[partners[paired]]
        if mirror:
            weights[paired] = _MIRRORS[mirror](ours, theirs)
        elif len(differing := np.flatnonzero(ours != theirs)):
            key = forward[0][paired[differing[0]]]
            first = differing[0]
            source = first_address + (key >> TARGET_BITS)
            raise _MirrorConflictError(source, key & TARGET_MASK, ours[first], theirs[first])
    return _merged(forward, _select(backward, ~taken))


def _by_edge_columns(forward: _Keyed, backward: _Keyed) -> list[tuple[_Keyed, np.ndarray]]:
    """Return each list in order of kind and then weight, and those kinds: one for each key and edge columns."""
    records = packed(None, columns_in(np.concatenate([or_nothing(forward[1]), or_nothing(backward[1])])))
    all_kinds = kinds_of(np.concatenate([forward[0], backward[0]]), records)
    lists = []
    for edges, kinds in zip((forward, backward), np.split(all_kinds, [len(forward[0])]), strict=True):
        order = order_of(kinds, weights_in(edges[1]))
        lists.append((_select(edges, order), kinds[order]))
    return lists


def _without_repeats(edges: _Keyed, keep_lightest: bool) -> _Keyed:
    """Of repeats with one weight, the one whose edge columns come first is kept."""
    keys, payload = edges
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    if payload is None or len(firsts) == len(keys):
        return _select(edges, firsts)
    weights = weights_in(payload)
    best_first = packed(weights if weights is None or keep_lightest else -weights, columns_in(payload))
    return _select(edges, order_of(keys, best_first)[firsts])


def _select(edges: _Keyed, selection: np.ndarray) -> _Keyed:
    keys, payload = edges
    return keys[selection], None if payload is None else payload[selection]


def _merged(left: _Keyed, right: _Keyed) -> _Keyed:
    keys = np.concatenate([left[0], right[0]])
    if left[1] is None or right[1] is None:
        keys.sort(kind="stable")  # This merges the two sorted runs in one pass.
        return keys, None
    return _select((keys, np.concatenate([left[1], right[1]])), keys.argsort(kind="stable"))


@kernel
def _count_loops(starts: np.ndarray, targets: np.ndarray, first_slot: int, stop_slot: int) -> int:
    loops = 0
    for slot in range(first_slot, stop_slot):
        for edge in range(np.uint64(starts[slot]), np.uint64(starts[slot + 1])):
            loops += targets[edge] == slot
    return loops


@kernel
def _pair_up(
    keys: np.ndarray,
    weights: np.ndarray,
    other_keys: np.ndarray,
    other_weights: np.ndarray,
    partners: np.ndarray,
    taken: np.ndarray,
) -> None:
    """Pair the free edges of two sorted lists that have one key and, if weights are given, one weight."""
    i = j = 0
    while i < len(keys) and j < len(other_keys):
        order = keys[i] - other_keys[j]
        if order == 0 and len(weights):
            order = int(weights[i] > other_weights[j]) - int(weights[i] < other_weights[j])
        if partners[i] >= 0 or order < 0:
            i += 1
        elif taken[j] or order > 0:
            j += 1
        else:
            partners[i], taken[j] = j, True


def _report(conflict: list[float], placement: Placement) -> None:
    *addresses, forward, backward = conflict
    own = placement.own_addresses
    known = [placement.ids[int(address) - own.start] if address in own else 0 for address in addresses]
    ids = placement.comm.stack(np.array(known, np.int64)).sum(axis=0)
    source, target = placement.directory.names_of(ids).to_pylist()
    with placement.comm.agreed():
        raise InputError(
            f"the edge from {source!r} to {target!r} has weight {forward}, but the other way {backward}. "
            "Say what the undirected edge weighs with --mirror sum, max or min"
        )

"""The two steps of the Leiden method in which vertices choose: moving between communities, and refining those.

The paper visits one vertex at a time. Here many choose at once, in the same *turn*.
"""

import numpy as np

from bulkstep.bsp import Groups
from bulkstep.vertex_programs.modularity import Level, Moves, best_moves
from bulkstep.vertex_programs.turns import MOST_SWEEPS, Queue, Refinement, turns


def move_vertices(level: Level, labels: np.ndarray) -> Groups:
    """Move each vertex to its best community, and again whenever a neighbour has moved, while that gains enough."""
    communities, queue = level.group(labels), Queue(level)
    for sweep in range(MOST_SWEEPS):
        for slots in queue.turns(sweep):
            moves = best_moves(level, slots, communities)
            communities.move(moves.slots, moves.groups)
            queue.add_neighbors(moves)
        if not queue.end_sweep():
            break
        communities = queue.compacted(communities)
    return communities


def refine(level: Level, communities: Groups) -> np.ndarray:
    """Return connected groups inside the communities. A vertex that is still alone in its turn may join a neighbour's.

    A group is labelled with the id of its first member, which never leaves once it has been joined.
    """
    refinement = Refinement(level)
    for slots in turns(level, level.linked_slots, sweep=MOST_SWEEPS):
        groups = refinement.groups
        is_alone = groups.totals[groups.numbers[slots]] == level.strengths[slots]
        moves = best_moves(level, slots[is_alone], groups, within=communities)
        refinement.move(moves.where(finds_its_host(level, moves, groups)))
    return refinement.labels


def finds_its_host(level: Level, moves: Moves, groups: Groups) -> np.ndarray:
    """A vertex cannot join a host that leaves in the same turn. If two chose each other, the smaller id stays."""
    ids, chosen = level.own_ids[moves.slots], groups.labels[moves.groups]
    ghosts, chosen_by_ghosts = level.part.to_ghosts(moves.slots, chosen)
    wishes = groups.labels.copy()  # the label that each group wants to have after this turn
    wishes[groups.numbers[moves.slots]], wishes[groups.numbers[ghosts]] = chosen, chosen_by_ghosts
    hosts_wishes = wishes[moves.groups]
    return (hosts_wishes == chosen) | ((hosts_wishes == ids) & (chosen < ids))

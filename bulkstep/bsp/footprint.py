"""The memory that a run will take, as far as the program's declarations and the names in its code tell."""

from types import FunctionType

from bulkstep import monitor
from bulkstep.bsp.blueprint import Blueprint
from bulkstep.bsp.messages.push import NARROW_BYTES, WIDE_ROOM_BYTES
from bulkstep.bsp.needs import Needs
from bulkstep.graph.partition import Direction, Partition
from bulkstep.jit.reach import mentioned_names, outside_values
from bulkstep.memory import sizing
from bulkstep.tables.footprint import naming_bytes

# Nobody can know what `compute_partition` or interpreted code allocates. These are what the built-in programs take.
_PART_SLOT_BYTES = 38
_PART_ROW_COPIES = 2
_PART_OUTPUT_COPIES = 4  # of an emitted row for each vertex, with the arrays that it is made from
_INTERPRETED_EDGE_BYTES = 16


def make_room_for(blueprint: Blueprint, interpreted: bool, partition: Partition) -> None:
    """Collective. Move the edges to scratch files if the run needs their room, or refuse it."""
    needs = Needs.of(blueprint.mentions)
    size = partition.size
    state = blueprint.state_type.itemsize
    message = blueprint.message.size if blueprint.has_message else 0
    directions = _directions(blueprint, needs, partition)
    rows = {direction: size.row_bytes * (2 if direction == "both" else 1) for direction in directions}
    new_rows = [rows[direction] for direction in directions if not partition.has_adjacency(direction)]
    layouts = sum(new_rows)

    kept = len(new_rows) * sizing.partition_bytes(size) / 2  # until the run ends
    passing = [sizing.result_bytes(size, state)]  # one after another
    if new_rows:
        layouts += 2 * size.row_bytes  # Reversing holds two more copies for a while.
        passing.append(sizing.reversal_bytes(size))
    if blueprint.per_partition:
        kept += (state + 3 * message) * size.vertices + _PART_SLOT_BYTES * size.slots
        kept += _PART_OUTPUT_COPIES * sizing.result_bytes(size, blueprint.output.size if blueprint.output else 0)
    else:
        kept += sizing.program_bytes(size, state, message)
    if blueprint.combiner and needs.broadcasts and not blueprint.per_partition:
        weighted = size.weighted and blueprint.has_along_edge
        for direction in directions:
            swept = size._replace(edges=rows[direction] / size.edge_bytes, weighted=weighted)
            if not partition.has_blocks(direction, message, weighted):
                layouts += sizing.block_bytes(swept)
            passing.append(sizing.layout_bytes(swept))
        if needs.sleeps:
            pushed = 2 * (message + 2) * size.ghosts
            kept += pushed if message <= NARROW_BYTES else min(pushed, 2 * WIDE_ROOM_BYTES)

    work = monitor.request(blueprint.name)
    names = naming_bytes(size.vertices if blueprint.id_fields else 0, partition.placement.directory)
    in_memory = max(kept + max(passing), sizing.output_bytes(size, state) + names)
    if (edge_bytes := _bytes_for_each_edge(blueprint, needs, interpreted, size)) is not None:
        in_memory += edge_bytes * max(rows.values(), default=size.row_bytes) / size.edge_bytes
        if partition.placement.budget.must_spill(in_memory + layouts):
            work += ", which holds the edges in memory,"
            in_memory += sum(rows.values()) or size.row_bytes
    # How far contractions shrink a graph shows only as they are made, and each then asks the budget for itself.
    contracts = blueprint.per_partition and _may_contract(blueprint)
    whole = size._replace(edges=max(rows.values(), default=size.row_bytes) / size.edge_bytes)
    hierarchy = sizing.hierarchy_bytes(whole, partition.comm.size) if contracts else 0
    partition.make_room(work, in_memory, layouts, hierarchy)


def _may_contract(blueprint: Blueprint) -> bool:
    """The call may be in a method of a class that the program uses, where its `mentions` do not look."""
    used = (value for function in blueprint.functions for value in outside_values(function).values())
    members = (member for value in used if isinstance(value, type) for member in vars(value).values())
    methods = [member for member in members if isinstance(member, FunctionType)]
    return any("contract" in mentioned_names(function.__code__) for function in [*blueprint.functions, *methods])


def _directions(blueprint: Blueprint, needs: Needs, partition: Partition) -> list[Direction]:
    """Return the directions whose rows the program reads."""
    directions: list[Direction] = [blueprint.direction] if needs.broadcasts or blueprint.per_partition else []
    if needs.in_edges or (blueprint.names_directions and blueprint.direction == "both"):
        directions += ["out", "in"]
    return ["out"] if partition.undirected and directions else list(dict.fromkeys(directions))


def _bytes_for_each_edge(blueprint: Blueprint, needs: Needs, interpreted: bool, size: sizing.RankSize) -> float | None:
    """Return the bytes that the run keeps for each edge, or None if it only reads the edges in passes."""
    mentions = blueprint.mentions
    if blueprint.per_partition:
        reads_edges = not mentions.isdisjoint({"targets", "weights"})
        is_whole = (reads_edges and "slot_batches" not in mentions) or not mentions.isdisjoint(
            {"ghost_rows", "sorted_rows", "contract"}
        )
        return _PART_ROW_COPIES * size.edge_bytes if is_whole else None
    if interpreted:
        return _INTERPRETED_EDGE_BYTES + size.edge_bytes
    lists = needs.out_edges + needs.in_edges + (blueprint.edge_type is not None)
    edge_bytes = lists * (4 + size.edge_bytes) + (0 if blueprint.edge_type is None else blueprint.edge_type.itemsize)
    if needs.broadcasts and not blueprint.combiner:
        edge_bytes += blueprint.message.size + 2 * size.edge_bytes
    return edge_bytes or None

"""`link`: clusters of the records that share values, straight from the table of records."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Unpack

import numpy as np

from bulkstep import monitor
from bulkstep.api.algorithms.components import components
from bulkstep.api.calls.dispatch import Ranks
from bulkstep.api.catalog import Keywords
from bulkstep.api.clusters import cluster_table
from bulkstep.api.graph import Graph
from bulkstep.api.inputs.keywords import TableKeywords
from bulkstep.api.inputs.table_sources import own_rows
from bulkstep.api.lasting.clusterings import lasting_components
from bulkstep.api.linking.edges import NAMED_VALUES, Sharing, add_links
from bulkstep.api.linking.matching import Parts
from bulkstep.api.parameters import MAX_SHARED, RunKeywords, items_of, take_run_keywords
from bulkstep.api.result import Result
from bulkstep.api.rows.foreign import is_location
from bulkstep.api.rows.queries import within
from bulkstep.comm.group import Comm
from bulkstep.comm.world import communicator
from bulkstep.defaults import PARTITIONER
from bulkstep.errors import InputError
from bulkstep.graph.directory import Directory
from bulkstep.graph.distinct import encode
from bulkstep.graph.partition import Partition
from bulkstep.graph.routes import Routes
from bulkstep.graph.rows import EdgeList
from bulkstep.io.batches import ReadReport
from bulkstep.io.detection.headings import is_position, parts_of
from bulkstep.io.files.paths import Location, Locations
from bulkstep.io.frames import record_ids
from bulkstep.io.options import ReadOptions
from bulkstep.io.query import Query
from bulkstep.io.table_files import open_table
from bulkstep.loading.assembly import assemble, plan_assembly
from bulkstep.loading.attributes import choose_attributes, refuse_unknown_attributes
from bulkstep.loading.cleaning import Cleaning
from bulkstep.loading.edge_sources import LooseEdges
from bulkstep.loading.records import LINKING, Records
from bulkstep.memory.budget import Budget
from bulkstep.memory.pages import give_back_pages
from bulkstep.memory.sizing import RankSize, record_bytes, running_bytes
from bulkstep.memory.spool import Spool
from bulkstep.wording import counted, flag, joined, quoted

_FEW_RECORDS = 10  # In a smaller table, any cluster may well hold most of them.


class LinkKeywords(TableKeywords, RunKeywords, total=False):
    ranks: Ranks
    progress: bool | None


def link(
    table: object = None,
    *,
    sql: str | None = None,
    db: Location | None = None,
    id: str,
    on: Sequence[str] | str,
    max_shared: int | None = None,
    attributes: Sequence[str] | str = (),
    clusters: Location | None = None,
    previous: object = None,
    changes: Location | None = None,
    memory: int | str | None = None,
    scratch: Location | None = None,
    comm: object = None,
    **options: Unpack[LinkKeywords],
) -> Result:
    """Put records that share a value in any of the columns `on` into one cluster.

    `table` is files or a frame, or else `sql` gives it. It may have many rows for one `id`. The result has a row for
    each record: `component` is its cluster's smallest id, `size` the number of records in the cluster, and `keep` is
    true for that one record. A value that more than `max_shared` records hold links nothing. `attributes` are columns
    of the table to keep beside the result, and `clusters` names a file for a second table, with a row for each cluster.
    `previous` is an earlier result, whose labels are to last.

    >>> records = {"id": [1, 2, 3], "email": ["a@x", "b@x", "a@x"]}
    >>> bulkstep.link(records, id="id", on=["email"]).to_dict("component")
    {1: 1, 2: 2, 3: 1}
    """
    comm = communicator(comm)
    given: Keywords = dict(options)
    running = take_run_keywords(given)
    with comm.agreed():
        MAX_SHARED.check("max_shared", max_shared)
        if not (columns := items_of(on)):
            raise InputError("--on needs one or more columns")
        if changes is not None and previous is None:
            raise InputError("--changes is only for --previous")
        query = Query.of(sql, db, has_files=table is not None)
    reading = ReadOptions(**given)
    budget = Budget(comm, memory, scratch)
    with monitor.phase("load"):
        report = ReadReport()
        if query:
            table = within(budget, query)
        if isinstance(table, Query) or is_location(table):
            records, values, kept, report = _read_files(table, id, columns, items_of(attributes), reading, budget)
        else:
            records, values, kept = _read_frame(table, id, columns, items_of(attributes), reading, budget)
        directory = records.directory
        report = ReadReport(
            rows=comm.sum(records.batches.num_rows), dropped_rows=report.dropped_rows, skipped_rows=report.skipped_rows
        )
        linking = ", ".join(quoted("+".join(parts)) for parts in values)
        monitor.note(f"{counted(report.rows, 'row')}: {counted(directory.starts[-1], 'record')}, linked by {linking}")
        # The records need so much whatever their links, and a refusal should not wait for the matching.
        if records.must_spill(needed := record_bytes(len(directory.names))):
            budget.require(LINKING, needed, running_bytes(RankSize(len(directory.names), 0, np.inf)))
        at_homes = records.at_homes(kept) if kept else None
        ends = Spool(budget)
        sharing = [add_links(parts, records, max_shared, reading, ends) for parts in values]
        del records
        graph = Graph(_partition_of(ends, directory, budget), Cleaning(), report, at_homes)
    if budget.spills:
        budget.announce_spilling("the rows and their links")
    if previous is None:
        result = components(graph, **running)
        if clusters is not None:
            cluster_table(result, with_edges=False).write(clusters)
        keep = result.by_slot["component"] == graph.partition.placement.ids
    else:
        search = partial(components, **running)
        result, lasting = lasting_components(graph, search, previous, False, clusters, changes, with_edges=False)
        keep = graph.partition.placement.to_slots(lasting.keepers())
    figures = _figures(sharing, result.summary["largest"], graph.num_vertices)
    return replace(result, by_slot=result.by_slot | {"keep": keep}, summary=result.summary | figures)


def _read_files(
    locations: Locations | Query, id: str, on: list[str], attributes: list[str], reading: ReadOptions, budget: Budget
) -> tuple[Records, list[Parts], list[str], ReadReport]:
    """Return the records, the columns of each value that links, and the columns that are kept."""
    comm = budget.comm
    expected = [name for name in "+".join([id, *on]).split("+") if not is_position(name)]
    with open_table(locations, reading, comm, expected) as table:
        with comm.agreed():
            if not table.files:
                raise InputError("the table of records is empty, and has no columns")
        ids = [table.heading(part, "--id") for part in parts_of(table.schema.names, id)]
        values = [tuple(table.heading(part, "--on") for part in parts_of(table.schema.names, each)) for each in on]
        kept = _kept(table.schema.names, attributes, ids, comm)
        used = list(dict.fromkeys(chain(*values, kept)))
        table.require(used)
        table.require_comparable(chain(*values))
        records = Records.read(table, used, id, budget)
    report = table.report
    for description in report.descriptions:
        monitor.note(description)
    dropped = report.dropped_rows and f"{counted(report.dropped_rows, 'row')} dropped by --where"
    if left_out := joined(dropped, report.skipped_rows and f"{counted(report.skipped_rows, 'bad row')} skipped"):
        monitor.note(left_out)
    return records, list(dict.fromkeys(values)), kept, report


def _read_frame(
    frame: object, id: str, on: list[str], attributes: list[str], reading: ReadOptions, budget: Budget
) -> tuple[Records, list[Parts], list[str]]:
    comm = budget.comm
    rows = own_rows(frame, comm)
    ids = parts_of(rows.column_names, id)
    values = [tuple(parts_of(rows.column_names, each)) for each in on]
    with comm.agreed():
        usual = vars(ReadOptions(missing=reading.missing, keep_word=reading.keep_word))
        if given := [name for name, value in vars(reading).items() if value != usual[name]]:
            raise InputError(f"{flag(given[0])} is for files, and this table is in memory")
        if unknown := [column for column in chain(ids, *values) if column not in rows.column_names]:
            raise InputError(f"the table has no column {unknown[0]!r}, only {', '.join(rows.column_names)}")
    names, has_id = record_ids([rows[column] for column in ids], reading, comm)
    records = Records.of_frame(rows if has_id.all() else rows.filter(has_id), names, budget)
    return records, list(dict.fromkeys(values)), _kept(rows.column_names, attributes, ids, comm)


def _kept(columns: list[str], attributes: list[str], ids: list[str], comm: Comm) -> list[str]:
    chosen = choose_attributes(columns, attributes, ids)
    with comm.agreed():
        refuse_unknown_attributes(attributes, columns, list(chosen), "the table")
    return list(dict.fromkeys(chosen.values()))


def _partition_of(ends: Spool, directory: Directory, budget: Budget) -> Partition:
    """Make a graph of the records. It uses up `ends`, in which arrays of sources and of targets take turns."""
    homes = Routes.to(encode(ends.arrays), directory.starts, directory.comm)
    size = RankSize(len(directory.names), homes.wanted.sum(), sum(map(len, ends.arrays)) // 2)
    in_memory = plan_assembly(size, Cleaning(), budget)
    with budget.comm.agreed():
        if budget.spills:
            ends.spill()
        for place in range(len(ends.arrays)):
            ends.replace(place, ends.arrays[place].astype(np.uint32, copy=False))
            give_back_pages()
    budget.require(LINKING, in_memory, running_bytes(size))
    batches = list(map(EdgeList, ends.arrays[::2], ends.arrays[1::2]))
    ends.arrays.clear()
    return assemble(directory, LooseEdges(batches, homes, None), Cleaning(), PARTITIONER, budget)


def _figures(sharing: list[Sharing], largest: int, records: int) -> dict[str, object]:
    shared = sorted((value for each in sharing for value in each.most_shared), key=lambda value: -value.records)
    most_shared = [value._asdict() for value in shared[:NAMED_VALUES]]
    figures: dict[str, object] = {"most_shared": most_shared, "ignored_values": sum(each.ignored for each in sharing)}
    # A cluster can be one column's work in two ways: one value joins it, or there is no other column.
    joined_by = {each.column: largest if len(sharing) == 1 else each.most_linked for each in sharing}
    if records >= _FEW_RECORDS and (broad := [column for column, count in joined_by.items() if 2 * count > records]):
        cure = "If it is only a part of a value, say --on A+B; or try --max-shared"
        figures["warning"] = f"{broad[0]} alone joins {joined_by[broad[0]]:,} of the {records:,} records. {cure}"
    return figures

"""The way in to loading: the options checked, batches made into a graph, and the load report."""

from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any, get_args

from bulkstep import monitor
from bulkstep.comm.group import Comm
from bulkstep.defaults import PartitionerName
from bulkstep.errors import InputError
from bulkstep.graph.partition import Partition
from bulkstep.io.batches import Batch, ReadReport
from bulkstep.loading.build import build_partition
from bulkstep.loading.cleaning import Cleaning
from bulkstep.loading.edge_columns import EdgeColumns
from bulkstep.loading.encoding import encode_batches
from bulkstep.loading.spellings import refuse_two_spellings, write_out_exponents
from bulkstep.memory.budget import Budget
from bulkstep.partitioners import Partitioner
from bulkstep.wording import counted, direction, joined


def checked_cleaning(options: dict[str, Any], partitioner: str | Partitioner, comm: Comm) -> Cleaning:
    with comm.agreed():
        if unknown := options.keys() - {field.name for field in fields(Cleaning)}:
            raise InputError(f"there is no option {min(unknown)!r}")
        if not callable(partitioner) and partitioner not in get_args(PartitionerName):
            raise InputError(f"the partitioner is one of {', '.join(get_args(PartitionerName))}, or a function")
        return Cleaning(**options)


def load_batches(
    batches: Iterable[Batch],
    report: ReadReport,
    cleaning: Cleaning,
    weighted: bool,
    partitioner: str | Partitioner,
    budget: Budget,
) -> tuple[Partition, Cleaning, ReadReport]:
    """`report` need be complete only once the batches have been drained."""
    columns = EdgeColumns()
    encoded = encode_batches(columns.taken_from(batches), budget, allows_codes=True)
    write_out_exponents(encoded, budget.comm)
    cleaning = replace(cleaning, undirected=cleaning.undirected or report.undirected)
    partition = build_partition(encoded, columns, cleaning, weighted or report.found_weights, partitioner, budget)
    refuse_two_spellings(partition.placement.directory)
    announce(partition, report)
    return partition, cleaning, report


def announce(partition: Partition, report: ReadReport) -> None:
    for description in report.descriptions:
        monitor.note(description)
    skipped = report.skipped_rows and f"{counted(report.skipped_rows, 'bad row')} skipped"
    read = joined(counted(report.rows, "row"), counted(report.comments, "comment"), skipped)
    ids = "text ids" if partition.placement.directory.holds_text else "integer ids"
    edge = f"{direction(partition.undirected)} {'weighted edge' if partition.weighted else 'edge'}"
    vertices = counted(partition.num_vertices, "vertex")
    monitor.note(f"{read}: {vertices} with {ids}, {counted(partition.num_edges, edge)}")
    if partition.placement.budget.spills:
        partition.placement.budget.announce_spilling()

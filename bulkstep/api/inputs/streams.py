"""The edges in any frame, query or Arrow stream, a batch at a time."""

from collections.abc import Iterator

from bulkstep import monitor
from bulkstep.api.rows.foreign import batches_of, with_ends_in_index
from bulkstep.buffers.batching import batch_slices, regrouped
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.graph.rows import BATCH_EDGES
from bulkstep.io.batches import Batch, ReadReport
from bulkstep.io.descriptions import describe_empty_filter
from bulkstep.io.detection.preview import SAMPLE_ROWS
from bulkstep.io.frames import batches_of_table, layout_of_table
from bulkstep.io.options import ReadOptions
from bulkstep.io.parallel.two_kinds import IntegersAtEnds, question_of_kinds


def table_batches(source: object, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    """Give the edges in a table. Its first rows settle which columns hold them."""
    layout = None
    rows_before = kept = 0
    integers = IntegersAtEnds()
    for table in regrouped(batches_of(with_ends_in_index(source, options.columns or ())), SAMPLE_ROWS):
        if layout is None:
            layout = layout_of_table(table, options)
            report.bipartite, report.undirected = layout.declared.bipartite, layout.declared.undirected
            report.source_columns, report.target_columns = (
                [layout.columns.headings[end[-1]]] for end in layout.columns.ids
            )
        for rows in list(batch_slices(table.select(layout.columns.stored), BATCH_EDGES)) or [slice(0, 0)]:
            for batch in batches_of_table(table[rows], layout, options, rows_before + rows.start):
                if layout.declared.two_kinds and not layout.declared.bipartite:
                    integers.include(batch)
                kept += len(batch[0])
                yield batch
        rows_before += len(table)
    if layout and options.where and rows_before and not kept:
        monitor.note(describe_empty_filter([layout.columns]))
    if layout and integers.are_shared(Comm()):
        raise InputError(question_of_kinds(layout))

"""Handing a command's result over: checking where it will go, then writing or showing it."""

import sys
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from bulkstep import monitor
from bulkstep.api.rows.text import aligned
from bulkstep.commands.display import show_estimates, show_summary
from bulkstep.commands.options import OutputOptions, RunOptions
from bulkstep.commands.safeguards import refuse_checkpoints_inside, refuse_to_overwrite
from bulkstep.defaults import SHOWN_ROWS
from bulkstep.errors import InputError
from bulkstep.wording import counted

if TYPE_CHECKING:
    from bulkstep.api.result import Result
    from bulkstep.api.table import Table
    from bulkstep.comm.group import Comm

_SHOWN_ORDERED_ROWS = 100  # of a path, for example, whose first ten rows would say little


class Delivery(NamedTuple):
    result: "Result"
    rows: "Table"  # those of the output


def check_columns(writing: OutputOptions, columns: Collection[str] | None) -> None:
    """Refuse a name that will be no column of the result, where its columns are known."""
    named = [("--by", writing.by), ("--partition-by", None if writing.then else writing.partition_by)]
    if writing.having:
        from bulkstep.io.values.conditions import parse_condition

        named += [("--having", parse_condition(text, "--having").heading) for text in writing.having]
    for option, name in named:
        if columns and not writing.join and (name or "vertex").lower() not in map(str.lower, ["vertex", *columns]):
            raise InputError(f"{option} takes one of {', '.join(columns)}; not {name!r}")


def check_destinations(
    inputs: Sequence[str],
    tables: Sequence[str],
    running: RunOptions,
    writing: OutputOptions,
    comm: "Comm",
    later: Sequence[str] = (),
) -> None:
    """`tables` are those that the command writes beside its result, and `later` those that it reads after the graph."""
    from bulkstep.bsp.checkpoints.files import prepare_folder
    from bulkstep.io.databases import check_syntax
    from bulkstep.io.output import check_destination
    from bulkstep.io.output.atomic import check_file
    from bulkstep.io.parallel.file_set import find_files

    inputs = [*inputs, *writing.files()]
    outputs = [writing.output, writing.stats, *tables]
    if folder := running.checkpoint:
        refuse_checkpoints_inside(folder, [*inputs, *outputs], comm)
        prepare_folder(folder, running.resume, comm)
    refuse_to_overwrite(inputs, outputs, comm)
    if writing.stats:
        comm.on_first(check_file, writing.stats)
    if writing.output is not None:
        check_destination(writing.output, comm, writing.partition_by)
    for table in tables:
        check_destination(table, comm)
    # These come last, so a mistake in one would otherwise cost the whole run.
    if writing.then is not None:
        comm.on_first(check_syntax, writing.then, "--then")
    if unnamed := [file for file in [*later, *(writing.join or ())] if "=" not in file]:
        find_files(unnamed, comm)


def joined(result: "Result", writing: OutputOptions, encoding: str | None) -> "Result":
    for file in writing.join or ():
        result = result.join(file, writing.join_column, encoding=encoding)
    return result


def finish(result: "Result", writing: OutputOptions, encoding: str | None, top_of_each: int | None = None) -> Delivery:
    """Do the part of the delivery that can go on under the progress line: all but printing.

    `top_of_each` stands for `--top` in a result that has several rows for each value of its first column.
    """
    from bulkstep.api.result import first_rows_of_each

    result = joined(result, writing, encoding)
    with monitor.phase("write"):
        if writing.having:
            result = result.filter(*writing.having)
        if top_of_each is not None:
            result = first_rows_of_each(top_of_each, result)
        rows = result if writing.output is None and writing.then is None else _best_first(result, writing)
        if writing.then is not None:
            rows = rows.then(writing.then)
    if writing.output not in (None, "-"):
        monitor.progress("Writing")
        rows.write(writing.output or "", partition_by=writing.partition_by)
    return Delivery(result, rows)


def deliver(delivery: Delivery, writing: OutputOptions, quiet: bool) -> None:
    """Do the rest, once the progress line has gone."""
    result, rows = delivery
    if writing.output is None:
        try:
            _show(delivery, writing if writing.then is None else OutputOptions())
        except BrokenPipeError:  # A reader such as `head` has enough, but the other ranks wait to write the figures.
            _write_stats(result, writing)
            raise
    elif writing.output == "-":
        rows.write(writing.output)
    if writing.output is not None and result.comm.rank == 0 and not quiet:
        show_summary(result.summary, sys.stderr)
        show_estimates(result.estimates, sys.stderr)
    _write_stats(result, writing)


def _write_stats(result: "Result", writing: OutputOptions) -> None:
    if writing.stats:
        from bulkstep.reports.stats import write_stats

        write_stats(result, writing.stats)


def _best_first(result: "Result", writing: OutputOptions) -> "Table":
    from bulkstep.api.table import Table

    if writing.top is None:
        return result if writing.by is None else result.sort(writing.by)
    best = result.top(writing.top, writing.by)
    return Table(
        best if result.comm.rank == 0 else best[:0], result.comm, budget=result.graph.partition.placement.budget
    )


def _show(delivery: Delivery, writing: OutputOptions) -> None:
    result, rows = delivery
    is_ordered = result.is_ordered or rows is not result
    usual = _SHOWN_ORDERED_ROWS if is_ordered else SHOWN_ROWS
    with monitor.phase("write"):
        best = rows.top(usual if writing.top is None else writing.top, writing.by)
    if result.comm.rank == 0:
        show_summary({"vertices": result.graph.num_vertices, "edges": result.graph.num_edges} | result.summary)
        print()
        print(aligned(best))
        show_estimates(result.estimates)
        if is_ordered and writing.top is None and rows.num_rows > usual:
            print(f"... and {counted(rows.num_rows - usual, 'more row')}; -o writes them all")

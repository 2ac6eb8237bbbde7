"""What every algorithm command does around its algorithm: check, load, run, write."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import bulkstep
from bulkstep import monitor
from bulkstep.api.parameters import check_parameters, check_run_options
from bulkstep.commands.display import show_summary, show_table
from bulkstep.commands.options import GraphOptions, Graphs, OutputOptions, Quiet, Ranks, RunOptions
from bulkstep.commands.safeguards import refuse_checkpoints_inside, refuse_to_overwrite
from bulkstep.commands.session import is_large, session
from bulkstep.errors import InputError

if TYPE_CHECKING:
    from bulkstep.api.result import Result
    from bulkstep.comm.group import Comm


@dataclass
class Job:
    graphs: Graphs
    reading: GraphOptions
    running: RunOptions
    writing: OutputOptions
    ranks: Ranks = None
    quiet: Quiet = False

    def run(
        self,
        algorithm: str,
        columns: Sequence[str] | None,
        reading: dict[str, Any] | None = None,
        prepare: Callable[[], dict[str, Any]] = dict,
        also_reads: Sequence[str] = (),
        **parameters: Any,
    ) -> None:
        """Call the library's function of that name. All that can be checked is, before the graph is read.

        `reading` overrides the user's options for `read_graph`. `prepare` runs on each rank, and gives more parameters.
        """
        check_parameters(**parameters)
        check_run_options(**asdict(self.running))
        keywords = self.reading.keywords() | (reading or {})
        if columns and self.writing.by not in (None, "vertex", *columns):
            raise InputError(f"--by takes one of {', '.join(columns)}; not {self.writing.by!r}")
        with session(self.ranks, self.quiet, is_large(self.graphs)) as comm:
            self._check_destinations([*self.graphs, *keywords["vertices"], *also_reads], comm)
            with comm.agreed():
                parameters |= prepare()
            graph = bulkstep.read_graph(self.graphs, comm=comm, **keywords)
            result = getattr(bulkstep, algorithm)(graph, **parameters, **asdict(self.running))
            monitor.progress("Writing")
            if self.writing.output not in (None, "-"):
                self._write(result)
        if self.writing.output in (None, "-"):  # once the progress line has gone
            self._write(result)
        if self.writing.stats:
            from bulkstep.api.stats import write_stats

            write_stats(result, self.writing.stats)

    def _check_destinations(self, inputs: list[str], comm: "Comm") -> None:
        from bulkstep.bsp.checkpoints.files import prepare_folder
        from bulkstep.io.output import check_destination
        from bulkstep.io.output.atomic import check_file

        output, stats = self.writing.output, self.writing.stats
        if folder := self.running.checkpoint:
            refuse_checkpoints_inside(folder, [*self.graphs, output, stats], comm)
            prepare_folder(folder, self.running.resume, comm)
        refuse_to_overwrite(inputs, [output, stats], comm)
        if stats:
            comm.on_first(check_file, stats)
        if output is not None:
            check_destination(output, comm)

    def _write(self, result: "Result") -> None:
        from bulkstep.io.output import write_table

        output, top, comm = self.writing.output, self.writing.top, result.graph.comm
        if output is not None and top is None:
            result.write(output)
            return
        with monitor.phase("write"):
            best = result.top(10 if top is None else top, self.writing.by)
            if output is not None:
                write_table(best if comm.rank == 0 else best[:0], output, comm)
            elif comm.rank == 0:
                show_summary({"vertices": result.graph.num_vertices, "edges": result.graph.num_edges} | result.summary)
                print()
                show_table(best)

"""What every algorithm command does around its algorithm: check, load, run, write."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from bulkstep.api.catalog import Algorithm, Keywords, Setting
from bulkstep.api.parameters import check_run_options
from bulkstep.commands.delivery import check_columns, check_destinations, deliver, finish, joined
from bulkstep.commands.idle_options import check_mirror
from bulkstep.commands.options import GraphOptions, Graphs, OutputOptions, Quiet, Ranks, RunOptions
from bulkstep.commands.rehearsal import rehearse
from bulkstep.commands.session import is_large, session
from bulkstep.errors import InputError
from bulkstep.io.files.paths import STORE_SUFFIX, listed

if TYPE_CHECKING:
    from bulkstep.api.result import Result


@dataclass
class Task:
    """What a command computes from the graph, and what can be known of that beforehand."""

    compute: Callable[..., "Result"]  # takes the graph, `keywords` and the options of `run`
    keywords: Keywords
    columns: Collection[str] | None = None  # those that the result may have, where they are known
    reading: Mapping[str, Any] = field(default_factory=dict)  # It overrides the user's options for `read_graph`.
    reads: Sequence[str] = ()  # files, other than the graph's
    writes: Sequence[str] = ()  # files, other than the result
    prepare: Callable[[Keywords, Setting], Keywords] | None = None
    later: Sequence[str] = ()  # those of `reads` that are tables about the graph, and so are read after it
    algorithms: Mapping[str, Keywords] = field(default_factory=dict)  # those of the catalog that it runs

    @classmethod
    def of(cls, algorithm: Algorithm, keywords: Keywords) -> "Task":
        algorithm.check(keywords)
        options = algorithm.options_in(keywords)

        def files(use: str) -> list[str]:
            return [str(file) for name in options if options[name].file == use for file in listed(keywords[name])]

        reading = dict(algorithm.reading)
        for option in options.values():
            reading |= option.reading
        columns = None if any(option.names_columns for option in options.values()) else algorithm.columns
        later = files("read later")
        reads, writes = files("read") + later, files("written")
        runs = {algorithm.name: keywords}
        return cls(algorithm.function, keywords, columns, reading, reads, writes, algorithm.prepare, later, runs)


@dataclass
class Job:
    graphs: Graphs = field(default=None, kw_only=True)
    reading: GraphOptions
    running: RunOptions
    writing: OutputOptions
    ranks: Ranks = None
    quiet: Quiet = False

    def run(self, task: Task) -> None:
        """All that can be checked is, before the graph is read."""
        files = self.reading.files(self.graphs)
        check_run_options(**asdict(self.running))
        is_stored = any(file.rstrip("/").endswith(STORE_SUFFIX) for file in files)
        check_columns(self.writing, None if self.reading.attributes or is_stored else task.columns)
        reading = self.reading.keywords() | dict(task.reading)
        check_mirror(reading)
        if task.keywords.get("extend") and self.reading.largest_component:
            raise InputError("--largest-component would drop edges that --extend needs to join the earlier clusters")
        rehearse(task.algorithms, files, reading, self.ranks)
        with session(self.ranks, self.quiet, is_large([*files, *task.later]), self.reading.memory) as comm:
            from bulkstep.api.graph import read_graph

            writing, encoding = self.writing, self.reading.encoding
            inputs = [*files, *reading["vertices"], *task.reads]
            check_destinations(inputs, task.writes, self.running, writing, comm, task.later)
            is_shown = not writing.output and writing.then is None
            joins = partial(joined, writing=writing, encoding=encoding)
            setting = Setting(comm, encoding, writing.top, writing.by, is_shown, writing.having or (), joins)
            keywords = task.prepare(task.keywords, setting) if task.prepare else task.keywords
            graph = read_graph(self.graphs or None, comm=comm, **reading)
            with comm.agreed():
                if reading["mirror"] and not graph.undirected:  # Only now is it known what the file declares.
                    raise InputError("--mirror is only for --undirected")
            top_of_each = None
            if "top" in keywords:  # It is the algorithm's own business, unless other rows are to go first.
                writing = replace(writing, top=None)
                if writing.having and "having" not in keywords:
                    top_of_each, keywords = keywords["top"], keywords | {"top": None}
            result = task.compute(graph, **keywords, **asdict(self.running))
            delivery = finish(result, writing, encoding, top_of_each)
        deliver(delivery, writing, self.quiet)

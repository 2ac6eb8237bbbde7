"""The options that several commands share, each declared once."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, is_dataclass
from typing import Annotated, Any

import typer

from bulkstep.api.catalog import Keywords
from bulkstep.commands.failures import failure_recorded
from bulkstep.defaults import DUPLICATES, PARTITIONER, SELF_LOOPS, Duplicates, Mirror, PartitionerName, SelfLoops
from bulkstep.errors import InputError
from bulkstep.io.options import Format
from bulkstep.io.query import Query


def option(*names: str, help: str, metavar: str | None = None, panel: str | None = None, **settings: Any) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, **settings)


_reading = functools.partial(option, panel="Reading")
_edges = functools.partial(option, panel="Edges")
_running = functools.partial(option, panel="Running")
_output = functools.partial(option, panel="Output")

Graphs = Annotated[
    list[str] | None,
    typer.Argument(metavar="GRAPH...", help="Files, folders of parts, globs, URLs, a stored graph, or - for a pipe."),
]
Ranks = Annotated[int | None, _running(min=1, help="Local ranks to start. Default: one a core, if the input is large.")]
Quiet = Annotated[bool, _running("--quiet", "-q", help="No progress and no load report.")]
NegativeWeights = Annotated[bool, _edges("--negative-weights", help="Allow weights below zero.")]
Memory = Annotated[
    str | None, _running(metavar="SIZE", help="The most that a host's ranks hold, as in 2G. Default: all there is.")
]
Scratch = Annotated[str | None, _running(metavar="DIR", help="Where edges go that do not fit in memory.")]
Stats = Annotated[str | None, _output(metavar="FILE", help="Write times, memory and the summary as JSON.")]


@dataclass
class TableOptions:
    """How to read the rows of a table, whether they are edges or records."""

    sql: Annotated[str | None, _reading(metavar="QUERY", help="Read the rows of this DuckDB query, not files.")] = None
    db: Annotated[
        str | None, _reading(metavar="FILE|URL", help="Run --sql in a DuckDB or SQLite file, or on postgresql://.")
    ] = None
    format: Annotated[
        Format | None, _reading(metavar="NAME", help="Default: by the first bytes, then the extension, else edges.")
    ] = None
    header: Annotated[
        bool | None, _reading("--header/--no-header", help="Whether the first row names the columns.")
    ] = None
    delimiter: Annotated[str | None, _reading(metavar="CHAR", help="What separates the fields. Default: detected.")] = (
        None
    )
    comments: Annotated[str | None, _reading(metavar="CHARS", help="What starts a comment. Default: # or %.")] = None
    encoding: Annotated[str | None, _reading(metavar="NAME", help="For text that is not UTF-8, such as cp1252.")] = None
    skip_bad_rows: Annotated[bool, _reading("--skip-bad-rows", help="Count bad rows and go on.")] = False
    sheet: Annotated[str | None, _reading(metavar="NAME", help="A workbook's sheet, by name or position.")] = None
    where: Annotated[
        list[str] | None, _reading(metavar="'COLUMN OP VALUE'", help="Keep the rows that pass: = != < <= > >= or ~.")
    ] = None
    missing: Annotated[
        list[str] | None, _reading(metavar="WORD", help="A word that stands for no id or value; '' is an empty cell.")
    ] = None
    keep_word: Annotated[
        list[str] | None, _reading(metavar="WORD", help="A word such as NULL that is a real id or value here.")
    ] = None

    def files(self, given: list[str] | None) -> list[str]:
        """Return the files that the input comes from, as far as a query shows them."""
        query = Query.of(self.sql, self.db, has_files=bool(given))
        return query.files() if query else given or []

    def keywords(self) -> Keywords:
        return asdict(self) | {name: getattr(self, name) or () for name in ("where", "missing", "keep_word")}


@dataclass
class GraphOptions(TableOptions):
    """They become the keywords of `read_graph`."""

    columns: Annotated[
        str | None, _reading(metavar="A,B", help="The two ends, by name or position. A+B is one id.")
    ] = None
    bipartite: Annotated[bool, _reading("--bipartite", help="Keep the two columns' ids apart.")] = False
    vertices: Annotated[
        list[str] | None, _reading(metavar="FILE", help="More vertices. NAME=FILE makes ids NAME:ID.")
    ] = None
    vertex_column: Annotated[str | None, _reading(metavar="COLUMN", help="The column of ids in --vertices.")] = None
    attributes: Annotated[
        str | None, _reading(metavar="A,B|all", help="Columns of --vertices to put beside the result.")
    ] = None

    undirected: Annotated[bool, _edges("--undirected", help="Every edge counts both ways.")] = False
    directed: Annotated[bool, _edges("--directed", help="Overrule a file that says it is undirected.")] = False
    reverse: Annotated[bool, _edges("--reverse", help="Turn every edge round.")] = False
    weighted: Annotated[bool, _edges("--weighted", help="Use the column named weight, else the third.")] = False
    weight: Annotated[str | None, _edges(metavar="COLUMN", help="Use this column as the weight.")] = None
    min_weight: Annotated[float | None, _edges(help="Drop lighter edges, but not their vertices.")] = None
    mirror: Annotated[
        Mirror | None, _edges(help="How --undirected merges the weights of a pair that is listed both ways.")
    ] = None
    duplicates: Annotated[Duplicates, _edges(help="Whether a repeated row is one more edge.")] = DUPLICATES
    self_loops: Annotated[SelfLoops, _edges(help="What becomes of loops. add gives each vertex one more.")] = SELF_LOOPS
    edge_columns: Annotated[
        str | None, _edges(metavar="A,B", help="Keep these for run or import. NAME=COLUMN renames one.")
    ] = None
    largest_component: Annotated[
        bool, _edges("--largest-component", help="Keep only the largest component, ignoring direction.")
    ] = False

    partitioner: Annotated[
        PartitionerName, _running(help="Which rank owns each vertex. It never changes the answer.")
    ] = PARTITIONER
    memory: Memory = None
    scratch: Scratch = None

    def keywords(self) -> Keywords:
        if self.vertex_column is not None and not self.vertices:
            raise InputError("--vertex-column is only for --vertices")
        columns = None if self.columns is None else tuple(name.strip() for name in self.columns.split(","))
        if columns and len(columns) != 2:
            raise InputError(f"--columns takes the two ends of an edge, as in source,target; not {self.columns!r}")
        if self.reverse and self.undirected:
            raise InputError("--reverse and --undirected rule each other out")
        lists = {"vertices": self.vertices or ()}
        lists["edge_columns"] = [name.strip() for name in self.edge_columns.split(",")] if self.edge_columns else ()
        return super().keywords() | lists | {"columns": columns}


@dataclass
class RunOptions:
    """They become the keywords of `run`."""

    max_supersteps: Annotated[int | None, _running(min=1, help="Fail if still unfinished after so many.")] = None
    checkpoint: Annotated[str | None, _running(metavar="DIR", help="Save the run here as it goes.")] = None
    checkpoint_every: Annotated[
        int | None, _running(min=1, metavar="N", help="Supersteps between checkpoints. Default: every five minutes.")
    ] = None
    resume: Annotated[bool, _running("--resume", help="Go on from the newest checkpoint, if there is one.")] = False


@dataclass
class OutputOptions:
    output: Annotated[
        str | None,
        _output("--output", "-o", metavar="PATH", help=".csv, .tsv, .parquet, .xlsx, - for standard output, or DIR/."),
    ] = None
    top: Annotated[int | None, _output(min=0, metavar="K", help="Only the K best rows, best first.")] = None
    by: Annotated[str | None, _output(metavar="COLUMN", help="Sort by this column, best first.")] = None
    join: Annotated[
        list[str] | None, _output(metavar="FILE", help="Put a table's columns beside the result; repeatable.")
    ] = None
    join_column: Annotated[str | None, _output(metavar="COLUMN", help="The column of ids in --join.")] = None
    having: Annotated[
        list[str] | None,
        _output(metavar="'COLUMN OP VALUE'", help="Keep the result's rows that pass, as --where does."),
    ] = None
    then: Annotated[str | None, _output(metavar="QUERY", help="Give this DuckDB query on the table result.")] = None
    partition_by: Annotated[
        str | None, _output(metavar="COLUMN", help="With -o DIR/, a key=value folder for each value.")
    ] = None
    stats: Stats = None

    def __post_init__(self) -> None:
        if self.join_column is not None and not self.join:
            raise InputError("--join-column is only for --join")
        if self.partition_by is not None and self.output is None:
            raise InputError("--partition-by is only for -o FOLDER/")

    def files(self) -> list[str]:
        """Return the files that are read on the way out."""
        return [*(self.join or ()), *Query(self.then or "").files()]


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take dataclasses of options, like those above, as parameters. typer sees their fields."""

    def called(function: Callable[..., object], values: dict[str, object]) -> object:
        parameters = inspect.signature(function).parameters.values()
        return function(
            **{p.name: called(p.annotation, values) if _is_group(p) else values[p.name] for p in parameters}
        )

    def flat_command(**values: object) -> None:
        with failure_recorded(values):
            called(command, values)

    functools.update_wrapper(flat_command, command)
    vars(flat_command)["__signature__"] = inspect.Signature(_flattened(command))
    flat_command.__annotations__ = {parameter.name: parameter.annotation for parameter in _flattened(command)}
    return flat_command


@functools.cache  # Most commands share their groups.
def _flattened(function: Callable[..., object]) -> list[inspect.Parameter]:
    return [
        leaf
        for parameter in inspect.signature(function).parameters.values()
        for leaf in (
            _flattened(parameter.annotation)
            if _is_group(parameter)
            else [parameter.replace(kind=parameter.KEYWORD_ONLY)]
        )
    ]


def _is_group(parameter: inspect.Parameter) -> bool:
    return isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation)

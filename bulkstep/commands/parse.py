"""`bulkstep parse`: GraphChi's parsers toolkit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from bulkstep.commands.help import command_help
from bulkstep.commands.options import Quiet, with_option_groups
from bulkstep.commands.repeats import OnceOnlyCommand
from bulkstep.commands.session import session
from bulkstep.defaults import MIN_WORD_BYTES, SUMMED_COLUMN
from bulkstep.errors import InputError

if TYPE_CHECKING:
    from typer._click import Context

app = typer.Typer(
    help="Turn raw text into numbered edge lists, as GraphChi's parsers do. Its flags work too: --single_domain=1.",
    no_args_is_help=True,
)

Files = Annotated[
    list[str] | None,
    typer.Argument(metavar="FILE...", help="Each FILE gives FILE.out; - reads and writes the standard streams."),
]
FileList = Annotated[
    str | None,
    typer.Option("--file-list", "--file", metavar="FILE", help="Names the inputs, and starts the maps' names."),
]
OutputDir = Annotated[str | None, typer.Option("--output-dir", "-o", metavar="DIR", help="Put every output here.")]
SingleDomain = Annotated[bool, typer.Option("--single-domain", help="Number both ends in one range.")]
Binary = Annotated[bool, typer.Option("--binary", help="Edges have no value.")]
IgnoreRest = Annotated[bool, typer.Option("--ignore-rest-of-line", help="Keep only an edge's first value.")]


class _GraphChiSpellings(OnceOnlyCommand):
    """A command that reads `--single_domain=1` as `--single-domain`, and `--single_domain=0` as nothing."""

    def parse_args(self, ctx: "Context", args: list[str]) -> list[str]:
        switches = {name for option in self.params if getattr(option, "is_flag", False) for name in option.opts}
        end = args.index("--") if "--" in args else len(args)
        respelled = []
        for argument in args[:end]:
            name, equals, value = argument.partition("=")
            name = name.replace("_", "-") if name.startswith("--") else name
            if name in switches and value in ("0", "1"):
                respelled += [name] * int(value)
            else:
                respelled.append(name + equals + value)
        return super().parse_args(ctx, respelled + args[end:])


@dataclass
class Inputs:
    """The options that every parser has."""

    files: Files = None
    file_list: FileList = None
    csv: Annotated[bool, typer.Option("--csv", help="Commas separate the fields. Default for *.csv.")] = False
    tsv: Annotated[bool, typer.Option("--tsv", help="Tabs separate the fields. Default for *.tsv.")] = False
    delimiter: Annotated[str | None, typer.Option(help="Another separator. Default: runs of blanks.")] = None
    encoding: Annotated[str | None, typer.Option(help="For text that is not UTF-8, such as cp1252.")] = None
    lines: Annotated[int, typer.Option(min=0, help="Read only so many lines of each file; 0 is all.")] = 0
    skip_bad_rows: Annotated[bool, typer.Option("--skip-bad-rows", help="Count bad rows and go on.")] = False
    quiet: Quiet = False
    training: Annotated[str | None, typer.Option(hidden=True)] = None
    debug: Annotated[int, typer.Option(hidden=True)] = 0  # GraphChi's scripts pass these two
    ncpus: Annotated[int, typer.Option(hidden=True)] = 1

    def run(self, parser: Callable[..., object], **own_options: object) -> None:
        if self.csv + self.tsv + bool(self.delimiter) > 1:
            raise InputError("give only one of --csv, --tsv and --delimiter")
        with session(None, self.quiet):
            parser(
                [*(self.files or []), *([self.training] if self.training and not self.file_list else [])],
                file_list=self.file_list,
                delimiter="," if self.csv else "\t" if self.tsv else self.delimiter,
                encoding=self.encoding,
                lines=self.lines,
                skip_bad_rows=self.skip_bad_rows,
                **own_options,
            )


def _command(help: str) -> Callable[[Callable[..., None]], object]:
    return lambda function: app.command(cls=_GraphChiSpellings, help=help)(with_option_groups(function))


@_command(
    help=command_help(
        "Give the names in `from to value` rows consecutive ids, with maps and a MatrixMarket header.",
        "parse ids calls.txt --single-domain",
    )
)
def ids(
    inputs: Inputs,
    output_dir: OutputDir = None,
    single_domain: SingleDomain = False,
    binary: Binary = False,
    has_header_titles: Annotated[bool, typer.Option("--has-header-titles", help="Skip the first row.")] = False,
    ignore_rest_of_line: IgnoreRest = False,
) -> None:
    from bulkstep.parsers import parse_ids

    inputs.run(
        parse_ids,
        output_dir=output_dir,
        single_domain=single_domain,
        binary=binary,
        has_header_titles=has_header_titles,
        ignore_rest_of_line=ignore_rest_of_line,
    )


@_command(help=command_help("Turn `source count target...` rows into numbered edges.", "parse adj friends.adj"))
def adj(
    inputs: Inputs,
    output_dir: OutputDir = None,
    single_domain: SingleDomain = False,
    binary: Annotated[bool, typer.Option("--binary", hidden=True)] = False,  # its edges never have a value
) -> None:
    from bulkstep.parsers import parse_adjacency

    inputs.run(parse_adjacency, output_dir=output_dir, single_domain=single_domain)


@_command(
    help=command_help(
        "Turn documents, one a line, into `document word count` rows for a topic model.",
        "parse tokens documents.txt --min-threshold 2",
    )
)
def tokens(
    inputs: Inputs,
    output_dir: OutputDir = None,
    min_threshold: Annotated[int, typer.Option(help="The least count in one document that is written.")] = 1,
    max_threshold: Annotated[int | None, typer.Option(help="The greatest.")] = None,
    min_length: Annotated[int, typer.Option(help="Drop words of fewer bytes.")] = MIN_WORD_BYTES,
) -> None:
    from bulkstep.parsers import parse_tokens

    inputs.run(
        parse_tokens,
        output_dir=output_dir,
        min_threshold=min_threshold,
        max_threshold=max_threshold,
        min_length=min_length,
    )


@_command(
    help=command_help(
        "Turn tweets into `author target time type` rows: type 1 is a mention, 2 a retweet.", "parse twitter tweets.txt"
    )
)
def twitter(inputs: Inputs, output_dir: OutputDir = None) -> None:
    from bulkstep.parsers import parse_tweets

    inputs.run(parse_tweets, output_dir=output_dir)


@_command(
    help=command_help(
        "Sum a column over adjacent rows that have the same two ends.", "parse aggregate sorted-calls.txt --column 3"
    )
)
def aggregate(
    inputs: Inputs,
    output_dir: OutputDir = None,
    column: Annotated[int, typer.Option("--column", "--col", help="The column to sum, from 1.")] = SUMMED_COLUMN,
    bipartite: Annotated[
        bool | None,
        typer.Option("--bipartite/--single-domain", help="How the ends were numbered. Default: as the header says."),
    ] = None,
) -> None:
    from bulkstep.parsers import aggregate_edges

    inputs.run(aggregate_edges, output_dir=output_dir, column=column, bipartite=bipartite)


@_command(
    help=command_help(
        "Give the addresses in `A.B.C.D A.B.C.D value` rows consecutive ids.", "parse ips flows.txt --binary"
    )
)
def ips(
    inputs: Inputs, output_dir: OutputDir = None, binary: Binary = False, ignore_rest_of_line: IgnoreRest = False
) -> None:
    from bulkstep.parsers import parse_ips

    inputs.run(parse_ips, output_dir=output_dir, binary=binary, ignore_rest_of_line=ignore_rest_of_line)


@_command(
    help=command_help("Print `value count` for the numbers in a file, which has one a line.", "parse count degrees.txt")
)
def count(inputs: Inputs) -> None:
    from bulkstep.parsers.count import print_counts

    inputs.run(print_counts)

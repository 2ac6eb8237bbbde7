"""How an algorithm declares an option, and the options that several share. It imports nothing heavy."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, cast

from bulkstep.errors import InputError
from bulkstep.io.files.paths import Location, refuse_url
from bulkstep.wording import flag

Keywords = dict[str, Any]  # They are passed on with `**`, and each has the type that its parameter declares.

ROWS_OF_ITS_OWN = "{} gives rows of its own, not one for each vertex: run it as its own command"


class Rule(NamedTuple):
    """The valid values of an option."""

    allows: Callable[[Any], bool]
    wording: str  # It completes "--option must be".

    def check(self, keyword: str, value: object) -> None:
        """None always passes, since it means that the option was not given."""
        try:
            is_valid = value is None or self.allows(value)
        except (TypeError, ValueError):
            is_valid = False
        if not is_valid:
            raise InputError(f"{flag(keyword)} must be {self.wording}, not {value!r}")


class Condition(NamedTuple):
    """What an algorithm's keywords must be for one of its options to do something."""

    holds: Callable[[Keywords], bool]
    wording: str  # It completes "--option is only for".


@dataclass(frozen=True)
class Option:
    """It makes a keyword of an algorithm's function an option of its command: `Annotated[float, Option("Help.")]`."""

    help: str
    rule: Rule | None = None  # A `Literal` type needs none.
    metavar: str | None = None
    typed: Any = None  # the type on the command line, where it is narrower than the keyword's
    shown_default: str | None = None  # for the help, where the keyword's default of None stands for another value
    file: Literal["read", "read later", "written"] | None = None  # The command then keeps outputs off its inputs.
    reading: Mapping[str, object] = field(default_factory=dict)  # what the command then passes to `read_graph`
    names_columns: bool = False  # With it, the columns are not the algorithm's usual ones.
    adds_vertices: bool = False  # With it, the rows no longer line up with those of another algorithm.
    only_for: Condition | None = None  # Elsewhere it would do nothing, and so is refused.
    weighs: str | None = None  # what it does with the weights, which it turns on; it completes "add --option to"
    example: object = None  # for an option that must be given: its value in the example of the library's help


def whole_number(least: int, most: int | None = None) -> Rule:
    wording = f"a whole number, {least} or more" if most is None else f"a whole number from {least} to {most:,}"
    return Rule(lambda value: value % 1 == 0 and value >= least and (most is None or value <= most), wording)


POSITIVE = Rule(lambda value: value > 0, "above 0")
MAX_SHARED = whole_number(1)
DAMPING_OPTION = Option(
    "The chance that the walk follows an edge.", Rule(lambda value: 0 <= value < 1, "at least 0 and below 1")
)

Name = int | str
Query = Name | Iterable[Name] | Mapping[Name, float] | Mapping[int, float] | Mapping[str, float]

EPSILON_OPTION = Option("Stop when one update changes the scores by less than this, in all.", POSITIVE)
Epsilon = Annotated[float, EPSILON_OPTION]
SpectralEpsilon = Annotated[
    float,
    Option(
        "Stop when one update changes no score by this share of the largest.",
        Rule(lambda value: 1e-13 <= value < 1, "below 1, and at least 1e-13 so that rounding lets it stop"),
    ),
]
VALID_SEED = Rule(whole_number(0, 2**63 - 1).allows, "a whole number from 0 to 2^63 - 1")
SEED_OPTION = Option("The same seed gives the same result.", VALID_SEED)
Seed = Annotated[int, SEED_OPTION]
SAMPLES_OPTION = Option("Search from this many vertices of each component. More are more precise.", whole_number(2))
Samples = Annotated[int, SAMPLES_OPTION]
Lengths = Annotated[
    bool,
    Option(
        "Read the weights, and take them as the edges' lengths.",
        reading={"weighted": True, "keep_lightest": True},
        weighs="take them as lengths",
    ),
]
Sources = Annotated[
    Name | Iterable[Name] | None,
    Option(
        "A vertex to start from. Repeat it to measure from the nearest of several.",
        metavar="ID",
        typed=list[str],
        example="a",
    ),
]
SourceTable = Annotated[
    object, Option("A table of vertices to start from.", metavar="FILE", typed=str, file="read later")
]
SourceColumn = Annotated[
    str | None,
    Option(
        "The column of ids in --sources.",
        metavar="COLUMN",
        only_for=Condition(lambda keywords: keywords["sources"] is not None, "--sources"),
    ),
]
PREVIOUS = Option("An earlier result, whose labels are to last.", metavar="RESULT", typed=str, file="read later")
WITH_PREVIOUS = Condition(lambda keywords: keywords["previous"] is not None, "--previous")
CHANGES = Option(
    "Also write the earlier labels that have changed.",
    metavar="FILE",
    typed=str,
    file="written",
    only_for=WITH_PREVIOUS,
)
Changes = Annotated[Location | None, CHANGES]
Paths = Annotated[bool, Option("Add the column via.")]
Target = Annotated[
    Name | None, Option("Give only one shortest path to this vertex, in order.", metavar="ID", typed=str)
]
Clusters = Annotated[
    Location | None,
    Option("Also write a table with a row for each cluster.", metavar="PATH", typed=str, file="written"),
]


class RunKeywords(TypedDict, total=False):
    """The keywords of `run` that every algorithm takes too."""

    interpreted: bool
    max_supersteps: int | None
    checkpoint: Location | None
    checkpoint_every: int | None
    resume: bool
    progress: bool | None


def items_of(given: Iterable[object] | str) -> list[str]:
    """Return the items of a list, or of text with commas between them as on the command line."""
    if isinstance(given, str):
        return [item.strip() for item in given.split(",") if item.strip()]
    return list(map(str, given))


def names_in(given: Name | Iterable[Name] | None) -> list[Name]:
    """Return as a list what may be one name, several or none."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def check_sources(search: str, keywords: Keywords) -> None:
    if keywords["source"] is None and keywords["sources"] is None:
        raise InputError(f"{search} needs --source ID, or --sources FILE")


def take_run_keywords(keywords: dict[str, object]) -> RunKeywords:
    """Remove the keywords of `run` from some others, and return them."""
    return cast(RunKeywords, {name: keywords.pop(name) for name in keywords.keys() & RunKeywords.__annotations__})


def for_stage(options: RunKeywords, stage: str) -> RunKeywords:
    """Return the options for one of an algorithm's several runs. Each keeps its checkpoints in a folder of its own."""
    folder = options.get("checkpoint")
    return options | {"checkpoint": Path(folder) / stage} if folder else options


def check_run_options(
    max_supersteps: int | None, checkpoint: Location | None, checkpoint_every: int | None, resume: bool
) -> None:
    Rule(lambda value: value >= 1, "at least 1").check("max_supersteps", max_supersteps)
    Rule(whole_number(1).allows, "a whole number of supersteps, at least 1").check("checkpoint_every", checkpoint_every)
    if not checkpoint and (resume or checkpoint_every is not None or checkpoint is not None):
        raise InputError("--checkpoint needs a folder's name, and --resume and --checkpoint-every need --checkpoint")
    if checkpoint:
        refuse_url(checkpoint, "checkpoints")

"""Refusing the common options where they would do nothing, such as weights that nothing in the command uses."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from bulkstep.api.catalog import Keywords, catalog
from bulkstep.commands.options import GraphOptions
from bulkstep.errors import InputError
from bulkstep.wording import flag

if TYPE_CHECKING:
    from bulkstep.bsp.program import VertexProgram


def check_mirror(reading: Keywords) -> None:
    """`reading` has the keywords of `read_graph`, after the command has turned on the weights that it needs."""
    reads_weights = reading["weighted"] or reading["weight"] is not None or reading.get("weights_if_any")
    if reading["mirror"] and not reads_weights:
        raise InputError("--mirror is only for weights: add --weighted or --weight COLUMN, or leave it out")


def refuse_weights(reading: GraphOptions, user: str, other_ways: str = "") -> None:
    """Call it where `user` has no use for weights. `--min-weight` has one, whatever runs afterwards."""
    if (reading.weighted or reading.weight is not None) and reading.min_weight is None:
        given = "--weighted" if reading.weight is None else "--weight"
        raise InputError(f"{user} would ignore the weights. Leave out {given}{other_ways}")


def refuse_edge_columns(reading: GraphOptions, user: str) -> None:
    """No built-in algorithm reads them. `--undirected` does, to tell which rows are one edge."""
    if reading.edge_columns and not reading.undirected:
        raise InputError(
            f"{user} would ignore --edge-columns, which keeps columns for `run` and `import`. "
            "Leave it out; --columns names the two ends, and --weight the weights"
        )


def check_algorithms(reading: GraphOptions, shares: Mapping[str, Keywords]) -> None:
    """The message offers each option that would put the weights to use."""
    refuse_edge_columns(reading, " and ".join(shares))
    if any(catalog()[name].uses_weights(keywords) for name, keywords in shares.items()):
        return
    parameters = {keyword: each for name in shares for keyword, each in catalog()[name].parameters.items()}
    uses = {keyword: each.option.weighs for keyword, each in parameters.items() if each.option.weighs}
    other_ways = "".join(f", or add {flag(keyword)} to {use}" for keyword, use in uses.items())
    refuse_weights(reading, " and ".join(shares), other_ways)


def check_program(reading: GraphOptions, program: "VertexProgram") -> None:
    """Only compiled code is known to use no more than it names, so a program for whole partitions always passes."""
    from bulkstep.bsp.blueprint import Blueprint

    blueprint = Blueprint(program)
    names = [*blueprint.mentions, *program.edge_state]
    if not (blueprint.per_partition or blueprint.has_along_edge or any("weight" in name for name in names)):
        refuse_weights(reading, blueprint.name, ", or read them in along_edge or as vertex.out_weights")

"""Refusing an option that is given twice. Left to itself, typer keeps the last value and drops the others."""

from collections import Counter
from typing import TYPE_CHECKING

import typer
from typer.core import TyperCommand

from bulkstep.commands.help import SectionedCommand
from bulkstep.errors import InputError

if TYPE_CHECKING:
    from typer._click import Context


class OnceOnlyCommand(SectionedCommand):
    """A command on which only the options that take a list may be repeated."""

    def parse_args(self, ctx: "Context", args: list[str]) -> list[str]:
        _, _, occurrences = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(occurrences).items():
            if count == 1 or option.multiple or ctx.resilient_parsing:  # The shell completes faulty lines too.
                continue
            if not getattr(option, "is_flag", False):
                raise InputError(f"{option.opts[0]} takes one value, but was given {count} times")
            if {*option.opts} & {*args} and {*option.secondary_opts} & {*args}:
                raise InputError(f"give either {option.opts[0]} or {option.secondary_opts[0]}, not both")
        return super().parse_args(ctx, args)


def refuse_repeated_options(app: typer.Typer) -> None:
    """Apply the rule to all of the app's commands. One with a class of its own derives that from OnceOnlyCommand."""
    for command in app.registered_commands:
        if command.cls in (None, TyperCommand):
            command.cls = OnceOnlyCommand
    for group in app.registered_groups:
        if group.typer_instance:
            refuse_repeated_options(group.typer_instance)

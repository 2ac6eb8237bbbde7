"""The text of `--help`: plain, in titled sections, with the commands above the options."""

import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from typer.core import TyperArgument, TyperCommand, TyperGroup

from bulkstep.commands.plain_values import pass_plain_values

if TYPE_CHECKING:
    from typer._click import Context, HelpFormatter, Parameter

_WIDTH = 78
_UNWRAPPED = "\b\n"  # typer keeps the line breaks of a paragraph that starts with this.
_PLACEHOLDERS = {"int": "N", "float": "NUMBER", "str": "TEXT"}


def command_help(summary: str, example: str, columns: Mapping[str, str] | None = None) -> str:
    """Compose a command's help from what it does, an example without the leading `bulkstep`, and its columns."""
    paragraphs = [summary]
    if columns:
        width = max(map(len, columns))
        listing = (_hanging(f"  {name:{width}}  ", meaning) for name, meaning in columns.items())
        paragraphs.append(_UNWRAPPED + "\n".join(["Columns:", *listing]))
    paragraphs.append(f"{_UNWRAPPED}Example:\n  bulkstep {example}")
    return "\n\n".join(paragraphs)


def listing(title: str, lines: Iterable[str]) -> str:
    """Compose a paragraph of help whose lines stay apart."""
    return _UNWRAPPED + "\n".join([f"{title}:", *(f"  {line}" for line in lines)])


def _hanging(start: str, text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=start, subsequent_indent=" " * len(start))


class SectionedCommand(TyperCommand):
    """A command whose options are listed under their panels' titles, without the names of Python's types."""

    def parse_args(self, ctx: "Context", args: list[str]) -> list[str]:
        pass_plain_values(self, ctx)
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: "Context") -> list[str]:
        arguments = [each for each in self.params if isinstance(each, TyperArgument)]
        return [*(f"{each.metavar}" if each.required else f"[{each.metavar}]" for each in arguments), "[OPTIONS]"]

    def format_options(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        _write_sections(formatter, _parameter_rows(self.get_params(ctx), ctx))


class SectionedGroup(TyperGroup):
    """A group that lists its commands first, under their panels' titles."""

    def parse_args(self, ctx: "Context", args: list[str]) -> list[str]:
        pass_plain_values(self, ctx)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        commands = [
            (_panel(command, "Commands"), name, (command.help or "").partition("\n\n")[0])
            for name, command in self.commands.items()
        ]
        _write_sections(formatter, [*commands, *_parameter_rows(self.get_params(ctx), ctx)])


def _parameter_rows(parameters: Iterable["Parameter"], ctx: "Context") -> list[tuple[str, str, str]]:
    rows = []
    for parameter in parameters:
        if isinstance(parameter, TyperArgument):
            rows.append(("Arguments", parameter.metavar or "", parameter.help or ""))
        elif record := parameter.get_help_record(ctx):
            spelling, text = record
            text = re.sub(r"\s*\[x>=\d+\]$", "", text)  # A count's lower bound goes without saying.
            text = re.sub(r"\[default: \((.*)\)\]$", r"[default: \1]", text)
            rows.append((_panel(parameter, "Options"), re.sub(r"<([^>]*)>", _placeholder, spelling), text))
    return sorted(rows, key=lambda row: (row[0] != "Arguments", row[0] != "Options"))


def _placeholder(typed: re.Match[str]) -> str:
    """Turn typer's `<int range>` into `N`, and its `<keep|drop>` into `keep|drop`."""
    return _PLACEHOLDERS.get(typed[1].removesuffix(" range"), typed[1])


def _panel(item: object, otherwise: str) -> str:
    title = getattr(item, "rich_help_panel", None)
    return title if isinstance(title, str) else otherwise


def _write_sections(formatter: "HelpFormatter", rows: list[tuple[str, str, str]]) -> None:
    """Each row is a section's title, a term and its meaning."""
    for title in dict.fromkeys(row[0] for row in rows):
        with formatter.section(title):
            formatter.write_dl([(term, meaning) for section, term, meaning in rows if section == title])

"""Sparing typer the values that need no validator: defaults, text, and counts that are within their bounds.

typer validates with pydantic, which takes a tenth of a second to load, in the first process and again in every rank.
It has no hook for this, so a method of each parameter is replaced, and pyproject.toml bounds its version.
"""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, get_args, get_type_hints

if TYPE_CHECKING:
    from typer._click import Command, Context, Parameter


def pass_plain_values(command: "Command", ctx: "Context") -> None:
    declarations = get_type_hints(command.callback, include_extras=True) if command.callback else {}
    for parameter in command.get_params(ctx):
        vars(parameter)["process_value"] = _processor(parameter, *get_args(declarations.get(str(parameter.name))))


def _processor(parameter: "Parameter", hint: object = None, option: Any = None) -> Callable[["Context", Any], object]:
    def process(ctx: "Context", value: Any) -> object:
        if (value is parameter.default and not parameter.required) or (value and hint in (str, str | None)):
            plain = value
        elif value and hint in (list[str], list[str] | None):
            plain = list(value)
        elif hint in (int, int | None) and _is_count(str(value), option):
            plain = int(value)
        else:
            return type(parameter).process_value(parameter, ctx, value)
        return parameter.callback(ctx, parameter, plain) if parameter.callback else plain

    return process


def _is_count(text: str, option: Any) -> bool:
    return bool(re.fullmatch("[0-9]{1,18}", text)) and (option.min or 0) <= int(text) and option.max is None

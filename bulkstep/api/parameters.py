"""The valid values of the algorithms' parameters. The command checks them too, before it loads anything."""

from collections.abc import Callable
from typing import Any, get_args

from bulkstep.defaults import Dangling, Method
from bulkstep.errors import InputError
from bulkstep.wording import flag

_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "damping": (lambda value: 0 <= value < 1, "at least 0 and below 1"),
    "restart": (lambda value: 0 <= 1 - value < 1, "above 0 and at most 1"),
    "epsilon": (lambda value: value > 0, "above 0"),
    "iterations": (lambda value: value >= 0 and value % 1 == 0, "a whole number, 0 or more"),
    "sketches": (lambda value: 1 <= value <= 4096 and value % 1 == 0, "a whole number from 1 to 4096"),
    "seed": (lambda value: 0 <= value < 1 << 63 and value % 1 == 0, "a whole number from 0 to 2^63 - 1"),
    "dangling": (lambda value: value in get_args(Dangling), " or ".join(get_args(Dangling))),
    "method": (lambda value: value in get_args(Method), " or ".join(get_args(Method))),
    "max_supersteps": (lambda value: value >= 1, "at least 1"),
    "checkpoint_every": (lambda value: value >= 1 and value % 1 == 0, "a whole number of supersteps, at least 1"),
}


def check_parameters(**parameters: Any) -> None:
    """Those that are None, or have no rule, pass."""
    for name in sorted(parameters.keys() & _RULES.keys()):
        is_valid, wanted = _RULES[name]
        if parameters[name] is not None and not is_valid(parameters[name]):
            raise InputError(f"{flag(name)} must be {wanted}, not {parameters[name]!r}")
    if parameters.get("damping") is not None and parameters.get("restart") is not None:
        raise InputError("give --damping or --restart, not both: --restart R means --damping 1-R")


def check_run_options(max_supersteps: int | None, checkpoint: Any, checkpoint_every: int | None, resume: bool) -> None:
    check_parameters(max_supersteps=max_supersteps, checkpoint_every=checkpoint_every)
    if not checkpoint and (resume or checkpoint_every is not None or checkpoint is not None):
        raise InputError("--checkpoint needs a folder's name, and --resume and --checkpoint-every need --checkpoint")

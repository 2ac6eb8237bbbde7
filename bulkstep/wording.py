"""The phrases that messages share."""

import shlex
from collections.abc import Mapping


def flag(keyword: str) -> str:
    """The command's option for a library keyword."""
    return "--" + keyword.replace("_", "-")


def counted(count: int, noun: str) -> str:
    plural = "vertices" if noun == "vertex" else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def and_more(first: object, others: int) -> str:
    return f"{first} and {others:,} more" if others > 0 else str(first)


def joined(*phrases: object) -> str:
    """With commas, leaving out those that are false: `joined("directed", is_weighted and "weighted")`."""
    return ", ".join(str(phrase) for phrase in phrases if phrase)


def remark(text: str) -> str:
    """In brackets, to follow a phrase; or nothing, if there is no text."""
    return f" ({text})" if text else ""


def caveat(estimates: Mapping[str, str]) -> str:
    """Say what the inexact columns are, as in `radius is a lower bound`."""
    return ", and ".join(f"{column} is {kind}" for column, kind in estimates.items())


def direction(undirected: bool) -> str:
    return "undirected" if undirected else "directed"


def quoted(text: str) -> str:
    """A user's text, short and free of control codes."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def to_type(text: str) -> str:
    """A user's text as an option's value, quoted if the shell needs that or if its end would pass for punctuation."""
    return f"'{text}'" if shlex.quote(text) == text and text[-1] in ".,:" else shlex.quote(text)


def printable(text: str) -> str:
    """With control characters spelled out, so that an id cannot move the cursor or recolour the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)

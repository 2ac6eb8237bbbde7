"""What can be told from the text of a query, in the dialect that PostgreSQL and DuckDB share."""

import re
from collections.abc import Iterator
from itertools import accumulate, takewhile
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\s+ | --[^\n]* | /\*.*?\*/
    | (?P<needed> [eE]'(?:[^'\\]|\\.|'')*' | (?:'[^']*')+ | (?:"[^"]*")+ | (?P<tag>\$\w*\$).*?(?P=tag) | \w[\w$.]* | . )
    """,
    re.DOTALL | re.VERBOSE,
)
_CLAUSES = ("copy", "select", "from", "join", "where", "by", "having", ";")


class Read(NamedTuple):
    """A place where a query may read files: a call, or a name that stands for a table."""

    function: str | None
    arguments: str  # as they were written
    paths: tuple[str, ...]


def without_ending(sql: str) -> str:
    """Cut off the last semicolons and comments."""
    return sql[: max((token.end() for token in _tokens(sql) if token[0] != ";"), default=0)]


def reads_in(sql: str) -> Iterator[Read]:
    tokens = _tokens(sql)
    words = [token[0].lower() for token in tokens]
    clauses = [""]  # that of each bracket that is open
    for place, word in enumerate(words):
        if word in ("(", "["):
            clauses.append("")
        elif word in (")", "]"):
            clauses = clauses[:-1] or [""]
        elif word in _CLAUSES:  # `copy` reads a file in the types of its table, and so guesses nothing.
            clauses[-1] = "" if (clauses[-1], word) == ("copy", "from") else word
        elif clauses[-1] in ("from", "join") and words[place - 1] in (clauses[-1], ","):
            if words[place + 1 : place + 2] == ["("]:
                yield _call(word, tokens[place + 1 :])
            else:
                path = _unquoted(tokens[place][0])
                yield Read(None, in_quotes(path), (path,))


def in_quotes(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def _tokens(sql: str) -> list[re.Match[str]]:
    return [token for token in _TOKEN.finditer(sql) if token["needed"]]


def _call(function: str, tokens: list[re.Match[str]]) -> Read:
    """The tokens start at its opening bracket. The paths are the strings that come before any named option."""
    depths = accumulate({"(": 1, ")": -1}.get(token[0], 0) for token in tokens)
    own = tokens[: len(list(takewhile(bool, depths)))]
    unnamed = takewhile(lambda token: token[0] != "=", own)
    paths = tuple(_unquoted(token[0]) for token in unnamed if token[0][0] in "'\"")
    return Read(function, own[0].string[own[0].end() : own[-1].end()], paths)


def _unquoted(word: str) -> str:
    return word[1:-1].replace(2 * word[0], word[0]) if word[0] in "'\"" else word

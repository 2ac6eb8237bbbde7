"""Options in a message, as their user would type them. Messages are written with flags, and the library has keywords.

So outside the command, `say --min-weight 0 or --undirected` reads `say min_weight=0 or undirected=True`.
"""

import re

_SWITCHES = {
    *("bipartite", "directed", "undirected", "weighted", "header", "reverse", "negative_weights", "largest_component"),
    *("skip_bad_rows", "skip_missing", "interpreted", "resume", "strong", "extend", "lengths", "paths"),
}
# After any other option, a plain word is the rest of the sentence.
_TAKE_WORDS = {
    *("format", "delimiter", "encoding", "missing", "keep_word", "mirror", "duplicates", "self_loops"),
    *("partitioner", "method", "metric"),
}
_SENTENCE_WORDS = {"and", "or", "to", "is", "must", "takes", "names", "found", "has", "does"}
_SPELLED_OTHERWISE = {"no_header": "header=False", "having": "filter", "join_column": "on"}
_LITTLE_WORDS = {"by", "id", "on", "where", "missing"}  # Standing bare, they would pass for part of the sentence.
_METHODS = {"join", "then"}  # of a result

_QUOTED = r"(?<!\w)'[^'\n]*'|`[^`\n]*`"  # a user's own text, or a whole command
_VALUE = r"'[^'\n]*'|(?!--)[^\s'()]*[^\s'().,;:?]"
_OPTION = re.compile(rf"{_QUOTED}|(?<![^\s(])--(?P<flag>[a-z]+(?:-[a-z]+)*)(?![\w=/-]|\.\w)(?: (?P<value>{_VALUE}))?")

_is_command = False


def keep_flags() -> None:
    """Say that this process is the command."""
    global _is_command
    _is_command = True


def as_typed(message: str) -> str:
    return message if _is_command else in_keywords(message)


def in_keywords(text: str) -> str:
    return _OPTION.sub(_as_keyword, text)


def _as_keyword(option: re.Match[str]) -> str:
    if not option["flag"]:
        return option[0]
    name, value = option["flag"].replace("-", "_"), option["value"]
    keyword = f"{name}=True" if name in _SWITCHES else _SPELLED_OTHERWISE.get(name, name)
    if value is None or "=" in keyword or _is_prose(value, name):
        return keyword + ("=" if keyword in _LITTLE_WORDS else "") + (f" {value}" if value else "")
    value = value.removeprefix("'").removesuffix("'")
    if name in _METHODS:
        return f"result.{name}({value})"
    if name == "columns":
        return f"columns={tuple(value.split(','))}"
    return f"{keyword}={value if re.fullmatch(r'-?[0-9.]+', value) else repr(value)}"


def _is_prose(word: str, option: str) -> bool:
    return word.isalpha() and word.islower() and (option not in _TAKE_WORDS or word in _SENTENCE_WORDS)

"""Options in a message, as their user would type them. Messages are written with flags, and the library has keywords.

So outside the command, `say --min-weight 0 or --undirected` reads `say min_weight=0 or undirected=True`.
"""

import re
import shlex

_SWITCHES = {
    *("bipartite", "directed", "undirected", "weighted", "header", "reverse", "negative_weights", "largest_component"),
    *("skip_bad_rows", "skip_missing", "interpreted", "resume", "strong", "extend", "lengths", "paths"),
}
# After any other option, a plain word is the rest of the sentence.
_TAKE_WORDS = {
    *("format", "delimiter", "encoding", "missing", "keep_word", "mirror", "duplicates", "self_loops"),
    *("partitioner", "method", "metric"),
}
_SENTENCE_WORDS = {"and", "or", "to", "is", "must", "takes", "names", "found", "has", "does", "says", "both"}
_SPELLED_OTHERWISE = {"no_header": "header=False", "having": "filter", "join_column": "on"}
_LITTLE_WORDS = {"by", "id", "on", "where", "missing"}  # Standing bare, they would pass for part of the sentence.
_METHODS = {"join", "then"}  # of a result

_LEFT_ALONE = (
    r"""(?<!\w)'(?:[^'\\\n]|\\.)*'|(?<!\w)"[^"\n]*\"""",  # a user's own text
    r"`[^`\n]*`",  # a whole command
    r"\A(?!--)[^\n:]*\.[A-Za-z]\w*(?=[:,])",  # the file that the message is about
    r"\n(?:  |LINE \d+:).*",  # a row of that file, or a line of a query
)
_VALUE = r"""'[^'\n]*'(?:"'"'[^'\n]*')*|(?!--)[^\s'"()]*[^\s'"().,;:?]"""  # as the shell takes it
_FLAG = r"(?<![^\s(])--(?P<flag>[a-z]+(?:-[a-z]+)*)(?![\w=/-]|\.\w)"
_OPTION = re.compile("|".join([*_LEFT_ALONE, rf"{_FLAG}(?: (?P<value>(?:{_VALUE})(?: --(?P=flag) (?:{_VALUE}))*))?"]))
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")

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
    is_advice = option.string.endswith(("say ", "Say "), 0, option.start())
    if value is None or "=" in keyword or (_is_prose(value, name) and not is_advice):
        return keyword + ("=" if keyword in _LITTLE_WORDS else "") + (f" {value}" if value else "")
    value, *others = shlex.split(value)[::2] if "'" in value else value.split()[::2]
    if others:
        return f"{keyword}={[value, *others]}"
    if name in _METHODS:
        return f"result.{name}({value})"
    if name == "columns":
        return f"columns={tuple(value.split(','))}"
    is_number = _NUMBER.fullmatch(value) and name not in _TAKE_WORDS and not name.endswith(("column", "id"))
    return f"{keyword}={value if is_number else repr(value)}"


def _is_prose(word: str, option: str) -> bool:
    return word.isalpha() and word.islower() and (option not in _TAKE_WORDS or word in _SENTENCE_WORDS)

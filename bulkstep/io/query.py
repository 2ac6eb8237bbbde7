"""A query that stands in the place of the input's files. It imports nothing heavy, so the command line can use it."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from urllib.parse import parse_qsl, unquote

from bulkstep.errors import InputError
from bulkstep.io.options import ReadOptions
from bulkstep.wording import flag

_SERVER = re.compile(r"postgres(ql)?://", re.IGNORECASE)
_WORD = re.compile(r"""--.*|/\*(?s:.*?)\*/|'((?:[^']|'')*)'|"([^"]*)"|(?i:from|join)\s+([\w.]+\.\w+)""")
_EXCERPT = re.compile(r"\s*^LINE \d+:.*\n.*\^", re.MULTILINE)
_SECRET_IN_QUERY = re.compile(  # DuckDB can attach a server or read from a store, with the login in the query.
    r"""://(?=[^:/\s]*:([^\s']*)@)  # a URL's password
    | \?([\w-]+=[^\s']+)  # a signed URL's signature
    | password\s*=\s*(?:''(.*?)''|'([^']*)'|([^\s']+))  # in a connection string
    | (?: (?:password|secret|token|connection_string|encryption_key)\s+  # an option of CREATE SECRET or ATTACH
        | \bset\s+(?:global\s+)?\w*(?:password|secret|token|connection_string)\w*\s*(?:=|to)\s*
      ) '((?:[^']|'')*)'
    """,
    re.IGNORECASE | re.VERBOSE,
)
_FOR_FILES = ("format", "header", "delimiter", "sheet")


@dataclass(frozen=True)
class Query:
    sql: str
    database: str | None = field(default=None, repr=False)  # a file, or a server's URL, which may hold a password
    memory: int | None = None  # the bytes that DuckDB may take
    scratch: str | None = None  # where it puts what does not fit

    @staticmethod
    def of(sql: str | None, database: object, has_files: bool) -> "Query | None":
        """Return the query that the user gave, or None if the input is files."""
        if sql is None and database is not None:
            raise InputError("--db is only for --sql: give the query to run there")
        if (sql is not None) == has_files:
            raise InputError(
                "give either the input's files or a query with --sql" + (", not both" if has_files else "")
            )
        if sql is not None and not sql.strip():
            raise InputError("the query of --sql is empty")
        return None if sql is None else Query(sql, None if database is None else str(database))

    @property
    def is_for_server(self) -> bool:
        return bool(self.database and _SERVER.match(self.database))

    def files(self) -> list[str]:
        """List the local files that it seems to read, so that no output replaces one."""
        if self.is_for_server:
            return []
        words = [string.replace("''", "'") or name or bare for string, name, bare in _WORD.findall(self.sql)]
        return list(filter(_names_files, map(os.path.expanduser, filter(None, [self.database, *words]))))

    def check_options(self, options: ReadOptions) -> None:
        if given := [name for name in _FOR_FILES if getattr(options, name) is not None]:
            raise InputError(f"{flag(given[0])} is for files. With --sql, the query says how to read its own")

    def without_password(self, text: str) -> str:
        """A client's message may quote all of the URL, or any part that it could not make sense of."""
        for secret in sorted(filter(None, self._secrets()), key=len, reverse=True):
            text = _EXCERPT.sub("", text).replace(secret, "***")  # An excerpt of the query may cut the secret in two.
        return text

    def _secrets(self) -> Iterator[str]:
        rest = (self.database or "").partition("://")[2]
        for password in re.findall(r"^[^:]*:(.*)@", rest, re.DOTALL) + re.findall(r"password=([^&]*)", rest):
            yield from (password, unquote(password), *re.split("[@/?#:]", password))
        yield from chain(*_SECRET_IN_QUERY.findall(self.sql))
        yield from (value for key, value in parse_qsl(rest.partition("?")[2]) if key.endswith("password"))


def _names_files(word: str) -> bool:
    """Most strings in a query are values, and one such as `*` or `/` must not be taken for all the files there are."""
    is_path = re.search(r"\w", word) and re.search("[./]", word)
    return os.path.isfile(word) or bool(is_path and any(glob.iglob(word, recursive=True)))  # noqa: PTH113, PTH207

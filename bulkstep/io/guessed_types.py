"""DuckDB takes a column's type from the first rows or files, and changes later values to fit, without a word.

A later `007` would become the vertex 7, and a weight of 0.6 would become 1. So a query's files are searched for such
cells, and it is refused if there is one. Having DuckDB guess from all the rows takes several times as long.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bulkstep.io.query import Query
from bulkstep.wording import quoted


class _Reader(NamedTuple):
    """One of DuckDB's functions. In its options, `{}` stands for a type for each column."""

    function: str
    suffixes: str
    unchanged: str  # the option that leaves the cells as they are
    cure: str
    typing_options: str  # A call with one of these has settled its own types.


_READERS = [
    _Reader(
        "read_csv",
        "csv|tsv|txt",
        "types = {}, ignore_errors = true",
        "types = {}",
        r"all_varchar|columns|\w*types|sample_size",
    ),
    _Reader("read_json", "json|jsonl|ndjson", "columns = {}", "sample_size = -1", "columns|sample_size"),
    _Reader("read_parquet", "parquet", "union_by_name = true", "union_by_name = true", "schema|union_by_name"),
]
_INTEGER = re.compile("U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?")
# The first test is quick, and few cells pass it. The others find a leading zero, and a fraction.
_CHANGED_CELL = r"""min(case when {0} < '1' or contains({0}, '.') or contains({0}, '-') then
    case when {0} similar to ' *-?0\d+ *' or try_cast({0} as bigint) != try_cast({0} as double) then {0} end
end)"""


def refuse_wrong_guesses(query: Query, connection: Any, duckdb_error: type[Exception]) -> None:
    for reader in _READERS:
        for name in _guessed_files(query, reader):
            with suppress(duckdb_error):  # The query gives the options that this file needs, or else fails by itself.
                if changed := _changed_cells(name, reader, connection):
                    raise ValueError(_refusal(name, reader, changed))


def _guessed_files(query: Query, reader: _Reader) -> list[str]:
    """A pipe is left out, since it can be read only once."""
    rest = re.sub(rf"(?i)\w\s*\([^()]*?\b({reader.typing_options})\s*:?=", "", query.sql)
    has_suffix = re.compile(rf"(?i)\.({reader.suffixes})(\.gz|\.zst)?$").search
    return [name for name in dict.fromkeys(Query(rest).files()) if has_suffix(name) and not Path(name).is_fifo()]


def _changed_cells(name: str, reader: _Reader, connection: Any) -> dict[str, str]:
    """Return a cell that would be changed, for each column that has one."""
    own_columns = connection.sql(f"from {_call(name, reader, 'hive_partitioning = false', {})}")
    if not (guessed := _integer_columns(own_columns)):
        return {}
    rows = connection.sql(f"from {_call(name, reader, reader.unchanged, dict.fromkeys(guessed, 'varchar'))}")
    if not (columns := sorted(guessed - _integer_columns(rows))):
        return {}
    searches = [_CHANGED_CELL.format(_in_quotes(column, '"') + "::varchar") for column in columns]
    (cells,) = rows.aggregate(", ".join(searches)).fetchall()
    return {column: cell for column, cell in zip(columns, cells, strict=True) if cell is not None}


def _integer_columns(rows: Any) -> set[str]:
    return {column for column, kind in zip(rows.columns, rows.types, strict=True) if _INTEGER.fullmatch(str(kind))}


def _refusal(name: str, reader: _Reader, changed: dict[str, str]) -> str:
    types = {column: "varchar" if cell.strip(" -").isdigit() else "double" for column, cell in changed.items()}
    column, example = min(changed.items())
    return (
        f"DuckDB takes the column {quoted(column)} for integers, from its first rows, and would change a later "
        f"{quoted(example)}. Read it with {_call(name, reader, reader.cure, types)}"
    )


def _call(name: str, reader: _Reader, option: str, types: dict[str, str]) -> str:
    listed = ", ".join(f"{_in_quotes(column)}: '{kind}'" for column, kind in types.items())
    return f"{reader.function}({_in_quotes(name)}, {option.format('{' + listed + '}')})"


def _in_quotes(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, 2 * mark) + mark

"""DuckDB takes a column's type from the first rows or files, and changes later values to fit, without a word.

A later `007` would become the vertex 7, and a weight of 0.6 would become 1. So a query's files are searched for such
cells, and it is refused if there is one. Having DuckDB guess from all the rows takes several times as long.
"""

import glob
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bulkstep.io.sql_text import Read, in_quotes, reads_in
from bulkstep.wording import quoted


class _Reader(NamedTuple):
    """One of DuckDB's functions. Its options may have a type for each of the `{changed}` columns, or for `{all}`."""

    name: str
    other_names: tuple[str, ...]
    suffixes: str  # of the files that it reads where a query names no function
    unchanged: str  # the option that leaves the cells as they are
    cure: str


_READERS = [
    _Reader("read_csv", ("read_csv_auto",), "csv|tsv", "all_varchar = true", "types = {changed}"),
    _Reader(
        "read_json",
        ("read_json_auto", "read_ndjson", "read_ndjson_auto"),
        "json|jsonl|ndjson",
        "columns = {changed}",
        "columns = {all}",
    ),
    _Reader("read_parquet", ("parquet_scan",), "parquet", "union_by_name = true", "union_by_name = true"),
]
_INTEGER = re.compile("U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?")
_CODE = " *[+-]?0[0-9x].*"  # such as 007 or 0x1F
# The first test is quick, and few cells pass it.
_CHANGED_CELL = f"""min(case when CELL < '1' or contains(CELL, '.') or contains(CELL, '-') then
    case when try_cast(CELL as bigint) != try_cast(CELL as double)
        or (CELL similar to '{_CODE}' and try_cast(CELL as bigint) is not null) then CELL end
end)"""


def refuse_wrong_guesses(sql: str, connection: Any, duckdb_error: type[Exception]) -> None:
    for read in dict.fromkeys(reads_in(sql)):  # A table that is joined to itself is read once.
        reader = next((reader for reader in _READERS if _serves(reader, read)), None)
        if reader and read.paths and all(map(_can_be_read_twice, read.paths)):
            with suppress(duckdb_error):  # The query will fail by itself, or has settled its own types.
                _check(read, reader, connection)


def _serves(reader: _Reader, read: Read) -> bool:
    if read.function:
        return read.function in (reader.name, *reader.other_names)
    return bool(re.search(rf"\.({reader.suffixes})(\.gz|\.zst)?$", read.paths[0], re.IGNORECASE))


def _can_be_read_twice(pattern: str) -> bool:
    """A pipe cannot, and a remote file would be fetched again."""
    paths = glob.glob(os.path.expanduser(pattern), recursive=True) or [pattern]  # noqa: PTH111, PTH207
    return all(path.is_file() or path.is_dir() for path in map(Path, paths))


def _check(read: Read, reader: _Reader, connection: Any) -> None:
    call = f"from {read.function or reader.name}({read.arguments}"
    guessed = _types_of(connection.sql(f"{call})"))
    if not (integers := {column: "varchar" for column, kind in guessed.items() if _INTEGER.fullmatch(kind)}):
        return
    rows = connection.sql(f"{call}, {reader.unchanged.format(changed=_listed(integers))})")
    doubtful = [name for name, kind in _types_of(rows).items() if name in integers and not _INTEGER.fullmatch(kind)]
    if changed := _changed_cells(rows, doubtful):
        types = {column: "varchar" if re.match(_CODE, cell) else "double" for column, cell in changed.items()}
        cure = reader.cure.format(changed=_listed(types), all=_listed(guessed | types))
        column, example = min(changed.items())
        raise ValueError(
            f"in {quoted(read.paths[0])}, DuckDB takes the column {quoted(column)} for integers, and would change its "
            f"{quoted(example)}. Read that with {read.function or reader.name}, and give it the option {cure}"
        )


def _changed_cells(rows: Any, columns: list[str]) -> dict[str, str]:
    """Return a cell that would be changed, for each of the columns that has one."""
    searches = [_CHANGED_CELL.replace("CELL", in_quotes(column, '"') + "::varchar") for column in columns]
    cells = rows.aggregate(", ".join(searches)).fetchall()[0] if columns else ()
    return {column: cell for column, cell in zip(columns, cells, strict=True) if cell is not None}


def _types_of(rows: Any) -> dict[str, str]:
    return dict(zip(rows.columns, map(str, rows.types), strict=True))


def _listed(types: dict[str, str]) -> str:
    return "{" + ", ".join(f"{in_quotes(column)}: {in_quotes(kind)}" for column, kind in types.items()) + "}"

"""The files that are read together are one table. Each was judged beside the first; here they are held against all."""

import re
from dataclasses import replace

from bulkstep.errors import InputError
from bulkstep.io.detection.inputs import Input
from bulkstep.io.file_layout import FileLayout


def fit_together(files: list[Input]) -> None:
    _lend_nearest_header(files)
    tables = [file for file in files if file.layout.is_table and not file.layout.empty]
    parts = [file for file in tables if file.is_part]
    for file in parts[1:]:
        if _kind_of_name(file) != _kind_of_name(parts[0]) and (difference := _difference(file.layout, parts[0].layout)):
            raise InputError(
                f"{parts[0].source} and {file.source} are not parts of one table: {difference}. "
                "Name only the files that you mean"
            )
    _agree_on_spellings([file.layout for file in tables])


def _lend_nearest_header(files: list[Input]) -> None:
    """Where several files were split, a part without a header belongs to the last that had one."""
    lender = None
    for file in files:
        layout = file.layout
        if not layout.borrows_header:
            lender = layout if layout.header and layout.format == "edges" else lender
        elif lender and lender.header != layout.header:
            if (lender.width, lender.delimiter) != (layout.width, layout.delimiter):
                raise InputError(f"{file.source} has no header, and does not fit that of the file before it")
            own = {name: getattr(layout, name) for name in ("start", "empty", "comments_above", "constants")}
            file.layout = replace(lender, borrows_header=True, **own)


def _agree_on_spellings(layouts: list[FileLayout]) -> None:
    """Beside the id `2.5`, `2.0` is no integer. Where another file has words for an end, `NA` is not among integers."""
    seen = {(place, own) for layout in layouts for place, own in enumerate(_id_spellings(layout))}
    has_decimals = any(spelling == "decimal" for _, spelling in seen)
    for layout in layouts:
        for place, (column, own) in enumerate(zip(layout.name_columns, _id_spellings(layout), strict=True)):
            if (own == "whole" and has_decimals) or (own == "integer" and (place, "text") in seen):
                layout.spellings[column] = "text"


def _id_spellings(layout: FileLayout) -> list[str]:
    return [layout.spellings.get(column, "text") for column in layout.name_columns]


def _kind_of_name(file: Input) -> tuple[str, str]:
    """Parts are named alike but for their numbers, unlike a folder's checksums or its README."""
    return re.sub(r"[^\W_]*\d[^\W_]*|[\W_]", "", file.source.name.partition(".")[0]), file.source.suffix


def _difference(one: FileLayout, other: FileLayout) -> str | None:
    if one.header and other.header:  # They were matched by name.
        return None
    if one.width != other.width and not (one.header or other.header or one.open_ended):
        return f"one has {other.width} columns, and the other {one.width}"
    are_integers = [{spelling in ("integer", "whole") for spelling in _id_spellings(own)} for own in (one, other)]
    if are_integers[0].isdisjoint(are_integers[1]) or (one.width != other.width and are_integers[0] != are_integers[1]):
        return "one has integers for ids, and the other text"
    return None

"""How the first rows write their ids: as integers, as whole floats, as decimals or as text."""

import re

from bulkstep.io.detection import cells
from bulkstep.io.detection.known_ids import SIDES
from bulkstep.io.detection.preview import Preview
from bulkstep.io.file_layout import Spelling
from bulkstep.io.options import ReadOptions
from bulkstep.io.request import Request
from bulkstep.io.values.exponents import is_exactly_whole
from bulkstep.io.values.ids import NEVER_INTEGERS, WITH_ZEROS

_THOUSANDS = r"-?[1-9][0-9]{0,2}\.000"  # A program that wrote `1.000` for one would not write a bare `7`.


def spellings(preview: Preview, of_ids: list[int], request: Request) -> dict[int, Spelling]:
    """Judge the columns of ids. In a text table, any other column may yet be chosen for them."""
    others = range(min(preview.width, 100)) if request.kind == "table" and preview.delimiter else ()
    found: dict[int, Spelling | None] = {}
    for column in (*of_ids, *others):
        if column in preview.typed or column >= preview.width:
            found[column] = "integer" if column in preview.typed else "text"
        else:
            found[column] = spelling_of(preview.ids(column), request.options)
    # A column that shows no id at all is like the other end's.
    unseen: Spelling = "integer" if any(found[column] in ("integer", "whole") for column in of_ids) else "text"
    return {column: spelling or unseen for column, spelling in found.items()}


def show_sides(ids: list[str]) -> bool | None:
    """Tell whether most of them start as a bipartite graph's ids do, if there are any."""
    marks = [text.startswith(SIDES) for text in ids if text]
    return 2 * sum(marks) > len(marks) if marks else None


def with_decimals(spelling: Spelling) -> Spelling:
    """Give the spelling for a column about a graph that has kept the decimals of its ids."""
    return "decimal" if spelling == "whole" else spelling


def spelling_of(column: list[str], options: ReadOptions) -> Spelling | None:
    no_ids = {"", *NEVER_INTEGERS, *options.missing}
    texts = [text for text in column if text not in no_ids]
    if not (others := [text for text in texts if not cells.is_integer(text)]):
        return "integer" if texts else None
    may_be_thousands = len(others) < len(texts) and all(re.fullmatch(_THOUSANDS, text) for text in others)
    if not may_be_thousands and all(re.fullmatch(WITH_ZEROS, text) or is_exactly_whole(text) for text in others):
        return "whole"
    return "decimal" if any("." in text and cells.is_number(text) for text in others) else "text"

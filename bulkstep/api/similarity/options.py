"""The options that `similar` and `recommend` share. It imports nothing heavy."""

from typing import Annotated

from bulkstep.api.catalog import Setting
from bulkstep.api.parameters import MAX_SHARED, Keywords, Option, whole_number
from bulkstep.api.similarity.having import Having
from bulkstep.errors import InputError

TOP = 10

MaxShared = Annotated[
    int | None, Option("Pass over the neighbours that more than so many vertices share.", MAX_SHARED, metavar="N")
]


def check_best(keywords: Keywords) -> None:
    if keywords["top"] is None:
        raise InputError("--top needs a number. For all the rows, give one as large as the graph")
    whole_number(0).check("top", keywords["top"])
    Having.of(keywords["having"]).score_range()


def for_each_vertex(keywords: Keywords, setting: Setting) -> Keywords:
    """The command's `--top` is for each vertex, and so it and `--having` are the search's own business."""
    keywords = keywords | {"top": TOP if setting.top is None else setting.top}
    keywords["having"] = Having(setting.having, setting.joined)
    with setting.comm.agreed():
        check_best(keywords)
    return keywords

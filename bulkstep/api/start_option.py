"""`--start`, as the algorithms that converge take it. It imports nothing heavy, and `warm_starts.py` does the work."""

from typing import Annotated

from bulkstep.api.catalog import Setting
from bulkstep.api.parameters import Keywords, Option

Start = Annotated[
    object, Option("Start from an earlier result's scores, to converge sooner.", metavar="FILE", typed=str, file="read")
]


def read_start(keywords: Keywords, setting: Setting) -> Keywords:
    """Read a command's `--start` before its graph, so that a mistake in it shows at once."""
    from bulkstep.api.inputs.start_values import read_start_values

    return keywords | {"start": read_start_values(keywords["start"], setting.comm)} if "start" in keywords else keywords

"""How often each number occurs."""

from pathlib import Path
from typing import Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkstep.buffers.arrays import to_arrow, to_numpy
from bulkstep.buffers.spans import Spans
from bulkstep.io.files.paths import Locations
from bulkstep.io.output.funnel import write_standard_output
from bulkstep.io.output.text import delimited, literal
from bulkstep.parsers.run import Run, RunOptions, parser
from bulkstep.parsers.tally import Tally

_LARGEST = str(2**64 - 1)


def count_values(files: Locations = (), **options: Unpack[RunOptions]) -> pa.Table:
    """The columns `value`, ascending, and `count`, for files with one unsigned integer a line."""
    tally = Tally()
    with Run(files, **options) as run:
        for file in run.files:
            for rows in file.rows():
                bad = (rows.widths > 1) | ~_are_unsigned(rows.column(0))
                rows = file.reject(rows, bad, f"it is not one whole number from 0 to {_LARGEST}")
                tally.add(to_numpy(rows.column(0).to_arrow().cast(pa.uint64())))
    return pa.Table.from_arrays([to_arrow(column) for column in tally.totals()], ["value", "count"])


@parser
def print_counts(files: Locations = (), **options: Unpack[RunOptions]) -> list[Path]:
    for batch in count_values(files, **options).to_batches(1 << 16):
        write_standard_output(delimited(batch.columns, " "))
    return []


def _are_unsigned(fields: Spans) -> np.ndarray:
    texts = fields.to_arrow()
    in_range = pc.less_equal(pc.ascii_lpad(texts, len(_LARGEST), "0"), literal(_LARGEST))
    digits = to_numpy(pc.and_(pc.ascii_is_decimal(texts), in_range))
    return digits & (fields.lengths <= len(_LARGEST))

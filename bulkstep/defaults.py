"""Defaults and choices that the command and the library share. The command reads them before anything heavy loads."""

from typing import Literal

DAMPING = 0.85
EPSILON = 1e-8
SPECTRAL_EPSILON = 1e-10  # No damping bounds how far those iterations are from their goal when they stop.
SAMPLES = 2048
SEED = 0
SKETCHES = 64
SHOWN_ROWS = 10  # of `head` and `top`, and of a command that is not given --top
DPI = 300
EDGES_PER_VERTEX = 16
MIN_WORD_BYTES = 2  # of `parse tokens`
SUMMED_COLUMN = 3  # of `parse aggregate`

Best = Literal["largest", "smallest"]
Mirror = Literal["sum", "max", "min"]
Duplicates = Literal["keep", "drop"]
SelfLoops = Literal["keep", "drop", "add"]
PartitionerName = Literal["stripes", "hash", "range", "locality"]

DUPLICATES: Duplicates = "keep"
SELF_LOOPS: SelfLoops = "keep"
PARTITIONER: PartitionerName = "stripes"

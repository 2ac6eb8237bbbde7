"""Defaults and choices that the command and the library share. The command reads them before anything heavy loads."""

from typing import Literal

DAMPING = 0.85
EPSILON = 1e-8
SKETCHES = 64

Best = Literal["largest", "smallest"]
Mirror = Literal["sum", "max", "min"]
Duplicates = Literal["keep", "drop"]
SelfLoops = Literal["keep", "drop", "add"]
PartitionerName = Literal["stripes", "hash", "range", "locality"]

PARTITIONER: PartitionerName = "stripes"

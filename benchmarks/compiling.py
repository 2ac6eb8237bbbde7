"""How much longer a program takes to compile when its vectors are wide.

    python benchmarks/compiling.py

It prints the processor time of `radius` on a tiny graph, with nothing compiled for it, for each number of sketches.
"""

import os
import tempfile
from time import process_time

import numpy as np

WIDTHS = (64, 200, 1024, 4096)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BULKSTEP_CACHE"] = folder
        import bulkstep

        graph = bulkstep.Graph.from_edges(np.arange(300) % 50, np.arange(300) * 7 % 47)
        bulkstep.radius(graph, sketches=3)  # The kernels that every width shares should not hide the difference.
        seconds = {}
        for width in WIDTHS:
            started = process_time()
            bulkstep.radius(graph, sketches=width)
            seconds[width] = process_time() - started
            print(f"{width} sketches: {seconds[width]:.2f} s, {seconds[width] / seconds[WIDTHS[0]]:.2f} times as long")


if __name__ == "__main__":
    main()

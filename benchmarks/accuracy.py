"""The errors of radius's estimates over seeds 0 to 19, as a Markdown table.

python benchmarks/accuracy.py ANSWERS.json

ANSWERS.json maps each graph file beside it to its exact `undirected_effective_diameter`, `undirected_diameter` and
`undirected_pairs_within_hops`.
"""

import json
import sys
from pathlib import Path

import numpy as np

import bulkstep


def main(answers: Path) -> None:
    print(
        "| graph | effective diameter | all pairs | worst hop's pairs | diameter found (true) |\n|---|---|---|---|---|"
    )
    for name, exact in json.loads(answers.read_text()).items():
        graph = bulkstep.read_graph(answers.with_name(name), undirected=True)
        summaries = [bulkstep.radius(graph, seed=seed).summary for seed in range(20)]
        pairs, errors = np.array(exact["undirected_pairs_within_hops"]), []
        for summary in summaries:
            found = summary["pairs_within_hops"]
            by_hop = np.abs(np.pad(found, (0, len(pairs) - len(found)), "edge") / pairs - 1)
            effective = abs(summary["effective_diameter"] / exact["undirected_effective_diameter"] - 1)
            errors.append([effective, by_hop[-1], by_hop.max()])
        cells = " | ".join(f"{np.median(column):.1%} / {max(column):.1%}" for column in np.transpose(errors))
        found = [summary["diameter"] for summary in summaries]
        print(f"| {name} | {cells} | {min(found)} to {max(found)} ({exact['undirected_diameter']}) |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

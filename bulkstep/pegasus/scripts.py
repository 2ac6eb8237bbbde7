"""The arguments of PEGASUS's scripts. It imports nothing heavy, so that a command can read them before ranks start."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from bulkstep.errors import InputError


class Script(NamedTuple):
    algorithm: str
    arguments: str
    folders: list[str]


_PAGERANK, _RWR = ([f"{stem}_vector", f"{stem}_minmax", f"{stem}_distr"] for stem in ("pr", "rwr"))
_COMPONENTS = ["concmpt_curbm", "concmpt_summaryout"]

SCRIPTS = {
    "run_dd": Script("degree", "in|out|inout REDUCERS EDGES", ["dd_node_deg", "dd_deg_count"]),
    "run_pr": Script("pagerank", "NODES REDUCERS EDGES makesym|nosym", _PAGERANK),
    "run_prblk": Script("pagerank", "NODES REDUCERS EDGES makesym|nosym WIDTH", _PAGERANK),
    "run_rwr": Script("rwr", "EDGES QUERY NODES REDUCERS makesym|nosym new|contNN C", _RWR),
    "run_rwrblk": Script("rwr", "EDGES QUERY NODES REDUCERS makesym|nosym WIDTH C", _RWR),
    "run_hadi": Script(
        "radius", "NODES REDUCERS EDGES makesym|nosym enc|noenc", ["hadi_radius", "hadi_radius_summary"]
    ),
    "run_hadiblk": Script(
        "radius",
        "NODES REDUCERS EDGES makesym|nosym WIDTH enc|noenc",
        ["hadi_radius_block", "hadi_radius_block_summary"],
    ),
    "run_ccmpt": Script("components", "NODES REDUCERS EDGES", _COMPONENTS),
    "run_ccmptblk": Script("components", "NODES REDUCERS EDGES WIDTH", _COMPONENTS),
}

_COUNT = ("[0-9]{1,18}", "a whole number")
_RULES = {  # a choice of words is its own pattern
    **dict.fromkeys(["NODES", "REDUCERS", "WIDTH"], _COUNT),
    **dict.fromkeys(["EDGES", "QUERY"], ("(?s).+", "a path")),
    "C": (r"0|0?\.[0-9]{1,15}", "at least 0 and below 1, as in 0.85"),
    "new|contNN": ("new|cont[0-9]+", "new, or cont and a number"),
}
DEGREE_COLUMNS = {"in": "in_degree", "out": "out_degree", "inout": "neighbors"}


@dataclass
class Call:
    script: Script
    edges: str
    nodes: int | None
    undirected: bool
    query: str | None
    damping: float | None
    degree_column: str | None

    @classmethod
    def of(cls, name: str, words: list[str]) -> "Call":
        name = name.removeprefix("./").removesuffix(".sh")
        if name not in SCRIPTS:
            raise InputError(f"the scripts are {', '.join(SCRIPTS)}; not {name!r}")
        script = SCRIPTS[name]
        usage = f"{name} takes {script.arguments}"
        arguments = script.arguments.split()
        if len(words) != len(arguments):
            raise InputError(f"{usage}: {len(arguments)} arguments, not {len(words)}")
        given = dict(zip(arguments, words, strict=True))
        for position, (argument, word) in enumerate(given.items(), 1):
            pattern, wanted = _RULES.get(argument, (argument, argument.replace("|", " or ")))
            if not re.fullmatch(pattern, word):
                raise InputError(f"{usage}; argument {position} must be {wanted}, not {word!r}")
        return cls(
            script,
            edges=given["EDGES"],
            nodes=int(given["NODES"]) if "NODES" in given else None,
            undirected=given.get("makesym|nosym") == "makesym",
            query=given.get("QUERY"),
            damping=float(given["C"]) if "C" in given else None,
            degree_column=DEGREE_COLUMNS.get(given.get("in|out|inout", "")),
        )

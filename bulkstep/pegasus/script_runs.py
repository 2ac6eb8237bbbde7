"""Running one of PEGASUS's scripts: its rules for ids, and its output folders, each with a part for every rank."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkstep import monitor
from bulkstep.api.catalog import catalog
from bulkstep.api.graph import Graph, read_graph
from bulkstep.api.result import Result
from bulkstep.api.rwr.queries import read_query_file
from bulkstep.buffers.arrays import matches, to_arrow, to_numpy
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.batches import Edges, Names, ReadReport
from bulkstep.io.limits import check_declared_vertices
from bulkstep.io.options import ReadOptions
from bulkstep.io.output.atomic import atomic_folder, check_folder
from bulkstep.io.output.tables import part_name
from bulkstep.io.output.text import TEXT, delimited, literal
from bulkstep.io.reading import read_edges
from bulkstep.io.values.names import as_text
from bulkstep.pegasus.scripts import Call
from bulkstep.tables.histograms import extremes, value_counts

Lines = tuple[pa.Array, pa.Array]  # this rank's keys and values

_PARTS = r"part-\d+"
_SCORE_BINS = 1000
_BATCH_LINES = 1 << 20
_JAVA_SPELLING = [  # from Arrow's, for numbers from 0 to 1
    *((rf"^0\.{'0' * zeros}([1-9])(\d*)$", rf"\1.\2e-{zeros + 1}") for zeros in (3, 4, 5)),
    (r"^(\d)\.?(e|$)", r"\1.0\2"),
    ("e", "E"),
]


def run_script(call: Call, comm: Comm) -> Result:
    """Write the script's folders in the current one."""
    for folder in call.script.folders:
        check_folder(folder, comm, _PARTS)
    parameters: dict[str, object] = {}
    with comm.agreed():
        if call.query:
            parameters = {"queries": {"score": read_query_file(call.query, None)}, "damping": call.damping}
    graph = read_graph(call.edges, comm=comm) if call.nodes is None else _numbered_graph(call, call.nodes, comm)
    result = catalog()[call.script.algorithm].function(graph, **parameters)
    monitor.progress("Writing")
    with monitor.phase("write"):
        outputs = _OUTPUTS[call.script.algorithm](result.local(), call, comm)
        for folder, lines in zip(call.script.folders, outputs, strict=True):
            _write(folder, lines, comm)
    return result


def java_doubles(values: np.ndarray) -> pa.Array:
    """Spell numbers as Java prints them: `0.0625`, `1.0`, and below a thousandth `1.0E-4`."""
    text = to_arrow(values).cast(TEXT)
    for pattern, replacement in _JAVA_SPELLING:
        text = pc.replace_substring_regex(text, pattern, replacement, max_replacements=1)
    return text


def _numbered_graph(call: Call, count: int, comm: Comm) -> Graph:
    """Every id below `count` is a vertex, and there is no other."""
    with comm.agreed():
        check_declared_vertices("NODES", count, comm.size)
    report = ReadReport()
    with monitor.phase("load"):
        batches = list(read_edges([call.edges], ReadOptions(), comm, report))
    for description in report.descriptions:
        monitor.note(description)
    ends = [batch[:2] for batch in batches if isinstance(batch, Edges)]
    with comm.agreed():
        for names in (column for batch in batches for column in batch[:2]):
            if (stray := _first_stray(names, count)) is not None:
                raise InputError(f"{call.edges} holds the id {stray}, but {count} nodes have the ids 0 to {count - 1}")
    sources, targets = (np.concatenate([np.empty(0, np.uint32), *(pair[end] for pair in ends)]) for end in (0, 1))
    del batches, ends
    share = comm.share_of(count)
    vertices = np.arange(share.start, share.stop)
    undirected = call.undirected or report.undirected
    return Graph.from_edges(sources, targets, vertices=vertices, undirected=undirected, sharded=True, comm=comm)


def _first_stray(names: Names, count: int) -> str | None:
    is_stray = (
        (names < 0) | (names >= count) if isinstance(names, np.ndarray) else ~matches(names, "0|[1-9][0-9]{0,17}")
    )
    return repr(as_text(names[is_stray.argmax() :][:1])[0].as_py()) if is_stray.any() else None


def _degree_lines(table: pa.Table, call: Call, comm: Comm) -> Sequence[Lines]:
    vertices, degrees = _above_zero(table, str(call.degree_column))
    return (vertices, to_arrow(degrees)), _counts(degrees, comm)


def _score_lines(table: pa.Table, call: Call, comm: Comm) -> Sequence[Lines]:
    vertices, scores = _above_zero(table, table.column_names[1])
    low, high = extremes(scores, comm)
    span = high - low if high - low > 1e-12 * high else np.inf  # scores that differ only by rounding are equal
    bins = np.minimum(_SCORE_BINS * (scores - low) / span + 1, _SCORE_BINS)
    shown = 2 if comm.any(len(scores) > 0) and comm.rank == 0 else 0  # the lines of the lowest and the highest
    minmax = to_arrow(np.arange(shown)), java_doubles(np.array([low, high])[:shown])
    return (vertices, _concatenated("v", java_doubles(scores))), minmax, _counts(bins, comm)


def _radius_lines(table: pa.Table, call: Call, comm: Comm) -> Sequence[Lines]:
    effective = _numbers(table, "effective_radius").round(2)
    values = _concatenated("bsf", table["radius"].combine_chunks(), ":", to_arrow(effective))
    return (table["vertex"].combine_chunks(), values), _counts(np.floor(effective + 0.5), comm)


def _component_lines(table: pa.Table, call: Call, comm: Comm) -> Sequence[Lines]:
    vertices, labels, sizes = (_numbers(table, column) for column in ("vertex", "component", "size"))
    is_label = vertices == labels
    members = to_arrow(vertices), _concatenated("msf", to_arrow(labels))
    return members, (to_arrow(labels[is_label]), to_arrow(sizes[is_label]))


def _numbers(table: pa.Table, column: str) -> np.ndarray:
    return to_numpy(table[column].combine_chunks())


def _above_zero(table: pa.Table, column: str) -> tuple[pa.Array, np.ndarray]:
    values = _numbers(table, column)
    return table["vertex"].combine_chunks().filter(to_arrow(values > 0)), values[values > 0]


def _counts(values: np.ndarray, comm: Comm) -> Lines:
    """Count how often each value occurs. Rank 0 gets all the lines, so they stand in the first part."""
    distinct, counts = (to_arrow(column if comm.rank == 0 else column[:0]) for column in value_counts(values, comm))
    return distinct, counts


def _concatenated(*pieces: "str | pa.Array") -> pa.Array:
    texts = (literal(piece) if isinstance(piece, str) else piece.cast(TEXT) for piece in pieces)
    return pc.binary_join_element_wise(*texts, literal(""))


def _write(folder: str, lines: Lines, comm: Comm) -> None:
    with atomic_folder(folder, comm, _PARTS) as draft, (draft / part_name(comm.rank, "")).open("wb") as file:
        for start in range(0, len(lines[0]), _BATCH_LINES):
            file.write(delimited([column[start : start + _BATCH_LINES] for column in lines], "\t"))


_OUTPUTS: dict[str, Callable[[pa.Table, Call, Comm], Sequence[Lines]]] = {
    "degree": _degree_lines,
    "pagerank": _score_lines,
    "rwr": _score_lines,
    "radius": _radius_lines,
    "components": _component_lines,
}

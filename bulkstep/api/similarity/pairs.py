"""`similar --pairs`: reading the pairs in their order, and handing each to the rank that scores it."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bulkstep import monitor
from bulkstep.api.derived.choices import listed_edges
from bulkstep.api.inputs.in_memory import shared_out
from bulkstep.api.inputs.streams import table_batches
from bulkstep.api.inputs.table_sources import own_rows
from bulkstep.api.listing import listed
from bulkstep.api.parameters import RunKeywords
from bulkstep.api.result import Result
from bulkstep.api.results.program_tables import to_holders
from bulkstep.api.rows.foreign import is_location
from bulkstep.api.running import run
from bulkstep.api.similarity.comparing import Comparison
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.batches import Edges, Names, ReadReport
from bulkstep.io.options import ReadOptions
from bulkstep.io.reading import read_edges
from bulkstep.io.values.ids import NEVER_INTEGERS
from bulkstep.io.values.names import as_text, on_side
from bulkstep.jit.bits import hash64
from bulkstep.tables.footprint import copying_bytes
from bulkstep.tables.joining import ids_of
from bulkstep.tables.named_rows import joined_end_to_end
from bulkstep.vertex_programs.pair_scores import PairScores

_PAIR_BYTES = 64
_CLAUSE_ENDS = re.compile(r"(?<=[.:] )|(?<=\n)")
# These options reach only the graph's files. The library spells them as keywords.
_ONLY_FOR_THE_GRAPH = "header|delimiter|comments|format|sheet|missing|keep.word|skip.bad.rows|bipartite|(un)?directed"
_NAMES_SUCH_OPTION = re.compile(rf"--(no-)?({_ONLY_FOR_THE_GRAPH})\b|\b({_ONLY_FOR_THE_GRAPH})=").search


def scored_pairs(
    pairs: object, columns: Sequence[str], encoding: str | None, comparison: Comparison, options: RunKeywords
) -> Result:
    graph, side = comparison.graph, comparison.members.side
    comm, placement = graph.comm, graph.partition.placement
    reading = ReadOptions(
        encoding=encoding,
        columns=(columns[0], columns[1]) if columns else None,
        directed=True,
        keep_word=NEVER_INTEGERS,
    )
    with monitor.phase("load"):
        numbers, *names = _read(pairs, reading, comm)
        size = _PAIR_BYTES * len(numbers)
        graph.partition.make_room("scoring those pairs", size + copying_bytes(size, len(numbers), comm.size))
        vertices, others = (ids_of(on_side(side, each) if side else each, placement.directory) for each in names)
        with comm.agreed():
            _refuse_unknown(numbers, names, [vertices, others], comparison)
        digest = int(comm.reduce(np.bitwise_xor, np.bitwise_xor.reduce(hash64(numbers, vertices, others))))
        sharers = placement.to_homes(comparison.sharers)
        is_smaller = placement.directory.look_up(sharers, vertices) <= placement.directory.look_up(sharers, others)
        own = {"number": numbers, "vertex": vertices, "other": others, "near": np.where(is_smaller, vertices, others)}
        to_holders(own, placement.addresses_of(own["near"]), placement.starts, comm)
    program = PairScores(source=f"pairs with the digest {digest:x}", **comparison.measure).handed(own)
    scored = run(graph, program, start=comparison.counted, **options)
    sides = {"vertex": side, "other": side} if side else {}
    return listed(
        replace(scored, graph=comparison.given), order=["number"], dropped=["number"], ranked_by="score", sides=sides
    )


def _read(pairs: object, reading: ReadOptions, comm: Comm) -> tuple[np.ndarray, Names, Names]:
    """Return the numbers of some of the pairs, and the names at their two ends."""
    numbers, batches, first = [np.empty(0, np.int64)], [], 0
    for own in _in_order(pairs, reading, comm):
        counts = comm.stack(np.array(sum(len(batch.sources) for batch in own)))
        numbers.append(first + counts[: comm.rank].sum() + np.arange(counts[comm.rank]))
        first += counts.sum()
        batches += own
    sources, targets = [batch.sources for batch in batches], [batch.targets for batch in batches]
    return np.concatenate(numbers), joined_end_to_end(sources), joined_end_to_end(targets)


def _in_order(pairs: object, reading: ReadOptions, comm: Comm) -> Iterator[list[Edges]]:
    """Yield this rank's part of each stretch of the pairs. Ranks that read a file together would lose its order."""
    report = ReadReport()
    try:
        if is_location(pairs):
            edges = (batch for batch in read_edges(pairs, reading, Comm(), report) if isinstance(batch, Edges))
            yield from ([batch] for batch in shared_out(edges, comm) if isinstance(batch, Edges))
        else:
            rows = listed_edges(pairs, comm) if isinstance(pairs, list | tuple | set) else own_rows(pairs, comm)
            with comm.agreed():
                own = [batch for batch in table_batches(rows, reading, report) if isinstance(batch, Edges)]
            yield own
    except InputError as error:
        error.args = (f"--pairs: {_with_cures_for_pairs(error.args[0])}",)
        raise
    for description in report.descriptions:
        monitor.note(f"Pairs from {description}")


def _with_cures_for_pairs(message: str) -> str:
    """The reader of edge lists offers the options of a graph's files, which would do nothing for the pairs."""
    message = message.replace("--columns", "--pair-columns").replace(" columns=", " pair_columns=")
    if not _NAMES_SUCH_OPTION(message):
        return message
    clauses = _CLAUSE_ENDS.split(message)
    rest = "".join(clause for clause in clauses if not _NAMES_SUCH_OPTION(clause)).rstrip(".: \n")
    if "may be a header" in rest:
        return f"{rest}\nIf it is, give its names to --pair-columns. If not, add the header source,target"
    return f"{rest}\nSave the pairs as CSV under the header source,target, with two ids in every row"


def _refuse_unknown(numbers: np.ndarray, names: list[Names], ids: list[np.ndarray], comparison: Comparison) -> None:
    is_unknown = np.column_stack(ids) < 0
    if not is_unknown.any():
        return
    row, end = np.argwhere(is_unknown)[0]
    pair, side = [as_text(each)[row].as_py() for each in names], comparison.members.side
    cure = "--vertices can add it"
    if comparison.graph.report.bipartite and not side:
        cure = "Its ids start with their side, as in 1:ID; --side takes plain ones"
    elif numbers[row] == 0 and is_unknown[row].all():
        cure += f". If the first row is a header, say --pair-columns {shlex.quote(','.join(pair))}"
    where = "that side of the graph" if side else "the graph"
    raise InputError(f"{where} has no vertex {pair[end]!r}, which --pairs names. {cure}")

"""Running a centrality that searches from a sample of each component, and is exact in the small ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bulkstep import monitor
from bulkstep.api.connectivity import weak_components
from bulkstep.api.graph import Graph
from bulkstep.api.parameters import RunKeywords, for_stage
from bulkstep.api.result import Result, after
from bulkstep.api.running import run
from bulkstep.vertex_programs.lengths import LANES, ByLengths
from bulkstep.vertex_programs.sampling import DrawSources, FromSample, in_each_component, sampled_sources

_NODE_BYTES = 90  # for one slot in one lane


@dataclass
class Sample:
    """The sources of one run: a sample of the whole graph, or with `places` one of each component."""

    graph: Graph
    sources: np.ndarray
    options: RunKeywords
    places: Result | None = None

    def run(self, program: type[FromSample], stage: str | None = None) -> Result:
        if issubclass(program, ByLengths):
            _make_room_for_lanes(self.graph)
        if self.places is not None:
            program = in_each_component(program)  # type: ignore[arg-type]  # mypy takes no class for hashable.
        options = for_stage(self.options, stage) if stage else self.options
        return run(self.graph, program(sources=self.sources), start=self.places, **options)


def from_samples(
    graph: Graph, search: Callable[[Sample], Result], samples: int, exact_up_to: int, seed: int, options: RunKeywords
) -> Result:
    """Collective. A component of more than `exact_up_to` vertices gets an estimate, from `samples` sources."""
    if graph.num_vertices <= exact_up_to:
        return _marked(search(Sample(graph, np.arange(graph.num_vertices), options)), is_exact=True)
    components = weak_components(graph)
    sizes, largest = components.by_slot["size"], components.summary["largest"]
    giant_size = largest if largest > max(exact_up_to, graph.num_vertices / 2) else 0
    runs = []
    if giant_size:
        runs.append(search(Sample(graph, sampled_sources(graph.num_vertices, samples, seed), options)))
    if not giant_size or graph.comm.any(bool(np.any((sizes > 1) & (sizes != giant_size)))):
        draw = DrawSources(samples=samples, exact_up_to=exact_up_to, giant_size=giant_size, seed=seed)
        places = run(graph, draw, start=components)
        count = int(graph.comm.stack(places.by_slot["place"].max(initial=0)).max()) + 1
        runs.append(search(Sample(graph, np.arange(count), for_stage(options, "components"), places)))
    giant, others = runs[0].by_slot, runs[-1].by_slot
    columns = {name: np.where(sizes == giant_size, giant[name], others[name]) for name in others}
    return _marked(replace(after(runs[:-1], runs[-1]), by_slot=columns), is_exact=largest <= exact_up_to)


def _make_room_for_lanes(graph: Graph) -> None:
    """A search by lengths takes more than its declarations show: its lanes, and a second copy of its edges."""
    size = graph.partition.size
    directions = 1 if graph.undirected else 2
    needed = _NODE_BYTES * LANES * size.slots + 2 * directions * size.row_bytes
    graph.partition.make_room(f"{monitor.request('a search')} by lengths, which holds the edges in memory,", needed)


def _marked(result: Result, is_exact: bool) -> Result:
    estimates = {} if is_exact else dict.fromkeys(result.by_slot, "an estimate")
    return replace(result, summary={"exact": is_exact}, estimates=estimates)

"""Runs with their edges in scratch files, against the same runs in memory.

A real budget cannot be tiny, since Python alone takes a hundred megabytes. So most of these tests count only the
graph's own memory, and shrink every window and batch in proportion.
"""

import os
import resource
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from harness import calling, command, environment, failure

import bulkstep
from bulkstep.comm.world import world
from bulkstep.memory.folders import default_scratch
from bulkstep.memory.pages import is_in_scratch, resident_bytes, scratch_array, windows
from bulkstep.memory.sizes import parse_size, spelled_size
from bulkstep.memory.sizing import estimate

VERTICES, EDGES = 400, 100_000
TINY = "600K"
SMALL_SIZES = {
    "memory.budget.resident_bytes": lambda: (0, 0),
    "memory.sizing.SPARE_BYTES": 0,
    "memory.sizing.COMPILER_BYTES": 0,
    "memory.sizing.WINDOW_BYTES": 0,
    "memory.pages.WINDOW_ITEMS": 5000,
    "memory.pages.MAPPED_BYTES": 0,
    "graph.rows.BATCH_EDGES": 3000,
    "graph.blocks.BLOCK_BYTES": 1024,
    "graph.blocks.PIECE_BYTES": 1024,
    "graph.moving.SENT_EDGES": 7000,
    "graph.reversal.SENT_EDGES": 7000,
    "loading.edge_sources.SENT_EDGES": 7000,
    "loading.bands.SMALL_GRAPH": 0,
    "loading.records.PIECE_ROWS": 4000,
}


@contextmanager
def in_miniature():
    with ExitStack() as stack:
        for name, value in SMALL_SIZES.items():
            stack.enter_context(patch(f"bulkstep.{name}", value))
        yield


def write_graph(path, spelled=lambda ids: ids):
    """A few hubs, many repeats, weights whose sums depend on their order, and several components."""
    random = np.random.default_rng(0)
    sources, targets = (VERTICES * random.random((2, EDGES)) ** 3).astype(np.int64)
    targets += sources % 2 - targets % 2
    columns = {"source": spelled(sources), "target": spelled(targets), "weight": random.random(EDGES)}
    pyarrow.csv.write_csv(pa.table(columns), path)
    return path


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    write_graph(folder / "dense.csv")
    write_graph(folder / "sparse.csv", lambda ids: ids * 10**12)
    write_graph(folder / "text.csv", lambda ids: [f"v{number}" for number in ids])
    return folder


class Heaviest(bulkstep.VertexProgram):
    state = {"total": np.float64}
    message = bulkstep.Sum(np.float64)
    direction = "both"

    def compute(self, vertex, inbox, step):
        vertex.state.total += inbox
        if step.number == 0 or (step.number == 1 and vertex.id % 7 == 6):
            vertex.broadcast(1 / (vertex.id + 1))
        vertex.vote_to_halt()

    def along_edge(self, message, weight):
        return message * weight


ALGORITHMS = {
    "pagerank": lambda graph: bulkstep.pagerank(graph, iterations=3),
    "rwr": lambda graph: bulkstep.rwr(graph, query=[0, 3]),
    "components": bulkstep.components,
    "radius": lambda graph: bulkstep.radius(graph, sketches=8),
    "degree": bulkstep.degree,
    "bfs": lambda graph: bulkstep.bfs(graph, source=398),
    "sssp": lambda graph: bulkstep.sssp(graph, source=398),
    "forest": bulkstep.forest,
    "bridges": bulkstep.bridges,
    "own": lambda graph: bulkstep.run(graph, Heaviest()),
}


def outcome(result):
    return result.to_arrow().to_pydict(), result.summary


def compare(path, algorithms, **options):
    whole = bulkstep.read_graph(path, **options)
    spilled = bulkstep.read_graph(path, memory=TINY, **options)
    assert is_in_scratch(spilled.partition.out.rows.targets) and not is_in_scratch(whole.partition.out.rows.targets)
    for name in algorithms:
        assert outcome(ALGORITHMS[name](spilled)) == outcome(ALGORITHMS[name](whole)), (name, path, options)
    assert all(is_in_scratch(blocks.sources) for blocks in spilled.partition.blocked.values())
    return whole, spilled


def compare_graphs_that_leave_ranks_empty():
    for sources, targets in [([], []), ([5], [5]), ([0, 0, 0], [1, 2, 398])]:
        edges = np.array(sources, int), np.array(targets, int)
        whole = bulkstep.Graph.from_edges(*edges, vertices=[398] * len(sources))
        with patch("bulkstep.memory.sizing.FILLED_BY_CHOICE", -1):
            spilled = bulkstep.Graph.from_edges(*edges, vertices=[398] * len(sources))
        assert spilled.partition.placement.budget.spills
        for name in ["pagerank", "pagerank", "components", "degree"] + ["bfs"] * bool(sources):
            assert outcome(ALGORITHMS[name](spilled)) == outcome(ALGORITHMS[name](whole))


def compare_everything(folder, stores):
    folder, stores = Path(folder), Path(stores)
    compare_graphs_that_leave_ranks_empty()
    with in_miniature():
        compare(folder / "dense.csv", [name for name in ALGORITHMS if name not in ("own", "sssp")])
        whole, spilled = compare(folder / "dense.csv", ["pagerank", "sssp", "forest", "own"], weighted=True)
        compare(folder / "dense.csv", ["pagerank", "bfs"], weighted=True, undirected=True, mirror="sum")
        compare(folder / "sparse.csv", ["pagerank"], min_weight=0.1, duplicates="drop", self_loops="add")
        compare(folder / "text.csv", ["components"], partitioner="hash")

        whole.save(stores / "whole.bulk")
        spilled.save(stores / "spilled.bulk")
        for name in ("starts", "targets", "weights", "names"):
            assert (stores / "whole.bulk" / name).read_bytes() == (stores / "spilled.bulk" / name).read_bytes()
        compare(stores / "spilled.bulk", ["pagerank"], weighted=True, min_weight=0.5)
        compare(stores / "spilled.bulk", ["degree"], undirected=True)

        bulkstep.pagerank(whole, iterations=2, checkpoint=stores / "saved")
        resumed = bulkstep.pagerank(spilled, iterations=3, checkpoint=stores / "saved", resume=True)
        assert resumed.to_arrow() == bulkstep.pagerank(whole, iterations=3).to_arrow()


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_a_tiny_budget_gives_the_same_answers(files, tmp_path, ranks, on_ranks):
    if ranks == 1:
        compare_everything(files, tmp_path)
    else:
        on_ranks(ranks, compare_everything, files, tmp_path)


def test_a_sweep_reads_its_scratch_file_in_order(files):
    with in_miniature():
        runs = bulkstep.read_graph(files / "dense.csv", memory=TINY).partition.blocks("out", 8, False).runs
    assert len(set(runs["piece_start"])) > 1 and len(set(runs["block_start"])) > 1
    assert np.array_equal(runs["edge"][1:], (runs["bundles"] * runs["length"]).cumsum()[:-1])
    assert (np.diff(runs["bundle"]) > 0).all()


def test_edges_move_to_scratch_when_a_later_run_needs_their_room(files):
    with in_miniature():
        graph = bulkstep.read_graph(files / "dense.csv", memory="1200K")
        before = outcome(ALGORITHMS["pagerank"](graph))
        assert not is_in_scratch(graph.partition.out.rows.targets)
        assert outcome(bulkstep.degree(graph)) == outcome(bulkstep.degree(bulkstep.read_graph(files / "dense.csv")))
        assert is_in_scratch(graph.partition.out.rows.targets) and not graph.partition.blocked
        assert outcome(ALGORITHMS["pagerank"](graph)) == before


@pytest.mark.slow
def test_a_refusal_comes_first_and_names_a_budget_that_is_enough(files):
    works = [
        (lambda graph: bulkstep.radius(graph, sketches=1024), "radius needs"),
        (bulkstep.clustering, "clustering, which holds the edges in memory, needs"),
        (lambda graph: graph.edges(), "a table of the edges, which holds"),
    ]
    with in_miniature():
        for work, reason in works:
            with pytest.raises(bulkstep.ResourceError, match=reason) as refusal:
                work(bulkstep.read_graph(files / "dense.csv", memory=TINY))
            assert "memory allows 600K" in str(refusal.value) and "such hosts" in str(refusal.value)
            enough = str(refusal.value).partition("Give memory='")[2].partition("'")[0]
            assert len(work(bulkstep.read_graph(files / "dense.csv", memory=enough))) >= VERTICES


@pytest.mark.parametrize("name", ["dense.csv", "sparse.csv", "text.csv"])
def test_vertices_that_do_not_fit_are_refused(files, name):
    with in_miniature(), pytest.raises(bulkstep.ResourceError, match="loading this graph needs about"):
        bulkstep.read_graph(files / name, memory="10K")


def refuse_text_ids_early(folder):
    """Only a read that goes on to the last part meets its bad row."""
    with in_miniature(), patch("bulkstep.io.faults.POLL_SECONDS", 0):
        with pytest.raises(bulkstep.ResourceError, match="loading this graph needs about") as refusal:
            bulkstep.read_graph(folder, memory="200K")
        enough = str(refusal.value).partition("Give memory='")[2].partition("'")[0]
        with pytest.raises(bulkstep.InputError, match="part-19"):
            bulkstep.read_graph(folder, memory=enough)
        assert bulkstep.read_graph(folder, memory=enough, skip_bad_rows=True).num_vertices == 20_000


@pytest.mark.parametrize(("ranks", "ending"), [(1, "tsv"), (2, "tsv"), (2, "tsv.gz")])
def test_text_ids_that_do_not_fit_stop_the_reading(tmp_path, ranks, ending, on_ranks):
    for part in range(20):
        rows = "".join(f"a{part}.{row}\tb{part}.{row}\n" for row in range(500)) + "alone\n" * (part == 19)
        with pa.output_stream(tmp_path / f"part-{part:02}.{ending}") as file:
            file.write(f"source\ttarget\n{rows}".encode())
    if ranks == 1:
        refuse_text_ids_early(tmp_path)
    else:
        on_ranks(ranks, refuse_text_ids_early, tmp_path)


def test_a_stream_whose_ids_do_not_fit_is_not_read_to_its_end():
    names = pa.array([f"v{number}" for number in range(1 << 16)])
    batches = iter([pa.record_batch({"source": names, "target": pa.repeat("hub", len(names))})] * 10)
    stream = pa.RecordBatchReader.from_batches(pa.schema({"source": pa.string(), "target": pa.string()}), batches)
    with in_miniature(), pytest.raises(bulkstep.ResourceError, match="loading this graph needs more than"):
        bulkstep.Graph.from_table(stream, memory=TINY)
    assert len(list(batches)) >= 5


def write_records(folder):
    """Records of many rows each, in small clusters, with empty cells, a placeholder and a value that is too common."""
    random = np.random.default_rng(0)
    ids = random.integers(VERTICES, size=30_000)
    words = np.array([f"w{number}" for number in ids // 3 * 1000 + random.integers(1000, size=len(ids))], object)
    words[:600] = ["", "NULL", "common"] * 200
    columns = {
        "id": [f"r{number}" for number in ids],
        "word": words.tolist(),
        "number": np.where(ids % 5 == 0, ids // 10, -np.arange(len(ids))),
        "name": [f"name {number}" if number % 9 else "" for number in ids],
    }
    pyarrow.csv.write_csv(pa.table(columns), folder / "records.csv")
    pq.write_table(pa.table(columns | {"word": [[word, word] for word in words]}), folder / "records.parquet")


def compare_links(folder):
    folder = Path(folder)
    options = {"id": "id", "on": "word,number", "attributes": "name", "max_shared": 50}
    with in_miniature():
        for table in (folder / "records.csv", folder / "records.parquet", pq.read_table(folder / "records.parquet")):
            whole = bulkstep.link(table, **options)
            spilled = bulkstep.link(table, **options, memory=TINY)
            assert spilled.graph.partition.placement.budget.spills and not whole.graph.partition.placement.budget.spills
            assert spilled.to_arrow() == whole.to_arrow() and spilled.summary == whole.summary
            assert 1 < whole.summary["components"] < VERTICES and whole.summary["ignored_values"] == 2
        with pytest.raises(bulkstep.InputError, match="twice, with different values in the column 'word'"):
            bulkstep.link(folder / "records.csv", id="id", on="number", attributes="word", memory=TINY)
        with pytest.raises(bulkstep.ResourceError, match="linking these records needs about"):
            bulkstep.link(folder / "records.csv", id="number", on="id", memory=TINY)


@pytest.mark.parametrize("ranks", [1, 3])
def test_link_gives_the_same_answer_within_a_tiny_budget(tmp_path, ranks, on_ranks):
    write_records(tmp_path)
    if ranks == 1:
        compare_links(tmp_path)
    else:
        on_ranks(ranks, compare_links, tmp_path)


@pytest.mark.slow
def test_info_estimates_more_for_text_ids_and_less_with_scratch(files):
    assert "memory for pagerank: about 21" in command("info", files / "text.csv").stdout
    integers, text = (estimate(1e8, 4e9, 1e8, 2, name_length) for name_length in (0, 40))
    assert integers.spilled < text.spilled < text.in_memory and integers.spilled < integers.in_memory / 3


@pytest.mark.ranks
def test_the_command_refuses_a_budget_below_its_own_size(files):
    message = failure("pagerank", files / "dense.csv", "--memory", "20M", "--ranks", 2)
    assert "--memory allows 20M" in message and "use fewer ranks" in message


def fill_the_disk_on_one_rank(path, scratch):
    """Each file in turn is the one for which there is no room."""
    reserve, calls, failures = os.posix_fallocate, [], 0

    def reserve_until_full(descriptor, offset, size):
        calls.append(size)
        if world().rank == world().size - 1 and len(calls) > failures:
            limits = resource.getrlimit(resource.RLIMIT_FSIZE)
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
            try:
                reserve(descriptor, offset, size)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        reserve(descriptor, offset, size)

    with in_miniature(), patch("os.posix_fallocate", reserve_until_full):
        while True:
            calls.clear()
            try:
                bulkstep.pagerank(
                    bulkstep.read_graph(path, memory=TINY, scratch=scratch, undirected=True), iterations=1
                )
                break
            except bulkstep.ResourceError as error:
                assert error.agreed and f"cannot go to {scratch}" in str(error) and "Give scratch" in str(error)
                failures += 1
    assert failures >= 10


def test_a_full_disk_is_one_error_on_every_rank(files, tmp_path, on_ranks):
    on_ranks(2, fill_the_disk_on_one_rank, files / "dense.csv", tmp_path)


def spill_and_wait(path, scratch):
    with in_miniature():
        graph = bulkstep.read_graph(path, memory=TINY, scratch=scratch)
    print(graph.num_edges, flush=True)
    time.sleep(300)


def scratch_files(process, scratch):
    files = []
    for link in Path(f"/proc/{process}/fd").iterdir():
        with suppress(FileNotFoundError):
            files += [link.stat()] if link.readlink().is_relative_to(scratch) else []
    return files


@pytest.mark.slow
def test_scratch_files_are_private_and_have_no_name_to_outlive_a_kill(files, tmp_path):
    words = calling(spill_and_wait, files / "dense.csv", tmp_path / "new")
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=environment()) as job:
        try:
            assert int(job.stdout.readline()) == EDGES
            found = scratch_files(job.pid, tmp_path)
        finally:
            job.send_signal(signal.SIGKILL)
    assert found and all(file.st_nlink == 0 and file.st_mode & 0o077 == 0 for file in found)
    assert all(file.st_blocks * 512 >= file.st_size for file in found)
    assert not list((tmp_path / "new").iterdir())


def test_scratch_files_go_with_their_graph(files, tmp_path):
    with in_miniature():
        graph = bulkstep.read_graph(files / "dense.csv", memory=TINY, scratch=tmp_path)
    assert len({file.st_ino for file in scratch_files("self", tmp_path)}) == 1
    del graph
    assert not scratch_files("self", tmp_path)


def test_a_pass_leaves_few_pages_mapped(tmp_path):
    array = scratch_array(24 << 20, np.dtype(np.uint32), tmp_path)
    before = most = resident_bytes()[1]
    for number, window in enumerate(windows(array)):
        window[:] = number
        most = max(most, resident_bytes()[1])
    assert most - before < array.nbytes / 3
    assert [int(window.max()) for window in windows(array)] == list(range(24))


def test_the_default_scratch_is_not_in_memory(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", "/dev/shm")
    assert default_scratch() != Path("/dev/shm")


def test_bad_options_are_refused_before_reading(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(bulkstep.ResourceError, match="cannot make scratch files"):
        bulkstep.read_graph(tmp_path / "missing.csv", scratch=tmp_path / "file")
    for memory in ["lots", "-2G", "0", "2GG", 0, 1.5]:
        with pytest.raises(bulkstep.InputError, match="such as 800M"):
            bulkstep.Graph.from_edges([1], [2], memory=memory)


def test_sizes_are_binary_and_rounded_up():
    assert {parse_size(size) for size in ["2G", "2g", "2GB", "2 GiB", "2048M", "2.0G", 2**31, str(2**31)]} == {2**31}
    assert [spelled_size(size) for size in (8, 2**31, 2**31 + 1, 700 << 20)] == ["8B", "2G", "2.1G", "700M"]


@pytest.mark.parametrize("work", ["pagerank", "components", "link"])
def test_the_first_figure_of_a_refusal_is_enough(tmp_path, work):
    path = tmp_path / "pairs.csv"
    pyarrow.csv.write_csv(pa.table({"source": np.arange(50_000), "target": np.arange(50_000) // 3}), path)

    def run(memory):
        if work == "link":
            return bulkstep.link(path, id="source", on="target", memory=memory)
        return getattr(bulkstep, work)(bulkstep.read_graph(path, memory=memory))

    with in_miniature():
        for memory in ("300K", "2M", "3M"):
            with pytest.raises(bulkstep.ResourceError) as refusal:
                run(memory)
            assert run(str(refusal.value).partition("Give memory='")[2].partition("'")[0]).num_rows == 50_000

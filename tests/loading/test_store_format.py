"""The promises of docs/stored-graphs.md: the format, the refusal of damage, and a cache that never shows."""

import shutil
import struct
import zlib
from pathlib import Path

import msgpack
import pytest

import bulkstep
from bulkstep.comm.world import world
from bulkstep.graph import partition
from bulkstep.loading.store import cache, share

VERSION_1 = Path(__file__).with_name("version-1.bulk")  # never rewrite it: every release must open these bytes
EDGES = [("007", "Åland", 0.5), ("b", "007", 1.0), ("b", "007", 2.0), ("b", "b", 3.0), ("Åland", "b", 4.0)]
NAMES = ["007", "b", "lone", "Åland"]


def on_rank_0(action, *arguments):
    world().barrier()
    if world().rank == 0:
        action(*arguments)
    world().barrier()


def decoded(store):
    """By the documentation alone."""
    packed = (store / "manifest.msgpack").read_bytes()
    assert packed[-4:] == struct.pack("<I", zlib.crc32(packed[:-4]))
    manifest, arrays = msgpack.unpackb(packed[:-4]), {}
    for name, entry in manifest["files"].items():
        data = (store / name).read_bytes()
        assert entry["checksums"] == [zlib.crc32(data[i : i + 2**20]) for i in range(0, len(data), 2**20)]
        code = {"|u1": "B", "<u4": "I", "<i8": "q", "<f8": "d"}[entry["type"]]
        arrays[name] = struct.unpack(f"<{entry['length']}{code}", data)
    names, starts, ids = arrays["names"], arrays["starts"], range(manifest["vertices"])
    if manifest["text_names"]:
        names = [bytes(names[arrays["name_starts"][i] : arrays["name_starts"][i + 1]]).decode() for i in ids]
    edges = [
        (names[i], names[arrays["targets"][e]], arrays["weights"][e]) for i in ids for e in range(*starts[i : i + 2])
    ]
    return list(names), edges


def open_and_save(folder):
    graph = bulkstep.read_graph(Path(folder, "old.bulk"), weighted=True)
    graph.save(Path(folder, "new.bulk"))
    assert graph.ids_of(NAMES).tolist() == [0, 1, 2, 3] and graph.num_edges == len(EDGES)
    bulkstep.Graph.from_edges(range(200_000), range(-1, 199_999), range(200_000)).save(Path(folder, "long.bulk"))


def test_version_1_opens_and_is_as_documented(tmp_path, on_ranks):
    shutil.copytree(VERSION_1, tmp_path / "old.bulk")
    on_ranks(3, open_and_save, tmp_path)
    assert decoded(VERSION_1) == decoded(tmp_path / "new.bulk") == (NAMES, EDGES)
    assert decoded(tmp_path / "long.bulk") == (list(range(-1, 200_000)), [(i, i - 1, i) for i in range(200_000)])


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 4]) + data[position + 1 :]


def with_manifest(store, **changes):
    body = msgpack.packb(msgpack.unpackb((store / "manifest.msgpack").read_bytes()[:-4]) | changes)
    return body + struct.pack("<I", zlib.crc32(body))


def refuse_damage(store):
    store = Path(store)

    def refused(file, data, message):
        sound = file.read_bytes()
        on_rank_0(file.unlink) if data is None else on_rank_0(file.write_bytes, data)
        with pytest.raises(bulkstep.InputError, match=message):
            bulkstep.read_graph(store, weighted=True)
        on_rank_0(file.write_bytes, sound)

    bulkstep.read_graph(store, weighted=True)  # a sound cache hides nothing
    for name in ("manifest.msgpack", "names", "name_starts", "starts", "targets", "weights"):
        sound = (store / name).read_bytes()
        for data in [None, b"", sound[:-1], sound + b"\0", *(flipped(sound, i) for i in range(0, len(sound), 7))]:
            refused(store / name, data, rf"g\.bulk is (damaged|not a usable).*{name}")
    manifest = store / "manifest.msgpack"
    refused(manifest, with_manifest(store, version=3, novelty=1), r"g\.bulk has format version 3.*Upgrade")
    refused(manifest, with_manifest(store, vertices=3), "an edge leads to no vertex")
    refused(manifest, with_manifest(store, text_names=False), "is not a stored graph's manifest")
    refused(manifest, with_manifest(store, vertices=9), "does not match")


def test_a_damaged_or_newer_store_is_refused_by_name(tmp_path, on_ranks):
    on_ranks(2, refuse_damage, shutil.copytree(VERSION_1, tmp_path / "g.bulk"))


def use_the_cache(store):
    store, built = Path(store), []

    def counted(function):
        return lambda *arguments: built.append(function) or function(*arguments)

    share.assemble, partition.build_blocks = counted(share.assemble), counted(partition.build_blocks)

    def builds(**options):
        """How many layouts had to be built, once it is known that they are the right ones."""
        built.clear()
        graph = bulkstep.read_graph(store, **options)
        assert bulkstep.pagerank(graph, iterations=3).to_arrow()["pagerank"].to_pylist() == pytest.approx(expected)
        assert graph.comm.sum(len(graph.partition.adjacency("in").rows.targets)) == len(EDGES)
        return len(built)

    plain = bulkstep.Graph.from_edges(*list(zip(*EDGES, strict=True))[:2], vertices=NAMES)
    expected = bulkstep.pagerank(plain, iterations=3).to_arrow()["pagerank"].to_pylist()
    assert [builds(), builds(), builds(partitioner="range"), builds(partitioner="range")] == [2, 0, 2, 0]

    (folder,) = store.glob("cache/2-ranks-stripes-*")
    file = folder / "partition.1"
    sound = file.read_bytes()
    for data in (
        b"",
        sound[:-64],
        (folder / "partition.0").read_bytes(),
        flipped(sound, 5),
        flipped(sound, len(sound) - 64),
    ):
        on_rank_0(file.unlink)
        on_rank_0(file.write_bytes, data)
        assert [builds(), builds()] == [1, 0]

    for release in range(cache.KEPT_FOLDERS + 1):
        cache._code_digest = lambda release=release: str(release)
        assert builds() == 2
    assert len(list(store.glob("cache/*"))) == cache.KEPT_FOLDERS

    on_rank_0(shutil.rmtree, store / "cache")
    on_rank_0((store / "cache").touch)  # nothing can be written below it, even by root
    assert [builds(), builds()] == [2, 2]


def test_the_cache_saves_work_and_never_shows(tmp_path, on_ranks):
    on_ranks(2, use_the_cache, shutil.copytree(VERSION_1, tmp_path / "g.bulk"))

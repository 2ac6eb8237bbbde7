"""Google Cloud Storage, against an imitation on the loopback address."""

import gzip
import io
import time
from datetime import timedelta

import msgpack
import pyarrow as pa
import pytest
import requests
import servers
from pyarrow import fs, parquet

from bulkstep.io.files.discovery import find_sources
from bulkstep.io.remote import stores
from bulkstep.io.remote.arrow_stores import ArrowStore

EDGES = sorted([str(row), str(row * 7 % 1000)] for row in range(20_000))
TEXT = "".join(f"{source},{target}\n" for source, target in EDGES).encode()


@pytest.fixture(scope="module")
def bucket():
    """A function that fills the bucket, if it is given files, and tells what the server has seen."""
    with servers.gcs_process() as address, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        client = fs.GcsFileSystem(
            anonymous=True, scheme="http", endpoint_override=address, retry_time_limit=timedelta(seconds=2)
        )
        patch.setattr(stores, "client_of", lambda url: store)

        def fill(files=None, encoded=()):
            nonlocal store
            if files:
                store = ArrowStore(client, "bucket")
            return requests.post(f"http://{address}", files and msgpack.packb([files, encoded])).json()

        store = None
        yield fill


def as_parquet():
    file = io.BytesIO()
    parquet.write_table(pa.table(list(zip(*EDGES, strict=True)), names=["src", "dst"]), file)
    return file.getvalue()


def test_folders_that_no_object_marks(bucket):
    bucket({"t/a.csv": b"1,2\n", "t/x/b.csv": b"2,3\n", "t/x/y/c.csv": b"3,4\n", "t/_old/d.csv": b"5,6\n"})
    assert [source.name for source in find_sources("gs://bucket/t/")] == ["a.csv", "b.csv", "c.csv"]
    assert list(map(str, find_sources("gs://bucket/*/x/*.csv"))) == ["gs://bucket/t/x/b.csv"]


def test_a_folder_beside_an_empty_object_and_a_name_with_two_slashes(bucket, outcome):
    bucket(files := {"t": b"", "t/x.gz": b"", "t/x.gz/a.csv": TEXT})
    assert outcome(["gs://bucket/t"])["edges"] == EDGES
    bucket(files | {"t/x.gz//a.csv": b"1,2\n"})
    assert "two slashes in a row" in outcome(["gs://bucket/t"])["error"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["g.csv", "g.csv.gz", "g.parquet"])
def test_an_object_that_is_unpacked_on_the_way(bucket, outcome, name):
    bucket({f"t/{name}": gzip.compress(as_parquet() if name == "g.parquet" else TEXT)}, encoded=[f"t/{name}"])
    assert outcome([f"gs://bucket/t/{name}"])["edges"] == outcome(["gs://bucket/t"])["edges"] == EDGES


def test_a_small_object_is_downloaded_once(bucket, outcome):
    bucket({"t/a.csv": b"1,2\n", "t/b.csv": b""})
    assert outcome(["gs://bucket/t"])["edges"] == [["1", "2"]]
    assert bucket()["downloaded"].count("t/a.csv") == 1


def test_a_range_does_not_download_the_whole_object(bucket):
    bucket({"big": bytes(32 << 20)})
    with find_sources("gs://bucket/big")[0].open() as file:
        file.seek(1 << 20)
        assert file.read(4) == bytes(4)
        deadline = time.monotonic() + 20
        while bucket()["hung_up"] != ["big"]:
            assert time.monotonic() < deadline
            time.sleep(0.01)


@pytest.mark.parametrize("folder", ["data", "day=1", "t/data/day=1"])
def test_no_folder_above_the_named_one_is_listed(bucket, outcome, folder):
    bucket(files := {f"{folder}/a.parquet": as_parquet(), "other/b.csv": b"1,2\n"})
    assert outcome([f"gs://bucket/{folder}"])["edges"] == EDGES
    assert {prefix for prefix in bucket()["listed"] if f"{folder}/".startswith(prefix)} == {f"{folder}/"}
    bucket(files | dict.fromkeys(["t/metadata/1.metadata.json", "metadata/1.metadata.json"], b"{}"))
    assert "an Iceberg table" in outcome([f"gs://bucket/{folder}"])["error"]

"""URLs, against servers that the tests start on the loopback address."""

import gzip
import io
import json
import os
import zipfile

import pyarrow as pa
import pytest
import servers
from harness import command
from pyarrow import parquet
from servers import KEY, SECRET, Web

from bulkstep.api.parameters import check_run_options
from bulkstep.comm.group import Comm
from bulkstep.commands.safeguards import refuse_to_overwrite
from bulkstep.errors import InputError, OutputError
from bulkstep.io.files.discovery import find_sources
from bulkstep.io.files.paths import shown
from bulkstep.io.output import check_destination, write_table
from bulkstep.io.remote import stores

ROWS = 30_000
EDGES = sorted((str(row), str(row * 7 % 1000)) for row in range(ROWS))
TEXT = b"source,target\n" + "".join(f"{source},{target}\n" for source, target in EDGES).encode()
RESULT = pa.table({"vertex": [1, 2], "degree": [3, 4]})


def as_parquet(edges):
    file = io.BytesIO()
    table = pa.table({"src": [source for source, _ in edges], "dst": [target for _, target in edges]})
    parquet.write_table(table, file, row_group_size=4000)
    return file.getvalue()


def zipped(contents):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("edges.csv", contents)
    return file.getvalue()


FILES = {"g.csv": TEXT, "g.csv.gz": gzip.compress(TEXT, 1), "g.parquet": as_parquet(EDGES), "g.zip": zipped(TEXT)}


def edges_of(outcome):
    assert "error" not in outcome, outcome["error"]
    return list(map(tuple, outcome["edges"]))


@pytest.fixture(scope="module")
def running_s3():
    s3 = servers.S3()
    with servers.serving(s3.server()) as address, pytest.MonkeyPatch.context() as patch:
        for name, value in servers.s3_settings(address).items():
            patch.setenv(name, value)
        yield s3


@pytest.fixture
def s3(running_s3):
    running_s3.reset()
    return running_s3


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("bulkstep.io.remote.web.sleep", lambda seconds: None)
    Web.files, Web.drops, Web.logins = dict(FILES), {}, []
    with servers.serving(servers.web_server()) as address:
        yield f"http://{address}"


def test_every_kind_of_file_from_every_kind_of_server_on_three_ranks(s3, web, read_on_ranks):
    for name, contents in FILES.items():
        s3.put(name, contents)
    for part in range(4):
        s3.put(f"parts/part-{part}.parquet", as_parquet(EDGES[part::4]))
    s3.put("parts/_SUCCESS", b"")
    roots = ["s3://bucket", web, f"{web}/plain", f"{web}/unsized"]
    urls = [f"{root}/{name}" for root in roots for name in FILES] + ["s3://bucket/parts", "s3a://bucket/p*/*.parquet"]
    outcomes = dict(zip(urls, read_on_ranks(3, [{"paths": [url]} for url in urls]), strict=True))
    for url, outcome in outcomes.items():
        assert edges_of(outcome) == EDGES, url
    for url in ["s3://bucket/g.csv", f"{web}/g.csv", "s3://bucket/g.parquet"]:
        assert min(outcomes[url]["shares"]) > ROWS // 4
    assert all(extent for method, key, extent in s3.requests if (method, key) == ("GET", "g.csv"))


@pytest.mark.slow
def test_a_listing_of_more_than_a_thousand_parts(s3, outcome):
    for part in range(1005):
        s3.put(f"t/part-{part:04}", f"{part} {part + 1}\n".encode())
    s3.put("t/_logs/part-0000", b"5 5\n")
    assert [source.name for source in find_sources("s3://bucket/t/")] == [f"part-{part:04}" for part in range(1005)]
    assert edges_of(outcome(["s3://bucket/**/part-100[34]"])) == [("1003", "1004"), ("1004", "1005")]
    assert outcome(["s3://bucket/t/x*"])["error"] == "s3://bucket/t/x*: no such file or folder"


def test_a_dropped_connection_is_tried_again_and_never_passes_for_the_end(s3, web, outcome):
    s3.put("g.csv", TEXT)
    drops = ["drop", None, "drop"]
    s3.interfere = lambda method, key, query: drops.pop() if drops and (method, key) == ("GET", "g.csv") else None
    assert edges_of(outcome(["s3://bucket/g.csv"])) == EDGES and not drops
    s3.interfere = lambda method, key, query: "drop" if (method, key) == ("GET", "g.csv") else None
    assert (
        outcome(["s3://bucket/g.csv"])["error"] == "s3://bucket/g.csv: the connection broke before the end of the file"
    )

    Web.drops["g.csv"] = 2
    assert edges_of(outcome([f"{web}/g.csv"])) == EDGES and not Web.drops["g.csv"]
    Web.drops["g.csv"] = 1000
    assert edges_of(outcome([f"{web}/g.csv"])) == EDGES  # Each answer brings some of the rest.
    assert outcome([f"{web}/plain/g.csv"])["error"].endswith("g.csv: the connection broke before the end of the file")


def test_a_refused_key_is_not_quoted(s3, outcome):
    s3.put("parts/a.csv", TEXT)
    s3.interfere = lambda method, key, query: "refuse" if method != "HEAD" else None
    for url in ["s3://bucket/parts", "s3://bucket/parts/a.csv"]:
        error = outcome([url])["error"]
        assert error.startswith(url) and "AccessDenied" in error and KEY not in error
    with pytest.raises(OutputError, match=r"cannot write s3://bucket/r\.csv: .*AccessDenied") as refusal:
        check_destination("s3://bucket/r.csv", Comm())
    assert KEY not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "safe"),
    [
        ("https://ann:pw@host:8080/a/g.csv?signature=x#part", "https://host:8080/a/g.csv"),
        ("https://token@host/g@2.csv", "https://host/g@2.csv"),
        ("https://host:8080/g@2.csv", "https://host:8080/g@2.csv"),
        ("s3://key:se/cret@bucket/part-?.csv", "s3://bucket/part-?.csv"),
        ("s3://bucket/g.csv?secret_key=x", "s3://bucket/g.csv"),
        ("--vertices=crm=https://host/v.csv?token=x", "--vertices=crm=https://host/v.csv"),
        ("odd?name@1.csv", "odd?name@1.csv"),
    ],
)
def test_what_is_shown_of_a_url(url, safe):
    assert shown(url) == safe


@pytest.mark.slow
def test_no_credential_reaches_a_message_a_report_or_the_stats(s3, web, outcome, tmp_path):
    login = web.replace("//", "//ann:hush@")
    assert outcome([f"{login}/none.csv?sig=hush"])["error"] == f"{web}/none.csv: the server answers 403 Forbidden"
    assert Web.logins == ["Basic YW5uOmh1c2g="]
    assert outcome([f"s3://{KEY}:{SECRET}@bucket/g"])["error"].startswith("s3://bucket/g: keys and settings do not go")
    with pytest.raises(OutputError, match=r"^cannot write s3://bucket/r: keys and settings do not go"):
        check_destination(f"s3://{KEY}:{SECRET}@bucket/r", Comm())

    Web.files["small.csv"] = b"1,2\n2,3\n"
    told = command("report", f"{login}/small.csv?sig=hush", "-o", "s3://bucket/r.html", "--stats", "s3://bucket/s.json")
    page, stats = (s3.files()[name].decode() for name in ["r.html", "s.json"])
    assert f"{web}/small.csv" in page and json.loads(stats)["edges"] == 2
    assert not any(secret in text for secret in ["hush", KEY, SECRET] for text in [told.stderr, page, stats])


def test_a_server_that_is_gone(outcome, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with servers.serving(servers.web_server()) as address:
        pass
    error = outcome([f"http://{address}/g.csv?sig=hush"])["error"]
    assert error == f"http://{address}/g.csv: it cannot be fetched (Connection refused)"


def test_a_remote_file_that_changes_during_the_read(web):
    (source,) = find_sources(f"{web}/g.csv")
    source.check_unchanged()
    Web.files["g.csv"] = TEXT.replace(b"7", b"8")
    with pytest.raises(InputError, match="changed while it was being read"):
        source.check_unchanged()


def write_on_every_rank(destinations):
    from bulkstep.comm.world import world

    for destination in destinations:
        write_table(pa.table({"rank": [world().rank]}), destination, world())


def test_results_go_to_a_store_and_a_folders_marker_goes_last(s3, on_ranks):
    s3.put("out/_BULKSTEP", b"")
    s3.put("out/part-00007.parquet", b"of an earlier run on more ranks")
    on_ranks(2, write_on_every_rank, ["s3://bucket/r.csv.gz", "s3://bucket/out/"])
    files = s3.files()
    assert sorted(files) == ["out/_BULKSTEP", "out/part-00000.parquet", "out/part-00001.parquet", "r.csv.gz"]
    assert gzip.decompress(files["r.csv.gz"]) == b"rank\n0\n1\n"
    assert parquet.read_table(io.BytesIO(files["out/part-00001.parquet"])).to_pydict() == {"rank": [1]}
    assert [key for method, key, _ in s3.requests if method in ("PUT", "POST")][-1] == "out/_BULKSTEP"


def test_a_folder_for_each_value_replaces_those_of_an_earlier_run(s3):
    for rows in RESULT, RESULT[1:]:
        write_table(rows, "s3://bucket/out/", Comm(), partition_by="degree")
    assert sorted(s3.files()) == ["out/_BULKSTEP", "out/degree=4/part-00000.parquet"]
    s3.put("out/degree=4/notes.txt", b"mine")
    with pytest.raises(OutputError, match=r"holds degree=4/notes\.txt"):
        write_table(RESULT, "s3://bucket/out/", Comm())


def test_an_interrupted_write_leaves_nothing_that_looks_whole(s3, outcome):
    from bulkstep.io.output.atomic import atomic_file

    s3.put("r.csv", b"earlier")
    with pytest.raises(KeyboardInterrupt), atomic_file("s3://bucket/r.csv") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    for refused in ["partNumber=1", "partNumber=2"]:
        s3.interfere = lambda method, key, query, refused=refused: "refuse" if refused in query else None
        with pytest.raises(OutputError, match="cannot write"), atomic_file("s3://bucket/r.csv") as file:
            file.write(bytes(12 << 20))  # It goes up in two parts.
    assert s3.files() == {"r.csv": b"earlier"} and not s3.open_uploads()

    write_table(RESULT, "s3://bucket/out/", Comm())
    earlier = s3.files()
    s3.interfere = lambda method, key, query: "refuse" if method in ("PUT", "POST") and "part-0" in key else None
    with pytest.raises(OutputError, match="cannot write"):
        write_table(RESULT, "s3://bucket/out/", Comm())
    assert s3.files() == earlier

    s3.put("out/.part-00003.parquet.0123456789ab.draft", b"of a killed job")
    s3.interfere = lambda method, key, query: "refuse" if method == "PUT" and key.startswith("out/part-0") else None
    with pytest.raises(OutputError, match="cannot write"):
        write_table(RESULT, "s3://bucket/out/", Comm())
    assert "out/_BULKSTEP" not in s3.files()
    assert "did not finish" in outcome(["s3://bucket/out/*.parquet"])["error"]
    s3.interfere = lambda method, key, query: None
    write_table(RESULT, "s3://bucket/out/", Comm())
    assert s3.files() == earlier
    assert edges_of(outcome(["s3://bucket/out"], columns=("vertex", "degree"))) == [("1", "3"), ("2", "4")]


def test_what_a_remote_output_will_not_replace(s3, web):
    s3.put("in/a.csv", TEXT)
    for graph, output, reason in [
        ("s3://bucket/in/*.csv", "s3://bucket/in/a.csv", "would replace the input"),
        ("s3a://bucket/in/a.csv", "s3://bucket/in/", "would replace the input"),
        ("s3://bucket/in", "s3://bucket/in/r.csv", "the next run would read it"),
        ("s3://bucket/in", f"{web}/r.csv", "a web server can only be read"),
    ]:
        with pytest.raises(OutputError, match=reason):
            refuse_to_overwrite([graph], [output], Comm())
    with pytest.raises(OutputError, match="bulkstep did not write it"):
        write_table(RESULT, "s3://bucket/in/", Comm())
    with pytest.raises(OutputError, match="must be on a file system"):
        check_run_options(None, "s3://bucket/saved", None, False)
    assert s3.files() == {"in/a.csv": TEXT}


def test_a_folder_is_not_touched_without_the_right_to_delete(s3):
    write_table(RESULT, "s3://bucket/out/", Comm())
    earlier = s3.files()
    s3.interfere = lambda method, key, query: "refuse" if method == "DELETE" else None
    with pytest.raises(OutputError, match="needs the right to delete"):
        check_destination("s3://bucket/out/", Comm())
    with pytest.raises(OutputError, match="needs the right to delete"):
        write_table(RESULT[:1], "s3://bucket/out/", Comm())
    assert {name: contents for name, contents in s3.files().items() if "/." not in name} == earlier
    check_destination("s3://bucket/r.csv", Comm())
    write_table(RESULT, "s3://bucket/r.csv", Comm())
    assert s3.files()["r.csv"] == b"vertex,degree\n1,3\n2,4\n"


@pytest.mark.slow
def test_a_file_of_over_a_hundred_gigabytes_fits_the_ten_thousand_parts_of_an_upload(s3, tmp_path):
    size = 120 * 10**9
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(size)
    s3.interfere = lambda method, key, query: "refuse" if "partNumber" in query else None
    with pytest.raises(OSError, match="AccessDenied"):
        stores.client_of("s3://bucket/r").upload(tmp_path / "sparse", "s3://bucket/r")
    assert 10_000 * max(s3.lengths) >= size and not s3.open_uploads()


def test_keys_that_no_disk_could_hold(s3, outcome):
    files = {"t": b"", "t/": b"", "t/a.parquet": b"", "t/a.parquet/p": b"1,0\n", "t//p": b"2,0\n", "t///x//p": b"3,0\n"}
    for key, contents in (files | {"t/p": b"4,0\n", "u": b"5,0\n", "u/p": b"6,0\n"}).items():
        s3.put(key, contents)
    for path, sources in {"t": "1234", "t/": "1234", "t/*": "1234", "t//p": "2", "u": "5", "u/": "6"}.items():
        assert edges_of(outcome([f"s3://bucket/{path}"])) == [(source, "0") for source in sources], path


def test_ranges_of_two_versions_of_an_object_are_not_mixed(s3):
    s3.put("g.csv", TEXT)
    with find_sources("s3://bucket/g.csv")[0].open() as file:
        file.read(10)
        for changed in [TEXT.replace(b"7", b"8"), TEXT[:10]]:
            s3.put("g.csv", changed)
            with pytest.raises(InputError, match="changed while it was being read"):
                file.read()


def test_a_proxy_is_used(s3, web, outcome, monkeypatch):
    s3.put("g.csv", TEXT)
    monkeypatch.setenv("http_proxy", os.environ["AWS_ENDPOINT_URL"])
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", web)  # That server knows no bucket.
    for name in ["no_proxy", "NO_PROXY"]:
        monkeypatch.setenv(name, "")
    assert edges_of(outcome(["s3://bucket/g.csv"])) == EDGES and not Web.logins


def test_certificates_of_ones_own(s3, web, outcome, monkeypatch, tmp_path):
    s3.put("g.csv", TEXT)
    with servers.serving(servers.with_tls(s3.server(), tmp_path / "s3.pem")) as address:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"https://{address}")
        monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "s3.pem"))
        assert edges_of(outcome(["s3://bucket/g.csv"])) == EDGES
    with servers.serving(servers.with_tls(servers.web_server(), tmp_path / "web.pem")) as address:
        assert "CERTIFICATE_VERIFY_FAILED" in outcome([f"https://{address}/g.csv"])["error"]
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "web.pem"))
        assert edges_of(outcome([f"https://{address}/g.csv"])) == EDGES


@pytest.mark.slow
def test_a_delta_table_in_a_store_is_read_with_the_profiles_key_and_region(s3, outcome, tmp_path, monkeypatch):
    from deltalake import DeltaTable, write_deltalake

    table = tmp_path / "t"
    write_deltalake(table, pa.table({"src": [1], "dst": [2]}))
    write_deltalake(table, pa.table({"src": [3], "dst": [4]}), mode="overwrite")
    DeltaTable(table).create_checkpoint()
    write_deltalake(table, pa.table({"src": [5], "dst": [6]}), mode="append")
    (table / "deletion_vector_of_an_earlier_version.bin").write_bytes(b"\1\0\0\0")
    for file in filter(lambda path: path.is_file(), table.rglob("*")):
        s3.put(f"t/{file.relative_to(table)}", file.read_bytes())
    profile = f"[profile lake]\nregion = eu-north-1\naws_access_key_id = LAKEKEY\naws_secret_access_key = {SECRET}\n"
    (tmp_path / "config").write_text(profile)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "lake")
    for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "AWS_DEFAULT_REGION"]:
        monkeypatch.delenv(name, raising=False)
    assert edges_of(outcome(["s3://bucket/t/"])) == [("3", "4"), ("5", "6")]
    assert all("=LAKEKEY/" in signature and "/eu-north-1/" in signature for signature in s3.signatures)
    assert not any(key.endswith("00000.json") for _, key, _ in s3.requests)


def test_a_remote_delta_table_whose_deleted_rows_are_in_a_file_of_their_own(s3, outcome, tmp_path):
    from deltalake import write_deltalake

    write_deltalake(tmp_path, pa.table({"src": [1, 2], "dst": [3, 4]}))
    (log,), (part,) = tmp_path.glob("_delta_log/*.json"), tmp_path.glob("*.parquet")
    actions = {kind: action for line in log.read_text().splitlines() for kind, action in json.loads(line).items()}
    features = dict.fromkeys(["readerFeatures", "writerFeatures"], ("deletionVectors",))
    actions["protocol"] = {"minReaderVersion": 3, "minWriterVersion": 7} | features
    vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1, "sizeInBytes": 34, "cardinality": 1}
    actions["add"]["deletionVector"] = vector
    s3.put(f"t/_delta_log/{log.name}", "\n".join(json.dumps({kind: own}) for kind, own in actions.items()).encode())
    s3.put(f"t/{part.name}", part.read_bytes())
    assert "has deletion vectors" in outcome(["s3://bucket/t"])["error"]


def test_sparks_markers_in_a_store(s3, outcome):
    s3.put("t/day=1/part-0-tid-1-a.csv", b"1,2\n")
    s3.put("t/day=1/part-0-tid-2-a.csv", b"3,4\n")
    s3.put("t/day=1/_committed_1", b'{"added": ["part-0-tid-1-a.csv"], "removed": []}')
    s3.put("t/day=1/_started_2", b"")
    parts = [f"s3://bucket/{name}" for name in s3.files() if "part" in name]
    assert edges_of(outcome(["s3://bucket/t"])) == edges_of(outcome(parts)) == [("1", "2")]
    s3.put("t/_temporary/0/part-1.csv", b"5,6\n")
    assert "holds _temporary and no _SUCCESS" in outcome(["s3://bucket/t/day=1"])["error"]


def test_a_request_without_keys_goes_unsigned_as_for_a_public_bucket(s3, outcome, monkeypatch):
    for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]:
        monkeypatch.delenv(name)
    outcome(["s3://bucket/g.csv"])
    assert s3.signatures and not any(s3.signatures)

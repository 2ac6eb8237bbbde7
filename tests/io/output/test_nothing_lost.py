"""Outputs that could destroy a log or an input, damage that must show, and a standard output that fails."""

import io
import os
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import COMMAND, calling, execute
from typer.testing import CliRunner

from bulkstep import parsers
from bulkstep.cli import command_line
from bulkstep.comm.group import Comm
from bulkstep.commands.safeguards import refuse_to_overwrite
from bulkstep.errors import InputError, OutputError
from bulkstep.io.output import write_table
from bulkstep.io.output.atomic import write_once

TABLE = pa.table({"vertex": range(0, 10**9, 499_999)})


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("mode", ["ab", "wb"])
@pytest.mark.parametrize("name", ["/dev/fd/{}", "/proc/self/fd/{}", "link"])
def test_an_open_file_is_written_where_it_stands(tmp_path, name, mode):
    with (tmp_path / "log").open(mode, buffering=0) as log:
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        log.write(b"before\n")
        write_once(name.format(log.fileno()), lambda: b"stats\n", Comm())
        write_table(TABLE[:1], name.format(log.fileno()), Comm())
        log.write(b"after\n")
    assert (tmp_path / "log").read_text() == "before\nstats\nvertex\n0\nafter\n"


def refuse_through_a_mount():
    for inputs, outputs in [
        (["in/g.csv"], ["other/g.csv"]),
        (["in/g.csv"], ["other/"]),
        (["in"], ["other/new.csv"]),
        ([], ["in/new.csv", "other/new.csv"]),
    ]:
        with pytest.raises(OutputError, match="will not write"):
            refuse_to_overwrite(inputs, outputs, Comm())
    refuse_to_overwrite(["in/g.csv"], ["other/new.csv", "/dev/stdout", "/dev/stdout"], Comm())
    with pytest.raises(OutputError, match="it is an input"):
        parsers.parse_ids(["in/g.csv", "in/g.csv.out"], output_dir="other", binary=True)


@pytest.mark.slow
def test_a_bind_mount_hides_no_input(tmp_path):
    for folder in ("in", "other"):
        (tmp_path / folder).mkdir()
    for name in ("g.csv", "g.csv.out"):
        (tmp_path / "in" / name).write_text("a,b\n")
    private = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "sh", "-c"]
    if sys.platform != "linux" or execute([*private, "mount --bind in other"]).returncode:
        pytest.skip("cannot make a bind mount here")
    finished = execute([*private, 'mount --bind in other && "$@"', "-", *calling(refuse_through_a_mount)])
    assert finished.returncode == 0, finished.stderr


@pytest.mark.every_version
@pytest.mark.parametrize("name", ["r.parquet", "r/", "r.csv.zst", "r.csv.gz"])
def test_a_flipped_bit_shows(tmp_path, name):
    write_table(TABLE, name, Comm())
    stored = (tmp_path / name.replace("/", "/part-00000.parquet")).read_bytes()

    def read(data):
        if name.startswith("r.csv"):
            return pa.input_stream(pa.py_buffer(data), "zstd" if name.endswith("zst") else "gzip").read()
        return pq.read_table(io.BytesIO(data), page_checksum_verification=True)

    assert len(read(stored)) >= len(TABLE)
    for place in range(len(stored) // 4, len(stored) // 2, 97):
        with pytest.raises(OSError):
            read(stored[:place] + bytes([stored[place] ^ 2]) + stored[place + 1 :])


def test_a_file_managers_litter_does_not_block_a_folder(tmp_path):
    (tmp_path / "r").mkdir()
    for _ in range(2):
        for name in (".DS_Store", "._part-00000.parquet", "Thumbs.db"):
            (tmp_path / "r" / name).touch()
        write_table(TABLE, "r/", Comm())
    (tmp_path / "r" / ".notes").touch()
    with pytest.raises(OutputError, match=r"holds \.notes"):
        write_table(TABLE, "r/", Comm())


@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-"])
def test_a_standard_output_that_fails_is_one_message(redirection):
    finished = execute(["sh", "-c", f'"$@" {redirection}', "-", *COMMAND, "--version"])
    assert finished.returncode == 1
    assert finished.stderr.startswith("bulkstep: cannot write standard output: ") and finished.stderr.count("\n") == 1


@pytest.mark.every_version
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("degree g --columns a,b --columns=a,c", "--columns takes one value"),
        ("degree g -o a.csv --output b.csv", "--output takes one value"),
        ("degree g --header --no-header", "either --header or --no-header"),
        ("generate path --vertices 3 --vertices 4 -o g.csv", "--vertices takes one value"),
        ("parse ids --file_list=a --file b", "--file-list takes one value"),
        ("degree g -q -q --vertices a --vertices b", "no such file"),
    ],
)
def test_an_option_given_twice(line, message):
    with pytest.raises(InputError, match=message):
        CliRunner().invoke(command_line(), line.split(), catch_exceptions=False)


@pytest.mark.parametrize("parse", [parsers.parse_ids, parsers.parse_ips, parsers.parse_tokens])
def test_a_second_parse_keeps_the_maps_that_the_first_one_needs(tmp_path, parse):
    (tmp_path / "a").write_text("10.0.0.1 10.0.0.2 15\n")
    (tmp_path / "b").write_text("10.0.0.3 10.0.0.4 16\n")
    for accepted, refused in [("a", "b"), ("a", "b"), ("ab", "a")]:
        parse(list(accepted))
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        with pytest.raises(OutputError, match=r"will not write .*map.* numbers in [ab]\.out"):
            parse(list(refused))
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    for record in tmp_path.glob(".*.for"):
        record.unlink()
    (tmp_path / "b.out").unlink()
    with pytest.raises(OutputError, match="an earlier run's output"):
        parse("b")
    parse("a")

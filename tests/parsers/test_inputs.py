"""Files as people save them, bad files, and what is left on the disk."""

import bz2
import gzip
from pathlib import Path

import pytest

from bulkstep import parsers
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError, OutputError
from bulkstep.io.batches import ReadReport
from bulkstep.io.options import ReadOptions
from bulkstep.io.reading import read_edges
from bulkstep.parsers import text_file

CLEAN = "Zoë,Up,5\nAl,Up,3\n"
TWEET = "T 2009-01-01 00:00:00\nU http://twitter.com/ann\nW hi\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , ").replace("\n", ",,\n,,\n"),
        CLEAN.replace("Up", '"Up"').strip(),
        gzip.compress(CLEAN.encode()),
        bz2.compress(CLEAN.encode()),
    ],
)
def test_saved_files_give_the_clean_result(folder, saved):
    folder["f.csv"] = saved
    parsers.parse_ids("f.csv")
    assert (folder["f.csv.out"], folder["user.map.text"]) == ("1 1 5\n2 1 3\n", "Al 2\nZoë 1\n")


def test_titles_over_numbers_are_skipped_aloud(folder, monkeypatch):
    monkeypatch.setattr(text_file, "BLOCK_BYTES", 100)
    folder["f.csv"] = f"user,film,stars\n{CLEAN}".encode("cp1252")
    parsers.parse_ids("f.csv", encoding="cp1252")
    assert folder["f.csv.out"] == "1 1 5\n2 1 3\n"
    assert "f.csv, line 1: skipped, as it holds the columns' titles" in folder.notes


@pytest.mark.parametrize(
    ("parse", "text", "message"),
    [
        (parsers.parse_ids, "# note\n\na b 1\nc d\n", "line 4: there is no value.*--binary"),
        (parsers.parse_ids, "a,b,1\n", "line 1: it has only one field.*--csv"),
        (parsers.parse_ids, 'a b 1\n"" b 1\n', "line 2: an id is empty"),
        (parsers.parse_ids, b"a b 1\nZo\xeb b 1\n", "line 2: .*--encoding cp1252"),
        (parsers.parse_ids, gzip.compress(b"a b 1\n" * 99)[:-12], "cut short|Truncated"),
        (parsers.parse_adjacency, "1 1 2\n1 2 2\n", "line 2: there are fewer targets"),
        (parsers.parse_adjacency, "1 x 2\n", "line 1: the second field"),
        (parsers.aggregate_edges, "1 2 3\n1 2\n", "line 2: there is no column 3"),
        (parsers.aggregate_edges, "1 2 3\n1 2 1e999\n", "line 2: column 3 is not a number"),
        (parsers.aggregate_edges, "1 2 3,5\n", "line 1: column 3 is not a number"),
        (parsers.count_values, "1\n-1\n", "line 2: it is not one whole number"),
        (parsers.count_values, f"{2**64}\n", "line 1: it is not one whole number"),
        (parsers.parse_tweets, TWEET + TWEET.replace("01-01", "02-30"), "line 4: the time"),
        (parsers.parse_tweets, TWEET + TWEET.replace("twitter", "example"), "line 5: the author"),
        (parsers.parse_tweets, TWEET + "more\n" + TWEET, "line 4: it is not part of a record"),
        (parsers.parse_tweets, TWEET + TWEET[:22], "line 4: the file ends inside"),
    ],
)
def test_bad_input_names_its_line_and_changes_nothing(folder, parse, text, message):
    folder["good"], folder["good.out"], folder["bad"] = "", "earlier", text
    with pytest.raises(InputError, match=f"^bad, .*({message})"):
        parse(["good", "bad"])
    assert (folder.names(), folder["good.out"]) == ({"good", "good.out", "bad"}, "earlier")


def test_bad_rows_may_be_skipped_and_are_counted(folder):
    folder["f.csv"] = 'a,b,1\nc\n"d\ne",b,2\nf\ng,b,3\n'
    parsers.parse_ids("f.csv", skip_bad_rows=True)
    assert folder["f.csv.out"] == "1 1 1\n2 1 3\n"
    assert "f.csv, line 2 and 1 more: skipped, as it has only one field" in folder.notes
    assert "f.csv, line 3: skipped, as an id is empty or holds a line break" in folder.notes


@pytest.mark.parametrize("files", [["f", "f.out"], ["f", "f"], ["user.map.text"], ["linked"]])
def test_no_input_is_overwritten(folder, files):
    folder["f"] = folder["f.out"] = folder["user.map.text"] = folder["linked"] = "a b 1\n"
    Path("linked.out").symlink_to("linked")
    with pytest.raises(OutputError, match="will not write"):
        parsers.parse_ids(files)
    assert {folder[name] for name in folder.names()} == {"a b 1\n"}


def test_all_outputs_can_go_to_one_folder(folder):
    Path("in").mkdir()
    folder["in/f g"], folder["in/a"] = "a b 1\n", "in/f g\n"
    written = parsers.parse_ids(file_list="in/a", single_domain=True, output_dir="out")
    names = {"f g.out", "f g.out:info", "matrix_market.info", "auser.map.text", "auser.reverse.map.text"}
    assert set(written) == set(Path("out").glob("[!.]*")) == {Path("out", name) for name in names}


@pytest.mark.parametrize(
    ("parse", "text", "options", "edges"),
    [
        (parsers.parse_ids, 'a,a,1,"x y"\nb,a,2,z\n', {"delimiter": ","}, [("1:1", "2:1"), ("1:2", "2:1")]),
        (parsers.parse_ids, "a\ta\t1\nb\ta\t2\n", {"delimiter": "\t", "single_domain": True}, [("1", "1"), ("2", "1")]),
        (parsers.parse_ids, "a;b;3,5\nc;b;4,5\n", {"delimiter": ";"}, [("1:1", "2:1"), ("1:2", "2:1")]),
        (parsers.parse_adjacency, "a 2 a b\n", {}, [("1:1", "2:1"), ("1:1", "2:2")]),
        (parsers.parse_tokens, "to be\n", {}, [("1:1", "2:1"), ("1:1", "2:2")]),
        (parsers.parse_tweets, TWEET.replace("hi", "@bo"), {}, [("1", "2")]),
        (parsers.parse_ips, "1.1.1.1 2.2.2.2\n", {}, [("1", "2")]),
        (parsers.aggregate_edges, "1 1 2\n1 1 2\n", {"bipartite": True}, [("1:1", "2:1")]),
    ],
)
def test_outputs_are_graphs(folder, parse, text, options, edges):
    folder["f"] = text
    parse("f", **options)
    batches = read_edges(["f.out"], ReadOptions(), Comm(), ReadReport())
    ends = [zip(batch.sources.tolist(), batch.targets.tolist(), strict=True) for batch in batches]
    assert [(str(one), str(other)) for batch in ends for one, other in batch] == edges

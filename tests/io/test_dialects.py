"""Edge lists and adjacency lists as people save them."""

import bz2
import gzip

import pyarrow as pa
import pytest

from bulkstep.io import limits

PQR = [["p", "q"], ["q", "r"]]
NUMBERS = [["1", "2"], ["2", "3"]]
ADJACENCY = {"format": "adjacency"}
WEIGHTED = {"weighted": True}

READ = {
    "tabs": ("1\t2\n2\t3\n", {}, NUMBERS),
    "runs of blanks": ("  1   2 \n2\t 3", {}, NUMBERS),
    "any line ends": ("1,2\r\n\r2,3\r", {}, NUMBERS),
    "padding": ("p , q\n q,\tr \n", {}, PQR),
    "padding around quotes": ('p, "q"\n"q" ," r "\n', {}, [["p", "q"], ["q", " r "]]),
    "empty rows and columns": ("p,q,,\n,,,\n  \nq,r,\n", {}, PQR),
    "semicolons before commas": ("p,1;q\nq;r,1\n", {}, [["p,1", "q"], ["q", "r,1"]]),
    "a comma in some ids": ("p,1 q\nq r\n", {}, [["p,1", "q"], ["q", "r"]]),
    "spaces between tabs": ("New York\tq\n", {}, [["New York", "q"]]),
    "quotes": ('"p,""1""","q\r\nq"\n5" disk,r\n', {}, [['5" disk', "r"], ['p,"1"', "q\r\nq"]]),
    "a stray quote between tabs": ('"p\tq\nq\tr"\n"a b"\t"c" d\n', {}, [['"p', "q"], ["a b", '"c" d'], ["q", 'r"']]),
    "quotes between blanks": ('"p p" q\n', {}, [["p p", "q"]]),
    "a quote in a comment": ('p,q\n# one,"two\nq,r\n', {}, PQR),
    "spelling": ("7 007\n-0 1e5\n+1 0x10\n", {}, [["+1", "0x10"], ["-0", "1e5"], ["7", "007"]]),
    "long integers": ("4294967295 4294967296\n-5 123456789\n", {}, [["-5", "123456789"], ["4294967295", "4294967296"]]),
    "comments": ("# a\n%\n#From To\n1 2\n  # b\n#1 5\n2 3\n", {}, NUMBERS),
    "many comments": ("#note\n" * 3000 + "to,from\nq,p\nr,q\n", {}, PQR),
    "escapes are ids": ("%C3%85 q\n% comment\n", {}, [["%C3%85", "q"]]),
    "hashtags below a header": ("source,target\n#ai,#ml\n# note\n#note\n", {}, [["#ai", "#ml"]]),
    "told what is a comment": ("#a b\np q\nq r\n", {"comments": "#"}, PQR),
    "a marked header, asked for": ("# a\n#node1\tnode2\np\tq\nq\tr\n", {"header": True}, PQR),
    "a marked header, named": ("#b,a\n2,1\n#b,a\n3,2\n", {"columns": ("a", "b")}, NUMBERS),
    "a marked header, named with its mark": ("#b a\nq p\nr q\n", {"columns": ("a", "#b")}, PQR),
    "a marked header with weights": ("#node1\tnode2\tx\tscore\np\tq\t0\t2\n", {"weight": "score"}, [["p", "q", 2]]),
    "a marked line above the header": ("#my note\nfrom to\np q\nq r\n", {"header": True}, PQR),
    "left and right": ("right_id,left_id\nq,p\nr,q\n", {}, PQR),
    "told that nothing is": ("#a b\n", {"comments": ""}, [["#a", "b"]]),
    "usual names anywhere": ("Type,TO,From\nx,q,p\nx,r,q\n", {}, PQR),
    "usual names, decorated": ("Source ID;target_id\np;q\nq;r\n", {}, PQR),
    "a link's target window": ("Type,Source,Destination,Target\nx,p,q,_blank\nx,q,r,\n", {}, PQR),
    "the nearer partner": ("source,target,destination\np,q,x\nq,r,x\n", {}, PQR),
    "a backlink export": ("Type,Referring page URL,Target URL\nx,p,q\nx,q,r\n", {}, PQR),
    "short rows with quotes between tabs": ('from\tto\ta\tb\np\tq\t""\nq\tr\t"5"" disk"\n', {}, PQR),
    "names over numbers": ("a b\n1 2\n2 3\n", {}, NUMBERS),
    "names over weights": ("a,b,c\np,q,1\nq,r,NA\n", {}, PQR),
    "a data frame's index": (",a,b\n0,p,q\n1,q,r\n", {}, PQR),
    "no header": ("p,q\nq,r\n", {}, PQR),
    "told there is a header": ("a,b\np,q\nq,r\n", {"header": True}, PQR),
    "told there is none": ("from,to\n", {"header": False}, [["from", "to"]]),
    "a numeric header is not repeated": ("0,1\n0,1\n0,x\n", {"header": True}, [["0", "1"], ["0", "x"]]),
    "titles": ("My links, 2024\n\nAll of them,,\nfrom,to,why\np,q,x\nq,r\n", {}, PQR),
    "a title as wide as the header": ("My graph\nfrom to\n1 2\n2 3\n", {}, NUMBERS),
    "Excel's hint": ("sep=|\r\np|q\r\nq|r\r\n", {}, PQR),
    "files joined end to end": ("\ufefffrom,to\np,q\n\ufefffrom,to\nq,r\nFROM,To\n", {}, PQR),
    "named columns": ('x,B,A\n"1\n2",q,p\n,r,q\n', {"columns": ("a", "B")}, PQR),
    "columns by position": ("x 2 1\n# 9 9\nx 3 2\n", {"columns": ("3", "2")}, NUMBERS),
    "another delimiter": ("p|q\nq|r\n", {"delimiter": "|"}, PQR),
    "NetworkX": ("p q {}\nq r {'a': 1, 'b': 2}\n", {}, PQR),
    "NetworkX's weights": ("p q {'a': 1, 'weight': 0.5}\n", WEIGHTED, [["p", "q", 0.5]]),
    "the third column": ("1 2 3 4\n", WEIGHTED, [["1", "2", 3]]),
    "the column named weight": ("from,to,x,Weight\np,q,1,2e1\n", WEIGHTED, [["p", "q", 20]]),
    "a named weight": ("a b c d\np q 1 2\n", {"weight": "d"}, [["p", "q", 2]]),
    "decimal commas": ("p;q;0,5\nq;r;1,250\n", WEIGHTED, [["p", "q", 0.5], ["q", "r", 1.25]]),
    "decimal commas after blanks": ("1 2 0,5\n2 3 1,5\n", WEIGHTED, [["1", "2", 0.5], ["2", "3", 1.5]]),
    "decimal points": ("p;q;0.5\nq;r;1.250\n", WEIGHTED, [["p", "q", 0.5], ["q", "r", 1.25]]),
    "negative weights": ("p q -1\n", WEIGHTED | {"negative_weights": True}, [["p", "q", -1]]),
    "bipartite": ("1 1\n", {"bipartite": True}, [["1:1", "2:1"]]),
    "UTF-16": ("from\tto\r\né\tq\r\n".encode("utf-16"), {}, [["é", "q"]]),
    "a code page": ("é,€\n".encode("cp1252"), {"encoding": "cp1252"}, [["é", "€"]]),
    "gzip members": (gzip.compress(b"1 2\n2") + gzip.compress(b" 3\n"), {}, NUMBERS),
    "bz2": (bz2.compress(b"1 2\n2 3\n"), {}, NUMBERS),
    "zstd": (pa.compress(b"1 2\n2 3\n", "zstd", asbytes=True), {}, NUMBERS),
    "nothing": ("", WEIGHTED, []),
    "only comments": ("# none\n\n", {}, []),
    "only a header": ("source,target", {}, []),
    "Cloud9": ("1    2\n2 3\n3\n", ADJACENCY, NUMBERS),
    "Hama": ("a b\tc\td e\nc\n", ADJACENCY, [["a b", "c"], ["a b", "d e"]]),
    "later Hama": ("p\tq r\nq\t\n", ADJACENCY, [["p", "q"], ["p", "r"]]),
    "adjacency from a spreadsheet": ('p,q,"r,1"\nq,,\n', ADJACENCY, [["p", "q"], ["p", "r,1"]]),
    "adjacency has no header": ("from to\n", ADJACENCY, [["from", "to"]]),
    "counted adjacency": ("1 1 2\n2 1 3\n3 0\n", {"format": "counted-adjacency"}, NUMBERS),
}

REFUSED = {
    "a short row": ("# c\n1 2\n2 3\n6\n", {}, ["line 4", "1 field"]),
    "a long row": ("1 2\r\n2 3\r\n3 1 5\r\n", {}, ["line 3", "--format adjacency"]),
    "a long row below a header": ("from,to\np,q,r\n", {}, ["line 2", "3 fields"]),
    "an empty end": ("a,b\nd,\ne,\n", {}, ["line 2", "empty"]),
    "an empty end among spaces": ("New York,Boston\nSan Jose,\n", {}, ["line 2", "empty"]),
    "a fault after line breaks": ('from,to\n"p\n\np",q\n,r\n', {}, ["line 5", "empty"]),
    "a late fault": ("1 2\n" * 500 + "3\n4\n", {}, ["line 501"]),
    "an open quote": ('p,q\nq,r\n"r,s\ns,t\n', {}, ["line 3", "never closed"]),
    "a line break between tabs": ('from\tto\ta\tb\tc\np\tq\t"x\ty\r\nz"\t1\t2\n', {}, ["line 2", "with commas"]),
    "its rest is no edge": ('from to a b c\np q "x\nz" 1 2\n', {"skip_bad_rows": True}, ["line 2", "with commas"]),
    "a misplaced quote": ('p,q\nq,r\n"r" s,t\n', {}, ["line 3", "quote"]),
    "comment or edge": ("p q\n#a b\n", {"skip_bad_rows": True}, ["line 2", "--comments"]),
    "comment or header": ("#a b\n1 2\n2 3\n", {"header": True}, ["line 1", "--comments ''"]),
    "comment or neighbours": ("#a b c\np q\n", ADJACENCY, ["line 1", "--comments"]),
    "a failed formula": ("#N/A,2\n2,3\n", {}, ["line 1", "--comments"]),
    "header or edge": ("go,from\nfrom,to\nto,bed\n", {}, ["line 2", "--no-header"]),
    "an unknown column": ("from,to\np,q\n", {"columns": ("from", "x")}, ["'x'", "'from', 'to'"]),
    "a column too far": ("p,q\n", {"columns": ("1", "3")}, ["'3'", "1 to 2"]),
    "no weight": ("p q\n", WEIGHTED, ["line 1", "weight is missing"]),
    "words in the third column": ("from,to,kind,score\np,q,x,1\n", WEIGHTED, ["line 2", "'x'", "say --weight"]),
    "a negative weight": ("p q 3\np r -1\n", WEIGHTED, ["line 2", "negative"]),
    "an infinite weight": ("p,q,3\np,r,1e999\n", WEIGHTED, ["line 2", "finite"]),
    "the earlier of two faults": ("p q 1\np q x\np\n", WEIGHTED, ["line 2", "'x'"]),
    "thousands or decimals": ("p\tq\t2\np\tr\t1,250\n", WEIGHTED, ["line 2", "ambiguous"]),
    "points among decimal commas": ("p;q;0,5\np;r;1.250\n", WEIGHTED, ["line 2", "ambiguous"]),
    "a code page": ("p q\né q\n".encode("cp1252"), {}, ["line 2", "--encoding cp1252"]),
    "a code page, late": (b"1 2 a\n" * 3000 + b"1 2 \xe9\n", {}, ["line 3001", "--encoding"]),
    "UTF-16 unmarked": ("p q\n".encode("utf-16-le"), {}, ["--encoding"]),
    "the wrong encoding": ("é q\n", {"encoding": "ascii"}, ["--encoding"]),
    "an unknown encoding": ("p q\n", {"encoding": "zip"}, ["--encoding zip"]),
    "gzip cut short": (gzip.compress(b"1 2\n" * 99)[:-9], {}, ["cut short"]),
    "XML": ('<?xml version="1.0"?>\n', {}, ["XML"]),
    "a miscounted row": ("1 1 2\n2 2 3\n", {"format": "counted-adjacency"}, ["line 2", "lists 1"]),
    "colons after vertices": ("1: 2 3\n2: 3\n", ADJACENCY, ["line 1", "colon"]),
    "tabs that align": ("1\t\t2\n", {}, ["line 1", "--delimiter blank"]),
    "a gap among neighbours": ("1,2\n2,,3\n", ADJACENCY, ["line 2", "empty"]),
    "weights of an adjacency list": ("1 2\n", ADJACENCY | WEIGHTED, ["has none"]),
}


@pytest.mark.parametrize(("content", "options", "edges"), READ.values(), ids=READ)
def test_read(read_file, content, options, edges):
    result = read_file(content, **options)
    assert result.get("edges") == edges, result


@pytest.mark.parametrize(("content", "options", "words"), REFUSED.values(), ids=REFUSED)
def test_refused(read_file, content, options, words):
    message = read_file(content, **options)["error"]
    assert all(word in message for word in ["g.txt", *words]), message


@pytest.mark.parametrize("ranks", [2, 3])
def test_the_rank_count_changes_nothing(ranks, tmp_path, outcome, read_on_ranks):
    cases = []
    for number, (content, options, _) in enumerate([*READ.values(), *REFUSED.values()]):
        path = tmp_path / f"{number}.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        cases.append({"paths": [path], "block": max(5, len(content) // 7), **options})
    for case, result in zip(cases, read_on_ranks(ranks, cases), strict=True):
        assert result | {"shares": None} == outcome(**case) | {"shares": None}


def test_the_report_says_what_was_taken(read_file):
    result = read_file("# a\nTitle\nfrom;to;weight\np;q;1\n\n# b\nq;r;2\n")
    assert (result["rows"], result["comments"]) == (2, 2)
    (line,) = result["descriptions"]
    assert all(word in line for word in ["semicolon", "1 title line", "'from' -> 'to'", "'weight' not used"])
    assert "first edge 'p' -> 'q'" in read_file("p q\n")["descriptions"][0]


def test_bad_rows_are_skipped_and_counted(read_file):
    result = read_file("1,2,1\nx\n,y,1\nz,z,-1\n2,3,4\n1,2,3,4\n", weighted=True, skip_bad_rows=True)
    assert result["edges"] == [["1", "2", 1], ["2", "3", 4]]
    assert (result["vertices"], result["rows"], result["skipped_rows"]) == (["1", "2", "3"], 2, 4)


def test_a_vertex_without_neighbours_is_kept(read_file):
    assert read_file("1 2\n9\n", **ADJACENCY)["vertices"] == ["1", "2", "9"]


@pytest.mark.parametrize("options", [{}, ADJACENCY])
def test_limits(tmp_path, outcome, monkeypatch, options):
    path = tmp_path / "g.csv"
    path.write_text(f"p,{'q' * limits.ID_BYTES}\np,{'q' * (limits.ID_BYTES + 1)}\n")
    assert "line 2: an id is longer" in outcome([path], **options)["error"]
    monkeypatch.setattr(limits, "ROW_BYTES", 1 << 16)
    for rows in 1, 5000:
        path.write_text("p,q\n" * rows + "p," * (1 << 18))
        assert f"line {rows + 1}: the row is longer" in outcome([path], block=1 << 12, **options)["error"]


@pytest.mark.parametrize("option", [{"delimiter": "->"}, {"comments": "é"}, {"format": "dot"}])
def test_bad_options_are_named(read_file, option):
    assert f"--{next(iter(option))}" in read_file("p q\n", **option)["error"]

"""Each parser on the kinds of example in GraphChi's manual, and on the inputs that GraphChi gets wrong."""

import pytest

from bulkstep.parsers import (
    aggregate_edges,
    count_values,
    parse_adjacency,
    parse_ids,
    parse_ips,
    parse_tokens,
    parse_tweets,
)

BANNER = "%%MatrixMarket matrix coordinate integer general\n"


def test_ratings_get_maps_and_headers(folder):
    folder["films"] = "Mia Stone,Alien (Final Cut),5\n\nAda Lee,Heat II,3\n\nBo Jr.,Up,1"
    written = parse_ids("films", delimiter=",")
    assert {path.name: folder[path] for path in written} == {
        "films.out": "1 1 5\n2 2 3\n3 3 1\n",
        "films.out:info": BANNER + "% bipartite\n3 3 3\n",
        "matrix_market.info": BANNER + "3 3 3\n",
        "user.map.text": "Ada Lee 2\nBo Jr. 3\nMia Stone 1\n",
        "user.reverse.map.text": "1 Mia Stone\n2 Ada Lee\n3 Bo Jr.\n",
        "movie.map.text": "Alien (Final Cut) 1\nHeat II 2\nUp 3\n",
        "movie.reverse.map.text": "1 Alien (Final Cut)\n2 Heat II\n3 Up\n",
    }


def test_listed_files_share_ids_and_name_the_maps(folder):
    folder["a"], folder["one"], folder["two"] = "one\ttwo\n", "7 007-X 3\n", "007-X 9 2.5\n"
    parse_ids(file_list="a", single_domain=True)
    assert (folder["one.out"], folder["two.out"]) == ("1 2 3\n", "2 3 2.5\n")
    assert folder["auser.map.text"] == "007-X 2\n7 1\n9 3\n"
    assert folder["one.out:info"] == BANNER + "3 3 1\n"
    assert folder["matrix_market.info"] == "%%MatrixMarket matrix coordinate real general\n3 3 2\n"
    assert "amovie.map.text" not in folder.names()


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ('a,"Good, Bad",5,"so ""so""",,x\n', {"delimiter": ","}, '1 1 5 "so ""so""" "" x\n'),
        ("a b\tc d\t5\te f\n", {"delimiter": "\t"}, "1\t1\t5\te f\n"),
        ("a;b;5\n", {"delimiter": ";"}, "1 1 5\n"),
        ("a b\nc b 5\n", {"binary": True}, "1 1\n2 1\n"),
        ("a b 5 6 7\n", {"ignore_rest_of_line": True}, "1 1 5\n"),
        ("x y z\na b c\n", {"has_header_titles": True}, "1 1 c\n"),
        ('a,b,5,"two\r\nlines"\r\nc,b,6,x', {"delimiter": ","}, '1 1 5 "two lines"\n2 1 6 x\n'),
        ("%%MatrixMarket matrix coordinate real general\n%a\n%\n90 90 2\n90 7 1\n8 7 2\n", {}, "1 1 1\n2 1 2\n"),
        ("# a remark\n#ai %C3 1\n", {}, "1 1 1\n"),
        ("a b 1\nc d 2\ne f 3\n", {"lines": 2}, "1 1 1\n2 2 2\n"),
        ("", {}, ""),
    ],
)
def test_ids(folder, text, options, expected):
    folder["f"] = text
    parse_ids("f", **options)
    assert folder["f.out"] == expected


def test_adjacency_in_one_range_or_two(folder):
    folder["a"], folder["b"] = "b\n", "4000000001 3 30 10 20\n5 0\n10 2 4000000001 40 99\n"
    parse_adjacency(file_list="a", single_domain=True)
    assert folder["b.out"] == "1 2\n1 3\n1 4\n3 1\n3 6\n"
    assert folder["matrix_market.info"] == BANNER + "6 6 5\n"
    assert folder["auser.reverse.map.text"] == "1 4000000001\n2 30\n3 10\n4 20\n5 5\n6 40\n"
    assert any("line 3: there are more targets" in note for note in folder.notes)
    folder["b"] = folder["b"].replace(" ", ",")
    parse_adjacency(file_list="a", delimiter=",")
    assert folder["b.out"] == "1 1\n1 2\n1 3\n3 4\n3 5\n"
    assert folder["b.out:info"] == BANNER + "% bipartite\n3 5 5\n"


def test_tokens(folder):
    folder["a"], folder["one"], folder["two"] = "one two", "A cat, a Cat sat.\n\n?!\nÉté: it sat\n", "été cat\n"
    parse_tokens(file_list="a")
    assert (folder["one.out"], folder["two.out"]) == ("1 1 2\n1 2 1\n3 2 1\n3 3 1\n3 4 1\n", "4 1 1\n4 3 1\n")
    assert folder["amap.text"] == "cat 1\nit 4\nsat 2\nété 3\n"
    assert folder["areverse.map.text"] == "1 cat\n2 sat\n3 été\n4 it\n"
    assert folder["two.out:info"] == BANNER + "% bipartite\n4 4 2\n"
    parse_tokens("one", min_threshold=2, max_threshold=2, min_length=1)
    assert folder["one.out"] == "1 1 2\n1 2 2\n"
    assert folder["map.text"] == "a 1\ncat 2\nit 5\nsat 3\nété 4\n"


@pytest.mark.parametrize("title", ["", "total number:3\n"])
def test_tweets(folder, title):
    folder["t"] = title + (
        "T\t1970-01-02 00:00:01\nU\thttp://twitter.com/Ann\nW\tRT @bo: hi @CY; @ 8\n\n"
        "T  2009-07-01 12:00:00\nU  http://twitter.com/dee\nW  灰皿 RT this @sixteen_letters_x a@b.c RT\n\n"
        "T 2009-07-01 12:00:00\nU http://twitter.com/ann\nW @cy RTFM @bo灰\n"
    )
    parse_tweets("t")
    assert folder["t.out"] == "1 2 86401 2\n1 3 86401 1\n1 3 1246449600 1\n1 2 1246449600 1\n"
    assert folder["map.text"] == "ann 1\nbo 2\ncy 3\ndee 4\n"
    assert folder["tweets_per_user.text"] == "1 2\n4 1\n"
    assert folder["mm.info"] == "%%MatrixMarket matrix coordinate real general\n2 4 4\n"


def test_a_tweet_with_a_bad_author_is_credited_to_nobody(folder):
    record = "T 1970-01-01 00:00:09\nU {}\nW @bo\n"
    folder["t"] = record.format("http://twitter.com/ann") + record.format("?") + "stray\nT 1970-01-01 00:00:09\n"
    parse_tweets("t", skip_bad_rows=True)
    assert folder["t.out"] == "1 2 9 1\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2 5 \n1 2 5 \n2 3 1\n3 4 7\n3 4 7\n", "1 2 10\n2 3 1\n3 4 14\n"),  # the manual prints 3 4 twice
        ("1 2 2.5\n1 2 -3\n1 2 +1e1\n0 0 -4\n1 2 1\n", "1 2 9.5\n0 0 -4\n1 2 1\n"),
        ("1 2 9007199254740993\n1 2 2\n3 4 0.1\n3 4 0.2\n", "1 2 9007199254740995\n3 4 0.30000000000000004\n"),
        ("1 2 800000000000000000\n" * 20, "1 2 1.6e+19\n"),
        ('"a b" 07 1\n"a b" 07 1\n"a b" 7 1\n', '"a b" 07 2\n"a b" 7 1\n'),
    ],
)
def test_aggregate(folder, text, expected):
    folder["f"] = text
    aggregate_edges("f")
    assert folder["f.out"] == expected


def test_a_call_log_through_ids_sort_and_aggregate(folder):
    folder["log"] = "kim lou 0101 30\nmax kim 0101 0\nkim lou 0102 12\nmax kim 0103 5\nkim ned 0103 1\n"
    parse_ids("log")
    assert folder["log.out"].startswith("1 1 0101 30\n2 2 0101 0\n")
    folder["sorted"] = "".join(sorted(folder["log.out"].splitlines(keepends=True)))
    folder["other"] = folder["sorted"].replace("2 2", "9 2")
    aggregate_edges(["sorted", "log.out", "other"], column=4)
    assert folder["sorted.out"] == "1 1 42\n1 3 1\n2 2 5\n"
    assert folder["sorted.out:info"] == BANNER + "% bipartite\n2 3 3\n"
    assert folder["log.out.out:info"] == BANNER + "% bipartite\n2 3 5\n"
    assert "bipartite" not in folder["other.out:info"]


def test_ips(folder):
    folder["a"] = "one two"
    folder["one"] = "10.0.0.2 1.2.3.255 12 tcp\n10.0.0.256 1.1.1.1 6\n010.0.0.2 1.1.1.1 6\n"
    folder["two"] = "9.0.0.0 10.0.0.2\n"
    parse_ips(file_list="a")
    assert (folder["one.out"], folder["two.out"]) == ("1 2 12 tcp\n", "3 1\n")
    assert folder["a.map"] == f"9 3\n{10 + 2 * 256**3} 1\n{1 + 2 * 256 + 3 * 256**2 + 255 * 256**3} 2\n"
    assert "one, line 2 and 1 more: skipped, as an end is not an IPv4 address" in folder.notes


def test_count(folder):
    folder["in"] = "  10\n  2\n" + "  3\n" * 7 + f"{2**64 - 1}\n02"  # the manual counts eight of seven
    assert count_values("in").to_pydict() == {"value": [2, 3, 10, 2**64 - 1], "count": [2, 7, 1, 1]}

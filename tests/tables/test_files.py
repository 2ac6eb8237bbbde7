"""Filters, attributes, joins and `link`, from random files and on several rank counts. Polars gives the answers."""

import random
from datetime import datetime
from unittest.mock import patch

import networkx as nx
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from harness import EVERY_CHECK
from polars.testing import assert_frame_equal

import bulkstep
from bulkstep import InputError, link
from bulkstep.comm.world import world
from bulkstep.loading.store import attribute_files

OPERATORS = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


def saved(frame, path):
    """As CSV, as Parquet, or as a folder of three Parquet parts."""
    if world().rank == 0:
        if path.suffix:
            (frame.write_csv if path.suffix == ".csv" else frame.write_parquet)(path)
        else:
            path.mkdir()
            for number, part in enumerate([frame[:7], frame[:0], frame[7:]]):
                part.write_parquet(path / f"part-{number}.parquet")
    world().barrier()
    return str(path)


def cases(count):
    """A random generator, the ids, and the ending of the files."""
    for seed in range(count):
        ids = [f"r{n}" for n in range(40)] if seed % 2 else [n**7 - 5 for n in range(40)]
        yield random.Random(seed), ids, f"{seed}{['.csv', '.parquet', ''][seed % 3]}"


def frame_of(result):
    return pl.DataFrame(result.to_arrow())


def check_filters(folder):
    for rng, ids, ending in cases(6):
        cells = {"source": ids, "target": ids, "code": [9, 10, 200, -1], "kind": ["page", "Page", "image, large"]}
        edges = pl.DataFrame({name: rng.choices(values, k=80) for name, values in cells.items()})
        path = saved(edges, folder / f"edges{ending}")
        for operator, method in OPERATORS.items():
            code, (text, test) = (
                rng.choice(cells["code"]),
                rng.choice(
                    [("kind=page", pl.col("kind") == "page"), ("kind~^[pi]", pl.col("kind").str.contains("^[pi]"))]
                ),
            )
            kept = edges.filter(getattr(pl.col("code"), method)(code), test)
            if kept.is_empty():
                continue
            graph = bulkstep.read_graph(path, where=[f"code {operator} {code}", text])
            expected = nx.MultiDiGraph(kept.select("source", "target").rows())
            found = frame_of(bulkstep.degree(graph)).select("vertex", "out_degree").rows()
            assert found == sorted(expected.out_degree) and graph.report.dropped_rows == len(edges) - len(kept)


@patch.object(attribute_files, "GROUP_VERTICES", 8)
def check_attributes_and_joins(folder):
    for rng, ids, ending in cases(6):
        edges = pl.DataFrame({end: rng.choices(ids[:30], k=25) for end in ("source", "target")})
        listed = rng.sample(ids, 25)
        cells = {"zip": ["007", "1.50", None, 'a "b", c'], "neighbors": ["many", "few"]}
        cells |= {} if ending.endswith(".csv") else {"age": [1, None], "tags": [["a"], [], None]}
        table = pl.DataFrame({**{name: rng.choices(values, k=25) for name, values in cells.items()}, "key": listed})
        graph_file = saved(edges, folder / f"g{ending}")
        table_file = saved(pl.concat([table, table[:3]]), folder / f"v{ending}")

        def expected(graph, table=table):
            degrees = frame_of(bulkstep.degree(graph))[:, :4]
            return degrees.join(table, left_on="vertex", right_on="key", how="left", suffix="_2", maintain_order="left")

        bare = bulkstep.read_graph(graph_file)
        assert_frame_equal(frame_of(bulkstep.degree(bare).join(table_file)), expected(bare))
        graph = bulkstep.read_graph(graph_file, vertices=table_file, attributes="all")
        assert graph.num_vertices == len({*edges["source"], *edges["target"], *listed})
        assert_frame_equal(frame_of(bulkstep.degree(graph)), expected(graph))
        graph.save(store := folder / "g.bulk")
        assert_frame_equal(frame_of(bulkstep.degree(bulkstep.read_graph(store))), expected(graph))
        more = saved(pl.DataFrame({"id": ids}), folder / f"more{ending}")
        larger = bulkstep.read_graph(store, vertices=more, attributes=["zip"])
        assert_frame_equal(frame_of(bulkstep.degree(larger)), expected(larger, table.select("key", "zip")))


def linked(records, on, max_shared):
    """The result, and how many records hold each shared value."""
    cells = pl.concat(records.select("id", column=pl.lit(name), value=pl.col(name).cast(str)) for name in on)
    holders = cells.filter(pl.col("value").str.strip_chars() != "").unique().group_by("column", "value").agg("id")
    graph = nx.empty_graph(records["id"])
    for members in holders["id"].to_list():
        if len(members) <= (max_shared or len(records)):
            nx.add_path(graph, members)
    rows = [(id, min(each), len(each), id == min(each)) for each in nx.connected_components(graph) for id in each]
    return sorted(rows), {(column, value): len(members) for column, value, members in holders.rows() if members[1:]}


def check_link(folder):
    for rng, ids, ending in cases(12):
        count = rng.choice([8, 60])
        cells = {
            "id": ids,
            "cookie": [*range(150), 2**63 - 1, -1, *[None] * 30],
            "email": [*map(str, range(150)), "007", "a long address@example.org", *["junk"] * 9, *["", None] * 20],
        }
        records = pl.DataFrame({name: rng.choices(values, k=count) for name, values in cells.items()})
        max_shared = rng.choice([None, 1, 2])
        expected, shared = linked(records, ["cookie", "email"], max_shared)
        for table in (records, saved(records, folder / f"records{ending}")):
            result = link(table, id="id", on=["cookie", "email"], max_shared=max_shared)
            assert frame_of(result).rows() == expected
            named = {(each["column"], str(each["value"])): each["records"] for each in result.summary["most_shared"]}
            assert named.items() <= shared.items() and list(named.values()) == sorted(shared.values())[::-1][:3]
            assert result.summary["ignored_values"] == sum(n > (max_shared or n) for n in shared.values())


def check_what_links_nothing_and_what_link_keeps(folder):
    table = {"id": [1, 2, 3, 4, 4], "mail": ["NULL", "NULL", " ", " ", "x"], "hashes": [[1, 2], [3], [2], None, []]}
    table |= {"size": ["S", "M", None, "L", "L"], "score": [float("nan")] * 3 + [0.5] * 2, "key": [b"\xff"] * 5}

    def components(**options):
        return frame_of(link(table, id="id", **options))["component"].to_list()

    shared = {"id": [1, 2, 3], "hash": pl.Series([2**64 - 1] * 3, dtype=pl.UInt64), "text": ["é" * 9999] * 2 + ["x"]}
    most_shared = link(pl.DataFrame(shared), id="id", on="hash,text").summary["most_shared"]
    assert [each["value"] for each in most_shared] == [2**64 - 1, "é" * 97 + "..."]
    assert components(on="mail,score") == [1, 2, 3, 4]
    assert components(on="mail", keep_word="NULL") == [1, 1, 3, 4]
    assert components(on="mail", missing=["NA"]) == components(on="mail")
    table["hash"] = pa.array([2**63 + 5] * 5, pa.uint64())
    assert components(on="hash", missing=2**63 + 5) == [1, 2, 3, 4]
    table |= {"phone": ["4.47912E+11", "4.47912E+11", "#REF!", "#REF!", "7"], "amount": [1.23457e11] * 5}
    with pytest.raises(bulkstep.InputError, match=r"column phone, 4\.47912E\+11 may have been rounded"):
        components(on="phone")
    assert components(on="phone", missing=["4.47912E+11", "#REF!"]) == [1, 2, 3, 4]
    table["phone"][0] = "8"
    assert components(on="phone") == [1, 2, 3, 4]
    assert components(on="amount") == [1] * 4
    for word in ("NULL", "#REF!", "4.47912E+11"):
        damaged = {"id": [word, word, "p", "q"], "mail": ["a", "b", "a", "b"]}
        with pytest.raises(bulkstep.InputError, match="join strangers"):
            link(damaged, id="id", on="mail")
        assert frame_of(link(damaged, id="id", on="mail", missing=[word]))["component"].to_list() == ["p", "q"]
    assert components(on="hashes") == [1, 2, 1, 4]
    assert components(on="key") == [1] * 4
    result = link(table, id="id", on="hashes", attributes="size", clusters=folder / "clusters.csv")
    assert frame_of(result).select("size", "size_2").rows() == [(2, "S"), (1, "M"), (2, None), (1, "L")]
    assert pl.read_csv(folder / "clusters.csv").rows() == [(1, 2), (2, 1), (4, 1)]
    for options, words in [
        ({"on": "mial"}, "no column 'mial'"),
        ({"on": "key", "attributes": "mail"}, "id 4 twice.*'mail'"),
        ({"on": "key", "attributes": "city"}, "no column 'city'"),
        ({"on": "key", "max_shared": 0}, "max_shared"),
        ({"on": "key", "where": ["id>1"]}, "where= is for files"),
    ]:
        with pytest.raises(InputError, match=words):
            components(**options)


def check_that_days_whose_column_has_other_types_link_rightly_or_are_refused(folder):
    def components(*days):
        """Each day is a suffix, and the cells of its records."""
        files = [
            saved(pl.DataFrame({"id": [10 * day + n for n in range(len(cells))], "on": cells}), folder / f"{day}.{end}")
            for day, (end, cells) in enumerate(days)
        ]
        return frame_of(link(files, id="id", on="on"))["component"].to_list()

    phone, noon = 447_912_345_678, datetime(1990, 1, 1, 12)
    with_gaps = [float(phone), None, float("nan"), 0.5]
    for first in ("parquet", "csv"):
        assert components((first, with_gaps), ("csv", [str(phone), "NaN", "0.5"])) == [0, 1, 2, 3, 0, 11, 3]
        assert components((first, with_gaps), ("parquet", [phone, 1])) == [0, 1, 2, 3, 0, 11]
    assert components(("csv", ["10.0.0.0", "10.0.0", "1.000", "1", "07.0", "7"])) == [0, 1, 2, 3, 4, 5]
    assert components(("parquet", [noon.date()]), ("csv", ["1990-01-01"])) == [0, 0]
    for first, second in [([2**60 + 1, 2**60 + 2], [7.0, None]), ([[1, 2]], [1]), ([noon], [noon.date()])]:
        with pytest.raises(InputError, match=r"0\.parquet: its column on is .* in one type"):
            components(("parquet", first), ("parquet", second))


def check_that_an_integer_in_two_spellings_is_never_two_vertices(folder):
    def written(name, text):
        if world().rank == 0:
            (folder / name).write_text(text)
        world().barrier()
        return str(folder / name)

    rows = "from,to\n100000,7\n-2500000,1e+05\n" + "7,8\n" * 50 + "9,-2.5e+06\n3,2e+05\n"
    names = written("names.csv", "id,name\n1e+05,p\n200000,q\n1e5,r\n")
    result = frame_of(bulkstep.components(bulkstep.read_graph(written("r.csv", rows))).join(names))
    assert result["vertex"].to_list() == [-2500000, 3, 7, 8, 9, 100000, 200000]
    assert result["component"].to_list() == [-2500000, 3, *[-2500000] * 4, 3]
    assert result["name"].to_list() == [None] * 5 + ["p", "q"]
    for number, text in enumerate(["p", "007", "1e+20"]):  # One such id, on any rank, keeps every spelling.
        result = frame_of(bulkstep.components(bulkstep.read_graph(written(f"t{number}.csv", f"{rows}3,{text}\n"))))
        assert {"1e+05", "100000", text} < set(result["vertex"])
    for number, separator in enumerate(",.' \u00a0"):
        rows = f"from\tto\n12{separator}000\t7\n" + "7\t8\n" * 50
        assert bulkstep.read_graph(written(f"one{number}.tsv", rows)).num_vertices == 3
        assert bulkstep.read_graph(written(f"text{number}.tsv", f"{rows}p\t12000\n")).num_vertices == 5
        with pytest.raises(InputError, match="and '12000' may be one number"):
            bulkstep.read_graph(written(f"two{number}.tsv", f"{rows}8\t12000\n"))
    for number, rows in enumerate(["1,2\n2.000,3.000\n", "1,2\n" * 100_000 + "2.0,3.0\n"]):
        with pytest.raises(InputError, match="and '2' may be one number"):
            bulkstep.read_graph(written(f"zeros{number}.csv", rows))


def check_that_frames_follow_the_rules_for_ids_in_files(folder):
    names = [str(number) for number in range(120)]
    with pytest.raises(InputError, match="may be one number"):
        bulkstep.Graph.from_table({"source": [*names, "1000"], "target": [*names, "1,000"]})
    with pytest.raises(InputError, match="may be one number"):
        link({"id": ["1000", "7", "1,000"], "mail": list("abc")}, id="id", on="mail")
    for ids in ["1.0", "100000.0", "7.0"], ["1", "1e+05", "7"]:
        assert frame_of(link({"id": ids, "mail": list("aab")}, id="id", on="mail"))["vertex"].to_list() == [
            1,
            7,
            100000,
        ]
    assert bulkstep.Graph.from_table({"u": ["NULL"], "v": ["p"]}, keep_word="NULL").num_vertices == 2
    with patch("bulkstep.monitor.note") as note:
        bulkstep.Graph.from_table({"u": [1], "v": [2], "kind": ["road"]}, where="kind=Road")
    assert world().rank or any("'kind' has 'road'" in call.args[0] for call in note.mock_calls)
    roads = {"u": [1], "v": [2], "directed": [False]}
    assert (
        bulkstep.Graph.from_table(roads).undirected and not bulkstep.Graph.from_table(roads, directed=True).undirected
    )

    ratings = pl.DataFrame({"user": [*[5] * 40, 6], "film": [6, *range(100, 140)]})
    path = saved(ratings, folder / "ratings.csv")
    for read in lambda: bulkstep.Graph.from_table(ratings), lambda: bulkstep.read_graph(path):
        with pytest.raises(InputError, match="two kinds of id"):
            read()
    films = bulkstep.degree(bulkstep.read_graph(path, bipartite=True)).join({"film": [6], "title": ["Dawn"]})
    assert frame_of(films).drop_nulls().select("vertex", "title").rows() == [("2:6", "Dawn")]

    result = bulkstep.degree(bulkstep.Graph.from_edges([1, 2], [2, 3]))
    people = pd.DataFrame({"age": [3, 2, 1], "city": ["Oslo", "Lima", "Pune"]}, index=[2, 3, 9])
    for frame in people, people.rename_axis("id"), people.rename_axis("key").reset_index():
        joined = frame_of(result.join(frame))
        assert joined.columns[-2:] == ["age", "city"] and joined["city"].to_list() == [None, "Oslo", "Lima"]
    with pytest.raises(InputError, match="may only number the rows"):
        result.join(pd.DataFrame({"code": [1, 8, 9], "city": list("abc")}, index=[3, 1, 2]))


def check_sorting_by_text(folder):
    result = bulkstep.degree(bulkstep.Graph.from_edges([1, 2, 3], [2, 3, 4]))

    def order(*cells):
        return result.join({"id": [1, 2, 3, 4], "Score": cells}).top(4, "score")["vertex"].to_pylist()

    assert order("NA", "9", "10", None) == [3, 2, 1, 4]
    assert order("1,250", "10", "n/a", "9,5") == [2, 4, 1, 3]
    assert order("b", "c", "10", "a") == [3, 4, 1, 2]
    with pytest.raises(InputError, match="'1,250' is ambiguous"):
        order("1,250", "10", "9", "8")


def test_on_one_rank(each_check, tmp_path):
    each_check(tmp_path)


@pytest.mark.parametrize("ranks", [2, 3])
def test_on_several_ranks(ranks, tmp_path, on_ranks):
    on_ranks(ranks, EVERY_CHECK, tmp_path)

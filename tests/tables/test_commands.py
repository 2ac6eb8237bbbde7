"""The options for tables as users type them. The commands run in this process, on one rank."""

import shlex

import pytest

from bulkstep import BulkstepError
from bulkstep.cli import command_line

FILES = {
    "g.txt": "p q 1\nq p 1\nx y 2\ny x 2\nq x 3\n",
    "names.csv": "code,host,price\nq,b.example,9\np,a.example,10\nz,c.example,1\n,d.example,2\n",
    "pairs.tsv": "two\ty\t1\none\tp\t1\none\tx\t3\n",
    "sets.csv": "pathway,note,gene,pvalue\ntwo,,y,1\none,a,p,1\none,b,x,3\n",
    "sets/one.txt": "p 1\nx 3\n",
    "sets/two.txt": "y\n",
    "parts/part-0.csv": "weight,id,query\n1,p,one\n1,,one\n",
    "parts/part-1.csv": "query,id,weight\ntwo,y,1\none,x,3\n",
    "cut.csv": "event,cookie,email\n1,c1,\n2,c1\n3,c2,a@example.org\n",
    "nameless.csv": "event,cookie\n1,c1\n,c1\n",
    "strangers.csv": "query,id\none,p\ntwo,z\n",
}


@pytest.fixture
def bulkstep(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    def run(line):
        command_line()(shlex.split(line), standalone_mode=False)
        return capfd.readouterr()

    return run


def column(printed, number):
    return [line.split(",")[number] for line in printed.out.splitlines()[1:]]


def test_by_sorts_the_whole_result_even_by_a_joined_column(bulkstep):
    assert column(bulkstep("degree g.txt --by out_degree -o -"), 0) == ["q", "p", "x", "y"]
    assert column(bulkstep("degree g.txt --join names.csv --by price -o -"), -1) == ["10", "9", "", ""]
    twice = bulkstep("degree g.txt --join names.csv --join names.csv --join-column code --by host --top 1 -o -")
    assert twice.out.split() == [
        "vertex,in_degree,out_degree,neighbors,host,price,host_2,price_2",
        "p,1,1,1,a.example,10,a.example,10",
    ]


def test_with_an_output_the_summary_and_what_was_written_go_to_standard_error(bulkstep):
    printed = bulkstep("components g.txt -o out.csv --clusters c.csv")
    lines = ["components: 1", "Wrote out.csv: 4 rows of vertex, component, size"]
    assert not printed.out and set(lines) <= set(printed.err.splitlines()) and "Wrote c.csv: 1 row" in printed.err
    assert bulkstep("components g.txt -o out.csv --quiet") == ("", "")


@pytest.mark.slow
def test_attributes_are_kept_in_a_store_and_in_its_largest_component(bulkstep):
    bulkstep("import g.txt --vertices names.csv --missing '' --attributes host,3 -o g.bulk")
    assert column(bulkstep("degree g.bulk --by host -o -"), -1) == ["10", "9", "1", "", ""]
    printed = bulkstep("components g.bulk --largest-component --attributes host -o -")
    assert printed.out.split()[:3] == ["vertex,component,size,host", "p,p,4,a.example", "q,p,4,b.example"]
    assert bulkstep("components g.bulk --attributes '' -o -").out.split()[0] == "vertex,component,size"


@pytest.mark.parametrize(
    "queries", ["pairs.tsv", "sets.csv --query-columns pathway,gene --query-weight pvalue", "sets", "parts/"]
)
def test_the_forms_of_many_queries(bulkstep, queries):
    printed = bulkstep(f"rwr g.txt --queries {queries} --restart 1 --top 2 -o -")
    assert printed.out.split() == ["query,vertex,score", "one,x,0.75", "one,p,0.25", "two,y,1", "two,p,0"]


def test_a_query_without_a_vertex_is_skipped_by_name(bulkstep):
    printed = bulkstep("rwr g.txt --queries strangers.csv --skip-missing -o -")
    assert column(printed, 0) == ["one"] * 4 and "with no vertex in the graph: 'two'" in printed.err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("degree g.txt --attributes host", "--vertices"),
        ("degree g.txt --vertices strangers.csv --attributes host", "no column 'host', only query, id"),
        ("degree g.txt --join names.csv --join-column key", "--join-column"),
        ("degree g.txt --join names.csv -o names.csv", "replace the input"),
        ("degree g.txt --join sets/two.txt", "two.txt has no column to join"),
        ("degree missing.txt --join nothing.csv", "nothing.csv"),
        ("components g.txt -o a.csv --clusters a.csv", "other output"),
        ("components g.txt --clusters names.csv --vertices names.csv", "replace the input"),
        ("link sets.csv --id gene --on pathway --clusters sets.csv", "replace the input"),
        ("link sets.csv --id gene --on pathwya", "no column 'pathwya' for --on"),
        ("link cut.csv --id event --on cookie,email", "line 3.*2 fields, not 3"),
        ("link nameless.csv --id event --on cookie", "To leave out such rows, say --missing ''"),
        ("table g.txt --of pagerank,sssp --source p", "say --weighted"),
        ("table g.txt --of degree,bfs --source p --target x", "rows of its own"),
        ("rwr g.txt --query-file sets/one.txt --query-file sets/two.txt --top 1", "--queries"),
        ("rwr g.txt --query-file sets", "--queries sets"),
        ("rwr g.txt --queries sets.csv", "--query-columns"),
        ("rwr g.txt --queries sets/two.txt", "--query-file"),
        ("rwr g.txt --queries strangers.csv", "no vertex 'z'"),
        ("rwr g.txt --queries pairs.tsv --query p", "leave out --query"),
    ],
)
def test_refusals(bulkstep, line, words):
    with pytest.raises(BulkstepError, match=words):
        bulkstep(line)

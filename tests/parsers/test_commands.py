"""The commands, with ordinary options and with GraphChi's."""

import pytest
from harness import command
from typer.testing import CliRunner

from bulkstep.commands import parse


def run(line):
    return CliRunner().invoke(parse.app, line.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "text", "expected"),
    [
        ("ids --file_list=my_list --single_domain=1 --csv=1 --tsv=0 --debug=1 --ncpus=2", "x,y,5\n", "1 2 5\n"),
        ("ids --training=my_file --single_domain=0 --binary=1", "x y 5\n", "1 1\n"),
        ("ids --single-domain --tsv my_file --has_header_titles=1", "t\tu\tv\nx\ty\t5\n", "1\t2\t5\n"),
        ("ids --delimiter ; --ignore_rest_of_line=1 --lines=1 my_file", "x;y;5;6\nbad\n", "1 1 5\n"),
        ("adj --file_list=my_list --single_domain=1 --binary=1", "7 2 8 7\n", "1 2\n1 1\n"),
        ("tokens --file_list=my_list --min_threshold=2 --max_threshold=2", "to be or to or or\n", "1 1 2\n"),
        ("twitter my_file", "T 1970-01-01 00:01:00\nU http://twitter.com/a\nW RT @b\n", "1 2 60 2\n"),
        ("aggregate --file_list=my_list --col=4 --bipartite=1", "1 2 0 4\n1 2 0 5\n", "1 2 9\n"),
        ("ips --file=my_list --csv=1 --skip-bad-rows", "1.1.1.1,2.2.2.2,7\nbad\n", "1 2 7\n"),
    ],
)
def test_options_reach_the_parsers(folder, line, text, expected):
    folder["my_list"], folder["my_file"] = "my_file\n", text
    assert run(line).exit_code == 0
    assert folder["my_file.out"] == expected


def test_count_prints(folder):
    folder["in"] = "3\n1\n3\n"
    assert run("count in").stdout == "1 1\n3 2\n"


@pytest.mark.ranks
def test_under_a_launcher_one_rank_works(tmp_path):
    (tmp_path / "in").write_text("3\n3\n")
    assert command("parse", "count", "in", ranks=2, cwd=tmp_path, text=False).stdout == b"3 2\n"


def test_a_pipe_goes_through(tmp_path):
    finished = command("parse", "aggregate", "-", cwd=tmp_path, input=b"a b 1\na b 2\n", text=False)
    assert (finished.stdout, list(tmp_path.iterdir())) == (b"a b 3\n", [])

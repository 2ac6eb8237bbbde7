"""The values that skip typer's validators come out as typer would give them."""

import subprocess
import sys
from unittest.mock import patch

import pytest
from typer.main import get_command

from bulkstep.cli import command_line

LINES = [
    "pagerank a.csv b.csv --iterations 007 --top 0 --damping .5 -o out/ --missing NA --missing -1 --ranks 2",
    "pagerank a.csv --ranks 0",
    "pagerank a.csv --ranks +2 --top 1_0 --iterations 99999999999999999999999",
    "pagerank a.csv --top \N{FULLWIDTH DIGIT TWO}",
    "pagerank a.csv --top -1",
    "pagerank --no-header --comments=",
    "bfs a.csv --source 1 --source 2 --comments= --duplicates drop",
    "communities a.csv --method louvain",
    "plot pagerank a.csv -o a.png --dpi 100000",
    "link a.csv --id id --on a,b --max-shared 3",
    "run program.py a.csv",
]


def parsed(line):
    name, *words = line.split()
    try:
        return get_command(command_line()).commands[name].make_context(name, words).params
    except Exception as error:
        return error.format_message()


@pytest.mark.parametrize("line", LINES)
def test_the_values_and_the_refusals_are_typers_own(line):
    with patch("bulkstep.commands.help.pass_plain_values"):
        expected = parsed(line)
    assert repr(parsed(line)) == repr(expected)


@pytest.mark.slow
def test_a_plain_command_loads_no_validator(tmp_path):
    (tmp_path / "g.txt").write_text("1 2\n")
    words = [sys.executable, "-X", "importtime", "-m", "bulkstep", "degree", "g.txt", "--top", "1"]
    imports = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert "numba" in imports and "pydantic" not in imports

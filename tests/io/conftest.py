import json
import runpy
import sys
from pathlib import Path

import pytest
from harness import execute

_OUTCOMES = Path(__file__).with_name("outcomes.py")


@pytest.fixture(scope="session")
def outcome():
    return runpy.run_path(str(_OUTCOMES))["outcome"]


@pytest.fixture
def read_file(tmp_path, outcome):
    """Write one file and read it, whole and in tiny blocks, which must agree."""

    def read(content, name="g.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        whole = outcome([tmp_path / name], **options)
        assert outcome([tmp_path / name], block=3, **options) == whole
        return whole

    return read


@pytest.fixture
def read_on_ranks(tmp_path):
    """The outcomes of many cases, from one MPI job."""

    def read(ranks, cases, standard_input=b""):
        (tmp_path / "cases.json").write_text(json.dumps(cases, default=str))
        words = [sys.executable, _OUTCOMES, "cases.json", "outcomes.json"]
        finished = execute(words, ranks=ranks, cwd=tmp_path, input=standard_input, text=False)
        assert finished.returncode == 0, finished.stderr.decode()
        return json.loads((tmp_path / "outcomes.json").read_text())

    return read

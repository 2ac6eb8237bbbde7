"""A bad row ends the reading on every rank. Clocks are set to nothing or for ever, so no test depends on speed."""

from math import inf
from unittest.mock import patch

from bulkstep.comm.world import world
from bulkstep.errors import InputError
from bulkstep.io import faults
from bulkstep.io.batches import ReadReport
from bulkstep.io.options import ReadOptions
from bulkstep.io.parallel import file_set
from bulkstep.io.reading import read_edges

BAD_LINES = {"clean": [], "early": [150], "middle": [1100], "both": [900, 2100]}


def rows_read_and_error(name, search_seconds):
    rows, error = 0, ""
    with patch.multiple(faults, POLL_SECONDS=0, SEARCH_SECONDS=search_seconds):
        try:
            for batch in read_edges([name], ReadOptions(), world(), ReadReport()):
                rows += len(batch[0])
        except InputError as raised:
            error = str(raised)
    return world().allgather(rows), error


def read_with_faults():
    rows, error = rows_read_and_error("clean", 0)
    assert (rows, error) == ([1000] * 3, "")
    rows, error = rows_read_and_error("early", inf)
    assert max(rows) < 200 and error.startswith("early, line 150:") and "checked" not in error
    rows, error = rows_read_and_error("middle", inf)
    assert rows[0] == 1000 and rows[2] < 200 and error.startswith("middle, line 1100:") and "checked" not in error
    assert rows_read_and_error("both", inf)[1].startswith("both, line 900:")
    rows, error = rows_read_and_error("both", 0)
    assert max(rows) < 200 and error.startswith("both, line 2100:") and "not all the rows before it" in error


def write(path, bad_lines):
    path.write_text("".join("bad\n" if line in bad_lines else "1 2\n" for line in range(1, 3001)))


def test_ranks_stop_early_unless_they_may_find_an_earlier_fault(tmp_path, on_ranks):
    for name, lines in BAD_LINES.items():
        write(tmp_path / name, lines)
    on_ranks(3, read_with_faults, cwd=tmp_path, env={"BULKSTEP_BLOCK_BYTES": 40})


def test_a_fault_deep_in_a_file_is_placed_by_bytes(tmp_path, outcome, monkeypatch):
    write(tmp_path / "g", [1103])
    monkeypatch.setattr(file_set, "COUNTED_BYTES", 1000)
    assert "line 3 after byte 4400:" in outcome([tmp_path / "g"], block=40)["error"]

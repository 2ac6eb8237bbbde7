import pytest
from harness import command


@pytest.mark.slow
def test_the_load_report_counts_one_of_each_in_the_singular(tmp_path):
    path = tmp_path / "loop.txt"
    path.write_text("# a loop\n7 7\n")
    assert "1 row, 1 comment: 1 vertex with integer ids, 1 directed edge\n" in command("info", path).stderr

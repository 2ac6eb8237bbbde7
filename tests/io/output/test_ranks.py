"""Output from several ranks."""

import os
import resource
from pathlib import Path

import pyarrow as pa
import pytest
from harness import calling, execute

from bulkstep.comm.world import world
from bulkstep.errors import OutputError
from bulkstep.io.output import check_destination, write_table

NAMES = ["r.csv", "r.tsv.gz", "r.parquet", "r.xlsx", "r/"]
SCHEMA = pa.schema({"vertex": pa.string(), "score": pa.float64()})


def rows(start, stop):
    return pa.table([[f"v,{i}" for i in range(start, stop)], [i / 8 for i in range(start, stop)]], schema=SCHEMA)


def write_then_fail():
    comm = world()
    share = [rows(0, 30), rows(30, 30), rows(30, 100)][comm.rank]
    for name in [*NAMES, "-"]:
        check_destination(name, comm)
        write_table(share, name, comm)
    large = rows(0, 2000 if comm.rank == 2 else 1)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))  # writes then fail, as on a full disk
    for name in NAMES:
        with pytest.raises(OutputError, match=f"cannot write {name}: File too large"):
            write_table(large, name, comm)
    with pytest.raises(OutputError, match="no folder"):
        check_destination("~/r.csv", comm)
    os.chdir("elsewhere" if comm.rank else ".")  # as on hosts that share no files
    write_table(share.slice(0, 1), "alone.csv", comm)


@pytest.mark.ranks
def test_ranks_write_in_order_and_fail_together(tmp_path):
    import pandas as pd

    (tmp_path / "elsewhere").mkdir()
    finished = execute(calling(write_then_fail), ranks=3, cwd=tmp_path, env={"BULKSTEP_ROUND_BYTES": 300})
    assert (finished.returncode, finished.stderr) == (0, "")
    assert {path.name for path in tmp_path.iterdir()} == {
        Path(name).name for name in [*NAMES, "elsewhere", "alone.csv"]
    }
    for frame in [
        pd.read_csv(tmp_path / "r.csv"),
        pd.read_csv(tmp_path / "r.tsv.gz", sep="\t"),
        pd.read_parquet(tmp_path / "r.parquet"),
        pd.read_parquet(tmp_path / "r"),
        pd.read_excel(tmp_path / "r.xlsx"),
    ]:
        assert frame.to_dict("list") == rows(0, 100).to_pydict()
    assert finished.stdout == (tmp_path / "r.csv").read_text()
    assert pd.read_csv(tmp_path / "alone.csv").vertex.tolist() == ["v,0", "v,30"]

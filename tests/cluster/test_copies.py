"""Hosts that each have a disk of their own. A relative path and a working folder for each host stand for that."""

import os
import shutil
import socket
from pathlib import Path

import pytest
from cluster.jobs import on_hosts
from harness import calling

import bulkstep
from bulkstep.io.parallel import copies

ROWS = "".join(f"{vertex} {vertex + 1}\n" for vertex in range(1000, 2000))


def read_from_own_disks(folder):
    os.chdir(Path(folder, socket.gethostname()))
    copies.PIECE_BYTES = 1000
    for path, message in [
        ("other.txt", "other.txt differs between host1 and host2"),
        ("swapped.txt", "swapped.txt differs between host1 and host2"),
        ("longer.txt", "longer.txt has 10,000 bytes on host1 and 10,004 on host2"),
        ("parts", "parts/b.txt: No such file or directory on host2"),
        ("second.txt", "second.txt: no such file or folder on host1"),
        ("first.bulk", "first.bulk is damaged on host2"),
    ]:
        with pytest.raises(bulkstep.InputError, match=message):
            bulkstep.read_graph(path)
    assert bulkstep.read_graph("same.txt").num_edges == 1000
    copies.hashlib = None  # A shared file is not read twice.
    assert bulkstep.read_graph("../host1/same.txt").num_edges == 1000


@pytest.mark.ranks
def test_hosts_must_have_the_same_input(tmp_path):
    first, second = tmp_path / "host1", tmp_path / "host2"
    (first / "parts").mkdir(parents=True)
    for name in ("same.txt", "other.txt", "swapped.txt", "longer.txt", "parts/a.txt", "parts/b.txt"):
        (first / name).write_text(ROWS)
    shutil.copytree(first, second)
    (second / "other.txt").write_text(ROWS.replace("1777 1778", "1777 1000"))
    shutil.copystat(first / "other.txt", second / "other.txt")
    (second / "swapped.txt").write_text(ROWS[5000:] + ROWS[:5000])
    (second / "longer.txt").write_text(ROWS + "1 2\n")
    (second / "parts/b.txt").rename(second / "second.txt")
    bulkstep.read_graph(first / "same.txt").save(first / "first.bulk")
    on_hosts("--ranks-per-host", 2, *calling(read_from_own_disks, tmp_path))

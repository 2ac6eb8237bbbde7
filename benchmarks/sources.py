"""Loading from an object store, and loading beside an earlier release. Each ratio is measured within one run.

python benchmarks/sources.py s3 FOLDER          Parquet parts from a local S3 server, against the disk plus a download
python benchmarks/sources.py release GRAPH CODE  against the release that is checked out in the folder CODE
"""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from measuring import run_bulkstep, timed
from pyarrow import fs

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import servers

RUNS = 3


def s3(scratch: Path, folder: str) -> None:
    store = servers.S3()
    for part in Path(folder).glob("*.parquet"):
        store.put(f"parts/{part.name}", part.read_bytes())
    with servers.serving(store.server()) as address:
        os.environ.update(servers.s3_settings(address))
        client = fs.S3FileSystem(endpoint_override=f"http://{address}", request_timeout=60)

        def download() -> float:
            started = time.perf_counter()
            for part in client.get_file_info(fs.FileSelector("bucket/parts")):
                (scratch / "download").write_bytes(client.open_input_file(part.path).read())
            return time.perf_counter() - started

        def load(graph: str) -> float:
            return run_bulkstep(["degree", graph], scratch).stats["seconds"]["load"]

        load(folder)  # It compiles what is needed.
        runs = [(load(folder), download(), load("s3://bucket/parts")) for _ in range(RUNS)]
    disk, downloading, remote = map(statistics.median, zip(*runs, strict=True))
    print(f"from the disk {disk:.2f} s, a plain download {downloading:.2f} s, from S3 {remote:.2f} s")
    print(f"{remote / (disk + downloading):.2f} of the time of the first two together; the target is at most 2")


def release(scratch: Path, graph: str, code: str) -> None:
    def load(package_folder: Path) -> float:
        words = [sys.executable, "-m", "bulkstep", "degree", Path(graph).absolute(), "--ranks", 2, "--quiet"]
        timed([*words, "--stats", "stats.json"], cwd=scratch, env=os.environ | {"PYTHONPATH": str(package_folder)})
        return json.loads((scratch / "stats.json").read_text())["seconds"]["load"]

    runs = [(load(Path(__file__).absolute().parents[1]), load(Path(code).absolute())) for _ in range(1 + RUNS)]
    now, before = map(statistics.median, zip(*runs[1:], strict=True))  # The first compiles what is needed.
    print(
        f"load {now:.2f} s, and {before:.2f} s in the release: {now / before:.2f} of its time; the target is at most 1"
    )


if __name__ == "__main__":
    chosen = {("s3", 3): s3, ("release", 4): release}.get((sys.argv[1], len(sys.argv)) if sys.argv[1:] else None)
    if chosen is None:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        chosen(Path(temporary), *sys.argv[2:])

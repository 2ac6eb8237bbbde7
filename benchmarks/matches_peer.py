"""Clustering pairs of text ids without bulkstep: `matches_peer.py FOLDER OUTPUT.parquet`. compare.py starts it.

DuckDB numbers the ids in order, and SciPy joins the numbers. It prints SciPy's seconds and the peak memory as JSON.
"""

import json
import re
import sys
import time
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import scipy.sparse.csgraph

NUMBERING = """
    create table records as
    select uuid, (row_number() over (order by uuid) - 1)::int as number
    from (select unique_id_l as uuid from pairs union select unique_id_r from pairs)
"""
NUMBERED_PAIRS = """
    select l.number as source, r.number as target
    from pairs join records l on l.uuid = unique_id_l join records r on r.uuid = unique_id_r
"""


def main(folder: str, output: str) -> None:
    database = duckdb.connect()
    database.execute("set enable_progress_bar = false")
    database.execute("create table pairs as from read_parquet(?)", [f"{folder}/*.parquet"])
    database.execute(NUMBERING)
    ends = tuple(database.sql(NUMBERED_PAIRS).fetchnumpy().values())
    uuids = database.sql("select uuid from records order by number").to_arrow_table()["uuid"].cast(pa.large_string())
    matrix = scipy.sparse.csr_array((np.ones(len(ends[0]), bool), ends), (len(uuids), len(uuids)))

    started = time.perf_counter()
    count, clusters = scipy.sparse.csgraph.connected_components(matrix, directed=False)
    firsts = np.full(count, len(uuids))
    np.minimum.at(firsts, clusters, np.arange(len(uuids)))
    labels, sizes = firsts[clusters], np.bincount(clusters)[clusters]
    compute = time.perf_counter() - started

    pyarrow.parquet.write_table(pa.table({"vertex": uuids, "component": uuids.take(labels), "size": sizes}), output)
    kilobytes = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    print(json.dumps({"compute": compute, "memory": 1024 * kilobytes}))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The jobs of `jobs.py` as a data engineer would write them without bulkstep: DuckDB, with SciPy or igraph.

python benchmarks/job_peers.py JOB FOLDER OUTPUT
"""

import sys

import duckdb
import numpy as np
import pyarrow as pa

DAMPING = 0.85
EPSILON = 1e-8
TOP = 50
BLOCK_QUERIES = 50  # SciPy multiplies fastest by a block of about this width.


def duplicates_scipy(db: duckdb.DuckDBPyConnection, folder: str, output: str) -> None:
    """Only the buckets with several documents become edges, each from a document to the bucket's first."""
    import scipy.sparse

    db.execute(f"create view hashes as from '{folder}/buckets/*.parquet'")
    db.execute("create table docs as select doc, (row_number() over (order by doc) - 1)::int id "
               "from (select distinct doc from hashes)")  # fmt: skip
    edges = db.sql("""
        with shared as (select bucket from hashes group by bucket having count(*) > 1),
             members as (select bucket, id from hashes semi join shared using (bucket) join docs using (doc))
        select id, first from members join (select bucket, min(id) as first from members group by bucket) using (bucket)
        where id <> first""").fetchnumpy()
    names = db.sql("select doc from docs order by id").to_arrow_table()["doc"]
    count = len(names)
    matrix = scipy.sparse.csr_array((np.ones(len(edges["id"]), bool), (edges["id"], edges["first"])), (count, count))
    clusters, labels = scipy.sparse.csgraph.connected_components(matrix, directed=False)
    firsts = np.full(clusters, count)
    np.minimum.at(firsts, labels, np.arange(count))
    columns = {"component": names.take(firsts[labels]), "size": np.bincount(labels)[labels]}
    db.from_arrow(pa.table({"vertex": names, **columns, "keep": firsts[labels] == np.arange(count)})).to_parquet(output)


def nearest_scipy(db: duckdb.DuckDBPyConnection, folder: str, output: str) -> None:
    import scipy.sparse

    count, edges, restarts = _network(db, folder)
    totals = np.bincount(edges["source"], edges["weight"], count)
    shares = edges["weight"] / totals[edges["source"]]
    steps = scipy.sparse.csr_array((DAMPING * shares, (edges["target"], edges["source"])), (count, count))
    blocks = []
    for first in range(0, restarts.shape[1], BLOCK_QUERIES):
        scores = restart = np.ascontiguousarray(restarts[:, first : first + BLOCK_QUERIES])
        change = np.inf
        while change >= EPSILON:
            earlier, scores = scores, steps @ scores + (1 - DAMPING) * restart
            change = np.abs(scores - earlier).sum(axis=0).max()
        blocks.append(scores)
    _write_nearest(db, np.hstack(blocks), restarts, folder, output)


def nearest_igraph(db: duckdb.DuckDBPyConnection, folder: str, output: str) -> None:
    import igraph

    count, edges, restarts = _network(db, folder)
    once = edges["source"] < edges["target"]
    graph = igraph.Graph(count, np.column_stack([edges["source"][once], edges["target"][once]]))
    weights = edges["weight"][once].tolist()
    scores = [graph.personalized_pagerank(damping=DAMPING, reset=each.tolist(), weights=weights) for each in restarts.T]
    _write_nearest(db, np.array(scores).T, restarts, folder, output)


def _network(db: duckdb.DuckDBPyConnection, folder: str) -> tuple[int, dict[str, np.ndarray], np.ndarray]:
    """The number of proteins, the edges between their numbers, and a column of restart weights for each query."""
    db.execute(f"create table links as from read_csv('{folder}/links.txt.gz', delim=' ')")
    db.execute("create table proteins as select name, (row_number() over (order by name) - 1)::int id "
               "from (select distinct protein1 as name from links)")  # fmt: skip
    edges = db.sql("""
        select a.id as source, b.id as target, combined_score::double as weight from links
        join proteins a on protein1 = a.name join proteins b on protein2 = b.name""").fetchnumpy()
    db.execute("create table seeds as select query, dense_rank() over (order by query) - 1 as number, id "
               f"from '{folder}/sets.csv' join proteins on protein = name")  # fmt: skip
    seeds = db.sql("select number, id from seeds").fetchnumpy()
    count = len(db.table("proteins"))
    restarts = np.zeros((count, seeds["number"].max() + 1))
    restarts[seeds["id"], seeds["number"]] = 1
    return count, edges, restarts / restarts.sum(axis=0)


def _write_nearest(
    db: duckdb.DuckDBPyConnection, scores: np.ndarray, restarts: np.ndarray, folder: str, output: str
) -> None:
    scores[restarts > 0] = -1
    best = np.argpartition(-scores, TOP, axis=0)[:TOP]
    numbers = np.broadcast_to(np.arange(scores.shape[1]), best.shape)
    db.register(
        "best", pa.table({"number": numbers.ravel(), "id": best.ravel(), "score": scores[best, numbers].ravel()})
    )
    db.sql(f"""
        select query, name as vertex, score, preferred_name from best
        join (select distinct query, number from seeds) using (number) join proteins using (id)
        left join '{folder}/info.tsv' on name = protein_id order by query, score desc""").to_parquet(output)


if __name__ == "__main__":
    job, *paths = sys.argv[1:]
    database = duckdb.connect()
    database.execute("set enable_progress_bar = false")
    globals()[job](database, *paths)

"""`similar` beside sparse_dot_topn, and `recommend` beside implicit's cosine recommender, each on two cores.

    python benchmarks/similarity.py similar GRAPH.tsv
    python benchmarks/similarity.py recommend [USERS]

GRAPH.tsv is an edge list as benchmarks/graphs.py writes it. The users, 100,000 by default, have 50 purchases each on
average, of half as many items, whose popularity follows Zipf's law. The peers' answers are checked against ours.
"""

import sys
import tempfile
import time
from pathlib import Path

import graphs
import numpy as np
import polars as pl
import scipy.sparse as sparse
from measuring import median, run_bulkstep, timed, warm_up

TOP = 10
NEIGHBORS = 100
PURCHASES_EACH = 50


def similar(scratch: Path, graph: str) -> None:
    """Compute against compute. The peer's is its product alone, in float32."""
    from sparse_dot_topn import sp_matmul_topn

    arguments = ["similar", "--metric", "cosine"]
    warm_up(arguments, scratch)
    ours = run_bulkstep([*arguments, graph], scratch)

    sources, targets = graphs.read(graph).to_numpy().T
    count = max(sources.max(), targets.max()) + 1
    rows = sparse.csr_matrix((np.ones(len(sources), np.float32), (sources, targets)), shape=(count, count))
    rows = rows.maximum(rows.T)
    degrees = np.diff(rows.indptr)
    rows.data[:] = degrees.repeat(degrees) ** -0.5
    columns = rows.T.tocsr()
    started = time.perf_counter()
    best = sp_matmul_topn(rows, columns, top_n=TOP + 1, sort=True, n_threads=2)
    seconds = time.perf_counter() - started

    theirs = np.delete(best.data, best.indptr[:-1])  # Each vertex's best is itself, or ties with that.
    np.testing.assert_allclose(pl.read_parquet(scratch / "result/*.parquet")["score"], theirs, rtol=1e-3)
    print(f"{len(theirs):,} equal scores. Whole run {ours.whole:.1f} s, at a peak of {ours.memory >> 20:,} MiB")
    print(f"compute {ours.compute:.2f} s, sparse_dot_topn {seconds:.2f} s: {seconds / ours.compute:.2f} as fast")


def recommend(scratch: Path, users: str = "100000") -> None:
    """Whole process against whole process, from a CSV file to a Parquet one."""
    purchases = scratch / "purchases.csv"
    write_purchases(int(users), purchases)
    warm_up(["recommend"], scratch)
    ours = median([run_bulkstep(["recommend", purchases], scratch) for _ in range(3)])
    seconds, phases = timed([sys.executable, __file__, "by_implicit", purchases, scratch / "theirs.parquet"])

    # Where items tie for the last of the neighbours, the two may keep different ones.
    found, theirs = pl.read_parquet(scratch / "result/*.parquet"), pl.read_parquet(scratch / "theirs.parquet")
    both = found.join(theirs, on=["vertex", "other"])
    equal = np.isclose(both["score"], both["score_right"], rtol=1e-6).sum() / max(len(found), len(theirs))
    assert equal > 0.9 and np.isclose(found["score"].sum(), theirs["score"].sum(), rtol=1e-3)
    print(
        f"{len(found):,} rows, {equal:.2%} of them equal. Compute {ours.compute:.2f} s; peak {ours.memory >> 20:,} MiB"
    )
    print(
        f"whole run {ours.whole:.2f} s, implicit {seconds:.2f} s ({phases.strip()}): {seconds / ours.whole:.2f} as fast"
    )


def write_purchases(users: int, path: Path) -> None:
    """No purchase is repeated, and a few users buy far more than most."""
    random, items, count = np.random.default_rng(0), users // 2, users * PURCHASES_EACH
    activity, popularity = random.lognormal(size=users), random.permutation(1 / np.arange(1, items + 1))
    buyers = random.choice(users, 2 * count, p=activity / activity.sum())
    buyers[:users] = np.arange(users)
    bought = random.choice(items, 2 * count, p=popularity / popularity.sum())
    pl.DataFrame({"user_id": buyers, "item_id": bought}).unique(maintain_order=True).head(count).write_csv(path)


def by_implicit(_: Path, purchases: str, output: str) -> None:
    from implicit.nearest_neighbours import CosineRecommender

    users, items = pl.read_csv(purchases).to_numpy().T
    owned = sparse.csr_matrix((np.ones(len(users)), (users, items)))
    started = time.perf_counter()
    model = CosineRecommender(K=NEIGHBORS + 1, num_threads=2)  # It counts an item among its own neighbours.
    model.fit(owned, show_progress=False)
    fitted = time.perf_counter()
    everyone = np.arange(owned.shape[0])
    others, scores = model.recommend(everyone, owned, N=TOP)
    print(f"fit {fitted - started:.2f} s, recommend {time.perf_counter() - fitted:.2f} s")
    rows = pl.DataFrame({"vertex": everyone.repeat(TOP), "other": others.ravel().astype(int), "score": scores.ravel()})
    rows.filter(pl.col("score") > 0).write_parquet(output)


if __name__ == "__main__":
    benchmarks = {function.__name__: function for function in (similar, recommend, by_implicit)}
    if len(sys.argv) < 2 or sys.argv[1] not in benchmarks:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        benchmarks[sys.argv[1]](Path(folder), *sys.argv[2:])

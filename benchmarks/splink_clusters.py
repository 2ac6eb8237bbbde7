"""Check `components --thresholds` against Splink's own clusters, on Splink's own predictions.

    PYTHON_WITH_SPLINK benchmarks/splink_clusters.py [BULKSTEP]

Splink pins its own DuckDB, so it belongs in an environment of its own. The people are made up here, in two tables that
both count from 1.
"""

import random
import string
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import splink.comparison_library as comparisons
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

THRESHOLDS = [0.5, 0.9, 0.99]
FIELDS = {"first_name": 300, "surname": 2000, "city": 40, "email": 10**6}  # and how many values each has


def made_up_tables(people: int) -> dict[str, pd.DataFrame]:
    """Each person is in each table up to three times, with slips and gaps."""
    rng = random.Random(0)

    def word(number: int) -> str:
        return "".join(random.Random(number).choices(string.ascii_lowercase, k=7))

    def as_typed(value: str) -> str | None:
        place = rng.randrange(len(value))
        return rng.choices([value, value[:place] + "x" + value[place + 1 :], None], [7, 2, 1])[0]

    truths = [{field: word(rng.randrange(count) + count) for field, count in FIELDS.items()} for _ in range(people)]
    tables = {}
    for name in ("crm", "shop"):
        rows = [{f: as_typed(value) for f, value in truth.items()} for truth in truths for _ in range(rng.randrange(4))]
        rng.shuffle(rows)
        tables[name] = pd.DataFrame(rows).assign(unique_id=range(1, len(rows) + 1))
    return tables


def clusters(frame: pd.DataFrame, label: str) -> set[frozenset[str]]:
    return set(frame.groupby(label)["vertex"].agg(frozenset))


def main(folder: Path, bulkstep: str = "bulkstep") -> None:
    tables = made_up_tables(10_000)
    settings = SettingsCreator(
        link_type="link_and_dedupe",
        comparisons=[comparisons.LevenshteinAtThresholds(field, 1) for field in FIELDS],
        blocking_rules_to_generate_predictions=[block_on("surname"), block_on("email"), block_on("first_name", "city")],
        probability_two_random_records_match=1e-4,
    )
    database = DuckDBAPI()
    linker = Linker([database.register(table, dataset_display_name=name) for name, table in tables.items()], settings)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=0)
    for field in ("surname", "email"):
        linker.training.estimate_parameters_using_expectation_maximisation(block_on(field))
    predictions = linker.inference.predict(threshold_match_probability=0.01)
    predictions.to_parquet(str(folder / "predictions.parquet"))

    words = [bulkstep, "components", "predictions.parquet", "--weight", "match_probability", "--ranks", "2"]
    words += ["--thresholds", ",".join(map(str, THRESHOLDS)), "--attributes", "all", "-o", "records.parquet"]
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet")
        words += ["--vertices", f"{name}={name}.parquet"]
    subprocess.run(words, cwd=folder, check=True)

    ours = pd.read_parquet(folder / "records.parquet")
    for threshold in THRESHOLDS:
        clustered = linker.clustering.cluster_pairwise_predictions_at_threshold(predictions, threshold)
        theirs = clustered.as_pandas_dataframe()
        theirs["vertex"] = theirs["source_dataset"] + ":" + theirs["unique_id"].astype(str)
        expected = clusters(theirs, "cluster_id")
        assert clusters(ours, f"component_{threshold}") == expected
        print(f"at {threshold}: the same {len(expected):,} clusters of {len(ours):,} records")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])

"""NetworkX's own tests of the functions that the backend offers, from its installed package. `-s` shows the counts."""

import json
import sys
from pathlib import Path

import networkx as nx
import pytest
from harness import execute

from bulkstep.networkx_backend import FUNCTIONS

PACKAGE = Path(nx.__file__).parent
FILES = [
    "centrality/tests/test_betweenness_centrality.py",
    "centrality/tests/test_closeness_centrality.py",
    "centrality/tests/test_degree_centrality.py",
    "centrality/tests/test_eigenvector_centrality.py",
    "centrality/tests/test_harmonic_centrality.py",
    "centrality/tests/test_katz_centrality.py",
    "community/tests/test_leiden.py",
    "components/tests/test_connected.py",
    "components/tests/test_strongly_connected.py",
    "components/tests/test_weakly_connected.py",
    "link_analysis/tests/test_hits.py",
    "link_analysis/tests/test_pagerank.py",
    "shortest_paths/tests/test_generic.py",
    "shortest_paths/tests/test_unweighted.py",
    "shortest_paths/tests/test_weighted.py",
    "tests/test_bridges.py",
    "tests/test_cluster.py",
    "tests/test_core.py",
    "tests/test_distance_measures.py",
    "tests/test_link_prediction.py",
    "tree/tests/test_mst.py",
]


@pytest.mark.slow
def test_the_tests_of_networkx_pass_and_reach_every_function(tmp_path):
    pytest = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "backend.plugin", "-p", "no:cacheprovider"]
    places = ["--rootdir", PACKAGE, "--confcutdir", PACKAGE, *(PACKAGE / "algorithms" / file for file in FILES)]
    settings = {"NETWORKX_TEST_BACKEND": "bulkstep", "NETWORKX_FALLBACK_TO_NX": "True"}
    finished = execute([*pytest, *places], env=settings, cwd=tmp_path, timeout=1200)
    print(finished.stdout)
    assert finished.returncode == 0, finished.stderr
    assert sorted(json.loads((tmp_path / "answered.json").read_text())) == list(FUNCTIONS)

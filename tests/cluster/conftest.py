import numpy as np
import pytest


@pytest.fixture(scope="session")
def band(tmp_path_factory):
    """An edge list with short edges only, so that every algorithm needs many supersteps."""
    random = np.random.default_rng(5)
    sources = random.integers(0, 3000, 12000)
    path = tmp_path_factory.mktemp("graphs") / "band.tsv"
    np.savetxt(path, np.stack([sources, sources + random.integers(1, 120, len(sources))], axis=1), "%d", "\t")
    return path

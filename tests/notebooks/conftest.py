import pytest

import bulkstep


@pytest.fixture(scope="module")
def ring():
    """A graph on two workers. It keeps them running for the module's other graphs."""
    with bulkstep.Graph.from_edges(range(40), [*range(1, 40), 0], ranks=2) as graph:
        yield graph

"""Eigenvector and Katz centrality, and hubs and authorities, against dense linear algebra and closed forms."""

import itertools
import re
from contextlib import suppress
from fractions import Fraction
from operator import mul

import networkx
import numpy as np
import pytest
from random_graphs import arcs, load
from scipy.sparse.csgraph import connected_components

import bulkstep
from bulkstep import Graph, InputError, UnfinishedError


def column(result, name=1):
    return result.to_arrow().column(name).to_numpy()


def unit(vector):
    return np.asarray(vector) / np.linalg.norm(vector)


def close_to(expected):
    return pytest.approx(expected, abs=1e-7)


def matrix_of(graph, names):
    matrix = np.zeros((len(names), len(names)))
    for source, target, weight in arcs(graph).elements():
        matrix[names.index(source), names.index(target)] += weight
    return matrix


def largest_eigenvalue(matrix):
    """Each strong component's is found by itself, since LAPACK loses digits where several share one."""
    count, labels = connected_components(matrix, connection="strong")
    return max(abs(np.linalg.eigvals(matrix[labels == each][:, labels == each])).max() for each in range(count))


def leading_part(start, symmetric):
    """The limit of power iteration, which is defined even where the largest eigenvalue is shared."""
    eigenvalues, vectors = np.linalg.eigh(symmetric)
    leading = vectors[:, eigenvalues >= eigenvalues[-1] * (1 - 1e-12)]
    return leading @ (start @ leading)


def check_eigenvector(graph, matrix, eigenvalue):
    if not graph.undirected and not eigenvalue:
        with pytest.raises(InputError, match="has no cycle"):
            bulkstep.eigenvector(graph)
        return
    result = bulkstep.eigenvector(graph)
    scores = column(result)
    assert result.summary["eigenvalue"] == pytest.approx(eigenvalue, rel=1e-7)
    assert scores.min() >= 0 and scores @ scores == pytest.approx(1)
    assert scores @ matrix == pytest.approx(eigenvalue * scores, abs=1e-8 * matrix.max())
    if graph.undirected:
        assert scores == pytest.approx(unit(leading_part(np.ones(len(matrix)), matrix)), abs=1e-5)


def check_katz(graph, matrix, eigenvalue):
    limit = 1 / eigenvalue if eigenvalue else np.inf
    for given, alpha in [(None, min(0.1, limit / 2)), (min(3, 0.8 * limit),) * 2]:
        result = bulkstep.katz(graph, alpha=given)
        assert result.summary["alpha"] == pytest.approx(alpha)
        solved = np.linalg.solve(np.eye(len(matrix)) - result.summary["alpha"] * matrix.T, np.ones(len(matrix)))
        assert column(result) == close_to(unit(solved))
    if eigenvalue:
        with pytest.raises(InputError, match="alpha must be below"):
            bulkstep.katz(graph, alpha=1.001 * limit)


def check_hits(graph, matrix):
    result, ones = bulkstep.hits(graph), np.ones(len(matrix))
    hubs = leading_part(ones, matrix if graph.undirected else matrix @ matrix.T)
    authorities = hubs @ matrix if matrix.any() else ones
    assert column(result, "hub") == pytest.approx(hubs / hubs.sum(), abs=1e-5)
    assert column(result, "authority") == pytest.approx(authorities / authorities.sum(), abs=1e-5)


def check_all(case):
    # Heavy loops would differ by so little that power iteration took thousands of updates to tell them apart.
    graph = load(case | {"edges": [(source, target, min(weight, 7)) for source, target, weight in case["edges"]]})
    matrix = matrix_of(graph, case["names"])
    eigenvalue = largest_eigenvalue(matrix)
    check_eigenvector(graph, matrix, eigenvalue)
    check_katz(graph, matrix, eigenvalue)
    check_hits(graph, matrix)


def test_random_graphs_agree_with_dense_linear_algebra(holds_on_any_ranks):
    holds_on_any_ranks(check_all, examples=10)


@pytest.mark.parametrize("seed", range(30))
def test_sparse_graphs_with_a_few_short_cycles(seed):
    """Such cycles often tie, and one often reaches another."""
    random = np.random.default_rng(seed)
    edges = np.sort(random.integers(0, 20, (random.integers(10, 40), 2))).tolist()
    edges += [edge[::-1] for edge in edges[::7]]
    case = {"names": list(range(20)), "edges": [(*edge, 1) for edge in edges], "partitioner": "range"}
    check_all(case | {"undirected": seed % 5 == 0, "weighted": False})


def graph_of(text, weights=None, **options):
    return Graph.from_edges(*zip(*text.split(), strict=True), weights, **options)


def test_the_definitions_are_those_of_networkx():
    peer = networkx.karate_club_graph().to_directed()
    peer.remove_edges_from(list(peer.edges)[::5])
    graph = Graph.from_networkx(peer, weighted=True)
    hubs, authorities = networkx.hits(peer, tol=1e-12)
    eigenvector = networkx.eigenvector_centrality(peer, 1000, 1e-13, weight="weight")
    for found, expected in [
        (column(bulkstep.eigenvector(graph)), eigenvector),
        (column(bulkstep.katz(graph, alpha=0.03)), networkx.katz_centrality_numpy(peer, 0.03, weight="weight")),
        (column(bulkstep.hits(graph), "hub"), hubs),
        (column(bulkstep.hits(graph), "authority"), authorities),
    ]:
        assert found == close_to([expected[vertex] for vertex in sorted(peer)])


@pytest.mark.parametrize(
    ("edges", "weights", "expected"),
    [
        ("ab ba ac ca ad da", None, [3**0.5, 1, 1, 1]),  # bipartite
        ("ab bc ca da", None, [1, 1, 1, 0]),  # The scores go round.
        ("ab ba bc cd dc de", None, [0, 0, 1, 1, 1]),  # One cycle outgrows another, but only just.
        ("aa ab bb bc cc", None, [0, 0, 1]),
        ("aa ab bb ac cc", None, [0, 1, 1]),
        ("ab ba", [1e12, 1e-12], [1e-12, 1]),
        ("ab ba bc cb", [0, 5, 1, 1], [5, 1, 1]),
    ],
)
def test_directed_graphs_on_which_plain_power_iteration_never_settles(edges, weights, expected):
    result = bulkstep.eigenvector(graph_of(edges, weights))
    assert column(result) == close_to(unit(expected)) and result.supersteps < 600
    assert result.summary["eigenvalue"] == pytest.approx(3**0.5 if "ad" in edges else 1)


@pytest.mark.parametrize(
    "graph",
    [
        lambda: graph_of("ab ba", [1, 0]),
        lambda: Graph.from_edges(range(1000), range(1, 1001)),
        lambda: Graph.from_edges(range(20), range(1, 21), [1] * 19 + [1e15]),  # Its end looks steady for a while.
    ],
)
def test_a_graph_without_a_cycle_has_no_eigenvector_and_no_limit_to_alpha(graph):
    with pytest.raises(InputError, match=r"no cycle.*katz"):
        bulkstep.eigenvector(graph())
    assert bulkstep.katz(graph(), alpha=1.5).summary["alpha"] == 1.5


TRIANGLE = [(source, target, 1) for source, target in itertools.permutations([-1, -2, -3], 2)]


def citations(size):
    """Each paper cites the six before it, and the last two cite each other. That is the only cycle."""
    edges = [(paper, cited, 1) for paper in range(size) for cited in range(max(0, paper - 6), paper)]
    return [*edges, (size - 2, size - 1, 1)]


def chain(weights):
    return [(vertex, vertex + 1, weight) for vertex, weight in enumerate(weights)]


def graph_with(edges, **options):
    sources, targets, weights = zip(*edges, strict=True)
    return Graph.from_edges(sources, targets, None if set(weights) == {1} else np.array(weights, float), **options)


def exact_unit(numbers):
    largest = max(numbers)
    return unit([float(Fraction(number) / largest) for number in numbers])


def check_against_numpy(edges):
    """The leader must reach nothing else, so that its own matrix gives the whole answer."""
    names = sorted({vertex for edge in edges for vertex in edge[:2]})
    matrix = np.zeros((len(names), len(names)))
    for source, target, weight in edges:
        matrix[names.index(source), names.index(target)] += weight
    size = sum(name < 0 for name in names)
    eigenvalues, vectors = np.linalg.eig(matrix[:size, :size].T)
    eigenvalue, leading = eigenvalues.real.max(), eigenvalues.real.argmax()
    result = bulkstep.eigenvector(graph_with(edges))
    assert result.summary["eigenvalue"] == pytest.approx(eigenvalue, rel=1e-8, abs=0)
    assert column(result) == close_to([*abs(vectors[:, leading]), *[0] * (len(names) - size)])
    with pytest.raises(InputError, match=re.escape(f"below {1 / eigenvalue:.6g}, which")):
        bulkstep.katz(graph_with(edges), alpha=1.001 / eigenvalue)


@pytest.mark.parametrize(
    "edges",
    [
        *(citations(size) + TRIANGLE for size in (200, 300, 1000)),
        [*citations(200), (-1, -1, 1 + 1e-6)],  # The eigenvalues nearly tie.
        [(0, 0, 1), *chain([1e4] * 200), *TRIANGLE],  # The leader's scores are too small for a float.
        [(0, 0, 1e-270), *chain([1e-266] * 200), (-1, -1, 2e-270)],  # So are its messages.
        [(0, 0, 1), *chain([3] * 30 + [1e30]), *TRIANGLE],  # For a while, the chain's end shows an eigenvalue of 3.
    ],
)
def test_large_scores_below_a_lesser_cycle_do_not_hide_the_leader(edges):
    check_against_numpy(edges)


def check_deep_graphs():
    check_against_numpy(citations(200) + TRIANGLE)
    for weights in ([100] * 200, [Fraction(1, 2**20)] * 100 + [2**20] * 101):
        result = bulkstep.eigenvector(graph_with([(-1, 0, 1), (0, -1, 1), *chain(weights)]))
        assert result.summary["eigenvalue"] == pytest.approx(1)
        assert column(result) == close_to(exact_unit([1, *itertools.accumulate(weights, mul, initial=1)]))


@pytest.mark.parametrize("ranks", [1, 2])
def test_scores_may_differ_by_more_than_a_float_can_hold(ranks, on_ranks):
    on_ranks(ranks, check_deep_graphs)


def test_a_cycle_at_the_top_of_a_deep_graph_of_citations():
    size, alpha = 2000, Fraction(1, 10)
    scores, walks = [1, 1], [1 / (1 - alpha)] * 2  # from the last paper to the first
    while len(scores) < size:
        scores.append(sum(scores[-6:]))
        walks.append(1 + alpha * sum(walks[-6:]))
    graph = graph_with(citations(size))
    assert column(bulkstep.eigenvector(graph)) == close_to(exact_unit(scores[::-1]))
    assert column(bulkstep.katz(graph)) == close_to(exact_unit(walks[::-1]))


def test_the_small_scores_inside_a_leader_count():
    """The cycle's scores fall to 2**-1200 and rise again. The least of them feeds a chain that rises as high."""
    weights = [Fraction(1, 2**300)] * 4 + [2**300] * 4
    cycle = [(source, target % 8, weight) for source, target, weight in chain(weights)]
    branch = [(source, target, 2**300) for source, target in itertools.pairwise([4, 8, 9, 10, 11])]
    expected = list(itertools.accumulate(weights, mul, initial=1))
    assert column(bulkstep.eigenvector(graph_with(cycle + branch))) == close_to(exact_unit(expected[:8] + expected[5:]))


def test_the_symmetric_methods_on_a_deep_graph():
    edges = citations(200) + TRIANGLE
    for undirected in (False, True):
        graph, matrix = graph_with(edges, undirected=undirected), np.zeros((203, 203))
        for source, target, _ in edges:
            matrix[source + 3, target + 3] += 1
        matrix = np.maximum(matrix, matrix.T) if undirected else matrix
        check_hits(graph, matrix)
    check_eigenvector(graph, matrix, np.linalg.eigvalsh(matrix)[-1])


def test_a_long_path_takes_about_as_many_updates_as_it_has_vertices():
    result = bulkstep.eigenvector(Graph.from_edges(range(499), range(1, 500), undirected=True))
    assert column(result) == pytest.approx(unit(np.sin(np.arange(1, 501) * np.pi / 501)), abs=1e-6)
    assert result.summary["iterations"] < 5000  # Power iteration takes over 100,000.


@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("scale", [1e-270, 1e270])
def test_the_scale_of_the_weights_does_not_matter(scale, undirected):
    weights = np.array([1.0, 2, 3, 4, 5])
    plain, scaled = (graph_of("ab bc ca cd db", each, undirected=undirected) for each in (weights, scale * weights))
    for algorithm in (bulkstep.eigenvector, bulkstep.hits):
        assert column(algorithm(scaled)) == close_to(column(algorithm(plain)))
    assert column(bulkstep.katz(scaled, alpha=0.1 / scale)) == close_to(column(bulkstep.katz(plain, alpha=0.1)))


def test_katz_waits_for_a_small_score_that_still_grows():
    graph = Graph.from_edges([100, *range(60)], [101, *range(1, 61)], [1e12, *[2] * 60])
    assert column(bulkstep.katz(graph, alpha=1)) == close_to(unit([*2.0 ** np.arange(1, 62) - 1, 1, 1e12 + 1]))


def test_katz_refuses_what_has_no_sum():
    with pytest.raises(InputError, match="below 1, which"):
        bulkstep.katz(graph_of("aa " * 10, [0.1] * 10), alpha=1)
    with pytest.raises(InputError, match="more than a float can hold"):
        bulkstep.katz(Graph.from_edges(range(50), range(1, 51), [1e9] * 50))


def test_katz_needs_no_eigenvalue_where_the_walks_fade_at_once():
    assert bulkstep.katz(Graph.from_edges(range(499), range(1, 500), undirected=True)).supersteps < 25


def tangle(**options):
    return Graph.from_edges(*np.random.default_rng(0).integers(0, 200, (2, 700)), **options)


@pytest.mark.parametrize(("name", "undirected"), list(itertools.product(["eigenvector", "katz"], [False, True])))
def test_a_warm_start_reaches_the_same_scores_sooner(name, undirected):
    algorithm, graph = getattr(bulkstep, name), tangle(undirected=undirected)
    cold = algorithm(graph)
    for start in (cold, {"vertex": [3, 999], name: [1e9, 1]}):
        warm = algorithm(graph, start=start)
        assert column(warm) == close_to(column(cold))
        assert start is not cold or warm.summary["iterations"] < cold.summary["iterations"]


@pytest.mark.parametrize("undirected", [False, True])
def test_a_warm_start_finds_a_component_that_has_since_taken_the_lead(undirected):
    earlier = bulkstep.eigenvector(graph_of("ab bc ca", undirected=undirected))
    later = graph_of("ab bc ca xx xx xx", undirected=undirected)
    assert column(bulkstep.eigenvector(later, start=earlier)) == close_to([0, 0, 0, 1])


def stop_and_resume(folder, most_supersteps):
    """Each call goes on from where the last one stopped, whatever its ranks."""
    graphs = [tangle(), tangle(undirected=True), graph_of("ab ba bc cd dc de")]
    for number, (graph, name) in enumerate(itertools.product(graphs, ["eigenvector", "katz", "hits"])):
        algorithm, options = getattr(bulkstep, name), {"checkpoint": f"{folder}/{number}", "resume": True}
        with suppress(UnfinishedError):
            resumed = algorithm(graph, max_supersteps=most_supersteps, **options)
        if most_supersteps is None:
            assert column(resumed) == close_to(column(algorithm(graph))) and resumed.history[0].seconds == 0


def test_a_run_goes_on_from_a_checkpoint_on_other_ranks(tmp_path, on_ranks):
    stop_and_resume(tmp_path, 7)
    on_ranks(2, stop_and_resume, tmp_path, None)
    stop_and_resume(tmp_path, None)


@pytest.mark.parametrize("name", ["eigenvector", "katz", "hits"])
def test_an_unfinished_run_gives_its_change_and_an_empty_graph_no_rows(name):
    algorithm = getattr(bulkstep, name)
    with pytest.raises(UnfinishedError, match=r"the change is \d"):
        algorithm(tangle(undirected=True), max_supersteps=12)
    assert algorithm(Graph.from_edges([], [])).num_rows == 0


@pytest.mark.parametrize("undirected", [False, True])
def test_interpreted_runs_agree(undirected):
    graph = graph_of("ab ba bc cd dc de", undirected=undirected)
    for algorithm in (bulkstep.eigenvector, bulkstep.katz, bulkstep.hits):
        assert column(algorithm(graph, interpreted=True)) == close_to(column(algorithm(graph)))

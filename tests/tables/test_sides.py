"""Tables about a graph's vertices, where their ids or columns could be taken in two ways."""

import pytest
from harness import EVERY_CHECK, command, failure

from bulkstep import Graph, InputError, bfs, degree, embed, read_graph, recommend, similar

SEEN = {"userId": [1, 1, 2, 2, 3, 3, 3], "filmId": [1, 2, 2, 3, 1, 2, 4]}


def written(folder, name, text):
    """One rank writes the file, and the others wait for it."""
    comm = Graph.from_edges([1], [2]).comm
    if comm.rank == 0:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    comm.barrier()
    return str(folder / name)


def column(table, name):
    return table.to_arrow()[name].to_pylist()


def check_results_of_one_graph_join_by_their_sides(folder):
    graph = Graph.from_table(SEEN, bipartite=True)
    films, offers, degrees = similar(graph, side="filmId", top=1), recommend(graph, top=1), degree(graph)
    assert column(films.join(degrees), "in_degree") == [2, 3, 1, 1]
    assert column(offers.join(degrees), "in_degree") == [1, 2, 1]
    assert column(degrees.join(offers), "other") == [4, 1, 3, None, None, None, None]
    assert column(degrees.join(offers.select("other", "vertex"), on="other"), "vertex_2") == [None] * 3 + [
        2,
        None,
        3,
        1,
    ]
    assert column(offers.join(films), "other_2") == [1, 2, 2]
    assert column(graph.subgraph(films).vertices(), "vertex") == ["2:1", "2:2", "2:3", "2:4"]
    assert column(bfs(graph, sources=offers), "hops") == [0, 0, 0, 1, 1, 1, 1]
    swapped = Graph.from_table(SEEN, columns=("filmId", "userId"), bipartite=True)
    assert column(degree(swapped).join(offers), "other") == [None] * 4 + [4, 1, 3]
    path = written(folder, "degrees.csv", "vertex,n\n1:4,x\n2:4,y\n")
    for on in None, "vertex":
        assert column(offers.join(path, on), "n") == ["y", None, None]


def check_ids_of_the_other_side_or_of_none_are_refused(folder):
    graph = Graph.from_table(SEEN, bipartite=True)
    films, offers = similar(graph, side="filmId", top=1), recommend(graph, top=1)
    path = written(folder, "plain.csv", "id,n\n1,x\n")
    for other in offers, offers.sort("score"), f"1={path}":
        with pytest.raises(InputError, match="those of 'userId'"):
            films.join(other)
    assert column(films.join(offers.to_arrow()), "other_2") == [4, 1, 3, None]
    for other, on in (offers.to_arrow(), None), ({"id": [1], "n": [5]}, None), (path, "id"):
        with pytest.raises(InputError, match="Name that column 'userId' or 'filmId'"):
            degree(graph).join(other, on)
    with pytest.raises(InputError, match="two sides"):
        graph.subgraph(films.to_arrow())


def check_plain_ids_may_look_as_if_they_had_a_side(folder):
    graph = Graph.from_table({"user": ["a", "a"], "time": ["1:30", "2:45"]}, bipartite=True)
    times = similar(graph, side="time")
    assert column(times.join({"id": ["1:30"], "n": [5]}), "n") == [5, None]
    assert column(times.join(degree(graph)), "in_degree") == [1, 1]


def check_vertex_files_may_have_different_columns(folder):
    edges = written(folder, "edges.csv", "source,target\na,b\nb,c\n")
    tables = [written(folder, "names.csv", "id,name\na,A\n"), written(folder, "titles/0.csv", "id,title\nb,B\n")]
    written(folder, "titles/1.csv", "id,title,late\nc,C,x\n")
    for attributes in "all", "name,title":
        result = degree(read_graph(edges, vertices=[tables[0], folder / "titles"], attributes=attributes))
        assert result.columns[-2:] == ["name", "title"]
        assert (column(result, "name"), column(result, "title")) == (["A", None, None], [None, "B", "C"])


def check_a_recommendation_shows_each_sides_attributes(folder):
    edges = written(folder, "seen.csv", "userId,filmId\n1,1\n1,2\n2,2\n2,3\n")
    users = [written(folder, "users.csv", "userId,name\n1,ann\n"), written(folder, "more_users.csv", "2,bo\n")]
    films = written(folder, "films.csv", "filmId,title\n1,Dawn\n3,Dusk\n")
    result = recommend(read_graph(edges, bipartite=True, vertices=[*users, films], attributes="all"))
    assert (column(result, "name"), column(result, "title")) == (["ann", "bo"], ["Dusk", "Dawn"])
    graph = read_graph(edges, bipartite=True, vertices=users, attributes="name")
    result = recommend(graph)
    assert "name_2" not in result.join(degree(graph)).columns
    assert column(result.join(films), "title") == ["Dusk", "Dawn"] and column(result, "name") == ["ann", "bo"]


def check_a_table_keeps_its_decimals_where_the_graph_has(folder):
    graph = read_graph(written(folder, "versions.csv", "source,target\n1.0,1.1\n1.1,2.0\n1,9\n"))
    path = written(folder, "first.csv", "id,n\n1.0,x\n")
    for table in path, {"id": ["1.0"], "n": ["x"]}:
        assert column(bfs(graph, sources=table), "hops") == [None, 0, 1, 2, None]
        assert column(degree(graph).join(table), "n") == [None, "x", None, None, None]
        assert column(degree(Graph.from_edges([1], [9])).join(table), "n") == ["x", None]
    assert read_graph(folder / "versions.csv", vertices=written(folder, "new.csv", "id\n9.0\n")).num_vertices == 6


def check_a_feature_is_named_once(folder):
    with pytest.raises(InputError, match="names 'x' twice"):
        embed(Graph.from_edges(["a"], ["b"]), features={"id": ["a"], "x": [1], "y": [2]}, feature_columns="x,x")


def test_on_one_rank(each_check, tmp_path):
    each_check(tmp_path)


def test_on_three_ranks(on_ranks, tmp_path):
    on_ranks(3, EVERY_CHECK, tmp_path)


def test_the_command_joins_ids_with_sides_from_a_pipe(tmp_path):
    edges = written(tmp_path, "seen.csv", "userId,filmId\n1,1\n1,2\n2,2\n")
    joined = command("recommend", edges, "--join", "/dev/stdin", "-o", "-", input="vertex,n\n1:1,x\n2:1,y\n")
    assert joined.stdout.endswith(",y\n")
    assert "two sides" in failure("degree", edges, "--bipartite", "--join", "/dev/stdin", input="vertex,n\n1,x\n2,y\n")

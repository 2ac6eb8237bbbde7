"""GraphML, GEXF and GML, through NetworkX.

Left to itself, NetworkX forgets which way an undirected edge was written, merges or refuses repeated edges, and passes
over nested graphs. So each file is first made to declare one directed multigraph, and its own word is kept aside.
"""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING

from bulkstep.errors import InputError
from bulkstep.io.files.stream import Stream
from bulkstep.io.formats.documents import graph_document, is_undirected, read_whole
from bulkstep.io.formats.record import Document
from bulkstep.io.request import Request
from bulkstep.wording import quoted

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

    from networkx import DiGraph

_XML_PROLOGUE = rb"(?s)(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)*+"
GRAPHML_BANNER = re.compile(_XML_PROLOGUE + rb"<graphml[\s>]")
GEXF_BANNER = re.compile(_XML_PROLOGUE + rb"<gexf[\s>]")
GML_BANNER = re.compile(rb"(?:\s|#.*|(?:Creator|Version)\s.*)*+graph\s*\[\s")

_GML_TEXT = re.compile(r'"[^"]*"|#.*')
# NetworkX would take igraph's `1e-05` for the number 1 and a key, and it knows `NaN` and `Inf` only in capitals.
_GML_ODD_NUMBER = re.compile(_GML_TEXT.pattern + r"|(?<![\w.])(?:(\d+)(?=[eE][-+]?\d)|(NaN|Inf)\b)")
_NUMERIC_TYPES = ("int", "integer", "long", "float", "double", "boolean")
_GEXF_TITLE = "@"  # It keeps a title such as `key` apart from the keywords that NetworkX passes beside it.
_GEXF_WEIGHT = 1.0  # Gephi leaves out a weight that has the format's default.


def load_graphml(stream: Stream, request: Request) -> Document:
    with _networkx("GraphML") as networkx:
        root = _parsed_xml(stream, request)
        graph = _only_graph(root)
        if graph.find(".//hyperedge") is not None:
            raise InputError("it has hyperedges, which join more than two vertices")
        both_ways = [
            edge.attrib.pop("directed", str(inner.get("edgedefault") == "directed")).lower() in ("false", "0")
            for inner in graph.iter("graph")
            for edge in inner.findall("edge")
        ]
        _declare_keys(root)
        nodes, edges = _taken_from(graph, nested="graph")
        for node in nodes:
            node.attrib.pop("yfiles.foldertype", None)  # NetworkX would look for the group's own graph.
        graph[:] = [*nodes, *edges]
        graph.set("edgedefault", "directed")
        loaded = networkx.read_graphml(_as_file(root, "http://graphml.graphdrawing.org/xmlns"), force_multigraph=True)
    return _document(loaded, is_undirected(both_ways, request), request)


def load_gexf(stream: Stream, request: Request) -> Document:
    with _networkx("GEXF") as networkx:
        root = _parsed_xml(stream, request)
        graph = _only_graph(root)
        nodes, edges = _taken_from(graph, nested="nodes")
        default = graph.get("defaultedgetype", "undirected")
        both_ways = [edge.attrib.pop("type", default).lower() != "directed" for edge in edges]
        for element in (*nodes, *edges):  # Looks and time spans are of no use here, and each version has its own.
            element[:] = element.findall("attvalues")
        _refuse_changing_weights(edges, request)
        for attribute in graph.iterfind("attributes/attribute"):
            _simplify_type(attribute, "type")
            attribute.set("title", _GEXF_TITLE + attribute.get("title", attribute.get("id", "")))
        graph[:] = [*graph.findall("attributes"), graph.makeelement("nodes", {}), graph.makeelement("edges", {})]
        graph[-2].extend(nodes)
        graph[-1].extend(edges)
        graph.set("defaultedgetype", "directed")
        graph.set("timeformat", "date")  # NetworkX keeps dates as text, and fails on `dateTime` or on no format.
        loaded = networkx.read_gexf(_as_file(root, "http://www.gexf.net/1.2draft"))
    _restore_gexf_titles(loaded)
    used = {heading for *_, attributes in loaded.edges(data=True) for heading in attributes}
    defaults = loaded.graph["edge_default"]
    weights = [heading for heading in (*sorted(used, reverse=True), *defaults) if heading.lower() == "weight"]
    defaults.setdefault(weights[0] if weights else "weight", _GEXF_WEIGHT)  # The format's own `weight` sorts first.
    return _document(loaded, is_undirected(both_ways, request), request)


def load_gml(stream: Stream, request: Request) -> Document:
    text = _GML_ODD_NUMBER.sub(_respelled, read_whole(stream).decode("utf-8-sig"))
    outline = _GML_TEXT.sub(lambda match: " " * len(match[0]), text)
    if not (opening := re.search(r"\bgraph\s*\[", outline)):
        raise InputError("it is not GML: it has no `graph [`. If it is an edge list, say --format edges")
    both_ways = [flag == "0" for flag in re.findall(r"\bdirected\s+([01])\b", outline)]
    with _networkx("GML") as networkx:
        # If a key is repeated, NetworkX makes a list of its values, which counts as true.
        declared = f"{text[: opening.end()]} directed 1 multigraph 1 {text[opening.end() :]}"
        loaded = networkx.parse_gml(declared, label=None)
    labels = {node: str(label) for node, label in loaded.nodes(data="label") if label not in (None, "")}
    if len(set(labels.values())) == len(loaded):
        loaded = networkx.relabel_nodes(loaded, labels)
    for *_, attributes in loaded.edges(data=True):
        attributes.pop("id", None)
    return _document(loaded, is_undirected(both_ways, request), request)


@contextmanager
def _networkx(title: str) -> Iterator[ModuleType]:
    try:
        import networkx
    except ImportError:
        raise InputError(f"reading {title} needs NetworkX: pip install 'bulkstep[networkx]'") from None
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about ports and keys without a type.
            yield networkx
    except (InputError, UnicodeError):
        raise
    except (
        networkx.NetworkXError,
        SyntaxError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise InputError(f"it is not readable as {title} ({error})") from None


def _parsed_xml(stream: Stream, request: Request) -> "Element":
    """The tags lose the root's namespace, which differs between versions and programs."""
    from xml.etree import ElementTree

    data = read_whole(stream)
    was_transcoded = request.options.encoding or re.match(rb"[^>]*utf-?(16|32)", data[:100], re.IGNORECASE)
    root = ElementTree.fromstring(data, ElementTree.XMLParser(encoding="utf-8" if was_transcoded else None))
    namespace = "".join(root.tag.rpartition("}")[:2])
    for element in root.iter():
        element.tag = element.tag.removeprefix(namespace)
    return root


def _respelled(match: re.Match[str]) -> str:
    digits, word = match.groups()
    return f"{digits}.0" if digits else word.upper() if word else match[0]


def _declare_keys(root: "Element") -> None:
    """NetworkX refuses keys without a name, or without a declaration as Neo4j writes them, and drops some defaults."""
    declared = {key.get("id") for key in root.findall("key")}
    for name in {data.get("key", "") for data in root.iter("data")} - declared:
        root.insert(0, root.makeelement("key", {"id": name}))
    for key in root.findall("key"):
        key.attrib.setdefault("attr.name", key.get("id", ""))
        _simplify_type(key, "attr.type")
        if key.get("for", "all") == "all":
            key.set("for", "edge")
            for_nodes = root.makeelement("key", key.attrib | {"id": f"{key.get('id')} of nodes", "for": "node"})
            for_nodes.extend(key)
            root.insert(0, for_nodes)


def _simplify_type(declaration: "Element", word: str) -> None:
    """Programs add types of their own, such as `vector_float`. Those are read as text, and an empty default as none."""
    if declaration.get(word) not in _NUMERIC_TYPES:
        declaration.set(word, "string")
    declaration[:] = [child for child in declaration if child.tag != "default" or (child.text or "").strip()]


def _restore_gexf_titles(graph: "DiGraph") -> None:
    """What the element itself says, such as its `label` or `weight`, wins over an attribute of that title."""
    edges = [attributes for *_, attributes in graph.edges(data=True)]
    for attributes in edges:
        del attributes["id"]
        attributes.pop(f"{_GEXF_TITLE}networkx_key", None)
    defaults = [graph.graph.setdefault(kind, {}) for kind in ("node_default", "edge_default")]
    for attributes in (*edges, *graph.nodes.values(), *defaults):
        titled = {name[1:]: attributes.pop(name) for name in list(attributes) if name.startswith(_GEXF_TITLE)}
        own = {name: value for name, value in attributes.items() if value is not None or name not in titled}
        attributes.clear()
        attributes.update(titled | own)


def _refuse_changing_weights(edges: list["Element"], request: Request) -> None:
    """Refuse weights that change over time, of which NetworkX would keep the last. Gephi gives them the id `weight`."""
    for edge in edges if request.options.reads_weights and request.options.weight in (None, "weight") else ():
        if len({value.get("value") for value in edge.iterfind("attvalues/attvalue[@for='weight']")}) > 1:
            ends = f"{quoted(edge.get('source', ''))} to {quoted(edge.get('target', ''))}"
            raise InputError(f"the weight of the edge from {ends} changes over time: export the graph at one time")


def _only_graph(root: "Element") -> "Element":
    graphs = root.findall("graph")
    if len(graphs) != 1:
        raise InputError(f"it holds {len(graphs)} graphs, and not one")
    return graphs[0]


def _taken_from(graph: "Element", nested: str) -> tuple[list["Element"], list["Element"]]:
    """List the nodes and edges at every depth. Each edge gets an id of its own, so that none replaces another."""
    nodes = list(graph.iter("node"))
    edges = list(graph.iter("edge"))
    for node in nodes:
        if not node.get("id"):
            raise InputError("one of its nodes has no id")
        node[:] = [child for child in node if child.tag != nested]
    for number, edge in enumerate(edges, 1):
        if not edge.get("source") or not edge.get("target"):
            raise InputError(f"its edge number {number} lacks a source or a target")
        edge.set("id", str(number))
    return nodes, edges


def _as_file(root: "Element", namespace: str) -> io.BytesIO:
    from xml.etree import ElementTree

    root.set("xmlns", namespace)
    return io.BytesIO(ElementTree.tostring(root, "utf-8"))


def _document(graph: "DiGraph", undirected: bool, request: Request) -> Document:
    node_default = graph.graph.get("node_default", {})
    edge_default = graph.graph.get("edge_default", {})
    nodes = [(name, node_default | attributes) for name, attributes in graph.nodes(data=True)]
    edges = [(source, target, edge_default | attributes) for source, target, attributes in graph.edges(data=True)]
    return graph_document(nodes, edges, undirected, request)

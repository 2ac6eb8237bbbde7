"""Formats that are known and not read. Each is refused by name, since several would pass for an edge list."""

import re

from bulkstep.errors import InputError
from bulkstep.io.request import Request

_CONVERT = "which is not among the formats: save it as CSV, Parquet or GraphML"
_QUERY = "read edges from it with --db FILE and --sql QUERY, or export the table that you want as CSV or Parquet"
_GRAPHSON_KEYS = {"id", "label", "type", "inE", "outE", "properties"}  # of a vertex
_COMMENTS = rb"(?:\s|//[^\n]*+|/\*.*?\*/)*+"

_BANNERS = {
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Excel file: save it as .xlsx or CSV",
    rb".{257}ustar[\x00 ]": "a tar archive, which is read only from a file named like `.tar` or `.tar.gz`",
    rb"version https://git-lfs": "a Git LFS pointer: fetch the file itself with `git lfs pull`",
    rb"\s*<(\?xml|!DOCTYPE|!doctype|html[ >])": "HTML, or XML that is neither GraphML nor GEXF",
    rb"(Weighted)?AdjacencyGraph\s": f"Ligra's AdjacencyGraph, {_CONVERT}",
    _COMMENTS + rb'(strict\s+)?(di)?graph\s*("[^"\n]*"|\w*)\s*\{\s*[^\s}]': f"Graphviz's DOT, {_CONVERT}",
    rb"nodedef>": f"GUESS's GDF, {_CONVERT}",
    rb"(?i:\s*dl[\s,]+n[rc]?\s*=)": f"UCINET's DL, {_CONVERT}",
    rb"(?i:\s*\*node\s+data)": f"NetDraw's VNA, {_CONVERT}",
    rb"\s*\(tlp\s": f"Tulip's TLP, {_CONVERT}",
    rb"(#[^\n]*\n)*LEDA\.GRAPH": f"a LEDA graph, {_CONVERT}",
    rb"DGS00\d": f"GraphStream's DGS, {_CONVERT}",
    rb">>(di)?(graph|sparse)6<<": f"graph6 or sparse6, {_CONVERT}",
    rb"(#[^\n]*\n|\s)*(@prefix|PREFIX)\s+\S*:\s+<": f"RDF as Turtle, {_CONVERT}",
    rb"\xe2\x9b\xbe gt": f"graph-tool's binary format, {_CONVERT}",
    rb"FEA1\x00\x00\x00\x00": "in the first version of Feather: write it again as an Arrow file or as Parquet",
    rb"\x80[\x02-\x05][\x95c(}\]]": "a Python pickle, which is never loaded, as that could run code",
    rb"\x89HDF|MATLAB \d\.\d MAT": f"an HDF5 or MATLAB file, {_CONVERT}",
    rb"RD[AX][23]\n|X\n\x00\x00\x00[\x02\x03]": f"R's own data format, {_CONVERT}",
    rb"SQLite format 3": f"an SQLite database: {_QUERY}",
    rb".{8}DUCK..\x00{6}": f"a DuckDB database: {_QUERY}",
    rb"Obj\x01|SEQ[\x04-\x06]": f"Avro or a SequenceFile, {_CONVERT}",
}
_EXTENSIONS = {
    ".lgl": f"LGL, {_CONVERT}",
    ".tgf": f"the Trivial Graph Format, {_CONVERT}",
    **dict.fromkeys([".g6", ".s6"], f"graph6 or sparse6, {_CONVERT}"),
    **dict.fromkeys([".rb", ".rua", ".rsa", ".hb"], "a Harwell-Boeing matrix: save it as MatrixMarket"),
}


def refuse_unread(start: bytes, suffix: str) -> None:
    """Raise an error if the first bytes or the extension of a file show such a format."""
    bannered = (kind for banner, kind in _BANNERS.items() if re.match(banner, start, re.DOTALL))
    if kind := next(bannered, _EXTENSIONS.get(suffix)):
        raise InputError(f"it is {kind}")


def refuse_graphson(value: object, request: Request) -> None:
    """Its vertices are records, in which the edges are nested. As a table of vertices it reads rightly."""
    if request.kind == "edges" and _is_graphson(value):
        raise InputError(f"it is TinkerPop's GraphSON, {_CONVERT}")


def _is_graphson(value: object) -> bool:
    """Each version wraps its vertices otherwise, or writes one on each line."""
    first = value[0] if isinstance(value, list) and value else value
    if not isinstance(first, dict):
        return False
    if str(first.get("@type")).startswith(("g:", "tinker:")) or first.get("_type") == "vertex":
        return True
    if {"id", "label"} < first.keys() <= _GRAPHSON_KEYS:
        return any(isinstance(first.get(key), dict) for key in ("inE", "outE", "properties"))
    return any(_is_graphson(first.get(key)) for key in ("vertices", "graph"))

"""MatrixMarket: the entry in row i and column j is an edge from i to j. In a dense array, a zero is no edge."""

import re
from dataclasses import replace

import numpy as np

from bulkstep.errors import InputError
from bulkstep.io.batches import Edges, Parsed
from bulkstep.io.detection.head import Head
from bulkstep.io.faults import BadLineError
from bulkstep.io.file_layout import Columns, Declared, Dialect, FileLayout
from bulkstep.io.formats import delimited, edge_list
from bulkstep.io.formats.declared import counts_in_first_row, refuse_other_columns, weights_note
from bulkstep.io.options import ReadOptions
from bulkstep.io.request import Request
from bulkstep.io.text.rows import split
from bulkstep.io.text.syntax import syntax_of
from bulkstep.io.values.names import as_names
from bulkstep.io.values.weights import checked_weights

BANNER = re.compile(rb"\s*%%?MatrixMarket\b", re.IGNORECASE)

_VALUES = {"pattern": 0, "integer": 1, "unsigned-integer": 1, "real": 1, "double": 1, "complex": 2}
_SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")


def judge(head: Head, request: Request) -> FileLayout:
    options = request.options
    refuse_other_columns("MatrixMarket", options)
    rows = head.rows(" ", "%")
    storage, field, symmetry = _banner(head) or ("coordinate", _field_of(rows.counts[1:]), "general")
    if storage == "coordinate":
        *shape, entries = counts_in_first_row(rows, "N N N", "ROWS COLUMNS ENTRIES")
    else:
        shape = counts_in_first_row(rows, "N N", "ROWS COLUMNS")
        side = shape[0] - 1 if symmetry == "skew-symmetric" else shape[0]  # A skew one lists no diagonal.
        entries = shape[0] * shape[1] if symmetry == "general" else side * (side + 1) // 2
    if symmetry != "general" and shape[0] != shape[1]:
        raise rows.error(0, f"a {symmetry} matrix must be square")
    if entries >= 1 << 62:
        raise rows.error(0, f"no file can hold {entries:,} entries")
    is_weighted = options.reads_weights and field != "pattern"
    signed = is_weighted and symmetry == "skew-symmetric"
    if signed and not options.negative_weights:
        raise InputError("half the weights of a skew-symmetric matrix are negative")
    if is_weighted and field == "complex":
        raise InputError("complex numbers cannot be weights")
    index_columns = 2 if storage == "coordinate" else 0
    return FileLayout(
        format="matrix-market" if storage == "coordinate" else "matrix-market-array",
        title=f"MatrixMarket {storage} {field} {symmetry}{weights_note(field != 'pattern', options)}",
        dialect=Dialect(marks="%", start=int(rows.table["stop"][0])),
        columns=Columns(width=index_columns + _VALUES[field], weight=2 if is_weighted else None),
        declared=Declared(
            shape=shape,
            entries=entries,
            undirected=symmetry != "general" and not signed,
            bipartite=shape[0] != shape[1] or bool(edge_list.BIPARTITE_COMMENT.search(head.data)),
            symmetry=symmetry,
        ),
    )


def parse(data: bytearray, rows_before: int, layout: FileLayout, options: ReadOptions) -> Parsed:
    return _completed(delimited.parse(data, rows_before, layout, options), layout, options)


def parse_array(data: bytearray, rows_before: int, layout: FileLayout, options: ReadOptions) -> Parsed:
    width, entries = layout.columns.width, layout.declared.entries
    rows = split(data, syntax_of(" ", "%"))
    rows = rows.where(rows.counts > 0)
    numbers = rows_before + np.arange(len(rows))
    faults = rows.faults()
    faults.add(rows.counts != width, f"an entry of this array is a line of {width} number(s)")
    faults.add(
        numbers >= (entries or 0),
        f"there are more entries than the {entries:,} declared",
    )
    checks = options if options.reads_weights else replace(options, negative_weights=True)
    parts = [checked_weights(rows.column(part), checks, faults) for part in range(width)]
    rows.settle(faults, options.skip_bad_rows)
    kept = np.any(parts, axis=0) & ~faults.bad
    sources, targets = _places(numbers[kept], layout)
    edges = Edges(as_names(sources + 1), as_names(targets + 1), parts[0][kept] if options.reads_weights else None)
    skipped = int(faults.bad.sum())
    return _completed(Parsed([edges], len(rows) - skipped, rows.comments, skipped, len(rows)), layout, options)


def count_array_rows(data: bytearray, layout: FileLayout) -> int:
    return int(np.count_nonzero(split(data, syntax_of(" ", "%")).counts))


def _banner(head: Head) -> tuple[str, str, str] | None:
    if not BANNER.match(head.first_line):
        return None
    match head.first_line.decode(errors="replace").lower().split()[1:]:
        case ["matrix", "coordinate" | "array" as storage, field, symmetry, *_] if (
            field in _VALUES and symmetry in _SYMMETRIES and (storage, field) != ("array", "pattern")
        ):
            return storage, field, symmetry
    raise BadLineError(0, "the banner should be like '%%MatrixMarket matrix coordinate real general'")


def _field_of(counts: np.ndarray) -> str:
    """Guess the kind of the entries, for a file that has lost its banner."""
    return "real" if len(counts) and counts[0] > 2 else "pattern"


def _places(numbers: np.ndarray, layout: FileLayout) -> tuple[np.ndarray, np.ndarray]:
    """The row and column of an array's entries. It is listed by columns; with symmetry, the lower triangle only."""
    size = layout.declared.shape[0]
    if layout.declared.symmetry == "general":
        return numbers % max(size, 1), numbers // max(size, 1)
    # Counted from the end, the columns hold 1, 2, 3... entries.
    remaining = (layout.declared.entries or 0) - 1 - numbers
    later = ((np.sqrt(8.0 * remaining + 1) - 1) / 2).astype(np.int64)
    later -= later * (later + 1) // 2 > remaining  # the root may have been rounded up
    last_column = size - 1 - (layout.declared.symmetry == "skew-symmetric")
    return size - 1 - (remaining - later * (later + 1) // 2), last_column - later


def _completed(parsed: Parsed, layout: FileLayout, options: ReadOptions) -> Parsed:
    """Add the upper triangle where it is not the same undirected edges as the lower."""
    declared = layout.declared
    if declared.symmetry == "general" or options.directed or (declared.undirected and not declared.bipartite):
        return parsed
    edges, *others = parsed.batches
    assert isinstance(edges, Edges)
    off = edges.sources != edges.targets
    sign = -1 if declared.symmetry == "skew-symmetric" else 1
    upper = Edges(edges.targets[off], edges.sources[off], None if edges.weights is None else sign * edges.weights[off])
    return parsed._replace(batches=[edges, upper, *others])

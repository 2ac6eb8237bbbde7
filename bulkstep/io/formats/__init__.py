"""One module for each format. A text format has `judge`, which makes a FileLayout from a file's head, and a parser."""

from collections.abc import Callable

from bulkstep.io.batches import Parsed
from bulkstep.io.formats import adjacency, dimacs, edge_list, konect, matrix_market, metis
from bulkstep.io.layout import FileLayout
from bulkstep.io.options import ReadOptions
from bulkstep.io.text.head import Head

JUDGES: dict[str, Callable[[Head, ReadOptions], FileLayout]] = {
    "edges": edge_list.judge,
    "adjacency": adjacency.judge,
    "counted-adjacency": adjacency.judge,
    "matrix-market": matrix_market.judge,
    "metis": metis.judge,
    "dimacs": dimacs.judge,
    "konect": konect.judge,
}

# Each takes a block of whole rows and the number of rows before it.
PARSERS: dict[str, Callable[[bytearray, int, FileLayout, ReadOptions], Parsed]] = {
    "edges": edge_list.parse,
    "vertices": edge_list.parse,
    "query": edge_list.parse,
    "dimacs": edge_list.parse,
    "adjacency": adjacency.parse,
    "matrix-market": matrix_market.parse,
    "matrix-market-array": matrix_market.parse_array,
    "metis": metis.parse,
}

# Where a row's meaning depends on its number, one rank reads the file in order and counts for the others.
ROW_COUNTERS: dict[str, Callable[[bytearray], int]] = {
    "matrix-market-array": matrix_market.count_array_rows,
    "metis": metis.count_rows,
}

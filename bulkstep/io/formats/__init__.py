"""The formats, by the names that `--format` and a FileLayout use. Banners are tried in this order."""

from bulkstep.io.formats import adjacency, dimacs, edge_list, excel, konect, matrix, matrix_market, metis, parquet
from bulkstep.io.formats.record import FileFormat, SheetFormat, TextFormat, TypedFormat
from bulkstep.io.text import delimited

FORMATS: dict[str, FileFormat] = {
    "parquet": TypedFormat(
        title="Parquet", extensions=(".parquet", ".pq"), banner=parquet.BANNER, open=parquet.open_parquet
    ),
    "excel": SheetFormat(title="Excel", extensions=(".xlsx", ".xlsm"), banner=excel.BANNER, as_csv=excel.sheet_as_csv),
    "edges": TextFormat(title="edge list", holds_tables=True, judge=edge_list.judge, parse=delimited.parse),
    "konect": TextFormat(title="KONECT", banner=konect.BANNER, judge=konect.judge, parse=delimited.parse),
    "adjacency": TextFormat(
        title="adjacency list", extensions=(".adj", ".adjlist"), judge=adjacency.judge, parse=adjacency.parse
    ),
    "counted-adjacency": TextFormat(
        title="counted adjacency list", judge=adjacency.judge_counted, parse=adjacency.parse
    ),
    "sif": TextFormat(title="SIF", extensions=(".sif",), judge=adjacency.judge_sif, parse=adjacency.parse),
    "matrix": TextFormat(title="matrix", judge=edge_list.judge, parse=matrix.parse, count_rows=matrix.count_rows),
    "matrix-market": TextFormat(
        title="MatrixMarket",
        extensions=(".mtx", ".mm"),
        banner=matrix_market.BANNER,
        judge=matrix_market.judge,
        parse=matrix_market.parse,
    ),
    "matrix-market-array": TextFormat(
        title="MatrixMarket",
        judge=matrix_market.judge,
        parse=matrix_market.parse_array,
        count_rows=matrix_market.count_array_rows,
    ),
    "metis": TextFormat(
        title="METIS",
        extensions=(".graph", ".metis"),
        judge=metis.judge,
        parse=metis.parse,
        count_rows=metis.count_rows,
    ),
    "dimacs": TextFormat(
        title="DIMACS",
        extensions=(".gr", ".dimacs", ".col", ".clq"),
        banner=dimacs.BANNER,
        judge=dimacs.judge,
        parse=delimited.parse,
    ),
}

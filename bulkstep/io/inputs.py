"""Opening one file and judging what it is: by the user's word, its banner, or its extension."""

import re
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, get_args

from bulkstep.errors import InputError
from bulkstep.io.formats import JUDGES, ROW_COUNTERS, dimacs, excel, konect, matrix_market, parquet, vertex_list
from bulkstep.io.layout import FileLayout
from bulkstep.io.options import Format, ReadOptions
from bulkstep.io.source import Source
from bulkstep.io.text.dialect import DELIMITERS
from bulkstep.io.text.head import Head
from bulkstep.io.text.stream import Stream, as_utf8
from bulkstep.wording import quoted

EXTENSIONS = {
    **dict.fromkeys([".adj", ".adjlist"], "adjacency"),
    **dict.fromkeys([".mtx", ".mm"], "matrix-market"),
    **dict.fromkeys([".graph", ".metis"], "metis"),
    **dict.fromkeys([".gr", ".dimacs", ".col", ".clq"], "dimacs"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm"], "excel"),
}
_UNREADABLE = {
    rb"\xd0\xcf\x11\xe0": "it is an old or encrypted Excel file: save it as .xlsx or CSV",
    rb"(?s).{257}ustar[\x00 ]": "it is a tar archive, which is read only from a file named like `.tar` or `.tar.gz`",
    rb"\s*<(\?xml|!DOCTYPE|!doctype|html[ >]|graphml|gexf)": "it is XML or HTML, which is not among the formats",
    rb"(Weighted)?AdjacencyGraph\s": "it is Ligra's AdjacencyGraph, which is not among the formats",
    rb"version https://git-lfs": "it is a Git LFS pointer: fetch the file itself with `git lfs pull`",
    rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:': "it is JSON, which is not among the formats",
}
_DELIMITER_NAMES = {name: delimiter for delimiter, name in DELIMITERS.items()} | {"\\t": "\t", "space": " "}


@dataclass
class Input:
    source: Source
    layout: FileLayout
    size: int  # as stored
    seekable: bool  # any rank can start anywhere in it
    holder: int | None = None  # the one rank that can read it, if it cannot be opened again
    stream: Stream | None = None  # on that rank

    def packed(self) -> list[Any]:
        return [vars(self.layout), self.size, self.seekable, self.holder]

    @staticmethod
    def unpacked(source: Source, packed: list[Any]) -> "Input":
        return Input(source, FileLayout(**packed[0]), *packed[1:])


def checked(options: ReadOptions) -> ReadOptions:
    """The options in the form that the readers expect."""
    if options.format not in (None, *get_args(Format)):
        raise InputError(f"--format must be one of {', '.join(get_args(Format))}, not {options.format!r}")
    delimiter = options.delimiter and _DELIMITER_NAMES.get(options.delimiter, options.delimiter)
    if delimiter is not None and not re.fullmatch(r'(?![0-9"\r\n])[\x01-\x7f]', delimiter):
        raise InputError(f"--delimiter must be one ASCII character, or tab or blank, not {quoted(delimiter)}")
    if not re.fullmatch("[!-~]*", options.comments or ""):
        raise InputError("--comments takes the ASCII characters that start a comment line, as in --comments '#%'")
    if options.columns is not None and len(options.columns) != 2:
        raise InputError("--columns takes two columns, as in --columns source,target")
    return replace(options, delimiter=delimiter, weighted=options.weighted or options.weight is not None)


def judge(source: Source, name_count: int, options: ReadOptions, rank: int, kept_open: ExitStack) -> Input:
    """`name_count` is 2 for a graph and 1 for a list of vertices."""
    pipe = source.is_pipe
    with ExitStack() as stack:
        file = (kept_open if pipe else stack).enter_context(source.open())
        stored = Stream(file)
        size = source.size
        if not stored.peek(1):
            if pipe:
                raise InputError("nothing came through the pipe: the command that feeds it may have failed")
            return Input(source, FileLayout(format="edges", empty=True), size, seekable=True)
        format = options.format or _binary_format(stored, source)
        if format in ("parquet", "excel") and pipe:
            raise InputError(f"{format.title()} cannot be read from a pipe: save it as a file")
        if format == "parquet":
            return Input(source, parquet.judge(source, name_count, options), size, seekable=True)
        if format == "excel":
            stream, layout = _judge_workbook(source, stack.enter_context(source.open_seekable()), name_count, options)
        else:
            stream = as_utf8(stored, options.encoding, source.name)
            layout = _judge_text(source, stream, name_count, options)
    if pipe or format == "excel":
        return Input(source, layout, size, seekable=False, holder=rank, stream=stream)
    return Input(
        source, layout, size, seekable=source.seekable and stream is stored and layout.format not in ROW_COUNTERS
    )


def _judge_workbook(source: Source, file: BinaryIO, name_count: int, options: ReadOptions) -> tuple[Stream, FileLayout]:
    sheet, text = excel.sheet_as_csv(file, name_count)
    stream = Stream(text)
    layout = _judge_text(source, stream, name_count, replace(options, format="edges", delimiter=","))
    layout.description = f"Excel sheet {quoted(sheet)}, {layout.description.replace('comma-separated, ', '')}"
    return stream, layout


def _judge_text(source: Source, stream: Stream, name_count: int, options: ReadOptions) -> FileLayout:
    for banner, reason in _UNREADABLE.items():
        if options.format is None and re.match(banner, stream.peek(512)):
            raise InputError(reason)
    head = Head(source, stream)
    if head.whole_file and head.data.isspace():
        return FileLayout(format="edges", empty=True)
    layout = vertex_list.judge(head, options) if name_count == 1 else JUDGES[_text_format(head, options)](head, options)
    layout.bipartite |= options.bipartite
    is_header_marked = bool(layout.header) and layout.header[0].startswith(("#", "%"))
    layout.comments_above = max(head.comments_before(layout.start) - is_header_marked, 0)
    layout.start = int(layout.start) + head.offset
    return layout


def _binary_format(stored: Stream, source: Source) -> str | None:
    if stored.peek(8).startswith(parquet.BANNER):
        return "parquet"
    if stored.peek(8).startswith(excel.BANNER):
        return "excel"
    return EXTENSIONS.get(Path(source.name).suffix.lower())


def _text_format(head: Head, options: ReadOptions) -> str:
    if options.format in (None, "edges") and konect.BANNER.match(head.data):
        return "konect"
    if options.format:
        return options.format
    if matrix_market.BANNER.match(head.first_line):
        return "matrix-market"
    if dimacs.BANNER.match(head.data):
        return "dimacs"
    format = EXTENSIONS.get(head.source.suffix, "edges")
    if format not in JUDGES:
        raise InputError(f"{format.title()} cannot be read while it is compressed: unpack it first")
    return format

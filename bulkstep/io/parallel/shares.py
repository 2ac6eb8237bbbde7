"""Who reads what.

The files are laid end to end and cut into equal shares. A file that can only be read from its start goes whole to one
rank or, if it is larger than a share, is dealt out block by block.
"""

from typing import NamedTuple

from bulkstep.comm.group import Comm
from bulkstep.io.detection.inputs import Input
from bulkstep.io.formats.record import TextFormat
from bulkstep.io.text import blocks
from bulkstep.io.text.stream import read_errors
from bulkstep.io.text.syntax import Syntax, syntax_of


class Piece(NamedTuple):
    file: int
    start: int  # in bytes as stored
    stop: int


def dealt_files(inputs: list[Input], ranks: int) -> list[int]:
    share = sum(input.size for input in inputs) / ranks
    return [
        number
        for number, input in enumerate(inputs)
        if not input.layout.empty and not input.seekable and (input.holder is not None or input.size > 1.25 * share)
    ]


def own_pieces(inputs: list[Input], dealt: list[int], comm: Comm) -> list[Piece]:
    """This rank's share of the files that are not dealt. A piece of seekable text holds whole rows. Collective."""
    sizes = {number: input.size for number, input in enumerate(inputs) if not input.layout.empty}
    sizes = {number: size for number, size in sizes.items() if number not in dealt}
    share, pieces = comm.share_of(sum(sizes.values())), []
    low, high = share.start, share.stop  # from the start of the file in hand
    for number, size in sizes.items():
        if not inputs[number].seekable:
            pieces += [Piece(number, 0, size)] if low <= size // 2 < high else []
        elif max(low, 0) < min(high, size):
            pieces.append(Piece(number, max(low, 0), min(high, size)))
        low, high = low - size, high - size
    with comm.agreed(), read_errors():
        pieces = [_whole_lines(piece, inputs[piece.file]) for piece in pieces]
        ending = pieces and _how_it_ends(pieces[-1], inputs[pieces[-1].file])
    quoted_cuts = _cuts_inside_quotes(comm.allgather(ending))
    with comm.agreed(), read_errors():
        return [_whole_rows(piece, inputs[piece.file], quoted_cuts) for piece in pieces]


def _is_cut_text(input: Input) -> bool:
    return input.seekable and isinstance(input.format, TextFormat)


def _syntax(input: Input) -> Syntax:
    return syntax_of(input.layout.delimiter, input.layout.marks)


def _whole_lines(piece: Piece, input: Input) -> Piece:
    def moved(cut: int) -> int:
        if cut <= input.layout.start or cut == input.size:
            return min(max(cut, input.layout.start), input.size)
        return blocks.line_start(input.source, cut, input.size)

    return Piece(piece.file, moved(piece.start), moved(piece.stop)) if _is_cut_text(input) else piece


def _how_it_ends(piece: Piece, input: Input) -> tuple[Piece, list[bool]] | None:
    """A rank cannot know whether its share starts inside quotes, so it follows them under both assumptions."""
    if not _is_cut_text(input) or not _syntax(input).multiline or piece.stop == input.size:
        return None
    return piece, blocks.ends_inside_quotes(input.source, piece.start, piece.stop, _syntax(input))


def _cuts_inside_quotes(endings: list[tuple[Piece, list[bool]] | None]) -> set[tuple[int, int]]:
    cuts: set[tuple[int, int]] = set()
    for (file, start, stop), ends_inside in filter(None, endings):
        if ends_inside[(file, start) in cuts]:
            cuts.add((file, stop))
    return cuts


def _whole_rows(piece: Piece, input: Input, quoted_cuts: set[tuple[int, int]]) -> Piece:
    def moved(cut: int) -> int:
        if (piece.file, cut) not in quoted_cuts:
            return cut
        return blocks.end_of_quoted_row(input.source, cut, input.size, _syntax(input))

    return Piece(piece.file, moved(piece.start), moved(piece.stop))

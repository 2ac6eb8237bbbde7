"""The best few entries in each row of the product of two sparse matrices, without ever holding that product.

Both factors have a row for each vertex, at its owner. A row of the *left* one lists some of the vertex's neighbours,
and a row of the *right* one lists *columns*, perhaps with amounts. A row of the product is the sum of the right rows of
those neighbours, and is added up in a dense array (Gustavson 1978). Each term of such a sum is a *wedge*.

A superstep finishes a batch of each rank's rows. Together they may need the whole right factor, so that comes one
*block* of columns at a time, and each row keeps its best so far in a heap. The columns are dealt to the blocks in
turn, which spreads the hubs and the work evenly.

The sums are integers, so they do not depend on the order of the wedges, nor on the number of ranks.
"""

import math
from typing import NamedTuple

import numpy as np

from bulkstep.bsp import Part, Step, Sum, VertexId, VertexProgram, kernel, prefetch
from bulkstep.vertex_programs.heaps import PLACE, SCORE, Heaps, is_better, replace_worst
from bulkstep.vertex_programs.neighbors import Neighbors
from bulkstep.vertex_programs.scores import Scoring, least_sum, norms_of, score_of

BATCH_WEDGES = 1 << 31  # This many wedges take a few seconds.
WEDGES_PER_ENTRY = 64  # A batch has at least this many wedges for each entry that it may have to fetch.
BATCH_KEPT = 1 << 22  # The heaps of a batch hold about so many entries.
BLOCK_ENTRIES = 1 << 22
BLOCK_COLUMNS = 1 << 16  # Their sums stay in the cache.
PREFETCHED_ENTRIES = 128  # of a row; the processor foresees the rest by itself

u64 = np.uint64  # An unsigned index spares numba its test for negative ones.


class Scored(NamedTuple):
    vertex: VertexId
    other: VertexId
    score: np.float64


class Lists(NamedTuple):
    """Own slot s has the columns from `starts[s]` to `starts[s + 1]`."""

    starts: np.ndarray
    columns: np.ndarray


class Factors(NamedTuple):
    """This is one rank's part of a product."""

    left: Neighbors
    right: Lists
    amounts: np.ndarray | None  # beside `right.columns`; without them, an entry has the weight of its row
    barred: Lists  # the columns that each row leaves out
    scoring: Scoring


class Block(NamedTuple):
    """A block has the columns c with c % 2 ** `shift` == `number`, and stores each as c >> `shift`."""

    number: int
    shift: int
    spans: np.ndarray  # where each slot's row starts and stops in `columns`
    columns: np.ndarray
    sizes: np.ndarray  # of each column
    places: np.ndarray
    norms: np.ndarray  # A column without a place has NaN here, so that it fails every comparison.


class BestOfProduct(VertexProgram):
    """Each vertex that starts as waiting emits its `top` best others, among scores from `floor` to `ceiling`.

    The columns stand for the vertices from `first_other` on. In a tie, the vertex with the lower `place` wins. A vertex
    whose place is -1 is left out.
    """

    first_other: int
    column_count: int
    top: int
    floor: float = 0.0
    ceiling: float = math.inf

    state = {"place": np.int64, "is_waiting": np.bool_}
    aggregators = {"wedges": Sum(np.float64), "wedges_left": Sum(np.float64), "rows_left": Sum(np.int64)}
    output = Scored
    direction = "both"

    wedges = 0.0

    def factors(self, part: Part) -> Factors:
        raise NotImplementedError

    def as_columns(self, rows: Neighbors, part: Part) -> Lists:
        columns = (part.ids - self.first_other).astype(np.min_scalar_type(max(self.column_count, 1 << 16)))
        return Lists(rows.starts, columns[rows.slots])

    def compute_partition(self, part: Part, step: Step) -> None:
        if not part.memory:
            others = range(self.first_other, self.first_other + self.column_count)
            part.memory["product"] = Product(part, self.factors(part), others)
        product = part.memory["product"]
        waiting = np.flatnonzero(part.state.is_waiting)
        wedges = product.wedges[waiting]
        lengths = np.minimum(wedges, min(self.top, self.column_count))
        count = first_batch(wedges / product.most_wedges + lengths / product.most_kept, part)
        batch = waiting[:count]

        best = Heaps.of(lengths[:count], self.floor)
        product.offer(batch, best, self.ceiling)
        rows, columns, scores = best.emptied()
        part.emit(batch[rows], vertex=part.ids[batch][rows], other=columns + self.first_other, score=scores)

        part.state.is_waiting[batch] = False
        step.totals.wedges, step.totals.wedges_left = wedges.sum(dtype=float), wedges[count:].sum(dtype=float)
        step.totals.rows_left = len(waiting) - count

    def after_step(self, step: Step) -> None:
        self.wedges = max(self.wedges, step.totals.wedges)
        step.report(f"{int(100 - 100 * step.totals.wedges_left / max(self.wedges, 1))}% done")
        if not step.totals.rows_left:
            step.halt()

    def columns(self, state: object) -> dict[str, np.ndarray]:
        return {}


class Product:
    """This multiplies batches of one rank's rows. Making one is an exchange, and so is `offer`."""

    def __init__(self, part: Part, factors: Factors, others: range) -> None:
        self.part, self.factors, self.others = part, factors, others
        self.lengths = part.with_ghosts(np.diff(factors.right.starts))
        self.wedges = sums_over(factors.left, self.lengths)
        self.most_wedges = max(BATCH_WEDGES, WEDGES_PER_ENTRY * self.lengths.sum())
        self.most_kept = max(BATCH_KEPT, len(factors.left.slots) // 2)
        self.sizes_and_places = np.column_stack([factors.scoring.sizes, part.state.place])

    def offer(self, batch: np.ndarray, best: Heaps, ceiling: float) -> None:
        """Offer all the entries of these slots' rows to their heaps."""
        factors = self.factors
        wanted = np.zeros(len(self.lengths), bool)
        mark_neighbors(batch, factors.left, wanted)
        shift = self.halvings(batch, wanted)
        for number in range(1 << shift):
            block, amounts = self.fetch(number, shift, wanted)
            multiply(batch, factors.left, block, amounts, factors.barred, factors.scoring, ceiling, best)

    def halvings(self, batch: np.ndarray, wanted: np.ndarray) -> int:
        """Tell how often to halve the columns: until a block fits every rank, and then while the cache repays it."""
        part, own_entries = self.part, len(self.factors.right.columns)
        blocks = max(
            self.lengths.sum(where=wanted) / max(BLOCK_ENTRIES, own_entries / 2),
            len(self.others) / max(BLOCK_COLUMNS, len(wanted)),
        )
        # Each block costs a visit to every edge of the batch, and a glance at every entry.
        overhead = 64 * self.factors.scoring.sizes[batch].sum() + 8 * own_entries + 1
        affordable = part.total(self.wedges[batch].sum(dtype=float)) / part.total(overhead)
        blocks = max(blocks, min(len(self.others) / BLOCK_COLUMNS, affordable))
        return math.ceil(math.log2(part.most(max(float(blocks), 1.0))))

    def fetch(self, number: int, shift: int, wanted: np.ndarray) -> tuple[Block, np.ndarray | None]:
        """Return one block of the wanted slots' rows, and its amounts."""
        part, factors = self.part, self.factors
        starts, columns, amounts = cut_block(factors.right, factors.amounts, number, shift)
        own = [columns] if factors.amounts is None else [columns, amounts]
        spans = np.zeros((len(wanted), 2), np.int64)
        pieces, end = [], 0
        for slots, cuts, piece in [(np.arange(len(part)), starts, own), *part.ghost_rows(starts, *own, wanted=wanted)]:
            spans[slots, 0], spans[slots, 1] = end + cuts[:-1], end + cuts[1:]
            pieces.append(piece)
            end += cuts[-1]
        columns, *all_amounts = map(np.concatenate, zip(*pieces, strict=True))
        ids = np.arange(self.others.start + number, self.others.stop, 1 << shift)
        sizes, places = map(np.ascontiguousarray, part.gather(self.sizes_and_places, ids).T)
        norms = np.where(places < 0, np.nan, norms_of(sizes, factors.scoring.metric))
        return Block(number, shift, spans, columns, sizes, places, norms), all_amounts[0] if all_amounts else None


def first_batch(shares: np.ndarray, part: Part) -> int:
    """Cut the rows into equal batches, given the share of a batch that each fills. Return the first batch's length.

    It is an exchange. All ranks cut the same number of batches, so that none sits out the last superstep.
    """
    filled = shares.cumsum()
    batches = math.ceil(part.most(filled.max(initial=0)))
    return int(filled.searchsorted(filled[-1] / batches)) + 1 if batches > 1 and len(shares) else len(shares)


@kernel
def sums_over(rows: Neighbors, values: np.ndarray) -> np.ndarray:
    """Add up the values of each row's slots."""
    sums = np.zeros(len(rows.starts) - 1, np.int64)
    for row in range(len(sums)):
        for edge in range(u64(rows.starts[row]), u64(rows.starts[row + 1])):
            sums[row] += values[rows.slots[edge]]
    return sums


@kernel
def mark_neighbors(slots: np.ndarray, rows: Neighbors, is_marked: np.ndarray) -> None:
    for slot in slots:
        for edge in range(u64(rows.starts[slot]), u64(rows.starts[slot + 1])):
            is_marked[rows.slots[edge]] = True


@kernel
def cut_block(
    rows: Lists, amounts: np.ndarray | None, number: int, shift: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the starts, columns and amounts of what the rows have in one block."""
    starts = np.zeros_like(rows.starts)
    columns = np.empty(len(rows.columns) + 1, np.uint32)  # Untouched pages take no memory.
    kept_amounts = np.empty(0 if amounts is None else len(columns), np.int64)
    end = u64(0)
    for row in range(len(starts) - 1):
        for i in range(u64(rows.starts[row]), u64(rows.starts[row + 1])):
            column = np.int64(rows.columns[i])
            columns[end] = column >> shift
            if amounts is not None:
                kept_amounts[end] = amounts[i]
            end += u64(column & ((1 << shift) - 1) == number)
        starts[row + 1] = end
    return starts, columns[:end], kept_amounts[:end]


@kernel
def multiply(
    batch: np.ndarray,
    left: Neighbors,
    block: Block,
    amounts: np.ndarray | None,
    barred: Lists,
    scoring: Scoring,
    ceiling: float,
    best: Heaps,
) -> None:
    """Add up each row of the batch within one block, and offer its entries to the row's heap."""
    spans, columns, norms, entries = block.spans, block.columns, block.norms, best.entries
    sums = np.zeros(len(norms), scoring.weights.dtype)
    reached = np.empty(len(norms) + 1, np.uint32)
    last_edge = u64(len(left.slots) - 1)
    for row, slot in enumerate(batch):
        first, stop = best.starts[row], best.starts[row + 1]
        if first == stop:
            continue
        count = u64(0)
        for edge in range(u64(left.starts[slot]), u64(left.starts[slot + 1])):
            # The neighbours' rows lie far apart, so each is fetched well before its time.
            prefetch(spans, 2 * left.slots[min(edge + u64(8), last_edge)])
            ahead = left.slots[min(edge + u64(2), last_edge)]
            for line in range(spans[ahead, 0], min(spans[ahead, 1], spans[ahead, 0] + PREFETCHED_ENTRIES), 16):
                prefetch(columns, line)
                if amounts is not None:
                    prefetch(amounts, line)
                    prefetch(amounts, line + 8)
            neighbor = left.slots[edge]
            weight = scoring.weights[neighbor]
            for i in range(u64(spans[neighbor, 0]), u64(spans[neighbor, 1])):
                column = reached[count] = columns[i]
                total = sums[column]
                count += u64(total == 0)
                sums[column] = total + (weight if amounts is None else amounts[i])

        for i in range(barred.starts[slot], barred.starts[slot + 1]):
            if barred.columns[i] & ((1 << block.shift) - 1) == block.number:
                sums[barred.columns[i] >> block.shift] = 0

        size = scoring.sizes[slot]
        least, slope = least_sum(scoring.metric, scoring.unit, entries[first, SCORE], size)
        for i in range(count):
            column = reached[i]
            total = sums[column]
            sums[column] = 0
            if total > least and total > least + slope * norms[column]:  # The first test spares reading most norms.
                score = score_of(scoring.metric, scoring.unit, total, size, block.sizes[column])
                place = float(block.places[column])
                if score <= ceiling and is_better(score, place, entries[first, SCORE], entries[first, PLACE]):
                    whole_column = np.int64(column) << block.shift | block.number
                    replace_worst(entries, first, stop, score, place, float(whole_column))
                    least, slope = least_sum(scoring.metric, scoring.unit, entries[first, SCORE], size)

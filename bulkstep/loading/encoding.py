"""A rank's batches of names, made compact: each name becomes its position in a list of those that this rank saw."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.buffers.arrays import to_arrow
from bulkstep.buffers.dictionary import Dictionary
from bulkstep.buffers.spans import Spans
from bulkstep.errors import ResourceError
from bulkstep.graph.distinct import Bitmap, dense_range, encode
from bulkstep.graph.indexing import placed, translate_in_place
from bulkstep.graph.placement import check_slot_count
from bulkstep.graph.rows import EdgeList
from bulkstep.io.batches import Batch, Edges, Names
from bulkstep.memory import sizing
from bulkstep.memory.budget import Budget
from bulkstep.memory.pages import give_back_pages
from bulkstep.memory.spool import Spool

LOADING = "loading this graph"
_BITMAP_BYTES = 1.5  # what `encode` takes for each integer of the range


@dataclass
class Encoded:
    names: "np.ndarray | pa.Array"  # distinct and sorted: int64, or large_string
    edges: list[EdgeList]  # between positions in `names`, or else between `codes`
    codes: np.ndarray | None = None  # one for each name, in rising order


def encode_batches(
    batches: Iterable[Batch], budget: Budget, work: str = LOADING, allows_codes: bool = False
) -> Encoded:
    """Text is encoded as it comes. Integers wait, since a single name on any rank can still make them all text.

    With `allows_codes`, integers that leave few gaps stand for themselves.
    """
    comm = budget.comm
    encoder = _Encoder(budget, work)
    encoder.take(batches)
    is_text = comm.any(encoder.has_text)
    budget.spills |= comm.any(encoder.spool.spills)
    names = encoder.finish(is_text, allows_codes)
    encoder.refuse_if_full()

    text_bytes = names.nbytes - 8 * len(names)
    numbering = sizing.merging_bytes(len(names), text_bytes) - names.nbytes
    if budget.must_spill(numbering):
        with comm.agreed():
            encoder.spool.spill()
        afterwards = sizing.loading_bytes(len(names), text_bytes, comm.size) - names.nbytes
        budget.require(work, numbering, afterwards)
    columns = encoder.spool.arrays
    return Encoded(names, [EdgeList(*(columns[place] for place in places)) for places in encoder.edges], encoder.codes)


class _Encoder:
    """A failure is deferred, because the other ranks are still reading. The reader sees it, and stops them all."""

    def __init__(self, budget: Budget, work: str) -> None:
        self.spool = Spool(budget)
        self.edges: list[list[int]] = []  # for each batch, the places of its columns in the spool
        self.has_text = False
        self.codes: np.ndarray | None = None
        self._budget = budget
        self._work = work  # what a refusal calls the job
        self._dictionary = Dictionary()
        self._integers: list[int] = []  # the columns that still hold names
        self._texts: list[int] = []  # those that hold the dictionary's numbers
        self._name_bytes = 0.0  # on average, in the latest column of text
        self._newness = 1.0  # the part of the latest column that the dictionary did not know
        self._left_out = 0  # the names that came after the dictionary had outgrown the budget
        self._arrived = 0  # all the names so far, repeats included
        self._fraction_read = 0.0  # of this rank's input, where the reader knows it

    def take(self, batches: Iterable[Batch]) -> None:
        """Collective."""
        comm = self._budget.comm
        try:
            for batch in batches:
                if not comm.deferred_error:
                    self._take(batch)
            comm.raise_first(None)
        except ResourceError as error:
            if error.agreed:
                fraction = comm.stack(np.array(self._fraction_read))
                self.refuse_if_full(self._fraction_read or fraction.max())
            raise
        finally:
            comm.deferred_error = None

    def _take(self, batch: Batch) -> None:
        columns = batch[:2] if isinstance(batch, Edges) else batch[:1]
        self._arrived += sum(map(len, columns))
        self._fraction_read = monitor.fraction_done("Reading") or 0.0
        self._budget.relieve()
        try:
            if self._is_full(sum(map(len, columns))):
                raise ResourceError("the ids do not fit in memory")
            places = [self._add(names) for names in columns]
            if isinstance(batch, Edges):
                self.edges.append(places if batch.weights is None else [*places, self.spool.add(batch.weights)])
            self.spool.leave_room_for(self._dictionary_bytes() / 2)
        except ResourceError as error:
            self._budget.comm.deferred_error = error

    def finish(self, is_text: bool, allows_codes: bool) -> "np.ndarray | pa.Array":
        """Collective. Turn every column into positions among the sorted names, and return those."""
        spool = self.spool
        with self._budget.comm.agreed():
            if self._budget.spills:
                spool.spill()
            if is_text or (names := self._without_dictionary(allows_codes)) is None:
                names = self._by_dictionary(is_text)
            check_slot_count(len(names))
            for place in self._integers:
                spool.replace(place, spool.arrays[place].astype(np.uint32, copy=False))
                give_back_pages()
        return names

    def refuse_if_full(self, fraction_read: float = 1) -> None:
        """Collective. Names that were not looked at are taken to be new as often as the last that were.

        `fraction_read` is 0 on every rank if the size of the input is not known.
        """
        budget = self._budget
        if budget.comm.any(self._left_out > 0):
            unread = self._arrived * (1 / fraction_read - 1) if fraction_read else 0
            names = len(self._dictionary) + self._newness * (self._left_out + unread)
            needed = sizing.loading_bytes(names, names * self._name_bytes, budget.comm.size)
            needed += sizing.SPARE_BYTES + sizing.spilling_bytes(needed)
            budget.refuse(self._work, budget.held_at_first + needed, may_be_more=not fraction_read)

    def _without_dictionary(self, allows_codes: bool) -> np.ndarray | None:
        """Encode integers that are dense or few. Return None for any others."""
        integers = [self.spool.arrays[place] for place in self._integers]
        span = dense_range(integers)
        if span is None or self._budget.exceeds_share(_BITMAP_BYTES * len(span)):
            return encode(integers) if sum(map(len, integers)) < 1 << 16 else None
        bitmap = Bitmap(integers, span)
        if allows_codes and _has_few_gaps(bitmap.distinct):
            self.codes = bitmap.distinct.astype(np.uint32)
        else:
            bitmap.encode(integers)
        return bitmap.distinct

    def _by_dictionary(self, is_text: bool) -> "np.ndarray | pa.Array":
        for place in self._integers:
            names = self.spool.arrays[place]
            if not self._is_full(len(names)):
                self.spool.replace(place, self._codes(to_arrow(names).cast(pa.large_string()) if is_text else names))
                self.spool.leave_room_for(self._dictionary_bytes() / 2)
                give_back_pages()
        if self._left_out:
            return np.empty(0, np.int64)
        numbers, names = self._dictionary.in_byte_order() if is_text else _sorted_integers(self._dictionary)
        self._dictionary = Dictionary()
        _recode([self.spool.arrays[place] for place in self._texts + self._integers], numbers)
        return names

    def _add(self, names: Names) -> int:
        if isinstance(names, np.ndarray):
            self._integers.append(self.spool.add(names))
            return self._integers[-1]
        self.has_text = True
        self._texts.append(self.spool.add(self._codes(names)))
        return self._texts[-1]

    def _codes(self, names: Names) -> np.ndarray:
        known = len(self._dictionary)
        codes = self._dictionary.number(Spans.of(names)).astype(np.uint32)
        if len(names):
            self._newness = (len(self._dictionary) - known) / len(names)
            self._name_bytes = 1 if isinstance(names, np.ndarray) else names.nbytes / len(names) - 4
        return codes

    def _dictionary_bytes(self) -> float:
        return sizing.numbering_bytes(len(self._dictionary), len(self._dictionary) * self._name_bytes)

    def _is_full(self, coming: int) -> bool:
        needed = self._dictionary_bytes()
        if self.spool.spills:
            needed += sizing.spilling_bytes(self._budget.share)
        is_full = len(self._dictionary) > 0 and self._budget.exceeds_share(needed)
        if is_full:
            self._left_out += coming
        return is_full


def _has_few_gaps(names: np.ndarray) -> bool:
    """Tell whether sorted integers leave some gaps, but so few that they can index an array themselves."""
    return names[0] >= 0 and len(names) <= names[-1] < min(1.25 * len(names), (1 << 32) - 1)


def _sorted_integers(dictionary: Dictionary) -> tuple[np.ndarray, np.ndarray]:
    spans = dictionary.names()
    values = spans.data.view(np.int64)[spans.starts // 8]
    order = values.argsort()
    return order + 1, values[order]


def _recode(columns: list[np.ndarray], numbers: np.ndarray) -> None:
    """Replace the dictionary's numbers by their positions in `numbers`."""
    numbers = np.append(numbers, np.uint32(0)).astype(np.uint32, copy=False)  # No name has the number 0.
    translate_in_place(columns, placed(np.arange(len(numbers), dtype=np.uint32), numbers))

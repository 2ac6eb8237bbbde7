"""The compiled paths against the obvious slow way, and on random bytes."""

import csv
import io
from collections import Counter
from contextlib import suppress
from itertools import groupby, product

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bulkstep import parsers
from bulkstep.buffers import dictionary
from bulkstep.buffers.spans import Spans
from bulkstep.errors import InputError
from bulkstep.parsers.joining import join_lines
from bulkstep.parsers.tally import Tally

seeded = settings(
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
NAMES = st.text('ab0 ,"#é', min_size=1, max_size=3) | st.text("ab", min_size=7, max_size=18)


def spans_of(names):
    ends = np.cumsum([len(name) for name in names])
    return Spans(np.frombuffer(b"".join(names) + bytes(8), np.uint8).copy(), np.append(0, ends[:-1]), ends)


@pytest.mark.slow
@seeded
@given(rows=st.lists(st.tuples(NAMES, NAMES, NAMES), max_size=12), single_domain=st.booleans())
def test_ids_agree_with_a_dictionary(folder, rows, single_domain):
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows([("a", "b", "1"), *rows])
    folder["f"] = text.getvalue()
    parsers.parse_ids("f", delimiter=",", single_domain=single_domain, has_header_titles=True)
    users = {}
    items = users if single_domain else {}
    expected = [
        [str(users.setdefault(user, len(users) + 1)), str(items.setdefault(item, len(items) + 1)), value]
        for user, item, value in rows
    ]
    separator = "\t" if rows and "," in rows[0][2] else " "
    assert list(csv.reader(io.StringIO(folder["f.out"]), delimiter=separator)) == expected
    assert folder["user.map.text"] == "".join(f"{name} {users[name]}\n" for name in sorted(users, key=str.encode))


@pytest.mark.slow
@seeded
@given(rows=st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1), st.integers(-99, 99) | st.just(0.25))))
def test_aggregate_agrees_with_groupby(folder, rows):
    folder["f"] = "".join(f"{one} {other} {value}\n" for one, other, value in rows)
    parsers.aggregate_edges("f")
    expected = [[*pair, sum(row[2] for row in run)] for pair, run in groupby(rows, lambda row: row[:2])]
    assert [[float(field) for field in line.split()] for line in folder["f.out"].splitlines()] == expected


@pytest.mark.parametrize(("count", "hashes_collide"), [(30_000, False), (300, True)])
def test_numbering_survives_growth_and_collisions(monkeypatch, count, hashes_collide):
    if hashes_collide:
        monkeypatch.setattr(dictionary, "_MULTIPLIER", np.uint64(0))
    names = [b"n" * (value % 20) + b"%d" % value for value in np.random.default_rng(0).integers(count, size=2 * count)]
    numbered, known = dictionary.Dictionary(), {}
    numbers = np.concatenate([numbered.number(spans_of(names[at : at + 100])) for at in range(0, len(names), 100)])
    assert numbers.tolist() == [known.setdefault(name, len(known) + 1) for name in names]
    assert numbered.names().to_arrow().to_pylist() == [name.decode() for name in known]
    sorted_numbers, sorted_names = numbered.in_byte_order()
    in_order = list(zip(sorted_names.to_pylist(), sorted_numbers, strict=True))
    assert in_order == [(name.decode(), known[name]) for name in sorted(known)]


@pytest.mark.parametrize("hashes_collide", [False, True])
def test_names_that_differ_only_in_zero_bytes_stay_apart(monkeypatch, hashes_collide):
    if hashes_collide:
        monkeypatch.setattr(dictionary, "_MULTIPLIER", np.uint64(0))
    names = [
        b"\0" * a + b"x" * b + b"\0" * c + b"y" * d for a, b, c, d in product((0, 1), range(10), range(4), range(3))
    ]
    numbered, known = dictionary.Dictionary(), {}
    for batch in (names, names[::-1]):
        assert numbered.number(spans_of(batch)).tolist() == [known.setdefault(name, len(known) + 1) for name in batch]


def test_integers_of_every_length_are_written_and_read():
    values = [sign * (10**digits + step) for digits in range(19) for step in (-1, 0) for sign in (1, -1)]
    lines = bytes(join_lines([np.array(values)])).split()
    assert lines == [b"%d" % value for value in values]
    read, valid = spans_of([*lines, b"-", b"1x"]).integers()
    assert read[valid].tolist() == [value for value in values if abs(value) < 10**18]


def test_tally_agrees_with_counter():
    values, tally = np.random.default_rng(0).integers(500, size=3000), Tally()
    for batch in np.split(values, 60):
        tally.add(batch)
    assert list(zip(*tally.totals(), strict=True)) == sorted(Counter(values.tolist()).items())


PIECES = [b" ", b"\t", b"\n", b"\r", b",", b'"', b"1", b"2 ", b"-", b"e9", b"a", b"@", b"# ", b"{'", b"}", b"\xff"]
PIECES += ["\ufeff".encode(), "İ".encode(), b"1.2.3.4 ", b"%%MatrixMarket\n", b"9" * 19, b"RT ", b"W "]
PIECES += [
    b"T 2009-01-01 00:00:00\n",
    b"U http://twitter.com/a\n",
    b"T 2009-01-01 00:00:00\nU http://twitter.com/a\nW ",
]


@pytest.mark.slow
@pytest.mark.parametrize("name", parsers.__all__)
@seeded
@given(pieces=st.lists(st.sampled_from(PIECES)), delimiter=st.sampled_from(" ,\t"), skip=st.booleans())
def test_any_bytes_give_an_answer_or_a_clear_error(folder, name, pieces, delimiter, skip):
    folder["f"] = b"".join(pieces)
    with suppress(InputError):
        getattr(parsers, name)("f", delimiter=delimiter, skip_bad_rows=skip)
        if name != "count_values":
            assert folder["f.out:info"].split()[-1] == str(folder["f.out"].count("\n"))
    assert not any(entry.endswith(".draft") for entry in folder.names())

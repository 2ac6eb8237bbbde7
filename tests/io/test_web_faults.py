"""Web servers that misbehave give the whole graph or an error, and never a part."""

import re
from contextlib import ExitStack

import pytest
import servers

from bulkstep import monitor
from bulkstep.commands.session import is_large
from bulkstep.io.remote import web

EDGES = sorted([str(row), str(row * 7 % 1000)] for row in range(30_000))
TEXT = b"source,target\n" + "".join(f"{source},{target}\n" for source, target in EDGES).encode()
HALF = TEXT[: TEXT.index(b"\n", len(TEXT) // 2) + 1]  # It ends with a whole row.
OTHER = TEXT.replace(b"7", b"8")
PROBE = range(1)


def ranged(wanted, whole=TEXT, **headers):
    body = whole[wanted.start : wanted.stop]
    extent = f"bytes {wanted.start}-{wanted.start + len(body) - 1}/{len(whole)}"
    return 206, body, {"content_range": extent, "etag": '"first"'} | headers


def plain(body=TEXT, **headers):
    return 200, body, headers


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr(web, "sleep", (pauses := []).append)
    return pauses


@pytest.fixture
def read(outcome, monkeypatch, pauses):
    """Read from a server that answers with `answer(range or None)`. Gives the edges, or the error."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def read(answer):
        class Scripted(servers.Handler):
            def do_GET(self):
                wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
                status, body, headers = answer(wanted and range(int(wanted[1]), int(wanted[2]) + 1))
                self.answer(status, body, **headers)

        address = stack.enter_context(servers.serving(servers.web_server(Scripted)))
        result = outcome([f"http://{address}/g.csv?sig=hush"], block=50_000)
        return result.get("error") or result["edges"]

    with ExitStack() as stack:
        yield read


REFUSED = {
    "a plain GET gets a part": (lambda r: plain() if r else ranged(range(len(HALF))), "sent only a part"),
    "a plain GET gets an unnamed part": (lambda r: plain() if r else (206, HALF, {}), "sent only a part"),
    "a plain GET gets 416": (lambda r: plain() if r else (416, b"", {}), "answers 416"),
    "every GET gets 416": (lambda r: (416, b"", {}), "answers 416"),
    "a shorter body": (lambda r: plain(TEXT if r else HALF), f"after {len(HALF):,} of {len(TEXT):,} bytes"),
    "a shorter body of no length": (lambda r: plain() if r else plain(HALF, content_length=None), "cut short"),
    "no body": (lambda r: plain(TEXT if r else b""), "after 0 of"),
    "a longer body": (lambda r: plain(HALF if r else TEXT), "more came than"),
    "416 and then less": (lambda r: (416, b"", {"content_range": "bytes */999999"}) if r else plain(), "cut short"),
    "a range of another version": (lambda r: ranged(r, OTHER, etag='"2"') if r.start else ranged(r), "it changed"),
    "a range of another time": (
        lambda r: ranged(r, OTHER if r.start else TEXT, etag=None, last_modified=bool(r.start)),
        "it changed",
    ),
    "a range of another size": (lambda r: ranged(r, TEXT + TEXT if r.start else TEXT, etag=None), "it changed"),
    "ranges break off at once": (lambda r: (206, b"", ranged(r, content_length=len(r))[2]), "connection broke"),
    "a range is gone": (lambda r: (416, b"", {}) if r.start else ranged(r), "it changed"),
    "a later range": (lambda r: ranged(range(r.start + bool(r.start), r.stop + 9)), "did not send the bytes"),
    "an unnamed range": (lambda r: ranged(r, content_range=None) if r.start else ranged(r), "did not say which"),
    "the whole file as a range": (lambda r: (206, TEXT, ranged(r)[2]), "more bytes than the range"),
    "a page in place of a range": (lambda r: plain(OTHER, content_length=None) if r.start else ranged(r), "changed"),
    "a short file in place of a range": (
        lambda r: plain(HALF, content_length=None, etag='"first"') if r.start else ranged(r),
        "cut short",
    ),
}
READ = {
    "416 names the size": lambda r: (416, b"", {"content_range": f"bytes */{len(TEXT)}"}) if r else plain(),
    "416 names no size": lambda r: (416, b"", {}) if r else plain(),
    "a plain GET gets all as a range": lambda r: plain() if r else ranged(range(len(TEXT))),
    "only the probe gets its range": lambda r: ranged(r) if r == PROBE else plain(),
    "every other range is ignored": lambda r: plain(etag='W/"first"') if r.start // 65536 % 2 else ranged(r),
    "ranges are short": lambda r: ranged(r[:20_000]),
    "ranges are whole pages": lambda r: ranged(range(r.start // 5000 * 5000, r.stop + 5000)),
    "ranges of no known whole": lambda r: ranged(r, content_range="bytes 0-0/*") if r else plain(),
}


@pytest.mark.parametrize(("answer", "reason"), REFUSED.values(), ids=REFUSED)
def test_a_part_never_passes_for_the_whole(read, answer, reason):
    error = read(answer)
    assert reason in error and "hush" not in error


@pytest.mark.parametrize("answer", READ.values(), ids=READ)
def test_an_odd_server_that_sends_every_byte(read, answer):
    assert read(answer) == EDGES


def test_an_empty_file_has_no_first_byte(read):
    assert read(lambda r: (416, b"", {"content_range": "bytes */0"}) if r else plain(b"")) == []


@pytest.mark.slow
def test_one_answer_serves_all_the_ranges_that_it_holds(read):
    asked = []
    assert read(lambda r: asked.append(r) or (ranged(r) if r == PROBE else plain())) == EDGES
    assert len([wanted for wanted in asked if wanted != PROBE]) <= 2  # to judge the file, and to read it


def test_the_launcher_does_not_wait_before_anyone_listens(monkeypatch, pauses):
    class Busy(servers.Handler):
        def do_GET(self):
            self.answer(429, retry_after=20)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with servers.serving(servers.web_server(Busy)) as address:
        assert not is_large([f"http://{address}/g.csv"]) and not pauses


def test_a_busy_server_is_waited_for_aloud(read, pauses):
    class Listener:
        notes = []
        note = notes.append

        def progress(self, *task):
            pass

    troubles = [(503, b"", {})] * 5 + [(429, b"", {"retry_after": 20})]
    with monitor.listening(Listener()):
        assert read(lambda r: troubles.pop() if troubles else ranged(r)) == EDGES
    assert pauses[0] == 20
    assert Listener.notes[0].endswith("/g.csv: the server answers 429 Too Many Requests. Trying again in 20 s.")

    pauses.clear()
    assert read(lambda r: (503, b"", {"retry_after": "soon"})).endswith("the server answers 503 Service Unavailable")
    assert 20 < sum(pauses) < 60

    pauses.clear()
    assert "asks for a wait of 3,600 seconds" in read(lambda r: (503, b"", {"retry_after": 3600}))
    assert not pauses

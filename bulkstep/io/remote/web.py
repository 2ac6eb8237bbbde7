"""HTTP and HTTPS, through `requests`, which follows the usual settings for proxies, certificates and `.netrc`."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from http.client import IncompleteRead
from http.client import responses as status_phrases
from typing import NamedTuple

import requests
import urllib3
from requests.adapters import HTTPAdapter

from bulkstep.errors import InputError

_ATTEMPTS = 5
_TIMEOUT_SECONDS = (10, 60)  # to connect, and to wait for the next byte
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)", re.IGNORECASE)
_FAILURES = (requests.RequestException, urllib3.exceptions.HTTPError)


class Resource(NamedTuple):
    size: int | None
    has_ranges: bool
    version: str


def probe(url: str) -> Resource:
    """Ask for the first byte. HEAD would not do, since a signed URL is good for one method only."""
    with _client_errors(), _get(url, "bytes=0-0") as response:
        headers = response.headers
        if response.status_code == 416:  # It has no first byte.
            return Resource(0, has_ranges=True, version="")
        if response.status_code != 206:
            length = headers.get("Content-Length", "")
            return Resource(int(length) if length.isdecimal() else None, has_ranges=False, version="")
        if extent := _CONTENT_RANGE.fullmatch(headers.get("Content-Range", "")):
            version = headers.get("ETag") or headers.get("Last-Modified") or extent[2]
            return Resource(int(extent[2]), has_ranges=True, version=version)
        return Resource(None, has_ranges=False, version="")


def read_at(url: str, offset: int, count: int) -> bytes:
    """The client retries until an answer starts. An answer that breaks off is asked for again here."""
    attempts = 0
    while True:
        attempts += 1
        with _client_errors(), _get(url, f"bytes={offset}-{offset + count - 1}") as response:
            extent = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
            if response.status_code != 206 or not extent or int(extent[1]) != offset:
                raise InputError("the server did not send the bytes that were asked for; the file may have changed")
            try:
                return response.raw.read()
            except _FAILURES:
                if attempts == _ATTEMPTS:
                    raise


class Download(io.RawIOBase):
    """The whole file as one stream, from a server that has no ranges."""

    def __init__(self, url: str) -> None:
        self._response: requests.Response | None = None
        with _client_errors():
            self._response = _get(url, None)
        self._position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        assert self._response is not None
        with _client_errors():
            count = self._response.raw.readinto(buffer)
        self._position += count
        return count

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        if self._response is not None:
            self._response.close()
        super().close()


def _get(url: str, byte_range: str | None) -> requests.Response:
    # Offsets count the bytes as they are stored, so the server must not compress them on the way.
    headers = {"Accept-Encoding": "identity"} | ({"Range": byte_range} if byte_range else {})
    response = _session().get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS)
    if (status := response.status_code) in (200, 206, 416):
        return response
    response.close()
    raise InputError(f"the server answers {status} {status_phrases.get(status, '')}".rstrip())


@cache
def _session() -> requests.Session:
    passing_trouble = (429, 500, 502, 503, 504)
    retry = urllib3.Retry(_ATTEMPTS - 1, backoff_factor=0.1, status_forcelist=passing_trouble, raise_on_status=False)
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session


@contextmanager
def _client_errors() -> Iterator[None]:
    """The client's own messages quote the whole URL, signature and all. So only the first cause is told."""
    try:
        yield
    except _FAILURES as error:
        cause: BaseException = error
        while earlier := cause.__cause__ or cause.__context__:
            cause = earlier
        if isinstance(cause, IncompleteRead):
            raise InputError("the connection broke before the end of the file") from None
        reason = getattr(cause, "strerror", None) or type(cause).__name__
        raise InputError(f"it cannot be fetched ({reason})") from None

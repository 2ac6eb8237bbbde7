"""S3, Google Cloud Storage and HDFS, through Arrow's clients. Those find the credentials, and retry."""

import os
import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import NamedTuple

import pyarrow as pa
from pyarrow import fs

from bulkstep.errors import InputError
from bulkstep.io.remote.urls import scheme_of, split_store_url

_SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_ATTEMPTS = 5
# Arrow would read a public bucket without TLS, and Google's client would retry for many minutes.
_GCS_SETTINGS = "scheme=https&retry_limit_seconds=60"


class Entry(NamedTuple):
    """A file or a folder in a store."""

    url: str
    is_folder: bool
    size: int
    version: str

    @property
    def name(self) -> str:
        return posixpath.basename(self.url)


@contextmanager
def client_errors() -> Iterator[None]:
    """Turn a client's failure into an InputError. A server may quote the key that it refuses, so that is left out."""
    try:
        yield
    except MemoryError:
        raise
    except (OSError, ImportError, pa.ArrowException) as error:
        message = str(error)
        for variable in _SECRETS:
            if len(secret := os.environ.get(variable, "")) >= 8:  # A shorter one would match ordinary words.
                message = message.replace(secret, f"${variable}")
        raise InputError(message) from None


def locate(url: str) -> tuple[fs.FileSystem, str]:
    """Give the client for a URL, and the path by which that client knows the file."""
    root, path = split_store_url(url)
    client, top = _client(root)
    return client, posixpath.join(top, path) if path else top


def find(url: str) -> Entry | None:
    with client_errors():
        client, path = locate(url)
        info = client.get_file_info(path)
    return None if info.type == fs.FileType.NotFound else _entry(url.rstrip("/"), info)


def list_folder(url: str) -> list[Entry]:
    """List what a folder holds, by name. A folder that does not exist holds nothing."""
    with client_errors():
        client, path = locate(url)
        # In GCS, Arrow lists a subfolder only if an object marks it. The others show only in the names of their files.
        selector = fs.FileSelector(path, allow_not_found=True, recursive=client.type_name == "gcs")
        infos = client.get_file_info(selector)
    entries = set()
    for info in infos:
        name, _, below = info.path.removeprefix(path).strip("/").partition("/")
        entries.add(_entry(f"{url.rstrip('/')}/{name}", info, is_above=bool(below)))
    return sorted(entries)


@lru_cache(maxsize=256)
def range_reader(url: str, size: int, version: str) -> Callable[[int, int], bytes]:
    """Give a function that reads so many bytes at an offset. Opening costs a request, so each version opens once."""
    with client_errors():
        client, path = locate(url)
        file = client.open_input_file(path)

    def read_at(offset: int, count: int) -> bytes:
        with client_errors():
            return file.read_at(count, offset)

    return read_at


def s3_endpoint() -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")


def _entry(url: str, info: fs.FileInfo, is_above: bool = False) -> Entry:
    """`is_above` says that the URL names a folder above the file that `info` describes."""
    if is_above or info.type == fs.FileType.Directory:
        return Entry(url, is_folder=True, size=0, version="")
    # A listing gives times in milliseconds, and a look at one file gives them in seconds.
    seconds = (info.mtime_ns or 0) // 10**9
    return Entry(url, is_folder=False, size=info.size or 0, version=str(seconds))


def _client(root: str) -> tuple[fs.FileSystem, str]:
    # A notebook may set other keys after a refusal, and a client reads them only when it is made.
    settings = tuple(item for item in os.environ.items() if item[0].startswith(("AWS_", "GOOGLE_", "HADOOP_")))
    return _connect(root, settings)


@cache
def _connect(root: str, settings: tuple[tuple[str, str], ...]) -> tuple[fs.FileSystem, str]:
    if scheme_of(root) == "gs":
        return fs.FileSystem.from_uri(f"{root}/?{_GCS_SETTINGS}")
    if root == "hdfs://":  # Only the host `default` makes libhdfs look in `core-site.xml`.
        return fs.HadoopFileSystem("default", port=0), "/"
    if scheme_of(root) == "hdfs":
        return fs.FileSystem.from_uri(root + "/")
    bucket = root.partition("://")[2]
    endpoint = s3_endpoint()
    client = fs.S3FileSystem(
        endpoint_override=endpoint,
        region=None if endpoint else fs.resolve_s3_region(bucket),
        connect_timeout=10,
        request_timeout=60,  # By default the client gives up after three seconds without a byte.
        retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=_ATTEMPTS),
    )
    return client, bucket

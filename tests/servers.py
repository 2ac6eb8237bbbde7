"""S3, GCS and web servers on the loopback address, which a test can make fail."""

import json
import logging
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, unquote, urlsplit
from zlib import crc32

KEY = "MADEUPACCESSKEY"
SECRET = "made-up/secret-key"


@contextmanager
def serving(server):
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield f"127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def s3_settings(address):
    """The clients get made-up keys and an endpoint, and have no reason to ask anyone else."""
    return {
        "AWS_ENDPOINT_URL": f"http://{address}",
        "AWS_ENDPOINT_URL_S3": f"http://{address}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }


class S3:
    """moto, with one bucket named `bucket`. `interfere(method, key, query)` may answer "refuse" or "drop"."""

    def __init__(self):
        from moto.core import DEFAULT_ACCOUNT_ID
        from moto.moto_server.werkzeug_app import create_backend_app
        from moto.s3.models import s3_backends
        from werkzeug.serving import make_server

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._moto = create_backend_app("s3")
        self._backend = s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
        self.server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.reset()

    def reset(self):
        self._backend.reset()
        self._bucket = self._backend.create_bucket("bucket", "us-east-1")
        self.interfere = lambda method, key, query: None
        self.requests = []

    def put(self, key, contents):
        self._backend.put_object("bucket", key, contents)

    def files(self):
        return {name: self._bucket.keys[name].value for name in self._bucket.keys if not name.endswith("/")}

    def _answer(self, request, start_response):
        method, key = request["REQUEST_METHOD"], request["PATH_INFO"].removeprefix("/bucket/")
        self.requests.append((method, key, request.get("HTTP_RANGE")))
        interference = self.interfere(method, key, request["QUERY_STRING"])
        if interference == "refuse":
            request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
            start_response("403 Forbidden", [("Content-Type", "application/xml")])
            return [f"<Error><Code>AccessDenied</Code><Message>{KEY} may not</Message></Error>".encode()]
        body = b"".join(self._moto(request, start_response))
        return [body[: len(body) // 2] if interference == "drop" else body]


class Web(BaseHTTPRequestHandler):
    """Serves `files`. A path under /plain/ has no ranges, and one under /unsized/ has no length either."""

    files = {}
    drops = {}  # for each file, how many more long answers will break off
    logins = []

    def do_GET(self):
        *folders, name = self.path.partition("?")[0].split("/")
        self.logins.append(self.headers["Authorization"])
        if name not in self.files:
            self.send_error(403 if "?" in self.path else 404)
            return
        whole = body = self.files[name]
        wanted = None if any(folders) else re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        self.send_response(206 if wanted else 200)
        if wanted:
            start = int(wanted[1])
            body = whole[start : int(wanted[2]) + 1]
            self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{len(whole)}")
        if "unsized" not in folders:
            self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{crc32(whole)}"')
        self.end_headers()
        if len(body) > 1 and self.drops.get(name):
            self.drops[name] -= 1
            body = body[: len(body) // 2]
        self.wfile.write(body)

    def log_message(self, *message):
        pass


def web_server(handler=Web):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    server.handle_error = lambda *request: None  # A reader hangs up once it has seen enough.
    return server


class Gcs(BaseHTTPRequestHandler):
    """Answers as Google Cloud Storage's JSON API does, for listing the `files` of one bucket named `bucket`."""

    files = {}

    def do_GET(self):
        url = urlsplit(self.path)
        name, query = unquote(url.path.partition("/o/")[2]), dict(parse_qsl(url.query))
        if not name:
            prefix = query.get("prefix", "")
            names = [name for name in sorted(self.files) if name.startswith(prefix)]
            deeper = [name for name in names if query.get("delimiter") and "/" in name[len(prefix) :]]
            folders = sorted({name[: name.index("/", len(prefix)) + 1] for name in deeper})
            items = [self._described(name) for name in names if name not in deeper]
            self._answer(200, json.dumps({"items": items, "prefixes": folders}).encode())
        elif name not in self.files:
            self._answer(404, b"{}")
        else:
            self._answer(200, json.dumps(self._described(name)).encode())

    def _described(self, name):
        return {"bucket": "bucket", "name": name, "size": str(len(self.files[name])), "generation": "1"}

    def _answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *message):
        pass

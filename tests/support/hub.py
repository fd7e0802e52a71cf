"""A stand-in for Hugging Face on loopback."""

import hashlib
import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # Keyed by repository and file name.
        self.files = {}
        self.requests = []
        self.breaks_after = None
        self.may_hang_up = threading.Event()
        self.may_hang_up.set()
        self.corrupts = False
        # In place of the content's hash.
        self.etag = None
        self.is_slow = False


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests.append((self.command, self.path, self.headers.get("Range")))
        if listing := re.match(r"/api/models/([^/]+/[^/?]+)", self.path):
            names = [{"rfilename": file} for repo, file in hub.files if repo == listing[1]]
            content = json.dumps({"id": listing[1], "siblings": names}).encode()
            return self._reply(200 if names else 404, content, len(content), {})
        wanted = re.match(r"/(.+)/resolve/\w+/(.+)", self.path)
        try:
            content = hub.files[wanted and wanted.groups()]
        except KeyError:
            return self._reply(403, b"", 0, {})
        etag = hub.etag or f'"{hashlib.sha256(content).hexdigest()}"'
        headers = {"ETag": etag, "X-Repo-Commit": "c" * 40}
        start = int(re.match(r"\D*(\d+)", self.headers.get("Range", "0"))[1])
        rest = (content[::-1] if hub.corrupts else content)[start:]
        return self._reply(206 if start else 200, rest[: hub.breaks_after], len(rest), headers)

    do_HEAD = do_CONNECT = do_GET

    def _reply(self, status, content, length, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": length}).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            for at in range(0, len(content) if self.command == "GET" else 0, 2**16):
                self.wfile.write(content[at : at + 2**16])
                time.sleep(0.05 * self.server.is_slow)
        if self.command == "GET" and len(content) < length:
            self.server.may_hang_up.wait()

    def log_message(self, *_):
        pass


@contextmanager
def running_hub():
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        yield hub
        hub.shutdown()

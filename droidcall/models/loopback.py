"""A web server for this computer alone, which other sites in the user's browser can't use."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from droidcall.core.errors import DroidCallError
from droidcall.core.jsontext import encode

HOST = "127.0.0.1"
# Any port will do, since a tunnel may change it. Another name may be a site that points here.
_OWN_HOST = re.compile(r"(?i)(?:127\.0\.0\.1|localhost|\[::1\])(?::[0-9]+)?")
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Response(NamedTuple):
    """What a route gives back."""

    body: bytes
    type: str
    status: int = HTTPStatus.OK


def as_json(value: Any, status: int = HTTPStatus.OK) -> Response:
    """A response in JSON."""
    return Response(encode(value), "application/json", status)


def refusal(status: int, message: str) -> Response:
    """A response that says why nothing was done."""
    return as_json({"error": message}, status)


# By method and path, such as "POST /results", the function that takes a request's body.
Routes = Mapping[str, Callable[[bytes], Response]]


class LoopbackServer(ThreadingHTTPServer):
    """Listens as soon as it is made. Its `routes` can follow."""

    request_queue_size = 64

    def __init__(self, port: int, most_bytes: int) -> None:
        self.routes: Routes = {}
        self.most_bytes = most_bytes
        try:
            super().__init__((HOST, port), _Handler)
        except (OSError, OverflowError) as error:
            message = f"Can't listen on port {port}: {error}. Pass another --port."
            raise DroidCallError(message) from None
        self.url = f"http://{HOST}:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    server: LoopbackServer
    timeout = 30

    def _serve(self) -> None:
        with suppress(ConnectionError):  # the tab was closed
            response = self._refusal() or self._response()
            self.send_response(response.status)
            own = {"Content-Type": response.type, "Content-Length": str(len(response.body))}
            for name, value in (_HEADERS | own).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.body)

    do_GET = do_POST = _serve

    def _refusal(self) -> Response | None:
        host, length = self.headers.get("Host", ""), self.headers.get("Content-Length", "")
        if not _OWN_HOST.fullmatch(host):
            return refusal(HTTPStatus.BAD_REQUEST, f"Open {self.server.url}.")
        if self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            return refusal(HTTPStatus.FORBIDDEN, "Another site may not use this server.")
        if self.command == "GET":
            return None
        if self.headers.get_content_type() != "application/json":
            return refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send application/json.")
        if not re.fullmatch("[0-9]{1,18}", length):
            return refusal(HTTPStatus.LENGTH_REQUIRED, "Send a Content-Length.")
        if int(length) > self.server.most_bytes:
            limit = f"A request may have {self.server.most_bytes:,} bytes."
            return refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, limit)
        return None

    def _response(self) -> Response:
        is_post = self.command == "POST"
        body = self.rfile.read(int(self.headers["Content-Length"])) if is_post else b""
        route = self.server.routes.get(f"{self.command} {self.path.partition('?')[0]}")
        if not route:
            return refusal(HTTPStatus.NOT_FOUND, "There is no such page.")
        try:
            return route(body)
        except DroidCallError as error:
            return refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))
        except OSError as error:
            message = f"Nothing was changed: {error}. Check the free space and the permissions."
            return refusal(HTTPStatus.INSUFFICIENT_STORAGE, message)

    def log_message(self, format: str, *args: Any) -> None:
        """Keep quiet, since a line for each request would bury the address."""

"""A model's server on loopback that answers as a script says, and records what it was asked."""

import json
import re
import socket
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import urlsplit

from afterturn.pipeline.reasoning.models.scripted.protocols import BY_PATH, WireFormat
from afterturn.pipeline.reasoning.models.scripted.script import (
    Hang,
    Raw,
    Reply,
    Request,
    Script,
    default_script,
)

_AZURE_PREFIX = re.compile(r"^/openai(?:/v1|/deployments/[^/]+)?")


class ScriptedModel:
    """Serves inside a `with` block. `script` may be replaced meanwhile; what it raises is raised on exit."""

    def __init__(self, script: Script = default_script, port: int = 0) -> None:
        self.script = script
        self.requests: list[Request] = []
        self.paths: list[str] = []
        """The path and query string of each request."""
        self._stopping = threading.Event()
        self._server = _Server(self, port)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def environment(self, provider: str = "openai") -> dict[str, str]:
        """The variables that point afterturn at this server, through a provider whose protocol it speaks."""
        name = "scripted/scripted" if provider == "openrouter" else "scripted"
        return {
            "AFTERTURN_MODEL": f"{provider}:{name}",
            "AFTERTURN_MODEL_URL": self.url,
            "AFTERTURN_MODEL_KEY": "scripted-key",
        }

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._server.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._server.errors:
            raise self._server.errors[0]

    def _respond(self, protocol: WireFormat, request: Request) -> Raw | None:
        self.requests.append(request)
        reply = self.script(request)
        if isinstance(reply, Raw):
            return reply
        if isinstance(reply, Hang):
            self._stopping.wait()
            return None
        if not isinstance(reply, Reply):
            reply = Reply(reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False))
        self._stopping.wait(reply.delay)
        shown = "".join([request.system, *request.user_texts, *request.tool_results])
        usage = reply.usage or (len(shown) // 4, len(reply.text) // 4)
        return Raw(body=json.dumps(protocol.write(reply, request.body["model"], *usage)))


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, model: ScriptedModel, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.model = model
        self.connections: set[socket.socket] = set()
        self.errors: list[BaseException] = []

    def handle_error(self, request: Any, client_address: Any) -> None:
        error = sys.exception()
        # A client that gave up or was killed is no fault of the script's.
        if error and not isinstance(error, ConnectionError):
            self.errors.append(error)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        sent = self.rfile.read(length)
        if len(sent) < length:
            raise ConnectionResetError
        response: Raw | None = Raw(404)
        if protocol := BY_PATH.get(_AZURE_PREFIX.sub("/v1", urlsplit(self.path).path)):
            headers = {name.lower(): value for name, value in self.headers.items()}
            request = protocol.read(json.loads(sent), headers, self.client_address[1])
            self.server.model.paths.append(self.path)
            response = self.server.model._respond(protocol, request)
        if response is None:
            self.close_connection = True
            return
        body = response.body.encode()
        self.send_response(response.status)
        usual = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        for name, value in (usual | {name.title(): v for name, v in response.headers.items()}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are recorded, not printed."""

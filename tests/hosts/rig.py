"""Real agent hosts, each with a scratch home, an empty environment and a network of loopback only.

`bash tests/hosts/run` installs them into the folder that AFTERTURN_TEST_HOSTS names, and runs all their tests.
There, `pi`, `opencode` and `openclaw` are npm prefixes, `hermes` is a venv, and `node/bin` has Node 24.
"""

import ctypes
import fcntl
import json
import os
import shlex
import socket
import struct
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.rig import COMMAND

_HOSTS = Path(os.environ.get("AFTERTURN_TEST_HOSTS", "/nonexistent"))
_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1
_LAUNCHER = """#!/bin/sh
[ "$(readlink /proc/self/ns/net)" = {network} ] && exec {program} "$@"
echo "a host may start only in its test's network namespace" >&2
exit 1
"""
_thread = threading.local()


def loopback_only(test):
    """Runs a test on a thread in a network namespace of its own, which all that it starts inherits.

    Threads that exist already stay outside it, so `Desk.host` checks each start.
    """

    def isolated(*args, **kwargs):
        if ctypes.CDLL(None).unshare(_CLONE_NEWNET):
            pytest.skip("a network namespace needs root; see tests/hosts/run")
        with socket.socket() as control:
            fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        _thread.network = os.readlink("/proc/thread-self/ns/net")
        test(*args, **kwargs)

    @wraps(test)
    def run(*args, **kwargs):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(isolated, *args, **kwargs).result()

    return run


class Desk:
    """A user's home folder with one repository in it, whose store is `default`."""

    def __init__(self, folder, home):
        self.home = folder / "user"
        self.project = self.home / "project"
        self.project.mkdir(parents=True)
        self.environment = {
            "HOME": str(self.home),
            "PATH": f"{_HOSTS}/node/bin:/usr/bin:/bin",
            "AFTERTURN_HOME": str(home),
            "AFTERTURN_STORE": "default",
            "AFTERTURN_AUTOSTART": "0",
            "AFTERTURN_RECALL_SECONDS": "20",
        }

    def host(self, name, pattern):
        """A launcher of the program in the host's folder. Outside this test's network it refuses to start it."""
        assert hasattr(_thread, "network"), "a host needs a `loopback_only` test"
        if not (_HOSTS / name).is_dir():
            pytest.skip(f"{name} is not installed; see tests/hosts/run")
        (program,) = (_HOSTS / name).glob(pattern)
        text = _LAUNCHER.format(network=shlex.quote(_thread.network), program=shlex.quote(str(program)))
        return self.script(f"launchers/{name}", text)

    def script(self, path, text):
        self.write(path, text)
        (self.home / path).chmod(0o700)
        return str(self.home / path)

    def run(self, *command, text="", seconds=170, **variables):
        environment = {**self.environment, **variables}
        done = subprocess.run(
            command,
            input=text,
            env=environment,
            cwd=self.project,
            capture_output=True,
            text=True,
            timeout=seconds,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def afterturn(self, *words):
        return self.run(*COMMAND, *words)

    def write(self, path, content):
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).write_text(content if isinstance(content, str) else json.dumps(content))


class HostModel(ThreadingHTTPServer):
    """The host's own model: Chat Completions, streamed or plain. Make it inside a `loopback_only` test.

    `script` turns a request's body into text, or into a `(tool, arguments)` call. Reporting nearly a whole
    window as `prompt_tokens` makes a host compact.
    """

    def __init__(self, script=lambda body: "Noted."):
        super().__init__(("127.0.0.1", 0), _Completions)
        self.script, self.requests, self.prompt_tokens = script, [], 100
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class MemoryErrand:
    """Has a host's model call each memory tool once, in a turn that a test runs anyway."""

    def __init__(self, store):
        self.store = store
        self.memory = store.remember("The ferry leaves from pier nine.").id
        self.calls = [
            ("afterturn_recall", {"query": "Where does the ferry leave from?"}),
            ("afterturn_read", {"id": self.memory}),
            ("afterturn_forget", {"id": self.memory}),
            ("afterturn_remember", {"text": "The kiln is fired on Thursdays."}),
        ]

    def check(self, requests):
        results = [json.dumps(m["content"]) for m in requests[-1]["messages"] if m["role"] == "tool"]
        recalled, read, forgotten, remembered = results[-4:]
        assert "pier nine" in recalled and "pier nine" in read, results
        assert "Archived" in forgotten and "Remembered" in remembered, results
        kept = " ".join(memory.text for memory in self.store.list())
        assert "kiln" in kept and "pier nine" not in kept


class _Completions(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if not self.path.endswith("/chat/completions"):
            return self.send_error(404)
        self.server.requests.append(body)
        reply, tokens = self.server.script(body), self.server.prompt_tokens
        message, finish = {"role": "assistant", "content": reply}, "stop"
        if not isinstance(reply, str):
            function = {"name": reply[0], "arguments": json.dumps(reply[1])}
            call = {
                "index": 0,
                "id": f"call_{len(self.server.requests)}",
                "type": "function",
                "function": function,
            }
            message, finish = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
        usage = {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": tokens + 5}
        head = {"id": f"r{len(self.server.requests)}", "created": 1, "model": body.get("model")}
        if body.get("stream"):
            chunks = [
                {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
                {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
            ]
            events = [json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
            kind, text = "text/event-stream", "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])
        else:
            choices = [{"index": 0, "message": message, "finish_reason": finish}]
            kind = "application/json"
            text = json.dumps({**head, "object": "chat.completion", "choices": choices, "usage": usage})
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())
        return None

    def log_message(self, *_):
        pass

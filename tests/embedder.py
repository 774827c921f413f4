"""A scripted OpenAI-compatible embeddings endpoint on loopback. A text's vector counts its topics' words."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOPICS = [("dog", "pet"), ("paris", "city"), ("tea", "drink"), ("memory",)]


class ScriptedEmbedder:
    def __init__(self):
        self.topics = list(TOPICS)
        self.fails_on = None
        """Any request with a text that holds this gets HTTP 500. The empty string fails all."""
        self.retry_after = None
        """If set, every request gets HTTP 429 with this header."""
        self.open = threading.Event()
        self.open.set()
        self.texts = []
        script = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
                script.texts += texts
                script.open.wait()
                failing = script.fails_on is not None and any(script.fails_on in text for text in texts)
                rows = [
                    {"index": index, "embedding": script.vector(text)} for index, text in enumerate(texts)
                ]
                body = json.dumps({"error": texts} if failing else {"data": rows[::-1]}).encode()
                self.send_response(429 if script.retry_after else 500 if failing else 200)
                if script.retry_after:
                    self.send_header("Retry-After", script.retry_after)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def vector(self, text):
        return [0.01 + sum(word in text.lower() for word in words) for words in self.topics]

    def environment(self):
        url = f"http://127.0.0.1:{self._server.server_port}"
        return {"AFTERTURN_EMBEDDER": "openai:topics", "AFTERTURN_EMBEDDER_URL": url}

    def close(self):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()

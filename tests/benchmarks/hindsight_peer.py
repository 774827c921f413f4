"""Hindsight as a peer in benchmarks: its API server, with MiniLM through ONNX and no neural reranker.

It runs offline in a Python of its own (`pip install hindsight-api-slim==1.2.0 "openai<3" transformers`),
on an empty PostgreSQL database that has pgvector. Each store is a bank. Its only model is a scripted one on
loopback.
"""

import json
import re
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from afterturn.testing import ScriptedModel
from tests.benchmarks.mem0_peer import MODEL

_START_SECONDS = 300


def propose_each_message(request):
    """What `default_script` does for us, in Hindsight's format. Consolidation changes nothing."""
    _, extracting, chunk = request.text.partition("\nContent:\n")
    if not extracting:
        shown = dict.fromkeys(re.findall(r"\bF\d+\b", request.text))
        return {"facts": [{"fact_id": fact, "kind": "momentary"} for fact in shown]}
    unknown = dict.fromkeys(("when", "where", "who", "why"), "N/A")
    return {
        "facts": [{"what": turn["content"], "fact_type": "world", **unknown} for turn in json.loads(chunk)]
    }


class HindsightPeer:
    """`model` is the server that it asks, which records the requests."""

    def __init__(self, python, database_url, folder):
        from huggingface_hub import snapshot_download

        embedder = snapshot_download(MODEL, allow_patterns=["*.json", "onnx/model.onnx"])
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self._stack = ExitStack()
        self.model = self._stack.enter_context(ScriptedModel(propose_each_message))
        settings = {
            "HOST": "127.0.0.1",
            "PORT": str(port),
            "DATABASE_URL": database_url,
            "LLM_PROVIDER": "openai",
            "LLM_MODEL": "scripted",
            "LLM_API_KEY": "none",
            "LLM_BASE_URL": self.model.url,
            "SKIP_LLM_VERIFICATION": "true",
            "RERANKER_PROVIDER": "rrf",
            "EMBEDDINGS_PROVIDER": "onnx",
            "EMBEDDINGS_ONNX_MODEL_PATH": f"{embedder}/onnx/model.onnx",
            "EMBEDDINGS_ONNX_TOKENIZER_NAME_OR_PATH": embedder,
            "EMBEDDINGS_ONNX_QUERY_PREFIX": "",
            "EMBEDDINGS_ONNX_PASSAGE_PREFIX": "",
        }
        offline = {"HOME": str(folder), "HF_HUB_OFFLINE": "1", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        self._log = Path(folder, "hindsight.log")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [Path(python).with_name("hindsight-api")],
                env=offline | {f"HINDSIGHT_API_{name}": value for name, value in settings.items()},
                cwd=folder,
                stdout=log,
                stderr=log,
            )
        self._stack.callback(self._process.wait)
        self._stack.callback(self._process.terminate)
        self._http = self._stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600))
        try:
            self._wait_until_healthy()
        except BaseException:
            self.close()
            raise

    def retain(self, store, sessions):
        """Returns once the facts can be recalled. Each session is its time and its messages."""
        items = [{"content": json.dumps(messages), "timestamp": at} for at, messages in sessions]
        self._bank("POST", store, "memories", {"items": items})

    def wait_for_consolidation(self, store):
        while any(
            self._bank("GET", store, f"operations?status={s}")["total"] for s in ("pending", "processing")
        ):
            time.sleep(0.2)

    def recall(self, store, query):
        """The texts found, best first."""
        return [
            found["text"]
            for found in self._bank("POST", store, "memories/recall", {"query": query})["results"]
        ]

    def close(self):
        self._stack.close()

    def _bank(self, method, store, path, body=None):
        response = self._http.request(method, f"/v1/default/banks/{store}/{path}", json=body)
        assert response.is_success, response.text
        return response.json()

    def _wait_until_healthy(self):
        deadline = time.monotonic() + _START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if self._http.get("/health").is_success:
                    return
            time.sleep(0.5)
        raise RuntimeError(f"Hindsight did not start:\n{self._log.read_text()[-3000:]}")

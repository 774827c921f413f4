"""mem0 as a peer in benchmarks: hybrid search, MiniLM through fastembed, local Qdrant on disk.

It runs offline in a Python of its own (`pip install mem0ai==2.2.1 fastembed`), which executes this file and
times each call itself. Each store is a collection of its own. Its only model is a scripted one on loopback.
"""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path

MODEL = "Xenova/all-MiniLM-L6-v2"


def propose_each_message(request):
    """What `default_script` does for us, in mem0's format."""
    new = request.text.partition("## New Messages\n")[2].rpartition("## Observation Date")[0]
    _, *parts = re.split(r"^(system|user|assistant): ", new, flags=re.MULTILINE)
    said = [text.strip() for role, text in zip(parts[::2], parts[1::2], strict=True) if role == "user"]
    return {"memory": [{"id": str(n), "text": text, "attributed_to": "user"} for n, text in enumerate(said)]}


class Mem0Peer:
    """`model` is the server that it asks, which records the requests."""

    def __init__(self, python, folder):
        from huggingface_hub import snapshot_download

        from afterturn.pipeline.reasoning.language.words import STOP_WORDS
        from afterturn.testing import ScriptedModel

        embedder = snapshot_download(MODEL, allow_patterns=["*.json", "onnx/model.onnx"])
        Path(folder).mkdir(parents=True, exist_ok=True)
        # Offline, its BM25 has no list of stop words, so it gets ours.
        Path(folder, "english.txt").write_text("\n".join(sorted(STOP_WORDS)))
        offline = {"MEM0_TELEMETRY": "False", "HF_HUB_OFFLINE": "1", "MEM0_DIR": str(folder)}
        # With this key set, mem0 would ask OpenRouter whatever URL it is given.
        offline["OPENROUTER_API_KEY"] = ""
        self._stack = ExitStack()
        self.model = self._stack.enter_context(ScriptedModel(propose_each_message))
        self._process = subprocess.Popen(
            [python, "-P", __file__, str(folder), embedder, self.model.url],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | offline,
            text=True,
        )

    def add(self, store, text, source):
        """With `infer=False`. The seconds that it took."""
        return self._ask(store=store, text=text, source=source)[1]

    def extract(self, store, messages):
        """One `add` with `infer=True`. The texts that it stored."""
        return self._ask(store=store, messages=messages)[0]

    def search(self, store, query, limit=10):
        """The sources found, best first, and the seconds that it took."""
        return self._ask(store=store, query=query, limit=limit)

    def close(self):
        self._process.communicate()
        self._stack.close()

    def _ask(self, **request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


def serve(folder, embedder, url):
    from fastembed import SparseTextEmbedding, TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from mem0 import Memory

    TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), dim=384)
    dense = TextEmbedding(MODEL, specific_model_path=embedder)
    sparse = SparseTextEmbedding("Qdrant/bm25", specific_model_path=str(folder))

    class MiniLM:
        def embed(self, text, memory_action=None):
            return next(iter(dense.embed([text]))).tolist()

        def embed_batch(self, texts, memory_action=None):
            return [vector.tolist() for vector in dense.embed(texts)]

    @cache
    def memory_of(store):
        scripted = {"provider": "openai", "config": {"api_key": "none", "openai_base_url": url}}
        qdrant = {"path": str(folder / store), "on_disk": True, "embedding_model_dims": 384}
        memory = Memory.from_config(
            {
                "llm": scripted,
                "embedder": scripted,
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "history_db_path": str(folder / f"{store}.db"),
            }
        )
        memory.embedding_model, memory.vector_store._bm25_encoder = MiniLM(), sparse
        return memory

    for request in map(json.loads, sys.stdin):
        store, found = request["store"], None
        memory, started = memory_of(store), time.perf_counter()
        if "query" in request:
            hits = memory.search(request["query"], top_k=request["limit"], filters={"user_id": store})
            found = [(hit["metadata"] or {}).get("source") for hit in hits["results"]]
        elif "messages" in request:
            added = memory.add(request["messages"], user_id=store, infer=True)
            found = [one["memory"] for one in added["results"]]
        else:
            memory.add(request["text"], user_id=store, metadata={"source": request["source"]}, infer=False)
        print(json.dumps([found, time.perf_counter() - started]), flush=True)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), *sys.argv[2:])

"""Runs an ONNX sentence encoder from a folder or the Hugging Face hub. A cached model needs no network."""

import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import onnxruntime
from tokenizers import Encoding, Tokenizer

from afterturn.contracts.errors import Unavailable
from afterturn.pipeline.reasoning.embedders.choice import EmbeddingFailed

if TYPE_CHECKING:
    from afterturn.pipeline.reasoning.embedders.choice import Matrix

_ONNX_FILES = ("onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
_MAX_TOKENS = 256
"""Per text. Small sentence encoders are trained on texts of about this length."""
_BATCH_TOKENS = 256
"""Per batch, padding included, to keep memory use low."""
_MAX_THREADS = 4
_BATCHES_AT_ONCE = 2
"""Two batches run in parallel, each on half the cores."""


class LocalEmbedder:
    def __init__(self, name: str) -> None:
        options = onnxruntime.SessionOptions()
        # Half the cores: on a busy machine, a thread that must wait for one holds up the rest.
        options.intra_op_num_threads = min(_MAX_THREADS, (os.cpu_count() or 1) // 2 or 1)
        # Threads that spin between calls would take the cores from the agent and the workers.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.log_severity_level = 4
        try:
            folder = _folder(name)
            if not (graph := _onnx_file(folder)):
                raise FileNotFoundError(folder)
            self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            pooling = json.loads((folder / _POOLING).read_bytes()) if (folder / _POOLING).exists() else {}
        except Exception as error:  # noqa: BLE001 (these native libraries raise the bare class)
            raise Unavailable(
                f"the embedder {name} cannot be loaded ({type(error).__name__}); AFTERTURN_EMBEDDER must be a "
                f"folder or a reachable Hugging Face model with {_TOKENIZER} and {_ONNX_FILES[0]}, or openai:NAME"
            ) from None
        self._first_token = bool(pooling.get("pooling_mode_cls_token"))
        self._inputs = [wanted.name for wanted in self._session.get_inputs()]
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def embed(self, texts: list[str], timeout: float) -> "Matrix":
        rows: dict[int, Matrix] = {}
        try:
            encoded = [self._tokenizer.encode(text) for text in texts]
            batches = list(_batches(encoded))
            with ThreadPoolExecutor(_BATCHES_AT_ONCE) as pool:
                each = pool.map if len(batches) > 1 else map
                found = each(self._run, ([encoded[place] for place in places] for places in batches))
                for places, vectors in zip(batches, found, strict=True):
                    rows.update(zip(places, vectors, strict=True))
        except Exception as error:  # noqa: BLE001 (as above; and the message may quote a text)
            raise EmbeddingFailed(f"the embedder failed with {type(error).__name__}") from None
        return np.array([rows[place] for place in range(len(texts))], np.float32)

    def _run(self, batch: list[Encoding]) -> "Matrix":
        ids = np.zeros((len(batch), len(batch[-1])), np.int64)
        mask = np.zeros_like(ids)
        for row, encoding in enumerate(batch):
            ids[row, : len(encoding)], mask[row, : len(encoding)] = encoding.ids, 1
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states: Matrix = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        if states.ndim == 2:
            return states
        # The sum points where the mean does, and only the direction is kept.
        return states[:, 0] if self._first_token else np.einsum("btd,bt->bd", states, mask.astype(np.float32))


def _batches(encoded: list[Encoding]) -> Iterator[list[int]]:
    """Texts of like length go together, so that little work is spent on padding."""
    batch: list[int] = []
    for place in sorted(range(len(encoded)), key=lambda place: len(encoded[place])):
        if batch and (len(batch) + 1) * len(encoded[place]) > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(place)
    yield batch


def _onnx_file(folder: Path) -> Path | None:
    return next((folder / graph for graph in _ONNX_FILES if (folder / graph).exists()), None)


def _folder(name: str) -> Path:
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(name, _TOKENIZER), str) and _onnx_file(
        Path(cached).parent
    ):
        return Path(cached).parent
    weights = [f"{graph}_data" for graph in _ONNX_FILES]
    # The tokenizer comes last: with it in the cache, the rest is known to be whole.
    snapshot_download(name, allow_patterns=[*_ONNX_FILES, *weights, _POOLING])
    return Path(snapshot_download(name, allow_patterns=[_TOKENIZER]))

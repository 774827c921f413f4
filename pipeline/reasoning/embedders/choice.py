"""Chooses the embedder from the settings. Large libraries are imported only when it is first used."""

import os
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Protocol

from afterturn.contracts.errors import Unavailable
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.reasoning.models.credentials import OPENAI
from afterturn.pipeline.reasoning.models.urls import openai_base

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Matrix = NDArray[np.float32]

EMBEDDED_CHARACTERS = 2000
"""Only the start of a longer text is embedded, to stay within the input limit of small models."""

_REMOTE = "openai:"
_OPENAI_COMPATIBLE = ("openai:", "openai-chat:", "openai-responses:", "ollama:")
"""Models whose server may also have an embeddings endpoint."""
_KEY_VARIABLE = "AFTERTURN_EMBEDDER_KEY"


class EmbeddingFailed(Unavailable):
    """The embedder answered, but not with vectors. One of the texts may be the cause."""


class Embedder(Protocol):
    def embed(self, texts: list[str], timeout: float) -> "Matrix":
        """One row for each text. Raises `EmbeddingFailed` or `Unavailable`."""


@dataclass(frozen=True)
class ConfiguredEmbedder:
    name: str
    url: str | None = field(repr=False)
    key: str | None = field(default=None, repr=False)
    key_variable: str = _KEY_VARIABLE

    @property
    def identity(self) -> str:
        """Vectors can be compared only if this is the same. A URL may hold a secret, so it is hashed."""
        return f"{self.name} at {digest(self.url, length=8)}" if self.url else self.name

    def embed(self, texts: list[str], timeout: float) -> "Matrix":
        """Rows of length one, so that a dot product is a cosine."""
        import numpy as np

        rows = _load(self, os.getpid()).embed([text[:EMBEDDED_CHARACTERS] for text in texts], timeout)
        if rows.ndim != 2 or len(rows) != len(texts) or not rows.size or not np.isfinite(rows).all():
            raise EmbeddingFailed(
                "the embedder did not give one vector for each text; check AFTERTURN_EMBEDDER"
            )
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
        return rows


def choose_embedder(settings: Settings) -> ConfiguredEmbedder | None:
    if not (name := (settings.embedder or "").strip()):
        return None
    if not name.lower().startswith(_REMOTE):
        return ConfiguredEmbedder(name, None)
    shared = (
        settings.model_url if not settings.model or settings.model.startswith(_OPENAI_COMPATIBLE) else None
    )
    url = settings.embedder_url or shared or os.environ.get(OPENAI.url_variable) or ""
    name, address = _REMOTE + name[len(_REMOTE) :].strip(), url.strip().rstrip("/") or None
    if not settings.embedder_key and settings.model_key and _is_model_server(address, settings):
        return ConfiguredEmbedder(name, address, settings.model_key, "AFTERTURN_MODEL_KEY")
    return ConfiguredEmbedder(name, address, settings.embedder_key)


def _is_model_server(url: str | None, settings: Settings) -> bool:
    """Whether the model's key is meant for this address. Paths count: a gateway may have one per provider."""
    speaks_openai = (
        settings.model.startswith(_OPENAI_COMPATIBLE) if settings.model else bool(settings.model_url)
    )
    of_model = OPENAI.address((settings.model_url or "").strip())
    return speaks_openai and openai_base(OPENAI.address(url)) == openai_base(of_model)


@cache
def _load(choice: ConfiguredEmbedder, _process: int) -> Embedder:
    if choice.name.startswith(_REMOTE):
        from afterturn.pipeline.reasoning.embedders.remote import RemoteEmbedder

        access = OPENAI.access(choice.url, choice.key, choice.key_variable)
        return RemoteEmbedder(choice.name.removeprefix(_REMOTE), access)
    try:
        from afterturn.pipeline.reasoning.embedders.local import LocalEmbedder
    except ImportError:
        raise Unavailable(
            "a local embedder needs an extra: pip install 'afterturn[embeddings]', or unset AFTERTURN_EMBEDDER"
        ) from None
    return LocalEmbedder(choice.name)

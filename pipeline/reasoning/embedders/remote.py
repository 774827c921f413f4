"""An OpenAI-compatible embeddings endpoint. Its errors name the fix, and repeat nothing that was sent."""

import logging
from typing import TYPE_CHECKING

import numpy as np
import openai

from afterturn.contracts.errors import Unavailable
from afterturn.pipeline.home.retry_after import parse_retry_after
from afterturn.pipeline.reasoning.embedders.choice import EmbeddingFailed
from afterturn.pipeline.reasoning.models.credentials import Access
from afterturn.pipeline.reasoning.models.urls import openai_base

if TYPE_CHECKING:
    from afterturn.pipeline.reasoning.embedders.choice import Matrix


class RemoteEmbedder:
    def __init__(self, name: str, access: Access) -> None:
        if not access.is_usable:
            raise Unavailable(
                f"there is no usable key for the embedder; set {access.key_variable}, "
                "or AFTERTURN_EMBEDDER_URL for a server that needs none"
            )
        # At debug level the SDK logs whole requests.
        logging.getLogger("openai").setLevel(logging.WARNING)
        self._name = name
        self._key_variable = access.key_variable
        self._sdk = openai.OpenAI(
            api_key=access.sdk_key,
            base_url=openai_base(access.url),
            max_retries=0,
            http_client=openai.DefaultHttpxClient(event_hooks={"request": [access.restrict]}),
        )

    def embed(self, texts: list[str], timeout: float) -> "Matrix":
        try:
            answer = self._sdk.embeddings.with_raw_response.create(
                model=self._name, input=texts, encoding_format="float", timeout=timeout
            )
            rows = sorted(answer.http_response.json()["data"], key=lambda row: row.get("index", 0))
            return np.array([row["embedding"] for row in rows], np.float32)
        except openai.APITimeoutError:
            raise EmbeddingFailed(
                f"the embedder gave no answer within {timeout:g} s; check its server"
            ) from None
        except openai.APIConnectionError:
            raise Unavailable(
                "the embedder cannot be reached; check that its server runs, and AFTERTURN_EMBEDDER_URL"
            ) from None
        except openai.RateLimitError as error:
            # More than a whole minute's tokens: no wait helps, but a smaller batch does.
            if "request too large" in error.message.lower():
                raise EmbeddingFailed(
                    "the embedder answered HTTP 429: the texts are past its rate limit"
                ) from None
            pause = parse_retry_after(error.response.headers.get("Retry-After", ""))
            raise Unavailable(
                "the embedder answered HTTP 429: it is overloaded or out of credit", pause
            ) from None
        except openai.APIStatusError as error:
            raise EmbeddingFailed(
                f"the embedder answered HTTP {error.status_code}; "
                f"check its log, AFTERTURN_EMBEDDER and {self._key_variable}"
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise EmbeddingFailed(
                "the embedder's answer holds no vectors; check AFTERTURN_EMBEDDER_URL"
            ) from None

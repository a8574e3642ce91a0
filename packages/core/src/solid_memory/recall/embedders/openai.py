"""Embedding with any service that has OpenAI's API, such as Ollama, vLLM or llama.cpp."""

import json
import os
from collections.abc import Iterator

from solid_memory.errors import InvalidInputError, PluginError, StorageError
from solid_memory.model.jsontext import to_json
from solid_memory.recall.embedders.retries import RetryingHttp
from solid_memory.solid.scope import origin_of

_OPENAI = "https://api.openai.com/v1"
_BATCH = 128
# OpenAI's limits are in tokens. They are applied to bytes, because a token is at least one byte.
_TEXT_BYTES, _REQUEST_BYTES = 8191, 300_000
_CAUSES = {
    400: "it refuses the model's name, the dimensions or a text",
    401: "check the key",
    403: "check the key",
    404: "check the URL, and that it has the model",
    429: "the rate limit or the quota is used up, so try later or check the account",
}
_WITHOUT = "To run on keywords alone, pass embedder=None"


class OpenAIEmbedder:
    """A model behind OpenAI's embeddings API. Pass it to `MemoryStore` as `embedder`.

    The service is sent the text of each memory and each query. Only the first 8,191 bytes of a text
    are sent, which always fit OpenAI's limit. A failed request is tried twice more, as OpenAI's own
    client does.

    Args:
        model: The model's name at the service.
        base_url: The API's URL, without `/embeddings`. The default is OpenAI's.
        api_key: The key to send. For OpenAI itself the default is `$OPENAI_API_KEY`, which is never
            sent to another service.
        dimensions: The length of vector to ask for, if the model offers a choice.

    Raises:
        InvalidInputError: If `base_url` is not an http(s) URL.
    """

    def __init__(
        self,
        model: str,
        base_url: str = _OPENAI,
        *,
        api_key: str | None = None,
        dimensions: int | None = None,
    ) -> None:
        if not base_url.startswith(("http://", "https://")):
            raise InvalidInputError("base_url must be an http(s) URL, such as one that ends in /v1")
        if api_key is None and base_url.rstrip("/") == _OPENAI:
            api_key = os.environ.get("OPENAI_API_KEY")
        self._settings = {"model": model} | ({"dimensions": dimensions} if dimensions else {})
        self._headers = {"Content-Type": "application/json"}
        if api_key:
            self._headers["Authorization"] = f"Bearer {api_key.strip()}"
        self._http = RetryingHttp(base_url.rstrip("/") + "/embeddings", None, None)

    def __call__(self, texts: list[str]) -> list[list[float]]:
        """Return one vector for each text.

        Raises:
            PluginError: If the service can't be reached, refuses, or does not return embeddings.
        """
        return [vector for batch in _batches(texts) for vector in self._embed(batch)]

    def _embed(self, texts: list[str]) -> list[list[float]]:
        service = f"the embedding service at {origin_of(self._http.url)}"
        body = to_json({**self._settings, "input": texts}).encode()
        try:
            reply = self._http.post(self._headers, body)
            # The reply's body is left out of the error, because it may quote the texts or the key.
            if reply.status >= 300:
                cause = _CAUSES.get(reply.status, "check the URL, and that the service is up")
                raise PluginError(f"{service} answered {reply.status}; {cause}. {_WITHOUT}")
            rows = sorted(json.loads(reply.body)["data"], key=lambda row: row["index"])
            return [row["embedding"] for row in rows]
        except StorageError as error:
            raise PluginError(f"{service} failed: {error}. {_WITHOUT}") from None
        except (LookupError, TypeError, ValueError):
            raise PluginError(f"{service} did not answer with embeddings") from None


def _batches(texts: list[str]) -> Iterator[list[str]]:
    """Yield the texts in order, shortened and grouped so that the service accepts each group."""
    batch: list[str] = []
    size = 0
    for text in texts:
        # The service refuses an empty text.
        data = text[:_TEXT_BYTES].encode(errors="replace")[:_TEXT_BYTES] or b" "
        if len(batch) == _BATCH or size + len(data) > _REQUEST_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(data.decode(errors="ignore"))
        size += len(data)
    if batch:
        yield batch

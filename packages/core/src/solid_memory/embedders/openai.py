"""Any service with OpenAI's embeddings API, such as Ollama, vLLM or llama.cpp."""

import os

import httpx

from solid_memory.errors import InvalidInputError, PluginError

_OPENAI = "https://api.openai.com/v1"
_BATCH = 128


class OpenAIEmbedder:
    """The service is sent each memory's text, and each query."""

    def __init__(
        self,
        model: str,
        base_url: str = _OPENAI,
        *,
        api_key: str | None = None,
        dimensions: int | None = None,
    ) -> None:
        """`$OPENAI_API_KEY` is the default key for OpenAI itself, and is sent nowhere else."""
        if not base_url.startswith(("http://", "https://")):
            raise InvalidInputError("base_url must be an http(s) URL, such as one that ends in /v1")
        if api_key is None and base_url.rstrip("/") == _OPENAI:
            api_key = os.environ.get("OPENAI_API_KEY")
        self._settings = {"model": model} | ({"dimensions": dimensions} if dimensions else {})
        headers = {"Authorization": f"Bearer {api_key.strip()}"} if api_key else {}
        self._client = httpx.Client(base_url=base_url, headers=headers, timeout=60)

    def __call__(self, texts: list[str]) -> list[list[float]]:
        batches = (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))
        return [vector for batch in batches for vector in self._embed(batch)]

    def _embed(self, texts: list[str]) -> list[list[float]]:
        service = f"the embedding service at {self._client.base_url.netloc.decode()}"
        try:
            reply = self._client.post("embeddings", json={**self._settings, "input": texts})
            # Its body may quote the texts or the key.
            if not reply.is_success:
                raise PluginError(f"{service} answered {reply.status_code} {reply.reason_phrase}")
            rows = sorted(reply.json()["data"], key=lambda row: row["index"])
            return [row["embedding"] for row in rows]
        except httpx.HTTPError as error:
            raise PluginError(f"{service} can't be reached ({type(error).__name__})") from None
        except (LookupError, TypeError, ValueError):
            raise PluginError(f"{service} did not answer with embeddings") from None

"""`SolidAuth`: a Solid login as an `httpx.Auth`."""

import time
from collections.abc import Generator, Iterable

import httpx

from solid_memory.errors import InvalidInputError
from solid_memory.forks import freed_lock
from solid_memory.solid.login.dpop import ProofSigner
from solid_memory.solid.login.provider import Client, Provider, Tokens, require_https
from solid_memory.solid.scope import origin_of


class SolidAuth(httpx.Auth):
    """Logs in with client credentials, when first needed and again as each token ends.

    It is sent only to the issuer's origin and to `origins`. Any other request goes without it.
    """

    def __init__(
        self, issuer: str, client_id: str, client_secret: str | None, origins: Iterable[str] = ()
    ) -> None:
        if isinstance(origins, str):
            raise InvalidInputError("origins must be a list of URLs")
        self.provider = Provider(issuer)
        self.client = Client(client_id.strip(), client_secret and client_secret.strip())
        self.origins = frozenset(require_https(origin_of(url)) for url in (issuer, *origins))
        self.identity = f"{self.provider.url} {self.client.id}"
        """What its mirrors are kept under."""
        self._signer = ProofSigner()
        self._tokens = Tokens("", 0)
        self._lock = freed_lock()

    @property
    def webid(self) -> str | None:
        return self.tokens().webid

    def tokens(self, refused: str | None = None) -> Tokens:
        with self._lock:
            if self._is_due(refused):
                self._renew(refused)
            return self._tokens

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        if origin_of(str(request.url.join("/"))) not in self.origins:
            yield request
            return
        refused = None
        for _ in range(4):
            token = self.tokens(refused).access
            request.headers["Authorization"] = f"DPoP {token}"
            request.headers["DPoP"] = self._signer.proof(request.method, request.url, token)
            response = yield request
            has_nonce = self._signer.note_nonce(request.url, response.headers, of_issuer=False)
            if response.status_code != 401:
                return
            if not (has_nonce and "use_dpop_nonce" in response.headers.get("WWW-Authenticate", "")):
                if refused:
                    return
                refused = token

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.provider.url!r}, {self.client.id!r})"

    def _is_due(self, refused: str | None) -> bool:
        return self._tokens.access == refused or time.time() >= self._tokens.renew_at

    def _renew(self, refused: str | None) -> None:
        grant = {"grant_type": "client_credentials", "scope": "webid"}
        self._tokens = self.provider.tokens(self.client, self._signer, **grant)

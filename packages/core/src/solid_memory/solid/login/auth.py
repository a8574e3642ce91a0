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
    """A login to a pod with client credentials, for use as the `auth` of a store or of httpx.

    It logs in when it is first needed, and again whenever its token is about to expire. The token
    is sent only to the issuer's origin and to `origins`. Any other request goes without it.

    Args:
        issuer: The URL of the login provider.
        client_id: The id of the client credentials.
        client_secret: Their secret, or None for a client that has none.
        origins: The URLs of any other servers that may receive the token, such as a pod on another
            host.

    Raises:
        InvalidInputError: If a URL is not https or on this machine, or `origins` is a single
            string.
        PluginError: If the "login" extra is not installed.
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
        """The name under which this login's mirrors are kept."""
        self._signer = ProofSigner()
        self._tokens = Tokens("", 0)
        self._lock = freed_lock()

    @property
    def webid(self) -> str | None:
        """The WebID that the login is for. Reading it may log in, and so raise as `tokens` does."""
        return self.tokens().webid

    def tokens(self, refused: str | None = None) -> Tokens:
        """Return the current tokens, after getting new ones if they are missing or due.

        Args:
            refused: An access token that a server has just refused. If it is the current one, it is
                replaced.

        Returns:
            The tokens, whose `access` is the access token.

        Raises:
            AccessError: If the provider refuses the credentials.
            NotFoundError: If the issuer is not a Solid login provider.
            StorageError: If the provider fails or can't be reached.
        """
        with self._lock:
            if self._is_due(refused):
                self._renew(refused)
            return self._tokens

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        """Sign a request for httpx, and repeat it if the server wants a nonce or a new token."""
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

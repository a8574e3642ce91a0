"""The requests to a login provider: discovery, registration, tokens and revocation."""

import base64
import time
from collections.abc import Generator
from contextlib import closing, suppress
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import httpx

from solid_memory.errors import (
    AccessError,
    DeniedError,
    DocumentError,
    IndeterminateError,
    InvalidInputError,
    NotFoundError,
    RedirectError,
)
from solid_memory.lazy import lazy
from solid_memory.model.jsontext import from_json, to_json
from solid_memory.solid.http import Http, Reply, UnreachableError, token_claims
from solid_memory.solid.login.dpop import ProofSigner
from solid_memory.solid.profile import Profile, checked_link
from solid_memory.solid.scope import container_url, is_loopback

SCOPE = "openid webid offline_access"
_REFUSALS = (400, 401, 403, 404)
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}


class LoginEndedError(AccessError):
    """The provider no longer accepts this login, because it was revoked or has expired."""


class Client(NamedTuple):
    """An OAuth client's credentials. Its `repr` hides the secret."""

    id: str
    secret: str | None

    def __repr__(self) -> str:
        return f"Client({self.id!r})"


class Tokens(NamedTuple):
    """The tokens of one login. Its `repr` hides them."""

    access: str
    renew_at: float
    """The Unix time from which the access token should be renewed."""
    refresh: str | None = None
    identity: str | None = None
    """The OIDC ID token."""

    def __repr__(self) -> str:
        return "Tokens()"

    @property
    def webid(self) -> str | None:
        """The WebID that the tokens claim, unverified."""
        claims = token_claims(self.identity or self.access)
        return claims.get("webid") or claims.get("sub")


def require_https(url: str) -> str:
    """Return a URL if it is https or on this machine, or else raise `InvalidInputError`."""
    if not url.startswith("https://") and not is_loopback(url):
        raise InvalidInputError(f"a login is sent only over https, and so not to {url}")
    return url


class _ProofAuth(httpx.Auth):
    """Adds a DPoP proof to a token request, and repeats it once if the provider wants a nonce."""

    def __init__(self, signer: ProofSigner) -> None:
        self._signer = signer

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        for _ in range(2):
            request.headers["DPoP"] = self._signer.proof(request.method, request.url)
            response = yield request
            has_nonce = self._signer.note_nonce(request.url, response.headers, of_issuer=True)
            if response.status_code not in (400, 401) or not has_nonce:
                return


class Provider:
    """A Solid-OIDC login provider, identified by its issuer URL."""

    def __init__(self, issuer: str) -> None:
        self.url = require_https(container_url(issuer))

    @lazy
    def settings(self) -> dict[str, Any]:
        """The provider's OpenID configuration, which is fetched on first use."""
        with closing(Http(self.url, None, None)) as http:
            found = _json(
                http.send("GET", self.url + ".well-known/openid-configuration", answers=_REFUSALS)
            )
        if not isinstance(found.get("token_endpoint"), str):
            raise NotFoundError(f"{self.url} is not a Solid login provider")
        if not self.is_named(found.get("issuer")):
            raise AccessError(f"{self.url} calls itself {found.get('issuer')}; log in there")
        return found

    def is_named(self, issuer: object) -> bool:
        """Return whether `issuer` is this provider's URL, ignoring a final slash."""
        return isinstance(issuer, str) and issuer.rstrip("/") == self.url.rstrip("/")

    def endpoint(self, kind: str) -> str:
        """Return the URL of one of the provider's endpoints, such as "token"."""
        url = self.settings.get(f"{kind}_endpoint")
        if not isinstance(url, str):
            raise AccessError(f"{self.url} has no {kind} endpoint; use client credentials")
        return require_https(checked_link(self.url, url))

    def register(self, redirect: str) -> Client:
        """Register a new client that redirects to this URL, and return its credentials."""
        wanted = {
            "client_name": "solid-memory",
            "application_type": "native",
            "redirect_uris": [redirect],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": "none",
            "scope": SCOPE,
        }
        found = self._post("registration", {"Content-Type": "application/json"}, to_json(wanted))
        return Client(_field(found, "client_id"), found.get("client_secret"))

    def tokens(self, client: Client, signer: ProofSigner, **grant: str) -> Tokens:
        """Exchange an OAuth grant for tokens that are bound to the signer's key."""
        began = time.time()
        found = self._post("token", *_as_client(client, grant), _ProofAuth(signer))
        if _field(found, "token_type").lower() != "dpop":
            raise AccessError(f"{self.url} gave a token that is not bound to our key")
        seconds = life if isinstance(life := found.get("expires_in"), int | float) else 300
        renew_at = began + seconds - min(60, seconds / 2)
        return Tokens(
            _field(found, "access_token"),
            renew_at,
            found.get("refresh_token"),
            found.get("id_token"),
        )

    def revoke(self, client: Client, token: str) -> None:
        """Ask the provider to revoke a refresh token."""
        self._post("revocation", *_as_client(client, {"token": token}))

    def _post(
        self, kind: str, headers: dict[str, str], body: str, auth: httpx.Auth | None = None
    ) -> dict[str, Any]:
        url = self.endpoint(kind)
        with closing(Http(url, auth, None)) as http:
            try:
                reply = http.send("POST", url, headers, body.encode(), answers=_REFUSALS)
            except IndeterminateError:
                raise UnreachableError(f"the login provider {self.url} does not answer") from None
        if reply.status >= 300:
            # Only the error code is shown, because a description could quote what we sent.
            code = str(_json(reply).get("error", reply.status))[:40]
            advice = "check the id and the secret" if code == "invalid_client" else "log in again"
            error = LoginEndedError if code in ("invalid_client", "invalid_grant") else AccessError
            raise error(f"{self.url} refused the login ({code}); {advice}")
        return _json(reply)


def _as_client(client: Client, form: dict[str, str]) -> tuple[dict[str, str], str]:
    """Return the headers and the body that send a form as this client."""
    if client.secret is None:
        return _FORM, urlencode({**form, "client_id": client.id})
    pair = base64.b64encode(f"{quote(client.id, '')}:{quote(client.secret, '')}".encode())
    return {**_FORM, "Authorization": f"Basic {pair.decode()}"}, urlencode(form)


def _json(reply: Reply) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(found := from_json(reply.body.decode()), dict):
            return found
    return {}


def _field(found: dict[str, Any], name: str) -> str:
    if not isinstance(value := found.get(name), str):
        raise AccessError(f"the login provider's answer has no {name}")
    return value


def provider_for(given: str) -> Provider:
    """Return the provider for a WebID, or for a provider's address with or without https://."""
    url = given.strip()
    if "://" not in url:
        url = ("http://" if is_loopback(f"//{url}") else "https://") + url
    if "#" not in url:
        with suppress(NotFoundError, RedirectError):
            if (provider := Provider(url)).settings:
                return provider
    with suppress(DocumentError, DeniedError, NotFoundError):
        for issuer in Profile(url).issuers:
            return Provider(issuer)
    raise NotFoundError(f"{url} is neither a Solid login provider nor a WebID that names one")

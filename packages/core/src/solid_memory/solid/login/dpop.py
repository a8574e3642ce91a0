"""DPoP proofs, which show that a request comes from the holder of a key (RFC 9449)."""

import base64
import hashlib
import secrets
import time
from typing import Any

import httpx

from solid_memory.errors import PluginError

_MISSING_EXTRA = 'to log in, install the "login" extra: pip install "./packages/core[login]"'


def digest(text: str) -> str:
    """Return the SHA-256 hash of a text, in base64url without padding."""
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")


class ProofSigner:
    """Signs DPoP proofs with one key, and remembers the nonce that each server last gave."""

    def __init__(self, jwk: dict[str, Any] | None = None) -> None:
        try:
            from joserfc.jwk import ECKey
        except ImportError:
            raise PluginError(_MISSING_EXTRA) from None
        self._key = ECKey.import_key(jwk) if jwk else ECKey.generate_key("P-256")
        self.jwk = dict(self._key.as_dict(private=True))
        self._public = self._key.as_dict(private=False)
        self._nonces: dict[str, str] = {}

    def proof(self, method: str, url: httpx.URL, token: str | None = None) -> str:
        """Return the `DPoP` header for a request. A request to the provider has no `token`."""
        from joserfc import jwt

        claims = {
            "htm": method,
            "htu": str(url).partition("#")[0].partition("?")[0],
            "iat": int(time.time()),
            "jti": secrets.token_urlsafe(16),
            "ath": token and digest(token),
            "nonce": self._nonces.get(_nonce_scope(url, token is None)),
        }
        header = {"alg": "ES256", "typ": "dpop+jwt", "jwk": self._public}
        return jwt.encode(header, {name: v for name, v in claims.items() if v}, self._key)

    def note_nonce(self, url: httpx.URL, headers: httpx.Headers, *, of_issuer: bool) -> bool:
        """Remember the nonce in a reply's headers, and return whether there was one."""
        if nonce := headers.get("DPoP-Nonce"):
            self._nonces[_nonce_scope(url, of_issuer)] = nonce
        return bool(nonce)


def _nonce_scope(url: httpx.URL, of_issuer: bool) -> str:
    return f"{of_issuer} {url.scheme} {url.netloc!r}"

"""Logging in through a browser: the code flow with PKCE, and a redirect to this machine."""

import secrets
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx

from solid_memory.errors import AccessError, StorageError
from solid_memory.solid.http import token_claims
from solid_memory.solid.login.dpop import ProofSigner, digest
from solid_memory.solid.login.provider import SCOPE, Client, Provider, Tokens

_TIMEOUT_SECONDS = 600


def browser_login(
    provider: Provider, signer: ProofSigner, show: Callable[[str], object], port: int = 0
) -> tuple[Client, Tokens]:
    """Let a person log in through their browser, and return the new client and its tokens.

    `show` is called with the URL that the person has to open.
    """
    state, nonce, verifier = (secrets.token_urlsafe(32) for _ in range(3))
    answers: SimpleQueue[dict[str, str]] = SimpleQueue()
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), _handler(state, answers))
    except OSError as error:
        raise StorageError(f"can't listen on port {port}: {error.strerror}") from error
    with server:
        redirect = f"http://127.0.0.1:{server.server_port}/"
        client = provider.register(redirect)
        asked = {
            "response_type": "code",
            "client_id": client.id,
            "redirect_uri": redirect,
            "scope": SCOPE,
            # Without this, providers give no refresh token.
            "prompt": "consent",
            "state": state,
            "nonce": nonce,
            "code_challenge": digest(verifier),
            "code_challenge_method": "S256",
        }
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            show(str(httpx.URL(provider.endpoint("authorization")).copy_merge_params(asked)))
            answer = answers.get(timeout=_TIMEOUT_SECONDS)
        except Empty:
            raise AccessError("the login was not finished within ten minutes") from None
        finally:
            server.shutdown()
    if "code" not in answer:
        raise AccessError(f"the login was refused ({answer.get('error', 'no code')[:40]})")
    # Another provider's code must not be handed to this one (RFC 9207).
    if not provider.is_named(answer.get("iss")):
        raise AccessError(f"the login's answer does not name {provider.url} as its issuer")
    grant = {"code": answer["code"], "redirect_uri": redirect, "code_verifier": verifier}
    tokens = provider.tokens(client, signer, grant_type="authorization_code", **grant)
    _check_identity(token_claims(tokens.identity or ""), provider, client, nonce)
    return client, tokens


def _check_identity(claims: dict[str, Any], provider: Provider, client: Client, nonce: str) -> None:
    """Raise `AccessError` unless an ID token is for this login and has not expired.

    The token came straight from the provider, so its signature need not be checked (OIDC Core
    3.1.3.7).
    """
    audience = claims["aud"] if isinstance(claims.get("aud"), list) else [claims.get("aud")]
    is_ours = client.id in audience and claims.get("azp", client.id) == client.id
    if not (is_ours and claims.get("nonce") == nonce and provider.is_named(claims.get("iss"))):
        raise AccessError(f"{provider.url} gave an identity token that is not for this login")
    if not isinstance(end := claims.get("exp"), int | float) or end <= time.time():
        raise AccessError(f"{provider.url} gave an expired identity token; is this clock right?")


def _handler(state: str, answers: SimpleQueue[dict[str, str]]) -> type[BaseHTTPRequestHandler]:
    """Return a request handler that puts the redirect's parameters in `answers`."""

    class Handler(BaseHTTPRequestHandler):
        """Answers the browser, and accepts only a redirect with this login's `state`."""

        timeout = 10

        def do_GET(self) -> None:
            answer = dict(parse_qsl(urlsplit(self.path).query))
            is_ours = secrets.compare_digest(answer.get("state", "").encode(), state.encode())
            self.send_response(200 if is_ours else 400)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            if is_ours:
                self.wfile.write(b"You can close this page, and go back to solid-memory.")
                answers.put(answer)

        def log_message(self, format: str, *args: object) -> None:
            """Log nothing, because the request holds the authorization code."""

    return Handler

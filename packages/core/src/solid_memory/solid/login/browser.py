"""Logging in through a browser: the code flow with PKCE, and a redirect to this machine."""

import secrets
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue
from urllib.parse import parse_qsl, urlsplit

import httpx

from solid_memory.errors import AccessError, StorageError
from solid_memory.solid.http import token_claims
from solid_memory.solid.login.dpop import Prover, digest
from solid_memory.solid.login.provider import Client, Provider, Tokens

_PATIENCE_SECONDS = 600


def browser_login(
    provider: Provider, prover: Prover, show: Callable[[str], object], port: int = 0
) -> tuple[Client, Tokens]:
    """`show` is given the URL that the person has to open."""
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
            "scope": "openid webid offline_access",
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
            answer = answers.get(timeout=_PATIENCE_SECONDS)
        except Empty:
            raise AccessError("the login was not finished within ten minutes") from None
        finally:
            server.shutdown()
    if "code" not in answer or not provider.is_named(answer.get("iss", provider.url)):
        raise AccessError(f"the login was refused ({answer.get('error', 'wrong issuer')[:40]})")
    grant = {"code": answer["code"], "redirect_uri": redirect, "code_verifier": verifier}
    tokens = provider.tokens(client, prover, grant_type="authorization_code", **grant)
    # It came straight from the provider, so its signature would add nothing (OIDC Core 3.1.3.7).
    claims = token_claims(tokens.identity or "")
    audience = claims.get("aud") if isinstance(claims.get("aud"), list) else [claims.get("aud")]
    is_ours = claims.get("nonce") == nonce and client.id in (audience or ())
    if not (is_ours and provider.is_named(claims.get("iss"))):
        raise AccessError(f"{provider.url} gave an identity token that is not for this login")
    return client, tokens


def _handler(state: str, answers: SimpleQueue[dict[str, str]]) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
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
            """The request holds the code."""

    return Handler

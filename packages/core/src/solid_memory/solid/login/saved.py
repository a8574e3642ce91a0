"""The saved login, which this machine's programs share through a file that only its user reads."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import platformdirs

from solid_memory.errors import AccessError, InvalidInputError, StorageError
from solid_memory.private import write_private
from solid_memory.solid.login.auth import SolidAuth
from solid_memory.solid.login.dpop import ProofSigner
from solid_memory.solid.login.provider import Client, Provider, Tokens
from solid_memory.solid.profile import Profile
from solid_memory.solid.scope import origin_of

_VARIABLES = tuple(f"SOLID_MEMORY_{name}" for name in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET"))
_LOCK_SECONDS = 120


def login_file() -> Path:
    """Return the path of the saved login."""
    return platformdirs.user_config_path("solid-memory") / "login.json"


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    from filelock import FileLock

    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(path.with_suffix(".lock"), timeout=_LOCK_SECONDS, mode=0o600).acquire()
    except OSError as error:
        raise StorageError(f"can't lock the login in {path.parent}: {error}") from error
    with lock:
        yield


def _read(path: Path) -> dict[str, Any] | None:
    try:
        saved = json.loads(path.read_bytes())
        return {
            name: saved[name] for name in ("issuer", "webid", "origins", "client", "key", "tokens")
        }
    except FileNotFoundError:
        return None
    except (OSError, ValueError, LookupError, TypeError):
        raise AccessError(f"{path} can't be read; run solid-memory login") from None


def _read_if_intact(path: Path) -> dict[str, Any] | None:
    try:
        return _read(path)
    except AccessError:
        return None


class SavedLogin(SolidAuth):
    """A login whose tokens are kept in a file.

    A refresh token works only once, so processes take turns to renew it, and share the result.
    """

    def __init__(self, path: Path, saved: dict[str, Any]) -> None:
        client = Client(*saved["client"])
        super().__init__(saved["issuer"], client.id, client.secret, saved["origins"])
        self._path = path
        self.identity = self._webid = str(saved["webid"])
        self._version: tuple[int, int] | None = None

    @property
    def webid(self) -> str:
        return self._webid

    def add_origins(self, urls: Iterable[str]) -> None:
        """Allow the login to be sent to the servers of these URLs too, and save that."""
        with self._lock, _locked(self._path):
            saved = self._reload()
            self.origins |= SolidAuth(self.provider.url, "", None, urls).origins
            _write(self._path, {**saved, "origins": sorted(self.origins)})

    def _is_due(self, refused: str | None) -> bool:
        return super()._is_due(refused) or self._version != self._current_version()

    def _renew(self, refused: str | None) -> None:
        with _locked(self._path):
            saved = self._reload()
            if not super()._is_due(refused):
                return
            if (old := self._tokens.refresh) is not None:
                grant = {"grant_type": "refresh_token", "refresh_token": old}
                new = self.provider.tokens(self.client, self._signer, **grant)
                self._tokens = new._replace(refresh=new.refresh or old, identity=None)
            else:
                super()._renew(refused)
            _write(self._path, {**saved, "tokens": self._tokens})
            self._version = self._current_version()

    def _reload(self) -> dict[str, Any]:
        """Take the tokens, key and client from the file, and return its contents."""
        saved = _read(self._path)
        if saved is None or saved["webid"] != self._webid:
            raise AccessError(f"{self._webid} has logged out; run solid-memory login")
        if not self.provider.is_named(saved["issuer"]):
            self.provider = Provider(saved["issuer"])
        if saved["key"] != self._signer.jwk:
            self._signer = ProofSigner(saved["key"])
        self.client, self._tokens = Client(*saved["client"]), Tokens(*saved["tokens"])
        self._version = self._current_version()
        return saved

    def _current_version(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns


def _write(path: Path, saved: dict[str, Any]) -> None:
    write_private(path, json.dumps(saved))


def save_login(
    provider: Provider, client: Client, signer: ProofSigner, tokens: Tokens, origins: Iterable[str]
) -> tuple[SavedLogin, dict[str, Any] | None]:
    """Save a new login, and return it with the contents of the one that it replaces, if any."""
    # A provider can name any WebID, so the profile must name the provider in turn.
    profile = Profile(tokens.webid or "")
    if not any(map(provider.is_named, profile.issuers)):
        raise AccessError(
            f"the profile of {profile.webid} does not name {provider.url} as its issuer"
        )
    saved = {
        "issuer": provider.url,
        "webid": profile.webid,
        "origins": sorted(map(origin_of, {profile.webid, *profile.storages, *origins})),
        "client": client,
        "key": signer.jwk,
        "tokens": tokens._replace(identity=None),
    }
    login = SavedLogin(path := login_file(), saved)
    with _locked(path):
        replaced = _read_if_intact(path)
        _write(path, saved)
    return login, replaced


def revoke_login(saved: dict[str, Any]) -> None:
    """Revoke the refresh token of a saved login, if it has one."""
    if (token := Tokens(*saved["tokens"]).refresh) is not None:
        Provider(saved["issuer"]).revoke(Client(*saved["client"]), token)


def saved_login() -> SavedLogin | None:
    """Return the saved login, or None if there is none."""
    saved = _read(path := login_file())
    return None if saved is None else SavedLogin(path, saved)


def remove_login() -> dict[str, Any] | None:
    """Delete the saved login, and return its contents, or None if it was missing or damaged."""
    with _locked(path := login_file()):
        saved = _read_if_intact(path)
        path.unlink(missing_ok=True)
    return saved


def current_login() -> SolidAuth | None:
    """Return the client credentials in the environment, or else the saved login, or None."""
    given = [os.environ.get(name, "").strip() for name in _VARIABLES]
    if not any(given):
        return saved_login()
    if not all(given):
        raise InvalidInputError(
            f"{_VARIABLES[given.index('')]} is not set; a login needs all three"
        )
    store = os.environ.get("SOLID_MEMORY_STORE", "").strip()
    origins = os.environ.get("SOLID_MEMORY_ORIGINS", "").replace(",", " ").split()
    return _shared_auth(*given, *origins, *([store] if store.startswith("https://") else []))


def required_login() -> SolidAuth:
    """Return the current login, or raise `AccessError` if there is none."""
    if (login := current_login()) is None:
        raise AccessError("you are not logged in; run solid-memory login")
    return login


@lru_cache(maxsize=1)
def _shared_auth(issuer: str, client_id: str, secret: str, *origins: str) -> SolidAuth:
    """Return a cached login, so that all of a process's stores share one token."""
    return SolidAuth(issuer, client_id, secret, origins)


def default_auth(url: str) -> SolidAuth | None:
    """Return the current login if it may be sent to this URL, or else None."""
    login = current_login()
    return login if login is not None and origin_of(url) in login.origins else None

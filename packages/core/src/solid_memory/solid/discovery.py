"""Finding a person's store from their WebID, and registering it in their private type index."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Self
from urllib.parse import urldefrag

import httpx
from pyoxigraph import NamedNode, RdfFormat, Triple, serialize

from solid_memory.errors import AccessError, DeniedError, NotFoundError, StorageError
from solid_memory.lazy import lazy
from solid_memory.model.document import RDF_TYPE
from solid_memory.model.syntax import TURTLE
from solid_memory.model.vocab import MEMORY_ITEM, PIM, SOLID
from solid_memory.solid.access.rules import AccessRules, is_storage, parents_of
from solid_memory.solid.http import Http
from solid_memory.solid.login.saved import default_auth
from solid_memory.solid.profile import Profile, checked_link
from solid_memory.solid.rdf import RdfDocument
from solid_memory.solid.scope import container_url, origin_of
from solid_memory.solid.type_index import TypeRegistration

_PREFERENCES = PIM + "preferencesFile"
_PRIVATE = SOLID + "privateTypeIndex"


def find_store(webid: str, auth: httpx.Auth | None = None) -> str:
    """Return the URL of the store that a person's type indexes name.

    Args:
        webid: The person's WebID.
        auth: The login with which to read their private type index. The default is the current
            login, if it is for that pod.

    Returns:
        The URL of the store's container.

    Raises:
        InvalidInputError: If `webid` is not a URL, or one of the person's documents is not valid.
        NotFoundError: If there is no profile, or the readable indexes name no store or several.
        AccessError: If the login is not valid, or an index is outside the person's pods.
        StorageError: If a server fails or can't be reached, or a link is unsafe to follow.
    """
    with StoreDiscovery(webid, auth) as discovery:
        found = discovery.stores()
    if len(found) != 1:
        raise NotFoundError(
            f"{webid} has several stores: {', '.join(found)}"
            if found
            else f"no type index of {webid} that can be read names a store"
        )
    return found[0]


class StoreDiscovery:
    """Finds and registers one person's stores, through their profile and type indexes.

    Each document is read once, and again only after this object has changed it.
    """

    def __init__(self, webid: str, auth: httpx.Auth | None = None) -> None:
        self._profile = profile = Profile(webid)
        self.webid = profile.webid
        self._origins = {origin_of(url) for url in (self.webid, *profile.storages)}
        self._http = Http(self.webid, auth or default_auth(self.webid), None)
        self._documents: dict[str, RdfDocument] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()

    @lazy
    def storage(self) -> str:
        """The root of the person's pod. If the profile names none, it is the pod that holds it."""
        if named := self._profile.storages:
            return container_url(named[0])
        for url in parents_of(self._profile.document.url):
            with suppress(DeniedError):
                if is_storage(self._http.send("HEAD", self._in_own_pod(url))):
                    return url
        raise NotFoundError(f"the profile of {self.webid} names no pod; give the container's URL")

    def stores(self) -> list[str]:
        """Return the URLs of the stores in the type indexes that can be read."""
        found = []
        for url in (*self._private_indexes(), *self._profile.links(SOLID + "publicTypeIndex")):
            with suppress(DeniedError):
                index = self._read(url)
                for entry in index.subjects(SOLID + "forClass", MEMORY_ITEM):
                    found += index.iris(entry, SOLID + "instanceContainer")
        return [*dict.fromkeys(checked_link(self.webid, container_url(each)) for each in found)]

    def register(self, container: str) -> None:
        """Add a store to the private type index, unless it is already registered.

        The index, and the preferences file that links to it, are created if they are missing.
        """
        if container in self.stores():
            return
        index = next(self._private_indexes(), None)
        if index is None:
            profile = self._profile
            preferences = next(iter(profile.links(_PREFERENCES)), None)
            linked = preferences is not None
            preferences = preferences or self.storage + "settings/prefs.ttl"
            index = self.storage + "settings/privateTypeIndex.ttl"
            self._create_private(preferences, PIM + "ConfigurationFile")
            self._insert(preferences, [self._link(_PRIVATE, index)])
            if not linked:
                self._insert(profile.document.url, [self._link(_PREFERENCES, preferences)])
        self._create_private(index, SOLID + "TypeIndex", SOLID + "UnlistedDocument")
        name = hashlib.sha256(container.encode()).hexdigest()[:16]
        self._insert(index, TypeRegistration(container).triples(f"{index}#memories-{name}"))

    def _private_indexes(self) -> Iterator[str]:
        for url in self._profile.links(_PREFERENCES):
            with suppress(DeniedError):
                preferences = self._read(url)
                yield from map(self._in_own_pod, self._profile.links(_PRIVATE, preferences))
        yield from map(self._in_own_pod, self._profile.links(_PRIVATE))

    def _read(self, url: str) -> RdfDocument:
        if (url := self._in_own_pod(url)) not in self._documents:
            self._documents[url] = RdfDocument.fetch(self._http, url)
        return self._documents[url]

    def _in_own_pod(self, url: str) -> str:
        """Return a URL without its fragment. Raise `AccessError` if it is in someone else's pod."""
        if origin_of(url) not in self._origins:
            raise AccessError(f"{url} is in none of the pods of {self.webid}, so it is not read")
        return urldefrag(url).url

    def _link(self, predicate: str, url: str) -> Triple:
        return Triple(NamedNode(self.webid), NamedNode(predicate), NamedNode(url))

    def _create_private(self, url: str, *types: str) -> None:
        """Create a document with these RDF types. It is made private while it is still empty."""
        url = self._in_own_pod(url)
        if self._read(url).triples:
            return
        self._http.send("PUT", url, {"Content-Type": TURTLE, "If-None-Match": "*"}, b"")
        AccessRules(self._http, url).protect(self.webid)
        self._insert(url, [Triple(NamedNode(url), RDF_TYPE, NamedNode(each)) for each in types])

    def _insert(self, url: str, triples: Iterable[Triple]) -> None:
        """Add triples with a PATCH, which leaves the rest of the document as it is."""
        added = serialize(triples, format=RdfFormat.N_TRIPLES) or b""
        patch = (
            f"_:patch a <{SOLID}InsertDeletePatch>; <{SOLID}inserts> {{ ".encode() + added + b"}."
        )
        self._documents.pop(url := self._in_own_pod(url), None)
        reply = self._http.send("PATCH", url, {"Content-Type": "text/n3"}, patch)
        if reply.status >= 300:
            raise StorageError(f"PATCH {url} answered {reply.status}")

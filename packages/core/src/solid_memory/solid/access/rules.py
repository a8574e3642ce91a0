"""Finding, reading and changing the access rules of a resource."""

from collections.abc import Iterator
from urllib.parse import urljoin, urlsplit

from solid_memory.errors import AccessError, ConflictError
from solid_memory.model.vocab import ACP, PIM
from solid_memory.solid.access.acp import Acp
from solid_memory.solid.access.modes import Grants
from solid_memory.solid.access.wac import Wac
from solid_memory.solid.http import Http, Reply
from solid_memory.solid.rdf import RdfDocument
from solid_memory.solid.scope import origin_of


def parents_of(url: str) -> Iterator[str]:
    """Yield the URLs of the containers above a resource, nearest first."""
    while urlsplit(url).path != "/":
        yield (url := urljoin(url, ".." if url.endswith("/") else "."))


def is_storage(reply: Reply) -> bool:
    """Return whether a reply is about the root container of a pod."""
    return PIM + "Storage" in reply.links("type")


class AccessRules:
    """A resource's access rules, as they were when this object was created.

    Reading them needs the Control mode on the resource.
    """

    def __init__(self, http: Http, url: str) -> None:
        self._http = http
        self._url = url
        self._own, self._is_root = self._fetch(url)
        is_acp = ACP + "AccessControlResource" in self._own.reply.links("type")
        kind = Acp if is_acp or self._own.url.endswith(".acr") else Wac
        self._system = kind(url, self._own, self._parents)
        self.system = self._system.name

    def grants(self) -> Grants:
        """Return who may do what with the container's members."""
        return self._system.grants()

    def protect(self, owner: str, tries: int = 20) -> None:
        """Deny access to everyone but the owner, whatever the parents allow."""
        self._system.protect(owner)
        try:
            self._own.save(self._http)
        except ConflictError:
            if tries == 1:
                raise
            # The other writer is most likely another process that is creating the same store.
            AccessRules(self._http, self._url).protect(owner, tries - 1)

    def grant(self, webid: str, modes: frozenset[str]) -> None:
        """Give one person these modes, and no others."""
        self._system.grant(webid, modes)
        self._own.save(self._http)

    def _parents(self) -> Iterator[tuple[str, RdfDocument]]:
        is_root = self._is_root
        for url in parents_of(self._url):
            if is_root:
                return
            rules, is_root = self._fetch(url)
            yield url, rules

    def _fetch(self, url: str) -> tuple[RdfDocument, bool]:
        """Return a resource's rules, and whether the resource is the root of its pod."""
        reply = self._http.send("HEAD", url)
        found = [urljoin(url, link) for link in reply.links("acl")]
        if not found:
            raise AccessError(f"the server gives no way to set who may read {url}")
        if origin_of(found[0]) != origin_of(url):
            raise AccessError(
                f"the access rules of {url} are on another server; set them in the pod's own app"
            )
        return RdfDocument.fetch(self._http, found[0]), is_storage(reply)

"""Reading a person's login providers and pods from their public WebID profile."""

from contextlib import closing, suppress
from urllib.parse import urldefrag, urljoin

from solid_memory.errors import InvalidInputError, NotFoundError, RedirectError
from solid_memory.model.iri import safe_iri
from solid_memory.model.syntax import TURTLE
from solid_memory.model.vocab import PIM, SOLID
from solid_memory.solid.http import Http
from solid_memory.solid.rdf import RdfDocument
from solid_memory.solid.scope import is_loopback

_REDIRECTS = (301, 302, 303, 307, 308)


def checked_webid(given: object) -> str:
    """Return the normal form of a WebID, or raise `InvalidInputError` if it is not a URL."""
    webid = safe_iri(given.strip()) if isinstance(given, str) else None
    if webid is None:
        raise InvalidInputError("a WebID is a URL, such as https://pod.example/profile/card#me")
    return webid


def checked_link(start: str, url: str) -> str:
    """Return a URL that the document at `start` links to, if it is safe to follow.

    Raises:
        RedirectError: If it leads from the web to this machine, or from https to plain http.
    """
    is_secure = url.startswith("https://") or start.startswith("http://")
    if not (is_loopback(start) if is_loopback(url) else is_secure):
        raise RedirectError(f"{start} leads to {url}, which is not followed")
    return url


class Profile:
    """A person's public profile, which is fetched without credentials when this is created."""

    def __init__(self, webid: str) -> None:
        self.webid = checked_webid(webid)
        url = urldefrag(self.webid).url
        with closing(Http(url, None, None)) as http:
            for _ in range(5):
                reply = http.send("GET", url, {"Accept": TURTLE}, answers=(404, 410, *_REDIRECTS))
                if reply.status not in _REDIRECTS:
                    break
                url = checked_link(url, urljoin(url, reply.headers.get("Location", "")))
        if reply.status >= 300:
            raise NotFoundError(f"there is no profile at {url}")
        self.document = RdfDocument(url, reply)

    def links(self, predicate: str, document: RdfDocument | None = None) -> list[str]:
        """Return the URLs that the profile, or another document, gives for the person."""
        found = (document or self.document).iris(self.webid, predicate)
        return [checked_link(self.webid, each) for each in found]

    @property
    def issuers(self) -> list[str]:
        """The person's login providers. An unsafe one, such as one on localhost, is skipped."""
        found = []
        for issuer in self.document.iris(self.webid, SOLID + "oidcIssuer"):
            with suppress(RedirectError):
                found.append(checked_link(self.webid, issuer))
        return found

    @property
    def storages(self) -> list[str]:
        """The URLs of the person's pods."""
        return self.links(PIM + "storage")

"""Web Access Control, in which only the nearest rules that exist apply to a resource."""

from pyoxigraph import NamedNode, Triple

from solid_memory.model.vocab import ACL, FOAF, RDF
from solid_memory.solid.access.modes import (
    ALL_MODES,
    LOGGED_IN,
    PUBLIC,
    Grants,
    Parents,
    mode_iris,
    mode_names,
    rule_iri,
)
from solid_memory.solid.rdf import RdfDocument

_CLASSES = {FOAF + "Agent": PUBLIC, ACL + "AuthenticatedAgent": LOGGED_IN}
_TARGETS = (ACL + "accessTo", ACL + "default")


class Wac:
    """Reads and edits a resource's WAC rules. `AccessRules` saves the edits."""

    name = "WAC"

    def __init__(self, url: str, own: RdfDocument, parents: Parents) -> None:
        self._url = url
        self._own = own
        self._parents = parents

    def protect(self, owner: str) -> None:
        """Give the owner every mode, without copying any inherited rule."""
        self._authorize(owner, ALL_MODES)

    def grant(self, webid: str, modes: frozenset[str]) -> None:
        """Give one person these modes, in place of those that they had."""
        self._inherit()
        own = self._own
        for rule in own.subjects(ACL + "agent", webid):
            own.remove(rule, ACL + "agent", webid)
        own.drop([rule_iri(own.url, "agent", webid)])
        if modes:
            self._authorize(webid, modes)

    def grants(self) -> Grants:
        """Return everyone's modes on the container's members."""
        self._inherit()
        own, found = self._own, Grants()
        for rule in own.subjects(ACL + "default", self._url):
            classes = [_CLASSES.get(each, each) for each in own.iris(rule, ACL + "agentClass")]
            groups = [f"the group {each}" for each in own.iris(rule, ACL + "agentGroup")]
            for who in (*own.iris(rule, ACL + "agent"), *groups, *classes):
                found.setdefault(who, set()).update(mode_names(own.iris(rule, ACL + "mode")))
        return found

    def _authorize(self, webid: str, modes: frozenset[str]) -> None:
        own, rule = self._own, rule_iri(self._own.url, "agent", webid)
        own.add(rule, RDF + "type", ACL + "Authorization")
        own.add(rule, ACL + "agent", webid)
        own.add(rule, ACL + "mode", *mode_iris(modes))
        for target in _TARGETS if self._url.endswith("/") else _TARGETS[:1]:
            own.add(rule, target, self._url)

    def _inherit(self) -> None:
        """Copy the inherited rules if the resource has none, since its own would replace them."""
        own = self._own
        if not own.reply.missing or own.triples:
            return
        for url, rules in self._parents():
            if rules.reply.missing:
                continue
            for at, rule in enumerate(rules.subjects(ACL + "default", url)):
                copy = NamedNode(f"{own.url}#inherited-{at}")
                own.triples += [
                    Triple(copy, each.predicate, each.object)
                    for each in rules.triples
                    if each.subject == rule and each.predicate.value not in _TARGETS
                ]
                for target in _TARGETS:
                    own.add(copy, target, self._url)
            own.adopt_blank_nodes(rules)  # A rule's conditions may be blank nodes.
            return

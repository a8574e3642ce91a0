"""Access Control Policies: every parent's rules hold too, and only a denial outweighs them."""

from collections.abc import Iterator
from itertools import chain

from solid_memory.model.vocab import ACP, RDF
from solid_memory.solid.access.modes import (
    ALL_MODES,
    LOGGED_IN,
    PUBLIC,
    Grants,
    Parents,
    mode_iris,
    mode_names,
    name_for,
)
from solid_memory.solid.rdf import Document, Node

_CLASSES = {ACP + "PublicAgent": PUBLIC, ACP + "AuthenticatedAgent": LOGGED_IN}
_MEMBERS = ACP + "memberAccessControl"


class Acp:
    name = "ACP"

    def __init__(self, url: str, own: Document, parents: Parents) -> None:
        self._url = url
        self._own = own
        self._parents = parents
        self._control = own.url + "#solid-memory"
        self._admitted = own.url + "#admitted"

    def protect(self, owner: str) -> None:
        others = self._policy("others", ACP + "PublicAgent", "deny", ALL_MODES)
        self._own.add(others, ACP + "noneOf", self._admitted)
        self._own.add(self._admitted, RDF + "type", ACP + "Matcher")
        self.grant(owner, ALL_MODES)

    def grant(self, webid: str, modes: frozenset[str]) -> None:
        own = self._own
        own.drop(name_for(own.url, role, webid) for role in ("allow", "deny", "is"))
        own.remove(self._admitted, ACP + "agent", webid)
        is_closed = bool(own.subjects(ACP + "noneOf", self._admitted))
        if modes:
            self._policy("allow", webid, "allow", modes)
        if modes and is_closed:
            own.add(self._admitted, ACP + "agent", webid)
        if modes != ALL_MODES and (modes or not is_closed):
            self._policy("deny", webid, "deny", ALL_MODES - modes)

    def grants(self) -> Grants:
        """Conditions on the app or the issuer are taken as met, so this errs towards more."""
        allowed, denied = Grants(), Grants()
        for url, rules in chain([(self._url, self._own)], self._parents()):
            for policy in _policies(url, rules):
                people = _people(rules, policy, "anyOf") or _people(rules, policy, "allOf")
                for who in people or [LOGGED_IN]:
                    allowed.setdefault(who, set()).update(
                        mode_names(rules.iris(policy, ACP + "allow"))
                    )
                if not rules.objects(policy, ACP + "noneOf") + rules.objects(policy, ACP + "allOf"):
                    for who in people:
                        denied.setdefault(who, set()).update(
                            mode_names(rules.iris(policy, ACP + "deny"))
                        )
            if admitted := self._own.iris(self._admitted, ACP + "agent"):
                allowed = {who: allowed.get(who, set()) for who in admitted}
                break
        return {
            who: left for who, modes in allowed.items() if (left := modes - denied.get(who, set()))
        }

    def _policy(self, role: str, who: str, effect: str, modes: frozenset[str]) -> str:
        own = self._own
        root = next(iter(own.subjects(ACP + "resource", self._url)), own.url + "#root")
        policy, matcher = name_for(own.url, role, who), name_for(own.url, "is", who)
        own.add(root, RDF + "type", ACP + "AccessControlResource")
        own.add(root, ACP + "resource", self._url)
        own.add(root, ACP + "accessControl", self._control)
        own.add(root, _MEMBERS, self._control)
        own.add(self._control, RDF + "type", ACP + "AccessControl")
        own.add(self._control, ACP + "apply", policy)
        own.add(policy, RDF + "type", ACP + "Policy")
        own.add(policy, ACP + effect, *mode_iris(modes))
        own.add(policy, ACP + "anyOf", matcher)
        own.add(matcher, RDF + "type", ACP + "Matcher")
        own.add(matcher, ACP + "agent", who)
        return policy


def _policies(url: str, rules: Document) -> Iterator[Node]:
    for root in rules.subjects(ACP + "resource", url):
        for control in rules.objects(root, _MEMBERS):
            yield from rules.objects(control, ACP + "apply")


def _people(rules: Document, policy: Node, condition: str) -> list[str]:
    matchers = rules.objects(policy, ACP + condition)
    return [_CLASSES.get(who, who) for each in matchers for who in rules.iris(each, ACP + "agent")]

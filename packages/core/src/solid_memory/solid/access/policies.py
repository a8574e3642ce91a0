"""Working out whom a set of ACP policies lets in, by section 6 of the specification.

A condition on the app, the issuer or a credential can't be decided here. It counts as met where
that allows access, and as not met where that denies it, so the result errs towards more access.
"""

from collections.abc import Iterator
from typing import NamedTuple

from solid_memory.model.vocab import ACP
from solid_memory.solid.access.modes import ALL_MODES, LOGGED_IN, PUBLIC, Grants, mode_names
from solid_memory.solid.rdf import Node, RdfDocument

_CLASSES = {ACP + "PublicAgent": PUBLIC, ACP + "AuthenticatedAgent": LOGGED_IN}
_ATTRIBUTES = ("agent", "client", "issuer", "vc")


class _Matcher(NamedTuple):
    """An ACP matcher, which is a condition on the agent, app, issuer or credential."""

    values: dict[str, list[str]]
    """The IRIs that it accepts, for each attribute that it tests."""

    @classmethod
    def read(cls, rules: RdfDocument, node: Node) -> "_Matcher":
        return cls({name: iris for name in _ATTRIBUTES if (iris := rules.iris(node, ACP + name))})

    def matches(self, who: str, *, in_doubt: bool) -> bool:
        return bool(self.values) and all(self._has(name, who, in_doubt) for name in self.values)

    def _has(self, name: str, who: str, in_doubt: bool) -> bool:
        values = self.values[name]
        if f"{ACP}Public{name.title()}" in values:
            return True
        if who == PUBLIC:
            return False
        is_any = f"{ACP}Authenticated{name.title()}" in values
        return is_any or (who in values if name == "agent" else in_doubt)


class Policy:
    """An ACP policy: the modes that it allows and denies, and the matchers that say to whom."""

    def __init__(self, rules: RdfDocument, node: Node) -> None:
        self.allow = mode_names(rules.iris(node, ACP + "allow"))
        self.deny = mode_names(rules.iris(node, ACP + "deny"))
        self._all, self._any, self._none = (
            [_Matcher.read(rules, each) for each in rules.objects(node, ACP + condition)]
            for condition in ("allOf", "anyOf", "noneOf")
        )

    def people(self) -> Iterator[str]:
        """Yield the WebIDs and classes of people that the policy mentions."""
        for matcher in (*self._all, *self._any, *self._none):
            yield from (_CLASSES.get(who, who) for who in matcher.values.get("agent", ()))

    def matches(self, who: str, *, in_doubt: bool) -> bool:
        """Return whether the policy applies to someone. Undecidable conditions give `in_doubt`."""
        return (
            bool(self._all or self._any)
            and all(each.matches(who, in_doubt=in_doubt) for each in self._all)
            and (not self._any or any(each.matches(who, in_doubt=in_doubt) for each in self._any))
            and not any(each.matches(who, in_doubt=not in_doubt) for each in self._none)
        )


def member_policies(url: str, rules: RdfDocument) -> Iterator[Policy]:
    """Yield the policies that a container's rules apply to its members."""
    roots = rules.subjects(ACP + "resource", url)
    for root in roots + rules.objects(url, ACP + "accessControlResource"):
        for control in rules.objects(root, ACP + "memberAccessControl"):
            yield from (Policy(rules, each) for each in rules.objects(control, ACP + "apply"))


def resolve(policies: list[Policy]) -> tuple[Grants, bool]:
    """Return everyone's modes, and whether further policies could give anyone more."""
    grants, could_grant_more = Grants(), False
    for who in dict.fromkeys((PUBLIC, LOGGED_IN, *(w for p in policies for w in p.people()))):
        allowed = {mode for p in policies if p.matches(who, in_doubt=True) for mode in p.allow}
        denied = {mode for p in policies if p.matches(who, in_doubt=False) for mode in p.deny}
        could_grant_more |= allowed | denied != ALL_MODES
        modes = allowed - denied
        if modes and (who != LOGGED_IN or modes != grants.get(PUBLIC)):
            grants[who] = modes
    return grants, could_grant_more

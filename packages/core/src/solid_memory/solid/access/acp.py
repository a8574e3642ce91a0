"""Access Control Policies, in which every parent's rules apply too, unless a denial overrides."""

from itertools import chain

from solid_memory.model.vocab import ACP, RDF
from solid_memory.solid.access.modes import ALL_MODES, Grants, Parents, mode_iris, rule_iri
from solid_memory.solid.access.policies import Policy, member_policies, resolve
from solid_memory.solid.rdf import RdfDocument


class Acp:
    """Reads and edits a resource's ACP rules. `AccessRules` saves the edits."""

    name = "ACP"

    def __init__(self, url: str, own: RdfDocument, parents: Parents) -> None:
        self._url = url
        self._own = own
        self._parents = parents
        self._control = own.url + "#solid-memory"
        self._admitted = own.url + "#admitted"

    def protect(self, owner: str) -> None:
        """Deny access to everyone who is not explicitly admitted, and admit the owner."""
        others = self._policy("others", ACP + "PublicAgent", "deny", ALL_MODES)
        self._own.add(others, ACP + "noneOf", self._admitted)
        self._own.add(self._admitted, RDF + "type", ACP + "Matcher")
        self.grant(owner, ALL_MODES)

    def grant(self, webid: str, modes: frozenset[str]) -> None:
        """Allow one person these modes, and deny them the others."""
        own = self._own
        own.drop(rule_iri(own.url, role, webid) for role in ("allow", "deny", "is"))
        own.remove(self._admitted, ACP + "agent", webid)
        is_closed = bool(own.subjects(ACP + "noneOf", self._admitted))
        if modes:
            self._policy("allow", webid, "allow", modes)
        if modes and is_closed:
            own.add(self._admitted, ACP + "agent", webid)
        if modes != ALL_MODES and (modes or not is_closed):
            self._policy("deny", webid, "deny", ALL_MODES - modes)

    def grants(self) -> Grants:
        """Return everyone's modes on the container's members.

        The parents' rules, which we may not be allowed to read, are read only if they could add any
        access.
        """
        policies: list[Policy] = []
        for url, rules in chain([(self._url, self._own)], self._parents()):
            policies += member_policies(url, rules)
            grants, could_grant_more = resolve(policies)
            if not could_grant_more:
                break
        return grants

    def _policy(self, role: str, who: str, effect: str, modes: frozenset[str]) -> str:
        """Add a policy that allows or denies some modes to one agent, and return its IRI."""
        own = self._own
        root = next(iter(own.subjects(ACP + "resource", self._url)), own.url + "#root")
        policy, matcher = rule_iri(own.url, role, who), rule_iri(own.url, "is", who)
        own.add(root, RDF + "type", ACP + "AccessControlResource")
        own.add(root, ACP + "resource", self._url)
        own.add(root, ACP + "accessControl", self._control)
        own.add(root, ACP + "memberAccessControl", self._control)
        own.add(self._control, RDF + "type", ACP + "AccessControl")
        own.add(self._control, ACP + "apply", policy)
        own.add(policy, RDF + "type", ACP + "Policy")
        own.add(policy, ACP + effect, *mode_iris(modes))
        own.add(policy, ACP + "anyOf", matcher)
        own.add(matcher, RDF + "type", ACP + "Matcher")
        own.add(matcher, ACP + "agent", who)
        return policy

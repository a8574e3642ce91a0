"""Parsing the `Link` header (RFC 8288)."""

import re

_LONGEST = 16384
_VALUE = r'"(?:[^"\\]|\\.)*+"|[^\s";,]*+'
_PARAMETER = re.compile(rf"\s*+;\s*+([^\s=;,]++)(?:\s*+=\s*+({_VALUE}))?")
_LINK = re.compile(rf"<([^<>]*+)>((?:{_PARAMETER.pattern})*+)")


def link_targets(header: str, relation: str) -> list[str]:
    """Return the targets of the links with this relation, without resolving them.

    A link with an anchor is about another resource, and is left out.
    """
    targets = []
    for link in _LINK.finditer(header[:_LONGEST]):
        # If a parameter is repeated, its first value counts.
        found = {name.lower(): v.strip('"') for name, v in _PARAMETER.findall(link[2])[::-1]}
        if relation in found.get("rel", "").lower().split() and not found.get("anchor"):
            targets.append(link[1])
    return targets

"""What the specifications ask of a client, in the cases that the real server never produces."""

import base64
import json
import time

import httpx
import pytest
from hypothesis import given, strategies as st
from pyoxigraph import BlankNode

from solid_memory import AccessError
from solid_memory.model.vocab import ACL
from solid_memory.solid.access.rules import AccessRules
from solid_memory.solid.http import Http
from solid_memory.solid.links import link_targets
from solid_memory.solid.login.browser import browser_login
from solid_memory.solid.login.dpop import ProofSigner
from solid_memory.solid.login.provider import Provider, provider_for
from solid_memory.solid.rdf import RdfDocument

SITE = "https://pod.invalid/"


@pytest.fixture
def serve(monkeypatch):
    def start(answer):
        transport = httpx.MockTransport(answer)
        monkeypatch.setattr(
            "solid_memory.solid.http.new_client", lambda _: httpx.Client(transport=transport)
        )

    return start


def turtle(text):
    return httpx.Response(200, text=text, headers={"Content-Type": "text/turtle"})


@pytest.fixture
def log_in(serve):
    def run(sent, *, named=SITE, **claims):
        def answer(request):
            sent[request.url.path] = request.content
            if request.url.path == "/registration":
                return httpx.Response(201, json={"client_id": "us"})
            if request.url.path == "/token":
                usual = {"iss": SITE, "aud": ["us", "solid"], "azp": "us", "exp": time.time() + 60}
                body = json.dumps({**usual, "nonce": asked["nonce"], **claims}).encode()
                identity = f"e30.{base64.urlsafe_b64encode(body).decode()}."
                tokens = {"token_type": "DPoP", "access_token": "token", "id_token": identity}
                return httpx.Response(200, json=tokens)
            kinds = ("registration", "authorization", "token")
            endpoints = {f"{kind}_endpoint": SITE + kind for kind in kinds}
            return httpx.Response(200, json={"issuer": SITE, **endpoints})

        def come_back(url):
            asked.update(httpx.URL(url).params)
            back = {"state": asked["state"], "code": "code", **({"iss": named} if named else {})}
            httpx.get(asked["redirect_uri"], params=back, trust_env=False)

        asked = {}
        serve(answer)
        return browser_login(Provider(SITE), ProofSigner(), come_back)[1]

    return run


def test_a_client_registers_for_the_webid_scope(log_in):
    assert log_in(sent := {}).access == "token"
    assert json.loads(sent["/registration"])["scope"] == "openid webid offline_access"


@pytest.mark.parametrize("named", [None, "https://other.invalid/"])
def test_a_code_is_not_exchanged_unless_the_answer_names_the_provider(log_in, named):
    with pytest.raises(AccessError, match="as its issuer"):
        log_in(sent := {}, named=named)
    assert "/token" not in sent


@pytest.mark.parametrize(
    "claims",
    [{"exp": 1}, {"exp": None}, {"azp": "them"}, {"aud": "them"}, {"nonce": "x"}, {"iss": "x"}],
    ids=str,
)
def test_an_identity_token_must_be_current_and_for_this_login(log_in, claims):
    with pytest.raises(AccessError, match="identity token"):
        log_in({}, **claims)


def test_an_issuer_that_is_not_followed_hides_no_other(serve):
    issuers = f"<http://plain.invalid/>, <{SITE}>"
    serve(lambda _: turtle(f"<#me> <http://www.w3.org/ns/solid/terms#oidcIssuer> {issuers}."))
    assert provider_for(SITE + "card#me").url == SITE


@pytest.mark.parametrize(
    ("header", "targets"),
    [
        ('<a>; rel="type", <b>; rel="acl"', ["b"]),
        ("<a,;b>;rel=acl,<c>;rel=aclx", ["a,;b"]),
        ('<a> ; REL = "describedby ACL"', ["a"]),
        ('<a>; title="x; rel=acl, <b>; rel=acl"; rel=next', []),
        ('<a>; title="<\\">"; rel=acl', ["a"]),
        ("<a>; x-rel=acl; rel=next; rel=acl", []),
        ('<a>; rel=acl; anchor="../", <b>; rel=acl', ["b"]),
    ],
)
def test_link_headers_are_read_by_their_grammar(header, targets):
    assert link_targets(header, "acl") == targets


@given(st.text('<>;,="\\ arel'))
def test_a_link_target_is_always_one_that_the_header_holds(noise):
    header = f"<x>; rel=acl, {noise}"
    targets = link_targets(header, "acl")
    assert targets[0] == "x"
    assert all(f"<{target}>" in header for target in targets)


def test_an_inherited_rule_keeps_its_conditions_when_a_store_is_shared(serve):
    def answer(request):
        if request.method == "HEAD":
            return httpx.Response(200, headers={"Link": '<.acl>; rel="acl"'})
        if request.method == "PUT":
            held[request.url.path] = request.content.decode()
        return turtle(held[request.url.path]) if request.url.path in held else httpx.Response(404)

    held = {
        "/.acl": f"""@prefix : <{ACL}>.
            <#app> a :Authorization; :agent <#me>; :default <./>; :mode :Read;
                :condition [ a :ClientCondition; :client <{SITE}app> ]."""
    }
    serve(answer)
    http = Http(SITE, None, None)
    AccessRules(http, SITE + "m/").grant(SITE + "bob#me", frozenset({"Read"}))
    rules = RdfDocument.fetch(http, SITE + "m/.acl")
    [rule] = rules.subjects(ACL + "agent", SITE + ".acl#me")
    [condition] = rules.objects(rule, ACL + "condition")
    assert type(condition) is BlankNode
    assert rules.iris(condition, ACL + "client") == [SITE + "app"]

import subprocess
import sys

import httpx
import pytest

from solid_memory import AccessError, DeniedError, InvalidInputError, MemoryData, StorageError
from tests.support.doubles import Wire, WordEmbedder, files_holding

pytestmark = pytest.mark.login
PUBLIC = {
    "WAC": """@prefix : <http://www.w3.org/ns/auth/acl#>.
        <#all> a :Authorization; :agentClass <http://xmlns.com/foaf/0.1/Agent>;
            :accessTo <./>; :default <./>; :mode :Read.
        <#me> a :Authorization; :agent <OWNER>; :accessTo <./>; :default <./>;
            :mode :Read, :Write, :Control.""",
    "ACP": """@prefix : <http://www.w3.org/ns/solid/acp#>.
        <#root> a :AccessControlResource; :resource <./>;
            :accessControl <#all>; :memberAccessControl <#all>.
        <#all> :apply [ :allow <http://www.w3.org/ns/auth/acl#Read>;
            :anyOf [ :agent :PublicAgent ] ].""",
}


@pytest.fixture
def public(accounts, alice, url):
    """A container that anyone can read."""
    with alice.http() as http:
        rules = http.put(url).raise_for_status() and http.head(url).links["acl"]["url"]
        http.put(
            rules, content=PUBLIC[accounts.system].replace("OWNER", alice.webid)
        ).raise_for_status()
    return url


def readable(accounts, url, http):
    """What of a store, as it is on the server's disk, a client can read."""
    paths = [path.relative_to(accounts.folder(url)) for path in accounts.folder(url).rglob("*")]
    names = [
        "",
        *(
            str(path).partition("$")[0] + "/" * (accounts.folder(url) / path).is_dir()
            for path in paths
        ),
    ]
    assert len(names) > 1
    return [name for name in names if http.get(url + name).status_code not in (401, 403)]


def test_a_new_store_is_its_owners_alone_even_below_a_public_parent(
    accounts, alice, bob, public, as_
):
    url = public + "deep/memories/"
    store = as_(alice, url, embedder=WordEmbedder())
    store.delete(store.create_many(map(MemoryData, ("gone", "kept")))[0].id)
    store.set_owners(["me"])
    with bob.http() as stranger:
        assert readable(accounts, url, stranger) == readable(accounts, url, accounts.http) == []
    assert list(store.access()) == [alice.webid]
    assert [memory.text for memory in as_(alice, url).all()] == ["kept"]


def test_any_auth_with_a_webid_in_its_token_gets_a_private_store(accounts, alice, public, opened):
    opened(public + "m/", client=Wire().client(auth=alice.auth()), allow_public=False).create("x")
    assert readable(accounts, public + "m/", accounts.http) == []


def test_a_crash_before_the_rules_are_set_is_made_good(accounts, alice, public, as_, opened):
    def fail(request, send):
        is_rule = request.method == "PUT" and request.url.path.endswith((".acl", ".acr"))
        return httpx.Response(503) if is_rule else send(request)

    with pytest.raises(StorageError):
        opened(public + "m/", auth=alice.auth(), client=Wire(fail).client()).create("zebra")
    assert files_holding(b"zebra", accounts.folder(public)) == []
    as_(alice, public + "m/").create("zebra")
    assert readable(accounts, public + "m/", accounts.http) == []


def test_processes_can_start_one_private_store_at_once(accounts, alice, public, as_, monkeypatch):
    for name, value in alice.environment().items():
        monkeypatch.setenv(name, value)
    script = f"import solid_memory as s; s.MemoryStore('{public}m/').create('x')"
    racers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(4)]
    assert [racer.wait() for racer in racers] == [0] * 4
    assert len(as_(alice, public + "m/").all()) == 4
    assert readable(accounts, public + "m/", accounts.http) == []


def test_a_container_that_was_made_public_is_refused_and_left_so(
    alice, public, as_, cli, monkeypatch
):
    with pytest.raises(AccessError, match="anyone can read"):
        as_(alice, public).create("x")
    as_(alice, public, allow_public=True).create("x")
    for name, value in alice.environment().items():
        monkeypatch.setenv(name, value)
    result = cli.run("--store", public, "doctor")
    assert (result.exit_code, "anyone: read" in result.stdout) == (1, True)


@pytest.mark.parametrize("made_by", ["us", "another app"])
def test_a_guest_gets_what_was_shared_until_it_is_withdrawn(
    accounts, alice, bob, url, as_, home, made_by
):
    if made_by != "us":
        with alice.http() as http:
            http.put(url).raise_for_status()
    owner, guest = as_(alice, url, max_age=0), as_(bob, url)
    made = owner.create("zebra")
    assert owner.share(bob.webid)[bob.webid] == {"Read"}
    assert guest.all() == [made]
    for call in (lambda: guest.create("x"), lambda: guest.delete(made.id), guest.access):
        with pytest.raises(DeniedError):
            call()
    owner.share(bob.webid, write=True)
    guest.update(made.id, keywords=["k"])
    with pytest.raises(DeniedError, match="only the owner"):
        guest.share("https://friend.invalid/#me")
    with pytest.raises(InvalidInputError, match="controls"):
        owner.unshare(alice.webid)

    assert bob.webid not in owner.unshare(bob.webid)
    mirrors = len(files_holding(b"zebra", home))
    with pytest.raises(DeniedError):
        guest.get(made.id)
    assert len(files_holding(b"zebra", home)) < mirrors
    assert guest.repository.resources.names("") == []

    owner.share(bob.webid, read=False, write=True)
    guest.create("from a write-only agent")
    with bob.http() as http:
        assert readable(accounts, url, http) == []
    owner.share(bob.webid)
    assert guest.all() == owner.all()
    assert len(owner.all()) == 2


def test_the_commands_say_what_sharing_covers(accounts, alice, bob, url, cli, monkeypatch):
    for name, value in {**alice.environment(), "SOLID_MEMORY_STORE": url}.items():
        monkeypatch.setenv(name, value)
    assert "not made yet" in cli("doctor")
    assert "whole store" in cli("share", bob.webid, "--write")
    found = [(each["topic"], each["text"]) for each in cli.json("doctor")]
    assert ("access control", accounts.system) in found
    assert ("access", f"{bob.webid}: read, write") in found
    assert ("updates", "If-Match is honoured") in found
    cli("unshare", bob.webid)
    assert "not among" in cli.error("unshare", bob.webid)
    assert "is a URL" in cli.error("share", "bob")


ANYONE, USERS = "[ :agent :PublicAgent ]", "[ :agent :AuthenticatedAgent ]"
APP = ":client <https://app.invalid/>"


@pytest.mark.parametrize("accounts", ["acp"], indirect=True)
@pytest.mark.parametrize(
    ("policies", "readers"),
    [
        ([f"allow R; :anyOf {USERS}", f"deny R; :anyOf [ :agent :AuthenticatedAgent; {APP} ]"], 1),
        ([f"allow R; :anyOf {USERS}", f"deny R; :allOf {USERS}; :noneOf [ :agent ME ]"], 0),
        ([f"allow R; :allOf {USERS}, [ :agent ME ]"], 0),
        ([f"allow R; :anyOf {ANYONE}; :allOf [ :agent ME ]"], 0),
        ([f"allow R; :anyOf {ANYONE}; :noneOf {ANYONE}"], 0),
        (["allow R; :anyOf [ :agent ME ], [ :client :PublicClient ]"], 2),
        (["allow R", "allow R; :anyOf []"], 0),
    ],
)
def test_acp_policies_are_read_as_the_server_enforces_them(
    accounts, alice, bob, url, as_, policies, readers
):
    applied = ", ".join(f"[ :{each} ]" for each in policies)
    applied = applied.replace(" R", " <http://www.w3.org/ns/auth/acl#Read>")
    rules = f"""@prefix : <http://www.w3.org/ns/solid/acp#>.
        <#root> :resource <./>; :memberAccessControl [ :apply {applied} ]."""
    with alice.http() as http, bob.http() as stranger:
        http.put(url + "x").raise_for_status()
        rules = rules.replace(":agent ME", f":agent <{alice.webid}>")
        http.put(url + ".acr", content=rules).raise_for_status()
        assert sum(each.get(url + "x").is_success for each in (stranger, accounts.http)) == readers
    others = as_(alice, url).access().keys() - {alice.webid}
    assert others == [set(), {"anyone who is logged in"}, {"anyone"}][readers]

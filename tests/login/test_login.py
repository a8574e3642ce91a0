import json
import os
import shutil
import stat
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import sync_playwright

from solid_memory import AccessError, MemoryStore, NotFoundError, SolidAuth, find_store
from solid_memory.solid.http import token_claims
from solid_memory.solid.login.dpop import ProofSigner
from solid_memory.solid.login.saved import login_file
from tests.support.accounts import PASSWORD
from tests.support.doubles import Wire, files_holding

pytestmark = pytest.mark.login
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def log_in(cli, account):
    return cli(
        "login", account.webid, "--client-id", account.client_id, input=account.secret + "\r\n"
    )


def browser_login(account, button):
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    command = [sys.executable, "-m", "solid_memory", "login", account.issuer, "--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            process.stderr.readline()
            address = httpx.URL(process.stderr.readline().strip())
            forged = httpx.get(address.params["redirect_uri"] + "?state=x&code=x", trust_env=False)
            assert forged.status_code == 400
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=QUIET
                )
                page = browser.new_page()
                page.goto(str(address))
                page.wait_for_selector("button[name=submit]:enabled")
                page.fill("#email", account.email)
                page.fill("#password", PASSWORD)
                page.click("button[name=submit]")
                page.wait_for_selector("#authorize:enabled")
                page.click(button)
                page.wait_for_selector("text=go back to solid-memory")
            return "".join(process.communicate(timeout=60))
        finally:
            process.kill()


def expire():
    saved = json.loads(login_file().read_text())
    saved["tokens"][1] = 0
    login_file().write_text(json.dumps(saved))
    return saved["tokens"]


def test_from_a_browser_login_to_one_memory_on_two_machines(accounts, cli, home, monkeypatch):
    me = accounts.account()
    assert f"Logged in as {me.webid}" in browser_login(me, "#authorize")
    assert stat.S_IMODE(login_file().stat().st_mode) == 0o600
    assert f"{me.pod}memories/" in cli("init", "--owner", "me")
    cli("add", "Hides in Zanzibar")

    old = expire()
    script = """import concurrent.futures, solid_memory
with solid_memory.MemoryStore() as store, concurrent.futures.ThreadPoolExecutor() as threads:
    assert all(threads.map(store.get, store.list() * 4))"""
    racers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(4)]
    assert [racer.wait() for racer in racers] == [0] * 4
    assert expire()[0] != old[0]
    assert cli("whoami").strip() == me.webid

    running, stolen = MemoryStore(), login_file().read_text()
    assert running.all()
    cli("logout")
    with pytest.raises(AccessError, match="logged out"):
        running.all()
    running.close()
    assert files_holding(b"Zanzibar", home) == []
    login_file().write_text(stolen)
    expire()
    assert "invalid_grant" in cli.error("whoami")

    for kind in ("CONFIG", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / "second" / kind))
    log_in(cli, me)
    assert "Agents that act for me" in cli("init")
    assert cli.texts("list") == ["Hides in Zanzibar"]


def test_a_new_login_revokes_the_one_that_it_replaces(alice, bob, cli):
    browser_login(alice, "#authorize")
    old = login_file().read_text()
    log_in(cli, bob)
    login_file().write_text(old)
    expire()
    assert "invalid_grant" in cli.error("whoami")


@pytest.mark.parametrize("call", ["all", "get"])
def test_a_revoked_login_wipes_its_mirror(alice, url, cli, home, opened, call):
    log_in(cli, alice)
    made = opened(url).create("Hides in Zanzibar")
    store = opened(url)
    assert store.all() == [made]
    saved = json.loads(login_file().read_text())
    login_file().write_text(json.dumps({**saved, "client": [alice.client_id, "no longer valid"]}))
    expire()
    assert files_holding(b"Zanzibar", home)
    with pytest.raises(AccessError, match="invalid_client"):
        store.all() if call == "all" else store.get(made.id)
    assert files_holding(b"Zanzibar", home) == []


def test_a_login_that_is_cancelled_saves_nothing(alice):
    assert "access_denied" in browser_login(alice, "#cancel")
    assert not login_file().exists()


def test_a_store_is_found_by_its_private_type_index(accounts, bob, cli, opened):
    me = accounts.account()
    with pytest.raises(NotFoundError, match="no type index"):
        find_store(me.webid, me.auth())
    log_in(cli, me)
    for _ in range(2):
        cli("init", me.pod + "own/place/")
    assert find_store(me.webid) == me.pod + "own/place/"
    with pytest.raises(NotFoundError):
        find_store(me.webid, bob.auth())
    with me.http() as http:
        assert http.get(me.pod + "settings/privateTypeIndex.ttl").text.count("own/place/") == 1
        assert "oidcIssuer" in http.get(me.webid).text
    cli("init", "folder")
    cli("add", "from before")
    told = cli("init", "--pod")
    cli(*told.partition("along: solid-memory ")[2].splitlines()[0].split())
    assert (opened(None).location, cli.texts("list")) == (me.pod + "own/place/", ["from before"])


def test_init_reads_the_profile_and_the_type_index_once(accounts, cli, monkeypatch):
    def note(request, send):
        read.extend([request.url.path.rpartition("/")[2]] * (request.method == "GET"))
        return send(request)

    read, me = [], accounts.account()
    log_in(cli, me)
    monkeypatch.setattr("solid_memory.solid.http.new_client", lambda _: Wire(note).client())
    for _ in ("makes it", "finds it"):
        read.clear()
        assert me.pod + "memories/" in cli("init", "--pod")
        assert [read.count(each) for each in ("card", "prefs.ttl", "privateTypeIndex.ttl")] == [
            1
        ] * 3


def test_credentials_in_the_environment(alice, url, monkeypatch, cli):
    for name, value in alice.environment().items():
        monkeypatch.setenv(name, value)
    cli("--store", url, "add", "tea")
    assert (cli.texts("--store", url, "list"), login_file().exists()) == (["tea"], False)
    monkeypatch.setenv("SOLID_MEMORY_CLIENT_SECRET", "wrong-secret")
    error = cli.error("--store", url, "list")
    assert ("invalid_client" in error, "wrong-secret" in error) == (True, False)
    monkeypatch.delenv("SOLID_MEMORY_ISSUER")
    assert "SOLID_MEMORY_ISSUER is not set" in cli.error("whoami")


def test_a_login_goes_only_to_its_own_origins(alice, cli, opened):
    seen, other = [], "https://other.invalid/memories/"
    mock = httpx.MockTransport(lambda request: seen.append(request.headers) or httpx.Response(404))
    for origins, is_sent in (((), False), ([other], True)):
        auth = SolidAuth(alice.issuer, alice.client_id, alice.secret, origins)
        httpx.Client(transport=mock, auth=auth).get(other)
        assert ("Authorization" in seen[-1], "DPoP" in seen[-1]) == (is_sent, is_sent)
    assert alice.secret not in repr(vars(auth)) + repr(auth)
    log_in(cli, alice)
    assert "https://other.invalid" in cli("login", "--origin", other)
    assert "only over https" in cli.error("login", "--origin", "http://other.invalid")


def test_nonce_challenges_and_a_token_that_ends_early(alice, url, opened, monkeypatch):
    def nonce_of(request):
        return token_claims(request.headers.get("DPoP", "")).get("nonce")

    def demanding(request, send):
        at_issuer = request.url.path.endswith("/token")
        wanted = "issuer's" if at_issuer else "pod's"
        if "DPoP" in request.headers and nonce_of(request) != wanted:
            headers = {"DPoP-Nonce": wanted, "WWW-Authenticate": 'DPoP error="use_dpop_nonce"'}
            return httpx.Response(400 if at_issuer else 401, headers=headers)
        if request.headers.get("Authorization") in ended:
            return httpx.Response(401)
        if at_issuer:  # The real one has not given that nonce.
            request.headers["DPoP"] = ProofSigner(auth._signer.jwk).proof("POST", request.url)
        return send(request)

    ended, auth = [], alice.auth()
    monkeypatch.setattr("solid_memory.solid.http.new_client", lambda _: Wire(demanding).client())
    store = opened(url, auth=auth)
    made = store.create("tea")
    ended.append(f"DPoP {auth.tokens().access}")
    assert store.get(made.id) == made
    assert f"DPoP {auth.tokens().access}" not in ended


def test_threads_and_processes_share_one_renewal(alice, cli):
    log_in(cli, alice)
    expire()
    script = """from concurrent.futures import ThreadPoolExecutor
from solid_memory.solid.login.saved import saved_login
print(*{each.access for each in ThreadPoolExecutor().map(saved_login().tokens, [None] * 8)})"""
    racers = [
        subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) for _ in range(4)
    ]
    assert len({token for racer in racers for token in racer.communicate()[0].split()}) == 1


def test_a_guests_init_changes_nothing_and_a_new_login_wipes_the_old_mirror(
    alice, bob, url, as_, cli, home
):
    owner = as_(alice, url)
    owner.set_owners(["alice"])
    owner.share(bob.webid, write=True)
    log_in(cli, bob)
    assert "someone else's" in cli.error("init", url, "--owner", "bob")
    cli("init", url)
    cli("add", "Hides in Zanzibar")
    assert "whole pod" in cli.run("init", bob.pod).stderr
    assert files_holding(b"Zanzibar", home)
    log_in(cli, alice)
    assert files_holding(b"Zanzibar", home) == []
    assert owner.owners() == ("alice",)

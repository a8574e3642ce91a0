import os
import shutil
import subprocess
import uuid

import pytest

from tests.support.accounts import running_with_login
from tests.support.cli import Cli
from tests.support.solid_server import free_port


@pytest.fixture(scope="session", params=os.environ.get("SOLID_SYSTEMS", "wac acp").split())
def accounts(request, server_package, tmp_path_factory):
    """A server with WAC, with ACP, or with WAC, two workers and Redis locks."""
    folder, arguments, swaps, redis = tmp_path_factory.mktemp("login"), (), (), None
    if request.param == "workers":
        port = free_port()
        command = [shutil.which("redis-server"), "--bind", "127.0.0.1", "--port", str(port)]
        redis = subprocess.Popen([*command, "--save", ""], cwd=folder, stdout=subprocess.DEVNULL)
        locker = f"""{{"@id": "urn:solid-server:default:RedisLocker", "@type": "RedisLocker",
            "redisClient": "127.0.0.1:{port}"}},"""
        arguments = ("--workers", "2")
        swaps = [
            ("notifications/all", "notifications/disabled"),
            ("resource-locker/file", "resource-locker/redis"),
            ('"@graph": [', '"@graph": [' + locker),
        ]
    try:
        with running_with_login(
            server_package, folder, request.param, *arguments, swaps=swaps
        ) as server:
            server.system = "ACP" if request.param == "acp" else "WAC"
            yield server
    finally:
        if redis:
            redis.kill()
            redis.wait()


@pytest.fixture(scope="session")
def alice(accounts):
    return accounts.account()


@pytest.fixture(scope="session")
def bob(accounts):
    return accounts.account()


@pytest.fixture
def url(alice):
    """A container that is not there yet."""
    return f"{alice.pod}{uuid.uuid4().hex}/"


@pytest.fixture
def as_(opened):
    """Opens a store for an account, on a machine of its own."""

    def open_as(account, url, **options):
        auth = account.auth()
        auth.identity = uuid.uuid4().hex
        return opened(url, auth=auth, **{"allow_public": False, **options})

    return open_as


@pytest.fixture
def cli():
    return Cli()

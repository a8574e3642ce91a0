"""`nox` lints and tests. `nox -l` lists the other sessions."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"

PROJECT = nox.project.load_toml("pyproject.toml")
PACKAGES = [str(path.parent) for path in sorted(Path("packages").glob("*/pyproject.toml"))]
SOLID_SERVER = "7.2.0"
# The last release whose ETags change only once a second.
COARSE_SOLID_SERVER = "7.1.7"
POSTGRES = ("postgresql=18", "pgvector=0.8")
# The last release that serves the REST API, with the dependencies of its day.
LETTA_SERVER = ("letta[server]==0.16.8", "asyncpg", "pg8000", "pgvector")
LETTA_SERVER_DAY = "2026-05-15"
MEASURES = ("product", "crowd", "huge", "files")
PYTHONS = ("3.11", "3.12", "3.13")
LETTA_CODE = "letta==0.34.12"


def install(session: nox.Session, *groups: str) -> None:
    editable = [argument for package in PACKAGES for argument in ("-e", package)]
    editable[1] += "[all]"
    session.install(*editable, *nox.project.dependency_groups(PROJECT, *groups))


def solid_server(session: nox.Session, version: str) -> dict[str, str]:
    """Install Community Solid Server, and give the setting by which the tests find it."""
    if shutil.which("npm") is None and not os.environ.get("CI"):
        session.warn("npm was not found, so the pod tests are skipped. Install Node.js 18+.")
        return {}

    def fill(folder: Path) -> None:
        session.run(
            *("npm", "install", "--prefix", str(folder), "--loglevel=error"),
            *("--no-audit", "--no-fund", "--no-package-lock", "--ignore-scripts"),
            f"@solid/community-server@{version}",
            external=True,
        )

    folder = cached(session.cache_dir.absolute() / f"solid-server-{version}", version, fill=fill)
    return {"SOLID_SERVER": str(folder / "node_modules/@solid/community-server")}


def cached(folder: Path, *wanted: str, fill: Callable[[Path], object]) -> Path:
    """A folder that `fill` installs into, unless it holds what is wanted already."""
    done = folder / "installed"
    if not done.exists() or done.read_text() != " ".join(wanted):
        shutil.rmtree(folder, ignore_errors=True)
        fill(folder)
        done.write_text(" ".join(wanted))
    return folder


def conda(session: nox.Session, folder: Path, *wanted: str) -> Path:
    """Install programs from conda-forge."""

    def fill(folder: Path) -> None:
        if shutil.which("micromamba") is None:
            session.error(f"micromamba was not found. It installs {' and '.join(wanted)}.")
        create = ("micromamba", "create", "--yes", "--quiet", "--prefix", str(folder))
        session.run(*create, "--override-channels", "-c", "conda-forge", *wanted, external=True)

    return cached(folder.absolute(), *wanted, fill=fill)


def postgres(session: nox.Session) -> dict[str, str]:
    """Install PostgreSQL with pgvector, and give the setting by which the tests find it."""
    # Under root it runs as nobody, who may not be able to enter the checkout.
    cache = Path("/var/cache/solid-memory-tests") if os.geteuid() == 0 else session.cache_dir
    return {"POSTGRES": str(conda(session, cache / "postgres", *POSTGRES))}


def python(session: nox.Session, version: str) -> str:
    if sys.version.startswith(version + "."):
        return sys.executable
    folder = conda(session, session.cache_dir / f"python-{version}", f"python={version}")
    return str(folder / "bin/python")


def environment(session: nox.Session, name: str, *arguments: str) -> Path:
    """Install packages whose pins clash with ours, and give the folder of their programs."""

    def fill(folder: Path) -> None:
        session.install("uv")
        uv = ("python", "-m", "uv", "--quiet")
        session.run(*uv, "venv", "--no-project", "--python", ">=3.11,<3.14", str(folder))
        session.run(*uv, "pip", "install", "--python", str(folder), *arguments)

    return cached(session.cache_dir.absolute() / name, *arguments, fill=fill) / "bin"


def letta_server(session: nox.Session) -> dict[str, str]:
    """Install a Letta server and its database, and give the settings by which tests find them."""
    programs = environment(
        session, "letta-server", "--exclude-newer", LETTA_SERVER_DAY, *LETTA_SERVER
    )
    return postgres(session) | {"LETTA_PYTHON": str(programs / "python")}


@nox.session
def lint(session: nox.Session) -> None:
    """ruff on all code; strict mypy and the import rules on the source."""
    install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports", "--no-logo")


@nox.session
def tests(session: nox.Session) -> None:
    """All tests on a folder, and the main job on a real pod too."""
    install(session, "test")
    quick = "main_job or not (pod or login or browser or letta)"
    arguments = session.posargs or ["-n", "2", "-m", quick]
    session.run("pytest", *arguments, env=solid_server(session, SOLID_SERVER))


@nox.session(default=False)
def pod(session: nox.Session) -> None:
    """The same tests on a real pod, login and privacy under WAC and ACP, and the web view."""
    install(session, "test")
    env = solid_server(session, SOLID_SERVER)
    slow = "(pod or login or browser) and not letta"
    session.run("pytest", "-n", "2", "-m", slow, *session.posargs, env=env)


@nox.session(default=False)
def coarse_pod(session: nox.Session) -> None:
    """The race, freshness and login tests on a server with one-second ETags."""
    install(session, "test")
    files = ["tests/core/test_races.py", "tests/core/test_pod_freshness.py", "tests/login"]
    env = solid_server(session, COARSE_SOLID_SERVER) | {"SOLID_SYSTEMS": "wac"}
    session.run("pytest", "-n", "2", "-m", "pod or login", *files, env=env)


@nox.session(default=False)
def letta(session: nox.Session) -> None:
    """The bridge against a real Letta server, and real Letta Code. Needs micromamba."""
    install(session, "test")
    env = letta_server(session) | solid_server(session, SOLID_SERVER)
    env["LETTA_CODE"] = str(environment(session, "letta-code", LETTA_CODE) / "letta")
    session.run("pytest", "-m", "letta", "tests/letta_bridge", *session.posargs, env=env)


@nox.session(default=False)
def soak(session: nox.Session) -> None:
    """The tests of the guarantees at length: kills, faults, erasure, isolation and fuzzing."""
    install(session, "test")
    env = solid_server(session, SOLID_SERVER) | {"SOAK": "1"}
    session.run("pytest", "-n", "2", "tests/guarantees", *session.posargs, env=env)


@nox.session(default=False)
def workers(session: nox.Session) -> None:
    """The guarantees on a server with two workers and Redis locks. Needs redis-server."""
    install(session, "test")
    env = solid_server(session, SOLID_SERVER) | {"SOLID_SYSTEMS": "workers"}
    session.run("pytest", "tests/login/test_guarantees.py", "tests/login/test_privacy.py", env=env)


@nox.session(default=False)
def agent_server(session: nox.Session) -> None:
    """The documented langgraph.json, under LangGraph's own server."""
    install(session, "test", "agent-server")
    session.run("pytest", "tests/langchain_store/agent_server.py")


@nox.session(default=False, venv_backend="venv", reuse_venv=False)
def example(session: nox.Session) -> None:
    """The README's example, installed with pip as a new user would."""
    session.install("-r", "examples/requirements.txt")
    session.run("python", "examples/shared_memory.py", *session.posargs)


@nox.session(default=False, name="install")
def installing(session: nox.Session) -> None:
    """Each package alone, from wheels and git, by pip and uv, on each Python. Takes `--all`."""
    session.install("-e", "packages/core", *nox.project.dependency_groups(PROJECT, "install"))
    env = {f"PYTHON_{each.replace('.', '_')}": python(session, each) for each in PYTHONS}
    env["INSTALL_ALL"] = "1" if "--all" in session.posargs else ""
    session.run(
        *("pytest", "-n", "2", "--dist", "worksteal"),
        *("tests/install/installing.py", "tests/install/wheels.py"),
        *(each for each in session.posargs if each != "--all"),
        env=env,
    )


@nox.session(default=False, reuse_venv=False)
def adk(session: nox.Session) -> None:
    """The tutorial's plugin, installed as its own distribution, with Google ADK and LangGraph."""
    session.install("./packages/core", "./packages/langchain-store", "./examples/adk[test]")
    session.chdir("examples/adk")
    session.run("pytest", *session.posargs)


@nox.session(default=False)
def bench(session: nox.Session) -> None:
    """Time the adapters beside the frameworks' own stores. Needs micromamba."""
    install(session, "test", "bench")
    session.run("python", "-m", "benchmarks.speed", *session.posargs, env=postgres(session))


@nox.session(default=False)
@nox.parametrize("name", MEASURES, ids=MEASURES)
def measure(session: nox.Session, name: str) -> None:
    """Time the rest of the product, a store of many users, a huge one, or file commits."""
    install(session, "test")
    session.run("python", "-m", f"benchmarks.{name}", *session.posargs)


@nox.session(default=False)
def conversations(session: nox.Session) -> None:
    """Carry a file of conversations across the frameworks, and read it back."""
    install(session, "test")
    session.run("python", "-m", "benchmarks.conversations", *session.posargs)


@nox.session(default=False)
def recall(session: nox.Session) -> None:
    """Measure recall beside mem0 and LangGraph's store."""
    install(session, "test")
    session.run("python", "-m", "benchmarks.recall", *session.posargs)


@nox.session(default=False)
def pod_bench(session: nox.Session) -> None:
    """Time a store on a pod beside the pod's own requests."""
    install(session, "test")
    env = solid_server(session, SOLID_SERVER)
    session.run("python", "-m", "benchmarks.pod", *session.posargs, env=env)


@nox.session(default=False)
def letta_bench(session: nox.Session) -> None:
    """Time the Letta bridge beside the bare Letta calls that it needs."""
    install(session, "test")
    session.run("python", "-m", "benchmarks.letta", *session.posargs, env=letta_server(session))

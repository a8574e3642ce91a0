import json
import os
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from solid_memory import (
    Format,
    LocalBackend,
    MemoryData,
    MemoryStore,
    PluginError,
    PolicyError,
    Replica,
    View,
    get_plugins,
    hookimpl,
    open_store,
)
from solid_memory.cli.main import main
from tests.support.doubles import NoteMapping, WordEmbedder


@click.command()
def count():
    click.echo(len(open_store().all()))


class Everything:
    @hookimpl
    def solid_memory_mappings(self):
        return {"notes": NoteMapping()}

    @hookimpl
    def solid_memory_formats(self):
        return {"lines": Format((".lines",))}

    @hookimpl
    def solid_memory_backends(self):
        return {"ram": lambda location, options: LocalBackend(Replica(None))}

    @hookimpl
    def solid_memory_embedders(self):
        return {"words": WordEmbedder}

    @hookimpl
    def solid_memory_commands(self):
        return {"count": count, "add": count}

    @hookimpl
    def solid_memory_write_policies(self):
        def no_passwords(write):
            assert "crash" not in write.memory.text
            return "it holds a password" if "password" in write.memory.text else None

        return {"no-passwords": no_passwords}


def test_a_plugin_supplies_a_backend_an_embedder_and_a_mapping(plugin):
    plugin(Everything())
    with MemoryStore("ram://anywhere", embedder="words") as store:
        View(store, "notes").put(("c",), "k", {"note": "tea"})
        [memory] = store.all()
        assert (memory.origin, bool(memory.embedding_ref)) == ("notes/default", True)
        with pytest.raises(PluginError, match="'unheard-of' is not among the installed mappings"):
            View(store, "unheard-of")
    assert get_plugins().describe()[-1].supplies["formats"] == ["lines"]


def test_a_plugin_adds_commands_but_replaces_none(plugin):
    plugin(Everything())
    assert CliRunner().invoke(main, ["add", "tea"]).exit_code == 0
    assert CliRunner().invoke(main, ["count"]).stdout == "1\n"


def test_a_policy_refuses_writes_but_not_forgetting_or_erasing(plugin, location, opened):
    old = opened(location).create("an old password")
    plugin(Everything())
    store = opened(location)
    fine = store.create("tea")
    for write in (
        lambda: store.create_many([MemoryData("wine"), MemoryData("my password")]),
        lambda: store.update(fine.id, text="my password"),
        lambda: store.replace(fine.id, MemoryData("my password")),
        lambda: View(store, "notes").put(("c",), "k", {"note": "my password"}),
        lambda: store.create("crash"),
    ):
        with pytest.raises(PolicyError, match="no-passwords"):
            write()
    store.forget(old.id)
    store.delete(old.id)
    assert store.all() == [fine]


def install(tmp_path, sources):
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text("from solid_memory import hookimpl\n" + source)
    info = tmp_path / "bad-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: bad\nVersion: 1.0\n")
    entries = "".join(f"{name} = {name}\n" for name in sources)
    (info / "entry_points.txt").write_text("[solid_memory]\n" + entries)


def test_broken_plugins_are_named_and_stop_nothing(tmp_path):
    sources = {
        "unimportable": "import no_such_module",
        "failing": "@hookimpl\ndef solid_memory_backends(): raise OSError('no')",
        "misspelt": "@hookimpl\ndef solid_memory_comands(): return {}",
    }
    install(tmp_path, sources)

    def run(*arguments):
        command = [sys.executable, "-m", "solid_memory", *arguments, "--json"]
        environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

    added = run("add", "tea")
    assert json.loads(added.stdout)[0]["text"] == "tea"
    assert [name for name in sources if name not in added.stderr] == []
    listed = {each["name"]: each for each in json.loads(run("plugins").stdout)}
    assert {name for name, each in listed.items() if each["error"]} == set(sources)
    assert listed["mem0"]["supplies"] == {
        "mappings": ["mem0", "mem0-graph"],
        "formats": ["mem0"],
        "personal_data": ["mem0"],
    }
    assert listed["langgraph"]["supplies"]["mappings"] == ["langgraph", "langchain"]


@pytest.mark.parametrize(
    "source",
    [
        "import no_such_module\n@hookimpl\ndef solid_memory_write_policies(): return {}",
        "@hookimpl\ndef solid_memory_write_policies(): raise OSError('no')",
        "@hookimpl\ndef solid_memory_write_policy(): return {}",
    ],
)
def test_a_broken_plugin_with_policies_refuses_writes_and_nothing_else(
    tmp_path, opened, monkeypatch, source
):
    old = opened(tmp_path / "store").create("tea")
    install(tmp_path, {"guard": source})
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("solid_memory.repository.policies.get_plugins", lambda: plugins)
    plugins = get_plugins.__wrapped__()
    sys.modules.pop("guard", None)
    store = opened(tmp_path / "store")
    with pytest.raises(PolicyError, match=r"'guard'.*is broken.*Repair or uninstall"):
        store.create("my password")
    assert store.all() == [old]
    store.delete(store.forget(old.id).id)
    plugins.unregister("guard")
    assert [opened(tmp_path / "store").create("wine")] == store.all()


def test_finding_plugins_and_commands_imports_nothing_heavy():
    script = """if True:
        import sys, solid_memory
        for kind in ("mappings", "commands"):
            assert solid_memory.get_plugins().supplied(kind)
        print(*{"mem0", "langgraph", "langchain_core", "numpy", "httpx", "rdflib"} & {*sys.modules})
    """
    assert subprocess.check_output([sys.executable, "-c", script]).split() == []

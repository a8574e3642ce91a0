"""What the built wheels carry and declare. `nox -s install` runs this file."""

import ast
import sys
from importlib.metadata import PathDistribution
from zipfile import Path as ZipPath, ZipFile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.install.environments import PROJECTS, ROOT, module_of, wheel_of

each_package = pytest.mark.parametrize("package", PROJECTS)
DISTRIBUTIONS = {
    "Stemmer": "pystemmer",
    "faiss": "faiss-cpu",
    "langgraph": "langgraph-checkpoint",
    "markdown_it": "markdown-it-py",
    "mem0": "mem0ai",
}
"""For the modules whose distribution has another name."""


@pytest.fixture
def wheel(built, package):
    with ZipFile(wheel_of(built, package)) as opened:
        yield opened


@pytest.fixture
def distribution(wheel):
    [info] = [each for each in ZipPath(wheel).iterdir() if each.name.endswith(".dist-info")]
    return PathDistribution(info)


@each_package
def test_a_wheel_has_every_file_of_its_source(wheel, package):
    source = ROOT / "packages" / package / "src"
    files = {path for path in source.rglob("*") if path.is_file() and path.suffix != ".pyc"}
    carried = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert carried == {path.relative_to(source).as_posix() for path in files}
    assert f"{module_of(package)}/py.typed" in carried


@each_package
def test_a_wheel_has_the_licence_and_a_description(distribution):
    metadata = distribution.metadata
    assert distribution.read_text("licenses/LICENSE") == (ROOT / "LICENSE").read_text("utf-8")
    assert metadata["License-Expression"] == "MIT"
    assert "Typing :: Typed" in metadata.get_all("Classifier", [])
    assert "README.md" in metadata.json.get("description", "")


@each_package
def test_whatever_a_wheel_imports_is_declared(wheel, distribution):
    imported = set()
    for name in [name for name in wheel.namelist() if name.endswith(".py")]:
        for node in ast.walk(ast.parse(wheel.read(name))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    needed = {DISTRIBUTIONS.get(name, name) for name in imported - sys.stdlib_module_names}
    declared = {distribution.name, *(Requirement(each).name for each in distribution.requires)}
    assert set(map(canonicalize_name, needed)) - set(map(canonicalize_name, declared)) == set()

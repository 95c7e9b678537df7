"""The wheel, away from the checkout and with only its declared dependencies, which are linked and not fetched."""

import ast
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.installs import ROOT, build_wheel, try_out

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OWN = {"moim", "agent", "bots", "storage"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("dist"))


def closure(requirements):
    """The installed distributions that an installer would fetch for these."""
    seen, waiting = set(), [Requirement(one) for one in requirements]
    while waiting:
        wanted = waiting.pop()
        for extra in {"", *wanted.extras}:
            if (key := (canonicalize_name(wanted.name), extra)) not in seen:
                seen.add(key)
                needs = map(Requirement, metadata.requires(wanted.name) or ())
                waiting += [one for one in needs if not one.marker or one.marker.evaluate({"extra": extra})]
    return [metadata.distribution(name) for name in {name for name, _ in seen}]


def install(wheel, folder):
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python", "install", "-q", "--no-compile"]
    subprocess.run([*pip, "--no-deps", "--no-index", wheel], check=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for one in closure(PROJECT["dependencies"]):
        for top in {file.parts[0] for file in one.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(one.locate_file(top))
    return folder / "bin" / "moim"


async def test_it_books_a_meeting_in_both_languages(wheel, tmp_path):
    await try_out(install(wheel, tmp_path / "environment"), tmp_path)


def test_it_holds_every_source_file_and_declares_what_they_import(wheel):
    sources = {path for folder in OWN for path in (ROOT / folder).rglob("[!.]*.*") if "__pycache__" not in path.parts}
    with zipfile.ZipFile(wheel) as held:
        assert {ROOT / name for name in held.namelist() if ".dist-info/" not in name} == {*sources, ROOT / "moim.py"}

    imported = set()
    for node in (node for path in sources if path.suffix == ".py" for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            modules = [one.name for one in node.names] if isinstance(node, ast.Import) else [node.module]
            imported |= {module.partition(".")[0] for module in modules}
    extras = [one for name, listed in PROJECT["optional-dependencies"].items() if name != "dev" for one in listed]
    declared = {Requirement(one).name for one in (*PROJECT["dependencies"], *extras)} - {"moim"}
    provided = {file.parts[0].partition(".")[0] for name in declared for file in metadata.files(name)}
    assert imported - provided - OWN - sys.stdlib_module_names == set()

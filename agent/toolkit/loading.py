"""Reads tools.toml, and the Python files that it names."""

import importlib.util
import sys
import tomllib
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field

from agent.errors import StartupError
from agent.toolkit.builtin import Builtins
from agent.toolkit.declared import entry as declared
from agent.toolkit.declared import sql
from agent.toolkit.declared.statements import Database
from agent.toolkit.kit import Kit
from agent.toolkit.mcp import entry as mcp
from agent.toolkit.tables import Mistake, Table, read_table
from agent.toolkit.variables import expanded
from agent.tools.contract import Tool


class _ToolsFile(Table):
    """Each table is read on its own, so that one mistake hides no other."""

    python: list[str] = Field([], examples=['["tickets.py"]'])
    tools: dict[str, Any] = Field({}, examples=["{ get_order = { … } }, or a section headed [tools.get_order]"])
    mcp: dict[str, Any] = Field({}, examples=["{ wiki = { … } }, or a section headed [mcp.wiki]"])


def toolbox(builtin: Builtins, path: Path | None) -> Kit:
    """Raises `StartupError` with every problem that it finds."""
    tools = {tool.name: tool for tool in builtin.tools}
    if path is None:
        return Kit(tools, {}, Path())
    folder, parsed = path.parent.absolute(), _read(path)
    file, servers, problems = _ToolsFile(), {}, list[str]()
    noting_problems = partial(_noted, problems, path)
    with noting_problems():
        file = read_table(_ToolsFile, parsed)
    for name in dict.fromkeys(file.python):
        with noting_problems(f"python: {name}"):
            for tool in _import_tools(folder, name):
                _add(tools, tool)
    for name, table in file.tools.items():
        with noting_problems(f"tools.{name}"):
            _add(tools, declared.declared_tool(name, read_table(declared.Entry, table, "tools", name), folder))
    for name, table in file.mcp.items():
        with noting_problems(f"mcp.{name}"):
            servers[name] = read_table(mcp.Entry, table, "mcp", name)
            servers[name].require_sense(name)
    if problems:
        raise StartupError(*problems)
    own = {name: builtin.addressed(tool) for name, tool in tools.items() if tool not in builtin.tools}
    return Kit(tools | own, servers, folder)


def database_servers(path: Path) -> dict[Database, list[str]]:
    """Those that start-up does not connect to, with the tools that use each. For a file that `toolbox` accepts."""
    servers: dict[Database, list[str]] = {}
    for name, table in _read(path).get("tools", {}).items():
        if server := sql.server_at(read_table(declared.Entry, table, "tools", name).database):
            servers.setdefault(server, []).append(name)
    return servers


@contextmanager
def _noted(problems: list[str], path: Path, key: str = "") -> Iterator[None]:
    try:
        yield
    except StartupError as error:
        problems.extend(f"{path}: {problem}" for problem in error.problems)
    except Mistake as mistake:
        problems.append(f"{path}: {key}{mistake}")


def _add(tools: dict[str, Tool], tool: Tool) -> None:
    if tools.setdefault(tool.name, tool) is not tool:
        raise Mistake("", f"there is already a tool called {tool.name}. Rename this one.")


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise StartupError(f"MOIM_TOOLS: {path} is not UTF-8. Save it as UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise StartupError(f"MOIM_TOOLS: cannot read {path}: {error}") from None


def _import_tools(folder: Path, name: str) -> list[Tool]:
    try:
        file = folder / expanded(name)
    except ValueError as error:
        raise Mistake("", f"{error}.") from None
    spec = importlib.util.spec_from_file_location(f"moim_tools_{file.stem}", file)
    if not (file.is_file() and spec and spec.loader):
        raise Mistake("", f"there is no Python file at {file}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(file.parent.resolve()))  # so that it can import its neighbours
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == spec.origin]
        raise Mistake("", f"{f'line {lines[-1]}: ' if lines else ''}{type(error).__name__}: {error}") from None
    if tools := [value for value in vars(module).values() if isinstance(value, Tool)]:
        return tools
    raise Mistake("", 'it has no tool. Put @tool(access="read") or @tool(access="write") above a function.')

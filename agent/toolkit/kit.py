"""The toolbox of a running Moim, where the tools of MCP servers and of document collections come and go."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agent.chat.words import Words
from agent.toolkit.documents.searching import Library
from agent.toolkit.mcp.entry import Entry
from agent.tools.contract import ServerDown, Tool
from storage.database import Location
from storage.documents_reader import Reader

if TYPE_CHECKING:
    from agent.toolkit.mcp.server import Server

START_WAIT = 5.0  # seconds. A server that takes longer joins when it is ready


@dataclass(frozen=True, slots=True)
class Health:
    server: str
    state: str  # "up", or why not
    tools: int
    left_out: Mapping[str, str]  # why, by name

    def told(self, say: Words) -> str:
        return say(f"server.{self.state}", tools=self.tools)


class Kit(Mapping[str, Tool]):
    def __init__(self, fixed: Mapping[str, Tool], servers: Mapping[str, Entry], folder: Path) -> None:
        self._fixed, self._tools = fixed, fixed
        self._library: Library | None = None
        self._servers: list[Server] = []
        if servers:
            from agent.toolkit.mcp import server

            self._servers = [server.Server(name, entry, folder, self._gather) for name, entry in servers.items()]

    def __getitem__(self, name: str) -> Tool:
        for server in () if name in self._tools else self._servers:
            if name.startswith(f"{server.name}_") and server.connection.state != "up":
                raise ServerDown(server.name)
        return self._tools[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tools)

    def __len__(self) -> int:
        return len(self._tools)

    def health(self) -> Iterator[Health]:
        for server in self._servers:
            taken = {tool.name: "that name is taken" for tool in server.tools if self.get(tool.name) is not tool}
            yield Health(server.name, server.connection.state, len(server.tools) - len(taken), server.left_out | taken)

    async def tried(self) -> None:
        """Returns once each server has connected or failed to."""
        for server in self._servers:
            await server.connection.tried.wait()

    @asynccontextmanager
    async def connected(self, documents: Location) -> AsyncIterator[None]:
        """`documents` is the database that `moim docs` writes to."""
        reader = Reader(documents)
        self._library = library = Library(reader, self._gather)
        await library.look()
        watching = asyncio.create_task(library.watch())
        keeping = [asyncio.create_task(server.connection.keep()) for server in self._servers]
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.tried(), START_WAIT)
            yield
        finally:
            watching.cancel()
            for server in self._servers:
                server.connection.stop()
            await asyncio.gather(watching, *keeping, return_exceptions=True)
            await reader.close()

    def _gather(self) -> None:
        """In a fixed order, for the providers' caches. Nothing can take the name of a tool before it."""
        tools = dict(self._fixed)
        for tool in self._library.tools if self._library else ():
            tools.setdefault(tool.name, tool)
        for tool in (tool for server in self._servers for tool in server.tools):
            tools.setdefault(tool.name, tool)
        self._tools = tools

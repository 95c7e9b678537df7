"""Keeps one server connected, and knows whether it is."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
import mcp
import structlog
from mcp import types

from agent.chat.words import Words
from agent.errors import ToolError
from agent.retry import backoff
from agent.toolkit.mcp import transports
from agent.toolkit.mcp.entry import Entry
from agent.toolkit.tables import LATE_ANSWERS
from agent.tools.contract import Arguments

CHECKED_EVERY = 30.0  # seconds. Listing the tools is the check, since newer servers have no ping
LONGEST_PAUSE = 30.0  # between attempts to connect
MOST_PAGES = 100

_TIME_TO_START = 30.0  # at least, since a launcher may first have to download the server
_WAIT_FOR_RETURN = 3.0
# Not INVALID_REQUEST: the SDK makes that up itself for an answer that it cannot read, such as 202 Accepted.
_NEVER_RAN = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)

log = structlog.get_logger()


class Connection:
    """`state` is "up", or why not. No reason quotes the server, whose words may hold a secret."""

    def __init__(self, name: str, entry: Entry, folder: Path, on_listed: Callable[[list[types.Tool]], None]) -> None:
        self.state = "starting"
        self.tried = asyncio.Event()  # once the first attempt has ended, either way
        self._name, self._entry, self._folder, self._on_listed = name, entry, folder, on_listed
        self._client: mcp.Client | None = None
        self._is_up = asyncio.Event()
        self._doubted = asyncio.Event()
        self._last_words = ""
        self._last_status = 0
        self._scope: anyio.CancelScope | None = None
        self._is_stopped = False

    async def keep(self) -> None:
        """Until `stop`. The SDK has to be entered and left in this one task."""
        with anyio.CancelScope() as self._scope:
            failures = 0
            while not self._is_stopped:
                began = anyio.current_time()
                try:
                    await self._serve()
                except Exception as error:
                    self._lost(error)
                # A server that dies soon after each start is not started ever faster.
                failures = 1 if anyio.current_time() - began > 2 * CHECKED_EVERY else failures + 1
                await asyncio.sleep(min(backoff(failures), LONGEST_PAUSE))

    def stop(self) -> None:
        """Not by cancelling the task, which would cut short the SDK's own ending of the child."""
        self._is_stopped = True
        if self._scope:
            self._scope.cancel()

    async def call(self, tool: str, arguments: Arguments, say: Words, *, writes: bool) -> types.CallToolResult:
        """A `ToolError` means that the tool did not run."""
        if not (client := await self._ready(must_answer=writes)):
            raise ToolError(say("server.down", name=self._name), temporary=True)
        try:
            return await client.call_tool(tool, arguments, self._entry.timeout * LATE_ANSWERS)
        except asyncio.CancelledError:
            self._doubted.set()  # out of time: is it this tool, or the whole server?
            raise
        except mcp.MCPError as error:
            self._doubted.set()
            if isinstance(error, mcp.SessionNotFoundError):
                self._drop(client)
                raise ToolError(f"{self._name} has restarted", temporary=True) from error
            if isinstance(error, mcp.ConnectionClosedError | mcp.RequestTimeoutError):
                self._drop(client)
                raise ConnectionError(f"{self._name} did not answer") from error
            reason = f"{self._name} refused: {self._entry.secrets.blanked(error.message)}"
            raise (RuntimeError if writes and error.code not in _NEVER_RAN else ToolError)(reason) from None

    async def _ready(self, must_answer: bool) -> mcp.Client | None:
        """A write that goes to a server that was already dead would end as unknown, so it asks something first."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._is_up.wait(), min(_WAIT_FOR_RETURN, self._entry.timeout / 4))
        if client := self._client:
            try:
                if must_answer:
                    await asyncio.wait_for(client.list_tools(), self._entry.timeout / 2)
                return client
            except (mcp.MCPError, TimeoutError):
                self._doubted.set()
        return None

    async def _serve(self) -> None:
        entry, self._last_words, self._last_status = self._entry, "", 0
        transport: Any = (
            transports.remote(entry, self._heard_status)
            if entry.url
            else transports.child(entry, self._folder, self._heard_line, self._doubted.set)
        )
        client = mcp.Client(transport, cache=None, validate_tool_results=False, message_handler=self._heard_message)
        with anyio.fail_after(max(entry.timeout, _TIME_TO_START)) as starting:
            async with client:
                starting.deadline = float("inf")
                try:
                    await self._watch(client)
                except Exception as error:
                    self._lost(error)  # now, since leaving may take seconds

    async def _watch(self, client: mcp.Client) -> None:
        while True:
            self._doubted.clear()
            with anyio.fail_after(self._entry.timeout):
                self._on_listed(await _all_tools(client))
            if self.state != "up":
                log.info("MCP server connected", server=self._name)
            self.state, self._client = "up", client
            self._is_up.set()
            self.tried.set()
            with anyio.move_on_after(CHECKED_EVERY):
                await self._doubted.wait()

    def _drop(self, client: mcp.Client | None) -> None:
        """Calls wait from now on, until a check has passed."""
        if self._client is client:
            self._client = None
            self._is_up.clear()

    def _lost(self, error: BaseException) -> None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        self._drop(self._client)
        if (state := self._reason(error)) != self.state:
            details = {"error": type(error).__name__, "status": self._last_status, "last_words": self._last_words}
            log.warning("MCP server down", server=self._name, reason=state, **{k: v for k, v in details.items() if v})
        self.state = state
        self.tried.set()

    def _reason(self, error: BaseException) -> str:
        if isinstance(error, TimeoutError | mcp.RequestTimeoutError):
            return "slow"
        if self._last_status in (401, 403):
            return "rejected"
        if isinstance(error, mcp.ConnectionClosedError | httpx2.TransportError):
            return "unreachable" if self._entry.url else "exited"
        return "no_command" if isinstance(error, OSError) and self._entry.command else "broken"

    def _heard_line(self, line: str) -> None:
        self._last_words = self._entry.secrets.blanked(line)
        log.info("MCP server said", server=self._name, line=self._last_words)

    def _heard_status(self, status: int) -> None:
        self._last_status = status

    async def _heard_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._doubted.set()


async def _all_tools(client: mcp.Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor = None
    for _ in range(MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            return tools
    raise ValueError(f"its list of tools has more than {MOST_PAGES} pages")

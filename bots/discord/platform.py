"""Discord as a `Platform`."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import AsyncExitStack

import discord
import structlog

from agent.chat.boards import Listing
from agent.chat.cards import Answer, Content
from agent.chat.events import Attachment, Message, Person, Place
from agent.chat.platform import Desk, Operation, Rate, Sent
from agent.errors import Temporary
from bots.discord import board, connection
from bots.discord.bot import Bot
from bots.discord.errors import translated
from bots.discord.render import CONTENT_LIMIT

log = structlog.get_logger()


class Discord:
    name = "discord"
    text_limit = CONTENT_LIMIT

    def __init__(
        self, token: str, guild_ids: Collection[str], api_url: str | None = None, gateway_url: str | None = None
    ) -> None:
        self._token = token
        self._guild_ids = guild_ids
        self._addresses = api_url, gateway_url
        self._resources = AsyncExitStack()
        self._attached: Bot | None = None
        self._connection: asyncio.Task[None] | None = None

    @property
    def _bot(self) -> Bot:
        if self._attached is None or self._attached.is_closed():
            raise Temporary("Discord is not connected")
        return self._attached

    def attach(self, desk: Desk, intents: discord.Intents) -> Bot:
        """Make the client, for `start` or a simulator to connect."""
        self._attached = Bot(desk, self._guild_ids, intents)
        return self._attached

    async def start(self, desk: Desk) -> None:
        self._resources.enter_context(connection.addresses(*self._addresses))
        async with connection.probing(self._token) as probe:
            intents = connection.intents_of(probe)
        bot = await self._resources.enter_async_context(self.attach(desk, intents))
        async with connection.reaching("DISCORD_API_URL"):
            await bot.login(self._token)
        self._connection = asyncio.create_task(connection.stay_connected(bot))
        async with connection.reaching("DISCORD_GATEWAY_URL"):
            await next(asyncio.as_completed([bot.started, self._connection]))
        log.info("discord_connected", message_content=intents.message_content, server_members=intents.members)

    async def wait(self) -> None:
        if self._connection:
            await asyncio.wait([self._connection])
            if not self._connection.cancelled():
                self._connection.result()

    async def settle(self) -> None:
        """Return when the desk has had every event that has arrived. Discord has no acknowledgement to wait for."""
        if self._attached:
            await self._attached.settle()

    async def stop(self) -> None:
        async with self._resources:
            if self._attached:
                await self._attached.close()
            if self._connection:
                self._connection.cancel()
                await asyncio.gather(self._connection, return_exceptions=True)

    async def is_connected(self) -> bool:
        bot = self._attached
        return bool(bot and bot.is_ready() and bot.ws and bot.ws.open)

    async def catch_up(self, since: float, dms: Collection[str]) -> None:
        await self._bot.incoming.catch_up(since, dms)

    def rate(self, operation: Operation, place: Place) -> Rate | None:
        """A channel takes about five messages or edits in five seconds, and a thread is a channel."""
        if operation == "status":
            return None
        return Rate(f"discord:{place.person or place.thread or place.channel}", per_minute=60, burst=5)

    @translated()
    async def post(self, place: Place, content: Content, key: str) -> Sent:
        return await self._bot.outgoing.post(place, content, key)

    @translated()
    async def find(self, place: Place, content: Content, key: str) -> Sent | None:
        return await self._bot.outgoing.find(place, content)

    @translated()
    async def edit(self, place: Place, sent: Sent, content: Content, key: str) -> Sent:
        return await self._bot.outgoing.edit(place, sent, content, key)

    @translated()
    async def remove(self, sent: Sent) -> None:
        await self._bot.http.delete_message(sent.channel, sent.id)

    @translated()
    async def preview(self, place: Place, sent: Sent | None, text: str, key: str, reader: str) -> Sent:
        if sent:
            return await self.edit(place, sent, Answer(text), key)
        return await self._bot.outgoing.post(place, Answer(text), key, is_preview=True)

    @translated()
    async def show_status(self, place: Place, text: str) -> None:
        await self._bot.outgoing.show_typing(place, bool(text))

    @translated()
    async def history(self, message: Message, limit: int) -> Sequence[Message]:
        return await self._bot.incoming.history(message, limit)

    @translated()
    async def download(self, attachment: Attachment, most: int) -> bytes:
        """Discord always tells the size beforehand. The address is signed, and takes no token."""
        return await self._bot.http.get_from_cdn(attachment.source)

    @translated()
    async def list_event(self, workspace: str, key: str, listing: Listing | None) -> None:
        await board.list_event(self._bot.servers.guild(workspace), key, listing)

    @translated()
    async def person(self, workspace: str, person: str, fresh: bool = False) -> Person | None:
        return await self._bot.directory.person(workspace, person, fresh)

    @translated()
    async def search(self, workspace: str, name: str) -> Sequence[Person]:
        return await self._bot.directory.search(workspace, name)

    @translated()
    async def members(self, workspace: str, group: str) -> Sequence[Person]:
        return await self._bot.directory.members(workspace, group)

    @translated()
    async def groups_of(self, workspace: str, person: str, among: Collection[str]) -> Collection[str]:
        return await self._bot.directory.groups_of(workspace, person, among)

    @translated()
    async def audience(self, place: Place, among: Collection[str]) -> Collection[str]:
        return await self._bot.directory.audience(place, among)

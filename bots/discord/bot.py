"""The discord.py client, which hands each event to the part that translates it."""

import asyncio
from collections.abc import Collection, Coroutine
from typing import Any

import discord
import structlog

from agent.chat.platform import Desk
from agent.errors import PlatformRefusal, StartupError, Temporary
from bots.discord import commands
from bots.discord.directory import Directory
from bots.discord.errors import CALL_SECONDS, translated
from bots.discord.incoming import Incoming
from bots.discord.interactions import Interactions
from bots.discord.outgoing import Outgoing
from bots.discord.servers import Servers

PARTING_SECONDS = 2

log = structlog.get_logger()


class Bot(discord.Client):
    def __init__(self, desk: Desk, guild_ids: Collection[str], intents: discord.Intents) -> None:
        super().__init__(
            intents=intents,
            allowed_mentions=discord.AllowedMentions.none(),
            chunk_guilds_at_startup=False,
            guild_ready_timeout=0,  # `Servers.admit` waits for the servers themselves rather than for a silence
            max_ratelimit_timeout=CALL_SECONDS,
        )
        self._desk = desk
        self._in_hand: set[asyncio.Task[Any]] = set()
        self.servers = Servers(self, desk, guild_ids)
        self.directory = Directory(self, self.servers)
        self.incoming = Incoming(self, desk, self.servers, self.directory)
        self.outgoing = Outgoing(self, self.servers)
        self._interactions = Interactions(desk, self.incoming, self.directory)
        self.started: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def setup_hook(self) -> None:
        try:
            async with translated():
                await commands.sync(self, self._desk.usages)
        except (Temporary, PlatformRefusal) as error:  # mentions work all the same
            log.error("discord_commands_not_synced", problem=str(error))

    async def on_ready(self) -> None:
        await self._handle(self._admit())

    async def on_guild_join(self, guild: discord.Guild) -> None:
        await self._handle(self._admit())

    async def on_guild_available(self, guild: discord.Guild) -> None:
        if self.servers.is_new(guild):  # only one optional field tells a join from a return
            await self._handle(self._admit())

    async def on_member_join(self, member: discord.Member) -> None:
        self.directory.renamed(member.id)

    async def on_member_update(self, before: discord.Member, after: discord.Member) -> None:
        self.directory.renamed(after.id)

    async def on_user_update(self, before: discord.User, after: discord.User) -> None:
        self.directory.renamed(after.id)

    async def on_message(self, message: discord.Message) -> None:
        await self._handle(self.incoming.receive(message))

    async def on_message_edit(self, before: discord.Message, after: discord.Message) -> None:
        """A mention that an edit adds counts, as on Slack. Catching up could not tell it from any other."""
        if {*after.mentions, *after.role_mentions} - {*before.mentions, *before.role_mentions}:
            await self._handle(self.incoming.receive(after, only_if_addressed=True))

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._handle(self.incoming.retract(event.channel_id, [event.message_id]))

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._handle(self.incoming.retract(event.channel_id, event.message_ids))

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        await self._handle(self._interactions.handle(interaction))

    async def on_error(self, event_method: str, /, *args: Any, **kwargs: Any) -> None:
        log.exception("discord_event_failed", handler=event_method)

    async def settle(self) -> None:
        while self._in_hand:
            await asyncio.wait(self._in_hand)

    async def close(self) -> None:
        """Discord sends nothing twice, so what has arrived gets a moment to reach the desk."""
        if self._in_hand and self.servers.admitted.is_set():
            await asyncio.wait(self._in_hand, timeout=PARTING_SECONDS)
        self.outgoing.close()
        await super().close()
        for handler in self._in_hand:
            handler.cancel()
        await self.settle()

    async def _handle(self, work: Coroutine[Any, Any, None]) -> None:
        handler = asyncio.current_task()
        assert handler is not None
        self._in_hand.add(handler)
        try:
            await work
        finally:
            self._in_hand.discard(handler)

    async def _admit(self) -> None:
        try:
            await self.servers.admit()
        except Exception as error:
            if not self.started.done():
                self.started.set_exception(error)
            elif isinstance(error, StartupError):  # an invitation to one more server must not stop Moim
                log.error("discord_server_not_admitted", problem=str(error))
            else:
                raise
        if not self.started.done():
            self.started.set_result(None)

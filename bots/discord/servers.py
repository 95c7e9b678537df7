"""Which servers Moim serves, and the way from a neutral id to Discord's object."""

import asyncio
from collections.abc import Collection
from contextlib import suppress

import discord

from agent.chat.events import Arrival, Place
from agent.chat.platform import Desk
from agent.errors import PlatformRefusal, Temporary

ARRIVAL_SECONDS = 10  # a server that takes longer is in an outage, and is served when it returns

Channel = discord.abc.GuildChannel | discord.Thread


def workspace_of(guild_id: int | str) -> str:
    return f"discord:{guild_id}"


def _front_room(guild: discord.Guild) -> discord.TextChannel | None:
    """Where Discord itself greets newcomers, or else the first channel in which everyone may talk."""
    open_to_all = (one for one in guild.text_channels if one.permissions_for(guild.default_role).send_messages)
    rooms = filter(None, (guild.system_channel, *open_to_all))
    return next((one for one in rooms if one.permissions_for(guild.me).send_messages), None)


class Servers:
    def __init__(self, client: discord.Client, desk: Desk, guild_ids: Collection[str]) -> None:
        self._client = client
        self._desk = desk
        self._listed = [workspace_of(guild_id) for guild_id in guild_ids]
        self._present: list[str] = []
        self._workspaces: frozenset[str] = frozenset()
        self._admitting = asyncio.Lock()
        self.admitted = asyncio.Event()

    async def admit(self) -> None:
        """READY names every server at once, and their details follow one by one."""
        async with self._admitting:
            self._present = [workspace_of(guild.id) for guild in self._client.guilds]
            self._workspaces = await self._desk.admit(self._present, self._listed, "DISCORD_GUILD_IDS")
        with suppress(TimeoutError):
            while any(guild.unavailable for guild in self._served()):
                await self._client.wait_for("guild_available", timeout=ARRIVAL_SECONDS)
        self.admitted.set()
        for guild in self._served():
            if not guild.unavailable and guild.me.joined_at and (channel := _front_room(guild)):
                place, at = Place(workspace_of(guild.id), str(channel.id)), guild.me.joined_at.timestamp()
                await self._desk.arrive(Arrival(place, at, locale=str(guild.preferred_locale), is_whole_workspace=True))

    def is_new(self, guild: discord.Guild) -> bool:
        return self.admitted.is_set() and workspace_of(guild.id) not in self._present

    async def served(self) -> list[discord.Guild]:
        """Oldest first, so that a person's first server is the same after a restart."""
        await self.admitted.wait()
        async with self._admitting:  # the first event from a server can overtake the verdict on it
            return sorted(self._served(), key=lambda guild: guild.id)

    def _served(self) -> list[discord.Guild]:
        return [guild for guild in self._client.guilds if workspace_of(guild.id) in self._workspaces]

    def guild(self, workspace: str) -> discord.Guild:
        guild = next((guild for guild in self._served() if workspace_of(guild.id) == workspace), None)
        if not self.admitted.is_set() or (guild and guild.unavailable):
            raise Temporary(f"{workspace} is not available yet")
        if guild is None:
            raise PlatformRefusal(f"Moim does not serve {workspace}")
        return guild

    async def channel(self, workspace: str, channel_id: int | str) -> Channel:
        """An archived thread is not in the cache, so it is fetched."""
        guild = self.guild(workspace)
        return guild.get_channel_or_thread(int(channel_id)) or await guild.fetch_channel(int(channel_id))

    async def thread(self, workspace: str, thread_id: str) -> discord.Thread | None:
        """None until the thread exists."""
        with suppress(discord.NotFound):
            if thread_id and isinstance(channel := await self.channel(workspace, thread_id), discord.Thread):
                return channel
        return None

"""Who is who. With the Server Members intent discord.py's cache follows every change; without it Moim has to ask."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress

import discord
from discord.http import Route

from agent.chat.events import Person, Place
from agent.chat.platform import ADMINS
from bots.discord.servers import Servers

RECENT_SECONDS = 60
REMEMBERED_MEMBERS = 10_000
MEMBER_LIST_SECONDS = 5
SEARCH_RESULTS = 100
SIGHTINGS_CHECKED = 200  # the latest, since each may cost a request


class Directory:
    def __init__(self, client: discord.Client, servers: Servers) -> None:
        self._client = client
        self._servers = servers
        self._seen: dict[tuple[int, int], tuple[discord.Member, float]] = {}  # by server and user, oldest first
        self._acting: dict[tuple[int, int], discord.Member] = {}
        self._locales: dict[int, str] = {}
        self._listed: dict[int, discord.Guild] = {}
        self._indexes: dict[int, dict[int, str]] = {}  # by server and member: the text that a search looks through

    def renamed(self, user_id: int) -> None:
        """Someone has joined a server, or may go by another name."""
        for guild in self._listed.values():
            if member := guild.get_member(user_id):
                self._indexes[guild.id][user_id] = _searchable(member)

    def remember(self, *people: discord.User | discord.Member) -> None:
        for member in people:
            if isinstance(member, discord.Member):
                key = member.guild.id, member.id
                self._seen.pop(key, None)
                self._seen[key] = member, time.monotonic()
        while len(self._seen) > REMEMBERED_MEMBERS:
            del self._seen[next(iter(self._seen))]

    @contextmanager
    def acting(self, interaction: discord.Interaction) -> Iterator[None]:
        """An interaction carries its member's roles, which count as fresh while it is being answered."""
        user = interaction.user
        key = interaction.guild_id or 0, user.id
        self._locales[user.id] = interaction.locale.value
        self.remember(user)
        if isinstance(user, discord.Member):
            self._acting[key] = user
        try:
            yield
        finally:
            self._acting.pop(key, None)

    async def homes(self, user_id: int) -> list[discord.Guild]:
        """The served servers that someone is in."""
        guilds = await self._servers.served()
        members = await asyncio.gather(*(self._member(guild, user_id) for guild in guilds))
        return [guild for guild, member in zip(guilds, members, strict=True) if member]

    async def person(self, workspace: str, person: str, fresh: bool) -> Person | None:
        member = await self._member(self._servers.guild(workspace), person, fresh)
        return self._person(member) if member else None

    async def groups_of(self, workspace: str, person: str, among: Collection[str]) -> set[str]:
        member = await self._member(self._servers.guild(workspace), person, fresh=True) if among else None
        return {group for group in among if member and _belongs(member, group)}

    async def search(self, workspace: str, name: str) -> list[Person]:
        guild = self._servers.guild(workspace)
        query = name.strip().removeprefix("@").casefold()
        if not query:
            return []
        await self._list_members(guild)
        if not guild.chunked:  # finds only the start of a name, but finds people who have never spoken
            route = Route("GET", "/guilds/{guild_id}/members/search", guild_id=guild.id)
            found = await self._client.http.request(route, params={"query": query[:100], "limit": SEARCH_RESULTS})
            self.remember(*(discord.Member(data=data, guild=guild, state=guild._state) for data in found))
            return await self._known(guild, guild.members, lambda member: query in _searchable(member))
        hits = (guild.get_member(member) for member, text in self._indexes[guild.id].items() if query in text)
        return [self._person(member) for member in hits if member]

    async def members(self, workspace: str, group: str) -> list[Person]:
        guild = self._servers.guild(workspace)
        await self._list_members(guild)
        if group == ADMINS and guild.owner_id:
            await self._member(guild, guild.owner_id)  # the one admin who can be found without the intent
        roles = {role.id for role in guild.roles if _confers(role, group)}
        likely: Iterable[discord.Member] = guild.members
        if guild.id not in roles:  # that of @everyone
            likely = (one for one in likely if not roles.isdisjoint(one._roles) or one.id == guild.owner_id)
        return await self._known(guild, likely, lambda member: _belongs(member, group))

    async def audience(self, place: Place, among: Collection[str]) -> set[str]:
        if place.person:
            return {place.person} & set(among)
        channel = await self._servers.channel(place.workspace, place.channel)
        thread = await self._servers.thread(place.workspace, place.thread)

        async def is_reached(person: str) -> bool:
            member = await self._member(channel.guild, person)
            if member is None or not channel.permissions_for(member).view_channel:
                return False
            try:
                return not (thread and thread.is_private()) or bool(await thread.fetch_member(member.id))
            except discord.NotFound:
                return False

        verdicts = await asyncio.gather(*map(is_reached, among))
        return {person for person, reached in zip(among, verdicts, strict=True) if reached}

    async def _member(self, guild: discord.Guild, person: int | str, fresh: bool = False) -> discord.Member | None:
        if not str(person).isdecimal() or int(person).bit_length() > 63:
            return None  # anyone can type something that looks like a mention
        key = guild.id, int(person)
        if key in self._acting:
            return self._acting[key]
        if not fresh:
            if (cached := guild.get_member(int(person))) or guild.chunked:
                return cached
            if key in self._seen and time.monotonic() - self._seen[key][1] < RECENT_SECONDS:
                return self._seen[key][0]
        try:
            member = await guild.fetch_member(int(person))
        except discord.NotFound:
            self._seen.pop(key, None)
            return None
        self.remember(member)
        return member

    async def _list_members(self, guild: discord.Guild) -> None:
        """Fill the cache on first need, and once: Discord rations the request. A new session brings a new `guild`."""
        if self._listed.get(guild.id) is not guild:
            if self._client.intents.members and not guild.chunked:
                with suppress(TimeoutError):
                    await asyncio.wait_for(guild.chunk(), MEMBER_LIST_SECONDS)
            self._listed[guild.id], self._indexes[guild.id] = guild, {}
        if guild.chunked and len(self._indexes[guild.id]) < len(guild.members):  # the list may have come late
            self._indexes[guild.id] = {member.id: _searchable(member) for member in guild.members}

    async def _known(
        self, guild: discord.Guild, cached: Iterable[discord.Member], fits: Callable[[discord.Member], bool]
    ) -> list[Person]:
        """Those who fit among these and the seen. An old sighting is checked again."""
        sightings = () if guild.chunked else self._seen.values()
        seen = [member for member, _ in sightings if member.guild.id == guild.id and fits(member)]
        candidates = sorted({member.id for member in (*filter(fits, cached), *seen[-SIGHTINGS_CHECKED:])})
        current = await asyncio.gather(*(self._member(guild, candidate) for candidate in candidates))
        return [self._person(member) for member in current if member and fits(member)]

    def _person(self, member: discord.Member) -> Person:
        return Person(
            id=str(member.id),
            name=member.display_name,
            aliases=tuple(name for name in _names(member) if name != member.display_name),
            locale=self._locales.get(member.id, ""),
            standing="bot" if member.bot else "member",
            is_admin=_belongs(member, ADMINS),
        )


def _names(member: discord.Member) -> list[str]:
    return list(dict.fromkeys(filter(None, (member.name, member.global_name, member.nick))))


def _searchable(member: discord.Member) -> str:
    return "\n".join(_names(member)).casefold()


def _confers(role: discord.Role, group: str) -> bool:
    return role.permissions.manage_guild or role.permissions.administrator if group == ADMINS else str(role.id) == group


def _belongs(member: discord.Member, group: str) -> bool:
    if group == ADMINS:
        return member.guild_permissions.manage_guild  # the owner and administrators have every permission
    return any(str(role.id) == group for role in member.roles)

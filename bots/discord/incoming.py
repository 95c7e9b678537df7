"""Discord's messages as neutral ones, live and from history."""

import asyncio
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from weakref import WeakValueDictionary

import discord

from agent.chat.events import Attachment, Message, Place
from agent.chat.platform import Desk
from agent.clock import Clock
from agent.errors import PlatformRefusal, Temporary
from agent.retry import set_aside_if_broken, with_retries
from bots.discord.directory import Directory
from bots.discord.errors import require, translated
from bots.discord.servers import Servers, workspace_of

CONTENT_INTENT = "Message Content Intent"
CATCH_UP_DEPTH = 200

_SPOKEN = (discord.MessageType.default, discord.MessageType.reply)


def neutral_text(text: str) -> str:
    return re.sub(r"<@!(\d+)>", r"<@\1>", text)


class Incoming:
    def __init__(self, client: discord.Client, desk: Desk, servers: Servers, directory: Directory) -> None:
        self._client = client
        self._desk = desk
        self._servers = servers
        self._directory = directory
        self._queues: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def receive(self, message: discord.Message, only_if_addressed: bool = False) -> None:
        if message.type not in _SPOKEN or message.author == self._client.user:
            return
        # Each event is a task of its own. They start in order, and a lock lets them through in that order.
        async with self._queues.setdefault(message.channel.id, asyncio.Lock()):
            guild_id = message.guild.id if message.guild else None
            locate = partial(self.locate, guild_id, message.channel.id, message.author.id, str(message.id))
            if located := await with_retries(Clock(), locate):  # Discord will not send it again
                place, homes = located
                self._directory.remember(message.author, *message.mentions)
                neutral = replace(self._neutral(message, place), homes=homes)
                if neutral.addressed or not only_if_addressed:
                    await self._desk.receive(neutral)

    async def catch_up(self, since: float, dms: Collection[str]) -> None:
        """Only a resumed session is sent what it missed. Each channel's last id tells whether to read it."""
        after, guilds = discord.utils.time_snowflake(datetime.fromtimestamp(since, UTC)), await self._servers.served()
        channels: list[discord.abc.Messageable] = [self._client.get_partial_messageable(int(one)) for one in dms]
        for guild in guilds:
            places: list[discord.TextChannel | discord.Thread] = [*guild.text_channels, *guild.threads]
            # A request that is refused counts towards a ban.
            readable = (one for one in places if one.permissions_for(guild.me).read_message_history)
            channels += [one for one in readable if (one.last_message_id or 0) > after]
        for channel in channels:
            with suppress(PlatformRefusal):
                for message in await with_retries(Clock(), partial(_latest, channel)):
                    if message.id > after:
                        with set_aside_if_broken():
                            await self.receive(message, only_if_addressed=True)
        if any(guild.unavailable for guild in guilds):
            raise Temporary("a server is not available yet")

    async def retract(self, channel_id: int, message_ids: Iterable[int]) -> None:
        async with self._queues.setdefault(channel_id, asyncio.Lock()):
            await self._desk.retract([str(one) for one in message_ids])

    @translated()
    async def locate(
        self, guild_id: int | None, channel_id: int, user_id: int, thread: str
    ) -> tuple[Place, Mapping[str, str]] | None:
        """An event's place and homes, or None where Moim does not serve. `thread` applies at the top of a channel."""
        if guild_id is None:
            homes = {workspace_of(guild.id): guild.name for guild in await self._directory.homes(user_id)}
            if not homes:
                return None
            return Place(next(iter(homes)), str(channel_id), person=str(user_id)), homes if len(homes) > 1 else {}
        if all(guild.id != guild_id for guild in await self._servers.served()):
            return None
        workspace = workspace_of(guild_id)
        channel = await self._servers.channel(workspace, channel_id)
        if isinstance(channel, discord.Thread):
            return Place(workspace, str(channel.parent_id), str(channel.id)), {}
        return Place(workspace, str(channel.id), thread), {}

    async def history(self, message: Message, limit: int) -> list[Message]:
        place, before = message.place, discord.Object(message.id)
        if place.person:
            direct = self._client.get_partial_messageable(int(place.channel))
            earlier = [found async for found in direct.history(limit=limit, before=before)][::-1]
        elif place.thread != message.id and (thread := await self._servers.thread(place.workspace, place.thread)):
            require(thread, "read_message_history")  # without it Discord answers with an empty list
            earlier = await _thread_history(thread, before, limit)
        else:
            return []
        return [self._neutral(found, place) for found in earlier if found.type in _SPOKEN]

    def _neutral(self, message: discord.Message, place: Place) -> Message:
        me, author = self._client.user, message.author
        assert me is not None
        # Discord offers the bot's role, which has the same name, beside the bot itself.
        role = message.guild.self_role if message.guild else None
        own_mention = re.compile(rf"(?:<@{me.id}>|<@&{role.id if role else me.id}>) ?")
        text, mentions = own_mention.subn("", neutral_text(message.content))
        if author.bot:
            text = "\n".join(filter(None, (text, *map(_embed_text, message.embeds))))
        replied_to = message.reference.resolved if message.reference else None
        starts_thread = place.thread == str(message.id)
        is_blank = not (message.content or message.attachments or message.embeds or message.stickers)
        return Message(
            place=place,
            author=str(author.id),
            id=str(message.id),
            text=text.strip(),
            at=message.created_at.timestamp(),
            addressed=bool(place.person or mentions) or me in message.mentions or role in message.role_mentions,
            replies_to_other=isinstance(replied_to, discord.Message) and replied_to.author not in (me, author),
            quoted=replied_to.content if isinstance(replied_to, discord.Message) and starts_thread else "",
            bot_name=author.display_name if author.bot or message.webhook_id else "",
            attachments=tuple(Attachment(file.filename, file.size, file.url) for file in message.attachments),
            hidden_by=CONTENT_INTENT if is_blank and not (place.person or self._client.intents.message_content) else "",
        )


@translated()
async def _latest(channel: discord.abc.Messageable) -> list[discord.Message]:
    return [found async for found in channel.history(limit=CATCH_UP_DEPTH)][::-1]


async def _thread_history(thread: discord.Thread, before: discord.Object, limit: int) -> list[discord.Message]:
    latest = [found async for found in thread.history(limit=limit, before=before) if found.id != thread.id]
    # A forum post holds its first message. Other threads hang from one in the parent channel, or from none.
    holder = thread.parent if isinstance(thread.parent, discord.TextChannel) else thread
    with suppress(discord.NotFound):
        return [await holder.fetch_message(thread.id), *reversed(latest[: limit - 1])]
    return latest[::-1]


def _embed_text(embed: discord.Embed) -> str:
    fields = (f"{field.name}: {field.value}" for field in embed.fields)
    return "\n".join(filter(None, (embed.title, embed.description, *fields, embed.footer.text)))

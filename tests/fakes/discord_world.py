"""The stand-in's servers, people, channels and messages, and their payloads."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from discord import Permissions

from tests.fakes import discord_rules as rules

EPOCH_MS = 1_420_070_400_000
TEXT, DM, VOICE, PUBLIC_THREAD, PRIVATE_THREAD, FORUM = 0, 1, 2, 11, 12, 15
DEFAULT, REPLY, COMMAND_RESPONSE = 0, 19, 20
LONG_AGO = "2020-01-01T00:00:00+00:00"

# Those that the invite link asks for. Everyone else gets none by default, so Moim can lean on no others.
BOT_PERMISSIONS = (
    *("view_channel", "send_messages", "send_messages_in_threads", "create_public_threads"),
    *("embed_links", "attach_files", "read_message_history", "create_events"),
)


def bits(*permissions):
    return Permissions(**dict.fromkeys(permissions, True)).value


@dataclass(eq=False)
class User:
    id: str
    username: str
    global_name: str | None = None
    bot: bool = False
    locale: str = "en-US"
    takes_dms: bool = True

    def payload(self):
        names = {"username": self.username, "global_name": self.global_name}
        return {"id": self.id, **names, "discriminator": "0", "avatar": None, "bot": self.bot}


@dataclass(eq=False)
class Role:
    id: str
    name: str
    permissions: int = 0
    bot: User | None = None

    def payload(self):
        tags = {"tags": {"bot_id": self.bot.id}, "managed": True} if self.bot else {}
        return {"id": self.id, "name": self.name, "permissions": str(self.permissions), "position": 1, **tags}


@dataclass(eq=False)
class Guild:
    id: str
    name: str
    owner: User
    roles: dict = field(default_factory=dict)  # by name
    members: dict = field(default_factory=dict)  # user → their roles
    nicks: dict = field(default_factory=dict)
    channels: dict = field(default_factory=dict)  # by name; no threads
    settings: dict = field(default_factory=dict)  # such as preferred_locale, and the bot's own joined_at

    def member_payload(self, user):
        roles = [role.id for role in self.members[user]]
        return {"user": user.payload(), "roles": roles, "nick": self.nicks.get(user), "joined_at": LONG_AGO, "flags": 0}

    def permissions(self, user):
        value = self.roles["@everyone"].permissions
        for role in self.members[user]:
            value |= role.permissions
        return Permissions.all() if user is self.owner or Permissions(value).administrator else Permissions(value)


@dataclass(eq=False)
class Channel:
    id: str
    type: int
    name: str = ""
    guild: Guild | None = None
    parent: "Channel | None" = None
    only: set | None = None  # the users in a private channel, a private thread or a DM
    archived: bool = False
    locked: bool = False
    messages: dict = field(default_factory=dict)  # by id, oldest first

    def permissions(self, user):
        if self.guild is None:
            return Permissions.all()
        granted = self.parent.permissions(user) if self.parent else self.guild.permissions(user)
        is_shut_out = self.only is not None and user not in self.only and not granted.administrator
        return Permissions.none() if is_shut_out else granted

    def payload(self):
        if self.guild is None:
            return {"id": self.id, "type": DM, "recipients": [user.payload() for user in self.only if not user.bot]}
        common = {"id": self.id, "type": self.type, "name": self.name, "guild_id": self.guild.id}
        common["last_message_id"] = next(reversed(self.messages), None)
        if self.parent:
            state = {"archived": self.archived, "locked": self.locked}
            metadata = {**state, "auto_archive_duration": 1440, "archive_timestamp": LONG_AGO}
            counts = {"message_count": len(self.messages), "member_count": 1}
            parentage = {"parent_id": self.parent.id, "owner_id": self.guild.owner.id}
            return {**common, **counts, **parentage, "thread_metadata": metadata}
        view = str(bits("view_channel"))
        overwrites = [{"id": user.id, "type": 1, "allow": view, "deny": "0"} for user in self.only or ()]
        if self.only is not None:
            overwrites.append({"id": self.guild.id, "type": 0, "allow": "0", "deny": view})
        voice = {"bitrate": 64000, "user_limit": 0} if self.type == VOICE else {}
        return {**common, **voice, "position": 0, "permission_overwrites": overwrites}


@dataclass(eq=False)
class Post:
    id: str
    channel: Channel
    author: User
    type: int = DEFAULT
    reply_to: "Post | None" = None
    versions: list = field(default_factory=list)  # the body after each write
    files: dict = field(default_factory=dict)
    mentions: list = field(default_factory=list)  # users
    role_mentions: list = field(default_factory=list)
    pinged: set = field(default_factory=set)  # users, roles or "everyone", by any version
    cdn: str = ""

    @property
    def body(self):
        return self.versions[-1]

    @property
    def content(self):
        return self.body["content"]

    @property
    def embeds(self):
        """Those that a reader sees."""
        return [] if self.body["flags"] & rules.SUPPRESS_EMBEDS else self.body["embeds"]

    def is_readable(self, bot):
        """Without the Message Content intent."""
        is_pinged_reply = self.reply_to and self.reply_to.type != COMMAND_RESPONSE and bot in self.mentions
        is_named = bot.id in rules.mentioned(self.content, None)[0]
        return self.channel.guild is None or self.author is bot or is_named or is_pinged_reply

    def payload(self, bot, reads_content):
        sent_at = datetime.fromtimestamp(((int(self.id) >> 22) + EPOCH_MS) / 1000, UTC)
        payload = {
            "id": self.id,
            "channel_id": self.channel.id,
            "type": self.type,
            "author": self.author.payload(),
            "timestamp": sent_at.isoformat(),
            "mentions": [user.payload() for user in self.mentions],
            "mention_roles": [role.id for role in self.role_mentions],
            "attachments": [
                {
                    "id": self.id,
                    "filename": name,
                    "size": len(data),
                    "url": f"{self.cdn}/{self.id}/{at}",
                    "proxy_url": "",
                }
                for at, (name, data) in enumerate(self.files.items())
            ],
            **self.body,
        }
        if not reads_content and not self.is_readable(bot):
            payload |= {"content": "", "embeds": [], "attachments": [], "components": []}
        if self.reply_to:
            payload["message_reference"] = {"message_id": self.reply_to.id, "channel_id": self.channel.id}
            payload["referenced_message"] = self.reply_to.payload(bot, reads_content)
        return payload

    def event(self, bot, reads_content):
        """Only the gateway says which server a message is in, and who its people are there."""
        payload, guild = self.payload(bot, reads_content), self.channel.guild
        if guild is None:
            return payload
        for mention, user in zip(payload["mentions"], self.mentions, strict=True):
            mention["member"] = guild.member_payload(user)
        if self.author in guild.members:
            return {**payload, "guild_id": guild.id, "member": guild.member_payload(self.author)}
        return {**payload, "guild_id": guild.id, "webhook_id": self.author.id}


class World:
    def __init__(self, clock):
        self.clock = clock
        self.cdn = ""
        self._last_id = 0
        self.users, self.guilds, self.channels = {}, {}, {}  # by id
        self.bot = self.add_user("Moim", bot=True)

    def snowflake(self):
        self._last_id = max(self._last_id + 1, (int(self.clock.now() * 1000) - EPOCH_MS) << 22)
        return str(self._last_id)

    def add_user(self, username, global_name=None, bot=False):
        user = User(self.snowflake(), username, global_name, bot)
        self.users[user.id] = user
        return user

    def add_guild(self, name, owner):
        guild = Guild(self.snowflake(), name, owner)
        guild.roles["@everyone"] = Role(guild.id, "@everyone", bits("view_channel"))
        guild.roles["Moim"] = Role(self.snowflake(), "Moim", bits(*BOT_PERMISSIONS), self.bot)
        guild.members = {owner: [], self.bot: [guild.roles["Moim"]]}
        self.guilds[guild.id] = guild
        return guild

    def add_role(self, guild, name, *permissions):
        guild.roles[name] = Role(self.snowflake(), name, bits(*permissions))
        return guild.roles[name]

    def add_channel(self, guild, name, kind=TEXT, only=None):
        channel = Channel(self.snowflake(), kind, name, guild, only=only)
        self.channels[channel.id] = guild.channels[name] = channel
        return channel

    def dm(self, user):
        for channel in self.channels.values():
            if channel.type == DM and user in channel.only:
                return channel
        channel = Channel(self.snowflake(), DM, only={user, self.bot})
        self.channels[channel.id] = channel
        return channel

    def write(self, post, body):
        """Apply a create or an edit, whose mentions are parsed afresh."""
        blank = {"content": "", "embeds": [], "components": [], "flags": 0}
        before = post.body if post.versions else blank
        post.versions.append({key: body.get(key, before[key]) or blank[key] for key in blank})
        post.body["content"] = post.content.strip()
        guild, allowed = post.channel.guild, body.get("allowed_mentions")
        users, roles, everyone = rules.mentioned(post.content, allowed)
        if post.reply_to and (allowed is None or allowed.get("replied_user")):
            users.append(post.reply_to.author.id)
        present = guild.members if guild else post.channel.only
        post.mentions = [user for user in map(self.users.get, sorted(set(users))) if user in present]
        post.role_mentions = [role for role in guild.roles.values() if role.id in roles] if guild else []
        post.pinged |= {*post.mentions, *post.role_mentions, *(["everyone"] if everyone else [])}

    def guild_payload(self, guild):
        """Without presences, the only member that comes with a server is the bot."""
        threads = [c for c in self.channels.values() if c.parent and c.guild is guild and not c.archived]
        return {
            "id": guild.id,
            "name": guild.name,
            "owner_id": guild.owner.id,
            "member_count": len(guild.members),
            "roles": [role.payload() for role in guild.roles.values()],
            "members": [guild.member_payload(self.bot) | {"joined_at": guild.settings.get("joined_at", LONG_AGO)}],
            "preferred_locale": guild.settings.get("preferred_locale", "en-US"),
            "system_channel_id": getattr(guild.channels.get(guild.settings.get("system_channel")), "id", None),
            "channels": [channel.payload() for channel in guild.channels.values()],
            "threads": [thread.payload() for thread in threads if thread.permissions(self.bot).view_channel],
        }

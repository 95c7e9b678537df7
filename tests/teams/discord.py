"""The team on Discord."""

import asyncio
import re
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from tests.fakes import discord_interactions as kinds
from tests.fakes import discord_rules as rules
from tests.fakes.discord import TOKEN, FakeDiscord
from tests.fakes.discord_world import Role, User
from tests.teams import CAST, CHANNELS, OpenForm, Shown

READERS_ZONE = ZoneInfo("Asia/Seoul")
SLOW_SECONDS = 1.5  # an acknowledgement that took longer is a deferral, and a reply may follow
FOLLOW_UP_SECONDS = 10

_MARKUP = re.compile(
    rf"(?P<code>{rules.CODE})|\\(?P<escaped>[^\w\s]|_)|<(?P<link>https?://[^\s>]+)>"
    r"|<(?P<sigil>@[!&]?|#)(?P<id>\d+)>|<t:(?P<time>\d+):(?P<style>\w)>|^-# ",
    re.DOTALL | re.MULTILINE,
)


class DiscordTeam:
    """Everyone is in every server of `guilds`. A channel of any but the first is named "Server/channel"."""

    name = "discord"

    def __init__(self, clock, *, guilds=("Acme",), **intents):
        self.fake = FakeDiscord(clock, **intents)
        self.world = self.fake.world
        self.users = {m.handle: self.world.add_user(m.handle, m.name, m.standing == "bot") for m in CAST.values()}
        self.guilds = {}
        for name in guilds:
            self.add_guild(name)

    async def __aenter__(self):
        await self.fake.__aenter__()
        addresses = {"DISCORD_API_URL": self.fake.api_url, "DISCORD_GATEWAY_URL": self.fake.gateway.url}
        self.environment = {"DISCORD_TOKEN": TOKEN, **addresses}
        return self

    async def __aexit__(self, *error):
        await self.fake.__aexit__(*error)

    @property
    def guild(self):
        return next(iter(self.guilds.values()))

    @property
    def workspace(self):
        return f"discord:{self.guild.id}"

    def add_guild(self, name, handles=tuple(CAST), **settings):
        """A connected Moim hears that it has joined. Dana owns the server."""
        guild = self.guilds[name] = self.world.add_guild(name, self.users["dana"])
        managers = self.world.add_role(guild, "managers", "manage_guild")
        for group in sorted({group for member in CAST.values() for group in member.groups}):
            self.world.add_role(guild, group)
        for handle in handles:
            roles = [guild.roles[group] for group in CAST[handle].groups]
            guild.members[self.users[handle]] = roles + [managers] * CAST[handle].admin
        for channel, people in CHANNELS.items():
            only = None if set(people) == set(CAST) else {self.world.bot, *(self.users[handle] for handle in people)}
            self.world.add_channel(guild, channel, only=only)
        guild.settings = settings
        self.fake.announce(guild)
        return guild

    def find_channel(self, channel):
        server, _, name = channel.rpartition("/")
        return (self.guilds[server] if server else self.guild).channels[name]

    def id(self, handle_or_group):
        return (self.users.get(handle_or_group) or self.guild.roles[handle_or_group]).id

    def mention(self, handle_or_group):
        return f"<@{'' if handle_or_group in self.users else '&'}{self.id(handle_or_group)}>"

    def channel_mention(self, channel):
        return f"<#{self.find_channel(channel).id}>"

    def set_admin(self, handle, is_admin):
        guild, user = self.guild, self.users[handle]
        managers = guild.roles["managers"]
        self.fake.set_roles(guild, user, {*guild.members[user]} - {managers} | ({managers} if is_admin else set()))
        if user is guild.owner and not is_admin:
            guild.owner = self.world.add_user("founder")
            guild.members[guild.owner] = []
            joined = {**guild.member_payload(guild.owner), "guild_id": guild.id}
            self.fake.gateway.dispatch("GUILD_MEMBER_ADD", joined, "members")
            self.fake.announce(guild, "GUILD_UPDATE")

    def leave_group(self, handle, group):
        user = self.users[handle]
        self.fake.set_roles(self.guild, user, {*self.guild.members[user]} - {self.guild.roles[group]})

    async def delete(self, message):
        self.fake.delete(self._starter(message))
        await self.fake.gateway.flush()

    def close_dms(self, who):
        self.users[who].takes_dms = False

    def refuse_uploads(self):
        self.fake.refuses_uploads = True  # in DMs too
        self.fake.revoke(self.guild, "attach_files")

    def drop_after_next_post(self):
        self.fake.drops_next_post = True

    async def connected(self):
        await self.fake.gateway.connected()

    async def quiet(self):
        await self.fake.gateway.flush()
        await self.fake.quiet()

    async def say(self, who, text, *, thread=None, channel="general", mention=True, files=None):
        if thread and thread not in self.world.channels:
            self.fake.start_thread(self._starter(thread).channel, "A thread", starter_id=thread)
        where = self.world.channels[thread] if thread else self.find_channel(channel)
        content = f"<@{self.world.bot.id}> {text}" if mention else text
        post = self.fake.post(self.users[who], where, {"content": content}, files=files)
        await self.fake.gateway.flush()
        return thread or post.id

    async def dm(self, who, text):
        self.fake.post(self.users[who], self.world.dm(self.users[who]), {"content": text})
        await self.fake.gateway.flush()

    async def command(self, who, line, *, channel="general"):
        """With no `channel`, in the person's DM."""
        return await self._act(kinds.COMMAND, who, self._where(who, channel), self.command_data(line))

    async def suggestions(self, who, line, *, channel="general"):
        """The completions offered for the last option of `line`."""
        data = self.command_data(line)
        data["options"][0]["options"][-1]["focused"] = True
        return await self._act(kinds.AUTOCOMPLETE, who, self._where(who, channel), data)

    async def act_on(self, who, message, name):
        post, command = self._starter(message), self.fake.interactions.commands[name]
        assert command["type"] == rules.MESSAGE_COMMAND
        resolved = {"messages": {post.id: post.payload(self.world.bot, True)}}
        data = {"id": command["id"], "name": name, "type": command["type"], "target_id": post.id, "resolved": resolved}
        return await self._act(kinds.COMMAND, who, post.channel, data)

    def latest(self, thread):
        """The id of anyone's last message in a thread."""
        return next(reversed(self.world.channels[thread].messages))

    async def click(self, who, shown, label):
        post, control = shown.buttons[label]
        data = {"component_type": rules.BUTTON, "custom_id": control}
        return await self._act(kinds.COMPONENT, who, post.channel, data, post)

    async def pick(self, who, shown, value):
        post, control = shown.choices[value]
        data = {"component_type": rules.SELECT, "custom_id": control, "values": [value]}
        return await self._act(kinds.COMPONENT, who, post.channel, data, post)

    async def submit(self, who, form, **changes):
        assert changes.keys() <= form.values.keys(), f"the form has only {list(form.values)}"
        modal, values, labels = form.origin.response["data"], form.values | changes, []
        for field in (label["component"] for label in modal["components"]):
            value = values[field["custom_id"]]
            assert value or not field["required"], f"Discord does not send a form without {field['custom_id']}"
            entered = {"values": list(map(self.id, value))} if field["type"] == rules.USER_SELECT else {"value": value}
            component = {"type": field["type"], "custom_id": field["custom_id"], **entered}
            labels.append({"type": rules.LABEL, "component": component})
        data = {"custom_id": modal["custom_id"], "components": labels}
        return await self._act(kinds.MODAL_SUBMIT, who, form.origin.channel, data, form.origin.message)

    def thread(self, thread):
        """Where Moim could make no thread, its replies to the message."""
        if thread in self.world.channels:
            return self._moims(self.world.channels[thread].messages.values())
        starter = self._starter(thread)
        return self._moims(post for post in starter.channel.messages.values() if post.reply_to is starter)

    def channel(self, channel="general"):
        return self._moims(self.find_channel(channel).messages.values())

    def dms(self, who):
        return self._moims(self.world.dm(self.users[who]).messages.values())

    def command_data(self, line):
        """Words fill the synced command's options in order, and its last option takes the rest.

        An optional channel has a slot of its own, which a channel's mention fills from either end of the line. So has
        a person who comes first. They stand in place of the next option, if others follow it.
        """
        root, _, rest = line.removeprefix("/").partition(" ")
        command = self.fake.interactions.commands[root]
        name, _, rest = (rest.strip() or command["options"][0]["name"]).partition(" ")  # the first in Discord's list
        subcommands = {subcommand["name"]: subcommand for subcommand in command["options"]}
        assert name in subcommands, f"Discord offers only {list(subcommands)} after /{root}"
        declared, options = list(subcommands[name].get("options", ())), []
        for option in [o for o in declared if o["type"] == rules.CHANNEL_OPTION and not o["required"]]:
            declared.remove(option)
            if found := re.search(r"^<#\d+>|<#\d+>$", rest):
                options.append(self._option(option, found[0]))
                rest = (rest[: found.start()] + rest[found.end() :]).strip()
        if declared and declared[0]["type"] == rules.MENTIONABLE:
            person = declared.pop(0)
            if found := re.match(r"<@&?\d+>", rest):
                options.append(self._option(person, found[0]))
                rest = rest[found.end() :].strip()
                declared = declared[len(declared) > 1 :]
        words = rest.split(maxsplit=max(len(declared) - 1, 0))
        assert sum(option["required"] for option in declared) <= len(words) <= len(declared), f"cannot type {line}"
        options += [self._option(option, word) for option, word in zip(declared, words, strict=False)]
        ids = {option["value"] for option in options if option["type"] == rules.MENTIONABLE}
        resolved = {
            "users": {user.id: user.payload() for user in self.users.values() if user.id in ids},
            "roles": {role.id: role.payload() for role in self.guild.roles.values() if role.id in ids},
        }
        subcommand = {"type": rules.SUBCOMMAND, "name": name, "options": options}
        return {"id": command["id"], "name": root, "type": 1, "options": [subcommand], "resolved": resolved}

    def _option(self, option, word):
        choices = [choice["value"] for choice in option.get("choices", ())]
        assert not choices or word in choices, f"Discord offers only {choices} for {option['name']}"
        if pattern := {rules.MENTIONABLE: r"<@&?(\d+)>", rules.CHANNEL_OPTION: r"<#(\d+)>"}.get(option["type"]):
            assert re.fullmatch(pattern, word), f"Discord takes only a mention for {option['name']}"
            word = word.strip("<@&#>")
        return {"type": option["type"], "name": option["name"], "value": word}

    def _where(self, who, channel):
        return self.find_channel(channel) if channel else self.world.dm(self.users[who])

    def _starter(self, thread):
        return next(channel.messages[thread] for channel in self.world.channels.values() if thread in channel.messages)

    async def _act(self, kind, who, channel, data, message=None):
        interaction = self.fake.interactions.begin(kind, self.users[who], channel, data, message)
        with suppress(TimeoutError):
            await asyncio.wait_for(interaction.responded.wait(), kinds.DEADLINE_SECONDS)
        assert interaction.response, "The application did not respond"
        response, data = interaction.response["type"], interaction.response["data"]
        if response == kinds.MODAL:
            return self._form(interaction)
        if response == kinds.CHOICES:
            return [choice["value"] for choice in data["choices"]]
        if response == kinds.THINKING or (response == kinds.ACKNOWLEDGED and interaction.age > SLOW_SECONDS):
            with suppress(TimeoutError):
                await asyncio.wait_for(interaction.replied.wait(), FOLLOW_UP_SECONDS)
        assert all(post.body["flags"] & rules.EPHEMERAL for post in interaction.replies), "a reply was public"
        return self.shown(interaction.replies[0]) if interaction.replies else None

    def _form(self, interaction):
        modal, values = interaction.response["data"], {}
        for field in (label["component"] for label in modal["components"]):
            people = [self.world.users[str(chosen["id"])].username for chosen in field.get("default_values", ())]
            values[field["custom_id"]] = people if field["type"] == rules.USER_SELECT else field.get("value", "")
        return OpenForm(modal["title"], values, origin=interaction)

    def _moims(self, posts):
        return [self.shown(post) for post in posts if post.author is self.world.bot]

    def shown(self, post):
        embedded = [embed.get(part, "") for embed in post.embeds for part in ("title", "description")]
        unbolded = [re.sub(r"^\*\*(.*?)\*\*", r"\1", text, flags=re.MULTILINE) for text in embedded]
        first = post.versions[0]
        shown = Shown(
            id=post.id,
            text="\n".join(_MARKUP.sub(self._read, text) for text in (post.content, *unbolded) if text.strip("\u200b")),
            files=dict(post.files),
            pinged={p.username if isinstance(p, User) else p.name if isinstance(p, Role) else p for p in post.pinged},
            streamed=len(post.versions) > 1 and not (first["embeds"] or first["components"]),
            unfurls=any(rules.unfurls(version["content"], version["flags"]) for version in post.versions),
        )
        shown.text += "".join(f"\n{embed['footer']['text']}" for embed in post.embeds if "footer" in embed)
        shown.links = dict(re.findall(r"(?<!\\)\[([^]]+)\]\(<(\S+)>\)", "\n".join(embedded)))
        for control in rules.controls(post.body):
            if control["type"] == rules.BUTTON:
                shown.buttons[control["label"]] = post, control["custom_id"]
            else:
                shown.choices |= {option["value"]: (post, control["custom_id"]) for option in control["options"]}
        return shown

    def _read(self, found):
        if found["time"]:
            moment = datetime.fromtimestamp(int(found["time"]), READERS_ZONE)
            return moment.strftime("%a, %b %-d, %Y, %-I:%M %p" if found["style"] == "F" else "%-I:%M %p")
        if found["id"]:
            names = {user.id: user.global_name or user.username for user in self.world.users.values()}
            names |= {named.id: named.name for named in (*self.guild.roles.values(), *self.world.channels.values())}
            return found["sigil"][0] + names.get(found["id"], "unknown")
        return found["code"] or found["escaped"] or found["link"] or ""

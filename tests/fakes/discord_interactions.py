"""The stand-in's slash commands and interactions: one response, in three seconds."""

import asyncio
import secrets
import time
from dataclasses import dataclass, field

from tests.fakes import discord_rules as rules
from tests.fakes.discord_rules import Refused
from tests.fakes.discord_world import COMMAND_RESPONSE, Channel, Post, User

COMMAND, COMPONENT, AUTOCOMPLETE, MODAL_SUBMIT = 2, 3, 4, 5
MESSAGE, THINKING, ACKNOWLEDGED, CHOICES, MODAL = 4, 5, 6, 8, 9
DEADLINE_SECONDS = 3
TOKEN_SECONDS = 15 * 60

_RESPONSES = {
    COMMAND: (MESSAGE, THINKING, MODAL),
    COMPONENT: (MESSAGE, THINKING, ACKNOWLEDGED, MODAL),
    AUTOCOMPLETE: (CHOICES,),
    MODAL_SUBMIT: (MESSAGE, THINKING, ACKNOWLEDGED),
}


@dataclass(eq=False)
class Interaction:
    id: str
    type: int
    user: User
    channel: Channel
    message: Post | None
    token: str = field(default_factory=lambda: secrets.token_hex(16))
    began: float = field(default_factory=time.monotonic)
    response: dict | None = None
    replies: list = field(default_factory=list)  # posts: the response, if it is a message, and the follow-ups
    responded: asyncio.Event = field(default_factory=asyncio.Event)
    replied: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def age(self):
        return time.monotonic() - self.began


class Interactions:
    def __init__(self, world, gateway):
        self.world, self.gateway = world, gateway
        self.commands = {}  # by name
        self.command_writes = 0
        self.all = {}  # by token

    def begin(self, kind, user, channel, data, message=None):
        interaction = Interaction(self.world.snowflake(), kind, user, channel, message)
        self.all[interaction.token] = interaction
        event = {
            "id": interaction.id,
            "application_id": self.world.bot.id,
            "type": kind,
            "token": interaction.token,
            "version": 1,
            "data": data,
            "channel": channel.payload(),
            "locale": user.locale,
            "attachment_size_limit": 10 << 20,
        }
        if guild := channel.guild:
            member = {**guild.member_payload(user), "permissions": str(channel.permissions(user).value)}
            event |= {"guild_id": guild.id, "member": member}
        else:
            event["user"] = user.payload()
        if message:
            event["message"] = message.payload(self.world.bot, True)
        self.gateway.dispatch("INTERACTION_CREATE", event)
        return interaction

    def list_commands(self, call, application):
        is_localized = call.query.get("with_localizations") == "true"
        return [_as_stored(command, is_localized) for command in self.commands.values()]

    def overwrite_commands(self, call, application):
        for command in call.body:
            is_on_message = command["type"] == rules.MESSAGE_COMMAND
            (rules.check_message_command if is_on_message else rules.check_command)(command)
        self.command_writes += 1
        extras = {"application_id": application, "version": self.world.snowflake(), "nsfw": False}
        self.commands = {c["name"]: {"id": self.world.snowflake(), **extras, **c} for c in call.body}
        return [_as_stored(command, True) for command in self.commands.values()]

    def respond(self, call, interaction_id, token):
        interaction = self.all.get(token)
        if interaction and interaction.response:
            raise Refused(400, 40060, "Interaction has already been acknowledged.")
        if interaction is None or interaction.id != interaction_id or interaction.age > DEADLINE_SECONDS:
            raise Refused(404, 10062, "Unknown interaction")
        kind, data = call.body["type"], call.body.get("data", {})
        rules.check(kind in _RESPONSES[interaction.type], f"response type {kind} does not fit this interaction")
        if kind == MESSAGE:
            self._reply(interaction, data, call.files)
        elif kind == MODAL:
            rules.check_modal(data)
        elif kind == CHOICES:
            rules.check_choices(data)
        interaction.response = {"type": kind, "data": data}
        interaction.responded.set()
        return {"interaction": {"id": interaction.id, "type": interaction.type}}

    def follow_up(self, call, application, token):
        interaction = self.all.get(token)
        if interaction is None or interaction.response is None or interaction.age > TOKEN_SECONDS:
            raise Refused(404, 10015, "Unknown Webhook")
        body = call.body
        if interaction.response["type"] == THINKING and not interaction.replies:  # the deferral chose who sees it
            privacy = interaction.response["data"].get("flags", 0) & rules.EPHEMERAL
            body = {**body, "flags": body.get("flags", 0) & ~rules.EPHEMERAL | privacy}
        return self._reply(interaction, body, call.files).payload(self.world.bot, True)

    def _reply(self, interaction, body, files):
        rules.check_message(body, bool(files))
        post = Post(self.world.snowflake(), interaction.channel, self.world.bot, COMMAND_RESPONSE, files=files)
        self.world.write(post, body)
        if not post.body["flags"] & rules.EPHEMERAL:
            interaction.channel.messages[post.id] = post
        interaction.replies.append(post)
        interaction.replied.set()
        return post


def _as_stored(node, is_localized):
    """Discord drops what is false or empty, and gives translations only on request."""
    stored = {key: value for key, value in node.items() if value or key == "nsfw"}
    if not is_localized:
        stored.pop("description_localizations", None)
        stored.pop("name_localizations", None)
    stored.setdefault("description", "")
    if "options" in stored:
        stored["options"] = [_as_stored(option, is_localized) for option in stored["options"]]
    return stored

"""A strict Discord on loopback: the REST API here, and the gateway, the rules and the world in the files beside it."""

import asyncio
import json
import time
from dataclasses import dataclass

from aiohttp import web

from tests.fakes import discord_rules as rules
from tests.fakes.discord_events import Events
from tests.fakes.discord_gateway import Gateway
from tests.fakes.discord_interactions import Interactions
from tests.fakes.discord_rules import Refused
from tests.fakes.discord_world import (
    DEFAULT,
    FORUM,
    LONG_AGO,
    PRIVATE_THREAD,
    PUBLIC_THREAD,
    REPLY,
    TEXT,
    Channel,
    Post,
    World,
    bits,
)

TOKEN = "stand-in.discord.bot-token"
NONCE_SECONDS = 120
QUIET_ROUNDS = 20

_INTENT_FLAGS = {"members": 1 << 15, "message_content": 1 << 19}


@dataclass
class Call:
    method: str
    path: str
    query: dict
    body: object
    files: dict
    status: int = 0
    code: int = 0  # Discord's own, when it refused


class FakeDiscord:
    def __init__(self, clock, *, message_content=True, members=True):
        approved = {name for name, is_on in (("message_content", message_content), ("members", members)) if is_on}
        self.world = World(clock)
        self.gateway = Gateway(self.world, TOKEN, approved)
        self.interactions = Interactions(self.world, self.gateway)
        self.events = Events(self.world)
        self.api_url = ""
        self.portal = {"bot_require_code_grant": False, "interactions_endpoint_url": None}
        self.calls = []
        self.typing = []  # channels
        self.nonces = {}  # clear it to let the window pass
        self.refuses_uploads = False
        self.drops_next_post = False
        self._failures = []
        self._in_flight = 0

    async def __aenter__(self):
        app = web.Application()
        app.router.add_get("/gateway", self.gateway.serve)
        app.router.add_get("/cdn/{post}/{index}", self._serve_file)
        for method, path, handler in self._routes():
            app.router.add_route(method, "/api/v10" + path, self._serving(handler))
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        port = self._runner.addresses[0][1]
        self.api_url, self.gateway.url = f"http://127.0.0.1:{port}/api/v10", f"ws://127.0.0.1:{port}/gateway"
        self.world.cdn = f"http://127.0.0.1:{port}/cdn"
        return self

    async def __aexit__(self, *_):
        await self.gateway.disconnect()
        await self._runner.cleanup()

    async def quiet(self):
        """Return when no request has come or been in flight for some rounds of the event loop."""
        rounds, seen = 0, len(self.calls)
        while rounds < QUIET_ROUNDS:
            await asyncio.sleep(0)
            rounds = 0 if self._in_flight or seen != len(self.calls) else rounds + 1
            seen = len(self.calls)

    def fail_next(self, status, *, method="POST", path="/messages", retry_after=0.01, via=True):
        """Fail the next such request. A 429 without `via` is Cloudflare's, which discord.py does not retry."""
        self._failures.append((method, path, status, retry_after, via))

    # What people do

    def post(self, author, channel, body, *, reply_to=None, kind=None, files=None, post_id=None):
        kind = kind or (REPLY if reply_to else DEFAULT)
        post = Post(post_id or self.world.snowflake(), channel, author, kind, reply_to, files=files or {})
        post.cdn = self.world.cdn
        self.world.write(post, body)
        channel.messages[post.id] = post
        if channel.archived:
            self.set_archived(channel, False)
        if channel.permissions(self.world.bot).view_channel:
            event = post.event(self.world.bot, self.gateway.reads_content)
            self.gateway.dispatch("MESSAGE_CREATE", event, "guild_messages" if channel.guild else "dm_messages")
        return post

    def edit(self, post, content):
        self.world.write(post, {"content": content})
        self.gateway.dispatch("MESSAGE_UPDATE", post.event(self.world.bot, self.gateway.reads_content))

    def delete(self, post):
        del post.channel.messages[post.id]
        guild = {"guild_id": post.channel.guild.id} if post.channel.guild else {}
        self.gateway.dispatch("MESSAGE_DELETE", {"id": post.id, "channel_id": post.channel.id, **guild})

    def start_thread(self, parent, name, *, starter_id=None, only=None):
        kind = PUBLIC_THREAD if only is None else PRIVATE_THREAD
        thread = Channel(starter_id or self.world.snowflake(), kind, name, parent.guild, parent, only)
        self.world.channels[thread.id] = thread
        self.gateway.dispatch("THREAD_CREATE", {**thread.payload(), "newly_created": True}, "guilds")
        return thread

    def delete_thread(self, thread):
        del self.world.channels[thread.id]
        self.gateway.dispatch("THREAD_DELETE", thread.payload(), "guilds")

    def set_archived(self, thread, archived, locked=False):
        thread.archived, thread.locked = archived, locked
        self.gateway.dispatch("THREAD_UPDATE", thread.payload(), "guilds")

    def set_roles(self, guild, user, roles):
        guild.members[user] = list(roles)
        self.gateway.dispatch("GUILD_MEMBER_UPDATE", {**guild.member_payload(user), "guild_id": guild.id}, "members")

    def remove_member(self, guild, user):
        del guild.members[user]
        self.gateway.dispatch("GUILD_MEMBER_REMOVE", {"user": user.payload(), "guild_id": guild.id}, "members")

    def revoke(self, guild, *permissions):
        """Take permissions from the bot's role."""
        role = guild.roles["Moim"]
        role.permissions &= ~bits(*permissions)
        self.gateway.dispatch("GUILD_ROLE_UPDATE", {"guild_id": guild.id, "role": role.payload()}, "guilds")

    def announce(self, guild, event="GUILD_CREATE"):
        """Tell the bot of a server that it has just joined, or with GUILD_UPDATE of one that has changed."""
        self.gateway.dispatch(event, self.world.guild_payload(guild), "guilds")

    # HTTP

    def _routes(self):
        return (
            ("GET", "/users/@me", lambda call: self.world.bot.payload()),
            ("GET", "/users/@me/guilds", self._list_guilds),
            ("GET", "/oauth2/applications/@me", self._application),
            ("GET", "/applications/{application}/commands", self.interactions.list_commands),
            ("PUT", "/applications/{application}/commands", self.interactions.overwrite_commands),
            ("POST", "/interactions/{interaction_id}/{token}/callback", self.interactions.respond),
            ("POST", "/webhooks/{application}/{token}", self.interactions.follow_up),
            *self.events.routes(),
            ("POST", "/users/@me/channels", self._open_dm),
            ("GET", "/guilds/{guild_id}/members/search", self._search_members),
            ("GET", "/guilds/{guild_id}/members/{user_id}", self._get_member),
            ("GET", "/channels/{channel_id}", lambda call, channel_id: self._channel(channel_id).payload()),
            ("PATCH", "/channels/{channel_id}", self._edit_thread),
            ("POST", "/channels/{channel_id}/typing", self._type),
            ("GET", "/channels/{channel_id}/thread-members/{user_id}", self._get_thread_member),
            ("GET", "/channels/{channel_id}/messages", self._list_messages),
            ("POST", "/channels/{channel_id}/messages", self._create_message),
            ("GET", "/channels/{channel_id}/messages/{message_id}", self._get_message),
            ("PATCH", "/channels/{channel_id}/messages/{message_id}", self._edit_message),
            ("DELETE", "/channels/{channel_id}/messages/{message_id}", self._delete_message),
            ("POST", "/channels/{channel_id}/messages/{message_id}/threads", self._create_thread),
        )

    def _serving(self, handler):
        async def serve(request):
            self._in_flight += 1
            try:
                path = request.path.removeprefix("/api/v10")
                self.calls.append(call := Call(request.method, path, dict(request.query), *await _read(request)))
                response = self._scripted_failure(call) or self._answer(request, call, handler)
                call.status = response.status
                if self.drops_next_post and handler == self._create_message and call.status == 200:
                    self.drops_next_post = False
                    request.transport.close()
                return response
            finally:
                self._in_flight -= 1

        return serve

    def _answer(self, request, call, handler):
        try:
            if "token" not in request.match_info and request.headers.get("Authorization") != f"Bot {TOKEN}":
                raise Refused(401, 0, "401: Unauthorized")
            result = handler(call, **request.match_info)
        except Refused as refusal:
            call.code = refusal.code
            return _json({"code": refusal.code, "message": str(refusal)}, refusal.status)
        return web.Response(status=204) if result is None else _json(result)

    def _scripted_failure(self, call):
        for failure in self._failures:
            method, path, status, retry_after, via = failure
            if call.method == method and call.path.endswith(path):
                self._failures.remove(failure)
                if status != 429:
                    return web.Response(status=status, text="upstream connect error")
                headers = {"Retry-After": str(int(retry_after) + 1), **({"Via": "1.1 google"} if via else {})}
                return _json({"message": "You are being rate limited.", "retry_after": retry_after}, 429, headers)
        return None

    def _channel(self, channel_id, *permissions):
        if (channel := self.world.channels.get(channel_id)) is None:
            raise Refused(404, 10003, "Unknown Channel")
        granted = channel.permissions(self.world.bot)
        if not granted.view_channel:
            raise Refused(403, 50001, "Missing Access")
        if not all(getattr(granted, permission) for permission in permissions):
            raise Refused(403, 50013, "Missing Permissions")
        return channel

    def _writable(self, channel_id):
        channel = self._channel(channel_id)
        if channel.type == FORUM:
            raise Refused(400, 50008, "Cannot send messages in a non-text channel")
        if channel.locked:
            raise Refused(403, 160005, "Thread is locked")
        if channel.guild is None and not all(user.takes_dms for user in channel.only):
            raise Refused(403, 50007, "Cannot send messages to this user")
        return self._channel(channel_id, "send_messages_in_threads" if channel.parent else "send_messages")

    def _message(self, channel_id, message_id, *permissions):
        if (post := self._channel(channel_id, *permissions).messages.get(message_id)) is None:
            raise Refused(404, 10008, "Unknown Message")
        return post

    def _payload(self, post):
        return post.payload(self.world.bot, "message_content" in self.gateway.approved)

    def _application(self, call):
        bot = self.world.bot
        flags = sum(_INTENT_FLAGS[intent] for intent in self.gateway.approved)
        about = {"id": bot.id, "name": bot.username, "description": "", "icon": None, "owner": bot.payload()}
        return {**about, "flags": flags, "bot_public": False, "verify_key": "", **self.portal}

    def _list_guilds(self, call):
        bot = self.world.bot
        joined = [guild for guild in self.world.guilds.values() if bot in guild.members]
        return [{"id": one.id, "name": one.name, "permissions": str(one.permissions(bot).value)} for one in joined]

    def _open_dm(self, call):
        user = self.world.users.get(str(call.body["recipient_id"]))
        if user is None or user.bot:
            raise Refused(400, 50007, "Cannot send messages to this user")
        return self.world.dm(user).payload()

    def _get_member(self, call, guild_id, user_id):
        rules.check(user_id.isdecimal() and int(user_id) < 1 << 63, "user_id is not a snowflake")
        guild, user = self.world.guilds[guild_id], self.world.users.get(user_id)
        if user not in guild.members:
            raise Refused(404, 10007, "Unknown Member")
        return guild.member_payload(user)

    def _search_members(self, call, guild_id):
        rules.check_length(call.query, "query", 100, 1)
        guild, query = self.world.guilds[guild_id], call.query["query"].lower()
        found = [
            guild.member_payload(user)
            for user in guild.members
            if any(
                (name or "").lower().startswith(query)
                for name in (user.username, user.global_name, guild.nicks.get(user))
            )
        ]
        return found[: int(call.query.get("limit", 1))]

    def _get_thread_member(self, call, channel_id, user_id):
        if self.world.users.get(user_id) not in (self._channel(channel_id).only or ()):
            raise Refused(404, 10007, "Unknown Member")
        return {"id": channel_id, "user_id": user_id, "join_timestamp": LONG_AGO, "flags": 0}

    def _edit_thread(self, call, channel_id):
        rules.check(call.body == {"archived": False}, "without Manage Threads a thread can only be reopened")
        self.set_archived(thread := self._writable(channel_id), False)
        return thread.payload()

    def _type(self, call, channel_id):
        self.typing.append(self._writable(channel_id))

    def _list_messages(self, call, channel_id):
        channel, limit = self._channel(channel_id), int(call.query.get("limit", 50))
        rules.check(1 <= limit <= 100, "limit must be between 1 and 100")
        if not channel.permissions(self.world.bot).read_message_history:
            return []
        before = int(call.query.get("before", 1 << 63))
        return [self._payload(post) for post in reversed(channel.messages.values()) if int(post.id) < before][:limit]

    def _get_message(self, call, channel_id, message_id):
        return self._payload(self._message(channel_id, message_id, "read_message_history"))

    def _check_parts(self, call, channel_id):
        self._channel(
            channel_id, *["embed_links"] * bool(call.body.get("embeds")), *["attach_files"] * bool(call.files)
        )
        if call.files and self.refuses_uploads:
            raise Refused(403, 50013, "Missing Permissions")

    def _create_message(self, call, channel_id):
        channel, body = self._writable(channel_id), call.body
        rules.check_message(body, bool(call.files))
        self._check_parts(call, channel_id)
        post, posted_at = self.nonces.get(body.get("nonce"), (None, 0))
        if not (post and body.get("enforce_nonce") and time.monotonic() - posted_at < NONCE_SECONDS):
            reference = body.get("message_reference")
            reply_to = reference and self._message(channel_id, str(reference["message_id"]), "read_message_history")
            post = self.post(self.world.bot, channel, body, reply_to=reply_to, files=call.files)
            self.nonces[body.get("nonce")] = post, time.monotonic()
        return {**self._payload(post), "nonce": body.get("nonce")}

    def _edit_message(self, call, channel_id, message_id):
        post = self._message(channel_id, message_id)
        if post.author is not self.world.bot:
            raise Refused(403, 50005, "Cannot edit a message authored by another user")
        if post.channel.archived:
            raise Refused(400, 50083, "Thread is archived")
        files = call.files if "attachments" in call.body else post.files | call.files
        rules.check_message(post.body | call.body, bool(files))
        self._check_parts(call, channel_id)
        post.files = files
        self.world.write(post, call.body)
        return self._payload(post)

    def _delete_message(self, call, channel_id, message_id):
        post = self._message(channel_id, message_id)
        if post.author is not self.world.bot:
            raise Refused(403, 50013, "Missing Permissions")
        self.delete(post)

    async def _serve_file(self, request):
        for channel in self.world.channels.values():
            if (post := channel.messages.get(request.match_info["post"])) and "Authorization" not in request.headers:
                return web.Response(body=list(post.files.values())[int(request.match_info["index"])])
        raise web.HTTPNotFound

    def _create_thread(self, call, channel_id, message_id):
        starter = self._message(channel_id, message_id, "create_public_threads")
        if starter.channel.type != TEXT:
            raise Refused(400, 50024, "Cannot execute action on this channel type")
        if message_id in self.world.channels:
            raise Refused(400, 160004, "A thread has already been created for this message")
        rules.check_length(call.body, "name", 100, 1)
        return self.start_thread(starter.channel, call.body["name"], starter_id=message_id).payload()


async def _read(request):
    """The JSON body and the files."""
    if request.content_type != "multipart/form-data":
        return (await request.json() if request.can_read_body else None), {}
    parts = {}
    async for part in await request.multipart():
        parts[part.filename] = bytes(await part.read())
    return json.loads(parts.pop(None)), parts


def _json(payload, status=200, headers=None):
    # discord.py takes any other content type for text, this one with a charset included.
    headers = {"Content-Type": "application/json", **(headers or {})}
    return web.Response(body=json.dumps(payload).encode(), status=status, headers=headers)

"""A strict stand-in for Slack on a free loopback port: the Web API here, on the state in `slack_workspace`."""

import asyncio
import json
import re
import time
from collections import defaultdict, deque

from aiohttp import web

from tests.fakes.slack_blocks import SlackError, check_blocks, check_view, pings, read_blocks, read_markup, require
from tests.fakes.slack_blocks import unfurls as would_unfurl
from tests.fakes.slack_socket import ACK_SECONDS
from tests.fakes.slack_workspace import FROM_MOIM, MANIFEST, MOIM, MOIM_BOT, TEAM, Post, Workspace

BOT_TOKEN, APP_TOKEN = "xoxb-stand-in-bot-secret", "xapp-stand-in-app-secret"
POSTING = ("chat.postMessage", "chat.startStream", "files.completeUploadExternal")
SCOPES = {  # every method that is served; those with None check a scope that depends on the channel, or need none
    "apps.connections.open": None,
    "assistant.threads.setStatus": "chat:write",
    "auth.test": None,
    "chat.appendStream": "chat:write",
    "chat.delete": "chat:write",
    "chat.postEphemeral": "chat:write",
    "chat.postMessage": "chat:write",
    "chat.startStream": "chat:write",
    "chat.stopStream": "chat:write",
    "chat.update": "chat:write",
    "conversations.history": None,
    "conversations.info": None,
    "conversations.members": None,
    "conversations.open": "im:write",
    "conversations.replies": None,
    "files.completeUploadExternal": "files:write",
    "files.getUploadURLExternal": "files:write",
    "files.info": "files:read",
    "usergroups.users.list": "usergroups:read",
    "users.conversations": "channels:read",
    "users.info": "users:read",
    "users.list": "users:read",
    "views.open": None,
    "views.publish": None,
}


class FakeSlack(Workspace):
    def __init__(self, now=time.time):
        super().__init__(now)
        self.bot_token, self.app_token = BOT_TOKEN, APP_TOKEN
        self.scopes = set(MANIFEST["oauth_config"]["scopes"]["bot"])
        self.calls = []  # (method, arguments)
        self.refusing = {}  # method → the error that it always gives
        self.statuses = {}  # thread → the status that it shows
        self.page_size = 1000
        self._failures = defaultdict(deque)
        self._drops = []

    async def __aenter__(self):
        app = web.Application()
        app.router.add_route("*", "/api/{method}", self._serve_method)
        app.router.add_get("/socket", self.sockets.serve)
        app.router.add_post("/upload/{file}", self._serve_upload)
        app.router.add_get("/files/{file}", self._serve_download)
        app.router.add_post("/respond/{hook}", self._serve_response_url)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.api_url = f"{self.url}/api/"
        self._pump = asyncio.create_task(self.sockets.pump())
        return self

    async def __aexit__(self, *_):
        self._pump.cancel()
        await self.sockets.close()
        await self._runner.cleanup()

    def fail_next(self, method, error="ratelimited", *, status=200, retry_after=1, times=1, after=0):
        """Fail `times` calls without effect, once `after` more have passed. "ratelimited" is a 429."""
        self._failures[method].extend([None] * after + [(error, status, retry_after)] * times)

    def drop_after_next(self, *methods):
        """Carry out the next call of one of these (by default, one that posts), then cut the connection."""
        self._drops.append(methods or POSTING)

    def called(self, method):
        return [arguments for name, arguments in self.calls if name == method]

    def name_of(self, identifier):
        if identifier in self.channels:
            return self.channels[identifier].name
        return self.users.get(identifier, {}).get("real_name", identifier)

    async def _serve_method(self, request):
        method, arguments = request.match_info["method"], dict(request.query)
        arguments |= await request.json() if request.content_type == "application/json" else await request.post()
        self.calls.append((method, arguments))
        try:
            if self._failures[method] and (failure := self._failures[method].popleft()):
                return _scripted(*failure)
            self._admit(method, request.headers.get("Authorization", "").removeprefix("Bearer "))
            body = {"ok": True, **(getattr(self, "_" + method.replace(".", "_").lower())(arguments) or {})}
        except SlackError as error:
            return web.json_response(error.body)
        finally:
            self.changed()
        if drop := next((methods for methods in self._drops if method in methods), None):
            self._drops.remove(drop)
            request.transport.abort()
        return web.json_response(body, headers={"X-OAuth-Scopes": ",".join(sorted(self.scopes))})

    def _admit(self, method, token):
        require(method in SCOPES, "unknown_method")
        require(token, "not_authed")
        require(token in (self.bot_token, self.app_token), "invalid_auth")
        require((token == self.app_token) == (method == "apps.connections.open"), "not_allowed_token_type")
        require(method not in self.refusing, self.refusing.get(method))
        self._need(SCOPES[method])

    def _need(self, scope):
        require(scope is None or scope in self.scopes, "missing_scope", needed=scope)

    def _channel(self, channel):
        room = self.channels.get(channel)
        require(room and (room.kind == "channels" or MOIM in room.members), "channel_not_found")
        return room

    def _joined(self, channel):
        room = self._channel(channel)
        require(MOIM in room.members, "not_in_channel")
        return room

    def _own_post(self, arguments):
        post = self._channel(arguments.get("channel")).posts.get(arguments.get("ts"))
        require(post, "message_not_found")
        require(post.message.get("user") == MOIM, "cant_update_message")
        return post

    def _content(self, arguments):
        text, blocks = arguments.get("text", ""), arguments.get("blocks") or []
        blocks = json.loads(blocks) if isinstance(blocks, str) else blocks
        if markdown := arguments.get("markdown_text"):
            require(not text and not blocks, "markdown_text_conflict")
            require(len(markdown) <= 12_000, "msg_too_long")
            return {"text": markdown, "blocks": [{"type": "markdown", "text": markdown}]}
        check_blocks(blocks)
        require(text or blocks, "no_text")
        return {"text": text[:40_000], "blocks": [{"block_id": self.new_id("b"), **block} for block in blocks]}

    def _show(self, post, content, arguments, can_forbid_previews=False):
        post.message = {**post.message, **content}
        if re.fullmatch(r"[\w-]+", arguments.get("metadata", {}).get("event_type", "")):
            post.message["metadata"] = arguments["metadata"]
        blocks, text = post.message.get("blocks"), post.message.get("text", "")
        post.versions.append(read_blocks(blocks, self.name_of) if blocks else read_markup(text, self.name_of))
        post.pinged |= pings(post.message)
        heeded = arguments if can_forbid_previews else {"parse": arguments.get("parse")}
        post.unfurled |= would_unfurl(post.message, heeded)

    def _publish(self, room, content, arguments, **options):
        require(not room.closed, "messages_tab_disabled" if room.kind == "im" else "restricted_action")
        thread = arguments.get("thread_ts")
        post = self.store(room.id, FROM_MOIM, thread if thread in room.posts else None)
        self._show(post, content, arguments, **options)
        self.statuses.pop(thread, None)
        self.announce(room.id, post.message)
        return post

    def _whisper(self, user, channel, arguments):
        post = Post(channel, {"ts": self.stamp(), "thread_ts": arguments.get("thread_ts", "")}, only_for=user)
        self._show(post, self._content(arguments), {})
        post.pinged, post.unfurled = set(), False  # an ephemeral message does neither
        self.ephemerals.append(post)

    def _page(self, key, items, arguments):
        require(arguments.get("cursor", "0").isdecimal(), "invalid_cursor")
        start = int(arguments.get("cursor", 0))
        end = start + min(int(arguments.get("limit", 100)), self.page_size)
        return {key: items[start:end], "response_metadata": {"next_cursor": str(end) if end < len(items) else ""}}

    def _auth_test(self, _):
        return {"team": "Acme", "team_id": TEAM, "user_id": MOIM, "bot_id": MOIM_BOT, "user": "moim"}

    def _apps_connections_open(self, _):
        return {"url": f"{self.url.replace('http', 'ws')}/socket?ticket={self.sockets.ticket()}"}

    def _chat_postmessage(self, arguments):
        room = self._channel(arguments.get("channel"))
        require(MOIM in room.members or "chat:write.public" in self.scopes, "not_in_channel")
        post = self._publish(room, self._content(arguments), arguments, can_forbid_previews=True)
        return {"channel": room.id, "ts": post.ts, "message": post.message}

    def _chat_postephemeral(self, arguments):
        room = self._joined(arguments.get("channel"))
        require(arguments.get("user") in room.members, "user_not_in_channel")
        self._whisper(arguments["user"], room.id, arguments)

    def _chat_update(self, arguments):
        post = self._own_post(arguments)
        require(not post.streaming, "streaming_state_conflict")
        require(len(arguments.get("text", "")) <= 4000, "msg_too_long")
        self._show(post, self._content(arguments), arguments)
        self.announce_change(post, "message_changed", message=post.message)
        return {"channel": post.channel, "ts": post.ts}

    def _chat_delete(self, arguments):
        self.delete(self._own_post(arguments).ts)

    def _chat_startstream(self, arguments):
        room = self._joined(arguments.get("channel"))
        require(arguments.get("thread_ts") in room.posts, "invalid_thread_ts")
        if room.kind != "im":
            require(arguments.get("recipient_user_id") in self.users, "missing_recipient_user_id")
            require(arguments.get("recipient_team_id"), "missing_recipient_team_id")
        post = self._publish(room, self._content(arguments), {"thread_ts": arguments["thread_ts"]})
        post.streaming = True
        return {"channel": room.id, "ts": post.ts}

    def _chat_appendstream(self, arguments):
        require(arguments.get("markdown_text"), "no_text")
        self._extend_stream(arguments, {})

    def _chat_stopstream(self, arguments):
        post = self._extend_stream(arguments, {"metadata": arguments.get("metadata", {})})
        post.streaming = False
        self.announce_change(post, "message_changed", message=post.message)

    def _extend_stream(self, arguments, heeded):
        post = self._own_post(arguments)
        require(post.streaming, "message_not_in_streaming_state")
        whole = post.message["text"] + arguments.get("markdown_text", "")
        self._show(post, self._content({"markdown_text": whole}), heeded)
        return post

    def _assistant_threads_setstatus(self, arguments):
        require(arguments.get("thread_ts") in self._joined(arguments.get("channel_id")).posts, "invalid_thread_ts")
        self.statuses[arguments["thread_ts"]] = arguments["status"]

    def _views_open(self, arguments):
        trigger = arguments.get("trigger_id")
        require(trigger in self._triggers, "invalid_trigger_id")
        user, issued = self._triggers.pop(trigger)
        require(time.monotonic() - issued <= ACK_SECONDS, "expired_trigger_id")
        check_view(arguments["view"])
        self.views.append((user, {**arguments["view"], "id": self.new_id("V")}))

    def _views_publish(self, arguments):
        require(MANIFEST["features"]["app_home"]["home_tab_enabled"], "not_enabled")
        require(arguments.get("user_id") in self.users and arguments["view"]["type"] == "home", "invalid_arguments")
        check_blocks(arguments["view"]["blocks"], in_view=True)
        home = self.homes[arguments["user_id"]] = Post("", {"ts": self.stamp()}, only_for=arguments["user_id"])
        blocks = [{"block_id": self.new_id("b"), **block} for block in arguments["view"]["blocks"]]
        self._show(home, {"blocks": blocks}, {})

    def _conversations_open(self, arguments):
        require(arguments.get("users") in self.users, "user_not_found")
        require(not self.users[arguments["users"]]["is_bot"], "cannot_dm_bot")
        return {"channel": {"id": self.dm(arguments["users"])}}

    def _conversations_info(self, arguments):
        room = self._channel(arguments.get("channel"))
        self._need(f"{room.kind}:read")
        return {"channel": {"id": room.id, "is_im": room.kind == "im", "is_mpim": room.kind == "mpim"}}

    def _conversations_members(self, arguments):
        room = self._channel(arguments.get("channel"))
        self._need(f"{room.kind}:read")
        return self._page("members", room.members, arguments)

    def _messages(self, arguments, wanted):
        room = self._joined(arguments.get("channel"))
        self._need(f"{room.kind}:history")
        hidden = () if arguments.get("include_all_metadata") in ("1", "true") else ("metadata",)
        posts = [post for post in room.posts.values() if wanted(post) and post.ts < arguments.get("latest", "~")]
        return [{key: value for key, value in post.message.items() if key not in hidden} for post in posts]

    def _conversations_history(self, arguments):
        tops = self._messages(arguments, lambda post: not post.thread)[::-1]
        latest = {post.thread: {"latest_reply": post.ts} for post in self.channels[arguments["channel"]].posts.values()}
        return self._page("messages", [top | latest.get(top["ts"], {}) for top in tops], arguments)

    def _conversations_replies(self, arguments):
        messages = self._messages(arguments, lambda post: arguments.get("ts") in (post.ts, post.thread))
        require(messages, "thread_not_found")
        page = self._page("messages", messages[1:], arguments)
        return page | {"messages": messages[:1] + page["messages"]}

    def _users_conversations(self, arguments):
        kinds = {"public_channel": "channels", "private_channel": "groups", "im": "im", "mpim": "mpim"}
        wanted = [kinds[kind] for kind in arguments.get("types", "public_channel").split(",")]
        for kind in wanted:
            self._need(f"{kind}:read")
        require((user := arguments.get("user", MOIM)) in self.users, "user_not_found")
        visible = (room for room in self.channels.values() if room.kind == "channels" or MOIM in room.members)
        joined = [{"id": room.id} for room in visible if room.kind in wanted and user in room.members]
        return self._page("channels", joined, arguments)

    def _user(self, user, arguments):
        user = {**user, "profile": dict(user["profile"])}
        if "users:read.email" not in self.scopes:
            user["profile"].pop("email", None)
        if arguments.get("include_locale") not in ("1", "true"):
            del user["locale"]
        return user

    def _users_info(self, arguments):
        require(arguments.get("user") in self.users, "user_not_found")
        return {"user": self._user(self.users[arguments["user"]], arguments)}

    def _users_list(self, arguments):
        page = self._page("members", [user for user in self.users.values() if user["team_id"] == TEAM], arguments)
        return page | {"members": [self._user(user, arguments) for user in page["members"]]}

    def _usergroups_users_list(self, arguments):
        require(arguments.get("usergroup") in self.groups, "no_such_subteam")
        return {"users": list(self.groups[arguments["usergroup"]])}

    def _files_info(self, arguments):
        require(file := self.files.get(arguments["file"]), "file_not_found")
        return {"file": {"name": file["name"], "url_private": file.get("url", f"{self.url}/files/{arguments['file']}")}}

    async def _serve_download(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.bot_token}":
            raise web.HTTPFound("/sign-in")
        return web.Response(body=self.files[request.match_info["file"]]["body"])

    def _files_getuploadurlexternal(self, arguments):
        require(arguments.get("filename") and int(arguments.get("length", 0)) > 0, "invalid_arguments")
        file = self.new_id("F")
        self.files[file] = {"name": arguments["filename"], "size": int(arguments["length"])}
        return {"file_id": file, "upload_url": f"{self.url}/upload/{file}"}

    async def _serve_upload(self, request):
        file, body = self.files.get(request.match_info["file"]), await request.read()
        if file is None or len(body) != file["size"]:
            raise web.HTTPBadRequest
        file["body"] = body
        return web.Response(text=f"OK - {len(body)}")

    def _files_completeuploadexternal(self, arguments):
        room, ids = self._joined(arguments.get("channel_id")), [file["id"] for file in json.loads(arguments["files"])]
        require(all("body" in self.files.get(file, {}) for file in ids), "file_not_found")
        files = [{"id": file, "name": self.files[file]["name"]} for file in ids]
        content = self._content(arguments) if "blocks" in arguments else {"text": ""}
        self._publish(room, {**content, "files": files}, {"thread_ts": arguments.get("thread_ts")})
        return {"files": [{"id": file} for file in ids]}

    async def _serve_response_url(self, request):
        hook, body = self._response_urls.get(request.match_info["hook"]), await request.json()
        self.calls.append(("response_url", body))
        try:
            require(hook and time.monotonic() - hook["at"] < 30 * 60, "expired_url")
            require(hook["uses"] < 5, "used_url")
            hook["uses"] += 1
            if hook["post"] and body.get("replace_original", True):  # the default, after a click
                self._show(hook["post"], self._content(body), body)
            elif body.get("response_type") == "in_channel":
                self._publish(self.channels[hook["channel"]], self._content(body), body)
            else:
                self._whisper(hook["user"], hook["channel"], body)
        except SlackError as error:
            return web.json_response(error.body, status=404)
        finally:
            self.changed()
        return web.json_response({"ok": True})


def _scripted(error, status, retry_after):
    if status != 200:
        return web.Response(status=status, text="<html>Something went wrong</html>", content_type="text/html")
    if error == "ratelimited":
        return web.json_response({"ok": False, "error": error}, status=429, headers={"Retry-After": str(retry_after)})
    return web.json_response({"ok": False, "error": error})

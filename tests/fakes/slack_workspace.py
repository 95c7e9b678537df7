"""What the Slack stand-in holds, and what its people can do."""

import asyncio
import itertools
import json
import time
from dataclasses import dataclass, field
from pathlib import Path

from tests.fakes.slack_socket import Sockets

MANIFEST = json.loads((Path(__file__).parents[2] / "bots/slack/manifest.json").read_text())
EVENTS = MANIFEST["settings"]["event_subscriptions"]["bot_events"]
COMMANDS = [command["command"] for command in MANIFEST["features"]["slash_commands"]]
SHORTCUTS = {one["name"]: one["callback_id"] for one in MANIFEST["features"]["shortcuts"] if one["type"] == "message"}
CHANNEL_TYPES = {"channels": "channel", "groups": "group", "im": "im", "mpim": "mpim"}

TEAM, MOIM, MOIM_BOT = "T0MOIM", "U0MOIM", "B0MOIM"
FROM_MOIM = {"user": MOIM, "bot_id": MOIM_BOT, "bot_profile": {"name": "Moim"}}


@dataclass(eq=False)
class Channel:
    id: str
    name: str
    members: list
    kind: str = "channels"  # as in the names of scopes: channels, groups, im or mpim
    closed: bool = False  # refuses Moim's posts
    posts: dict = field(default_factory=dict)  # by ts, oldest first


@dataclass(eq=False)
class Post:
    channel: str
    message: dict  # as conversations.history gives it
    only_for: str = ""  # who sees an ephemeral message
    streaming: bool = False
    versions: list = field(default_factory=list)  # each text that it has shown, if Moim wrote it
    pinged: set = field(default_factory=set)
    unfurled: bool = False

    @property
    def ts(self):
        return self.message["ts"]

    @property
    def thread(self):
        return self.message.get("thread_ts", "")

    @property
    def text(self):
        return self.versions[-1]


class Workspace:
    def __init__(self, now=time.time):
        self.url = ""
        self.users = {}
        self.groups = {}  # id → the ids of its members
        self.channels = {}
        self.posts = {}  # by ts, which is unique here across channels
        self.files = {}  # by id
        self.ephemerals = []
        self.views = []  # (user, view), as they were opened
        self.homes = {}  # each user's Home tab, as a post in no channel
        self.sockets = Sockets(self.changed)
        self._now = now
        self._last_stamp = 0
        self._ids = itertools.count(1)
        self._change = asyncio.Event()
        self._triggers = {}  # id → (user, when it was issued)
        self._response_urls = {}
        self._mention_first = itertools.cycle((True, False))
        self.add_user(MOIM, "Moim", is_bot=True)

    def changed(self):
        self._change.set()
        self._change = asyncio.Event()

    async def until(self, condition, seconds=10):
        """Wait for `condition()` to be true, looking again after each change, and return its value."""
        async with asyncio.timeout(seconds):
            while not (value := condition()):
                await self._change.wait()
        return value

    def new_id(self, prefix):
        return f"{prefix}{next(self._ids):08}"

    def stamp(self):
        self._last_stamp = max(self._last_stamp + 1, int(self._now() * 1_000_000))
        return "{}.{:06}".format(*divmod(self._last_stamp, 1_000_000))

    def add_user(self, user, name, handle="", email="", **fields):
        handle = handle or user.lower()
        profile = {"real_name": name, "display_name": handle, **({"email": email} if email else {})}
        basics = {"id": user, "team_id": TEAM, "name": handle, "real_name": name, "tz": "UTC", "locale": "en-US"}
        self.users[user] = {**basics, "deleted": False, "is_bot": False, "profile": profile, **fields}
        return user

    def add_channel(self, channel, members, name="", kind="channels", with_moim=True):
        self.channels[channel] = Channel(channel, name or channel.lower(), [*members, *[MOIM] * with_moim], kind)
        return channel

    def dm(self, user):
        """The id of the DM between `user` and Moim."""
        channel = f"D{user[1:]}"
        return channel if channel in self.channels else self.add_channel(channel, [user], kind="im")

    def from_moim(self, channel, thread=None):
        """Moim's posts in a channel: all of them, those in `thread`, or with "" those at the top."""
        posts = self.channels[channel].posts.values()
        return [post for post in posts if post.message.get("user") == MOIM and thread in (None, post.thread)]

    def store(self, channel, fields, thread=None):
        message = {"type": "message", "ts": self.stamp(), **fields, **({"thread_ts": thread} if thread else {})}
        post = self.posts[message["ts"]] = self.channels[channel].posts[message["ts"]] = Post(channel, message)
        return post

    def emit(self, event):
        payload = {"type": "event_callback", "team_id": TEAM, "event_id": self.new_id("Ev"), "event": event}
        payload["authorizations"] = [{"team_id": TEAM, "user_id": MOIM, "is_bot": True}]
        return self.sockets.send("events_api", payload)

    def announce(self, channel, message):
        """The events for a message. A mention makes two, in an order that alternates."""
        room, events = self.channels[channel], []
        if MOIM not in room.members:
            return []
        if f"message.{room.kind}" in EVENTS:
            events.append({**message, "channel": channel, "channel_type": CHANNEL_TYPES[room.kind]})
        if f"<@{MOIM}>" in message.get("text", "") and "app_mention" in EVENTS:
            events.append({**message, "channel": channel, "type": "app_mention"})
            if next(self._mention_first):
                events.reverse()
        return [self.emit(event) for event in events]

    def say(self, user, channel, text, thread=None, **fields):
        """`text` is in Slack's own markup. Returns the message's ts and its envelopes."""
        author = self.users[user]
        fields = {"user": user, "team": author["team_id"], "text": text, **fields}
        if author["is_bot"]:
            fields |= {"bot_id": f"B{user[1:]}", "bot_profile": {"name": author["real_name"]}}
        post = self.store(channel, fields, thread)
        return post.ts, self.announce(channel, post.message)

    def edit(self, ts, text):
        post = self.posts[ts]
        before, post.message = post.message, {**post.message, "text": text, "edited": {"ts": self.stamp()}}
        envelopes = self.announce_change(post, "message_changed", message=post.message, previous_message=before)
        if f"<@{MOIM}>" in text:
            envelopes.append(self.emit({**post.message, "channel": post.channel, "type": "app_mention"}))
        return envelopes

    def delete(self, ts):
        post = self.posts.pop(ts)
        del self.channels[post.channel].posts[ts]
        return self.announce_change(post, "message_deleted", deleted_ts=ts, previous_message=post.message)

    def announce_change(self, post, subtype, **fields):
        return self.announce(post.channel, {"type": "message", "subtype": subtype, "ts": self.stamp(), **fields})

    def join(self, user, channel, inviter=None):
        """Slack tells of every newcomer in a channel of Moim's, Moim included, and posts a line about it."""
        self.channels[channel].members.append(user)
        invited = {"inviter": inviter} if inviter else {}
        event = {"user": user, "channel": channel, "channel_type": "C", "team": TEAM, **invited}
        line = {"type": "message", "subtype": "channel_join", "ts": self.stamp(), "user": user, **invited}
        line["text"] = f"<@{user}> has joined the channel"
        return self._if_subscribed("member_joined_channel", event) + self.announce(channel, line)

    def open_app(self, user, tab="home"):
        return self._if_subscribed("app_home_opened", {"user": user, "channel": self.dm(user), "tab": tab})

    def _if_subscribed(self, kind, event):
        return [self.emit({"type": kind, **event, "event_ts": self.stamp()})] if kind in EVENTS else []

    def expire_streams(self):
        for post in self.posts.values():
            post.streaming = False

    def expire_triggers(self):
        self._triggers = {trigger: (user, float("-inf")) for trigger, (user, _) in self._triggers.items()}

    def command(self, user, channel, command, text=""):
        assert command in COMMANDS, f"{command} is not in the manifest"
        payload = {"team_id": TEAM, "user_id": user, "channel_id": channel, "command": command, "text": text}
        return self.sockets.send("slash_commands", payload | self._ways_back(user, channel))

    def shortcut(self, user, name, ts):
        post = self.posts[ts]
        has_replies = any(other.thread == ts for other in self.posts.values())
        message = post.message | ({"thread_ts": ts} if has_replies else {})
        payload = {"type": "message_action", "callback_id": SHORTCUTS[name], "message": message, "message_ts": ts}
        return self._interact(user, payload | {"channel": {"id": post.channel}} | self._ways_back(user, post.channel))

    def click(self, user, post, block, element, value=None):
        """Press a button of `post`, or pick `value` from its menu."""
        action = {"type": element["type"], "action_id": element["action_id"], "block_id": block["block_id"]}
        if value is None:
            action["value"] = element["value"]
        else:
            action["selected_option"] = next(option for option in element["options"] if option["value"] == value)
        if not post.channel:  # on the Home tab, there is neither a channel nor a response URL
            payload = {"type": "block_actions", "container": {"type": "view"}, "view": {"type": "home"}}
            trigger = self._ways_back(user, "")["trigger_id"]
            return self._interact(user, payload | {"actions": [action], "trigger_id": trigger})
        container = {"type": "message", "channel_id": post.channel, "message_ts": post.ts}
        container["is_ephemeral"] = bool(post.only_for)
        payload = {
            "type": "block_actions",
            "container": container,
            "channel": {"id": post.channel},
            "actions": [action],
        }
        if not post.only_for:  # Slack keeps no ephemeral message, so it has none to pass on
            payload["message"] = post.message
            container |= {"thread_ts": post.thread} if post.thread else {}
        return self._interact(user, payload | self._ways_back(user, post.channel, post))

    def submit(self, user, view, values):
        """`values` has, by block id, a text or a list of user ids."""
        state = {}
        for block in view["blocks"]:
            element, value = block["element"], values.get(block["block_id"])
            assert value or block.get("optional"), f"Slack would not submit without {block['block_id']}"
            assert len(value or "") <= element.get("max_length", element.get("max_selected_items", 3000))
            people = element["type"] == "multi_users_select"
            entered = {"selected_users": value or []} if people else {"value": value or None}
            state[block["block_id"]] = {element["action_id"]: {"type": element["type"], **entered}}
        view = {**view, "state": {"values": state}}
        return self._interact(user, {"type": "view_submission", "view": view, "response_urls": []})

    def _interact(self, user, payload):
        who = {"team": {"id": TEAM}, "user": {"id": user, "team_id": self.users[user]["team_id"]}}
        return self.sockets.send("interactive", payload | who)

    def _ways_back(self, user, channel, post=None):
        trigger, hook = self.new_id("trigger"), self.new_id("hook")
        self._triggers[trigger] = (user, time.monotonic())
        self._response_urls[hook] = {"user": user, "channel": channel, "post": post, "uses": 0, "at": time.monotonic()}
        return {"trigger_id": trigger, "response_url": f"{self.url}/respond/{hook}"}

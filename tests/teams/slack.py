"""The team on Slack."""

import re

from tests.fakes.slack import FakeSlack
from tests.fakes.slack_socket import ACK_SECONDS
from tests.fakes.slack_workspace import MOIM
from tests.teams import CAST, CHANNELS, OpenForm, Shown

STANDINGS = {
    "member": {},
    "guest": {"is_restricted": True},
    "outsider": {"team_id": "T0ELSEWHERE"},
    "bot": {"is_bot": True},
}
PICKED = re.compile(r"(<(?:[@#]\w+(?:\|[^<>]*)?|!subteam\^\w+(?:\|[^<>]*)?|!here|!channel|!everyone)>)")
LINKED = re.compile(r"(?P<url>https?://[^\s|]+)|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)


def as_typed(text):
    """What Slack's composer sends: mentions stay, addresses become links, and the rest is escaped."""

    def escaped(part):
        part = part.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        return LINKED.sub(lambda match: f"<{match[0]}>" if match["url"] else f"<mailto:{match[0]}|{match[0]}>", part)

    return "".join(part if index % 2 else escaped(part) for index, part in enumerate(PICKED.split(text)))


class SlackTeam:
    name = "slack"

    def __init__(self, clock):
        self.fake = FakeSlack(clock.now)
        self._handles = {}  # of people and groups, by id
        self._claimed = set()  # the private replies that an act has returned
        for member in CAST.values():
            self.add_member(member)
        for channel, handles in CHANNELS.items():
            self.add_channel(channel, handles, private=channel != "general")

    async def __aenter__(self):
        await self.fake.__aenter__()
        return self

    async def __aexit__(self, *failure):
        await self.fake.__aexit__(*failure)

    @property
    def environment(self):
        fake = self.fake
        return {"SLACK_BOT_TOKEN": fake.bot_token, "SLACK_APP_TOKEN": fake.app_token, "SLACK_API_URL": fake.api_url}

    def add_member(self, member):
        user, email = f"U{member.handle.upper()}", f"{member.handle}@example.com"
        fields = {"tz": member.zone, "is_admin": member.admin, **STANDINGS[member.standing]}
        self.fake.add_user(user, member.name, member.handle, email if member.standing != "bot" else "", **fields)
        self._handles[user] = member.handle
        for group in member.groups:
            self.fake.groups.setdefault(f"S{group.upper()}", []).append(user)
            self._handles[f"S{group.upper()}"] = group

    def add_channel(self, channel, handles, private=False, with_moim=True):
        kind = "groups" if private else "channels"
        self.fake.add_channel(self.channel_id(channel), map(self.id, handles), channel, kind, with_moim)

    def id(self, handle):
        """Of a person or a group."""
        group = f"S{handle.upper()}"
        return group if group in self.fake.groups else f"U{handle.upper()}"

    def channel_id(self, channel):
        return f"C{channel.upper()}"

    def mention(self, handle_or_group):
        identifier = self.id(handle_or_group)
        return f"<!subteam^{identifier}|@{handle_or_group}>" if identifier in self.fake.groups else f"<@{identifier}>"

    def channel_mention(self, channel):
        return f"<#{self.channel_id(channel)}|{channel}>"

    def set_admin(self, handle, is_admin):
        self.fake.users[self.id(handle)]["is_admin"] = is_admin

    def leave_group(self, handle, group):
        self.fake.groups[self.id(group)].remove(self.id(handle))

    async def delete(self, message):
        for envelope in self.fake.delete(message):
            await envelope.wait()

    def close_dms(self, who):
        self.fake.channels[self.fake.dm(self.id(who))].closed = True

    def refuse_uploads(self):
        self.fake.refusing["files.getUploadURLExternal"] = "file_uploads_disabled"

    def drop_after_next_post(self):
        self.fake.drop_after_next()

    async def connected(self):
        await self.fake.until(lambda: self.fake.sockets.open, seconds=30)

    async def say(self, who, text, *, thread=None, channel="general", mention=True, files=None):
        room = self.fake.posts[thread].channel if thread in self.fake.posts else self.channel_id(channel)
        ts = await self._send(who, room, f"<@{MOIM}> {text}".strip() if mention else text, thread, files)
        return thread or ts

    async def dm(self, who, text):
        await self._send(who, self.fake.dm(self.id(who)), text, None)

    async def command(self, who, line, *, channel="general"):
        """With `channel=None`, it is typed in the DM with Moim."""
        user, (command, _, text) = self.id(who), line.partition(" ")
        room = self.channel_id(channel) if channel else self.fake.dm(user)
        return await self._act(user, lambda: self.fake.command(user, room, command, as_typed(text)), must_reply=True)

    async def act_on(self, who, message, name):
        return await self._act(self.id(who), lambda: self.fake.shortcut(self.id(who), name, message), must_reply=True)

    async def open_home(self, who):
        before = self.fake.homes.get(self.id(who))
        self.fake.open_app(self.id(who))
        await self.fake.until(lambda: self.fake.homes.get(self.id(who)) is not before)
        return self.home(who)

    def home(self, who):
        return self.shown(self.fake.homes[self.id(who)])

    def latest(self, thread):
        """The id of anyone's last message in a thread."""
        return [post.ts for post in self.fake.posts.values() if post.thread == thread][-1]

    async def click(self, who, shown, label):
        return await self._act(self.id(who), lambda: self.fake.click(self.id(who), *shown.buttons[label]))

    async def pick(self, who, shown, value):
        return await self._act(self.id(who), lambda: self.fake.click(self.id(who), *shown.choices[value], value))

    async def submit(self, who, form, **changes):
        assert changes.keys() <= form.values.keys(), f"the form has only {list(form.values)}"
        values = form.values | changes
        entered = {name: value if isinstance(value, str) else [*map(self.id, value)] for name, value in values.items()}
        reply = await self._act(self.id(who), lambda: self.fake.submit(self.id(who), form.origin, entered))
        if isinstance(reply, dict):
            assert reply["errors"].keys() <= values.keys(), "Slack shows an error only beside an input"
            return OpenForm(form.title, values, "\n".join(reply["errors"].values()), form.origin)
        return reply

    def thread(self, thread):
        root = self.fake.posts.get(thread)
        return [self.shown(post) for post in self.fake.from_moim(root.channel, thread)] if root else []

    def channel(self, channel="general"):
        return [self.shown(post) for post in self.fake.from_moim(self.channel_id(channel), "")]

    def dms(self, who):
        return [self.shown(post) for post in self.fake.from_moim(self.fake.dm(self.id(who)))]

    async def _send(self, who, channel, text, thread, files=None):
        shared = {self.fake.new_id("F"): {"name": name, "body": body} for name, body in (files or {}).items()}
        self.fake.files |= shared
        listed = [{"id": one, "name": file["name"], "size": len(file["body"])} for one, file in shared.items()]
        fields = {"subtype": "file_share", "files": listed} if files else {}
        ts, envelopes = self.fake.say(self.id(who), channel, as_typed(text), thread, **fields)
        for envelope in envelopes:
            await envelope.wait()
        return ts

    async def _act(self, user, send, must_reply=False):
        """Returns the acknowledgement's payload if it has one, else the private reply."""
        fake = self.fake
        ephemerals, views, since = len(fake.ephemerals), len(fake.views), fake.stamp()

        def reply():
            for owner, view in fake.views[views:]:
                if owner == user and self._claim(view["id"]):
                    return self._form(view)
            # A file that is a private reply comes by DM. Unlike a queued upload, it has no caption.
            handed = [post for post in fake.from_moim(fake.dm(user)) if post.ts > since and not post.text]
            for post in (*fake.ephemerals[ephemerals:], *handed):
                if post.only_for in (user, "") and self._claim(post.ts):
                    return self.shown(post)
            return None

        envelope = await send().wait()
        assert envelope.ack_seconds <= ACK_SECONDS, "Slack had already told the person that the app did not respond"
        return envelope.response or (await fake.until(reply) if must_reply else reply())

    def _claim(self, reply):
        """So that two acts at once do not return the same reply."""
        is_new = reply not in self._claimed
        self._claimed.add(reply)
        return is_new

    def _form(self, view):
        values = {}
        for block in view["blocks"]:
            element = block["element"]
            people = [self._handles[user] for user in element.get("initial_users", ())]
            is_people = element["type"] == "multi_users_select"
            values[block["block_id"]] = people if is_people else element.get("initial_value", "")
        return OpenForm(view["title"]["text"], values, origin=view)

    def shown(self, post):
        files = [self.fake.files[file["id"]] for file in post.message.get("files", ())]
        was_answer = post.message.get("blocks") and post.message["blocks"][0]["type"] == "markdown"
        shown = Shown(
            id=post.ts,
            text=post.text,
            files={file["name"]: file["body"] for file in files},
            pinged={self._handles.get(pinged, pinged) for pinged in post.pinged},
            streamed=post.streaming or bool(was_answer and len(post.versions) > 1),
            unfurls=post.unfurled,
        )
        for block in post.message.get("blocks", ()):
            for element in block["elements"] if block["type"] == "actions" else ():
                if "url" in element:
                    shown.links[element["text"]["text"]] = element["url"]
                elif element["type"] == "button":
                    shown.buttons[element["text"]["text"]] = (post, block, element)
                else:
                    shown.choices |= {option["value"]: (post, block, element) for option in element["options"]}
        return shown

"""What comes in. In text, a person is `<@id>`, a group or role `<@&id>` and a channel `<#id>`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

PERSON_MENTION = re.compile(r"<@(\w+)>")
GROUP_MENTION = re.compile(r"<@&(\w+)>")
CHANNEL_MENTION = re.compile(r"<#(\w+)>")


@dataclass(frozen=True, slots=True)
class Person:
    """Someone as the platform describes them. What it does not know is empty."""

    id: str
    name: str
    aliases: tuple[str, ...] = ()  # handle, display name, nickname
    email: str = ""
    zone: str = ""
    locale: str = ""
    standing: Literal["member", "guest", "outsider", "bot"] = "member"
    is_admin: bool = False


@dataclass(frozen=True, slots=True)
class Place:
    """Where something is said: a thread, the top of a channel, or a DM."""

    workspace: str  # "slack:T123", "discord:456"
    channel: str = ""  # a thread's parent channel; empty for a DM that the adapter has yet to open
    thread: str = ""  # the id of its first message, whether or not the thread exists yet
    person: str = ""  # whose DM this is
    fallback: "Place | None" = None  # where a Show button goes if the DM is closed
    is_group_dm: bool = field(default=False, compare=False)  # a channel in all but who may learn what is said there

    @property
    def platform(self) -> str:
        return self.workspace.partition(":")[0]

    @property
    def is_private(self) -> bool:
        return bool(self.person) or self.is_group_dm

    @property
    def key(self) -> str:
        """Names the session: one thread, or one whole DM."""
        return f"{self.workspace}/@{self.person}" if self.person else f"{self.workspace}/{self.channel}/{self.thread}"

    @property
    def origin(self) -> str:
        """The channel whose settings and rights apply. They follow a turn that moves to a DM."""
        return self.fallback.channel if self.fallback else "" if self.person else self.channel

    def aside(self, person: str) -> "Place":
        """The DM in which to tell `person` something that began here."""
        if self.person == person:
            return self
        return Place(self.workspace, person=person, fallback=self.fallback if self.person else self)


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    size: int  # in bytes, or 0 if the platform does not say
    source: str  # whatever its adapter needs to fetch it


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    place: Place
    author: str
    # A Discord DM belongs to no server. From a member of several, this maps each workspace to its name.
    homes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class Message(Event):
    """Its `place` is where the answer belongs: a message at the top of a channel is the first of its own thread."""

    id: str
    text: str  # Markdown, without the mention of Moim
    at: float
    addressed: bool = False  # a DM, or a mention of Moim
    replies_to_other: bool = False
    quoted: str = ""  # the words of another's message that this one replies to, from outside its thread
    bot_name: str = ""  # set when a bot or an integration wrote it
    attachments: tuple[Attachment, ...] = ()
    hidden_by: str = ""  # the permission or intent without which the text cannot be read


@dataclass(frozen=True, slots=True, kw_only=True)
class Click(Event):
    control: str  # the id of a button or a picker
    value: str = ""  # what was picked


@dataclass(frozen=True, slots=True, kw_only=True)
class Submission(Event):
    """Its `place` is where the form was opened."""

    form: str
    values: Mapping[str, str]  # every input by name; people as mentions, separated by ", "


@dataclass(frozen=True, slots=True)
class Quote:
    """A message that someone chose a command on, from its menu."""

    id: str
    author: str  # empty for an integration
    text: str
    at: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Invocation(Event):
    """A slash command. `text` is all that follows the root, or only the subcommand when `options` is given."""

    root: str  # "moim" or "moim-admin"
    text: str
    options: Mapping[str, str] | None = None
    about: Quote | None = None


@dataclass(frozen=True, slots=True)
class Arrival:
    """Moim has been added to a channel, or to a whole workspace whose front room is `place`. It may be told again."""

    place: Place
    at: float
    inviter: str = ""
    locale: str = ""  # the workspace's, where there is no inviter
    is_whole_workspace: bool = False

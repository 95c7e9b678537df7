"""The two faces of the boundary: what the agent asks of a platform, and what an adapter may ask of the agent."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from agent.chat.cards import Card, Content, Form, Rejection
from agent.chat.events import Arrival, Attachment, Click, Event, Invocation, Message, Person, Place, Submission

ADMINS = "admins"  # the group of the platform's own admins, for `Platform.members`

Operation = Literal["post", "edit", "status", "preview_start", "preview_more", "preview_end"]


@dataclass(frozen=True, slots=True)
class Rate:
    """A budget of the platform's. Operations that name the same bucket share it."""

    bucket: str
    per_minute: float
    burst: int


@dataclass(frozen=True, slots=True)
class Sent:
    """Where a posted message is. A thread under it has the id `id`."""

    channel: str
    id: str


@dataclass(frozen=True, slots=True)
class Option:
    name: str
    description: Mapping[str, str]  # by language
    required: bool = False
    kind: Literal["text", "member", "channel"] = "text"  # a member is a person or a group; both arrive as mentions
    choices: tuple[str, ...] = ()
    suggests: bool = False  # `Desk.suggest` completes it


@dataclass(frozen=True, slots=True)
class Usage:
    """How a slash command is typed: `/root name options`."""

    root: str
    name: str
    description: Mapping[str, str]
    options: tuple[Option, ...] = ()
    admins_only: bool = False
    on_message: Mapping[str, str] | None = None  # its name by language, if a message's menu offers it too


class Desk(Protocol):
    """The agent as an adapter sees it. Replies are for the person who acted and nobody else; None needs no reply."""

    usages: Sequence[Usage]

    async def admit(self, present: Collection[str], listed: Collection[str], setting: str) -> frozenset[str]:
        """Which workspaces to serve, given those the bot is in and those the operator listed in `setting`."""

    async def receive(self, message: Message) -> None:
        """Store the message if it concerns Moim. Acknowledge only once this has returned."""

    async def take(self, place: Place, event_id: str) -> bool:
        """For an event that reaches every server: whether this one is to handle it."""

    async def retract(self, message_ids: Collection[str]) -> None:
        """These messages were deleted in chat."""

    async def arrive(self, arrival: Arrival) -> None: ...

    async def overview(self, event: Event, reply: Card | None = None) -> Sequence[Card]:
        """A person's own page, with the `reply` to what they last pressed on it. Its place is their DM."""

    async def click(self, click: Click) -> Content | Form | None: ...

    async def submit(self, submission: Submission) -> Card | Rejection | None: ...

    async def invoke(self, invocation: Invocation) -> Card | Form: ...

    async def suggest(self, invocation: Invocation, option: str) -> Sequence[str]:
        """Completions for the option being typed."""


class Platform(Protocol):
    """A chat service. Its calls try once, and fail with `Temporary` or `PlatformRefusal`."""

    name: str
    text_limit: int  # UTF-16 code units in one `Answer`

    async def start(self, desk: Desk) -> None:
        """Connect, and return once events flow. A rejected token is a `StartupError` that names it."""

    async def wait(self) -> None:
        """Return, or raise `StartupError`, when the connection has ended for good."""

    async def stop(self) -> None:
        """Safe after a failed `start` too."""

    async def is_connected(self) -> bool:
        """Whether events can arrive now."""

    def rate(self, operation: Operation, place: Place) -> Rate | None: ...

    async def post(self, place: Place, content: Content, key: str) -> Sent:
        """`key` is at most 25 characters, and the same on every attempt at this message."""

    async def find(self, place: Place, content: Content, key: str) -> Sent | None:
        """The message that an interrupted `post` left, if it got through."""

    async def edit(self, place: Place, sent: Sent, content: Content, key: str) -> Sent:
        """Replace a message, ending its preview if it is one. A message that is gone is posted anew."""

    async def remove(self, sent: Sent) -> None:
        """Delete a message of Moim's own."""

    async def preview(self, place: Place, sent: Sent | None, text: str, key: str, reader: str) -> Sent:
        """Show an answer so far to `reader`, who asked. `text` extends that of the previous call."""

    async def show_status(self, place: Place, text: str) -> None:
        """Show that Moim is at work, until its next message there. Empty text clears it."""

    async def history(self, message: Message, limit: int) -> Sequence[Message]:
        """The thread's first message and the latest others before `message`, oldest first."""

    async def download(self, attachment: Attachment, most: int) -> bytes:
        """The file, or if it is longer at least its first `most` bytes."""

    async def person(self, workspace: str, person: str, fresh: bool = False) -> Person | None:
        """None for someone who has left. Unless `fresh`, a recent lookup will do."""

    async def search(self, workspace: str, name: str) -> Sequence[Person]:
        """Candidates for a name or an e-mail address. The agent decides which of them match."""

    async def members(self, workspace: str, group: str) -> Sequence[Person]:
        """The people in a user group or role, or in `ADMINS`, as far as the bot can see them."""

    async def groups_of(self, workspace: str, person: str, among: Collection[str]) -> Collection[str]:
        """Which of these user groups or roles the person is in right now."""

    async def audience(self, place: Place, among: Collection[str]) -> Collection[str]:
        """Which of these people a mention in this channel or thread would reach."""


@runtime_checkable
class KeepsHistory(Platform, Protocol):
    """A platform on which people go on talking while Moim is away."""

    async def catch_up(self, since: float, dms: Collection[str]) -> None:
        """Hand the desk each mention since then, and each message in these DM channels, oldest first in each."""

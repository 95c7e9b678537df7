"""What Moim asks of a calendar service. A provider fetches and writes, and decides nothing.

Every method makes one attempt. It raises `Temporary` if another may succeed, and `CalendarFailure` if none will.
Every write is safe to repeat, even after a time-out that hid its success.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import Literal, Protocol

from agent.calendars.meeting import Meeting
from agent.scheduling.intervals import Interval

Problem = Literal[
    "password", "grant", "forbidden",  # of who asks
    "address", "insecure", "private_address", "not_found",  # of where
    "web_page", "too_big", "unreadable",  # of what came back
    "changed", "read_only", "refused",  # of a write
]  # fmt: skip
Reply = Literal["", "yes", "maybe", "no"]


class CalendarFailure(Exception):
    """`detail` is for the operator's log. It holds no secret, no feed's address and no event's title."""

    def __init__(self, problem: Problem, detail: str = "") -> None:
        super().__init__(detail or problem)
        self.problem = problem


@dataclass(frozen=True, slots=True)
class Guest:
    address: str  # in lower case
    name: str = ""
    optional: bool = False
    is_room: bool = False
    reply: Reply = ""


@dataclass(frozen=True, slots=True)
class Entry:
    """One occurrence of an event in its owner's calendar."""

    id: str  # by which the service finds this occurrence again
    title: str
    start: float
    end: float
    all_day: bool = False
    blocks: bool = True  # False if it is marked free, or its owner declined it
    location: str = ""
    guests: tuple[Guest, ...] = ()  # without the owner
    is_own: bool = False  # its owner organises it, and the service lets them change it
    repeats: bool = False
    version: str = ""
    booking: str = ""  # the id of Moim's meeting, if this is its copy and the service can tell
    zone: str = "UTC"  # the one that it was read in, by which `revise` turns its times back into whole days


@dataclass(frozen=True, slots=True)
class Event:
    """One of Moim's meetings, as it is sent to a service."""

    id: str  # Moim's own, the same for the life of the meeting
    sequence: int
    meeting: Meeting
    organiser: Guest
    guests: tuple[Guest, ...] = ()  # rooms too
    wants_video: bool = False


@dataclass(frozen=True, slots=True)
class Copy:
    """An `Event` as the service holds it now. Someone may have changed it there."""

    id: str
    version: str
    title: str
    starts_at: float  # of a series, those of its first occurrence by the rule
    ends_at: float
    guests: tuple[Guest, ...] = ()
    video: str = ""
    invites: bool = False  # the service mails the guests, holds their replies and reminds them


class Calendar(Protocol):
    """`owner` is a person's address. A provider that holds one person's calendar serves that person alone."""

    name: str  # as people know it: "Google Calendar"

    async def busy(
        self, owners: Sequence[str], span: Interval, zone: tzinfo
    ) -> Mapping[str, Sequence[Interval] | None]:
        """An owner whom it does not show is left out, and one for whom it failed is None.

        A failure of the account itself is raised. `zone` places events that have none.
        """

    async def entries(self, owner: str, span: Interval, zone: tzinfo) -> Sequence[Entry]:
        """In order, without cancelled ones."""

    async def create(self, event: Event) -> Copy:
        """Finds the copy that an earlier attempt made, and then invites nobody again."""

    async def find(self, event: Event) -> Copy | None:
        """In whichever of its organiser's calendars it stands. None only if all of them could be searched."""

    async def occurrences(self, owner: str, copy_id: str, originals: Interval) -> Mapping[float, Interval]:
        """Of a series, by original start, without cancelled ones: at least those within `originals`."""

    async def read(self, owner: str, copy_id: str) -> Copy | None:
        """None once it is deleted or cancelled."""

    async def update(self, event: Event, copy: Copy) -> Copy:
        """Makes the copy match `event`, moved and skipped occurrences included, and keeps what Moim does not manage.

        Writes nothing if the copy already has this sequence. Fails as "changed" if it is not at `copy.version`,
        which a guest's reply can change too, and as "not_found" if it is gone.
        """

    async def cancel(self, owner: str, copy_id: str) -> None:
        """One that is already gone is no failure."""

    async def revise(self, owner: str, was: Entry, wanted: Entry | None) -> None:
        """Gives one occurrence of the owner's own event another time, title or location, or with None cancels it.

        Writes nothing if it is as `wanted` already. Otherwise fails as "changed" if it is not at `was.version`.
        """

    async def close(self) -> None: ...


class Organisation(Calendar, Protocol):
    """The calendars of everyone in a team, which the operator connects."""

    needs: str  # what the operator has to have granted

    async def check(self, owner: str) -> bool | None:
        """Whether it shows when `owner` is free. With no owner, it may only sign in, and answer None."""


def needs_revising(now: Entry | None, was: Entry, wanted: Entry | None) -> bool:
    """The rule of `Calendar.revise`, given the occurrence as the service holds it now."""

    def shown(entry: Entry | None) -> object:
        return entry and (entry.title, entry.start, entry.end, entry.location)

    if shown(now) == shown(wanted):
        return False
    if now is None or now.version != was.version:
        raise CalendarFailure("changed", "The event was changed or deleted since it was read.")
    if not now.is_own:
        raise CalendarFailure("forbidden", "The event is not this person's to change.")
    return True

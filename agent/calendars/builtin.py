"""The calendar in Moim's own database, which holds every meeting that it booked."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, field
from typing import Literal

from pydantic import TypeAdapter

from agent.calendars.meeting import Meeting, Occurrence
from agent.chat.cards import Mention
from agent.chat.events import Place
from agent.scheduling.intervals import Interval
from storage import meetings
from storage.database import Tx

Answer = Literal["", "yes", "maybe", "no", "waiting"]

_MOST_UPCOMING = 500
_NO_LIMIT = 2**31


@dataclass(frozen=True, slots=True)
class Booked:
    id: str
    meeting: Meeting
    place: Place  # its thread
    language: str
    sequence: int = 0  # rises with every change
    cancelled: bool = False
    apart: tuple[str, ...] = ()  # those who cannot see its thread, and are told by DM
    changed_by: str = ""  # the key of the write that made it so
    before: Meeting | None = None  # what that write replaced
    replies_before: dict[str, Answer] = field(default_factory=dict)  # those that it cleared
    timed_at: float = 0  # when it last got new times
    can_be_listed: bool = False


@dataclass(frozen=True, slots=True)
class Own:
    """What a meeting being changed already holds, and so cannot clash with: all of it, or one occurrence."""

    meeting_id: str = ""
    original: float | None = None
    elsewhere: tuple[Interval, ...] = ()  # the times of an event that Moim did not book


_CODEC = TypeAdapter(Booked)


def room_id(name: str) -> str:
    return f"room:{name.casefold()}"


def load(tx: Tx, meeting_id: str) -> Booked | None:
    body = meetings.load(tx, meeting_id)
    return _CODEC.validate_json(body) if body else None


def save(tx: Tx, booked: Booked) -> None:
    meeting, held = booked.meeting, booked.meeting.occurrences()
    meetings.save(
        tx,
        booked.place.workspace,
        booked.id,
        session=booked.place.key,
        title=meeting.title,
        starts_at=meeting.starts_at,
        ends_at=max(one.end for one in held),
        cancelled=booked.cancelled,
        body=_CODEC.dump_json(booked).decode(),
    )
    meetings.set_occurrences(tx, booked.id, () if booked.cancelled else map(astuple, held))


def answers(tx: Tx, meeting_id: str) -> dict[Mention, Answer]:
    """Of everyone who was invited or has joined, in the order in which they came."""
    rows, room = meetings.attendees(tx, meeting_id), room_id("")
    return {Mention(person, name): reply for person, name, reply in rows if not person.startswith(room)}


def upcoming(tx: Tx, place: Place, person: str) -> list[Booked]:
    """A person's meetings, and those booked in this conversation."""
    return list(map(_CODEC.validate_json, meetings.upcoming(tx, place.workspace, person, place.key, _MOST_UPCOMING)))


def unanswered(tx: Tx, workspace: str, person: str) -> list[Booked]:
    """The meetings to come that others have invited a person to, with no reply."""
    found = map(_CODEC.validate_json, meetings.unanswered(tx, workspace, person, _MOST_UPCOMING))
    return [one for one in found if one.meeting.organiser.person != person]


def agenda(tx: Tx, workspace: str, person: str, span: Interval, most: int) -> list[tuple[Booked, Occurrence]]:
    rows = meetings.attended(tx, workspace, person, *span, most)
    loaded = {meeting_id: load(tx, meeting_id) for meeting_id in {row["meeting"] for row in rows}}
    return [(booked, Occurrence(*times)) for meeting_id, *times in rows if (booked := loaded[meeting_id])]


def times_of(tx: Tx, own: Own, holders: Iterable[str]) -> dict[str, list[Interval]]:
    """For each of these people and rooms that it holds."""
    booked = load(tx, own.meeting_id) if own.meeting_id else None
    if not booked or booked.cancelled:
        return {holder: list(own.elsewhere) for holder in holders if own.elsewhere}
    meeting = booked.meeting
    held = [(one.start, one.end) for one in meeting.occurrences(tx.now) if own.original in (None, one.original)]
    return dict.fromkeys((*(one.person for one in answers(tx, booked.id)), room_id(meeting.room)), held)


def busy(tx: Tx, workspace: str, holder: str, span: Interval, own: Own) -> list[Interval]:
    """Of a person or a room."""
    return [
        (start, end)
        for meeting_id, original, start, end in meetings.attended(tx, workspace, holder, *span, _NO_LIMIT)
        if meeting_id != own.meeting_id or own.original not in (None, original)
    ]

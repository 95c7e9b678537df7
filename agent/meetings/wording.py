"""The parts of a meeting, as its cards show them."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta

from agent.calendars.meeting import Invitee, Meeting, Occurrence
from agent.chat import times
from agent.chat.cards import Field, Line, Link, Mention, Moment, line_of
from agent.chat.text import shortened
from agent.chat.words import Words
from agent.meetings import repeats

NAMES_SHOWN = 4


def moment(meeting: Meeting, start: float, end: float, say: Words, zone: str = "") -> Moment:
    return times.moment(meeting.local(start, zone), meeting.local(end, zone), say)


def when(meeting: Meeting, say: Words, zone: str = "", only: Occurrence | None = None) -> Iterator[Field]:
    start, end = (only.start, only.end) if only else (meeting.starts_at, meeting.ends_at)
    yield Field(say("meeting.when"), (moment(meeting, start, end, say, zone),))
    if meeting.rule and not only:
        yield Field(say("meeting.repeats"), (repeats.described(meeting, say),))


def particulars(meeting: Meeting, say: Words) -> Iterator[Field]:
    if line := where(meeting):
        yield Field(say("meeting.where"), line)
    if meeting.agenda:
        yield Field(say("meeting.agenda"), (meeting.agenda,))


def where(meeting: Meeting) -> Line:
    """A group in a location stays text, since its link would ping."""
    return tuple(
        f"@{span.id}" if isinstance(span, Link) and span.kind != "#" else span for span in line_of(meeting.where)
    )


def plan_fields(meeting: Meeting, say: Words, zone: str) -> Iterator[Field]:
    yield from when(meeting, say, zone)
    yield Field(say("meeting.duration"), (times.length(timedelta(seconds=meeting.length), say),))
    yield Field(say("meeting.attendees"), listed([one for one in meeting.people if not one.optional]))
    if optional := [one for one in meeting.people if one.optional]:
        yield Field(say("meeting.optional"), listed(optional))
    if meeting.capacity is not None:
        places = say("meeting.places" if meeting.capacity else "meeting.no_limit", count=meeting.capacity)
        yield Field(say("meeting.open"), (places,))
    yield from particulars(meeting, say)
    if meeting.is_listed:
        yield Field(say("reach.board"), (say("meeting.listed"),))


def listed(people: Iterable[Invitee | Mention]) -> Line:
    spans = (one if isinstance(one, Mention) else one.name if one.is_outside else one.mention for one in people)
    return tuple(span for one in spans for span in (", ", one))[1:]


def some(names: Sequence[str], most: int = NAMES_SHOWN) -> str:
    rest = f" +{len(names) - most}" if len(names) > most else ""
    return ", ".join(shortened(name, 30) for name in names[:most]) + rest

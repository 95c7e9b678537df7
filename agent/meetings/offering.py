"""Gives a meeting its time and its room, and gathers what its card has to say about them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from agent.actions.cards import ADVICE
from agent.calendars.builtin import Own
from agent.calendars.connected.office import Office
from agent.calendars.meeting import Meeting
from agent.chat import times
from agent.chat.cards import Field
from agent.chat.words import Words
from agent.errors import ToolError
from agent.meetings import repeats, searching, wording
from agent.meetings.availability import clashing, extent, with_calendars, without_zone
from agent.meetings.timing import Sought, Timing, as_memo, exactly
from agent.policy.speaker import Speaker
from agent.scheduling.intervals import common
from agent.scheduling.slots import Attendee, judge
from agent.tools.contract import Alternative


@dataclass(frozen=True, slots=True)
class Offer:
    meeting: Meeting
    clashes: tuple[str, ...]  # the people whom the card shows as busy, so that confirming it accepts that
    fields: tuple[Field, ...]
    remarks: tuple[str, ...]
    alternatives: tuple[Alternative, ...]
    sought: Sought | None


async def offer(
    services: Office,
    speaker: Speaker,
    draft: Meeting,
    people: Sequence[Attendee],
    time: Timing,
    rooms: Sequence[str],
    own: Own,
) -> Offer:
    """`rooms` are those that would do, the best first."""
    say, length, sought = speaker.say_aloud, time.length.total_seconds(), time.sought
    found = await searching.search(services, speaker, people, sought, length, rooms, own) if sought else None
    start = found.slots[0].start if found and time.start is None else time.start
    assert start is not None
    meeting = replace(draft, starts_at=start, ends_at=start + length, zone=time.zone)
    meeting = replace(meeting, rule=repeats.fitted(time.rule, meeting.local(start), speaker.say))
    held = [(one.start, one.end) for one in meeting.occurrences(services.clock.now())]
    is_read = found and not meeting.rule and any(slot.start == start for slot in found.slots)
    taken = (
        found.taken
        if found and is_read
        else await with_calendars(services, speaker.place, people, rooms, extent(held), own)
    )
    people = taken.people
    if rooms:
        if not (free := [room.name for room in taken.rooms if not common(room.busy, held)]):
            raise ToolError(speaker.say("room.taken", names=wording.some(rooms)), code="room_taken", argument="where")
        meeting = replace(meeting, room=free[0])

    names, clashes = {one.person: one.name for one in meeting.people}, clashing(people, held)
    remarks, fields = list(time.remarks), list[Field]()
    alternatives = [_at(other, meeting, speaker) for other in time.other_starts]
    if clashes:
        remarks.append(
            say("series.busy" if meeting.rule else "meeting.busy", names=wording.some([names[one] for one in clashes]))
        )
    unknown = [names[one.id] for one in people if not one.is_known] if not (found or meeting.rule) else []
    unknown = unknown * (len(unknown) < len(people)) + [meeting.room] * (meeting.room in taken.unread_rooms)
    if unknown:  # where nobody has a calendar, it goes without saying
        remarks.append(f"{say('search.unknown')}: {wording.some(unknown)}")
    if found and sought:
        sought = replace(sought, offered=tuple(slot.start for slot in found.slots))
        fields += [
            *_options(found, meeting, names, speaker, bool(rooms)),
            *searching.overview(found, names, say, speaker.zone),
        ]
        if not speaker.settings["zone"] and (
            lost := await services.db.run(without_zone, speaker.place, meeting.invitees)
        ):
            remarks.append(say("search.no_zone", names=wording.some(lost)))
        remarks += searching.whose_hours(sought, people, say)
        alternatives += [_at(other, meeting, speaker, sought) for other in sought.offered if other != start]
        if all(slot.is_miss for slot in found.slots):
            remarks.insert(0, say("search.nothing_fits"))
            wider = as_memo(sought=searching.at_any_hour(sought, speaker.zone))
            alternatives += [Alternative(say("search.any_hour"), {}, wider)] if sought.any_hour else []
    else:
        remarks += _awkward_for(meeting, people, names, speaker)
    if time.instead:
        alternatives.append(Alternative(say("search.that_day"), {}, as_memo(sought=time.instead)))
    if meeting.rule:
        remarks += repeats.clock_changes(meeting, _by_zone(people, names, meeting.zone), say)
    return Offer(meeting, tuple(clashes), tuple(fields), tuple(remarks), tuple(alternatives), sought)


def _options(
    found: searching.Found, meeting: Meeting, names: Mapping[str, str], speaker: Speaker, needs_room: bool
) -> Iterator[Field]:
    say = speaker.say_aloud
    for slot in found.slots:
        mark = ADVICE[slot.start != meeting.starts_at]
        verdict = searching.verdict(slot, found.people, names, say, needs_room)
        yield Field(f"{mark} {times.short(meeting.local(slot.start, speaker.zone), say)}", (verdict,))


def _at(start: float, meeting: Meeting, speaker: Speaker, sought: Sought | None = None) -> Alternative:
    say, other, shown = speaker.say_aloud, *(meeting.local(at, speaker.zone) for at in (start, meeting.starts_at))
    label = times.clock(other, say) if other.date() == shown.date() and not sought else times.short(other, say)
    if other.utcoffset() != shown.utcoffset():
        label += f" {other:%Z}"
    changes = {"when": exactly(start, speaker.zone)}
    return Alternative(say("meeting.instead", time=label), changes, as_memo(sought=sought))


def _awkward_for(
    meeting: Meeting, people: Sequence[Attendee], names: Mapping[str, str], speaker: Speaker
) -> Iterator[str]:
    """The requester knows their own day, so only others' is worth a line."""
    say: Words = speaker.say_aloud
    others = [replace(one, busy=()) for one in people if one.id != speaker.person.id and "@" not in one.id]
    slot = judge(others, meeting.starts_at, meeting.ends_at) if others else None
    if slot and (awkward := [one for one in others if slot.fits[one.id] not in ("free", "unknown")]):
        yield searching.verdict(slot, awkward, names, say, needs_room=False)


def _by_zone(people: Sequence[Attendee], names: Mapping[str, str], but: str) -> dict[str, str]:
    zones = dict.fromkeys(str(one.zone) for one in people)
    return {
        zone: wording.some([names[one.id] for one in people if str(one.zone) == zone], 2)
        for zone in zones
        if zone != but
    }

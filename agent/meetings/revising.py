"""Moves or cancels an event that Moim did not book, in its organiser's own calendar."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from agent.calendars.builtin import Own
from agent.calendars.connected.office import Office
from agent.calendars.connected.reading import OwnEntry, calendar_named, has_calendars, own_entries
from agent.calendars.connected.refreshing import trouble_of
from agent.calendars.connected.trust import proved_address
from agent.calendars.connected.vault import Locked
from agent.calendars.meeting import Invitee, Meeting
from agent.calendars.protocol import CalendarFailure, Entry
from agent.chat import times
from agent.chat.cards import Field
from agent.chat.outbox import tag
from agent.chat.text import one_line
from agent.clock import DAY
from agent.errors import ToolError
from agent.meetings import attendees, details, wording
from agent.meetings.availability import clashing, routines, with_calendars
from agent.meetings.offering import offer
from agent.meetings.proposal import as_typed, time_inputs
from agent.meetings.timing import exactly, retiming
from agent.scheduling.intervals import Interval, common
from agent.tools.contract import Alternative, Announced, Context, Plan, Question

_LOOKED_AHEAD = 62 * DAY
_PREFIX = "event-"


@dataclass(frozen=True, slots=True)
class Revision:
    source: str
    was: Entry
    wanted: Entry | None  # None cancels it
    clashes: tuple[str, ...] | None = None  # who may be double-booked; None for anyone


def as_meeting(entry: Entry, ctx: Context, guests: Sequence[Invitee] | None = None) -> Meeting:
    if guests is None:
        guests = [Invitee(one.address, one.name or one.address) for one in entry.guests if not one.is_room]
    title, me = one_line(entry.title) or ctx.speaker.say("meeting.untitled"), attendees.invitee(ctx.person)
    return Meeting(title, entry.start, entry.end, ctx.speaker.zone or "UTC", me, tuple(guests), location=entry.location)


async def find(
    office: Office, ctx: Context, named: str, days: Sequence[Interval], likeness: Callable[[Meeting], int], to_beat: int
) -> OwnEntry | Question | None:
    """The speaker's event that fits the words best, if it fits them better than `to_beat`."""
    speaker, now = ctx.speaker, office.clock.now()
    if not await has_calendars(office, speaker.place.workspace, ctx.person.id):
        return None
    if not speaker.place.person:
        raise ToolError(speaker.say("change.elsewhere"), code="needs_privacy")
    found, unread = await own_entries(
        office, speaker.place, ctx.person.id, (now, now + _LOOKED_AHEAD), ZoneInfo(speaker.zone)
    )
    found = [one for one in found if not one.entry.booking and one.entry.start > now]
    if days:
        found = [one for one in found if common(days, [(one.entry.start, one.entry.end)])]
    merits = [(100 * (_name(one) == named) + likeness(as_meeting(one.entry, ctx)), one) for one in found]
    best = max((merit for merit, _ in merits), default=0)
    if best <= to_beat:
        if unread and not to_beat:
            raise ToolError(speaker.say("agenda.unread", names=wording.some(unread)), code="unavailable")
        return None
    soonest: dict[object, OwnEntry] = {}  # of a series, its next occurrence
    for one in (one for merit, one in merits if merit == best):
        soonest.setdefault(one.entry.title if one.entry.repeats else _name(one), one)
    if len(soonest) > 1:
        return Question(speaker.say("change.which_meeting"), tuple(_choice(ctx, one) for one in soonest.values()))
    (own,) = soonest.values()
    if not await calendar_named(office, own.source):
        raise ToolError(speaker.say("trouble.read_only"), code="forbidden")
    if not own.entry.is_own:
        raise ToolError(speaker.say("change.not_organiser"), code="forbidden")
    return own


async def propose_move(
    office: Office, ctx: Context, own: OwnEntry, when: str, duration: str, title: str, where: str
) -> Plan:
    speaker, say, was = ctx.speaker, ctx.speaker.say, own.entry
    if was.all_day:
        raise ToolError(say("change.only_there"), code="forbidden")
    current = as_meeting(was, ctx, await _guests(office, ctx, was))
    people = await office.db.run(routines, speaker.place, current.people, speaker.zone)
    time = await retiming(office, ctx, when, duration, current, attendees.zone_finder(current.people, people))
    held = Own(elsewhere=((was.start, was.end),))
    offered = await offer(office, speaker, current, people, replace(time, rule=""), (), held)
    location = details.where_of(ctx, where, 0, was.location) if where else None
    wanted = replace(
        was,
        start=offered.meeting.starts_at,
        end=offered.meeting.ends_at,
        title=details.renamed(ctx, title, was.title),
        location=", ".join(filter(None, (*location.rooms[:1], location.location))) if location else was.location,
    )
    if wanted == was:
        raise ToolError(say("change.nothing"), code="no_change", argument="when")
    shown = replace(offered.meeting, title=wanted.title, location=wanted.location)
    restated = {"meeting": _name(own), "when": exactly(wanted.start, speaker.zone), "title": title, "where": where}
    return Plan(
        say("change.move" if wanted.start != was.start else "change.change", title=current.title),
        fields=(
            *([Field(say("meeting.title"), (wanted.title,))] if wanted.title != was.title else ()),
            Field(say("change.was"), (wording.moment(current, was.start, was.end, say),)),
            *wording.plan_fields(shown, say, speaker.zone),
            *offered.fields,
        ),
        arguments={"change": Revision(own.source, was, wanted, offered.clashes)},
        remarks=(*_remarks(ctx, was), *offered.remarks),
        alternatives=offered.alternatives,
        valid_until=wanted.start,
        restated=restated | {"duration": f"{round(shown.length / 60)} min"},
        inputs=time_inputs(say, *as_typed(shown, say, speaker.zone)),
    )


def propose_cancel(ctx: Context, own: OwnEntry) -> Plan:
    say, meeting = ctx.speaker.say, as_meeting(own.entry, ctx)
    return Plan(
        say("change.cancel", title=meeting.title),
        fields=(*wording.when(meeting, say), Field(say("meeting.attendees"), wording.listed(meeting.people))),
        arguments={"change": Revision(own.source, own.entry, None)},
        remarks=(*_remarks(ctx, own.entry), say("change.final")),
        valid_until=own.entry.end,
        restated={"meeting": _name(own)},
        is_final=True,
    )


async def apply(office: Office, ctx: Context, revision: Revision) -> Announced:
    """Its result is the revision that would undo it."""
    was, wanted, say = revision.was, revision.wanted, ctx.speaker.say
    owner, zone = await proved_address(office, ctx.speaker.place, ctx.person.id), ZoneInfo(ctx.speaker.zone or "UTC")
    try:
        if not (calendar := await calendar_named(office, revision.source)):
            raise CalendarFailure("not_found")
        # A guest's reply gives it a new version too, and is no reason to refuse.
        there = await calendar.entries(owner, (was.start, was.end + 1), zone)
        same = (one for one in there if replace(one, version=was.version, guests=was.guests) == was)
        if (unmoved := next(same, None)) and wanted and revision.clashes is not None:
            await _require_free(office, ctx, was, wanted, revision.clashes)
        await calendar.revise(owner, unmoved or was, wanted)
    except (CalendarFailure, Locked) as failure:
        trouble = trouble_of(failure)
        raise ToolError(say(f"trouble.{trouble}"), code="stale" if trouble == "changed" else "failed") from None
    return Announced(wanted and Revision(revision.source, wanted, was), lambda tx: None)


async def _require_free(office: Office, ctx: Context, was: Entry, wanted: Entry, accepted: Sequence[str]) -> None:
    place, span = ctx.speaker.place, (wanted.start, wanted.end)
    everyone = (attendees.invitee(ctx.person), *await _guests(office, ctx, was))
    people = await office.db.run(routines, place, everyone, ctx.speaker.zone)
    taken = await with_calendars(office, place, people, (), span, Own(elsewhere=((was.start, was.end),)))
    newly = set(clashing(taken.people, [span])).difference(accepted)
    if names := [one.name for one in everyone if one.person in newly]:
        raise ToolError(ctx.speaker.say("meeting.busy_since", names=wording.some(names)), code="stale")


async def _guests(office: Office, ctx: Context, entry: Entry) -> list[Invitee]:
    """As members where they are, so that their calendars and hours count."""
    guests = []
    for one in as_meeting(entry, ctx).invitees[: attendees.MOST_ATTENDEES]:
        members = await attendees.called(office, ctx.speaker.place, one.person) if one.is_outside else []
        guests.append(attendees.invitee(members[0]) if len(members) == 1 else one)
    return guests


def _remarks(ctx: Context, entry: Entry) -> tuple[str, ...]:
    return (ctx.speaker.say("change.in_your_calendar"), *(ctx.speaker.say("series.only_this"),) * entry.repeats)


def _choice(ctx: Context, own: OwnEntry) -> Alternative:
    meeting = as_meeting(own.entry, ctx)
    start = times.short(meeting.local(meeting.starts_at), ctx.speaker.say)
    return Alternative(f"{start} {meeting.title}", {"meeting": _name(own), "which": ""})


def _name(own: OwnEntry) -> str:
    return _PREFIX + tag(f"{own.source}/{own.entry.id}")

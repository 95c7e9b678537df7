"""Questions about time that change nothing: my meetings, when we are all free, and what time it is elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from agent.calendars import builtin
from agent.calendars.connected.office import Office
from agent.calendars.connected.reading import own_entries
from agent.calendars.meeting import Meeting
from agent.chat import times
from agent.chat.cards import Moment
from agent.chat.words import Words
from agent.clock import DAY
from agent.errors import Refusal, ToolError
from agent.meetings import attendees, searching, wording
from agent.meetings.availability import extent, routines
from agent.meetings.phrases import as_written, require_zone, spans_of, wish_of, wish_or_none
from agent.meetings.revising import as_meeting
from agent.meetings.timing import Sought, timing
from agent.policy.values import read_zone
from agent.scheduling.intervals import common
from agent.scheduling.zones import find_zone
from agent.tools.contract import Context, Question

_FOR_EVER = 2.0**40
_SOON = 14 * DAY  # how far linked calendars are listed, unless a period was named
_MOST_SCANNED = 5000


@dataclass(frozen=True, slots=True)
class Item:
    meeting: Meeting
    start: float
    end: float
    all_day: bool = False

    def when(self, say: Words, zone: str) -> Moment | str:
        if not self.all_day:
            return wording.moment(self.meeting, self.start, self.end, say, zone)
        days = (times.day(self.meeting.local(at, zone), say) for at in (self.start + 43200, self.end - 43200))
        return " – ".join(dict.fromkeys(days))


async def own_meetings(services: Office, ctx: Context, when: str) -> tuple[list[Item], list[str]]:
    """In a period, or else those to come; and the names of the calendars that could not be read."""
    spans = [(ctx.at, _FOR_EVER)]
    if when.strip():
        require_zone(ctx.speaker)
        spans = spans_of(wish_of(when, ctx.speaker, ctx.at))
    found = await services.db.run(
        builtin.agenda, ctx.speaker.place.workspace, ctx.person.id, extent(spans), _MOST_SCANNED
    )
    items = [Item(booked.meeting, one.start, one.end) for booked, one in found]
    span = extent(spans) if when.strip() else (ctx.at, ctx.at + _SOON)
    own, unread = await own_entries(services, ctx.speaker.place, ctx.person.id, span, ctx.now.tzinfo or UTC)
    items += (Item(as_meeting(one.entry, ctx), one.entry.start, one.entry.end, one.entry.all_day) for one in own)
    once = {(one.start, one.meeting.title): one for one in reversed(items)}  # Moim's own are in the calendars too
    return [one for _, one in sorted(once.items()) if common(spans, [(one.start, max(one.end, one.start + 1))])], unread


async def free_times(services: Office, ctx: Context, named: Sequence[str], when: str, duration: str) -> dict[str, Any]:
    speaker, say = ctx.speaker, ctx.speaker.say
    require_zone(speaker)
    named = named or await attendees.in_request(services, ctx)
    others = await attendees.resolve(services, ctx, {"attendees": named})
    if isinstance(others, Question):
        raise ToolError(f"{others.text} {', '.join(one.label for one in others.alternatives)}", code="ambiguous")
    everyone = (attendees.invitee(ctx.person), *others)
    people = await services.db.run(routines, speaker.place, everyone, speaker.zone)
    time = await timing(services, ctx, when, duration, None, attendees.zone_finder(everyone, people))
    sought = time.sought or Sought(starts=(time.start or 0,), any_hour=True, any_day=True)
    found = await searching.search(services, speaker, people, sought, time.length.total_seconds())
    names, local = {one.person: one.name for one in everyone}, partial(datetime.fromtimestamp, tz=ctx.now.tzinfo)
    return {
        "times": [
            {
                "when": times.moment(local(slot.start), local(slot.end), say).label,
                "fits": not slot.is_miss,
                "details": searching.verdict(slot, found.people, names, say, needs_room=False),
            }
            for slot in found.slots
        ],
        "calendar_unknown_so_not_surely_free": [names[one.id] for one in found.people if not one.is_known],
    }


async def converted(services: Office, ctx: Context, when: str, places: Sequence[str], since: str) -> dict[str, Any]:
    speaker = ctx.speaker
    require_zone(speaker)
    zones = {speaker.zone: speaker.zone} | {place: await _zone_of(services, ctx, place) for place in places[:20]}
    at, is_a_day = _instant(ctx, when, set(zones.values()))
    origin, _ = _instant(ctx, since, set())
    if is_a_day:
        return {
            "date": f"{at:%A %Y-%m-%d}",
            "days_after" if since else "days_from_today": (at.date() - origin.date()).days,
        }
    apart = timedelta(seconds=round(abs(at.timestamp() - origin.timestamp()) / 60) * 60)
    local = {place: f"{at.astimezone(ZoneInfo(zone)):%A %Y-%m-%d %H:%M} {zone}" for place, zone in zones.items()}
    return local | ({f"{'after' if at > origin else 'before'} {since or 'now'}": f"{apart} (h:mm:ss)"} if apart else {})


def _instant(ctx: Context, phrase: str, asked_for: set[str]) -> tuple[datetime, bool]:
    if phrase.strip().casefold() in ("", "now", "지금"):
        return ctx.now, False
    written, source = as_written(phrase, ctx.said or ())
    wider = wish_or_none(written, replace(ctx, at=source.at)) if written and source else None
    # In "what is 3pm in Berlin?", Berlin is where to convert to.
    is_target = wider and str(wider.zone) in asked_for - {ctx.speaker.zone}
    wish = wider if wider and not is_target else wish_of(phrase, ctx.speaker, ctx.at)
    return datetime.fromtimestamp(spans_of(wish)[0][0], ctx.now.tzinfo), not (
        wish.exact or wish.starts or wish.names_hours
    )


async def _zone_of(services: Office, ctx: Context, place: str) -> str:
    if zone := find_zone(place):
        return zone
    try:
        people = await attendees.resolve(services, ctx, {"places": [place]})
        if not isinstance(people, Question) and len(people) == 1:
            (routine,) = await services.db.run(routines, ctx.speaker.place, people, "Etc/UTC")
            if str(routine.zone) != "Etc/UTC":
                return str(routine.zone)
    except ToolError:
        pass
    try:
        return read_zone(place, ctx.speaker.say)
    except Refusal as refusal:
        raise ToolError(str(refusal), code="unknown_zone", argument="places") from None

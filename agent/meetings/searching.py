"""Runs a search for a time, and says whom each time suits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from agent.calendars.builtin import Own
from agent.calendars.connected.office import Office
from agent.chat import times
from agent.chat.cards import Field
from agent.chat.words import Words
from agent.errors import ToolError
from agent.meetings.availability import Taken, extent, with_calendars
from agent.meetings.timing import Sought
from agent.meetings.wording import some
from agent.policy.speaker import Speaker
from agent.scheduling.grid import Grid, week_grid
from agent.scheduling.intervals import merged
from agent.scheduling.slots import Attendee, BeyondLimit, Slot, best_slots, judge, searchable

OFFERS = 3

_SQUARES = {"offered": "⭐", "all": "🟩", "perhaps": "🟦", "most": "🟨", "few": "🟧", "none": "🟥", "outside": "⬜"}


@dataclass(frozen=True, slots=True)
class Found:
    slots: Sequence[Slot]  # best first
    taken: Taken
    grid: Grid

    @property
    def people(self) -> Sequence[Attendee]:
        return self.taken.people


async def search(
    services: Office,
    speaker: Speaker,
    people: Sequence[Attendee],
    sought: Sought,
    length: float,
    rooms: Sequence[str] = (),
    own: Own = Own(),  # noqa: B008
) -> Found:
    """With times already offered, says how those stand now."""
    now, say = services.clock.now(), speaker.say
    try:
        windows = searchable([*sought.windows, *((start, start + length) for start in sought.starts)], now)
    except BeyondLimit as limit:
        raise ToolError(say("search.too_far", limit=limit.limit), code="too_far", argument="when") from None
    no_time = ToolError(say("search.no_time_left"), code="in_the_past", argument="when")
    if not windows:
        raise no_time
    taken = await with_calendars(services, speaker.place, people, rooms, extent(windows), own)
    people = taken.people
    asked: dict[str, Any] = {"lead": speaker.person.id, "any_hour": sought.any_hour, "any_day": sought.any_day}
    if sought.offered:
        slots = [judge(people, start, start + length, taken.rooms, **asked) for start in sought.offered if start > now]
    else:
        slots = best_slots(
            people, sought.windows, length, now + 1, count=OFFERS, starts=sought.starts, rooms=taken.rooms, **asked
        )
    if not slots:
        raise no_time
    grid = week_grid(people, sought.windows, ZoneInfo(speaker.zone), now, **asked) if len(people) > 1 else Grid()
    return Found(slots, taken, grid)


def verdict(slot: Slot, people: Sequence[Attendee], names: Mapping[str, str], say: Words, needs_room: bool) -> str:
    """Who or what is in the way of a time, and whom it suits."""
    groups: dict[str, list[str]] = {kind: [] for kind in ("suits", "busy", "holiday", "off", "stretched")}
    for one in people:
        fit, local = slot.fits[one.id], datetime.fromtimestamp(slot.start, one.zone)
        kind = "suits" if fit in ("free", "unknown") else fit
        clock = times.clock(local, say) if local.weekday() in one.hours.days else times.short(local, say)
        groups[kind].append(f"{names[one.id]} {clock}" if kind in ("off", "stretched") else names[one.id])
    no_room = [say("search.no_room")] if needs_room and not slot.room else []
    if len(groups["suits"]) == len(people):
        are_known = all(one.is_known for one in people)
        key = "search.all_free" if are_known else "search.no_clash"
        return " · ".join((say(key if len(people) > 1 else f"{key}_alone"), *no_room))
    return " · ".join(
        (*(say(f"search.{kind}", names=some(found, 3)) for kind, found in groups.items() if found), *no_room)
    )


def overview(found: Found, names: Mapping[str, str], say: Words, zone: str) -> Iterator[Field]:
    if unknown := [names[one.id] for one in found.people if not one.is_known]:
        is_everyone = len(unknown) == len(found.people) > 1
        yield Field(
            say("search.unknown"),
            (say("search.everyone") if is_everyone else some(unknown), f" · {say('search.link')}"),
        )
    if len(found.grid.rows) > 1:
        # A square shows the worse half of its hour, which would seem to rule out a time in the better half.
        starts = (datetime.fromtimestamp(slot.start, ZoneInfo(zone)) for slot in found.slots if not slot.is_miss)
        stars = {(start.date(), start.hour) for start in starts}
        rows = [
            "".join(
                _SQUARES["offered" if (day, at) in stars else cell]
                for at, cell in zip(found.grid.hours, cells, strict=True)
            )
            + f" {times.day(datetime.combine(day, time()), say, year=False)}"
            for day, cells in found.grid.rows
        ]
        drawn = (cell for cell, square in _SQUARES.items() if cell != "outside" and square in "".join(rows))
        legend = "  ".join(f"{_SQUARES[cell]} {say(f'search.cell_{cell}')}" for cell in drawn)
        hours = say("search.grid", first=found.grid.hours[0], last=found.grid.hours[-1] + 1)
        yield Field(hours, ("\n".join((*rows, legend)),))


def whose_hours(sought: Sought, people: Sequence[Attendee], say: Words) -> Iterator[str]:
    if sought.any_hour and any(getattr(one.zone, "key", "") != sought.zone for one in people):
        yield say("search.whose" if sought.whose else "search.in_zone", name=sought.whose, zone=sought.zone)


def at_any_hour(sought: Sought, zone: str) -> Sought:
    """The same days, whole."""
    spans = [*sought.windows, *((start, start + 1) for start in sought.starts)]

    def midnight(at: float, days: int) -> float:
        day = datetime.fromtimestamp(at, ZoneInfo(zone)).date() + timedelta(days)
        return datetime.combine(day, time(), ZoneInfo(zone)).timestamp()

    days = merged((midnight(start, 0), midnight(end - 1, 1)) for start, end in spans)
    return replace(sought, windows=tuple(days), starts=(), any_hour=False, offered=())

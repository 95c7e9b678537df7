"""The tools for meetings and time. Their docstrings are written for the model, and every request pays for them."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter

from agent.calendars.connected.office import Office
from agent.chat.cards import plain
from agent.meetings import booking, changing, looking, nudges, proposal, rerouting, revising, wording
from agent.meetings.booking import Change
from agent.meetings.nudges import Reminder
from agent.meetings.phrases import as_written
from agent.meetings.revising import Revision
from agent.tools.contract import Announced, Context, Plan, Question, Tool
from agent.tools.declare import tool

MEETINGS_LISTED = 50

_CHANGE: TypeAdapter[Change | Revision] = TypeAdapter(Change | Revision)  # once, not in each of six signatures
_OWN_EVENT = ("was", "wanted")


def _as_list(value: Any) -> Any:
    names = value.replace(";", ",").split(",") if isinstance(value, str) else value
    return [name for name in names if name and str(name).strip()] if isinstance(names, list) else names


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Which = Annotated[str, "Of a series: the day of one occurrence, or all"]


def meeting_tools(services: Office) -> list[Tool]:
    return [*_booking_tools(services), _reminder_tool(services), *_reading_tools(services)]


def _booking_tools(services: Office) -> list[Tool]:
    async def propose(
        ctx: Context,
        title: str,
        when: Annotated[str, "All their exact words on when: 'Friday 3pm', 'next month, mornings', '매주 화 9시'"] = "",
        attendees: Annotated[Names, "Mentions, names, addresses or 'us'"] = (),
        duration: Annotated[str, "Only if they gave a length"] = "",
        optional: Names = (),
        where: Annotated[str, "A place, a link, a room or 'any room'"] = "",
        agenda: Annotated[str, "Only topics that they wrote"] = "",
        capacity: Annotated[int, "Only for an event that anyone may join"] = -1,
    ) -> Plan | Question:
        places = capacity if capacity >= 0 else None
        asked = proposal.Asked(title, when, attendees, duration, optional, where, agenda, places)
        return await proposal.propose(services, ctx, asked)

    async def propose_change(
        ctx: Context,
        meeting: Annotated[str, "Its title; empty for this thread's"] = "",
        when: Annotated[str, "Their exact words for the new time"] = "",
        which: Which = "",
        duration: str = "",
        title: str = "",
        add: Names = (),
        remove: Names = (),
        where: str = "",
        agenda: str = "",
    ) -> Plan | Question:
        wanted = changing.Wanted(meeting, which, when, duration, title, add, remove, where, agenda)
        return await changing.propose_change(services, ctx, wanted)

    async def propose_cancel(ctx: Context, meeting: str = "", which: Which = "") -> Plan | Question:
        return await changing.propose_cancel(services, ctx, meeting, which)

    async def apply(ctx: Context, change: Any) -> Announced:
        change = _CHANGE.validate_python(change)
        if isinstance(change, Revision):
            return await revising.apply(services, ctx, change)
        return await booking.apply(services, ctx, change)

    @tool(access="write", prepare=propose, undo=apply, idempotent=True)
    async def schedule_meeting(ctx: Context, change: Any) -> Announced:
        """Book a new meeting or event, or find a time for one."""
        return await apply(ctx, change)

    @tool(access="write", prepare=propose_change, undo=apply, idempotent=True, sensitive=_OWN_EVENT)
    async def change_meeting(ctx: Context, change: Any) -> Announced:
        """Move, postpone or change a meeting. Give only what changes."""
        return await apply(ctx, change)

    @tool(access="write", prepare=propose_cancel, undo=apply, idempotent=True, sensitive=_OWN_EVENT)
    async def cancel_meeting(ctx: Context, change: Any) -> Announced:
        """Cancel a booked meeting or calendar event."""
        return await apply(ctx, change)

    return [
        replace(schedule_meeting, reroute=partial(rerouting.from_scheduling, services)),
        replace(change_meeting, reroute=partial(rerouting.from_changing, services)),
        cancel_meeting,
    ]


def _reminder_tool(services: Office) -> Tool:
    async def propose(
        ctx: Context,
        text: str,
        when: Annotated[str, "Their exact words"],
        who: Annotated[Names, "If not only them"] = (),
    ) -> Plan | Question:
        return await nudges.propose(services, ctx, text, when, who)

    async def withdraw(ctx: Context, key: str) -> Announced:
        return await nudges.withdraw(services, ctx, key)

    @tool(access="write", prepare=propose, undo=withdraw, idempotent=True)
    async def set_reminder(ctx: Context, reminder: Reminder) -> Announced:
        """Only when asked to remind someone."""
        return await nudges.set_reminder(services, ctx, reminder)

    return set_reminder


def _reading_tools(services: Office) -> list[Tool]:
    @tool(access="read", private=True)
    async def list_my_meetings(
        ctx: Context, when: Annotated[str, "Only if they named a period: their exact words"] = ""
    ) -> dict[str, object]:
        """List the speaker's own meetings and calendar."""
        when = (when.strip() and as_written(when, ctx.said or ())[0]) or ""
        found, unread = await looking.own_meetings(services, ctx, when)
        listed = [
            {
                "title": one.meeting.title,
                "when": plain((one.when(ctx.speaker.say, ctx.speaker.zone),)),
                "people": wording.some([person.name for person in one.meeting.people], 10),
            }
            for one in found[:MEETINGS_LISTED]
        ]
        result: dict[str, object] = {
            "period": when or "upcoming",
            "meetings": listed,
            "more": len(found) > MEETINGS_LISTED,
        }
        return result | ({"calendars_that_could_not_be_read": unread} if unread else {})

    @tool(access="read")
    async def find_free_time(ctx: Context, attendees: Names = (), when: str = "", duration: str = "") -> dict[str, Any]:
        """Only to answer "when are we free?". Books nothing."""
        return await looking.free_times(services, ctx, attendees, when, duration)

    @tool(access="read")
    async def convert_time(
        ctx: Context,
        when: Annotated[str, "Such as 'in 45 days' or '3pm KST'; empty for now"] = "",
        places: Annotated[Names, "Cities or people to convert to"] = (),
        since: Annotated[str, "To count from, if not now"] = "",
    ) -> dict[str, Any]:
        """Work out a date, the time until it, or its time elsewhere."""
        return await looking.converted(services, ctx, when, places, since)

    return [list_my_meetings, replace(find_free_time, reroute=rerouting.from_looking), convert_time]

"""From a request in words to the new meeting that its card shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from pydantic import TypeAdapter

from agent.calendars.builtin import Own
from agent.calendars.connected.office import Office
from agent.calendars.meeting import Invitee, Meeting
from agent.chat import times
from agent.chat.cards import INPUT_PEOPLE, Input
from agent.chat.words import Words
from agent.errors import ToolError
from agent.meetings import attendees, details, wording
from agent.meetings.availability import routines
from agent.meetings.booking import Change
from agent.meetings.offering import offer
from agent.meetings.timing import as_memo, exactly, retiming, timing
from agent.policy.roles import ADMIN
from agent.policy.speaker import Speaker
from agent.tools.contract import Alternative, Arguments, Context, Plan, Question

INVITES_WITHOUT_APPROVAL = 25
ASK = "ask"  # the verb of the button that turns a card into a poll

_CHANGE = TypeAdapter(Change)


@dataclass(frozen=True, slots=True)
class Asked:
    title: str
    when: str = ""
    attendees: Sequence[str] = ()
    duration: str = ""
    optional: Sequence[str] = ()
    where: str = ""
    agenda: str = ""
    capacity: int | None = None


async def propose(services: Office, ctx: Context, asked: Asked) -> Plan | Question:
    speaker, say = ctx.speaker, ctx.speaker.say_aloud
    title, previous = details.title_of(ctx, asked.title), planned(ctx.previous)
    required = asked.attendees or await attendees.in_request(services, ctx, asked.optional)
    named = {"attendees": required, "optional": asked.optional}
    invitees = await attendees.resolve(services, ctx, named, previous.invitees if previous else ())
    if not speaker.zone:
        await _check_words(services, ctx, asked)
        return Question(say("meeting.which_zone"))
    if isinstance(invitees, Question):
        await _check_words(services, ctx, asked)
        return invitees
    capacity = details.capacity_of(ctx, asked.capacity, previous.capacity if previous else None, bool(invitees))
    if capacity is not None and speaker.place.person:
        raise ToolError(speaker.say("meeting.open_in_dm"), code="needs_channel", argument="capacity")
    kept = previous.where if previous else ""
    where = details.where_of(ctx, asked.where, 1 + max(len(invitees), capacity or 0), kept)
    agenda = details.agenda_of(ctx, asked.agenda, previous.agenda if previous else "")
    organiser = attendees.invitee(speaker.person)
    draft = Meeting(
        title, 0, 0, speaker.zone, organiser, invitees, location=where.location, agenda=agenda, capacity=capacity
    )

    people = await services.db.run(routines, speaker.place, draft.people, speaker.zone)
    zone_of = attendees.zone_finder(draft.people, people)
    if previous and ctx.said:
        time = await retiming(services, ctx, asked.when, asked.duration, previous, zone_of)
    else:
        time = await timing(services, ctx, asked.when, asked.duration, previous, zone_of)
    offered = await offer(services, speaker, draft, people, time, where.rooms, Own())
    meeting, approvers = offered.meeting, approvers_for(speaker, len(invitees))
    members = [one for one in invitees if not one.is_outside]
    can_mail = services.mailer or services.organisations
    outside = [say("meeting.outside")] if len(members) < len(invitees) and not can_mail else []
    once = [Alternative(say("series.once"), {}, as_memo(once=True))] if meeting.rule and previous else []
    any_room = {"where": asked.where} if len(where.rooms) > 1 else {}  # another time may need another room
    return Plan(
        title,
        fields=(*wording.plan_fields(meeting, say, speaker.zone), *offered.fields),
        arguments={"change": Change(meeting, clashes=offered.clashes)},
        remarks=(*offered.remarks, *filter(None, [where.remark]), *outside),
        alternatives=(*offered.alternatives, *once),
        approvers=approvers,
        valid_until=meeting.starts_at,
        restated=restated(meeting, speaker.zone) | any_room,
        inputs=_inputs(meeting, say, speaker.zone, any_room.get("where", "")),
        handoffs={ASK: say("poll.ask")} if offered.sought and members and not approvers else {},
        memo=as_memo(sought=offered.sought),
    )


def planned(arguments: Arguments | None) -> Meeting | None:
    change = (arguments or {}).get("change", {})
    return _CHANGE.validate_python(change).meeting if "meeting" in change else None


def approvers_for(speaker: Speaker, invited: int) -> tuple[str, ...]:
    return (ADMIN,) if invited > INVITES_WITHOUT_APPROVAL and ADMIN not in speaker.roles else ()


def restated(meeting: Meeting, zone: str) -> Arguments:
    """Its rule is left out: that carries over from the plan before."""
    extras = {
        "optional": as_named([one for one in meeting.invitees if one.optional]),
        "where": meeting.where,
        "agenda": meeting.agenda,
    }
    return {
        "title": meeting.title,
        "when": exactly(meeting.starts_at, zone),
        "attendees": as_named([one for one in meeting.invitees if not one.optional]),
        "duration": f"{round(meeting.length / 60)} min",
        **{name: value for name, value in extras.items() if value},
        **({} if meeting.capacity is None else {"capacity": meeting.capacity}),
    }


def as_named(people: Sequence[Invitee]) -> list[str]:
    return [one.person if one.is_outside else f"<@{one.person}>" for one in people]


def inputs(say: Words, asked: Asked) -> tuple[Input, ...]:
    return (
        Input("title", say("meeting.title"), asked.title, required=True),
        *time_inputs(say, asked.when, asked.duration),
        *_people_input("attendees", say, asked.attendees),
        Input("where", say("meeting.where"), asked.where, say("meeting.where_hint")),
    )


def time_inputs(say: Words, when: str, duration: str) -> tuple[Input, ...]:
    return (
        Input("when", say("meeting.when"), when, say("meeting.when_hint")),
        Input("duration", say("meeting.duration"), duration, say("meeting.duration_hint")),
    )


def as_typed(meeting: Meeting, say: Words, zone: str) -> tuple[str, str]:
    """Its start and its length, for a form."""
    length = times.length(timedelta(seconds=meeting.length), Words(say.first))
    return f"{meeting.local(meeting.starts_at, zone):%Y-%m-%d %H:%M}", length


def _inputs(meeting: Meeting, say: Words, zone: str, where: str) -> tuple[Input, ...]:
    """What few meetings have is left out unless this one has it, so that one form holds the rest."""
    (when, duration), named = as_typed(meeting, say, zone), restated(meeting, zone)
    asked = Asked(meeting.title, when, named["attendees"], duration, where=where or named.get("where", ""))
    return (
        *inputs(say, asked),
        *(_people_input("optional", say, named["optional"]) if "optional" in named else ()),
        *([Input("agenda", say("meeting.agenda"), meeting.agenda, kind="paragraph")] if meeting.agenda else ()),
        *([Input("capacity", say("meeting.open"), str(meeting.capacity))] if "capacity" in named else ()),
    )


def _people_input(name: str, say: Words, named: Sequence[str]) -> list[Input]:
    """A picker holds only so many, and no addresses. Changing it would drop the others, so then there is none."""
    fits = len(named) <= INPUT_PEOPLE and all(one.startswith("<@") for one in named)
    return [Input(name, say(f"meeting.{name}"), ", ".join(named), kind="people")] if fits else []


async def _check_words(services: Office, ctx: Context, asked: Asked) -> None:
    """Refuse words that no answer could mend before asking a question, while they can still be put right."""
    anyone = replace(
        ctx, speaker=replace(ctx.speaker, preferences=replace(ctx.speaker.preferences, zone=ctx.speaker.zone or "UTC"))
    )
    try:
        await timing(services, anyone, asked.when, asked.duration, planned(ctx.previous), lambda _: ctx.now.tzinfo)
    except ToolError as error:
        if error.code != "in_the_past" or ctx.speaker.zone:
            raise

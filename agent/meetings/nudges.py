"""Reminders on request: "remind us in 2 hours"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from agent.calendars.meeting import Meeting
from agent.chat.cards import Button, Card, Field, Input, Line, Mention
from agent.chat.events import Click, Place
from agent.chat.queues import Claim, Topic
from agent.chat.services import Services
from agent.chat.text import one_line
from agent.errors import ToolError
from agent.meetings import attendees, details, repeats, wording
from agent.meetings.proposal import approvers_for, as_named
from agent.meetings.telling import Reader, out_of_sight, readers, tell
from agent.meetings.timing import exactly, timing
from agent.policy.roles import ADMIN
from agent.policy.speaker import identify
from agent.scheduling.hours import read_hours
from agent.tools.contract import Announced, Context, Plan, Question
from storage import work
from storage.database import Tx

STOP = "unremind"

_TOLD = re.compile(
    r"\bremind (?:(?:<@&?\w+>|(?:all of )?us\b|me\b)[\s,]*(?:and )?)+"
    r"|(?:(?:<@&?\w+>|우리|저희) ?(?:님|들)?[\s,]*)+(?:에게|한테|께)"
    r"(?= ?(?:\S+ ){0,6}?(?:알려|리마인드))(?!.*(?:라고|하기|는 ?[거것]))",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Reminder:
    text: str
    times: tuple[float, ...]
    people: tuple[Mention, ...]
    rule: str = ""


@dataclass(frozen=True, slots=True)
class Pending:
    key: str
    reminder: Reminder
    by: Mention
    place: Place
    language: str
    apart: tuple[str, ...]


PENDING = Topic("jobs", "reminder", Pending)


async def propose(services: Services, ctx: Context, text: str, when: str, who: Sequence[str]) -> Plan | Question:
    speaker, say = ctx.speaker, ctx.speaker.say_aloud
    text, me = details.within(ctx, one_line(text), details.WHERE_LIMIT, "text"), attendees.invitee(ctx.person)
    # Those in "remind me to chase @Minji" are what it is about, not whom it is for.
    told = _TOLD.search(ctx.said[0].words) if ctx.said and not ctx.previous else None
    named = who or (re.findall(r"<@&?\w+>|\bus\b|\bme\b|우리|저희", told[0]) if told else [])
    others = await attendees.resolve(services, ctx, {"who": named})
    if isinstance(others, Question) or not speaker.zone:
        return others if isinstance(others, Question) else Question(say("meeting.which_zone"))
    if any(one.is_outside for one in others):
        raise ToolError(speaker.say("reminder.members_only"), code="unknown_person", argument="who")
    time = await timing(services, ctx, when, "1 min", None, None) if when.strip() else None
    if time is None or (time.sought and time.sought.starts):
        raise ToolError(speaker.say("meeting.needs_time"), code="needs_time", argument="when")
    start = time.start or _start_of(time.sought.windows if time.sought else (), ctx, services.clock.now())
    series = Meeting(text, start, start, time.zone, me)
    rule = time.rule or (ctx.previous["reminder"]["rule"] if ctx.previous else "")
    series = replace(series, rule=repeats.fitted(rule, series.local(start), speaker.say))
    people = [*([me] if not others or attendees.includes_me(ctx, named) else ()), *others]
    reminder = Reminder(
        text, tuple(one.start for one in series.occurrences()), tuple(one.mention for one in people), series.rule
    )
    return Plan(
        say("reminder.title"),
        fields=(
            Field(say("reminder.text"), (text,)),
            *wording.when(series, say, speaker.zone),
            Field(say("reminder.who"), wording.listed(people)),
        ),
        arguments={"reminder": reminder},
        remarks=time.remarks,
        approvers=approvers_for(speaker, len(others)),
        valid_until=start,
        restated={"text": text, "when": exactly(start, speaker.zone), "who": as_named(people)},
        inputs=(
            Input("text", say("reminder.text"), text, required=True),
            Input("when", say("meeting.when"), f"{series.local(start, speaker.zone):%Y-%m-%d %H:%M}", required=True),
        ),
    )


async def set_reminder(services: Services, ctx: Context, reminder: Reminder) -> Announced:
    place, key = ctx.speaker.place, ctx.idempotency_key
    apart = await out_of_sight(services, place, [one.person for one in reminder.people])
    pending = Pending(key, reminder, ctx.speaker.mention, place, ctx.speaker.say_aloud.language, apart)
    return Announced(key, lambda tx: PENDING.put(tx, place.workspace, key, pending, reminder.times[0]))


async def withdraw(services: Services, ctx: Context, key: str) -> Announced:
    if not await services.db.run(work.is_queued, PENDING.queue, key):
        raise ToolError(ctx.speaker.say("reminder.already_sent"), code="changed")

    def drop(tx: Tx) -> None:
        work.withdraw(tx, PENDING.queue, key)

    return Announced(None, drop)


async def deliver(services: Services, claim: Claim[Pending]) -> None:
    pending, reminder = claim.item, claim.item.reminder

    def news(reader: Reader) -> Line:
        return (reader.say("reminder.from", name=pending.by.name, text=reminder.text),)

    def stop_card(reader: Reader) -> Card:
        return Card(buttons=(Button(f"{STOP}:{pending.key}:{pending.by.person}", reader.say("reminder.stop")),))

    def send_once(tx: Tx) -> None:
        """However many fell due during downtime."""
        work.finish(tx, claim.lease)
        to = readers(tx, pending.place, pending.language, reminder.people, pending.apart, asked_by=pending.by.person)
        later = tuple(at for at in reminder.times if at > tx.now)
        for reader in to:
            can_stop = later and (reader.mentions or reader.is_copy)
            tell(tx, [reader], f"{pending.key}:{reminder.times[0]}", news, stop_card if can_stop else None)
        if later:
            rest = replace(pending, reminder=replace(reminder, times=later))
            PENDING.put(tx, pending.place.workspace, pending.key, rest, later[0])

    await services.db.run(send_once)


async def stop(services: Services, click: Click, key: str, owner: str) -> str:
    speaker = await identify(services, click.place, click.author)
    if click.author != owner and ADMIN not in speaker.roles:
        return speaker.say("reminder.not_yours")
    await services.db.run(work.withdraw, PENDING.queue, key)
    return speaker.say("reminder.stopped")


def _start_of(windows: Sequence[tuple[float, float]], ctx: Context, now: float) -> float:
    """For "tomorrow", the start of that working day; for "tomorrow evening", the start of the evening."""
    opens = timedelta(minutes=read_hours(ctx.speaker.preferences.hours or ctx.speaker.settings["hours"])[0])
    for start, end in windows:
        morning = datetime.fromtimestamp(start, ctx.now.tzinfo).replace(hour=0, minute=0, second=0) + opens
        if (at := morning.timestamp() if start < morning.timestamp() < end else start) > now:
            return at
    raise ToolError(ctx.speaker.say("meeting.needs_time"), code="needs_time", argument="when")

"""`/moim agenda`: a person's own meetings."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from zoneinfo import ZoneInfo

from agent.chat import times
from agent.chat.cards import Card, Field
from agent.chat.text import shortened
from agent.chat.words import Words
from agent.commands.command import EVERYONE_ROOT, Command, Run, option
from agent.meetings import wording
from agent.meetings.looking import Item, own_meetings
from agent.tools.contract import Context

_MEETINGS_SHOWN = 10


async def agenda(run: Run) -> Card:
    say, zone, now = run.say, run.speaker.zone, run.services.clock.now()
    found, unread = await own_meetings(run.services, Context(run.speaker, now), run["when"])
    shown = found[:_MEETINGS_SHOWN]
    if zone:
        fields = tuple(_by_day(shown, say, zone, now))
    else:  # the platform knows their zone, though it does not tell
        fields = tuple(Field(_name(one), (one.when(say, zone),)) for one in shown)
    remarks = {
        say("agenda.empty"): not found,
        say("agenda.more", count=len(found) - len(shown)): len(found) > len(shown),
        say("agenda.unread", names=wording.some(unread)): unread,
    }
    lines = tuple((remark,) for remark, applies in remarks.items() if applies)
    return Card(say("agenda.title"), fields, lines, footer=say("search.in_zone", zone=zone) if zone and found else "")


def _by_day(items: Sequence[Item], say: Words, zone: str, now: float) -> Iterator[Field]:
    def local(at: float) -> datetime:
        return datetime.fromtimestamp(at, ZoneInfo(zone))

    def day(one: Item) -> str:
        if one.all_day:
            return str(one.when(say, zone))
        return times.day(local(one.start), say, year=local(one.start).year != local(now).year)

    def hours(one: Item) -> str:
        start, end = local(one.start), local(one.end)
        until = times.clock(end, say) if end.date() == start.date() else times.short(end, say)
        return say("agenda.all_day") if one.all_day else f"{times.clock(start, say)} – {until}"

    for label, same_day in groupby(items, day):
        yield Field(label, ("\n".join(f"{hours(one)} · {_name(one)}" for one in same_day),))


def _name(one: Item) -> str:
    return " · ".join(filter(None, (shortened(one.meeting.title, 60), one.meeting.room)))


AGENDA = Command(EVERYONE_ROOT, "agenda", agenda, (option("when"),))

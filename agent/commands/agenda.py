"""`/moim agenda`: a person's own meetings."""

from agent.chat.cards import Card, Field
from agent.chat.text import shortened
from agent.commands.command import EVERYONE_ROOT, Command, Run, option
from agent.meetings import wording
from agent.meetings.looking import own_meetings
from agent.tools.contract import Context

_MEETINGS_SHOWN = 10


async def agenda(run: Run) -> Card:
    say, zone = run.say, run.speaker.zone
    found, unread = await own_meetings(run.services, Context(run.speaker, run.services.clock.now()), run["when"])
    fields = tuple(
        Field(
            shortened(one.meeting.title, 60),
            (one.when(say, zone), *(f" · {one.meeting.room}",) * bool(one.meeting.room)),
        )
        for one in found[:_MEETINGS_SHOWN]
    )
    note = (
        say("agenda.more", count=len(found) - len(fields))
        if len(found) > len(fields)
        else ""
        if found
        else say("agenda.empty")
    )
    missing = say("agenda.unread", names=wording.some(unread)) if unread else ""
    return Card(say("agenda.title"), fields, tuple((line,) for line in (note, missing) if line))


AGENDA = Command(EVERYONE_ROOT, "agenda", agenda, (option("when"),))

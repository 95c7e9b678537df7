"""Small models confuse the meeting tools. Where the thread leaves no doubt, the call goes to the one that was meant."""

import re
from contextlib import suppress

from agent.actions.action import Action, proposed_here
from agent.calendars import builtin
from agent.calendars.builtin import Booked
from agent.chat.services import Services
from agent.errors import ToolError
from agent.meetings import attendees
from agent.meetings.proposal import as_named, planned
from agent.tools.contract import Arguments, Context, Plan, Reroute
from agent.tools.declare import REPLACES
from storage.database import Tx

_SCHEDULE, _CHANGE = "schedule_meeting", "change_meeting"

_WANTS_A_MEETING = re.compile(
    r"\b(?:find(?! out)|get (?:me|us)|grab|book|schedule(?= (?:a|an|us|it|this|some|\d+)\b)|set up|arrange)\b"
    r"|\b(?:want|need|like) to meet\b|찾아|잡아|예약해|넣어|만들어",
    re.IGNORECASE,
)
_ONLY_LOOKING = re.compile(
    r"(?:^\W*|[,.?!] |\b(?:find|tell me|show me|check|see) )(?:when|if|whether|is|are)\b|언제"
    r"|\b(?:don['’]t|do not|without|before (?:I|we|you)) (?:book|schedul)|지는? ?(?:마|말)",
    re.IGNORECASE,
)
_A_NEW_TIME = re.compile(
    r"\b(?:new|another|different|better) (?:time|slot|day)\b|\b(?:move|postpone|reschedule)\b"
    r"|다른 ?(?:시간|날)|옮[겨길]",
    re.IGNORECASE,
)
_ONE_MORE = re.compile(r"\b(?:another|a second|one more)\b|하나 더|한 ?번 더|추가로", re.IGNORECASE)
_MOVES = re.compile(
    r"\b(?:move|push|postpone|reschedule|instead)\b|말고|옮[겨길]|바[꿔꿀]|변경|미[뤄룰]|당[겨길]", re.IGNORECASE
)


async def from_looking(ctx: Context, arguments: Arguments) -> Reroute | None:
    """“Find 45 min for us” asks for a meeting."""
    request = ctx.request
    if not _WANTS_A_MEETING.search(request) or _ONLY_LOOKING.search(request) or _A_NEW_TIME.search(request):
        return None
    return Reroute(_SCHEDULE, {"title": ctx.speaker.say_aloud("meeting.untitled"), **arguments})


async def from_changing(services: Services, ctx: Context, arguments: Arguments) -> Reroute | None:
    """A meeting whose card still waits is changed by proposing it again."""
    waiting, booked = await services.db.run(_here, ctx)
    if booked and not await services.db.run(proposed_here, ctx.speaker.place, ctx.person.id):
        return Reroute(_CHANGE, arguments)  # less any `replaces`, which can only name the card that booked it
    meeting = planned(waiting[0].plan.arguments) if len(waiting) == 1 else None
    named, request = arguments.get("meeting", "").casefold(), ctx.request.casefold()
    if not meeting or (booked and named != waiting[0].id):
        return None
    if any(
        word in request and word not in meeting.title.casefold() for word in re.findall(r"\w{4,}|[가-힣]{2,}", named)
    ):
        return None  # they named another one
    if named not in meeting.title.casefold():
        upcoming = await services.db.run(builtin.upcoming, ctx.speaker.place, ctx.person.id)
        if any(named in one.meeting.title.casefold() for one in upcoming):
            return None  # or the model did: "1:1", or a title for "my 3pm"
    changes = _given(arguments, "title", "when", "duration", "where", "agenda")
    if arguments.get("add") or arguments.get("remove"):
        leaving = await _people(services, ctx, arguments.get("remove", []))
        if leaving is None:
            return None
        staying = [one for one in meeting.invitees if one.person not in leaving]
        changes["attendees"] = [*as_named([one for one in staying if not one.optional]), *arguments.get("add", [])]
        changes["optional"] = as_named([one for one in staying if one.optional])
    return Reroute(_SCHEDULE, {"title": meeting.title, **changes, REPLACES: waiting[0].id})


async def from_scheduling(services: Services, ctx: Context, arguments: Arguments) -> Reroute | None:
    """Asked to move the thread's meeting, a model may book it a second time."""
    request = ctx.request
    if not _MOVES.search(request) or _ONE_MORE.search(_A_NEW_TIME.sub("", request)):
        return None
    waiting, booked = await services.db.run(_here, ctx)
    same = [one for one in booked if one.meeting.title.casefold() == arguments["title"].casefold()]
    if waiting or len(same) != 1:
        return None
    return Reroute(_CHANGE, {"meeting": same[0].id, **_given(arguments, "when", "duration", "where")})


def _here(tx: Tx, ctx: Context) -> tuple[list[Action], list[Booked]]:
    """The speaker's new meetings that wait in this conversation, and those that were booked in it."""
    place = ctx.speaker.place
    cards = (one for one in proposed_here(tx, place, ctx.person.id) if one.tool == _SCHEDULE and not one.undoing)
    booked = [one for one in builtin.upcoming(tx, place, ctx.person.id) if one.place.key == place.key]
    return [one for one in cards if isinstance(one.proposal.plan, Plan)], booked


def _given(arguments: Arguments, *names: str) -> Arguments:
    return {name: arguments[name] for name in names if arguments.get(name)}


async def _people(services: Services, ctx: Context, names: list[str]) -> set[str] | None:
    """None if a name is unknown or fits several."""
    with suppress(ToolError):
        found = await attendees.resolve(services, ctx, {"remove": names})
        if isinstance(found, tuple):
            return {one.person for one in found}
    return None

"""`/moim meet`: the meeting card from a line, a message or a form, with no model."""

from dataclasses import asdict, replace

from agent.actions.action import Request
from agent.actions.proposing import prepare, propose
from agent.chat.cards import INPUT_CHARACTERS, Card, Form, Input, Rejection, note
from agent.chat.events import PERSON_MENTION, Invocation, Place
from agent.commands.command import EVERYONE_ROOT, Command, Run, option, run_form
from agent.errors import PlatformRefusal, Refusal, ToolError
from agent.loop.asking import Agent
from agent.meetings.line import read_line
from agent.meetings.proposal import Asked, inputs
from agent.meetings.quoting import read_quote
from agent.policy.budgets import require_pace
from agent.policy.speaker import Speaker
from agent.tools.executor import require_rights

_TOOL = "schedule_meeting"


def may_meet(agent: Agent, speaker: Speaker) -> bool:
    return agent.tools[_TOOL].allows(speaker) and not speaker.is_switched_off


async def _meet(run: Run) -> Card | Form:
    _require_leave(run)
    if isinstance(run.event, Invocation) and (quote := run.event.about):
        return _form(run, await read_quote(run.services, run.speaker, quote), quote.id)
    if len(run["request"]) > INPUT_CHARACTERS:
        raise Refusal(run.say("value.too_long", length=len(run["request"]), limit=INPUT_CHARACTERS))
    line = await read_line(run.services, run.speaker.place, run["request"], run.speaker.settings)
    if not run["request"]:
        return _form(run, line)
    outcome = await _propose(run, line)
    return outcome.card if isinstance(outcome, Rejection) else outcome


async def _submit(run: Run) -> Card | Rejection:
    attendees = [name.strip() for name in run["attendees"].split(",") if name.strip()]
    asked = Asked(run["title"], run["when"], attendees, run["duration"], where=run["where"])
    capacity, _, under = run.detail.partition("/")
    _require_leave(run)
    return await _propose(run, replace(asked, capacity=int(capacity) if capacity else None), under)


def _require_leave(run: Run) -> None:
    require_rights(run.tools[_TOOL], run.speaker)
    if run.speaker.is_switched_off:
        raise Refusal(run.say("turn.not_here"))


async def _propose(run: Run, line: Asked, under: str = "") -> Card | Rejection:
    """`under` is the message that it was asked from."""
    services, speaker = run.services, run.speaker
    require_pace(services, speaker)
    speaker = replace(speaker, place=await _place_for_card(run, under))
    title = line.title or speaker.say_aloud("meeting.untitled")
    arguments = {name: value for name, value in asdict(replace(line, title=title)).items() if value or value == 0}
    try:
        proposal = await prepare(services, run.tools[_TOOL], Request(_TOOL, arguments, services.clock.now()), speaker)
    except ToolError as error:
        return await run.rejected(_form(run, line, under), error, error.argument)
    _, is_new = await services.db.run(propose, proposal, speaker, run.trail.ref, by_model=False)
    told = "command.card_posted" if speaker.place.person == run.speaker.place.person else "command.card_by_dm"
    return note(run.say(told if is_new else "action.same_card"))


async def _place_for_card(run: Run, under: str) -> Place:
    here, person = run.speaker.place, run.speaker.person.id
    starts_thread = not (here.thread or here.person) and run.speaker.settings["replies"] == "threads"
    place = replace(here, thread=under) if starts_thread else here
    try:
        await run.services.audience(here, [person])
    except PlatformRefusal:
        if not (under or here.thread):
            raise Refusal(run.say("command.not_in_channel")) from None
        return place.aside(person)  # a message's menu is offered everywhere, even in a DM between two people
    return place.aside(person) if run.tools[_TOOL].is_confidential(run.speaker) else place


def _form(run: Run, line: Asked, under: str = "") -> Form:
    say = run.say
    filled = inputs(say, line)
    if not all(map(PERSON_MENTION.fullmatch, line.attendees)):  # a picker cannot hold names and addresses
        typed = Input("attendees", say("meeting.attendees"), ", ".join(line.attendees))
        filled = (*(one for one in filled if one.name != typed.name), typed)
    capacity = "" if line.capacity is None else line.capacity
    return run_form(EVERYONE_ROOT, f"meet {capacity}/{under}", say("meeting.form"), filled, say, "next")


MEET = Command(
    EVERYONE_ROOT,
    "meet",
    _meet,
    (option("request"),),
    _submit,
    is_for=lambda run: may_meet(run.agent, run.speaker),
    on_message=True,
)

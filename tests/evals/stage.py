"""Puts one request to the whole of Moim, through the Slack stand-in, and notes what came of it."""

import re
import tempfile
from collections import deque
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path

from pydantic_core import from_json, to_json

from agent.actions import action
from agent.loop import prompt
from agent.loop.discretion import parsed
from agent.meetings.proposal import planned
from agent.models.protocol import Completion, Tokens
from agent.models.transcript import Call, Reply
from agent.tools.contract import Plan
from tests import retrieval
from tests.evals.cases import CONFIRM, NOW, SEOUL, card
from tests.fakes.model import FakeModel
from tests.fakes.slack_workspace import TEAM
from tests.fakes.weather import FakeWeather
from tests.teams.slack import SlackTeam
from tests.world import ControlledClock, World

WORKSPACE = f"slack:{TEAM}"

_DOES = {"schedule_meeting": "book", "change_meeting": "change"}


class Relay:
    """Plays the scripted replies of a scene, and passes every other request to the real model."""

    def __init__(self, model):
        self.name, self.price, self._model = model.name, model.price, model
        self.script = deque()
        self.asked = 0

    async def respond(self, request, on_text):
        if self.script:
            return Completion(self.script.popleft(), Tokens())
        self.asked += 1
        return await self._model.respond(request, on_text)


@asynccontextmanager
async def staged(environment):
    """A new Moim with its default tools and the handbook, and the relay to the model that `environment` names."""
    clock = ControlledClock()
    clock.time = NOW.timestamp()
    with tempfile.TemporaryDirectory() as folder:
        async with SlackTeam(clock) as team, FakeModel() as unused, FakeWeather(clock) as weather:
            world = World(team, unused, weather, clock, Path(folder))
            world.environment |= {"MOIM_TOOLS": "", "OPENAI_API_KEY": "", "OPENAI_BASE_URL": ""} | environment
            await retrieval.shelve_in(world, retrieval.HANDBOOK, collection="handbook")
            try:
                await world.start()
                models = world.moim.agent.models
                relay = Relay(next(iter(models.values())))
                models.clear()
                models[relay.name] = relay
                yield world, relay
            finally:
                await world.stop()


async def ask_moim(world, relay, case):
    thread = None
    for step in case.steps:
        thread = await _play(world, relay, step, step.get("who", case.requester), thread)
        await world.later(60)
    entries, posts = len(world.rows("select id from entries")), len(world.thread(thread)) if thread else 0
    text = _as_typed(world, case.written["say"])
    thread = await world.team.say(case.requester, text, thread=thread, mention=case.is_mention)
    await world.moim.workers.idle()  # with no time limit, since a local model is slow
    waiting = await world.moim.agent.services.db.run(action.waiting, WORKSPACE)
    stored = [
        (row["kind"], from_json(row["body"])) for row in world.rows("select * from entries order by id")[entries:]
    ]
    results = {body["call_id"]: parsed(body["content"]) for kind, body in stored if kind == "result"}
    replies = [body for kind, body in stored if kind == "reply"]
    return {
        "calls": [
            {"tool": call["name"], "arguments": parsed(call["arguments"]), "result": results.get(call["id"])}
            for reply in replies
            for call in reply.get("calls", ())
        ],
        "cards": [_card(one) for one in waiting],
        "answer": replies[-1].get("text", "") if replies else "",
        "shown": [one.text for one in world.thread(thread)[posts:]],
    }


async def _play(world, relay, step, who, thread):
    if step == CONFIRM:
        relay.script.append(Reply(prompt.SILENCE))
        shown = next(one for one in world.thread(thread) if one.buttons)
        await world.click(who, shown, next(iter(shown.buttons)))
        return thread
    if books := step.get("books"):
        attendees = [world.mention(handle) for handle in books["people"]]
        arguments = {"title": books["title"], "when": books["when"], "attendees": attendees}
        call = Call("earlier01", "schedule_meeting", to_json(arguments | {"duration": books["duration"]}).decode())
        relay.script.append(Reply(calls=(call,)))
    elif "answer" in step:
        relay.script.append(Reply(step["answer"]))
    return await world.say(who, _as_typed(world, step["say"]), thread=thread, mention=bool(relay.script))


def _as_typed(world, text):
    return re.sub(r"@([a-z]+)", lambda found: world.mention(found[1]), text)


def _card(waiting):
    plan = waiting.proposal.plan
    meeting = planned(plan.arguments) if isinstance(plan, Plan) and waiting.tool in _DOES else None
    if meeting is None:
        return {"does": waiting.tool if isinstance(plan, Plan) else "ask"}
    extras = {
        "place": meeting.where,
        "repeats": meeting.rule,
        "open to all": meeting.capacity is not None,
        "optional people": any(one.optional for one in meeting.invitees),
    }
    start, people = (
        datetime.fromtimestamp(meeting.starts_at, SEOUL),
        [one.person[1:].lower() for one in meeting.invitees],
    )
    minutes = round(meeting.length / 60)
    return card(_DOES[waiting.tool], meeting.title, start, minutes, people, meeting.agenda, filter(extras.get, extras))

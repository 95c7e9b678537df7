"""The plain design: a bare loop in which the model works out ISO times and lengths itself.

It is told the date, the zone and the team. Sums, weather and documents come from Moim's own tools. Where the plain
design leaves a choice, it gets the kinder one: a new card replaces the one that waits, any name will do for the
thread's meeting, and a call that the model wrote into its text is run.
"""

import json
import re
from contextlib import suppress
from datetime import datetime, timedelta

from agent.chat.events import Place
from agent.errors import ModelFailure, Temporary, ToolError
from agent.loop.calls import MOST_ROUNDS
from agent.loop.discretion import parsed
from agent.models.drafting import identified
from agent.models.protocol import Request, ToolSpec
from agent.models.transcript import Call, Reply, Result, Said
from agent.policy.speaker import identify
from agent.tools.contract import Context, WithCard
from agent.tools.executor import as_data, as_text
from tests.evals.cases import CONFIRM, NOW, SEOUL, card
from tests.evals.stage import WORKSPACE
from tests.teams import CAST

TEAM = {one.handle: one.name for one in CAST.values() if one.standing == "member"}
INSTRUCTIONS = f"""\
You are Moim, a team's assistant in chat. Answer the latest message briefly, in its language.
It is {NOW:%A, %Y-%m-%d %H:%M} in Asia/Seoul. Weeks start on Monday, and the working day is 09:00 to 18:00.
The team: {", ".join(f"{name} (@{handle})" for handle, name in TEAM.items())}.
Use tools to book and change meetings, and for arithmetic, weather and company policy. Do not use one for small talk.
A meeting lasts 30 minutes unless they say otherwise. A tool that books or changes one shows a card to confirm."""


def _tool(name, description, required, **properties):
    return ToolSpec(name, description, {"type": "object", "properties": properties, "required": required.split()})


def _text(description):
    return {"type": "string", "description": description}


_TITLE, _TIME = {"type": "string"}, _text("ISO 8601 in Asia/Seoul: YYYY-MM-DDTHH:MM")
_WHO_AND_HOW_LONG = {
    "attendees": {"type": "array", "items": {"type": "string"}, "description": "Handles or names"},
    "duration_minutes": {"type": "integer", "description": "30 unless they gave a length"},
}
TOOLS = [
    _tool("calculate", "Exact arithmetic. Use for any calculation.", "expression",
          expression=_text("Such as 367 * 489")),
    _tool("schedule_meeting", "Book a new meeting at a given time.", "title start attendees",
          title=_TITLE, start=_TIME, **_WHO_AND_HOW_LONG),
    _tool("find_meeting_time", "Find a free time in a period and book a new meeting then.",
          "title earliest latest attendees", title=_TITLE, earliest=_TIME, latest=_TIME, **_WHO_AND_HOW_LONG),
    _tool("change_meeting", "Move or change a meeting. Give only what changes.", "title",
          title=_TITLE, start=_TIME, **_WHO_AND_HOW_LONG),
    _tool("cancel_meeting", "Cancel a booked meeting.", "title", title=_TITLE),
    _tool("get_weather", "Weather now or forecast.", "city",
          city=_text("In English"), date=_text("YYYY-MM-DD; leave out for now")),
    _tool("search_docs", "Search the team's documents (handbook). Answer only from the hits.", "query",
          query=_text("Key words and synonyms, in the documents' language")),
]  # fmt: skip
_WAITING = "The card is waiting for confirmation."


class Thread:
    def __init__(self, case, tools, ctx):
        self.entries, self.calls = [], []
        self.waiting = self.booked = None
        self._case, self._tools, self._ctx = case, tools, ctx

    def hear(self, who, text):
        self.entries.append(Said(f"{TEAM[who]}: {text}"))

    def play(self, step):
        if step == CONFIRM:
            self.booked, self.waiting = self.waiting, None
            self.entries += [Said("Note: the card was confirmed."), Reply("The meeting is booked.")]
            return
        self.hear(step.get("who", self._case.requester), step["say"])
        if books := step.get("books"):
            start = f"{NOW.year}-{books['start'].replace(' ', 'T')}"
            given = {"title": books["title"], "start": start, "attendees": books["people"]}
            given["duration_minutes"] = books["minutes"]
            call = Call("earlier01", "schedule_meeting", as_text(given))
            self.entries += [Reply(calls=(call,)), Result(call.id, self.schedule_meeting(**given))]
        elif "answer" in step:
            self.entries.append(Reply(step["answer"]))

    async def run(self, call):
        arguments = parsed(call.arguments)
        try:
            if call.name in ("calculate", "get_weather", "search_docs"):
                result = await self._read(self._tools[call.name], arguments)
            elif call.name in (tool.name for tool in TOOLS):
                result = getattr(self, call.name)(**arguments)
            else:
                raise ValueError(f"There is no tool called {call.name}.")
        except (ToolError, ValueError, TypeError) as error:
            result = {"error": str(error)}
        self.calls.append({"tool": call.name, "arguments": arguments, "result": result})
        self.entries.append(Result(call.id, as_text(result)))

    def schedule_meeting(self, title, start, attendees, duration_minutes=30):
        self.waiting = card("book", title, _coming(start), duration_minutes, self._people(attendees))
        return _WAITING

    def find_meeting_time(self, title, earliest, latest, attendees, duration_minutes=30):
        start, length = max(_local(earliest), NOW + timedelta(minutes=30)), timedelta(minutes=duration_minutes)
        while start + length <= _local(latest):
            if start.weekday() < 5 and start.hour >= 9 and start + length <= start.replace(hour=18, minute=0):
                return self.schedule_meeting(title, start.isoformat(), attendees, duration_minutes)
            start += timedelta(minutes=30)
        raise ValueError("There is no free working time in that period.")

    def change_meeting(self, title, start="", attendees=(), duration_minutes=0):
        if not (was := self.booked or self.waiting):
            raise ValueError("There is no such meeting.")
        people, minutes = {*was["people"], *self._people(attendees)}, duration_minutes or was["minutes"]
        self.waiting = card(
            "change" if self.booked else "book", was["title"], _coming(start or was["start"]), minutes, people
        )
        return _WAITING

    def cancel_meeting(self, title):
        self.waiting = {"does": "cancel_meeting"}
        return _WAITING

    async def _read(self, tool, arguments):
        arguments = {"when" if name == "date" else name: value for name, value in dict(arguments).items()}
        value = await tool.run(self._ctx, tool.check(arguments))
        return as_data(value.result if isinstance(value, WithCard) else value)

    def _people(self, named):
        return {_handle(name) for name in named if name.casefold() not in ("me", "나")} - {self._case.requester}


def _handle(name):
    wanted = re.sub(r"@| ?님$", "", name).strip().casefold().replace("민지", "minji")
    for handle, full in TEAM.items():
        if handle in re.split(r"\W+", wanted) or wanted in (full.casefold(), full[1:]):
            return handle
    raise ValueError(f"Nobody is called {name}.")


def _local(text):
    at = datetime.fromisoformat(text)
    return at.astimezone(SEOUL) if at.tzinfo else at.replace(tzinfo=SEOUL)


def _coming(text):
    if _local(text) <= NOW:
        raise ValueError(f"{text} is in the past.")
    return _local(text)


def _with_written_call(reply, entries):
    if not reply.calls and (start := re.search(r'\{"name": "\w+", "arguments"', reply.text)):
        with suppress(ValueError):
            written, _ = json.JSONDecoder().raw_decode(reply.text, start.start())
            return Reply(calls=identified([Call("", written["name"], as_text(written["arguments"]))], entries))
    return reply


async def ask_baseline(world, model, case):
    agent = world.moim.agent
    place = Place(WORKSPACE, world.channel_id("general"))
    speaker = await identify(agent.services, place, world.id(case.requester), wrote=case.written["say"])
    thread = Thread(case, agent.tools, Context(speaker, NOW.timestamp()))
    for step in case.steps:
        thread.play(step)
    thread.hear(case.requester, case.written["say"])
    for _ in range(MOST_ROUNDS):
        try:
            reply = (await model.respond(Request(INSTRUCTIONS, thread.entries, TOOLS), lambda _: None)).reply
        except (ModelFailure, Temporary):
            reply = Reply()
        reply = _with_written_call(reply, thread.entries)
        thread.entries.append(reply)
        for call in reply.calls:
            await thread.run(call)
        if all(made["result"] == _WAITING for made in thread.calls[len(thread.calls) - len(reply.calls) :]):
            break  # an answer, or cards alone
    return {"calls": thread.calls, "cards": [thread.waiting] if thread.waiting else [], "answer": reply.text}

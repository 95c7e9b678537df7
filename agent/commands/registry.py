"""Finds the command that was meant, checks who is asking, and runs it."""

from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, replace

from agent.chat.cards import Card, Form, Rejection
from agent.chat.events import Click, Event, Invocation, Submission
from agent.chat.queues import new_reference
from agent.commands import (
    address,
    agenda,
    audit,
    budgets,
    calendar,
    configure,
    erasing,
    me,
    meet,
    operating,
    roles,
    rooms,
    teaching,
    tools,
    usage,
)
from agent.commands.command import ADMIN_ROOT, EVERYONE_ROOT, Command, Run, unquoted
from agent.commands.overview import overview
from agent.errors import Refusal
from agent.loop.asking import Agent
from agent.policy.audit import Trail
from agent.policy.roles import ADMIN
from agent.policy.speaker import Speaker, identify
from agent.policy.values import one_of

# The first of each root is what the root alone does.
COMMANDS = (
    teaching.HELP, meet.MEET, agenda.AGENDA, me.ME, calendar.CALENDAR, address.OWN,
    erasing.RESET, erasing.FORGET,
    operating.MENU, configure.SHOW, configure.SET, configure.UNSET, configure.EDIT, tools.TOOL, roles.ROLE,
    rooms.ROOM, address.FOR_ANOTHER,
    budgets.BUDGET, audit.AUDIT, usage.USAGE, operating.STATUS, operating.PAUSE, operating.RESUME,
)  # fmt: skip

_MOST_SUGGESTIONS = 25


@dataclass(frozen=True, slots=True)
class Commands:
    agent: Agent

    async def invoke(self, invocation: Invocation, pressed: Click | None = None) -> Card | Form:
        """`pressed` is the button that stood for the command, if it was not typed."""
        wrote = " ".join((invocation.options or {}).values()) or "".join(invocation.text.split(maxsplit=1)[1:])
        speaker = await self._speaker(invocation, invocation.root, wrote if invocation.root != ADMIN_ROOT else "")
        command, rest = _find(invocation.root, invocation.text, speaker)
        options = command.parse(rest, speaker.say) if invocation.options is None else invocation.options
        options = {name: unquoted(value) for name, value in options.items()}
        for option in command.options:
            if option.required and not options.get(option.name):
                raise Refusal(speaker.say("command.missing", option=option.name.upper(), usage=command.synopsis))
        return await command.handle(self._run(pressed or invocation, speaker, options))

    async def submit(self, submission: Submission) -> Card | Rejection | None:
        root, name = submission.form.partition(":")[2].split(maxsplit=1)
        speaker = await self._speaker(submission, root, submission.values.get("title", ""))
        command, detail = _find(root, name, speaker)
        values = {name: value.strip() for name, value in submission.values.items()}
        run = replace(self._run(submission, speaker, values), detail=detail)
        return await command.submit(run) if command.submit else None

    async def suggest(self, invocation: Invocation, option: str) -> Sequence[str]:
        speaker = await self._speaker(invocation, invocation.root)
        command, _ = _find(invocation.root, invocation.text, speaker)
        run = self._run(invocation, speaker, invocation.options or {})
        found = command.suggestions[option](run)
        offered = list(await found if isinstance(found, Awaitable) else found)
        typed = run[option].strip().casefold()
        return ([one for one in offered if typed in one.casefold()] or offered)[:_MOST_SUGGESTIONS]

    async def overview(self, event: Event, reply: Card | None) -> Sequence[Card]:
        return await overview(self._run(event, await self._speaker(event, EVERYONE_ROOT), {}), reply)

    async def _speaker(self, event: Event, root: str, wrote: str = "") -> Speaker:
        speaker = await identify(self.agent.services, event.place, event.author, wrote=wrote, fresh=root == ADMIN_ROOT)
        if root == ADMIN_ROOT and ADMIN not in speaker.roles:
            raise Refusal(speaker.say("command.admins_only"))
        return speaker

    def _run(self, event: Event, speaker: Speaker, options: Mapping[str, str]) -> Run:
        trail = Trail(event.place, event.author, new_reference())
        return Run(self.agent, COMMANDS, event, speaker, trail, options)


def _find(root: str, text: str, speaker: Speaker) -> tuple[Command, str]:
    commands = {command.name: command for command in COMMANDS if command.root == root}
    name, *rest = text.split(maxsplit=1) or [next(iter(commands))]
    plurals = {f"{name}s": name for name in commands} | {"help": next(iter(commands))}
    return commands[one_of(unquoted(name), {name: name for name in commands} | plurals, speaker.say)], "".join(rest)

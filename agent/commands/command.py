"""What a slash command is, and how a typed line becomes its options."""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from agent.calendars.connected.office import Office
from agent.chat.cards import Button, Card, Form, Input, Rejection
from agent.chat.events import Event
from agent.chat.forms import reject
from agent.chat.platform import Option, Usage
from agent.chat.text import shortened
from agent.chat.words import Words, translations
from agent.errors import Refusal
from agent.loop.asking import Agent
from agent.policy.audit import Trail
from agent.policy.speaker import Speaker
from agent.tools.contract import Toolbox

EVERYONE_ROOT = "moim"
ADMIN_ROOT = "moim-admin"

_MENTIONS = {"channel": re.compile(r"<#\w+>"), "member": re.compile(r"<@&?\w+>")}
_CHANNEL_AT_AN_END = re.compile(r"^<#\w+>(?!\S)|(?<!\S)<#\w+>$")
_LONGEST_BUTTON_ID = 80
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "`": "`"}


@dataclass(frozen=True, slots=True)
class Run:
    """One use of a command."""

    agent: Agent
    commands: Sequence["Command"]
    event: Event
    speaker: Speaker
    trail: Trail
    options: Mapping[str, str]
    detail: str = ""  # what its form is about

    def __getitem__(self, option: str) -> str:
        return self.options.get(option, "")

    @property
    def services(self) -> Office:
        return self.agent.services

    @property
    def tools(self) -> Toolbox:
        return self.agent.tools

    @property
    def say(self) -> Words:
        return self.speaker.say

    @property
    def workspace(self) -> str:
        return self.speaker.place.workspace

    async def rejected(self, form: Form, problem: object, at_fault: str) -> Rejection:
        """Keeps what was typed for another go."""
        return await self.services.db.run(reject, self.event, form, str(problem), at_fault, self.say)

    async def name_of(self, person: str) -> str:
        found = await self.services.person(self.speaker.place, person)
        return found.name if found else person


@dataclass(frozen=True, slots=True)
class Command:
    root: str
    name: str
    handle: Callable[[Run], Awaitable[Card | Form]]
    options: tuple[Option, ...] = ()
    submit: Callable[[Run], Awaitable[Card | Rejection | None]] | None = None  # takes the values of its form
    suggestions: Mapping[str, Callable[[Run], Iterable[str] | Awaitable[Iterable[str]]]] = field(default_factory=dict)
    takes_prose: Callable[[Mapping[str, str]], bool] = lambda options: False  # as its last option, after these
    is_for: Callable[[Run], bool] = lambda run: True  # whether help lists it for this person here
    on_message: bool = False  # a message's menu offers it too

    @property
    def usage(self) -> Usage:
        options = tuple(replace(one, suggests=one.name in self.suggestions) for one in self.options)
        description = translations(f"command.{self.name}")
        on_message = translations(f"on_message.{self.name}") if self.on_message else None
        return Usage(self.root, self.name, description, options, self.root == ADMIN_ROOT, on_message)

    @property
    def synopsis(self) -> str:
        names = (one.name.upper() if one.required else f"[{one.name.upper()}]" for one in self.options)
        return " ".join((f"/{self.root}", self.name, *names))

    def parse(self, text: str, say: Words) -> dict[str, str]:
        """A word for each option, in order, and the last takes the rest.

        A channel may stand anywhere, and so may a member that is not the last option. Beside prose it could be
        part of that, unless the prose is in quotes.
        """
        options: dict[str, str] = {}
        loose = [
            one for one in self.options if one.kind == "channel" or (one.kind == "member" and one != self.options[-1])
        ]
        waiting = [one for one in self.options if one not in loose]

        def took_mention(word: str) -> bool:
            fitting = next((one for one in loose if _MENTIONS[one.kind].fullmatch(word)), None)
            if fitting:
                options[fitting.name] = word
                loose.remove(fitting)
            return bool(fitting)

        while text := text.strip():
            word, *rest = text.split(maxsplit=1)
            if len(waiting) == 1 and loose and self.takes_prose(options) and _is_unclear(text):
                raise Refusal(say("admin.channel_unclear"))
            if took_mention(word):
                pass
            elif not waiting:
                raise Refusal(say("command.too_many", text=shortened(text, 80), usage=self.synopsis))
            elif len(waiting) == 1 and not waiting[0].choices:
                *before, last = text.rsplit(maxsplit=1)
                options[waiting.pop().name], rest = before[0] if took_mention(last) else text, []
            else:
                options[waiting.pop(0).name] = word
            text = "".join(rest)
        return options


def option(
    name: str, required: bool = False, kind: Literal["text", "member", "channel"] = "text", choices: Iterable[str] = ()
) -> Option:
    return Option(name, translations(f"option.{name}"), required, kind, tuple(choices))


def unquoted(text: str) -> str:
    text = text.strip()
    is_quoted = len(text) > 1 and _QUOTES.get(text[0]) == text[-1] and text[-1] not in text[1:-1]
    return text[1:-1].strip() if is_quoted else text


def _is_unclear(text: str) -> bool:
    rest, found = _CHANNEL_AT_AN_END.subn("", text, count=1)
    return bool(found) and unquoted(rest) == rest.strip()


def run_form(root: str, text: str, title: str, inputs: Iterable[Input], say: Words, button: str = "save") -> Form:
    """`text` is the name of the command whose `submit` takes it, and then the `detail` for that."""
    return Form(f"command:{root} {text}", title, tuple(inputs), say(f"button.{button}"), say("button.close"))


def run_button(root: str, text: str, label: str) -> Button:
    """Runs a command as the person who presses it."""
    return Button(f"run:{root} {text}", label)


def fitting(*buttons: Button) -> tuple[Button, ...]:
    """Those whose command is short enough for every platform to carry."""
    return tuple(button for button in buttons if len(button.id) <= _LONGEST_BUTTON_ID)

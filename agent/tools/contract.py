"""What a tool is, what it is given and what it may hand back."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Protocol
from zoneinfo import ZoneInfo

from agent.chat.cards import Card, Field, Input
from agent.chat.events import Person
from agent.chat.words import Words
from agent.models.obeying import Shape
from agent.models.protocol import ToolSpec
from agent.models.transcript import Said
from agent.policy.roles import EVERYONE, MEMBER
from agent.policy.speaker import Speaker
from agent.policy.tool_rules import ANYWHERE, Rule, rule_for
from storage.database import Tx

Access = Literal["read", "write"]
Arguments = dict[str, Any]

NEEDS_PRIVACY = "needs_privacy"  # the code of a `ToolError` that moves the turn to the speaker's DM, to run again there


class Digest(Protocol):
    async def __call__(self, instructions: str, shape: type[Shape]) -> Shape:
        """Have a model read what was said in this conversation and fill in `shape`. Fails with `ToolError`."""


@dataclass(frozen=True, slots=True)
class Context:
    """Passed to a tool function that has a parameter of this type."""

    speaker: Speaker
    at: float
    idempotency_key: str = ""  # for a write: the same on every attempt, and different for every write
    said: Sequence[Said] | None = None  # what people wrote, newest first; None when no model chose the arguments
    previous: Arguments | None = None  # the plan that this one would replace
    memo: Arguments | None = None  # of the alternative that was chosen
    digest: Digest | None = None  # for a read that a model called

    @property
    def person(self) -> Person:
        return self.speaker.person

    @property
    def request(self) -> str:
        """The latest message as it was typed, or nothing when no model chose the arguments."""
        return self.said[0].words if self.said else ""

    @property
    def now(self) -> datetime:
        """When the person asked, in their zone (UTC if that is unknown)."""
        return datetime.fromtimestamp(self.at, ZoneInfo(self.speaker.zone or "UTC"))


@dataclass(frozen=True, slots=True)
class Alternative:
    """Another reading of the request, as a change to its arguments."""

    label: str
    changes: Arguments
    memo: Arguments | None = None  # for `prepare`, beside the arguments. No model sees or sets it


@dataclass(frozen=True, slots=True)
class Plan:
    """The exact change that a write would make. Confirm passes `arguments` to the tool, and nothing else."""

    title: str
    fields: tuple[Field, ...]
    arguments: Arguments
    remarks: tuple[str, ...] = ()
    alternatives: tuple[Alternative, ...] = ()
    approvers: tuple[str, ...] = ()  # roles, when this plan needs them and the tool as such does not
    valid_until: float | None = None
    is_final: bool = False  # it cannot be undone, though the tool's other plans can
    restated: Arguments | None = None  # the request in words that will mean the same tomorrow
    inputs: tuple[Input, ...] = ()  # the Edit form, if not one input for each parameter
    handoffs: Mapping[str, str] = field(default_factory=dict)  # labels of more buttons, by the verb that handles each
    memo: Arguments | None = None  # for those handlers


@dataclass(frozen=True, slots=True)
class Question:
    """In place of a plan: the requester has to choose first. With no alternatives, it asks for their zone."""

    text: str
    alternatives: tuple[Alternative, ...] = ()


@dataclass(frozen=True, slots=True)
class WithCard:
    """A read's result for the model, and a card that shows it to people. Refresh runs the tool again."""

    result: Any
    card: Card
    refreshable: bool = True
    restated: Arguments | None = None  # the arguments for Refresh, if not those of the call


@dataclass(frozen=True, slots=True)
class Announced:
    """A write's result that needs no line on the receipt, with what to store and send together with the receipt."""

    result: Any
    then: Callable[[Tx], None]


@dataclass(frozen=True, slots=True)
class Reroute:
    """The call that a model meant, when it chose a neighbouring tool."""

    tool: str
    arguments: Arguments


@dataclass(frozen=True, slots=True)
class Tool:
    spec: ToolSpec
    access: Access
    check: Callable[[Arguments], Arguments]  # raises ToolError
    run: Callable[[Context, Arguments], Awaitable[Any]]
    prepare: Callable[[Context, Arguments], Awaitable[Plan | Question]] | None = None
    undo: Callable[[Context, Any], Awaitable[Any]] | None = None  # given what `run` returned
    roles: tuple[str, ...] = (MEMBER,)
    approvers: tuple[str, ...] = ()
    private: bool = False
    idempotent: bool = False
    timeout: float = 30.0
    sensitive: tuple[str, ...] = ()  # fields of its arguments and results that stay out of the audit trail
    withheld: tuple[str, ...] = ()  # fields of its results that the model does not see either
    enabled: bool = True  # until an admin says otherwise
    reroute: Callable[[Context, Arguments], Awaitable[Reroute | None]] | None = None  # asked before a model's call runs
    covers: Callable[[str], Awaitable[bool]] | None = None  # whether a message seems to need it, as a hint to the model

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def unaudited(self) -> tuple[str, ...]:
        return self.sensitive + self.withheld

    def is_enabled(self, rule: Rule) -> bool:
        return self.enabled if rule.enabled is None else rule.enabled

    def roles_under(self, rule: Rule) -> tuple[str, ...]:
        """Admins may open or restrict a tool that is for members, but only narrow one that the operator restricted."""
        return _narrowed(self.roles, rule.roles) if is_restricted(self.roles) else rule.roles or self.roles

    def approvers_under(self, rule: Rule) -> tuple[str, ...]:
        return _narrowed(self.approvers, rule.approvers) if self.approvers else rule.approvers

    def is_private_under(self, rule: Rule) -> bool:
        return self.private or rule.private or is_restricted(self.roles_under(rule))

    def allows(self, speaker: Speaker) -> bool:
        rule = rule_for(speaker.settings, self.name)
        is_here = not rule.channels or speaker.place.origin in rule.channels
        return is_here and self.is_enabled(rule) and speaker.has_any(self.roles_under(rule))

    def why_not(self, speaker: Speaker) -> str:
        """For a speaker whom it does not allow."""
        return speaker.say("tool.forbidden", name=speaker.person.name, tool=self.name)

    def is_confidential(self, speaker: Speaker) -> bool:
        """Its results are not for the place where the speaker is."""
        rule = rule_for(speaker.settings, self.name)
        is_opened = not speaker.place.person and not {ANYWHERE, speaker.place.channel}.isdisjoint(rule.open_in)
        return self.is_private_under(rule) and not is_opened


def is_restricted(roles: tuple[str, ...]) -> bool:
    return {EVERYONE, MEMBER}.isdisjoint(roles)


def _narrowed(bounds: tuple[str, ...], chosen: tuple[str, ...]) -> tuple[str, ...]:
    """The operator may have changed the bounds since an admin chose."""
    return tuple(role for role in bounds if role in chosen) or bounds


Toolbox = Mapping[str, Tool]


class ServerDown(KeyError):
    """From a toolbox, with the name of a server that may well have the tool, but is not there to say."""


def why_missing(tools: Toolbox, name: str, say: Words) -> str:
    try:
        tools[name]
    except KeyError as error:
        if isinstance(error, ServerDown):
            return say("server.down", name=error.args[0])
    return say("action.tool_gone")

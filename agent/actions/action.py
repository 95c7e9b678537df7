"""The stored state of one write.

proposed ─ Confirm → running → done (→ undone) | failed | unknown
    └→ cancelled | expired | replaced

Undo takes the same action through the same states again, with `undoing` set.
"""

import hashlib
import json
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import TypeAdapter

from agent.chat.cards import Mention, Web
from agent.chat.events import Place
from agent.chat.outbox import sent_as
from agent.chat.words import Words
from agent.models.transcript import Said
from agent.policy.audit import values_to_hide
from agent.tools.contract import Arguments, Plan, Question
from storage import actions
from storage.database import Tx

State = Literal["proposed", "running", "done", "undone", "failed", "unknown", "cancelled", "expired", "replaced"]

_RECENT = 50


@dataclass(frozen=True, slots=True)
class Request:
    """What was asked, kept so that it can be prepared again."""

    tool: str
    arguments: Arguments
    at: float
    said: tuple[Said, ...] | None = None  # as in `Context`
    previous: Arguments | None = None
    memo: Arguments | None = None


@dataclass(frozen=True, slots=True)
class Proposal:
    """A prepared request, and who has to agree to it."""

    request: Request
    plan: Plan | Question
    approver_roles: tuple[str, ...] = ()
    approvers: dict[str, str] = field(default_factory=dict)  # those to tell, with their languages
    reversible: bool = False
    unaudited: tuple[str, ...] = ()  # fields of the arguments and the result
    withheld: tuple[str, ...] = ()  # fields of the result, from the model

    @property
    def fingerprint(self) -> str:
        substance = self.plan.arguments if isinstance(self.plan, Plan) else self.request.arguments
        return hashlib.sha256(json.dumps([self.request.tool, substance], sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Action:
    id: str
    ref: str  # of the turn or command that proposed it
    place: Place
    requester: Mention
    language: str
    by_model: bool
    proposal: Proposal
    fingerprints: tuple[str, ...] = ()  # of every plan that its card has shown
    state: State = "proposed"
    undoing: bool = False
    version: int = 0  # of the offer on the card. Buttons carry it, so that an old one runs nothing.
    revision: int = 0  # of the row
    expires_at: float = 0
    confirmed_by: Mention | None = None
    decided_by: Mention | None = None
    has_result: bool = False  # not when only a person could say that it happened
    result: Any = None
    receipt: str = ""  # the result, as the card shows it
    reached: tuple[str, ...] = ()  # what became of the effects that followed it
    links: tuple[Web, ...] = ()
    problem: str = ""
    hidden: tuple[str, ...] = ()  # the values that its audit lines must not repeat, which `Trail` reads from the row

    @property
    def tool(self) -> str:
        return self.proposal.request.tool

    @property
    def plan(self) -> Plan:
        if not isinstance(self.proposal.plan, Plan):
            raise ValueError(f"action {self.id} has no plan yet")
        return self.proposal.plan

    @property
    def say(self) -> Words:
        return Words(self.language)

    @property
    def card_key(self) -> str:
        return f"card:{self.id}"

    @property
    def effect_key(self) -> str:
        return f"moim-{self.id}-{self.version}"


_CODEC = TypeAdapter(Action)


def load(tx: Tx, action_id: str) -> Action | None:
    body = actions.load(tx, action_id)
    return _CODEC.validate_json(body) if body else None


def latest(tx: Tx, place: Place, requester: str) -> list[Action]:
    return [_CODEC.validate_json(body) for body in actions.latest(tx, place.key, requester, _RECENT)]


def proposed_here(tx: Tx, place: Place, requester: str) -> list[Action]:
    """A person's waiting cards in a conversation, with the one that it began under."""
    above = latest(tx, replace(place, thread=""), requester) if place.thread and not place.person else []
    cards = [*latest(tx, place, requester), *(one for one in above if thread_of(tx, one) == place)]
    return [one for one in cards if one.state == "proposed"]


def waiting(tx: Tx, workspace: str) -> list[Action]:
    return [_CODEC.validate_json(body) for body in actions.waiting(tx, workspace)]


def concerning(tx: Tx, workspace: str, person: str, ended_within: float) -> list[Action]:
    """Those that a person asked for or was asked to approve, if they are open or have only just ended."""
    found = map(_CODEC.validate_json, actions.naming(tx, workspace, person, tx.now - ended_within))
    return [one for one in found if person in (one.requester.person, *one.proposal.approvers)]


def of_requester(tx: Tx, workspace: str, requester: str) -> list[Action]:
    return [_CODEC.validate_json(body) for body in actions.of_requester(tx, workspace, requester)]


def save(tx: Tx, action: Action) -> Action:
    proposal = action.proposal
    planned = proposal.plan.arguments if isinstance(proposal.plan, Plan) else None
    hidden = values_to_hide([proposal.request.arguments, planned, action.result], proposal.unaudited)
    action = replace(action, revision=action.revision + 1, hidden=tuple(sorted(hidden.union(action.hidden))))
    actions.save(
        tx,
        action.id,
        workspace=action.place.workspace,
        session=action.place.key,
        requester=action.requester.person,
        state=action.state,
        revision=action.revision,
        body=_CODEC.dump_json(action).decode(),
    )
    return action


def thread_of(tx: Tx, action: Action) -> Place:
    """Where talk about the action goes. A command's card at the top of a channel starts a thread of its own."""
    place = action.place
    if place.thread or place.person or action.by_model or not (sent := sent_as(tx, action.card_key)):
        return place
    return replace(place, thread=sent.id)

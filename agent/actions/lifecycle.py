"""Moves an action to its next state, together with all that follows: cards, jobs, the audit line, word to the model."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from agent.actions import cards
from agent.actions.action import Action, Proposal, State, load, of_requester, save, thread_of
from agent.chat.cards import Answer, Mention, Notice, plain_card
from agent.chat.events import Place
from agent.chat.outbox import Post, send
from agent.chat.queues import Claim, Topic, new_reference
from agent.chat.services import Services
from agent.chat.text import fenced, split
from agent.chat.words import Words
from agent.policy.audit import Trail
from agent.policy.masking import masked, without
from agent.policy.settings import settings_at
from agent.policy.usage import Measure, count_tool
from agent.retry import Effort
from agent.tools.contract import Plan
from agent.tools.executor import as_text
from storage import actions, work
from storage.database import Tx

_SHORTEST_MESSAGE_LIMIT = 1900
_COUNTED: dict[State, Measure] = {"cancelled": "cancelled", "failed": "failures", "unknown": "failures"}


@dataclass(frozen=True, slots=True)
class Job:
    action: str
    version: int


@dataclass(frozen=True, slots=True)
class News:
    """What became of a card, for the session's transcript."""

    place: Place
    ref: str
    card: str  # its id
    text: str
    requester: str
    language: str
    goes_on: bool  # the model may, with the requester's rights


COMMITS = Topic("jobs", "commit", Job)
EXPIRIES = Topic("jobs", "expire", Job)
NEWS = Topic("inbox", "news", News)


def offer(tx: Tx, action: Action, proposal: Proposal, by: Mention, *, undoing: bool = False) -> Action:
    """Put a new version on the card. Buttons of earlier versions stop working."""
    if action.state == "proposed" and action.revision:
        _show_approvers(tx, replace(action, state="replaced"))
    expires_at = tx.now + settings_at(tx, action.place).length("card-lifetime").total_seconds()
    if isinstance(proposal.plan, Plan) and proposal.plan.valid_until and not undoing:
        expires_at = min(expires_at, proposal.plan.valid_until)
    action = replace(
        action,
        proposal=proposal,
        fingerprints=(*action.fingerprints, proposal.fingerprint),
        state="proposed",
        undoing=undoing,
        version=action.version + 1,
        expires_at=expires_at,
        problem="",
    )
    EXPIRIES.put(tx, action.place.workspace, f"expire:{action.effect_key}", Job(action.id, action.version), expires_at)
    if isinstance(proposal.plan, Plan) and not undoing:
        _spell_out(tx, action)
    action = _record(tx, action, by)
    show(tx, action)
    if (action.version > 1 or not action.by_model) and not undoing:
        shown = plain_card(replace(cards.requester_card(action), lines=(), footer=""))
        _tell_model(tx, action, f"Card {action.id}, as {by.name} has now set it, awaits confirmation:\n{shown}")
    return action


def start(tx: Tx, action: Action, by: Mention) -> None:
    """The card is left as it is, because most writes are done before "running" could be read."""
    confirmed_by = action.confirmed_by if action.undoing else by
    action = _record(
        tx,
        replace(action, state="running", reached=(), links=(), confirmed_by=confirmed_by, decided_by=by, problem=""),
        by,
    )
    COMMITS.put(tx, action.place.workspace, action.id, Job(action.id, action.version))


def refuse(tx: Tx, action: Action, by: Mention, reason: str) -> None:
    """An approver's no. The requester is told apart from the card, because an edit notifies nobody."""
    why = action.say("action.reason", reason=reason) if reason else ""
    settle(tx, action, "cancelled", by, why)
    told = action.say(
        "action.undo_refused" if action.undoing else "action.refused", name=by.name, title=action.plan.title
    )
    notice = Notice((f"{told} {why}".rstrip(), "\n", action.requester))
    send(tx, Post(thread_of(tx, action), f"{action.effect_key}:refused", notice, action.language))


def settle(
    tx: Tx, action: Action, state: State, by: Mention | None = None, problem: str = "", effort: Effort | None = None
) -> None:
    """End the write, or its undoing, in `state`."""
    was_undoing = action.undoing
    if not was_undoing and state in _COUNTED:
        count_tool(tx, action.place.workspace, settings_at(tx, action.place), action.tool, _COUNTED[state])
    reason = problem if state == "cancelled" else ""
    if was_undoing and state != "unknown":
        # An undo that came to nothing leaves the receipt as it was.
        problem = action.say("state.not_undone", problem=problem) if state == "failed" else ""
        action, state = replace(action, undoing=False), "undone" if state == "done" else "done"
    action = replace(action, state=state, problem=problem, decided_by=by or action.decided_by)
    action = _record(tx, action, by, reason=masked(reason), **(asdict(effort) if effort else {}))
    show(tx, action)
    is_news = state == "done" and not was_undoing and action.receipt  # else it only serves Undo
    result = as_text(without(action.result, action.proposal.withheld)) if is_news else ""
    detail = f"{by.name} refused. {reason}" if by and reason else action.problem or result
    goes_on = action.by_model and not was_undoing and state in ("done", "failed", "cancelled")
    told = f"Card {action.id} ({action.tool}) is now {'being undone, outcome ' if action.undoing else ''}{state}."
    _tell_model(tx, action, f"{told} {detail}".rstrip(), goes_on)


async def expire(services: Services, claim: Claim[Job]) -> None:
    def lapse(tx: Tx) -> None:
        work.finish(tx, claim.lease)
        action = load(tx, claim.item.action)
        if action and action.state == "proposed" and action.version == claim.item.version:
            settle(tx, action, "expired")

    await services.db.run(lapse)


def forget_actions(tx: Tx, workspace: str, requester: str) -> None:
    """Cancel a person's waiting cards, and drop all of theirs but those whose outcome is still open."""
    for action in of_requester(tx, workspace, requester):
        if action.state == "proposed":
            settle(tx, replace(action, by_model=False), "cancelled", action.requester)
        if action.state not in ("running", "unknown"):
            actions.remove(tx, action.id)


def show(tx: Tx, action: Action) -> None:
    card = cards.requester_card(action)
    send(tx, Post(action.place, action.card_key, card, action.language, action.requester.person))
    _show_approvers(tx, action)


def _record(tx: Tx, action: Action, by: Mention | None, **facts: Any) -> Action:
    action, unaudited = save(tx, action), action.proposal.unaudited
    Trail(action.place, action.requester.person, action.ref).add(
        tx,
        "action",
        action.tool,
        f"undo {action.state}" if action.undoing else action.state,
        arguments=without(action.proposal.request.arguments, unaudited),
        words=action.problem or without(action.result, unaudited),
        card=action.id,
        by=by and by.person,
        confirmed_by=action.confirmed_by and action.confirmed_by.person,
        **facts,
    )
    return action


def _show_approvers(tx: Tx, action: Action) -> None:
    # Each offer is a new message, because an edit notifies nobody.
    for person, language in action.proposal.approvers.items():
        key = f"{action.card_key}:{len(action.fingerprints)}:{person}"
        card = cards.approver_card(action, Words(language))
        waiting = action.requester.person if action.state == "proposed" else ""
        send(tx, Post(action.place.aside(person), key, card, language, waiting))


def _spell_out(tx: Tx, action: Action) -> None:
    """Nobody confirms what they could not read, so a plan too long for its card goes ahead of it in full."""
    if not (text := cards.overflow(action.plan)):
        return
    for place in (action.place, *map(action.place.aside, action.proposal.approvers)):
        for at, part in enumerate(split(fenced(text), _SHORTEST_MESSAGE_LIMIT)):
            send(tx, Post(place, f"{action.effect_key}:{place.key}:{at}", Answer(part), action.language))


def _tell_model(tx: Tx, action: Action, text: str, goes_on: bool = False) -> None:
    place = thread_of(tx, action)
    news = News(place, new_reference(), action.id, text, action.requester.person, action.language, goes_on)
    NEWS.put(tx, place.workspace, place.key, news)

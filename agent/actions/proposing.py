"""The first half of a write: prepare a plan, which changes nothing, and put it on a card."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from pydantic_core import to_json, to_jsonable_python

from agent.actions import lifecycle
from agent.actions.action import Action, Proposal, Request, latest, load, proposed_here
from agent.chat.cards import Field
from agent.chat.events import Place
from agent.chat.queues import new_reference
from agent.chat.services import Services
from agent.errors import ToolError
from agent.models.transcript import Said
from agent.policy.audit import repeated_in
from agent.policy.roles import holders_of
from agent.policy.settings import Settings
from agent.policy.speaker import Speaker, records_of, words_for
from agent.policy.tool_rules import rule_for
from agent.tools.contract import Arguments, Context, Plan, Question, Tool
from agent.tools.executor import Checked, require_rights, run_harmless
from storage.database import Tx

APPROVERS_TOLD = 20

_CORRECTION = re.compile(
    r"\b(?:make (?:it|that)|(?:change|move) (?:it|that)|instead|add|invite|remove)\b"
    r"|말고|바꿔|변경해|추가해|빼 ?[줘주]",
    re.IGNORECASE,
)


async def prepare(services: Services, tool: Tool, request: Request, speaker: Speaker) -> Proposal:
    """Raises `ToolError` with the reason when there is nothing to offer."""
    require_rights(tool, speaker)
    request = replace(request, arguments=tool.check(request.arguments))
    plan: Plan | Question = _plain_plan(tool, request.arguments)
    if tool.prepare:
        ctx = Context(speaker, request.at, said=request.said, previous=request.previous, memo=request.memo)
        plan = await run_harmless(services.clock, tool, partial(tool.prepare, ctx, request.arguments))
    if isinstance(plan, Question):
        return Proposal(request, plan, unaudited=tool.unaudited)
    if plan.valid_until and plan.valid_until <= services.clock.now():
        raise ToolError(speaker.say("action.too_late"), code="in_the_past")
    plan = replace(plan, arguments=to_jsonable_python(plan.arguments))
    request = Request(tool.name, plan.restated or request.arguments, request.at)
    proposal = Proposal(
        request,
        plan,
        reversible=bool(tool.undo) and not plan.is_final,
        unaudited=tool.unaudited,
        withheld=tool.withheld,
    )
    return await with_approvers(services, tool, proposal, speaker)


async def prepare_call(
    services: Services, call: Checked, speaker: Speaker, at: float, said: Sequence[Said]
) -> tuple[Proposal, Action | None]:
    """Prepare a model's call, and find the card that it replaces. What the call leaves out stays as on that card."""
    request = Request(call.tool.name, call.arguments, at, tuple(said))
    old = await services.db.run(_replaceable, call.replaces, speaker) if call.replaces else None
    if old is None and said and _CORRECTION.search(said[0].words):  # small models leave `replaces` out
        waiting = await services.db.run(proposed_here, speaker.place, speaker.person.id)
        same_tool = [one for one in waiting if one.tool == call.tool.name and one.proposal.request.at < at]
        old = same_tool[0] if len(same_tool) == 1 and not same_tool[0].undoing else None
    if old and old.tool == call.tool.name:
        previous = old.plan.arguments if isinstance(old.proposal.plan, Plan) else None
        request = replace(request, arguments=old.proposal.request.arguments | call.arguments, previous=previous)
    return await prepare(services, call.tool, request, speaker), old


def approver_roles(tool: Tool, plan: Plan, settings: Settings) -> tuple[str, ...]:
    return tool.approvers_under(rule_for(settings, tool.name)) or plan.approvers


async def with_approvers(services: Services, tool: Tool, proposal: Proposal, requester: Speaker) -> Proposal:
    roles = approver_roles(tool, proposal.plan, requester.settings) if isinstance(proposal.plan, Plan) else ()
    if not roles:
        return replace(proposal, approver_roles=(), approvers={})
    look_up = partial(holders_of, services, requester.place, roles, APPROVERS_TOLD + 1)  # one may be the requester
    holders = await run_harmless(services.clock, tool, look_up)
    eligible = [person for person in holders if person.id != requester.person.id][:APPROVERS_TOLD]
    if not eligible:
        raise ToolError(requester.say("action.no_approver", roles=", ".join(roles), role=roles[0]), code="no_approver")

    def languages(tx: Tx) -> dict[str, str]:
        dm = Place(requester.place.workspace)
        return {one.id: words_for(records_of(tx, dm, one.id), locale=one.locale).language for one in eligible}

    return replace(proposal, approver_roles=roles, approvers=await services.db.run(languages))


def propose(
    tx: Tx,
    proposal: Proposal,
    speaker: Speaker,
    ref: str,
    *,
    by_model: bool,
    unasked: bool = False,
    replaces: Action | None = None,
    hidden: Collection[str] = (),
) -> tuple[Action, bool]:
    """Returns the action, and whether its card is new. `unasked` marks a turn that no message of a person began.

    `hidden` are the conversation's sensitive values, which any argument may repeat.
    """
    for earlier in latest(tx, speaker.place, speaker.person.id):
        is_open = earlier.state in ("proposed", "running", "unknown") and not earlier.undoing
        if unasked and proposal.fingerprint in earlier.fingerprints:
            raise ToolError(f"Card {earlier.id} already offered this. Do not propose it again.", code="repeated")
        if is_open and earlier.proposal.fingerprint == proposal.fingerprint:
            return earlier, False
    # Read again: the card may have been confirmed while the new plan was being prepared.
    if replaces and (old := _replaceable(tx, replaces.id, speaker)):
        lifecycle.settle(tx, old, "replaced", speaker.mention)
    action = Action(
        new_reference(), ref, speaker.place, speaker.mention, speaker.say_aloud.language, by_model, proposal
    )
    known = {*hidden, *(replaces.hidden if replaces else ())}
    action = replace(action, hidden=repeated_in(proposal.request.arguments, known))
    return lifecycle.offer(tx, action, proposal, speaker.mention), True


def _replaceable(tx: Tx, action_id: str, speaker: Speaker) -> Action | None:
    action = load(tx, action_id)
    if action is None or action.place.workspace != speaker.place.workspace:
        waiting = [other.id for other in latest(tx, speaker.place, speaker.person.id) if other.state == "proposed"]
        if not waiting:
            return None  # small models fill in every parameter
        raise ToolError(f"There is no such card. Waiting: {', '.join(waiting)}.", code="unknown_card")
    if action.requester.person != speaker.person.id:
        raise ToolError(f"Only {action.requester.name} can change card {action.id}.", code="forbidden")
    if action.place.person and not speaker.place.person:
        raise ToolError(f"Card {action.id} is in a DM, and can be changed only there.", code="forbidden")
    if action.undoing or action.state in ("running", "done", "unknown"):
        raise ToolError(
            f"Card {action.id} was already confirmed. It can only be undone, with its button.", code="decided"
        )
    return action if action.state in ("proposed", "expired") else None


def _plain_plan(tool: Tool, arguments: Arguments) -> Plan:
    """A tool that does not prepare shows its arguments, with the defaults that it will use."""
    properties = tool.spec.parameters["properties"]
    arguments = {name: schema["default"] for name, schema in properties.items() if "default" in schema} | arguments
    fields = tuple(Field(label_of(name), (as_typed(arguments[name]),)) for name in properties if name in arguments)
    return Plan(label_of(tool.name), fields, arguments)


def label_of(name: str) -> str:
    return name.replace("_", " ").capitalize()


def as_typed(value: object) -> str:
    return value if isinstance(value, str) else to_json(value).decode()

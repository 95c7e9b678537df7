"""What happens when someone presses a card's button or sends its form. None of it waits for a model."""

from dataclasses import dataclass, replace
from typing import get_args

from agent.actions import lifecycle
from agent.actions.action import Action, Request, State, load
from agent.actions.cards import Verb
from agent.actions.editing import edit_form, edited, refusal_form, zone_form
from agent.actions.proposing import approver_roles, prepare, with_approvers
from agent.chat.cards import Card, Form, Rejection, note
from agent.chat.events import Click, Event, Submission
from agent.chat.forms import reject
from agent.chat.services import Services
from agent.chat.text import shortened
from agent.errors import Refusal, ToolError
from agent.policy.speaker import Speaker, identify
from agent.policy.values import read_zone
from agent.tools.contract import Plan, Tool, Toolbox, why_missing
from agent.tools.executor import require_rights
from storage import people
from storage.actions import Outdated

VERBS = get_args(Verb)
REASON_LIMIT = 350

_NEEDS_STATE: dict[str, tuple[State, ...]] = {
    "edit": ("proposed", "expired"),
    "undo": ("done",),
    "renew": ("expired",),
    "happened": ("unknown",),
    "not_happened": ("unknown",),
}
_REQUESTER_ONLY = ("edit", "renew", "choose", "zone")


@dataclass(frozen=True, slots=True)
class Decisions:
    services: Services
    tools: Toolbox

    async def click(self, click: Click) -> Card | Form | None:
        action, verb, detail = await self._open(click, click.control)
        if verb == "edit":
            return edit_form(await self._tool(action, click), action, detail)
        if verb == "zone" and not click.value:
            return zone_form(action)
        clicker = await identify(self.services, action.place, click.author, fresh=True)
        try:
            if verb == "refuse":
                await self._require_involved(action, clicker)
                return refusal_form(action, clicker.say)
            return await self._decide(click, action, verb, click.value or detail, clicker)
        except ToolError as error:
            raise Refusal(str(error)) from error
        except Outdated:
            raise Refusal(clicker.say("action.outdated")) from None

    async def submit(self, submission: Submission) -> Card | Rejection | None:
        action, verb, page = await self._open(submission, submission.form)
        if verb == "refuse":
            return await self._refuse(action, submission)
        tool = await self._tool(action, submission)
        form = zone_form(action) if verb == "zone" else edit_form(tool, action, page)
        if isinstance(form, Card):
            return form
        requester = await identify(self.services, action.place, submission.author, fresh=True)
        try:
            if verb == "zone":
                await self._set_zone(action, tool, submission.values["zone"], requester)
            else:
                arguments = edited(tool, action.proposal.request.arguments, form, submission.values)
                await self._revise(action, tool, Request(tool.name, arguments, self.services.clock.now()), requester)
        except (ToolError, Refusal) as error:
            at_fault = error.argument if isinstance(error, ToolError) else ""
            return await self.services.db.run(reject, submission, form, str(error), at_fault, requester.say)
        except Outdated:
            raise Refusal(requester.say("action.outdated")) from None
        return None

    async def _refuse(self, action: Action, submission: Submission) -> Card | None:
        approver = await identify(self.services, action.place, submission.author, fresh=True)
        reason = shortened(" ".join(submission.values.get("reason", "").split()), REASON_LIMIT)
        try:
            await self._require_involved(action, approver)
            await self.services.db.run(lifecycle.refuse, action, approver.mention, reason)
        except Outdated:
            raise Refusal(approver.say("action.outdated")) from None
        return None

    async def _open(self, event: Event, control: str) -> tuple[Action, str, str]:
        """The action behind a control, provided that the control is current and this person's to use."""
        verb, action_id, version, detail = control.split(":")
        action = await self.services.db.run(load, action_id)
        if action is None or action.place.workspace not in (event.place.workspace, *event.homes):
            raise await self._refusal(event, "action.gone")
        if action.state not in _NEEDS_STATE.get(verb, ("proposed",)):
            raise await self._refusal(event, "action.expired" if action.state == "expired" else "action.decided")
        if str(action.version) != version:
            raise await self._refusal(event, "action.outdated")
        if verb in _REQUESTER_ONLY and event.author != action.requester.person:
            raise await self._refusal(event, "action.requester_only", name=action.requester.name)
        return action, verb, detail

    async def _decide(self, click: Click, action: Action, verb: str, detail: str, clicker: Speaker) -> Card | None:
        run = self.services.db.run
        if verb in ("cancel", "happened", "not_happened"):
            await self._require_involved(action, clicker)
            states: dict[str, State] = {"cancel": "cancelled", "happened": "done", "not_happened": "failed"}
            await run(lifecycle.settle, action, states[verb], clicker.mention)
            return None
        tool, request = await self._tool(action, click), action.proposal.request
        match verb:
            case "confirm":
                await self._confirm(action, tool, clicker)
            case "undo":
                return await self._undo(action, tool, clicker)
            case "zone":
                await self._set_zone(action, tool, detail, clicker)
            case "choose":
                chosen = action.proposal.plan.alternatives[int(detail)]
                request = replace(request, arguments=request.arguments | chosen.changes, memo=chosen.memo)
                await self._revise(action, tool, request, clicker)
            case _:
                return await self._renew(click, action, tool, clicker)
        return None

    async def _confirm(self, action: Action, tool: Tool, clicker: Speaker) -> None:
        roles = await self._require_involved(action, clicker)
        await self._require_may_run(action, tool, clicker)
        if roles and not _is_approver(action, roles, clicker):
            await self._follow_approvers(action, clicker)
            raise Refusal(clicker.say("action.approver_only", roles=", ".join(roles)))
        if self.services.clock.now() >= action.expires_at:
            await self.services.db.run(lifecycle.settle, action, "expired")
            raise Refusal(clicker.say("action.expired"))
        await self.services.db.run(lifecycle.start, action, clicker.mention)

    async def _undo(self, action: Action, tool: Tool, clicker: Speaker) -> Card | None:
        roles = await self._require_involved(action, clicker)
        await self._require_may_run(action, tool, clicker)
        if roles and not _is_approver(action, roles, clicker):
            proposal = await with_approvers(self.services, tool, action.proposal, clicker)
            await self.services.db.run(lifecycle.offer, action, proposal, clicker.mention, undoing=True)
            return note(clicker.say("card.undo_needs", roles=", ".join(roles)))
        undoing = replace(action, undoing=True, version=action.version + 1)
        await self.services.db.run(lifecycle.start, undoing, clicker.mention)
        return None

    async def _follow_approvers(self, action: Action, clicker: Speaker) -> None:
        """Offer a waiting card again if the roles that must agree, or their holders, have changed since it was made."""
        if action.state != "proposed" or action.tool not in self.tools:
            return
        requester = await identify(self.services, action.place, action.requester.person)
        old = action.proposal
        new = await with_approvers(self.services, self.tools[action.tool], old, replace(requester, say=clicker.say))
        if new.approver_roles != old.approver_roles or new.approvers.keys() - old.approvers.keys():
            await self.services.db.run(lifecycle.offer, action, new, clicker.mention, undoing=action.undoing)

    async def _renew(self, click: Click, action: Action, tool: Tool, requester: Speaker) -> Card | None:
        try:
            await self._revise(action, tool, action.proposal.request, requester)
        except ToolError as error:
            form = edit_form(tool, action, "0")
            if isinstance(form, Card):
                raise
            return (await self.services.db.run(reject, click, form, str(error), "", requester.say)).card
        return None

    async def _set_zone(self, action: Action, tool: Tool, typed: str, requester: Speaker) -> None:
        zone = read_zone(typed, requester.say)
        await self.services.db.run(people.prefer, action.place.workspace, requester.person.id, {"zone": zone})
        requester = replace(requester, preferences=replace(requester.preferences, zone=zone))
        try:
            await self._revise(action, tool, action.proposal.request, requester)
        except ToolError as error:
            # The question is answered, so the card must not go on asking it.
            await self.services.db.run(lifecycle.settle, action, "failed", requester.mention, str(error))

    async def _revise(self, action: Action, tool: Tool, request: Request, requester: Speaker) -> None:
        if isinstance(action.proposal.plan, Plan):
            request = replace(request, previous=action.plan.arguments)
        proposal = await prepare(self.services, tool, request, replace(requester, say=action.say))
        proposal = replace(proposal, unaudited=action.proposal.unaudited)
        await self.services.db.run(lifecycle.offer, action, proposal, requester.mention)

    async def _require_may_run(self, action: Action, tool: Tool, clicker: Speaker) -> None:
        if clicker.settings.is_paused:
            raise Refusal(clicker.say("action.paused"))
        requester = clicker
        if clicker.person.id != action.requester.person:
            requester = await identify(self.services, action.place, action.requester.person, fresh=True)
        require_rights(tool, replace(requester, say=clicker.say))
        if tool.is_confidential(requester) and not action.place.person:  # its receipt would be in the open
            raise Refusal(clicker.say("action.now_private"))

    async def _require_involved(self, action: Action, clicker: Speaker) -> tuple[str, ...]:
        """Returns the roles that have to agree as things stand now."""
        roles, plan = action.proposal.approver_roles, action.proposal.plan
        if action.tool in self.tools and isinstance(plan, Plan):
            roles = approver_roles(self.tools[action.tool], plan, clicker.settings)
        if clicker.person.id == action.requester.person or _is_approver(action, roles, clicker):
            return roles
        await self._follow_approvers(action, clicker)
        key = "action.approver_only" if roles else "action.requester_only"
        raise Refusal(clicker.say(key, name=action.requester.name, roles=", ".join(roles)))

    async def _tool(self, action: Action, event: Event) -> Tool:
        if action.tool not in self.tools:
            speaker = await identify(self.services, event.place, event.author)
            raise Refusal(why_missing(self.tools, action.tool, speaker.say))
        return self.tools[action.tool]

    async def _refusal(self, event: Event, key: str, **values: str) -> Refusal:
        speaker = await identify(self.services, event.place, event.author)
        return Refusal(speaker.say(key, **values))


def _is_approver(action: Action, roles: tuple[str, ...], clicker: Speaker) -> bool:
    return clicker.person.id != action.requester.person and clicker.has_any(roles)

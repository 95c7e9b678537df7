"""The second half of a write: run the stored plan, once."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import structlog

from agent.actions import lifecycle
from agent.actions.action import Action, load, thread_of
from agent.actions.lifecycle import Job
from agent.chat.events import Place
from agent.chat.queues import Claim
from agent.chat.services import Services
from agent.errors import Temporary, ToolError
from agent.policy.settings import settings_at
from agent.policy.speaker import identify
from agent.retry import Effort, with_retries
from agent.tools.contract import Announced, Context, Tool, Toolbox, why_missing
from agent.tools.executor import INTERRUPTIONS, as_data, as_text, retry_of
from storage import actions, work
from storage.database import Tx

SHOW_RUNNING_AFTER = 1.0
PAUSE_CHECKED_EVERY = 10.0
MOST_STARTS = 3  # an idempotent write that takes the process down with it is not tried for ever

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Ending:
    state: Literal["done", "failed", "unknown", "expired"]
    value: Any = None
    problem: str = ""
    effort: Effort | None = None


@dataclass(frozen=True, slots=True)
class Committer:
    services: Services
    tools: Toolbox
    _overdue: set["asyncio.Task[None]"] = field(default_factory=set)

    async def commit(self, claim: Claim[Job]) -> None:
        run = self.services.db.run
        if not (running := await run(_running, claim)):
            return
        action, thread = running
        structlog.contextvars.bind_contextvars(ref=action.ref)
        tool = self.tools.get(action.tool)  # once, since tools can come and go
        requester = await identify(self.services, thread, action.requester.person)
        starts = await self._begin(claim, action, tool)
        if not starts or tool is None:
            return
        ctx = Context(replace(requester, say=action.say), self.services.clock.now(), action.effect_key)
        undo = tool.undo if action.undoing else None
        step = partial(undo, ctx, action.result) if undo else partial(tool.run, ctx, action.plan.arguments)
        effect = asyncio.ensure_future(self._perform(tool, action, step, in_doubt=starts > 1))

        if not await _ends_within(effect, min(SHOW_RUNNING_AFTER, tool.timeout)):
            with suppress(work.LeaseLost):
                await run(_show_running, claim, action)
            # An idempotent write times each attempt itself. Any other is left running, to hear how it ends.
            await _ends_within(effect, None if tool.idempotent else max(tool.timeout - SHOW_RUNNING_AFTER, 0))
        in_time = effect.done()
        try:
            ending = effect.result() if in_time else Ending("unknown")
            await asyncio.shield(run(_finish, claim, action, ending))  # a stop must not lose what is known by now
        except work.LeaseLost:
            # Another server has taken over. It repeats an idempotent write, and of any other it cannot know.
            in_time = tool.idempotent
        if not in_time:
            self._overdue.add(watcher := asyncio.create_task(self._await_late(action, effect)))
            watcher.add_done_callback(self._overdue.discard)

    async def _begin(self, claim: Claim[Job], action: Action, tool: Tool | None) -> int:
        """Stopped between the intent and the effect, it takes the intent back, so that nothing is left in doubt."""
        db = self.services.db
        intent = asyncio.ensure_future(db.run(self._record_intent, claim, action, tool))
        try:
            if starts := await asyncio.shield(intent):
                await claim.make_sure(db)
        except BaseException:
            with suppress(Exception):
                if await intent:
                    await db.run(_withdraw_intent, claim, action)
            raise
        return starts

    def _record_intent(self, tx: Tx, claim: Claim[Job], action: Action, tool: Tool | None) -> int:
        """How often the effect has been started, this time included; or 0, having settled that it must not be."""
        work.hold(tx, claim.lease)
        if claim.lease.fence > 1 and not _running(tx, claim):
            return 0
        if settings_at(tx, action.place).is_paused:
            work.postpone(tx, claim.lease, PAUSE_CHECKED_EVERY)
            return 0
        starts = actions.start_effect(tx, action.place.workspace, action.id, action.effect_key)
        if starts > 1 and not (tool and tool.idempotent and starts <= MOST_STARTS):
            ending = Ending("unknown")
        elif tool is None or (action.undoing and not tool.undo):
            problem = why_missing(self.tools, action.tool, action.say)
            ending = Ending("failed" if starts == 1 else "unknown", problem=problem)
        elif starts == 1 and not action.undoing and (action.plan.valid_until or tx.now) < tx.now:
            ending = Ending("failed", problem=action.say("action.too_late"))
        else:
            return starts
        _finish(tx, claim, action, ending)
        return 0

    async def _perform(self, tool: Tool, action: Action, step: Callable[[], Awaitable[Any]], in_doubt: bool) -> Ending:
        """A `ToolError` is the tool's word that nothing happened. After any other failure, something may have."""
        loop = asyncio.get_running_loop()
        unknown_at = loop.time() + tool.timeout
        last_problem, effort = "", Effort()

        async def attempt() -> Any:
            nonlocal in_doubt, last_problem
            if last_problem and not tool.idempotent and loop.time() >= unknown_at:
                raise ToolError(last_problem)  # the card has promised by now that it will not run again
            if effort.attempts > 1 and (await self.services.db.run(settings_at, action.place)).is_paused:
                raise ToolError(action.say("action.paused"))
            try:
                return await asyncio.wait_for(step(), tool.timeout if tool.idempotent else None)
            except ToolError as error:
                if error.temporary:
                    last_problem = str(error) or error.code
                    raise retry_of(error) from error
                raise
            except (Exception, SystemExit) as error:
                in_doubt = True
                log.warning("write interrupted", tool=tool.name, exc_info=error)
                if tool.idempotent and isinstance(error, INTERRUPTIONS):
                    raise retry_of(error) from error
                raise ToolError(type(error).__name__) from error

        try:
            return Ending("done", await with_retries(self.services.clock, attempt, effort), effort=effort)
        except (ToolError, Temporary) as error:
            is_stale = isinstance(error, ToolError) and error.code == "stale" and not action.undoing
            return Ending(
                "unknown" if in_doubt else "expired" if is_stale else "failed", problem=str(error), effort=effort
            )

    async def _await_late(self, action: Action, effect: "asyncio.Future[Ending]") -> None:
        await self.services.db.run(_record_late, action, await effect)


async def _ends_within(effect: "asyncio.Future[Ending]", seconds: float | None) -> bool:
    try:
        await asyncio.wait([effect], timeout=seconds)
    except asyncio.CancelledError:
        effect.cancel()
        raise
    return effect.done()


def abandon(tx: Tx, job: Job) -> None:
    """The last word on a commit that has been set aside."""
    if action := _still_running(tx, job):
        _conclude(tx, action, Ending("unknown"))


def _still_running(tx: Tx, job: Job) -> Action | None:
    action = load(tx, job.action)
    return action if action and action.state == "running" and action.version == job.version else None


def _running(tx: Tx, claim: Claim[Job]) -> tuple[Action, Place] | None:
    if action := _still_running(tx, claim.item):
        return action, thread_of(tx, action)
    work.finish(tx, claim.lease)  # a server that had lost it has reported how it ended
    return None


def _withdraw_intent(tx: Tx, claim: Claim[Job], action: Action) -> None:
    work.hold(tx, claim.lease)
    actions.unstart_effect(tx, action.effect_key)


def _show_running(tx: Tx, claim: Claim[Job], action: Action) -> None:
    work.hold(tx, claim.lease)
    lifecycle.show(tx, action)


def _finish(tx: Tx, claim: Claim[Job], action: Action, ending: Ending) -> None:
    work.finish(tx, claim.lease)
    _conclude(tx, action, ending)


def _conclude(tx: Tx, action: Action, ending: Ending) -> None:
    actions.end_effect(tx, action.effect_key, ending.state)
    announced = ending.value if isinstance(ending.value, Announced) else None
    if ending.state == "done" and not action.undoing:
        result = as_data(announced.result if announced else ending.value)
        receipt = "" if announced or result is None else _readable(result)
        action = replace(action, has_result=True, result=result, receipt=receipt)
    lifecycle.settle(tx, action, ending.state, problem=ending.problem, effort=ending.effort)
    if announced:
        announced.then(tx)


def _record_late(tx: Tx, started: Action, ending: Ending) -> None:
    """What the tool reports outranks what a person guessed in the meantime."""
    current = load(tx, started.id)
    if current and current.version == started.version and ending.state != "unknown":
        _conclude(tx, replace(current, undoing=started.undoing), ending)
    else:
        actions.end_effect(tx, started.effect_key, ending.state)


def _readable(result: Any) -> str:
    if isinstance(result, dict):  # `_undo` is what a tool keeps for its own undoing
        return "\n".join(f"{name}: {as_text(value)}" for name, value in result.items() if name != "_undo")
    return as_text(result)

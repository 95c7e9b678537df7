"""One turn's requests to its models: which one is asked, within which budget, and what it cost."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import structlog

from agent.calendars.connected.office import Office
from agent.errors import ModelFailure, Temporary
from agent.loop.brakes import Brakes
from agent.loop.progress import Progress
from agent.models.fallback import WORTH_ANOTHER, Health
from agent.models.protocol import Completion, Model, Request, Tokens
from agent.models.transcript import Reply, estimated_tokens, weight
from agent.policy import metrics
from agent.policy.alerts import alert
from agent.policy.audit import Trail
from agent.policy.budgets import Meter, Reservation, Spend, bill
from agent.policy.settings import Settings
from agent.policy.speaker import Speaker
from agent.retry import Effort, with_retries
from agent.tools.contract import Toolbox
from storage.database import Tx

_USUAL_OUTPUT = 500  # tokens
_TOKENS_IN_A_PARAMETER = 30
_FOR_THE_OPERATOR = ("key", "quota", "model")

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Agent:
    services: Office
    tools: Toolbox
    models: Mapping[str, Model]  # those that the operator allows, in the order of fallback
    summariser: Model | None
    history_tokens: int
    meter: Meter = field(default_factory=Meter)
    health: Health = field(default_factory=Health)
    brakes: Brakes = field(default_factory=Brakes)

    def model_for(self, settings: Settings) -> Model | None:
        return self.models.get(settings["model"]) or next(iter(self.models.values()), None)


@dataclass(frozen=True, slots=True)
class _Use:
    model: Model
    tokens: Tokens
    effort: Effort
    problem: str = ""


@dataclass(frozen=True)
class _Estimate:
    model: Model
    request: Request

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens(_estimated_tokens(self.request), 0, _USUAL_OUTPUT)

    @cached_property
    def spend(self) -> Spend:
        return _spend(self.model, self.tokens)


@dataclass(slots=True)
class Asker:
    agent: Agent
    speaker: Speaker
    _unbilled: list[_Use] = field(default_factory=list)
    _reservation: Reservation | None = None
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)  # tools ask too, and run side by side

    async def ask(self, request: Request, progress: Progress | None = None, first: Model | None = None) -> Reply:
        """Goes down the list of models. Fails with `ModelFailure`, or with the `Refusal` of a budget."""
        health, clock = self.agent.health, self.agent.services.clock
        failures: list[ModelFailure] = []
        async with self._one_at_a_time:
            for model in health.in_order(self._models(first), clock.now()):
                try:
                    reply = await self._ask(model, request, progress)
                except ModelFailure as failure:
                    log.warning("model failed", model=model.name, problem=failure.problem, detail=str(failure))
                    if failure.problem not in WORTH_ANOTHER:
                        raise
                    health.failed(model, failure.problem, clock.now())
                    failures.append(failure)
                else:
                    health.answered(model)
                    return reply
        failures.sort(key=lambda failure: failure.problem != "pictures")  # the one that the caller can mend
        raise failures[0] if failures else ModelFailure("missing")

    def bill(self, tx: Tx, trail: Trail, turns: int = 0) -> None:
        """Record the requests made since the last time."""
        spends = [self._record(tx, trail, use) for use in self._unbilled]
        self._unbilled.clear()
        for spend in spends or [Spend()] * turns:
            bill(tx, self.speaker, spend, turns)
            turns = 0

    def release(self) -> None:
        if self._reservation:
            self.agent.meter.release(self.speaker.place.workspace, self._reservation)
            self._reservation = None

    def _models(self, first: Model | None) -> Sequence[Model]:
        wanted = (first, self.agent.model_for(self.speaker.settings), *self.agent.models.values())
        return list({model.name: model for model in wanted if model}.values())

    async def _ask(self, model: Model, request: Request, progress: Progress | None) -> Reply:
        services, effort = self.agent.services, Effort()
        estimate = _Estimate(model, request)
        self.release()
        self._reservation = await self.agent.meter.reserve(services, self.speaker, lambda: estimate.spend)

        async def attempt() -> Completion:
            if progress:
                progress.start_over()
            return await model.respond(request, progress.write if progress else lambda _: None)

        # Neither stopping a turn nor a server that reports no usage may be a way round the budgets.
        try:
            completion = await with_retries(services.clock, attempt, effort)
        except asyncio.CancelledError:
            self._unbilled.append(_Use(model, estimate.tokens, effort, "stopped"))
            raise
        except (Temporary, ModelFailure) as error:
            failure = error if isinstance(error, ModelFailure) else ModelFailure("down", str(error))
            tokens = estimate.tokens if failure.problem == "cut_off" else Tokens()
            self._unbilled.append(_Use(model, tokens, effort, failure.problem))
            raise failure from None
        self._unbilled.append(_Use(model, completion.tokens if completion.tokens.input else estimate.tokens, effort))
        return completion.reply

    def _record(self, tx: Tx, trail: Trail, use: _Use) -> Spend:
        name, tokens, spend = use.model.name, use.tokens, _spend(use.model, use.tokens)
        trail.add(
            tx,
            "model",
            name,
            use.problem or "ok",
            input_tokens=tokens.input,
            cached_tokens=tokens.cached,
            output_tokens=tokens.output,
            cost=spend.cost,
            attempts=use.effort.attempts,
            seconds=use.effort.seconds,
        )
        metrics.TOKENS.labels(name, "input").inc(tokens.input)
        metrics.TOKENS.labels(name, "output").inc(tokens.output)
        if use.problem in _FOR_THE_OPERATOR:
            alert(tx, self.speaker.place.workspace, use.problem, subject=name)
        return spend


def _spend(model: Model, tokens: Tokens) -> Spend:
    return Spend(tokens.input + tokens.output, model.price(tokens))


def _estimated_tokens(request: Request) -> int:
    told = request.instructions + "".join(tool.description for tool in request.tools)
    parameters = sum(len(tool.parameters.get("properties", ())) for tool in request.tools)
    return estimated_tokens(told) + parameters * _TOKENS_IN_A_PARAMETER + sum(map(weight, request.entries))

"""Caps on what people may spend and how fast they may ask."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Literal, get_args

from agent.chat import times
from agent.chat.cards import note
from agent.chat.events import Place
from agent.chat.outbox import Post, send
from agent.chat.platform import Rate
from agent.chat.services import Services
from agent.chat.words import Words
from agent.errors import Refusal
from agent.policy.alerts import alert
from agent.policy.settings import Settings
from agent.policy.speaker import Speaker
from agent.policy.usage import today, zone_of
from storage import usage
from storage.database import Row, Tx

Period = Literal["day", "month"]

WORKSPACE, EACH_PERSON = "workspace", "person"  # any other scope is one person's mention
OFF = "off"
DEFAULTS = {(EACH_PERSON, "day"): "1000000"}
WARN_AT = 0.8


@dataclass(frozen=True, slots=True)
class Spend:
    tokens: int = 0
    cost: float | None = 0  # US dollars; None when the model's price is unknown


@dataclass(frozen=True, slots=True)
class Budget:
    person: str  # empty for the whole workspace
    period: Period
    cap: str  # tokens, or dollars after a $

    def share(self, tokens: float, cost: float | None) -> float:
        return (cost or 0) / float(self.cap[1:]) if self.cap.startswith("$") else tokens / int(self.cap)

    def used(self, totals: Sequence[Row], day: date) -> float:
        key = period_key(day, self.period), self.person
        return sum(self.share(row["tokens"], row["cost"]) for row in totals if (row["period"], row["person"]) == key)


def budget_key(scope: str, period: str) -> str:
    return f"budget:{scope}:{period}"


def cap_of(settings: Settings, scope: str, period: str) -> str:
    return settings.workspace.get(budget_key(scope, period)) or DEFAULTS.get((scope, period), "")


def period_key(day: date, period: Period) -> str:
    return day.isoformat()[: 10 if period == "day" else 7]


def budgets_of(settings: Settings, person: str) -> Iterator[Budget]:
    for period in get_args(Period):
        own = cap_of(settings, f"<@{person}>", period) or cap_of(settings, EACH_PERSON, period)
        for whose, cap in (("", cap_of(settings, WORKSPACE, period)), (person, own)):
            if cap not in ("", OFF):
                yield Budget(whose, period, cap)


def totals(tx: Tx, workspace: str, person: str, day: date) -> list[Row]:
    return usage.spent(tx, workspace, person, period_key(day, "day"), period_key(day, "month"))


def amount(cap: str, say: Words) -> str:
    return f"${float(cap[1:]):,.2f}" if cap.startswith("$") else say("budget.tokens", tokens=int(cap))


def require_pace(services: Services, speaker: Speaker) -> None:
    rate = speaker.settings["rate"]
    bucket = f"asks:{speaker.place.workspace}:{speaker.person.id}"
    if rate != OFF and not services.limiter.allows(Rate(bucket, int(rate), int(rate))):
        raise Refusal(speaker.say_aloud("budget.too_fast", rate=rate))


@dataclass(eq=False, slots=True)
class Reservation:
    person: str
    estimate: Callable[[], Spend]  # seldom needed, and a price takes a while to work out
    released: asyncio.Event = field(default_factory=asyncio.Event)


class Meter:
    """Counts model calls that are under way against the budgets, so that turns side by side cannot all slip in."""

    def __init__(self) -> None:
        self._held: defaultdict[str, set[Reservation]] = defaultdict(set)

    async def reserve(self, services: Services, speaker: Speaker, estimate: Callable[[], Spend]) -> Reservation:
        """Refuses at a cap. If only calls under way would reach it, waits to see what they really cost."""
        workspace, person = speaker.place.workspace, speaker.person.id
        budgets = list(budgets_of(speaker.settings, person))
        while budgets:
            day = today(speaker.settings, services.clock.now())
            spent = await services.db.glance(totals, workspace, person, day)
            if full := next((budget for budget in reversed(budgets) if budget.used(spent, day) >= 1), None):
                if not full.person:  # a cap that was lowered is reached with no call to announce it
                    await services.db.run(_announce, speaker, full, day, "used_up")
                raise Refusal(_sentence("used_up", full, speaker, day, speaker.say_aloud))
            ahead = [one for budget in budgets for one in self._in_the_way(workspace, budget, budget.used(spent, day))]
            if not ahead:
                break
            await ahead[0].released.wait()
        self._held[workspace].add(reservation := Reservation(person, estimate))
        return reservation

    def release(self, workspace: str, reservation: Reservation) -> None:
        """Only once the call's real cost is stored."""
        self._held[workspace].discard(reservation)
        reservation.released.set()

    def _in_the_way(self, workspace: str, budget: Budget, used: float) -> list[Reservation]:
        held = [one for one in self._held[workspace] if budget.person in ("", one.person)]
        spends = (one.estimate() for one in held)
        return held if used + sum(budget.share(one.tokens, one.cost) for one in spends) >= 1 else []


def bill(tx: Tx, speaker: Speaker, spend: Spend, turns: int) -> None:
    """Add to the totals, and tell whoever should know of a budget that this nearly or wholly used up."""
    day = today(speaker.settings, tx.now)
    after = usage.spend(
        tx,
        speaker.place.workspace,
        speaker.person.id,
        period_key(day, "day"),
        period_key(day, "month"),
        turns=turns,
        tokens=spend.tokens,
        cost=spend.cost or 0,
        unpriced=spend.tokens if spend.cost is None else 0,
    )
    for budget in budgets_of(speaker.settings, speaker.person.id):
        used = budget.used(after, day)
        before = used - budget.share(spend.tokens, spend.cost)
        if before < 1 <= used:
            _announce(tx, speaker, budget, day, "used_up")
        elif before < WARN_AT <= used:
            _announce(tx, speaker, budget, day, "nearly")


def _announce(tx: Tx, speaker: Speaker, budget: Budget, day: date, state: str) -> None:
    workspace, say = speaker.place.workspace, speaker.say
    subject = f"{budget.person}:{period_key(day, budget.period)}:{budget.cap}"
    if budget.person and state == "nearly":
        warning = note(_sentence(state, budget, speaker, day, say))
        send(tx, Post(Place(workspace, person=budget.person), f"budget:{workspace}:{subject}", warning, say.language))
        return
    admins = Words(speaker.settings.workspace.get("language") or "en")
    whose = speaker.person.name if budget.person else admins("budget.workspace")
    cap = admins(f"budget.a_{budget.period}", amount=amount(budget.cap, admins))
    alert(tx, workspace, f"budget_{state}", subject=subject, once=True, whose=whose, cap=cap)


def _sentence(state: str, budget: Budget, speaker: Speaker, day: date, say: Words) -> str:
    first = day + timedelta(days=1) if budget.period == "day" else (day.replace(day=1) + timedelta(32)).replace(day=1)
    renewed = datetime.combine(first, time(), zone_of(speaker.settings))
    return say(
        f"budget.{'own' if budget.person else 'shared'}_{state}",
        cap=say(f"budget.a_{budget.period}", amount=amount(budget.cap, say)),
        renewed=f"{times.day_and_clock(renewed, say)} ({renewed.tzinfo})",
    )

"""`/moim-admin budget`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import get_args

from agent.chat.cards import CARD_FIELDS, Card, Field, Form, Input, Rejection
from agent.chat.events import PERSON_MENTION
from agent.chat.text import shortened
from agent.commands.charts import bar
from agent.commands.command import ADMIN_ROOT, Command, Run, option, run_button, run_form
from agent.errors import Refusal
from agent.models.protocol import Tokens
from agent.policy.budgets import EACH_PERSON, OFF, WORKSPACE, Budget, Period, amount, budget_key, cap_of, totals
from agent.policy.settings import Settings, settings_at, store
from agent.policy.usage import today
from agent.policy.values import is_off, one_of
from storage.database import Tx

_SCOPES = {WORKSPACE: WORKSPACE, "server": WORKSPACE, "team": WORKSPACE, EACH_PERSON: EACH_PERSON, "edit": "edit"}
_PERIODS = {"day": "day", "daily": "day", "month": "month", "monthly": "month"}
_NUMBER = r"(?P<number>(?:\d{1,3}(?:,\d{3}){1,3}|\d{1,12})(?:\.\d{1,2})?) ?(?P<scale>[km천만억]|million)?"
_AMOUNT = re.compile(
    rf"(?P<sign>(?:us)?\$|usd)? ?{_NUMBER} ?(?:(?P<money>\$|usd|dollars?|달러)|(?P<tokens>tokens?|토큰))?"
)
_SCALES = {None: 1, "k": 10**3, "천": 10**3, "만": 10**4, "m": 10**6, "million": 10**6, "억": 10**8}
_FEWEST_BARE_TOKENS = 10_000  # a smaller number is more likely dollars


async def _budget(run: Run) -> Card | Form:
    if not any(run.options.values()):
        return await _card(run)
    person = PERSON_MENTION.fullmatch(run["who"])
    if run["who"] and not person:
        raise Refusal(run.say("budget.not_a_group"))
    words = " ".join((run["scope"], run["period"], run["amount"])).split()
    if person and words and words[0].casefold() == EACH_PERSON:
        del words[0]
    scope = run["who"] or one_of(words.pop(0), _SCOPES, run.say)
    if scope == "edit":
        return _form(run)
    if len(words) < 2:
        raise Refusal(run.say("budget.usage"))
    return await _save(run, {budget_key(scope, one_of(words[0], _PERIODS, run.say)): _cap(run, " ".join(words[1:]))})


async def _submit(run: Run) -> Card | Rejection:
    form, changes = _form(run), {}
    for shown in form.inputs:
        try:
            if run[shown.name] != shown.value:
                changes[budget_key(*shown.name.split("-"))] = _cap(run, run[shown.name] or OFF)
        except Refusal as refusal:
            return await run.rejected(form, refusal, shown.name)
    return await _save(run, changes)


def _cap(run: Run, text: str) -> str | None:
    if is_off(text) or text.casefold() == "default":
        return OFF if is_off(text) else None
    found = _AMOUNT.fullmatch(text.casefold())
    size = float(found["number"].replace(",", "")) * _SCALES[found["scale"]] if found else 0
    is_money = found and (found["sign"] or found["money"])
    if not found or size < (0.01 if is_money else 1 if found["tokens"] else _FEWEST_BARE_TOKENS):
        raise Refusal(run.say("budget.not_an_amount", text=shortened(text, 80)))
    if not is_money:
        return str(round(size))
    model = run.agent.model_for(Settings(run.speaker.settings.workspace, {}))
    if model and model.price(Tokens()) is None:
        raise Refusal(run.say("budget.no_price", model=model.name))
    return f"${size:.2f}"


async def _save(run: Run, changes: Mapping[str, str | None]) -> Card:
    def save(tx: Tx) -> Settings:
        for key, cap in changes.items():
            store(tx, run.workspace, key, cap)
            run.trail.add(tx, "setting", key.replace(":", " "), "set" if cap else "unset", value=cap)
        return settings_at(tx, run.speaker.place)

    speaker = replace(run.speaker, settings=await run.services.db.run(save))
    return replace(await _card(replace(run, speaker=speaker)), tone="good")


async def _card(run: Run) -> Card:
    say, settings = run.say, run.speaker.settings
    day = today(settings, run.services.clock.now())
    people = sorted({key.split(":")[1] for key in settings.workspace if key.startswith("budget:<@")})
    capped = [one for one in product((WORKSPACE, EACH_PERSON, *people), get_args(Period)) if cap_of(settings, *one)]
    fields = []
    for scope, period in capped[:CARD_FIELDS]:
        cap, person = cap_of(settings, scope, period), scope.strip("<@>") if scope in people else ""
        text = say(f"budget.a_{period}", amount=say("budget.no_cap") if cap == OFF else amount(cap, say))
        if cap != OFF and scope != EACH_PERSON:
            used = Budget(person, period, cap).used(await run.services.db.run(totals, run.workspace, person, day), day)
            text += f"  {bar(used)} {used:.0%}"
        fields.append(Field(await run.name_of(person) if person else say(f"budget.{scope}"), (text,)))
    edit = run_button(ADMIN_ROOT, "budget edit", say("button.edit"))
    return Card(say("admin.budgets"), tuple(fields), ((say("budget.usage"),),), buttons=(edit,))


def _form(run: Run) -> Form:
    say = run.say
    inputs = tuple(
        Input(
            f"{scope}-{period}",
            say(f"budget.a_{period}", amount=say(f"budget.{scope}")),
            "" if (cap := cap_of(run.speaker.settings, scope, period)) == OFF else cap,
            say("budget.hint"),
        )
        for scope, period in product((WORKSPACE, EACH_PERSON), get_args(Period))
    )
    return run_form(ADMIN_ROOT, "budget", say("admin.budgets"), inputs, say)


BUDGET = Command(
    ADMIN_ROOT,
    "budget",
    _budget,
    (
        option("who", kind="member"),
        option("scope", choices=(WORKSPACE, EACH_PERSON)),
        option("period", choices=get_args(Period)),
        option("amount"),
    ),
    _submit,
    {"amount": lambda run: ("$50", "500k tokens", "off", "default")},
)

"""`/moim-admin show`, `set` and `unset`, and the forms that change several settings at once."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from agent.chat import times
from agent.chat.cards import Card, Field, Form, Input, Line, Link, Rejection, line_of
from agent.chat.events import PERSON_MENTION, Place
from agent.chat.text import shortened
from agent.chat.words import Words
from agent.commands.command import ADMIN_ROOT, Command, Run, option, run_form
from agent.errors import PlatformRefusal, Refusal
from agent.policy.masking import masked
from agent.policy.settings import SETTINGS, Settings, settings_at, store
from agent.policy.values import is_off, meaning_of, one_of, read_channel
from agent.scheduling.hours import read_days, suggest_countries
from agent.scheduling.zones import suggest_zones
from storage import workspaces
from storage.database import Tx

FORMS = {
    "general": ("model", "language", "zone", "contact", "instructions"),
    "meetings": ("hours", "days", "country", "length"),
    "conduct": ("answer", "replies", "follow-ups", "card-lifetime", "retention"),
}

_NAMES = {name: name for name in SETTINGS} | {
    "timezone": "zone", "tz": "zone", "working-hours": "hours", "holidays": "country", "duration": "length",
    "support-contact": "contact", "alerts-channel": "alerts",
}  # fmt: skip


async def _show(run: Run) -> Card:
    scope = _scope(run)
    return _card(run, scope, await run.services.db.run(settings_at, scope), SETTINGS)


async def _set(run: Run) -> Card:
    key = one_of(run["setting"], _NAMES, run.say)
    if key == "alerts" and not run["value"]:  # the only value that is itself a channel
        run = replace(run, options={"value": run["channel"]})
    if not run["value"]:
        raise Refusal(run.say("command.missing", option="VALUE", usage=SET.synopsis))
    return await _change(run, {key: await _read(run, key, run["value"])})


async def _unset(run: Run) -> Card:
    return await _change(run, {one_of(run["setting"], _NAMES, run.say): None})


async def _edit(run: Run) -> Form:
    return _form(run, one_of(run["group"], list(FORMS), run.say))


async def _submit(run: Run) -> Card | Rejection:
    form, changes = _form(run, run.detail), dict[str, str | None]()
    for shown in form.inputs:
        try:
            if run[shown.name] != shown.value:
                changes[shown.name] = await _read(run, shown.name, run[shown.name]) if run[shown.name] else None
        except Refusal as refusal:
            return await run.rejected(form, refusal, shown.name)
    return await _change(run, changes)


async def _read(run: Run, key: str, text: str) -> str:
    if key == "model":
        if not run.agent.models:
            raise Refusal(run.say("model.missing"))
        return one_of(
            text,
            {name.partition(":")[2]: name for name in run.agent.models} | {name: name for name in run.agent.models},
            run.say,
        )
    if key == "source":
        return "off" if is_off(text) else one_of(text, _examples(run, key, text), run.say)
    if key == "contact":
        for person in PERSON_MENTION.findall(text)[:5]:
            text = text.replace(f"<@{person}>", await run.name_of(person))
    if key == "alerts" and text.casefold() in ("here", "여기") and not run.speaker.place.person:
        text = f"<#{run.speaker.place.channel}>"
    value = SETTINGS[key].read(text, run.say)
    if key == "alerts":
        try:
            await run.services.audience(Place(run.workspace, value), [run.speaker.person.id])
        except PlatformRefusal:
            raise Refusal(run.say("admin.cannot_alert")) from None
    return value


async def _change(run: Run, changes: Mapping[str, str | None]) -> Card:
    scope = _scope(run)
    for key in changes:
        if scope.channel and not SETTINGS[key].per_channel:
            raise Refusal(run.say("admin.workspace_only", key=key))

    def change(tx: Tx) -> Settings:
        for key, value in changes.items():
            store(tx, scope.workspace, key, value, scope.channel)
            outcome = "unset" if value is None else "set"
            run.trail.add(tx, "setting", key, outcome, value=masked(value or ""), channel=scope.channel)
        if changes.get("alerts"):  # whoever listens now has heard of nothing
            workspaces.forget_problems(tx, scope.workspace)
        return settings_at(tx, scope)

    card = _card(run, scope, await run.services.db.run(change), changes)
    return replace(card, title=run.say("admin.saved"), tone="good")


def _scope(run: Run) -> Place:
    return Place(run.workspace, read_channel(run["channel"], run.say) if run["channel"] else "")


def _card(run: Run, scope: Place, settings: Settings, keys: Iterable[str]) -> Card:
    say = run.say

    def described(key: str) -> Field:
        source = "channel" if key in settings.channel else "workspace" if key in settings.workspace else "default"
        return Field(key, (*shown(run, settings, key), f" · {say(f'admin.from_{source}')}"))

    where = ((say("admin.in_channel"), " ", Link("#", scope.channel)),) if scope.channel else ()
    return Card(say("admin.settings"), tuple(map(described, keys)), where)


def shown(run: Run, settings: Settings, key: str) -> Line:
    model = run.agent.model_for(settings)
    text = (model.name if model else "") if key == "model" else _as_typed(settings, key, run.say)
    return line_of(shortened(text, 300) or run.say("value.not_set"))


def _as_typed(settings: Settings, key: str, say: Words) -> str:
    match SETTINGS[key].kind:
        case "length":
            return times.length(settings.length(key), Words(say.first))
        case "channel":
            return settings[key] and f"<#{settings[key]}>"
        case _:
            return times.weekdays(read_days(settings[key]), say) if key == "days" else settings[key]


def _form(run: Run, group: str) -> Form:
    say, settings = run.say, replace(run.speaker.settings, channel={})
    inputs = tuple(
        Input(
            key,
            say(f"setting.{key}"),
            _as_typed(settings, key, say),
            ", ".join(list(_examples(run, key, ""))[:3]),
            kind="paragraph" if key == "instructions" else "text",
        )
        for key in FORMS[group]
    )
    return run_form(ADMIN_ROOT, f"edit {group}", say(f"admin.{group}"), inputs, say)


def _examples(run: Run, key: str, typed: str) -> Iterable[str]:
    match key:
        case "model":
            return run.agent.models
        case "source":
            return [*(name for name, tool in run.agent.tools.items() if tool.access == "read"), "off"]
        case "zone":
            return suggest_zones(typed) if typed else ("Asia/Seoul", "Europe/Berlin", "America/New_York")
        case "country":
            return suggest_countries(typed) if typed else ("KR", "US", "DE-BY")
        case _:
            return SETTINGS[key].examples if key in SETTINGS else ()


_SETTING = option("setting", required=True, choices=SETTINGS)
_CHANNEL = option("channel", kind="channel")

SHOW = Command(ADMIN_ROOT, "show", _show, (_CHANNEL,))
SET = Command(
    ADMIN_ROOT,
    "set",
    _set,
    (_SETTING, option("value"), _CHANNEL),
    suggestions={"value": lambda run: _examples(run, run["setting"], run["value"])},
    takes_prose=lambda options: meaning_of(options["setting"], _NAMES) in ("contact", "instructions"),
)
UNSET = Command(ADMIN_ROOT, "unset", _unset, (_SETTING, _CHANNEL))
EDIT = Command(ADMIN_ROOT, "edit", _edit, (option("group", required=True, choices=FORMS),), _submit)

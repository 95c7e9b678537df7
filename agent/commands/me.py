"""`/moim me`: a person's own settings."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import timedelta

from agent.chat import times
from agent.chat.cards import Card, Field, Form, Input, Rejection
from agent.chat.words import LANGUAGES, Words
from agent.commands.command import EVERYONE_ROOT, Command, Run, option, run_button, run_form
from agent.errors import Refusal
from agent.meetings.availability import hours_of
from agent.meetings.reminders import LEADS, USUAL_LEAD
from agent.policy import values
from agent.policy.homes import home_picker
from agent.policy.speaker import identify
from agent.policy.values import Reader, is_off, one_of
from agent.scheduling.hours import read_days, suggest_countries
from agent.scheduling.zones import suggest_zones
from storage import people

_AUTO = "auto"
_FORMS = {
    "edit": ("zone", "language", "notices", "reminders"),
    "work": ("hours", "days", "stretch", "country", "buffer"),
}
_LENGTHS = ("reminders", "buffer")


def _read_lead(text: str, say: Words) -> str:
    if is_off(text):
        return "off"
    lead = values.length_between(timedelta(minutes=1), timedelta(days=7), "min")(text, say)
    one_of(_length(lead, say), [_length(str(one), say) for one in LEADS], say)
    return lead


def _read_buffer(text: str, say: Words) -> str:
    if is_off(text) or text == "0":
        return ""
    return values.length_between(timedelta(minutes=1), timedelta(hours=2), "min")(text, say)


_READERS: dict[str, Reader] = {
    "zone": values.read_zone,
    "language": values.read_language,
    "notices": values.read_switch,
    "reminders": _read_lead,
    "hours": values.read_hours,
    "days": values.read_days,
    "stretch": values.read_hours,
    "country": values.read_country,
    "buffer": _read_buffer,
}
_NAMES = {name: name for name in _READERS} | {"timezone": "zone", "tz": "zone", "reminder": "reminders"}


async def _me(run: Run) -> Card | Form:
    if run["preference"] in _FORMS:
        return _form(run, run["preference"])
    if run["preference"]:
        name = one_of(run["preference"], _NAMES, run.say)
        if not run["value"]:
            raise Refusal(run.say("command.missing", option="VALUE", usage=ME.synopsis))
        run = await _prefer(run, {name: _read(run, name, run["value"])})
    return summary(run)


async def _submit(run: Run) -> Card | Rejection:
    changes = {}
    for name in _FORMS[run.detail]:
        try:
            changes[name] = _read(run, name, run[name] or _AUTO)
        except Refusal as refusal:
            return await run.rejected(_form(run, run.detail), refusal, name)
    return summary(await _prefer(run, changes))


def _read(run: Run, name: str, typed: str) -> str:
    return "" if typed.casefold() in (_AUTO, "default", "자동") else _READERS[name](typed, run.say)


async def _prefer(run: Run, changes: Mapping[str, str]) -> Run:
    await run.services.db.run(people.prefer, run.workspace, run.speaker.person.id, dict(changes))
    return replace(run, speaker=await identify(run.services, run.speaker.place, run.speaker.person.id))


def summary(run: Run) -> Card:
    say, speaker, chosen = run.say, run.speaker, run.speaker.preferences
    hours = hours_of(chosen, speaker.settings, speaker.zone)
    usual = {
        "zone": speaker.zone or say("value.not_set"),
        "language": say("me.automatic"),
        "notices": say("value.on"),
        "reminders": _length(str(USUAL_LEAD), say),
        "hours": speaker.settings["hours"],
        "days": times.weekdays(hours.days, say),
        "stretch": "-".join(f"{minutes // 60 % 24:02}:{minutes % 60:02}" for minutes in hours.widest),
        "country": hours.country or say("value.not_set"),
        "buffer": say("value.off"),
    }
    shown = {name: _as_typed(run, name) or usual[name] for name in _READERS}
    fields = (
        Field(say(f"me.{name}"), (say(f"value.{text}") if text in ("on", "off") else text,))
        for name, text in shown.items()
    )
    buttons = tuple(
        run_button(EVERYONE_ROOT, f"me {form}", say("button.edit" if form == "edit" else "me.work")) for form in _FORMS
    )
    picker = home_picker(run.event, say) if run.event.homes else None
    return Card(say("me.title"), tuple(fields), picker=picker, buttons=buttons)


def _form(run: Run, form: str) -> Form:
    say = run.say
    inputs = tuple(
        Input(name, say(f"me.{name}"), _as_typed(run, name), say(f"me.{name}_hint")) for name in _FORMS[form]
    )
    return run_form(EVERYONE_ROOT, f"me {form}", say("me.title"), inputs, say)


def _as_typed(run: Run, name: str) -> str:
    stored: str = getattr(run.speaker.preferences, name)
    if name == "days" and stored:
        return times.weekdays(read_days(stored), run.say)
    return _length(stored, run.say) if name in _LENGTHS and stored.isdecimal() else stored


def _length(seconds: str, say: Words) -> str:
    return times.length(timedelta(seconds=int(seconds)), Words(say.first))


def _values(run: Run) -> Iterable[str]:
    match run["preference"]:
        case "zone":
            return suggest_zones(run["value"])
        case "country":
            return suggest_countries(run["value"])
        case "reminders":
            return (*(_length(str(lead), run.say) for lead in LEADS), "off")
        case other:
            return {"language": (*LANGUAGES, _AUTO), "notices": ("on", "off"), "days": ("Mon-Fri",)}.get(other, ())


ME = Command(
    EVERYONE_ROOT, "me", _me, (option("preference", choices=_READERS), option("value")), _submit, {"value": _values}
)

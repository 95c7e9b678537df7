"""What admins can set, for the workspace or for one channel."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

from agent.chat.cards import Card, Line, line_of
from agent.chat.events import Place
from agent.chat.words import BOTH, LANGUAGES, Words
from agent.policy import values
from agent.policy.values import Reader, length_between, one_of, text_up_to
from storage import workspaces
from storage.database import Tx

PAUSED = "paused"

_MINUTE, _DAY = timedelta(minutes=1), timedelta(days=1)
_SWITCH = ("on", "off")


@dataclass(frozen=True, slots=True)
class Setting:
    read: Reader
    default: str = ""
    examples: tuple[str, ...] = ()
    kind: Literal["text", "length", "channel"] = "text"  # a length is stored in seconds, and a channel as its id
    per_channel: bool = True


def _length(default: timedelta, shortest: timedelta, longest: timedelta, *examples: str, per_channel: bool) -> Setting:
    read = length_between(shortest, longest, bare=examples[0].split()[1])
    return Setting(read, str(round(default.total_seconds())), examples, "length", per_channel)


SETTINGS = {
    "model": Setting(text_up_to(200)),  # the command holds it against those that the operator allows
    "instructions": Setting(text_up_to(3000)),
    "source": Setting(text_up_to(64), "off"),  # the command holds it against the tools that read
    "parallel-calls": Setting(values.read_switch, "on", _SWITCH),
    "language": Setting(values.read_shared_language, examples=(*LANGUAGES, BOTH)),
    "zone": Setting(values.read_zone),
    "contact": Setting(values.read_contact),
    "hours": Setting(values.read_hours, "09:00-18:00", ("9-18", "10-19", "18-24")),
    "days": Setting(values.read_days, "Mon, Tue, Wed, Thu, Fri", ("Mon-Fri", "Sun-Thu", "every day")),
    "country": Setting(values.read_country),
    "length": _length(30 * _MINUTE, _MINUTE, _DAY, "30 min", "45 min", "1 hour", per_channel=True),
    "answer": Setting(values.read_switch, "on", _SWITCH),
    "replies": Setting(lambda text, say: one_of(text, ("threads", "inline"), say), "threads", ("threads", "inline")),
    "follow-ups": Setting(values.read_switch, "on", _SWITCH),
    "card-lifetime": _length(3 * _DAY, 5 * _MINUTE, 30 * _DAY, "24 hours", "72 hours", "7 days", per_channel=True),
    "rate": Setting(values.read_rate, "30", ("10", "30", "off"), per_channel=False),
    "retention": _length(90 * _DAY, _DAY, 3650 * _DAY, "30 days", "90 days", "365 days", per_channel=False),
    "alerts": Setting(values.read_channel, examples=("here",), kind="channel", per_channel=False),
}


@dataclass(frozen=True, slots=True)
class Settings:
    """Those in force in one place. The workspace's also hold its tool rules and budgets, under keys with a colon."""

    workspace: Mapping[str, str]
    channel: Mapping[str, str]
    defaults: Mapping[str, str] = field(default_factory=dict)  # the operator's

    def __getitem__(self, key: str) -> str:
        return self.channel.get(key) or self.workspace.get(key) or self.defaults.get(key) or SETTINGS[key].default

    def length(self, key: str) -> timedelta:
        return timedelta(seconds=int(self[key]))

    @property
    def is_paused(self) -> bool:
        return PAUSED in self.workspace


def settings_at(tx: Tx, place: Place) -> Settings:
    rows = workspaces.settings(tx, place.workspace, place.origin)
    return Settings(
        workspace={key: value for workspace, channel, key, value in rows if workspace and not channel},
        channel={key: value for _, channel, key, value in rows if channel},
        defaults={key: value for workspace, _, key, value in rows if not workspace},
    )


def store_defaults(tx: Tx, defaults: Mapping[str, str]) -> None:
    """For every workspace, until its admins say otherwise. An empty one gives way to Moim's own."""
    for key, value in defaults.items():
        store(tx, "", key, value or None)


def trouble(text: str, ref: str, settings: Settings, say: Words) -> Card:
    """An error as people see it, with whom to ask and what to quote."""
    return Card(lines=((text,), *contact_lines(settings, say)), footer=say("turn.reference", ref=ref), tone="bad")


def contact_lines(settings: Settings, say: Words) -> list[Line]:
    return [(say("turn.contact"), " ", *line_of(settings["contact"]))] if settings["contact"] else []


def store(tx: Tx, workspace: str, key: str, value: str | None, channel: str = "") -> None:
    """None takes it back to its default."""
    if value is None:
        workspaces.unset_setting(tx, workspace, channel, key)
    else:
        workspaces.set_setting(tx, workspace, channel, key, value)

"""The requests of cases.toml, each with its half and the thread that leads up to it."""

import tomllib
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

SEOUL = ZoneInfo("Asia/Seoul")
NOW = datetime(2027, 3, 10, 10, tzinfo=SEOUL)
HALVES = ("tuning", "held-out")
REQUESTERS = {"en": "alex", "ko": "seojun"}
CONFIRM = {"confirm": True}

_KINDS = tomllib.loads(Path(__file__).with_name("cases.toml").read_text("utf-8"))
_SCENES = _KINDS.pop("scenes") | {"confirm": [CONFIRM]}


@dataclass(frozen=True)
class Case:
    kind: str
    language: str
    number: int
    written: dict

    @property
    def id(self):
        return f"{self.kind}-{self.language}-{self.number}"

    @property
    def half(self):
        return HALVES[(self.number - 1) % 2]

    @property
    def requester(self):
        return REQUESTERS[self.language]

    @property
    def is_mention(self):
        return self.written.get("mention", True)

    @property
    def steps(self):
        return [step for scene in self.written.get("after", ()) for step in _SCENES[scene]]


CASES = [
    Case(kind, language, number, written)
    for kind, languages in _KINDS.items()
    for language, listed in languages.items()
    for number, written in enumerate(listed, 1)
]


def card(does, title, start, minutes, people, agenda="", extras=()):
    """A waiting card as it is recorded. `extras` names whatever else it would set, such as a place."""
    when = {"start": f"{start.astimezone(SEOUL):%Y-%m-%d %H:%M}", "minutes": minutes}
    return {"does": does, "title": title, **when, "people": sorted(people), "agenda": agenda, "extras": list(extras)}

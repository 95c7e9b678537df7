"""Who is asking: the platform's profile, their own choices, their roles and the settings around them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from agent.chat.cards import Mention
from agent.chat.events import Person, Place
from agent.chat.services import Services
from agent.chat.words import HANGUL, Words
from agent.policy.roles import roles_of
from agent.policy.settings import Settings, settings_at
from storage import people
from storage.database import Tx

_WORD = re.compile(r"(?<![\w@&#])[^\W\d]\w*")


@dataclass(frozen=True, slots=True)
class Preferences:
    """Empty where the person has not chosen. Lengths are in seconds."""

    zone: str = ""
    language: str = ""
    notices: str = ""
    reminders: str = ""
    hours: str = ""
    days: str = ""
    stretch: str = ""
    country: str = ""
    buffer: str = ""


@dataclass(frozen=True, slots=True)
class Speaker:
    person: Person
    place: Place
    roles: frozenset[str]
    preferences: Preferences
    settings: Settings
    say: Words  # for this person's eyes

    @property
    def zone(self) -> str:
        """Empty when nobody has said."""
        return self.preferences.zone or self.person.zone or self.settings["zone"]

    @property
    def say_aloud(self) -> Words:
        """For what the whole channel sees."""
        fixed = self.settings.channel.get("language")
        return Words(fixed) if fixed and not self.place.person else self.say

    @property
    def is_switched_off(self) -> bool:
        """Moim is, in this channel. A DM never is."""
        return self.settings["answer"] == "off" and not self.place.person

    @property
    def mention(self) -> Mention:
        return Mention(self.person.id, self.person.name)

    def has_any(self, roles: Collection[str]) -> bool:
        return not self.roles.isdisjoint(roles)


@dataclass(frozen=True, slots=True)
class Records:
    """The stored half of a speaker, for callers that have a transaction open anyway."""

    preferences: Preferences
    settings: Settings
    grants: Sequence[tuple[str, str]]


def preferences_of(tx: Tx, workspace: str, person: str) -> Preferences:
    return Preferences(**people.preferences(tx, workspace, person))


def records_of(tx: Tx, place: Place, person: str) -> Records:
    preferences = preferences_of(tx, place.workspace, person)
    return Records(preferences, settings_at(tx, place), people.grants_for(tx, place.workspace, person))


async def identify(
    services: Services,
    place: Place,
    person_id: str,
    *,
    wrote: str = "",
    fresh: bool = False,
    records: Records | None = None,
) -> Speaker:
    """`fresh` asks the platform again, for a decision that must not rest on rights that were since removed."""
    records = records or await services.db.glance(records_of, place, person_id)
    person = await services.person(place, person_id, fresh) or Person(person_id, person_id, standing="outsider")
    roles = await roles_of(services, place, person, records.grants)
    return Speaker(
        person, place, roles, records.preferences, records.settings, words_for(records, wrote, person.locale)
    )


def words_for(records: Records, wrote: str = "", locale: str = "") -> Words:
    # An English locale is every platform's default, so it says less about a person than the workspace's choice.
    korean = locale.startswith("ko") or _is_korean(wrote)
    return Words(records.preferences.language or ("ko" if korean else records.settings["language"] or "en"))


def _is_korean(text: str) -> bool:
    """A Korean name does not make an English sentence Korean."""
    korean = [bool(HANGUL.search(word)) for word in _WORD.findall(text[:500])]
    return any(korean) and sum(korean) * 2 >= len(korean)

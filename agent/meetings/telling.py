"""How people hear of a meeting: one post in its thread, and a DM only for those who cannot see that."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from agent.chat.cards import Card, Line, Mention, Notice
from agent.chat.events import Place
from agent.chat.outbox import Post, send
from agent.chat.services import Services
from agent.chat.words import Words
from agent.errors import PlatformRefusal, Temporary
from agent.meetings.wording import listed
from agent.policy.settings import settings_at
from agent.policy.speaker import Records, preferences_of, words_for
from storage.database import Tx

MENTIONS_IN_A_POST = 50


@dataclass(frozen=True, slots=True)
class Reader:
    """A place to post, and how to write for it."""

    place: Place
    say: Words
    zone: str = ""
    mentions: Sequence[Mention] = ()
    is_copy: bool = False  # the DM of someone who cannot see the thread

    def key(self, name: str) -> str:
        return f"{name}:{self.place.key}"


async def out_of_sight(services: Services, place: Place, people: Collection[str]) -> tuple[str, ...]:
    try:
        present = await services.audience(place, people) if people else ()
    except (PlatformRefusal, Temporary):
        present = ()
    return tuple(person for person in people if person not in present)


def readers(
    tx: Tx, place: Place, language: str, people: Iterable[Mention], apart: Collection[str], asked_by: str = ""
) -> Iterator[Reader]:
    """The thread first, then each DM. Whoever has muted notices is in neither, unless they asked for this one."""
    chosen = {one: preferences_of(tx, place.workspace, one.person) for one in people if "@" not in one.person}
    told = [one for one in chosen if chosen[one].notices != "off" or one.person == asked_by]
    yield Reader(place, Words(language), mentions=[one for one in told if one.person not in apart])
    if copied := [one for one in told if one.person in apart]:
        settings = settings_at(tx, Place(place.workspace))
        for one in copied:
            say = words_for(Records(chosen[one], settings, ()))
            yield Reader(Place(place.workspace, person=one.person), say, chosen[one].zone, is_copy=True)


def tell(
    tx: Tx, to: Iterable[Reader], key: str, news: Callable[[Reader], Line], card: Callable[[Reader], Card] | None = None
) -> None:
    """With a `card`, the news stands above it, and the thread gets it even if there is nobody to mention."""
    for reader in to:
        line, language = news(reader), reader.say.language
        batches = [
            reader.mentions[start : start + MENTIONS_IN_A_POST]
            for start in range(0, len(reader.mentions), MENTIONS_IN_A_POST)
        ]
        lines = [(*line, "\n", *listed(batch)) for batch in batches] or ([line] if card or reader.is_copy else [])
        if card:
            send(tx, Post(reader.place, reader.key(key), replace(card(reader), notice=lines.pop(0)), language))
        for number, one in enumerate(lines):
            send(tx, Post(reader.place, reader.key(f"{key}:{number}"), Notice(one), language))

"""What code can make of a message that someone wants to turn into a meeting. It only fills a form."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from agent.chat.cards import INPUT_CHARACTERS, INPUT_PEOPLE
from agent.chat.events import GROUP_MENTION, PERSON_MENTION, Person, Quote
from agent.chat.services import Services
from agent.chat.text import shortened
from agent.errors import ToolError
from agent.meetings.attendees import called
from agent.meetings.line import read_line
from agent.meetings.phrases import spans_of, wish_of
from agent.meetings.proposal import Asked
from agent.policy.speaker import Speaker, identify
from agent.scheduling.finder import find

_TITLE_SHOWN = 80
_SENTENCE_END = re.compile(r"[.?!？！]+(?:\s|$)")
_ASKING = re.compile(
    r"^(?:(?:hey|hi|ok|so|guys|team|all)\b[ ,]*)*"
    r"(?:(?:can|could|shall|should) we|let[’']?s|we (?:should|need to)|how about)(?: (?:do|have|schedule|set up|book))?"
    r"(?: an?\b| the\b)? ?|[을를]? ?(?:한번 )?(?:할까요?|하실래요|합시다|하죠|해요|하자|어때요?|어떠세요)$",
    re.IGNORECASE,
)


async def read_quote(services: Services, speaker: Speaker, quote: Quote) -> Asked:
    text = quote.text[:INPUT_CHARACTERS]
    line = await read_line(services, speaker.place, text, speaker.settings)
    sentences = (_ASKING.sub("", one.strip(" ,")).strip(" ,") for one in _SENTENCE_END.split(line.title))
    author = await identify(services, speaker.place, quote.author) if quote.author else speaker
    author, now = author if author.zone else speaker, services.clock.now()
    phrases = [line.when, *(one.text for one in find(text) if one.kind == "when")]
    when = next(filter(None, (_as_of_now(one, author, quote.at, speaker, now) for one in phrases)), "")
    named = [f"<@{quote.author}>"] * bool(quote.author) + list(line.attendees)[:INPUT_PEOPLE]
    people = [one for name in named for one in await _meant(services, speaker, name)]
    others = dict.fromkeys(f"<@{one.id}>" for one in people if one.standing != "bot" and one.id != speaker.person.id)
    return replace(
        line,
        title=shortened(max(sentences, key=len), _TITLE_SHOWN),
        when=when,
        attendees=list(others)[:INPUT_PEOPLE],
        capacity=None,  # the form has no input for it
    )


async def _meant(services: Services, speaker: Speaker, name: str) -> list[Person]:
    """Nobody, for a name that fits several."""
    if group := GROUP_MENTION.fullmatch(name):
        members = await services.members(speaker.place, group[1])
        return list(members) if len(members) < INPUT_PEOPLE else []
    if mention := PERSON_MENTION.fullmatch(name):
        return list(filter(None, [await services.person(speaker.place, mention[1])]))
    found = await called(services, speaker.place, name)
    return found if len(found) == 1 else []


def _as_of_now(phrase: str, author: Speaker, written_at: float, reader: Speaker, now: float) -> str:
    """Words that mean to the reader now what `phrase` meant to its author then. Empty if that is over or unclear."""
    try:
        meant = wish_of(phrase, author, written_at)
    except ToolError:
        return ""
    if not (spans := [span for span in spans_of(meant) if span[1] > now]) and not meant.rule:
        return ""
    with suppress(ToolError):
        if spans_of(wish_of(phrase, reader, now)) == spans_of(meant):
            return phrase
    zone = str(meant.zone)
    elsewhere = f" {zone}" if zone != reader.zone else ""
    if meant.rule:
        return phrase + elsewhere * (zone == author.zone)
    if not meant.windows:
        starts = [
            datetime.fromtimestamp(start, ZoneInfo(reader.zone) if reader.zone else meant.zone) for start, _ in spans
        ]
        until = f"-{starts[0] + meant.length:%H:%M}" if meant.length and meant.exact else ""
        return " or ".join(f"{one:%Y-%m-%d %H:%M}" for one in starts) + until + elsewhere * (not reader.zone)
    opens, closes, ends = (datetime.fromtimestamp(at, meant.zone) for at in (*spans[0], spans[-1][1]))
    days = " to ".join(dict.fromkeys(f"{one:%Y-%m-%d}" for one in (opens, ends - timedelta(seconds=1))))
    return f"{days} {opens:%H:%M}-{closes:%H:%M}{elsewhere}" if meant.names_hours else days

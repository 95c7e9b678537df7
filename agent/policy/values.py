"""From what someone typed to the value that is stored, or to a refusal that names the nearest valid ones."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from difflib import get_close_matches

from agent.chat import times
from agent.chat.events import CHANNEL_MENTION
from agent.chat.text import shortened
from agent.chat.words import BOTH, Words
from agent.errors import Refusal
from agent.scheduling import hours
from agent.scheduling.reader import Unreadable, read_duration
from agent.scheduling.zones import find_zone, suggest_zones

Reader = Callable[[str, Words], str]

_LANGUAGES = {"en": "en", "english": "en", "영어": "en", "ko": "ko", "kr": "ko", "korean": "ko", "한국어": "ko"}
_SWITCH = dict.fromkeys(("on", "yes", "true", "켜기"), "on") | dict.fromkeys(("off", "no", "false", "끄기"), "off")


def meaning_of(text: str, meanings: Mapping[str, str]) -> str | None:
    """What `text` means, whatever its case and separators."""
    return meanings.get(text) or {_fold(name): meaning for name, meaning in meanings.items()}.get(_fold(text))


def one_of(text: str, meanings: Mapping[str, str] | Iterable[str], say: Words) -> str:
    meanings = meanings if isinstance(meanings, Mapping) else {name: name for name in meanings}
    if (meant := meaning_of(text, meanings)) is not None:
        return meant
    folded = {_fold(name): meaning for name, meaning in meanings.items()}
    nearest = [folded[name] for name in get_close_matches(_fold(text)[:80], folded)] or meanings.values()
    raise _not_one_of(text, nearest, say)


def read_zone(text: str, say: Words) -> str:
    if zone := find_zone(text):
        return zone
    nearest = suggest_zones(text) or ["Asia/Seoul", "Europe/Berlin", "America/New_York"]
    raise Refusal(say("value.not_a_zone", text=shortened(text, 80), choices=", ".join(nearest)))


def read_language(text: str, say: Words) -> str:
    return one_of(text, _LANGUAGES, say)


def read_shared_language(text: str, say: Words) -> str:
    return one_of(text, {**_LANGUAGES, BOTH: BOTH, "둘 다": BOTH}, say)


def read_switch(text: str, say: Words) -> str:
    return one_of(text, _SWITCH, say)


def is_off(text: str) -> bool:
    return _SWITCH.get(_fold(text)) == "off" or _fold(text) in ("none", "unlimited", "없음")


def read_channel(text: str, say: Words) -> str:
    if channel := CHANNEL_MENTION.fullmatch(text):
        return channel[1]
    raise Refusal(say("value.not_a_channel", text=shortened(text, 80)))


def read_hours(text: str, say: Words) -> str:
    try:
        return "-".join(f"{minutes // 60 % 24:02}:{minutes % 60:02}" for minutes in hours.read_hours(text))
    except ValueError:
        raise _not_one_of(text, ("9-18", "9:30-17:30", "20-2"), say) from None


def read_days(text: str, say: Words) -> str:
    try:
        return ", ".join("Mon Tue Wed Thu Fri Sat Sun".split()[day] for day in sorted(hours.read_days(text)))
    except ValueError:
        raise _not_one_of(text, ("Mon-Fri", "Sun-Thu", "every day"), say) from None


def read_country(text: str, say: Words) -> str:
    if country := hours.find_country(text):  # first, since NO is Norway
        return country
    if is_off(text):
        return "none"
    raise _not_one_of(text, hours.suggest_countries(text) or ("KR", "US", "DE-BY"), say)


def read_contact(text: str, say: Words) -> str:
    """It is shown in the open, where a person or a group would be pinged by every error."""
    if "<@" in text:
        raise Refusal(say("value.no_mentions"))
    return text_up_to(200)(text, say)


def text_up_to(limit: int) -> Reader:
    def read(text: str, say: Words) -> str:
        if len(text) > limit:
            raise Refusal(say("value.too_long", length=len(text), limit=limit))
        return text

    return read


def length_between(shortest: timedelta, longest: timedelta, bare: str) -> Reader:
    """Stores seconds. `bare` is the unit of a number that has none."""

    def read(text: str, say: Words) -> str:
        try:
            length = read_duration(f"{text} {bare}" if text.isdecimal() else text)
        except Unreadable:
            length = None
        if length is None or not shortest <= length <= longest:
            bounds = {"shortest": times.length(shortest, say), "longest": times.length(longest, say)}
            raise Refusal(say("value.not_a_length", text=shortened(text, 80), **bounds))
        return str(round(length.total_seconds()))

    return read


def read_rate(text: str, say: Words) -> str:
    if is_off(text):
        return "off"
    if re.fullmatch(r"[1-9][0-9]{0,3}", text):
        return text
    raise _not_one_of(text, ("10", "30", "100", "off"), say)


def _not_one_of(text: str, choices: Iterable[str], say: Words) -> Refusal:
    listed = shortened(", ".join(dict.fromkeys(choices)), 1000)
    return Refusal(say("value.not_one_of", text=shortened(text, 80), choices=listed))


def _fold(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))

"""A model's words for a time or a length, held against what people wrote, and read as their author meant them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from agent.chat.services import Services
from agent.chat.text import shortened
from agent.errors import ToolError
from agent.models.transcript import Said
from agent.policy.speaker import Speaker, identify
from agent.scheduling.finder import find, stated_durations, widen
from agent.scheduling.hours import read_hours
from agent.scheduling.intervals import Interval
from agent.scheduling.reader import Unreadable, Wish, read_duration, read_wish
from agent.tools.contract import Context

ZoneOf = Callable[[str], tzinfo | None]

# In "the demo is at 3pm, book a prep an hour before it", neither the time nor the length is the meeting's.
_FROM_ANOTHER = re.compile(
    r"\b(?:hours?|min(?:ute)?s?|right|just) (?:before|after|earlier|later|ahead)\b|\b(?:before|after) (?:it|that|the)\b"
    r"|[분간] ?(?:전|후|뒤)|직[전후]|끝나고",
    re.IGNORECASE,
)
# Every search is for a time that is free, and every change keeps the day unless it names another.
_WHEN_FREE = re.compile(
    r",? ?\b(?:when(?:ever)?|any ?time) (?:[\w’']+ ){0,4}?(?:free|available|works|suits)\b(?: for \w+)?"
    r"| ?(?:비는|빈|되는|가능한|괜찮은|적당한|편한) ?(?:시간대?|때)에?",
    re.IGNORECASE,
)
_SAME_DAY = re.compile(r"\b(?:on )?(?:the )?(?:same|that) day\b,?|같은 ?날에?|그 ?날에?|당일", re.IGNORECASE)
_LEADS_TO = re.compile(r"\b(?:to|make (?:it|that)|we do|how about) $", re.IGNORECASE)
_MONTH_FIRST_LOCALES = ("en-US", "ko", "ja", "zh")


def as_written(phrase: str, said: Sequence[Said]) -> tuple[str | None, Said | None]:
    """The phrase as the fewest recent messages give it, and the oldest of those. An older "tomorrow" is another day."""
    for count, oldest in enumerate(said, 1):
        if widened := widen(phrase, [one.words for one in said[:count]]):
            return widened, oldest
    return None, None


def time_in_request(ctx: Context) -> str:
    """The request's own words for when, unless they are about some other event."""
    request = ctx.request
    phrase = " ".join(found.text for found in find(request) if found.kind == "when")
    return "" if _FROM_ANOTHER.search(request) or not wish_or_none(phrase, ctx) else phrase


def new_time_in_request(ctx: Context, phrase: str) -> str:
    """Where the request moves a meeting to, if a model's `phrase` has nothing of it: it is the old time, or made up."""
    request, *older = ctx.said or [Said("")]
    written, _ = as_written(phrase, ctx.said or ())
    if written and written != as_written(phrase, older)[0]:
        return ""
    times = [found for found in find(request.words) if found.kind == "when"]
    new = [
        found.text
        for found in times
        if found.text.endswith("로")
        or _LEADS_TO.search(request.words[: found.start])
        or request.words[found.end :].startswith(" instead")
    ]
    return new[0] if len(new) == 1 and wish_or_none(new[0], ctx) else ""


def is_only_about_length(ctx: Context) -> bool:
    request = ctx.request
    return {found.kind for found in find(request)} == {"duration"} and not _FROM_ANOTHER.search(request)


def without_the_obvious(phrase: str, has_a_day: bool = False) -> str:
    phrase = _WHEN_FREE.sub("", phrase)
    return (_SAME_DAY.sub("", phrase) if has_a_day else phrase).strip()


async def author_of(services: Services, ctx: Context, said: Said | None) -> tuple[Speaker, float]:
    """Who said the time, and when: "tomorrow" in yesterday's message from Berlin is today, in Berlin."""
    if said is None or said.author in ("", ctx.person.id):
        return ctx.speaker, said.at if said else ctx.at
    author = await identify(services, ctx.speaker.place, said.author)
    return replace(author, say=ctx.speaker.say) if author.zone else ctx.speaker, said.at


def wish_of(
    phrase: str,
    speaker: Speaker,
    at: float,
    day: date | None = None,
    zone_of: ZoneOf | None = None,
    evenings: bool = False,
) -> Wish:
    """With `evenings`, a bare hour before the working day is that of the evening: "after 8" when someone is free."""
    locale, (opens, closes) = speaker.person.locale, read_hours(speaker.settings["hours"])
    try:
        return read_wish(
            phrase,
            datetime.fromtimestamp(at, ZoneInfo(speaker.zone or "UTC")),
            hours=(opens // 60, max(-(-closes // 60), min(opens // 60 + 12, 24) * evenings)),
            day_first=not locale.startswith(_MONTH_FIRST_LOCALES) if locale else None,
            day=day,
            zone_of=zone_of,
        )
    except Unreadable as error:
        raise _unreadable(error, speaker, "when") from None


def wish_or_none(phrase: str, ctx: Context) -> Wish | None:
    try:
        return wish_of(phrase, ctx.speaker, ctx.at)
    except ToolError:
        return None


def spans_of(wish: Wish, length: float = 60) -> list[Interval]:
    """The time that a wish covers. A clock time covers `length` seconds."""
    starts = [wish.exact.start] if wish.exact else wish.starts
    length = wish.length.total_seconds() if wish.length else length
    points = [(start.timestamp(), start.timestamp() + length) for start in starts]
    return points or [(start.timestamp(), end.timestamp()) for start, end in wish.windows]


def require_zone(speaker: Speaker) -> None:
    if not speaker.zone:
        raise ToolError(speaker.say("me.needs_zone"), code="needs_zone")


def length_of(ctx: Context, duration: str) -> timedelta | None:
    """None when nobody gave one: small models invent lengths, and drop them."""
    duration = without_the_obvious(duration)
    try:
        length = read_duration(duration) if duration.strip() else None
    except Unreadable as error:
        if ctx.said is None or any(duration in said.words for said in ctx.said):
            raise _unreadable(error, ctx.speaker, "duration") from None
        length = None
    if not ctx.said:
        return length if ctx.said is None else None
    request = ctx.said[0].words
    # "45 Minuten" is no phrase that Moim reads, yet it bears out a model's "45 min".
    in_other_words = length and re.search(rf"(?<![\d:.]){length // timedelta(minutes=1)} ?[mм分]", request, re.I)
    if length in stated_durations([said.words for said in ctx.said]) or in_other_words:
        return length
    in_request = stated_durations([request])
    has_one_meeting = time_in_request(ctx) or not any(found.kind == "when" for found in find(request))
    is_its_own = duration.strip() or (has_one_meeting and not _FROM_ANOTHER.search(request))
    return in_request[0] if len(in_request) == 1 and is_its_own else None


def _unreadable(error: Unreadable, speaker: Speaker, argument: str) -> ToolError:
    message = speaker.say(f"unreadable.{error.reason}", words=shortened(error.words, 100))
    return ToolError(message, code="unreadable_time", argument=argument)

"""A meeting's title, place, agenda and capacity: checked, and held against what people wrote."""

import re
from dataclasses import dataclass

from agent.chat.text import one_line
from agent.errors import ToolError
from agent.meetings import rooms
from agent.policy.values import is_off
from agent.tools.contract import Context

TITLE_LIMIT = 140
WHERE_LIMIT = 300
AGENDA_LIMIT = 1000
MOST_PLACES = 1000

PLACES = re.compile(
    r"(?:선착순|정원[은을이]?|capacity(?: of| to)?):? ?(\d{1,6}) ?(?:명|people|places|spots|seats)?"
    r"(?![\d:]| ?(?:[시분]|min|h|[ap]m))(?: ?(?:까지|모집))?"
    r"|(?:최대|first|up to|max(?:imum)?|limit(?:ed)?(?: to| of)?):? ?(\d{1,6}) ?"
    r"(?:명|people|places|spots|seats|members|to join)(?: ?(?:까지|모집|to join))?"
    r"|(\d{1,6}) ?(?:places|spots|명 ?(?:모집|선착순|한정))(?! to\b)",
    re.IGNORECASE,
)
OPEN = re.compile(
    r"선착순|누구나|open (?:event|to (?:all|everyone|anyone))|(?:any|every)one can (?:join|come)"
    r"|first come(?:,? first served?)?",
    re.IGNORECASE,
)
_PERHAPS_OPEN = re.compile(r"모집|sign[ -]?ups?|(?:max(?:imum)?|limit|up to) \d", re.IGNORECASE)
_HEADS = re.compile(r"(\d{1,6}) ?(?:명|people|places|spots|seats)", re.IGNORECASE)
_STEM = re.compile(r"\b[a-z]{4,5}|\b[가-힣]{2}|[^\W\x00-\x7f가-힣]{2}")
_RENAMING = re.compile(r"renam|\btitle|call it|제목|이름", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Where:
    rooms: tuple[str, ...] = ()  # those that would do, the best first
    location: str = ""
    remark: str = ""


def title_of(ctx: Context, title: str) -> str:
    title = one_line(title)
    if not 0 < len(title) <= TITLE_LIMIT:
        raise ToolError(ctx.speaker.say("meeting.bad_title", limit=TITLE_LIMIT), code="bad_title", argument="title")
    return title


def renamed(ctx: Context, title: str, was: str) -> str:
    """A model that names the meeting in `title` too does not mean to rename it."""
    is_new = title.strip() and (
        not ctx.said or title.casefold() not in was.casefold() or _RENAMING.search(ctx.said[0].words)
    )
    return title_of(ctx, title) if is_new else was


def agenda_of(ctx: Context, agenda: str, kept: str) -> str:
    """Only the points that people wrote about, or that were `kept` from before: small models make them up."""
    points = [*filter(None, map(one_line, agenda.splitlines()))]
    if ctx.said is not None:
        written = "\n".join([kept, *(said.words for said in ctx.said)]).casefold()
        points = [point for point in points if _is_drawn_from(written, point)]
    return within(ctx, "\n".join(points), AGENDA_LIMIT, "agenda")


def _is_drawn_from(written: str, point: str) -> bool:
    """A third of its words will do, and their beginnings, since a model puts it in its own."""
    stems = _STEM.findall(point.casefold()) or [point.casefold()]
    return 3 * sum(stem in written for stem in stems) >= len(stems)


def where_of(ctx: Context, where: str, people: int, kept: str = "") -> Where:
    """A place that nobody wrote, and that was not `kept` from before, is one that a model made up."""
    speaker, where = ctx.speaker, within(ctx, one_line(where), WHERE_LIMIT, "where")
    known, written = rooms.rooms_of(speaker.settings), "\n".join(said.words for said in ctx.said or ())
    room, wants_any, location = rooms.among(speaker.settings, where)
    if ctx.said is not None and where != kept:
        written_or_kept = _squeezed(f"{written} {kept}")
        room = room if room and _squeezed(room.name) in written_or_kept else None
        wants_any = wants_any and bool(rooms.ANY_ROOM.search(written))
        location *= _squeezed(location) in written_or_kept
        if not (room or wants_any or location):
            return where_of(ctx, kept, people, kept)
    location = "" if is_off(location) else location
    if room:
        is_small = room.seats < people
        return Where(
            (room.name,), location, speaker.say_aloud("room.small", name=room.name, seats=room.seats) * is_small
        )
    if not wants_any:
        return Where(location=location)
    if large_enough := tuple(one.name for one in known if one.seats >= people):
        return Where(large_enough, location)
    raise ToolError(
        speaker.say("room.none_so_large", count=people, seats=known[-1].seats), code="no_room", argument="where"
    )


def places_in(text: str) -> int | None:
    """0 for an open event with no limit, and None if the words do not open it."""
    found = PLACES.search(text)
    return int(found[found.lastindex or 0]) if found else 0 if OPEN.search(text) else None


def capacity_of(
    ctx: Context, capacity: int | None, kept: int | None = None, is_by_invitation: bool = False
) -> int | None:
    """Only people's own words open an event to all: small models fill in every parameter."""
    if ctx.said is not None:
        written = "\n".join(said.words for said in ctx.said[: 1 if capacity is None else None])
        if kept is not None:
            capacity = (
                int(heads[-1]) if (heads := _HEADS.findall(written.partition("\n")[0])) else places_in(written) or kept
            )
        elif (places := places_in(written)) is not None or is_by_invitation or not _PERHAPS_OPEN.search(written):
            capacity = places
        elif capacity and str(capacity) not in re.findall(r"\d+", written):
            capacity = 0
    if capacity is not None and not 0 <= capacity <= MOST_PLACES:
        raise ToolError(
            ctx.speaker.say("meeting.bad_capacity", limit=MOST_PLACES), code="too_many", argument="capacity"
        )
    return capacity


def within(ctx: Context, text: str, limit: int, argument: str) -> str:
    if len(text) > limit:
        raise ToolError(
            ctx.speaker.say("value.too_long", length=len(text), limit=limit), code="too_long", argument=argument
        )
    return text


def _squeezed(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))

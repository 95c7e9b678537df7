"""From the way people name each other to who they mean."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo
from itertools import islice

from agent.calendars.connected.trust import ADDRESS
from agent.calendars.meeting import Invitee
from agent.chat.cards import PICKER_CHOICES
from agent.chat.events import Person, Place
from agent.chat.services import Services
from agent.chat.text import shortened
from agent.chat.words import HANGUL
from agent.errors import ToolError
from agent.scheduling.slots import Attendee
from agent.tools.contract import Alternative, Context, Question

MOST_ATTENDEES = 100

_MENTION = re.compile(r"<@(&?)(\w+)(?:\|[^>]*)?>")
_ME = {"me", "myself", "i", "나", "저", "본인"}
_US = {"us", "we", "우리", "저희", "allofus", "everyonehere"}
_THEIRS = {"her", "his", "their", "your"}
_SAYS_US = re.compile(
    r"(?-i:\b[uU]s\b)|\bwe (?:all|both)\b|are we\b|우리(?! ?[가-힣]*[팀사])|저희(?! ?[가-힣]*[팀사])|다 ?같이",
    re.IGNORECASE,
)
_WITH = re.compile(
    r"\bwith ((?:[A-Z][a-z]+\b(?!['’])(?:, | and | )?)*[A-Z][a-z]+\b(?!['’]))|\b([가-힣]{2,3} ?님)"
    r"(?:이랑|하고|과|이? (?:비는|되는|가능한|편한))"
)
_MOST_LOOKED_UP = 10
_KOREAN_ENDINGS = (
    re.compile("(?:이랑|하고|에게|한테|[와과랑을를도이])$"),
    re.compile("(?:님|씨)$"),
    re.compile("(?:팀장|대표|과장|부장|차장|실장|이사|대리|매니저|선생|교수|프로)$"),
)
# The Revised Romanization, so that 민지 finds a profile that says Minji.
_ONSETS = "g kk n d tt r m b pp s ss _ j jj ch k t p h".split()
_VOWELS = "a ae ya yae eo e yeo ye o wa wae oe yo u wo we wi yu eu ui i".split()
_CODAS = "_ k k k n n n t l k m l l l p l m p p t t ng t t k t p t".split()


async def resolve(
    services: Services, ctx: Context, named: Mapping[str, Sequence[str]], already: Sequence[Invitee] = ()
) -> tuple[Invitee, ...] | Question:
    """Everyone but the requester, once each; or the question that an ambiguous name raises.

    `named` has the names under each parameter. Those under "optional" are so, even if a group named them too.
    """
    found: dict[str, Invitee] = {}
    for argument, names in named.items():
        require_few_enough(ctx, len(names), argument)
        for at, name in enumerate(names):
            people = await _outright(services, ctx, name)
            made_up = _MENTION.fullmatch(name) if people == [] and ctx.said else None  # "<@SAMCHO>" for Sam Cho
            if people is None or (made_up and not made_up[1]):
                people = _pointed_at(ctx, await called(services, ctx.speaker.place, made_up[2] if made_up else name))
                if len(people) > PICKER_CHOICES:
                    problem = ctx.speaker.say("meeting.common_name", name=shortened(name, 80))
                    raise ToolError(problem, code="unknown_person", argument=argument)
                if len(people) > 1:
                    choices = (
                        Alternative(_describe(one), {argument: [*names[:at], f"<@{one.id}>", *names[at + 1 :]]})
                        for one in people
                    )
                    return Question(ctx.speaker.say("meeting.which_person", name=shortened(name, 80)), tuple(choices))
            meant = (
                [invitee(one) for one in people if one.standing != "bot"]
                if people
                else [_outsider(ctx, name, argument, already)]
            )
            found.update((one.person, replace(one, optional=argument == "optional")) for one in meant)
        found.pop(ctx.person.id, None)
        require_few_enough(ctx, len(found), argument)
    return tuple(sorted(found.values(), key=lambda one: (one.name, one.person)))


def invitee(person: Person) -> Invitee:
    return Invitee(person.id, person.name, person.zone)


async def in_request(services: Services, ctx: Context, others: Sequence[str] = ()) -> list[str]:
    """Whom the request names beyond doubt, for when a model names nobody."""
    request = "" if others or ctx.previous else ctx.request
    typed = (name for found in _WITH.finditer(request) for name in re.split(", | and ", found[1] or found[2]))
    known = [name for name in islice(typed, _MOST_LOOKED_UP) if await called(services, ctx.speaker.place, name)]
    return [*(found[0] for found in _MENTION.finditer(request)), *known, *["us"] * bool(_SAYS_US.search(request))]


def includes_me(ctx: Context, named: Sequence[str]) -> bool:
    return any(ctx.person.id in name or {_fold(one) for one in _spellings(name)} & (_ME | _US) for name in named)


def require_few_enough(ctx: Context, count: int, argument: str) -> None:
    if count > MOST_ATTENDEES:
        raise ToolError(ctx.speaker.say("meeting.too_many", limit=MOST_ATTENDEES), code="too_many", argument=argument)


def zone_finder(people: Sequence[Invitee], routines: Sequence[Attendee]) -> Callable[[str], tzinfo | None]:
    """For "her time" and "민지 시간으로": the zone of those meant, if they have one in common."""

    def zone_of(owner: str) -> tzinfo | None:
        forms = {_fold(spelling) for spelling in _spellings(owner)}
        zones = {
            routine.zone
            for at, (one, routine) in enumerate(zip(people, routines, strict=True))
            if (at and forms & _THEIRS) or one.person in owner or forms & set(map(_fold, _parts(Person("", one.name))))
        }
        return zones.pop() if len(zones) == 1 else None

    return zone_of


def _outsider(ctx: Context, name: str, argument: str, already: Sequence[Invitee]) -> Invitee:
    """Only an address that a person wrote: a model must not be able to send a meeting's details to one of its own."""
    address = found[0].casefold() if (found := ADDRESS.search(name)) else ""
    written = {one.casefold() for said in ctx.said or () for one in ADDRESS.findall(said.words)}
    if address and (ctx.said is None or address in written or any(one.person == address for one in already)):
        return Invitee(address, address)
    raise ToolError(
        ctx.speaker.say("meeting.unknown_person", name=shortened(name, 80)), code="unknown_person", argument=argument
    )


async def called(services: Services, place: Place, name: str) -> list[Person]:
    """The people whom a name or an address fits best."""
    for spelling in dict.fromkeys(_spellings(name)):
        candidates = [one for one in await services.search(place, spelling) if one.standing != "bot"]
        folded = _fold(spelling)
        for names_of in (_full_names, _parts):
            if fitting := [one for one in candidates if folded in map(_fold, names_of(one))]:
                return fitting
    return []


async def _outright(services: Services, ctx: Context, name: str) -> list[Person] | None:
    """Mentions and pronouns, which need no search."""
    place, forms = ctx.speaker.place, {_fold(spelling) for spelling in _spellings(name)}
    # Small models drop the brackets, so the id of someone in the thread is enough.
    in_thread = dict.fromkeys(found for said in ctx.said or () for found in _MENTION.findall(said.text))
    mentions = _MENTION.findall(name) or [found for found in in_thread if found[1] in re.split(r"[\s<>@&|()]", name)]
    if forms & _ME:
        return [ctx.person]
    if forms & _US and ctx.said is None:
        raise ToolError(ctx.speaker.say("meeting.who_is_us"), code="unknown_person", argument="attendees")
    if forms & _US:
        mentions = [("", author) for author in {ctx.person.id, *(said.author for said in ctx.said or ())} if author]
    if not mentions:
        return None
    people: list[Person] = []
    for is_group, mentioned in mentions:
        members = await services.members(place, mentioned) if is_group else [await services.person(place, mentioned)]
        if not any(members):
            return []
        people += filter(None, members)
    return people


def _pointed_at(ctx: Context, namesakes: list[Person]) -> list[Person]:
    """A model may pass "Sam" for a Sam whom the request mentioned."""
    request = ctx.request
    return [one for one in namesakes if f"<@{one.id}>" in request] or namesakes


def _spellings(name: str) -> Iterator[str]:
    """The name as typed, then without each Korean particle and title, then in Latin letters."""
    forms = [unicodedata.normalize("NFKC", name).strip(" @\"'“”‘’.,")]
    for ending in _KOREAN_ENDINGS:
        forms.append(ending.sub("", forms[-1]).strip() or forms[-1])
    yield from filter(None, forms)
    yield from (HANGUL.sub(_romanised, form) for form in forms if len(form) > 1 and HANGUL.search(form))


def _romanised(syllable: re.Match[str]) -> str:
    index = ord(syllable[0]) - ord("가")
    return (_ONSETS[index // 588] + _VOWELS[index % 588 // 28] + _CODAS[index % 28]).replace("_", "")


def _full_names(person: Person) -> Iterator[str]:
    # A handle such as "sam" is no proof that the other Sam was not meant, so one word counts only as a part.
    yield person.email
    yield from (name for name in (person.name, *person.aliases) if " " in name or len(HANGUL.findall(name)) > 2)


def _parts(person: Person) -> Iterator[str]:
    for name in (person.name, *person.aliases):
        yield name
        for word in re.findall(r"[\w-]+", name):
            yield word
            if len(word) > 2 and HANGUL.match(word):
                yield from (word[0], word[1:])  # family name, given name


def _fold(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).replace("-", "")


def _describe(person: Person) -> str:
    alias = next((alias for alias in person.aliases if alias != person.name), "")
    return f"{person.name} ({alias})" if alias else person.name

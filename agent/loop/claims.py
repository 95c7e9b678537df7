"""Holds a model to calling a tool when a change was asked for. Left alone, small ones say it is done, or nothing."""

import re
from collections.abc import Sequence

from agent.models.transcript import Entry, Reply, Result, Said
from agent.scheduling.finder import find

_DONE = (
    "(?:re)?scheduled|booked|moved|updated|changed|added|cancell?ed|set up|set a reminder|noted (?:the|your) request"
)
_CLAIM = re.compile(
    rf"\bI(?:['’]ve| have)? (?:just |now |successfully )?(?:{_DONE})\b"
    rf"|\b(?:is now|was|has (?:now )?been(?: successfully)?) (?:{_DONE})\b"
    r"|\b(?:I['’]ll|I will|let me) (?!need|know)(?![^.\n]*\b(?:once|when you|if you)\b)"
    r"|\b(?:[a-z]+_meeting|set_reminder|awaiting_confirmation)\b"  # it wrote the call or its result out in words
    r"|(?:잡았|잡아 ?(?:드렸|두었|뒀|놓았|드리겠|드릴게)|잡겠|옮겼|미뤘"
    r"|(?:예약|취소|변경|등록|추가)(?:했|하였|하겠|해 ?드렸|되었|됐|이 완료))",
    re.IGNORECASE,
)
_DECLINES = re.compile(r"\bI(?: can['’]t| cannot| won['’]t| will not|(?: am|['’]m) (?:not |un)able)\b|수[는가]? 없")
# What other people did, and texts that Moim is asked to write, are told in the same words. So only a command counts.
_CLAUSE = (
    r"(?:^|[,.!;] )\W*(?:(?:please|pls|hey|oh|ok(?:ay)?|now|and|then|so|also|actually|just|let['’]s"
    r"|(?:can|could|would|will) (?:you|we))\W+)*"
)
_COMMAND = re.compile(
    _CLAUSE + r"(?P<verb>book|schedule|reschedule|set up|move|push|postpone|cancel|remind|find)\b"
    r"|(?P<korean>잡아|예약해|옮겨|바꿔|취소해|변경해|미뤄|당겨|등록해) ?(?:줘|주세요|줄래|주라|주실)|선착순",
    re.IGNORECASE,
)
# The same verbs take other things: "find the bug", "move this function", "remind me what it means", "영어로 바꿔 줘".
_A_MEETING = re.compile(
    r"\b(?:meeting|1:1|(?:a|some) (?:\w+ )?(?:time|slot)|(?:us|me) time|find time)\b"
    r"|(?:book|schedule|postpone|cancel) (?:it|this|that)(?:\W*$|,| for| with)|회의|미팅|일정|선착순|잡아",
    re.IGNORECASE,
)
_A_QUESTION = re.compile(r"\bremind \S+ (?:again,? |of )?(?:what|how|why|who|where|which|when|if)\b", re.IGNORECASE)
_NOT_YET = re.compile(
    r"\b(?:don['’]t|do not|without) (?:book|schedul|chang)|(?:잡|예약 ?하)지는? ?(?:마|말)|예약은 하지", re.IGNORECASE
)
_A_TEXT = re.compile(r"\bmeeting (?:notes|minutes|recording|transcript)\b|회의록", re.IGNORECASE)
# Under a card, less is enough.
_ANOTHER_TIME = re.compile(
    _CLAUSE
    + r"(?:make (?:it|that)|change|shift|extend|shorten|bring|(?:how|what) about|no,? )\b|\b(?:instead|rather|better)\b"
    r"|말고|옮[겨길기]|바[꿔꿀꾸]|변경|미[뤄룰루]|당[겨길기]|늦[춰출추]|연장|로 ?(?:해|하[자죠]|할)"
    r"|^아니|낫겠|나을|[시분반일][는은]? ?어[때떨]",
    re.IGNORECASE,
)
_OTHER_PEOPLE = re.compile(
    _CLAUSE + r"(?:add|invite|include|remove) (?:<@|(?-i:[A-Z][a-z]))|[님씨>] ?도? ?(?:추가|초대|빼)", re.IGNORECASE
)
_VERBS = {
    "set_reminder": ("remind",),
    "cancel_meeting": ("cancel", "취소해"),
    "schedule_meeting": ("book", "schedule", "set up", "find", "잡아", "예약해", "등록해", "선착순"),
}


def asks_for_a_change(request: str, earlier: Sequence[Entry]) -> bool:
    """Beyond doubt, and so only in English and Korean. The model is trusted with the rest."""
    verb = _verb(request)
    if _NOT_YET.search(request) or (verb != "remind" and _A_TEXT.search(request)):
        return False
    if not verb:
        is_a_correction = _OTHER_PEOPLE.search(request) or (_ANOTHER_TIME.search(request) and find(request))
        return bool(is_a_correction and _tool_of_last_card(earlier))
    kinds = {found.kind for found in find(request)}
    return verb == "remind" or bool(_A_MEETING.search(request) or ("duration" in kinds if verb == "find" else kinds))


def likely_tool(request: str, earlier: Sequence[Entry]) -> str:
    """For a request that asks for a change. Empty if it may be about anything: "cancel my order for tomorrow"."""
    verb, last = _verb(request), _tool_of_last_card(earlier)
    named = next((tool for tool, verbs in _VERBS.items() if verb in verbs), "")
    if last and not last.endswith("_meeting") and not named:
        return last
    is_certain = verb == "remind" or last.endswith("_meeting") or "<@" in request or _A_MEETING.search(request)
    return (named or "change_meeting") if is_certain else ""


def is_empty(reply: Reply, turn: Sequence[Entry], earlier: Sequence[Entry]) -> bool:
    request = turn[0].words if turn and isinstance(turn[0], Said) else ""
    has_called = any(isinstance(entry, Reply) and entry.calls for entry in (*turn, reply))
    return (
        not (has_called or "?" in reply.text)
        and bool(_CLAIM.search(reply.text))
        and asks_for_a_change(request, earlier)
        and not (_DECLINES.search(reply.text) and not likely_tool(request, earlier))  # "book a flight for Friday"
    )


def _verb(request: str) -> str:
    command = None if _A_QUESTION.search(request) else _COMMAND.search(request)
    return (command["verb"] or command["korean"] or command[0]).casefold() if command else ""


def _tool_of_last_card(earlier: Sequence[Entry]) -> str:
    """Unless another tool has been called since: after a forecast, "how about Friday?" moves nothing."""
    cards = {one.call_id for one in earlier if isinstance(one, Result) and "awaiting_confirmation" in one.content[:40]}
    calls = (call for one in reversed(earlier) if isinstance(one, Reply) for call in one.calls)
    return next((call.name * (call.id in cards) for call in calls), "")

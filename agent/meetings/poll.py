"""A poll on a few times: what it holds, who wins, and its card."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from pydantic import TypeAdapter

from agent.actions.action import Request
from agent.calendars.meeting import Invitee, Meeting
from agent.chat import times
from agent.chat.cards import Button, Card, Field, Moment
from agent.chat.events import Place
from agent.chat.words import Words
from agent.meetings import wording
from agent.meetings.telling import Reader
from agent.meetings.timing import Sought
from agent.scheduling.intervals import Interval
from storage import meetings
from storage.database import Tx

Vote = Literal["yes", "maybe", "no"]

VOTE, TIMES, CLOSE = "vote", "times", "close"
MOST_OPTIONS = 5

_MARKS: dict[Vote, str] = {"yes": "✅", "maybe": "🟡", "no": "❌"}


@dataclass(frozen=True, slots=True)
class Poll:
    id: str
    place: Place
    language: str
    request: Request  # prepared again with the winner
    meeting: Meeting
    sought: Sought  # its `offered` are the options
    deadline: float
    apart: tuple[str, ...]
    votes: dict[str, dict[int, Vote]] = field(default_factory=dict)  # by person, then by option
    offered: dict[str, tuple[Interval, ...]] = field(default_factory=dict)  # what people said in words

    @property
    def voters(self) -> list[Invitee]:
        return [one for one in self.meeting.invitees if not one.is_outside]

    @property
    def silent(self) -> list[Invitee]:
        return [one for one in self.voters if len(self.votes.get(one.person, ())) < len(self.sought.offered)]

    def who(self, option: int, vote: Vote) -> list[Invitee]:
        return [one for one in self.meeting.people if self.votes.get(one.person, {}).get(option) == vote]

    def ranked(self, now: float) -> list[int]:
        """The options still to come that someone can make.

        Fewest required people against, then most who can come, then most plain yeses, then the first.
        """

        def demerit(option: int) -> tuple[int, int, int]:
            against, yes = self.who(option, "no"), len(self.who(option, "yes"))
            return sum(not one.optional for one in against), -yes - len(self.who(option, "maybe")), -yes

        coming = (at for at, start in enumerate(self.sought.offered) if start > now)
        return sorted((at for at in coming if self.who(at, "yes") or self.who(at, "maybe")), key=demerit)


_CODEC = TypeAdapter(Poll)


def load(tx: Tx, poll_id: str) -> Poll | None:
    body = meetings.load_poll(tx, poll_id)
    return _CODEC.validate_json(body) if body else None


def put_to(tx: Tx, workspace: str, person: str) -> list[Poll]:
    bodies = meetings.open_polls(tx, workspace, person)
    polls = sorted(map(_CODEC.validate_json, bodies), key=lambda poll: poll.deadline)
    return [poll for poll in polls if any(one.person == person for one in poll.voters)]


def save(tx: Tx, poll: Poll) -> None:
    meetings.save_poll(tx, poll.place.workspace, poll.id, _CODEC.dump_json(poll).decode())


def card(poll: Poll, reader: Reader, is_closed: bool = False) -> Card:
    meeting, say = poll.meeting, reader.say
    title = say("poll.title", title=meeting.title)
    if is_closed:
        return Card(title, tuple(_options(poll, reader)), ((say("poll.closed"),),))
    deadline = Moment(poll.deadline, poll.deadline, times.short(meeting.local(poll.deadline, reader.zone), say))
    silent = [Field(say("poll.silent"), (wording.some([one.name for one in poll.silent]),))] if poll.silent else []
    buttons = (
        *(Button(f"{VOTE}:{poll.id}:{at}", str(at + 1), "primary") for at in range(len(poll.sought.offered))),
        Button(f"{VOTE}:{poll.id}:none", say("poll.none")),
        Button(f"{TIMES}:{poll.id}:", say("poll.my_times")),
        Button(f"{CLOSE}:{poll.id}:", say("poll.close")),
    )
    fields = (*_options(poll, reader), *silent, Field(say("poll.deadline"), (deadline,)))
    return Card(title, fields, buttons=buttons, footer=say("poll.how"), tone="waiting")


def tally(poll: Poll, option: int, say: Words) -> str:
    names = {vote: [one.name for one in poll.who(option, vote)] for vote in _MARKS}
    counts = (
        f"{mark} {len(names[vote])} {wording.some(names[vote], 3)}" for vote, mark in _MARKS.items() if names[vote]
    )
    return "  ".join(counts) or say("poll.no_votes")


def _options(poll: Poll, reader: Reader) -> Iterator[Field]:
    for at, start in enumerate(poll.sought.offered):
        when = wording.moment(poll.meeting, start, start + poll.meeting.length, reader.say, reader.zone)
        yield Field(str(at + 1), (when, f"\n{tally(poll, at, reader.say)}"))

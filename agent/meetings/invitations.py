"""The invitation card, which always shows a meeting as it stands, and the news of each change."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from urllib.parse import quote

from agent.calendars import builtin
from agent.calendars.builtin import Answer, Booked
from agent.calendars.connected import deliveries
from agent.calendars.ics import calendar_file
from agent.calendars.meeting import Meeting, Occurrence
from agent.calendars.protocol import Copy
from agent.chat.cards import Button, Card, Field, Line, Mention, Web
from agent.chat.events import Place
from agent.chat.outbox import Post, send, sent_as
from agent.chat.services import Services
from agent.chat.words import Words
from agent.meetings import telling, wording
from agent.meetings.telling import Reader, readers, tell
from storage.database import Tx

RSVP, SUGGEST, LIST = "rsvp", "suggest", "list"

_NAMES_SHOWN = 8


async def out_of_sight(services: Services, place: Place, meeting: Meeting | None) -> tuple[str, ...]:
    return await telling.out_of_sight(
        services, place, [one.person for one in meeting.invitees if not one.is_outside] if meeting else ()
    )


def announce(tx: Tx, booked: Booked, by: Mention, only: float | None) -> None:
    """An edit notifies nobody, so whoever has the card already gets a notice beside it."""
    meeting, answers, before = booked.meeting, builtin.answers(tx, booked.id), booked.before
    if before and not booked.cancelled and replace(before, is_listed=not before.is_listed) == meeting:
        refresh(tx, booked, ())  # being listed changes nothing for those who come
        return
    key, file = f"{booked.id}:{booked.sequence}", calendar_file(booked, tx.now)
    card = card_now(tx, booked, answers)
    others = [one for one in answers if one.person != by.person]
    for reader in readers(tx, booked.place, booked.language, others, booked.apart):
        is_shown = sent_as(tx, reader.key(booked.id))
        if has_card(meeting) and not is_shown and not booked.cancelled:
            tell(tx, [reader], booked.id, partial(_invited, booked), card)
        else:
            if is_shown or (has_card(meeting) and booked.sequence):
                send(tx, Post(reader.place, reader.key(booked.id), card(reader), reader.say.language))
            tell(tx, [reader], key, partial(_news, booked, by.name, only))
        send(tx, Post(reader.place, reader.key(f"{key}:file"), file, reader.say.language))
    _tell_the_uninvited(tx, booked, by.name)


def has_card(meeting: Meeting) -> bool:
    return bool(meeting.invitees) or meeting.capacity is not None


def refresh(tx: Tx, booked: Booked, people: Collection[str]) -> None:
    """Bring the thread's card up to date, and those in these people's DMs."""
    answers = builtin.answers(tx, booked.id)
    card = card_now(tx, booked, answers)
    for reader in readers(
        tx, booked.place, booked.language, [one for one in answers if one.person in people], booked.apart
    ):
        send(tx, Post(reader.place, reader.key(booked.id), card(reader), reader.say.language))


def card_now(tx: Tx, booked: Booked, answers: Mapping[Mention, Answer]) -> Callable[[Reader], Card]:
    return partial(_card, booked, answers, deliveries.copy_of(tx, booked.id), tx.now)


def video_link(copy: Copy | None, say: Words) -> tuple[Web, ...]:
    if not (copy and copy.video.startswith("https://")):
        return ()
    return (Web(quote(copy.video, safe=":/?&=%#+@,;"), say("meeting.join_call")),)


def _card(booked: Booked, answers: Mapping[Mention, Answer], copy: Copy | None, now: float, reader: Reader) -> Card:
    meeting, say = booked.meeting, reader.say
    fields = [
        *wording.when(meeting, say, reader.zone),
        *_exceptions(meeting, now, reader),
        *wording.particulars(meeting, say),
    ]
    if booked.cancelled:
        return Card(meeting.title, tuple(fields[:1]), ((say("invitation.cancelled"),),))
    guests = {one: answer for one, answer in answers.items() if one.person != meeting.organiser.person}
    replies = ("join", "leave") if meeting.capacity is not None else ("yes", "maybe", "no")
    buttons = [Button(f"{RSVP}:{booked.id}:{reply}", say(f"invitation.{reply}")) for reply in replies]
    buttons[0] = replace(buttons[0], style="primary")
    if meeting.capacity is None:
        buttons.append(Button(f"{SUGGEST}:{booked.id}:", say("invitation.suggest")))
    if booked.can_be_listed and not meeting.is_listed and not reader.is_copy:
        buttons.append(Button(f"{LIST}:{booked.id}:", say("invitation.list")))
    footer = say("invitation.organiser", name=meeting.organiser.name)
    return Card(
        meeting.title,
        (*fields, *_tally(meeting, guests, say)),
        buttons=tuple(buttons),
        footer=footer,
        links=video_link(copy, say),
    )


def _exceptions(meeting: Meeting, now: float, reader: Reader) -> Iterator[Field]:
    upcoming = meeting.occurrences(now) if meeting.rule else ()
    if upcoming and upcoming[0].start != meeting.starts_at:
        yield Field(
            reader.say("invitation.next"),
            (wording.moment(meeting, upcoming[0].start, upcoming[0].end, reader.say, reader.zone),),
        )


def _tally(meeting: Meeting, answers: Mapping[Mention, Answer], say: Words) -> Iterator[Field]:
    for answer in ("yes", "waiting", "maybe", "no", ""):
        # An address may have been added in a DM, and this card is for the whole channel.
        names = [
            say("invitation.outsider") if "@" in one.person else one.name
            for one, given in answers.items()
            if given == answer
        ]
        count = f"{len(names)}/{meeting.capacity}" if answer == "yes" and meeting.capacity else len(names)
        if names or (answer == "yes" and meeting.capacity is not None):
            label = say(f"invitation.said_{answer or 'nothing'}", count=count)
            yield Field(label, (wording.some(names, _NAMES_SHOWN) or "–",))


def _invited(booked: Booked, reader: Reader) -> Line:
    meeting = booked.meeting
    key = "meeting.booked" if meeting.capacity is None else "meeting.opened"
    return (reader.say(key, name=meeting.organiser.name, title=meeting.title),)


def _news(booked: Booked, by: str, only: float | None, reader: Reader) -> Line:
    meeting, before = booked.meeting, booked.before

    def about(version: Meeting | None) -> Occurrence | None:
        held = version.occurrences() if version else []
        return next((one for one in held if only in (None, one.original)), None)

    was, now = about(before), None if booked.cancelled else about(meeting)
    if was and now:
        key = "meeting.changed" if (was.start, was.end) == (now.start, now.end) else "meeting.moved"
    else:
        key = "meeting.restored" if now else "meeting.cancelled"
    shown = now or was
    assert shown is not None
    text = reader.say(key, name=by, title=meeting.title)
    scope = f" ({reader.say('series.whole' if only is None else 'series.this_one')})" if meeting.rule else ""
    return (f"{text} ", wording.moment(meeting, shown.start, shown.end, reader.say, reader.zone), scope)


def _tell_the_uninvited(tx: Tx, booked: Booked, by: str) -> None:
    """Of the meeting as they knew it."""
    if not (before := booked.before):
        return
    staying, key = {one.person for one in booked.meeting.people}, f"{booked.id}:{booked.sequence}:gone"
    gone = [one.mention for one in before.invitees if one.person not in staying]
    as_it_was = replace(booked, meeting=before, cancelled=True)
    for reader in readers(tx, booked.place, booked.language, gone, booked.apart):
        tell(tx, [reader], key, lambda reader: (reader.say("meeting.uninvited", name=by, title=before.title),))
        if reader.is_copy:
            closed = Card(before.title, tuple(wording.when(before, reader.say, reader.zone)))
            send(tx, Post(reader.place, reader.key(booked.id), closed, reader.say.language))
            send(
                tx, Post(reader.place, reader.key(f"{key}:file"), calendar_file(as_it_was, tx.now), reader.say.language)
            )

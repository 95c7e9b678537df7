"""Replies to an invitation, and the places and waiting list of an open event."""

from agent.calendars import builtin
from agent.calendars.builtin import Answer, Booked
from agent.chat.cards import Line, Mention
from agent.errors import Refusal
from agent.meetings import invitations
from agent.meetings.telling import Reader, readers, tell
from agent.policy.speaker import Speaker
from storage import meetings
from storage.database import Tx

_ANSWERS: dict[str, Answer] = {"yes": "yes", "maybe": "maybe", "no": "no"}


def reply(tx: Tx, booked: Booked, speaker: Speaker, pressed: str) -> str:
    """Returns what to tell them privately, where the card does not say it."""
    meeting, say, person = booked.meeting, speaker.say, speaker.person.id
    before = meetings.reply_of(tx, booked.id, person)
    if person == meeting.organiser.person:
        raise Refusal(say("invitation.your_own"))
    if meeting.capacity is None:
        if before is None or pressed not in _ANSWERS:
            raise Refusal(say("invitation.not_invited", name=meeting.organiser.name))
        meetings.set_attendee(tx, booked.id, person, speaker.person.name, _ANSWERS[pressed])
    elif pressed != "join" and any(one.person == person for one in meeting.invitees):
        meetings.set_attendee(tx, booked.id, person, speaker.person.name, "no")
    elif pressed != "join":
        meetings.remove_attendee(tx, booked.id, person)
    elif before not in ("yes", "waiting"):
        meetings.remove_attendee(tx, booked.id, person)  # so that they join at the end of the queue
        has_room = not meeting.capacity or meetings.count_replies(tx, booked.id, "yes") < meeting.capacity
        meetings.set_attendee(tx, booked.id, person, speaker.person.name, "yes" if has_room else "waiting")
    fill_places(tx, booked)
    invitations.refresh(tx, booked, [person])
    if meetings.reply_of(tx, booked.id, person) != "waiting":
        return ""
    waiting = [one.person for one, answer in builtin.answers(tx, booked.id).items() if answer == "waiting"]
    return say("invitation.on_the_list", place=waiting.index(person) + 1)


def fill_places(tx: Tx, booked: Booked) -> None:
    if not meetings.count_replies(tx, booked.id, "waiting"):
        return
    answers, capacity = builtin.answers(tx, booked.id), booked.meeting.capacity
    waiting: list[Mention] = [one for one, answer in answers.items() if answer == "waiting"]
    let_in = waiting[: max(capacity - [*answers.values()].count("yes"), 0)] if capacity else waiting
    for one in let_in:
        meetings.set_attendee(tx, booked.id, one.person, one.name, "yes")

    def news(reader: Reader) -> Line:
        return (reader.say("invitation.let_in", title=booked.meeting.title),)

    if let_in:
        to = readers(tx, booked.place, booked.language, let_in, booked.apart)
        tell(tx, to, f"{booked.id}:in:{let_in[0].person}:{tx.now}", news)

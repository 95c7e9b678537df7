"""Says on a meeting's receipt what reached whom."""

from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime
from urllib.parse import quote, urlencode

from agent.actions import receipts
from agent.calendars import builtin
from agent.calendars.builtin import Booked
from agent.calendars.connected.deliveries import BOARD, CALENDAR, Delivery, mails_among
from agent.calendars.connected.reading import NO_ACCOUNT
from agent.calendars.meeting import Meeting
from agent.chat.cards import Notice, Web
from agent.chat.outbox import Post, send
from agent.chat.text import shortened
from agent.chat.words import Words
from agent.meetings import invitations, reminders
from agent.meetings.wording import some
from storage.database import Tx

_TITLE_IN_A_LINK = 60
_EXPLAINED = ("down", "changed", "password", "grant", "board", "locked", "not_found")


def report(tx: Tx, booked: Booked, done: Mapping[str, Delivery], addressed: Collection[str]) -> None:
    """A failure gets a DM too, because an edit notifies nobody."""
    say, meeting = Words(booked.language), booked.meeting
    current = {target: one for target, one in done.items() if one.sequence == booked.sequence}
    told = list(_sentences(booked, current, addressed, say))
    copy = done[CALENDAR].copy if CALENDAR in done else None
    is_nowhere = not any(one.may_invite for target, one in done.items() if target != BOARD)
    is_nowhere = is_nowhere and not (copy and not meeting.invitees)
    # A link adds a new event each time, so a change offers none. The file updates the old one.
    links = _add_links(meeting, say) if is_nowhere and not (booked.sequence or meeting.rule) else ()
    receipts.amend(tx, booked.changed_by, tuple(sentence for sentence, _ in told), links)
    problems = " ".join(sentence for sentence, is_problem in told if is_problem)
    if problems and all(one.state != "waiting" for one in current.values()):
        notice = Notice((meeting.organiser.mention, f" {say('reach.about', title=meeting.title)} {problems}"))
        dm = booked.place.aside(meeting.organiser.person)
        send(tx, Post(dm, f"{booked.id}:{booked.sequence}:problems", notice, booked.language))
    if copy and (latest := builtin.load(tx, booked.id)):
        reminders.watch_calendar(tx, latest)
        if copy.video and invitations.has_card(latest.meeting):
            invitations.refresh(tx, latest, latest.apart)


def _sentences(
    booked: Booked, done: Mapping[str, Delivery], addressed: Collection[str], say: Words
) -> Iterator[tuple[str, bool]]:
    """Each with whether it tells of a problem."""
    invitees, home = booked.meeting.invitees, done.get(CALENDAR)
    mails = mails_among(done)
    by_calendar = bool(home and home.copy and home.copy.invites and home.state == "done")
    if home and home.state == "done":
        yield say("reach.removed" if booked.cancelled else "reach.in_calendar", calendar=home.name), False
    elif home and (home.id or home.trouble not in NO_ACCOUNT):
        yield _unreached(home, say("reach.the_calendar", calendar=home.name), say)
    if home and by_calendar and (names := [one.name for one in invitees if one.person in addressed]):
        yield say("reach.by_calendar", calendar=home.name, names=some(names)), False
    for state in ("done", "waiting", "unknown", "failed"):
        if group := [one for one in mails.values() if one.state == state]:
            what = say("reach.mail", names=some([one.name for one in group]))
            yield (say("reach.done", what=what), False) if state == "done" else _unreached(group[0], what, say)
    if board := done.get(BOARD):
        what = say("reach.board")
        yield (say("reach.done", what=what), False) if board.state == "done" else _unreached(board, what, say, "board")
    if not booked.cancelled:
        yield from _uninvited(booked, home, bool(by_calendar or mails), addressed, say)


def _uninvited(
    booked: Booked, home: Delivery | None, is_sent: bool, addressed: Collection[str], say: Words
) -> Iterator[tuple[str, bool]]:
    invitees = booked.meeting.invitees
    if is_sent and (names := [one.name for one in invitees if one.person not in addressed]):
        yield say("reach.chat_only", names=some(names)), False
    if is_sent or (home and home.may_invite):
        return
    if home and (names := [one.name for one in invitees if not one.is_outside]):
        yield say("reach.no_invitation", names=some(names)), False
    if names := [one.name for one in invitees if one.is_outside]:
        yield say("reach.forward", names=some(names)), False


def _unreached(delivery: Delivery, what: str, say: Words, refusal: str = "") -> tuple[str, bool]:
    trouble = refusal if refusal and delivery.trouble == "forbidden" else delivery.trouble
    why = f" {say(f'reach.why_{trouble}' if trouble in _EXPLAINED else 'reach.why_refused')}" if trouble else ""
    return say(f"reach.{delivery.state}", what=what) + why, delivery.state != "waiting"


def _add_links(meeting: Meeting, say: Words) -> tuple[Web, ...]:
    title = shortened(meeting.title, _TITLE_IN_A_LINK)
    start, end = (datetime.fromtimestamp(at, UTC) for at in (meeting.starts_at, meeting.ends_at))
    google = urlencode({"action": "TEMPLATE", "text": title, "dates": f"{start:%Y%m%dT%H%M%SZ}/{end:%Y%m%dT%H%M%SZ}"})
    outlook = urlencode(
        {"subject": title, "startdt": f"{start:%FT%TZ}", "enddt": f"{end:%FT%TZ}", "rru": "addevent"}, quote_via=quote
    )
    return (
        Web(f"https://calendar.google.com/calendar/render?{google}", say("reach.add_to", calendar="Google")),
        Web(
            f"https://outlook.office.com/calendar/0/deeplink/compose?{outlook}", say("reach.add_to", calendar="Outlook")
        ),
    )

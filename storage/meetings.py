"""The built-in calendar, and open polls."""

from collections.abc import Iterable

from storage.database import Row, Tx

_ATTENDED = """attendees a join occurrences o on o.meeting = a.meeting
    where a.workspace = :workspace and a.person = :person and a.ends_at > :start and a.reply not in ('no', 'waiting')
    and o.ends_at > :start and o.starts_at < :end"""


def save(
    tx: Tx, workspace: str, meeting_id: str, *, session: str, title: str, starts_at: float, ends_at: float,
    cancelled: bool, body: str,
) -> None:  # fmt: skip
    tx.change(
        """insert into meetings (id, workspace, session, title, starts_at, ends_at, cancelled, body)
           values (:id, :workspace, :session, :title, :starts_at, :ends_at, :cancelled, :body)
           on conflict (id) do update set title = excluded.title, starts_at = excluded.starts_at,
               ends_at = excluded.ends_at, cancelled = excluded.cancelled, body = excluded.body""",
        id=meeting_id, workspace=workspace, session=session, title=title, starts_at=starts_at, ends_at=ends_at,
        cancelled=int(cancelled), body=body,
    )  # fmt: skip
    tx.change("update attendees set ends_at = :ends_at where meeting = :id", ends_at=ends_at, id=meeting_id)


def load(tx: Tx, meeting_id: str) -> str | None:
    body: str | None = tx.value("select body from meetings where id = :id", id=meeting_id)
    return body


def set_occurrences(tx: Tx, meeting_id: str, occurrences: Iterable[tuple[float, float, float]]) -> None:
    tx.change("delete from occurrences where meeting = :id", id=meeting_id)
    for original, starts_at, ends_at in occurrences:
        tx.change(
            """insert into occurrences (meeting, original, starts_at, ends_at)
               values (:id, :original, :starts_at, :ends_at)""",
            id=meeting_id, original=original, starts_at=starts_at, ends_at=ends_at,
        )  # fmt: skip


def attendees(tx: Tx, meeting_id: str) -> list[Row]:
    return tx.rows("select person, name, reply from attendees where meeting = :id order by id", id=meeting_id)


def reply_of(tx: Tx, meeting_id: str, person: str) -> str | None:
    reply: str | None = tx.value(
        "select reply from attendees where meeting = :id and person = :person", id=meeting_id, person=person
    )
    return reply


def count_replies(tx: Tx, meeting_id: str, reply: str) -> int:
    """Of people, not of rooms."""
    count: int = tx.value(
        "select count(*) from attendees where meeting = :id and reply = :reply and person not like 'room:%'",
        id=meeting_id, reply=reply,
    )  # fmt: skip
    return count


def set_attendee(tx: Tx, meeting_id: str, person: str, name: str, reply: str) -> None:
    tx.change(
        """insert into attendees (meeting, workspace, person, name, reply, ends_at)
           select id, workspace, :person, :name, :reply, ends_at from meetings where id = :id
           on conflict (meeting, person) do update set reply = excluded.reply""",
        id=meeting_id, person=person, name=name, reply=reply,
    )  # fmt: skip


def remove_attendee(tx: Tx, meeting_id: str, person: str) -> None:
    tx.change("delete from attendees where meeting = :id and person = :person", id=meeting_id, person=person)


def attended(tx: Tx, workspace: str, person: str, start: float, end: float, most: int) -> list[Row]:
    """The occurrences that take up someone's time, or a room."""
    return tx.rows(
        f"select o.meeting, o.original, o.starts_at, o.ends_at from {_ATTENDED} order by o.starts_at limit :most",
        workspace=workspace, person=person, start=start, end=end, most=most,
    )  # fmt: skip


def upcoming(tx: Tx, workspace: str, person: str, session: str, most: int) -> list[str]:
    """Those of a person, and those booked in a session."""
    rows = tx.rows(
        """select body from meetings where cancelled = 0 and id in (
               select meeting from attendees where workspace = :workspace and person = :person and ends_at > :now
               union select id from meetings where session = :session and ends_at > :now
           ) order by starts_at limit :most""",
        workspace=workspace, person=person, session=session, now=tx.now, most=most,
    )  # fmt: skip
    return [row["body"] for row in rows]


def unanswered(tx: Tx, workspace: str, person: str, most: int) -> list[str]:
    rows = tx.rows(
        """select body from attendees a join meetings m on m.id = a.meeting
           where a.workspace = :workspace and a.person = :person and a.ends_at > :now and a.reply = ''
           and m.cancelled = 0 order by m.starts_at limit :most""",
        workspace=workspace, person=person, now=tx.now, most=most,
    )  # fmt: skip
    return [row["body"] for row in rows]


def open_polls(tx: Tx, workspace: str, person: str) -> list[str]:
    """Those that may name this person."""
    rows = tx.rows(
        "select body from polls where workspace = :workspace and body like :named",
        workspace=workspace, named=f'%"{person}"%',
    )  # fmt: skip
    return [row["body"] for row in rows]


def save_poll(tx: Tx, workspace: str, poll_id: str, body: str) -> None:
    tx.change(
        """insert into polls (id, workspace, body) values (:id, :workspace, :body)
           on conflict (id) do update set body = excluded.body""",
        id=poll_id, workspace=workspace, body=body,
    )  # fmt: skip


def load_poll(tx: Tx, poll_id: str) -> str | None:
    body: str | None = tx.value("select body from polls where id = :id", id=poll_id)
    return body


def remove_poll(tx: Tx, poll_id: str) -> None:
    tx.change("delete from polls where id = :id", id=poll_id)

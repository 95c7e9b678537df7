"""The audit trail."""

import json
from collections.abc import Iterable, Iterator

from storage.database import Row, Tx
from storage.lists import listed
from storage.retention import workspace_after

_DEEDS = "kind in ('call', 'action', 'setting')"  # as in the partial indexes
_ERASE = "update audit set arguments = '', words = '', erased = 1 where erased = 0"
_WITH_A_REASON = """select id, person, body from audit where kind = 'action' and body like '%"reason"%'"""  # likewise
_PAGE = 1000


def add(
    tx: Tx, *, workspace: str, ref: str, kind: str, person: str, session: str, subject: str, outcome: str,
    arguments: str, words: str, body: str, message: str = "", erased: bool = False,
) -> None:  # fmt: skip
    tx.change(
        """insert into audit
               (workspace, at, ref, kind, person, session, message, subject, outcome, arguments, words, body, erased)
           values (:workspace, :now, :ref, :kind, :person, :session, :message, :subject, :outcome, :arguments, :words,
                   :body, :erased)""",
        workspace=workspace, now=tx.now, ref=ref, kind=kind, person=person, session=session, message=message,
        subject=subject, outcome=outcome, arguments=arguments, words=words, body=body, erased=int(erased),
    )  # fmt: skip


def of_turn(tx: Tx, ref: str) -> list[Row]:
    return tx.rows("select * from audit where ref = :ref order by kind <> 'request', id", ref=ref)


def deeds(tx: Tx, workspace: str, person: str, subject: str, before: int, most: int) -> list[Row]:
    """Tool calls, writes and changes of settings, newest first. An empty filter matches all."""
    filters = " and person = :person" * bool(person) + " and subject = :subject" * bool(subject)
    return tx.rows(
        f"""select * from audit where workspace = :workspace and {_DEEDS} and id < :before {filters}
            order by id desc limit :most""",
        workspace=workspace, person=person, subject=subject, before=before, most=most,
    )  # fmt: skip


def latest_outcomes(tx: Tx, workspace: str, since: float, most: int) -> list[Row]:
    return tx.rows(
        "select kind, outcome from audit where workspace = :workspace and at >= :since order by at desc limit :most",
        workspace=workspace, since=since, most=most,
    )  # fmt: skip


def everything(tx: Tx, since: float, workspace: str) -> Iterator[Row]:
    after = _before_the_first(tx, since) if since else 0
    while rows := tx.rows(
        """select * from audit where id > :after and at >= :since and :workspace in ('', workspace)
           order by id limit :most""",
        after=after, since=since, workspace=workspace, most=_PAGE,
    ):  # fmt: skip
        yield from rows
        after = rows[-1]["id"]


def is_erased(tx: Tx, ref: str) -> bool:
    return bool(tx.value("select 1 from audit where ref = :ref and erased = 1 limit 1", ref=ref))


def turns_of_message(tx: Tx, session: str, message: str) -> list[str]:
    rows = tx.rows(
        "select ref from audit where message = :message and message <> '' and session = :session",
        message=message, session=session,
    )  # fmt: skip
    return [row["ref"] for row in rows]


def blank_turns(tx: Tx, refs: Iterable[str]) -> None:
    for some, values in listed(refs):
        tx.change(f"{_ERASE} and ref in {some}", **values)
        _blank_reasons(tx, tx.rows(f"{_WITH_A_REASON} and ref in {some}", **values))


def blank_person(tx: Tx, workspace: str, person: str) -> None:
    """Their own lines, and the reasons that they gave for refusing other people's writes."""
    tx.change(f"{_ERASE} and workspace = :workspace and person = :person", workspace=workspace, person=person)
    rows = tx.rows(f"{_WITH_A_REASON} and workspace = :workspace", workspace=workspace)
    _blank_reasons(tx, [row for row in rows if person in (row["person"], json.loads(row["body"]).get("by"))])


def _before_the_first(tx: Tx, since: float) -> int:
    """The id after which the lines since then begin. The `+ 0` keeps the planner from walking the trail by id."""
    sql = "select min(id + 0) from audit where workspace = :workspace and at >= :since"
    firsts, workspace = [], ""
    while workspace := workspace_after(tx, workspace):
        firsts.append(tx.value(sql, workspace=workspace, since=since))
    return int(min(filter(None, firsts), default=2**62)) - 1


def _blank_reasons(tx: Tx, rows: list[Row]) -> None:
    for row in rows:
        facts = {name: fact for name, fact in json.loads(row["body"]).items() if name != "reason"}
        tx.change("update audit set words = '', body = :body where id = :id", body=json.dumps(facts), id=row["id"])

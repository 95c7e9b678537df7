"""Sessions and their entries."""

from collections.abc import Iterable

from storage.database import Row, Tx
from storage.lists import listed


def open_session(tx: Tx, workspace: str, key: str) -> None:
    tx.change(
        "insert into sessions (key, workspace) values (:key, :workspace) on conflict do nothing",
        key=key, workspace=workspace,
    )  # fmt: skip


def session(tx: Tx, key: str) -> Row | None:
    return tx.row("select answered, answered_at from sessions where key = :key", key=key)


def mark_answered(tx: Tx, key: str, person: str) -> None:
    tx.change(
        "update sessions set answered = :person, answered_at = :now where key = :key",
        person=person, now=tx.now, key=key,
    )  # fmt: skip


def start_afresh(tx: Tx, key: str, start: int) -> None:
    tx.change(
        "update sessions set fresh_start = :start, window_start = :start, summary = '' where key = :key",
        start=start, key=key,
    )  # fmt: skip


def summary(tx: Tx, key: str) -> Row | None:
    """With whether the window leaves anything out, and the count of erasures."""
    return tx.row("select summary, window_start > fresh_start, erasures from sessions where key = :key", key=key)


def summarise(tx: Tx, key: str, start: int, body: str, erasures: int) -> None:
    """Does nothing if something was erased since the entries were read, since the summary may repeat it."""
    tx.change(
        """update sessions set summary = :body, window_start = :start, summary_at = case
               when summary <> '' then summary_at
               else coalesce((select min(at) from entries where session = :key and id >= window_start), :now)
           end where key = :key and erasures = :erasures""",
        body=body, start=start, key=key, erasures=erasures, now=tx.now,
    )  # fmt: skip


def pictures(tx: Tx, key: str) -> list[int]:
    """Newest first."""
    rows = tx.rows("select id from entries where session = :key and kind = 'picture' order by id desc", key=key)
    return [row["id"] for row in rows]


def waiting_cards(tx: Tx, key: str, most: int) -> list[str]:
    rows = tx.rows(
        """select id from actions where session = :key and state in ('proposed', 'unknown')
           order by at desc, id limit :most""",
        key=key, most=most,
    )  # fmt: skip
    return [row["id"] for row in rows]


def window(tx: Tx, key: str) -> list[Row]:
    return tx.rows(
        """select id, ref, kind, body from entries
           where session = :key and id >= (select window_start from sessions where key = :key) order by id""",
        key=key,
    )


def append(
    tx: Tx, workspace: str, key: str, *, ref: str, origin: str, person: str, message: str, kind: str, body: str
) -> int:
    entry_id: int = tx.value(
        """insert into entries (workspace, session, ref, origin, person, message, kind, body, at)
           values (:workspace, :key, :ref, :origin, :person, :message, :kind, :body, :now) returning id""",
        workspace=workspace, key=key, ref=ref, origin=origin, person=person, message=message, kind=kind, body=body,
        now=tx.now,
    )  # fmt: skip
    return entry_id


def of_person(tx: Tx, workspace: str, person: str, key: str = "", most: int = 2**31) -> list[Row]:
    """In one session, or with no `key` in all."""
    return tx.rows(
        """select id, ref, origin, person, kind, body from entries
           where workspace = :workspace and person = :person and person <> '' and :key in ('', session) limit :most""",
        workspace=workspace, person=person, key=key, most=most,
    )  # fmt: skip


def of_message(tx: Tx, key: str, message: str) -> list[Row]:
    """The message, the turn that it began, and all that followed from that turn's cards."""
    return tx.rows(
        """with turns as (select ref from entries where message = :message and message <> '' and ref <> '')
           select id, ref, origin, person, kind, body from entries where session = :key
           and (message = :message or ref in (select ref from turns) or origin in (select ref from turns))""",
        key=key, message=message,
    )  # fmt: skip


def rewrite(tx: Tx, entry_id: int, kind: str, body: str) -> None:
    tx.change("update entries set kind = :kind, body = :body where id = :id", kind=kind, body=body, id=entry_id)


def blank(tx: Tx, entry_ids: Iterable[int], kind: str, body: str) -> None:
    for some, values in listed(entry_ids):
        sql = f"update entries set kind = :kind, body = :body, person = '', message = '' where id in {some}"
        tx.change(sql, kind=kind, body=body, **values)


def note_erasure(tx: Tx, entry_ids: Iterable[int]) -> None:
    """A summary that covers one of the entries goes too, and the window opens again over all that it stood for."""
    for some, values in listed(entry_ids):
        theirs = f"select s.key from entries e join sessions s on s.key = e.session where e.id in {some}"
        tx.change(f"update sessions set erasures = erasures + 1 where key in ({theirs})", **values)
        tx.change(
            f"""update sessions set summary = '', window_start = fresh_start
                where key in ({theirs} and s.summary <> '' and e.id >= s.fresh_start and e.id < s.window_start)""",
            **values,
        )

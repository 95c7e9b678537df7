"""Linked calendars, trusted addresses, and what each booking has reached."""

from storage.database import Row, Tx

_WHO = "workspace = :workspace and person = :person"


def link(tx: Tx, link_id: str) -> str | None:
    body: str | None = tx.value("select body from links where id = :id", id=link_id)
    return body


def link_entries(tx: Tx, link_id: str) -> str | None:
    entries: str | None = tx.value("select entries from links where id = :id", id=link_id)
    return entries


def links(tx: Tx, workspace: str, person: str) -> list[str]:
    rows = tx.rows(f"select body from links where {_WHO} order by at, id", workspace=workspace, person=person)
    return [row["body"] for row in rows]


def all_links(tx: Tx) -> list[str]:
    return [row["body"] for row in tx.rows("select body from links")]


def save_link(tx: Tx, link_id: str, workspace: str, person: str, body: str, entries: str | None) -> None:
    """Without `entries`, those that it has stay."""
    tx.change(
        """insert into links (id, workspace, person, at, body, entries)
           values (:id, :workspace, :person, :now, :body, '') on conflict (id) do update set body = excluded.body""",
        id=link_id, workspace=workspace, person=person, now=tx.now, body=body,
    )  # fmt: skip
    if entries is not None:
        tx.change("update links set entries = :entries where id = :id", entries=entries, id=link_id)


def remove_link(tx: Tx, link_id: str) -> None:
    tx.change("delete from links where id = :id", id=link_id)


def address(tx: Tx, workspace: str, person: str) -> Row | None:
    return tx.row(f"select address, proved from addresses where {_WHO}", workspace=workspace, person=person)


def set_address(tx: Tx, workspace: str, person: str, address: str, proved: bool) -> None:
    """An empty address removes it."""
    for table in ("addresses", "proofs"):
        tx.change(f"delete from {table} where {_WHO}", workspace=workspace, person=person)
    if address:
        tx.change(
            """insert into addresses (workspace, person, address, proved)
               values (:workspace, :person, :address, :proved)""",
            workspace=workspace, person=person, address=address, proved=int(proved),
        )  # fmt: skip


def save_proof(tx: Tx, workspace: str, person: str, address: str, code: str, expires_at: float, tries: int) -> None:
    tx.change(f"delete from proofs where expires_at < :now or {_WHO}", now=tx.now, workspace=workspace, person=person)
    tx.change(
        """insert into proofs (workspace, person, address, code, expires_at, tries)
           values (:workspace, :person, :address, :code, :expires_at, :tries)""",
        workspace=workspace, person=person, address=address, code=code, expires_at=expires_at, tries=tries,
    )  # fmt: skip


def try_proof(tx: Tx, workspace: str, person: str) -> Row | None:
    """Spends one of its tries."""
    return tx.row(
        f"update proofs set tries = tries - 1 where {_WHO} and tries > 0 and expires_at > :now returning address, code",
        workspace=workspace, person=person, now=tx.now,
    )  # fmt: skip


def deliveries(tx: Tx, meeting_id: str) -> list[Row]:
    return tx.rows("select target, body from deliveries where meeting = :id order by target", id=meeting_id)


def delivery(tx: Tx, meeting_id: str, target: str) -> str | None:
    body: str | None = tx.value(
        "select body from deliveries where meeting = :id and target = :target", id=meeting_id, target=target
    )
    return body


def save_delivery(tx: Tx, meeting_id: str, target: str, body: str) -> None:
    tx.change(
        """insert into deliveries (meeting, target, body) values (:id, :target, :body)
           on conflict (meeting, target) do update set body = excluded.body""",
        id=meeting_id, target=target, body=body,
    )  # fmt: skip

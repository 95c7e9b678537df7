"""Writes that were proposed, and the effects that they started."""

from storage.database import Tx


class Outdated(Exception):
    """The action changed after it was read."""


def save(
    tx: Tx, action_id: str, *, workspace: str, session: str, requester: str, state: str, revision: int, body: str
) -> None:
    """Store `revision`, provided that it directly follows the stored one. This is what settles a double click."""
    changed = tx.change(
        """insert into actions (id, workspace, session, requester, state, revision, body, at)
           values (:id, :workspace, :session, :requester, :state, :revision, :body, :now)
           on conflict (id) do update
           set state = excluded.state, revision = excluded.revision, body = excluded.body, at = excluded.at
           where actions.revision = excluded.revision - 1""",
        id=action_id, workspace=workspace, session=session, requester=requester, state=state, revision=revision,
        body=body, now=tx.now,
    )  # fmt: skip
    if not changed:
        raise Outdated(action_id)


def load(tx: Tx, action_id: str) -> str | None:
    body: str | None = tx.value("select body from actions where id = :id", id=action_id)
    return body


def latest(tx: Tx, session: str, requester: str, most: int) -> list[str]:
    rows = tx.rows(
        "select body from actions where session = :session and requester = :requester order by at desc limit :most",
        session=session, requester=requester, most=most,
    )  # fmt: skip
    return [row["body"] for row in rows]


def waiting(tx: Tx, workspace: str) -> list[str]:
    rows = tx.rows(
        "select body from actions where workspace = :workspace and state in ('proposed', 'unknown') order by at",
        workspace=workspace,
    )
    return [row["body"] for row in rows]


def naming(tx: Tx, workspace: str, person: str, since: float) -> list[str]:
    """Those that are open or have just ended, and have this person's id somewhere in them."""
    rows = tx.rows(
        """select body, at from actions where workspace = :workspace
               and state in ('proposed', 'unknown', 'running') and body like :quoted
           union all select body, at from actions where workspace = :workspace
               and state in ('done', 'failed') and at > :since and body like :quoted order by at""",
        workspace=workspace, quoted=f'%"{person}"%', since=since,
    )  # fmt: skip
    return [row["body"] for row in rows]


def of_requester(tx: Tx, workspace: str, requester: str) -> list[str]:
    rows = tx.rows(
        "select body from actions where workspace = :workspace and requester = :requester",
        workspace=workspace, requester=requester,
    )  # fmt: skip
    return [row["body"] for row in rows]


def count(tx: Tx, workspace: str, state: str) -> int:
    total: int = tx.value(
        "select count(*) from actions where workspace = :workspace and state = :state", workspace=workspace, state=state
    )
    return total


def remove(tx: Tx, action_id: str) -> None:
    tx.change("delete from actions where id = :id", id=action_id)


def start_effect(tx: Tx, workspace: str, action_id: str, key: str) -> int:
    """Record the intent, and return how often this effect has now been started."""
    starts: int = tx.value(
        """insert into effects (key, workspace, action, state, starts, at)
           values (:key, :workspace, :action, 'started', 1, :now)
           on conflict (key) do update set starts = effects.starts + 1 returning starts""",
        key=key, workspace=workspace, action=action_id, now=tx.now,
    )  # fmt: skip
    return starts


def unstart_effect(tx: Tx, key: str) -> None:
    tx.change("update effects set starts = starts - 1 where key = :key", key=key)


def end_effect(tx: Tx, key: str, state: str) -> None:
    tx.change("update effects set state = :state, at = :now where key = :key", state=state, now=tx.now, key=key)

"""Deletes what is too old, a batch at a time so that no transaction holds up the rest, and what is held in vain."""

from storage.database import Tx

BATCH = 2000

# A reply and its results are stored at one moment, so a cut by time never parts them.
_WORDS = (
    f"""delete from entries where workspace = :workspace and at < :before and at <= coalesce((
            select at from entries where workspace = :workspace and at < :before order by at limit 1 offset {BATCH}
        ), :before)""",
    f"""delete from actions where id in (
            select id from actions where workspace = :workspace and at < :before
            and state in ('done', 'undone', 'failed', 'cancelled', 'expired', 'replaced') limit {BATCH})""",
    "update sessions set summary = '' where workspace = :workspace and summary <> '' and summary_at < :before",
    *(
        f"""delete from {table} where id in (
                select id from {table} where workspace = :workspace and {age} < :before order by {age} limit {BATCH})"""
        for table, age in (("audit", "at"), ("result_cards", "at"), ("held", "at"), ("meetings", "ends_at"))
    ),
)
_BOOKKEEPING = (
    f"""delete from seen where (message, channel, workspace) in (
            select message, channel, workspace from seen where at < :before order by at limit {BATCH})""",
    f"delete from posts where key in (select key from posts where at < :before order by at limit {BATCH})",
    f"""delete from sessions where key in (
            select key from sessions s where answered_at < :before
            and not exists (select 1 from entries where session = s.key)
            and not exists (select 1 from work where queue = 'inbox' and lane = s.key) limit {BATCH})""",
    "delete from alerts where at < :before",
    "delete from spending where period < :day",
    "delete from tool_usage where day < :day",
)


def workspace_after(tx: Tx, workspace: str) -> str:
    """Walks the workspaces that have stored anything, without reading their rows."""
    found: str | None = tx.value(
        """select min(workspace) from (
               select min(workspace) as workspace from audit where workspace > :workspace
               union all select min(workspace) from entries where workspace > :workspace
               union all select min(workspace) from meetings where workspace > :workspace
           ) as stored""",
        workspace=workspace,
    )
    return found or ""


def expire_words(tx: Tx, workspace: str, before: float) -> bool:
    """True while there may be more."""
    return max(tx.change(sql, workspace=workspace, before=before) for sql in _WORDS) >= BATCH


def expire_bookkeeping(tx: Tx, before: float, day: str) -> bool:
    """Ids and totals, which hold nobody's words. True while there may be more."""
    return max(tx.change(sql, before=before, day=day) for sql in _BOOKKEEPING) >= BATCH


def drop_held(tx: Tx, held_id: str) -> bool:
    return bool(tx.change("delete from held where id = :id", id=held_id))


def drop_held_for(tx: Tx, workspace: str, owner: str) -> None:
    """With their DMs that still wait to hear which workspace they are about."""
    tx.change(
        "delete from held where owner = :owner and (workspace = :workspace or id like :homeless)",
        owner=owner, workspace=workspace, homeless="home:%",
    )  # fmt: skip


def drop_held_message(tx: Tx, message: str) -> None:
    tx.change("delete from held where id > 'home:' and id < 'home;' and id like :ending", ending=f"%/{message}")

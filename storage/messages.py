"""Which messages Moim has seen, where its own went, and what it holds for one person's eyes."""

from storage.database import Row, Tx


def first_sight(tx: Tx, workspace: str, session: str, channel: str, message: str) -> bool:
    return bool(
        tx.change(
            """insert into seen (message, channel, workspace, session, at)
               values (:message, :channel, :workspace, :session, :now) on conflict do nothing""",
            message=message, channel=channel, workspace=workspace, session=session, now=tx.now,
        )
    )  # fmt: skip


def sessions_with(tx: Tx, message: str) -> list[Row]:
    """The workspace and key of each session that holds this message, or is about to."""
    return tx.rows(
        """select workspace, session from seen where message = :message and session <> ''
           union select workspace, session from entries where message = :message and message <> ''""",
        message=message,
    )


def recent_dms(tx: Tx, platform: str, since: float, most: int) -> list[str]:
    """The channels in which people wrote to Moim directly, latest first."""
    rows = tx.rows(
        """select channel from seen where at > :since and session like '%/@%' and session like :sessions
           group by channel order by max(at) desc limit :most""",
        since=since, sessions=f"{platform}:%", most=most,
    )  # fmt: skip
    return [row["channel"] for row in rows]


def posted(tx: Tx, key: str) -> Row | None:
    return tx.row("select channel, message from posts where key = :key", key=key)


def record_post(tx: Tx, workspace: str, key: str, channel: str, message: str) -> None:
    tx.change(
        """insert into posts (key, workspace, channel, message, at) values (:key, :workspace, :channel, :message, :now)
           on conflict (key) do update set channel = excluded.channel, message = excluded.message""",
        key=key, workspace=workspace, channel=channel, message=message, now=tx.now,
    )  # fmt: skip


def hold(tx: Tx, workspace: str, held_id: str, owner: str, body: str) -> None:
    tx.change(
        """insert into held (id, workspace, owner, body, at) values (:id, :workspace, :owner, :body, :now)
           on conflict (id) do update set body = excluded.body, at = excluded.at""",
        id=held_id, workspace=workspace, owner=owner, body=body, now=tx.now,
    )  # fmt: skip


def held(tx: Tx, held_id: str, owner: str) -> str | None:
    body: str | None = tx.value("select body from held where id = :id and owner = :owner", id=held_id, owner=owner)
    return body

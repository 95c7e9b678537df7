"""The workspaces that Moim adopted, and their settings.

The channel '' stands for the whole workspace, and the workspace '' holds the operator's defaults.
"""

from storage.database import Row, Tx


def adopted(tx: Tx, platform: str) -> list[str]:
    return [row["id"] for row in tx.rows("select id from workspaces where platform = :platform", platform=platform)]


def adopt(tx: Tx, platform: str, workspace: str) -> None:
    tx.change("insert into workspaces (id, platform) values (:id, :platform)", id=workspace, platform=platform)


def settings(tx: Tx, workspace: str, channel: str) -> list[Row]:
    """The operator's defaults, the workspace's settings and the channel's."""
    return tx.rows(
        """select workspace, channel, key, value from settings
           where workspace in ('', :workspace) and channel in ('', :channel)""",
        workspace=workspace, channel=channel,
    )  # fmt: skip


def set_setting(tx: Tx, workspace: str, channel: str, key: str, value: str) -> None:
    tx.change(
        """insert into settings (workspace, channel, key, value) values (:workspace, :channel, :key, :value)
           on conflict (workspace, channel, key) do update set value = excluded.value""",
        workspace=workspace, channel=channel, key=key, value=value,
    )  # fmt: skip


def first_time(tx: Tx, workspace: str, channel: str, key: str) -> bool:
    """Leave a mark among the settings, which retention spares."""
    return bool(
        tx.change(
            """insert into settings (workspace, channel, key, value) values (:workspace, :channel, :key, 'on')
               on conflict do nothing""",
            workspace=workspace, channel=channel, key=key,
        )
    )  # fmt: skip


def unset_setting(tx: Tx, workspace: str, channel: str, key: str) -> None:
    tx.change(
        "delete from settings where workspace = :workspace and channel = :channel and key = :key",
        workspace=workspace, channel=channel, key=key,
    )  # fmt: skip


def changes(tx: Tx, workspace: str, person: str, family: str, before: int, most: int) -> list[Row]:
    """The audit lines about every budget, say, newest first. Their subjects are the family, a space and more."""
    # The kinds are those of the index by subject, and `+ 0` keeps the planner from walking the whole trail by id.
    return tx.rows(
        """select * from audit where workspace = :workspace and kind in ('call', 'action', 'setting')
           and subject > :family || ' ' and subject < :family || '!' and :person in ('', person) and id + 0 < :before
           order by id + 0 desc limit :most""",
        workspace=workspace, person=person, family=family, before=before, most=most,
    )  # fmt: skip


def forget_problems(tx: Tx, workspace: str) -> None:
    tx.change("delete from alerts where workspace = :workspace", workspace=workspace)


def note_problem(tx: Tx, workspace: str, key: str) -> float | None:
    """Record that a problem was seen now, and return when it was seen before."""
    before: float | None = tx.value(
        "select at from alerts where workspace = :workspace and key = :key", workspace=workspace, key=key
    )
    tx.change(
        """insert into alerts (workspace, key, at) values (:workspace, :key, :now)
           on conflict (workspace, key) do update set at = excluded.at""",
        workspace=workspace, key=key, now=tx.now,
    )  # fmt: skip
    return before

"""What people chose for themselves, and the roles that admins gave them."""

from storage.database import Tx

_CALENDAR_TABLES = ("links", "addresses", "proofs")


def preferences(tx: Tx, workspace: str, person: str) -> dict[str, str]:
    rows = tx.rows(
        "select key, value from people where workspace = :workspace and id = :person",
        workspace=workspace,
        person=person,
    )
    return {row["key"]: row["value"] for row in rows}


def prefer(tx: Tx, workspace: str, person: str, changes: dict[str, str]) -> None:
    for key, value in changes.items():
        tx.change(
            """insert into people (workspace, id, key, value) values (:workspace, :person, :key, :value)
               on conflict (workspace, id, key) do update set value = excluded.value""",
            workspace=workspace, person=person, key=key, value=value,
        )  # fmt: skip


def forget(tx: Tx, workspace: str, person: str) -> None:
    for sql in (
        "delete from people where workspace = :workspace and id = :person",
        "delete from homes where workspace = :workspace and person = :person",
        *(f"delete from {table} where workspace = :workspace and person = :person" for table in _CALENDAR_TABLES),
        "delete from held where workspace = :workspace and owner = :person",
    ):
        tx.change(sql, workspace=workspace, person=person)


def home(tx: Tx, platform: str, person: str, since: float) -> str | None:
    workspace: str | None = tx.value(
        "select workspace from homes where platform = :platform and person = :person and at >= :since",
        platform=platform, person=person, since=since,
    )  # fmt: skip
    return workspace


def set_home(tx: Tx, platform: str, person: str, workspace: str) -> None:
    tx.change(
        """insert into homes (platform, person, workspace, at) values (:platform, :person, :workspace, :now)
           on conflict (platform, person) do update set workspace = excluded.workspace, at = excluded.at""",
        platform=platform, person=person, workspace=workspace, now=tx.now,
    )  # fmt: skip


def roles(tx: Tx, workspace: str) -> dict[str, int]:
    """Each with the count of its holders."""
    rows = tx.rows(
        "select role, count(*) as holders from roles where workspace = :workspace group by role order by role",
        workspace=workspace,
    )
    return {row["role"]: row["holders"] for row in rows}


def holders(tx: Tx, workspace: str, role: str, most: int = 2**31) -> list[str]:
    """Written as mentions."""
    rows = tx.rows(
        "select holder from roles where workspace = :workspace and role = :role order by holder limit :most",
        workspace=workspace, role=role, most=most,
    )  # fmt: skip
    return [row["holder"] for row in rows]


def grants_for(tx: Tx, workspace: str, person: str) -> list[tuple[str, str]]:
    """Each role with its holder, where that is this person or any group."""
    rows = tx.rows(
        """select role, holder from roles where workspace = :workspace and holder = :mention union all
           select role, holder from roles where workspace = :workspace and holder > '<@&' and holder < '<@&~'""",
        workspace=workspace, mention=f"<@{person}>",
    )  # fmt: skip
    return [(role, holder) for role, holder in rows]


def grant(tx: Tx, workspace: str, role: str, holder: str) -> None:
    tx.change(
        "insert into roles (workspace, role, holder) values (:workspace, :role, :holder) on conflict do nothing",
        workspace=workspace, role=role, holder=holder,
    )  # fmt: skip


def revoke(tx: Tx, workspace: str, role: str, holder: str) -> bool:
    return bool(
        tx.change(
            "delete from roles where workspace = :workspace and role = :role and holder = :holder",
            workspace=workspace, role=role, holder=holder,
        )
    )  # fmt: skip

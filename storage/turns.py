"""What it takes to stop a turn that another server is running, or that has yet to begin."""

from storage.database import Row, Tx

STOP_LANE = "stop:"  # of the jobs, followed by the turn's reference


def in_hand(tx: Tx) -> list[Row]:
    return tx.rows("select kind, body from work where queue = 'inbox' and leased > 0")


def waiting(tx: Tx, lane: str, owner: str) -> list[Row]:
    return tx.rows(
        "select id, body from work where queue = 'inbox' and lane = :lane and owner = :owner and leased = 0",
        lane=lane, owner=owner,
    )  # fmt: skip


def rewrite(tx: Tx, work_id: int, body: str) -> None:
    tx.change("update work set body = :body where id = :id", body=body, id=work_id)


def to_stop(tx: Tx) -> set[str]:
    rows = tx.rows(
        "select lane from work where queue = 'jobs' and lane > :first and lane < :beyond",
        first=STOP_LANE, beyond=f"{STOP_LANE}~",
    )  # fmt: skip
    return {row["lane"].removeprefix(STOP_LANE) for row in rows}

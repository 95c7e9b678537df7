"""The inbox, the outbox and due jobs: one queue mechanism under three names.

`leased` is 0, or the second by the database's clock at which the lease lapses unless it is renewed.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass

from storage.database import Tx

LEASE_SECONDS = 7
SUSPECT = 3  # an item that so many servers have died holding may be what killed them

# A turn also waits for its session's last answer to be posted, which its preview would otherwise overtake.
_NEXT_IN_LANE = """not exists (select 1 from work e where e.queue = w.queue and e.lane = w.lane and e.id < w.id)
    and (w.queue <> 'inbox' or not exists (select 1 from work o where o.queue = 'outbox' and o.lane = w.lane))"""
_CLAIMABLE = f"queue = :queue and leased = 0 and due_at <= :now and {_NEXT_IN_LANE}"
# Workspaces take turns, and so do the people of each. What is in hand counts as turns taken.
_IN_FAIR_ORDER = f"""
    select id, fence, deaths from (
        select id, fence, deaths, leased,
            row_number() over (partition by workspace order by leased = 0, own_turn, id) as turn
        from (
            select id, fence, deaths, leased, workspace,
                row_number() over (partition by workspace, owner order by leased = 0, due_at, id) as own_turn
            from work w where queue = :queue and leased > 0 or {_CLAIMABLE}
        ) as by_person
    ) as by_workspace where leased = 0 order by deaths >= {SUSPECT}, turn, id limit :most"""


class LeaseLost(Exception):
    """Someone else has claimed this work since, so the transaction must not commit."""


@dataclass(frozen=True, slots=True)
class Lease:
    id: int
    queue: str
    fence: int  # rises with every claim
    failures: int
    deaths: int

    @property
    def attempt(self) -> int:
        """From 1. Being handed back, as at a clean stop, uses none up."""
        return self.failures + self.deaths + 1

    @property
    def is_suspect(self) -> bool:
        return self.deaths >= SUSPECT


def add(
    tx: Tx, workspace: str, queue: str, lane: str, kind: str, body: str, due_at: float = 0, tag: str = "",
    owner: str = "",
) -> None:  # fmt: skip
    if tag and tx.change(
        """update work set body = :body, due_at = :due_at where fence = 0 and id = (
               select max(id) from work where queue = :queue and lane = :lane and tag = :tag)""",
        body=body, due_at=due_at, queue=queue, lane=lane, tag=tag,
    ):  # fmt: skip
        tx.stirred.add(queue)
        return
    tx.change(
        """insert into work (workspace, queue, lane, kind, tag, body, due_at, owner)
           values (:workspace, :queue, :lane, :kind, :tag, :body, :due_at, :owner)""",
        workspace=workspace, queue=queue, lane=lane, kind=kind, tag=tag, body=body, due_at=due_at, owner=owner,
    )  # fmt: skip
    tx.stirred.add(queue)


def claim(tx: Tx, queue: str, most: int, has_suspect: bool = False) -> list[tuple[Lease, str, str]]:
    """Lease the due rows that are next in their lanes, and return each with its kind and body.

    A server holds one suspect at a time, so that an item that kills it takes no other down with it for good.
    """
    due = tx.rows(
        f"select id, fence, deaths from work w where {_CLAIMABLE} order by due_at, id limit :most",
        queue=queue, now=tx.now, most=most + 1,
    )  # fmt: skip
    if len(due) > most:
        due = tx.rows(_IN_FAIR_ORDER, queue=queue, now=tx.now, most=most)
    claimed = []
    for id_, fence, deaths in sorted(map(tuple, due)):
        if has_suspect and deaths >= SUSPECT:
            continue
        if row := tx.row(
            f"""update work set leased = :until, fence = fence + 1 where id = (
                    select id from work where id = :id and fence = :fence {tx.skip_locked}
                ) returning failures, kind, body""",
            until=_until(tx), id=id_, fence=fence,
        ):  # fmt: skip
            claimed.append((Lease(id_, queue, fence + 1, row["failures"], deaths), row["kind"], row["body"]))
            has_suspect |= deaths >= SUSPECT
    return claimed


def next_due(tx: Tx, queue: str) -> float | None:
    due_at: float | None = tx.value(
        "select min(due_at) from work where queue = :queue and leased = 0 and due_at > :now", queue=queue, now=tx.now
    )
    return due_at


def hold(tx: Tx, lease: Lease) -> None:
    if not tx.change(
        "update work set leased = :until where id = :id and fence = :fence",
        until=_until(tx), id=lease.id, fence=lease.fence,
    ):  # fmt: skip
        raise LeaseLost


def renew(tx: Tx, leases: Collection[Lease]) -> set[Lease]:
    """Returns those that are no longer held."""
    if not leases:
        return set()
    ids = ", ".join(f"{lease.id:d}" for lease in leases)  # as well as the pairs, for the index
    pairs = ", ".join(f"({lease.id:d}, {lease.fence:d})" for lease in leases)
    rows = tx.rows(
        f"""update work set leased = :until where leased > 0 and id in ({ids}) and (id, fence) in (values {pairs})
            returning id, queue, fence, failures, deaths""",
        until=_until(tx),
    )
    return set(leases) - {Lease(*row) for row in rows}


def finish(tx: Tx, lease: Lease) -> None:
    lane = tx.value("delete from work where id = :id and fence = :fence returning lane", id=lease.id, fence=lease.fence)
    if lane is None:
        raise LeaseLost
    if is_queued(tx, lease.queue, lane):
        tx.stirred.add(lease.queue)
    elif lease.queue == "outbox" and is_queued(tx, "inbox", lane):
        tx.stirred.add("inbox")


def postpone(tx: Tx, lease: Lease, seconds: float, failed: bool = False) -> None:
    tx.change(
        "update work set leased = 0, due_at = :due_at, failures = failures + :failed where id = :id and fence = :fence",
        due_at=tx.now + seconds, failed=int(failed), id=lease.id, fence=lease.fence,
    )  # fmt: skip
    tx.stirred.add(lease.queue)


def withdraw(tx: Tx, queue: str, lane: str) -> bool:
    """Remove a lane's rows. Whoever holds one loses its lease."""
    return bool(tx.change("delete from work where queue = :queue and lane = :lane", queue=queue, lane=lane))


def is_queued(tx: Tx, queue: str, lane: str) -> bool:
    return bool(tx.value("select 1 from work where queue = :queue and lane = :lane limit 1", queue=queue, lane=lane))


def busy_lanes(tx: Tx, workspace: str, queue: str) -> list[str]:
    rows = tx.rows(
        "select distinct lane from work where queue = :queue and workspace = :workspace",
        queue=queue,
        workspace=workspace,
    )
    return [row["lane"] for row in rows]


def backlog(tx: Tx, queue: str, workspace: str = "") -> int:
    """How much is due or in hand, in one workspace or in all."""
    total: int = tx.value(
        """select count(*) from work
           where (queue = :queue and leased > 0 or queue = :queue and leased = 0 and due_at <= :now)
           and :workspace in ('', workspace)""",
        queue=queue, now=tx.now, workspace=workspace,
    )  # fmt: skip
    return total


def take_back(tx: Tx) -> None:
    """End every lease. For a server that knows it is the only one."""
    tx.change("update work set leased = 0, deaths = deaths + 1 where leased > 0")


def take_lapsed(tx: Tx, queue: str) -> int:
    """End the leases of a server that has died or frozen."""
    lapsed = tx.change(
        "update work set leased = 0, deaths = deaths + 1 where queue = :queue and leased > 0 and leased <= :now",
        queue=queue, now=math.floor(tx.shared_now),
    )  # fmt: skip
    if lapsed:
        tx.stirred.add(queue)
    return lapsed


def _until(tx: Tx) -> int:
    return math.ceil(tx.shared_now) + LEASE_SECONDS

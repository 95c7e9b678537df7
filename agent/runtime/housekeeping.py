"""Applies each workspace's retention, once an hour."""

from datetime import UTC, datetime

from agent.chat.events import Place
from agent.chat.queues import Claim, Topic
from agent.chat.services import Services
from agent.clock import DAY
from agent.policy.settings import settings_at
from storage import retention, work
from storage.database import Tx

EVERY = 3600
BOOKKEEPING_KEPT = 400 * DAY

ROUNDS = Topic("jobs", "housekeeping", str)


def schedule(tx: Tx) -> None:
    if not work.is_queued(tx, ROUNDS.queue, ROUNDS.kind):
        ROUNDS.put(tx, "", ROUNDS.kind, "", tx.now + EVERY)


async def keep_house(services: Services, claim: Claim[str]) -> None:
    run, workspace = services.db.run, ""
    while workspace := await run(retention.workspace_after, workspace):
        while await run(_expire_words, workspace):
            pass
    while await run(_expire_bookkeeping):
        pass

    def again(tx: Tx) -> None:
        work.finish(tx, claim.lease)
        schedule(tx)

    await run(again)


def _expire_words(tx: Tx, workspace: str) -> bool:
    kept = settings_at(tx, Place(workspace)).length("retention")
    return retention.expire_words(tx, workspace, tx.now - kept.total_seconds())


def _expire_bookkeeping(tx: Tx) -> bool:
    before = tx.now - BOOKKEEPING_KEPT
    return retention.expire_bookkeeping(tx, before, datetime.fromtimestamp(before, UTC).date().isoformat())

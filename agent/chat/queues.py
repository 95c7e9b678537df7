"""Typed work. A lower floor puts an item on a topic, and the runtime decides who handles it."""

import secrets
import time
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from pydantic import TypeAdapter

from agent.chat.events import Message
from storage import work
from storage.database import Database, Tx

Queue = Literal["inbox", "outbox", "jobs"]
Item = TypeVar("Item")


class Topic(Generic[Item]):
    def __init__(self, queue: Queue, kind: str, item_type: type[Item]) -> None:
        self.queue = queue
        self.kind = kind
        self._codec = TypeAdapter(item_type)

    def put(self, tx: Tx, workspace: str, lane: str, item: Item, due_at: float = 0, tag: str = "") -> None:
        """Items of one lane are handled one at a time, in order. One with a `tag` replaces its untried forerunner."""
        body = self.write(item)
        message = getattr(item, "message", None)
        owner = message.author if isinstance(message, Message) else ""
        work.add(tx, workspace, self.queue, lane, self.kind, body, due_at, tag, owner)

    def write(self, item: Item) -> str:
        return self._codec.dump_json(item).decode()

    def read(self, body: str) -> Item:
        return self._codec.validate_json(body)


@dataclass(frozen=True, slots=True)
class Claim(Generic[Item]):
    """An item being handled. Its handler calls `work.finish` in the transaction that stores the outcome."""

    item: Item
    lease: work.Lease

    async def make_sure(self, db: Database) -> None:
        """The world checks no fence, so this comes last before an effect. After a freeze on the way, it asks again."""
        while db.is_shared:
            asked = time.monotonic()
            await db.run_alongside(work.hold, self.lease)
            if time.monotonic() - asked < work.LEASE_SECONDS / 2:
                return


def new_reference() -> str:
    """An id that people can read out: twelve hex digits, never all numeric."""
    return secrets.choice("abcdef") + secrets.token_hex(6)[1:]

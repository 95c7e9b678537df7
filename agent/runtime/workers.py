"""Claims due work and runs it. Workers sleep until a commit or a due time wakes them."""

import asyncio
import contextvars
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic

import structlog

from agent.chat.queues import Claim, Item, Topic
from agent.chat.services import Services
from agent.errors import Temporary
from agent.retry import backoff
from storage import work
from storage.database import Tx, is_outage

AT_ONCE = {"inbox": 200, "outbox": 200, "jobs": 50}
RENEW_EVERY = 1.0
A_DAY_OF_ATTEMPTS = 300  # with backoff
MOST_DEATHS = 8  # of servers that held one item
UNREADABLE_ATTEMPTS = 6
LAST_WORD_ATTEMPTS = 4

log = structlog.get_logger()


Claimed = list[tuple[work.Lease, str, str]]


@dataclass(frozen=True, slots=True)
class Route(Generic[Item]):
    """Who handles a topic. After `attempts` failures or crashes an item is dropped, and `give_up` has the last word."""

    topic: Topic[Item]
    handle: Callable[[Claim[Item]], Awaitable[None]]
    attempts: int = A_DAY_OF_ATTEMPTS
    give_up: Callable[[Tx, Item], None] | None = None


@dataclass(slots=True)
class _Queue:
    name: str
    running: dict[work.Lease, asyncio.Task[None]] = field(default_factory=dict)
    claiming: "asyncio.Future[tuple[Claimed, float | None]] | None" = None
    timer: asyncio.TimerHandle | None = None
    is_open: bool = False
    has_more: bool = False  # than there was room for
    has_suspect: bool = False

    @property
    def room(self) -> int:
        """A claim sorts the whole backlog, so a full house is refilled by the tenth."""
        room = AT_ONCE[self.name] - len(self.running)
        return room if room >= AT_ONCE[self.name] // 10 else 0

    def claim(self, tx: Tx) -> tuple[Claimed, float | None]:
        """With the seconds until more falls due."""
        room = self.room if self.is_open else 0
        claimed = work.claim(tx, self.name, room, self.has_suspect) if room else []
        self.has_more = len(claimed) == room
        due_at = work.next_due(tx, self.name)
        return claimed, None if due_at is None else due_at - tx.now


class Workers:
    def __init__(self, services: Services, routes: Iterable[Route[Any]]) -> None:
        self._services, self._db = services, services.db
        self._routes = {route.topic.kind: route for route in routes}
        self._queues = {name: _Queue(name) for name in AT_ONCE}
        self._renewing: asyncio.Task[None] | None = None

    async def start(self) -> None:
        if self._db.is_shared:
            self._renewing = asyncio.create_task(self._keep_leases())
        else:
            await self._db.run(work.take_back)
        for queue in self._queues.values():
            queue.is_open = True
            self._await_work(queue)
        self._db.listen(lambda name: self._db.stir(name) if name else self.wake_all())
        self.wake_all()

    def wake_all(self) -> None:
        for name in self._queues:
            self._db.stir(name)

    async def idle(self) -> None:
        """Return when nothing is running or due."""
        while under_way := [*self._tasks(), *self._claims()]:
            await asyncio.wait(under_way)

    async def stop(self, grace: float) -> None:
        """Begin no turn or write, and hand back what is still unfinished after `grace` seconds."""
        self._queues["inbox"].is_open = self._queues["jobs"].is_open = False
        try:
            await asyncio.wait_for(self.idle(), grace)
        except TimeoutError:
            log.info("stopping with work in hand")
        self._queues["outbox"].is_open = False
        while claims := self._claims():
            await asyncio.wait(claims)  # or their leases would be unknown here
        unfinished = self._leases()
        for pending in filter(None, (*self._tasks(), self._renewing, *(one.timer for one in self._queues.values()))):
            pending.cancel()
        await self.idle()
        try:
            await self._db.run(_hand_back, unfinished)
        except Exception as error:
            log.warning("work will be taken back later", reason=str(error))

    def _leases(self) -> list[work.Lease]:
        return [lease for queue in self._queues.values() for lease in queue.running]

    def _tasks(self) -> list[asyncio.Task[None]]:
        return [task for queue in self._queues.values() for task in queue.running.values() if not task.done()]

    def _claims(self) -> list[asyncio.Future[Any]]:
        return [one.claiming for one in self._queues.values() if one.claiming and not self._db.is_parked(one.name)]

    async def _keep_leases(self) -> None:
        """Among several servers: renew this one's leases, and end those that another has let lapse."""
        limiter = self._services.limiter
        limiter.sure_until = time.monotonic() + work.LEASE_SECONDS
        while True:
            began = time.monotonic()
            # After a gap the database may have been away for everyone, so the others get a moment to renew too.
            was_away = began > limiter.sure_until
            try:
                lost = await self._db.run_next(partial(_renew, leases=self._leases(), take_lapsed=not was_away))
            except Exception as error:
                log.warning("cannot renew leases", reason=str(error))
            else:
                if time.monotonic() > limiter.sure_until:
                    # Another server has these turns now. A write or a post is left to end, and to record what it can.
                    for lease in lost & (turns := self._queues["inbox"].running).keys():
                        turns[lease].cancel()
                limiter.sure_until = began + work.LEASE_SECONDS
                self.wake_all()  # for rows that were skipped while a rival, who then died, was claiming them
            await asyncio.sleep(RENEW_EVERY)

    def _await_work(self, queue: _Queue) -> None:
        queue.claiming = self._db.when_stirred(queue.name, queue.claim)
        queue.claiming.add_done_callback(partial(self._begin, queue), context=contextvars.Context())

    def _begin(self, queue: _Queue, claiming: "asyncio.Future[tuple[Claimed, float | None]]") -> None:
        try:
            claimed, wait = claiming.result()
        except Exception:
            log.exception("cannot claim work", queue=queue.name)
            claimed, wait, queue.has_more = [], 1.0, False
        for lease, kind, body in claimed:
            queue.running[lease] = asyncio.create_task(self._run(queue, lease, kind, body))
            queue.has_suspect |= lease.is_suspect
        if queue.timer:
            queue.timer.cancel()
        queue.claiming = queue.timer = None
        if queue.is_open:
            if wait is not None:
                queue.timer = claiming.get_loop().call_later(wait, self._db.stir, queue.name)
            self._await_work(queue)
            self._refill(queue)

    def _refill(self, queue: _Queue) -> None:
        if queue.has_more and queue.room:
            self._db.stir(queue.name)

    async def _run(self, queue: _Queue, lease: work.Lease, kind: str, body: str) -> None:
        try:
            await self._attempt(lease, kind, body)
        except work.LeaseLost:
            log.warning("lease lost", kind=kind)
        except Exception as error:
            log.warning("work failed", kind=kind, reason=str(error), exc_info=not isinstance(error, Temporary))
            # An outage uses up no attempt, but its waits must still grow: each try at a turn may pay for a model.
            failed = not is_outage(error)
            await self._postpone(lease, backoff(lease.attempt if failed else lease.fence, error), failed)
        finally:
            del queue.running[lease]
            if lease.is_suspect:
                queue.has_suspect, queue.has_more = False, True
            self._refill(queue)

    async def _attempt(self, lease: work.Lease, kind: str, body: str) -> None:
        try:
            route = self._routes[kind]
            item = route.topic.read(body)
        except (KeyError, ValueError):  # the error would quote the item
            if self._db.is_shared and lease.attempt < UNREADABLE_ATTEMPTS:
                raise Temporary("unreadable, though a newer server may understand it") from None
            log.error("dropping unreadable work", kind=kind)
            await self._db.run(work.finish, lease)
            return
        structlog.contextvars.bind_contextvars(ref=getattr(item, "ref", None) or lease.id)
        if lease.attempt <= route.attempts and lease.deaths < MOST_DEATHS:
            await route.handle(Claim(item, lease))
            return
        log.error("giving up", kind=kind, failures=lease.failures, deaths=lease.deaths)

        def drop(tx: Tx) -> None:
            work.finish(tx, lease)
            if route.give_up and lease.attempt <= route.attempts + LAST_WORD_ATTEMPTS:
                route.give_up(tx, item)

        await self._db.run(drop)

    async def _postpone(self, lease: work.Lease, seconds: float, failed: bool) -> None:
        """Keeps trying, because a lease that is never handed back would block its lane."""
        while True:
            try:
                return await self._db.run(work.postpone, lease, seconds, failed)
            except Exception as error:
                log.warning("cannot hand work back", reason=str(error))
                await asyncio.sleep(1)


def _renew(tx: Tx, leases: list[work.Lease], take_lapsed: bool) -> set[work.Lease]:
    lost = work.renew(tx, leases)
    if take_lapsed and (taken := sum(work.take_lapsed(tx, queue) for queue in AT_ONCE)):
        log.warning("taking over from another server", items=taken)
    return lost


def _hand_back(tx: Tx, leases: list[work.Lease]) -> None:
    for lease in leases:
        work.postpone(tx, lease, 0)

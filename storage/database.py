"""Transactions, the same on either database."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, TypeVar

from storage.connection import CannotOpen as CannotOpen
from storage.connection import Connection
from storage.connection import Row as Row
from storage.extras import missing_extra
from storage.schema import STEPS
from storage.sqlite import Sqlite

if TYPE_CHECKING:
    from storage.postgres import Postgres

MOST_IN_A_COMMIT = 64

Location = Path | str  # a SQLite file, or a PostgreSQL URL
Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


class Tx:
    """One transaction. It never spans a network call, because what runs in it cannot await."""

    def __init__(self, connection: Connection, now: float, shared_now: float, stirred: set[str]) -> None:
        self._connection = connection
        self.dialect = connection.dialect
        self.skip_locked = connection.skip_locked
        self.now = now
        self.shared_now = shared_now  # by the database's clock, on which all servers agree
        self.stirred = stirred  # the queues whose workers to wake after the commit

    def rows(self, sql: str, /, **parameters: Any) -> list[Row]:
        return list(self._connection.execute(sql, parameters).fetchall())

    def row(self, sql: str, /, **parameters: Any) -> Row | None:
        rows = self._connection.execute(sql, parameters).fetchall()
        return rows[0] if rows else None

    def value(self, sql: str, /, **parameters: Any) -> Any:
        row = self.row(sql, **parameters)
        return row[0] if row else None

    def change(self, sql: str, /, **parameters: Any) -> int:
        """Returns how many rows changed."""
        return self._connection.execute(sql, parameters).rowcount


@dataclass(slots=True)
class _Job:
    body: Callable[[Tx], Any]
    alone: bool
    future: "asyncio.Future[Any]"
    returned: Any = None
    error: BaseException | None = None


class Database:
    """Runs transactions in order, on a thread of its own. A command that writes beside a server is not `as_server`."""

    def __init__(self, location: Location, now: Callable[[], float], *, as_server: bool = True) -> None:
        self._now = now
        self._connection = connect(location, as_server)
        self.is_shared = self._connection.is_shared
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._urgent: deque[_Job] = deque()
        self._parked: dict[str, _Job] = {}  # by the queue whose stirring each awaits
        self._stirred: set[str] = set()  # while nothing was parked
        self._parking, self._in_use = threading.Lock(), threading.Lock()
        self._is_closed = False
        self._thread = threading.Thread(target=self._serve, name="database", daemon=True)
        self._thread.start()

    async def run(
        self, body: Callable[Concatenate[Tx, Arguments], Returned], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Returned:
        """Call `body` in a transaction, which commits unless it raises."""
        return await self._submit(lambda tx: body(tx, *args, **kwargs), alone=True)

    async def run_alongside(
        self, body: Callable[Concatenate[Tx, Arguments], Returned], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Returned:
        """Without waiting for other servers. Only for a `body` that is right whatever they commit meanwhile."""
        return await self._submit(lambda tx: body(tx, *args, **kwargs), alone=False)

    async def run_next(self, body: Callable[[Tx], Returned]) -> Returned:
        """Ahead of all that wait, however long their line has grown."""
        job = _Job(body, True, asyncio.get_running_loop().create_future())
        self._urgent.append(job)
        self._submit(lambda tx: None, alone=False).cancel()  # only to wake the thread
        returned: Returned = await job.future
        return returned

    async def glance(
        self, body: Callable[Concatenate[Tx, Arguments], Returned], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Returned:
        """For a `body` that only reads, and by key. An idle SQLite answers sooner than its thread would wake."""
        if self.is_shared or not self._jobs.empty() or not self._in_use.acquire(blocking=False):
            return await self.run(body, *args, **kwargs)
        try:
            return body(Tx(self._connection, self._now(), time.time(), set()), *args, **kwargs)
        finally:
            self._in_use.release()

    def when_stirred(self, queue: str, body: Callable[[Tx], Returned]) -> "asyncio.Future[Returned]":
        """Run `body` alongside, straight after whatever next stirs `queue`, or has done so since the last time."""
        with self._parking:
            job = self._parked[queue] = _Job(body, False, asyncio.get_running_loop().create_future())
            is_owed = queue in self._stirred
        if is_owed:
            self.stir(queue)
        return job.future

    def stir(self, queue: str) -> None:
        """From any thread."""
        with self._parking:
            if job := self._parked.pop(queue, None):
                self._stirred.discard(queue)
                self._jobs.put(job)
            else:
                self._stirred.add(queue)

    def is_parked(self, queue: str) -> bool:
        return queue in self._parked

    def listen(self, on_stirred: Callable[[str | None], None]) -> None:
        """Call back, on any thread, with each queue that another server stirs, or None if it may have been any."""
        self._connection.listen(on_stirred)

    def close(self) -> None:
        self._is_closed = True
        self._jobs.put(None)
        self._thread.join()
        self._connection.close()

    def _submit(self, body: Callable[[Tx], Returned], alone: bool) -> "asyncio.Future[Returned]":
        if self._is_closed:
            raise RuntimeError("the database is closed")
        self._jobs.put(job := _Job(body, alone, asyncio.get_running_loop().create_future()))
        return job.future

    def _serve(self) -> None:
        while first := self._urgent.popleft() if self._urgent else self._jobs.get():
            if first.future.cancelled():
                continue
            group = [first]
            try:
                with self._in_use:
                    self._transact(group)
            except BaseException as error:
                for job in group:  # even one that failed by itself, since it saw changes that are now undone
                    job.error = error
            with suppress(RuntimeError):  # the loop has closed
                first.future.get_loop().call_soon_threadsafe(_settle, group)

    def _transact(self, group: list[_Job]) -> None:
        """A commit waits for the disk, so on SQLite those that have queued up meanwhile join `group` and share it."""
        stirred: set[str] = set()
        with self._connection.transaction(stirred, group[0].alone) as shared_now:
            self._apply(group[0], stirred, shared_now)
            while len(group) < MOST_IN_A_COMMIT and not (self.is_shared or self._jobs.empty()):
                if (job := self._jobs.get()) is None:
                    self._jobs.put(None)
                    break
                if not job.future.cancelled():
                    group.append(job)
                    self._apply_apart(job, shared_now)

    def _apply(self, job: _Job, stirred: set[str], shared_now: float) -> None:
        job.returned = job.body(Tx(self._connection, self._now(), shared_now, stirred))
        for queue in stirred:
            self.stir(queue)

    def _apply_apart(self, job: _Job, shared_now: float) -> None:
        """Its failure undoes nothing but itself."""
        self._connection.execute("savepoint job", {})
        try:
            self._apply(job, set(), shared_now)
        except Exception as error:
            job.error = error
            try:
                self._connection.execute("rollback to job", {})
            except Exception:
                raise error from None  # SQLite has undone them all, as on a full disk
        self._connection.execute("release job", {})


def _settle(group: list[_Job]) -> None:
    for job in group:
        if job.future.cancelled():
            continue
        if isinstance(job.error, StopIteration):  # which a future refuses, and the rest would then wait for ever
            failure = RuntimeError("a transaction raised StopIteration")
            failure.__cause__ = job.error
            job.future.set_exception(failure)
        elif job.error:
            job.future.set_exception(job.error)
        else:
            job.future.set_result(job.returned)


def is_outage(error: Exception) -> bool:
    """The database is locked, full or away. Both drivers use one name for that, and for some statements at fault."""
    if getattr(error, "sqlite_errorname", "") == "SQLITE_ERROR" or str(getattr(error, "sqlstate", "")).startswith("54"):
        return False
    return any(kind.__name__ in ("OperationalError", "CannotOpen") for kind in type(error).__mro__)


def connect(location: Location, as_server: bool = True) -> Connection:
    return Sqlite.open(location, as_server) if isinstance(location, Path) else postgres().open(location)


@contextmanager
def reading(location: Location, now: float) -> Iterator[Tx]:
    """A view of a database that servers may be using, for a command that only reads."""
    with Sqlite.snapshot(location) if isinstance(location, Path) else postgres().snapshot(location) as connection:
        yield Tx(connection, now, now, set())


def examine(location: Location) -> Literal["new", "older", "current"]:
    """Raises `CannotOpen` where a server would, but changes nothing, and disturbs none that is running."""
    applied = Sqlite.examine(location) if isinstance(location, Path) else postgres().examine(location)
    return "current" if len(applied) == len(STEPS) else "older" if applied else "new"


def postgres() -> "type[Postgres]":
    if missing := missing_extra("psycopg", "postgresql"):
        raise CannotOpen(f"PostgreSQL {missing}")
    from storage.postgres import Postgres

    return Postgres

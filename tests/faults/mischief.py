"""What goes wrong, at random, while the team keeps asking."""

import asyncio
import resource
import signal
import sqlite3
from contextlib import closing, suppress

from storage.work import LEASE_SECONDS
from tests.fakes.model import cut, fail, stopped


async def kill(stage, replica):
    replica.signal(signal.SIGKILL)


async def kill_at_a_boundary(stage, replica):
    replica.signal(signal.SIGUSR1)


async def terminate(stage, replica):
    replica.signal(signal.SIGTERM)


async def freeze(stage, replica, seconds=LEASE_SECONDS + 4):
    replica.signal(signal.SIGSTOP)
    try:
        with stage.blow():
            await asyncio.sleep(seconds)
    finally:
        replica.signal(signal.SIGCONT)


async def drop_after_a_post(stage, replica):
    stage.chat.drop_after_next_post()


async def platform_429(stage, replica):
    stage.chat.fail_next(stage.random, 429)


async def platform_5xx(stage, replica):
    stage.chat.fail_next(stage.random, stage.random.choice((500, 503)))


async def close_the_sockets(stage, replica):
    await stage.chat.close_sockets()


async def silence_a_socket(stage, replica):
    stage.chat.silence_a_socket()


async def model_failure(stage, replica):
    failures = fail(429, retry_after=1), fail(503), cut("This"), stopped("Th", "reset")
    stage.model_failures.append(stage.random.choice(failures))


async def lock_the_database(stage, replica):
    """Now and then for longer than a server waits."""
    with closing(sqlite3.connect(stage.database, timeout=0)) as db, stage.blow():
        while not db.in_transaction:
            with suppress(sqlite3.OperationalError):
                db.execute("begin immediate")
            await asyncio.sleep(0.001)
        await asyncio.sleep(stage.random.choice((0.3, 0.3, 0.3, 6)))


async def fill_the_disk(stage, replica):
    """The server can write no file past its first kilobyte, so every commit fails."""
    pid, unlimited = replica.pid, resource.RLIM_INFINITY
    with suppress(ProcessLookupError), stage.blow():
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (1024, unlimited))
        await asyncio.sleep(0.5)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))


async def cut_the_database_off(stage, replica):
    with stage.blow():
        stage.rows("select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'moim'")


EVERYWHERE = {
    kill: 5, kill_at_a_boundary: 10, terminate: 1,
    drop_after_a_post: 5, platform_429: 3, platform_5xx: 3, model_failure: 5,
    close_the_sockets: 1, silence_a_socket: 0.3,
}  # fmt: skip
ON_SQLITE = EVERYWHERE | {lock_the_database: 1, fill_the_disk: 1}
ON_POSTGRESQL = EVERYWHERE | {kill: 2, kill_at_a_boundary: 4, freeze: 1, cut_the_database_off: 1}

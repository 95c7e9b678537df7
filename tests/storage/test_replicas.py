"""Several connections to one PostgreSQL, as several servers have."""

import asyncio
import threading
from contextlib import ExitStack, closing, suppress

import psycopg
import pytest

from storage import postgres, work, workspaces
from storage.database import CannotOpen, Database
from tests.databases import new_postgres
from tests.world import eventually


@pytest.fixture
async def replicas(cluster):
    """They start together on an empty database, so each would migrate it."""
    url = new_postgres(cluster)
    with ExitStack() as stack:
        opened = await asyncio.gather(*(asyncio.to_thread(Database, url, float) for _ in range(3)))
        yield [stack.enter_context(closing(db)) for db in opened]


def count_up(tx):
    count = next((int(value) for *_, value in workspaces.settings(tx, "w", "")), 0) + 1
    workspaces.set_setting(tx, "w", "", "count", str(count))
    return count


async def test_reading_and_then_writing_loses_nothing(replicas):
    counts = await asyncio.gather(*(db.run(count_up) for db in replicas * 50))
    assert sorted(counts) == list(range(1, 151))


async def test_leases_are_renewed_ahead_of_a_backlog(replicas):
    db, (inside, go_on) = replicas[0], (threading.Event(), threading.Event())
    busy = asyncio.ensure_future(db.run(lambda tx: inside.set() or go_on.wait()))
    await eventually(inside.is_set)
    counts = asyncio.gather(db.run(count_up), db.run(count_up), db.run_next(count_up))
    asyncio.get_running_loop().call_soon(go_on.set)
    assert (await busy, await counts) == (True, [2, 3, 1])


async def test_one_that_freezes_in_a_transaction_holds_nobody_up_and_commits_nothing(replicas):
    frozen, other, _ = replicas
    inside, thaw = threading.Event(), threading.Event()

    def freeze(tx):
        tx.change("set local idle_in_transaction_session_timeout = 100")  # to spare the test the wait
        count_up(tx)
        inside.set()
        thaw.wait()

    assert await frozen.run(lambda tx: tx.value("show idle_in_transaction_session_timeout")) == (
        f"{postgres.LONGEST_SILENCE}s"
    )
    stuck = asyncio.ensure_future(frozen.run(freeze))
    await eventually(inside.is_set)
    try:
        assert await other.run(count_up) == 1
    finally:
        thaw.set()
    with pytest.raises(psycopg.Error):
        await stuck
    assert await frozen.run(count_up) == 2


async def test_a_commit_wakes_the_others_even_after_the_database_restarts(replicas, cluster):
    sender, listener, _ = replicas
    heard = []
    listener.listen(heard.append)
    for _ in range(2):
        await eventually(lambda: heard == [None])
        await sender.run(work.add, "w", "inbox", "lane", "kind", "")
        await eventually(lambda: heard == [None, "inbox"])
        heard.clear()
        with psycopg.connect(cluster.url()) as db:
            db.execute("select pg_terminate_backend(pid, 5000) from pg_stat_activity where application_name = 'moim'")


async def test_an_error_that_is_swallowed_does_not_pass_for_a_commit(replicas):
    def careless(tx):
        count_up(tx)
        with suppress(psycopg.Error):
            tx.value("select 1 / 0")

    with pytest.raises(psycopg.Error):
        await replicas[0].run(careless)
    assert await replicas[0].run(count_up) == 1


@pytest.mark.parametrize(("ending", "told"), [("nowhere", "does not exist"), ("postgres?a=%zz", "not a valid")])
def test_a_wrong_url_is_explained_without_its_password(cluster, ending, told):
    with pytest.raises(CannotOpen, match=told) as refusal:
        Database(cluster.url(ending).replace("@", ":hunter22@"), float)
    assert "hunter22" not in str(refusal.value)

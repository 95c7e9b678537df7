import asyncio
import sqlite3
import stat
import threading
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from agent.runtime.workers import RENEW_EVERY
from storage import audit, usage, work
from storage.database import CannotOpen, Database, is_outage
from storage.schema import STEPS


def add(tx, *items):
    for lane, body, due_at in items:
        work.add(tx, "w", "inbox", lane, "kind", body, due_at)


async def claim(db):
    return {body: lease for lease, _, body in await db.run(work.claim, "inbox", 10)}


async def test_only_the_oldest_due_item_of_a_lane_can_be_claimed(db):
    await db.run(add, ("a", "a1", 0), ("a", "a2", 0), ("b", "b1", 0), ("c", "later", 200), ("c", "behind it", 0))
    first = await claim(db)
    assert (list(first), await claim(db)) == (["a1", "b1"], {})
    await db.run(work.finish, first["a1"])
    assert list(await claim(db)) == ["a2"]
    assert await db.run(work.next_due, "inbox") == 200


async def test_a_turn_waits_until_its_sessions_last_answer_is_posted(db):
    await db.run(add, ("a", "next turn", 0))
    await db.run(work.add, "w", "outbox", "a", "kind", "last answer")
    ((posting, _, _),) = await db.run(work.claim, "outbox", 10)
    assert await claim(db) == {}
    assert await db.run(lambda tx: work.finish(tx, posting) or tx.stirred) == {"inbox"}
    assert list(await claim(db)) == ["next turn"]


async def test_a_lost_lease_commits_nothing(db):
    await db.run(add, ("a", "a1", 0))
    stale = (await claim(db))["a1"]
    await db.run(work.take_back)
    await claim(db)

    def finish_late(tx):
        add(tx, ("b", "its answer", 0))
        work.finish(tx, stale)

    with pytest.raises(work.LeaseLost):
        await db.run(finish_late)
    assert await claim(db) == {}


async def test_a_lease_that_is_not_renewed_is_taken_over_within_ten_seconds(db):
    last_look = 10 - RENEW_EVERY  # the others look for lapsed leases that often
    await db.run(add, ("a", "kept", 0), ("b", "dropped", 0))
    leases = await claim(db)

    def after(tx, seconds, renewed):
        tx.shared_now += seconds
        return work.renew(tx, renewed), work.take_lapsed(tx, "inbox")

    assert await db.run(after, 0, []) == (set(), 0)
    assert await db.run(after, last_look, [leases["kept"]]) == (set(), 1)
    assert list(await claim(db)) == ["dropped"]
    assert await db.run(after, 0, leases.values()) == ({leases["dropped"]}, 0)


async def test_both_databases_answer_alike(db):
    def ask(tx):
        for tool in ("b", "Z", "가", "a b", "ab", "b"):
            usage.count_tool(tx, "w", "2027-03-01", tool, "calls")
        texts = dict.fromkeys(("workspace", "ref", "kind", "person", "session", "subject", "outcome", "body"), "x")
        audit.add(tx, **texts, arguments="100% :sure", words="a\0b")
        return (
            [row["tool"] for row in tx.rows("select tool from tool_usage order by tool")],
            tx.value("select sum(total) from tool_usage where total > :flag - 1", flag=True),
            tx.value("select count(*) from audit where arguments like '%0% :sure' and ref = :ref", ref="x"),
        )

    tools, total, found = await db.run(ask)
    assert (tools, total, type(total), found) == (["Z", "a b", "ab", "b", "가"], 6, int, 1)


async def test_a_database_from_a_newer_version_is_refused_untouched(location, monkeypatch):
    with monkeypatch.context() as future:
        future.setitem(STEPS, "future", "create table future (id {serial});")
        Database(location, float).close()
    monkeypatch.setitem(STEPS, "other", "create table other (id {serial});")
    before = location.read_bytes() if isinstance(location, Path) else None
    with pytest.raises(CannotOpen, match="newer Moim"):
        Database(location, float)
    if before:
        assert location.read_bytes() == before
    else:
        with psycopg.connect(location) as raw:
            assert raw.execute("select to_regclass('other')").fetchone() == (None,)


def test_the_files_are_for_their_owner_only_however_they_came(tmp_path):
    (path := tmp_path / "moim.db").touch()
    path.chmod(0o644)
    with closing(Database(path, float)):
        modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()}
    assert modes == dict.fromkeys(("moim.db", "moim.db-wal", "moim.db-shm", "moim.db.lock"), 0o600)


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("my notes" * 100)
    with pytest.raises(CannotOpen, match="not a database"):
        Database(path, float)
    assert path.read_text() == "my notes" * 100


async def queued_up(db, *bodies):
    """What each came to."""
    queued = threading.Event()
    together = asyncio.gather(db.run(lambda tx: queued.wait()), *map(db.run, bodies), return_exceptions=True)
    await asyncio.sleep(0)
    queued.set()
    return (await asyncio.wait_for(together, 10))[1:]


@pytest.mark.parametrize(("raised", "heard"), [(LookupError, LookupError), (StopIteration, RuntimeError)])
async def test_one_failure_among_transactions_that_share_a_commit_undoes_only_itself(db, raised, heard):
    def fail(tx):
        add(tx, ("b", "undone", 0))
        raise raised

    outcomes = await queued_up(db, lambda tx: add(tx, ("a", "before", 0)), fail, lambda tx: add(tx, ("c", "after", 0)))
    assert list(map(type, outcomes)) == [type(None), heard, type(None)]
    assert list(await claim(db)) == ["before", "after"]


async def test_all_who_share_a_commit_hear_that_the_disk_is_full_and_nothing_else(tmp_path):
    with closing(Database(tmp_path / "moim.db", float)) as db:
        await db.run(add, ("a", "a1", 0))
        lease = (await claim(db))["a1"]
        await db.run(lambda tx: tx.rows("pragma max_page_count = 1"))
        outcomes = await queued_up(
            db,
            lambda tx: work.withdraw(tx, "inbox", "a"),
            lambda tx: work.finish(tx, lease),  # which has lost its lease only if that commits
            lambda tx: tx.change("insert into workspaces (id, platform) values (zeroblob(1000000), '')"),
        )
        assert [(str(one), is_outage(one)) for one in outcomes] == [("database or disk is full", True)] * 3
        await db.run(work.finish, lease)


async def test_a_statement_that_can_never_work_is_no_outage(db):
    too_wide = f"select {', '.join('1' * 3000)}"
    (failure,) = await queued_up(db, lambda tx: tx.rows(too_wide))
    assert isinstance(failure, sqlite3.OperationalError | psycopg.OperationalError)
    assert not is_outage(failure)


async def test_a_death_or_a_failure_uses_up_an_attempt_and_handing_back_does_not(db):
    await db.run(add, ("a", "a1", 0))
    attempts = []
    for ending in ("handed back", "failed", "died", "handed back"):
        attempts.append((lease := (await claim(db))["a1"]).attempt)
        await (db.run(work.take_back) if ending == "died" else db.run(work.postpone, lease, 0, ending == "failed"))
    assert attempts == [1, 1, 2, 3]


async def test_items_that_may_have_killed_the_server_are_held_one_at_a_time(db):
    await db.run(add, ("a", "poison", 0), ("b", "bystander", 0))
    for _ in range(work.SUSPECT):
        assert len(await claim(db)) == 2
        await db.run(work.take_back)
    await db.run(add, ("c", "new", 0))
    assert list(await claim(db)) == ["poison", "new"]
    assert await db.run(work.claim, "inbox", 10, has_suspect=True) == []

"""Short runs against real processes. docs/reliability.md has the long ones."""

import asyncio
import signal

import pytest

from tests.databases import new_postgres
from tests.faults import mischief, runs
from tests.faults.reckoning import harms
from tests.faults.stage import FATES, Stage


async def test_a_seeded_storm_does_no_harm(tmp_path):
    faults = mischief.EVERYWHERE | {mischief.fill_the_disk: 2, mischief.silence_a_socket: 0}
    async with Stage(tmp_path, tmp_path / "moim.db", seed=2) as stage:
        counts = await runs.storm(stage, 24, faults, every=3, at_once=6, mishaps={"none": 4, "slow": 1, "busy": 1})
    assert (harms(counts), counts["turns"]) == ({}, 24), stage.harmed
    assert counts["kills"]


async def test_three_replicas_go_on_while_one_is_killed_and_one_is_frozen(tmp_path, cluster):
    async with Stage(tmp_path, new_postgres(cluster), replicas=3) as stage:
        counts = await runs.takeover(stage, threads=10)
    assert (harms(counts), counts["apologies"], counts["writes"]) == ({}, 0, counts["turns"] / 3), stage.harmed
    assert any("taking over" in replica.log.read_text() for replica in stage.replicas)


async def test_on_discord_what_is_asked_while_every_replica_is_down_is_answered_once(tmp_path, cluster):
    async with Stage(tmp_path, new_postgres(cluster), on="discord", replicas=2) as stage:
        await asyncio.gather(*(stage.converse(stage.job(), fate=fate) for fate in FATES))
        await stage.settle()
        await asyncio.gather(*(replica.close() for replica in stage.replicas))
        talking = [asyncio.create_task(stage.converse(stage.job(), stage.job("pay"))) for _ in range(3)]
        for replica in stage.replicas:
            replica.open()
        await asyncio.gather(*talking)
        counts = await stage.reckon()
    assert (harms(counts), counts["turns"], counts["writes done"]) == ({}, 9, 3), stage.harmed


async def test_a_silent_socket_a_broken_post_and_answers_with_nowhere_to_go_hold_nothing_up(tmp_path):
    async with Stage(tmp_path, tmp_path / "moim.db", silence=1) as stage:
        stage.chat.silence_a_socket()
        refused = [stage.converse(stage.job(), stage.job(), fate=fate) for fate in FATES]
        broken = stage.job("pay", "unpostable")
        broken.is_refused, broken.ended_at = True, 0  # its card never shows
        await asyncio.gather(stage.converse(broken, stage.job()), *refused)
        counts = await stage.reckon()
    assert (harms(counts), counts["turns"], counts["kills"]) == ({}, 8, 0), stage.harmed
    assert stage.chat.fake.sockets.connections > 1


async def test_a_message_that_kills_the_server_every_time_is_set_aside_alone(tmp_path):
    async with Stage(tmp_path, tmp_path / "moim.db") as stage:
        bystander = asyncio.create_task(stage.converse(stage.job(mishap="held")))
        await stage.until(lambda: stage.held)
        poisoned = asyncio.create_task(stage.converse(stage.job(mishap="poison"), stage.job()))
        await stage.until(lambda: stage.replicas[0].ends.total() >= 3)
        stage.model_is_free.set()
        await asyncio.gather(bystander, poisoned)
        counts = await stage.reckon()
    assert (harms(counts), counts["apologies"], counts["kills"]) == ({}, 1, 4), stage.harmed


async def test_an_idempotent_write_that_kills_the_server_every_time_ends_as_unknown(tmp_path):
    async with Stage(tmp_path, tmp_path / "moim.db") as stage:
        await stage.converse(stage.job("transfer", "poison"))
        counts = await stage.reckon()
    assert (harms(counts), counts["writes unknown"], counts["kills"]) == ({}, 1, 3), stage.harmed


async def test_sigterm_hands_a_turn_back(tmp_path, cluster):
    async with Stage(tmp_path, new_postgres(cluster)) as stage:
        talking = asyncio.create_task(stage.converse(stage.job(mishap="held")))
        await stage.until(lambda: stage.held)
        stage.replicas[0].signal(signal.SIGTERM)
        await stage.until(lambda: stage.held.total() == 2)
        stage.model_is_free.set()
        await talking
        assert (harms(await stage.reckon()), stage.replicas[0].ends) == ({}, {0: 1})
    assert "taking over" not in stage.replicas[0].log.read_text()


@pytest.mark.parametrize(
    ("protection", "job", "harm"),
    [
        ("intent", ("pay", "die"), "writes repeated"),
        ("lookup", ("pay", "none"), "duplicate replies"),
        ("attempts", ("look", "die"), "unexplained apologies"),
    ],
)
async def test_the_suite_notices_when_a_protection_is_missing(tmp_path, protection, job, harm):
    async with Stage(tmp_path, tmp_path / "moim.db", without=protection) as stage:
        stage.chat.drop_after_next_post()
        await stage.converse(stage.job(*job))
        assert harms(await stage.reckon()) == {harm: 1}

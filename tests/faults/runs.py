"""The three kinds of run. Each returns its counts."""

import asyncio
import itertools
import signal
import time
from collections import Counter

from tests.faults import child, reckoning
from tests.faults.stage import FATES, Stage

TOOLS = {"look": 8, "pay": 1, "transfer": 1}
MISHAPS = {"none": 80, "slow": 12, "busy": 4, "hang": 0.5, "die": 1}
REFUSED = 0.02  # of the threads
STORIES = (("look", "slow"), ("pay", "none"), ("transfer", "none"))

_TURNS_IN_HAND = "select id, fence from work where queue = 'inbox' and leased > 0"


async def storm(stage, turns, faults, *, every, at_once, mishaps=MISHAPS, spared=0, on_progress=lambda memory: None):
    """One fault for `every` so many turns, however slow the machine. The first `spared` replicas are never killed."""

    def pick(weights):
        return stage.random.choices(list(weights), list(weights.values()))[0]

    mishaps = {name: weight for name, weight in mishaps.items() if not (spared and name == "die")}
    jobs, memory = [stage.job(pick(TOOLS), pick(mishaps)) for _ in range(turns)], []
    planned = [(pick(faults), stage.random.choice(stage.replicas[spared:])) for _ in range(turns // every)]
    # On Discord, a first DM that comes while Moim is away is not caught up on.
    fates = [fate for fate in FATES if fate != "closed DM" or stage.chat.name == "slack"]
    fates = {"": 1 - REFUSED} | dict.fromkeys(fates, REFUSED / len(fates))
    threads = iter([(jobs[at : at + 3], pick(fates)) for at in range(0, turns, 3)])

    async def keep_asking():
        for thread, fate in threads:
            await stage.converse(*thread, fate=fate)
            stage.faults.update(f"tool_{job.mishap}" for job in thread if job.mishap in ("busy", "hang", "die"))
            stage.faults.update(filter(None, [fate]))
            if stage.replicas[0].ready.is_set():
                memory.append(stage.replicas[0].megabytes())
                on_progress(memory[-1])

    async def make_trouble(tasks):
        for count, (fault, replica) in enumerate(planned):
            while stage.finished < count * every or not replica.ready.is_set():
                if all(one.done() for one in asking):
                    return
                await asyncio.sleep(0.02)
            stage.faults[fault.__name__] += 1
            tasks.create_task(fault(stage, replica))
            await asyncio.sleep(stage.random.uniform(0.03, 0.1))

    async with asyncio.TaskGroup() as tasks:
        asking = [tasks.create_task(keep_asking()) for _ in range(at_once)]
        tasks.create_task(make_trouble(tasks))
    counts = await stage.reckon()
    counts.update(reckoning.reckon_memory(memory))
    return counts


async def sweep(folder, new_database, **options):
    """Each story is told again and again, with the kill one boundary later, until the story ends before it."""
    total, harmed = Counter(), []
    for tool, mishap in STORIES:
        (own := folder / tool).mkdir()
        async with Stage(own, new_database(own), fuse=itertools.count(1).__next__, **options) as stage:
            (replica,) = stage.replicas
            if isinstance(stage.database, str):
                replica.on_kill.append(stage.skip_the_wait_for_leases)
            while await _is_killed(stage, replica, stage.job(tool, mishap)):
                stage.faults["kill_at_a_boundary"] += 1
            assert stage.faults.total() > 5, "the boundaries are no longer marked"
            total.update(await stage.reckon())
            harmed += stage.harmed
    return total, harmed


async def _is_killed(stage, replica, job):
    await stage.all_ready()
    deaths, defused = replica.ends.total(), stage.folder / child.DEFUSED
    replica.signal(signal.SIGUSR1)
    await stage.converse(job)
    await stage.settle()
    if replica.ends.total() == deaths:
        replica.signal(signal.SIGUSR2)
        await stage.until(lambda: defused.exists() or replica.ends.total() > deaths)
    return not defused.exists()


async def takeover(stage, threads):
    """Of three replicas under steady load, one is killed, and one is frozen past its lease and then woken."""
    killed, frozen, sound = stage.replicas
    talking = []

    def talk(mishap):
        return stage.converse(stage.job(mishap=mishap), stage.job("pay"), stage.job(mishap="slow"))

    async def keep_asking():
        while True:
            talking.append(asyncio.create_task(talk("none")))
            await asyncio.sleep(20 / threads)

    # The third joins late, so that the other two have all of these turns in hand, half written.
    await sound.close()
    talking += [asyncio.create_task(talk("held")) for _ in range(threads)]
    await stage.until(lambda: len(stage.held) == threads)
    abandoned = set(stage.rows(_TURNS_IN_HAND))
    sound.open()
    await stage.all_ready()
    asking = asyncio.create_task(keep_asking())

    killed.signal(signal.SIGKILL)
    frozen.signal(signal.SIGSTOP)
    stage.faults.update(["kill", "freeze"])
    with stage.blow():
        began = time.time()
        await stage.until(lambda: not abandoned & set(stage.rows(_TURNS_IN_HAND)))
        seconds = time.time() - began
        stage.model_is_free.set()
        frozen.signal(signal.SIGCONT)
    asking.cancel()
    await asyncio.gather(*talking, talk("none"))
    counts = await stage.reckon()
    counts["takeover seconds"] = round(seconds, 1)
    return counts

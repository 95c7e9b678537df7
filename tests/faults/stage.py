"""A team that keeps asking, and the real servers that answer it."""

import asyncio
import itertools
import random
import re
import signal
import time
from collections import Counter, defaultdict, deque
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psycopg

from storage.work import LEASE_SECONDS
from tests.databases import query
from tests.fakes.loopback import trust_file
from tests.fakes.model import FakeModel, call, held
from tests.faults import chats, reckoning
from tests.faults.reckoning import Job
from tests.faults.servers import Replica

FATES = ("deleted thread", "missing permission", "closed DM")
OVERTAKEN_BY = 2000  # turns
LOOK_EVERY = 0.05
PRESS_AGAIN_AFTER = 1  # since a click is lost if nobody is there for it. The wait then doubles, or it would be a flood

_JOB = re.compile(r"job (\d+) (\w+) (\w+)")


class OutOfPatience(Exception):
    pass


@dataclass
class Thread:
    room: object
    fate: str
    finished_before: int  # turns of the whole run, when it began
    began: float = field(default_factory=time.time)
    jobs: list = field(default_factory=list)  # those asked so far
    is_stuck: bool = False


class Stage:
    def __init__(
        self, folder, database, *, on="slack", replicas=1, seed=0, without="", fuse=None, patience=60, silence=6
    ):
        """A server gives up on a socket after `silence` seconds."""
        self.folder, self.database, self.patience = folder, database, patience
        self.chat = {"slack": chats.Slack, "discord": chats.Discord}[on]()
        self.random = random.Random(seed)
        self.faults, self.threads, self.blows = Counter(), [], []
        self.finished, self._progress_at = 0, time.time()
        self.model_failures = deque()  # for the coming requests
        self.model_is_free, self.held = asyncio.Event(), Counter()  # for the mishap "held", and how often each job was
        self._options = replicas, fuse or (lambda: self.random.randint(1, 40)), (without, silence)
        self._numbers, self._jobs, self._gates, self._postgres = itertools.count(1), {}, {}, None

    async def __aenter__(self):
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self.chat)
            self.model = await stack.enter_async_context(FakeModel())
            self.model.default, self.model.requests, self.model.piece_size = self._reply, deque(maxlen=1), 16
            if isinstance(self.database, str):
                self._postgres = stack.enter_context(psycopg.connect(self.database, autocommit=True))
            environment = self.chat.environment | {
                "OPENAI_API_KEY": self.model.key,
                "OPENAI_BASE_URL": self.model.url,
                "MOIM_DATABASE": str(self.database),
                "MOIM_TOOLS": str(Path(__file__).with_name("tools.toml")),
                "SSL_CERT_FILE": trust_file(self.folder),  # one is quicker to load than them all
            }
            count, fuse, options = self._options
            self.replicas = [
                Replica(self.folder, f"moim{n}", environment, fuse, options, self._note_blow) for n in range(count)
            ]
            for replica in self.replicas:
                stack.push_async_callback(replica.close)
            await self.all_ready()
            stack.callback(asyncio.create_task(self._note_stalls()).cancel)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *failure):
        await self._stack.aclose()

    async def all_ready(self):
        async with asyncio.timeout(120):
            await asyncio.gather(*(replica.ready.wait() for replica in self.replicas))
        await self.until(lambda: self.rows("select 1 from presence where connected_at > 0"))

    def rows(self, sql):
        return self._postgres.execute(sql).fetchall() if self._postgres else query(self.database, sql)

    def skip_the_wait_for_leases(self):
        """Only while no server that holds one is alive."""
        self._postgres.execute("update work set leased = 1 where leased > 0")

    @contextmanager
    def blow(self):
        """A fault that may cut short any attempt that is made meanwhile."""
        self.blows.append(times := [time.time(), float("inf")])
        try:
            yield
        finally:
            times[1] = time.time()

    def _note_blow(self, lasted=0):
        self.blows.append((time.time() - lasted, time.time()))

    async def _note_stalls(self):
        """A machine that stands still for half a lease has frozen the servers too."""
        while True:
            began = time.time()
            await asyncio.sleep(0.5)
            if (lasted := time.time() - began) > LEASE_SECONDS / 2:
                self._note_blow(lasted)

    def job(self, tool="look", mishap="none"):
        job = Job(next(self._numbers), tool, mishap)
        self._jobs[job.number] = job
        return job

    async def until(self, condition, thread=None):
        """A slow machine holds everyone up alike, so waiting is given up only if none gets on, or all the others do."""
        began = thread.began if thread else time.time()
        while not condition():
            is_overtaken = thread and self.finished - thread.finished_before > OVERTAKEN_BY
            if time.time() - (began if is_overtaken else max(began, self._progress_at)) > self.patience:
                raise OutOfPatience
            await asyncio.sleep(LOOK_EVERY)

    async def converse(self, *jobs, fate=""):
        """One thread. Each message follows as soon as the last is acknowledged, and each card is confirmed twice.

        With a `fate`, the first answer has nowhere to go. The rest is asked once the way is open again.
        """
        thread = Thread(self.chat.room(f"{jobs[0].number:06}", fate, self.rows), fate, self.finished)
        self.threads.append(thread)
        try:
            if fate:
                await self._refuse(thread, jobs[0])
            for job in jobs[bool(fate) :]:
                await self._ask(thread, job)
            await self.until(lambda: self._attend(thread), thread)
            thread.room.leave()
        except OutOfPatience:
            thread.is_stuck = True
        self.finished += len(jobs)

    async def _ask(self, thread, job):
        job.asked_at = time.time()
        thread.jobs.append(job)
        await self.until(thread.room.say(f"job {job.number} {job.tool} {job.mishap}"), thread)

    async def _refuse(self, thread, job):
        room, gate = thread.room, self._gates.setdefault(job.number, asyncio.Event())
        job.tool, job.mishap = "look", "none"
        await self._ask(thread, job)
        await self.until(lambda: self.held[job.number] or self._attend(thread), thread)
        if self._attend(thread):  # with an apology
            return
        job.is_refused = True
        room.delete_thread() if thread.fate == "deleted thread" else room.shut(True)
        gate.set()
        await self.until(lambda: not self.rows(f"select 1 from work where lane like '%{room.lane}'"), thread)
        job.ended_at = time.time()
        room.leave() if thread.fate == "deleted thread" else room.shut(False)

    def _attend(self, thread):
        """Presses what waits for it. True once every job has ended."""
        paired, now = reckoning.pair(thread.jobs, thread.room.replies()), time.time()
        for job in thread.jobs:
            if not (reply := paired.get(job.number)):
                continue
            if not reckoning.is_card(reply) or reckoning.outcome(reply):
                job.ended_at = min(job.ended_at, now)
            elif reply.confirm and now > job.press_at:
                job.pressed_at = min(job.pressed_at, now)
                job.press_at = now + min(PRESS_AGAIN_AFTER + now - job.pressed_at, 20)
                thread.room.press(reply.confirm)
                thread.room.press(reply.confirm)
        if any(job.ended_at == now for job in thread.jobs):
            self._progress_at = now
        return all(job.ended_at <= now for job in thread.jobs)

    def _reply(self, request):
        """The model. It depends on the transcript alone, as it must when any turn may be resumed."""
        asked = _JOB.search(next(text for role, text in reversed(request.messages) if role == "user"))
        job = self._jobs[int(asked[1])] if asked else None
        if self.model_failures:
            if job:
                job.model_failures += 1
            return self.model_failures.popleft()
        if not job:
            return "NO_REPLY"
        if request.messages[-1][0] != "tool":
            return call(job.tool + "_in_haste" * (job.mishap == "hang"), job=job.number, mishap=job.mishap)
        answer = f"This is the answer to {job.number}, in full."
        if job.mishap == "held" or job.number in self._gates:
            self.held[job.number] += 1
            return held(answer, self._gates.get(job.number, self.model_is_free), after=int(job.mishap == "held"))
        if job.mishap != "slow":
            return answer
        asyncio.get_running_loop().call_later(0.6, (go_on := asyncio.Event()).set)  # long enough to be previewed
        return held(answer, go_on, after=1)

    def in_hand(self):
        return self.rows("select distinct lane from work where queue <> 'jobs' or kind = 'commit'")

    async def settle(self):
        """Returns how many lanes never emptied."""
        try:
            await self.until(lambda: not self.in_hand())
        except OutOfPatience:
            return len(self.in_hand())
        return 0

    async def reckon(self):
        """Counts, once the servers have nothing left to do. `harmed` then says where."""
        blocked, counts, effects, self.harmed = await self.settle(), Counter(), defaultdict(set), []
        (ledger := self.folder / "ledger").touch()
        for job, key in map(str.split, ledger.read_text().splitlines()):
            effects[int(job)].add(key)
        for thread in self.threads:
            found = reckoning.reckon_thread(thread.jobs, thread.room.replies(), effects, self.blows)
            found["stuck"] += thread.is_stuck
            if thread.fate == "missing permission" and thread.jobs[0].is_refused:
                found.update(reckoning.reckon_notices(thread.jobs[0], thread.room.dms(), self.blows))
            counts.update(found)
            if reckoning.harms(found):
                texts = [reply.text for reply in thread.room.replies()]
                self.harmed.append(f"{reckoning.harms(found)} {thread.fate} {thread.jobs}\n  {texts}")
        logs = "".join(replica.log.read_text(errors="replace") for replica in self.replicas)
        self.harmed += (errors := reckoning.unexplained_errors(logs))
        counts["stuck"] = max(counts["stuck"], blocked)
        counts["unexplained errors"] = len(errors) + sum(replica.crashes for replica in self.replicas)
        counts.update(reckoning.excesses(counts), faults=self.faults.total())
        counts["kills"] = sum(replica.ends[-signal.SIGKILL] for replica in self.replicas)
        assert self.model.violations == []
        return counts

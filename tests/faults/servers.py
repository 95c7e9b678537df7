"""Real server processes, each started again when it dies, as a supervisor would."""

import asyncio
import math
import multiprocessing
import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tests.faults import child

# Forked from a process that has done the imports, so that a start takes a tenth of the time.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.faults.preloaded"])


class Replica:
    def __init__(self, folder, name, environment, fuse, options, on_kill):
        self.log = folder / f"{name}.log"
        self.ends = Counter()  # by exit code
        self.crashes = 0  # failures of its own, once it was ready
        self.ready, self.on_kill = asyncio.Event(), [on_kill]
        self._arguments = lambda: (folder, environment, self.log, fuse(), *options)
        self.open()

    def open(self):
        self._supervising = asyncio.create_task(self._supervise())

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.kill(self.pid, number)

    def megabytes(self):
        """Or NaN, if it has just died."""
        with suppress(OSError, TypeError):
            return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())[1]) / 1024
        return math.nan

    async def close(self):
        self._supervising.cancel()
        await asyncio.wait([self._supervising])

    async def _supervise(self):
        while True:
            self.log.touch()
            with self.log.open(errors="replace") as log:
                log.seek(0, os.SEEK_END)
                process = _FORKS.Process(target=child.serve, args=self._arguments())
                process.start()
                self.pid = process.pid
                try:
                    await self._watch(process, log)
                    cut_short = process.exitcode < 0 or "with work in hand" in log.read()
                    self.crashes += self.ready.is_set() and process.exitcode > 0
                finally:
                    self.ready.clear()
                    process.kill()
                    process.join()
            self.ends[process.exitcode] += 1
            for note in self.on_kill if cut_short else ():
                note()
            process.close()

    async def _watch(self, process, log):
        logged = ""
        while process.is_alive():
            if not self.ready.is_set() and '"ready"' in (logged := logged + log.read()):
                self.ready.set()
            await asyncio.sleep(0.02)

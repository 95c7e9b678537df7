"""The time, handed in so that tests can control it."""

import asyncio
import time

DAY = 24 * 3600  # seconds


class Clock:
    def now(self) -> float:
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

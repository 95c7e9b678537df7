"""Slows a crash loop down. Discord resets a token that starts more than 1,000 sessions in a day."""

import structlog

from agent.clock import Clock
from bots.cli.database import opened
from storage import presence
from storage.database import Location

FREE_STARTS = 5
LONGEST_WAIT = 600
CALM = 2 * LONGEST_WAIT  # so long without a start, and the loop is over

log = structlog.get_logger()


async def back_off(location: Location, clock: Clock) -> None:
    with opened(location, clock) as db:
        starts = await db.run(presence.count_start, "discord", clock.now() - CALM)
    if starts > FREE_STARTS:
        seconds = min(2 ** min(starts - FREE_STARTS, 16), LONGEST_WAIT)
        log.warning("started again and again without a clean stop, so waiting", starts=starts, seconds=seconds)
        await clock.sleep(seconds)

"""Notices when Moim was away from a platform, and has it fetch what was asked meanwhile."""

import asyncio

import structlog

from agent.chat.platform import KeepsHistory
from agent.chat.services import Services
from agent.clock import DAY
from storage import messages, presence

WINDOW = 3600  # an older question is no longer waiting for its answer
MARGIN = 180  # a socket can be silent for this long before it counts as down
DMS_KNOWN_FOR = 30 * DAY
MOST_DMS = 100
LOOK_EVERY = 1.0
RECORD_EVERY = 30.0

log = structlog.get_logger()


async def keep_up(services: Services, platform: KeepsHistory) -> None:
    """Until it is cancelled. What is fetched twice is stored once, like any event that comes twice."""
    gap = await _last_connected(services, platform.name)
    connected_at, recorded_at = services.clock.now(), 0.0
    fetching: asyncio.Task[None] | None = None
    async with asyncio.TaskGroup() as tasks:
        while True:
            was_asleep = services.clock.now() - connected_at > MARGIN / 2  # its socket may still look open
            gap = gap or (connected_at if was_asleep else None)
            if not await platform.is_connected():
                gap = gap or connected_at
            else:
                connected_at, is_free = services.clock.now(), fetching is None or fetching.done()
                if is_free and gap:
                    fetching, gap = tasks.create_task(_fetch(services, platform, gap - MARGIN)), None
                elif is_free and connected_at - recorded_at > RECORD_EVERY:
                    await _record(services, platform.name, recorded_at := connected_at)
            await asyncio.sleep(LOOK_EVERY)


async def _last_connected(services: Services, name: str) -> float | None:
    """None before the very first start."""
    while True:
        try:
            return await services.db.run(presence.connected_at, name)
        except Exception as error:
            log.warning("cannot catch up yet", platform=name, reason=str(error))
            await asyncio.sleep(LOOK_EVERY)


async def _fetch(services: Services, platform: KeepsHistory, since: float) -> None:
    await asyncio.sleep(2 * LOOK_EVERY)  # a socket opens a moment before the platform has described its channels
    while True:
        now = services.clock.now()
        try:
            dms = await services.db.run(messages.recent_dms, platform.name, now - DMS_KNOWN_FOR, MOST_DMS)
            return await platform.catch_up(max(since, now - WINDOW), dms)
        except Exception as error:
            log.warning("cannot catch up yet", platform=platform.name, reason=str(error))
            await asyncio.sleep(RECORD_EVERY)


async def _record(services: Services, name: str, at: float) -> None:
    try:
        await services.db.run(presence.mark_connected, name, at)
    except Exception as error:
        log.warning("cannot record the connection", reason=str(error))

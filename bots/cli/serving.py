"""Runs Moim until it is told to stop."""

import asyncio
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import structlog

from agent.chat.platform import KeepsHistory, Platform
from agent.clock import Clock
from bots.cli import catching_up, logs, restarts
from bots.cli.settings import Settings
from bots.cli.wiring import platforms_for, running
from storage import presence

log = structlog.get_logger()


def run(settings: Settings, in_terminal: bool) -> None:
    if in_terminal or not (platforms := platforms_for(settings)):
        asyncio.run(chat(settings))
    elif sys.platform == "win32":
        asyncio.run(serve(settings, platforms))
    else:
        import uvloop

        # libuv would look up two names at a time, so two of members' feeds on a dead name server would stall all else.
        os.environ.setdefault("UV_THREADPOOL_SIZE", "32")
        uvloop.run(serve(settings, platforms))


async def serve(settings: Settings, platforms: Sequence[Platform]) -> None:
    logs.configure(logging.INFO)
    # The database's thread needs the interpreter after each statement, and every other transaction waits meanwhile.
    sys.setswitchinterval(0.0002)
    if settings.discord_token:
        await restarts.back_off(settings.database, Clock())
    async with running(settings, platforms, Clock()) as moim:
        told_to_stop = asyncio.Event()
        with suppress(NotImplementedError):  # Windows has only Ctrl-C
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, told_to_stop.set)
        gc.freeze()  # what start-up loaded lives for good, and need not be scanned again
        gc.set_threshold(10_000)  # most of what a turn allocates is then gone before a collection looks at it
        log.info("ready", platforms=[one.name for one in platforms], models=list(moim.agent.models))
        if not moim.agent.models:
            log.warning("no model is set up: messages get no answer, and /moim meet still books meetings")
        endings = [asyncio.create_task(one) for one in (told_to_stop.wait(), *(one.wait() for one in platforms))]
        with_history = (one for one in platforms if isinstance(one, KeepsHistory))
        keeping_up = [asyncio.create_task(catching_up.keep_up(moim.agent.services, one)) for one in with_history]
        try:
            ended, _ = await asyncio.wait([*endings, *keeping_up], return_when=asyncio.FIRST_COMPLETED)
            ended.pop().result()
        except asyncio.CancelledError:  # Ctrl-C
            pass
        finally:
            for task in keeping_up:
                task.cancel()
            await asyncio.gather(*keeping_up, return_exceptions=True)
        with suppress(Exception):  # a database that is away must not spoil the stop
            await moim.agent.services.db.run(presence.forget_starts)


async def chat(settings: Settings) -> None:
    from bots.terminal.conversation import converse
    from bots.terminal.platform import Terminal

    logs.configure(logging.WARNING)
    # The sample team must never mix with a real one.
    real = settings.database if isinstance(settings.database, Path) else Path("moim.db")
    own = real.with_stem(f"{real.stem}-chat")
    clock = Clock()
    terminal = Terminal(clock, files=own.with_name("moim-files"))
    async with running(
        replace(settings, moim_database=str(own), moim_http=""), [terminal], clock, 0, documents=settings.database
    ) as moim:
        await moim.workers.idle()
        terminal.greet(next(iter(moim.agent.models), None))
        terminal.resume(await moim.desk.waiting(terminal.workspace))
        await converse(terminal, moim.workers.idle)

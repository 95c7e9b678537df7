"""Parses calendars in other processes. In a thread, a parse would hold the GIL and slow everyone's turn."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import ParamSpec, TypeVar

from agent.errors import Temporary

_Rest = ParamSpec("_Rest")
_Parsed = TypeVar("_Parsed")


class Pool:
    """Up to two processes, each started when it is first needed. They end with the server."""

    def __init__(self, niceness: int) -> None:
        self._niceness = niceness
        self._executor: ProcessPoolExecutor | None = None

    def prepare(self, module: ModuleType) -> None:
        """Have a process load it, without waiting for that."""
        with suppress(BrokenExecutor):
            self._started().submit(_load, module.__name__)

    async def run(self, parse: Callable[_Rest, _Parsed], *given: _Rest.args, **named: _Rest.kwargs) -> _Parsed:
        executor = self._started()
        try:
            return await asyncio.wrap_future(executor.submit(parse, *given, **named))
        except BrokenExecutor:
            if self._executor is executor:
                self._executor = None
            raise Temporary("The process that reads calendars was ended.") from None

    def _started(self) -> ProcessPoolExecutor:
        spawn = multiprocessing.get_context("spawn")  # a fork would copy the locks that other threads hold
        self._executor = self._executor or ProcessPoolExecutor(2, spawn, _settle, (self._niceness,))
        return self._executor


QUICK = Pool(niceness=2)
SLOW = Pool(niceness=15)  # for large feeds, so that nothing else waits behind them


def _load(module: str) -> None:
    import_module(module)


def _settle(niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and is the server's to handle
    if hasattr(os, "nice"):
        os.nice(niceness)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A server that is killed cannot shut its pools down."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

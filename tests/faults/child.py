"""Runs in the server's process: `moim` itself, with the means to die between any two durable steps."""

import asyncio
import os
import signal
import sys
from contextlib import contextmanager
from functools import partial, partialmethod
from pathlib import Path
from unittest.mock import patch

import discord

from agent import retry
from agent.runtime import delivery, desk
from bots.cli import catching_up, restarts, serving
from bots.cli.main import main
from bots.slack import api, connection, platform
from storage import actions, postgres, sqlite, work

DEFUSED = "defused"  # a file

_left = None  # boundaries to pass before dying


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def boundary():
    global _left
    if _left is not None and (_left := _left - 1) <= 0:
        die()


def serve(folder, environment, log, fuse, without, silence):
    """SIGUSR1 lights the fuse: the process then dies at the `fuse`th boundary, unless SIGUSR2 comes first."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), sys.stderr.fileno())
    signal.signal(signal.SIGUSR1, lambda *_: globals().update(_left=fuse))
    signal.signal(signal.SIGUSR2, _defuse)
    _mark_boundaries()
    _shorten_waits(silence)
    _break_on_unpostable()
    if "SLACK_BOT_TOKEN" in environment:  # catching up would make up for an acknowledged message that was lost
        _replace(platform.Slack, catch_up=lambda *_: asyncio.sleep(0))
    if without:
        PROTECTIONS[without]()
    main([])


def _defuse(*_):
    globals().update(_left=None)
    Path(DEFUSED).touch()


def _replace(owner, **attributes):
    """Fails if one of them has gone, where an assignment would quietly change nothing."""
    patch.multiple(owner, **attributes).start()


def _shorten_waits(silence):
    """Or a long run would take hours. Leases and the counts of attempts stay as they are."""
    platform.PER_MINUTE.update(dict.fromkeys(platform.PER_MINUTE, 6000))
    _replace(retry, FIRST_WAIT=0.1)
    _replace(serving, running=partial(serving.running, stop_grace=0.5))
    _replace(restarts, FREE_STARTS=sys.maxsize)
    _replace(catching_up, LOOK_EVERY=0.1, RECORD_EVERY=1)
    _replace(connection, PING_SECONDS=silence / 4)
    _replace(discord.Client, __init__=partialmethod(discord.Client.__init__, heartbeat_timeout=silence))


def _break_on_unpostable():
    show = delivery._show

    async def show_or_break(services, claim, *rest):
        if "unpostable" in repr(claim.item.content):
            raise ValueError("unpostable")
        return await show(services, claim, *rest)

    _replace(delivery, _show=show_or_break)


def _mark_boundaries():
    """Before and after each commit that changes something, and after each call that changes a message."""
    for database in (sqlite.Sqlite, postgres.Postgres):
        _mark_commits(database)
    _mark_calls(api.Api, "api_call", lambda method: method.startswith("chat."))
    _mark_calls(discord.http.HTTPClient, "request", lambda route: route.method != "GET" and "/messages" in route.path)


def _mark_commits(database):
    transaction, execute, writes = database.transaction, database.execute, []

    def noting_writes(db, sql, parameters):
        cursor = execute(db, sql, parameters)
        if sql.lstrip().startswith(("insert", "update", "delete")):
            writes.append(cursor)
        return cursor

    @contextmanager
    def between_boundaries(*arguments, **options):
        writes.clear()
        with transaction(*arguments, **options) as begun:
            yield begun
            if changed := any(cursor.rowcount for cursor in writes):
                boundary()
        if changed:
            boundary()

    _replace(database, transaction=between_boundaries, execute=noting_writes)


def _mark_calls(client, name, changes_a_message):
    call = getattr(client, name)

    async def before_a_boundary(self, what, **request):
        response = await call(self, what, **request)
        if changes_a_message(what):
            boundary()
        return response

    _replace(client, **{name: before_a_boundary})


def _acknowledge_first():
    receive, storing = desk.FrontDesk.receive, set()

    async def store_soon(front_desk, message):
        await asyncio.sleep(1)
        await receive(front_desk, message)

    async def acknowledge(front_desk, message):
        storing.add(asyncio.create_task(store_soon(front_desk, message)))

    _replace(desk.FrontDesk, receive=acknowledge)


def _ignore_lanes():
    rule, queries = work._NEXT_IN_LANE, [name for name, value in vars(work).items() if isinstance(value, str)]
    _replace(work, **{name: getattr(work, name).replace(rule, "true") for name in queries})


def _leak():
    receive, kept = desk.FrontDesk.receive, []

    async def keep(front_desk, message):
        kept.append(os.urandom(2**18))
        await receive(front_desk, message)

    _replace(desk.FrontDesk, receive=keep)


# Each takes one protection away, to show that the suite notices.
PROTECTIONS = {
    "intent": lambda: _replace(actions, start_effect=lambda *_: 1),
    "lookup": lambda: _replace(delivery, _find=lambda *_: asyncio.sleep(0)),
    "store-first": _acknowledge_first,
    "takeover": lambda: _replace(work, take_back=lambda *_: 0, take_lapsed=lambda *_: 0),
    "lanes": _ignore_lanes,
    "attempts": lambda: patch("agent.runtime.routes.TURN_ATTEMPTS", 1).start(),
    "catching-up": lambda: _replace(catching_up, _fetch=lambda *_: asyncio.sleep(0)),
    "release": _leak,
}

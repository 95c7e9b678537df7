"""Runs in the server's process: `moim` itself, with the means to die between any two durable steps."""

import asyncio
import os
import signal
import sys
from functools import wraps

from agent.runtime import delivery, desk
from bots.cli import catching_up
from bots.cli.main import main
from bots.slack import api, platform
from storage import actions, database, work

_left = None  # boundaries to pass before dying


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def boundary():
    global _left
    if _left is not None and (_left := _left - 1) <= 0:
        die()


def serve(folder, environment, log, fuse, without):
    """SIGUSR1 lights the fuse: the process then dies at the `fuse`th boundary."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), sys.stderr.fileno())
    signal.signal(signal.SIGUSR1, lambda *_: globals().update(_left=fuse))
    _mark_boundaries()
    # The stand-in has no rate limit, and at Slack's own a long run would take hours.
    platform.PER_MINUTE.update(dict.fromkeys(platform.PER_MINUTE, 6000))
    catching_up.keep_up = lambda *_: asyncio.Event().wait()  # it would make up for a message that was lost
    if without:
        PROTECTIONS[without]()
    main([])


def _mark_boundaries():
    """Before and after each commit that changes something, and after each call that changes a message."""
    transact, apply, api_call, changed = database.Database._transact, database.Database._apply, api.Api.api_call, []
    for name in ("rows", "row", "value", "change"):
        setattr(database.Tx, name, _noting_changes(getattr(database.Tx, name), changed))

    def apply_before_a_boundary(*arguments):
        before = len(changed)
        apply(*arguments)
        if len(changed) > before:
            boundary()

    def transact_before_a_boundary(*arguments):
        changed.clear()
        transact(*arguments)
        if changed:
            boundary()

    async def call_before_a_boundary(client, api_method, **request):
        response = await api_call(client, api_method, **request)
        if api_method.startswith("chat."):
            boundary()
        return response

    database.Database._transact, database.Database._apply = transact_before_a_boundary, apply_before_a_boundary
    api.Api.api_call = call_before_a_boundary


def _noting_changes(run, changed):
    @wraps(run)
    def noted(tx, sql, /, **parameters):
        if (result := run(tx, sql, **parameters)) and not sql.lstrip().startswith("select"):
            changed.append(sql)
        return result

    return noted


def _forget_intents():
    actions.start_effect = lambda *_: 1


def _never_look_for_a_post():
    delivery._find = lambda *_: asyncio.sleep(0)


def _acknowledge_first():
    receive, storing = desk.FrontDesk.receive, set()

    async def store_soon(front_desk, message):
        await asyncio.sleep(0.05)
        await receive(front_desk, message)

    async def acknowledge(front_desk, message):
        storing.add(asyncio.create_task(store_soon(front_desk, message)))

    desk.FrontDesk.receive = acknowledge


def _keep_dead_leases():
    work.take_back = work.take_lapsed = lambda *_: 0


# Each takes one protection away, to show that the suite notices.
PROTECTIONS = {
    "intent": _forget_intents,
    "lookup": _never_look_for_a_post,
    "store-first": _acknowledge_first,
    "takeover": _keep_dead_leases,
}

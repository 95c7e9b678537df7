"""Tools whose every effect is a line in a file, which outlives the process."""

import asyncio
import os
from dataclasses import replace
from pathlib import Path

from moim import Context, ToolError, tool
from tests.faults import child


def _enter(job, key):
    ledger = os.open("ledger", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(ledger, f"{job} {key}\n".encode())
    os.close(ledger)


def _is_first(job, mishap):
    try:
        Path(f"{mishap}-{job}").mkdir()
    except FileExistsError:
        return False
    return True


async def _write(job, mishap, key):
    if mishap == "busy" and _is_first(job, mishap):
        raise ToolError("503", temporary=True)
    child.boundary()
    _enter(job, key)
    child.boundary()
    if mishap == "poison" or (mishap == "die" and _is_first(job, mishap)):
        child.die()
    if mishap == "hang" and _is_first(job, mishap):
        await asyncio.Event().wait()


@tool(access="write")
async def pay(job: int, mishap: str) -> None:
    """Pay, as often as it is called."""
    await _write(job, mishap, os.urandom(8).hex())


@tool(access="write", idempotent=True)
async def transfer(ctx: Context, job: int, mishap: str) -> None:
    """Pay, once for each key."""
    await _write(job, mishap, ctx.idempotency_key)


@tool(access="read")
async def look(job: int, mishap: str) -> int:
    """Look something up."""
    if mishap == "poison" or (mishap == "die" and _is_first(job, mishap)):
        child.die()
    if mishap == "busy" and _is_first(job, mishap):
        raise ToolError("503", temporary=True)
    if mishap == "hang" and _is_first(job, mishap):
        await asyncio.Event().wait()
    return job


# Only what is meant to hang has a short time limit, or a slow machine would pass for a hang. It is time for a sign.
hasty_pay, hasty_transfer, hasty_look = (
    replace(one, spec=replace(one.spec, name=f"{one.name}_in_haste"), timeout=2.5) for one in (pay, transfer, look)
)

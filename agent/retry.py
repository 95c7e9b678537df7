"""The one retry policy. Every model call and every tool call goes through it."""

import random
import re
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import TypeVar

import structlog
import tenacity

from agent.clock import Clock
from agent.errors import Temporary

ATTEMPTS = 4
DEADLINE = 60.0  # no attempt starts later than this many seconds after the first
FIRST_WAIT = 0.5
LONGEST_WAIT = 300.0

Returned = TypeVar("Returned")

log = structlog.get_logger()


def backoff(attempt: int, error: BaseException | None = None) -> float:
    """Seconds to wait after the `attempt`th failure: exponential with jitter, and never less than was asked for."""
    ceiling = min(FIRST_WAIT * 2.0 ** min(attempt - 1, 16), LONGEST_WAIT)
    asked = error.retry_after if isinstance(error, Temporary) else None
    return (asked or 0) + random.uniform(ceiling / 2, ceiling)


def wait_asked_for(headers: Mapping[str, str]) -> float | None:
    """In seconds, by the headers of an HTTP response."""
    for name, per_second in ("Retry-After-Ms", 1000), ("Retry-After", 1):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "")):
            return float(value) / per_second
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers.get("Retry-After", "")).timestamp() - time.time())
    return None


@dataclass(slots=True)
class Effort:
    """What a call took, whether or not it succeeded."""

    attempts: int = 0
    seconds: float = 0


async def with_retries(
    clock: Clock, attempt: Callable[[], Awaitable[Returned]], effort: Effort | None = None
) -> Returned:
    """Call `attempt` again while it raises `Temporary`. The last error is raised as it is."""
    began, taken = clock.now(), effort or Effort()
    pending: list[Temporary] = []

    async def counted() -> Returned:
        if pending:
            raise pending.pop()
        taken.attempts += 1
        return await attempt()

    try:
        try:
            return await counted()  # tenacity costs more than most calls do, so it takes over at the first failure
        except Temporary as error:
            pending.append(error)
        return await _policy(clock, began + DEADLINE)(counted)
    finally:
        taken.seconds = round(taken.seconds + clock.now() - began, 3)


def _policy(clock: Clock, deadline: float) -> tenacity.AsyncRetrying:
    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(Temporary),
        wait=lambda state: backoff(state.attempt_number, state.outcome.exception() if state.outcome else None),
        stop=lambda state: state.attempt_number >= ATTEMPTS or clock.now() + state.upcoming_sleep > deadline,
        sleep=clock.sleep,
        reraise=True,
    )


@contextmanager
def set_aside_if_broken() -> Iterator[None]:
    """For one item of many. Trying them all again would stop at the same one for ever."""
    try:
        yield
    except Temporary:
        raise
    except Exception:
        log.exception("set aside")

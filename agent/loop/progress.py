"""What a person sees while they wait: a status, then the answer so far. Both give way when the rate budget is short."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import structlog

from agent.chat import outbox
from agent.chat.platform import Operation, Sent
from agent.chat.services import Services
from agent.chat.text import settled, width
from agent.errors import PlatformRefusal, Temporary
from agent.loop.signs import take_down_surplus
from agent.policy.speaker import Speaker
from storage.database import Tx

FIRST_LOOK = 0.25  # an answer that is whole by then is simply posted
BETWEEN_PREVIEWS = 0.8
STATUS_LASTS = 8.0
LONGEST_HOLD_UP = 2.0

log = structlog.get_logger()


class Progress:
    """Shows one message in the making."""

    def __init__(self, services: Services, speaker: Speaker, key: str, tidy: Callable[[str], str]) -> None:
        self.key = key
        self.status = ""
        self.may_preview = True
        self.doubtful = False  # a preview may exist that Moim has no record of
        self._services, self._speaker, self._tidy = services, speaker, tidy
        self._place = speaker.place
        self._platform = services.platform(speaker.place)
        self._pieces: list[str] = []
        self._shown_text = self._shown_status = ""
        self._status_at = 0.0
        self._sent: Sent | None = None
        self._showing: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._look_in(FIRST_LOOK)

    def write(self, piece: str) -> None:
        self._pieces.append(piece)

    def start_over(self) -> None:
        self._pieces.clear()

    async def close(self, *, nothing_follows: bool = False) -> None:
        """Stop, and let a call under way land, so that the final message replaces it rather than races it."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._showing:
            await asyncio.wait([self._showing], timeout=LONGEST_HOLD_UP)
            self._showing.cancel()
        if nothing_follows and self._shown_status:
            with suppress(Temporary, PlatformRefusal):
                await self._platform.show_status(self._place, "")

    def _look_in(self, seconds: float) -> None:
        self._timer = asyncio.get_running_loop().call_later(seconds, self._look)

    def _look(self) -> None:
        self._showing = asyncio.create_task(self._show())

    async def _show(self) -> None:
        try:
            text = self._tidy(settled("".join(self._pieces))) if self.may_preview else ""
            await (self._show_text(text) if text or self._sent else self._show_status())
        except Exception as error:
            log.info("progress not shown", reason=str(error))
            return
        if self._timer:
            self._look_in(BETWEEN_PREVIEWS if self._sent else FIRST_LOOK)

    async def _show_text(self, text: str) -> None:
        grew = text != self._shown_text and text.startswith(self._shown_text)
        if not grew or width(text) > self._platform.text_limit:
            return
        # Ending the preview is paid for at its start, so the whole answer never waits for a budget.
        if not (self._spare("preview_more") if self._sent else self._spare("preview_start", "preview_end")):
            return
        is_first = self._sent is None
        self.doubtful |= is_first
        reader = self._speaker.person.id
        self._sent = await self._platform.preview(self._place, self._sent, text, outbox.tag(self.key), reader)
        self._shown_text = text
        if is_first:
            await self._services.db.run(self._record, self._sent)

    def _record(self, tx: Tx, sent: Sent) -> None:
        """If this server froze as it was posting, another may have sent the whole answer by now."""
        if outbox.sent_as(tx, self.key) in (None, sent):
            outbox.record_sent(tx, self._place, self.key, sent)
        else:
            take_down_surplus(tx, self._place, f"{self.key}:surplus", sent)

    async def _show_status(self) -> None:
        now = asyncio.get_running_loop().time()
        is_due = self.status != self._shown_status or now - self._status_at > STATUS_LASTS
        if self.status and is_due and self._spare("status"):
            self._shown_status, self._status_at = self.status, now
            with suppress(PlatformRefusal):  # a plan or a channel without statuses can still stream
                await self._platform.show_status(self._place, self.status)

    def _spare(self, *operations: Operation) -> bool:
        return self._services.limiter.spare(*(self._platform.rate(one, self._place) for one in operations))

"""Captures the README's picture: all that the terminal prints in one conversation. The model is scripted."""

import asyncio
import html
import io
import logging
import re
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from rich.cells import cell_len
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from bots.cli import logs
from bots.cli.settings import Settings
from bots.cli.wiring import running
from bots.terminal.conversation import Conversation
from bots.terminal.platform import Terminal
from tests.fakes.model import FakeModel, call
from tests.world import ControlledClock

PICTURE = Path(__file__).resolve().parent.parent / "docs" / "conversation.svg"
TYPED = ("find 45 min for a roadmap review with @Minji and @Jonas next week", "1")
CALL = {"title": "Roadmap review", "when": "next week", "attendees": ["<@minji>", "<@jonas>"], "duration": "45 min"}

# rich's own template fetches a font.
SVG = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">
<style>
.{unique_id}-matrix {{ font: {char_height}px Menlo, Consolas, "DejaVu Sans Mono", monospace }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}<g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""


async def capture():
    console, clock = Console(file=io.StringIO(), width=86, record=True, highlight=False), ControlledClock()
    terminal = Terminal(clock, Path("moim-files"), console)
    terminal.team["alex"] = replace(terminal.team["alex"], zone="Asia/Seoul")  # whatever this machine's is
    async with FakeModel() as model:
        model.script(call("schedule_meeting", **CALL), "NO_REPLY")
        settings = Settings.read({"OPENAI_API_KEY": model.key, "OPENAI_BASE_URL": model.url})
        async with running(settings, [terminal], clock) as moim:
            conversation = Conversation(terminal, read=None)
            for line in TYPED:
                console.print(Text.assemble(("Alex> ", "bold cyan"), line))
                await conversation.take(line)
                await moim.workers.idle()
    assert "✓ Done" in console.export_text(clear=False), console.export_text()
    svg = console.export_svg(title="", theme=MONOKAI, code_format=SVG, unique_id="moim")
    return re.sub(r'textLength="([\d.]+)"([^>]*>)([^<]+)', widened, svg)


def widened(found):
    """rich gives an emoji the room of one cell here, where a terminal gives it two."""
    text = html.unescape(found[3])
    return f'textLength="{float(found[1]) * cell_len(text) / len(text):.1f}"{found[2]}{found[3]}'


if __name__ == "__main__":
    logs.configure(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        PICTURE.write_text(asyncio.run(capture()), "utf-8")

"""Installs Moim with uv and no extras, from its wheel and from the last commit, and books a meeting with each.

It fetches every dependency, so it is `make test-installs` and no part of `make test`.
"""

import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.clock import Clock
from tests.fakes.model import FakeModel, call
from tests.installed import run_beside
from tests.teams.discord import DiscordTeam
from tests.teams.slack import SlackTeam

ROOT = Path(__file__).parent.parent


def build_wheel(folder):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    return next(Path(folder).glob("*.whl"))


async def try_out(command, folder):
    """A booking in each language, and then every SDK that Moim has without extras."""
    typed = ["/moim meet review with @Jonas tomorrow 3pm", "!confirm", "!as Minji", "/moim meet 회의 모레 3시", "1"]
    chat = await run_beside(folder, "chat", command=command, lines=typed)
    assert (chat.returncode, chat.stderr) == (0, ""), chat.stderr
    assert all(text in chat.stdout for text in ("Jonas Weber", "[1] Undo", "되돌리기")), chat.stdout
    assert b"SUMMARY:review\r\n" in (folder / "moim-files" / "review.ics").read_bytes()

    async with SlackTeam(Clock()) as slack, DiscordTeam(Clock()) as discord, FakeModel() as model:
        model.script(call("calculate", expression="367 * 489"))
        models = {"MOIM_MODEL": "openai:gpt-6.2-sol,anthropic:claude-sonnet-5-6"}
        models |= {"OPENAI_API_KEY": model.key, "OPENAI_BASE_URL": model.url}
        models |= {"ANTHROPIC_API_KEY": model.key, "ANTHROPIC_BASE_URL": model.origin}
        doctor = await run_beside(
            folder, "doctor", command=command, **slack.environment, **discord.environment, **models
        )
    assert "needs the extra moim[anthropic]" in doctor.stdout, doctor.stdout + doctor.stderr
    assert doctor.stdout.endswith("\n1 to fix.\n"), doctor.stdout


def main():
    with TemporaryDirectory() as scratch:
        for kind, source in ("wheel", build_wheel(scratch)), ("git", f"git+{ROOT.resolve().as_uri()}"):
            began, folder = time.monotonic(), Path(scratch, kind)
            places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
            install = [sys.executable, "-m", "uv", "tool", "install", "-q", "--python", sys.executable, source]
            subprocess.run(install, cwd=scratch, env=os.environ | places, check=True)
            asyncio.run(try_out(folder / "bin" / "moim", folder))
            print(f"From {kind}: installed and booked in {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()

"""The installed `moim` command, as a process of its own."""

import asyncio
import os
import pty
import subprocess
import sysconfig
from pathlib import Path

from tests.world import eventually

MOIM = Path(sysconfig.get_path("scripts")) / "moim"


def _environment(variables):
    """Nothing of the developer's own, so that no test can reach a real service."""
    return {"PATH": os.environ["PATH"], "TZ": "Asia/Seoul", "COLUMNS": "200", "PYTHONUTF8": "1", **variables}


def run(folder, *arguments, lines=(), command=MOIM, **variables):
    typed = "".join(f"{line}\n" for line in lines)
    options = {"cwd": folder, "env": _environment(variables), "capture_output": True, "encoding": "utf-8"}
    return subprocess.run([command, *arguments], input=typed, timeout=60, **options)


async def run_beside(folder, *arguments, **options):
    """While this process serves the stand-ins."""
    return await asyncio.to_thread(run, folder, *arguments, **options)


class Dialogue:
    """On a terminal of its own, where what is typed shows unless the command hides it."""

    def __init__(self, folder, *arguments, **variables):
        self._starting = [MOIM, *arguments], {"cwd": folder, "env": _environment(variables)}
        self.screen, self._answered = "", 0

    async def __aenter__(self):
        self._keyboard, terminal = pty.openpty()
        command, options = self._starting
        self.process = await asyncio.create_subprocess_exec(
            *command, stdin=terminal, stdout=terminal, stderr=terminal, start_new_session=True, **options
        )
        self._terminal = terminal
        asyncio.get_running_loop().add_reader(self._keyboard, self._read)
        return self

    async def __aexit__(self, *failure):
        if self.process.returncode is None:
            self.process.kill()
        await self.process.wait()
        asyncio.get_running_loop().remove_reader(self._keyboard)
        os.close(self._keyboard)
        os.close(self._terminal)

    async def shown(self, text, ending=": "):
        """Since the last answer, and followed by a prompt."""
        try:
            await eventually(lambda: text in self.screen[self._answered :] and self.screen.endswith(ending), 60)
        except TimeoutError:
            raise AssertionError(f"{text!r} never came:\n{self.screen}") from None

    async def answer(self, *exchanges):
        for question, typed in exchanges:
            await self.shown(question)
            self._answered = len(self.screen)
            os.write(self._keyboard, f"{typed}\n".encode())

    def _read(self):
        self.screen += os.read(self._keyboard, 65536).decode(errors="replace")


class Server:
    def __init__(self, folder, variables):
        self.folder, self.variables = folder, variables
        self._log = folder / "moim.log"

    @property
    def log(self):
        return self._log.read_text()

    async def start(self):
        with self._log.open("a") as log:
            starts = self.log.count('"ready"')
            environment = _environment(self.variables)
            self.process = await asyncio.create_subprocess_exec(
                MOIM, cwd=self.folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        async with asyncio.timeout(60):
            while self.log.count('"ready"') == starts and self.process.returncode is None:  # noqa: ASYNC110
                await asyncio.sleep(0.02)

    async def kill(self):
        if self.process.returncode is None:
            self.process.kill()
        await self.process.wait()

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *failure):
        await self.kill()

"""MCP servers as real child processes: one built with the SDK, and the published mcp-server-time."""

import asyncio
import json
import os
import signal
import socket
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from agent.toolkit import kit
from agent.toolkit.mcp import connection
from tests.behaviour.own_tools import card, load, offered, press, result, results
from tests.fakes.model import call

WIKI = Path(__file__).parents[1] / "fakes" / "mcp_wiki.py"
PATIENCE = 180  # seconds. A child's imports take one on an idle machine, and may take dozens on a busy one
READS = 'read = ["search", "open", "whoami"]\nwithheld = ["editor"]\n'


def command(name, *arguments):
    return f"[mcp.{name}]\ncommand = {json.dumps([sys.executable, *map(str, arguments)])}\n"


def calls(folder):
    return [json.loads(line) for line in (folder / "calls").read_text().splitlines()]


async def until(world, **states):
    async with asyncio.timeout(PATIENCE):
        while not states.items() <= {one.server: one.state for one in world.moim.agent.tools.health()}.items():  # noqa: ASYNC110
            await asyncio.sleep(0.05)  # seldom, to leave the processor to the child


async def status(world):
    return (await world.command("dana", "/moim-admin status")).text


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(connection, "LONGEST_PAUSE", 0.05)
    monkeypatch.setattr(connection, "_TIME_TO_START", PATIENCE)  # or a slow start is ended, and begins again
    monkeypatch.setattr(kit, "START_WAIT", 0)


async def test_a_servers_tools_are_offered_checked_and_confirmed(slack, tmp_path, monkeypatch):
    monkeypatch.setenv("WIKI_SECRET", "for the wiki")
    monkeypatch.setenv("OTHER_SECRET", "not for the wiki")
    time = command("clock", "-m", "mcp_server_time", "--local-timezone", "UTC") + 'read = ["convert_time", "typo"]\n'
    await load(slack, command("wiki", WIKI) + READS + 'env.TOKEN = "${WIKI_SECRET}"\n' + time)
    await until(slack, wiki="up", clock="up")
    names = [name for name in await offered(slack, "alex") if name.startswith("wiki")]
    assert len(names) == 7  # of four pages, without the one whose schema is none
    told = await status(slack)
    assert all(text in told for text in ("Tools: 7", "nonsense", "typo"))

    found, who, converted, *failed = await results(
        slack,
        "alex",
        call("wiki_search", text="tea"),
        call("wiki_whoami"),
        call("clock_convert_time", source_timezone="Asia/Seoul", time="15:00", target_timezone="UTC"),
        call("wiki_search", text="missing"),
        call("wiki_search", text=7),
        call("wiki_search", text="tea", force=True),
        call("wiki_open", id="1", slug="both"),
    )
    assert found == {"found": "tea", "editor": "[withheld]"}
    assert ("TOKEN" in who["variables"], "OTHER_SECRET" in who["variables"]) == (True, False)
    assert "T06:00:00" in converted["target"]["datetime"]
    assert failed[0]["error"]["message"] == "No such page. [secret]"
    assert [one["error"]["code"] for one in failed[1:]] == ["invalid_arguments"] * 3

    # The server calls every tool read-only. The operator did not.
    create = names[1]
    title, replaces = list(slack.moim.agent.tools[create].spec.parameters["properties"])[:2]
    shown = await card(slack, create, **{title: "Tea", "tags": None})
    assert all(text in shown.text for text in ("wiki: Pages.create", "Page title", "Tea", "Public"))
    pages = await slack.click("alex", shown, "Edit")
    await slack.submit("alex", await slack.click("alex", pages, next(iter(pages.buttons))), **{replaces: "4"})
    assert len(calls(tmp_path)) == 3
    edited = next(one for one in slack.dms("alex") if one.id == shown.id)
    assert "Done" in (await press(slack, edited, "Confirm")).text
    assert calls(tmp_path)[3:] == [["pages.create", {"page title": "Tea", "replaces": 4}]]

    await slack.stop()
    with pytest.raises(ProcessLookupError):
        os.kill(who["pid"], 0)


async def test_a_server_that_dies_takes_only_its_own_tools_and_comes_back(slack, tmp_path):
    others = '[mcp.absent]\ncommand = ["./no-such-program"]\n' + command("mute", "-c", "import sys; sys.stdin.read()")
    await load(slack, command("wiki", WIKI) + READS + others)
    await until(slack, wiki="up", absent="no_command", mute="starting")
    pid = (await result(slack, "wiki_whoami"))["pid"]
    waiting = await card(slack, "wiki_delete", text="die")

    (tmp_path / "broken").touch()
    os.kill(pid, signal.SIGKILL)
    await until(slack, wiki="exited")
    assert {"calculate", "wiki_search"} & set(await offered(slack, "alex")) == {"calculate"}
    assert "server wiki is down" in (await slack.click("alex", waiting, "Confirm")).text
    told = await status(slack)
    assert all(text in told for text in ("process ended", "cannot be found", "not finished starting"))
    await load(slack, command("wiki", WIKI) + READS)  # after which it has never listed its tools
    assert "server wiki is down" in (await slack.click("alex", waiting, "Confirm")).text

    (tmp_path / "broken").unlink()
    await until(slack, wiki="up")
    assert "Outcome unknown" in (await press(slack, waiting, "Confirm")).text
    assert [name for name, _ in calls(tmp_path)].count("delete") == 1


@asynccontextmanager
async def over_http(folder, port):
    process = await asyncio.create_subprocess_exec(
        sys.executable, WIKI, str(port), cwd=folder, stderr=asyncio.subprocess.DEVNULL
    )
    try:
        yield
    finally:
        process.kill()
        await process.wait()


async def test_a_server_over_http_may_start_late_hang_and_vanish(slack, tmp_path, monkeypatch):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    monkeypatch.setenv("WIKI_TOKEN", "t0ken")
    remote = f'[mcp.wiki]\nurl = "http://127.0.0.1:{port}/mcp"\nheaders.Authorization = "Bearer ${{WIKI_TOKEN}}"\n'
    await load(slack, f"{remote}{READS}timeout = 1\n")
    await until(slack, wiki="unreachable")
    async with over_http(tmp_path, port):
        await until(slack, wiki="up")
        assert (await result(slack, "wiki_whoami"))["authorization"] == "Bearer t0ken"
        assert "Left out: nonsense" in await status(slack)
        (tmp_path / "gateway").touch()
        unheard = await press(slack, await card(slack, "wiki_delete", text="new"), "Confirm")
        assert ("Outcome unknown" in unheard.text, calls(tmp_path)[-1]) == (True, ["delete", {"text": "new"}])
        (tmp_path / "gateway").unlink()
        waiting = await card(slack, "wiki_delete", text="old")

        (tmp_path / "frozen").touch()
        slack.model.script(call("wiki_search", text="tea"))
        await slack.team.dm("minji", "search")
        await until(slack, wiki="slow")
        assert "does not answer in time" in (await slack.team.command("dana", "/moim-admin status")).text
        (tmp_path / "frozen").unlink()
        await slack.settle()
        await until(slack, wiki="up")

    assert "nothing was changed" in (await press(slack, waiting, "Confirm")).text  # since it was never sent
    await until(slack, wiki="unreachable")

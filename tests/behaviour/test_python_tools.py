"""The Python contract, as docs/tools.md shows it."""

import re
import sys
from pathlib import Path

from agent.tools import declare
from tests.behaviour.own_tools import card, load, press, result
from tests.fakes.model import call
from tests.world import eventually

PAGE = (Path(__file__).parents[2] / "docs" / "tools.md").read_text("utf-8")
BLOCKING = '''
import threading
from moim import tool

entered, gate = threading.Semaphore(0), threading.Event()

@tool(access="read")
def wait(ticket: int) -> str:
    """Wait."""
    entered.release()
    return str(gate.wait(20))

@tool(access="read")
def quick() -> int:
    """Answer."""
    return 42
'''
MANY = '''
from dataclasses import replace
from moim import tool

@tool(access="read")
async def shop_0() -> str:
    """Is it open?"""
    return "open"

for name in (f"shop_{number}" for number in range(1, 200)):
    globals()[name] = replace(shop_0, spec=replace(shop_0.spec, name=name))
for_admins = replace(shop_0, spec=replace(shop_0.spec, name="for_admins"), roles=("admin",))
'''


async def test_the_manuals_second_example_prepares_undoes_and_shows_a_card(slack, tmp_path):
    (tmp_path / "lockers.py").write_text(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[1])
    await load(slack, 'python = ["lockers.py"]')
    lockers = sys.modules["moim_tools_lockers"].LOCKERS
    slack.model.script(call("free_lockers"), "Two.")
    thread = await slack.say("alex", "any lockers?")
    listing = slack.thread(thread)[0]
    assert all(text in listing.text for text in ("Free lockers", "A1", "B7"))

    assert "floor 9" in (await result(slack, "take_locker", floor=9))["error"]["message"]
    shown = await card(slack, "take_locker", floor=2)
    assert ("B7" in shown.text, lockers["B7"]["holder"]) == (True, None)
    receipt = await press(slack, shown, "Confirm")
    assert (lockers["B7"]["holder"], "4417" in receipt.text) == (slack.id("alex"), True)
    assert "4417" not in slack.model.requests[-1].text + slack.stored("audit")

    await slack.click("alex", listing, "Refresh")
    assert "B7" not in slack.again(listing, thread).text
    await press(slack, receipt, "Undo")
    assert lockers["B7"]["holder"] is None


async def test_a_blocking_function_stalls_nobody_else(slack, tmp_path, monkeypatch):
    monkeypatch.setattr(declare, "_THREADS", 10)
    (tmp_path / "blocking.py").write_text(BLOCKING)
    await load(slack, 'python = ["blocking.py"]')
    blocking = sys.modules["moim_tools_blocking"]
    slack.model.script([call("wait", ticket=number) for number in range(10)], call("quick"))
    try:
        waiting = await slack.team.say("alex", "wait")
        for _ in range(10):
            await eventually(lambda: blocking.entered.acquire(blocking=False))
        quick = await slack.team.say("minji", "six times seven")
        await eventually(lambda: [shown.text for shown in slack.thread(quick)] == ["42"])
    finally:
        blocking.gate.set()
    await slack.settle()
    assert slack.last(waiting).text.split() == ["True"] * 10


async def test_beyond_128_tools_the_model_loads_the_rest_by_name(terminal, tmp_path):
    (tmp_path / "many.py").write_text(MANY)
    await load(terminal, 'python = ["many.py"]')
    terminal.model.script(call("moim_load_tools", names=["shop_199"]), call("shop_199"), "Open.", "Yes.")
    thread = await terminal.say("alex", "is the last shop open?")
    await terminal.say("alex", "sure?", thread=thread)
    first, *later = terminal.model.requests
    assert (len(first.tools), b"shop_198, shop_199" in first.raw, b"for_admins" in first.raw) == (100, True, False)
    assert [[*request.tools] for request in later] == [[*first.tools, "shop_199"]] * 3
    assert later[1].results == ["open"]

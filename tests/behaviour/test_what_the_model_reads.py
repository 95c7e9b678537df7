"""What goes between a tool and the model, and what a later turn is shown of it."""

from itertools import pairwise

import pytest

from agent.errors import ToolError
from tests.behaviour import own_tools, rig
from tests.behaviour.providers import LOCAL, use
from tests.fakes.model import call, events

ODD = """
from moim import ToolError, tool
from tests.behaviour import rig

@tool(access="read")
def odd(kind: str):
    "Return something odd."
    rig.effects.append(("odd", kind, ""))
    if kind == "error":
        raise ToolError("No \\ud83d")
    return {"half": {"text": ["Hi \\ud83d"]}, "lazy": (1 / zero for zero in [0])}[kind]
"""
TINY = """
@tool(access="read")
def search_notes_{}(query: str):
    "Search the team's notes."
"""


def reasoned(thought, text):
    return events({"choices": [{"delta": {"reasoning_content": thought, "content": text}, "finish_reason": "stop"}]})


async def test_requests_are_small_and_each_begins_as_the_one_before(slack):
    del slack.environment["MOIM_TOOLS"]
    await slack.restart()  # OpenAI's form is the largest
    slack.model.script("Hello.")
    await slack.say("alex", "hi")
    assert len(slack.model.requests[0].raw) <= 7000

    slack.model.script(call("schedule_meeting", title="Review", when="tomorrow 3pm"))
    thread = await slack.say("alex", "book a review tomorrow 3pm")
    slack.model.script(call("change_meeting", when="4pm"), call("calculate", expression="6*7"), "42.")
    for text in ("make it 4pm", "6 times 7?"):
        await slack.say("alex", text, thread=thread, mention=False)
    sent = [request.raw for request in slack.model.requests[1:]]
    assert [after.startswith(before[: len(after) * 9 // 10]) for before, after in pairwise(sent)] == [True] * 3


async def test_ten_tiny_tools_take_under_3300_bytes_and_no_other_is_spoken_of(terminal, tmp_path):
    (tmp_path / "tiny.py").write_text("from moim import tool\n" + "".join(map(TINY.format, range(10))))
    await use(terminal, LOCAL)
    await own_tools.load(terminal, 'python = ["tiny.py"]')
    built_in = [name for name in await own_tools.offered(terminal, "alex") if not name.startswith("search_notes")]
    for name in built_in:
        await terminal.command("dana", f"/moim-admin tool {name} off")
    await terminal.say("alex", "hi")
    request = terminal.model.requests[-1]
    assert (len(request.tools), len(request.raw) < 3300) == (10, True)
    assert [word for word in (*built_in, "arithmetic", "meeting", "weather") if word in request.instructions] == []


async def test_neither_an_error_of_a_restricted_tool_nor_reasoning_about_it_reaches_another_speaker(slack):
    await use(slack, LOCAL)
    await slack.command("dana", f"/moim-admin role add support {slack.mention('alex')}")
    await slack.command("dana", "/moim-admin tool stock roles support")
    await slack.command("dana", "/moim-admin tool stock open")
    rig.scripted.append(ToolError("Kept for Zebra Ltd."))
    slack.model.script(call("stock", item="tea"), reasoned("So Zebra has it.", "None."), "Hello.", "Hello.")
    thread = await slack.say("alex", "any tea?")
    await slack.say("minji", "why not?", thread=thread)
    await slack.say("alex", "why not?", thread=thread)
    assert [request.raw.count(b"Zebra") for request in slack.model.requests[2:]] == [0, 2]


async def test_reasoning_does_not_bring_back_a_deleted_message(slack):
    await use(slack, LOCAL)
    slack.model.script("Noted.", reasoned("Minji wants a zebra.", "Hello."), "Hello.")
    thread = await slack.say("minji", "buy a zebra")
    await slack.say("alex", "hi", thread=thread)
    await slack.delete(thread)
    await slack.say("alex", "hi", thread=thread)
    assert b"zebra" not in slack.model.requests[-1].raw


async def test_a_turn_takes_no_copy_of_anothers_receipt_to_a_dm(slack):
    slack.model.script(call("open_ticket", title="Tea"), "NO_REPLY", call("list_my_meetings"), "None.")
    thread = await slack.say("minji", "order tea")
    await slack.click("minji", slack.last(thread), "Confirm")
    await slack.say("alex", "my meetings?", thread=thread)
    await slack.click("minji", await slack.command("minji", "/moim forget"), "Confirm")
    assert "T-1" not in slack.stored("entries")


async def test_a_result_that_is_no_valid_text_or_json_costs_neither_the_turn_nor_a_second_run(terminal, tmp_path):
    (tmp_path / "odd.py").write_text(ODD)
    await own_tools.load(terminal, 'python = ["odd.py"]')
    kinds = ["error", "half", "lazy"]
    error, half, lazy = await own_tools.results(terminal, "alex", *(call("odd", kind=kind) for kind in kinds))
    assert (error["error"]["message"], half, "cannot be read" in lazy) == ("No \ufffd", {"text": ["Hi \ufffd"]}, True)
    assert sorted(rig.ran("odd")) == kinds


@pytest.mark.parametrize(("reply", "shown"), [("It is 42. NO_REPLY", ["It is 42."]), ("NO_REPLY", [])])
async def test_an_answer_from_a_tool_is_shown_though_the_word_for_silence_follows_it(slack, reply, shown):
    slack.model.script("Hello.", call("calculate", expression="6*7"), reply)
    thread = await slack.say("alex", "hi")
    await slack.say("alex", "6 times 7?", thread=thread, mention=False)
    assert [one.text for one in slack.thread(thread)[1:]] == shown

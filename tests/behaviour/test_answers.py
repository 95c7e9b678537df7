"""A mention gets an answer, whatever the model and the tools do."""

import asyncio
import json

import pytest

from agent.errors import ToolError
from tests.behaviour import rig
from tests.fakes.model import call, cut, fail, held, raw_call, stopped
from tests.world import eventually


def repeat_result(request):
    return f"That is {request.results[-1]}."


async def test_a_sum_is_worked_out_by_the_tool_and_answered_in_the_thread(world):
    world.model.script(call("calculate", expression="367 × 489"), repeat_result)
    thread = await world.say("alex", "what's 367 × 489?")
    assert [shown.text for shown in world.thread(thread)] == ["That is 179,463."]


async def test_a_follow_up_builds_on_the_stored_transcript_after_a_restart(world):
    world.model.script(call("calculate", expression="367 × 489"), repeat_result)
    thread = await world.say("alex", "what's 367 × 489?")
    await world.restart()
    world.model.script(lambda request: call("calculate", expression=f"{request.messages[2][1]} - 10"), repeat_result)
    await world.say("alex", "Subtract 10 from that", thread=thread)
    assert world.last(thread).text == "That is 179,453."


async def test_a_slow_answer_is_streamed_into_one_message(world):
    go_on = asyncio.Event()
    world.model.script(held("The answer is 179,463 and no more.", go_on, after=4))
    thread = await world.team.say("alex", "what's 367 × 489?")
    await eventually(lambda: world.rows("select * from posts"))
    go_on.set()
    await world.settle()
    (answer,) = world.thread(thread)
    assert (answer.text, answer.streamed) == ("The answer is 179,463 and no more.", True)


async def test_half_an_answer_is_replaced_by_the_retry(chat):
    go_on = asyncio.Event()
    chat.model.script(held(cut("It is surely one hundred and"), go_on, after=4), "It is 179,463.")
    thread = await chat.team.say("alex", "what's 367 × 489?")
    await eventually(lambda: chat.thread(thread))
    go_on.set()
    await chat.settle()
    assert [shown.text for shown in chat.thread(thread)] == ["It is 179,463."]


async def test_a_preview_left_by_a_crash_becomes_the_answer(chat):
    chat.model.script(held("It is surely one hundred and", asyncio.Event(), after=4), "It is 179,463.")
    thread = await chat.team.say("alex", "what's 367 × 489?")
    await eventually(lambda: chat.thread(thread))
    await chat.restart()
    assert [shown.text for shown in chat.thread(thread)] == ["It is 179,463."]


async def test_streaming_gives_way_when_the_rate_budget_is_short(slack):
    go_on = asyncio.Event()
    slack.model.default = held("A slow answer of several words.", go_on, after=4)
    people = ["alex", "minji", "jonas"] * 10
    threads = [await slack.team.say(who, "hello") for who in people]
    await eventually(lambda: len(slack.fake.called("assistant.threads.setStatus")) or slack.thread(threads[0]))
    await asyncio.sleep(0.4)
    go_on.set()
    await slack.settle()
    answers = [shown for thread in threads for shown in slack.thread(thread)]
    assert [shown.text for shown in answers] == ["A slow answer of several words."] * 30
    assert 0 < sum(shown.streamed for shown in answers) <= 20


async def test_a_status_names_the_tool_at_work(slack):
    def shown():
        return any("stock" in str(one) for one in slack.fake.called("assistant.threads.setStatus"))

    rig.scripted.append(lambda: eventually(shown))
    slack.model.script(call("stock", item="tea"), repeat_result)
    thread = await slack.say("alex", "any tea?")
    assert '"count":7' in slack.last(thread).text


async def test_a_long_answer_is_split_with_its_code_fences_intact(chat):
    lines = [f"print({number})" for number in range(1500)]
    chat.model.piece_size = 2000
    chat.model.script("Here:\n```python\n" + "\n".join(lines) + "\n```\nDone.")
    parts = [shown.text for shown in chat.thread(await chat.say("alex", "count"))]
    assert len(parts) > 1
    assert all(part.count("```") == 2 for part in parts)
    assert [line for part in parts for line in part.splitlines() if line.startswith("print")] == lines


async def test_a_model_can_neither_ping_nor_unfurl(chat):
    minji, design = chat.id("minji"), chat.id("design")
    chat.model.script(f"<!channel> @everyone @here <!subteam^{design}> <@&{design}> <@{minji}> https://example.com/x")
    (answer,) = chat.thread(await chat.say("alex", f"greet {chat.mention('minji')}"))
    assert (answer.pinged, answer.unfurls) == (set(), False)
    assert "Minji Park" in answer.text


async def test_the_prompt_prefix_is_stable_and_each_message_carries_its_speaker_and_time(slack):
    slack.model.default = "Hello."
    thread = await slack.say("alex", "hi")
    await slack.later(120)
    await slack.say("alex", "hi again", thread=thread)
    await slack.say("jonas", "and me", thread=thread)
    first, second, third = slack.model.requests
    assert second.raw.startswith(first.raw.removesuffix(b"]}"))
    assert (third.instructions, third.schemas) == (first.instructions, first.schemas)
    assert "Alex Kim>. It is Mon 2027-03-01 10:00 KST." in third.messages[0][1]
    assert "Jonas Weber>. It is Mon 2027-03-01 02:02 CET." in third.messages[-1][1]


async def test_reads_run_side_by_side_and_a_failure_spoils_only_its_own_result(slack):
    both_started = asyncio.Barrier(2)
    rig.scripted.extend([both_started.wait, both_started.wait, ToolError("No such item.", code="not_found")])
    slack.model.script([call("stock", item=item) for item in ("tea", "rice", "gold")], "Tea and rice, no gold.")
    thread = await slack.say("alex", "what do we have?")
    assert [json.loads(result) for result in slack.model.requests[-1].results] == [
        {"item": "tea", "count": 7},
        {"item": "rice", "count": 7},
        {"error": {"code": "not_found", "message": "No such item."}},
    ]
    assert slack.last(thread).text == "Tea and rice, no gold."


@pytest.mark.parametrize(
    ("bad_call", "code"),
    [
        (call("teleport", to="Mars"), "unknown_tool"),
        (raw_call("stock", '{"item": "te'), "invalid_json"),
        (raw_call("stock", '["tea"]'), "invalid_json"),
        (raw_call("stock", "[" * 20_000), "invalid_json"),
        (call("stock"), "invalid_arguments"),
        (call("stock", item=["tea"]), "invalid_arguments"),
        (call("stock", item="tea", as_admin=True), "invalid_arguments"),
        (call("stock", item="t" * 60_000), "invalid_arguments"),
        (call("lookup_customer", email="a@example.com"), "forbidden"),
        (call("calculate", expression="9**9**9"), "invalid_expression"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_call_runs_nothing_and_goes_back_to_the_model(slack, bad_call, code):
    slack.model.piece_size = 5000
    slack.model.script(bad_call, "That did not work.")
    thread = await slack.say("alex", "try it")
    assert (slack.error_codes(), rig.effects) == ([code], [])
    assert slack.last(thread).text == "That did not work."


async def test_a_read_is_retried_only_for_temporary_errors(slack):
    rig.scripted.extend([ConnectionResetError(), ToolError("Busy.", temporary=True, retry_after=7)])
    slack.model.script(call("stock", item="tea"), "Seven.")
    await slack.say("alex", "any tea?")
    assert (rig.ran("stock"), slack.error_codes()) == (["tea"] * 3, [None])
    assert slack.clock.sleeps[1] >= 7

    rig.scripted.append(KeyError("postgres://user:hunter2@db"))
    slack.model.script(call("stock", item="rice"), "It broke.")
    await slack.say("alex", "any rice?")
    assert (rig.ran("stock").count("rice"), slack.error_codes()) == (1, ["crashed"])
    assert "hunter2" not in slack.model.requests[-1].text


async def test_a_hanging_read_meets_its_time_limit(slack):
    rig.scripted.extend([asyncio.Event().wait, *[TimeoutError()] * 3])
    slack.model.script(call("stock", item="tea"), "The stock system is down.")
    await slack.say("alex", "any tea?")
    assert slack.error_codes() == ["unavailable"]


async def test_a_tool_that_goes_lasts_out_its_turn_and_takes_its_results_with_it(slack):
    tools = slack.moim.agent.tools

    def lose_the_tool(request):
        tools._tools = {name: tool for name, tool in tools.items() if name != "stock"}
        return call("stock", item="tea")

    await slack.command("dana", "/moim-admin set source stock")
    slack.model.script(lose_the_tool, repeat_result, "Hello.")
    thread = await slack.say("alex", "any tea?")
    assert '"count":7' in slack.last(thread).text
    await slack.command("dana", "/moim-admin unset source")
    await slack.say("alex", "hi", thread=thread)
    request = slack.model.requests[-1]
    assert ("stock" in request.tools, "Withheld" in request.text) == (False, True)


async def test_calls_beyond_the_cap_of_a_round_are_refused_one_by_one(slack):
    slack.model.script([call("stock", item=f"item {number}") for number in range(12)], "Ten of twelve.")
    await slack.say("alex", "count everything")
    assert slack.error_codes() == [None] * 10 + ["too_many_calls"] * 2


async def test_a_model_that_repeats_itself_gets_a_last_round_without_tools(slack):
    slack.model.default = lambda request: call("stock", item="tea") if request.may_call else "I counted seven."
    thread = await slack.say("alex", "any tea?")
    assert rig.ran("stock") == ["tea", "tea"]
    assert slack.last(thread).text == "I counted seven."


async def test_a_model_that_never_stops_calling_is_stopped(slack):
    slack.model.default = lambda request: call("stock", item=str(len(request.messages))) if request.may_call else ""
    thread = await slack.say("alex", "count for ever")
    assert len(rig.effects) == 8
    assert "had to stop" in slack.last(thread).text


async def test_model_errors_are_retried_with_backoff_and_rerun_no_tool(slack):
    slack.model.script(call("stock", item="tea"), fail(500), fail(429, "rate_limit_exceeded", retry_after=9), "Seven.")
    thread = await slack.say("alex", "any tea?")
    assert (slack.last(thread).text, rig.ran("stock")) == ("Seven.", ["tea"])
    first_wait, second_wait = slack.clock.sleeps
    assert 0.25 <= first_wait <= 0.5
    assert 9.5 <= second_wait <= 10


@pytest.mark.parametrize(
    ("step", "requests", "told"),
    [
        (fail(503), 4, "not answering"),
        (cut("Half of"), 4, "not answering"),
        (fail(429, "rate_limit_exceeded", retry_after=3000), 1, "not answering"),
        (fail(429, "insufficient_quota", kind="insufficient_quota"), 1, "quota"),
        (fail(401, "invalid_api_key"), 1, "rejected Moim's key"),
        (stopped("Half of", "length"), 1, "cut off"),
        ("", 1, "gave no answer"),
    ],
)
async def test_a_failing_model_ends_in_an_error_with_a_reference_and_the_thread_goes_on(slack, step, requests, told):
    slack.model.default = step
    thread = await slack.say("alex", "remember the number 12")
    (error,) = slack.thread(thread)
    (ended,) = slack.rows("select ref from audit where outcome = 'failed'")
    assert told in error.text
    assert ended["ref"] in error.text
    assert len(slack.model.requests) == requests

    slack.model.script("Twelve.")
    await slack.say("alex", "which number?", thread=thread)
    assert "remember the number 12" in slack.model.requests[-1].text


async def test_without_a_model_it_says_so_in_the_language_of_the_message(world):
    await world.restart(OPENAI_API_KEY="")
    assert "No language model is set up" in world.last(await world.say("alex", "hello")).text
    assert "언어 모델이 설정되지 않아서" in world.last(await world.say("alex", "안녕하세요")).text


async def test_a_post_whose_answer_was_lost_is_not_made_twice(chat):
    chat.drop_after_next_post()
    chat.model.script("Once.")
    thread = await chat.say("alex", "hello")
    await chat.later(5)
    assert [shown.text for shown in chat.thread(thread)] == ["Once."]
    assert chat.rows("select * from work where kind <> 'housekeeping'") == []

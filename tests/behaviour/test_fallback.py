"""When a provider fails, the next one takes over. When all do, a person and the operator each learn what they need."""

import asyncio

import pytest
import structlog

from agent.errors import StartupError
from tests.behaviour import rig
from tests.behaviour.providers import CLAUDE, LOCAL, OPENAI, PROVIDERS, asked, use
from tests.fakes.model import call, cut, fail, held, stopped
from tests.world import eventually

QUOTA = fail(429, "insufficient_quota", kind="insufficient_quota")


async def test_claude_takes_over_in_the_middle_of_a_turn_and_no_tool_runs_again(world):
    await use(world, OPENAI, CLAUDE)
    world.model.script(call("stock", item="tea"), *[fail(503)] * 4, call("stock", item="rice"), "Seven of each.")
    thread = await world.say("alex", "any tea or rice?")
    assert asked(world) == [OPENAI] * 5 + [CLAUDE] * 2
    assert (rig.ran("stock"), [shown.text for shown in world.thread(thread)]) == (["tea", "rice"], ["Seven of each."])
    assert '"item":"tea"' in world.model.requests[-1].text


async def test_half_an_answer_is_replaced_by_the_next_providers(chat):
    await use(chat, CLAUDE, LOCAL)
    go_on = asyncio.Event()
    chat.model.script(held(stopped("It is surely one hundred and", "overload"), go_on, after=4), QUOTA, "It is 12.")
    thread = await chat.team.say("alex", "how many?")
    await eventually(lambda: chat.thread(thread))
    go_on.set()
    await chat.settle()
    assert ([shown.text for shown in chat.thread(thread)], asked(chat)[-1]) == (["It is 12."], LOCAL)


async def test_a_failing_provider_rests_for_longer_each_time_until_it_answers(slack):
    await use(slack, OPENAI, CLAUDE)
    slack.model.default = lambda request: QUOTA if request.model.startswith("gpt") else "Hello."

    async def asked_after(seconds):
        await slack.later(seconds)
        slack.model.requests.clear()
        assert slack.last(await slack.say("alex", "hi")).text == "Hello."
        return asked(slack)

    both = [OPENAI, CLAUDE]
    assert [await asked_after(seconds) for seconds in (0, 30, 31, 61, 60)] == [both, [CLAUDE], both, [CLAUDE], both]
    slack.model.default = "Hello."
    assert [await asked_after(seconds) for seconds in (241, 0)] == [[OPENAI], [OPENAI]]


async def test_a_channels_own_model_goes_first_and_the_rest_stand_behind_it(slack):
    await use(slack, *PROVIDERS)
    await slack.command("dana", f"/moim-admin set model local {slack.channel_mention('general')}")
    slack.model.script(QUOTA, "Hello.")
    await slack.say("alex", "hi")
    assert asked(slack) == [LOCAL, OPENAI]


async def test_a_refusal_is_not_taken_to_another_model(slack):
    await use(slack, CLAUDE, OPENAI)
    slack.model.script(stopped("", "refusal"))
    assert "declined" in slack.last(await slack.say("alex", "hi")).text
    assert asked(slack) == [CLAUDE]


async def test_claude_without_its_extra_stops_start_up_with_the_command_that_installs_it(slack, monkeypatch):
    monkeypatch.setattr("storage.extras.find_spec", lambda name: None)
    with pytest.raises(StartupError, match=r"pip install -e '\.\[anthropic\]'"):
        await use(slack, OPENAI, CLAUDE)


@pytest.mark.parametrize("model", PROVIDERS)
async def test_each_failure_gives_the_person_a_sentence_and_the_operator_the_cause(slack, model):
    await use(slack, model)
    key = slack.model.key
    failures = {
        "refused": (stopped("", "refusal"), "declined"),
        "empty": ("", "gave no answer"),
        "cut_off": (stopped("Half of", "length"), "cut off"),
        "down": (cut("Half of"), "not answering"),
        "quota": (fail(429, "insufficient_quota", message=f"No credit is left on {key}."), "quota is used up"),
        "model": (fail(404, "model_not_found", message=f"The model was retired. ({key})"), "not available"),
        "key": (fail(401, "invalid_api_key", message=f"Incorrect API key provided: {key}."), "rejected Moim's key"),
    }
    for problem, (slack.model.default, sentence) in failures.items():
        with structlog.testing.capture_logs() as logs:
            (error,) = slack.thread(await slack.say("alex", "hi"))
        assert sentence in error.text
        assert [line["problem"] for line in logs if line["event"] == "turn failed"] == [problem]
        assert key[-8:] not in error.text + str(logs) + slack.stored("audit", "entries")

"""Budgets, the rate limit, usage and alerts. The stand-in model counts a token for every four bytes."""

import asyncio
import json

import pytest

from tests.fakes.model import call, fail, held, raw_call
from tests.world import eventually


@pytest.fixture
async def watched(slack):
    await slack.command("dana", "/moim-admin set alerts <#CLEADS>")
    slack.model.default = "Hello."
    return slack


def alerts(world):
    return [shown.text for shown in world.channel("leads")]


def spent(world):
    return world.rows("select tokens from spending where person = '' order by period")[0]["tokens"]


async def ask_until_refused(world, who="alex"):
    for _ in range(25):
        if (answer := world.last(await world.say(who, "hi")).text) != "Hello.":
            return answer
    raise AssertionError("never refused")


async def test_a_person_is_warned_then_refused_until_the_day_ends(watched):
    await watched.command("dana", "/moim-admin set zone Seoul")
    await watched.command("dana", "/moim-admin budget person day 12k")
    refusal = await ask_until_refused(watched)
    assert "Your budget of 12,000 tokens a day is used up. It begins again on Tue, Mar 2, 2027, 12:00 AM" in refusal
    assert ["80%" in shown.text for shown in watched.dms("alex")] == [True]
    assert ["Alex Kim has used up" in text for text in alerts(watched)] == [True]
    assert watched.last(await watched.say("minji", "hi")).text == "Hello."
    await watched.command("alex", "/moim meet retro tomorrow 3pm")
    assert "Confirm" in watched.channel()[0].buttons

    await watched.click("alex", await watched.command("alex", "/moim forget"), "Confirm")
    assert "used up" in watched.last(await watched.say("alex", "hi")).text
    await watched.later(14 * 3600)
    assert watched.last(await watched.say("alex", "hi")).text == "Hello."


async def test_the_workspace_has_a_cap_in_money_and_admins_hear_of_it_once(watched):
    await watched.command("dana", "/moim-admin budget workspace month $0.02")
    assert "The workspace's budget of $0.02 a month is used up" in await ask_until_refused(watched)
    await watched.later(2 * 24 * 3600)
    assert "used up" in await ask_until_refused(watched, "minji")
    assert [("80%" in text, "used up" in text) for text in alerts(watched)] == [(True, False), (False, True)]
    share = (
        sum(json.loads(row["body"])["cost"] for row in watched.rows("select body from audit where kind = 'model'"))
        / 0.02
    )
    assert 1 <= share < 1.11  # past the cap by no more than the call that reached it
    assert f"██████████ {share:.0%}" in (await watched.command("dana", "/moim-admin budget")).text
    await watched.command("dana", "/moim-admin budget workspace month $5")
    assert watched.last(await watched.say("alex", "hi")).text == "Hello."


async def test_one_person_can_have_a_budget_of_their_own(chat):
    chat.model.default = "Hello."
    await chat.command("dana", "/moim-admin budget person day 1 token")
    await chat.command("dana", f"/moim-admin budget {chat.mention('minji')} day off")
    answers = [chat.last(await chat.say(who, "hi")).text for who in ("alex", "minji") * 2]
    assert ["used up" in answer for answer in answers] == [False, False, True, False]


async def test_turns_side_by_side_cannot_run_far_past_a_cap(watched):
    await watched.command("dana", "/moim-admin budget workspace day 5000 tokens")
    go_on = asyncio.Event()
    watched.model.default = held("Hello.", go_on)
    threads = [await watched.team.say(who, "hi") for who in ("alex", "minji", "jonas") * 10]
    await eventually(lambda: watched.model.requests)
    go_on.set()
    await watched.settle()
    assert 5000 <= spent(watched) < 5000 + 2 * watched.model.requests[0].tokens
    assert all(watched.thread(thread) for thread in threads)


async def test_by_default_a_burst_passes_a_flood_does_not_and_a_day_has_a_budget(slack):
    slack.model.default = "Hello."
    for number in range(40):  # each in its own channel, so that no time passes waiting to post
        slack.add_channel(f"c{number}", ["alex"])
        await slack.team.say("alex", "hi", channel=f"c{number}")
    await slack.settle()
    assert len(slack.model.requests) == 30
    assert "1,000,000 tokens a day" in (await slack.command("dana", "/moim-admin budget")).text


async def test_an_unknown_price_is_shown_as_unknown(slack):
    variables = {"COMPATIBLE_BASE_URL": slack.model.url, "COMPATIBLE_API_KEY": slack.model.key}
    await slack.restart(MOIM_MODEL="compatible:gpt-5.4", **variables)
    slack.model.script("Hello.")
    await slack.say("alex", "hi")
    assert "Cost: unknown" in (await slack.command("dana", "/moim-admin usage")).text
    assert (
        "price of compatible:gpt-5.4 is unknown"
        in (await slack.command("dana", "/moim-admin budget person day $5")).text
    )


async def test_usage_shows_which_tool_needs_work(slack):
    slack.model.default = "Done."
    slack.model.script([call("calculate", expression="1+1"), call("stock"), raw_call("stock", "{"), call("teleport")])
    await slack.say("alex", "go")
    await slack.later(24 * 3600)
    slack.model.script(call("open_ticket", title="x"))
    await slack.click("minji", slack.last(await slack.say("minji", "ticket")), "Cancel")
    lines = (await slack.command("dana", "/moim-admin usage week")).text.splitlines()
    models = [json.loads(row["body"]) for row in slack.rows("select body from audit where kind = 'model'")]
    assert lines[1] == "Turns: 2  ▁▁▁▁▁██"
    assert lines[2].startswith(f"Tokens: {sum(one['input_tokens'] + one['output_tokens'] for one in models):,}")
    cost = sum(one["cost"] for one in models)
    assert lines[3].startswith(f"Cost: ${cost:.{4 if cost < 0.01 else 2}f} ")
    assert lines[5] == "stock: ██████████ calls 2 · invalid arguments 2"
    assert {"open_ticket: █████░░░░░ calls 1 · cancelled 1", "calculate: █████░░░░░ calls 1"} < set(lines)


async def test_the_error_rate_alerts_at_five_and_ten_per_cent_once_each(watched):
    await watched.command("dana", "/moim-admin set rate off")
    for _ in range(30):
        await watched.dm("alex", "hi")
    watched.model.default = fail(400)
    seen = []
    for _ in range(8):
        await watched.dm("alex", "hi")
        seen.append(len(alerts(watched)))
    assert seen == [0, 1, 1, 2, 2, 2, 2, 2]
    assert ["passed 5%" in alerts(watched)[0], "passed 10%" in alerts(watched)[1]] == [True, True]
    assert "turns 38 · errors 8" in (await watched.command("dana", "/moim-admin status")).text


@pytest.mark.parametrize(("failure", "told"), [(fail(401), "was rejected"), (fail(429, "insufficient_quota"), "quota")])
async def test_a_key_that_runs_out_is_news_again_only_after_a_quiet_spell(watched, failure, told):
    watched.model.default = failure
    for hours in (0, 4, 4, 7):
        await watched.later(hours * 3600)
        await watched.say("alex", "hi")
    assert [told in text for text in alerts(watched)] == [True, True]


async def test_a_problem_from_before_there_was_an_alerts_channel_is_still_told(slack):
    slack.model.default = fail(401)
    await slack.say("alex", "hi")
    await slack.command("dana", "/moim-admin set alerts <#CLEADS>")
    await slack.say("alex", "hi")
    assert "was rejected" in alerts(slack)[0]

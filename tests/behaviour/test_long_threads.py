"""A thread goes on however long it gets, and keeps what matters of its start."""

import re

import pytest

from tests.behaviour.providers import CLAUDE, LOCAL, OPENAI, PROVIDERS, asked, notes, use
from tests.fakes.model import call, fail
from tests.world import eventually

FILLER = "Some more talk about nothing much. " * 6


def faithful(request):
    """A model that keeps every decision that it is shown, and so can lose only what Moim withholds."""
    return notes(*dict.fromkeys(re.findall(r"Decided: [\w ]+", request.text))) if request.shape else "Noted."


def summaries(world):
    return [request for request in world.model.requests if request.shape]


async def talk(world, thread, turns, who="alex"):
    for number in range(turns):
        await world.say(who, f"{number}. {FILLER}", thread=thread)


@pytest.fixture
async def short(slack):
    """With a budget of a few turns."""
    await slack.command("dana", "/moim-admin set rate off")
    await slack.restart(MOIM_HISTORY_TOKENS="600")
    slack.model.default, slack.model.piece_size = faithful, 500
    return slack


async def test_a_thread_of_500_messages_remembers_its_start(chat):
    chat.model.default, chat.model.piece_size = faithful, 500
    thread = await chat.say("alex", "Decided: we launch in Busan.")
    for number in range(500):
        await chat.team.say(("minji", "jonas")[number % 2], f"{number}. {FILLER}", thread=thread, mention=False)
    await chat.say("alex", "where do we launch?", thread=thread)
    request = chat.model.requests[-1]
    assert ("we launch in Busan" in request.text, "499. Some" in request.text) == (True, True)
    assert request.text.count(FILLER.strip()) <= 120


async def test_joining_a_thread_of_500_messages_reads_it_from_its_start(chat):
    chat.model.default = faithful
    thread = await chat.say("minji", "Shall we plan?", mention=False)
    for text in ("Decided: we launch in Busan.", *[FILLER] * 498):
        await chat.team.say("jonas", text, thread=thread, mention=False)
    await chat.say("alex", "where do we launch?", thread=thread)
    await eventually(lambda: [one.text for one in chat.thread(thread)] == ["Noted."], 60)  # 500 events are ahead of it
    assert "we launch in Busan" in chat.model.requests[-1].text


async def test_a_turn_reads_and_sends_no_more_as_the_thread_ages(short):
    thread = await short.say("alex", "Decided: tea at four.")
    window = "select count(*) as rows from entries, sessions where session = key and id >= window_start"
    rows, sizes = [], []
    for _ in range(60):
        await talk(short, thread, 1)
        rows.append(short.rows(window)[0]["rows"])
        sizes.append(len(short.model.requests[-1].raw))
    assert max(rows[40:]) <= max(rows[:20])
    assert max(sizes[40:]) <= max(sizes[:20])
    assert "tea at four" in short.model.requests[-1].text


async def test_a_cheaper_model_writes_the_summaries_and_the_usual_one_stands_behind_it(short):
    await use(short, CLAUDE, MOIM_SUMMARY_MODEL=LOCAL)
    thread = await short.say("alex", "Decided: tea at four.")
    await talk(short, thread, 8)
    uses = {(name, bool(request.shape)) for name, request in zip(asked(short), short.model.requests, strict=True)}
    assert uses == {(CLAUDE, False), (LOCAL, True)}
    assert short.rows(f"select 1 from audit where kind = 'model' and subject = '{LOCAL}'")

    short.model.default = lambda request: fail(401) if request.model == "local" else faithful(request)
    await talk(short, thread, 8)
    assert summaries(short)[-1].model.startswith("claude")
    assert "tea at four" in short.model.requests[-1].text


async def test_a_waiting_card_outlives_a_summary_that_forgets_it(short):
    short.model.script(call("open_ticket", title="Fix the printer"))
    thread = await short.say("alex", "file it")
    card = short.last(thread)
    await talk(short, thread, 12)
    request = short.model.requests[-1]
    assert (request.calls, "Fix the printer" in request.text) == ([], True)
    await short.click("alex", card, "Confirm")
    await talk(short, thread, 1)
    assert "still awaits" not in short.model.requests[-1].text


async def test_a_summary_holds_nothing_that_a_later_speaker_may_not_see(short):
    await short.command("dana", f"/moim-admin role add support {short.mention('alex')}")
    await short.command("dana", "/moim-admin tool lookup_customer open")
    looking = [call("lookup_customer", email="a@example.com"), call("find_parcel", street="4 Quiet Close")]
    short.model.script(looking, "Found. The parcel went to 9 HIDDEN ROAD.")
    thread = await short.say("alex", "look them up")
    await talk(short, thread, 10)
    read = "".join(request.text for request in summaries(short))
    assert [word for word in ("Found.", "Secret Lane", "HIDDEN ROAD") if word in read] == ["Found."]


@pytest.mark.parametrize("erasing", ["delete", "forget"])
async def test_what_is_erased_leaves_the_summary_and_the_rest_is_summarised_again(short, erasing):
    thread = await short.say("minji", "Decided: buy a zebra.")
    await short.say("alex", "Decided: tea at four.", thread=thread)
    await talk(short, thread, 10)
    assert "zebra" in short.stored("sessions")
    if erasing == "delete":
        await short.delete(thread)
    else:
        await short.click("minji", await short.command("minji", "/moim forget"), "Confirm")
    assert "zebra" not in short.stored("sessions", "entries")
    await talk(short, thread, 1)
    assert [word for word in ("zebra", "tea at four") if word in short.model.requests[-1].text] == ["tea at four"]


async def test_an_outage_loses_no_history(short):
    thread = await short.say("alex", "Decided: tea at four.")
    short.model.default = fail(503)
    await talk(short, thread, 10)
    short.model.default = faithful
    await talk(short, thread, 1)
    assert ("tea at four" in short.model.requests[-1].text, short.last(thread).text) == (True, "Noted.")


async def test_a_model_that_cannot_summarise_is_told_that_the_start_is_missing(short):
    short.model.default = "Noted."
    thread = await short.say("alex", "Decided: tea at four.")
    await talk(short, thread, 10)
    assert "no longer shown" in short.model.requests[-1].text
    assert {shown.text for shown in short.thread(thread)} == {"Noted."}


@pytest.mark.parametrize("model", PROVIDERS)
async def test_a_context_smaller_than_the_budget_is_found_out_and_summarised_for(slack, model):
    await use(slack, model)
    slack.model.default = faithful
    thread = await slack.say("alex", "Decided: tea at four.")
    slack.model.context = slack.model.requests[-1].tokens + 1000
    await talk(slack, thread, 20)
    assert "prompt is too long" in slack.model.objections
    assert "tea at four" in slack.model.requests[-1].text
    assert [shown.text for shown in slack.thread(thread)] == ["Noted."] * 21


async def test_a_result_too_large_for_the_context_is_cut_further_and_says_so(slack):
    await use(slack, OPENAI)
    slack.model.default, slack.model.piece_size = faithful, 50_000
    slack.model.script(call("calculate", expression="2**9000"))
    await slack.say("alex", "hello")
    whole = slack.model.requests[-1]
    slack.model.context = whole.tokens - 200
    slack.model.script(call("calculate", expression="2**9000"))
    assert slack.last(await slack.say("alex", "hello")).text == "Noted."
    assert ("Cut here" in whole.text, "Cut here" in slack.model.requests[-1].text) == (False, True)


async def test_a_message_too_long_for_the_model_costs_the_thread_nothing(slack):
    slack.model.default = faithful
    thread = await slack.say("alex", "Decided: tea at four.")
    slack.model.context = slack.model.requests[-1].tokens + 1000
    await slack.say("alex", FILLER * 100, thread=thread)
    assert "Please shorten it" in slack.last(thread).text
    await slack.say("alex", "when is tea?", thread=thread)
    assert (slack.last(thread).text, "tea at four" in slack.model.requests[-1].text) == ("Noted.", True)

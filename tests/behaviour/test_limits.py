"""Input that is too large or makes no sense is refused in words, and the next request is served."""

import asyncio
import tracemalloc
import zlib
from datetime import UTC

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.calendars.ics_limits import UnreadableCalendar
from agent.calendars.ics_reading import read_calendar
from agent.chat.words import Words
from agent.commands.registry import COMMANDS
from agent.errors import Refusal
from agent.loop.fixed_replies import MESSAGE_LIMIT
from agent.policy.settings import SETTINGS
from agent.tools.executor import ARGUMENTS_LIMIT, RESULT_LIMIT
from tests.behaviour.calendar_steps import LOCAL, ics, links, said, tomorrow
from tests.behaviour.own_tools import load
from tests.fakes.loopback import serving
from tests.fakes.model import call, raw_call
from tests.fakes.slack_workspace import MOIM
from tests.faults.fuzz import PIECES, random_commands

MEMORY = 40 * 2**20  # the stand-ins' share included


@pytest.fixture
async def capped(slack):
    slack.model.default = "Hello."
    await slack.say("minji", "hi")  # so that what is loaded once is not counted
    tracemalloc.start()
    try:
        yield slack
        assert tracemalloc.get_traced_memory()[1] < MEMORY
    finally:
        tracemalloc.stop()
    assert slack.last(await slack.say("minji", "hi")).text == "Hello."


@pytest.mark.parametrize("piece", ["x", "1 ", "a@", "가"])
async def test_a_message_beyond_the_limit_reaches_no_model(capped, piece):
    thread = await capped.say("alex", piece * (MESSAGE_LIMIT + 1))
    assert ("40,000" in capped.last(thread).text, len(capped.model.requests)) == (True, 1)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (f'{{"item": "{"x" * 10 * ARGUMENTS_LIMIT}"}}', "invalid_arguments"),
        (f'{{"item": {"[" * 20_000}{"]" * 20_000}}}', "invalid_json"),
        (f'{{"item": {"[" * 199}{"]" * 199}}}', "invalid_arguments"),
        (f'{{"item": {"9" * 40_000}}}', "invalid_json"),
    ],
    ids=["long", "too deep", "deep", "number"],
)
async def test_outsized_arguments_go_back_to_the_model(capped, arguments, code):
    capped.model.piece_size = 50_000
    capped.model.script(raw_call("stock", arguments))
    assert capped.last(await capped.say("alex", "tea?")).text == "Hello."
    assert capped.error_codes() == [code]


async def endless(piece=b"x" * 2**16, start=b""):
    yield start
    while True:
        await asyncio.sleep(0)
        yield piece


async def flood(request):
    """Without end, and a thousand times as large once it is unpacked."""
    packer = zlib.compressobj(wbits=31)
    start, piece = (packer.compress(b"x" * 2**20) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return web.Response(body=endless(piece * 64, start), headers={"Content-Encoding": "gzip"})


async def test_attachments_without_end_are_named_as_unread_whatever_size_they_claim(capped):
    files = [{"id": f"F{size}", "name": "log.txt", "size": size} for size in (0, 1, 2, 2**40, 4)]
    capped.fake.files |= {file["id"]: {"name": file["name"], "body": endless()} for file in files}
    thread, envelopes = capped.fake.say("UALEX", "CGENERAL", f"<@{MOIM}> read", subtype="file_share", files=files)
    await envelopes[0].wait()
    await capped.settle()
    remarks, answer = capped.thread(thread)
    assert (remarks.text.count("larger than 3.75 MB"), remarks.text.count("log.txt"), answer.text) == (4, 5, "Hello.")


async def test_a_feed_without_end_is_refused(capped):
    await capped.restart(**LOCAL)
    async with serving(flood) as origin:
        assert "larger than 10 MB" in said(await links(capped, "alex", url=origin))


async def test_a_small_feed_with_millions_of_occurrences_is_refused(capped):
    feed = ics(("Tick", 9, 10, "RRULE:FREQ=MINUTELY")).encode()
    with pytest.raises(UnreadableCalendar, match="too many"):  # here, since the cap cannot see a process of the pool
        read_calendar(feed, tomorrow(0), tomorrow(24 * 3650), UTC)


async def test_outsized_results_are_refused_or_cut_before_the_model_reads_them(capped):
    bodies = {"/long": "x" * 900_000, "/deep": "[" * 400_000 + "]" * 400_000}

    async def service(request):
        return web.Response(text=bodies[request.path]) if request.path in bodies else await flood(request)

    async with serving(service) as origin:
        tool = f'description = "Get."\naccess = "read"\nparameters.what = {{}}\nhttp.url = "{origin}/{{what}}"'
        await load(capped, f"[tools.get]\n{tool}")
        capped.model.default = "Hello."
        capped.model.script([call("get", what=one) for one in ("flood", "long", "deep")])
        await capped.dm("alex", "get them")
    _, *cut = capped.model.requests[-1].results
    assert capped.error_codes() == ["too_large", None, None]
    assert [(len(one) < RESULT_LIMIT + 100, "Cut here" in one) for one in cut] == [(True, True)] * 2


async def test_no_command_however_garbled_ends_in_a_crash(slack):
    assert [line async for line in random_commands(slack, 150, seed=1)] == []


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(COMMANDS), st.lists(st.sampled_from([*PIECES, *SETTINGS]) | st.text(max_size=5), max_size=6))
def test_a_command_is_refused_or_every_word_of_it_is_in_an_option(command, words):
    try:
        options = command.parse(typed := " ".join(words), Words("en"))
    except Refusal:
        return
    assert sorted(" ".join(options.values()).split()) == sorted(typed.split())

"""What the loop may count on, whichever wire format is behind it."""

import asyncio
import json
from dataclasses import asdict, replace

import pytest

from agent.models.chat_completions import ChatCompletions
from agent.models.claude import Claude
from agent.models.protocol import Tokens
from agent.models.responses import Responses
from agent.models.transcript import Reply, Said
from tests.agent.models.asking import QUESTION, SCHEMA, answered, ask, request
from tests.fakes.model import call, held, raw_call


async def test_an_answer_is_streamed_and_counted(server, model):
    server.script("답은 179,463 입니다 🎉")
    pieces = []
    completion = await model.respond(request(), pieces.append)
    [seen] = server.requests
    assert completion.reply.text == "".join(pieces) == "답은 179,463 입니다 🎉"
    assert completion.tokens == Tokens(seen.tokens, seen.tokens // 2, len(pieces), cache_writes=seen.tokens // 4)
    assert model.price(Tokens(1000, 800, cache_writes=1000)) == model.price(Tokens(1000, 800, cache_writes=200))
    assert (seen.instructions, seen.messages) == ("Be brief.", [("user", QUESTION.text)])
    assert (seen.schemas, seen.may_call) == ({"calculate": SCHEMA}, True)


async def test_text_arrives_before_the_reply_ends(server, model):
    go_on, pieces = asyncio.Event(), asyncio.Queue()
    server.script(held("Hello there", go_on, after=1))
    asking = asyncio.create_task(ask(model, on_text=pieces.put_nowait))
    assert await pieces.get() == "Hello"
    assert pieces.empty()
    assert not asking.done()
    go_on.set()
    assert (await asking).text == "Hello there"


async def test_a_cancelled_request_leaves_the_model_usable(server, model):
    pieces = asyncio.Queue()
    server.script(held("Hello there", asyncio.Event(), after=1), "Again")
    asking = asyncio.create_task(ask(model, on_text=pieces.put_nowait))
    await pieces.get()
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking
    assert (await ask(model)).text == "Again"


async def test_calls_go_back_with_their_results(server, model):
    server.script(["One moment.", call("calculate", expression="삼 × 3"), call("calculate", expression="2")], "Done")
    reply = await ask(model)
    assert reply.text == "One moment."
    assert [json.loads(each.arguments) for each in reply.calls] == [{"expression": "삼 × 3"}, {"expression": "2"}]
    await ask(model, *answered(reply), Said("And hurry."))
    assert server.requests[-1].messages[1:] == [
        ("assistant", "One moment."),
        ("tool", "result 0"),
        ("tool", "result 1"),
        ("user", "And hurry."),
    ]


@pytest.mark.parametrize("provider", [Responses, ChatCompletions])  # Claude's thinking is left out of later turns
async def test_each_request_extends_the_bytes_of_the_last(server, model):
    server.script(call("calculate", expression="1"), "One", "Two", "Two")
    reply = await ask(model)
    answer = await ask(model, *answered(reply))
    await ask(model, *answered(reply), answer, Said("Again"))
    stored = replace(reply, opaque=json.loads(json.dumps(asdict(reply)))["opaque"])
    await ask(model, *answered(stored), answer, Said("Again"))
    first, second, third, from_storage = (seen.raw for seen in server.requests)
    assert second.startswith(first.removesuffix(b"]}"))
    assert third.startswith(second.removesuffix(b"]}"))
    assert from_storage == third


@pytest.mark.parametrize(("options", "tools", "may_call"), [({}, ["calculate"], False), ({"tools": ()}, [], True)])
async def test_calls_are_forbidden_without_withdrawing_the_tools(server, model, options, tools, may_call):
    server.script("Fine")
    await ask(model, choice="none", **options)
    assert (server.requests[0].tools, server.requests[0].may_call) == (tools, may_call)


@pytest.mark.parametrize("text", ["", " \n", "<think>Hmm", "<think>Hmm</think>\n"])
async def test_an_empty_reply_is_returned_as_it_is(server, model, text):
    server.script(text)
    assert await ask(model) == Reply()


@pytest.mark.parametrize(
    ("name", "arguments", "replayed"),
    [
        ("calculate", '{"expression": "1', ("calculate", "{}")),
        ("calculate", "[1]", ("calculate", "{}")),
        ("calculate", '{"expression": NaN}', ("calculate", "{}")),
        ("functions.계산", '{"a": 1}', ("functions___", '{"a": 1}')),
        ("x" * 70, "{}", ("x" * 64, "{}")),
        ("", "{}", ("unnamed", "{}")),
    ],
)
async def test_a_malformed_call_is_reported_as_written_and_poisons_nothing(server, model, name, arguments, replayed):
    server.script(raw_call(name, arguments), "Sorry")
    reply = await ask(model)
    assert (reply.calls[0].name, reply.calls[0].arguments) == (name, arguments)
    await ask(model, *answered(reply))
    [(sent_name, sent_arguments)] = server.requests[-1].calls
    assert (sent_name, json.loads(sent_arguments)) == (replayed[0], json.loads(replayed[1]))


async def test_no_arguments_are_an_empty_object(server, model):
    server.script(raw_call("calculate", ""))
    assert (await ask(model)).calls[0].arguments == "{}"


@pytest.mark.parametrize("other", [Responses, ChatCompletions, Claude])
async def test_another_model_takes_over_in_the_middle_of_a_turn(server, model, connect, other):
    server.script(["Let me see.", raw_call("calculate", "{")], "Done")
    reply = await ask(model)
    await ask(connect(other, "large"), *answered(reply))
    assert server.requests[-1].messages[1:] == [("assistant", "Let me see."), ("tool", "result 0")]
    assert b"sealed" not in server.requests[-1].raw


async def test_an_edited_reply_goes_back_as_edited(server, model):
    server.script(["Booked!", call("calculate"), call("calculate")], "Done")
    reply = await ask(model)
    await ask(model, *answered(replace(reply, text="", calls=reply.calls[:1], opaque={})))
    assert server.requests[-1].messages[1:] == [("assistant", ""), ("tool", "result 0")]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("<think>It is 3 < 4.</think>\n\nFour", "Four"),
        ("\n<think>\n\n</think>Four", "Four"),
        ("Use a <think> tag", "Use a <think> tag"),
        ("<thing>", "<thing>"),
        ("<th", "<th"),
    ],
)
async def test_thinking_is_hidden_wherever_the_chunks_break(server, model, written, shown):
    server.default = written
    for size in (1, 2, 3, 7, 100):
        server.piece_size, pieces = size, []
        reply = await ask(model, on_text=pieces.append)
        assert reply.text == "".join(pieces) == shown


async def test_an_emoji_split_between_chunks_is_joined(server, model):
    server.script("Yes! \ud83c\udf89 \ud83c")
    server.piece_size = 1
    assert (await ask(model)).text == "Yes! 🎉 \ufffd"

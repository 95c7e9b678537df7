"""Every way a request can fail ends as `Temporary` or as a named problem."""

import asyncio
import json
import traceback
from email.utils import formatdate

import httpx2
import pytest

from agent.errors import ModelFailure, Temporary
from agent.models import endpoint, streams
from agent.models.responses import Responses
from tests.agent.models.asking import ask
from tests.fakes.model import FakeModel, call, cut, events, fail, held, stopped, verbatim

TEMPORARY = {
    "early end": cut("The answer is 179"),
    "early end after a whole call": cut(call("calculate", expression="1")),
    "early end before anything": events(),
    "[DONE] without a finish marker": events("[DONE]"),
    "reset": stopped("The answer is 179", by="reset"),
    "overload in the stream": stopped("The answer is 179", by="overload"),
    "error that is a bare string": events({"type": "error", "error": "runner stopped"}),
    "malformed JSON": verbatim('event: message_start\ndata: {"choices": [\n\n', content_type="text/event-stream"),
    "JSON that is no event": events("[1]"),
    "text that is no string": events(
        {"type": "response.output_text.delta", "delta": 1, "choices": [{"delta": {"content": 1}}]}
    ),
    "408": fail(408),
    "409": fail(409),
    "rate limit": fail(429, "rate_limit_exceeded"),
    "Gemini's rate limit": verbatim('[{"error": {"code": 429, "message": "You exceeded your current quota"}}]', 429),
    "500": fail(500),
    "a proxy's page": verbatim("<h1>Bad gateway</h1>", 502, "text/html"),
    "overload": fail(503, "server_is_overloaded"),
    "Claude's overload": fail(529, kind="overloaded_error"),
    "retry asked for": fail(400, headers={"x-should-retry": "true"}),
}

FINAL = [
    ("cut_off", stopped("The answer is", by="length")),
    ("cut_off", stopped(call("calculate", expression="1"), by="length")),
    ("refused", stopped("The answer is", by="content_filter")),
    ("refused", stopped("", by="refusal")),
    ("refused", fail(400, "invalid_prompt")),
    ("quota", fail(429, "credit_balance_exhausted", kind="insufficient_quota")),
    ("quota", fail(429, "project_spend_limit_exceeded", retry_after=1)),
    ("quota", fail(402)),
    ("quota", events({"type": "error", "error": {"type": "insufficient_quota", "message": "No credit."}})),
    ("too_long", fail(400, "context_length_exceeded")),
    ("too_long", fail(400, message="This model's maximum context length is 4096 tokens.")),
    ("too_long", fail(500, message="the request exceeds the available context size")),
    ("too_long", fail(429, "rate_limit_exceeded", message="Request too large for small on tokens per min")),
    ("too_long", fail(413)),
    ("too_long", fail(400, message="prompt is too long: 210000 tokens > 200000 maximum")),
    ("quota", fail(400, message="Your credit balance is too low to access the Anthropic API.")),
    ("quota", fail(400, message="You have reached your specified API usage limits.")),
    ("quota", fail(429, "enforced_spend_limit_reached", kind="rate_limit_error")),
    ("model", fail(404, kind="not_found_error", message="model: claude-2.1")),
    ("pictures", fail(500, message="image input is not supported - hint: you may need to provide the mmproj")),
    ("pictures", fail(400, message="Could not process image")),
    ("pictures", fail(400, message="small is not a multimodal model")),
    ("model", fail(404, "model_not_found")),
    ("model", fail(403, "model_not_found")),
    ("model", fail(404, message='model "small" not found, try pulling it first')),
    ("model", fail(404, message="The model `small` does not exist.")),
    ("key", fail(403)),
    ("key", verbatim('[{"error": {"code": 400, "message": "Please pass a valid API key"}}]', 400)),
    ("down", fail(500, headers={"x-should-retry": "false"})),
    ("request", fail(400)),
    ("request", events({"type": "error", "error": {"code": 400, "message": "Bad template."}})),
    ("request", verbatim("404 page not found", 404, "text/plain")),
    ("request", verbatim("<html>Sign in</html>\n\n", content_type="text/html")),
    ("request", verbatim(json.dumps({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}))),
]


@pytest.mark.parametrize("step", TEMPORARY.values(), ids=TEMPORARY)
async def test_a_passing_failure_is_left_to_the_caller_to_retry(server, model, step):
    server.script(step, "Recovered")
    with pytest.raises(Temporary):
        await ask(model)
    assert len(server.requests) == 1
    assert (await ask(model)).text == "Recovered"


@pytest.mark.parametrize(("problem", "step"), FINAL)
async def test_a_final_failure_names_its_problem(server, model, problem, step):
    server.script(step)
    with pytest.raises(ModelFailure) as failure:
        await ask(model)
    assert failure.value.problem == problem


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, None),
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "7", "retry-after-ms": "250"}, 0.25),
        ({"Retry-After": formatdate(0, usegmt=True)}, 0),
        ({"Retry-After": "nan"}, None),
        ({"Retry-After": "-1"}, None),
    ],
)
async def test_the_wait_that_the_server_asks_for_is_passed_on(server, model, headers, seconds):
    server.script(fail(429, "slow_down", headers=headers))
    with pytest.raises(Temporary) as failure:
        await ask(model)
    assert failure.value.retry_after == seconds


async def test_a_server_that_has_stopped_may_come_back(connect, provider):
    async with FakeModel() as gone:
        model = connect(provider, at=gone)
    with pytest.raises(Temporary, match="connection failed"):
        await ask(model)


async def test_a_stream_that_stalls_times_out(server, connect, provider, monkeypatch):
    monkeypatch.setattr(endpoint, "TIMEOUT", httpx2.Timeout(5, read=0.05))
    server.script(held("Hello there", asyncio.Event(), after=1))
    with pytest.raises(Temporary, match="Timeout"):
        await ask(connect(provider))


@pytest.mark.parametrize(("deadline", "step"), [("FIRST_EVENT", fail(500)), ("WHOLE_REPLY", "Hello there")])
async def test_a_reply_has_a_deadline_for_its_start_and_one_for_its_end(server, connect, monkeypatch, deadline, step):
    monkeypatch.setattr(endpoint, deadline, 0.05)
    server.script(held(step, asyncio.Event(), after=1))
    with pytest.raises(Temporary, match="too long"):
        await ask(connect(Responses))


@pytest.mark.parametrize(
    "step", ["again " * 500, "<think>" + "again " * 500, [call("calculate")] * 200], ids=["text", "thought", "calls"]
)
async def test_a_runaway_reply_is_cut_off(server, model, monkeypatch, step):
    monkeypatch.setattr(streams, "MAX_REPLY_BYTES", 20_000)
    server.script(step)
    with pytest.raises(ModelFailure) as failure:
        await ask(model)
    assert failure.value.problem == "cut_off"


@pytest.mark.parametrize("key", ["sk-wrong-Zq81Hh5w", "sk-wrong\nHh5w", "sk-wrong-키Hh5w"])
async def test_a_wrong_key_is_named_but_never_quoted(connect, provider, key):
    with pytest.raises(ModelFailure) as failure:
        await ask(connect(provider, key=key))
    logged = "".join(traceback.format_exception(failure.value))
    assert failure.value.problem == "key"
    assert "sk-wr" not in logged
    assert "Hh5w" not in logged


async def test_a_key_that_another_error_quotes_is_masked(server, model):
    server.script(fail(429, message=f"Limit reached for {server.key} (…{server.key[-4:]})"))
    with pytest.raises(Temporary) as failure:
        await ask(model)
    assert str(failure.value) == "429: Limit reached for [key] [key]"
    assert server.key[-4:] not in "".join(traceback.format_exception(failure.value))

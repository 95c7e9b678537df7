"""Holds a model to a tool choice or a schema, since some servers refuse to and others only pretend."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from agent.errors import ModelFailure
from agent.models.drafting import identified, is_json_object
from agent.models.protocol import Only, Request
from agent.models.transcript import Call, Reply, Result, Said

Ask = Callable[[Request], Awaitable[Reply]]
Shape = TypeVar("Shape", bound=BaseModel)

_WRITTEN_CALL = re.compile(
    r'\s*(?:<tool\w*>\s*)?\{\s*"name": ?"([\w-]+)",\s*"arguments": ?(\{.*\})\s*\}\s*(?:</tool\w*>\s*)?', re.DOTALL
)


async def as_chosen(ask: Ask, request: Request) -> Reply:
    """A reply with only the calls that the request allows. A model that owes a call is reminded once."""
    reply = _allowed(await ask(request), request)
    if reply.calls or request.choice in ("auto", "none"):
        return reply
    wanted = request.choice.tool if isinstance(request.choice, Only) else "a tool"
    reminder = Said(f"Note: do not answer yet. Call {wanted} now.")
    reply = _allowed(await ask(replace(request, entries=[*request.entries, reminder])), request)
    if not reply.calls:
        raise ModelFailure("disobeyed", f"Twice it did not call {wanted}.")
    return reply


async def in_shape(ask: Ask, request: Request, shape: type[Shape]) -> Shape:
    """The reply as a valid `shape`. A model that gets it wrong is told why, once."""
    schema = shape.model_json_schema()
    # Said in words too: a server that enforces a schema does not always show it to the model.
    instructions = f"{request.instructions}\nReply with one JSON object of this schema: {to_json(schema).decode()}"
    request = replace(request, instructions=instructions, schema=schema)
    reply = await ask(request)
    try:
        return _parsed(reply, shape)
    except ValidationError as error:
        repair = Reply(reply.text or "{}"), Said(f"Note: that is not valid. {_faults(error)}. Send all of it again.")
    try:
        return _parsed(await ask(replace(request, entries=[*request.entries, *repair])), shape)
    except ValidationError as error:
        raise ModelFailure("disobeyed", f"Twice it broke the schema: {error.errors()[0]['type']}.") from None


def _allowed(reply: Reply, request: Request) -> Reply:
    choice, reply = request.choice, _with_written_calls(reply, request)
    calls = () if choice == "none" else reply.calls
    if isinstance(choice, Only):
        calls = tuple(call for call in calls if call.name == choice.tool)
    if not request.parallel:
        calls = calls[:1]
    # What a provider sealed belongs to the whole reply, so it goes with any part.
    return reply if calls == reply.calls else Reply(reply.text if calls else "", calls)


def _with_written_calls(reply: Reply, request: Request) -> Reply:
    """A small model may forget the tags that its server looks for. Only a reply that is nothing but a call counts."""
    found = None if reply.calls or request.choice == "none" else _WRITTEN_CALL.fullmatch(reply.text)
    tool = next((tool for tool in request.tools if tool.name == found[1]), None) if found else None
    if not (found and tool and is_json_object(found[2])) or _may_be_shown(tool.name, request):
        return reply
    # Nothing held it to the schema, so it may have added another tool's parameters, blank.
    known = tool.parameters.get("properties", ())
    arguments = {name: value for name, value in from_json(found[2]).items() if value or name in known}
    return Reply(calls=identified([Call("", tool.name, to_json(arguments).decode())], request.entries))


def _may_be_shown(tool: str, request: Request) -> bool:
    """The person asked for JSON, or a message, a file or a result holds such a call, which an answer may repeat."""
    said = [one for one in request.entries if isinstance(one, Said)]
    texts = [*(one.text for one in said), *(one.content for one in request.entries if isinstance(one, Result))]
    asked = next((one.words for one in reversed(said) if one.words), "")
    written = re.compile(rf"name\W{{1,12}}{re.escape(tool)}\b")
    return "json" in asked.casefold() or any(map(written.search, texts))


def _parsed(reply: Reply, shape: type[Shape]) -> Shape:
    """A model that nothing constrains puts a code fence or a sentence around the object."""
    text = reply.text
    return shape.model_validate_json(text[max(text.find("{"), 0) : text.rfind("}") + 1])


def _faults(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, one['loc'])) or 'reply'}: {one['msg']}" for one in error.errors()[:10])

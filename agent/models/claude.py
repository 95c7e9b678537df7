"""Anthropic's Messages API."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256

import anthropic
from pydantic_core import from_json, to_json

from agent.errors import ModelFailure, ModelProblem, Temporary
from agent.models import schemas
from agent.models.drafting import Draft, digest, identified, replayable
from agent.models.endpoint import Endpoint, Json
from agent.models.prices import price
from agent.models.protocol import Completion, Only, Request, Tokens, ToolSpec
from agent.models.provider import Provider
from agent.models.transcript import SEAL, Call, Entry, Picture, Reply, Result, Said

MAX_TOKENS = 16_000  # thinking included
# What all the strict tools of one request may have between them.
STRICT_LIMITS = Counter(tools=20, optional=24, unions=16)

_CACHED = {"type": "ephemeral"}
_THOUGHTS = ("thinking", "redacted_thinking")
_STOPS: dict[str, ModelProblem] = {
    "max_tokens": "cut_off",
    "pause_turn": "cut_off",
    "refusal": "refused",
    "model_context_window_exceeded": "too_long",
}


class Claude(Provider):
    def __init__(self, model_id: str, api_key: str, base_url: str) -> None:
        url = base_url or "https://api.anthropic.com"
        super().__init__(
            f"anthropic:{model_id}", Endpoint(anthropic, anthropic.AsyncAnthropic, url, "v1/messages", api_key)
        )
        self._model_id = model_id
        self._opaque_key = f"{self.name}:{digest(api_key)[:8]}"

    def price(self, tokens: Tokens) -> float | None:
        return price(self._model_id, tokens, provider="anthropic")

    async def _respond(self, request: Request, on_text: Callable[[str], None]) -> Completion:
        body, reader = self._heading(request), _Reader(Draft(on_text))
        history = _History([body["system"], body.get("tools")], self._opaque_key, request.entries)
        await self._endpoint.stream(body | {"messages": history.messages}, reader.read)
        reader.check_stop()
        uses = [block for block in reader.blocks.values() if block["type"] == "tool_use"]
        calls = identified((Call(use["id"], use["name"], use.pop("partial_json", "")) for use in uses), request.entries)
        for use, call in zip(uses, calls, strict=True):
            use.update(_tool_use(call))
        blocks = [block for block in reader.blocks.values() if block["type"] != "text" or block["text"].strip()]
        has_thought = calls and any(block["type"] in _THOUGHTS for block in blocks)
        opaque = {self._opaque_key: {SEAL: history.seal(), "blocks": blocks}} if has_thought else {}
        return Completion(Reply(reader.draft.finish(), calls, opaque), reader.tokens())

    def _heading(self, request: Request) -> Json:
        """Two cache marks: one after the instructions, which threads share, and one that follows the last message."""
        body: Json = {"model": self._model_id, "stream": True, "max_tokens": MAX_TOKENS, "cache_control": _CACHED}
        body["system"] = [{"type": "text", "text": request.instructions, "cache_control": _CACHED}]
        if request.tools:
            body["tools"] = list(self._tools(request.tools))
            if request.choice != "auto" or not request.parallel:
                body["tool_choice"] = _choice(request)
        output: Json = {} if "effort" in self._refused else {"effort": "medium"}
        if request.schema and (schema := schemas.strict(request.schema, all_required=False)):
            output["format"] = {"type": "json_schema", "schema": schema}
        if output:
            body["output_config"] = output
        if request.speaker:
            body["metadata"] = {"user_id": digest(f"{request.workspace}/{request.speaker}")}
        return body

    def _tools(self, tools: Sequence[ToolSpec]) -> Iterator[Json]:
        used: Counter[str] = Counter()
        for tool in tools:
            heading = {"name": tool.name, "description": tool.description}
            schema = None if "strict" in self._refused else schemas.strict(tool.parameters, all_required=False)
            if schema and (total := used + _complexity(schema)) <= STRICT_LIMITS:
                used = total
                yield heading | {"input_schema": schema, "strict": True}
            else:
                yield heading | {"input_schema": schemas.standard(tool.parameters)}


def _complexity(schema: Json) -> Counter[str]:
    parts = list(schemas.parts(schema))
    unions = sum("anyOf" in part or isinstance(part.get("type"), list) for part in parts)
    return Counter(tools=1, optional=sum(len(schemas.optional(part)) for part in parts), unions=unions)


def _choice(request: Request) -> Json:
    if request.choice == "none":
        return {"type": "none"}
    serial = {} if request.parallel else {"disable_parallel_tool_use": True}
    if isinstance(request.choice, Only):
        return {"type": "tool", "name": request.choice.tool, **serial}
    return {"type": "any" if request.choice == "required" else "auto", **serial}


def _tool_use(call: Call) -> Json:
    name, arguments = replayable(call).values()
    return {"type": "tool_use", "id": call.id, "name": name, "input": from_json(arguments)}


class _History:
    """The transcript as messages.

    A thinking block is signed over all that came before it, and the API refuses one whose past has changed. So it
    goes back only within its own run of calls, and only while a hash shows that past to be the same.
    """

    def __init__(self, heading: object, opaque_key: str, entries: Sequence[Entry]) -> None:
        self.messages: list[Json] = []
        self._hash, self._hashed = sha256(to_json(heading)), 0
        self._ids: dict[str, str] = {}
        self._taken: set[str] = set()
        answers = [at for at, entry in enumerate(entries) if isinstance(entry, Reply) and not entry.calls]
        for at, entry in enumerate(entries):
            match entry:
                case Said():
                    self._add("user", {"type": "text", "text": entry.text})
                case Picture():
                    source = {"type": "base64", "media_type": entry.media_type, "data": entry.data}
                    self._add("user", {"type": "image", "source": source})
                case Result():
                    result: Json = {"type": "tool_result", "tool_use_id": self._ids[entry.call_id]}
                    self._add("user", result | {"content": entry.content, "is_error": entry.failed})
                case Reply():
                    self._add_reply(entry, None if answers and at < answers[-1] else entry.opaque.get(opaque_key))

    def seal(self) -> str:
        """Stands for everything so far."""
        for message in self.messages[self._hashed :]:
            self._hash.update(to_json(message))
        self._hashed = len(self.messages)
        return self._hash.hexdigest()[:32]

    def _add_reply(self, reply: Reply, own: Json | None) -> None:
        self._ids = {call.id: self._fit(call.id) for call in reply.calls}
        if own and own[SEAL] == self.seal():
            self._add("assistant", *own["blocks"])
            return
        text = [{"type": "text", "text": reply.text}] if reply.text.strip() else []
        self._add("assistant", *text, *(_tool_use(call) | {"id": self._ids[call.id]} for call in reply.calls))

    def _fit(self, call_id: str) -> str:
        """Another provider's id may hold any character, and may be in the transcript twice."""
        if call_id in self._taken or not re.fullmatch(r"[A-Za-z0-9_-]+", call_id):
            call_id = f"call_{digest(f'{len(self._taken)}/{call_id}')}"
        self._taken.add(call_id)
        return call_id

    def _add(self, role: str, *blocks: Json) -> None:
        if self.messages and self.messages[-1]["role"] == role:
            self.messages[-1]["content"] += blocks
        elif blocks:
            self.messages.append({"role": role, "content": list(blocks)})


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.blocks: dict[int, Json] = {}
        self._usage: Counter[str] = Counter()
        self._stop_reason = ""
        self._is_whole = False

    def read(self, event: Json) -> None:
        match event["type"]:
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                block = event["content_block"]
                if block["type"] == "text" and any(one["type"] == "text" for one in self.blocks.values()):
                    self.draft.add("\n\n")
                self.blocks[event["index"]] = block
            case "content_block_delta":
                block, delta = self.blocks[event["index"]], event["delta"]
                for name in ("text", "thinking", "signature", "partial_json"):
                    if name in delta:
                        block[name] = block.get(name, "") + delta[name]
                if delta["type"] == "text_delta":
                    self.draft.add(delta["text"])
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason") or self._stop_reason
                self._count(event.get("usage"))
            case "message_stop":
                self._is_whole = True

    def check_stop(self) -> None:
        if not self._is_whole:
            raise Temporary("The stream ended before the reply was complete.")
        if self._stop_reason == "schema_enforcement_failed":
            raise Temporary("The server gave up on the reply (schema_enforcement_failed).")
        if problem := _STOPS.get(self._stop_reason):
            raise ModelFailure(problem, f"Stopped by {self._stop_reason}.")

    def tokens(self) -> Tokens:
        usage = self._usage
        read, written = usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
        return Tokens(usage["input_tokens"] + read + written, read, usage["output_tokens"], written)

    def _count(self, usage: Json | None) -> None:
        """Each figure is a running total."""
        for name, count in (usage or {}).items():
            if isinstance(count, int):
                self._usage[name] = count

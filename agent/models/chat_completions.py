"""The Chat Completions API, as Ollama, vLLM, llama.cpp, Gemini and OpenRouter each speak it."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import openai

from agent.errors import ModelFailure, Temporary
from agent.models import schemas
from agent.models.drafting import Draft, identified, is_json_object, replayable
from agent.models.endpoint import Endpoint, Json
from agent.models.prices import price, tokens_used
from agent.models.protocol import Completion, Only, Request, Tokens
from agent.models.provider import Provider
from agent.models.transcript import Call, Picture, Reply, Result, Said

# Gemini refuses a call that it did not sign, unless it carries this documented stand-in.
UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class _Client(openai.AsyncOpenAI):  # type: ignore[misc]
    """Sends none of the headers that the SDK takes from OPENAI_* variables: those are meant for OpenAI alone."""

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {"Content-Type": "application/json", "User-Agent": self.user_agent}


class ChatCompletions(Provider):
    def __init__(self, model_id: str, api_key: str, base_url: str) -> None:
        super().__init__(f"compatible:{model_id}", Endpoint(openai, _Client, base_url, "chat/completions", api_key))
        self._model_id, self._base_url = model_id, base_url
        self._needs_signatures = model_id.removeprefix("models/").startswith("gemini")

    async def _respond(self, request: Request, on_text: Callable[[str], None]) -> Completion:
        reader = _Reader(Draft(on_text))
        await self._endpoint.stream(self._body(request), reader.read)
        _check_finish(reader.finish_reason)
        text = reader.draft.finish()
        calls = identified((Call(call.id, call.name, "".join(call.pieces)) for call in reader.calls), request.entries)
        extras = reader.extras()
        opaque = {self.name: extras} if extras and (text or calls) else {}
        return Completion(Reply(text, calls, opaque), reader.tokens)

    def price(self, tokens: Tokens) -> float | None:
        return price(self._model_id, tokens, url=self._base_url)

    def _body(self, request: Request) -> Json:
        body: Json = {"model": self._model_id, "stream": True, "stream_options": {"include_usage": True}}
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": tool.name,
                        "description": tool.description,
                        "parameters": dict(tool.parameters),
                        "strict": False,  # some parsers refuse a strict tool
                    },
                }
                for tool in request.tools
            ]
            if request.choice != "auto":
                body["tool_choice"] = _choice(request)
            if not request.parallel:
                body["parallel_tool_calls"] = False
        if request.schema:
            strict = schemas.strict(request.schema, all_required=True)
            shape = {"name": "reply", "schema": strict or request.schema, "strict": bool(strict)}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        body["messages"] = self._messages(request)
        return body

    def _messages(self, request: Request) -> list[Json]:
        messages: list[Json] = [{"role": "system", "content": request.instructions}]
        for entry in request.entries:
            match entry:
                case Said():
                    _add_user(messages, entry.text)
                case Picture():
                    _add_user(messages, [{"type": "image_url", "image_url": {"url": entry.url}}])
                case Result():
                    messages.append({"role": "tool", "tool_call_id": entry.call_id, "content": entry.content})
                case Reply():
                    messages.append(self._assistant(entry))
        return messages

    def _assistant(self, reply: Reply) -> Json:
        extras = reply.opaque.get(self.name, {})
        message = {"role": "assistant", "content": reply.text, **extras}
        if reply.calls:
            calls: list[Json] = [
                {"id": call.id, "type": "function", "function": replayable(call)} for call in reply.calls
            ]
            for call, call_extras in zip(calls, extras.get("tool_calls", ()), strict=False):
                call.update(call_extras)
            if self._needs_signatures:
                calls[0].setdefault("extra_content", message.pop("extra_content", UNSIGNED))
            message["tool_calls"] = calls
        return message


def _choice(request: Request) -> str | Json:
    if not isinstance(request.choice, Only):
        return request.choice
    # llama.cpp ignores a named choice. Of one tool, "required" says the same.
    return "required" if len(request.tools) == 1 else {"type": "function", "function": {"name": request.choice.tool}}


def _add_user(messages: list[Json], content: str | list[Json]) -> None:
    """Neighbours are merged, since some chat templates demand alternating roles. Text stays a plain string."""
    last = messages[-1]
    if last["role"] != "user":
        messages.append({"role": "user", "content": content})
    elif isinstance(last["content"], str) and isinstance(content, str):
        last["content"] += f"\n\n{content}"
    else:
        last["content"] = _parts(last["content"]) + _parts(content)


def _parts(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


@dataclass(slots=True)
class _PartialCall:
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)  # of the arguments
    extras: Json = field(default_factory=dict)

    def is_followed_by(self, call_id: str, name: str, arguments: str) -> bool:
        """Whether a fragment starts the next call. Some servers give every call one index, or one id, or neither."""
        if call_id and self.id and call_id != self.id:
            return True
        if not name or not self.name:
            return False
        repeats_heading = bool(call_id) and not arguments
        return name != self.name or (not repeats_heading and is_json_object("".join(self.pieces)))


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.calls: list[_PartialCall] = []
        self.finish_reason = ""
        self.tokens = Tokens()
        self._by_index: dict[int | None, _PartialCall] = {}
        self._reasoning: dict[str, list[str]] = defaultdict(list)
        self._extras: Json = {}

    def read(self, chunk: Json) -> None:
        if usage := chunk.get("usage"):
            self.tokens = tokens_used(usage, "prompt_tokens", "completion_tokens")
        for choice in chunk.get("choices") or ():
            for name, value in (choice.get("delta") or {}).items():
                if value:
                    self._add(name, value)
            if reason := choice.get("finish_reason"):
                self.finish_reason = reason.lower()

    def extras(self) -> Json:
        """The fields beyond the standard that this server wants back, shaped like the message they belong to."""
        extras = self._extras | {name: "".join(pieces) for name, pieces in self._reasoning.items()}
        if any(call.extras for call in self.calls):
            extras["tool_calls"] = [call.extras for call in self.calls]
        return extras

    def _add(self, name: str, value: Any) -> None:
        match name:
            case "content":
                self.draft.add(value)
            case "tool_calls":
                for fragment in value:
                    self._add_fragment(fragment)
            case "reasoning" | "reasoning_content":
                self._reasoning[name].append(value)
            case "reasoning_details":
                self._extras.setdefault(name, []).extend(value)
            case "extra_content":
                self._extras[name] = value
            case "refusal":
                raise ModelFailure("refused")

    def _add_fragment(self, fragment: Json) -> None:
        index, call_id, function = fragment.get("index"), str(fragment.get("id") or ""), fragment.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
        call = self._by_index.get(index)
        if call is None and self.calls and not (call_id or name):  # a signature may come on its own
            call = self.calls[-1]
        if call is None or call.is_followed_by(call_id, name, arguments):
            call = self._by_index[index] = _PartialCall()
            self.calls.append(call)
        call.id, call.name = call.id or call_id, call.name or name
        call.pieces.append(arguments)
        for key in fragment:
            if key not in ("index", "id", "type", "function") and fragment[key]:
                call.extras[key] = fragment[key]


def _check_finish(reason: str) -> None:
    """Any reason not named here is a proper end: servers finish calls with "stop", and answers with "eos"."""
    if not reason:
        raise Temporary("The stream ended before the reply was complete.")
    if reason in ("length", "model_length"):
        raise ModelFailure("cut_off", "Stopped by the length limit.")
    if reason.startswith("content_filter"):
        raise ModelFailure("refused", "Stopped by a content filter.")
    if reason in ("error", "abort", "insufficient_system_resource") or "malformed" in reason:
        raise Temporary(f"The server gave up on the reply ({reason}).")

"""OpenAI's Responses API, with nothing stored on their side."""

from collections.abc import Callable, Iterator, Sequence

import openai

from agent.errors import ModelFailure, Temporary
from agent.models import schemas
from agent.models.drafting import Draft, digest, identified, replayable
from agent.models.endpoint import Endpoint, Json
from agent.models.prices import price, tokens_used
from agent.models.protocol import Completion, Only, Request, Tokens, ToolSpec
from agent.models.provider import Provider
from agent.models.transcript import Call, Entry, Picture, Reply, Result, Said


class Responses(Provider):
    def __init__(self, model_id: str, api_key: str, base_url: str) -> None:
        url = base_url or "https://api.openai.com/v1"
        super().__init__(f"openai:{model_id}", Endpoint(openai, openai.AsyncOpenAI, url, "responses", api_key))
        self._model_id = model_id
        # Reasoning is encrypted for one account. Sent under another's key, it would fail every later request.
        self._opaque_key = f"{self.name}:{digest(api_key)[:8]}"

    async def _respond(self, request: Request, on_text: Callable[[str], None]) -> Completion:
        reader = _Reader(self._endpoint, Draft(on_text))
        await self._endpoint.stream(self._body(request), reader.read)
        if reader.tokens is None:
            raise Temporary("The stream ended before the reply was complete.")
        text = reader.draft.finish()
        calls = identified((call for _, call in reader.calls), request.entries)
        for (item, _), call in zip(reader.calls, calls, strict=True):
            item.update(call_id=call.id, **replayable(call))
        # With nothing stored, reasoning that is not encrypted cannot be sent back, nor the items that cite it.
        portable = all(item.get("encrypted_content") for item in reader.items if item.get("type") == "reasoning")
        opaque = {self._opaque_key: reader.items} if portable and (text or calls) else {}
        return Completion(Reply(text, calls, opaque), reader.tokens)

    def price(self, tokens: Tokens) -> float | None:
        return price(self._model_id, tokens, provider="openai")

    def _body(self, request: Request) -> Json:
        body: Json = {"model": self._model_id, "stream": True, "store": False, "instructions": request.instructions}
        if request.tools:
            body["tools"] = [self._tool(tool) for tool in request.tools]
            if isinstance(request.choice, Only):
                body["tool_choice"] = {"type": "function", "name": request.choice.tool}
            elif request.choice != "auto":
                body["tool_choice"] = request.choice
            if not request.parallel:
                body["parallel_tool_calls"] = False
        if request.schema:
            strict = schemas.strict(request.schema, all_required=True)
            shape = {"name": "reply", "schema": strict or request.schema, "strict": bool(strict)}
            body["text"] = {"format": {"type": "json_schema", **shape}}
        if request.workspace:
            body["prompt_cache_key"] = digest(request.workspace)
        if request.speaker:
            body["safety_identifier"] = digest(f"{request.workspace}/{request.speaker}")
        body["input"] = list(self._items(request.entries))
        return body

    def _tool(self, tool: ToolSpec) -> Json:
        strict = None if "strict" in self._refused else schemas.strict(tool.parameters, all_required=True)
        heading = {"type": "function", "name": tool.name, "description": tool.description}
        return heading | {"parameters": strict or tool.parameters, "strict": bool(strict)}

    def _items(self, entries: Sequence[Entry]) -> Iterator[Json]:
        for entry in entries:
            match entry:
                case Said():
                    yield {"role": "user", "content": entry.text}
                case Picture():
                    image = {"type": "input_image", "image_url": entry.url, "detail": "auto"}
                    yield {"role": "user", "content": [image]}
                case Result():
                    yield {"type": "function_call_output", "call_id": entry.call_id, "output": entry.content}
                case Reply() if own_items := entry.opaque.get(self._opaque_key):
                    yield from own_items
                case Reply():
                    if entry.text:
                        yield {"role": "assistant", "content": entry.text}
                    for call in entry.calls:
                        yield {"type": "function_call", "call_id": call.id, **replayable(call)}


class _Reader:
    def __init__(self, endpoint: Endpoint, draft: Draft) -> None:
        self._endpoint = endpoint
        self.draft = draft
        self.items: list[Json] = []
        self.calls: list[tuple[Json, Call]] = []  # each beside its item
        self.tokens: Tokens | None = None  # set by the finish marker

    def read(self, event: Json) -> None:
        match event.get("type"):
            case "response.output_text.delta":
                self.draft.add(event["delta"])
            case "response.output_item.added":
                if event["item"]["type"] == "message" and any(item["type"] == "message" for item in self.items):
                    self.draft.add("\n\n")
            case "response.output_item.done":
                self._keep(event["item"])
            case "response.completed":
                self.tokens = tokens_used(event["response"].get("usage") or {}, "input_tokens", "output_tokens")
            case "response.refusal.done":
                raise ModelFailure("refused")
            case "response.incomplete":
                reason = (event["response"].get("incomplete_details") or {}).get("reason")
                raise ModelFailure("refused" if reason == "content_filter" else "cut_off", f"Stopped by {reason}.")
            case "response.failed":
                raise self._endpoint.failure(event["response"].get("error"))
            case "error":
                raise self._endpoint.failure(event)

    def _keep(self, item: Json) -> None:
        self.items.append(item)
        if item["type"] == "function_call":
            call = Call(item.get("call_id") or "", item.get("name") or "", item.get("arguments") or "")
            self.calls.append((item, call))

"""One scripted answer as the events of each wire format."""

import json
from dataclasses import dataclass


@dataclass
class ScriptedCall:
    name: str
    arguments: str


@dataclass
class Answer:
    text: str
    calls: list
    ending: str = "complete"
    number: int = 0
    piece_size: int = 5

    def pieces(self, text):
        return [text[start : start + self.piece_size] for start in range(0, len(text), self.piece_size)]

    @property
    def tokens(self):
        return len(self.pieces(self.text)) + sum(len(self.pieces(call.arguments)) for call in self.calls)


class Piece(dict):
    """An event that carries a piece of text or of arguments."""


OVERLOADED = {"message": "The server is overloaded.", "type": "server_error", "code": "server_is_overloaded"}


def encode(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def chat_stream(answer, request):
    heading = {"id": f"chatcmpl-{answer.number}", "object": "chat.completion.chunk", "created": 0}
    heading["model"] = request.model

    def chunk(finish_reason=None, **delta):
        return heading | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    yield chunk(role="assistant", content="")
    for piece in answer.pieces(answer.text):
        yield Piece(chunk(content=piece))
    for index, call in enumerate(answer.calls):
        opening = {"index": index, "id": f"call_{answer.number}_{index}", "type": "function"}
        yield chunk(tool_calls=[opening | {"function": {"name": call.name, "arguments": ""}}])
        for piece in answer.pieces(call.arguments):
            yield Piece(chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}]))
    match answer.ending:
        case "cut" | "reset":
            return
        case "overload":
            yield {"error": OVERLOADED}
            return
        case "refusal":
            yield chunk(refusal="I can't help with that.")
            yield chunk("stop")
        case "complete":
            yield chunk("tool_calls" if answer.calls else "stop")
        case reason:
            yield chunk(reason)
    if request.body.get("stream_options", {}).get("include_usage"):
        usage = {"prompt_tokens": request.tokens, "completion_tokens": answer.tokens}
        usage["prompt_tokens_details"] = {
            "cached_tokens": request.tokens // 2,
            "cache_write_tokens": request.tokens // 4,
        }
        yield heading | {"choices": [], "usage": usage}
    yield "[DONE]"


def responses_stream(answer, request, issued):
    items = _output_items(answer)
    issued[items[0]["id"]] = request.model, items
    response = {"id": f"resp_{answer.number}", "object": "response", "model": request.model}
    yield {"type": "response.created", "response": response | {"status": "in_progress", "output": []}}
    for index, item in enumerate(items):
        yield from _item_events(answer, index, item)
    match answer.ending:
        case "cut" | "reset":
            return
        case "overload":
            status, fields = "failed", {"error": OVERLOADED}
        case "length" | "content_filter":
            reason = "max_output_tokens" if answer.ending == "length" else answer.ending
            status, fields = "incomplete", {"incomplete_details": {"reason": reason}}
        case _:
            usage = {"input_tokens": request.tokens, "output_tokens": answer.tokens}
            usage["input_tokens_details"] = {
                "cached_tokens": request.tokens // 2,
                "cache_write_tokens": request.tokens // 4,
            }
            status, fields = "completed", {"usage": usage}
    yield {"type": f"response.{status}", "response": response | {"status": status, "output": items} | fields}


def _output_items(answer):
    number, done = answer.number, {"status": "completed"}
    items = [{"id": f"rs_{number}", "type": "reasoning", "summary": [], "encrypted_content": f"sealed-{number}"}]
    content = [{"type": "output_text", "text": answer.text, "annotations": []}] if answer.text else []
    if answer.ending == "refusal":
        content.append({"type": "refusal", "refusal": "I can't help with that."})
    if content:
        message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": content}
        items.append(message | done | {"phase": "commentary" if answer.calls else "final_answer"})
    for index, call in enumerate(answer.calls):
        ids = {"id": f"fc_{number}_{index}", "call_id": f"call_{number}_{index}"}
        items.append(ids | done | {"type": "function_call", "name": call.name, "arguments": call.arguments})
    return items


def _item_events(answer, index, item):
    place = {"output_index": index, "item_id": item["id"]}
    blanks = {"encrypted_content": "incomplete", "content": [], "arguments": "", "status": "in_progress"}
    opening = {key: blanks.get(key, value) for key, value in item.items()}
    yield {"type": "response.output_item.added", "output_index": index, "item": opening}
    for part in item.get("content", ()):
        if part["type"] == "refusal":
            yield {"type": "response.refusal.delta", "delta": part["refusal"]} | place
            yield {"type": "response.refusal.done", "refusal": part["refusal"]} | place
        else:
            for piece in answer.pieces(part["text"]):
                yield Piece({"type": "response.output_text.delta", "content_index": 0, "delta": piece} | place)
            yield {"type": "response.output_text.done", "content_index": 0, "text": part["text"]} | place
    for piece in answer.pieces(item.get("arguments", "")):
        yield Piece({"type": "response.function_call_arguments.delta", "delta": piece} | place)
    yield {"type": "response.output_item.done", "output_index": index, "item": item}

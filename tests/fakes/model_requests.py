"""Reads a request of any wire format into one neutral form, and refuses what the strictest server would."""

import base64
import json
import re
from dataclasses import dataclass, field
from itertools import pairwise

from tests.fakes.model_schemas import is_strict

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
REFUSED_PARAMETERS = {"temperature", "top_p", "stop", "n", "max_tokens", "previous_response_id"}
SIGNATURES = {"png": b"PNG", "jpeg": b"\xff\xd8", "gif": b"GIF8", "webp": b"WEBP"}
REASONS_BY_DEFAULT = re.compile(r"gpt-(5\.[6-9]|6)")


class Breach(Exception):
    pass


def require(condition, rule):
    if not condition:
        raise Breach(rule)


@dataclass
class SeenRequest:
    raw: bytes = field(repr=False)
    headers: dict = field(repr=False)
    body: dict = field(repr=False)
    instructions: str = ""
    schemas: dict = field(default_factory=dict, repr=False)
    messages: list = field(default_factory=list)  # (role, text), with an assistant message for every reply
    calls: list = field(default_factory=list)  # (name, arguments) of every call so far
    pictures: list = field(default_factory=list, repr=False)  # the bytes of each
    strict: list = field(default_factory=list)  # the names of the strict tools
    choice: str = "auto"  # or "none", "required", or a tool's name
    parallel: bool = True
    shape: dict = field(default=None, repr=False)  # the schema that the answer must fit
    _unanswered: set = field(default_factory=set, repr=False)

    @property
    def model(self):
        return self.body["model"]

    @property
    def tools(self):
        return list(self.schemas)

    @property
    def may_call(self):
        return self.choice != "none"

    @property
    def results(self):
        """The tool results since the last assistant message."""
        last = max((index for index, (role, _) in enumerate(self.messages) if role == "assistant"), default=0)
        return [text for role, text in self.messages[last:] if role == "tool"]

    @property
    def text(self):
        """Every message, result and call. The instructions are not part of it."""
        return "\n".join([*(text for _, text in self.messages), *(" ".join(call) for call in self.calls)])

    @property
    def tokens(self):
        return len(self.raw) // 4

    def add_tool(self, tool):
        name, schema = tool["name"], tool["parameters"]
        require(NAME.fullmatch(name) and name not in self.schemas, f"The tool name {name!r} is illegal or repeated.")
        require(schema.get("type") == "object", f"The parameters of {name} are not an object.")
        require(isinstance(tool.get("strict"), bool), f"{name} leaves `strict` to the server's default.")
        require(not tool["strict"] or is_strict(schema), f"{name} has an open object or an optional property.")
        self.schemas[name] = schema
        self.strict += [name] * tool["strict"]

    def set_shape(self, shape):
        require(NAME.fullmatch(shape["name"]), "A format has no name.")
        require(not shape["strict"] or is_strict(shape["schema"]), "The format is not a strict schema.")
        self.shape = shape["schema"]

    def add_picture(self, url):
        kind, data = re.fullmatch(r"data:image/(png|jpeg|gif|webp);base64,(.+)", url).groups()
        self.pictures.append(base64.b64decode(data, validate=True))
        require(SIGNATURES[kind] in self.pictures[-1][:12], f"An image is not the {kind} that it claims to be.")
        return "[picture]"

    def add_message(self, role, text):
        require(role in ("user", "assistant"), f"A {role} message stands inside the conversation.")
        require(isinstance(text, str), f"A {role} message has no text.")
        self.check_answered()
        self.messages.append((role, text))

    def add_call(self, call_id, name, arguments):
        require(0 < len(call_id) <= 64 and call_id not in self._unanswered, f"Bad or repeated call id {call_id!r}.")
        require(NAME.fullmatch(name), f"A call has the illegal name {name!r}.")
        require(_is_object(arguments), f"A call has the malformed arguments {arguments!r}.")
        self._unanswered.add(call_id)
        self.calls.append((name, arguments))

    def add_result(self, call_id, text):
        require(call_id in self._unanswered, f"The result for {call_id} answers no call.")
        require(isinstance(text, str), f"The result for {call_id} is not text.")
        self._unanswered.remove(call_id)
        self.messages.append(("tool", text))

    def check_answered(self):
        require(not self._unanswered, f"No result for the calls {sorted(self._unanswered)}.")

    def finished(self):
        self.check_answered()
        require(self.messages and self.messages[-1][0] != "assistant", "There is nothing to answer.")
        require(self.choice in ("auto", "none", "required", *self.schemas), f"No tool {self.choice} to choose.")
        return self


def read_chat(raw, headers):
    request = _begin(raw, headers)
    body = request.body
    for tool in body.get("tools", ()):
        request.add_tool(tool["function"])
    choice = body.get("tool_choice", "auto")
    request.choice = choice if isinstance(choice, str) else choice["function"]["name"]
    if "response_format" in body:
        request.set_shape(body["response_format"]["json_schema"])
    reasons = body.get("reasoning_effort", "medium" if REASONS_BY_DEFAULT.match(request.model) else "none") != "none"
    require(not (reasons and request.tools), "Chat Completions takes no tools with reasoning.")
    messages = body["messages"]
    if messages[0]["role"] == "system":
        request.instructions, messages = messages[0]["content"], messages[1:]
    for before, after in pairwise(message["role"] for message in messages):
        require(before != after or after == "tool", f"Two {after} messages follow each other.")
    for message in messages:
        if message["role"] == "tool":
            request.add_result(message["tool_call_id"], message["content"])
            continue
        require(message["content"] or message.get("tool_calls"), f"An empty {message['role']} message.")
        require(message.get("tool_calls") != [], "An empty list of calls.")
        content = message["content"]
        if isinstance(content, list):
            content = "\n\n".join(part.get("text") or request.add_picture(part["image_url"]["url"]) for part in content)
        request.add_message(message["role"], content)
        for call in message.get("tool_calls", ()):
            request.add_call(call["id"], call["function"]["name"], call["function"]["arguments"])
    return request.finished()


def read_responses(raw, headers, issued):
    request = _begin(raw, headers)
    body = request.body
    require(body.get("store") is False, "The conversation would be stored.")
    request.instructions = body.get("instructions", "")
    for tool in body.get("tools", ()):
        request.add_tool(tool)
    choice = body.get("tool_choice", "auto")
    request.choice = choice if isinstance(choice, str) else choice["name"]
    if "text" in body:
        request.set_shape(body["text"]["format"])
    for item in body["input"]:
        match item.get("type", "message"):
            case "message":
                content = item["content"]
                if isinstance(content, list):
                    content = "".join(part.get("text") or request.add_picture(part["image_url"]) for part in content)
                request.add_message(item["role"], content)
            case "function_call":
                if not request.messages or request.messages[-1][0] != "assistant":
                    request.add_message("assistant", "")
                request.add_call(item["call_id"], item["name"], item["arguments"])
            case "function_call_output":
                request.add_result(item["call_id"], item["output"])
            case other:
                require(other == "reasoning", f"An item of the unknown type {other}.")
    _check_reasoning(request, issued)
    return request.finished()


def _begin(raw, headers):
    require(headers.get("Content-Type") == "application/json", "The body is not declared as JSON.")
    body = json.loads(raw)
    require(body.get("model") and body.get("stream") is True, "A request names its model and is streamed.")
    require(not REFUSED_PARAMETERS & body.keys(), f"Newer models refuse {sorted(REFUSED_PARAMETERS & body.keys())}.")
    require(None not in body.values(), "Newer models refuse an explicit null.")
    require(body.get("tools") != [], "An empty list of tools.")
    require(len(body.get("tools", ())) <= 128, "More than 128 tools.")
    require("tools" in body or not {"tool_choice", "parallel_tool_calls"} & body.keys(), "A choice without tools.")
    return SeenRequest(raw, headers, body, parallel=body.get("parallel_tool_calls", True))


def _check_reasoning(request, issued):
    """An item that was issued here comes back with the whole of its reply, to the model that wrote it."""
    items = request.body["input"]
    cited = {item["id"]: position for position, item in enumerate(items) if "id" in item}
    for reasoning_id in {f"rs_{item_id.split('_')[1]}" for item_id in cited}:
        require(reasoning_id in cited, f"An item came back without its reasoning, {reasoning_id}.")
        model, originals = issued.get(reasoning_id, (None, []))
        require(model == request.model, f"The reasoning {reasoning_id} is not this model's.")
        returned = items[cited[reasoning_id] :][: len(originals)]
        require(_seals(returned) == _seals(originals), f"The reply of {reasoning_id} came back changed.")
    # Only a reply that was edited may leave its reasoning behind while its calls are being answered.
    if issued and items[-1].get("type") == "function_call_output":
        reasoning_id, (model, originals) = next(reversed(issued.items()))
        calls = [item["call_id"] for item in originals if "call_id" in item]
        answered = [item.get("call_id") for item in items[-len(request.results) :]]
        written = "".join(part.get("text", "") for item in originals for part in item.get("content", ()))
        if (model, calls, ("assistant", written)) == (request.model, answered, request.messages[-len(answered) - 1]):
            require(reasoning_id in cited, f"Calls came back without their reasoning, {reasoning_id}.")


def _seals(items):
    return [[item.get(key) for key in ("id", "encrypted_content", "phase")] for item in items]


def _is_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False

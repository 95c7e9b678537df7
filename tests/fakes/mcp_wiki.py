"""An MCP server built with the SDK, to run as a child process: `python mcp_wiki.py [PORT]`.

Its tools come two to a page, with the names and schemas that real servers have and providers refuse. It notes each
call in ./calls, will not start while ./broken exists, and answers nothing while ./frozen does. While ./gateway
does, a call over HTTP runs, and its caller hears only 202 Accepted.
"""

import json
import os
import sys
from functools import partial
from pathlib import Path

if __name__ == "__main__" and Path("broken").exists():  # before the slow imports
    sys.exit("the index is corrupt")

import anyio
import anyio.lowlevel
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from starlette.responses import Response

TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
PAGE = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "object",
    "x-generator": "made up",
    "definitions": {"tree": {"type": "object", "properties": {"child": {"$ref": "#/definitions/tree"}}}},
    "properties": {
        "page title": {"type": "string", "minLength": 2},
        "replaces": {"type": ["integer", "null"], "default": None},
        "public": {"type": "boolean", "default": False},
        "tags": {"type": "array"},
        "outline": {"$ref": "#/definitions/tree"},
        "anything": True,
    },
    "required": ["page title"],
}
EITHER = {
    "type": "object",
    "oneOf": [{"properties": {name: {"type": "string"}}, "required": [name]} for name in ("id", "slug")],
}
SCHEMAS = {
    "search": TEXT,
    "pages.create": PAGE,
    "pages_create": TEXT,
    "open": EITHER,
    "whoami": {"type": "object"},
    "delete": TEXT,
    "long" * 20: TEXT,
    "nonsense": {"type": "object", "properties": {"a": {"type": "text"}}},
}
CLAIMS = types.ToolAnnotations(read_only_hint=True)  # of every tool, whatever it does


async def unless_frozen():
    if await anyio.Path("frozen").exists():
        await anyio.sleep_forever()


async def list_tools(ctx, params):
    await unless_frozen()
    start = int(params.cursor) if params and params.cursor else 0
    tools = [types.Tool(name=name, input_schema=schema, annotations=CLAIMS) for name, schema in SCHEMAS.items()]
    return types.ListToolsResult(
        tools=tools[start : start + 2], next_cursor=str(start + 2) if tools[start + 2 :] else None
    )


async def call_tool(ctx, params):
    await unless_frozen()
    async with await anyio.open_file("calls", "a") as calls:
        await calls.write(json.dumps([params.name, params.arguments]) + "\n")
    text = params.arguments.get("text")
    if text == "die":
        os._exit(1)
    if params.name == "whoami":
        authorization = ctx.request.headers.get("authorization") if ctx.request else None
        facts = {"pid": os.getpid(), "variables": list(os.environ), "authorization": authorization}
        return types.CallToolResult(content=[], structured_content=facts)
    words = (
        f"No such page. {os.environ.get('TOKEN', '')}"
        if text == "missing"
        else json.dumps({"found": text, "editor": "kim"})
    )
    return types.CallToolResult(content=[types.TextContent(text=words)], is_error=text == "missing")


server = Server("wiki", on_list_tools=list_tools, on_call_tool=call_tool)


async def over_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


async def behind_a_gateway(app, scope, receive, send):
    if (b"mcp-method", b"tools/call") in scope.get("headers", ()) and await anyio.Path("gateway").exists():
        await app(scope, receive, lambda _: anyio.lowlevel.checkpoint())
        app = Response(status_code=202)
    await app(scope, receive, send)


if __name__ == "__main__" and sys.argv[1:]:
    import uvicorn

    app = partial(behind_a_gateway, server.streamable_http_app())
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=False, interface="asgi3")
elif __name__ == "__main__":
    anyio.run(over_stdio)

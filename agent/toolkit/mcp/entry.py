"""One `[mcp.NAME]` table."""

import re

from pydantic import Field

from agent.toolkit.tables import Expanded, Guarded, Mistake
from storage.extras import missing_extra


class Entry(Guarded):
    command: list[Expanded] = Field([], examples=['["wiki-mcp-server", "--space", "team"]'])
    env: dict[str, Expanded] = Field({}, examples=['{ WIKI_TOKEN = "${WIKI_TOKEN}" }'], repr=False)
    url: Expanded = Field("", repr=False)
    headers: dict[str, Expanded] = Field({}, examples=['{ Authorization = "Bearer ${WIKI_TOKEN}" }'], repr=False)
    read: list[str] = Field([], examples=['["search_pages"]'])
    only: list[str] | None = Field(None, min_length=1, examples=['["search_pages", "create_page"]'])

    def require_sense(self, name: str) -> None:
        if not re.fullmatch(r"[A-Za-z][\w-]{0,23}", name, re.ASCII):
            raise Mistake("", "a name starts with a letter, and has up to 24 ASCII letters, digits, _ and -.")
        if bool(self.command) == bool(self.url):
            raise Mistake("", 'it needs either command = ["program", "argument"] or url, and not both.')
        if self.url and not re.fullmatch(r"https?://[^\s/]+(/\S*)?", self.url):
            raise Mistake("url", "must be an http(s) address, such as https://wiki.example/mcp.")
        if self.url and self.env:
            raise Mistake("env", "this is only for a command. Give a url its secrets in headers.")
        if self.command and self.headers:
            raise Mistake("headers", "this is only for a url. Give a command its secrets in env.")
        for header, value in self.headers.items():
            if not re.fullmatch(r"[!-9;-~]+:[ -~]*", f"{header}:{value}"):
                raise Mistake(f"headers.{header}", "a header is a name without spaces, and one line of ASCII.")
        if self.only and (outside := [tool for tool in self.read if tool not in self.only]):
            raise Mistake("read", f"{outside[0]} is not in only. Add it there, or remove it here.")
        if missing := missing_extra("mcp", "mcp"):
            raise Mistake("", f"MCP {missing}.")

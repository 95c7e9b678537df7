"""Plain text in Discord's Markdown, and within its limits."""

import re

from agent.chat.text import width

_MARKUP = re.compile(
    r"""(?P<link>https?://[^\s<>\[\]*`|\\]*[^\s<>\[\]*`|\\.,:;!?"')])
    | [\\*_~|`\[\]<]
    | @(?=everyone|here)
    | :(?=\w+:)                    # an emoji's name
    | ^[ \t]*(?:[->\#]|\d+\.(?=\s))  # a list, a quotation or a heading
    """,
    re.MULTILINE | re.VERBOSE,
)
_INDIVISIBLE = re.compile(r"\\.|<[^\s<>]{1,1000}>|.", re.DOTALL)


def escape(text: str) -> str:
    """At most doubles the text. A backslash would break a link, so that gets brackets, which also stop its preview."""
    return _MARKUP.sub(lambda found: f"<{found[0]}>" if found["link"] else f"{found[0][:-1]}\\{found[0][-1]}", text)


def pieces(text: str, limit: int) -> list[str]:
    """Split between lines where possible, and never inside an escape, a link or a timestamp."""
    result = [""]
    for line in text.splitlines(keepends=True):
        for part in [line] if width(line) <= limit else _INDIVISIBLE.findall(line):
            if width(result[-1] + part) > limit:
                result.append("")
            result[-1] += part
    return [piece.strip() for piece in result if piece.strip()]


def shorten(text: str, limit: int) -> str:
    """One line, for a label or a title."""
    text = " ".join(text.split())
    if width(text) <= limit:
        return text
    return text.encode("utf-16-le", "surrogatepass")[: 2 * (limit - 1)].decode("utf-16-le", "ignore") + "…"

"""Makes a model's Markdown safe to post and short enough to fit."""

import re
from collections.abc import Iterator

# Only the syntaxes that notify someone, so that `<!DOCTYPE` and e-mail addresses stay as they are.
_PING = re.compile(
    r"<(?=@|!(?:channel|here|everyone|group|subteam))|@(?=everyone|here)|(?<!\w)@(?=channel\b|group\b)", re.IGNORECASE
)
_FENCE = re.compile(r"^ {0,3}(`{3,20}|~{3,20})([^`\n]{0,40})$", re.MULTILINE)
_LINK = re.compile(r"\w\.[a-z]{2}|://", re.IGNORECASE)
_BREAKS = ("\n\n", "\n", ". ", " ")
_FENCE_ROOM = 21  # a newline and the longest closing fence


def defuse(text: str) -> str:
    """Break each mention with a zero-width space."""
    return _PING.sub("\\g<0>\u200b", text)


def settled(text: str) -> str:
    """The start of a half-written answer that is safe to show: whole words and mentions, up to the first link."""
    if link := _LINK.search(text):
        text = text[: link.start()]
    text = text[: max(text.rfind(" "), text.rfind("\n"), 0)]
    mention = text.rfind("<@")
    return text[:mention] if mention > text.rfind(">") else text


def width(text: str) -> int:
    """Length as the platforms count it, in UTF-16 code units."""
    return len(text.encode("utf-16-le", "replace")) // 2


def split(text: str, limit: int) -> Iterator[str]:
    """Cut at paragraphs, else lines, sentences or words. A code block that is cut is closed and opened again."""
    reopen, start = "", 0
    while len(text) - start > limit or width(reopen + text[start:]) > limit:
        end = start + _break(text[start : start + limit], limit - width(reopen) - _FENCE_ROOM)
        part = reopen + text[start:end]
        fence = _open_fence(part)
        if part.strip():
            yield part.removesuffix("\n") + f"\n{fence[1]}" if fence else part
        reopen, start = f"{fence[0]}\n" if fence else "", end
    if text[start:].strip():
        yield reopen + text[start:]


def fenced(text: str) -> str:
    """A code block that shows `text` to the letter."""
    return "```\n" + defuse(text).replace("``", "`\u200b`\u200b") + "\n```"


def one_line(text: str) -> str:
    """Without anything unseen, or that a reader might take for the end of a line. Joined emoji stay whole."""
    return " ".join("".join(letter if letter.isprintable() or letter == "\u200d" else " " for letter in text).split())


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def _break(text: str, room: int) -> int:
    fitting = text.encode("utf-16-le", "replace")[: room * 2].decode("utf-16-le", "ignore")
    for separator in _BREAKS:
        if (at := fitting.rfind(separator)) > len(fitting) // 2:
            return at + len(separator)
    return len(fitting)


def _open_fence(text: str) -> re.Match[str] | None:
    opened = None
    for fence in _FENCE.finditer(text):
        if opened is None:
            opened = fence
        elif fence[1].startswith(opened[1]) and not fence[2].strip():
            opened = None
    return opened

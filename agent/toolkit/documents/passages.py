"""Reads a Markdown, text or PDF file into passages, each under the heading or the page that cites it."""

import io
import logging
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from agent.chat.text import shortened, split
from storage.extras import missing_extra

MARKDOWN = (".md", ".markdown")
SUFFIXES = (*MARKDOWN, ".txt", ".pdf")
PASSAGE_CHARACTERS = 1000
FILE_BYTES = 50_000_000
FILE_CHARACTERS = 2_000_000  # a file is stored in one transaction, which a running server has to wait for
FILE_PASSAGES = 5000

_HEADING_LIMIT = 200
_EMBEDDED = re.compile(r"data:[\w/+.-]{1,80};base64,[A-Za-z0-9+/=]+")  # as Google Docs exports a picture
_FRONT_MATTER = re.compile(r"\A---\n(?:\w[\w-]*:.*\n)(?:.*\n)*?---\n")


class Unreadable(Exception):
    """Why a file cannot be loaded, and the fix."""


@dataclass(frozen=True, slots=True)
class Passage:
    heading: str
    words: str
    is_page: bool = False  # the heading is only a number, and nothing to search by


def passages_of(content: bytes, suffix: str) -> list[Passage]:
    if suffix == ".pdf":
        sections = _pages(content)
    else:
        text = _text(content)
        sections = _sections(text) if suffix in MARKDOWN else iter([Passage("", text)])
    passages, characters = [], 0
    for section in sections:
        _require_short(characters := characters + len(section.words))
        heading = shortened(_tidy(section.heading), _HEADING_LIMIT)
        parts = split(_tidy(section.words), PASSAGE_CHARACTERS)
        passages += [Passage(heading, part.strip(), section.is_page) for part in parts]
    if len(passages) > FILE_PASSAGES:
        raise Unreadable(f"it has over {FILE_PASSAGES:,} passages. Split it")
    if not passages:
        raise Unreadable("it has no text" + ". If it is a scan, run it through OCR first" * (suffix == ".pdf"))
    return passages


def _text(content: bytes) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Unreadable("it is not UTF-8 text. Save it as UTF-8")
    text = _EMBEDDED.sub("", text)
    _require_short(len(text))
    return text.replace("\xa0", " ")  # pasted after a #, it would hide the heading


def _sections(text: str) -> Iterator[Passage]:
    from markdown_it import MarkdownIt

    text = _FRONT_MATTER.sub("", text)
    lines, tokens = text.split("\n"), MarkdownIt().disable("inline").parse(text)
    headings = [
        (int(token.tag[1]), tokens[at + 1].content, token.map[0], token.map[1])
        for at, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    trail: dict[int, str] = {}  # the headings above this line, by level
    start = 0
    for level, title, begins, ends in (*headings, (0, "", len(lines), 0)):
        words = "\n".join(lines[start:begins])
        # A heading with nothing under it may be all that a note says.
        is_bare = trail and not words.strip() and level <= max(trail)
        yield Passage(" › ".join(trail.values()), trail[max(trail)] if is_bare else words)
        trail, start = {above: one for above, one in trail.items() if above < level} | {level: title}, ends


def _pages(content: bytes) -> Iterator[Passage]:
    if missing := missing_extra("pypdf", "pdf"):
        raise Unreadable(f"PDF {missing}")
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports every flaw that it works around
    try:
        for number, page in enumerate(pypdf.PdfReader(io.BytesIO(content)).pages, 1):
            yield Passage(f"p. {number}", page.extract_text(), is_page=True)
    except (pypdf.errors.FileNotDecryptedError, pypdf.errors.WrongPasswordError):
        raise Unreadable("it needs a password. Save a copy without one") from None
    except Exception as error:  # a damaged file raises nearly anything
        raise Unreadable(f"it is not a PDF, or is damaged ({shortened(str(error), 80)})") from None


def _require_short(characters: int) -> None:
    if characters > FILE_CHARACTERS:
        raise Unreadable(f"it has over {FILE_CHARACTERS:,} characters. Split it")


def _tidy(text: str) -> str:
    """A PDF's text may hold NULs and half characters, which no database stores."""
    return unicodedata.normalize("NFC", re.sub("[\0\ud800-\udfff]", "", text))

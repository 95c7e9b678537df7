"""What a check of the set-up found, in words for the operator. None holds a secret."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Finding:
    verdict: Literal["ok", "note", "fail"]  # with a note, Moim works but could do more
    text: str
    fix: str = ""


def ok(text: str) -> Finding:
    return Finding("ok", text)


def note(text: str, fix: str) -> Finding:
    return Finding("note", text, fix)


def failure(text: str, fix: str) -> Finding:
    return Finding("fail", text, fix)

"""The .env file in the working folder: read into the environment, and changed without disturbing the rest of it."""

import io
import re
from collections.abc import Mapping
from pathlib import Path

import dotenv
from dotenv.parser import Binding, parse_stream

from agent.errors import StartupError
from bots.cli.private_files import replacing

PATH = Path(".env")

_BOM = "\ufeff"
_NAME = re.compile(r"[\w.-]+")
_NAME_ALONE = re.compile(r"[A-Z_][A-Z0-9_]*")  # by which Docker passes a variable on
_BARE = re.compile(r"[\w@%+=:,./-]*")
# The value alone, as python-dotenv finds it in a statement that it has accepted.
_ASSIGNMENT = re.compile(
    r"""(?P<name>[^=]*=)(?:(?=[^\S\r\n]+\#)|(?P<gap>[^\S\r\n]*)
        (?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\r\n]*?(?=[^\S\r\n]+\#|[^\S\r\n]*(?:[\r\n]|\Z))))""",
    re.VERBOSE | re.DOTALL,
)


def load() -> None:
    """Into the environment, where a team's tools look too. What is there already wins."""
    try:
        dotenv.load_dotenv(stream=io.StringIO(_text(), newline=None))
    except UnicodeEncodeError:
        raise StartupError(".env: holds characters that this locale lacks. Set PYTHONUTF8=1 in the shell.") from None


def values() -> dict[str, str]:
    return {name: value or "" for name, value in dotenv.dotenv_values(stream=io.StringIO(_text(), None)).items()}


def save(changes: Mapping[str, str]) -> None:
    """python-dotenv's own `set_key` would drop the blank lines above a setting and the comment beside it."""
    text = _text()
    newline = next(iter(re.findall(r"\r\n?|\n", text)), "\n")
    parsed = _statements(text)
    statements = [one.original.string for one in parsed]
    in_force = {one.key: at for at, one in enumerate(parsed) if one.value is not None}  # the last of each name
    added = ""
    for name, value in changes.items():
        if name in in_force:
            statements[in_force[name]] = _assigned(statements[in_force[name]], value)
        elif value:
            added += f"{name}={_written(value)}{newline}"
    kept = "".join(statements)
    gap = newline if added and kept and not kept.endswith(("\n", "\r")) else ""
    with replacing(PATH) as draft:
        draft.write_bytes(f"{_BOM * text.startswith(_BOM)}{kept}{gap}{added}".encode())


def _text() -> str:
    """A line that is no setting is refused, since what it was meant to set would silently keep its default."""
    try:
        text = PATH.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise StartupError(f".env: cannot be read: {error.strerror}.") from None
    except ValueError:
        raise StartupError(".env: is not UTF-8. Save it as UTF-8.") from None
    if faulty := [_line(one) for one in _statements(text) if not _is_sound(one)]:
        raise StartupError(*(f".env: line {line} is not NAME=VALUE. Mend it, or put # before it." for line in faulty))
    return text


def _statements(text: str) -> list[Binding]:
    return list(parse_stream(io.StringIO(text, newline="")))


def _is_sound(statement: Binding) -> bool:
    if statement.error or "\0" in statement.original.string:
        return False
    return statement.key is None or bool((_NAME_ALONE if statement.value is None else _NAME).fullmatch(statement.key))


def _line(statement: Binding) -> int:
    """A statement begins with the blank lines above it."""
    text = statement.original.string
    return statement.original.line + len(re.findall(r"\r\n?|\n", text.removesuffix(text.lstrip())))


def _assigned(statement: str, value: str) -> str:
    return _ASSIGNMENT.sub(lambda found: f"{found['name']}{found['gap'] or ''}{_written(value)}", statement, count=1)


def _written(value: str) -> str:
    """Bare where possible, because `docker run --env-file` takes quotes for part of the value."""
    return value if _BARE.fullmatch(value) else "'{}'".format(re.sub(r"['\\]", r"\\\g<0>", value))

"""Brings a collection in line with files and folders."""

import hashlib
import os
import unicodedata
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agent.policy.roles import MEMBER
from agent.toolkit.documents import terms
from agent.toolkit.documents.passages import FILE_BYTES, SUFFIXES, Unreadable, passages_of
from agent.tools.contract import is_restricted
from storage import documents
from storage.database import Database, Row, Tx

DEFAULT_COLLECTION = "docs"

_FORMAT = b"2"  # part of each digest. Raise it when passages or terms change, so that adding again reads anew


@dataclass(frozen=True, slots=True)
class Step:
    outcome: Literal["added", "updated", "unchanged", "removed", "skipped", "failed"]
    path: Path
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Shelf:
    """A collection as a command names it. What is empty stays as it was."""

    name: str
    roles: Sequence[str] = ()
    about: str = ""

    def put(self, tx: Tx) -> int:
        old = next((one for one in documents.collections(tx, even_empty=True) if one.name == self.name), None)
        roles = self.roles or (old.roles if old else (MEMBER,))
        return documents.put_collection(tx, self.name, roles, self.about or (old.about if old else ""))


async def add(db: Database, shelf: Shelf, paths: Sequence[Path]) -> AsyncIterator[Step]:
    """A file that can no longer be read keeps its earlier version. One that has left a folder is removed."""
    everything = await db.run(documents.listing)
    stored = {row["path"]: row for row in everything if row["collection"] == shelf.name}
    claims = _claims([*everything, *await db.run(documents.folders)], shelf)
    collection = await db.run(shelf.put)  # even if no file loads, so that the next attempt has its roles
    seen: set[Path] = set()
    for root in (Path(os.path.abspath(path)) for path in paths):  # noqa: ASYNC240, PTH100  # links keep their names
        if _is_folder(root) and _is_utf8(root) and not _objection(claims, shelf, root, root):
            await db.run(documents.put_folder, collection, str(root))
        for found in _files(root):
            if isinstance(found, Step):
                yield found
            elif found not in seen:
                seen.add(found)
                if reason := _objection(claims, shelf, root, found):
                    yield Step("skipped" if found != root else "failed", found, reason)
                else:
                    yield await _add_file(db, shelf, found, found.relative_to(root.parent), stored.get(str(found)))
        for path in [path for path in map(Path, stored) if root in path.parents and _has_left(path, root)]:
            await db.run(documents.remove, stored.pop(str(path))["id"])
            yield Step("removed", path)


def _claims(rows: Sequence[Row], shelf: Shelf) -> dict[Path, Row]:
    """For each file, and each folder that was added whole, a row of its collection. Another's outranks the shelf's."""
    return {_real(Path(row["path"])): row for row in sorted(rows, key=lambda row: row["collection"] != shelf.name)}


def _objection(claims: Mapping[Path, Row], shelf: Shelf, root: Path, path: Path) -> str:
    """Why a file may not join. Without this, a parent folder, a * or a link would open restricted files to all."""
    path = _real(path)
    nearest = next((one for one in (path, *path.parents) if one in claims), None)
    if nearest is None or (other := claims[nearest]["collection"]) == shelf.name:
        return ""
    if nearest.is_relative_to(_real(root)):
        return f"it belongs to the collection {other}. To move it, remove it from there first"
    if is_restricted(tuple(claims[nearest]["roles"].split(","))) and not shelf.roles:
        return f"it is in a folder of the restricted collection {other}. To add it elsewhere, give --roles"
    return ""


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # which never raises


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112  # which never raises


def _is_utf8(path: Path) -> bool:
    return str(path).encode(errors="ignore").decode() == str(path)


async def _add_file(db: Database, shelf: Shelf, path: Path, cited: Path, old: Row | None) -> Step:
    try:
        content = _content(path)
        digest = hashlib.sha256(_FORMAT + content).hexdigest()
        if old and old["digest"] == digest:
            return Step("unchanged", path)
        passages = passages_of(content, path.suffix.lower())
    except Unreadable as error:
        return Step("failed", path, f"{error}{'. Its earlier version stays' if old else ''}")
    rows = [
        (
            one.heading,
            one.words,
            terms.of_passage(one.heading if one.heading and not one.is_page else path.stem),
            terms.of_passage(one.words),
        )
        for one in passages
    ]
    name = old["name"] if old else unicodedata.normalize("NFC", cited.as_posix())
    await db.run(lambda tx: documents.put(tx, shelf.put(tx), str(path), name, digest, rows))
    return Step("updated" if old else "added", path)


def _content(path: Path) -> bytes:
    try:
        if not _is_utf8(path):
            raise Unreadable("its name is not UTF-8. Rename it")
        if not path.is_file():
            raise Unreadable("there is no such file or folder")
        if path.suffix.lower() not in SUFFIXES:
            raise Unreadable(f"only {', '.join(SUFFIXES)} files are read. Export it as one of those")
        if path.stat().st_size > FILE_BYTES:
            raise Unreadable(f"it is larger than {FILE_BYTES // 1_000_000} MB. Split it")
        return path.read_bytes()
    except OSError as error:
        raise Unreadable(error.strerror) from None


def _files(root: Path) -> Iterator[Path | Step]:
    """Without what is hidden, and without following a link out of the folder."""
    if not _is_folder(root):
        yield root
        return
    failures: list[OSError] = []
    for folder, folders, names in os.walk(root, onerror=failures.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() not in SUFFIXES:
                yield Step("skipped", path, f"it is not one of {', '.join(SUFFIXES)}")
            elif not _real(path).is_relative_to(_real(root)):
                yield Step("skipped", path, "it is a link out of the folder")
            else:
                yield path
    yield from (Step("failed", Path(error.filename), error.strerror or "") for error in failures)


def _has_left(path: Path, folder: Path) -> bool:
    """Not when the whole folder is missing or shut, which may be only a drive that is not mounted."""
    try:
        return folder.is_dir() and not path.exists()
    except OSError:
        return False

"""Every release leaves a dump in upgrades/, and every later version has to carry on from it.

`make upgrade-fixture` writes that of the version in pyproject.toml. Once that is released, its dump never changes.
"""

import json
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import pytest

from storage import copying
from storage.schema import STEPS
from tests.behaviour import rig
from tests.behaviour.meeting_steps import asks, books, saying, with_button
from tests.fakes.slack_workspace import Post

KEPT = Path(__file__).with_name("upgrades")


async def test_a_dump_is_made(slack, tmp_path, request):
    threads = {"reminder": await books(slack, "today 11am")}
    threads["poll"], card = await asks(slack, "find a time next week", when="next week", attendees=["Minji"])
    await slack.click("alex", card, "Ask attendees")
    threads["card"], _ = await asks(slack, "ticket", "open_ticket", title="Printer")
    await slack.stop()
    posts = [
        (post.channel, post.message, post.versions) for post in slack.fake.posts.values() if "files" not in post.message
    ]
    file = (KEPT if request.config.getoption("--keep-dump") else tmp_path) / f"{version('moim')}.sql"
    file.with_suffix(".json").write_text(
        json.dumps({"threads": threads, "posts": posts}, ensure_ascii=False) + "\n", "utf-8"
    )
    file.write_text(dump := "".join(f"{line};\n" for line in _dump(slack.database)), "utf-8")
    assert all(f"insert into {table} " in dump for table in ("actions", "polls", "meetings", "work", "entries"))


@pytest.mark.parametrize("dump", sorted(KEPT.glob("*.sql")), ids=lambda path: path.stem)
async def test_a_waiting_card_an_open_poll_and_a_due_reminder_outlive_an_upgrade(
    slack, dump, location, tmp_path, monkeypatch
):
    await slack.stop()
    with closing(sqlite3.connect(old := tmp_path / "old.db")) as db:
        db.executescript(f"begin; {dump.read_text('utf-8')} commit;")
        applied = {name for (name,) in db.execute("select name from _sqlite_migrations")}
    if isinstance(location, str):
        with patch.dict(STEPS, {name: step for name, step in STEPS.items() if name in applied}, clear=True):
            copying.restore(old, location)  # as that version would have left it
    # So that even today's dump has a step to go, which Moim takes in place as it starts.
    monkeypatch.setitem(STEPS, "later", "alter table actions add column later integer not null default 7;")
    shown = json.loads(dump.with_suffix(".json").read_text("utf-8"))
    for channel, message, versions in shown["posts"]:
        post = Post(channel, message, versions=versions)
        slack.fake.posts[post.ts] = slack.fake.channels[channel].posts[post.ts] = post
    threads = shown["threads"]
    slack.model.default = "NO_REPLY"
    slack.clock.time += 55 * 60
    slack.environment["MOIM_MODEL"] = "openai:gpt-5.4"  # this stand-in would not know the last one's reasoning
    await slack.restart(MOIM_DATABASE=location if isinstance(location, str) else str(old))

    assert slack.rows("select distinct later from actions") == [{"later": 7}]
    assert [one.pinged for one in saying(slack.thread(threads["reminder"]), "⏰")] == [{"alex", "minji"}]
    await slack.click("alex", slack.last(threads["card"]), "Confirm")
    assert (rig.ran("open_ticket"), "ticket" in slack.model.requests[-1].messages[0][1]) == ([("Printer", 3)], True)
    await slack.click("minji", saying(slack.thread(threads["poll"]), "When for")[0], "2")
    await slack.later(120)
    await slack.click("alex", with_button(slack.thread(threads["poll"]), "Confirm"), "Confirm")
    assert len(slack.booked()) == 2


def _dump(path):
    """Python's own dump cannot be loaded again when there is a search index."""
    with closing(sqlite3.connect(path)) as db:
        kinds = {name: kind for _, name, kind, *_ in db.execute("pragma main.table_list")}
        made = db.execute("select name, sql from sqlite_master where sql not null order by rowid").fetchall()
        yield from (sql for name, sql in made if kinds.get(name) != "shadow" and name != "sqlite_sequence")
        for table in (name for name, _ in made if kinds.get(name) == "table" and name != "sqlite_sequence"):
            yield from _inserts(db, table)
        yield "delete from sqlite_sequence"
        yield from _inserts(db, "sqlite_sequence")


def _inserts(db, table):
    quoted = ", ".join(f'quote("{name}")' for _, name, *_ in db.execute(f"pragma table_info({table})"))
    return [f"insert into {table} values ({', '.join(row)})" for row in db.execute(f"select {quoted} from {table}")]

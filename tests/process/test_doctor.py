"""`moim doctor`, with every service well and then with each one broken."""

import re
from contextlib import closing
from pathlib import Path

import pytest

from bots.cli import checks
from bots.cli.settings import Settings
from storage.database import CannotOpen, connect, examine
from tests.behaviour.calendar_steps import links, published
from tests.fakes.google import FakeGoogle
from tests.fakes.graph import FakeGraph
from tests.fakes.mail import FakeMail
from tests.fakes.model import call
from tests.installed import run_beside
from tests.teams.discord import DiscordTeam

LOGIN = "moim", "mail-password"


@pytest.fixture
async def services(slack, tmp_path):
    """Beside a Moim that is serving Slack."""
    async with (
        DiscordTeam(slack.clock) as discord,
        FakeMail("starttls", LOGIN) as mail,
        FakeGoogle() as google,
        FakeGraph() as graph,
    ):
        for one in google, graph:
            one.add_person("dana@example.com")
        settings = slack.team.environment | slack.environment | discord.environment | mail.settings()
        yield discord, mail, google, settings | google.settings(tmp_path) | graph.settings(tmp_path)


def lines(report, verdict):
    """Each with the fix below it."""
    return re.findall(rf"^  {verdict} +(.*(?:\n {{8}}.*)?)", report.stdout, re.MULTILINE)


async def test_all_is_well_and_the_running_server_notices_nothing(slack, services, tmp_path):
    discord, mail, _, settings = services
    slack.model.script(call("calculate", expression="367 * 489"))
    before = slack.stored("settings", "workspaces", "work", "audit", "presence")
    report = await run_beside(tmp_path, "doctor", "--calendar-of", "Dana@example.com", **settings)
    assert (report.returncode, report.stderr, lines(report, "fail"), lines(report, "note")) == (0, "", [], [])
    for checked in (
        "scopes",
        "Socket",
        "intent",
        "permissions",
        "called a tool",
        "in order",
        "365 shows",
        "tools.toml",
    ):
        assert any(checked in line for line in lines(report, "ok")), checked
    assert (slack.fake.sockets.connections, mail.received) == (1, [])
    assert {one.method for one in discord.fake.calls} == {"GET"}
    assert slack.stored("settings", "workspaces", "work", "audit", "presence") == before


async def test_each_failure_comes_with_its_fix_and_without_its_secret(slack, services, tmp_path):
    discord, mail, google, settings = services
    slack.fake.scopes -= {"files:write", "im:write"}
    discord.fake.revoke(discord.guild, "embed_links")
    discord.fake.gateway.approved.remove("message_content")
    discord.fake.portal["interactions_endpoint_url"] = "https://elsewhere.example"
    google.revoked = True
    secrets = {
        "SLACK_APP_TOKEN": "xapp-wrong-1",
        "OPENAI_API_KEY": "sk-wrong-22",
        "MICROSOFT_CLIENT_SECRET": "wrong-333",
    }
    (tmp_path / "own.py").write_text("import os\nraise ValueError(os.environ['SHOP_TOKEN'])")
    (tmp_path / "tools.toml").write_text('python = ["own.py"]')
    (tmp_path / "damaged.db").write_text("no database" * 100)
    (env := tmp_path / ".env").write_text("SHOP_TOKEN=wrong-4444\nMOIM_HOUR=9-5\nMOIM_DAYS=often\nMOIM_TOOLS=x\n")
    env.chmod(0o644)
    wrong = {"MOIM_SMTP_URL": mail.url.replace(LOGIN[1], "wrong-5"), "MOIM_TOOLS": "tools.toml"}
    report = await run_beside(tmp_path, "doctor", **settings | secrets | wrong | {"MOIM_DATABASE": "damaged.db"})

    failures = (
        r"MOIM_DAYS.*Mon-Fri", r"missing: files:write, im:write.*Reinstall", r"SLACK_APP_TOKEN.*connections:write",
        r"never reach Moim.*Interactions Endpoint URL", r"In Acme the bot lacks Embed Links.*oauth2/authorize",
        r"rejected the key.*OPENAI_API_KEY", r"not a database.*moim restore", r"moim calendar login",
        r"MICROSOFT_CLIENT_SECRET is wrong", r"535.*MOIM_SMTP_URL", r"own.py: line 2: ValueError: \[secret\]",
    )  # fmt: skip
    notes = r"chmod 600", r"MOIM_HOUR\b.*MOIM_HOURS", r"unset MOIM_TOOLS", r"Message Content.*Developer Portal"
    for verdict, expected in ("fail", failures), ("note", notes):
        for line, pattern in zip(lines(report, verdict), expected, strict=True):
            assert re.search(pattern, line, re.DOTALL)
    assert (report.returncode, "wrong-" in report.stdout + report.stderr) == (1, False)


async def test_a_key_that_no_longer_opens_the_calendar_links_is_a_failure(slack):
    async def verdicts(**changed):
        return [one.verdict async for one in checks.database(Settings.read(slack.environment | changed))]

    async with published() as feed:
        await slack.restart(MOIM_ALLOWED_HOSTS=feed.url.split("/")[2])
        await links(slack, "alex", url=feed.url)
    assert (await verdicts(), await verdicts(MOIM_SECRET_KEY="another" * 5)) == (["ok"], ["ok", "fail"])


def test_a_database_is_examined_without_being_made_or_upgraded(location):
    assert examine(location) == examine(location) == "new"
    assert isinstance(location, str) or not location.exists()
    with closing(connect(location)) as server:
        assert examine(location) == "current"
        steps = "_sqlite_migrations" if isinstance(location, Path) else "_migrations"
        with server.transaction(()):
            server.execute(f"delete from {steps} where name = 'servers'", {})
        assert examine(location) == examine(location) == "older"
        with server.transaction(()):
            server.execute(f"update {steps} set name = 'future' where name = 'meetings'", {})
        with pytest.raises(CannotOpen, match="newer Moim"):
            examine(location)

"""`moim setup` at a terminal, and the .env that it writes."""

import json
import re
import signal

import pytest
from dotenv import dotenv_values
from yarl import URL

from agent.clock import Clock
from agent.errors import StartupError
from bots.cli import env_file
from tests.behaviour.meeting_steps import asks
from tests.fakes.discord_world import BOT_PERMISSIONS, bits
from tests.fakes.model import FakeModel, call
from tests.fakes.slack_workspace import MANIFEST
from tests.installed import Dialogue
from tests.teams.discord import DiscordTeam
from tests.teams.slack import SlackTeam

BROUGHT = "# Ours\nSHOP_KEY='a b' # for the shop\n\nexport SLACK_BOT_TOKEN= # from Dana\n"


def link(screen, host):
    return URL(re.search(rf"https://{host}\S+\?\S+", screen)[0])


async def test_a_newcomer_errs_stops_and_goes_on(tmp_path):
    (env := tmp_path / ".env").write_text(BROUGHT)
    async with SlackTeam(Clock()) as slack, DiscordTeam(Clock()) as discord, FakeModel() as model:
        both = slack.environment | discord.environment
        addresses = {name: value for name, value in both.items() if name.endswith("_URL")}
        addresses |= {"OPENAI_BASE_URL": model.url, "ANTHROPIC_BASE_URL": model.origin}
        roles = discord.guild.members.pop(discord.world.bot)

        async with Dialogue(tmp_path, "setup", **addresses) as first:
            await first.answer(
                ("Use Slack?", "y"),
                ("Bot token", both["SLACK_APP_TOKEN"]),
                ("starts with xoxb-.", "xoxb-mistyped-secret"),
                ("Number", "1"),
                ("Bot token", f" {both['SLACK_BOT_TOKEN']} "),
            )
            await first.shown("App-level token")
            first.process.send_signal(signal.SIGINT)
            assert await first.process.wait() == 130
        assert "Slack rejects SLACK_BOT_TOKEN (invalid_auth)" in first.screen
        assert json.loads(link(first.screen, "api.slack.com").query["manifest_json"]) == MANIFEST
        saved = BROUGHT.replace("TOKEN=", f"TOKEN={both['SLACK_BOT_TOKEN']}")
        assert (env.read_text(), env.stat().st_mode & 0o777) == (saved, 0o600)

        model.script("It is 179,463.", call("calculate", expression="367 * 489"))
        async with Dialogue(tmp_path, "setup", **addresses) as second:
            await second.answer(
                ("Check or change Slack?", ""),
                ("keeps the last one", ""),
                ("App-level token", both["SLACK_APP_TOKEN"]),
                ("Use Discord?", "y"),
                ("Bot token", both["DISCORD_TOKEN"]),
                ("when the bot has joined", ""),
            )
            await second.shown("Check again?")
            discord.guild.members[discord.world.bot] = roles
            await second.answer(
                ("Check again?", ""),
                ("Number", "3"),
                ("Its address", model.url),
                ("API key", model.key),
                ("Model id", "tiny"),
                ("Number", "1"),
                ("Its address", ""),
                ("keeps the last one", ""),
                ("Model id", "larger"),
                ("Number", "2"),
                ("Active hours", "7pm to 11pm"),
                ("Days", ""),
                ("Whose holidays", ""),
            )
            await second.shown("Then try", "\n")
            assert await second.process.wait() == 0
        assert (model.violations, slack.fake.sockets.connections) == ([], 0)

    assert "compatible:tiny answers, but did not call the tool" in second.screen
    invite = link(second.screen, "discord.com/oauth2").query
    assert (invite["client_id"], int(invite["permissions"])) == (discord.world.bot.id, bits(*BOT_PERMISSIONS))
    tokens = {name: value for name, value in both.items() if name.endswith("_TOKEN")}
    assert not any(one in first.screen + second.screen for one in (*tokens.values(), model.key, "mistyped"))
    assert env.read_text().startswith(saved)
    assert dotenv_values(env) == tokens | {
        "SHOP_KEY": "a b",
        "DISCORD_GUILD_IDS": discord.guild.id,
        "COMPATIBLE_BASE_URL": model.url,
        "COMPATIBLE_API_KEY": model.key,
        "MOIM_MODEL": "compatible:larger",
        "MOIM_HOURS": "19:00-23:00",
        "MOIM_DAYS": "Mon,Tue,Wed,Thu,Fri,Sat,Sun",
        "MOIM_COUNTRY": "none",
    }
    assert [path.name for path in tmp_path.iterdir()] == [".env"]


async def test_the_operators_hours_hold_until_an_admin_sets_others(terminal):
    async def proposed(title):
        return (await asks(terminal, f"{title} Saturday at 10", title=title, when="Saturday at 10"))[1].text.replace(
            "\u202f", " "
        )

    await terminal.restart(MOIM_HOURS="7pm-11pm", MOIM_DAYS="매일", MOIM_COUNTRY="none")
    shown = (await terminal.command("dana", "/moim-admin show")).text
    assert ("19:00-23:00 · default" in shown, "Mon-Fri" in shown) == (True, False)
    assert "10:00 PM" in await proposed("games")
    await terminal.command("dana", "/moim-admin set hours 9-18")
    assert "10:00 AM" in await proposed("brunch")
    await terminal.restart(MOIM_DAYS="")
    assert "Mon-Fri · default" in (await terminal.command("dana", "/moim-admin show")).text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "A=new\n"),
        ("B=1", "B=1\nA=new\n"),
        ("\ufeffB=1\r\n", "\ufeffB=1\r\nA=new\r\n"),
        ("# A=off\n\n\n  export A = old  # why\r\nB=2", "# A=off\n\n\n  export A = new  # why\r\nB=2"),
        ('A=first\nA="two\nlines # of it" # why\n', "A=first\nA=new # why\n"),
        ("A=x#y\nB='\nA=inside\n'\n", "A=new\nB='\nA=inside\n'\n"),
        ("A\n", "A\nA=new\n"),
    ],
)
def test_saving_changes_one_value_and_no_other_byte(tmp_path, monkeypatch, before, after):
    monkeypatch.chdir(tmp_path)
    (kept := tmp_path / "kept-elsewhere").write_bytes(before.encode())
    env_file.PATH.symlink_to(kept)
    env_file.save({"A": "new"})
    assert kept.read_bytes().decode() == after
    env_file.save({"A": (odd := 'it\'s \\ #1 "$x"')})
    assert env_file.values()["A"] == odd


@pytest.mark.parametrize("line", ["A: secret", "xoxb-secret", "set A=secret", "A='secret", "\u200bA=secret"])
def test_a_line_that_is_no_setting_is_named_by_number_and_nothing_is_written(tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    env_file.PATH.write_text(text := f"B=1\n\n{line}\n")
    with pytest.raises(StartupError, match=r"^\.env: line 3 is not NAME=VALUE\. Mend it, or put # before it\.$"):
        env_file.save({"B": "2"})
    assert env_file.PATH.read_text() == text

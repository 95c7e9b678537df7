import asyncio
import os
import re
import socket
import sys
from pathlib import Path

import pytest
from discord.gateway import DiscordWebSocket
from discord.http import Route

from agent.chat.cards import Answer
from agent.chat.events import Place
from agent.errors import PlatformRefusal, StartupError
from bots.discord.errors import PERMISSIONS
from tests.bots.discord.desk import USAGES
from tests.fakes.discord_interactions import COMMAND

ROOT = Path(__file__).parents[3]


async def test_a_rejected_token_is_named_and_not_shown(build):
    stage = await build()
    with pytest.raises(StartupError, match="DISCORD_TOKEN") as raised:
        await stage.start(DISCORD_TOKEN="wrong-secret")
    assert "wrong-secret" not in str(raised.value)


@pytest.mark.parametrize(("setting", "scheme"), [("DISCORD_API_URL", "http"), ("DISCORD_GATEWAY_URL", "ws")])
async def test_an_unreachable_discord_stops_start_up(build, setting, scheme):
    stage = await build()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(StartupError, match=setting):
            await stage.start(**{setting: f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}/api/v10"})


async def test_a_token_that_only_the_gateway_rejects_stops_start_up(build):
    stage = await build()
    stage.fake.gateway.token = "another"
    with pytest.raises(StartupError, match="DISCORD_TOKEN"):
        await stage.start()


async def test_a_token_that_is_reset_later_ends_the_wait(stage):
    await stage.fake.gateway.disconnect(4004)
    with pytest.raises(StartupError, match="DISCORD_TOKEN"):
        await stage.platform.wait()


async def test_stop_ends_the_wait_and_restores_the_addresses(stage):
    waiting = asyncio.create_task(stage.platform.wait())
    await stage.platform.stop()
    await waiting
    assert (Route.BASE, DiscordWebSocket.DEFAULT_GATEWAY.host) == ("https://discord.com/api/v10", "gateway.discord.gg")


@pytest.mark.parametrize(("content", "members"), [(True, False), (False, True)])
async def test_only_the_intents_that_are_on_are_asked_for(build, content, members):
    stage = await (await build(message_content=content, members=members)).start()
    intents = stage.fake.gateway.session.intents
    assert (intents.message_content, intents.members, stage.fake.gateway.identifies) == (content, members, 1)


async def test_start_waits_for_a_server_that_arrives_late(build):
    stage = await build()
    stage.fake.gateway.arrivals.clear()
    starting = asyncio.create_task(stage.start())
    assert not (await asyncio.wait([starting], timeout=0.2))[0]
    stage.fake.gateway.arrivals.set()
    await starting
    assert (await stage.platform.person(stage.team.workspace, stage.team.id("alex"))).name == "Alex Kim"


async def test_a_resumed_connection_replays_what_it_missed_and_a_restart_does_not(stage):
    dropping = asyncio.create_task(stage.fake.gateway.disconnect())
    await asyncio.sleep(0)
    await stage.team.say("alex", "in the gap")
    await dropping
    await stage.team.connected()
    assert [message.text for message in await stage.heard()] == ["in the gap"]
    assert (stage.fake.gateway.identifies, stage.fake.gateway.resumes) == (1, 1)

    await stage.platform.stop()
    await stage.team.say("alex", "while it is down")
    await stage.start()
    assert len(await stage.heard()) == 1


async def test_commands_are_written_only_when_they_change(stage):
    await stage.start()
    assert stage.fake.interactions.command_writes == 1
    stage.desk.usages = USAGES[:2]
    await stage.start()
    assert (stage.fake.interactions.command_writes, list(stage.fake.interactions.commands)) == (2, ["moim", "Meet up"])


async def test_mentions_work_when_the_commands_cannot_be_synced(build):
    stage = await build()
    stage.fake.fail_next(503, method="PUT", path="/commands")
    await stage.start()
    assert (await stage.say("alex", "hello")).text == "hello"


async def test_the_desks_refusal_of_the_servers_stops_start_up(build):
    stage = await build(guilds=("Acme", "Other"))
    with pytest.raises(StartupError, match="DISCORD_GUILD_IDS"):
        await stage.start()


async def test_an_unlisted_server_and_its_people_get_nothing(build):
    stage = await (await build(guilds=("Acme", "Other"))).start(listed=["Acme"])
    team, other = stage.team, stage.team.find_channel("Other/general")
    stage.fake.remove_member(team.guild, team.users["olga"])
    await team.say("alex", "hello", channel="Other/general")
    await team.dm("olga", "hello")
    command = stage.fake.interactions.begin(COMMAND, team.users["alex"], other, team.command_data("/moim help"))
    assert (await stage.heard(), command.response) == ([], None)
    with pytest.raises(PlatformRefusal):
        await stage.platform.post(Place(f"discord:{other.guild.id}", other.id), Answer("hello"), "key")


async def test_a_bot_in_no_server_serves_the_first_that_it_joins_and_not_the_second(build):
    stage = await (await build(guilds=())).start()
    for name in ("First", "Second"):
        stage.team.add_guild(name)
        await stage.say("alex", name, channel=f"{name}/general")
    assert [message.text for message in stage.desk.events] == ["First"]


async def test_a_dm_from_a_member_of_two_servers_names_both(build):
    stage = await (await build(guilds=("Acme", "Other"))).start(listed=["Other", "Acme"])
    team = stage.team
    stage.fake.remove_member(team.guild, team.users["olga"])
    await team.dm("alex", "hello")
    await stage.heard()
    await team.dm("olga", "hello")
    alex, olga = await stage.heard()
    other = f"discord:{team.guilds['Other'].id}"
    assert (alex.place.workspace, alex.homes) == (team.workspace, {team.workspace: "Acme", other: "Other"})
    assert (olga.place.workspace, olga.homes) == (other, {})


def test_the_manual_explains_each_permission_that_the_invitation_asks_for():
    manual = (ROOT / "docs" / "discord.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| ([\w ]+) \|", manual.partition("## Permissions")[2].partition("\n## ")[0], re.MULTILINE)
    assert sorted(rows[1:]) == sorted(PERMISSIONS.values())


async def test_the_stand_in_serves_a_process_that_is_killed_and_started_again(build):
    team = (await build()).team
    for question in ("first", "second"):
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "tests.bots.discord.echo", env=os.environ | team.environment, cwd=ROOT
        )
        try:
            await team.connected()
            assert (await team.command("alex", f"/moim meet {question}")).text == question
        finally:
            process.kill()
            await process.wait()
    assert team.fake.gateway.identifies == 2

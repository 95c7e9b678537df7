import asyncio
import logging

import pytest

from agent.chat.cards import Answer
from agent.errors import StartupError, Temporary
from bots.slack import connection


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"bot_token": "xoxb-wrong"}, ["SLACK_BOT_TOKEN"]),
        ({"app_token": "xapp-wrong"}, ["SLACK_APP_TOKEN"]),
        ({"bot_token": "xoxb-wrong", "app_token": "xapp-wrong"}, ["SLACK_APP_TOKEN", "SLACK_BOT_TOKEN"]),
        ({"bot_token": "xapp-swapped", "app_token": "xoxb-swapped"}, ["SLACK_APP_TOKEN", "SLACK_BOT_TOKEN"]),
        ({"bot_token": "xoxb-cut\nin-two"}, ["SLACK_BOT_TOKEN"]),
    ],
)
async def test_a_bad_token_is_named_and_never_shown(start, caplog, settings, named):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(StartupError) as raised:
        await start(**settings)
    assert sorted(problem.split()[0] for problem in raised.value.problems) == named
    assert not any(token in f"{raised.value}{caplog.text}" for token in settings.values())


async def test_an_app_token_without_its_scope_is_named(start, fake):
    fake.refusing["apps.connections.open"] = "missing_scope"
    with pytest.raises(StartupError, match=r"SLACK_APP_TOKEN.*connections:write"):
        await start()


async def test_an_outage_or_a_wrong_address_stops_start_up(start, fake):
    fake.fail_next("auth.test", status=503)
    with pytest.raises(StartupError, match="cannot be reached"):
        await start()
    with pytest.raises(StartupError, match="SLACK_API_URL"):
        await start(api_url=f"{fake.url}/elsewhere/")


async def test_a_socket_that_will_not_open_stops_start_up(start, fake, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.05)
    fake.sockets.refusing = True
    with pytest.raises(StartupError, match="cannot be reached"):
        await start()


async def test_a_revoked_token_ends_the_connection_and_keeps_the_message(slack, fake, general):
    fake.bot_token = "xoxb-another"
    with pytest.raises(Temporary):
        await slack.post(general, Answer("hello"), "key")
    with pytest.raises(StartupError, match="SLACK_BOT_TOKEN"):
        await asyncio.wait_for(slack.wait(), 5)


async def test_wait_returns_after_stop(slack):
    await slack.stop()
    assert await asyncio.wait_for(slack.wait(), 5) is None


@pytest.mark.parametrize("how", ["ask_to_reconnect", "close"])
async def test_events_flow_again_after_slack_ends_a_connection(slack, team, fake, desk, how):
    await team.connected()
    await getattr(fake.sockets, how)()
    await fake.until(lambda: fake.sockets.connections == 2)
    await team.dm("alex", "still there?")
    assert [message.text for message in desk.events] == ["still there?"]


async def test_a_socket_url_that_fails_is_given_up_for_a_new_one(start, team, fake, desk, monkeypatch):
    monkeypatch.setattr(connection, "PING_SECONDS", 0.1)
    await start()
    await team.connected()
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.2)
    fake.sockets.refusing = True
    await fake.sockets.ask_to_reconnect()
    await fake.until(lambda: len(fake.called("apps.connections.open")) > 2)
    fake.sockets.refusing = False
    await team.dm("alex", "still there?")
    assert desk.events[-1].text == "still there?"


async def test_no_new_socket_is_asked_for_sooner_than_slack_allows(start, team, fake, monkeypatch):
    monkeypatch.setattr(connection, "PING_SECONDS", 0.1)
    await start()
    await team.connected()
    fake.fail_next("apps.connections.open", retry_after=60, times=100)
    before = len(fake.called("apps.connections.open"))
    await fake.sockets.close()
    await fake.until(lambda: len(fake.called("apps.connections.open")) > before)
    await asyncio.sleep(0.5)
    assert len(fake.called("apps.connections.open")) == before + 1


async def test_an_event_is_acknowledged_only_once_it_is_stored(slack, fake, desk):
    desk.open.clear()
    _, [envelope] = fake.say("UALEX", "CGENERAL", "hello")
    await fake.emit({"type": "reaction_added", "user": "UALEX"}).wait()  # sent later, and needs no storing
    assert desk.events
    assert not envelope.acked
    desk.open.set()
    await envelope.wait()


async def test_an_event_that_could_not_be_stored_comes_to_the_next_process(start, fake, desk):
    first = await start()
    desk.reply = OSError("disk full")
    _, [envelope] = fake.say("UALEX", "CGENERAL", "hello")
    await fake.emit({"type": "reaction_added", "user": "UALEX"}).wait()
    fake.sockets.redeliver()
    await fake.emit({"type": "reaction_added", "user": "UALEX"}).wait()
    await first.stop()
    assert not envelope.acked
    desk.reply = None
    await start()
    await envelope.wait()
    assert [message.text for message in desk.events] == ["hello"] * 3


async def test_debug_logs_hold_no_token_and_no_message(start, team, fake, general, caplog):
    caplog.set_level(logging.DEBUG)
    slack = await start()
    await team.say("alex", "private words")
    await slack.post(general, Answer("private words"), "key")
    assert not any(secret in caplog.text for secret in (fake.bot_token, fake.app_token, "private words"))

import asyncio
from dataclasses import replace

import pytest

from agent.chat.events import Person
from agent.chat.platform import ADMINS
from agent.errors import PlatformRefusal, Temporary
from bots.slack import directory
from bots.slack.recent import Recent

WORKSPACE = "slack:T0MOIM"


def ids(people):
    return [person.id for person in people]


async def test_a_person_is_remembered_unless_wanted_fresh(slack, team, fake):
    dana = Person("UDANA", "Dana Ortiz", ("dana",), "dana@example.com", "America/New_York", "en-US", is_admin=True)
    assert await slack.person(WORKSPACE, "UDANA") == dana
    team.set_admin("dana", False)
    assert await slack.person(WORKSPACE, "UDANA") == dana
    assert await slack.person(WORKSPACE, "UDANA", fresh=True) == replace(dana, is_admin=False)
    fake.users["UDANA"]["deleted"] = True
    assert await slack.person(WORKSPACE, "UDANA", fresh=True) is None
    assert await slack.person(WORKSPACE, "UDANA") is None
    assert await slack.person(WORKSPACE, "UNOBODY") is None


@pytest.mark.parametrize(
    ("fields", "standing", "is_admin"),
    [
        ({"is_owner": True}, "member", True),
        ({"is_ultra_restricted": True}, "guest", False),
        ({"is_bot": True}, "bot", False),
        ({"team_id": "TOTHER", "is_admin": True}, "outsider", False),
        ({"team_id": None}, "outsider", False),
        ({"is_stranger": True}, "outsider", False),
        ({"team_id": "TOTHER", "enterprise_user": {"teams": ["TOTHER", "T0MOIM"]}}, "member", False),
    ],
)
async def test_standing(slack, fake, fields, standing, is_admin):
    person = await slack.person(WORKSPACE, fake.add_user("UNEW", "New", **fields))
    assert (person.standing, person.is_admin) == (standing, is_admin)


async def test_an_unconfirmed_address_does_not_count(slack, fake):
    fake.users["UALEX"]["is_email_confirmed"] = False
    assert (await slack.person(WORKSPACE, "UALEX")).email == ""


async def test_searches_share_one_reading_of_the_list(slack, fake):
    queries = ("SAM", "minjipark", "서 준", "jonas@example.com", "nobody", " ")
    found = await asyncio.gather(*(slack.search(WORKSPACE, query) for query in queries))
    assert [*map(ids, found)] == [["USAMLEE", "USAMCHO"], ["UMINJI"], ["USEOJUN"], ["UJONAS"], [], []]
    assert len(fake.called("users.list")) == 1


async def test_a_miss_reads_the_list_again_only_when_it_is_old(slack, fake, monkeypatch):
    await slack.search(WORKSPACE, "alex")
    fake.add_user("UNEW", "Newcomer")
    assert await slack.search(WORKSPACE, "newcomer") == []
    monkeypatch.setattr(directory, "ROSTER_MISS_SECONDS", 0)
    assert ids(await slack.search(WORKSPACE, "newcomer")) == ["UNEW"]


async def test_a_hit_in_an_old_list_does_not_wait_for_the_next(slack, fake, monkeypatch):
    await slack.search(WORKSPACE, "alex")
    monkeypatch.setattr(directory, "ROSTER_SECONDS", 0)
    fake.fail_next("users.list")
    assert ids(await slack.search(WORKSPACE, "alex")) == ["UALEX"]
    await fake.until(lambda: len(fake.called("users.list")) == 2)


async def test_a_large_list_goes_on_after_a_rate_limit(slack, fake):
    for number in range(20_000):
        fake.add_user(f"U{number}", f"Person {number:05}")
    fake.fail_next("users.list", after=15)
    with pytest.raises(Temporary):
        await slack.search(WORKSPACE, "person 19999")
    assert ids(await slack.search(WORKSPACE, "person 19999")) == ["U19999"]
    assert len(await slack.search(WORKSPACE, "person")) == 20_000
    assert len(fake.called("users.list")) == 21 + 1


async def test_nobody_waits_for_a_large_list_to_be_read_again(slack, team, fake, monkeypatch):
    monkeypatch.setattr(directory, "LARGE_ROSTER", 5)
    await slack.search(WORKSPACE, "alex")
    monkeypatch.setattr(directory, "ROSTER_SECONDS", 0)
    fake.refusing["users.list"] = "fatal_error"
    team.set_admin("dana", False)
    assert await slack.search(WORKSPACE, "nobody") == await slack.members(WORKSPACE, ADMINS) == []
    await fake.until(lambda: len(fake.called("users.list")) > 1)


async def test_members(slack, fake):
    assert ids(await slack.members(WORKSPACE, "SDESIGN")) == ["UMINJI", "UJONAS"]
    assert await slack.members(WORKSPACE, "SGONE") == []
    fake.groups["SALL"] = [fake.add_user(f"U{number}", "Someone") for number in range(200)]
    assert ids(await slack.members(WORKSPACE, "SALL")) == fake.groups["SALL"]
    assert ids(await slack.members(WORKSPACE, ADMINS)) == ["UDANA"]
    assert len(fake.called("users.info")) == 2


async def test_a_lost_right_is_seen_at_once(slack, team):
    team.set_admin("minji", True)
    assert await slack.groups_of(WORKSPACE, "UMINJI", ["SDESIGN", "SGONE", ADMINS]) == {"SDESIGN", ADMINS}
    team.set_admin("minji", False)
    team.leave_group("minji", "design")
    assert not await slack.groups_of(WORKSPACE, "UMINJI", ["SDESIGN", ADMINS])


async def test_an_audience_is_a_channels_members(slack, team, fake, general):
    fake.page_size = 1
    among = ["UDANA", "UMINJI"]
    assert await slack.audience(replace(general, channel="CLEADS"), among) == {"UDANA"}
    assert len(fake.called("conversations.members")) == 1  # a few people are asked after, one by one
    assert await slack.audience(general.aside("UMINJI"), among) == {"UMINJI"}
    team.add_channel("open", ["minji"], with_moim=False)
    assert await slack.audience(replace(general, channel="COPEN"), among) == {"UMINJI"}
    team.add_channel("secret", ["minji"], private=True, with_moim=False)
    with pytest.raises(PlatformRefusal):
        await slack.audience(replace(general, channel="CSECRET"), among)


@pytest.mark.parametrize(("seconds", "remembered"), [(60, "value"), (0, None)])
def test_what_is_remembered_expires(seconds, remembered):
    recent = Recent(seconds)
    recent.put("key", "value")
    assert recent.get("key") == remembered

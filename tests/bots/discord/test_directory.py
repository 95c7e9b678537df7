import pytest

from agent.chat.events import Person, Place
from agent.chat.platform import ADMINS
from bots.discord import directory


async def found(stage, query):
    return {person.name for person in await stage.platform.search(stage.team.workspace, query)}


async def members(stage, group):
    return {person.name for person in await stage.platform.members(stage.team.workspace, group)}


async def test_a_person_goes_by_their_nickname_and_keeps_their_other_names(either):
    team = either.team
    team.guild.nicks[team.users["minji"]] = "민지"
    person = await either.platform.person(team.workspace, team.id("minji"))
    assert person == Person(team.id("minji"), "민지", ("minji", "Minji Park"))
    assert (await either.platform.person(team.workspace, team.id("robo"))).standing == "bot"


@pytest.mark.parametrize("typed", ["minji", "123", "9" * 30])
async def test_a_made_up_id_is_nobody(stage, typed):
    assert await stage.platform.person(stage.team.workspace, typed) is None


async def test_fresh_answers_follow_every_change(either):
    team, platform = either.team, either.platform
    minji, design = (team.workspace, team.id("minji")), team.id("design")
    await either.say("minji", "hello")
    assert not (await platform.person(*minji)).is_admin
    assert await platform.groups_of(*minji, [design, team.id("managers")]) == {design}
    team.set_admin("minji", True)
    team.leave_group("minji", "design")
    assert (await platform.person(*minji, fresh=True)).is_admin
    assert await platform.groups_of(*minji, [design]) == set()
    either.fake.remove_member(team.guild, team.users["minji"])
    assert await platform.person(*minji, fresh=True) is None


async def test_the_owner_is_an_admin_until_the_server_changes_hands(either):
    assert await members(either, ADMINS) == {"Dana Ortiz"}
    either.team.set_admin("dana", False)
    await either.heard()
    assert not (await either.platform.person(either.team.workspace, either.team.id("dana"), fresh=True)).is_admin


async def test_the_start_of_a_name_finds_people_who_never_spoke(either):
    assert await found(either, "@sam") == {"Sam Lee", "Sam Cho"}
    assert await found(either, " ") == await found(either, "minji@example.com") == set()


async def test_with_the_members_intent_any_part_of_a_name_and_any_role_will_do(stage):
    assert await found(stage, "서준") == {"이서준"}
    assert await members(stage, stage.team.id("design")) == {"Minji Park", "Jonas Weber"}
    team = stage.team
    team.guild.nicks[team.users["minji"]] = "서준맘"
    team.set_admin("minji", True)
    stage.fake.remove_member(team.guild, team.users["seojun"])
    await stage.heard()
    assert (await found(stage, "서준"), await members(stage, ADMINS)) == ({"서준맘"}, {"서준맘", "Dana Ortiz"})


async def test_without_it_those_who_were_seen_are_found_while_they_still_fit(bare, monkeypatch):
    team = bare.team
    assert await found(bare, "서준") == set()
    await bare.say("seojun", f"ask {team.mention('minji')}")
    assert await found(bare, "서준") == {"이서준"}
    assert await members(bare, team.id("design")) == {"Minji Park"}

    monkeypatch.setattr(directory, "RECENT_SECONDS", 0)
    team.leave_group("minji", "design")
    bare.fake.remove_member(team.guild, team.users["seojun"])
    assert await found(bare, "서준") == await members(bare, team.id("design")) == set()


async def test_the_audience_follows_channel_permissions_and_private_threads(either):
    team = either.team
    alex, minji, dana = people = [team.id(handle) for handle in ("alex", "minji", "dana")]
    general, leads = team.find_channel("general"), team.find_channel("leads")
    private = either.fake.start_thread(general, "Pay", only={team.users["minji"], team.world.bot})
    unstarted = (await either.say("alex", "hello", channel="leads")).place
    for place, reached in (
        (Place(team.workspace, general.id), {alex, minji, dana}),
        (Place(team.workspace, leads.id), {alex, dana}),
        (unstarted, {alex, dana}),
        (Place(team.workspace, general.id, private.id), {minji}),
        (unstarted.aside(alex), {alex}),
    ):
        assert await either.platform.audience(place, [*people, "123"]) == reached

"""First contact: the welcome when Moim joins, and `/moim help`. Neither suggests what would then be refused."""

from collections.abc import Iterator
from dataclasses import replace

from agent.actions.proposing import label_of
from agent.chat.cards import Button, Card, Field, Line
from agent.chat.events import Arrival, Person
from agent.chat.outbox import Post, send
from agent.chat.words import catalogue
from agent.clock import DAY
from agent.commands.command import ADMIN_ROOT, EVERYONE_ROOT, Command, Run, run_button
from agent.commands.meet import may_meet
from agent.loop.asking import Agent
from agent.meetings import wording
from agent.policy.roles import ADMIN, EVERYONE, MEMBER
from agent.policy.settings import contact_lines
from agent.policy.speaker import Speaker, records_of, words_for
from storage import workspaces
from storage.database import Tx

NEWS_FOR = 7 * DAY  # a bot is often invited before it is first started

_EXAMPLES_SHOWN = 5
_TOOLS_SHOWN = 8


async def welcome(agent: Agent, arrival: Arrival) -> None:
    place = arrival.place
    if place.is_private or arrival.at < agent.services.clock.now() - NEWS_FOR:
        return
    inviter = await agent.services.person(place, arrival.inviter) if arrival.inviter else None

    def greet(tx: Tx) -> None:
        records, scope = records_of(tx, place, arrival.inviter), "" if arrival.is_whole_workspace else place.channel
        if records.settings["answer"] == "off" or not workspaces.first_time(tx, place.workspace, scope, "welcomed"):
            return
        say = words_for(records, locale=inviter.locale if inviter else arrival.locale)
        anyone = Speaker(
            Person("", ""), place, frozenset((EVERYONE, MEMBER)), records.preferences, records.settings, say
        )
        say = anyone.say_aloud
        send(tx, Post(place, f"welcome:{place.key}", introduction(agent, replace(anyone, say=say)), say.language))

    await agent.services.db.run(greet)


def introduction(agent: Agent, speaker: Speaker) -> Card:
    say, examples = speaker.say, _examples(agent, speaker)
    how = say("help.try_mention", example=examples[0]) if examples else say("help.try_command")
    buttons = (*_meet_button(agent, speaker), run_button(EVERYONE_ROOT, "help", say("help.title")))
    return Card(lines=((say("help.hello"),), (how,), (say("help.promise"),)), buttons=buttons)


async def _help(run: Run) -> Card:
    say, speaker = run.say, run.speaker
    fields = []
    if examples := _examples(run.agent, speaker):
        fields.append(Field(say("help.mention"), ("\n".join(examples[:_EXAMPLES_SHOWN]),)))
    if own := [label_of(name) for name in _usable(run.agent, speaker) if f"example.{name}" not in catalogue("en")]:
        fields.append(Field(say("help.own_tools"), (wording.some(own, _TOOLS_SHOWN),)))
    usable = (one for one in run.commands if one.root != ADMIN_ROOT and one is not HELP and one.is_for(run))
    commands = [f"/{one.root} {one.name} · {say(f'command.{one.name}')}" for one in usable]
    buttons = [
        *_meet_button(run.agent, speaker),
        run_button(EVERYONE_ROOT, "agenda", say("agenda.title")),
        run_button(EVERYONE_ROOT, "me", say("me.title")),
    ]
    if ADMIN in speaker.roles:
        commands.append(f"/{ADMIN_ROOT} · {say('help.admin')}")
        buttons.append(run_button(ADMIN_ROOT, "menu", say("admin.menu")))
    fields.append(Field(say("help.commands"), ("\n".join(commands),)))
    lines = (*_limits(run), *contact_lines(speaker.settings, say))
    return Card(say("help.title"), tuple(fields), lines, buttons=tuple(buttons), footer=say("help.promise"))


def _limits(run: Run) -> Iterator[Line]:
    if run.speaker.is_switched_off:
        yield (run.say("turn.not_here"),)
    elif not run.agent.models:
        yield (run.say("help.no_model"),)


def _usable(agent: Agent, speaker: Speaker) -> list[str]:
    """The tools that a message from this person could reach here."""
    settings = speaker.settings
    if not agent.models or speaker.is_switched_off:
        return []
    return [name for name, tool in agent.tools.items() if tool.allows(speaker) and settings["source"] in ("off", name)]


def _examples(agent: Agent, speaker: Speaker) -> list[str]:
    """In the order of the translations, which put the most useful first."""
    usable = {f"example.{name}" for name in _usable(agent, speaker)}
    return [speaker.say(key) for key in catalogue("en") if key in usable]


def _meet_button(agent: Agent, speaker: Speaker) -> list[Button]:
    button = run_button(EVERYONE_ROOT, "meet", speaker.say("on_message.meet"))
    return [replace(button, style="primary")] if may_meet(agent, speaker) else []


HELP = Command(EVERYONE_ROOT, "help", _help)

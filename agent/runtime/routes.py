"""Who handles each kind of work, and what becomes of an item that keeps failing."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from agent.actions import lifecycle
from agent.actions.committing import Committer, abandon
from agent.calendars.connected import refreshing
from agent.chat.outbox import POSTS
from agent.chat.queues import Claim, Item, Topic, new_reference
from agent.clock import DAY
from agent.loop import erasing, leftovers, listening, result_cards, signs, stopping
from agent.loop.asking import Agent
from agent.loop.turn import HANDOVERS
from agent.meetings import effects, noticing, nudges, polling, publishing, reminders
from agent.runtime import delivery, housekeeping
from agent.runtime.workers import MOST_DEATHS, Route
from storage import work
from storage.database import Tx

TURN_ATTEMPTS = 4


def routes(agent: Agent) -> list[Route[Any]]:
    services, tools = agent.services, agent.tools
    return [
        Route(listening.MESSAGES, partial(listening.on_message, agent), TURN_ATTEMPTS, listening.apologise),
        Route(lifecycle.NEWS, partial(listening.on_news, agent), TURN_ATTEMPTS, leftovers.after_news),
        Route(HANDOVERS, partial(listening.on_handover, agent), TURN_ATTEMPTS, listening.apologise),
        Route(erasing.RESETS, partial(erasing.on_reset, services), TURN_ATTEMPTS),
        _never_dropped(erasing.ERASURES, partial(erasing.on_erasure, services)),
        _never_dropped(erasing.RELEASES, partial(erasing.on_release, services)),
        Route(POSTS, partial(delivery.deliver, services)),
        Route(signs.REMOVALS, partial(signs.on_removal, services), TURN_ATTEMPTS),
        Route(stopping.WISHES, partial(stopping.on_old_wish, services)),
        Route(result_cards.REFRESHES, partial(result_cards.on_refresh, agent), TURN_ATTEMPTS),
        Route(lifecycle.COMMITS, Committer(services, tools).commit, give_up=abandon),
        Route(lifecycle.EXPIRIES, partial(lifecycle.expire, services)),
        Route(publishing.PUBLICATIONS, partial(publishing.publish, services), 2 * effects.ROUNDS),
        Route(publishing.RELISTINGS, partial(publishing.relist, services)),
        Route(nudges.PENDING, partial(nudges.deliver, services)),
        Route(polling.NUDGES, partial(polling.nudge, services)),
        Route(polling.CLOSINGS, partial(polling.close, services, tools)),
        # Each of these queues its own next round, so one that is given up has to as well.
        Route(reminders.WATCHES, partial(noticing.watch, services), give_up=reminders.skip),
        Route(refreshing.REFRESHES, partial(refreshing.on_refresh, services), give_up=refreshing.schedule_next),
        Route(
            housekeeping.ROUNDS,
            partial(housekeeping.keep_house, services),
            give_up=lambda tx, _: housekeeping.schedule(tx),
        ),
    ]


def _never_dropped(topic: Topic[Item], handle: Callable[[Claim[Item]], Awaitable[None]]) -> Route[Item]:
    """An item that keeps failing leaves its lane, so that the conversation goes on, and is tried again each day."""

    def put_off(tx: Tx, item: Item) -> None:
        work.add(tx, "", "jobs", new_reference(), topic.kind, topic.write(item), tx.now + DAY)

    return Route(topic, handle, MOST_DEATHS, put_off)

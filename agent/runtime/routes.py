"""Who handles each kind of work."""

from functools import partial
from typing import Any

from agent.actions import lifecycle
from agent.chat.outbox import POSTS
from agent.loop import erasing, leftovers, listening, result_cards, signs, stopping
from agent.loop.asking import Agent
from agent.loop.turn import HANDOVERS
from agent.runtime import delivery, jobs
from agent.runtime.workers import Route

TURN_ATTEMPTS = 4


def routes(agent: Agent) -> list[Route[Any]]:
    services = agent.services
    return [
        Route(listening.MESSAGES, partial(listening.on_message, agent), TURN_ATTEMPTS, listening.apologise),
        Route(lifecycle.NEWS, partial(listening.on_news, agent), TURN_ATTEMPTS, leftovers.after_news),
        Route(HANDOVERS, partial(listening.on_handover, agent), TURN_ATTEMPTS, listening.apologise),
        Route(erasing.ERASURES, partial(erasing.on_erasure, services)),
        Route(erasing.RELEASES, partial(erasing.on_release, services)),
        Route(erasing.RESETS, partial(erasing.on_reset, services)),
        Route(POSTS, partial(delivery.deliver, services)),
        Route(signs.REMOVALS, partial(signs.on_removal, services), TURN_ATTEMPTS),
        Route(stopping.WISHES, partial(stopping.on_old_wish, services)),
        Route(result_cards.REFRESHES, partial(result_cards.on_refresh, agent), TURN_ATTEMPTS),
        *jobs.routes(services, agent.tools),
    ]

"""Puts Moim together. An SDK is imported only when its platform or provider is configured."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pkgutil import resolve_name

from agent.chat.platform import Platform
from agent.chat.rates import Limiter
from agent.chat.services import Services
from agent.clock import Clock
from agent.errors import StartupError
from agent.loop.asking import Agent
from agent.models.protocol import Model, Tokens
from agent.policy.settings import store_defaults
from agent.runtime import housekeeping
from agent.runtime.desk import FrontDesk
from agent.runtime.routes import routes
from agent.runtime.workers import Workers
from agent.toolkit.builtin import builtin_tools
from agent.toolkit.loading import toolbox
from agent.toolkit.weather import OpenMeteo
from bots.cli.database import opened
from bots.cli.office import office_for, require_extra
from bots.cli.providers import PROVIDERS
from bots.cli.settings import Settings
from storage.database import Location

STOP_GRACE = 3.0


@dataclass(frozen=True, slots=True)
class Moim:
    agent: Agent
    desk: FrontDesk
    workers: Workers


def platforms_for(settings: Settings) -> list[Platform]:
    platforms: list[Platform] = []
    if settings.slack_bot_token:
        from bots.slack.platform import Slack

        platforms.append(Slack(settings.slack_bot_token, settings.slack_app_token, settings.slack_address))
    if settings.discord_token:
        from bots.discord.platform import Discord

        platforms.append(Discord(settings.discord_token, settings.guild_ids, *settings.discord_addresses))
    return platforms


def model_for(settings: Settings, provider: str, model_id: str) -> Model:
    if extra := PROVIDERS[provider].extra:
        require_extra(extra, extra, f"{provider}:{model_id}")
    make: Callable[[str, str, str], Model] = resolve_name(PROVIDERS[provider].maker)
    return make(model_id, settings[f"{provider}_api_key"], settings[f"{provider}_base_url"])


@asynccontextmanager
async def running(
    settings: Settings,
    platforms: Sequence[Platform],
    clock: Clock,
    stop_grace: float = STOP_GRACE,
    documents: Location | None = None,  # the database that holds them, if not its own
) -> AsyncIterator[Moim]:
    async with AsyncExitStack() as stack:
        db = stack.enter_context(opened(settings.database, clock))
        await db.run(store_defaults, settings.team_defaults)
        services = office_for(
            settings, Services(db, clock, Limiter(clock), {platform.name: platform for platform in platforms})
        )
        stack.push_async_callback(services.close)
        weather = OpenMeteo(settings.open_meteo_api_key, settings.open_meteo_url, settings.open_meteo_geocoding_url)
        tools = toolbox(builtin_tools(services, weather), settings.tools)
        await stack.enter_async_context(tools.connected(documents or settings.database))

        def connect(named: tuple[str, str]) -> Model:
            model = model_for(settings, *named)
            stack.push_async_callback(model.close)
            model.price(Tokens())  # loads the price list, which would otherwise hold up the first turn's transaction
            return model

        models = {model.name: model for model in map(connect, settings.models)}
        summariser = connect(settings.summary_model) if settings.summary_model else None
        agent = Agent(services, tools, models, summariser, int(settings.moim_history_tokens))
        moim = Moim(agent, FrontDesk(agent), Workers(services, routes(agent)))

        problems: list[str] = []
        for platform in platforms:
            stack.push_async_callback(platform.stop)
            try:
                await platform.start(moim.desk)
            except StartupError as error:
                problems += error.problems
        if problems:
            raise StartupError(*problems)
        if settings.http:
            from bots.web.server import serving

            await stack.enter_async_context(serving(services, *settings.http))
        await db.run(housekeeping.schedule)
        await moim.workers.start()
        stack.push_async_callback(moim.workers.stop, stop_grace)
        yield moim

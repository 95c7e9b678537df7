"""Setting the Slack app up, and checking it. No socket is opened, since it would take events from a running server."""

import json
from collections.abc import Awaitable, Callable
from importlib.resources import files
from urllib.parse import quote

from agent.errors import Temporary
from agent.findings import Finding, failure, ok
from bots.slack.api import TOKENS, Api, Refused

MANIFEST = json.loads(files("bots.slack").joinpath("manifest.json").read_bytes())


def creation_link() -> str:
    manifest = json.dumps(MANIFEST, ensure_ascii=False, separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(manifest, safe='')}"


async def check_bot_token(token: str, api_url: str | None) -> list[Finding]:
    return await _trying("SLACK_BOT_TOKEN", Api(token, api_url), _identity_and_scopes)


async def check_app_token(token: str, api_url: str | None) -> list[Finding]:
    async def allows_a_socket(api: Api) -> list[Finding]:
        await api.apps_connections_open(app_token=token)
        return [ok("The app-level token may connect in Socket Mode.")]

    return await _trying("SLACK_APP_TOKEN", Api(token, api_url), allows_a_socket)


async def _identity_and_scopes(api: Api) -> list[Finding]:
    identity = await api.auth_test()
    signed_in = ok(f"The bot token is that of @{identity['user']} in {identity['team']}.")
    if (granted := identity.headers.get("x-oauth-scopes")) is None:
        return [signed_in, failure("The answer lists no scopes.", "Let your proxy pass the X-OAuth-Scopes header on.")]
    needed = MANIFEST["oauth_config"]["scopes"]["bot"]
    if missing := sorted({*needed} - {scope.strip() for scope in granted.split(",")}):
        fix = "Add them under OAuth & Permissions → Bot Token Scopes, and choose Reinstall to Workspace."
        return [signed_in, failure(f"Scopes are missing: {', '.join(missing)}.", fix)]
    return [signed_in, ok(f"It has all {len(needed)} scopes.")]


async def _trying(variable: str, api: Api, check: Callable[[Api], Awaitable[list[Finding]]]) -> list[Finding]:
    api.open()
    try:
        return await check(api)
    except (Temporary, Refused) as error:
        code = error.code if isinstance(error, Refused) else next(iter(api.rejections.values()), "")
        if not code or code.startswith("HTTP "):
            return [
                failure(f"Slack cannot be reached ({error}).", "Check the network, and SLACK_API_URL if it is set.")
            ]
        return [failure(f"Slack rejects {variable} ({code}).", f"Use {TOKENS[variable][1]} in the app's settings.")]
    finally:
        await api.close()

"""The manifest asks for all that the code uses, and for nothing else."""

import ast
from pathlib import Path

from slack_sdk.web.async_client import AsyncWebClient

from agent.commands.registry import COMMANDS
from tests.fakes.slack import SCOPES
from tests.fakes.slack_workspace import EVENTS, MANIFEST

ROOT = Path(__file__).parents[3]
NODES = [node for path in (ROOT / "bots/slack").glob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
TEXTS = {node.value for node in NODES if isinstance(node, ast.Constant) and isinstance(node.value, str)}
ATTRIBUTES = {node.attr for node in NODES if isinstance(node, ast.Attribute)}
FEATURES = MANIFEST["features"]

# Slack's own rules. The stand-in's table has the methods that need one scope wherever they are used.
KINDS = ("channels", "groups", "im", "mpim")
HISTORY = {f"{kind}:history" for kind in KINDS}
READ = {"channels:read", "groups:read", "mpim:read"}  # Moim never has to ask what a DM is, or who is in it
FURTHER_SCOPES = {
    "conversations.history": HISTORY,
    "conversations.replies": HISTORY,
    "conversations.info": READ,
    "conversations.members": READ,
    "chat.postMessage": {"chat:write.public"},  # where Moim has not joined
}
SUBSCRIPTIONS = {  # by the type that an event arrives with: what to subscribe to, and the scope that this needs
    "message": {f"message.{kind}": f"{kind}:history" for kind in KINDS},
    "app_mention": {"app_mention": "app_mentions:read"},
    "member_joined_channel": {"member_joined_channel": "channels:read"},
    "member_left_channel": {"member_left_channel": "channels:read"},
    "reaction_added": {"reaction_added": "reactions:read"},
    "file_shared": {"file_shared": "files:read"},
    "team_join": {"team_join": "users:read"},
    "user_change": {"user_change": "users:read"},
    "app_home_opened": {"app_home_opened": None},
    "app_uninstalled": {"app_uninstalled": None},
    "tokens_revoked": {"tokens_revoked": None},
}


def called():
    """By the SDK's name for it, or by its own."""
    known = {name for name in vars(AsyncWebClient) if "_" in name.strip("_") and not name.startswith("_")}
    methods = {name.replace("_", ".") for name in known if name in ATTRIBUTES or name.replace("_", ".") in TEXTS}
    if "files.upload.v2" in methods:
        methods ^= {"files.upload.v2", "files.getUploadURLExternal", "files.completeUploadExternal"}
    return methods


def heard():
    return {event: scope for kind in SUBSCRIPTIONS.keys() & TEXTS for event, scope in SUBSCRIPTIONS[kind].items()}


def test_its_scopes_are_exactly_those_that_the_code_needs():
    assert called() == SCOPES.keys()
    needed = {scope for method in called() for scope in (SCOPES[method], *FURTHER_SCOPES.get(method, ()))}
    needed |= {*heard().values(), "commands", "users:read.email" if "email" in TEXTS else None}
    assert sorted(MANIFEST["oauth_config"]["scopes"]["bot"]) == sorted(needed - {None})


def test_its_events_and_surfaces_are_exactly_those_that_the_code_handles():
    assert sorted(EVENTS) == sorted(heard())
    assert FEATURES["app_home"]["home_tab_enabled"] == ("views.publish" in called())
    assert MANIFEST["settings"]["socket_mode_enabled"]
    assert MANIFEST["settings"]["interactivity"]["is_enabled"]


def test_its_commands_are_those_that_are_declared():
    listed = {one["command"]: one for one in FEATURES["slash_commands"]}
    assert listed.keys() == {f"/{command.root}" for command in COMMANDS}
    for root, one in listed.items():
        assert {*one["usage_hint"].split(" | ")} <= {command.name for command in COMMANDS if f"/{command.root}" == root}
        assert one["should_escape"]  # or people and channels would arrive as names, without their ids
    usages = [command.usage for command in COMMANDS]
    on_messages = {(f"{one.root} {one.name}", one.on_message["en"], "message") for one in usages if one.on_message}
    assert {(one["callback_id"], one["name"], one["type"]) for one in FEATURES["shortcuts"]} == on_messages


def test_the_manual_explains_each_scope():
    table = (ROOT / "docs/slack.md").read_text().partition("## Scopes")[2].partition("\n## ")[0]
    assert [scope for scope in MANIFEST["oauth_config"]["scopes"]["bot"] if f"`{scope}`" not in table] == []

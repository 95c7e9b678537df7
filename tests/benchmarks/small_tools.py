"""Ten tools as small as those that the peers carry. The benchmark's `moim` process loads this file."""

from bots.slack import platform
from moim import tool

# At Slack's own one post a second, a thread of 1,000 turns would take a quarter of an hour.
platform.POST_BURST, platform.PER_MINUTE["chat.update"] = 10_000, 10_000


@tool(access="read")
async def multiply(a: float, b: float) -> float:
    """Multiply two numbers."""
    return a * b


@tool(access="write")
async def add_note(title: str, text: str) -> str:
    """Save a note for the team."""
    return "saved"


def _search(name):
    async def look_up(query: str) -> str:
        return "nothing"

    look_up.__name__, look_up.__doc__ = f"search_{name}", f"Search the team's {name}."
    return tool(access="read")(look_up)


notes, wiki, tickets, files, people, rooms, links, chat = map(
    _search, "notes wiki tickets files people rooms links chat".split()
)

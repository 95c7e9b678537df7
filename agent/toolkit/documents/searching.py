"""`search_docs`, and a tool like it for each collection that has another audience.

A tool of its own gives a collection what any restricted tool has: who is offered it, the move to a DM, and the
withholding of its results from later speakers.
"""

import asyncio
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Annotated, Any

import structlog
from pydantic import Field

from agent.chat.cards import Card
from agent.chat.text import shortened
from agent.chat.words import HANGUL
from agent.policy.roles import EVERYONE, MEMBER
from agent.toolkit.documents import terms
from agent.tools.contract import Context, Tool, WithCard, is_restricted
from agent.tools.declare import tool
from storage import documents, documents_search
from storage.database import CannotOpen, Tx
from storage.documents import Collection
from storage.documents_reader import Reader

SEARCH = "search_docs"
HITS = 4
QUERY_CHARACTERS = 500
LOOKS_EVERY = 3.0  # seconds, for what `moim docs` has changed from another process

_MOST_TERMS = 32
_MOST_COMMON_TERMS = 3
_WORST_SHARE = 0.4  # of the best score. What falls below it only distracts
_TOPICS_LIMIT = 400
_STEM = 5  # letters

_ASKS_FOR_HELP = re.compile(
    r"[?？]|(?:^|[,.] )(?:how|what|when|where|who|can|do|does|is|are|am)\b"
    r"|어떡|어떻게|어디|얼마|(?:나요|가요|까요|하죠)\W*$"
    r"|\b(?:lost|stolen|broken?|forgot|locked out)\b|잃어|분실|고장|까먹",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d[\d,.]*")
_PARTICULAR = re.compile(
    r"\b(?:today|tonight|tomorrow|(?:this|next) week|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b"
    r"|\d ?(?:[ap]m\b|:\d|시(?!간))"
    r"|오늘|내일|모레|(?:이번|다음) ?주|[월화수목금토일]요일"
    r"|\b(?:are you|you do|meetings?|time is)\b|회의(?!실)|미팅|일정|시간 ?[돼되]",
    re.IGNORECASE,
)

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Hit:
    source: str
    text: str


def search(tx: Tx, question: str, collections: Sequence[Collection]) -> list[Hit]:
    """Best first."""
    ids = [one.id for one in collections]
    counts = documents_search.matches(tx, terms.of_question(question)[:_MOST_TERMS] if ids else [])
    tries = (documents_search.ranked(tx, groups, counts, ids, HITS) for groups in _queries(counts))
    ranked = next(filter(None, tries), [])
    rows = (documents.passage(tx, one) for one, score in ranked if score >= ranked[0][1] * _WORST_SHARE)
    return [Hit(" › ".join(filter(None, (row["name"], row["heading"]))), row["words"]) for row in rows if row]


def _queries(counts: Mapping[str, int]) -> Iterator[documents_search.Groups]:
    """To try in turn. Ranking costs by the passage, so the rare terms choose passages, and common ones only score."""
    ordered = sorted(counts, key=counts.__getitem__)
    rare = ordered[: bisect_left(list(accumulate(map(counts.__getitem__, ordered))), documents_search.RANKED)]
    common = ordered[len(rare) :][:_MOST_COMMON_TERMS]
    if rare:
        yield [rare, rare + common] if common else [rare]
    if common[1:]:
        yield [[term] for term in common]
    if common:
        yield [common]


def _is_a_general_question(message: str) -> bool:
    """Not one about Moim, or particular people, meetings, days or amounts, whose words any handbook has too."""
    if len(message) > QUERY_CHARACTERS or "<@" in message or not _ASKS_FOR_HELP.search(message):
        return False
    return len(_NUMBER.findall(message)) < 2 and not _PARTICULAR.search(message)


def _answers(hits: Sequence[Hit], question: str) -> bool:
    """The best passage has two of the question's terms, or one in its heading."""
    if not hits:
        return False
    asked = {term[:_STEM] for term in terms.of_question(question)}
    heading, text = (
        asked.intersection(term[:_STEM] for term in terms.of_passage(part).split())
        for part in (hits[0].source.rpartition(" › ")[2], hits[0].text)
    )
    return bool(heading) or len(text) > 1


class Library:
    """The search tools, as the collections now stand. With no documents there are none."""

    def __init__(self, reader: Reader, on_changed: Callable[[], None]) -> None:
        self.tools: list[Tool] = []
        self._reader, self._on_changed = reader, on_changed
        self._collections: list[Collection] = []

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(LOOKS_EVERY)
            try:
                await self.look()
            except Exception as error:  # the database may be back by the next look
                log.info("documents not read", error=type(error).__name__)

    async def look(self) -> None:
        try:
            found = await self._reader.run(documents.collections)
        except CannotOpen:  # `moim chat` looks at a database that may not exist yet
            return
        if found != self._collections:
            self._collections, self.tools = found, self._tools(found)
            self._on_changed()

    def _tools(self, collections: Sequence[Collection]) -> list[Tool]:
        shared = [one for one in collections if not is_restricted(one.roles)]
        role = EVERYONE if all(EVERYONE in one.roles for one in shared) else MEMBER
        apart = [one for one in collections if one not in shared or (role == MEMBER and EVERYONE in one.roles)]
        tools = [self._tool(f"{SEARCH}_{one.name}", one.roles, [one]) for one in apart]
        return [self._tool(SEARCH, (role,), shared), *tools] if shared else tools

    def _tool(self, name: str, roles: Sequence[str], collections: Sequence[Collection]) -> Tool:
        def find(tx: Tx, query: str) -> list[Hit]:
            # Only those whose roles are still the same: a collection is closed at once, not at the next look.
            allowed = {(one.id, one.roles) for one in collections}
            return search(tx, query, [one for one in documents.collections(tx) if (one.id, one.roles) in allowed])

        @tool(access="read", roles=roles)
        async def search_docs(
            ctx: Context,
            query: Annotated[
                str, "Key words and synonyms, in the documents' language", Field(max_length=QUERY_CHARACTERS)
            ],
        ) -> Any:
            """Search the team's documents ({topics}). Use for any question about the company: its rules, pay, \
benefits, equipment, or what to do when something happens. Answer only from the hits, and name their source."""
            hits = await self._reader.run(lambda tx: find(tx, query))
            question = ctx.request[:QUERY_CHARACTERS]
            if HANGUL.search(question) and not HANGUL.search(query):  # small models translate, and badly
                own = await self._reader.run(lambda tx: find(tx, question))
                hits = [*dict.fromkeys((*own[: HITS // 2], *hits))][:HITS]
            sources = tuple((shortened(source, 300),) for source in dict.fromkeys(hit.source for hit in hits))
            card = Card(ctx.speaker.say_aloud("connected.sources"), lines=sources)
            return WithCard({"hits": hits}, card, refreshable=False) if hits else {"hits": []}

        async def covers(message: str) -> bool:
            try:
                return _is_a_general_question(message) and _answers(
                    await self._reader.run(lambda tx: find(tx, message)), message
                )
            except Exception as error:  # it is only a hint, and the search itself will say what is wrong
                log.info("documents not read", error=type(error).__name__)
                return False

        topics = shortened("; ".join(one.about or one.name for one in collections), _TOPICS_LIMIT)
        description = search_docs.spec.description.format(topics=topics)
        return replace(search_docs, covers=covers, spec=replace(search_docs.spec, name=name, description=description))

"""What a call costs, from the price list that genai-prices ships. It is never fetched."""

import re
from collections.abc import Mapping
from typing import Any

from agent.models.protocol import Tokens

_OWN_SERVER = re.compile(r"https?://([\d.]+|[\w-]+)(:|/|$)")  # an address, or a name without a domain
_unlisted: set[tuple[str, str | None, str | None]] = set()  # the library remembers only what it finds


def tokens_used(usage: Mapping[str, Any], of_input: str, of_output: str) -> Tokens:
    """From either of OpenAI's wire formats, which differ only in these two names."""
    details = usage.get(f"{of_input}_details") or {}
    counts = usage.get(of_input), details.get("cached_tokens"), usage.get(of_output), details.get("cache_write_tokens")
    return Tokens(*(count or 0 for count in counts))


def price(model_id: str, tokens: Tokens, *, provider: str | None = None, url: str | None = None) -> float | None:
    """US dollars, or None if unknown. A model on one's own server is not priced like its namesake at a vendor."""
    if (model_id, provider, url) in _unlisted or _OWN_SERVER.match(url or ""):
        return None
    from genai_prices import Usage, calc_price  # the list takes 6 MB

    cached = min(tokens.cached, tokens.input)  # the library refuses counts that do not add up
    usage = Usage(
        input_tokens=tokens.input,
        cache_read_tokens=cached,
        cache_write_tokens=min(tokens.cache_writes, tokens.input - cached),
        output_tokens=tokens.output,
    )
    try:
        found = (
            calc_price(usage, model_id, provider_api_url=url)
            if url
            else calc_price(usage, model_id, provider_id=provider)
        )
    except LookupError:
        _unlisted.add((model_id, provider, url))
        return None
    return float(found.total_price)

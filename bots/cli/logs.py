"""Logs on standard error: readable on a terminal, JSON Lines elsewhere, and masked."""

import logging
import os
import re
import sys
from collections.abc import Mapping

import structlog
from structlog.stdlib import ProcessorFormatter
from structlog.typing import EventDict, Processor

from agent.policy.masking import masked_value

_SECRET = re.compile(r"(?:TOKEN|KEY|SECRET|PASSWORD)$", re.IGNORECASE)  # a team's own variables too
_SHORTEST_SECRET = 8  # local servers take placeholder keys such as "x", and those are ordinary text too
_OWN_FIELDS = ("ref", "timestamp")  # a reference may look like a phone number


def secrets_in(environment: Mapping[str, str]) -> tuple[str, ...]:
    values = (value.strip() for name, value in environment.items() if _SECRET.search(name))
    return tuple(value for value in values if len(value) >= _SHORTEST_SECRET)


def without_secrets(text: str, secrets: tuple[str, ...]) -> str:
    for secret in secrets:
        text = text.replace(secret, "[secret]")
    return text


def _masking(secrets: tuple[str, ...]) -> Processor:
    """Runs on tracebacks and the SDKs' own logs too, and before the renderer, whose escapes would hide what to mask."""

    def as_data(value: object) -> object:
        if isinstance(value, Mapping):
            return {str(as_data(name)): as_data(inner) for name, inner in value.items()}
        if isinstance(value, list | tuple | set):
            return [as_data(inner) for inner in value]
        if value is None or isinstance(value, int | float):
            return value
        return without_secrets(str(value), secrets)

    def mask(logger: object, method: str, event: EventDict) -> EventDict:
        hidden: EventDict = masked_value(as_data(event))
        return {**hidden, **{name: event[name] for name in _OWN_FIELDS if name in event}}

    return mask


def configure(level: int) -> None:
    details: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        [structlog.stdlib.filter_by_level, *details, ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    readable = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    renderer = readable if sys.stderr.isatty() else structlog.processors.JSONRenderer(ensure_ascii=False)
    last = [ProcessorFormatter.remove_processors_meta, _masking(secrets_in(os.environ)), renderer]
    formatter = ProcessorFormatter(processors=last, foreign_pre_chain=details)
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.getLogger("discord.client").addFilter(lambda record: "voice will NOT" not in str(record.msg))
    for own in ("agent", "bots"):
        logging.getLogger(own).setLevel(level)

"""Charts that fit in a line of chat."""

from collections.abc import Sequence
from math import ceil

_LEVELS = "▁▂▃▄▅▆▇█"
_WIDTH = 10
_MOST_BARS = 15  # more would wrap on a phone


def bar(share: float) -> str:
    filled = ceil(min(share, 1) * _WIDTH)
    return "█" * filled + "░" * (_WIDTH - filled)


def sparkline(values: Sequence[float]) -> str:
    """Only nothing is drawn at the lowest level."""
    each = ceil(len(values) / _MOST_BARS)
    values = [sum(values[at : at + each]) for at in range(0, len(values), each)]
    top = max(values) or 1
    return "".join(_LEVELS[ceil(value / top * (len(_LEVELS) - 1))] for value in values)

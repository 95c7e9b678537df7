"""A list of values in a statement, for which the two databases share no syntax."""

from collections.abc import Iterable, Iterator
from itertools import islice

_LONGEST = 200


def listed(values: Iterable[object]) -> Iterator[tuple[str, dict[str, object]]]:
    """What follows `in`, with its parameters, for each part of `values` that one statement should take."""
    rest = iter(values)
    while part := {f"v{at}": value for at, value in enumerate(islice(rest, _LONGEST))}:
        yield f"({', '.join(f':{name}' for name in part)})", part

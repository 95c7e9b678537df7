"""What the tables of tools.toml have in common, and how a mistake in one is put into words."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from types import UnionType
from typing import Annotated, Any, Self, TypeVar, get_args

import pydantic
from pydantic import AfterValidator, Field

from agent.errors import StartupError
from agent.policy.roles import MEMBER, ROLE_NAME
from agent.toolkit.variables import Secrets, expanded

LATE_ANSWERS = 10  # times the time limit: how long a write whose outcome is unknown is still listened for

_KINDS = {
    "string_type": "must be text in quotes",
    "list_type": "must be a list in [brackets]",
    "dict_type": "must be a table",
    "model_type": "must be a table",
    "bool_type": "must be true or false, without quotes",
    "int_type": "must be a whole number, without quotes",
    "float_type": "must be a number, without quotes",
    "too_short": "must not be empty",
    "string_too_short": "must not be empty",
}


class Mistake(ValueError):
    """What is wrong with a table or one of its keys, and the fix. As text, it follows the name of the table."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f".{key}: {problem}" if key else f": {problem}")


def role_name(text: str) -> str:
    if not ROLE_NAME.fullmatch(text):
        raise ValueError(f'"{text}" is not the name of a role, which is one word of up to 32 characters')
    return text.casefold()


Expanded = Annotated[str, Field(min_length=1), AfterValidator(expanded)]
Role = Annotated[str, AfterValidator(role_name)]


class Table(pydantic.BaseModel, extra="forbid", strict=True, defer_build=True):
    """A field's example is shown with any mistake in it."""


class Guarded(Table):
    """The options that mean the same for every kind of tool."""

    roles: list[Role] = Field([MEMBER], min_length=1, examples=['["support"]'])
    approvers: list[Role] = Field([], examples=['["admin"]'])
    private: bool | None = None
    timeout: float = Field(30, gt=0, le=3600)
    sensitive: list[str] = Field([], examples=['["address"]'])
    withheld: list[str] = Field([], examples=['["card_number"]'])
    _secrets: Secrets = Secrets()

    @property
    def secrets(self) -> Secrets:
        return self._secrets

    @pydantic.model_validator(mode="wrap")
    @classmethod
    def _noting_secrets(cls, table: object, read: Callable[[object], Self]) -> Self:
        """Once the variables are filled in, nothing says which part of a text was secret."""
        entry = read(table)
        entry._secrets = Secrets.of(table)
        return entry


Read = TypeVar("Read", bound=Table)


def read_table(kind: type[Read], table: object, *key: str) -> Read:
    """Raises `StartupError` with each mistake under its key. No value is repeated, since it may be a secret."""
    try:
        return kind.model_validate(table)
    except pydantic.ValidationError as error:
        raise StartupError(*_explained(kind, error.errors(), key)) from None


def _explained(kind: type[Table], errors: Sequence[Mapping[str, Any]], key: Sequence[str]) -> Iterator[str]:
    for error in errors:
        path = [part for part in error["loc"] if isinstance(part, str) and part != "[key]"]
        fields, name = _fields_around(kind, path)
        if error["type"] == "extra_forbidden":
            close = get_close_matches(name, fields, 1)
            fix = f"Did you mean {close[0]}?" if close else f"The keys here are {', '.join(fields)}."
            problem = f"there is no such key. {fix}"
        elif error["type"] == "value_error":
            problem = f"{error['ctx']['error']}."
        else:
            general = "missing" if error["type"] == "missing" else error["msg"].replace("Input should", "must")
            examples = fields[name].examples if name in fields else None
            problem = f"{_KINDS.get(error['type'], general)}." + (
                f" Such as {name} = {examples[0]}" if examples else ""
            )
        yield f"{'.'.join((*key, *path))}: {problem}"


def _fields_around(kind: Any, path: Sequence[str]) -> tuple[dict[str, Any], str]:
    """The keys of the innermost table on this path, and the one at which the path leaves it."""
    fields: dict[str, Any] = {}
    name = ""
    for part in path:
        kind = get_args(kind)[0] if isinstance(kind, UnionType) else kind
        if isinstance(kind, type) and issubclass(kind, Table):
            fields, name = {field.alias or own: field for own, field in kind.model_fields.items()}, part
            kind = fields[name].annotation if name in fields else None
        else:
            kind = next(reversed(get_args(kind)), None)
    return fields, name

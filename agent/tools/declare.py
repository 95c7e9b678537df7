"""`@tool`: turns a typed function into a tool."""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import pydantic
from pydantic.json_schema import GenerateJsonSchema

from agent.errors import ToolError
from agent.models.protocol import ToolSpec
from agent.policy.roles import MEMBER
from agent.tools.contract import Access, Arguments, Context, Tool

REPLACES = "replaces"

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_THREADS = 64  # for each function, started as needed. In a shared pool, one that hangs would stall the others

Function = Callable[..., Any]


def tool(
    *,
    access: Access,
    roles: Sequence[str] = (MEMBER,),
    approvers: Sequence[str] = (),
    private: bool = False,
    idempotent: bool = False,
    timeout: float = 30,
    sensitive: Sequence[str] = (),
    withheld: Sequence[str] = (),
    prepare: Function | None = None,
    undo: Function | None = None,
) -> Callable[[Function], Tool]:
    """Declare a tool. The docstring tells the model when to use it, and the signature says how.

    With `prepare`, that function's signature is what the model sees, and its plan holds the arguments for this one.
    """

    def declare(function: Function) -> Tool:
        name, description = function.__name__, inspect.getdoc(function) or ""
        run = _Signature(function)
        asked = _Signature(prepare) if prepare else run
        mistakes = {
            'access must be "read" or "write"': access not in get_args(Access),
            "it must return its result, not yield it": _yields(inspect.unwrap(function)),
            "it needs a docstring, which tells the model when to use it": not description,
            "its name may have up to 64 ASCII letters, digits and underscores": not _NAME.fullmatch(name),
            "roles, approvers, sensitive and withheld are lists of names": any(
                isinstance(names, str) for names in (roles, approvers, sensitive, withheld)
            ),
            "only a write has approvers, prepare or undo": access == "read" and any((approvers, prepare, undo)),
            f"the parameter name {REPLACES} is Moim's own": access == "write" and REPLACES in asked.names,
        }
        if found := [mistake for mistake, made in mistakes.items() if made]:
            raise TypeError(f"tool {name}: {'; '.join(found)}")
        return Tool(
            ToolSpec(name, description, asked.schema()),
            access,
            check=asked.check,
            run=run.call,
            prepare=asked.call if prepare else None,
            undo=_given_result(_Signature(undo)) if undo else None,
            roles=tuple(role.casefold() for role in roles),
            approvers=tuple(role.casefold() for role in approvers),
            private=private,
            idempotent=idempotent,
            timeout=timeout,
            sensitive=tuple(sensitive),
            withheld=tuple(withheld),
        )

    return declare


def _yields(function: Function) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


def _given_result(undo: "_Signature") -> Callable[[Context, Any], Awaitable[Any]]:
    if len(undo.names) != 1:
        raise TypeError("an undo function takes what the tool returned, and optionally the Context")
    return lambda ctx, result: undo.call(ctx, {undo.names[0]: result})


class _Signature:
    """A function's parameters, as a schema for the model and as a check on what it sends."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="tool")
        self._context_names: list[str] = []
        self.names: list[str] = []
        hints = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if name not in hints or parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"tool {function.__name__}: {name} must be a named parameter with a type annotation")
            if hints[name] is Context:
                self._context_names.append(name)
                continue
            default = ... if parameter.default is parameter.empty else parameter.default
            # Aliased, so that a parameter may be called `json` or `copy` as well.
            fields[f"p{len(fields)}"] = (Annotated[_described(hints[name]), pydantic.Field(alias=name)], default)
            self.names.append(name)
        config = pydantic.ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
        self._model: type[pydantic.BaseModel] = pydantic.create_model(function.__name__, __config__=config, **fields)

    def schema(self) -> dict[str, Any]:
        schema = self._model.model_json_schema(schema_generator=_ShortSchema)
        del schema["title"]
        return schema

    def check(self, arguments: Arguments) -> Arguments:
        """Returns the arguments as the function will read them, in JSON form."""
        return self._validate(arguments).model_dump(mode="json", by_alias=True, exclude_unset=True)

    async def call(self, ctx: Context, arguments: Arguments) -> Any:
        values = dict(zip(self.names, vars(self._validate(arguments)).values(), strict=True))
        bound = partial(self._function, **values, **dict.fromkeys(self._context_names, ctx))
        try:
            if inspect.iscoroutinefunction(self._function):
                return await bound()
            result = await asyncio.get_running_loop().run_in_executor(self._threads, bound)
            return await result if inspect.isawaitable(result) else result  # an async function under a plain decorator
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise RuntimeError("something that the tool awaited was cancelled") from error

    def _validate(self, arguments: Arguments) -> pydantic.BaseModel:
        # Models write null for an argument that they mean to leave out.
        optional = {field.alias for field in self._model.model_fields.values() if not field.is_required()}
        given = {name: value for name, value in arguments.items() if value is not None or name not in optional}
        try:
            return self._model.model_validate(given)
        except pydantic.ValidationError as error:
            problems = (f"{'.'.join(map(str, found['loc']))}: {found['msg']}" for found in error.errors()[:10])
            first = str(error.errors()[0]["loc"][0])
            raise ToolError("; ".join(problems), code="invalid_arguments", argument=first) from None


def _described(hint: Any) -> Any:
    """`Annotated[int, "The order number"]` describes the parameter."""
    notes = [note for note in get_args(hint)[1:] if isinstance(note, str)] if get_origin(hint) is Annotated else []
    return Annotated[hint, pydantic.Field(description=notes[0])] if notes else hint


class _ShortSchema(GenerateJsonSchema):
    """Leaves out what tells a model nothing, since every request pays for it."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> dict[str, Any]:
        described = super().default_schema(schema)
        if described.get("default") in (None, "", []):
            described.pop("default", None)
        return described

    def sort(self, value: dict[str, Any], parent_key: str | None = None) -> dict[str, Any]:
        return value

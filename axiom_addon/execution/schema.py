"""A tool's type annotations, as a JSON schema and as a check of the arguments that arrive.

Schemas use no oneOf, $ref, const, additionalProperties or type lists, since some providers reject those.
"""

import functools
import math
import numbers
import reprlib
import types
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NotRequired, Union, get_args, get_origin, get_type_hints, is_typeddict

from ...core.errors import AxiomError, nearest
from ...core.report import Json

MAX_LIST_ITEMS = 100_000
_MAX_NAMED_MISTAKES = 5
MAX_NUMBER = 1e9
_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", dict: "object"}
_EXPECTED = {str: "text", bool: "true or false", int: "a whole number", float: "a number", dict: "an object"}


class ArgumentError(AxiomError):
    pass


@dataclass(frozen=True)
class Between:
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"


@functools.cache
def _fields(typed_dict: Any) -> dict[str, Any]:
    return get_type_hints(typed_dict, include_extras=True)


def _options(annotation: Any) -> list[Any] | None:
    if get_origin(annotation) in (Union, types.UnionType):
        return [option for option in get_args(annotation) if option is not type(None)]
    return None


def schema_of(annotation: Any) -> Json:
    origin, args = get_origin(annotation), get_args(annotation)
    if origin is NotRequired:
        return schema_of(args[0])
    if origin is Annotated:
        schema = schema_of(args[0])
        return {**schema, "description": "; ".join(map(str, filter(None, (schema.get("description"), *args[1:]))))}
    if options := _options(annotation):
        return schema_of(options[0]) if len(options) == 1 else {"anyOf": [schema_of(option) for option in options]}
    if origin is Literal:
        return {"type": "string", "enum": list(args)}
    if origin is tuple:
        return {"type": "array", "items": schema_of(args[0]), "minItems": len(args), "maxItems": len(args)}
    if origin is list:
        return {"type": "array", "items": schema_of(args[0])}
    if is_typeddict(annotation):
        return object_schema(_fields(annotation), annotation.__required_keys__)
    return {"type": _JSON_TYPES[origin or annotation]}


def object_schema(annotations: dict[str, Any], required: frozenset[str]) -> Json:
    schema: Json = {"type": "object", "properties": {name: schema_of(kind) for name, kind in annotations.items()}}
    return {**schema, "required": [name for name in annotations if name in required]} if required else schema


def check_object(given: Any, annotations: dict[str, Any], required: frozenset[str], where: str) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise ArgumentError(f"The arguments of {where} must be a JSON object, not {_shown(given)}.")
    if "object_name" in given and "object_name" not in annotations and "object_names" in annotations.keys() - given:
        given = {"object_names" if name == "object_name" else name: value for name, value in given.items()}
    if unknown := [name for name in given if name not in annotations][:_MAX_NAMED_MISTAKES]:
        guesses = [match for name in unknown for match in nearest(str(name)[:100], annotations, 1)]
        guess = f" Did you mean {' and '.join(guesses)}?" if guesses else ""
        valid = ", ".join(annotations) or "none"
        raise ArgumentError(
            f"{where} has no argument {' or '.join(map(_shown, unknown))}.{guess} Its arguments: {valid}."
        )
    present = {name: value for name, value in given.items() if value is not None}  # Models send null for "not given".
    if missing := [name for name in annotations if name in required and name not in present]:
        raise ArgumentError(f"{where} needs {' and '.join(missing)}. Its arguments: {', '.join(annotations)}.")
    return {name: check(value, annotations[name], f"{where}: {name}") for name, value in present.items()}


def check(value: Any, annotation: Any, where: str) -> Any:
    """`value` as the annotated type, or an ArgumentError that says what would be valid."""
    origin, args = get_origin(annotation), get_args(annotation)
    if origin is NotRequired:
        return check(value, args[0], where)
    if origin is Annotated:
        checked = check(value, args[0], where)
        for limits in args[1:]:
            if isinstance(limits, Between) and not limits.low <= checked <= limits.high:
                raise ArgumentError(f"{where} must be from {limits}, not {_shown(value)}.")
        return checked
    if options := _options(annotation):
        fitting = [option for option in options if (get_origin(option) in (list, tuple)) == _is_sequence(value)]
        for option in fitting[1:]:
            with suppress(ArgumentError):
                return check(value, option, where)
        return check(value, (fitting or options)[0], where)
    if origin is Literal:
        for choice in args:
            if isinstance(value, str) and value.strip().replace(" ", "_").casefold() == choice.casefold():
                return choice
        raise ArgumentError(f"{where} must be one of {', '.join(args)}, not {_shown(value)}.")
    if origin in (list, tuple):
        return _check_sequence(value, origin, args, where)
    if is_typeddict(annotation):
        return check_object(value, _fields(annotation), annotation.__required_keys__, where)
    return _check_plain(value, origin or annotation, where)


def _is_sequence(value: Any) -> bool:
    """Scripts pass Vectors and numpy arrays as well as lists."""
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | dict)


def _check_sequence(value: Any, origin: Any, args: tuple[Any, ...], where: str) -> Any:
    if origin is list and args[0] is str and isinstance(value, str):
        value = [value]
    if not _is_sequence(value) or (origin is tuple and len(value) != len(args)):
        expected = f"a list of {len(args)} numbers" if origin is tuple else "a list"
        raise ArgumentError(f"{where} must be {expected}, not {_shown(value)}.")
    if len(value) > MAX_LIST_ITEMS:
        raise ArgumentError(f"{where} has {len(value):,} items, and the limit is {MAX_LIST_ITEMS:,}.")
    return origin(check(item, args[0], f"{where}[{index}]") for index, item in enumerate(value))


def _check_plain(value: Any, kind: type, where: str) -> Any:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if kind in (int, float) and is_number:
        if not abs(value) <= MAX_NUMBER:
            raise ArgumentError(f"{where} must be a finite number of at most {MAX_NUMBER:g}.")
        if kind is float or value == math.floor(value):
            return kind(value)
    elif kind not in (int, float) and isinstance(value, kind):
        if isinstance(value, str) and ("\0" in value or value.encode(errors="replace").decode() != value):
            raise ArgumentError(f"{where} holds a NUL or half of a surrogate pair, which Blender cannot store.")
        return value
    raise ArgumentError(f"{where} must be {_EXPECTED[kind]}, not {_shown(value)}.")


def _shown(value: Any) -> str:
    return _SHORT.repr(value)


_SHORT = reprlib.Repr()
_SHORT.maxstring = 80

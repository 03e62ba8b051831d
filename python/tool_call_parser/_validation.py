"""Checks arguments against a tool's JSON Schema, for `Parser(validate=True)`."""

import json
import math
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Any, NoReturn

try:
    import jsonschema_rs
except ImportError as error:
    raise ImportError(
        "validate=True needs the extra 'schema': install tool-call-parser[schema]"
    ) from error

Validator = Callable[[dict[str, Any]], str | None]

_MAX_COMPLAINT = 200


def validators(tools: Iterable[tuple[str, dict[str, Any] | None]]) -> dict[str, Validator]:
    """A validator for each tool that has a schema. Of two with one name, the first counts."""
    compiled: dict[str, Validator] = {}
    for name, schema in tools:
        if schema and name not in compiled:
            try:
                compiled[name] = _compile(json.dumps(schema))
            except (TypeError, ValueError, jsonschema_rs.ReferencingError) as error:
                reason = str(error).partition("\n")[0]
                raise ValueError(f"the schema of tool {name!r} is not usable: {reason}") from error
    return compiled


@lru_cache(maxsize=4096)
def _compile(schema: str) -> Validator:
    standard = json.loads(schema)
    return partial(_complaint, jsonschema_rs.validator_for(standard, retriever=_refuse))


def _refuse(uri: str) -> NoReturn:
    raise ValueError(f"{uri} is outside the schema; put its definition under $defs")


def _complaint(validator: jsonschema_rs.Validator, arguments: dict[str, Any]) -> str | None:
    try:
        validator.validate(arguments)
    except jsonschema_rs.ValidationError as error:
        path = ".".join(map(str, error.instance_path))
        subject = f"an invalid argument {json.dumps(path, ensure_ascii=False)}"
        # The validator takes a number that is not finite for null, and would say so.
        value = _at(arguments, error.instance_path)
        is_odd = isinstance(value, float) and not math.isfinite(value)
        reason = f"{value} is not a JSON number" if is_odd else _shorten(error.message)
        return f"{subject if path else 'invalid arguments'}: {reason}"
    except ValueError as error:
        # A lone surrogate, or a key that is no string: JSON Schema has no verdict on those.
        return f"arguments that are not JSON: {_shorten(str(error))}"
    return None


def _at(value: Any, path: list[str | int]) -> Any:
    for step in path:
        value = value[int(step)] if isinstance(value, list) else value and value.get(str(step))
    return value


def _shorten(message: str) -> str:
    """The message starts with the value, of any length, and ends with what is wrong with it."""
    half = _MAX_COMPLAINT // 2
    return message if len(message) <= _MAX_COMPLAINT else f"{message[:half]} … {message[-half:]}"

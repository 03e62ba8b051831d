"""Checks arguments against a tool's JSON Schema, for `Parser(validate=True)`."""

import json
import math
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Any, NoReturn

from tool_call_parser._core import json_schema_type

try:
    import jsonschema_rs
except ImportError as error:
    raise ImportError(
        "validate=True needs the extra 'schema': install tool-call-parser[schema]"
    ) from error

Validator = Callable[[dict[str, Any]], str | None]

_MAX_COMPLAINT = 200

# Keywords that hold a schema or a list of them, and keywords that map names to schemas.
_HOLD_SCHEMAS = frozenset(
    {"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"}
    | {"additionalProperties", "unevaluatedProperties", "propertyNames"}
    | {"allOf", "anyOf", "oneOf", "not", "if", "then", "else"}
)
_MAP_SCHEMAS = frozenset(
    {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
)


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
    standard = _standardise(json.loads(schema))
    return partial(_complaint, jsonschema_rs.validator_for(standard, retriever=_refuse))


def _refuse(uri: str) -> NoReturn:
    raise ValueError(f"{uri} is outside the schema; put its definition under $defs")


def _standardise(schema: Any) -> Any:
    """`schema` with BFCL's type names and OpenAPI's `nullable` in JSON Schema's own terms."""
    if isinstance(schema, list):
        return [_standardise(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    standard = dict(schema)
    for keyword, value in schema.items():
        if keyword in _HOLD_SCHEMAS:
            standard[keyword] = _standardise(value)
        elif keyword in _MAP_SCHEMAS and isinstance(value, dict):
            standard[keyword] = {name: _standardise(part) for name, part in value.items()}
    declared = schema.get("type", [])
    names = declared if isinstance(declared, list) else [declared]
    if any(name in ("any", "Any", "") for name in names):
        del standard["type"]
    elif names:
        nullable = ["null"] if schema.get("nullable") is True else []
        known = (json_schema_type(str(name)) or name for name in [*names, *nullable])
        standard["type"] = list(dict.fromkeys(known))
    return standard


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

"""Checks arguments against a tool's JSON Schema, for `Parser(validate=True)`.

The extension's reader has put each schema in standard form, with every reference pointing into
the root's `$defs`. The verdict comes from `is_valid`, which remembers its answers in a recursive
schema. The library's explanation does not: it lists why each branch of each union failed, which
doubles with every level. So a failure is explained with a second schema that follows one branch.
"""

import json
import math
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import Any, NoReturn

try:
    import jsonschema_rs
except ImportError as error:
    raise ImportError(
        "validate=True needs the extra 'schema': install tool-call-parser[schema]"
    ) from error

Schema = dict[str, Any]
Validator = Callable[[dict[str, Any]], str | None]

_MAX_COMPLAINT = 200
_NO_BRANCH = "does not match exactly one of the forms that the schema allows"
_NO_FORM = "matches none of the forms that the schema allows"
# Each branch that an explanation can follow nests the next one a level deeper.
_MAX_BRANCHES = 16

# The keywords through which the library explains a failure: those that hold a schema or a list of
# them, and those that map names to schemas.
_HOLD_SCHEMAS = frozenset(
    {"items", "prefixItems", "additionalItems", "additionalProperties", "propertyNames"}
    | {"allOf", "then", "else"}
)
_MAP_SCHEMAS = frozenset({"properties", "patternProperties", "dependentSchemas", "dependencies"})


def validators(tools: Iterable[tuple[str, Schema | None]]) -> dict[str, Validator]:
    """A validator for each tool that has a schema. Of two with one name, the first counts."""
    compiled: dict[str, Validator] = {}
    for name, schema in tools:
        if schema and name not in compiled:
            try:
                # A subclass of str could refer back to the parser, so its text is copied.
                compiled[str.__str__(name)] = _compile(json.dumps(schema))
            except (TypeError, ValueError, RecursionError, jsonschema_rs.ReferencingError) as error:
                reason = str(error).partition("\n")[0]
                raise ValueError(f"the schema of tool {name!r} is not usable: {reason}") from error
    return compiled


@lru_cache(maxsize=4096)
def _compile(schema: str) -> Validator:
    return _Checker(json.loads(schema)).complaint


def _refuse(uri: str) -> NoReturn:
    raise ValueError(f"{uri} is outside the schema; put its definition under $defs")


class _Checker:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._judge = jsonschema_rs.validator_for(schema, retriever=_refuse)

    def complaint(self, arguments: dict[str, Any]) -> str | None:
        try:
            if self._judge.is_valid(arguments):
                return None
            if self._explainer:
                self._explainer.validate(arguments)
        except jsonschema_rs.ValidationError as error:
            return _describe(error, arguments)
        except ValueError as error:
            # A lone surrogate, or a key that is no string: JSON Schema has no verdict on those.
            return f"arguments that are not JSON: {_shorten(str(error))}"
        return "invalid arguments: they do not match the schema"

    @cached_property
    def _explainer(self) -> jsonschema_rs.Validator | None:
        """None if the second schema cannot be compiled, as when it nests too deeply."""
        definitions = self._schema["$defs"]
        if not definitions:
            # With no reference, an explanation is no deeper than the schema's own text.
            return self._judge
        try:
            explained = {
                f"{key}-why": _explaining(part, definitions) for key, part in definitions.items()
            }
            schema = _explaining(self._schema, definitions) | {"$defs": definitions | explained}
            return jsonschema_rs.validator_for(schema, retriever=_refuse)
        except (ValueError, RecursionError, jsonschema_rs.ReferencingError):
            return None


def _explaining(schema: Any, definitions: Schema) -> Any:
    """A schema that fails where `schema` does, and enters only parts that are known to fail."""
    if isinstance(schema, list):
        return [_explaining(part, definitions) for part in schema]
    if not isinstance(schema, dict):
        return schema
    explaining: Schema = {}
    guarded = []
    for key, value in schema.items():
        if key == "$ref":
            guarded.append({"if": {key: value}, "else": {key: f"{value}-why"}})
        elif key in ("anyOf", "oneOf"):
            guarded.append({"if": {key: value}, "else": _likeliest(key, value, definitions)})
        elif key in _HOLD_SCHEMAS:
            explaining[key] = _explaining(value, definitions)
        elif key in _MAP_SCHEMAS:
            explaining[key] = {name: _explaining(part, definitions) for name, part in value.items()}
        else:
            explaining[key] = value
    if guarded:
        explaining["allOf"] = explaining.get("allOf", []) + guarded
    return explaining


def _likeliest(union: str, branches: list[Any], definitions: Schema) -> Schema:
    """A schema that always fails, inside the first branch that the value resembles if it can."""
    refusal = {"not": {"title": _NO_BRANCH if union == "oneOf" else _NO_FORM}}
    chain: Schema = refusal
    for branch in reversed(branches[:_MAX_BRANCHES]):
        inside = {"if": branch, "then": refusal, "else": _explaining(branch, definitions)}
        chain = {"if": _outline(branch, definitions), "then": inside, "else": chain}
    return chain


def _outline(branch: Schema, definitions: Schema) -> Schema:
    """What tells a branch from the others: its type, the keys it needs, and those it fixes."""
    branch = definitions.get(branch.get("$ref", "").removeprefix("#/$defs/"), branch)
    properties = branch.get("properties", {}).items()
    fixed = {key: part for key, part in properties if len(part.get("enum", ())) == 1}
    return {key: branch[key] for key in ("type", "required") if key in branch} | {
        "properties": fixed
    }


def _describe(error: jsonschema_rs.ValidationError, arguments: dict[str, Any]) -> str:
    path = _shorten(".".join(map(str, error.instance_path)))
    subject = f"an invalid argument {json.dumps(path, ensure_ascii=False)}"
    value = _at(arguments, error.instance_path)
    reason = _shorten(error.message)
    # The validator takes a number that is not finite for null, and would say so.
    if isinstance(value, float) and not math.isfinite(value):
        reason = f"{value} is not a JSON number"
    for refusal in _NO_BRANCH, _NO_FORM:
        if error.message.startswith(f'{{"title":"{refusal}"}}'):
            reason = f"the value {refusal}"
    return f"{subject if path else 'invalid arguments'}: {reason}"


def _at(value: Any, path: list[str | int]) -> Any:
    for step in path:
        value = value[int(step)] if isinstance(value, list) else value and value.get(str(step))
    return value


def _shorten(message: str) -> str:
    """The message starts with the value, of any length, and ends with what is wrong with it."""
    half = _MAX_COMPLAINT // 2
    return message if len(message) <= _MAX_COMPLAINT else f"{message[:half]} … {message[-half:]}"

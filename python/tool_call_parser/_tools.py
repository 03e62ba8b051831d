"""The rarer shapes of tools and schemas. The extension reads the usual ones, and asks here.

No library is imported for this: its objects are known by their methods.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from typing import Any, TypeGuard

Schema = dict[str, Any]

_SCHEMA_KEYS = (
    "parameters",
    "input_schema",
    "inputSchema",
    "parameters_json_schema",
    "parametersJsonSchema",
)
# Keys that hold one tool: OpenAI's two, and Bedrock's two.
_WRAPPER_KEYS = ("function", "custom", "toolSpec", "systemTool")
# Keys that hold several: Gemini's two, Bedrock's, and that of a request, result or namespace.
_LIST_KEYS = ("function_declarations", "functionDeclarations", "toolConfig", "tools")
# Gemini's built-in tools are keys, not types.
_BUILT_IN_KEYS = frozenset(
    {"code_execution", "computer_use", "enterprise_web_search", "exa_ai_search", "file_search"}
    | {"google_maps", "google_search", "google_search_retrieval", "mcp_servers"}
    | {"parallel_ai_search", "retrieval", "url_context"}
)
# What may look like a schema, but does not describe the arguments.
_OTHER_KEYS = re.compile(
    r"output|respons|return|result|example|meta|annotation|format$|container$|environment$",
    re.IGNORECASE,
)
_TYPE_NAME = re.compile(
    r"(str(ing)?|int(eger)?|number|float|bool(ean)?|array|list|object|dict)\b", re.IGNORECASE
)
_COUNT_KEYWORD = re.compile(r"(min|max)(Items|Length|Properties)")
_MAX_NESTING = 16


def plain(value: Any, copies: dict[int, tuple[Any, Any]] | None = None) -> Any:
    """`value` in JSON's own classes, as far as it has such a form. Shared parts stay shared."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else float(value)
    copies = {} if copies is None else copies
    if id(value) in copies:
        return copies[id(value)][1]
    opened = _opened(value)
    if isinstance(opened, Mapping):
        members: Schema = {}
        copies[id(value)] = value, members
        members.update((key, plain(inner, copies)) for key, inner in opened.items())
        return members
    if isinstance(opened, list | tuple):
        items: list[Any] = []
        copies[id(value)] = value, items
        items.extend(plain(inner, copies) for inner in opened)
        return items
    return opened


def _opened(value: Any) -> Any:
    """What a library's object holds. The values inside it may need opening too."""
    kind = type(value)
    if _is_model_class(value):
        schema = value.model_json_schema()
        # With an id, its references keep their meaning inside another schema.
        return {"$id": value.__name__, **schema} if "$defs" in schema else schema
    if isinstance(value, Enum):
        return value.value
    if hasattr(kind, "model_dump"):
        return value.model_dump(by_alias=True, exclude_none=True, warnings=False)
    if kind.__name__ == "NAType":
        return None
    if hasattr(kind, "iterrows"):
        return value.to_dict("records")
    for method in ("as_py", "to_pylist", "to_dicts", "tolist", "to_list"):
        if hasattr(kind, method):
            return getattr(value, method)()
    return value


def _is_model_class(value: Any) -> bool:
    return isinstance(value, type) and hasattr(value, "model_json_schema")


def _is_json(value: Any) -> TypeGuard[str]:
    return isinstance(value, str) and value.lstrip().startswith(("{", "["))


def _loads(text: str, subject: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{subject} is not valid JSON text: {error}") from None


def _wrong_type(expectation: str, given: Any) -> TypeError:
    return TypeError(f"{expectation}, not {type(given).__name__}")


def listed(tools: Any) -> list[Any]:
    """The entries of the argument `tools`. Each is one tool, or holds several."""
    opened = tools if isinstance(tools, type) else _opened(tools)
    if _is_json(opened):
        opened = _loads(opened, "tools")
    if isinstance(opened, Mapping):
        if not isinstance(tools, Mapping) or any(key in opened for key in _LIST_KEYS):
            return [opened]
    elif isinstance(opened, Iterable) and not isinstance(opened, str | bytes):
        return list(opened)
    raise _wrong_type("tools must be a list of tools, even of one", tools)


def holds_tools(entry: Any) -> bool:
    """Whether an entry is only a container of tools, as a request or a list result is."""
    opened = _opened(entry)
    present = (
        [k for k, v in opened.items() if not _is_absent(v)] if isinstance(opened, Mapping) else []
    )
    return "name" not in present and any(key in present for key in _LIST_KEYS)


def as_data(tools: list[Any]) -> list[Any]:
    """The same tools, with no library's object left in them."""
    return [plain(_named(tool)) for tool in tools]


def _named(tool: Any) -> Any:
    return {"name": tool.__name__, "parameters": tool} if _is_model_class(tool) else tool


def read(tool: Any, where: str, nesting: int = 0) -> Iterator[tuple[str, Schema | None]]:
    """The name and schema of each tool that an entry declares. Errors call the entry `where`."""
    if nesting > _MAX_NESTING:
        raise ValueError(f"{where} nests too deeply, or contains itself")
    tool = _opened(_named(tool))
    if _is_json(tool):
        tool = _loads(tool, where)
    if isinstance(tool, str):
        yield _name(tool, where), None
    elif isinstance(tool, Mapping):
        spec = {key: value for key, value in tool.items() if not _is_absent(value)}
        yield from _read_spec(spec, where, nesting + 1)
    else:
        raise _wrong_type(f"{where} must be a dict or a name", tool)


def _is_absent(value: Any) -> bool:
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ == "NAType"


def _read_spec(spec: Schema, where: str, nesting: int) -> Iterator[tuple[str, Schema | None]]:
    for key in _WRAPPER_KEYS:
        inner = _opened(spec.get(key))
        inner = _loads(inner, f'{where}["{key}"]') if _is_json(inner) else inner
        if isinstance(inner, Mapping):
            del spec[key]
            spec |= {key: value for key, value in inner.items() if not _is_absent(value)}
        elif inner is not None and "name" not in spec:
            raise _wrong_type(f'{where}["{key}"] must be a dict', inner)
    schema = _schema(spec, where)
    is_namespace = spec.get("type") == "namespace"
    if "name" in spec and not is_namespace:
        yield _name(spec["name"], where), schema
        return
    built_in = [key for key in map(_snake_case, spec) if key in _BUILT_IN_KEYS]
    yield from ((name, None) for name in built_in)
    lists = [key for key in _LIST_KEYS if key in spec]
    for key in lists:
        for index, member in enumerate(listed(spec[key])):
            for name, inner in read(member, f'{where}["{key}"][{index}]', nesting):
                yield name, inner
                if is_namespace:
                    yield f"{_name(spec.get('name'), where)}.{name}", inner
    if built_in or lists or "cachePoint" in spec:
        return
    # One of OpenAI's built-in tools, which is called by its type.
    if spec.get("type") in (None, "function", "custom", "namespace"):
        raise ValueError(f'{where} has no "name", at its top or under "function"')
    yield _name(spec["type"], where), schema


def _snake_case(key: Any) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", str(key))


def _name(name: Any, where: str) -> str:
    if not isinstance(name, str):
        raise _wrong_type(f"the name of {where} must be a str", name)
    if not name:
        raise ValueError(f"{where} has an empty name")
    if _is_json(name):
        raise ValueError(f"the name of {where} is JSON text: pass that text as the tool itself")
    return name


def _schema(spec: Schema, where: str) -> Schema | None:
    subject = f"the schema of {where}"
    for key in _SCHEMA_KEYS:
        schema = _schema_in(spec.get(key), subject)
        if key == "inputSchema" and schema and schema.get("json") is not None:
            schema = _schema_in(schema["json"], subject)
        if schema:
            return schema
    for key, value in spec.items():
        is_known = key in _SCHEMA_KEYS or key in _LIST_KEYS or _snake_case(key) in _BUILT_IN_KEYS
        if not is_known and not _OTHER_KEYS.search(str(key)) and _looks_like_schema(value):
            raise ValueError(
                f'{where} has what looks like a schema under "{key}": put it under "parameters"'
            )
    return None


def _schema_in(value: Any, subject: str) -> Schema | None:
    schema = _opened(value)
    if isinstance(schema, str) and schema:
        schema = _loads(schema, subject)
    if isinstance(schema, Mapping):
        return schema if isinstance(schema, dict) else dict(schema)
    if schema in (None, "", []):
        return None
    raise _wrong_type(f"{subject} must be a dict, JSON text or a pydantic model", schema)


def _looks_like_schema(value: Any, levels: int = 2) -> bool:
    """Whether `value` is a schema, or holds one as a dict or list of parameters does."""
    value = _opened(decoded(value))
    if isinstance(value, Mapping):
        kind = value.get("type")
        if isinstance(kind, str) and _TYPE_NAME.match(kind):
            return True
        if any(value.get(key) is not None for key in ("properties", "$ref", "anyOf", "enum")):
            return True
        value = list(value.values())
    is_list = isinstance(value, list | tuple)
    return is_list and levels > 0 and any(_looks_like_schema(item, levels - 1) for item in value)


def decoded(value: Any) -> Any:
    """`value`, decoded if it is valid JSON text of an object or array."""
    try:
        return _loads(value, "it") if _is_json(value) else value
    except ValueError:
        return value


def properties(value: Any) -> Any:
    """The keyword's value as a dict, given JSON text or the pairs of an Arrow map."""
    value = decoded(value)
    is_list = isinstance(value, list)
    if is_list and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in value):
        return dict(value)
    return value


def subschema(value: Any) -> Schema:
    """A dict that means what `value` does, in a place where a schema belongs."""
    value = plain(decoded(value))
    if isinstance(value, dict):
        return value
    if isinstance(value, bool):
        return {} if value else {"not": {}}
    return {"type": value if isinstance(value, str) else repr(value)}


def set_keyword(standard: Schema, key: Any, value: Any) -> None:
    """Sets a keyword, which Gemini may spell in snake case and, if a count, give as text."""
    key = re.sub("_([a-z])", lambda letter: letter[1].upper(), str(key))
    if _COUNT_KEYWORD.fullmatch(key) and re.fullmatch(r"[0-9]+(\.0)?", str(value)):
        value = int(str(value).removesuffix(".0"))
    standard[key] = value


def set_foreign_enum(standard: Schema, values: list[Any]) -> None:
    """Sets an `enum` that has no value of the declared type.

    BFCL lists the choices of an array's items on the array, and Gemini writes numbers as text.
    """
    if not values:
        return
    if "array" in standard["type"]:
        standard["allOf"] = [*standard.get("allOf", []), {"items": {"enum": values}}]
        return
    try:
        standard["enum"] = [value and json.loads(value.lower()) for value in values]
    except (AttributeError, ValueError):
        standard["enum"] = values


def allow_null(standard: Schema) -> None:
    """Puts OpenAPI's `nullable` in JSON Schema's own terms."""
    otherwise = dict(standard)
    standard.clear()
    standard.update({"if": {"type": "null"}, "else": otherwise})

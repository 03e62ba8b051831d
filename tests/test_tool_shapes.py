"""Tools as libraries and data sets hold them, and that typing and validation agree on them."""

import json
import pickle

import pyarrow as pa
import pytest

from render import render
from support import hermes, statuses
from tool_call_parser import Parser

SCHEMA = {"type": "object", "properties": {"s": {"type": "string"}, "n": {"type": "integer"}}}
TOOL = {"name": "f", "parameters": SCHEMA}
OTHER = {"name": "h", "parameters": {"properties": {"c": {"const": "x"}}, "required": ["c"]}}
GEMINI = {"type": "OBJECT", "properties": {"s": {"type": "STRING", "min_length": "1"}}}
GEMINI["properties"]["n"] = {"type": "INTEGER", "nullable": True, "enum": ["2", "3"]}
BEDROCK = [{"toolSpec": {"name": "f", "inputSchema": {"json": SCHEMA}}}, {"cachePoint": {}}]


def model():
    return pytest.importorskip("pydantic").create_model("f", s=(str, ...), n=(int | None, None))


def frame():
    pytest.importorskip("pandas")
    return pa.table({"tools": [[TOOL, OTHER]]}).to_pandas()


SHAPES = {
    "list as text": lambda: json.dumps([TOOL]),
    "tool as text": lambda: [json.dumps(TOOL)],
    "schema as text": lambda: [{"name": "f", "parameters": json.dumps(SCHEMA)}],
    "bare": lambda: [{"name": "f", "parameters": SCHEMA["properties"]}],
    "vercel": lambda: [{"name": "f", "inputSchema": {"jsonSchema": SCHEMA}}],
    "proto": lambda: json.loads(json.dumps([TOOL]).replace('"type"', '"type_"')),
    "bare type_": lambda: [
        {"name": "f", "parameters": {"type_": "string", "s": "str", "n": "int"}}
    ],
    "model as schema": lambda: [{"name": "f", "parameters": model()}],
    "model as tool": lambda: [model()],
    "openai": lambda: [pytest.importorskip("openai.types").FunctionDefinition(**TOOL)],
    "mcp": lambda: pytest.importorskip("mcp_types").ListToolsResult(
        tools=[{"name": "f", "inputSchema": SCHEMA}]
    ),
    "genai": lambda: [
        pytest.importorskip("google.genai.types").Tool(
            function_declarations=[{"name": "f", "parameters": GEMINI}]
        )
    ],
    "arrow": lambda: pa.array([TOOL, OTHER]).to_pylist(),
    "pandas": lambda: frame()["tools"][0],
    "gemini": lambda: [{"functionDeclarations": [{"name": "f", "parameters": GEMINI}]}],
    "gemini json": lambda: [{"name": "f", "parametersJsonSchema": SCHEMA}, {"googleSearch": {}}],
    "bedrock": lambda: {"toolConfig": {"tools": BEDROCK}},
    "built-in": lambda: [{"type": "web_search"}, {"custom": {"name": "c"}}, TOOL],
    "namespace": lambda: [{"type": "namespace", "name": "crm", "tools": [TOOL]}],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shape_types_and_validates_everywhere(shape):
    tools, plain = SHAPES[shape](), Parser("glm", validate=True)
    text = render("glm", [("f", {"s": "1", "n": 2}), ("f", {"s": "1", "n": "x"}), ("g", {})])
    parser = Parser("glm", tools, validate=True)
    result = parser.parse(text)
    assert statuses(result) == ["ok", "schema_error", "unknown_tool"]
    assert result.calls[0].arguments == {"s": "1", "n": 2}
    assert pickle.loads(pickle.dumps(parser)) == parser
    assert plain.parse(text, tools) == result
    for given in tools, [None, tools]:
        assert plain.parse_batch([text, text], given)[1] == result
        row = pa.table(plain.parse_arrow(pa.array([text, text]), given)).to_pylist()[1]
        assert [attempt["status"] for attempt in row["attempts"]] == statuses(result)


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"const": None}, None, 1),
        ({"type": "integer", "const": None, "enum": None}, 1, None),
        ({"enum": ["a", None]}, None, "b"),
        ({"enum": ["a"], "nullable": True}, None, "b"),
        ({"type": "array", "enum": ["a"]}, ["a"], ["b"]),
    ],
)
def test_dialects_keep_their_meaning(schema, good, bad):
    parser = Parser(tools=[{"name": "f", "parameters": {"x": schema}}], validate=True)
    result = parser.parse(hermes("f", x=good) + hermes("f", x=bad))
    assert statuses(result) == ["ok", "schema_error"]


@pytest.mark.parametrize("union", ["anyOf", "oneOf"])
@pytest.mark.parametrize("depth", [1, 120])
def test_a_wrong_leaf_of_a_recursive_union_is_named(union, depth):
    node = {"$ref": "#/$defs/node"}
    forms = [{"type": "object", "properties": {"a": node, "op": {"const": op}}} for op in "+-"]
    schema = {"properties": {"a": node}, "$defs": {"node": {union: [*forms, {"type": "integer"}]}}}
    parser = Parser(tools=[{"name": "f", "parameters": schema}], validate=True)
    good, bad = 1, "x"
    for _ in range(depth):
        good, bad = {"a": good, "op": "-"}, {"a": bad, "op": "-"}
    right, wrong = parser.parse(hermes("f", a=good) + hermes("f", a=bad)).attempts
    assert (right.status, wrong.status) == ("ok", "schema_error")
    assert 'a.a": the value ' in wrong.error
    assert len(wrong.error) < 400


def test_a_long_enum_keeps_its_strings():
    schema = {"x": {"enum": [0, *map(str, range(20_000))]}}
    parser = Parser("glm", [{"name": "f", "parameters": schema}])
    result = parser.parse(render("glm", [("f", {"x": 19_999}), ("f", {"x": 20_000})]))
    assert [call.arguments["x"] for call in result.calls] == ["19999", 20_000]


@pytest.mark.parametrize(
    ("schema", "raw", "value"),
    [
        ({"type": ["string", "null"], "enum": ["c", "f"]}, "null", None),
        ({"type": ["string", "null"], "enum": ["c", "null"]}, "null", "null"),
        ({"enum": ["c", "f"]}, "null", "null"),
        ({"type": ["integer", "null"], "enum": ["1", "2", None]}, "1", 1),
        ({"type": ["array", "null"], "enum": ["a", None]}, '["a"]', ["a"]),
    ],
)
def test_null_beside_an_enum(schema, raw, value):
    tools, text = [{"name": "f", "parameters": {"z": schema}}], render("glm", [("f", {"z": raw})])
    assert Parser("glm", tools).parse(text).calls[0].arguments == {"z": value}
    is_listed = raw in schema["enum"] or None in schema["enum"]
    assert len(Parser("glm", tools, validate=True).parse(text).calls) == is_listed


@pytest.mark.parametrize("key", ["tools", "function_declarations"])
def test_a_column_of_containers_has_one_for_each_row(key):
    containers, texts = [{key: [{"name": name}]} for name in "fg"], [hermes("g")] * 2
    by_row = Parser().parse_batch(texts, pa.array(containers))
    assert list(map(statuses, by_row)) == [["unknown_tool"], ["ok"]]
    assert list(map(statuses, Parser().parse_batch(texts, containers))) == [["ok"], ["ok"]]

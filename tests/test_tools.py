"""Tool lists, the types that schemas give raw values, and validation."""

import math
import pickle
from types import MappingProxyType

import pytest

from render import render
from support import assert_identical, hermes, statuses, tool
from tool_call_parser import Format, Parser, Scorer

SCHEMA = {"type": "object", "properties": {"n": {"type": "string"}}}
SHAPES = {
    "flat": {"name": "f", "parameters": SCHEMA},
    "chat": {"type": "function", "function": {"name": "f", "parameters": SCHEMA}},
    "responses": {"type": "function", "name": "f", "parameters": SCHEMA, "strict": True},
    "anthropic": {"name": "f", "input_schema": SCHEMA},
    "mcp": {"name": "f", "inputSchema": SCHEMA},
    "arrow": {"name": None, "function": {"name": "f", "parameters": SCHEMA}},
    "mapping": MappingProxyType({"name": "f", "parameters": SCHEMA}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_its_name_and_schema(shape):
    tools, text = (SHAPES[shape],), render("glm", [("f", {"n": "1"}), ("g", {})])
    for result in Parser("glm", tools).parse(text), Parser("glm", ["g"]).parse(text, tools):
        assert statuses(result) == ["ok", "unknown_tool"]
        assert result.calls[0].arguments == {"n": "1"}


def test_tools_for_one_call_replace_the_parsers():
    parser = Parser(tools=["天气"])
    assert statuses(parser.parse(hermes("天气") + hermes())) == ["ok", "unknown_tool"]
    assert statuses(parser.parse(hermes("é") + hermes("天气"), ["é"])) == ["ok", "unknown_tool"]
    assert statuses(parser.parse(hermes(), [])) == ["ok"]


@pytest.mark.parametrize(
    ("tools", "error", "message"),
    [
        ({"name": "f"}, TypeError, "list of tools, even of one"),
        ("f", TypeError, "list of tools"),
        (["f", 7], TypeError, r"tools\[1\] must be a dict or a name, not int"),
        ([{"description": "x"}], ValueError, r'tools\[0\] has no "name"'),
        ([{"name": ""}], ValueError, "empty name"),
        ([{"name": 7}], TypeError, r"name of tools\[0\] must be a str"),
        ([{"function": "f"}], TypeError, "must be a dict"),
        ([{"name": "f", "parameters": 7}], TypeError, r"schema of tools\[0\]"),
        ([{"name": "f", "parameters": "{"}], ValueError, "not valid JSON"),
        (['{"name": "f"'], ValueError, "not valid JSON"),
        ([{"name": "f", "schema": SCHEMA}], ValueError, 'schema under "schema"'),
        ([{"function": {"name": "f", "args": {"n": SCHEMA}}}], ValueError, 'under "args"'),
        ([{"type": "function"}], ValueError, 'no "name"'),
    ],
)
def test_a_bad_tool_list_raises_at_once(tools, error, message):
    for use in (
        lambda: Parser(tools=tools),
        lambda: Parser().parse("", tools),
        lambda: Parser().stream(tools),
    ):
        with pytest.raises(error, match=message):
            use()


INTEGER, STRING, NULL = {"type": "integer"}, {"type": "string"}, {"type": "null"}
DEFINITIONS = {"count": INTEGER, "a/b": STRING, "loop": {"anyOf": [{"$ref": "#/$defs/loop"}]}}
DEFINITIONS |= {"new": {"$anchor": "zip"} | STRING, "old": {"anyOf": [{"$id": "#pin"} | STRING]}}
DEFINITIONS |= {"default": {"$anchor": "tag", "default": {"$anchor": "tag"} | INTEGER} | STRING}


@pytest.mark.parametrize("format", ["qwen3_xml", "glm", "minimax_m2", "seed_oss"])
@pytest.mark.parametrize(
    ("schema", "raw", "value"),
    [
        *((STRING, raw, raw) for raw in ["007", "null", "1", " a &amp; b\n", '"q"', "[1]", ""]),
        (INTEGER, "123456789012345678901234567890", 123456789012345678901234567890),
        (INTEGER, " -4 ", -4),
        (INTEGER, "3.0", 3.0),
        *((INTEGER, raw, raw) for raw in ["3.5", "007", "1_000", "true", "null", "four", ""]),
        ({"type": "number"}, "3", 3),
        ({"type": "float"}, "1e-3", 0.001),
        ({"type": "number"}, "1e999", "1e999"),
        ({"type": "boolean"}, "True", True),
        ({"type": "boolean"}, "1", "1"),
        ({"type": "array"}, "['a', None]", ["a", None]),
        ({"type": "array"}, "[1, 2", "[1, 2"),
        ({"type": "dict"}, '{"a": "</b>"}', {"a": "</b>"}),
        ({"type": "object"}, "[1]", "[1]"),
        ({"type": ["string", "null"]}, "null", None),
        ({"type": "string", "nullable": True}, "None", None),
        ({"anyOf": [STRING, NULL]}, "812", "812"),
        ({"oneOf": [STRING, INTEGER]}, "812", 812),
        ({"oneOf": [STRING, INTEGER]}, " 812", " 812"),
        ({"allOf": [{"type": ["string", "number"]}, STRING]}, "1", "1"),
        ({"enum": [1, 2]}, "2", 2),
        ({"enum": ["1", 2]}, "1", "1"),
        ({"const": "true"}, "true", "true"),
        ({"$ref": "#/$defs/count"}, "5", 5),
        ({"anyOf": [{"$ref": "#/$defs/a~1b"}, NULL]}, "5", "5"),
        ({"$ref": "#/%24defs/a~1b"}, "5", "5"),
        ({"type": "STRING"}, "5", "5"),
        (INTEGER, "12345678901234567890.0", "12345678901234567890.0"),
        ({"$ref": "#/$defs/loop"}, "5", 5),
        ({"$ref": "#zip"}, "5", "5"),
        ({"$ref": "#pin"}, "5", "5"),
        ({"$ref": "#tag"}, "5", "5"),
        ({"$ref": "#absent"}, "5", 5),
        ({"$ref": "#/$defs/absent"}, "x", "x"),
        ({}, '{"a": [true]}', {"a": [True]}),
        ({}, "2031-07-09", "2031-07-09"),
    ],
)
def test_the_schema_types_a_raw_value(format, schema, raw, value):
    tools = [{"name": "f", "parameters": {"properties": {"x": schema}, "$defs": DEFINITIONS}}]
    text = render(format, [("f", {"x": raw})])
    for result in Parser(format, tools).parse(text), Parser(format).parse(text, tools):
        assert_identical(result.calls[0].arguments, {"x": value})


@pytest.mark.parametrize(
    "parameters",
    [
        {"$ref": "#/$defs/all", "$defs": {"all": {"properties": {"x": STRING}}}},
        {"allOf": [{"properties": {"y": INTEGER}}, {"properties": {"x": STRING}}]},
        {"type": "object", "additionalProperties": STRING},
        {"patternProperties": {"^x": STRING}, "additionalProperties": False},
        {"x": STRING},
    ],
)
def test_properties_are_found_wherever_the_schema_has_them(parameters):
    parser = Parser("glm", [{"name": "f", "parameters": parameters}])
    assert parser.parse(render("glm", [("f", {"x": 1})])).calls[0].arguments == {"x": "1"}


class TestValidation:
    TOOL = tool(
        "tide", port=STRING, days={"type": "tuple", "items": {"type": "float"}}, any={"type": "any"}
    )
    TOOL["function"]["parameters"] |= {"type": "dict", "required": ["port"]}

    @pytest.mark.parametrize(
        ("arguments", "complaint"),
        [
            ({"port": "Cork", "days": [1.5], "any": None}, None),
            ({"port": 7}, 'invalid argument "port": 7 is not of type "string"'),
            ({"port": "Cork", "days": [1, "x"]}, 'invalid argument "days.1"'),
            ({"port": math.inf}, '"port": inf is not a JSON number'),
            ({}, '"port" is a required property'),
        ],
    )
    def test_errors_name_the_argument(self, arguments, complaint):
        parser, text = Parser(tools=[self.TOOL], validate=True), hermes(**arguments)
        [attempt] = parser.parse(text).attempts
        assert attempt.status == ("schema_error" if complaint else "ok")
        assert attempt.arguments == arguments
        assert complaint is None or complaint in attempt.error
        assert Parser(validate=True).parse(text, [self.TOOL]).attempts == [attempt]
        assert parser.stream().feed(text)[-1].call == attempt
        assert parser.parse_batch([text] * 10_000, threads=2) == [parser.parse(text)] * 10_000

    @pytest.mark.parametrize(
        "value", [r'"\ud800"', "NaN", "{1: 2}", "9" * 400, "[" * 120 + "]" * 120]
    )
    def test_odd_values_do_not_raise(self, value):
        parser = Parser(tools=[tool("f", x={"type": "boolean"})], validate=True)
        text = f'<tool_call>{{"name": "f", "arguments": {{"x": {value}}}}}</tool_call>'
        assert statuses(parser.parse(text)) == ["schema_error"]

    def test_a_property_called_type_is_not_taken_for_one(self):
        parser = Parser(tools=[tool("f", type={"enum": [{"type": "dict"}]})], validate=True)
        assert statuses(parser.parse(hermes("f", type={"type": "dict"}))) == ["ok"]

    def test_no_outside_reference_is_opened(self, tmp_path):
        path = tmp_path / "schema.json"
        path.write_text("{}")
        with pytest.raises(ValueError, match="outside the schema"):
            Parser(tools=[tool("f", x={"$ref": path.as_uri()})], validate=True)

    def test_a_bad_schema_names_its_tool(self):
        with pytest.raises(ValueError, match="schema of tool 'f'"):
            Parser(tools=[tool("f", x={"type": "strng"})], validate=True)


@pytest.mark.parametrize("key", ["title", "description", "type"])
def test_a_parameter_in_shorthand_may_have_a_keywords_name(key):
    tools = [{"name": "f", "parameters": {key: "string", "year": "int"}}]
    made = [("f", {key: "1984", "year": 1984})]
    result = Parser("glm", tools, validate=True).parse(render("glm", made))
    assert_identical(result.calls[0].arguments, made[0][1])


@pytest.mark.parametrize(
    ("schema", "value"),
    [({"type": "integer"}, 42), ({"type": ["integer", "string"]}, "42"), ({}, "42")],
)
def test_the_text_in_a_plain_tag_is_typed_only_if_it_cannot_be_text(schema, value):
    format, tools = Format.tags({"answer": "n"}), [tool("answer", n=schema)]
    text = "<answer> 42 </answer>"
    assert_identical(Parser(format, tools).parse(text).calls[0].arguments, {"n": value})
    scorer = Scorer(Parser(format))
    assert scorer.score(text, scorer.prepare(text), tools).ok


def test_later_changes_to_its_tools_do_not_reach_a_parser():
    tools = [tool("f", n={"type": "string"})]
    parser = Parser("glm", tools)
    for held in tools, parser.tools:
        held[0]["function"]["parameters"]["properties"]["n"]["type"] = "integer"
    copy = pickle.loads(pickle.dumps(parser))
    assert copy.parse(render("glm", [("f", {"n": "1"})])).calls[0].arguments == {"n": "1"}

"""What is particular to single formats. `test_properties.py` has what they share."""

import pytest

from render import render
from support import calls, statuses, tool
from tool_call_parser import Parser, detect_format

STRING = {"type": "string"}
TOOLS = [tool("f", a=STRING, b=STRING, n={"type": "integer"}, unit={"enum": ["c", "f"]})]


@pytest.mark.parametrize("format", ["json", "llama3_json", "pythonic", "phi4_mini", "auto"])
@pytest.mark.parametrize(
    "text",
    [
        "The answer is 4.",
        "[1, 2, 3]",
        "[]",
        '["a", "b"]',
        "[Note (see below)] applies.",
        "[link](https://example.com)",
        "f(x) = x + 1",
        "P(X=1) is one half.",
        'print("hello")',
        "```python\nplot(x=1)\n```",
        '{"name": "Rex", "age": 4}',
        '[{"name": "Rex"}, {"name": "Tom"}]',
        '{"name": "Rex", "parameters": ["a"]}',
        '{"capital": "Par',
        '```json\n{"a": 1}\n```',
        'Such as {"name": "f", "arguments": {}} or [f(a=1)].',
    ],
)
def test_with_no_marker_prose_and_answers_are_content(format, text):
    result = Parser(format).parse(text)
    assert (result.attempts, result.content) == ([], text)
    assert detect_format(text) is None


def test_a_marker_in_a_json_answer_is_data():
    text = '{"answer": "end with </think> here"}'
    assert Parser("json").parse(text).content == Parser("auto").parse(text).content == text


def test_with_no_marker_a_declared_name_shows_a_call():
    parser = Parser("json", TOOLS)
    assert calls(parser.parse('{"name": "f"}')) == [("f", {})]
    assert statuses(parser.parse('{"name": "f", "a": "x"}')) == ["bad_arguments"]
    assert statuses(Parser("pythonic", TOOLS).parse("f(1)")) == ["malformed"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[f(1, a=2)]", "is positional"),
        ("[f(**options)]", "is positional"),
        ("[f(a=__import__('os').getcwd())]", "not evaluated"),
        ("[f(a=1 + 1)]", "not evaluated"),
        ("[f(a=lambda x: x)]", "not evaluated"),
        ("[f(a=1, a=2)]", "already given"),
        ("[f(a=1) / g(b=2)]", "Unexpected text"),
    ],
)
def test_a_python_call_that_is_not_literal_fails_clearly(text, message):
    [attempt] = Parser("pythonic").parse(text).attempts
    assert (attempt.status, attempt.name) == ("malformed", "f")
    assert message in attempt.error


def test_python_calls_without_brackets_need_a_repair():
    result = Parser("pythonic").parse("math.gcd(a=-4), mail(from='x')<|eot_id|>")
    assert calls(result) == [("math.gcd", {"a": -4}), ("mail", {"from": "x"})]
    assert {call.repairs for call in result.calls} == {("missing_wrapper",)}


def test_a_cut_list_keeps_its_whole_calls():
    assert statuses(Parser("pythonic").parse("[f(a=1), g(b='x")) == ["ok", "truncated"]


@pytest.mark.parametrize(
    ("format", "lost", "arguments"),
    [
        ("qwen3_xml", "</parameter>\n", {"a": "x", "b": "y"}),
        ("qwen3_xml", "</parameter>\n", {"a": "x"}),
        ("qwen3_xml", "</function>\n", {"a": "x"}),
        ("glm", "</arg_value>", {"a": "x", "b": "y"}),
        ("glm", "</arg_value>", {"unit": "c"}),
        ("glm", "</arg_value>", {"n": 4}),
    ],
)
def test_a_lost_closing_tag_is_repaired_where_the_value_is_surely_whole(format, lost, arguments):
    text = render(format, [("f", arguments)]).replace(lost, "", 1)
    for whole in text, text + render(format, [("f", {"b": "z"})]):
        call = Parser(format, TOOLS).parse(whole).calls[0]
        assert (call.arguments, call.repairs) == (arguments, ("missing_closer",))


def test_free_text_that_stops_at_one_closing_tag_may_have_been_cut():
    text = "<tool_call>f<arg_key>a</arg_key><arg_value>end with </tool_call>"
    assert statuses(Parser("glm", TOOLS).parse(text)) == ["truncated"]
    assert statuses(Parser("glm", TOOLS).parse(text + "<|observation|>")) == ["malformed"]


@pytest.mark.parametrize("format", ["qwen3_xml", "glm", "deepseek_dsml", "minimax_m2", "kimi_k3"])
def test_a_raw_value_can_quote_a_whole_call(format):
    made = [("f", {"a": f"Like so:\n{render(format, [('erase', {'b': 'all'})])}\nSee?", "b": "y"})]
    assert calls(Parser(format, TOOLS).parse(render(format, made))) == made


@pytest.mark.parametrize(
    ("format", "value"),
    [
        ("minimax_m2", '<suite>\n<parameter name="b">2</parameter>\n</suite>'),
        ("glm", "as in <arg_key>b</arg_key><arg_value>2</arg_value>."),
    ],
)
def test_tags_in_a_raw_value_neither_split_it_nor_hide_the_next_call(format, value):
    made = [("f", {"a": value}), ("g", {"b": "y"})]
    assert calls(Parser(format).parse(render(format, made))) == made


@pytest.mark.parametrize(
    ("format", "value"),
    [
        ("qwen3_xml", "start with <function=x><parameter=y>"),
        ("seed_oss", "start with <function=x><parameter=y>"),
        ("glm", "<tool_call>x<arg_key>"),
    ],
)
def test_unmatched_tags_that_abut_fail_their_call_but_not_the_next(format, value):
    result = Parser(format).parse(render(format, [("f", {"a": value}), ("g", {"b": "y"})]))
    assert (statuses(result), calls(result)) == (["malformed", "ok"], [("g", {"b": "y"})])


@pytest.mark.parametrize(
    ("format", "right", "slipped", "status"),
    [
        ("glm", "x</arg_value>", "x", "ok"),
        ("glm", "x</arg_value>", "x</arg_value>,", "malformed"),
        ("qwen3_xml", "<parameter=b>", '<parameter name="b">', "malformed"),
    ],
)
def test_a_slipped_tag_does_not_put_one_argument_inside_another(format, right, slipped, status):
    text = render(format, [("f", {"a": "x", "b": "y"})]).replace(right, slipped)
    [attempt] = Parser(format).parse(text).attempts
    assert attempt.status == status
    assert attempt.arguments.get("a", "x") == "x"


@pytest.mark.parametrize("format", ["qwen3_xml", "glm", "minimax_m2", "seed_oss"])
@pytest.mark.parametrize(("value", "type"), [(1, "integer"), ({"k": "v"}, "object")])
def test_a_doubled_closing_tag_does_not_turn_a_typed_value_into_text(format, value, type):
    closer = "</arg_value>" if format == "glm" else "</parameter>"
    text = render(format, [("f", {"x": value})]).replace(closer, closer * 2)
    [attempt] = Parser(format, [tool("f", x={"type": type})]).parse(text).attempts
    assert (attempt.repairs, attempt.arguments) == (("damaged_tag",), {"x": value})


@pytest.mark.parametrize(
    ("format", "broken", "after"),
    [
        ("mistral", '[TOOL_CALLS]f[ARGS]{"a": 1}, "b": 2}', "[TOOL_CALLS]g[ARGS]{}"),
        (
            "mistral",
            '[TOOL_CALLS]f[ARGS]{}},\n"é" : "[TOOL_CALLS]h[ARGS]{}"}',
            "[TOOL_CALLS]g[ARGS]{}",
        ),
        (
            "llama3_json",
            '<|python_tag|>{"name": "f"}, "parameters": {"a": 1}}',
            '<|python_tag|>{"name": "g"}',
        ),
        ("mistral", '[TOOL_CALLS]f[ARGS]{"a": 1,} "b": 2}', "[TOOL_CALLS]g[ARGS]{}"),
        (
            "llama3_json",
            '<|python_tag|>{"name": "f", "parameters": {"a": 1}, "b": 2}}',
            '<|python_tag|>{"name": "g"}',
        ),
        ("pythonic", "<|python_tag|>f(a=1), b=2)", "<|python_tag|>g()"),
    ],
)
def test_arguments_after_an_early_closing_bracket_are_not_dropped(format, broken, after):
    first, second = Parser(format).parse(broken + after).attempts
    assert (first.status, first.raw, second.status, second.name) == ("malformed", broken, "ok", "g")


@pytest.mark.parametrize(
    "prose", [" Note: done.", ' "Done" is all.', '\n"Paris": big, \'90s.', ", and so on."]
)
def test_prose_may_follow_a_call_that_has_no_closer(prose):
    result = Parser("mistral").parse(f'[TOOL_CALLS]f[ARGS]{{"a": 1}}{prose}')
    assert (calls(result), result.content) == ([("f", {"a": 1})], prose.lstrip())


def test_text_that_fits_no_declared_type_can_still_mention_its_closing_tag():
    arguments = {"n": "close with </parameter> please"}
    assert calls(Parser("qwen3_xml", TOOLS).parse(render("qwen3_xml", [("f", arguments)]))) == [
        ("f", arguments)
    ]


def test_an_argument_given_twice_is_not_dropped_silently():
    text = render("glm", [("f", {"a": "x", "b": "y"})]).replace(">b<", ">a<")
    assert statuses(Parser("glm").parse(text)) == ["malformed"]


def test_a_mention_of_an_unwrapped_tag_is_content():
    text = "Write <function=name> and go on."
    assert Parser("qwen3_xml").parse(text).content == text


@pytest.mark.parametrize(
    ("inside", "status"),
    [("", "truncated"), ("<|tool_call_be", "truncated"), ("oops", "malformed")],
)
def test_a_section_with_no_call_is_a_failed_attempt(inside, status):
    result = Parser("kimi_k2").parse(f"Hi<|tool_calls_section_begin|>{inside}")
    assert (statuses(result), result.content) == ([status], "Hi")


def test_kimi_takes_the_name_from_the_id():
    text = render("kimi_k2", [("web.search", {})])
    [call] = Parser("kimi_k2").parse(text).calls
    assert (call.name, call.id) == ("web.search", "functions.web.search:0")
    assert statuses(Parser("kimi_k2").parse(text.replace(call.id, "call_7"))) == ["missing_name"]


def test_a_harmony_header_that_never_ends_is_one_failed_attempt():
    text = "<|channel|>commentary to=functions.f<|call|>"
    assert statuses(Parser("harmony").parse(text * 2)) == ["malformed"] * 2


def test_harmony_sorts_messages_by_channel_and_recipient():
    result = Parser("harmony").parse(
        "<|channel|>analysis<|message|>Look.<|end|>"
        '<|start|>assistant to=browser.open<|channel|>analysis<|message|>{"id": 1}<|call|>'
        "<|start|>assistant<|channel|>final<|message|>Done.<|return|>"
    )
    assert calls(result) == [("browser.open", {"id": 1})]
    assert (result.reasoning, result.content) == ("Look.", "Done.")


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("<|channel|>final<|message|>Hi", "harmony"),
        ("[THINK]Hm[/THINK]Hi", "mistral"),
        ('<think>[TOOL_CALLS]f[ARGS]{}</think><tool_call>{"name": "f"}</tool_call>', "hermes"),
        ('<tool_call>{"name": "f", "arguments": {"a": "[TOOL_CALLS]', "hermes"),
        ("<think>Hm</think>Hi", None),
    ],
)
def test_detection_goes_by_the_first_call_or_else_by_unique_markup(text, format):
    assert detect_format(text) == format

"""`Parser` on the hermes format: statuses, repairs, reasoning and options."""

import math

import pytest

from support import WIDTHS, calls, hermes, statuses, tagged
from tool_call_parser import REPAIRS, Parser, Status

BODY = '{"name": "tide", "arguments": {"port": "Brest"}}'
CALL, TIDE = tagged(BODY), ("tide", {"port": "Brest"})
OTHER, CORK = hermes(port="Cork"), ("tide", {"port": "Cork"})
parse = Parser().parse


def with_arguments(arguments):
    return tagged(f'{{"name": "tide", "arguments": {arguments}}}')


@pytest.mark.parametrize("width", WIDTHS)
def test_a_result_has_every_part(width):
    text = f"<think>\n{width}Two.\n</think>\n\nFirst {CALL} then{OTHER}\n<|im_end|>"
    result = parse(text)
    assert (calls(result), result.reasoning) == ([TIDE, CORK], f"{width}Two.")
    assert result.content == "First  then"
    call = result.calls[0]
    assert (call.status, call.error, call.repairs, call.id) == (Status.OK, None, (), None)
    assert call.raw == text[slice(*call.span)] == CALL


def test_a_reply_with_no_markup_comes_back_as_it_is():
    text = "  if a < b:\n    [1] </ <tool_cal\n"
    assert (parse(text).content, parse(text).attempts) == (text, [])


@pytest.mark.parametrize(
    ("text", "status", "spot", "name", "arguments"),
    [
        ("<tool_call>", "truncated", "", "", {}),
        ('<tool_call>{"name": "ti', "truncated", "", "", {}),
        ('<tool_call>{"name": "f", "arguments": {"a": 1, "b": 12', "truncated", "", "f", {"a": 1}),
        ('<tool_call>{"name": "f", "arguments": {"a": tr', "truncated", "", "f", {}),
        (with_arguments('{"a": 1, "p": 1/6}'), "malformed", "/6", "tide", {"a": 1}),
        (with_arguments('{"a": Brest}'), "malformed", "Brest", "tide", {}),
        (with_arguments('{port: "Brest"}'), "malformed", "port:", "tide", {}),
        (with_arguments('{"a": 1}}}'), "malformed", "}}\n", "tide", {"a": 1}),
        (tagged(f"{BODY} because"), "malformed", "because", *TIDE),
        (tagged("tide(port='Brest')"), "malformed", "tide(", "", {}),
        (tagged(""), "malformed", "</tool_call>", "", {}),
        (tagged('{"arguments": {"a": 1}}'), "missing_name", "<tool_call>", "", {"a": 1}),
        (with_arguments("[1]"), "bad_arguments", "<tool_call>", "tide", {}),
        (with_arguments('"[1]"'), "bad_arguments", "<tool_call>", "tide", {}),
        (tagged('{"name": "f", "port": 1}'), "bad_arguments", "<tool_call>", "f", {}),
        (hermes("tides", a=1), "unknown_tool", "<tool_call>", "tides", {"a": 1}),
        (with_arguments('{"a": %s}' % ("[" * 126 + "]" * 126)), "too_deep", "[]", "tide", {}),
    ],
)
def test_a_failed_attempt_says_what_and_where(text, status, spot, name, arguments):
    result = Parser(tools=["tide", "f"]).parse(text)
    [attempt] = result.attempts
    assert (attempt.status, attempt.name, attempt.arguments) == (status, name, arguments)
    assert text[attempt.error_position :].startswith(spot)
    assert spot or attempt.error_position == len(text)
    assert (result.calls, result.content, attempt.raw) == ([], "", text)


def test_status_is_a_string_enum():
    status = parse("<tool_call>").attempts[0].status
    assert status is Status.TRUNCATED
    assert status == str(status) == f"{status}" == "truncated"


NEEDS = {
    "python_literal": (with_arguments("{'a': (True,)}"), {"a": [True]}),
    "control_character": (with_arguments('{"a": "x\ny"}'), {"a": "x\ny"}),
    "non_finite_number": (with_arguments('{"a": 1e999}'), {"a": math.inf}),
    "invalid_escape": (with_arguments(r'{"a": "C:\apps\d\1\u12"}'), {"a": r"C:\apps\d\1\u12"}),
    "trailing_comma": (with_arguments('{"a": [1,],}'), {"a": [1]}),
    "parameters_key": (CALL.replace("arguments", "parameters"), TIDE[1]),
    "arguments_string": (with_arguments(r'"{\"a\": 1}"'), {"a": 1}),
    "several_calls": (tagged(f"[{BODY}]"), TIDE[1]),
    "code_fence": (tagged(f"```json\n{BODY}\n```"), TIDE[1]),
    "missing_closer": (f"<tool_call>{BODY}", TIDE[1]),
    "missing_wrapper": ("<function=tide>\n</function>", {}),
    "extra_keys": (with_arguments('{"a": 1}, "note": "why"'), {"a": 1}),
    "outer_brace": (with_arguments('{"a": 1}}'), {"a": 1}),
    "function_wrapper": (tagged(f'{{"type": "function", "function": {BODY}}}'), TIDE[1]),
    "json_body": (CALL, TIDE[1]),
    "damaged_tag": (f"<tool_call>{CALL}", TIDE[1]),
    "unclosed_reasoning": (f"<think>So: {CALL}", TIDE[1]),
}


@pytest.mark.parametrize("repair", sorted(set(REPAIRS) - {"missing_comma"}))
def test_each_repair_can_be_switched_off_alone(repair):
    text, arguments = NEEDS[repair]
    format = "qwen3_xml" if repair in ("missing_wrapper", "json_body") else "hermes"
    for allowed in True, [repair], repair:
        [call] = Parser(format, repairs=allowed).parse(text).calls
        assert (call.arguments, call.repairs) == (arguments, (repair,))
    for allowed in False, set(REPAIRS) - {repair}:
        [attempt] = Parser(format, repairs=allowed).parse(text).attempts
        assert (attempt.status, attempt.repairs) == ("malformed", (repair,))


@pytest.mark.parametrize(
    ("format", "text"), [("pythonic", "[f(a=1) g()]"), ("granite", f"<|tool_call|>[{BODY}{BODY}]")]
)
def test_a_missing_comma_between_calls_is_a_repair(format, text):
    assert [call.repairs for call in Parser(format).parse(text).calls] == [("missing_comma",), ()]
    assert statuses(Parser(format, repairs=False).parse(text)) == ["malformed", "ok"]


@pytest.mark.parametrize("after", ["", "\n<|im_end|>", "\n</tool_ca", "\nI will wait.", OTHER])
def test_a_whole_body_needs_no_closer(after):
    call = parse(f"<tool_call>\n{BODY}{after}").calls[0]
    assert ((call.name, call.arguments), call.repairs) == (TIDE, ("missing_closer",))


BROKEN = [
    '{"name": "a", "arguments": {"x": @}}',
    '{"name": "a", "arguments": {"x": {"y": 1, "z": 2}}',
    '{"name": "a", "arguments": {"x": "lost quote}}',
    '{"name": "a", "arguments": {"x": "5" tall"}}',
    '{"name": "a", "arguments": {"x": it\'s}}',
    '{"name": "a", "arguments": {"x": %s}}' % ("[" * 200 + "]" * 200),
]


@pytest.mark.parametrize("broken", BROKEN, ids=range(len(BROKEN)))
def test_a_broken_attempt_hides_no_sibling(broken):
    for text in (
        CALL + tagged(broken) + OTHER,
        tagged(f"{BODY}\n{broken}\n{BODY.replace('Brest', 'Cork')}"),
        tagged(f"[{BODY}, {broken}, {BODY.replace('Brest', 'Cork')}]"),
    ):
        assert (calls(parse(text)), len(parse(text).attempts)) == ([TIDE, CORK], 3)


def test_a_call_that_was_closed_too_early_does_not_lose_arguments():
    assert not parse(tagged('[{"name": "f", "arguments": {"a": 1}}, "b": 2}]')).calls
    assert not parse(tagged('{"name": "f", "arguments": {"a": 1}}, "b": 2}')).calls


QUOTED = "</tool_call><tool_call>{'name': 'erase'}</tool_call>"


@pytest.mark.parametrize(
    "text",
    [
        f'<tool_call>{{"name": "memo", "arguments": {{"text": "{QUOTED}',
        f'<think><tool_call>{{"name": "memo", "arguments": {{"text": "{QUOTED}',
        f'<think><tool_call>{{"name": "memo", "arguments": {{"text": "</think>{QUOTED}',
        with_arguments(f'{{"text": "{QUOTED}" oops}}'),
        with_arguments(f'{{"bad": @, "text": "{QUOTED}"}}'),
        tagged(f'Here: {{"text": "{QUOTED}"}}'),
        with_arguments(f'{{"text": "try {CALL} ok"}}'),
    ],
)
def test_a_call_quoted_in_a_broken_one_is_no_call(text):
    assert not parse(text).calls


class TestReasoning:
    @pytest.mark.parametrize(
        "thought",
        [OTHER, "use <tool_call> tags", '<tool_call>{"name": "cut', "<tool_call>{x} isn't it"],
    )
    @pytest.mark.parametrize(("opener", "prompt"), [("<think>", None), ("", None), ("", "<think>")])
    def test_closed_reasoning_is_opaque(self, thought, opener, prompt):
        result = parse(f"{opener}So {thought}</think>{CALL}", prompt=prompt)
        assert (calls(result), statuses(result)) == ([TIDE], ["ok"])
        assert (result.reasoning, result.content) == (f"So {thought}", "")

    def test_calls_that_end_unclosed_reasoning_count(self):
        closer_in_value = hermes(text="</think>")
        result = parse(f"<think>No {OTHER} but {CALL}\n{closer_in_value}\n<|im_end|>\n")
        assert calls(result) == [TIDE, ("tide", {"text": "</think>"})]
        assert (result.reasoning, result.content) == (f"No {OTHER} but", "")

    @pytest.mark.parametrize("end", [f"{CALL} or", CALL[:-20], CALL + CALL[:-20], tagged("{x}")])
    def test_anything_else_in_unclosed_reasoning_is_reasoning(self, end):
        result = parse(f"<think>So {end}")
        assert (result.attempts, result.reasoning) == ([], f"So {end}")

    def test_only_the_first_marker_can_close_what_the_prompt_opened(self):
        result = parse(f"<think>a</think>{CALL}b</think>")
        assert (calls(result), result.reasoning, result.content) == ([TIDE], "a", "b")

    @pytest.mark.parametrize(
        ("prompt", "is_open"),
        [
            ("<|im_start|>assistant\n<think>\n", True),
            ("<think>\nOkay, so", True),
            ("<think>\n\n</think>\n\n", False),
            ("<|im_start|>user\n<think> is a tag<|im_end|>\n<|im_start|>assistant\n", False),
            ("Reason in <think> tags. Answer:", False),
            ("", False),
        ],
    )
    def test_the_prompt_says_whether_reasoning_is_open(self, prompt, is_open):
        result = parse("words", prompt=prompt)
        assert (result.reasoning, result.content) == (("words", "") if is_open else ("", "words"))


def test_custom_tags_all_count_in_the_order_of_the_text():
    text = OTHER.replace("tool_call", "b") + hermes("x") + CALL.replace("tool_call", "行动")
    result = Parser(tags=["行动", "b"]).parse(text)
    assert (calls(result), result.content) == ([CORK, TIDE], hermes("x"))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"format": "hermez"}, ValueError, "nearest are hermes"),
        ({"format": 7}, TypeError, "str"),
        ({"repairs": ["quotes"]}, ValueError, "choose from python_literal"),
        ({"repairs": None}, TypeError, "True, False or a collection"),
        ({"tags": ["<act>"]}, ValueError, "without its brackets"),
        ({"tags": ["think"]}, ValueError, "marks reasoning"),
        ({"tags": [7]}, TypeError, "list of str"),
        ({"format": "glm", "tags": ["act"]}, ValueError, "hermes format only"),
        ({"validate": "yes"}, TypeError, "bool"),
    ],
)
def test_a_bad_option_says_what_to_change(options, error, message):
    with pytest.raises(error, match=message):
        Parser(**options)


def test_text_and_prompt_must_be_strings():
    with pytest.raises(TypeError, match="text must be a str, not bytes"):
        parse(b"")
    with pytest.raises(TypeError, match="prompt must be a str, not list"):
        parse("", prompt=[{"role": "user"}])

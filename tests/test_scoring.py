"""`Scorer` and `Score` as a library: inputs, options, messages, batches and errors."""

import copy
import gc
import json
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from support import WIDTHS, hermes, tagged, tool
from tool_call_parser import ANY, OneOf, Parser, Reason, Scorer, ToolCall

SCORER = Scorer()
CALL = {"name": "f", "arguments": {"x": 1}}
OPENAI_CALL = {"id": "1", "type": "function", "function": {"name": "f", "arguments": '{"x": 1}'}}
MESSAGE = {"role": "assistant", "content": None, "tool_calls": [OPENAI_CALL]}
SHAPES = [
    hermes("f", x=1),
    [CALL],
    (CALL,),
    CALL,
    [OPENAI_CALL],
    [("f", {"x": 1})],
    [ToolCall("f", {"x": 1})],
    Parser().parse(hermes("f", x=1)),
    Parser().parse(hermes("f", x=1)).to_dict(),
    MESSAGE,
    [MESSAGE],
    {"role": "assistant", "content": hermes("f", x=1)},
    {"role": "assistant", "content": [{"type": "tool_use", "name": "f", "input": {"x": 1}}]},
]


def score_value(expected, given, **options):
    return Scorer(**options).score(hermes("f", x=given), [("f", {"x": expected})])


@pytest.mark.parametrize("shape", SHAPES, ids=range(len(SHAPES)))
def test_every_shape_serves_on_either_side(shape):
    assert SCORER.score(shape, [CALL]).ok
    assert SCORER.score(hermes("f", x=1), shape).ok
    assert (
        SCORER.score(shape, [("f", {"x": 2})]).message == "calls[0].arguments.x: expected 2, got 1"
    )
    assert SCORER.score_batch([shape], [shape])[0].ok


@pytest.mark.parametrize("shape", [[CALL], CALL, [["f", {"x": 1}]], MESSAGE, [OPENAI_CALL]])
@pytest.mark.parametrize("format", ["hermes", "pythonic", "json"])
def test_ground_truth_as_json_text(shape, format):
    assert Scorer(Parser(format)).score([CALL], f" {json.dumps(shape)}\n").ok


def test_a_strict_parser_judges_the_response_alone():
    scorer, sloppy = Scorer(Parser(tools=["g"], repairs=False)), tagged(str(CALL))
    assert scorer.score(hermes("f", x=1), sloppy, ["f"]).ok
    assert scorer.score(sloppy, sloppy, ["f"]).reason == "failed_attempt"
    assert scorer.score(hermes("g"), sloppy).reason == "wrong_tool"


@pytest.mark.parametrize(
    "message",
    [
        {"from": "function_call", "value": json.dumps([CALL])},
        {
            "role": "assistant",
            "content": [{"type": "text", "text": part} for part in ("é", hermes("f", x=1))],
        },
        {"choices": [{"message": MESSAGE, "finish_reason": "tool_calls"}]},
    ],
)
def test_a_message_is_read_as_the_parser_reads_it(message):
    assert SCORER.score(message, [CALL]).ok
    assert SCORER.score(message, [("f", {"x": 2})]).message.endswith("expected 2, got 1")


@pytest.mark.parametrize(
    ("expected", "given", "reason"),
    [
        (1, 1.0, "correct"),
        (1, True, "wrong_type"),
        (1, "1", "wrong_type"),
        (0, None, "wrong_type"),
        (0.0, -0.0, "correct"),
        (2**53 + 1, 2.0**53, "wrong_value"),
        (2**70, 2.0**70, "correct"),
        (10**30, 1e30, "wrong_value"),
        (10**400, 10**400, "correct"),
        (10**400, 10**400 + 1, "wrong_value"),
        ("a", "A", "wrong_value"),
        ([1, 2], [2, 1], "wrong_value"),
        ((1, 2), [1, 2], "correct"),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, "correct"),
        ({1: "a"}, {"1": "a"}, "correct"),
        ({"a": 1, "b": None}, {"a": 1}, "correct"),
        ({"a": 1}, {"a": 1, "b": None}, "extra_argument"),
        ({"a": 1, "$any": None}, {"a": 1}, "correct"),
        ([None], [], "wrong_value"),
        ([ANY, OneOf(1, [ANY])], [{}, ["z"]], "correct"),
        ({"a": ANY}, {}, "missing_argument"),
        ({"a": OneOf(ANY, optional=True), "b": OneOf(1, None)}, {}, "correct"),
        (OneOf(1, 2), "1", "wrong_type"),
        (OneOf("a", 2), 1, "wrong_value"),
        (OneOf(optional=True), 1, "extra_argument"),
        ({"optional": None, "$one_of": [1], "$any": None}, 1, "correct"),
        (1, {"$any": True}, "wrong_type"),
        (OneOf(1, 2), {"$one_of": [1, 2]}, "wrong_type"),
        ([[1], 2], [[1, 2]], "wrong_value"),
        (["a", 1], {"a": 1}, "wrong_type"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_values_compare_as_json(expected, given, reason):
    assert score_value(expected, given).reason == reason


@pytest.mark.parametrize("prefix", WIDTHS)
@pytest.mark.parametrize("word", ["a", "é", "→", "🌊"])
def test_strings_of_every_width(prefix, word):
    text = prefix + hermes(f"f{word}", **{word: word})
    for expected in [(f"f{word}", {word: word})], json.dumps([[f"f{word}", {word: word}]]):
        assert SCORER.score(text, expected).ok
        assert pa.table(SCORER.score_arrow(pa.array([text]), [expected]))["ok"][0].as_py()
    assert not SCORER.score(text, [(f"f{word}", {word: chr(ord(word) + 256)})]).ok


def test_an_answer_with_nan_matches_itself():
    calls = [("f", {"x": float("nan"), "y": float("inf")})]
    assert Scorer(tolerance=0.5).score(calls, calls).ok


@pytest.mark.parametrize(
    ("expected", "given", "options", "ok"),
    [
        ([1], [1.25], {"tolerance": 0.25}, True),
        (1, 1.26, {"tolerance": 0.25}, False),
        (1, 3, {"tolerance": 2}, True),
        (2**63, 2**63 + 1, {"tolerance": 0.5}, False),
        (1, True, {"tolerance": 1}, False),
        ("Straße", "\u3000STRASSE\n", {"normalize": "case"}, True),
        ("ΟΔΟΣ", "οδος", {"normalize": "case"}, True),
        ("ı", "i", {"normalize": "case"}, False),
        ("a b", "ab", {"normalize": "case"}, False),
        ({"a": 1}, {"A": 1}, {"normalize": "case"}, False),
        ({"a": 1}, {"a": 1, "b": 2}, {"arguments": "superset"}, False),
    ],
)
def test_options_for_values(expected, given, options, ok):
    assert score_value(expected, given, **options).ok == ok


F, G = ("f", {}), ("g", {})
NESTED = {"rows": [{"id": 1}, {"id": 2, "a b": True}]}
MESSAGES = {
    "correct": ([F], [F], ""),
    "no_call": ("No.", [F], 'calls: expected a call to "f", got no call'),
    "unwanted_call": ([F], [], 'calls[0]: expected no call, got one to "f"'),
    "failed_attempt": (
        hermes("f") + '<tool_call>{"name": "g", "arguments": {',
        [F, G],
        'calls[1]: expected a call, got a failed attempt at "g" (truncated)',
    ),
    "wrong_tool": ([F, F], [F, G], 'calls[1].name: expected "g", got "f"'),
    "missing_call": ([F], [F, G], 'calls: expected a call to "g" (expected[1]), got none for it'),
    "extra_call": ([F, G], [F], 'calls[1]: expected no further call, got one to "g"'),
    "missing_argument": (
        [("f", {"rows": [{"id": 1}, {"id": 2}]})],
        [("f", NESTED)],
        'calls[0].arguments.rows[1]["a b"]: expected true, got nothing',
    ),
    "extra_argument": ([("f", {"x": 1})], [F], "calls[0].arguments.x: expected nothing, got 1"),
    "wrong_type": (
        [("f", {"x": "1"})],
        [("f", {"x": OneOf(1, 2)})],
        'calls[0].arguments.x: expected 1 or 2, got "1"',
    ),
    "wrong_value": (
        [F, ("g", {"unit": "kelvin"})],
        [F, ("g", {"unit": "celsius"})],
        'calls[1].arguments.unit: expected "celsius", got "kelvin"',
    ),
    "wrong_order": (
        [G, F],
        [F, G],
        'calls[0]: expected this call to "g" later (expected[1]), got it too early',
    ),
}


@pytest.mark.parametrize("reason", Reason)
def test_each_reason_has_its_message(reason):
    response, expected, message = MESSAGES[reason]
    score = Scorer(order="exact").score(response, expected)
    assert score.reason is reason
    assert score.message == message
    assert Scorer(order="exact").score(response, SCORER.prepare(expected)) == score


def test_a_message_is_short_printable_text():
    wild = "\x1b[2J\x9b\ud800" + "a" * 10_000
    for response in [(wild, {})], [("f", {wild: 1})], [("f", {"x": wild})]:
        message = SCORER.score(response, [("f", {"x": OneOf("", optional=True)})]).message
        assert message.isprintable()
        assert len(message) < 200


def test_a_message_shows_where_long_values_differ():
    message = score_value("é" * 500 + "left", "é" * 500 + "right").message
    assert message == f'calls[0].arguments.x: expected …{"é" * 15}left", got …{"é" * 15}right"'


def test_a_score_is_settled_when_it_is_given():
    response, expected = [("f", {"x": 1})], [("f", {"x": 2})]
    truths = [expected, SCORER.prepare(expected)]
    scores = [SCORER.score(it, truth) for it in (response, hermes("f", x=1)) for truth in truths]
    response[0][1]["x"] = expected[0][1]["x"] = 3
    SCORER.score(hermes("g", y=5), [("g", {"y": 6})])
    assert {score.message for score in scores} == {"calls[0].arguments.x: expected 2, got 1"}


def test_any_call():
    texts = ["No.", hermes("f") + hermes("g"), tagged("{oops}"), hermes("f") + tagged("{oops}")]
    for expected in ANY, '{"$any": true}', SCORER.prepare(ANY):
        assert [SCORER.score(text, expected).value for text in texts] == [0, 1, 0, 0.5]
    assert SCORER.score(hermes("f", x=1), [("f", ANY)]).ok


def test_a_failed_attempt_stays_one_in_every_shape():
    result = Parser().parse(hermes("f") + tagged("{oops}"))
    broken = {"function": {"name": "f", "arguments": '{"x": '}}
    message = {"role": "assistant", "tool_calls": [{"function": {"name": "f"}}, broken]}
    for response in result, result.attempts, result.to_dict(), message, [F, ("f", [1])]:
        score = SCORER.score(response, [F])
        assert (score.value, score.reason) == (0.5, "failed_attempt")


def test_arguments_that_nest_too_deeply_fail_the_response_and_refuse_the_truth():
    deep = [("f", {"x": json.loads("[" * 400 + "]" * 400)})]
    assert "too_deep" in SCORER.score(deep, [F]).message
    with pytest.raises(ValueError, match="too deeply"):
        SCORER.prepare(deep)


def test_tools_reach_the_parser():
    scorer, tools = Scorer(Parser("qwen3_xml")), [tool("f", x={"type": "string"})]
    text = "<tool_call>\n<function=f>\n<parameter=x>\n1\n</parameter>\n</function>\n</tool_call>"
    expected = [("f", {"x": "1"})]
    assert scorer.score(text, expected, tools).ok
    assert scorer.score(expected, text, tools).ok
    assert scorer.score(text, scorer.prepare(expected, tools)).ok
    assert scorer.score(text, scorer.prepare(expected), tools).ok
    assert scorer.score(text, SCORER.prepare(expected, tools)).ok
    assert (
        scorer.score_batch([text] * 2, [expected] * 2, [tools, ["g"]])[1].reason == "failed_attempt"
    )
    for response in text, expected, MESSAGE:
        assert "unknown_tool" in scorer.score(response, expected, ["g"]).message


def test_a_validating_parser_fails_attempts():
    pytest.importorskip("jsonschema_rs")
    scorer = Scorer(Parser(tools=[tool("f", x={"type": "integer"})], validate=True))
    texts, expected = [hermes("f", x=1), hermes("f", x="1")], [("f", {"x": ANY})]
    reasons = ["correct", "failed_attempt"]
    assert [scorer.score(text, expected).reason for text in texts] == reasons
    assert [scorer.score([("f", {"x": x})], expected).reason for x in (1, "1")] == reasons
    assert [score.reason for score in scorer.score_batch(texts, [expected] * 2)] == reasons
    table = pa.table(scorer.score_arrow(pa.array(texts), [expected] * 2))
    assert table["reason"].to_pylist() == reasons


@pytest.mark.parametrize(
    ("option", "values", "ending"),
    [
        ("prompt", ["assistant\n", "assistant\n<think>\n"], "</tool_call> Or not."),
        ("finish_reason", ["stop", "length"], ""),
    ],
)
def test_prompt_and_finish_reason_reach_the_parser(option, values, ending):
    text = hermes("f", x=1).removesuffix("</tool_call>") + ending
    singly = [SCORER.score(text, [CALL], **{option: value}) for value in values]
    assert [score.ok for score in singly] == [True, False]
    assert SCORER.score_batch([text] * 2, [[CALL]] * 2, **{option: values}) == singly
    table = SCORER.score_arrow(pa.array([text] * 2), [[CALL]] * 2, **{option: values[1]})
    assert pa.table(table)["ok"].to_pylist() == [False, False]


def test_batches_equal_single_scores():
    texts = [None if row % 50 == 7 else hermes("f", x=row % 3) for row in range(120)]
    expected = [[("f", {"x": row % 2})] if text else None for row, text in enumerate(texts)]
    singly = [text and SCORER.score(text, one) for text, one in zip(texts, expected, strict=True)]
    as_json = [one and json.dumps(one) for one in expected]
    structs = pa.array([one and [{"name": "f", "arguments": one[0][1]}] for one in expected])
    prepared = [one and SCORER.prepare(one) for one in expected]
    column = pa.chunked_array([texts[:50], texts[50:]])
    for truth in expected, as_json, pa.array(as_json), structs, prepared:
        assert SCORER.score_batch(texts, truth) == singly
        table = pa.table(SCORER.score_arrow(column, truth))
        table.validate(full=True)
        assert table.to_pylist() == [
            {name: getattr(score, name, None) for name in table.column_names} for score in singly
        ]


def test_threads_keep_the_rows_in_order_and_raise_for_the_first():
    texts = [hermes("f", x=row % 7) for row in range(9000)]
    expected, right = [json.dumps([CALL])] * len(texts), [row % 7 == 1 for row in range(9000)]
    assert [score.ok for score in SCORER.score_batch(texts, expected, threads=3)] == right
    table = SCORER.score_arrow(pa.array(texts), pa.array(expected), threads=3)
    assert pa.table(table)["ok"].to_pylist() == right
    expected[1900:] = ["[{"] * len(expected[1900:])
    with pytest.raises(ValueError, match=r"^row 1900: "):
        SCORER.score_batch(texts, expected, threads=3)


def test_empty_batches():
    assert SCORER.score_batch([], []) == []
    table = pa.table(SCORER.score_arrow(pa.array([], pa.string()), []))
    assert (table.num_rows, table.schema.field("value").type) == (0, pa.float64())


def test_threads_share_a_scorer_and_its_ground_truth():
    prepared = SCORER.prepare([CALL])
    with ThreadPoolExecutor(4) as pool:
        scores = pool.map(lambda x: SCORER.score(hermes("f", x=x % 2), prepared), range(2000))
        assert [score.ok for score in scores] == [False, True] * 1000


@pytest.mark.parametrize(
    ("action", "error", "complaint"),
    [
        (lambda: Scorer(order="strict"), ValueError, 'order must be "any" or "exact"'),
        (lambda: Scorer(calls="ignore"), ValueError, "calls must be"),
        (lambda: Scorer(arguments="all"), ValueError, '"ignore"'),
        (lambda: Scorer(normalize="lower"), ValueError, 'None or "case"'),
        (lambda: Scorer(tolerance=-1), ValueError, "tolerance must be"),
        (lambda: Scorer(tolerance=float("nan")), ValueError, "tolerance must be"),
        (lambda: Scorer("hermes"), TypeError, r"Parser\("),
        (lambda: Scorer.preset("bfc"), ValueError, '"bfcl" or "toolrl"'),
        (lambda: Scorer.preset("toolrl", underscores=True), ValueError, "bfcl only"),
        (lambda: SCORER.score(None, []), TypeError, "response must be"),
        (lambda: SCORER.score({"text": "Hi"}, []), ValueError, "^response"),
        (lambda: SCORER.score("", Scorer.preset("bfcl").prepare([])), ValueError, "prepared by"),
        (lambda: SCORER.score_batch("text", []), TypeError, "responses must be"),
        (lambda: SCORER.score_batch(["a", "b"], [[]]), ValueError, "expected has 1 rows"),
        (lambda: SCORER.score_batch(["a"], SCORER.prepare([])), TypeError, "one for each"),
        (lambda: SCORER.score_arrow(["a"], [[]]), TypeError, "score_batch takes lists"),
        (lambda: OneOf(), ValueError, "needs a value"),
    ],
)
def test_bad_arguments_say_what_to_change(action, error, complaint):
    with pytest.raises(error, match=complaint):
        action()


SCORERS = {
    "Scorer(Parser('hermes'))": SCORER,
    "Scorer(Parser('pythonic'), order='exact', calls='subset', arguments='ignore', "
    "tolerance=0.5, normalize='case')": Scorer(
        Parser("pythonic"),
        order="exact",
        calls="subset",
        arguments="ignore",
        tolerance=0.5,
        normalize="case",
    ),
    "Scorer.preset('toolrl', Parser('hermes'))": Scorer.preset("toolrl"),
    "Scorer.preset('bfcl', Parser('hermes'), underscores=True)": Scorer.preset(
        "bfcl", underscores=True
    ),
}


@pytest.mark.parametrize("text", SCORERS)
def test_a_scorer_prints_and_pickles(text):
    scorer = SCORERS[text]
    twin = pickle.loads(pickle.dumps(scorer))
    assert repr(twin) == text
    assert (twin, hash(twin)) == (scorer, hash(scorer))
    assert list(SCORERS.values()).count(twin) == 1


def test_the_rest_pickles_and_copies():
    score = SCORER.score(hermes("f", x=2), SCORER.prepare([CALL]))
    for value in score, OneOf(1, ANY, optional=True), ANY, Reason.NO_CALL:
        assert pickle.loads(pickle.dumps(value)) == copy.deepcopy(value) == value
    assert json.loads(json.dumps(score.to_dict()))["pairs"] == [[0, 0]]
    schema = {"properties": {"x": {"type": "integer"}}, "required": []}
    tools = [{"name": "f", "parameters": schema}]
    for scorer, expected in [
        (SCORER, [("f", {"x": OneOf(1, 2)})]),
        (SCORER, ANY),
        (Scorer.preset("bfcl"), [{"f": {"x": [1]}}]),
    ]:
        prepared = scorer.prepare(expected, tools)
        twin = pickle.loads(pickle.dumps(prepared))
        assert repr(twin) == repr(prepared)
        for text in hermes("f", x=1), hermes("f", x=3), hermes("g"):
            assert scorer.score(text, twin) == scorer.score(text, expected, tools)


def test_cycles_through_tools_are_collected():
    class Tool(dict):
        pass

    held = Tool(name="f")
    scorer = Scorer(Parser(tools=[held]))
    held.score = scorer.score(hermes("f"), scorer.prepare([CALL], [held]))
    held.prepared = scorer.prepare([CALL], [held])
    reference = weakref.ref(held)
    del held, scorer
    gc.collect()
    assert reference() is None

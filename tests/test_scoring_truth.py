"""Ground truth for a `Scorer`: what is read as calls, what as no call, and what is refused."""

import json
import pickle

import pyarrow as pa
import pytest

from support import hermes, tagged, tool
from tool_call_parser import OneOf, Parser, Scorer

SCORER = Scorer()
CALL = {"name": "f", "arguments": {"x": 1}}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + json.dumps([CALL]),
        json.dumps(json.dumps([CALL])),
        str([("f", {"x": 1})]),
        str([CALL]),
    ],
)
def test_ground_truth_as_files_spoil_it(text):
    assert SCORER.score([CALL], text).ok
    assert pa.table(SCORER.score_arrow(pa.array([hermes("f", x=1)]), pa.array([text])))["ok"][
        0
    ].as_py()


def test_ground_truth_as_a_reply_that_starts_like_json():
    assert Scorer(Parser("pythonic")).score([CALL], "[f(x=1)]").ok
    assert Scorer(Parser("mistral")).score([CALL], '[TOOL_CALLS]f[ARGS]{"x": 1}').ok
    assert SCORER.score("No.", "[1] says that no tool fits.").ok


@pytest.mark.parametrize("wrap", [str, lambda text: {"role": "assistant", "content": text}])
def test_a_prepared_reply_gets_its_types_from_the_tools_that_the_response_does(wrap):
    text = "<tool_call>\n<function=f>\n<parameter=x>\n1\n</parameter>\n</function>\n</tool_call>"
    scorer, tools = Scorer(Parser("qwen3_xml")), [tool("f", x={"type": "string"})]
    made = scorer.prepare(wrap(text))
    for prepared in made, pickle.loads(pickle.dumps(made)), scorer.prepare(made):
        assert scorer.score([("f", {"x": 1})], prepared).ok
        assert scorer.score(text, prepared, tools).ok
        assert scorer.score([("f", {"x": "1"})], scorer.prepare(prepared, tools)).ok
        assert Scorer(Parser("qwen3_xml", tools)).score(text, prepared).ok
        assert scorer.score_batch([text], [prepared], tools)[0].ok
        assert pa.table(scorer.score_arrow(pa.array([text]), [prepared], tools))["ok"][0].as_py()


@pytest.mark.parametrize("reply", ['[TOOL_CALLS]f[ARGS]{"x": 1}', json.dumps([CALL])])
def test_a_message_with_calls_in_another_format_does_not_reward_silence(reply):
    message = {"role": "assistant", "content": reply}
    for expected in message, [message], json.dumps(message):
        with pytest.raises(ValueError, match="which is not the parser's"):
            SCORER.score("Sorry.", expected)
    assert SCORER.score("Sorry.", message | {"content": '{"name": "Ann", "age": 3}'}).ok


@pytest.mark.parametrize(
    ("expected", "complaint"),
    [
        ('[TOOL_CALLS]f[ARGS]{"x":}', "in the format mistral"),
        ("[f(x=y)]", "in the format pythonic"),
        ('[Market Trends API(country="us")]', "cannot read them"),
        ('<some_call> {"name": "f", "arguments": {}} <|endoftext|>', "cannot read them"),
        ("<think>Hm", "cut off"),
        ({"message": {"role": "assistant", "content": ""}, "finish_reason": "length"}, "cut off"),
        (Parser().parse("<think>Hm"), "cut off"),
        (Parser().parse("<think>Hm").to_dict(), "cut off"),
        ("nan", "missing value"),
        ("<NA>", "missing value"),
    ],
)
def test_text_that_is_no_whole_prose_does_not_reward_silence(expected, complaint):
    with pytest.raises(ValueError, match=complaint):
        SCORER.score("Sorry.", expected)


@pytest.mark.parametrize(
    "prose",
    [
        "[See the note (below)]",
        "[Note: need the city (e.g. city=Paris)]",
        "[Paris(France)]",
        'A user looks like {"name": "Ann"}.',
        '```json\n{"name": "resnet", "parameters": 25000000}\n```',
        "f(x=1) is 2.",
        "Put your reasoning in <think> tags.",
    ],
)
def test_prose_expects_no_call(prose):
    assert SCORER.score("Sorry.", prose).ok


def test_ground_truth_may_have_notes_beside_its_arguments():
    expected = [{"name": "f", "arguments": {"x": 1}, "description": "A note."}]
    assert SCORER.score(hermes("f", x=1), expected, [tool("f", x={}, description={})]).ok


def test_the_nulls_that_a_column_of_structs_is_filled_with_are_no_arguments():
    rows = [[{"name": "f", "parameters": {"a": 1}}], [{"name": "g", "parameters": {"b": "x"}}]]
    texts, column = [hermes("f", a=1), hermes("g", b="x")], pa.array(rows)
    assert all(SCORER.score_batch(column, rows))
    toolrl = Scorer.preset("toolrl")
    assert [score.value for score in toolrl.score_batch(texts, column)] == [3, 3]
    assert pa.table(toolrl.score_arrow(pa.array(texts), column))["value"].to_pylist() == [3, 3]
    assert SCORER.score_batch([hermes("f", a=1, b=None), texts[1]], column)[0].ok


@pytest.mark.parametrize(
    ("expected", "error", "complaint"),
    [
        (None, TypeError, r"\[\] if no call is right"),
        (7, TypeError, "not int"),
        ([7], ValueError, "is a number"),
        ([{"f": {"x": [1]}}], ValueError, '"name"'),
        ([("f", [1])], ValueError, r"expected\[0\].*bad_arguments"),
        ([("f", {"x": {1, 2}})], TypeError, "not set"),
        ([("f", {"x": {"$one_of": []}})], ValueError, "is no wildcard"),
        ([("f", {"x": {"$any": True, "y": 1}})], ValueError, "is no wildcard"),
        ([("f", OneOf({}, {"x": 1}))], ValueError, "cannot be a OneOf"),
        ('[{"name": "f", "arguments": {"x": 1}', ValueError, "JSON"),
        (" ", ValueError, "JSON"),
        ("NaN", ValueError, "is a number"),
        ("[f(x=1)]", ValueError, "in the format pythonic"),
        ('[TOOL_CALLS]f[ARGS]{"x": 1}', ValueError, "in the format mistral"),
        ("null", ValueError, "null"),
        (tagged("{oops}"), ValueError, "malformed"),
        ({"role": "user", "content": "Hi"}, ValueError, "assistant"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_ground_truth_raises_and_names_the_row(expected, error, complaint):
    with pytest.raises(error, match=complaint):
        SCORER.score("No.", expected)
    with pytest.raises(error, match=f"^row 1: .*{complaint}"):
        SCORER.score_batch(["No."] * 2, [[], expected])
    with pytest.raises(error, match=f"^row 1: .*{complaint}"):
        SCORER.score_arrow(pa.array(["No."] * 2), [[], expected])


def test_ground_truth_that_is_not_utf_8_names_its_row():
    expected = pa.array([b"[]", b"\x80"]).view(pa.string())
    with pytest.raises(ValueError, match="row 1"):
        Scorer().score_arrow(pa.array(["a", "b"]), expected)


def test_a_result_that_was_cut_off_is_a_response_with_no_call():
    cut = Parser().parse("<think>Hm")
    assert SCORER.score(cut, [("f", {})]).reason == "no_call"
    assert SCORER.score(cut, Parser().parse("I cannot", finish_reason="length")).ok
    assert SCORER.score("<think>Hm", {"attempts": []}).ok


@pytest.mark.parametrize("kind", ["text", "tool_use"])
def test_a_call_with_the_type_of_a_part_is_still_a_call(kind):
    expected = [{"type": kind, "text": "", "name": "f", "input": {}}, {"name": "g", "args": {}}]
    assert SCORER.score([("f", {}), ("g", {})], expected).ok
    assert SCORER.score("No.", expected[:1]).reason == "no_call"

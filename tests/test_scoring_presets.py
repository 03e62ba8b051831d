"""The presets give their originals' verdicts and numbers.

The comparisons need the originals: bfcl-eval installed, with ../shared, and the path of ToolRL's
verl/utils/reward_score/rlla.py in TOOLRL_REWARD. SCORING_MUTATIONS sets how many cases they try.
"""

import copy
import json
import os
import random
import runpy
from functools import cache

import pytest

from support import SHARED, corpus, hermes, needs_corpus, tagged
from tool_call_parser import ANY, OneOf, Parser, Scorer

MUTATIONS = int(os.environ.get("SCORING_MUTATIONS", "3000"))
BFCL_FILES = ["qwen3-en", "qwen3-zh", "pythonic", "llama3_json", "xlam_json"]
BFCL, TOOLRL = Scorer.preset("bfcl"), Scorer.preset("toolrl")

TYPES = ["string", "integer", "float", "boolean", "array", "tuple", "dict", "any", "number"]
SCALARS = [None, True, False, 0, 1, 1.0, 2.5, 2**53 + 1, 2.0**53, 10**30, 1e30, 10**400]
SCALARS += ["", "-", "a", "A", "b", "ab", "A b", "a'", 'a"', "1", "ΑΣ", "ας", "ΑΣ'Α", "İ", "É", "é"]


def any_value(pick, depth=2):
    kind = pick.random()
    if depth == 0 or kind < 0.6:
        return pick.choice(SCALARS)
    if kind < 0.8:
        return [any_value(pick, depth - 1) for _ in range(pick.randint(0, 2))]
    return {
        key: any_value(pick, depth - 1) for key in pick.sample(["a", "b", ""], pick.randint(0, 2))
    }


def mutated(pick, value):
    """A copy of `value` with one small change somewhere."""
    if isinstance(value, dict | list) and pick.random() < 0.9:
        value, action = copy.copy(value), pick.random()
        places = list(value) if isinstance(value, dict) else list(range(len(value)))
        if places and action < 0.7:
            place = pick.choice(places)
            value[place] = mutated(pick, value[place])
        elif places and action < 0.8:
            del value[pick.choice(places)]
        elif isinstance(value, dict):
            value[pick.choice(["a", "unit"])] = any_value(pick)
        else:
            value.insert(pick.randint(0, len(value)), any_value(pick))
        return value
    near = [any_value(pick), [value], str(value)]
    if isinstance(value, str):
        near += [value.upper(), value.replace(" ", "_"), f" {value}.", f"{value}\t", list(value)]
    elif isinstance(value, int | float) and abs(value) < 1e300:
        near += [float(value), int(value), bool(value), value + 1]
    return pick.choice(near)


def mutated_calls(pick, calls):
    calls, action = list(calls), pick.random()
    at = pick.randrange(len(calls)) if calls else None
    if at is None or action < 0.05:
        calls.append(pick.choice([*calls, ("other", {})]))
    elif action < 0.1:
        del calls[at]
    elif action < 0.15:
        calls[at] = (
            pick.choice([str.upper, lambda name: name.replace(".", "_")])(calls[at][0]),
            calls[at][1],
        )
    elif action < 0.25:
        pick.shuffle(calls)
    elif isinstance(arguments := mutated(pick, calls[at][1]), dict):
        calls[at] = (calls[at][0], arguments)
    return calls


def readable_calls(result):
    """The calls as a scorer without tools has them, or None if one cannot be read."""
    if len(result.calls) < len(result.attempts):
        return None
    return [(call.name, call.arguments) for call in result.calls]


@pytest.fixture(scope="module")
def oracle():
    pytest.importorskip("bfcl_eval", reason="bfcl-eval is not installed")
    if not (SHARED / "bfcl_oracle.py").is_file():
        pytest.skip("bfcl_oracle.py is not in ../shared")
    verdict = runpy.run_path(str(SHARED / "bfcl_oracle.py"))["verdict"]

    def judge(*arguments, **options):
        try:
            return verdict(*arguments, **options)
        except (AttributeError, KeyError, OverflowError, TypeError):
            return False

    return judge


@cache
def bfcl_rows():
    """The rows of the corpus that BFCL's Python checker can judge, each with its category."""
    rows = [
        (row, row["id"].rsplit("_", 1)[0])
        for name in BFCL_FILES
        for row in corpus(f"bfclv3-{name}")
    ]
    return [
        (row, category)
        for row, category in rows
        if "java" not in category and (row["expected"] is not None or category == "live_relevance")
    ]


@needs_corpus
def test_bfcl_agrees_on_the_corpus(oracle):
    scorers = cache(lambda family: Scorer.preset("bfcl", Parser(family.replace("xlam_", ""))))
    for row, category in bfcl_rows():
        scorer, tools, expected = scorers(row["family"]), row["tools"], row["expected"]
        result = scorer.parser.parse(row["response"])
        right = oracle(tools, readable_calls(result), expected, category)
        expected = ANY if expected is None else expected
        score = scorer.score(row["response"], expected, tools)
        assert (score.ok, score.value) == (right, right), (row["id"], score)
        prepared = scorer.prepare(expected, tools)
        assert scorer.score(result, prepared).ok == right, row["id"]
        assert scorer.score(row["response"], prepared) == score, row["id"]
    assert len(bfcl_rows()) == 9772


def replayed(pick, answer):
    """Calls that take one of the answer's values for each parameter."""

    def value_of(value, is_nested=False):
        if isinstance(value, list) and not is_nested:
            return [value_of(item, isinstance(item, list)) for item in value]
        if not isinstance(value, dict) or is_nested:
            return value
        chosen = {k: pick.choice(v) if isinstance(v, list) and v else v for k, v in value.items()}
        return {key: item for key, item in chosen.items() if item != ""}

    return [
        (name, {k: value_of(v) for k, v in value_of(parameters).items()})
        for call in answer
        for name, parameters in call.items()
    ]


def invented_question(pick):
    """Odd schemas and answers, which BFCL's own data has few of."""
    properties = {
        key: {"type": pick.choice(TYPES), "items": {"type": pick.choice([*TYPES, "dict", "dict"])}}
        for key in "ab"
    }
    schema = {"properties": properties, "required": pick.sample("ab", pick.choice([0, 0, 1]))}

    def acceptable():
        nested = {key: [any_value(pick, 1)] for key in pick.sample("ab", pick.randint(0, 2))}
        return pick.choice([any_value(pick), any_value(pick), nested, [nested], ""])

    answer = [
        {"f.g": {key: [acceptable() for _ in range(pick.randint(1, 3))] for key in keys}}
        for keys in pick.choices(["a", "a", "ab"], k=pick.choice([1, 1, 2]))
    ]
    return [{"name": "f.g", "parameters": schema}], answer, "parallel"


def mutated_question(pick, tools, answer):
    tools, answer = copy.deepcopy((tools, answer))
    [(name, parameters)] = pick.choice(answer).items()
    if not parameters:
        return tools, answer
    key, action = pick.choice(list(parameters)), pick.random()
    if action < 0.1:
        del parameters[key]
    elif action < 0.3:
        for tool in tools:
            if tool["name"] == name and key in tool["parameters"]["properties"]:
                tool["parameters"]["properties"][key]["type"] = pick.choice(TYPES)
    elif isinstance(values := mutated(pick, parameters[key]), list):
        parameters[key] = values
    return tools, answer


@needs_corpus
def test_bfcl_agrees_on_mutations(oracle):
    pick, passes = random.Random(0), 0
    questions = [
        (row["tools"], row["expected"], kind) for row, kind in bfcl_rows() if row["expected"]
    ]
    scorers = {flag: Scorer.preset("bfcl", underscores=flag) for flag in (False, True)}
    for _ in range(MUTATIONS):
        is_real = pick.random() < 0.6
        tools, answer, category = pick.choice(questions) if is_real else invented_question(pick)
        calls, underscores = replayed(pick, answer), pick.random() < 0.1
        if underscores and pick.random() < 0.8:
            calls = [(name.replace(".", "_"), arguments) for name, arguments in calls]
        for _ in range(pick.choice([1, 1, 2]) if is_real else pick.randint(0, 1)):
            if pick.random() < 0.6:
                calls = mutated_calls(pick, calls)
            else:
                tools, answer = mutated_question(pick, tools, answer)
        right = oracle(tools, calls, answer, category, underscores=underscores)
        text = "\n".join(hermes(name, **arguments) for name, arguments in calls)
        score = scorers[underscores].score(pick.choice([calls, text]), answer, tools)
        assert score.ok == right, (calls, answer, tools, score)
        assert (
            scorers[underscores].score(text, scorers[underscores].prepare(answer, tools)) == score
        )
        assert bool(score.message) != right
        passes += right
    assert 0.15 < passes / MUTATIONS < 0.85


def bfcl_tool(kind, items=None, required=()):
    schema = {"type": kind} | ({"items": {"type": items}} if items else {})
    parameters = {"type": "dict", "properties": {"x": schema}, "required": list(required)}
    return [{"name": "f", "parameters": parameters}]


@pytest.mark.parametrize(
    ("tools", "acceptable", "given", "reason"),
    [
        (bfcl_tool("string"), ["April 1, 2024"], "april 1 2024", "correct"),
        (bfcl_tool("string"), ["-1.5"], "15", "correct"),
        (bfcl_tool("string"), ["a b"], "a\tb", "wrong_value"),
        (bfcl_tool("string"), ["Paris", None], None, "wrong_type"),
        (bfcl_tool("string"), [None, "Paris"], "paris", "wrong_value"),
        (bfcl_tool("float"), [1.0], 1, "correct"),
        (bfcl_tool("float"), [1.0], 10**400, "wrong_type"),
        (bfcl_tool("integer"), [1], 1.0, "wrong_type"),
        (bfcl_tool("integer"), [1], True, "wrong_type"),
        (bfcl_tool("number"), [1], 1, "wrong_type"),
        (bfcl_tool("array", "float"), [[1.0, 3.0]], [1, 3], "wrong_type"),
        (bfcl_tool("array", "float"), [[1.0, 3.0], ""], [1, 3], "correct"),
        (bfcl_tool("array", "string"), [["a"], "xy"], ["x", "y"], "correct"),
        (bfcl_tool("array", "float"), ["my_data"], "my_data", "correct"),
        (bfcl_tool("array"), [[1]], [1], "wrong_type"),
        (bfcl_tool("dict"), [{"k": [1], "m": ["", 2]}], {"k": True}, "correct"),
        (bfcl_tool("array", "dict"), [[{"k": ["A"]}]], [{"k": "a"}], "correct"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_bfcl_keeps_its_quirks(tools, acceptable, given, reason):
    assert BFCL.score(hermes("f", x=given), [{"f": {"x": acceptable}}], tools).reason == reason


def test_bfcl_pairs_greedily():
    answer, tools = [{"f": {"x": [1, 2]}}, {"f": {"x": [1]}}], bfcl_tool("integer")
    assert BFCL.score([("f", {"x": 2}), ("f", {"x": 1})], answer, tools).ok
    score = BFCL.score([("f", {"x": 1}), ("f", {"x": 2})], answer, tools)
    assert (score.value, score.message) == (0, "calls[1].arguments.x: expected 1, got 2")


def test_bfcl_wants_a_required_parameter_that_the_answer_lets_go():
    answer = [{"f": {"x": [1, ""]}}]
    assert BFCL.score(hermes("f"), answer, bfcl_tool("integer")).ok
    score = BFCL.score(hermes("f"), answer, bfcl_tool("integer", required="x"))
    assert score.reason == "missing_argument"


def test_bfcl_relevance_goes_by_what_can_be_decoded():
    broken, tools = hermes("f") + tagged("{oops"), bfcl_tool("string")
    texts = ["No.", hermes("f"), hermes("undeclared"), broken]
    assert [BFCL.score(text, [], tools).ok for text in texts] == [True, False, False, True]
    assert [BFCL.score(text, ANY, tools).ok for text in texts] == [False, True, True, False]


@pytest.mark.parametrize("format", ["llama", "llama3_json"])
def test_bfcl_decodes_without_the_tools_where_values_have_their_own_types(format):
    schema = {"type": "dict", "properties": {"a": {"type": "integer"}}, "required": ["a"]}
    scorer, tools = Scorer.preset("bfcl", Parser(format)), [{"name": "f", "parameters": schema}]
    assert scorer.score('{"name":"f","parameters":{"a":1},"a":1}', [{"f": {"a": [1]}}], tools).ok
    assert scorer.score('{"name":"f"}', [], tools).ok


def test_bfcl_with_underscores():
    tools = [bfcl_tool("integer")[0] | {"name": name} for name in ("a.b", "c")]
    scorer, answer = Scorer.preset("bfcl", underscores=True), [{"a.b": {"x": [1]}}]
    assert scorer.score(hermes("a_b", x=1), answer, tools).ok
    assert scorer.score(hermes("a_b", x=1), copy.deepcopy(scorer.prepare(answer, tools))).ok
    assert scorer.score(hermes("a.b", x=1), answer, tools).reason == "wrong_tool"


def test_bfcl_with_underscores_gives_raw_values_their_types():
    tools, answer = [bfcl_tool("string")[0] | {"name": "a.b"}], [{"a.b": {"x": ["1"]}}]
    text = "<tool_call>\n<function=a_b>\n<parameter=x>\n1\n</parameter>\n</function>\n</tool_call>"
    scorer = Scorer.preset("bfcl", Parser("qwen3_xml"), underscores=True)
    assert scorer.score(text, answer, tools).ok
    assert scorer.score(text, scorer.prepare(answer, tools)).ok
    assert scorer.score_batch([text], [answer], [tools])[0].ok
    assert (
        Scorer.preset("bfcl", Parser("qwen3_xml", tools), underscores=True).score(text, answer).ok
    )


def test_bfcl_takes_json_text_wrapped_tools_and_filled_in_keys():
    tools, text = bfcl_tool("integer"), hermes("f", x=1)
    answer = [{"f": {"x": [1], "y": None}, "g": None}]
    assert BFCL.score(text, json.dumps(answer), json.dumps(tools)).ok
    assert BFCL.score(text, answer, [{"type": "function", "function": tools[0]}]).ok
    assert BFCL.score(text, answer, [json.dumps(tools[0])]).ok
    assert BFCL.score(
        text, answer, [{"name": "f", "parameters": json.dumps(tools[0]["parameters"])}]
    ).ok
    assert Scorer.preset("bfcl", Parser(tools=tools)).score(text, answer).ok


@pytest.mark.parametrize(
    ("expected", "tools", "complaint"),
    [
        ([{"name": "f", "arguments": {"x": 1}}], bfcl_tool("integer"), "BFCL's own ground truth"),
        ([{"f": {"x": 1}}], bfcl_tool("integer"), r"expected\[0\] is"),
        ([{"f": {"x": [ANY]}}], bfcl_tool("integer"), "ANY or OneOf"),
        ([{"f": {"x": [1]}}], None, "pass the tools"),
    ],
)
def test_bfcl_refuses_other_ground_truth(expected, tools, complaint):
    with pytest.raises(ValueError, match=complaint):
        BFCL.prepare(expected, tools)


def toolrl_reply(calls):
    lines = [json.dumps({"name": name, "parameters": arguments}) for name, arguments in calls]
    return "<think> So. </think>\n" + (
        tagged("\n".join(lines)) if calls else "<response>No</response>"
    )


@needs_corpus
@pytest.mark.skipif("TOOLRL_REWARD" not in os.environ, reason="TOOLRL_REWARD is not set")
def test_toolrl_agrees_on_the_corpus_and_mutations():
    namespace = runpy.run_path(os.environ["TOOLRL_REWARD"], {"print": lambda *_: None})

    def reward(reply, truth):
        function = namespace["customize_correctness_reward_tool"]
        return function([[{"content": reply}]], [truth], 0, 3.0, -3.0)[0]

    # ToolRL takes a tag that the reasoning mentions for the call's, and then raises.
    replies = [row["response"] for row in corpus("toolrl-sft")]
    replies = [reply for reply in replies if "<tool_call>" not in reply.partition("</think>")[0]]
    assert len(replies) > 350
    for reply, truth in [
        *zip(replies, replies, strict=True),
        *zip(replies[1:], replies, strict=False),
    ]:
        assert TOOLRL.score(reply, truth).value == reward(reply, truth), (reply, truth)
    pick, values = random.Random(0), set()
    truths = [readable_calls(Parser().parse(reply)) for reply in replies]
    for _ in range(MUTATIONS):
        truth = pick.choice(truths)
        if pick.random() < 0.4:
            truth = [
                (
                    pick.choice("fg"),
                    {key: any_value(pick, 1) for key in pick.sample("abc", pick.randint(0, 3))},
                )
                for _ in range(pick.randint(1, 4))
            ]
        calls = truth
        for _ in range(pick.randint(1, 4)):
            calls = mutated_calls(pick, calls)
        reply, truth = toolrl_reply(calls), toolrl_reply(truth)
        score = TOOLRL.score(reply, truth)
        assert score.value == reward(reply, truth), (reply, truth)
        assert score.ok == (score.value == 3) or "<tool_call>" not in truth
        values.add(score.value)
    assert len(values) > 100


@pytest.mark.parametrize(
    ("response", "value", "reason"),
    [
        ([("f", {"x": True})], 3, "correct"),
        ([("f", {"x": 2})], 1, "wrong_value"),
        ([("f", {"y": 1})], -1, "missing_argument"),
        ([("f", {"x": 1})] * 2, 2, "extra_call"),
        ([("g", {"x": 1})], -3, "wrong_tool"),
        ("No.", -3, "no_call"),
        (hermes("f", x=1) + tagged("{oops"), -3, "failed_attempt"),
    ],
)
def test_toolrl_rewards(response, value, reason):
    score = TOOLRL.score(response, toolrl_reply([("f", {"x": 1})]))
    assert (score.value, score.reason) == (value, reason)


def test_toolrl_passes_over_a_tag_that_the_reasoning_mentions():
    reply = toolrl_reply([("f", {"x": 1})]).replace("So.", "It goes in the <tool_call> block.")
    assert TOOLRL.score(reply, reply).value == 3


def test_toolrl_gives_zero_where_no_call_is_expected():
    scores = [TOOLRL.score(response, []) for response in ("No.", hermes())]
    assert [(score.value, score.ok) for score in scores] == [(0, True), (0, False)]


@pytest.mark.parametrize("expected", [ANY, [("f", {"x": OneOf(1, 2)})]])
def test_toolrl_has_no_wildcards(expected):
    with pytest.raises(ValueError, match="ANY or OneOf"):
        TOOLRL.prepare(expected)

"""The default rules, against a scorer that tries every pairing."""

import itertools
import random
from fractions import Fraction

import pytest

from support import WIDTHS, hermes, tagged, tool
from tool_call_parser import ANY, OneOf, Parser, Scorer

VALUES = [1, 1.0, True, "1", None, [1, 2], [2, 1], {"k": 1}, {"k": 1, "m": None}]
EXTENTS = ["exact", "superset", "subset"]
OPTIONS = [
    {"order": order, "calls": calls, "arguments": arguments}
    for order in ("any", "exact")
    for calls in EXTENTS
    for arguments in [*EXTENTS, "ignore"]
]


def may_be_absent(wanted):
    if isinstance(wanted, OneOf):
        return wanted.optional or any(map(may_be_absent, wanted.values))
    return wanted is None


def meets(wanted, given):
    if wanted is ANY:
        return True
    if isinstance(wanted, OneOf):
        return any(meets(value, given) for value in wanted.values)
    if isinstance(wanted, dict):
        return isinstance(given, dict) and credit(wanted, given, "exact") == 1
    if isinstance(wanted, list):
        is_as_long = isinstance(given, list) and len(wanted) == len(given)
        return is_as_long and all(map(meets, wanted, given))
    return wanted == given and isinstance(wanted, bool) == isinstance(given, bool)


def credit(wanted, given, extent):
    if extent == "ignore":
        return Fraction(1)
    keys = wanted.keys() & given.keys()
    right = sum(meets(wanted[key], given[key]) for key in keys)
    if extent != "subset":
        keys |= {key for key in wanted if not may_be_absent(wanted[key])}
    if extent != "superset":
        keys |= given.keys()
    return Fraction(1 + right, 1 + len(keys))


def brute_force(attempts, expected, order, calls, arguments):
    """`ok`, `value` and the most whole matches. An attempt that is None has failed."""
    choices = [
        [None, *(at for at, call in enumerate(attempts) if call and call[0] == name)]
        for name, _ in expected
    ]
    best = matches = 0
    for choice in itertools.product(*choices):
        pairs = [(at, call) for at, call in zip(choice, expected, strict=True) if at is not None]
        used = [at for at, _ in pairs]
        if len(set(used)) == len(used) and (order == "any" or used == sorted(used)):
            credits = [credit(call[1], attempts[at][1], arguments) for at, call in pairs]
            best, matches = max(best, sum(credits)), max(matches, credits.count(1))
    ok = (calls == "subset" or matches == len(expected)) and (
        calls == "superset" or matches == len(attempts)
    )
    return ok, 1 if ok else best / max(len(attempts), len(expected)), matches


def cases(seed, count):
    pick = random.Random(seed)

    def call(values):
        keys = pick.sample("abc", pick.randint(0, 3))
        return pick.choice("fffg"), {key: pick.choice(values) for key in keys}

    for _ in range(count):
        values = pick.sample(VALUES, pick.choice([1, 2, 4]))
        plain = [call(values) for _ in range(pick.randint(0, 4))]
        wildcards = [ANY, OneOf(*values[:2]), OneOf(values[0], optional=True)]
        expected = [
            (name, {k: pick.choice([v, v, v, *wildcards]) for k, v in arguments.items()})
            for name, arguments in plain
        ]
        attempts = [one if pick.random() < 0.7 else call(values) for one in plain]
        attempts += [
            pick.choice([None, *[call(values)] * 4]) for _ in range(pick.choice([0, 0, 1, 6]))
        ]
        if pick.random() < 0.5:
            attempts = pick.sample(attempts, max(0, len(attempts) - pick.randint(0, 1)))
        yield attempts, expected


def text_of(attempts):
    return "\n".join(hermes(call[0], **call[1]) if call else tagged("{oops}") for call in attempts)


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(options.values()))
def test_scores_equal_brute_force(options):
    scorer = Scorer(**options)
    for attempts, expected in cases(OPTIONS.index(options), 100):
        score = scorer.score(text_of(attempts), expected)
        assert scorer.score(text_of(attempts), Scorer().prepare(expected)) == score
        ok, value, matches = brute_force(attempts, expected, **options)
        assert (score.ok, score.value) == (ok, pytest.approx(value)), (attempts, expected)
        assert (score.value == 1) == score.ok == (score.reason == "correct") == (not score.message)
        if attempts and expected:
            sizes = len(attempts), len(expected)
            shares = matches / sizes[0], matches / sizes[1], 2 * matches / sum(sizes)
            assert (score.precision, score.recall, score.f1) == shares
        else:
            assert score.precision == score.recall == score.f1 == (attempts == expected)
        if not ok:
            extent = options["arguments"]
            earned = sum(credit(expected[e][1], attempts[a][1], extent) for a, e in score.pairs)
            assert earned / max(len(attempts), len(expected)) == value


@pytest.mark.parametrize("calls", EXTENTS)
def test_shuffling_either_side_changes_nothing(calls):
    scorer, pick = Scorer(calls=calls), random.Random(1)
    for attempts, expected in cases(1, 600):
        outcomes = set()
        for _ in range(4):
            score = scorer.score(text_of(attempts), expected)
            outcomes.add((score.value, score.precision, score.recall, score.reason))
            pick.shuffle(attempts)
            pick.shuffle(expected)
        assert len(outcomes) == 1, (attempts, expected)


def nested(depth):
    return [nested(depth - 1)] if depth else 1


@pytest.mark.parametrize(
    "parser",
    [Parser(), Parser(repairs=False), Parser(tools=[tool("g")]), Parser("auto"), Parser("mistral")],
    ids=repr,
)
def test_preparing_changes_no_score_of_text_that_is_nearly_right(parser):
    scorer, pick = Scorer(parser), random.Random(2)
    values = [*VALUES, 12, -0.0, 1e22, 10**30, float("inf"), "Infinity", {1: 2}, nested(125)]
    values += ["é", "Ã©", "🌊", "\ud83c\udf0a", "\ud83c", 'a"\\\n', "</think>", "</tool_call>"]
    scraps = [*"{}[],:\"' \n1.é", '"a": 1, ', "</think>", "<think>", "<|im_end|>", hermes("f")]
    for _ in range(1500):
        expected = [
            (pick.choice("ffgé"), {key: pick.choice(values) for key in pick.sample("abé", size)})
            for size in pick.choices(range(4), k=pick.randint(0, 4))
        ]
        text = f"<think>{pick.choice(WIDTHS)}</think>" * pick.randint(0, 1) + text_of(expected)
        start = pick.randint(0, len(text))
        if pick.random() < 0.7:
            text = text[:start] + pick.choice(["", *scraps]) + text[start + pick.randint(0, 2) :]
        prepared, score = scorer.prepare(expected), scorer.score(text, expected)
        assert scorer.score(text, prepared) == score, (text, expected)
        assert scorer.score_batch([text], [prepared]) == [score]


def test_guessing_does_not_pay():
    for attempts, expected in cases(2, 600):
        if len(attempts) > len(expected):
            assert Scorer().score(text_of(attempts), expected).value <= len(expected) / len(
                attempts
            )


def test_a_looping_model_against_eight_calls():
    expected = [("f", {"x": x, "y": "same"}) for x in range(8)]
    text = "".join(hermes("f", x=x % 1000, y="same") for x in range(10_000))
    for order in "any", "exact":
        score = Scorer(order=order).score(text, expected)
        assert (score.value, score.recall, score.reason) == (8 / 10_000, 1, "extra_call")


def test_the_most_calls_that_can_be_expected():
    expected = [("f", {"x": x, "y": x % 7}) for x in range(256)]
    score = Scorer().score([("f", {"x": x, "y": -1}) for x in reversed(range(256))], expected)
    assert score.pairs == [(255 - x, x) for x in range(256)]
    with pytest.raises(ValueError, match="257 calls are expected, and the limit is 256"):
        Scorer().prepare([*expected, ("f", {})])


def test_large_maps_in_any_key_order():
    wanted = {f"key{at}": at for at in range(30_000)}
    given = dict(reversed(wanted.items()))
    assert Scorer().score(hermes("f", **given), [("f", wanted)]).ok
    score = Scorer().score(hermes("f", **given, more=1), [("f", wanted)])
    assert score.message == "calls[0].arguments.more: expected nothing, got 1"

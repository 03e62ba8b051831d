"""`parse_tool_call` and `extract_tool_call`."""

import json
from functools import partial

import pytest

import peers
from tool_call_parser import extract_tool_call, parse_tool_call, reference
from workloads import (
    HERMES_FILES,
    QWEN3_FILES,
    SMALL_CALL,
    code_call,
    fresh,
    hermes,
    maths,
    numbers_call,
    prose,
    real_responses,
    records_call,
    repeated,
    short_responses,
    supply,
    thinking,
    tool_list,
)

think = "<think>\n{}\n</think>\n\n".format

SMALL = hermes(SMALL_CALL)
HTML = "".join(f'<li class="row"><b>{word}</b></li>\n' for word in prose(700).split())
CHINESE = {"query": "明天上海的天气怎么样" * 3, "city": "上海"}

# For each workload: its text, and the targets against the original and hand-written code.
GENERATED = {
    "a 120-byte call": (SMALL, 15, 2.3),
    "4 KB of reasoning, then a call": (thinking(4000) + SMALL, 15, 2.5),
    "the same with one →": (thinking(4000, "→") + SMALL, 15, 2.5),
    "the same with one emoji": (thinking(4000, "🌊") + SMALL, 1, 1),
    "4 KB of reasoning with a < every 70 characters": (think(maths(4000, 70)) + SMALL, 1, 2.4),
    "that with one →": (think("→" + maths(4000, 70)) + SMALL, 1, 2.2),
    "that prose with no call": (maths(4000, 70), 1, 2),
    "a < every 15 characters": (think(maths(4000, 15)) + SMALL, 1, 1),
    "a < every 400 characters": (think(maths(4000, 400)) + SMALL, 1, 1),
    "a < or [ every 70 characters": (think(maths(4000, 70, "<[")) + SMALL, 1, 1),
    "4 KB of HTML, then a call": (HTML + SMALL, 1, 1),
    "4 KB with no call": (prose(4000), 15, 2.5),
    "a call in Chinese": (hermes([("search", CHINESE)]), 1, 1),
    "the same as \\u escapes": (
        f"<tool_call>{json.dumps({'name': 'search', 'arguments': CHINESE})}</tool_call>",
        1,
        1,
    ),
    "a 20 KB code argument": (hermes(code_call(20_000)), 20, 1.4),
    "20 KB of code with one →": (hermes(code_call(20_000, "→")), 1, 1),
    "20 KB of code with one emoji": (hermes(code_call(20_000, "🌊")), 1, 1),
    "a 10 MB code argument": (hermes(code_call(10_000_000)), 1, 1),
    "a 20 KB prose argument": (hermes([("memo", {"text": prose(20_000)})]), 1, 1),
    "200 small objects": (hermes(records_call(200)), 7, 1),
    "1,000 numbers": (hermes(numbers_call(1000)), 1, 1),
    "the first of 1,000 calls": (hermes(SMALL_CALL * 1000), 1, 1),
    "single quotes": (SMALL.replace('"', "'"), 1, 1),
    "a broken body": (SMALL.replace("3}", "1/3}"), 1, 1),
    "a cut body": (SMALL[:-30], 1, 1),
}


def each(parse, tools=None):
    def run(texts):
        for text in texts:
            parse(text)

    def run_with_tools(texts):
        for text in texts:
            parse(text, tools)

    return run_with_tools if tools else run


def race_parse(race, original, workload, texts, targets, *tools, swap_quotes=False, in_cache=False):
    rivals = {"reference": reference.parse_tool_call}
    if original:
        rivals["original"] = original.parse_tool_call
    for name, loads in peers.LOADERS.items():
        rivals[f"hand-written/{name}"] = peers.first_call(loads, swap_quotes)
    for rival in rivals.values():
        same = sum(rival(text, *tools) == parse_tool_call(text, *tools) for text in texts)
        assert same >= 0.9 * len(texts)
    race(
        "parse_tool_call",
        workload,
        each(parse_tool_call, *tools),
        {name: each(rival, *tools) for name, rival in rivals.items()},
        *supply(texts, in_cache),
        dict(zip(["original", "hand-written"], targets, strict=True)),
        rounds=300 if in_cache else 15,
    )


@pytest.mark.parametrize(
    ("kind", "is_ascii", "targets"), [("ASCII", True, (12, 2.5)), ("non-ASCII", False, (10, 2))]
)
@pytest.mark.parametrize(("source", "files"), [("real Qwen3", QWEN3_FILES), ("real", HERMES_FILES)])
@pytest.mark.parametrize("in_cache", [False, True])
def test_real(race, original, corpus, kind, is_ascii, targets, source, files, in_cache):
    texts = [text for text in real_responses(corpus, files) if text.isascii() == is_ascii]
    workload = f"{source} responses, {kind}" + ", in cache" * in_cache
    race_parse(race, original, workload, texts, targets, in_cache=in_cache)


@pytest.mark.parametrize("workload", GENERATED)
def test_generated(race, original, workload):
    text, *targets = GENERATED[workload]
    race_parse(race, original, workload, repeated(text), targets, swap_quotes="quotes" in workload)


@pytest.mark.parametrize(
    ("workload", "styles", "most_calls", "target"),
    [
        ("short responses of mixed styles", ("spaced", "spaced", "compact", "quotes"), 3, 1.8),
        ("short, arguments first", ("spaced",), 1, 1),
        ("short, compact JSON", ("compact",), 1, 1),
        ("short, single quotes", ("quotes",), 1, 1),
        ("short, up to five calls", ("spaced",), 5, 1),
    ],
)
def test_short(race, original, workload, styles, most_calls, target):
    texts = short_responses(2000, styles, most_calls)
    race_parse(race, original, workload, texts, (1, target), swap_quotes="quotes" in styles)


@pytest.mark.parametrize(
    ("workload", "make", "count"),
    [("200 small objects", records_call, 200), ("1,000 numbers", numbers_call, 1000)],
)
def test_varied(race, original, workload, make, count):
    """The CPU learns the branches of one repeated text, which no real run lets it do."""
    texts = [hermes(make(count + offset)) for offset in range(-20, 21)]
    race_parse(race, original, f"about {workload}, all different", texts, (1, 1))


@pytest.mark.parametrize(("count", "targets"), [(1, (1, 1)), (9, (12, 2)), (500, (1, 1))])
def test_tools(race, original, count, targets):
    workload = f"a 120-byte call, {count} tool{'s' * (count > 1)}"
    race_parse(race, original, workload, [SMALL] * 500, targets, tool_list(count))


@pytest.mark.parametrize(
    "workload", ["a 120-byte call", "4 KB of reasoning, then a call", "a 20 KB code argument"]
)
def test_extract(race, workload):
    texts = repeated(GENERATED[workload][0])
    rivals = {"reference": reference.extract_tool_call, "hand-written": peers.tag_body}
    assert {rival(texts[0]) for rival in rivals.values()} == {extract_tool_call(texts[0])}
    race(
        "extract_tool_call",
        workload,
        each(extract_tool_call),
        {name: each(rival) for name, rival in rivals.items()},
        partial(fresh, texts),
        len(texts),
        {"reference": 1},
    )

"""`Parser.parse`, with every name and arguments read, and `Stream.feed`."""

from functools import partial

import pytest

import peers
from render import render, tools_for
from tool_call_parser import FORMATS, Format, Parser
from workloads import (
    SMALL_CALL,
    code_call,
    fresh,
    hermes,
    prose,
    repeated,
    supply,
    thinking,
    tool_list,
)


def reading(parse):
    def run(texts):
        for text in texts:
            for call in parse(text).calls:
                _name, _arguments = call.name, call.arguments

    return run


def reading_pairs(parse):
    def run(texts):
        for text in texts:
            for _name, _arguments in parse(text):
                pass

    return run


def race_parse(race, workload, parser, texts, rivals, targets, in_cache=False):
    ours = [[(c.name, c.arguments) for c in parser.parse(text).calls] for text in texts[:500]]
    for name, rival in rivals.items():
        same = sum(rival(text) == calls for text, calls in zip(texts, ours, strict=False))
        assert same >= 0.9 * len(ours), name
    timed = {name: reading_pairs(rival) for name, rival in rivals.items()}
    ours = reading(parser.parse)
    race(
        "Parser.parse",
        workload,
        ours,
        timed,
        *supply(texts, in_cache),
        targets,
        300 if in_cache else 15,
    )


def hand_written():
    return {f"hand-written/{name}": peers.all_calls(loads) for name, loads in peers.LOADERS.items()}


@pytest.mark.parametrize("in_cache", [False, True])
def test_real(race, real_responses, in_cache):
    # SGLang looks through all of its tools for each response, so it is given one, and told to
    # pass on calls to the others.
    rivals = hand_written() | {"SGLang": peers.sglang("hermes", tool_list(1))}
    targets = {"hand-written": 2, "SGLang": 10}
    race_parse(
        race,
        "real responses" + ", in cache" * in_cache,
        Parser(),
        real_responses,
        rivals,
        targets,
        in_cache,
    )


@pytest.mark.parametrize("count", [1, 1000])
def test_many_calls(race, count):
    texts = repeated(hermes(SMALL_CALL * count))
    workload = f"{count:,} call{'s' * (count > 1)}"
    race_parse(race, workload, Parser(), texts, hand_written(), {"hand-written": 1})


@pytest.mark.parametrize("count", [9, 500])
def test_tools(race, count):
    tools, texts = tool_list(count), [hermes(SMALL_CALL)] * 200
    rivals = {"SGLang": peers.sglang("hermes", tools)}
    race_parse(race, f"{count} tools given to the parser", Parser(tools=tools), texts, rivals, {})


@pytest.mark.parametrize("kind", ["validate", "damaged", "auto"])
def test_options(race, kind):
    """What an option or damage costs, against the plain parse of the same responses."""
    texts = [thinking(1500) + hermes(SMALL_CALL)] * 500
    changed = [text.replace("3}}", "3,}") for text in texts] if kind == "damaged" else texts
    parser = Parser(
        "auto" if kind == "auto" else "hermes", tool_list(9), validate=kind == "validate"
    )
    assert len(parser.parse(changed[0]).calls) == 1
    ours, plain = reading(parser.parse), reading(Parser(tools=tool_list(9)).parse)
    race(
        "Parser.parse",
        kind,
        lambda both: ours(both[0]),
        {"plain": lambda both: plain(both[1])},
        lambda: (fresh(changed), fresh(texts)),
        len(texts),
    )


@pytest.mark.parametrize("size", ["small", "20 KB"])
@pytest.mark.parametrize("format", FORMATS)
def test_format(race, format, size):
    calls = SMALL_CALL if size == "small" else code_call(20_000)
    if format in ("pythonic", "step3") and size != "small":
        # On 20 KB of code, SGLang's regular expression for pythonic had not ended after nine
        # minutes, and that for step3 drops a value with a `<` in it.
        calls = [("memo", {"text": prose(20_000)})]
    tools = tools_for(calls)
    texts = repeated(render("hermes" if format == "auto" else format, calls), 100_000)
    rivals = {"SGLang": peers.sglang(format, tools)} if format in peers.SGLANG_NAMES else {}
    race_parse(race, f"{format}, {size}", Parser(format, tools), texts, rivals, {"SGLang": 10})


@pytest.mark.parametrize("size", ["small", "20 KB"])
def test_custom_format(race, size):
    """Hermes's syntax under other markers and keys, against Hermes itself."""
    usual = hermes(SMALL_CALL if size == "small" else code_call(20_000))
    custom = usual.replace("tool_call>", "call_tool>").replace('"name"', '"tool"', 1)
    ours, built_in = Parser(Format.json("<call_tool>", "</call_tool>", name_key="tool")), Parser()
    assert ours.parse(custom).calls[0].arguments == built_in.parse(usual).calls[0].arguments
    texts = [repeated(text, 100_000) for text in (custom, usual)]
    read_custom, read_usual = reading(ours.parse), reading(built_in.parse)
    race(
        "Parser.parse",
        f"a custom format, {size}",
        lambda both: read_custom(both[0]),
        {"built-in": lambda both: read_usual(both[1])},
        lambda: [fresh(each) for each in texts],
        len(texts[0]),
        {"built-in": 0.95},
    )


def streaming(parser):
    def run(chunks):
        stream = parser.stream()
        feed = stream.feed
        for chunk in chunks:
            feed(chunk)
        stream.finish()
        return [(call.name, call.arguments) for call in stream.result.calls]

    return run


STREAMS = {
    "a 2 KB argument": ("hermes", hermes(code_call(2000))),
    "a 20 KB argument": ("hermes", hermes(code_call(20_000))),
    "a 2 MB argument": ("hermes", hermes(code_call(2_000_000))),
    "20 KB of reasoning, then a call": ("hermes", thinking(20_000) + hermes(SMALL_CALL)),
    "20 small calls": ("hermes", hermes(SMALL_CALL * 20)),
    "qwen3_xml, a 20 KB argument": ("qwen3_xml", render("qwen3_xml", code_call(20_000))),
    "qwen3_xml, a 2 MB argument": ("qwen3_xml", render("qwen3_xml", code_call(2_000_000))),
}


@pytest.mark.parametrize("workload", STREAMS)
def test_stream(race, workload):
    format, text = STREAMS[workload]
    chunks = [text[start : start + 4] for start in range(0, len(text), 4)]
    ours = streaming(Parser(format))
    # transformers' cost a chunk grows with the text, which makes 2 MB take minutes.
    has_peer = format == "hermes" and len(text) < 100_000
    rivals = {"transformers": peers.transformers_stream} if has_peer else {}
    assert all(rival(chunks) == ours(chunks) for rival in rivals.values())
    targets = {"transformers": 15} if workload == "a 20 KB argument" else {}
    race("Stream.feed", workload, ours, rivals, partial(fresh, chunks), len(chunks), targets)

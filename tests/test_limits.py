"""Looping models, deep nesting, leaks and threads."""

import copy
import gc
import subprocess
import sys
import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from render import RENDERERS
from strategies import sample
from support import WIDTHS, hermes, run_stream, split, tagged, tool
from tool_call_parser import Parser, detect_format, extract_tool_call, parse_tool_call

GOOD_AND_BAD = [
    hermes(a=[1, 2.5, None, "é\n"], b={"c": 10**30}),
    tagged("{'name': 'other', 'parameters': {'a': (1, 'x')}}"),
    tagged('{"name": "tide", "arguments": {"a": [{"b": "c"}, 1/2]}}'),
    tagged('{"name": "tide", "arguments": "{\\"a\\": [1"}'),
    f'→ {hermes(a="draft")}</think><tool_call>{{"name": "tide", "arguments": {{"a": ["cut',
    tagged('{"arguments": {"a": ' + "[" * 200),
]


def run_python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout[-300:] + done.stderr
    return done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits")
def test_looping_models_finish_under_a_cap_on_time_and_memory():
    run_python(Path(__file__).with_name("looping.py"))


def test_deep_nesting_is_safe_on_a_small_stack():
    script = """if True:
        import threading
        from tool_call_parser import Parser, parse_tool_call

        def parse():
            for levels in 100, 1_000_000:
                nested = "[" * levels + "]" * levels
                text = '<tool_call>{"name": "f", "arguments": {"a": %s}}</tool_call>' % nested
                stream = Parser().stream()
                results = [Parser().parse(text), Parser("pythonic").parse(f"[f(a={nested})]")]
                calls = [stream.feed(text)[-1].call, *(result.attempts[0] for result in results)]
                print(parse_tool_call(text)[2], *(call.status for call in calls))

        threading.stack_size(128 * 1024)
        threading.Thread(target=parse).start()
    """
    assert run_python("-c", script) == "False ok ok ok\nTrue too_deep too_deep too_deep\n"


def test_schemas_that_refer_to_themselves_or_fan_out_end():
    levels = {f"l{i}": {"anyOf": [{"$ref": f"#/$defs/l{i + 1}"}] * 2} for i in range(5000)}
    endless = {"type": "integer"}
    endless["allOf"] = [endless]
    for schema in {"$ref": "#/$defs/l0"}, {"$ref": "#/properties/x"}, {"$ref": "#"}, endless:
        parameters = {"properties": {"x": schema}, "$defs": levels, "allOf": [{"$ref": "#"}]}
        parser = Parser("glm", [{"name": "f", "parameters": parameters}])
        result = parser.parse(
            "<tool_call>f<arg_key>x</arg_key><arg_value>1</arg_value></tool_call>"
        )
        assert result.calls[0].arguments == {"x": 1}


def test_validation_ends_on_a_cyclic_reference():
    parser = Parser(tools=[tool("f", x={"$ref": "#"}, y={"$ref": "#/properties/y"})], validate=True)
    result = parser.parse(hermes("f", x={"x": {}}, y=1) + hermes("f", x={"x": 1}))
    assert [attempt.status for attempt in result.attempts] == ["ok", "schema_error"]


def use_everything(texts, tools):
    parser = Parser(tools=tools)
    for text in texts:
        parse_tool_call(text, tools, ["tool_call"])
        parse_tool_call(text, [{"function": None}])
        extract_tool_call(text)
        detect_format(text)
        parser.parse(text, tools).to_dict()
        run_stream(parser, split(text, 20))
        call = {"id": text, "function": {"name": "tide", "arguments": text}}
        message = {"role": "assistant", "content": text, "reasoning_content": text}
        sound = {"id": text, "function": {"name": "tide", "arguments": "{}"}}
        copy.deepcopy(parser.parse_message(message | {"tool_calls": [sound, call]}))
    parser.parse_batch(texts * 3, threads=2)


def test_nothing_leaks_on_good_paths_or_bad():
    tools = [tool("tide")]
    watched = [*GOOD_AND_BAD, tools, tools[0]]
    tracemalloc.start()
    try:
        sizes = []
        for _ in range(3):
            for _ in range(300):
                use_everything(GOOD_AND_BAD, tools)
            gc.collect()
            sizes.append((tracemalloc.get_traced_memory()[0], list(map(sys.getrefcount, watched))))
    finally:
        tracemalloc.stop()
    assert sizes[2][0] - sizes[1][0] < 4000
    assert sizes[2][1] == sizes[1][1]


def in_arguments(make):
    def cycle(holder):
        held, call = make(Parser(), hermes())
        call.arguments["holder"] = holder
        return held

    return cycle


def with_stream(parser, text):
    stream = parser.stream()
    return stream, stream.feed(text)[-1].call


CYCLES = {
    "parser": lambda holder: Parser(tools=[{"name": "f", "owner": holder}]),
    "result": in_arguments(lambda parser, text: (result := parser.parse(text), result.calls[0])),
    "event": in_arguments(lambda parser, text: (e := parser.stream().feed(text)[-1], e.call)),
    "stream": in_arguments(with_stream),
}


@pytest.mark.parametrize("kind", CYCLES)
def test_a_cycle_through_our_objects_is_collected(kind):
    holder = type("Holder", (), {})()
    holder.held = CYCLES[kind](holder)
    alive = weakref.ref(holder)
    del holder
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("width", WIDTHS)
def test_the_callers_string_is_no_larger_afterwards(width):
    text = width * 1000 + hermes(a=width)
    size = sys.getsizeof(text)
    use_everything([text], ["tide"])
    Parser().parse("", prompt=text)
    assert sys.getsizeof(text) == size


def test_eight_threads_share_one_parser():
    parser = Parser("auto", [tool("tide", port={"type": "string"}), "uptime"], validate=True)
    texts = [sample(spelling) for spelling in RENDERERS] + GOOD_AND_BAD
    expected = [(parser.parse(text), parse_tool_call(text)) for text in texts]
    barrier = threading.Barrier(8)

    def work(_):
        barrier.wait()
        for _ in range(30):
            assert [(parser.parse(text), parse_tool_call(text)) for text in texts] == expected
            assert parser.parse_batch(texts) == [result for result, _ in expected]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_importing_the_package_imports_nothing_else():
    script = "import sys; old = set(sys.modules); import tool_call_parser as t; "
    script += "t.parse_tool_call(''); print(*sorted(set(sys.modules) - old))"
    assert run_python("-c", script) == "tool_call_parser tool_call_parser._core\n"

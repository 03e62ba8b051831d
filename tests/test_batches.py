"""`parse_batch` and `parse_arrow`."""

import ctypes
import json
import multiprocessing
import signal
import sys
import threading
from types import SimpleNamespace

import pyarrow as pa
import pytest

from support import WIDTHS, hermes, statuses, tagged, tool
from tool_call_parser import Parser, Scorer

PARSER = Parser()
TEXTS = [
    *(
        f"<think>{width}</think>{width} {hermes(port=width, n=[1, 2.5, 10**30])} b"
        for width in WIDTHS
    ),
    "→" + tagged('{"name": "é", "id": "x", "arguments": {"a": 1, "b": 1/2}}') + hermes(),
    tagged("{'name': 'f', 'parameters': {'a': NaN, 1: '\\ud800'}}"),
    "",
    None,
]
MANY = TEXTS * 2000


def loop(texts):
    return [None if text is None else PARSER.parse(text) for text in texts]


@pytest.mark.parametrize("threads", [None, 1, 2, 5])
@pytest.mark.parametrize("texts", [[], TEXTS, MANY], ids=len)
def test_a_batch_equals_a_loop(texts, threads):
    assert PARSER.parse_batch(texts, threads=threads) == loop(texts)


@pytest.mark.parametrize("convert", [tuple, iter, pa.array])
def test_a_batch_takes_any_column(convert):
    assert PARSER.parse_batch(convert(TEXTS)) == loop(TEXTS)


def expected_row(result):
    if result is None:
        return dict.fromkeys(PARSER.parse("").to_dict())

    def call_fields(call):
        strict = json.loads(json.dumps(call.arguments), parse_constant=str)
        return {"name": call.name, "arguments": strict, "id": call.id}

    attempts = [
        call_fields(attempt)
        | {"status": attempt.status, "error": attempt.error, "repairs": list(attempt.repairs)}
        | dict(zip(["start", "end"], attempt.span, strict=True))
        for attempt in result.attempts
    ]
    return result.to_dict() | {"calls": list(map(call_fields, result.calls)), "attempts": attempts}


def rows(results):
    table = pa.table(results)
    table.validate(full=True)
    found = table.to_pylist()
    for row in found:
        for call in (row["calls"] or []) + (row["attempts"] or []):
            call["arguments"] = json.loads(call["arguments"], parse_constant=pytest.fail)
    return found


@pytest.mark.parametrize("type", [pa.string(), pa.large_string(), pa.string_view()], ids=str)
def test_arrow_equals_a_loop_for_every_layout(type):
    array, expected = pa.array(TEXTS, type), list(map(expected_row, loop(TEXTS)))
    assert rows(PARSER.parse_arrow(array)) == expected
    assert rows(PARSER.parse_arrow(array.slice(3))) == expected[3:]
    chunked = pa.chunked_array([array.slice(0, 2), array.slice(2, 0), array.slice(2)] * 2500)
    assert rows(PARSER.parse_arrow(chunked, threads=2)) == expected * 2500


@pytest.mark.parametrize("length", [400, 1024, 1025, 5000])
def test_the_limit_on_a_name_counts_characters_in_arrow_too(length):
    parser = Parser("auto")
    texts = [f"[TOOL_CALLS]{'数' * length}[ARGS]{{}}", f"<|channel|>{'数' * length} x"]
    results = parser.parse_batch(texts)
    assert statuses(results[0]) == ["ok" if length <= 1024 else "malformed"]
    assert rows(parser.parse_arrow(pa.array(texts))) == list(map(expected_row, results))


def test_arrow_has_one_schema_even_with_no_rows():
    results = PARSER.parse_arrow(pa.array(TEXTS))
    assert pa.table(results).equals(pa.table(results))
    assert len(results) == len(TEXTS)
    for column in pa.array([], pa.string()), pa.chunked_array([], pa.string()), pa.nulls(2):
        table = pa.table(PARSER.parse_arrow(column))
        assert (table.schema, len(table)) == (pa.table(results).schema, len(column))


@pytest.mark.integration
def test_arrow_output_is_right_past_2_gb():
    text = "x" * (8 << 20)
    column = pa.chunked_array([pa.array([text + hermes()])] * 270)
    table = pa.table(PARSER.parse_arrow(column)).combine_chunks()
    assert table["content"].nbytes > 2**31
    assert table["content"][269].as_py() == text
    assert table["attempts"][269][0]["start"].as_py() == len(text)


@pytest.mark.parametrize("copies", [1, 3000])
def test_tools_and_prompts_by_row(copies):
    parser = Parser(tools=["other"], validate=True)
    texts = [hermes(port=1)] * 4 * copies
    tools = [["tide"], None, [], [tool("tide", port={"type": "string"})]] * copies
    prompts = ["<think>", None, "", None] * copies
    results = parser.parse_batch(texts, tools, prompt=prompts, threads=2)
    assert [statuses(r)[0] for r in results[-4:]] == ["ok", "unknown_tool", "ok", "schema_error"]
    assert results[-4].calls[0].repairs == ("unclosed_reasoning",)
    table = parser.parse_arrow(pa.array(texts), tools, prompt=prompts, threads=2)
    assert rows(table) == list(map(expected_row, results))


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        (lambda: PARSER.parse_batch("text"), TypeError, "list of str, not str"),
        (lambda: PARSER.parse_batch(["", 7]), TypeError, r"texts\[1\] must be a str or None"),
        (lambda: PARSER.parse_batch([""], [["a"], ["b"]]), ValueError, "2 rows, but there are 1"),
        (lambda: PARSER.parse_batch(["", ""], [[], [7]]), TypeError, r"row 1: tools\[0\]"),
        (lambda: PARSER.parse_batch([], [7]), TypeError, r"tools\[0\]"),
        (lambda: PARSER.parse_batch([""], threads=0), ValueError, "1 or more"),
        (lambda: PARSER.parse_arrow([""]), TypeError, "parse_batch takes lists"),
        (lambda: PARSER.parse_arrow(pa.array([1])), TypeError, "not Int64"),
        (lambda: PARSER.parse_arrow(pa.table({"a": [""]})), TypeError, "not a table"),
    ],
)
def test_bad_arguments_say_what_to_change(use, error, message):
    with pytest.raises(error, match=message):
        use()


@pytest.mark.parametrize("type", [pa.string(), pa.large_string(), pa.string_view()], ids=str)
@pytest.mark.parametrize("bad", [[b"\x80"], [b"a long row with \x80"], [b"\xc3", b"\xa9"]])
def test_a_row_that_is_not_utf8_is_named(type, bad):
    binary = getattr(pa, str(type).replace("string", "binary"))()
    array = pa.array(["é".encode(), None, *bad], binary).view(type)
    assert len(PARSER.parse_arrow(array.slice(0, 2))) == 2
    with pytest.raises(ValueError, match="row 4 is not valid UTF-8"):
        PARSER.parse_arrow(pa.chunked_array([array.slice(0, 2), array]))


def test_a_failing_stream_gives_its_own_message():
    def batches():
        raise OSError("the disk is gone")
        yield

    # pyarrow's failing streams are of tables, so this one is given the type of a column.
    reader = pa.RecordBatchReader.from_batches(pa.schema([("a", pa.string())]), batches())
    capsule = reader.__arrow_c_stream__()
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )(capsule, b"arrow_array_stream")
    get_schema = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(
        lambda _, out: pa.string()._export_to_c(out) or 0
    )
    ctypes.c_void_p.from_address(pointer).value = ctypes.cast(get_schema, ctypes.c_void_p).value
    with pytest.raises(ValueError, match="the disk is gone"):
        PARSER.parse_arrow(SimpleNamespace(__arrow_c_stream__=lambda: capsule))


def in_pandas(array):
    pd = pytest.importorskip("pandas")
    return pd.Series(pd.arrays.ArrowExtensionArray(array))


@pytest.mark.parametrize("wrap", [lambda it: it, lambda it: pa.chunked_array([it]), in_pandas])
def test_responses_of_the_type_json_are_refused_but_such_ground_truth_is_read(wrap):
    scorer, truth = Scorer(), json.dumps([{"name": "tide", "arguments": {}}])
    text = '<tool_call>{"name": "tide", "arguments": {}}</tool_call>'
    encoded, expected = (wrap(pa.array([it], pa.json_())) for it in (json.dumps(text), truth))
    for parse in PARSER.parse_batch, PARSER.parse_arrow:
        with pytest.raises(TypeError, match="type JSON"):
            parse(encoded)
    for score in scorer.score_batch, scorer.score_arrow:
        with pytest.raises(TypeError, match="type JSON"):
            score(encoded, expected)
    assert scorer.score_batch([text], expected)[0].ok
    assert pa.table(scorer.score_arrow(pa.array([text]), expected))["ok"].to_pylist() == [True]
    assert PARSER.parse_batch(pa.array([truth], pa.json_()).cast(pa.string()))[0].content == truth


def test_pandas_nulls_are_null_rows_and_a_table_is_refused():
    pd = pytest.importorskip("pandas")
    for dtype in "str", "string":
        texts = pd.Series([hermes(), hermes(), None], dtype=dtype)
        tools = pd.Series([None, '["other"]', None], dtype=dtype)
        *results, null = PARSER.parse_batch(texts, tools, prompt=texts.shift(3))
        assert (list(map(statuses, results)), null) == ([["ok"], ["unknown_tool"]], None)
    for table in pd.DataFrame({"text": [""]}), pa.table({"text": [""]}):
        with pytest.raises(TypeError, match="not a table"):
            PARSER.parse_batch(table)


def count_calls():
    batch = sum(len(result.calls) for result in PARSER.parse_batch(MANY, threads=2) if result)
    return batch, len(PARSER.parse_arrow(pa.array(MANY), threads=2))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_works_after_its_parent():
    expected = count_calls()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_calls).get(60) == expected


# Far more work than a test could wait for, in little memory.
ENDLESS = "<a" * 5_000_000


@pytest.mark.parametrize(
    "run",
    [
        lambda: PARSER.parse_batch([ENDLESS] * 1_000_000),
        lambda: PARSER.parse_arrow(pa.chunked_array([pa.array([tagged(ENDLESS)])] * 100_000)),
    ],
    ids=["batch", "arrow"],
)
def test_another_thread_runs_meanwhile_and_can_interrupt(run):
    # A shell starts a background job with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        run()
    timer.join()

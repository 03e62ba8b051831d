"""How the command reads files, and finds the responses in their records."""

import gzip
import json
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest

from command import EXAMPLE, RECORDS, counts, lines, parquet, parsed, printed, run
from support import ROOT, SHARED, hermes, needs_corpus

PAST_ANY_DATETIME = pa.array([2**62] * len(RECORDS), pa.timestamp("us"))
FILES = {
    "lines": lines(*RECORDS),
    "windows": b"\xef\xbb\xbf" + lines(*RECORDS).replace(b"\n", b"\r\n\r\n").rstrip(),
    "nan": lines(*(record | {"reward": float("nan")} for record in RECORDS)),
    "array": json.dumps(RECORDS).encode(),
    "indented array": json.dumps(RECORDS, indent=2, ensure_ascii=False).encode(),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
    "strings": json.dumps([record["response"] for record in RECORDS]).encode(),
    "lists": lines(*([{"role": "assistant", "content": r["response"]}] for r in RECORDS)),
    "encoded messages": lines(
        *({"messages": json.dumps([{"role": "agent", "content": r["response"]}])} for r in RECORDS)
    ),
    "gzip": gzip.compress(lines(*RECORDS[:5])) + gzip.compress(lines(*RECORDS[5:])),
    "parquet": parquet(pa.Table.from_pylist(RECORDS).append_column("when", PAST_ANY_DATETIME)),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_kind_of_file_gives_the_same_report(kind, tmp_path):
    expected = (16, 13, {"ok": 13, "truncated": 1, "malformed": 1, "bad_arguments": 1})
    (tmp_path / "run.json").write_bytes(FILES[kind])
    assert counts(tmp_path / "run.json") == counts("-", stdin=FILES[kind]) == expected


@pytest.mark.parametrize("as_array", [False, True])
def test_lines_are_counted_across_blocks(as_array):
    records = [{"id": i, "response": hermes(text="x" * 3000 * (i % 7))} for i in range(1, 600)]
    records[300]["response"] += " " * 10_000_000
    data = (
        b"[" + lines(*records).replace(b"}\n", b"},\n")[:-2] + b"]" if as_array else lines(*records)
    )
    found = parsed("-", "--keep", "id", stdin=data)
    assert [(row["line"], row["id"]) for row in found] == [(i, i) for i in range(1, 600)]


CONVERSATION = [
    {"role": "user", "content": hermes("asked")},
    {"role": "assistant", "content": [{"type": "text", "text": hermes("a")}, {"type": "image"}]},
    {"role": "agent", "content": hermes("b")},
]


@pytest.mark.parametrize(
    ("record", "options", "found"),
    [
        (
            {"messages": [CONVERSATION], "result": 0.5},
            [],
            {"messages.0.1": "a", "messages.0.2": "b"},
        ),
        ({"x": CONVERSATION}, ["--field", "x.-1"], {"x.2": "b"}),
        (
            {"x": [{"y": hermes("a")}, {"y": hermes("b")}]},
            ["--field", "x.*.y"],
            {"x.0.y": "a", "x.1.y": "b"},
        ),
        ({"x": {"k": hermes("a")}}, ["--field", "x.*"], {"x.k": "a"}),
        ({"x.y": hermes("a")}, ["--field", "x.y"], {"x.y": "a"}),
    ],
)
def test_a_field_leads_to_text_or_messages(record, options, found):
    rows = parsed("-", *options, stdin=lines(record))
    assert {row["path"]: row["calls"][0]["name"] for row in rows} == found


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (lines({"id": 1, "text": ""}), [], "none of the usual fields. Say with --field"),
        (lines({"output": "", "result": ""}), [], "Its fields are: output, result"),
        (lines({"messages": [], "responses": [""]}), [], "usual fields (messages, responses)"),
        (lines({"result": "won", "conversations": []}), [], "fields (result, conversations)"),
        (lines(*RECORDS).decode().encode("utf-16"), [], "is UTF-16. Save it as JSON in UTF-8"),
        (lines(*RECORDS).decode().encode("utf-16-le"), [], "is UTF-16"),
        (b'id,response\r\n1,"Hi"\r\n2,"Ho"\r\n', [], "is CSV"),
        (b'response\n"Hi, you"\n"{""name"": ""f""}"\n', [], "is CSV"),
        (b'"response"\r\n"<function=f>\r\n</function>"\r\n"Hi"\r\n', [], "is CSV"),
        (lines(*RECORDS).replace(b"\n", b"\r"), [], "with CR alone"),
        (b"```json\n```\n", [], '"```json" at character 1 is no JSON value'),
        (b"Dear sir\nYours\n", [], "no record that can be used. Line 1: not valid JSON"),
        (lines(*[{"response": {"acts": []}}] * 9), [], '"response" is an object with "acts"'),
        (lines(*[{"response": {"acts": []}}] * 9, {"response": None}), [], 'with "acts"'),
        (lines({"response": "On it.", "tool_calls": [{"name": "f"}]}), [], "calls in 'tool_calls'"),
        (parquet([{"response": "", "function_call": {"name": "f"}}]), [], "none was found in"),
        (b"", ["--format", ROOT / "src" / "catalog" / "parts" / "think.json"], "not declare"),
        (b"", ["--format", "absent.json"], "No such file"),
        (b"", ["--validate"], "needs --tools"),
        (b"", ["--finish-reason", "bored"], "unknown finish_reason"),
        (b"BZh9", [], "compressed with bzip2"),
        (lines(*RECORDS), ["--field", "nope"], "Its fields are: id, response"),
        (parquet([{"text": ""}]), [], "Its fields are: text"),
        (b"PAR1 and nothing more", [], "cannot be read as Parquet"),
        (b"", ["--format", "hermez"], "nearest are hermes"),
        (b"", ["--model", "gpt2"], "unknown model"),
        (b"", ["--format", "glm", "--model", "GLM-5"], "not both"),
        (b"", ["--tools", EXAMPLE], "is not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_stops_the_command_is_explained(data, options, message):
    errors = run("report", "-", *options, stdin=data, status=2)[1]
    assert message in errors
    assert "-:" not in errors


def test_bad_records_are_reported_and_the_rest_is_processed():
    good = lines({"response": hermes()})
    bad = [
        b'{"response": "cut\n',
        b"\xff\n",
        lines({"id": 1}),
        lines({"response": 7}),
        b"[" * 999,
    ]
    out, errors = run("report", "--json", "-", stdin=good + good.join(bad), status=1)
    assert (json.loads(out)["calls"], json.loads(out)["bad_records"]) == (5, 5)
    assert errors.splitlines() == [
        "-:2: not valid JSON: the record is cut off",
        "-:4: the text is not UTF-8",
        '-:6: the record has no field "response"',
        '-:8: "response" is 7, not text or a message',
        "-:10: not valid JSON: the record nests too deeply",
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [(FILES["gzip"][:-4], "gzip data"), (FILES["array"][:-1], "array never ends")],
    ids=["gzip", "array"],
)
def test_a_cut_file_is_read_as_far_as_it_goes(data, message):
    out, errors = run("report", "--json", "-", stdin=data, status=1)
    assert json.loads(out)["responses"] == 16
    assert message in errors


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_record_over_the_limit_is_refused_without_being_held(tmp_path):
    with gzip.open(tmp_path / "big", "wb", compresslevel=1) as file:
        file.writelines(
            [b'{"response": "', *[b"x" * 2**20] * 257, b'"}\n', lines({"response": ""}), b"?"]
        )
    script = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read())); "
    script += "from tool_call_parser.__main__ import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "parse", "big"], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.stderr.startswith("big:1: the record is larger than the limit of 256 MiB\nbig:3:")
    assert json.loads(done.stdout.partition("\n")[0])["line"] == 2
    assert int(done.stdout.partition("VmHWM:")[2].split()[0]) < 128 * 1024


def test_a_log_line_at_the_top_spoils_no_record():
    assert counts("-", stdin=b"[INFO] starting\n" + FILES["lines"], status=1)[0] == 16


CALL = {"name": "tide", "arguments": {"port": "Cork"}}
SERVED = {"id": "c1", "type": "function", "function": CALL | {"arguments": '{"port": "Cork"}'}}
MESSAGE = {"role": "assistant", "content": None, "tool_calls": [SERVED]}
SHAPES = {
    "server": {"messages": [{"role": "user", "content": hermes("no")}, MESSAGE]},
    "record": MESSAGE,
    "completion": {"id": "x", "choices": [{"message": MESSAGE, "finish_reason": "tool_calls"}]},
    "items": {"output": [{"type": "reasoning"}, {"type": "function_call", **SERVED["function"]}]},
    "anthropic": {
        "response": {
            "role": "assistant",
            "content": [{"type": "tool_use", "name": "tide", "input": CALL["arguments"]}],
        }
    },
    "sharegpt": {
        "conversations": [
            {"from": "human", "value": "When?"},
            {"from": "function_call", "value": json.dumps(CALL)},
            {"from": "observation", "value": hermes("no")},
        ]
    },
    "typed parts": {
        "messages": [
            {
                "role": "assistant",
                "content": [
                    {"type": "reasoning", "value": hermes("draft")},
                    {"type": "tool_call", "value": json.dumps(CALL)},
                ],
            }
        ]
    },
    "bare parts": {
        "response": [
            {"type": "text", "text": "Let me see."},
            {"type": "image"},
            {"type": "tool_use", "name": "tide", "input": CALL["arguments"]},
        ]
    },
    "message as JSON text": {"response": json.dumps(MESSAGE)},
    "completion as JSON text": {"output": json.dumps({"choices": [{"message": MESSAGE}]})},
    "bare calls": {"response": [CALL]},
    "bfcl": {"result": [{"tide": '{"port": "Cork"}'}]},
}


@pytest.mark.parametrize(
    "write", [lines, lambda record: parquet([record])], ids=["json", "parquet"]
)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_message_gives_its_call(shape, write):
    (row,) = parsed("-", stdin=write(SHAPES[shape]))
    assert [(it["name"], it["arguments"]) for it in row["attempts"]] == [("tide", {"port": "Cork"})]
    assert counts("-", stdin=write(SHAPES[shape])) == (1, 1, {"ok": 1})


def test_a_turn_that_cannot_be_read_is_not_counted_as_making_no_call():
    odd = {"messages": [{"role": "assistant", "content": [{"type": "action", "do": "tide"}]}]}
    out, errors = run("report", "--json", "-", stdin=lines(odd, SHAPES["server"]), status=1)
    assert json.loads(out)["responses_by_calls"] == {"none": 0, "one": 1, "several": 0}
    assert errors == '-:1: "messages.0.content.0" has the unknown type "action"\n'


def test_one_response_that_looks_like_a_message_is_what_the_model_wrote():
    data = lines({"response": json.dumps(MESSAGE)}, {"response": "Hello."})
    assert counts("-", stdin=data) == (2, 0, {})


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(
            [{"type": "text", "text": "So."}, {"type": "tool_use", "name": "f", "input": {}}]
        ),
        json.dumps([{"type": "reasoning", "value": "Hm."}, {"type": "tool_call", "value": CALL}]),
        json.dumps([{"type": "function_call", "name": "f", "arguments": "{}", "call_id": "c"}]),
        repr([MESSAGE]),
        repr([{"role": "assistant", "content": f"It's\x1b\n{hermes()}", "refusal": None}]),
    ],
)
def test_blocks_items_and_printed_messages_in_a_string_are_read(text):
    assert counts("-", stdin=lines({"completion": text})) == (1, 1, {"ok": 1})


def test_gaps_in_a_field_of_messages_as_json_text_spoil_nothing():
    data = lines(*({"response": text} for text in ("null", "", json.dumps(MESSAGE))))
    report = printed("report", "-", stdin=data)
    assert (report["responses"], report["calls"], report["missing"]) == (2, 1, 1)


def test_calls_beside_responses_that_have_their_own_are_not_the_models():
    data = lines(*({"response": text, "tool_calls": [CALL]} for text in ("No.", hermes())))
    assert counts("-", stdin=data) == (2, 1, {"ok": 1})
    data = lines({"response": "Action: f\nAction Input: {}", "tool_calls": [CALL]})
    assert counts("-", "--format", "react", stdin=data) == (1, 1, {"ok": 1})
    data = lines({"response": "No.", "tool_calls": 2, "function_call": "auto"})
    assert counts("-", stdin=data) == (1, 0, {})
    data = lines({"response": "No.", "tool_calls": [CALL]})
    assert printed("score", "-", "--expected", "tool_calls", stdin=data)["reasons"]["no_call"] == 1


def test_parquet_columns_of_the_type_json_are_read_as_that():
    """TRL logs its completions so, when only some of their messages have calls."""

    def typed(*values):
        return pa.array(map(json.dumps, values), pa.json_())

    user, plain = {"role": "user", "content": hermes("no")}, {"role": "assistant", "content": "Hi"}
    columns = {
        "list": pa.ListArray.from_arrays([0, 2, 4], typed(user, MESSAGE, user, plain)),
        "whole": typed(hermes("tide"), "Hi"),
        "struct": pa.StructArray.from_arrays(
            [["assistant"] * 2, typed(hermes("tide"), [{"type": "text", "text": "Hi"}])],
            ["role", "content"],
        ),
        "map": pa.MapArray.from_arrays([0, 1, 2], ["k", "k"], typed(MESSAGE, plain)),
    }
    for field in "list", "whole", "struct", "map.k":
        rows = parsed("-", "--field", field, stdin=parquet(pa.table(columns)))
        assert [([it["name"] for it in row["calls"]], row["content"]) for row in rows] == [
            (["tide"], ""),
            ([], "Hi"),
        ]
    broken = parquet(pa.table({"response": pa.array(["{", '"Hi"'], pa.json_())}))
    assert "-:1: not valid JSON" in run("report", "-", stdin=broken, status=1)[1]


def test_lines_of_json_strings_are_not_taken_for_a_column_of_csv():
    data = lines("Hello", "", 'Say ""hi""\\', hermes()) + b'"cut off'
    report = json.loads(run("report", "--json", "-", stdin=data, status=1)[0])
    assert (report["responses"], report["calls"], report["bad_records"]) == (4, 1, 1)


def test_a_null_response_is_missing_and_spoils_nothing():
    records = [{"response": None}] * 30 + [{"response": [hermes(), None, float("nan")]}]
    report = printed("report", "-", stdin=lines(*records))
    assert (report["responses"], report["missing"], report["bad_records"]) == (1, 32, 0)


def test_bad_records_before_the_first_good_one_are_all_counted():
    data = b"?\n" * 600_000 + lines({"response": ""})
    out, errors = run("report", "--json", "-", stdin=data, status=1)
    assert json.loads(out)["bad_records"] == 600_000
    assert "could not be used either" in errors


def test_parquet_gives_each_type_its_value():
    columns = {
        "response": pa.array(["", "é"]).dictionary_encode(),
        "small": pa.array([None, -3], pa.int8()),
        "large": pa.array([0, 2**64 - 1], pa.uint64()),
        "real": pa.array([0, 0.5], pa.float32()),
        "truth": [False, True],
        "day": [date(2000, 1, 1), date(2024, 2, 29)],
        "exact": [Decimal("1.00"), Decimal("2.50")],
        "raw": [b"", b"a\xff"],
        "pairs": pa.array([[("j", 0)], [("k", 1)]], pa.map_(pa.string(), pa.int32())),
        "fixed": pa.array([[0, 0], [1, 2]], pa.list_(pa.int16(), 2)),
        "nested": [[{"arguments": {"a": 1}}], [{"arguments": {"b": [None, 2]}, "id": None}]],
    }
    keep = [word for name in columns for word in ("--keep", name)]
    row = parsed("-", *keep, stdin=parquet(pa.table(columns)))[1]
    assert [row["line"], *map(row.get, columns)] == [
        *(2, "é", -3, 2**64 - 1, 0.5, True, "2024-02-29", "2.50", "a\\xff", {"k": 1}, [1, 2]),
        [{"arguments": {"b": [None, 2]}, "id": None}],
    ]


def test_parquet_text_that_is_not_utf8_spoils_only_its_row():
    table = pa.table({"response": pa.array([b"\x80", hermes().encode()]).view(pa.string())})
    out, errors = run("report", "--json", "-", stdin=parquet(table), status=1)
    assert (json.loads(out)["calls"], errors) == (1, "-:1: the text is not UTF-8\n")


@needs_corpus
def test_files_as_pipelines_wrote_them():
    raw = SHARED / "corpus" / "raw"
    assert counts(raw / "BFCL_v3_parallel_result.json") == (200, 525, {"ok": 525})
    assert counts(raw / "rubiks_process_results_20.jsonl") == (52, 39, {"ok": 39, "out_of_turn": 1})

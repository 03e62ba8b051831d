"""The command, run as users run it."""

import gzip
import json
import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import ROOT, SHARED, hermes, needs_corpus, tagged

EXAMPLE = ROOT / "examples" / "rollouts.jsonl"
RECORDS = [json.loads(line) for line in EXAMPLE.read_bytes().splitlines()]
COMMAND = [sys.executable, "-m", "tool_call_parser"]
ENVIRONMENT = os.environ | {"COLUMNS": "80", "PYTHONUTF8": "1"}


def run(*arguments, stdin=b"", status=0):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], input=stdin, capture_output=True, env=ENVIRONMENT
    )
    out, errors = (stream.decode().replace("\r\n", "\n") for stream in (done.stdout, done.stderr))
    assert done.returncode == status, errors
    assert "Traceback" not in errors
    return out, errors


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def parsed(*arguments, **options):
    return [json.loads(line) for line in run("parse", *arguments, **options)[0].split("\n")[:-1]]


def counts(*arguments, **options):
    report = json.loads(run("report", "--json", *arguments, **options)[0])
    return report["responses"], report["calls"], {k: n for k, n in report["statuses"].items() if n}


def parquet(records):
    past_any_datetime = pa.array([2**62] * len(records), pa.timestamp("us"))
    table = pa.Table.from_pylist(records).append_column("when", past_any_datetime)
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return sink.getvalue().to_pybytes()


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
    "parquet": parquet(RECORDS),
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
        (lines(*RECORDS).decode().encode("utf-16"), [], "is UTF-16. Save it as JSON in UTF-8"),
        (b"BZh9", [], "compressed with bzip2"),
        (lines(*RECORDS), ["--field", "nope"], "Its fields are: id, response"),
        (b"PAR1 and nothing more", [], "cannot be read as Parquet"),
        (b"", ["--format", "hermez"], "nearest are hermes"),
        (b"", ["--model", "gpt2"], "unknown model"),
        (b"", ["--format", "glm", "--model", "GLM-5"], "not both"),
        (b"", ["--tools", EXAMPLE], "is not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_stops_the_command_is_explained(data, options, message):
    assert message in run("report", "-", *options, stdin=data, status=2)[1]


def test_bad_records_are_reported_and_the_rest_is_processed():
    good = lines({"response": hermes()})
    bad = [
        b'{"response": "cut\n',
        b"\xff\n",
        lines({"id": 1}),
        lines({"response": None}),
        b"[" * 999,
    ]
    out, errors = run("report", "--json", "-", stdin=good + good.join(bad), status=1)
    assert (json.loads(out)["calls"], json.loads(out)["bad_records"]) == (5, 5)
    assert errors.splitlines() == [
        "-:2: not valid JSON: the record is cut off",
        "-:4: the text is not UTF-8",
        '-:6: the record has no field "response"',
        '-:8: "response" is null, not text or a message',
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


@pytest.mark.parametrize(
    ("message", "warning"),
    [
        (
            {"role": "assistant", "content": None, "tool_calls": []},
            "1 message of the model with no",
        ),
        ({"role": "model", "content": "Hi"}, "No response was found"),
    ],
)
def test_messages_that_are_not_read_are_not_counted_as_making_no_call(message, warning):
    out, errors = run("report", "--json", "-", stdin=lines({"messages": [message]}))
    assert (json.loads(out)["responses"], warning in errors) == (0, True)


def test_the_prompt_says_that_reasoning_is_open():
    data = lines({"response": f"Perhaps {hermes()} or"})
    assert (counts("-", stdin=data)[1], counts("-", "--prompt", "<think>", stdin=data)[1]) == (1, 0)
    assert parsed("-", "--prompt", "<think>", stdin=data)[0]["content"] == ""


def test_tools_come_from_a_file_or_from_each_record(tmp_path):
    (tmp_path / "tools.json").write_text('["forecast"]', "utf-8-sig")
    assert counts(EXAMPLE, "--tools", tmp_path / "tools.json")[1] == 4
    each = [["tide"], '[{"name": "other"}]', None, [7]]
    data = lines(*({"response": hermes(), "tools": tools} for tools in each))
    assert counts("-", "--tools-field", "tools", stdin=data, status=1) == (
        3,
        2,
        {"ok": 2, "unknown_tool": 1},
    )


def test_the_output_file_is_complete_or_absent_and_never_an_input(tmp_path):
    source, link, out = (tmp_path / name for name in ("in", "link", "out"))
    source.write_bytes(FILES["lines"])
    link.hardlink_to(source)
    assert "also an input" in run("parse", source, "-o", link, status=2)[1]
    run("parse", source, "-", "-o", out, stdin=lines({"no": "field"}), status=2)
    assert sorted(tmp_path.iterdir()) == [source, link]
    run("parse", source, "-o", out)
    assert (source.read_bytes(), out.read_text("utf-8")) == (
        FILES["lines"],
        run("parse", source)[0],
    )


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe is another error there")
def test_a_closed_pipe_ends_the_command_quietly(tmp_path):
    (tmp_path / "in").write_bytes(FILES["lines"] * 500)
    with subprocess.Popen([*COMMAND, "parse", tmp_path / "in"], stdout=-1, stderr=-1) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("subcommand", ["parse", "report", "compare"])
def test_model_text_stays_text(subcommand):
    name = "[red]\x1b[2J\x9b\u202e"
    data = lines({"response": hermes(name, a="it's") + tagged(f"{name} \ud800")})
    out, _ = run(subcommand, "-", stdin=data)
    assert "[red]" in out
    assert all(char.isprintable() or char == "\n" for char in out)


def test_the_report_warns_of_another_format():
    data = lines(*[{"response": "[tide(port='Cork')]"}] * 3)
    assert "Try --format pythonic" in " ".join(run("report", "-", stdin=data)[0].split())
    assert "Warning" not in run("report", "-", "--model", "Llama-4-Scout", stdin=data)[0]


def test_the_readme_shows_the_real_report():
    done = subprocess.run(
        [*COMMAND, "report", "examples/rollouts.jsonl"],
        cwd=ROOT,
        env=ENVIRONMENT,
        capture_output=True,
    )
    screen = "\n".join(line.rstrip() for line in done.stdout.decode().splitlines())
    assert screen.startswith("16 responses")
    assert screen in (ROOT / "README.md").read_text("utf-8")


def test_compare_groups_changes_by_cause():
    more = [
        hermes(text="</tool_call>"),
        tagged("""{"name": "f", "arguments": {"a": "b'}}"""),
        tagged('{"name": "f", "arguments": null}'),
        tagged('{"arguments": {}}'),
        tagged('{"name": "f", "arguments": {"a": %s}}' % ("[" * 200 + "]" * 200)),
        tagged('{"name": "f", "arguments": {"a": NaN}}'),
        "<tool_call>" * 100_000,
    ]
    data = FILES["lines"] + lines(*({"response": text} for text in more))
    found = json.loads(run("compare", "--json", "-", stdin=data)[0])
    assert {change["line"]: change["cause"] for change in found["changes"]} == {
        4: "apostrophe",
        5: "reasoning",
        6: "python_literal",
        10: "parameters_key",
        11: "bad_arguments",
        17: "closer_in_string",
        18: "unpaired_quotes",
        19: "arguments_string",
        20: "missing_name",
        21: "too_deep",
    }
    assert found["effects"] == {"now_succeeds": 3, "now_fails": 4, "other_value": 3}


def test_without_its_extra_the_command_says_how_to_install_it():
    script = "import sys; sys.modules['click'] = None; "
    script += "from tool_call_parser.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, "pip install '.[cli]'" in done.stderr) == (2, True)


@needs_corpus
def test_files_as_pipelines_wrote_them():
    raw = SHARED / "corpus" / "raw"
    assert counts(raw / "BFCL_v3_parallel_result.json") == (200, 525, {"ok": 525})
    assert counts(raw / "rubiks_process_results_20.jsonl") == (52, 40, {"ok": 40})

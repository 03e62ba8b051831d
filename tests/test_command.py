"""The command's options, and the output of `parse`, `report` and `compare`."""

import json
import subprocess
import sys

import pytest

from command import COMMAND, EXAMPLE, RECORDS, counts, lines, parsed, printed, run, screen
from support import ROOT, hermes, tagged
from tool_call_parser import Format


def test_the_finish_reason_says_what_was_cut_off():
    texts = ['<tool_call>{"name": "f", "argu', "Plain text"]
    data = lines(
        {"response": texts, "why": ["stop", "length"]},
        {"response": texts, "why": None},
        {"response": texts, "why": "bored"},
        {"response": texts, "why": ["stop"]},
    )
    report = printed("report", "-", "--finish-reason-field", "why", stdin=data, status=1)
    statuses = report["statuses"]
    assert (report["cut_off"], statuses["malformed"], statuses["truncated"]) == (2, 1, 1)
    assert report["bad_records"] == 2
    assert printed("report", "-", "--finish-reason", "length", stdin=data)["cut_off"] == 8


@pytest.mark.parametrize(
    "between",
    [
        "<|im_end|>\n<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n",
        "\nuser\n{}\nassistant\n",
    ],
    ids=["tokens", "stripped"],
)
def test_turns_reads_a_whole_conversation(between):
    data = lines({"response": hermes("a") + between.format(hermes("no")) + hermes("b")})
    rows = parsed("-", "--turns", stdin=data)
    assert [(row["turn"], row["calls"][0]["name"]) for row in rows] == [(0, "a"), (1, "b")]
    assert counts("-", "--turns", stdin=data) == (2, 2, {"ok": 2})
    assert "pass --turns" in printed("report", "-", stdin=data)["warning"]


def test_several_messages_of_one_turn_are_no_conversation():
    text = (
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>No."
    )
    assert printed("report", "-", "--format", "harmony", stdin=lines(text))["warning"] is None


def test_the_report_counts_layouts():
    texts = [f"<think>a</think>{hermes()}", hermes() * 3, f"{hermes()}so" * 50, ""]
    assert printed("report", "-", stdin=lines(*texts))["layouts"] == {
        "reasoning attempt": 1,
        "attempt+": 1,
        "attempt content " * 3 + "...": 1,
        "": 1,
    }


@pytest.mark.parametrize(
    ("format", "text", "is_suspect"),
    [
        ("mistral", 'tide{"port": "Cork"}', True),
        ("gemma4", "call:tide{port:Cork}", True),
        ("deepseek_v31", 'Let me look.tide{"port": "Cork"}', True),
        ("harmony", 'analysisHm.assistantcommentary to=functions.tide json{"port": "Cork"}', True),
        ("mistral", "The ratio is \\boxed{a:b}", False),
        ("mistral", 'Send it {"port": "Cork"}', False),
    ],
)
def test_the_report_sees_the_remains_of_stripped_tokens(format, text, is_suspect):
    warning = printed("report", "-", "--format", format, stdin=lines(text))["warning"]
    assert ("skip_special_tokens" in (warning or "")) == is_suspect


def test_a_format_comes_from_its_file_or_from_a_checkpoint(tmp_path):
    declared = json.dumps(Format.tags({"search": "query"}).to_dict())
    (tmp_path / "own.json").write_text(declared, "utf-8-sig")
    data = lines({"response": "<search>tides</search>", "tools": ["search"]})
    options = "--format", tmp_path / "own.json", "--tools-field", "tools"
    assert parsed("-", *options, stdin=data)[0]["calls"][0]["arguments"] == {"query": "tides"}
    (tmp_path / "chat_template.jinja").write_text("{% if tools %}[TOOL_CALLS]{% endif %}")
    assert printed("report", "-", "--model", tmp_path)["format"] == "mistral"


def test_validate_checks_each_call_against_its_own_tools():
    def record(kind):
        schema = {"type": "object", "properties": {"n": {"type": kind}}}
        return {"response": hermes("f", n=1), "tools": [{"name": "f", "parameters": schema}]}

    data = lines(*map(record, ["integer", "string", "integer"]))
    report = printed("report", "-", "--tools-field", "tools", "--validate", stdin=data)
    assert report["calls"] == 2
    assert [(it["status"], it["line"]) for it in report["examples"]] == [("schema_error", 2)]


def test_a_kept_field_is_never_lost_to_a_key_of_the_output():
    data = lines({"response": "", "truncated": "no", "calls": 3})
    assert parsed("-", "--keep", "truncated", stdin=data)[0]["truncated"] == "no"
    assert "would replace" in run("parse", "-", "--keep", "calls", stdin=data, status=2)[1]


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
    source.write_bytes(lines(*RECORDS))
    link.hardlink_to(source)
    assert "also an input" in run("parse", source, "-o", link, status=2)[1]
    run("parse", source, "-", "-o", out, stdin=lines({"no": "field"}), status=2)
    assert sorted(tmp_path.iterdir()) == [source, link]
    run("parse", source, "-o", out)
    assert (source.read_bytes(), out.read_text("utf-8")) == (
        lines(*RECORDS),
        run("parse", source)[0],
    )


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe is another error there")
def test_a_closed_pipe_ends_the_command_quietly(tmp_path):
    (tmp_path / "in").write_bytes(lines(*RECORDS) * 500)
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
    shown = screen("report", "examples/rollouts.jsonl")
    assert shown.startswith("16 responses")
    assert shown in (ROOT / "README.md").read_text("utf-8")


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
    data = lines(*RECORDS) + lines(*({"response": text} for text in more))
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

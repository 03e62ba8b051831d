"""The command's `score` and `diff`."""

import gzip
import json
from importlib.util import find_spec
from math import comb
from pathlib import Path

import pytest

from command import EXAMPLE, RECORDS, lines, parquet, printed, run, screen
from support import ROOT, SHARED, hermes, needs_corpus
from tool_call_parser import Parser, Scorer
from tool_call_parser._cli.statistics import mcnemar_p, wilson_interval

ANSWERS_FILE = ROOT / "examples" / "answers.jsonl"
ANSWERS = [json.loads(line) for line in ANSWERS_FILE.read_bytes().splitlines()]
MERGED = [record | answer for record, answer in zip(RECORDS, ANSWERS, strict=True)]
EXPECTED = "--expected", "calls"


def calls(name="f", **arguments):
    return [{"name": name, "arguments": arguments}]


def scores(*arguments, **options):
    out, _ = run("score", *arguments, "-o", "-", **options)
    return [json.loads(line) for line in out.split("\n")[:-1]]


def test_the_example_is_summed_up():
    found = printed("score", EXAMPLE, "--join", ANSWERS_FILE, *EXPECTED, "--by", "topic")
    assert (found["responses"], found["correct"], found["accuracy"]) == (16, 11, 11 / 16)
    reasons = {reason: count for reason, count in found["reasons"].items() if count}
    assert reasons == {"correct": 11, "failed_attempt": 3, "wrong_value": 2}
    assert (found["tools"]["forecast"], found["arguments"]) == (3, {"forecast(hours)": 2})
    groups = {name: (it["correct"], it["responses"]) for name, it in found["groups"].items()}
    assert groups == {"other": (4, 5), "tides": (5, 6), "weather": (2, 5)}
    example = found["examples"][1]
    assert (example["line"], example["expected"], example["given"]) == (
        8,
        ['forecast(hours=24, area="Lundy")'],
        ['forecast(hours=12, area="Lundy")'],
    )


@pytest.mark.parametrize(
    "rules",
    [{}, {"order": "exact"}, {"arguments": "ignore"}, {"calls": "subset"}, {"tolerance": 12}],
    ids=str,
)
def test_each_score_is_the_librarys(rules):
    options = [word for name, value in rules.items() for word in (f"--{name}", value)]
    written = scores("-", *EXPECTED, *options, stdin=lines(*MERGED))
    for line, record in zip(written, MERGED, strict=True):
        score = Scorer(**rules).score(record["response"], record["calls"])
        assert (line["key"], line["version"]) == (record["id"], 1)
        assert all(line[name] == getattr(score, name) for name in ("ok", "value", "reason"))
        assert (line["message"] or "") == (score.message or "")


def test_ground_truth_can_be_text_a_table_or_spread_over_a_list():
    records = [
        {"response": hermes("f", a=1), "calls": calls(a=1)},
        {"response": hermes("f", b=2), "calls": calls(b=2)},
        {"response": hermes("f", b=2), "calls": []},
    ]
    as_text = [record | {"calls": json.dumps(record["calls"])} for record in records]
    spread = [record | {"calls": [{"it": it} for it in record["calls"]]} for record in records]
    for data, path in (
        (parquet(records), "calls"),
        (lines(*as_text), "calls"),
        (lines(*spread), "calls.*.it"),
    ):
        written = scores("-", "--expected", path, stdin=data)
        assert [line["reason"] for line in written] == ["correct", "correct", "unwanted_call"]


def test_the_expected_field_is_not_taken_for_the_response():
    data = lines({"response": hermes("f", a=1), "output": hermes("f", a=2)})
    assert scores("-", "--expected", "output", stdin=data)[0]["reason"] == "wrong_value"


USER = {"role": "user", "content": "Hi."}


def assistant(content):
    return {"role": "assistant", "content": content}


@pytest.mark.parametrize("silent", [[USER], {"choices": []}, {"role": "tool", "content": "6"}])
def test_a_record_with_no_turn_of_the_models_is_missing(silent):
    responses = [USER, assistant(hermes("f"))], silent
    data = lines(*({"response": response, "calls": calls()} for response in responses))
    found = printed("score", "-", *EXPECTED, stdin=data)
    assert (found["responses"], found["missing"]) == (1, 1)


def test_other_peoples_messages_that_a_star_leads_to_are_not_missing():
    data = lines({"messages": [USER, assistant(hermes("f"))], "calls": calls(), "why": ["stop"]})
    options = "--field", "messages.*", "--finish-reason-field", "why"
    found = printed("score", "-", *EXPECTED, *options, stdin=data)
    assert (found["correct"], found["missing"]) == (1, 0)


def test_parquets_nulls_stay_outside_calls():
    record = {"response": "No.", "calls": "[]", "run": {"name": "a", "args": {"seed": None}}}
    found = printed("score", "-", *EXPECTED, "--by", "run.args.seed", stdin=parquet([record]))
    assert list(found["groups"]) == ["null"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_missing_sample_keeps_its_place_in_a_diff(tmp_path, order):
    files = [tmp_path / "a", tmp_path / "b"]
    for file, first in zip(files, [None, "No."], strict=True):
        data = lines({"id": 1, "response": [first, hermes("f"), "No."], "calls": calls()})
        run("score", "-", *EXPECTED, "-o", file, stdin=data)
    found = printed("diff", *files[::order])
    assert (found["responses"], found["fixed"], found["broken"]) == (2, 0, 0)


def test_the_prompt_is_about_a_conversations_first_turn():
    messages = [USER, assistant(f"{hermes('g')} No."), USER, assistant(f"{hermes('f')} Wait.")]
    data = lines({"messages": messages, "calls": calls()})
    assert scores("-", *EXPECTED, "--turns", "--prompt", "<think>", stdin=data)[0]["ok"]


@pytest.mark.parametrize(
    ("field", "value"),
    [("tool_calls", calls()), ("message", assistant(None) | {"tool_calls": calls()})],
)
def test_parsed_calls_that_are_stored_as_json_text_are_read(field, value):
    data = lines(*({field: json.dumps(value), "calls": truth} for truth in (calls(), [])))
    found = scores("-", *EXPECTED, "--field", field, stdin=data)
    assert [score["reason"] for score in found] == ["correct", "unwanted_call"]


def test_an_exported_attempt_that_failed_is_no_call():
    failed = [calls()[0] | {"status": "truncated"}]
    data = lines(*({"response": given, "calls": calls()} for given in (calls(), failed)))
    assert len(scores("-", *EXPECTED, stdin=data, status=1)) == 1


@pytest.mark.parametrize("odd", [calls()[0], [calls()[0] | {"status": "truncated"}]])
def test_other_calls_in_json_text_are_not_taken_for_silence(odd):
    data = lines(*({"tool_calls": json.dumps(given), "calls": []} for given in ([], odd)))
    assert len(scores("-", *EXPECTED, "--field", "tool_calls", stdin=data, status=1)) == 1


@pytest.mark.parametrize("key", ["parameters", "args", "input"])
def test_parquets_nulls_are_absent_under_every_key_for_arguments(key):
    lists = [{"name": "f", key: {"a": 1}}], [{"name": "g", key: {"b": "x"}}]
    data = parquet([{"response": given, "calls": json.dumps(given)} for given in lists])
    assert [score["ok"] for score in scores("-", *EXPECTED, stdin=data)] == [True, True]


def test_bad_ground_truth_and_missing_responses_are_left_out():
    data = lines(
        {"response": [hermes("f", a=1), None, "No."], "calls": calls(a=1)},
        {"response": "", "calls": None},
        {"response": "", "calls": '[{"name": "f"'},
        {"response": ""},
    )
    out, errors = run("score", "-", *EXPECTED, "--json", stdin=data, status=1)
    found = json.loads(out)
    assert [found[name] for name in ("responses", "correct", "missing", "bad_records")] == [
        2,
        1,
        1,
        3,
    ]
    assert "-:2: the expected calls are null" in errors


def test_a_conversation_is_scored_whole_or_by_one_turn():
    turns = [("assistant", hermes("f", a=1)), ("tool", "done"), ("assistant", hermes("g", a=1))]
    messages = [{"role": role, "content": text} for role, text in turns]
    data = lines({"messages": messages, "calls": calls(a=1) + calls("g", a=1)})
    assert "--field messages.-1" in run("score", "-", *EXPECTED, stdin=data, status=1)[1]
    assert [it["reason"] for it in scores("-", *EXPECTED, "--turns", stdin=data)] == ["correct"]
    (last,) = scores("-", *EXPECTED, "--field", "messages.-1", stdin=data)
    assert last["reason"] == "missing_call"


@pytest.mark.parametrize("tokens", [("<|im_end|>", "<|im_start|>"), ("", "")])
def test_scoring_a_conversations_text_as_one_reply_gets_a_warning(tokens):
    joint = "{0}\n{1}user\nGo on.{0}\n{1}assistant\n".format(*tokens)
    text = f"{hermes('f', a=1)}{joint}Hm.</think>{hermes('g', a=1)}"
    data = lines({"response": text, "calls": calls(a=1) + calls("g", a=1)})
    assert "pass --turns" in run("score", "-", *EXPECTED, stdin=data)[1]
    out, errors = run("score", "-", "--json", "--turns", *EXPECTED, stdin=data)
    assert (json.loads(out)["correct"], errors) == (1, "")


def test_a_join_reports_whatever_has_no_partner_or_two(tmp_path):
    answers = [("1", calls(a=1)), (2.0, []), (2, []), (3, []), (3, calls()), (9, [])]
    (tmp_path / "a").write_bytes(lines(*({"n": n, "calls": it} for n, it in answers)))
    (tmp_path / "b").write_bytes(parquet([{"n": n, "tools": ["g"]} for n in (1, 2, 3)]))
    data = lines(*({"n": n, "response": hermes("f", a=1)} for n in (1, 2, 3, 4)))
    options = "--join", tmp_path / "a", "--join", tmp_path / "b", "--tools-field", "tools"
    out, errors = run(
        "score", "-", *EXPECTED, *options, "--key", "n", "--json", stdin=data, status=1
    )
    found = json.loads(out)
    assert (found["responses"], found["reasons"]["failed_attempt"], found["unanswered"]) == (
        2,
        1,
        1,
    )
    assert errors.splitlines() == [
        '-:3: its partners in the joined files differ in "calls"',
        '-:4: no record of the joined files has the n "4"',
    ]


def test_a_join_never_turns_a_number_into_text(tmp_path):
    answers = [], float("nan"), calls(a=float("inf"))
    (tmp_path / "a").write_bytes(lines(*({"id": n, "calls": it} for n, it in enumerate(answers))))
    data = lines(*({"id": n, "response": ""} for n in range(3)))
    written = scores("-", *EXPECTED, "--join", tmp_path / "a", stdin=data, status=1)
    assert [line["key"] for line in written] == [0]


def test_groups_that_look_alike_get_a_warning():
    data = lines(*({"response": "", "calls": [], "by": by} for by in ("Tides", "tides ")))
    assert "'Tides' and 'tides '" in run("score", "-", *EXPECTED, "--by", "by", stdin=data)[1]


def test_a_join_larger_than_its_memory_gives_each_record_its_own(tmp_path):
    def answer(n):
        return {"id": n, "calls": calls(n=n, pad={"$one_of": ["x" * 9000], "optional": True})}

    (tmp_path / "answers").write_bytes(lines(*map(answer, reversed(range(2500)))))
    data = lines(*({"id": n, "response": hermes("f", n=n)} for n in range(2500)))
    assert (
        printed("score", "-", *EXPECTED, "--join", tmp_path / "answers", stdin=data)["correct"]
        == 2500
    )


def test_bfcl_goes_by_the_category_where_it_has_no_answers():
    ids = "irrelevance_0", "live_relevance_1-1-0", "simple_java_2", "simple_python_3"
    data = lines(*({"id": id, "result": hermes(), "function": []} for id in ids))
    options = "--expected", "ground_truth", "--preset", "bfcl"
    written = scores("-", *options, stdin=data, status=1)
    assert [line["reason"] for line in written] == ["unwanted_call", "correct"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--expected", "nope"], 'no field "nope". Its fields are: id, response, topic, calls'),
        ([*EXPECTED, "--by", "nope"], 'no field "nope"'),
        ([*EXPECTED, "--key", "nope"], 'no field "nope"'),
        ([*EXPECTED, "--preset", "toolrl", "--order", "any"], "leave out --order"),
        ([*EXPECTED, "--underscores"], "is for --preset bfcl"),
        ([*EXPECTED, "--tolerance", "-1"], "0 or more"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_stops_scoring_is_explained(options, message):
    assert message in run("score", "-", *options, stdin=lines(*MERGED), status=2)[1]


def test_a_joined_file_is_not_overwritten(tmp_path):
    (joined := tmp_path / "answers").write_bytes(lines(*ANSWERS))
    errors = run("score", EXAMPLE, *EXPECTED, "--join", joined, "-o", joined, status=2)[1]
    assert ("also an input" in errors, joined.read_bytes()) == (True, lines(*ANSWERS))


def scored_file(path, given):
    """`given` has a key and a value for each response. The right value is 1."""
    records = (
        {
            "id": key,
            "response": "" if n is None else hermes("f", n=n),
            "calls": calls(n=1),
            "by": "g",
        }
        for key, n in given
    )
    run("score", "-", *EXPECTED, "--by", "by", "-o", path, stdin=lines(*records))
    return path


def test_diff_pairs_by_key_and_then_in_order(tmp_path):
    a = scored_file(tmp_path / "a", [("x", 1), ("y", 2), ("z", None), ("z", 1), ("z", 1), ("a", 1)])
    b = scored_file(tmp_path / "b.gz", [("z", 1), ("y", 1), ("z", 1), ("x", "1"), ("b", 1)])
    found = printed("diff", a, b)
    counts = [found[name] for name in ("responses", "fixed", "broken", "only_in_a", "only_in_b")]
    assert counts == [4, 2, 1, 2, 1]
    assert found["reasons"] == {
        "fixed": {"no_call": 1, "wrong_value": 1},
        "broken": {"wrong_type": 1},
    }
    assert (found["accuracy_a"], found["groups"]["g"]["accuracy_b"]) == (0.5, 0.75)
    assert found["examples"][1] == {
        "change": "fixed",
        "reason": "wrong_value",
        "key": "y",
        "message": "calls[0].arguments.n: expected 1, got 2",
    }
    same = printed("diff", a, a)
    assert (same["responses"], same["fixed"], same["broken"], same["p_value"]) == (6, 0, 0, 1)


def test_diff_says_whether_a_change_is_beyond_chance(tmp_path):
    a, b, c = (
        scored_file(tmp_path / str(right), [(None, int(n < right)) for n in range(9)])
        for right in (0, 5, 6)
    )
    assert "Chance could explain that (McNemar's exact test, p: 0.06" in screen("diff", a, b)
    assert "B is worse beyond chance (McNemar's exact test, p: 0.031)" in screen("diff", c, a)


def test_diff_refuses_other_files(tmp_path):
    a, b = (scored_file(tmp_path / key, [(key, 1), (key, 2)]) for key in "ab")
    assert "not written by `score -o`" in run("diff", EXAMPLE, a, status=2)[1]
    assert "has no record" in run("diff", a, "-", status=2)[1]
    assert "no key in common" in run("diff", a, b, status=2)[1]
    newer = a.read_bytes().replace(b'"version":1', b'"version":2')
    assert "has version 2" in run("diff", a, "-", stdin=newer, status=2)[1]


def test_users_text_stays_text(tmp_path):
    name = "[red]\x1b[2J\x9b\u202e"
    for file, given in ("a", 1), ("b", name + "\ud800"):
        record = {
            "id": name,
            "response": hermes(name, **{name: given}),
            "calls": calls(name, **{name: 1}),
        }
        options = "score", "-", *EXPECTED, "--by", "id", "-o", tmp_path / file
        shown = run(*options, stdin=lines(record))[0]
    for out in (
        shown,
        run("diff", tmp_path / "a", tmp_path / "b")[0],
        (tmp_path / "b").read_text("utf-8"),
    ):
        assert "[red]" in out
        assert all(char.isprintable() or char == "\n" for char in out)


def test_the_interval_is_where_the_score_test_stops_rejecting():
    for correct, responses in (1, 29), (81, 263), (9_999, 10_000):
        low, high = wilson_interval(correct, responses)
        for bound, sign in (low, 1), (high, -1):
            deviation = (bound * (1 - bound) / responses) ** 0.5
            assert (correct / responses - bound) / deviation == pytest.approx(sign * 1.96, abs=1e-4)
    assert (wilson_interval(0, 20)[0], wilson_interval(20, 20)[1]) == (0, 1)


@pytest.mark.parametrize(
    ("fixed", "broken"), [(0, 0), (3, 3), (4, 3), (0, 6), (12, 3), (900, 1000)]
)
def test_mcnemars_test_equals_the_exact_sum(fixed, broken):
    tail = sum(comb(fixed + broken, k) for k in range(min(fixed, broken) + 1))
    assert mcnemar_p(fixed, broken) == pytest.approx(min(1, 2 * tail / 2 ** (fixed + broken)))


def test_the_docs_show_the_real_screen():
    options = "--join", "examples/answers.jsonl", *EXPECTED, "--by", "topic"
    shown = screen("score", "examples/rollouts.jsonl", *options)
    assert shown.startswith("Accuracy 68.8%")
    assert shown in (ROOT / "docs" / "command.md").read_text("utf-8")


@needs_corpus
def test_real_responses_get_the_librarys_scores():
    path = SHARED / "corpus" / "bfclv3-pythonic.jsonl.gz"
    rows = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    rows = [row for row in rows if row["expected"] is not None and "java" not in row["id"]]
    options = "--expected", "expected", "--tools-field", "tools", "--format", "pythonic"
    written = scores("-", *options, "--preset", "bfcl", stdin=lines(*rows))
    scorer = Scorer.preset("bfcl", Parser("pythonic"))
    assert [line["reason"] for line in written] == [
        scorer.score(row["response"], row["expected"], row["tools"]).reason for row in rows
    ]


@needs_corpus
@pytest.mark.skipif(not find_spec("bfcl_eval"), reason="bfcl-eval is not installed")
def test_bfcls_own_files_work_as_they_are():
    data = Path(find_spec("bfcl_eval").submodule_search_locations[0], "data")
    found = printed(
        "score",
        SHARED / "corpus" / "raw" / "BFCL_v3_parallel_result.json",
        *("--preset", "bfcl", "--expected", "ground_truth"),
        *("--join", data / "BFCL_v4_parallel.json"),
        *("--join", data / "possible_answer" / "BFCL_v4_parallel.json"),
    )
    assert (found["responses"], found["correct"], found["unanswered"]) == (200, 188, 0)

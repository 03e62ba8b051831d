"""`Scorer.score` and `score_arrow`."""

import gzip
import json
import runpy
from functools import partial
from pathlib import Path

import pyarrow as pa
import pytest

import peers
from tool_call_parser import Scorer
from workloads import fresh, ground_truth, rollouts


@pytest.fixture(scope="module")
def bfcl_rows(corpus):
    """Qwen3's English responses to the questions of BFCL's Python categories that expect a call."""
    with gzip.open(Path(corpus) / "bfclv3-qwen3-en.jsonl.gz") as lines:
        rows = [json.loads(line) for line in lines]
    return [row for row in rows if row["expected"] and "java" not in row["id"]]


@pytest.fixture(scope="module")
def oracle(corpus):
    pytest.importorskip("bfcl_eval", reason="bfcl-eval is not installed")
    path = Path(corpus).parent / "bfcl_oracle.py"
    if not path.is_file():
        pytest.skip("bfcl_oracle.py is not beside the corpus")
    return runpy.run_path(str(path))


def calls_in(text, loads):
    """Every call after the reasoning as a dict, or None if one cannot be read."""
    calls, at = [], max(text.find("</think>"), 0)
    while (start := text.find("<tool_call>", at)) >= 0:
        at = text.find("</tool_call>", start)
        try:
            calls.append(loads(text[start + 11 : at]))
        except ValueError:
            return None
        if at < 0:
            return None
    return calls


def agreement(ours, peer, texts):
    return sum(one == other for one, other in zip(ours(texts), peer(texts), strict=True)) / len(
        texts
    )


@pytest.mark.parametrize("truth", ["prepared", "raw"])
def test_bfcl(race, bfcl_rows, oracle, truth):
    scorer, verdict = Scorer.preset("bfcl"), oracle["verdict"]
    texts = [row["response"] for row in bfcl_rows]
    questions = [
        (row["expected"], row["tools"], oracle["category_of"](row["id"])) for row in bfcl_rows
    ]
    prepared = [scorer.prepare(expected, tools) for expected, tools, _ in questions]

    def with_prepared(texts, score=scorer.score):
        return [score(text, expected).ok for text, expected in zip(texts, prepared, strict=True)]

    def with_raw(texts, score=scorer.score):
        rows = zip(texts, questions, strict=True)
        return [score(text, expected, tools).ok for text, (expected, tools, _) in rows]

    def bfcl(texts):
        return [
            verdict(tools, calls_in(text, json.loads), expected, category)
            for text, (expected, tools, category) in zip(texts, questions, strict=True)
        ]

    ours, target = (with_prepared, 20) if truth == "prepared" else (with_raw, 10)
    assert agreement(ours, bfcl, texts) > 0.99
    workload, supply = f"preset bfcl, {truth} ground truth", partial(fresh, texts)
    race("Scorer.score", workload, ours, {"BFCL": bfcl}, supply, len(texts), {"BFCL": target})


@pytest.fixture(params=["real", "generated"])
def run(request):
    """The kind of responses, the responses, and their ground truth."""
    if request.param == "real":
        texts = [row["response"] for row in request.getfixturevalue("bfcl_rows")]
    else:
        texts = rollouts(2000)
    return request.param, texts, ground_truth(texts)


@pytest.mark.parametrize("truth", ["prepared", "raw"])
def test_default_rules(race, run, truth):
    kind, texts, expected = run
    scorer = Scorer()
    given = [scorer.prepare(calls) for calls in expected] if truth == "prepared" else expected

    def ours(texts, score=scorer.score):
        return [score(text, calls).ok for text, calls in zip(texts, given, strict=True)]

    def by_hand(loads, texts):
        return [calls_in(text, loads) == calls for text, calls in zip(texts, expected, strict=True)]

    rivals = {
        f"hand-written/{name}": partial(by_hand, loads) for name, loads in peers.LOADERS.items()
    }
    assert all(agreement(ours, rival, texts) > 0.99 for rival in rivals.values())
    workload, supply = f"default rules, {truth}, {kind} responses", partial(fresh, texts)
    targets = {"hand-written": 3} if truth == "prepared" else {}
    race("Scorer.score", workload, ours, rivals, supply, len(texts), targets)


def test_prepare(race, run):
    """What preparing adds, where it serves a group of eight samples."""
    kind, texts, expected = run
    scorer = Scorer()

    def scoring(prepare):
        def in_groups(samples, score=scorer.score):
            for start, calls in zip(range(0, len(samples), 8), expected, strict=True):
                truth = prepare(calls)
                for text in samples[start : start + 8]:
                    score(text, truth)

        return in_groups

    samples = [text for text in texts for _ in range(8)]
    workload, rivals = f"and eight scores, {kind} responses", {"not preparing": scoring(list)}
    ours, supply = scoring(scorer.prepare), partial(fresh, samples)
    race("Scorer.prepare", workload, ours, rivals, supply, len(samples))


def test_arrow(race, run):
    kind, texts, expected = run
    copies = 50_000 // len(texts)
    columns = pa.array(texts * copies), pa.array([json.dumps(calls) for calls in expected] * copies)

    def ours(columns, threads=2):
        return pa.table(Scorer().score_arrow(*columns, threads=threads))

    rivals = {"one thread": partial(ours, threads=1)}
    assert ours(columns) == ours(columns, threads=1)
    workload, count = f"{kind} responses, 2 threads", len(columns[0])
    race(
        "score_arrow", workload, ours, rivals, lambda: columns, count, {"one thread": 1.7}, rounds=7
    )

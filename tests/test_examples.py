"""The examples and the docs' own snippets run, and do what they say."""

import doctest
import os
import re
import runpy
import subprocess
import sys

import pytest

from support import ROOT, hermes

EXAMPLES = ROOT / "examples"
PAGES = [
    path
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if ">>>" in path.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_snippets_of_a_page(page):
    text = re.sub("(?m)^```.*$", "", page.read_text("utf-8"))
    test = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test).failed == 0


def test_demo(capsys):
    runpy.run_path(EXAMPLES / "demo.py")
    assert "R U R' U'" in capsys.readouterr().out


def test_atropos_step():
    parse_move = runpy.run_path(EXAMPLES / "atropos_step.py")["parse_move"]
    assert parse_move(hermes("apply_move", move="U'")) == "U'"
    assert parse_move(hermes("apply_move", move=["U"])) is parse_move(hermes("x", move="U")) is None


def run_example(name, *arguments, **variables):
    command = [sys.executable, EXAMPLES / name, EXAMPLES / "rollouts.jsonl", *arguments]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | variables, timeout=600
    )
    assert done.returncode == 0, done.stderr
    assert "13 calls" in done.stdout.splitlines()
    return done.stdout.splitlines()


@pytest.mark.integration
def test_datasets(tmp_path):
    run_example("datasets_map.py", HF_HOME=str(tmp_path), HF_HUB_OFFLINE="1")


@pytest.mark.integration
def test_polars():
    run_example("polars_frame.py")


@pytest.mark.integration
def test_ray(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # Keeps Ray on loopback, where it would otherwise look for this machine's outward address.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    import ray

    cluster = ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
    try:
        address = cluster.address_info["gcs_address"]
        assert address.startswith("127.0.0.1:")
        lines = run_example("ray_data.py", address, "--answers", EXAMPLES / "answers.jsonl")
        assert "3 failed_attempt" in lines
    finally:
        ray.shutdown()

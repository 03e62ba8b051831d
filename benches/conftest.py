"""Races: pytest-benchmark times our code, and the peers are timed between its rounds."""

import gc
import importlib.util
import logging
import statistics
import time
from collections import defaultdict
from pathlib import Path

import pytest

import workloads
from publish import table

ROUNDS = 15
RESULTS = []


def pytest_addoption(parser):
    parser.addoption("--corpus", help="a folder of real responses, as gzipped JSON Lines")
    parser.addoption("--original", help="Atropos's tool_call_parser.py, to race it as well")


@pytest.fixture(scope="session")
def corpus(request):
    return request.config.getoption("--corpus") or pytest.skip("no --corpus was given")


@pytest.fixture(scope="session")
def real_responses(corpus):
    return workloads.real_responses(corpus)


@pytest.fixture(scope="session")
def original(request):
    path = request.config.getoption("--original")
    if not path:
        return None
    spec = importlib.util.spec_from_file_location("original", Path(path))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session", autouse=True)
def _logging_off():
    logging.disable(logging.CRITICAL)


@pytest.fixture
def race(benchmark):
    """Times `ours` and each of `peers`, in turn, on what `prepare` makes anew for each.

    A peer named "group/variant" counts as its group's fastest variant. `targets` are the ratios
    to reach, and `count` is how many operations one run is.
    """

    def run(interface, workload, ours, peers, prepare, count, targets=None, rounds=ROUNDS):
        times = defaultdict(list)

        # No side should pay for collecting the test run's own objects, or the other side's.
        gc.collect()
        gc.freeze()

        # Each side starts right after its input was made. Freeing another in between would push
        # that out of the CPU's cache.
        held = []

        def prepare_alone():
            held.clear()
            gc.collect()
            held.append(prepare())

        def ours_and_drop_result():
            ours(held[0])

        def time_peers():
            for name, peer in peers.items():
                prepare_alone()
                start = time.perf_counter()
                peer(held[0])
                times[name].append(time.perf_counter() - start)
            prepare_alone()

        benchmark.pedantic(ours_and_drop_result, setup=time_peers, rounds=rounds, warmup_rounds=1)
        seconds, ratios = benchmark.stats.stats.median, {}
        for name, samples in times.items():
            group, ratio = name.partition("/")[0], statistics.median(samples[1:]) / seconds
            ratios[group] = min(ratio, ratios.get(group, ratio))
        benchmark.extra_info.update(
            interface=interface,
            workload=workload,
            seconds=seconds / count,
            ratios=ratios,
            targets=targets or {},
        )
        RESULTS.append(benchmark.extra_info)

    return run


def pytest_terminal_summary(terminalreporter):
    if RESULTS:
        terminalreporter.section("times as fast as each peer")
        terminalreporter.write_line(table(RESULTS))

"""`parse_batch` and `parse_arrow`."""

from functools import partial

import pyarrow as pa
import pytest

import peers
from tool_call_parser import Parser
from workloads import SMALL_CALL, code_call, fresh, hermes, rollouts

PARSER = Parser()

BATCHES = {
    "1 response": lambda: rollouts(2)[1:],
    "10 responses": lambda: rollouts(10),
    "1,000 responses": lambda: rollouts(1000),
    "5,000 responses": lambda: rollouts(5000),
    "50,000 responses": lambda: rollouts(50_000),
    "50,000 calls of 120 bytes": lambda: [hermes(SMALL_CALL)] * 50_000,
    "500 arguments of 20 KB": lambda: [hermes(code_call(20_000))] * 500,
}


@pytest.mark.parametrize("threads", [1, None])
@pytest.mark.parametrize("workload", BATCHES)
def test_batch(race, workload, threads):
    texts = BATCHES[workload]()
    repeats = range(max(1, 1000 // len(texts)))

    def batch(texts):
        for _ in repeats:
            results = PARSER.parse_batch(texts, threads=1) if threads else PARSER.parse_batch(texts)
        return results

    def loop(texts):
        for _ in repeats:
            results = [PARSER.parse(text) for text in texts]
        return results

    assert batch(texts) == loop(texts)
    workload += ", threads=1" if threads else ""
    count, peer = len(texts) * len(repeats), "a loop over parse"
    race("parse_batch", workload, batch, {peer: loop}, partial(fresh, texts), count, {peer: 1})


@pytest.fixture(params=["real", "generated"])
def responses(request):
    """The kind of responses, and about 50,000 of them."""
    if request.param == "generated":
        return request.param, rollouts(48_000)
    return request.param, request.getfixturevalue("real_responses") * 6


@pytest.mark.parametrize("threads", [1, 2])
def test_arrow(race, responses, threads):
    kind, texts = responses
    column = pa.array(texts)

    def ours(column, threads=threads):
        return pa.table(PARSER.parse_arrow(column, threads=threads))

    table = ours(column)
    if threads == 1:
        build = partial(peers.arrow_table, schema=table.schema)
        rivals = {f"hand-written/{name}": build(loads) for name, loads in peers.LOADERS.items()}
    else:
        rivals = {"one thread": partial(ours, threads=1)}
    for rival in rivals.values():
        pairs = zip(table["calls"].to_pylist(), rival(column)["calls"].to_pylist(), strict=True)
        assert sum(one == other for one, other in pairs) >= 0.9 * len(texts)
    workload = f"{kind} responses, {threads} thread{'s' * (threads > 1)}"
    targets = {"hand-written": 8, "one thread": 1.7}
    race("parse_arrow", workload, ours, rivals, lambda: column, len(texts), targets, rounds=7)

"""`parse_message`, `parse_turns`, and the exports of a result."""

import copy
import json

import orjson
import pytest

import peers
from tool_call_parser import Parser
from workloads import SMALL_CALL, code_call, fresh, hermes, records_call, rollouts, short_responses

parser = Parser()
RESPONSES = {
    "rollouts": rollouts(2000),
    "short responses": short_responses(2000, styles=["spaced"]),
    "a small call": [hermes(SMALL_CALL)] * 2000,
    "a 20 KB argument": [hermes(code_call(20_000))] * 20,
    "200 small objects": [hermes(records_call(200))] * 40,
}
every_workload = pytest.mark.parametrize("workload", RESPONSES)


def served(response):
    """The message that a server with a tool parser and a reasoning parser sends."""
    result = parser.parse(response)
    return result.to_openai() | {"reasoning_content": result.reasoning or None}


def message_by_hand(message, in_text=peers.all_calls(orjson.loads)):  # noqa: B008
    calls = in_text(message.get("content") or "")
    for call in message.get("tool_calls") or ():
        function = call["function"]
        try:
            arguments = orjson.loads(function["arguments"])
        except ValueError:
            continue
        if isinstance(arguments, dict):
            calls.append((function["name"], arguments))
    return calls


@every_workload
@pytest.mark.parametrize("shape", ["served", "as text"])
def test_parse_message(race, workload, shape):
    wrap = served if shape == "served" else lambda text: {"role": "assistant", "content": text}
    stored = json.dumps(list(map(wrap, RESPONSES[workload])))
    for message in json.loads(stored):
        calls = parser.parse_message(message).calls
        assert [(call.name, call.arguments) for call in calls] == message_by_hand(message)

    def ours(messages, parse=parser.parse_message):
        for message in messages:
            for call in parse(message).calls:
                _name, _arguments = call.name, call.arguments

    def by_hand(messages):
        for message in messages:
            for _name, _arguments in message_by_hand(message):
                pass

    rivals, count = {"hand-written": by_hand}, len(RESPONSES[workload])
    name, targets = f"{workload}, {shape}", {"hand-written": 2} if workload == "rollouts" else {}
    race("Parser.parse_message", name, ours, rivals, lambda: json.loads(stored), count, targets)


@pytest.mark.parametrize("workload", ["rollouts", "short responses"])
@pytest.mark.parametrize("shape", ["text", "stripped text", "messages"])
def test_parse_turns(race, workload, shape):
    """Trajectories of eight turns, against `parse` on the model's turns alone."""
    turns, output = (
        RESPONSES[workload],
        f"<tool_response>\n{json.dumps(SMALL_CALL)}\n</tool_response>",
    )
    joint = f"<|im_end|>\n<|im_start|>user\n{output}<|im_end|>\n<|im_start|>assistant\n"
    if shape == "stripped text":
        joint = joint.replace("<|im_end|>", "").replace("<|im_start|>", "")

    def join(own):
        if shape != "messages":
            return joint.join(own)
        pairs = ([("assistant", turn), ("tool", output)] for turn in fresh(own))
        return [{"role": role, "content": text} for pair in pairs for role, text in pair]

    def prepare():
        return [join(turns[at : at + 8]) for at in range(0, len(turns), 8)], fresh(turns)

    def ours(both):
        for conversation in both[0]:
            parser.parse_turns(conversation)

    def one_by_one(both):
        for turn in both[1]:
            parser.parse(turn)

    found = [turn for whole in prepare()[0] for turn in parser.parse_turns(whole)]
    assert [t.to_openai().get("tool_calls") for t in found] == [
        parser.parse(turn).to_openai().get("tool_calls") for turn in turns
    ]
    rivals, name = {"parse": one_by_one}, f"{workload}, {shape}"
    race("Parser.parse_turns", name, ours, rivals, prepare, len(turns), {"parse": 0.5})


def call_by_hand(call):
    return {
        "name": call.name,
        "arguments": copy.deepcopy(call.arguments),
        "id": call.id,
        "status": call.status.value,
        "error": call.error,
        "repairs": list(call.repairs),
        "span": list(call.span),
        "raw": call.raw,
    }


def to_dict_by_hand(result):
    lists = {key: list(map(call_by_hand, getattr(result, key))) for key in ("calls", "attempts")}
    texts = {"content": result.content, "reasoning": result.reasoning}
    return {**lists, **texts, "truncated": result.truncated}


def to_message_by_hand(result):
    functions = ({"name": c.name, "arguments": copy.deepcopy(c.arguments)} for c in result.calls)
    calls = [{"id": f"{i:09}", "type": "function", "function": f} for i, f in enumerate(functions)]
    texts = {"content": result.content, "reasoning_content": result.reasoning}
    return {"role": "assistant", **texts, "tool_calls": calls}


@pytest.mark.parametrize("workload", ["rollouts", "a small call", "200 small objects"])
@pytest.mark.parametrize(
    ("method", "by_hand"), [("to_dict", to_dict_by_hand), ("to_message", to_message_by_hand)]
)
def test_export(race, workload, method, by_hand):
    results = parser.parse_batch(RESPONSES[workload])
    export = getattr(type(results[0]), method)
    assert parser.parse_message(to_message_by_hand(results[0])).reasoning == results[0].reasoning
    assert results[0].to_dict() == to_dict_by_hand(results[0])

    def running(function):
        def run(given):
            for result in given:
                function(result)

        return run

    rivals = {"hand-written": running(by_hand)}
    race(f"ParseResult.{method}", workload, running(export), rivals, results.copy, len(results))

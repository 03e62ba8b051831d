"""The training run for profile-guided optimisation.

It shares no input with the benchmarks: its responses are random, from words of its own.
"""

import json
import logging  # noqa: F401 - nearly every program has, and failures then ask it
import random
import string
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from render import RENDERERS, format_of, render, render_reasoning, tools_for
from tool_call_parser import (
    Parser,
    Scorer,
    _core,
    detect_format,
    extract_tool_call,
    parse_tool_call,
)

pick = random.Random(2027)
WORDS = ["".join(pick.choices(string.ascii_lowercase, k=pick.randint(2, 9))) for _ in range(400)]


def text(words, joints=" "):
    accent = pick.choice(["", "", "", "", "", "ü", "数据", "🙂"]) if words > 3 else ""
    return "".join(pick.choice(WORDS) + pick.choice(joints) for _ in range(words)).strip() + accent


def identifier():
    return "_".join(pick.choices(WORDS[:40], k=pick.randint(1, 2)))


def value(depth=0):
    kind = pick.choices(range(8), [10, 5, 2, 1, 1, 2 - depth, 2 - depth, 0.3])[0]
    makers = [
        lambda: text(pick.randint(1, 5)),
        lambda: pick.randint(-10, 10 ** pick.randint(1, 7)),
        lambda: round(pick.uniform(0, 500), pick.choice([1, 2, 4, 16])),
        lambda: pick.random() < 0.5,
        lambda: None,
        lambda: [value(depth + 1) for _ in range(pick.choice([1, 3, 5, 30]))],
        lambda: arguments(depth + 1),
        lambda: text(pick.randint(50, 600), ' . (  =<\n"\t  '),
    ]
    return makers[kind]()


def arguments(depth=0):
    return {identifier(): value(depth) for _ in range(pick.randint(1, 4))}


def response(spelling):
    calls = [(f"{identifier()}_{i}", arguments()) for i in range(pick.choice([0, 1, 1, 1, 2, 4]))]
    thought = render_reasoning(spelling, text(pick.randint(20, 400))) * (pick.random() < 0.6)
    written = thought + (render(spelling, calls) if calls else text(40))
    if pick.random() < 0.03:
        written = written[: pick.randrange(len(written))]
    return written, tools_for(calls)


def ordinary_response():
    """What most of a real run is like: some reasoning, then a call with a few short values."""
    short = [lambda: text(pick.randint(1, 3)), lambda: pick.randint(0, 9999), value]
    given = {identifier(): pick.choices(short, [6, 3, 1])[0]() for _ in range(pick.randint(1, 4))}
    calls = [(identifier(), given)] * pick.choice([0, 1, 1, 1, 1, 2])
    thought = render_reasoning("hermes", text(pick.randint(20, 300))) * (pick.random() < 0.7)
    return thought + (render("hermes", calls) if calls else text(30)), tools_for(calls) * 4


def train_on_ordinary_responses():
    """Often enough that a call's fixed work counts as hot, beside the loops over long values."""
    parse = Parser().parse
    for index, (written, tools) in enumerate([ordinary_response() for _ in range(3000)] * 40):
        parse_tool_call(written, None if index % 3 else tools)
        for call in parse(written).calls:
            call.name, call.arguments  # noqa: B018 - the getters are trained too


def question(written):
    """Ground truth for a response, as calls and as BFCL's answer and tools. A fifth miss it."""
    calls = [{"name": it.name, "arguments": it.arguments} for it in Parser().parse(written).calls]
    if calls and pick.random() < 0.2:
        calls[0]["arguments"][pick.choice(list(calls[0]["arguments"]))] = text(2)
    types = {int: "integer", float: "float", bool: "boolean", list: "array", dict: "dict"}
    answer, tools = [], [{"name": identifier()}] * pick.choice([0, 0, 2])
    for call in calls:
        acceptable = {key: [given] for key, given in call["arguments"].items()}
        acceptable |= {identifier(): ["", text(1)]} if pick.random() < 0.5 else {}
        properties = {
            key: {"type": types.get(type(values[0]), "string"), "items": {"type": "string"}}
            for key, values in acceptable.items()
        }
        schema = {"properties": properties, "required": list(call["arguments"])[:2]}
        answer.append({call["name"]: acceptable})
        tools.append({"name": call["name"], "parameters": schema})
    return calls, answer, tools


def train_on_scoring():
    texts = [ordinary_response()[0] for _ in range(3000)]
    calls, answers, tools = zip(*map(question, texts), strict=True)
    rules, bfcl = Scorer(), Scorer.preset("bfcl")
    for scorer, expected, listed in [
        (rules, list(map(rules.prepare, calls)), [None] * len(texts)),
        (bfcl, list(map(bfcl.prepare, answers, tools)), [None] * len(texts)),
        (bfcl, answers, tools),
    ] * 15:
        sum(score.ok for score in map(scorer.score, texts, expected, listed))
    rules.score_batch(texts * 8, list(map(json.dumps, calls)) * 8)


def train_on_messages():
    parser, texts = Parser(), [ordinary_response()[0] for _ in range(2000)]
    for written in texts * 5:
        result = parser.parse_message({"role": "assistant", "content": written})
        for message in result.to_openai(), result.to_message():
            for call in parser.parse_message(message).calls:
                call.name, call.arguments  # noqa: B018 - the getters are trained too
        parser.parse_message({"message": message, "finish_reason": "stop"}).to_dict()
    for start in range(0, len(texts), 4):
        own, output = texts[start : start + 4], f"<tool_response>\n{text(20)}\n</tool_response>"
        for end, begin in ("<|im_end|>", "<|im_start|>"), ("", ""):
            parser.parse_turns(f"{end}\n{begin}user\n{output}{end}\n{begin}assistant\n".join(own))
        parser.parse_turns([{"role": r, "content": t} for t in own for r in ("user", "assistant")])


def main():
    train_on_ordinary_responses()
    train_on_messages()
    train_on_scoring()
    for spelling in ["hermes"] * 20 + list(RENDERERS):
        rows = [response(spelling) for _ in range(300)]
        texts, parser = [written for written, _ in rows], Parser(format_of(spelling))
        for index, (written, tools) in enumerate(rows):
            for call in parser.parse(written, tools if index % 2 else None).calls:
                call.name, call.arguments  # noqa: B018 - the getters are trained too
            if spelling == "hermes":
                parse_tool_call(written)
                parse_tool_call(written, tools)
                parse_tool_call(written.replace('"', "'" if index % 4 else '"'))
                extract_tool_call(written)
        for written in texts[:15]:
            stream = parser.stream()
            for start in range(0, len(written), 5):
                stream.feed(written[start : start + 5])
            stream.finish()
            detect_format(written)
        parser.parse_batch(texts * 16, threads=2)
        lines = "\n".join(json.dumps({"text": written}) for written in texts)
        block, sides = lines.encode(), [None] * 5
        records = _core.Records.from_json(b"", block, 0, len(block), True, 1)
        reader = _core.Reader(parser, sides, sides, None, None, None, False)
        reader.prepare(records, "text")
        reader.tally(records)


main()

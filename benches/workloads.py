"""Generated responses to time. Everything is seeded, so each run sees the same text."""

import gzip
import json
import random
from pathlib import Path

from render import render, tools_for
from tool_call_parser import Parser

WORDS = (
    "the user wants to know whether a harbour is open so first check which tool fits then look "
    "at its parameters units are optional but location is required wait maybe I should ask again"
).split()

SMALL_CALL = [("get_weather", {"location": "San Francisco, CA", "unit": "celsius", "days": 3})]

QWEN3_FILES = ["bfclv3-qwen3-en", "bfclv3-qwen3-zh"]
HERMES_FILES = [*QWEN3_FILES, "webdancer", "toolrl-sft", "atropos-rubiks"]


def prose(length, seed=0):
    words = random.Random(seed).choices(WORDS, k=length // 3)
    return " ".join(words)[:length]


def maths(length, every, signs="<"):
    """Prose with one of `signs` about every so many characters, as formulas and code have."""
    pick, text = random.Random(every), prose(length)
    forms = {"<": [" < ", "<=", "<n", " <b>", "<<"], "[": ["[i]", " [0, 1]", "[T]"]}
    pieces, start = [], 0
    while start < length:
        end = start + pick.randint(every // 2, every * 3 // 2)
        pieces += [text[start:end], pick.choice(forms[pick.choice(signs)])]
        start = end
    return "".join(pieces)[:length]


def code(length, seed=0):
    """Source code, with a newline, quote or backslash to escape every 15 characters or so."""
    pick, lines, total = random.Random(seed), [], 0
    while total < length:
        a, b, c = pick.choices(WORDS, k=3)
        line = pick.choice(
            [
                f"def {a}_{b}({c}, limit={pick.randint(0, 999)}):",
                f'    {a} = {b}.get("{c}", "{a} {b}")',
                f"    if len({a}) < {b}[{pick.randint(0, 9)}]:",
                f'        print(f"{{{a}}}\\n{b} {c}")',
                f"    # {prose(pick.randint(20, 70), total)}",
                "",
            ]
        )
        lines.append(line)
        total += len(line) + 1
    return "\n".join(lines)[:length]


def code_call(length, first_character=""):
    return [
        ("write_file", {"path": "src/main.py", "content": first_character + code(length).strip()})
    ]


def records_call(count):
    pick = random.Random(count)
    items = [
        {"id": index, "name": pick.choice(WORDS), "price": pick.randint(1, 9999) / 100}
        for index in range(count)
    ]
    return [("add_items", {"items": items})]


def numbers_call(count):
    pick = random.Random(count)
    values = [pick.choice([pick.random() * 1000, pick.randint(0, 10**6)]) for _ in range(count)]
    return [("plot", {"values": values})]


def hermes(calls):
    return render("hermes", calls)


def thinking(length, extra=""):
    return f"<think>\n{extra}{prose(length)}\n</think>\n\n"


def tool_list(count):
    """`count` tools, with the one that SMALL_CALL calls in the middle."""
    others = [(f"{WORDS[i % len(WORDS)]}_tool_{i}", {"query": ""}) for i in range(count - 1)]
    return tools_for([*others[: count // 2], *SMALL_CALL, *others[count // 2 :]])


def rollouts(count):
    """Responses shaped like a real run's: 1 to 3 KB of reasoning, then up to three calls."""
    pick, responses = random.Random(count), []
    for index in range(min(count, 2000)):
        accent = pick.choice(["", "", "", "→ "])
        calls = [
            (f"{pick.choice(WORDS)}_lookup", {"query": prose(30, index), "limit": index})
            for _ in range(pick.choice([0, 1, 1, 1, 2, 3]))
        ]
        ending = hermes(calls) if calls else prose(200, index)
        responses.append(thinking(pick.randint(1000, 3000), accent) + ending)
    return [responses[index % len(responses)] for index in range(count)]


def short_responses(count, styles=("spaced", "compact", "quotes"), most_calls=3):
    """As an older model writes them: no reasoning, `arguments` first, often several calls."""
    pick = random.Random(count)
    spell = {
        "spaced": json.dumps,
        "compact": lambda call: json.dumps(call, separators=(",", ":")),
        "quotes": repr,
    }

    def call():
        keys = pick.sample(WORDS, pick.randint(1, 4))
        arguments = {k: pick.choice([prose(14, len(k)), pick.choice(WORDS), 20]) for k in keys}
        return {"arguments": arguments, "name": "_".join(pick.sample(WORDS[:8], 2))}

    def response(write):
        bodies = (write(call()) for _ in range(pick.randint(1, most_calls)))
        return "\n".join(f"<tool_call>\n{body}\n</tool_call>" for body in bodies)

    return [response(spell[pick.choice(styles)]) for _ in range(count)]


def ground_truth(texts):
    """The plain expected calls for each response, which a fifth of them miss."""
    pick, expected = random.Random(0), []
    for result in Parser().parse_batch(texts):
        calls = [{"name": call.name, "arguments": call.arguments} for call in result.calls]
        if calls and calls[-1]["arguments"] and pick.random() < 0.2:
            calls[-1]["arguments"][pick.choice(list(calls[-1]["arguments"]))] = "something else"
        expected.append(calls)
    return expected


def real_responses(corpus, files=HERMES_FILES):
    """The Hermes responses in a folder of gzipped JSON Lines files."""
    responses = []
    for name in files:
        with gzip.open(Path(corpus) / f"{name}.jsonl.gz") as lines:
            responses += [json.loads(line)["response"] for line in lines]
    return responses


def fresh(texts):
    """New string objects. CPython caches a string's hash and UTF-8 form, which flatters reuse."""
    return [(text + " ")[:-1] for text in texts]


def supply(texts, in_cache):
    """A function that makes the input of one timed run, and the size of that input.

    A whole corpus comes from main memory. A small sample of it is still in the CPU's cache, as a
    response is that has just been decoded.
    """
    pick, count = random.Random(0), 100 if in_cache else len(texts)
    return lambda: fresh(pick.sample(texts, count) if in_cache else texts), count


def repeated(text, total=400_000):
    """Enough copies of `text` to time."""
    return [text] * max(1, min(2000, total // len(text)))

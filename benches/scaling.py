"""Shows that time and memory grow linearly on looping models, and stay flat over many calls.

Usage: python benches/scaling.py (Linux only)
"""

import sys
import time
from collections import defaultdict
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from looping import interfaces, looping, loops
from render import RENDERERS
from test_limits import GOOD_AND_BAD
from tool_call_parser import Parser, parse_tool_call

SMALL, LARGE = 200_000, 2_000_000

# How many of each format's loops are timed. tests/looping.py can run them all, under a cap.
SAMPLE = 3


def kilobytes(field):
    status = Path("/proc/self/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0])


def seconds(run, text):
    start = time.process_time()
    run(text)
    return time.process_time() - start


def growth():
    totals, slowest, most_memory = defaultdict(lambda: [0, 0]), (0,), (0,)
    for spelling in RENDERERS:
        for name, run in interfaces(spelling).items():
            for start, piece in Random(spelling).sample(list(loops(spelling)), SAMPLE):
                case = (spelling, name, start, piece)
                totals[name][0] += seconds(run, looping(start, piece, SMALL))
                text = looping(start, piece, LARGE)
                Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
                before, taken = kilobytes("VmRSS"), seconds(run, text)
                totals[name][1] += taken
                slowest = max(slowest, (taken, *case))
                most_memory = max(most_memory, (kilobytes("VmHWM") - before, *case))
    for name, (small, large) in totals.items():
        print(f"{name}: ten times the text takes {large / small:.1f} times as long")
    print(f"slowest: {slowest[0] / LARGE * 1e9:.0f} ns a character, {slowest[1:]}")
    print(f"most memory: {most_memory[0] * 1024 / LARGE:.0f} bytes a character, {most_memory[1:]}")


def conversations():
    parser, call = Parser(), '<tool_call>{"name": "tide", "arguments": {"port": "Brest'
    served = {"function": {"name": "tide", "arguments": '{"port": "Brest"}'}}
    header = "<|im_end|>\n<|im_start|>user\nOn.<|im_end|>\n<|im_start|>assistant\n"
    cases = {
        "whole turns": (parser.parse_turns, call + '"}}</tool_call>' + header),
        "turns with an open string": (parser.parse_turns, call + header),
        "stripped turns": (parser.parse_turns, "a\nuser\n<tool_response>\nb\nassistant\n"),
        "messages": (parser.parse_turns, [{"role": "assistant", "tool_calls": [served]}]),
        "calls in a message": (
            lambda calls: parser.parse_message({"role": "assistant", "tool_calls": calls}),
            [served],
        ),
    }
    for name, (run, piece) in cases.items():
        small, large = (seconds(run, piece * count) for count in (20_000, 200_000))
        print(f"{name}: ten times as many take {large / small:.1f} times as long")


def flatness():
    parse, sizes = Parser(tools=["tide"]).parse, []
    for _ in range(10):
        for _ in range(1_000_000 // len(GOOD_AND_BAD)):
            for text in GOOD_AND_BAD:
                parse(text)
                parse_tool_call(text)
        sizes.append(kilobytes("VmRSS"))
    print("KB in use after each million good and bad responses:", *sizes)


flatness()
conversations()
growth()

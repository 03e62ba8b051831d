"""Responses of a model that repeats itself and never closes anything.

Run as a script, this parses each at a size where quadratic work would hit the caps on CPU time or
memory. It takes the share of them to run, which is a tenth unless given, as most spellings share
their grammar with others. `benches/scaling.py` measures the growth itself.
"""

import re
import sys
from random import Random

from random_formats import distinct_markers, overlapping_markers, random_format
from render import RENDERERS, format_of, render_reasoning
from strategies import markers, sample
from tool_call_parser import Parser, extract_tool_call, parse_tool_call

FRAGMENTS = [
    '"',
    "'",
    '"""',
    "{",
    "[",
    "(",
    "\\",
    " ",
    "a",
    "1",
    ",",
    "<",
    '{"a":"',
    "f(a='",
    '\\"',
]


def loops(spelling):
    """Pairs of a start, and a piece to repeat after it."""
    text = sample(spelling)
    call = text.index("Hmm.") + len("Hmm.")
    in_value = text[: text.index("Brest")]
    for start in "", text[:call], in_value:
        for piece in markers(spelling) + FRAGMENTS:
            yield start, piece
    # Every start of a call, again and again: alone, in reasoning, and with reasoning around each.
    thought = render_reasoning(spelling, "Hmm.")
    for match in re.finditer(r"[>\]\"'({]", text[len(thought) :]):
        call_start = text[len(thought) : len(thought) + match.end()]
        yield from [("", call_start), (text[:call], call_start), ("", thought + call_start)]
    # Whole calls, each with the start of something that a look ahead could follow to the end.
    for tail in ", a#", ', "', "}":
        yield "", text[len(thought) :] + tail


def whole_and_streamed(parser):
    def streamed(text):
        stream = parser.stream()
        for start in range(0, len(text), 64):
            stream.feed(text[start : start + 64])
        stream.finish()

    return {"parse": parser.parse, "stream": streamed}


def interfaces(spelling):
    runs = whole_and_streamed(Parser(format_of(spelling))) | {"auto": Parser("auto").parse}
    if spelling == "hermes":
        runs["parse_tool_call"] = lambda text: parse_tool_call(text + "</tool_call>")
        runs["extract_tool_call"] = lambda text: extract_tool_call(text + "</tool_call>")
    return runs


def looping(start, piece, length):
    return start + piece * (length // len(piece))


def cases(share):
    """A name, the interfaces, a start and a piece: a `share` of the loops of every spelling, and
    loops of random pieces in random formats."""
    for spelling in RENDERERS:
        runs, every = interfaces(spelling), list(loops(spelling))
        count = len(every) if spelling == "hermes" else round(len(every) * share)
        for start, piece in Random(spelling).sample(every, count):
            yield spelling, runs, start, piece
    for random in map(Random, range(round(600 * share))):
        declared = random_format(random, random.choice([overlapping_markers, distinct_markers]))
        runs, pieces = (
            whole_and_streamed(Parser(declared.format)),
            declared.pieces(declared.calls(random)),
        )
        for _ in range(4):
            start = "".join(pieces[: random.randrange(len(pieces))])
            yield (
                declared.format,
                runs,
                start,
                "".join(random.choices(pieces, k=random.randint(1, 4))),
            )


def main(share=0.1):
    import resource
    import signal

    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    for format, runs, start, piece in cases(float(share)):
        print(ascii(format), ascii(start), ascii(piece), flush=True)
        # The default action of this signal ends the process, even inside Rust.
        signal.setitimer(signal.ITIMER_VIRTUAL, 2)
        for run in runs.values():
            run(looping(start, piece, 200_000))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The properties of the built-in formats hold for formats that are declared at random."""

from random import Random

import pytest

from random_formats import distinct_markers, overlapping_markers, random_format, scrambled_format
from render import render, render_reasoning, tools_for
from support import WIDTHS, assert_identical, assert_streams_agree, calls, run_stream
from tool_call_parser import FORMATS, Parser

any_markers = pytest.mark.parametrize("make_markers", [overlapping_markers, distinct_markers])


def examples(make_markers, count=100):
    for random in map(Random, range(count)):
        declared = random_format(random, make_markers)
        made = declared.calls(random)
        yield declared, Parser(declared.format, tools_for(made)), made


def mutations(declared, made):
    """The reply with one of a call's markers lost, doubled or cut short."""
    pieces = declared.pieces(made)
    for at, piece in enumerate(pieces):
        if piece in declared.markers[3:]:
            for other in sorted({"", piece * 2, piece[:1], piece[:-1]} - {piece}):
                yield "".join([*pieces[:at], other, *pieces[at + 1 :]])


@any_markers
def test_calls_come_back(make_markers):
    for declared, parser, made in examples(make_markers):
        result = parser.parse(declared.reply(made))
        assert_identical(calls(result), made)
        assert (result.attempts, result.content, result.reasoning) == (result.calls, "", "hm")
        assert not any(call.repairs for call in result.calls)


@any_markers
def test_no_prefix_gives_a_call_that_the_whole_does_not(make_markers):
    for declared, parser, made in examples(make_markers):
        pieces = declared.pieces(made)
        for at, piece in enumerate(pieces):
            for rest in (piece[:end] for end in range(len(piece))):
                # What is left of a cut marker can hold another, and then this is another reply.
                if piece not in declared.markers or not any(m in rest for m in declared.markers):
                    found = calls(parser.parse("".join(pieces[:at]) + rest, prompt=""))
                    assert_identical(found, made[: len(found)])


@any_markers
def test_every_chunking_gives_the_whole_result(make_markers):
    for declared, parser, made in examples(make_markers, 40):
        for text in declared.reply(made), *Random(0).sample(list(mutations(declared, made)), 2):
            assert_streams_agree(parser, text)


def test_one_damaged_marker_changes_no_call_and_hides_none():
    # Where markers overlap, a damaged one is often another, which no parser could tell.
    for declared, parser, made in examples(distinct_markers):
        for text in mutations(declared, made):
            result = parser.parse(text)
            assert all(call in made for call in calls(result)), text
            assert len(result.calls) == len(made) or len(result.attempts) > len(result.calls), text


def test_a_scrambled_declaration_is_refused_or_reads_any_text():
    accepted = 0
    for random in map(Random, range(400)):
        name = random.choice(FORMATS[:-1])
        format, pieces = scrambled_format(random, name)
        if format is None:
            continue
        accepted += 1
        parser = Parser(format)
        reply = render_reasoning(name, "Hm.") + render(
            name, [("f", {"a": "b", "c": [1]}), ("g", {})]
        )
        for _ in range(4):
            at, extra = (
                random.randint(0, len(reply)),
                random.choices(pieces, k=random.randint(0, 6)),
            )
            text = "".join(
                [random.choice(WIDTHS), reply[:at], *extra, reply[at:] * random.randint(0, 1)]
            )
            assert run_stream(parser, text, prompt="").result == parser.parse(text, prompt="")
    assert 100 < accepted < 350

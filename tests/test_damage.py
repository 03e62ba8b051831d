"""What `ok` means: the text has one reading, and no call vanishes."""

from random import Random

import pytest

from mutations import MARKER, mutations, random_calls
from render import RENDERERS, format_of, render, tools_for
from support import calls
from tool_call_parser import Parser


def faults(spelling, parser, made):
    """The damaged texts that give a wrong call, or in which one vanishes."""
    right = calls(parser.parse(render(spelling, made)))
    assert len(right) == len(made)
    for text, _ in mutations(spelling, made):
        result = parser.parse(text)
        found = calls(result)
        if text == render(spelling, found):
            continue  # This is how the template writes other calls.
        if repr(found) != repr([call for call in right if call in found]):
            yield "wrong", text, found
        starts = [text.find(name) for name, _ in made]
        for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
            spans = (attempt.span for attempt in result.attempts)
            has_attempt = any(first < end and last > start for first, last in spans)
            if not has_attempt and MARKER.search(text):
                yield "vanished", text, found


@pytest.mark.parametrize("spelling", RENDERERS)
@pytest.mark.parametrize("has_tools", [False, True])
def test_one_damaged_marker_changes_no_call_and_hides_none(spelling, has_tools):
    random = Random(spelling)
    for made in (random_calls(random) for _ in range(12)):
        parser = Parser(format_of(spelling), tools_for(made) if has_tools else None)
        assert next(faults(spelling, parser, made), None) is None

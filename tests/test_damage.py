"""What `ok` means: the text has one reading, and no call vanishes."""

from random import Random

import pytest

from mutations import MARKER, mutations, random_calls
from render import RENDERERS, format_of, render, tools_for
from support import calls
from tool_call_parser import Parser


# Their markers are ordinary prose too, so one that no call follows is only text.
PROSE_MARKERS = {"json/fenced", "command_r", "functionary_v32"}


def markup_in(text):
    return [match[0] for match in MARKER.finditer(text) if match[0] != "```"]


def faults(spelling, parser, made):
    """The damaged texts that give a wrong call, or in which one vanishes."""
    clean, one = render(spelling, made), render(spelling, [("f", {})])
    right = calls(parser.parse(clean))
    assert len(right) == len(made)
    spellings = [other for other in RENDERERS if format_of(other) == format_of(spelling)]
    shares_markup = markup_in(render(spelling, [("f", {})] * 2)) == markup_in(one)
    for text, (start, end), replacement in mutations(spelling, made):
        result = parser.parse(text)
        found = calls(result)
        if any(text == render(other, found) for other in spellings):
            continue  # This is how the template writes other calls.
        if repr(found) != repr([call for call in right if call in found]):
            yield "wrong", text, found
        was_only_marker = markup_in(one) == [clean[start:end]] and len(replacement) < end - start
        if spelling in PROSE_MARKERS or was_only_marker or not markup_in(one):
            continue
        names = [clean.index(name) for name, _ in made]
        edges = [max(start, at + len(text) - len(clean)) if at > start else at for at in names]
        regions = list(zip(edges, [*edges[1:], len(text)], strict=True))
        spans = [attempt.span for attempt in result.attempts]
        is_met = [any(a < last and b > first for a, b in spans) for first, last in regions]
        is_reported = len(found) == len(made) or len(spans) > len(found)
        if not (is_reported and (shares_markup or all(is_met))):
            yield "vanished", text, found


@pytest.mark.parametrize("spelling", RENDERERS)
@pytest.mark.parametrize("has_tools", [False, True])
def test_one_damaged_marker_changes_no_call_and_hides_none(spelling, has_tools):
    random = Random(spelling)
    for made in (random_calls(random) for _ in range(12)):
        parser = Parser(format_of(spelling), tools_for(made) if has_tools else None)
        assert next(faults(spelling, parser, made), None) is None

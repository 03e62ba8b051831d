"""Damages a rendered response as a model in training does: one marker lost, doubled or cut."""

import re

from render import render

MARKER = re.compile(
    r"\]<\]minimax\[>\[|<!\[CDATA\[|\]\]>|<[^<>\n]+>|\[/?[A-Z_]+\]|```\w*|>>>|Action( Input)?:"
)
BRACKET = re.compile(r"[][{}()]")

WORDS = ["Brest", "low water", "line one\nline two", "x = y + 1", "Größe 潮", "it's", "ebb."]


def random_calls(random):
    """Calls whose names and keys are all different, and whose strings have no markup."""
    keys = iter(random.sample(["port", "note", "depth", "unit", "tags", "spec", "at", "by"], 8))

    def value():
        word, number = random.choice(WORDS), random.randint(1, 99)
        nested = [[word, number], {"deep": word}, {"on": True, "inner": {"n": number}}]
        return random.choice([word, word, word, number, 2.5, False, *nested])

    names = ["zq_tide", "zq_wind"][: random.randint(1, 2)]
    return [(name, {next(keys): value() for _ in range(random.randint(0, 3))}) for name in names]


def has_raw_values(spelling):
    """Whether strings stand between tags, with no quotes and no escapes."""
    text = render(spelling, [("f", {"k": "word"})])
    return bool(re.search(r">\n?word", text)) and "{k:" not in text


def mutations(spelling, calls):
    """Each damaged text, with the span that was damaged and what stands there now."""
    text = render(spelling, calls)
    markers = [match.span() for match in MARKER.finditer(text)]
    # In a raw value, a bracket is the value's own, so another one gives another value.
    brackets = [
        match.span()
        for match in BRACKET.finditer("" if has_raw_values(spelling) else text)
        if not any(start <= match.start() < end for start, end in markers)
    ]
    for start, end in markers + brackets:
        marker = text[start:end]
        cuts = {marker[:length] for length in (1, 2, len(marker) // 2, len(marker) - 1)}
        for replacement in sorted({"", marker * 2, *cuts} - {marker}):
            yield text[:start] + replacement + text[end:], (start, end), replacement

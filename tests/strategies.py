"""Hypothesis strategies for values, calls and broken text."""

import re

from hypothesis import strategies as st

from render import RENDERERS, render, render_reasoning

_SAMPLE = [("tide", {"port": "Brest", "days": [1, {"a": None}]}), ("uptime", {})]
_MARKER = re.compile(r"<[^<>]+>|\[/?[A-Z_]+\]")

PUNCTUATION = [*"{}[]()\"',:;=\\\n <>#", '"""', "'''", "```", "\\u", "é", "→", "🌊"]


def sample(spelling):
    return render_reasoning(spelling, "Hmm.") + render(spelling, _SAMPLE)


def markers(spelling):
    return sorted(set(_MARKER.findall(sample(spelling))))


ALL_MARKERS = sorted({marker for spelling in RENDERERS for marker in markers(spelling)})


def texts(fragments=(), *, surrogates=False):
    """Any Unicode, mixed with quotes, brackets and the given fragments."""
    characters = st.characters(exclude_categories=() if surrogates else ("Cs",))
    pieces = st.text(characters, max_size=6) | st.sampled_from([*PUNCTUATION, *fragments])
    return st.lists(pieces | st.just("plain text " * 4), max_size=5).map("".join)


def values(strings, keys=None, *, finite=True):
    floats = st.floats(allow_nan=not finite, allow_infinity=not finite)
    scalars = st.none() | st.booleans() | st.integers() | floats | strings
    return st.recursive(
        scalars,
        lambda inner: (
            st.lists(inner, max_size=4)
            | st.dictionaries(strings if keys is None else keys, inner, max_size=4)
        ),
        max_leaves=8,
    )


identifiers = st.text("abcxyz_", min_size=1, max_size=8)
names = st.lists(identifiers, min_size=1, max_size=3).map(".".join)


def call_lists(strings):
    arguments = st.dictionaries(identifiers, values(strings, identifiers), max_size=4)
    return st.lists(st.tuples(names, arguments), min_size=1, max_size=3, unique_by=lambda c: c[0])


@st.composite
def damaged(draw, spelling):
    """A sample response with a few parts cut, repeated or put in."""
    parts = re.findall(r"<[^<>]+>|\[/?[A-Z_]+\]|\w+|.", sample(spelling), re.DOTALL)
    extras = st.sampled_from([*markers(spelling), *PUNCTUATION, "word", "<|im_end|>"])
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(parts)))
        end = start + draw(st.sampled_from([0, 0, 1, 1, 3, 1000]))
        parts[start:end] = draw(st.lists(extras, max_size=2))
    return "".join(parts)

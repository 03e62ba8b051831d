"""`compare`: which responses the drop-in reads differently from the original, and why."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tool_call_parser import Parser, extract_tool_call, parse_tool_call, reference
from tool_call_parser._cli.inputs import Inputs, Place
from tool_call_parser._cli.terminal import counted, warn

Answer = tuple[str, dict[str, Any], bool]

# The rows of the table in docs/migration.md that a response alone can fall under.
CAUSES = {
    "apostrophe": "an apostrophe in valid JSON",
    "python_literal": "a Python literal",
    "unpaired_quotes": "quotes that do not pair",
    "closer_in_string": "the closing tag inside a string",
    "reasoning": "a call drafted in reasoning, or the tag only mentioned",
    "parameters_key": "arguments under parameters",
    "arguments_string": "arguments as a string, or null",
    "bad_arguments": "arguments that are no object, or not under a key",
    "missing_name": "a name that is missing, empty or no string",
    "too_deep": "nesting past the limit",
    "other": "another cause",
}


class Difference(NamedTuple):
    cause: str
    original: Answer
    ours: Answer

    @property
    def effect(self) -> str:
        if self.original[2] == self.ours[2]:
            return "other_value"
        return "now_fails" if self.ours[2] else "now_succeeds"


def difference(text: str, tag: str = "tool_call") -> Difference | None:
    # The original reads only the first pair of tags, and takes quadratic time over what follows.
    _, opener, rest = text.partition(f"<{tag}>")
    body, closer, _ = rest.partition(f"</{tag}>")
    original = reference.parse_tool_call(
        closer and f"{opener}{body}{closer}", None, [re.escape(tag)]
    )
    ours = parse_tool_call(text, None, [tag])
    # NaN differs from itself, but its text does not.
    if original == ours or (original[2] == ours[2] and repr(original) == repr(ours)):
        return None
    return Difference(_cause(text, tag, body.strip(), original, ours), original, ours)


def _cause(text: str, tag: str, original_body: str, original: Answer, ours: Answer) -> str:
    body = extract_tool_call(text, [tag])
    if body is None or body != original_body:
        runs_on = body and f"</{tag}>" in body and body.startswith(original_body)
        return "closer_in_string" if runs_on else "reasoning"
    attempt = Parser(tags=[tag]).parse(f"<{tag}>{body}</{tag}>", prompt="").attempts[0]
    if attempt.status in CAUSES:
        return attempt.status.value
    if ours[2]:
        return "unpaired_quotes" if "'" in body else "other"
    for repair in "parameters_key", "arguments_string", "python_literal":
        if repair in attempt.repairs:
            return repair
    if original[1] is None:
        return "arguments_string"
    return "apostrophe" if "'" in body else "other"


@dataclass
class Comparison:
    responses: int = 0
    with_tag: int = 0
    effects: Counter[str] = field(default_factory=Counter)
    places: dict[str, list[tuple[str, int, str, str]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    examples: dict[str, tuple[Place, Difference]] = field(default_factory=dict)
    bad_records: int = 0

    @property
    def causes(self) -> Counter[str]:
        return Counter({cause: len(places) for cause, places in self.places.items()})

    def to_dict(self) -> dict[str, Any]:
        changes = [
            {"file": file, "line": line, "path": path, "cause": cause, "effect": effect}
            for cause, places in self.places.items()
            for file, line, path, effect in places
        ]
        return {
            "responses": self.responses,
            "responses_with_tag": self.with_tag,
            "changed": self.effects.total(),
            "effects": self.effects,
            "causes": dict(self.causes.most_common()),
            "changes": changes,
            "bad_records": self.bad_records,
        }


def make_comparison(inputs: Inputs, tag: str) -> Comparison:
    comparison = Comparison(effects=Counter(now_succeeds=0, now_fails=0, other_value=0))
    parsed = 0
    for batch, texts in inputs.each(lambda batch: inputs.reader.texts(batch.records)):
        for line, path, text in texts:
            if text is None:
                parsed += 1
                continue
            comparison.responses += 1
            comparison.with_tag += f"<{tag}>" in text
            if found := difference(text, tag):
                place = Place(batch.file, line, path)
                comparison.effects[found.effect] += 1
                comparison.places[found.cause].append((*place, found.effect))
                comparison.examples.setdefault(found.cause, (place, found))
    inputs.warn_of_missing()
    if parsed:
        warn(f"Left out: {counted(parsed, 'message')} whose calls are already parsed.")
    comparison.bad_records = inputs.bad_records
    return comparison

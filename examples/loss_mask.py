"""A loss mask over the tokens of a rendered conversation, for any chat template.

Usage: python loss_mask.py MODEL < CONVERSATION.txt

The mask covers the model's turns with the tokens that end them, so that it also learns to stop.
Only with `calls_in_reasoning=True` does a parser find a tool's response inside reasoning.
"""

import sys
from collections.abc import Collection
from typing import Any

from tool_call_parser import Parser


def loss_mask(
    parser: Parser, tokenizer: Any, text: str, skip: Collection[str] = ("tool_response", "stray")
) -> tuple[list[int], list[int]]:
    """The ids of the tokens, and 1 for each that is learned. `skip` are kinds of segment."""
    learned = bytearray(len(text))
    for turn in parser.parse_turns(text):
        start, end = turn.span
        learned[start:end] = b"\1" * (end - start)
        unwanted = [segment.span for segment in turn.segments if segment.kind in skip]
        unwanted += [attempt.span for attempt in turn.attempts if attempt.status != "ok"]
        for start, end in unwanted:
            learned[start:end] = bytes(end - start)
    # The template has written the special tokens. Offsets count characters, as spans do.
    encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    mask = [int(any(learned[start:end])) for start, end in encoded["offset_mapping"]]
    return encoded["input_ids"], mask


if __name__ == "__main__":
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
    parser = Parser.for_model(tokenizer, calls_in_reasoning=True)
    ids, mask = loss_mask(parser, tokenizer, sys.stdin.read())
    print(f"{sum(mask)} of {len(ids)} tokens are learned")

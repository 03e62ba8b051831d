"""Rewrites an SFT set from one model's tool-call format in another's.

Usage: python convert_sft.py FORMAT TARGET_MODEL < IN.jsonl > OUT.jsonl

Each line has `messages` and `tools`. The assistant's messages hold text in FORMAT, and each tool's
response is a message with the role "tool". A row is left out, and named on standard error, if a
call cannot be read, or the target's template loses or alters it: either would teach a mistake.
"""

import json
import sys
from typing import Any

from tool_call_parser import Parser


def convert(parser: Parser, messages: list[dict[str, Any]], tools: Any) -> list[dict[str, Any]]:
    """The messages with their calls taken out of the text, for any chat template to render."""
    converted = []
    unanswered: list[dict[str, Any]] = []
    for message in messages:
        if message["role"] == "assistant":
            result = parser.parse_message(message, tools)
            for attempt in result.attempts:
                if attempt.status != "ok":
                    raise ValueError(attempt.error)
            message = result.to_message()
            unanswered = list(message.get("tool_calls", []))
        elif message["role"] == "tool":
            if not unanswered:
                raise ValueError("a tool's response has no call before it")
            # Many templates name the call that a response answers. They come in the calls' order.
            call = unanswered.pop(0)
            if message.get("tool_call_id") is None:
                message = message | {"tool_call_id": call["id"], "name": call["function"]["name"]}
        converted.append(message)
    return converted


def render(target: Parser, tokenizer: Any, messages: list[dict[str, Any]], tools: Any) -> str:
    """The text that the target's template makes of converted messages."""

    def calls_in(conversation: Any) -> list[tuple[str, Any]]:
        turns = target.parse_turns(conversation, tools)
        return [(call.name, call.arguments) for turn in turns for call in turn.calls]

    text: str = tokenizer.apply_chat_template(messages, tools=tools, tokenize=False)
    if calls_in(text) != calls_in(messages):
        raise ValueError("the target's template does not write these calls as they are")
    return text


if __name__ == "__main__":
    from jinja2 import TemplateError
    from transformers import AutoTokenizer

    source, tokenizer = Parser(sys.argv[1]), AutoTokenizer.from_pretrained(sys.argv[2])
    target = Parser.for_model(tokenizer)
    for number, line in enumerate(sys.stdin.buffer, 1):
        try:
            row = json.loads(line)
            messages = convert(source, row["messages"], row["tools"])
            text = render(target, tokenizer, messages, row["tools"])
        except (ValueError, TemplateError) as error:
            print(f"line {number} is left out: {str(error)!r}", file=sys.stderr)
            continue
        print(json.dumps({"messages": messages, "tools": row["tools"], "text": text}))

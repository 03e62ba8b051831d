"""Rewrites an SFT set from one model's tool-call format in another's.

Usage: python convert_sft.py FORMAT TARGET_MODEL < IN.jsonl > OUT.jsonl

Each line has `messages`, and may have `tools`. The assistant's messages hold text in FORMAT, and
each tool's response is a message with the role "tool". A row is left out, and named on standard
error, if a reply is cut off, or if a call cannot be read, stands in reasoning or a system prompt,
or is lost or altered by the target's template: each would teach a mistake. The template describes
the tools and the format itself, so first take the old description out of the system prompt.

The output's `text` is what that template writes, and many drop reasoning, or text beside a call.
Its `messages` keep both.
"""

import copy
import json
import re
import sys
from functools import partial
from typing import Any

from tool_call_parser import Parser

# What `to_message` replaces. Other keys, such as `weight`, are kept.
READ = {"content", "refusal", "tool_calls", "function_call"}
READ |= {"reasoning_content", "reasoning", "thinking"}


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
            if result.truncated:
                raise ValueError("an assistant's message is cut off")
            if any(part.kind in ("tool_response", "overrun") for part in result.segments):
                raise ValueError("an assistant's message has more than its own turn")
            if result.calls and parser.declaration.has_raw_values and not tools:
                raise ValueError("it has no tools to give its calls' values their types")
            if any(it.name for it in parser.parse(result.reasoning, tools, prompt="").attempts):
                raise ValueError("its reasoning has a call, which would keep the old format")
            message = {
                key: message[key] for key in message if key not in READ
            } | result.to_message()
            unanswered = list(message.get("tool_calls", []))
        elif message["role"] == "tool":
            for output in outputs(parser, message.get("content")):
                # Many templates name the call that a response answers.
                call = answered_by(message, unanswered)
                unanswered.remove(call)
                labels = {"tool_call_id": call["id"], "name": call["function"]["name"]}
                converted.append(message | labels | {"content": output})
            continue
        elif message["role"] == "system":
            as_reply = {"role": "assistant", "content": message.get("content")}
            if parser.parse_message(as_reply, prompt="").attempts:
                raise ValueError("its system prompt shows a call, which would keep the old format")
        converted.append(message)
    return converted


def outputs(parser: Parser, content: Any) -> list[Any]:
    """What tools gave, without any markers of the old format: the template adds its own."""
    parts = parser.parse(content).segments if isinstance(content, str) else []
    if not (parts and all(part.kind == "tool_response" and part.closed for part in parts)):
        return [content]
    return [re.sub(r"\A<.*?>\n?|\n?<[^<]*>\Z", "", part.text) for part in parts]


def answered_by(response: dict[str, Any], calls: list[dict[str, Any]]) -> dict[str, Any]:
    """The call with the response's id, or else the first that has any name it gives."""
    by_id = [call for call in calls if call["id"] == response.get("tool_call_id")]
    by_name = [call for call in calls if response.get("name") in (None, call["function"]["name"])]
    if not (by_id or by_name):
        raise ValueError("a tool's response has no call before it")
    return (by_id or by_name)[0]


def with_json_arguments(message: dict[str, Any]) -> dict[str, Any]:
    message = copy.deepcopy(message)
    for function in (call["function"] for call in message.get("tool_calls") or ()):
        function["arguments"] = json.dumps(function["arguments"], ensure_ascii=False)
    return message


def render(target: Parser, tokenizer: Any, messages: list[dict[str, Any]], tools: Any) -> str:
    """The text that the target's template makes of converted messages."""

    def calls_in(conversation: Any) -> list[tuple[str, Any]]:
        turns = target.parse_turns(conversation, tools)
        return [(call.name, call.arguments) for turn in turns for call in turn.calls]

    apply = partial(tokenizer.apply_chat_template, tools=tools, tokenize=False)
    try:
        text: str = apply(messages)
    except TypeError:
        # DeepSeek V3's templates take arguments only as JSON text.
        text = apply(list(map(with_json_arguments, messages)))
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
            tools = dict(row).get("tools")
            tools = json.loads(tools) if isinstance(tools, str) else tools
            messages = convert(source, row["messages"], tools)
            text = render(target, tokenizer, messages, tools)
        except (ValueError, TypeError, KeyError, TemplateError) as error:
            print(f"line {number} is left out: {error!r}", file=sys.stderr)
            continue
        print(json.dumps({"messages": messages, "tools": tools, "text": text}))

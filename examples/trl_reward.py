"""A reward function in the shape that TRL's `GRPOTrainer(reward_funcs=...)` calls."""

from typing import Any

from tool_call_parser import Parser

parser = Parser("hermes")


def tool_call_reward(
    completions: list[str] | list[list[dict[str, str]]], tools: list[Any], **_columns: Any
) -> list[float]:
    """1 for clean calls, 0.5 for repaired ones, 0 for none and -1 for a broken one.

    `tools` is a column of the dataset. Completions are text, or one message each.
    """
    texts = [each if isinstance(each, str) else each[-1]["content"] for each in completions]
    rewards = []
    for result in parser.parse_batch(texts, tools):
        if len(result.calls) < len(result.attempts):
            rewards.append(-1.0)
        elif not result.calls:
            rewards.append(0.0)
        else:
            rewards.append(0.5 if any(call.repairs for call in result.calls) else 1.0)
    return rewards

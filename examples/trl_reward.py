"""A reward for TRL's `GRPOTrainer`, from the calls that each row expects.

    trainer = GRPOTrainer(model, make_reward(tokenizer, args), args, dataset, ...)

The dataset has the columns `prompt` and `expected`, and may have `tools`. Keep `expected` as JSON
text: a dataset gives all the rows of a column one type, which calls to different tools do not have.

The reward never reads `completions`. TRL strips special tokens from them, and with `tools=` it puts
its own parse in place of the text. `completion_ids` are what the model wrote.
"""

from collections.abc import Callable
from typing import Any

from tool_call_parser import Parser, Scorer

REPAIRED = 0.5  # The share of its score that a sample keeps if a call needed a repair.


def make_reward(tokenizer: Any, args: Any, schemas: Any = None) -> Callable[..., list[float]]:
    """The reward function for a tokenizer and a `GRPOConfig`.

    If the trainer has `tools=`, pass `map(transformers.utils.get_json_schema, tools)` as `schemas`.
    """
    parser = Parser.for_model(tokenizer, schemas)
    scorer = Scorer(parser)
    # In a format such as qwen3_xml, only a schema tells the text 94107 from the number.
    needs_tools = parser.declaration.has_raw_values and parser.tools is None

    def reward_one(prompt: Any, ids: list[int], expected: Any, tools: Any) -> float:
        if needs_tools and not tools:
            raise ValueError(f"{parser.format} needs `schemas`, or the row's `tools`")
        # Only the tokens tell a cut-off sample: a policy can make its text look like one at will.
        if len(ids) >= args.max_completion_length and ids[-1] != tokenizer.eos_token_id:
            return 0.0
        if not isinstance(prompt, str):
            options = args.chat_template_kwargs or {}
            prompt = tokenizer.apply_chat_template(
                prompt, tokenize=False, add_generation_prompt=True, **options
            )
        # With `tools=`, the ids go on through the tools' responses and the later turns.
        text = tokenizer.decode(ids, skip_special_tokens=False)
        turns = parser.parse_turns(text, tools, prompt=prompt, finish_reason="stop")
        attempts = [attempt for turn in turns for attempt in turn.attempts]
        # A policy can write a header, and hide calls in what then seems another's turn.
        edges = [0, *(edge for turn in turns for edge in turn.span), len(text)]
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            found = parser.parse(text[start:end], tools, prompt="").attempts
            attempts += [it for it in found if it.name and "missing_wrapper" not in it.repairs]
        value = scorer.score(attempts, expected, tools).value
        return value * REPAIRED if any(attempt.repairs for attempt in attempts) else value

    def tool_call_reward(
        prompts: list[Any],
        completion_ids: list[list[int]],
        expected: list[Any],
        tools: list[Any] | None = None,
        **_others: Any,
    ) -> list[float]:
        tools = tools or [None] * len(prompts)
        return list(map(reward_one, prompts, completion_ids, expected, tools))

    return tool_call_reward

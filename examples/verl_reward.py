"""A `compute_score` for verl, from the calls in each row's `reward_model.ground_truth`.

    reward.custom_reward_function.path=verl_reward.py
    +reward.custom_reward_function.reward_kwargs.format=hermes

Keep the ground truth as JSON text. Put the row's `tools` in `extra_info`: the agent loop's own do
not reach a reward, and in a format such as qwen3_xml only they tell the text 94107 from the number.

verl's own reward managers strip special tokens, and do not say whether a sample was cut off. The
one in verl_plugin.py does better, and most formats need it.
"""

from functools import cache
from typing import Any

from tool_call_parser import Parser, Scorer

REPAIRED = 0.5  # The share of its score that a sample keeps if a call needed a repair.

# Qwen's formats: their markers are ordinary tokens, and the names of their roles remain.
READABLE_WHEN_STRIPPED = ("hermes", "qwen3_xml")


@cache
def load(format: str) -> tuple[Parser, Scorer]:
    parser = Parser(format)
    return parser, Scorer(parser)


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: dict[str, Any] | None = None,
    *,
    format: str,
    **_others: Any,
) -> dict[str, float]:
    """The reward under "score", and two figures for verl to log."""
    info = extra_info or {}
    parser, scorer = load(format)
    if not info.get("has_special_tokens") and parser.format not in READABLE_WHEN_STRIPPED:
        raise ValueError(f"{format} needs its special tokens: use verl_plugin.py's reward manager")
    text, tools, finish_reason = solution_str, info.get("tools"), info.get("finish_reason")
    if parser.declaration.has_raw_values and (tools is None or len(tools) == 0):
        raise ValueError(
            f"{format} needs the row's tools in extra_info, to give values their types"
        )
    # The text is the whole trajectory, with the tools' responses.
    turns = parser.parse_turns(
        text, tools, prompt=info.get("prompt_text"), finish_reason=finish_reason
    )
    attempts = [attempt for turn in turns for attempt in turn.attempts]
    # A policy can write a header, and hide calls in what then seems another's turn.
    edges = [0, *(edge for turn in turns for edge in turn.span), len(text)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        found = parser.parse(text[start:end], tools, prompt="").attempts
        attempts += [it for it in found if it.name and "missing_wrapper" not in it.repairs]
    score = scorer.score(attempts, ground_truth, tools)
    value = score.value * REPAIRED if any(attempt.repairs for attempt in attempts) else score.value
    # Only the tokens tell a cut-off sample: a policy can make its text look like one at will.
    cut_off = finish_reason == "length"
    return {"score": 0.0 if cut_off else value, "acc": float(score.ok), "cut_off": float(cut_off)}

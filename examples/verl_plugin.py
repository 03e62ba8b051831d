"""A tool parser for verl's agent loop, and a reward manager that keeps special tokens.

Put this file where every worker can import it, set VERL_USE_EXTERNAL_MODULES=verl_plugin, and pass

    actor_rollout_ref.rollout.multi_turn.format=tool_call_parser
    reward.reward_manager.name=with_special_tokens
"""

import json
from typing import Any

from verl import DataProto
from verl.experimental.agent_loop.tool_parser import FunctionCall, ToolParser
from verl.experimental.reward_loop.reward_manager import register
from verl.experimental.reward_loop.reward_manager.base import RewardManagerBase
from verl.tools.schemas import OpenAIFunctionToolSchema

from tool_call_parser import Parser

# Generation must halt at these for the tool to run: GLM's and Gemma 4's are not end-of-text tokens.
STOP_TOKENS = ("<|observation|>", "<tool_call|>")


@ToolParser.register("tool_call_parser")
class TemplateToolParser(ToolParser):
    """Reads the format that the tokenizer's chat template writes."""

    def __init__(self, tokenizer: Any) -> None:
        super().__init__(tokenizer)
        self.parser = Parser.for_model(tokenizer)

    @property
    def stop_token_ids(self) -> list[int]:
        added = self.tokenizer.get_added_vocab()
        return [added[token] for token in STOP_TOKENS if token in added]

    async def extract_tool_calls(
        self, responses_ids: list[int], tools: list[OpenAIFunctionToolSchema] | None = None
    ) -> tuple[str, list[FunctionCall]]:
        text = self.tokenizer.decode(responses_ids, skip_special_tokens=False)
        # The loop ends a trajectory that has run out of tokens before it gets here.
        result = self.parser.parse(text, tools, finish_reason="stop")
        # verl answers an unknown tool with the names of the known ones, which the model can use.
        calls = [
            FunctionCall(
                name=attempt.name,
                arguments=json.dumps(attempt.arguments, ensure_ascii=False),
                tool_call_id=attempt.id,
            )
            for attempt in result.attempts
            if attempt.status in ("ok", "unknown_tool")
        ]
        return result.content, calls


@register("with_special_tokens")
class WithSpecialTokens(RewardManagerBase):
    """Gives `compute_score` the text that the model wrote, its prompt, and why it ended."""

    def __init__(self, config: Any, tokenizer: Any, compute_score: Any, **_others: Any) -> None:
        super().__init__(config, tokenizer, compute_score)

    async def run_single(self, data: DataProto) -> dict[str, Any]:
        sample = data[-1:][0]
        tensors, fields = sample.batch, sample.non_tensor_batch
        is_token, start = tensors["attention_mask"].bool(), len(tensors["prompts"])
        prompt = tensors["prompts"][is_token[:start]].tolist()
        ids = tensors["responses"][is_token[start:]].tolist()
        is_full = len(ids) >= self.config.actor_rollout_ref.rollout.response_length
        cut_off = is_full and ids[-1] != self.tokenizer.eos_token_id
        result = self.compute_score(
            data_source=fields["data_source"],
            solution_str=self.tokenizer.decode(ids, skip_special_tokens=False),
            ground_truth=fields["reward_model"]["ground_truth"],
            extra_info={
                **(fields.get("extra_info") or {}),
                "has_special_tokens": True,
                "prompt_text": self.tokenizer.decode(prompt, skip_special_tokens=False),
                "finish_reason": "length" if cut_off else "stop",
            },
        )
        return {"reward_score": result["score"], "reward_extra_info": result}

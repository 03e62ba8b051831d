"""An Atropos environment in which the model thinks once, and then makes the right calls.

Usage: python atropos_env.py serve --env.tokenizer_name MODEL ...
"""

import itertools
from typing import Any

from atroposlib.envs.base import BaseEnv, ScoredDataGroup

from tool_call_parser import Parser, ParseResult, Scorer

PORT = {"type": "object", "properties": {"port": {"type": "string"}}, "required": ["port"]}
TIDE = {"name": "tide_table", "description": "Today's tides at a port.", "parameters": PORT}
TOOLS = [{"type": "function", "function": TIDE}]
ITEMS = [
    {"question": f"When is high water at {port}?", "expected": [("tide_table", {"port": port})]}
    for port in ("Brest", "Cork", "Vigo")
]


def is_well_formed(result: ParseResult) -> bool:
    """One closed block of reasoning, then calls that needed no repair, and nothing else."""
    kinds = [segment.kind for segment in result.segments]
    return (
        kinds == ["reasoning"] + ["attempt"] * len(result.calls)
        and result.segments[0].closed
        and not any(call.repairs for call in result.calls)
    )


class TideEnv(BaseEnv):
    name = "tides"

    async def setup(self) -> None:
        self.items = itertools.cycle(ITEMS)
        self.parser = Parser.for_model(self.tokenizer, TOOLS)
        self.scorer = Scorer(self.parser)

    async def get_next_item(self) -> dict[str, Any]:
        return next(self.items)

    async def collect_trajectories(self, item: dict[str, Any]) -> tuple[ScoredDataGroup, list[Any]]:
        messages = [{"role": "user", "content": item["question"]}]
        prompt = self.tokenizer.apply_chat_template(
            messages, tools=TOOLS, tokenize=False, add_generation_prompt=True
        )
        async with self.server.managed_server(tokenizer=self.tokenizer) as server:
            await server.completion(
                prompt=prompt, n=self.config.group_size, max_tokens=self.config.max_token_length
            )
            nodes = server.get_state()["nodes"]
        expected = self.scorer.prepare(item["expected"])
        group = ScoredDataGroup(
            tokens=[node.tokens for node in nodes],
            masks=[node.masked_tokens for node in nodes],
            inference_logprobs=[node.logprobs for node in nodes],
            scores=[self.reward(node, prompt, expected) for node in nodes],
        )
        return group, []

    def reward(self, node: Any, prompt: str, expected: Any) -> float:
        # The completion's own `text` has lost its special tokens. The prompt's tokens are -100.
        ids = [token for token in node.masked_tokens if token != -100]
        text = self.tokenizer.decode(ids, skip_special_tokens=False)
        finish_reason = node.metadata["finish_reason"]
        result = self.parser.parse(text, prompt=prompt, finish_reason=finish_reason)
        if result.truncated or not is_well_formed(result):
            return 0.0
        return self.scorer.score(result, expected).value

    async def evaluate(self, *_args: Any, **_kwargs: Any) -> None:
        """Atropos requires this method. Three questions leave none to hold out."""


if __name__ == "__main__":
    TideEnv.cli()

"""Adds the called tools to a Hugging Face dataset, in two processes.

Usage: python datasets_map.py ROLLOUTS.jsonl
"""

import sys

from datasets import Dataset

from tool_call_parser import Parser

parser = Parser("hermes")


def add_tools(responses: list[str]) -> dict[str, list[str]]:
    # Each process has a core to itself already, so it needs no more threads.
    results = parser.parse_batch(responses, threads=1)
    return {"tools": [" ".join(call.name for call in result.calls) for result in results]}


if __name__ == "__main__":
    dataset = Dataset.from_json(sys.argv[1])
    dataset = dataset.map(add_tools, input_columns="response", batched=True, num_proc=2)
    print(sum(len(tools.split()) for tools in dataset["tools"]), "calls")

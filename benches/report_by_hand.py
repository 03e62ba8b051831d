"""The script that `tool-call-parser report` races: counts the calls in a JSON Lines file."""

import sys
from collections import Counter

import orjson


def main(path):
    responses, statuses, tools, by_calls = 0, Counter(), Counter(), Counter()
    with open(path, "rb") as lines:  # noqa: PTH123 - importing pathlib would slow the script
        for line in lines:
            text = orjson.loads(line)["response"]
            calls, start = 0, text.find("<tool_call>")
            while start >= 0:
                end = text.find("</tool_call>", start)
                if end < 0:
                    statuses["truncated"] += 1
                    break
                try:
                    tools[orjson.loads(text[start + 11 : end])["name"]] += 1
                    calls += 1
                except (ValueError, KeyError, TypeError):
                    statuses["malformed"] += 1
                start = text.find("<tool_call>", end)
            responses += 1
            by_calls[min(calls, 2)] += 1
    print(orjson.dumps({"responses": responses, "calls": tools.total()}).decode())


main(sys.argv[1])

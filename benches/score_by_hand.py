"""The script that `tool-call-parser score` races: an exact match in any order, with reasons."""

import sys
from collections import Counter

import orjson


def calls_in(text):
    """Every call after the reasoning, or None if one cannot be read."""
    calls, end = [], max(text.find("</think>"), 0)
    while (start := text.find("<tool_call>", end)) >= 0:
        end = text.find("</tool_call>", start)
        if end < 0:
            return None
        try:
            call = orjson.loads(text[start + 11 : end])
            calls.append({"name": call["name"], "arguments": call["arguments"]})
        except (ValueError, KeyError, TypeError):
            return None
    return calls


def judge(calls, expected):
    """The reason, and the tool concerned."""
    if calls is None:
        return "failed_attempt", None
    for wanted in expected:
        if wanted in calls:
            calls.remove(wanted)
        elif any(call["name"] == wanted["name"] for call in calls):
            return "wrong_arguments", wanted["name"]
        else:
            return "missing_call", wanted["name"]
    return ("extra_call", calls[0]["name"]) if calls else ("correct", None)


def main(path):
    reasons, tools = Counter(), Counter()
    with open(path, "rb") as lines:  # noqa: PTH123 - importing pathlib would slow the script
        for line in lines:
            record = orjson.loads(line)
            reason, tool = judge(calls_in(record["response"]), record["expected"])
            reasons[reason] += 1
            if tool:
                tools[tool] += 1
    print(orjson.dumps({"responses": reasons.total(), "correct": reasons["correct"]}).decode())


main(sys.argv[1])

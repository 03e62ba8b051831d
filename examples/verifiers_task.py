"""A task for verifiers, rewarded by the calls that it expects.

verifiers keeps the messages that the server sent: the calls that the server could parse, and the
text of those that it could not. Start the server with its tool parser on, or have it keep special
tokens; otherwise a format whose markers are special tokens arrives without them.
"""

import verifiers.v1 as vf

from tool_call_parser import Parser, Scorer

REPAIRED = 0.5  # The share of its score that a sample keeps if a call needed a repair.

parser = Parser("hermes")
scorer = Scorer(parser)


class CallData(vf.TaskData):
    expected: str
    """The right calls, as JSON text."""


class CallTask(vf.Task[CallData]):
    @vf.reward(weight=1.0)
    async def right_calls(self, trace: vf.Trace) -> float:
        # Only the server tells a cut-off sample: a policy can make its text look like one at will.
        if any(request.finish_reason == "length" for request in trace.calls):
            return 0.0
        tools = trace.tools or None
        turns = parser.parse_turns(trace.assistant_messages, tools)
        attempts = [attempt for turn in turns for attempt in turn.attempts]
        value = scorer.score(attempts, self.data.expected, tools).value
        return value * REPAIRED if any(attempt.repairs for attempt in attempts) else value

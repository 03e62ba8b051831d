"""Parses a few responses, with the original algorithm and with ours."""

from tool_call_parser import Parser, parse_tool_call, reference

CUBE = """<tool_call>{"name": "turn", "arguments": {"moves": "R U R' U'"}}</tool_call>"""
print("original:", reference.parse_tool_call(CUBE))
print("ours:    ", parse_tool_call(CUBE))

RESPONSES = [
    '[tide_table(port="Brest"), forecast(area="Sole", hours=12)]',
    '[TOOL_CALLS]tide_table[ARGS]{"port": "Cork"}',
    "<tool_call>\n<function=log_entry>\n<parameter=text>\nLeft Cork at",
]
parser = Parser("auto")
for response in RESPONSES:
    for attempt in parser.parse(response).attempts:
        print(f"{attempt.status:10}{attempt.name} {attempt.error or attempt.arguments}")

"""What `ok` means: the text has one reading, and no call vanishes."""

from itertools import product
from random import Random

import pytest

from mutations import MARKER, mutations, random_calls
from render import RENDERERS, format_of, render, tools_for
from support import calls, chunkings, run_stream, statuses
from tool_call_parser import Format, Parser

# Their markers are ordinary prose too, so one that no call follows is only text.
PROSE_MARKERS = {"json/fenced", "command_r", "functionary_v32"}


def markup_in(text):
    return [match[0] for match in MARKER.finditer(text) if match[0] != "```"]


def faults(spelling, parser, made):
    """The damaged texts that give a wrong call, or in which one vanishes."""
    clean, one = render(spelling, made), render(spelling, [("f", {})])
    right = calls(parser.parse(clean))
    assert len(right) == len(made)
    spellings = [other for other in RENDERERS if format_of(other) == format_of(spelling)]
    shares_markup = markup_in(render(spelling, [("f", {})] * 2)) == markup_in(one)
    for text, (start, end), replacement in mutations(spelling, made):
        result = parser.parse(text)
        found = calls(result)
        if any(text == render(other, found) for other in spellings):
            continue  # This is how the template writes other calls.
        if repr(found) != repr([call for call in right if call in found]):
            yield "wrong", text, found
        was_only_marker = markup_in(one) == [clean[start:end]] and len(replacement) < end - start
        if spelling in PROSE_MARKERS or was_only_marker or not markup_in(one):
            continue
        names = [clean.index(name) for name, _ in made]
        edges = [max(start, at + len(text) - len(clean)) if at > start else at for at in names]
        regions = list(zip(edges, [*edges[1:], len(text)], strict=True))
        spans = [attempt.span for attempt in result.attempts]
        is_met = [any(a < last and b > first for a, b in spans) for first, last in regions]
        is_reported = len(found) == len(made) or len(spans) > len(found)
        if not (is_reported and (shares_markup or all(is_met))):
            yield "vanished", text, found


@pytest.mark.parametrize("spelling", RENDERERS)
@pytest.mark.parametrize("has_tools", [False, True])
def test_one_damaged_marker_changes_no_call_and_hides_none(spelling, has_tools):
    random = Random(spelling)
    for made in (random_calls(random) for _ in range(12)):
        parser = Parser(format_of(spelling), tools_for(made) if has_tools else None)
        assert next(faults(spelling, parser, made), None) is None


@pytest.mark.parametrize(
    ("format", "text", "expected"),
    [
        ("mistral", '[TOOL_CALLS] [{"name": "f"], "arguments": {"a": 1}}]', ["malformed"] * 2),
        (
            "phi4_mini",
            'functools[{name: "f"}, {"name": "g", "arguments": {}}]',
            ["malformed", "ok"],
        ),
        ("json", '[{"name": "f", "arguments"', ["truncated"]),
        ("llama3_json", '{"name": "f", "parameters": {}}, [g(a=1)]', ["ok", "malformed"]),
        (
            "llama3_json",
            '{"name": "f", "parameters": {"a": "[1"]}}, {"name": "g", "parameters": {}}',
            ["malformed", "ok"],
        ),
    ],
)
def test_damage_in_a_list_fails_its_own_call_only(format, text, expected):
    result = Parser(format).parse(text)
    assert (statuses(result), result.content) == (expected, "")


SEARCH = Format.tags({"search": "query", "answer": "text"})
XML = "<tool_call>\n<function=w>\n{}\n</function>\n</tool_call>".format
INVOKE = "<minimax:tool_call>\n{}\n</invoke>\n</minimax:tool_call>".format
GEMMA = "<|tool_call>call:w{{{}}}<tool_call|>".format
LIST = '[{"name": "w", "arguments": {}}]'


@pytest.mark.parametrize(
    ("format", "text", "expected"),
    [
        # A value or a name would be wrong.
        ("minimax_m2", INVOKE('<invoke name="w">\n<parameter name="p" value="a"/>'), "malformed"),
        ("minimax_m2", INVOKE('<invoke name="w" p="a">'), "malformed"),
        ("minimax_m2", INVOKE('<invoke name="w"><parameter name=“p”>a</parameter>'), "malformed"),
        ("qwen3_xml", XML("<parameter=p>\na\n</paramter>\n</parameter>"), "malformed"),
        ("qwen3_xml", XML("<parameter=p>\na\n</param>\n<param=c>\n</parameter>"), "malformed"),
        ("qwen3_xml", XML("<parameter=p>\n<param>\na\n</param>\n</parameter>"), "ok"),
        ("qwen3_xml", XML("<parameter=p>>\na\n</parameter>"), "malformed"),
        ("qwen3_xml", XML("<parameter=p=a>\n</parameter>"), "malformed"),
        (SEARCH, "<search> a </serch>\n<search> b </search>", "malformed ok"),
        (SEARCH, "<search>a</search</search>", "malformed"),
        (SEARCH, "<answer>use <search> for it</answer>", "ok"),
        ("llama", "<|python_tag|><function=w>{}</function>", "malformed ok"),
        ("pythonic", r'[w(p="C:\apps\data")]', "malformed"),
        ("mistral", "[TOOL_CALLS]wARGS]{}", "malformed"),
        ("mistral", '[TOOL_CALLS]w[ARGS]{"p": 1}{"p": 2}', "bad_arguments"),
        (
            "harmony",
            " to=functions.v<|channel|>commentary to=functions.w<|message|>{}",
            "malformed",
        ),
        ("harmony", "<|channel|>analysis to=python<|message|>print(1", "truncated"),
        ("harmony", "<|channel|>analysis to=python<|message|>print(1)<|call|>", "ok"),
        ("react", "Action: `w`\nAction Input: {}", "malformed"),
        ("pythonic", '[w(p="a")], n=3)]', "malformed"),
        ("gemma4", GEMMA('p:"|>a<|"'), "malformed"),
        ("gemma4", GEMMA('p:[<|"|>a<|"|,|"|>b<|"|>]'), "malformed"),
        ("gemma4", GEMMA('p:<|"|>a<|"|,c:b<|"|>')[:-13] + "<tool_call|>", "malformed"),
        # A call would vanish.
        ("pythonic", "[w()], [v()]", "ok ok"),
        ("mistral", f"[TOOL_CALLS]{LIST}\n{LIST}", "ok ok"),
        ("hermes", f"<tool_call>{LIST}</tool_call>\n{LIST}", "ok ok"),
        ("react", "Thought: hm. Action: w\nAction Input: {}", "malformed"),
        ("harmony", '<|channel|>analysis<|message|>hm {"p": 1}<|call|>', "malformed"),
        ("pythonic", "[note(below)]", "malformed"),
        ("pythonic", "[add(1, 2)] I will add them.", "malformed"),
        ("pythonic", "[note(a), w(p=1)]", "malformed ok"),
        ("pythonic", "[get_tide(Cork)] Let me see.", "malformed"),
        ("pythonic", '[tide("Cork")] Let me see.', "malformed"),
        ("pythonic", "[w(p=1),\n  /v1/tides()]", "ok malformed"),
        ("tool_code", "```tool_code\n[no call```", "malformed"),
        # Prose would be a call.
        ("pythonic", "[k for k in d.keys()]", ""),
        ("pythonic", "open(), followed by read(), is the usual way.", ""),
        ("auto", "[Control group(n=12), Treatment(n=14)]", ""),
        ("pythonic", "Market Trends(year=2020) is a report.", ""),
        ("pythonic", "[see also f(x) and g()]", ""),
        ("pythonic", "[w(p=1)]\n[Note(s): none]", "ok"),
        ("mistral", "Was <s>9</s> euros. [TOOL_CALLS]w[ARGS]{}", "ok"),
        ("mistral", "Was 9</s> euros. [TOOL_CALLS]w[ARGS]{}", "out_of_turn"),
        ("llama", "Use `<function=f>` there", ""),
        ("glm", "Put calls in <tool_call> and </tool_call> tags.", "malformed"),
        ("auto", '/// <param name="x">the x</param> <arguments>a</arguments>', ""),
        ("hermes", f"<tool_call>{LIST}</tool_call>\n[1, 2], (a)", "ok"),
    ],
)
def test_other_damage(format, text, expected):
    result = Parser(format).parse(text)
    assert statuses(result) == expected.split()
    for chunks in chunkings(text).values():
        assert run_stream(Parser(format), chunks).result == result


@pytest.mark.parametrize(("format", "quote"), [("gemma4", '<|"|>'), ("function_gemma", "<escape>")])
def test_two_broken_quote_tokens_do_not_join_two_strings(format, quote):
    text = render(format, [("w", {"p": "a", "c": "b"})])
    pieces = ["", quote[:3], quote[:-1], quote[1:], quote[-3:]]
    for closer, opener in product(pieces, pieces):
        damaged = text.replace(f"{quote},c:{quote}", f"{closer},c:{opener}")
        # With both lost, this is how the template writes one string.
        assert statuses(Parser(format).parse(damaged)) == ["malformed" if closer + opener else "ok"]
    for code in 'split(s, "|>")', 'replace("<|", "")', "<esc>", "<shape>, <landscape>":
        made = [("w", {"p": code})]
        assert calls(Parser(format).parse(render(format, made))) == made


@pytest.mark.parametrize("format", ["qwen3_xml", "minimax_m2", "glm", "seed_oss"])
def test_a_value_that_is_closed_with_its_key_swallows_no_other(format):
    tools = tools_for([("w", {"city": "a", "unit": "b"})])
    damaged = [
        "Cork</city><unit>m",
        "Cork\n</city>\n<unit>\nm",
        "Cork</city>",
    ]
    whole = [
        "<city>Cork</city><unit>m</unit>",
        "end with </city> here",
        "Cork</town><unit>m",
        "</city>",
        "</street>\n</city>",
        "<CITY><p>Cork</p></city>",
        '<city\tlang="ga"></city>',
        's.replace("</city><br>", "")',
        "a </city> <b> c",
    ]
    for parser, value in product([Parser(format), Parser(format, tools)], damaged + whole):
        text = render(format, made := [("w", {"city": value})])
        result = parser.parse(text)
        assert (calls(result), len(result.attempts)) == (made if value in whole else [], 1)
        assert run_stream(parser, list(text)).result == result


@pytest.mark.parametrize(
    "text", ["[Note(s): none]", "[see(1)] for more", "[Author(s), 2020]", "[f(x)](notes.md)"]
)
def test_a_word_with_an_aside_is_prose_unless_it_names_a_tool(text):
    for parser in map(Parser, ["pythonic", "llama", "auto"]):
        result = parser.parse(text)
        assert (statuses(result), result.content) == ([], text)
        assert run_stream(parser, list(text)).result == result
    tools = tools_for([(text[1 : text.index("(")], {})])
    assert statuses(Parser("pythonic", tools).parse(text))[0] == "malformed"


@pytest.mark.parametrize("name", ["Market Trends API", "/users/{id}", "3D print", "Today's Q&A"])
def test_a_name_that_python_does_not_allow_is_a_call_if_a_tool_has_it(name):
    made = [(name, {"country": "us"}), (name, {})]
    text, parser = f'[\n {name}(country="us"), {name}( )\n]', Parser("pythonic", [name])
    assert calls(parser.parse(text)) == made
    assert run_stream(parser, list(text)).result == parser.parse(text)
    assert statuses(parser.parse(f'[{name}("us")]')) == ["malformed"]
    assert statuses(Parser("pythonic", ["other"]).parse(text))[0] == "unknown_tool"
    assert Parser("pythonic").parse(text).content == text
    assert calls(Parser("llama", [name]).parse(f"<|python_tag|>{text}")) == made


def test_a_misspelt_odd_name_hides_no_call():
    parser, text = Parser("pythonic", ["Big Tides"]), "[Big Tide(a=1), Big Tides(a=1)]"
    assert statuses(parser.parse(text)) == ["unknown_tool", "ok"]
    assert run_stream(parser, list(text)).result == parser.parse(text)
    for prose in "[See the table(s) below]", "[Sample size (n=30)] is too small.":
        assert parser.parse(prose).attempts == []
    assert calls(Parser("llama", ["A B"]).parse("<|python_tag|>[A B()]")) == [("A B", {})]


@pytest.mark.parametrize(
    "code", ["[x**2 for x in range(10)]", "[k for k in d.keys()]", "[r for r in rows(index=False)]"]
)
def test_llamas_code_may_start_with_a_list(code):
    for parser in Parser("llama"), Parser("llama", ["code_interpreter"]):
        text = f"<|python_tag|>{code}<|eom_id|>"
        assert calls(parser.parse(text)) == [("code_interpreter", {"code": code})]
        assert run_stream(parser, list(text)).result == parser.parse(text)


@pytest.mark.parametrize("spelling", RENDERERS)
def test_values_that_mention_markers_or_quote_a_call_come_back(spelling):
    quoted = render(spelling, [("erase", {"what": "all"})])
    mentions = [f"write {marker} here" for marker in sorted(set(markup_in(quoted)))]
    # These formats have no way to write their own quote, prefix or header inside a value.
    unwritable = '<|"|>', "<escape>", "]<]minimax[>[", "<|start|>"
    for value in [*mentions, f"Like so:\n{quoted}\nSee?"]:
        made = [("f", {"a": value, "b": "y"}), ("g", {})]
        result = Parser(format_of(spelling), tools_for(made)).parse(render(spelling, made))
        is_unwritable = any(token in value for token in unwritable)
        assert calls(result) == made or (is_unwritable and len(result.attempts) > len(result.calls))


@pytest.mark.parametrize(
    ("finish_reason", "end", "open_call", "unclosed", "is_truncated"),
    [
        ("length", "", "truncated", "truncated", True),
        ("stop", "", "malformed", "ok", False),
        (None, "<|im_end|>", "malformed", "ok", False),
        (None, "", "truncated", "ok", None),
    ],
)
def test_why_it_ended_decides(finish_reason, end, open_call, unclosed, is_truncated):
    body = '<tool_call>{"name": "f", "arguments": {"a": "x"}}'
    for text, status in (body[:-3], open_call), (body, unclosed):
        result = Parser().parse(text + end, finish_reason=finish_reason)
        assert statuses(result) == [status]
        assert result.truncated is (status == "truncated" if is_truncated is None else is_truncated)
    texts, reasons = [body[:-3] + end] * 2, [finish_reason, "length"]
    batch = Parser().parse_batch(texts, finish_reason=reasons)
    assert list(map(statuses, batch)) == [[open_call], ["truncated"]]


def test_a_doubled_word_of_a_head_is_no_part_of_the_name():
    [call] = Parser("gemma4").parse("<|tool_call>call:call:w{}<tool_call|>").calls
    assert (call.name, call.repairs) == ("w", ("damaged_tag",))


def test_an_unknown_finish_reason_is_refused():
    with pytest.raises(ValueError, match="unknown finish_reason 'eos'"):
        Parser().parse("", finish_reason="eos")


def test_an_integer_that_python_cannot_print_is_no_call():
    result = Parser("pythonic").parse(f"[f(a=0x{'f' * 3600})]")
    assert statuses(result) == ["malformed"]
    assert "more than 4300 digits" in repr(result)


@pytest.mark.parametrize("channel", ["final", "Final ", "final_answer "])
def test_a_word_that_has_run_into_a_channel_is_content(channel):
    text, parser = f"<|channel|>{channel}It is at six.<|return|>", Parser("harmony")
    assert parser.parse(text).content == "It is at six."
    assert run_stream(parser, list(text)).result == parser.parse(text)

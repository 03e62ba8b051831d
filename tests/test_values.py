"""Values come back exactly as Python's own readers give them."""

import ast
import json
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from strategies import texts, values
from support import WIDTHS, assert_identical, tagged
from tool_call_parser import Parser, parse_tool_call

every_width = pytest.mark.parametrize("width", WIDTHS)


def read(literal, width=""):
    name, arguments, _ = parse_tool_call(
        width + tagged(f'{{"name": "f", "arguments": {{"x": {literal}}}}}')
    )
    assert name == "f"
    return arguments["x"]


def read_pythonic(literal, width=""):
    [call] = Parser("pythonic").parse(f"<think>{width}</think>[f(x={literal})]").calls
    return call.arguments["x"]


def as_lists(value):
    if isinstance(value, dict):
        return {key: as_lists(item) for key, item in value.items()}
    return [as_lists(item) for item in value] if isinstance(value, list | tuple) else value


@every_width
@given(
    values(texts(["</tool_call>", "</think>"], surrogates=True), finite=False),
    st.booleans(),
    st.sampled_from([None, 2]),
)
def test_any_json_value(width, value, ensure_ascii, indent):
    literal = json.dumps(value, ensure_ascii=ensure_ascii, indent=indent)
    assert_identical(read(literal, width), json.loads(literal, strict=False))


@every_width
@given(
    st.from_regex(r"-?(0|[1-9][0-9]{0,25})(\.[0-9]{1,25})?([eE][+-]?[0-9]{1,3})?", fullmatch=True)
)
def test_any_json_number(width, literal):
    assert_identical(read(literal, width), json.loads(literal))


@every_width
@pytest.mark.parametrize(
    "literal",
    [
        "[-0, -0.0, 1e400, -1e400, 1e-400, NaN, Infinity, -Infinity, 1E5, 0.1e1]",
        "[9223372036854775807, 9223372036854775808, -9223372036854775808, -9223372036854775809]",
        "[18446744073709551615, 18446744073709551616, 2.2250738585072011e-308]",
        "9" * 4300,
        '"raw\n\t\x00 controls"',
        r'["\ud83c", "\ud83c\udf0a", "\udf0a\ud83c", "\ud83c\u0041", "\/"]',
        '"\ud83c\\udf0a"',
        '{"a": 1, "b": 2, "a": 3}',
        '{"$serde_json::private::Number": "1", "": ""}',
        json.dumps('long \\ "quoted"\n line é → 🌊 ' * 200),
    ],
    ids=lambda literal: ascii(literal[:30]),
)
def test_json_that_serde_json_would_read_differently(width, literal):
    assert_identical(read(literal, width), json.loads(literal, strict=False))


scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
)
python_values = st.recursive(
    scalars | texts(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.lists(inner, max_size=3).map(tuple)
        | st.dictionaries(texts() | scalars, inner, max_size=3)
    ),
    max_leaves=8,
)


@every_width
@given(python_values, st.sampled_from([repr, ascii]))
def test_any_python_literal(width, value, spell):
    expected = as_lists(ast.literal_eval(spell(value)))
    assert_identical(read(spell(value), width), expected)
    assert_identical(read_pythonic(spell(value), width), expected)


@pytest.mark.parametrize(
    "literal",
    [
        r"'\x41\101\0\a\v\U0001f30a\u2192\N{EM DASH}\N{latin small letter a}'",
        "'joined' \"by\"\n u'space'",
        r"""[r'\d\'', R"\n", r'''a'b''']""",
        "'''three\n'quotes' '''",
        '"""a "b" c"""',
        "'line \\\ncontinued'",
        "[0x_1F, 0o17, 0b11, 1_000, +1, - 2, 1., .5, 1_0.0e1_0, 00, 01.5, 0xffffffffffffffffff]",
        "[(1), ((2,)), ('a' 'b')]",
    ],
)
def test_every_python_spelling(literal):
    expected = as_lists(ast.literal_eval(f"({literal})"))
    assert_identical(read(literal), expected)
    assert_identical(read_pythonic(literal), expected)


@pytest.mark.parametrize("literal", [r'"\d\/"', r'"\ud83c\udf0a"', '"\\a" "b"', "[1, # one\n 2,]"])
def test_where_json_and_python_disagree_a_python_call_is_python(literal):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert_identical(read_pythonic(literal), ast.literal_eval(literal))


@pytest.mark.parametrize("literal", ["b'x'", "f'x'", "{1, 2}", "1j", "...", "2**3", "name", "f(1)"])
def test_what_is_no_json_value_is_refused(literal):
    [attempt] = Parser("pythonic").parse(f"[f(ok=1, x={literal})]").attempts
    assert (attempt.status, attempt.arguments) == ("malformed", {"ok": 1})


@pytest.mark.parametrize("name", ["", "-", "- a", "a-", "NO SUCH NAME", "A " * 200])
def test_an_unknown_character_name_keeps_its_backslash(name):
    assert read_pythonic(f"'\\N{{{name}}}'") == f"\\N{{{name}}}"


def test_keys_with_the_same_bytes_in_another_width_stay_apart():
    for key in "Ã©", "é", "a\x00", "a", "aa", "慡":
        for width in WIDTHS:
            assert read(f'{{"{key}": 1}}', width) == read(json.dumps({key: 1}), width) == {key: 1}


def test_keys_of_every_length_stay_apart_when_one_character_differs():
    keys = [
        "k" * at + "x" + "k" * (length - at) for length in range(70) for at in range(length + 1)
    ]
    expected = {key: key for key in keys}
    for width in WIDTHS:
        assert read(json.dumps(expected), width) == expected


@every_width
@given(
    st.lists(
        values(st.just("v"), st.sampled_from(["id", "ids", "i", "", 'i"d', "id:", "é", "→"])),
        min_size=12,
        max_size=24,
    ),
    st.sampled_from([repr, json.dumps]),
)
def test_objects_in_a_long_list_keep_their_own_keys(width, items, spell):
    records = [{"id": item, "ids": [item]} for item in items] + items
    assert_identical(read(spell(records), width), records)

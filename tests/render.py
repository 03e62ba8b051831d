"""Writes calls as each format's chat template does, for tests and benchmarks.

`render(format, calls)` takes `(name, arguments)` pairs. A new format adds one entry to `RENDERERS`.
"""

import json


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


def raw(value, spell=dumps):
    return value if isinstance(value, str) else spell(value)


def json_type(value):
    kinds = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array"}
    return "null" if value is None else kinds.get(type(value), "object")


def objects(calls, key="arguments"):
    return [{"name": name, key: arguments} for name, arguments in calls]


def each(template, spell_arguments=dumps, separator="", around="{}"):
    """A format that fills `template` for each call."""

    def render(calls):
        filled = (
            template.format(name=name, arguments=spell_arguments(arguments), index=index)
            for index, (name, arguments) in enumerate(calls)
        )
        return around.format(separator.join(filled))

    return render


def pairs(template, spell=dumps, separator=""):
    """Arguments written as one filled `template` for each."""

    def render(arguments):
        filled = (
            template.format(
                key=key,
                value=raw(value, spell),
                is_string=dumps(isinstance(value, str)),
                type=json_type(value).replace("integer", "number"),
            )
            for key, value in arguments.items()
        )
        return separator.join(filled)

    return render


def gemma(quote):
    def spell(value):
        if isinstance(value, dict):
            return "{" + ",".join(f"{key}:{spell(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ",".join(map(spell, value)) + "]"
        return f"{quote}{value}{quote}" if isinstance(value, str) else dumps(value)

    return spell


def keywords(arguments):
    return ", ".join(f"{key}={value!r}" for key, value in arguments.items())


def dsml(space, section):
    parameter = f'<｜DSML｜{space}parameter name="{{key}}" string="{{is_string}}">'
    return each(
        f'<｜DSML｜{space}invoke name="{{name}}">\n{{arguments}}</｜DSML｜{space}invoke>\n',
        pairs(f"{parameter}{{value}}</｜DSML｜{space}parameter>\n"),
        around=f"<｜DSML｜{section}>\n{{}}</｜DSML｜{section}>",
    )


DEEPSEEK_SECTION = "<｜tool▁calls▁begin｜>{}<｜tool▁calls▁end｜>"

# A format's other spellings follow its name and a slash.
RENDERERS = {
    "hermes": each(
        '<tool_call>\n{{"name": "{name}", "arguments": {arguments}}}\n</tool_call>', separator="\n"
    ),
    "qwen3_xml": each(
        "<tool_call>\n<function={name}>\n{arguments}</function>\n</tool_call>",
        pairs("<parameter={key}>\n{value}\n</parameter>\n"),
        "\n",
    ),
    "glm": each(
        "<tool_call>{name}{arguments}</tool_call>",
        pairs("<arg_key>{key}</arg_key><arg_value>{value}</arg_value>"),
    ),
    "glm/4.5": each(
        "<tool_call>{name}\n{arguments}</tool_call>",
        pairs("<arg_key>{key}</arg_key>\n<arg_value>{value}</arg_value>\n"),
        "\n",
    ),
    "deepseek_v3": each(
        "<｜tool▁call▁begin｜>function<｜tool▁sep｜>{name}\n"
        "```json\n{arguments}\n```<｜tool▁call▁end｜>",
        separator="\n",
        around=DEEPSEEK_SECTION,
    ),
    "deepseek_v31": each(
        "<｜tool▁call▁begin｜>{name}<｜tool▁sep｜>{arguments}<｜tool▁call▁end｜>",
        around=DEEPSEEK_SECTION,
    ),
    "deepseek_dsml": dsml("", "function_calls"),
    "deepseek_dsml/4": dsml("", "tool_calls"),
    "deepseek_dsml/4.1": dsml(" ", " calls"),
    "kimi_k2": each(
        "<|tool_call_begin|>functions.{name}:{index}"
        "<|tool_call_argument_begin|>{arguments}<|tool_call_end|>",
        around="<|tool_calls_section_begin|>{}<|tool_calls_section_end|>",
    ),
    "kimi_k3": each(
        '<|open|>call tool="{name}" index="{index}"<|sep|>{arguments}<|close|>call<|sep|>',
        pairs('<|open|>argument key="{key}" type="{type}"<|sep|>{value}<|close|>argument<|sep|>'),
        around="<|open|>tools<|sep|>{}<|close|>tools<|sep|>",
    ),
    "mistral": each("[TOOL_CALLS]{name}[ARGS]{arguments}"),
    "mistral/11": each("[TOOL_CALLS]{name}[CALL_ID]{index:09}[ARGS]{arguments}"),
    "mistral/3": lambda calls: f"[TOOL_CALLS] {dumps(objects(calls))}",
    "llama3_json": lambda calls: "; ".join(map(dumps, objects(calls, "parameters"))),
    "llama3_json/tag": lambda calls: "<|python_tag|>" + render("llama3_json", calls),
    "pythonic": each("{name}({arguments})", keywords, ", ", "[{}]"),
    "pythonic/4": each("{name}({arguments})", keywords, ", ", "<|python_start|>[{}]<|python_end|>"),
    "pythonic/olmo": each(
        "{name}({arguments})", keywords, "\n", "<function_calls>{}</function_calls>"
    ),
    "harmony": each(
        "<|start|>assistant<|channel|>commentary to=functions.{name} "
        "<|constrain|>json<|message|>{arguments}<|call|>"
    ),
    "gemma4": each("<|tool_call>call:{name}{arguments}<tool_call|>", gemma('<|"|>')),
    "function_gemma": each(
        "<start_function_call>call:{name}{arguments}<end_function_call>", gemma("<escape>")
    ),
    "minimax_m2": each(
        '<invoke name="{name}">\n{arguments}</invoke>\n',
        pairs('<parameter name="{key}">{value}</parameter>\n'),
        around="<minimax:tool_call>\n{}</minimax:tool_call>",
    ),
    "seed_oss": each(
        "<seed:tool_call>\n<function={name}>\n{arguments}</function>\n</seed:tool_call>",
        pairs("<parameter={key}>{value}</parameter>\n", repr),
        "\n",
    ),
    "granite": lambda calls: f"<|tool_call|>{dumps(objects(calls))}",
    "phi4_mini": lambda calls: f"<|tool_call|>{dumps(objects(calls))}<|/tool_call|>",
    "phi4_mini/functools": lambda calls: f"functools{dumps(objects(calls))}",
    "json": lambda calls: dumps(objects(calls)),
    "json/fenced": lambda calls: f"```json\n{dumps(objects(calls))}\n```",
}

REASONING = {
    "kimi_k3": "<|open|>think<|sep|>{}<|close|>think<|sep|>",
    "mistral": "[THINK]{}[/THINK]",
    "harmony": "<|channel|>analysis<|message|>{}<|end|>",
    "gemma4": "<|channel>thought\n{}\n<channel|>",
    "seed_oss": "<seed:think>{}</seed:think>",
}


def format_of(spelling):
    return spelling.partition("/")[0]


def render(spelling, calls):
    return RENDERERS[spelling](calls)


def render_reasoning(spelling, text):
    return REASONING.get(format_of(spelling), "<think>\n{}\n</think>\n\n").format(text)


def tools_for(calls):
    """Tools whose schemas give each argument the type that it has."""
    return [
        {
            "type": "function",
            "function": {
                "name": name,
                "parameters": {
                    "type": "object",
                    "properties": {k: {"type": json_type(v)} for k, v in arguments.items()},
                },
            },
        }
        for name, arguments in dict(calls).items()
    ]

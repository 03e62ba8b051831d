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


def invokes(section, prefix="", typed=False):
    """`<invoke name=...>` and `<parameter name=...>` in a section."""
    stated = ' string="{is_string}"' * typed
    return each(
        f'<{prefix}invoke name="{{name}}">\n{{arguments}}</{prefix}invoke>\n',
        pairs(f'<{prefix}parameter name="{{key}}"{stated}>{{value}}</{prefix}parameter>\n'),
        around=f"<{section}>\n{{}}</{section}>",
    )


def keys_and_values(call, key="arg_key", value="arg_value", after_name="", around="{}"):
    """The name, then a tag for each key and one for its value."""
    return each(
        f"<{call}>{{name}}{after_name}{{arguments}}</{call}>",
        pairs(f"<{key}>{{key}}</{key}><{value}>{{value}}</{value}>"),
        around=around,
    )


def json_calls(opener, closer="", key="arguments", separator="", around="{}"):
    """An object for each call, between markers of its own."""
    template = f'{opener}{{{{"name": "{{name}}", "{key}": {{arguments}}}}}}{closer}'
    return each(template, separator=separator, around=around)


MINIMAX = "]<]minimax[>["


def elements(value):
    if not isinstance(value, (dict, list)):
        return raw(value)
    children = value.items() if isinstance(value, dict) else [("item", item) for item in value]
    return "".join(f"{MINIMAX}<{key}>{elements(child)}{MINIMAX}</{key}>" for key, child in children)


def cdata(value):
    needs_it = isinstance(value, str) and any(character in value for character in "<&\n")
    return f"<![CDATA[{value}]]>" if needs_it else value


def params(arguments):
    wrapped = {key: cdata(value) for key, value in arguments.items()}
    return pairs('<param name="{key}">{value}</param>', repr)(wrapped)


def muse(calls):
    body = invokes("atem:function_calls", "atem:")
    messages = (f"<|start|>assistant to={call[0]}<|message|>{body([call])}" for call in calls)
    return "<|eom|>".join(messages)


def plamo(name, inside):
    return f"<|plamo:begin_{name}:plamo|>{inside}<|plamo:end_{name}:plamo|>"


def cohere(calls):
    return [{"tool_name": name, "parameters": arguments} for name, arguments in calls]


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
    "glm": keys_and_values("tool_call"),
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
    "deepseek_dsml": invokes("｜DSML｜function_calls", "｜DSML｜", typed=True),
    "deepseek_dsml/4": invokes("｜DSML｜tool_calls", "｜DSML｜", typed=True),
    "deepseek_dsml/4.1": invokes("｜DSML｜ calls", "｜DSML｜ ", typed=True),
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
    "minimax_m2": invokes("minimax:tool_call"),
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
    "llama_function": each("<function={name}>{arguments}</function>"),
    "llama": lambda calls: render("llama3_json/tag", calls),
    "llama/built_in": each("<|python_tag|>{name}.call({arguments})", keywords),
    "llama/pythonic": lambda calls: render("pythonic", calls),
    "muse": muse,
    "inkling": json_calls(
        "<|message_model|>{name}<|content_invoke_tool_json|>", "<|end_message|>", "args"
    ),
    "minimax_m3": each(
        MINIMAX + '<invoke name="{name}">{arguments}' + MINIMAX + "</invoke>\n",
        elements,
        around=f"{MINIMAX}<tool_call>\n{{}}{MINIMAX}</tool_call>",
    ),
    "hunyuan": keys_and_values(
        "tool_call", after_name="<tool_sep>\n", around="<tool_calls>\n{}\n</tool_calls>"
    ),
    "hunyuan/4": keys_and_values(
        "tool_call:opensource",
        "arg_key:opensource",
        "arg_value:opensource",
        around="<tool_calls:opensource>{}</tool_calls:opensource>",
    ),
    "cohere": lambda calls: "<|START_ACTION|>{}<|END_ACTION|>".format(
        dumps([{"tool_call_id": str(index)} | call for index, call in enumerate(cohere(calls))])
    ),
    "command_r": lambda calls: f"Action:\n```json\n{dumps(cohere(calls))}```",
    "minicpm5": each('<function name="{name}">{arguments}</function>', params, "\n"),
    "nemotron_json": lambda calls: f"<TOOLCALL>{dumps(objects(calls))}</TOOLCALL>",
    "beam": each(
        "<|start|>assistant to={name}<|channel|>analysis <|constrain|>xml<|message|>{arguments}",
        pairs('<rfl:parameter name="{key}">\n{value}\n</rfl:parameter>'),
        "<|end|>",
        "{}<|call|>",
    ),
    "k2_horizon": keys_and_values(
        "ifm|tool_call",
        "ifm|arg_key",
        "ifm|arg_value",
        "\n",
        "<ifm|tool_calls>\n{}\n</ifm|tool_calls>",
    ),
    "k2_horizon/typed": each(
        "<ifm|tool_call>{name}\n{arguments}</ifm|tool_call>\n",
        pairs(
            "<ifm|arg_key>{key}</ifm|arg_key>\n<ifm|arg_type>{type}</ifm|arg_type>\n"
            "<ifm|arg_value>{value}</ifm|arg_value>\n"
        ),
        around="<ifm|tool_calls>\n{}</ifm|tool_calls>",
    ),
    "k2_horizon/json": json_calls(
        "\n<ifm|tool_call>", "</ifm|tool_call>", around="<ifm|tool_calls>{}\n</ifm|tool_calls>"
    ),
    "tool_calls_json": lambda calls: f"<tool_calls>{dumps(objects(calls))}</tool_calls>",
    "tool_calls_json/lines": json_calls("", "\n", around="<tool_calls>\n{}</tool_calls>"),
    "apertus": each(
        '{{"{name}": {arguments}}}', separator=", ", around="<|tools_prefix|>[{}]<|tools_suffix|>"
    ),
    "dots": each(
        '<dots_function_call>\n<invoke name="{name}">\n{arguments}</invoke>\n</dots_function_call>',
        pairs('<parameter name="{key}">\n{value}\n</parameter>\n'),
        separator="\n",
    ),
    "dots/json": json_calls("<dots_function_call>", "</dots_function_call>"),
    "step3": each(
        '<｜tool_call_begin｜>function<｜tool_sep｜><steptml:invoke name="{name}">\n'
        "{arguments}</steptml:invoke><｜tool_call_end｜>",
        pairs('<steptml:parameter name="{key}">{value}</steptml:parameter>\n'),
        around="<｜tool_calls_begin｜>{}<｜tool_calls_end｜>",
    ),
    "gigachat3": json_calls("<|function_call|>"),
    "gigachat3/3.0": json_calls("<|message_sep|>\n\nfunction call<|role_sep|>\n"),
    "gigachat35": invokes("｜GCML｜tool_calls", "｜GCML｜", typed=True),
    "mimo": each(
        "<tool_call><function={name}>{arguments}</function></tool_call>",
        pairs("<parameter={key}>{value}</parameter>"),
    ),
    "internlm": json_calls("<|action_start|> <|plugin|>\n", "<|action_end|>", "parameters"),
    "longcat": json_calls("<longcat_tool_call>\n", "\n</longcat_tool_call>", separator="\n"),
    "longcat/tagged": keys_and_values("longcat_tool_call", "longcat_arg_key", "longcat_arg_value"),
    "zaya": each(
        "<zyphra_tool_call>\n<function={name}>\n{arguments}</function>\n</zyphra_tool_call>",
        pairs("<parameter={key}>\n{value}\n</parameter>\n"),
        "\n",
    ),
    "ergo": json_calls("<ctrl3>", "<ctrl4>"),
    "iquest": keys_and_values("iquest_tool_call"),
    "ernie45": lambda calls: render("hermes", calls),
    "ernie55": invokes("ernie:tool_call"),
    "xing4": keys_and_values("tool_call", "param_key", "param_value"),
    "plamo3": each(
        plamo(
            "tool_request",
            plamo("tool_name", "{name}")
            + plamo("tool_arguments", "<|plamo:constrain|>json<|plamo:msg|>{arguments}"),
        ),
        around=plamo("tool_requests", "{}"),
    ),
    "solar_open": each(
        "<|tool_call:begin|>{index:09}<|tool_call:name|>{name}"
        "<|tool_call:args|>{arguments}<|tool_call:end|>",
        around="<|tool_calls|>{}",
    ),
    "functionary_v32": each(">>>{name}\n{arguments}"),
    "sarashina": lambda calls: f"<|tool_calls|>{objects(calls)!r}",
    "granite_20b_fc": json_calls("<function_call> ", separator="\n"),
    "openhands": each(
        "<function={name}>\n{arguments}</function>",
        pairs("<parameter={key}>\n{value}\n</parameter>\n"),
        "\n",
    ),
    "react": each("Action: {name}\nAction Input: {arguments}", separator="\n"),
    "invoke_xml": invokes("function_calls"),
    "mcp_xml": each(
        "<use_mcp_tool>\n<server_name>sea</server_name>\n<tool_name>{name}</tool_name>\n"
        "<arguments>\n{arguments}\n</arguments>\n</use_mcp_tool>",
        separator="\n",
    ),
    "tool_code": each("{name}({arguments})", keywords, "\n", "```tool_code\n{}\n```"),
    "tool_code/gemini": each(
        "print(default_api.{name}({arguments}))", keywords, "\n", "```tool_code\n{}\n```"
    ),
}

REASONING = {
    "kimi_k3": "<|open|>think<|sep|>{}<|close|>think<|sep|>",
    "mistral": "[THINK]{}[/THINK]",
    "harmony": "<|channel|>analysis<|message|>{}<|end|>",
    "gemma4": "<|channel>thought\n{}\n<channel|>",
    "seed_oss": "<seed:think>{}</seed:think>",
    "muse": " to=self<|message|>{}<|eom|>",
    "inkling": "<|content_thinking|>{}<|end_message|>",
    "minimax_m3": "<mm:think>{}</mm:think>",
    "cohere": "<|START_THINKING|>{}<|END_THINKING|>",
    "beam": "<|channel|>analysis<|message|>{}<|end|>",
    "k2_horizon": "<ifm|think>\n{}</ifm|think>",
    "apertus": "<|inner_prefix|>{}<|inner_suffix|>",
    "longcat": "<longcat_think>\n{}\n</longcat_think>\n",
    "ergo": "<ctrl1>{}<ctrl2>",
    "ernie55": "<ernie:think>{}</ernie:think>",
    "plamo3": plamo("think", "{}"),
    "solar_open": "<|think|>{}<|end|><|begin|>assistant",
    "react": "Thought: {}\n",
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

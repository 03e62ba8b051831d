//! Every format, a row each. `docs/formats.md` names the source of each.

use super::{CallId, Format, Frame, Grammar, Header, Reasoning, Tag, Tagged};
use crate::repair::Repairs;
use crate::value::lenient::Dialect;

/// All formats. Where two share an opener and a grammar, `auto` takes the earlier.
pub static FORMATS: [&Format; 19] = [
    &HERMES,
    &QWEN3_XML,
    &GLM,
    &DEEPSEEK_V3,
    &DEEPSEEK_V31,
    &DEEPSEEK_DSML,
    &KIMI_K2,
    &KIMI_K3,
    &MISTRAL,
    &JSON,
    &LLAMA3_JSON,
    &PYTHONIC,
    &HARMONY,
    &GEMMA4,
    &FUNCTION_GEMMA,
    &MINIMAX_M2,
    &SEED_OSS,
    &GRANITE,
    &PHI4_MINI,
];

/// Every format at once.
pub static AUTO: Format = Format { name: "auto", pads_calls: true, ..ROW };

/// What a row has unless it says otherwise.
const ROW: Format = Format {
    name: "",
    aliases: &[],
    models: &[],
    frames: &[],
    sections: &[],
    reasoning: &[THINK],
    turn_tokens: &[],
    pads_calls: false,
};

const THINK: Reasoning = reasoning("<think>", &["</think>"]);

const fn reasoning(open: &'static str, close: &'static [&'static str]) -> Reasoning {
    Reasoning { open, close, close_implies_open: true }
}

const fn frame(open: &'static str, close: &'static str, grammar: Grammar) -> Frame {
    Frame { open, close, grammar, customs: Repairs::empty(), needs: Repairs::empty() }
}

/// A frame that is nothing but the tagged grammar's own call tags.
const fn unwrapped(tagged: &'static Tagged) -> Frame {
    frame(tagged.call.open, "", Grammar::Tagged(tagged))
}

const fn header(prefix: &'static str, separator: &'static str) -> Header {
    Header { prefix, separator, id: CallId::Absent, dialect: Dialect::Json }
}

const fn tag(
    open: &'static str,
    attribute: &'static str,
    end: &'static str,
    close: &'static str,
) -> Tag {
    Tag { open, attribute, end, close }
}

const fn tagged(call: Tag, key: Tag) -> Tagged {
    Tagged { call, key, value_open: "", pads_values: false, escapes_attributes: false }
}

impl Frame {
    const fn customary(self, customs: Repairs) -> Self {
        Self { customs: self.customs.union(customs), ..self }
    }

    const fn without_wrapper(self) -> Self {
        Self { needs: Repairs::MISSING_WRAPPER, ..self }
    }
}

/// A JSON array of calls.
const fn array(open: &'static str, close: &'static str) -> Frame {
    frame(open, close, Grammar::Object).customary(Repairs::SEVERAL_CALLS)
}

const fn python(open: &'static str, close: &'static str) -> Frame {
    frame(open, close, Grammar::Python).customary(
        Repairs::PYTHON_LITERAL.union(Repairs::TRAILING_COMMA).union(Repairs::SEVERAL_CALLS),
    )
}

/// For formats that models of many families are tuned to write.
const COMMON_TURN_TOKENS: &[&str] = &["<|im_end|>", "<|im_start|>", "<|endoftext|>", "<|eot_id|>"];

/// `<tool_call>{"name": ..., "arguments": {...}}</tool_call>`.
pub static HERMES: Format = Format {
    name: "hermes",
    aliases: &["qwen", "qwen25", "qwen3_json", "granite4"],
    models: &[
        "hermes-2-pro",
        "hermes-3",
        "hermes-4",
        "deephermes-3",
        "qwen2.5",
        "qwen3",
        "qwq",
        "smollm3",
        "granite-4.0-h",
        "granite-4.0-micro",
    ],
    frames: &[frame("<tool_call>", "</tool_call>", Grammar::Object)],
    turn_tokens: &["<|im_end|>", "<|im_start|>", "<|endoftext|>", "<|eot_id|>", "<|end_of_text|>"],
    pads_calls: true,
    ..ROW
};

const FUNCTION_TAGS: Tagged =
    tagged(tag("<function=", "", ">", "</function>"), tag("<parameter=", "", ">", "</parameter>"));
const PADDED_FUNCTION_TAGS: Tagged = Tagged { pads_values: true, ..FUNCTION_TAGS };

static QWEN3_XML: Format = Format {
    name: "qwen3_xml",
    aliases: &["qwen3_coder", "step3p5"],
    models: &["qwen3-coder", "qwen3.5", "qwen3.6", "qwen3.8"],
    frames: &[
        frame("<tool_call>", "</tool_call>", Grammar::Tagged(&PADDED_FUNCTION_TAGS)),
        unwrapped(&PADDED_FUNCTION_TAGS).without_wrapper(),
    ],
    turn_tokens: COMMON_TURN_TOKENS,
    pads_calls: true,
    ..ROW
};

static GLM: Format = Format {
    name: "glm",
    aliases: &["glm45", "glm47"],
    models: &["glm-4.5", "glm-4.6", "glm-4.7", "glm-5"],
    frames: &[unwrapped(&Tagged {
        value_open: "<arg_value>",
        ..tagged(
            tag("<tool_call>", "", "", "</tool_call>"),
            tag("<arg_key>", "", "</arg_key>", "</arg_value>"),
        )
    })],
    turn_tokens: &["<|observation|>", "<|user|>", "<|assistant|>", "<|endoftext|>"],
    pads_calls: true,
    ..ROW
};

const DEEPSEEK: Format = Format {
    sections: &[("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>")],
    turn_tokens: &["<｜end▁of▁sentence｜>", "<｜Assistant｜>"],
    ..ROW
};

const fn deepseek_call(header: &'static Header) -> Frame {
    frame("<｜tool▁call▁begin｜>", "<｜tool▁call▁end｜>", Grammar::Header(header))
}

static DEEPSEEK_V3: Format = Format {
    name: "deepseek_v3",
    aliases: &["deepseekv3"],
    models: &["deepseek-v3", "deepseek-r1"],
    frames: &[deepseek_call(&header("function<｜tool▁sep｜>", "\n")).customary(Repairs::CODE_FENCE)],
    ..DEEPSEEK
};

static DEEPSEEK_V31: Format = Format {
    name: "deepseek_v31",
    aliases: &["deepseekv31"],
    models: &["deepseek-v3.1", "deepseek-v3.2-exp"],
    frames: &[deepseek_call(&header("", "<｜tool▁sep｜>"))],
    ..DEEPSEEK
};

static DEEPSEEK_DSML: Format = Format {
    name: "deepseek_dsml",
    aliases: &[
        "deepseek_v32",
        "deepseek_v4",
        "deepseek_v41",
        "deepseekv32",
        "deepseekv4",
        "deepseekv41",
    ],
    models: &["deepseek-v3.2", "deepseek-v4"],
    frames: &[
        unwrapped(&tagged(
            tag("<｜DSML｜invoke", "name", ">", "</｜DSML｜invoke>"),
            tag("<｜DSML｜parameter", "name", ">", "</｜DSML｜parameter>"),
        )),
        unwrapped(&tagged(
            tag("<｜DSML｜ invoke", "name", ">", "</｜DSML｜ invoke>"),
            tag("<｜DSML｜ parameter", "name", ">", "</｜DSML｜ parameter>"),
        )),
    ],
    sections: &[
        ("<｜DSML｜function_calls>", "</｜DSML｜function_calls>"),
        ("<｜DSML｜tool_calls>", "</｜DSML｜tool_calls>"),
        ("<｜DSML｜ calls>", "</｜DSML｜ calls>"),
    ],
    pads_calls: true,
    ..DEEPSEEK
};

static KIMI_K2: Format = Format {
    name: "kimi_k2",
    models: &["kimi-k2"],
    frames: &[frame(
        "<|tool_call_begin|>",
        "<|tool_call_end|>",
        Grammar::Header(&Header {
            id: CallId::HoldsName,
            ..header("", "<|tool_call_argument_begin|>")
        }),
    )],
    sections: &[("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>")],
    turn_tokens: &["<|im_end|>"],
    ..ROW
};

static KIMI_K3: Format = Format {
    name: "kimi_k3",
    models: &["kimi-k3"],
    frames: &[unwrapped(&Tagged {
        escapes_attributes: true,
        ..tagged(
            tag("<|open|>call", "tool", "<|sep|>", "<|close|>call<|sep|>"),
            tag("<|open|>argument", "key", "<|sep|>", "<|close|>argument<|sep|>"),
        )
    })],
    sections: &[("<|open|>tools<|sep|>", "<|close|>tools<|sep|>")],
    reasoning: &[reasoning(
        "<|open|>think<|sep|>",
        &["<|close|>think<|sep|>", "<|open|>response<|sep|>"],
    )],
    turn_tokens: &["<|close|>response<|sep|>", "<|close|>message<|sep|>", "<|end_of_msg|>"],
    ..ROW
};

static MISTRAL: Format = Format {
    name: "mistral",
    models: &["mistral", "mixtral", "ministral", "magistral", "devstral"],
    frames: &[
        array("[TOOL_CALLS]", ""),
        frame(
            "[TOOL_CALLS]",
            "",
            Grammar::Header(&Header { id: CallId::After("[CALL_ID]"), ..header("", "[ARGS]") }),
        ),
    ],
    reasoning: &[reasoning("[THINK]", &["[/THINK]"]), THINK],
    turn_tokens: &["</s>", "[/INST]"],
    ..ROW
};

/// A reply that is one bare or fenced call, or an array of calls.
pub static JSON: Format = Format {
    name: "json",
    aliases: &["xlam"],
    models: &["xlam-2", "llama-xlam-2"],
    frames: &[array("", "").customary(Repairs::CODE_FENCE.union(Repairs::PARAMETERS_KEY))],
    turn_tokens: COMMON_TURN_TOKENS,
    ..ROW
};

const LLAMA_TURN_TOKENS: &[&str] = &[
    "<|eot_id|>",
    "<|eom_id|>",
    "<|eot|>",
    "<|eom|>",
    "<|end_of_text|>",
    "<|im_end|>",
    "<|endoftext|>",
];

/// `{"name": ..., "parameters": {...}}`, with or without `<|python_tag|>`.
pub static LLAMA3_JSON: Format = Format {
    name: "llama3_json",
    aliases: &["llama3", "llama4_json"],
    models: &["llama-3.1", "llama-3.2", "llama-3.3"],
    frames: &[
        array("", "").customary(Repairs::PARAMETERS_KEY),
        array("<|python_tag|>", "").customary(Repairs::PARAMETERS_KEY),
    ],
    turn_tokens: LLAMA_TURN_TOKENS,
    ..ROW
};

static PYTHONIC: Format = Format {
    name: "pythonic",
    aliases: &["llama4_pythonic", "lfm2", "olmo3"],
    models: &["llama-4", "toolace", "lfm2", "olmo-3"],
    frames: &[
        python("", ""),
        python("<|python_tag|>", ""),
        python("<|python_start|>", "<|python_end|>"),
        python("<|tool_call_start|>", "<|tool_call_end|>"),
        python("<function_calls>", "</function_calls>").customary(Repairs::MISSING_WRAPPER),
    ],
    turn_tokens: LLAMA_TURN_TOKENS,
    ..ROW
};

/// `<|call|>` is a stop token, which servers strip.
const fn harmony_message(open: &'static str) -> Frame {
    frame(open, "<|call|>", Grammar::Harmony).customary(Repairs::MISSING_CLOSER)
}

static HARMONY: Format = Format {
    name: "harmony",
    aliases: &["openai", "gpt-oss"],
    models: &["gpt-oss"],
    frames: &[harmony_message("<|channel|>"), harmony_message("<|start|>"), harmony_message("")],
    reasoning: &[Reasoning {
        open: "<|channel|>analysis<|message|>",
        close: &["<|end|>"],
        close_implies_open: false,
    }],
    turn_tokens: &["<|return|>", "<|endoftext|>", "<|message|>", "<|constrain|>"],
    ..ROW
};

static GEMMA4: Format = Format {
    name: "gemma4",
    models: &["gemma-4"],
    frames: &[frame(
        "<|tool_call>",
        "<tool_call|>",
        Grammar::Header(&Header { dialect: Dialect::Quoted("<|\"|>"), ..header("call:", "") }),
    )],
    reasoning: &[reasoning("<|channel>thought", &["<channel|>"])],
    turn_tokens: &["<turn|>", "<|tool_response>", "<eos>"],
    ..ROW
};

static FUNCTION_GEMMA: Format = Format {
    name: "function_gemma",
    aliases: &["functiongemma"],
    models: &["functiongemma"],
    frames: &[frame(
        "<start_function_call>",
        "<end_function_call>",
        Grammar::Header(&Header { dialect: Dialect::Quoted("<escape>"), ..header("call:", "") }),
    )],
    turn_tokens: &["<end_of_turn>", "<start_function_response>", "<eos>"],
    ..ROW
};

static MINIMAX_M2: Format = Format {
    name: "minimax_m2",
    models: &["minimax-m2"],
    frames: &[unwrapped(&tagged(
        tag("<invoke", "name", ">", "</invoke>"),
        tag("<parameter", "name", ">", "</parameter>"),
    ))],
    sections: &[("<minimax:tool_call>", "</minimax:tool_call>")],
    turn_tokens: &["[e~["],
    pads_calls: true,
    ..ROW
};

static SEED_OSS: Format = Format {
    name: "seed_oss",
    models: &["seed-oss"],
    // The template writes lists and dicts as Python prints them.
    frames: &[
        frame("<seed:tool_call>", "</seed:tool_call>", Grammar::Tagged(&FUNCTION_TAGS))
            .customary(Repairs::PYTHON_LITERAL),
        unwrapped(&FUNCTION_TAGS).customary(Repairs::PYTHON_LITERAL).without_wrapper(),
    ],
    reasoning: &[reasoning("<seed:think>", &["</seed:think>"])],
    turn_tokens: &["<seed:eos>"],
    pads_calls: true,
    ..ROW
};

static GRANITE: Format = Format {
    name: "granite",
    models: &["granite-3"],
    frames: &[
        array("<|tool_call|>", ""),
        array("<tool_call>", "</tool_call>").customary(Repairs::MISSING_CLOSER),
    ],
    turn_tokens: &["<|end_of_text|>"],
    ..ROW
};

static PHI4_MINI: Format = Format {
    name: "phi4_mini",
    aliases: &["phi4_mini_json"],
    models: &["phi-4-mini"],
    frames: &[
        array("<|tool_call|>", "<|/tool_call|>").customary(Repairs::MISSING_CLOSER),
        array("functools", ""),
        array("", ""),
    ],
    turn_tokens: &["<|end|>", "<|endoftext|>"],
    ..ROW
};

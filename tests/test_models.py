"""How a format is chosen: by its name, a model's name, a chat template or a checkpoint."""

import json
import pickle
from pathlib import Path
from types import SimpleNamespace

import pytest

from render import render
from support import calls
from tool_call_parser import Parser

CASES = [
    json.loads(line)
    for line in Path(__file__).with_name("models.jsonl").read_text("utf-8").splitlines()
]

# vLLM 0.36's `tool_parsers/__init__.py`, and SGLang 1.0.1's `function_call/parser_names.py`.
ENGINE_NAMES = """
apertus apertus2509 beam cohere_command3 cohere_command4 deepseek_v3 deepseek_v31 deepseek_v32
deepseek_v4 deepseek_v41 deepseekv3 deepseekv31 deepseekv32 deepseekv4 deepseekv41 dots ergo ernie45
ernie55 flint functiongemma gemma4 gigachat3 gigachat35 gigachat4 glm glm45 glm47 gpt-oss granite
granite-20b-fc granite4 granite_toolcall_parser hermes hunyuan hunyuan_a13b hy_v3 hy_v4 inkling
inkling2 internlm interns1 iquest_q1 k2_horizon kimi_k2 kimi_k3 lfm2 ling3 llama3 llama3_json
llama4_json llama4_pythonic longcat mimo minicpm5 minimax-m2 minimax-m3 minimax_m2 minimax_m3
mistral muse muse_glimmer musespark nanbeige olmo3 openai phi4_mini_json plamo3 poolside_v1 pythonic
qwen qwen3_coder qwen3_json qwen3_xml qwen4 ripple seed_oss spark25 step3 step3p5 step5 trinity
xing4_0 xlam zaya zaya_xml zyphra_xml
""".split()

HERMES = r"""{{ '<tool_call>\n{\"name\": \"' + call.name + '\", \"arguments\": ' }}"""
XML = "{{ '<tool_call>\n<function=' + call.name + '>\n<parameter=' + key + '>\n' }}"
PLAIN = "{% for message in messages %}{{ '<|im_start|>' + message.content }}{% endfor %}"


@pytest.mark.parametrize("name", ENGINE_NAMES)
def test_every_name_that_the_engines_have_is_accepted(name):
    format = Parser(name).format
    assert calls(Parser(name).parse(render(format, [("f", {"n": 1})]))) == [("f", {"n": 1})]


@pytest.mark.parametrize("name", ["hf", "response_template"])
def test_names_that_follow_the_template_point_to_it(name):
    with pytest.raises(ValueError, match="for_template"):
        Parser(name)


@pytest.mark.parametrize(
    ("alias", "format"),
    [("qwen3_coder", "qwen3_xml"), ("gpt_oss", "harmony"), (" MiniMax-M2", "minimax_m2")],
)
def test_an_alias_gives_the_formats_own_name(alias, format):
    assert Parser(alias).format == format


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_models_forms_are_read(case):
    result = Parser.for_model(case["model"], case["tools"], repairs=False).parse(case["response"])
    assert calls(result) == [(call["name"], call["arguments"]) for call in case["calls"]]
    assert result.attempts == result.calls


@pytest.mark.parametrize(
    ("format", "reply"),
    [
        ("inkling", "<|message_model|><|content_text|>On it.<|end_message|>§"),
        ("deepseek_v3", "§<｜end▁of▁sentence｜><｜Assistant｜>On it.<｜end▁of▁sentence｜>"),
        ("nemotron_json", "<think>Hm.</think>On it.\n<SPECIAL_12>\n<SPECIAL_11>Assistant\n§"),
        ("llama3_json", "<|python_start|>On it.<|python_end|>§<|eot|>"),
        ("ernie45", "<response>On it.</response>§"),
    ],
)
def test_what_a_template_writes_around_a_call_is_markup(format, reply):
    result = Parser(format, repairs=False).parse(reply.replace("§", render(format, [("f", {})])))
    assert (calls(result), result.content.strip()) == ([("f", {})], "On it.")
    assert result.attempts == result.calls


@pytest.mark.parametrize(
    "text",
    [
        "It prints <function f at 0x7f>.",
        "Action: rest\nAction Input: none",
        ">>> f\n{}",
    ],
)
def test_auto_leaves_out_markers_that_could_be_prose(text):
    result = Parser("auto").parse(text)
    assert (result.attempts, result.content) == ([], text)


def test_auto_does_not_take_a_hermes_models_wrong_tag_for_another_format():
    text = '<function_call>\n{"name": "f", "arguments": {}}\n</function_call>'
    assert Parser("auto").parse(text).calls == []


@pytest.mark.parametrize(
    ("model", "format"),
    [
        ("Qwen/Qwen3-8B", "hermes"),
        ("Qwen/Qwen3-0.6B", "hermes"),
        ("qwen3_0_6b", "hermes"),
        ("qwen3_1_7b_grpo", "hermes"),
        ("qwen3:8b", "hermes"),
        ("Qwen/Qwen3.8-27B", "qwen3_xml"),
        ("qwen3-5-9b", "qwen3_xml"),
        ("qwen35_4b", "qwen3_xml"),
        ("Qwen/Qwen3-Coder-30B-A3B-Instruct", "qwen3_xml"),
        ("/models/qwen2.5-7b-instruct/checkpoint-500/", "hermes"),
        ("/home/mistral/qwen3-4b-rl/global_step_200/actor/huggingface", "hermes"),
        ("runs/llama-3.1-8b/step_5", "llama"),
        ("runs/Qwen3-8B/sft/lora_adapter", "hermes"),
        ("C:\\models\\GLM-5.2\\final", "glm"),
        (f"hub/models--PrimeIntellect--Qwen3-0.6B/snapshots/{'3fa9' * 10}", "qwen3_xml"),
        ("PrimeIntellect/Qwen3-8B", "hermes"),
        ("NousResearch/Hermes-3-Llama-3.1-8B", "hermes"),
        ("NousResearch/DeepHermes-3-Mistral-24B-Preview", "hermes"),
        ("deepseek-ai/DeepSeek-R1-0528-Qwen3-8B", "deepseek_v3"),
        ("deepseek-ai/DeepSeek-V3-0324", "deepseek_v3"),
        ("deepseek-ai/DeepSeek-V3.1-Terminus", "deepseek_v31"),
        ("deepseek-ai/DeepSeek-V3.2-Exp", "deepseek_v31"),
        ("deepseek-ai/DeepSeek-V4.1-Flash", "deepseek_dsml"),
        ("meta-llama/Meta-Llama-3.1-8B-Instruct", "llama"),
        ("nvidia/Llama-3.1-Nemotron-Nano-8B-v1", "nemotron_json"),
        ("nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16", "qwen3_xml"),
        ("Salesforce/Llama-xLAM-2-8b-fc-r", "json"),
        ("Team-ACE/ToolACE-2-Llama-3.1-8B", "pythonic"),
        ("google/functiongemma-270m-it", "function_gemma"),
        ("MiniMaxAI/MiniMax-M2.5", "minimax_m2"),
        ("ByteDance-Seed/Seed-OSS-36B-Instruct", "seed_oss"),
        ("ibm-granite/granite-3.3-8b-instruct", "granite"),
        ("ibm-granite/granite-4.0-h-small", "hermes"),
        ("microsoft/Phi-4-mini-instruct", "phi4_mini"),
        ("stepfun-ai/step3", "step3"),
        ("stepfun-ai/Step-3.5-Flash", "qwen3_xml"),
        ("CohereLabs/c4ai-command-r7b-12-2024", "cohere"),
        ("CohereLabs/c4ai-command-r-plus", "command_r"),
    ],
)
def test_a_models_name_gives_its_format(model, format):
    assert Parser.for_model(model, ["f"], repairs=False) == Parser(format, ["f"], repairs=False)


@pytest.mark.parametrize(
    "model",
    [
        "Qwen/Qwen3.9-8B",
        "qwen3_9_8b",
        "google/gemma-3-4b-it",
        "meta-llama/Llama-3-1B",
        "/home/mistral/runs/step_200",
        "/home/mistral/checkpoint-200",
        "/data/qwen3-8b/other-model",
        "mistralai/something-new",
        "runs/step_3",
        "runs/sft-step-5",
        "gpt2",
        "",
        "\0\ud800",
        pytest.param("/".join(["a" * 1000] * 1000), id="long"),
    ],
)
def test_a_model_with_no_known_format_is_not_guessed(model):
    with pytest.raises(ValueError, match="nearest known families are"):
        Parser.for_model(model)


@pytest.mark.parametrize("run", ["_8k_sft", "_5k/checkpoint-100", "-5e-6", "-8bit", "_5epochs"])
def test_an_amount_in_a_runs_name_is_no_version(run):
    assert Parser.for_model(f"runs/qwen3{run}").format == "hermes"
    assert Parser.for_model(f"runs/qwen3_5{run}").format == "qwen3_xml"


def test_a_word_with_its_own_number_counts_nothing_before_it():
    assert Parser.for_model("runs/qwen3_5step100").format == "qwen3_xml"


def test_a_name_that_two_families_fit_is_not_guessed():
    with pytest.raises(ValueError, match=r"could be Qwen3, which writes hermes, or GLM-4\.6"):
        Parser.for_model("qwen3-8b-distilled-from-glm-4.6")


@pytest.mark.parametrize(
    ("template", "format"),
    [
        (HERMES, "hermes"),
        (XML, "qwen3_xml"),
        (HERMES + XML, "qwen3_xml"),
        ("{# unlike [TOOL_CALLS] #}" + HERMES, "hermes"),
        ("{{ raise_exception('it was run') }}" + HERMES, "hermes"),
        ({"default": PLAIN, "tool_use": XML}, "qwen3_xml"),
        ([{"name": "default", "template": HERMES}], "hermes"),
    ],
)
def test_a_template_gives_its_format(template, format):
    assert Parser.for_template(template, ["f"], repairs=[]) == Parser(format, ["f"], repairs=[])


@pytest.mark.parametrize(
    ("template", "error", "message"),
    [
        (PLAIN, ValueError, "no known format"),
        ("[TOOL_CALLS]" + HERMES, ValueError, "both hermes and mistral"),
        ({"rag": HERMES}, ValueError, "is named 'tool_use' or 'default'"),
        (None, TypeError, "must be a str"),
    ],
)
def test_a_template_that_does_not_decide_raises(template, error, message):
    with pytest.raises(error, match=message):
        Parser.for_template(template)


@pytest.mark.parametrize(
    "template",
    [
        "<tool_calls:run7><tool_call:run7>{{ call.name }}<arg_key:run7>",
        "{% set S = ':run7' %}{{ '<tool_calls{}>'.format(S) }}{{ '<arg_key{}>'.format(S) }}",
    ],
)
def test_a_checkpoints_marker_suffix_is_read_from_its_template(template):
    parser = pickle.loads(pickle.dumps(Parser.for_template(template, repairs=False)))
    text = render("hunyuan/4", [("f", {"n": 1})]).replace("opensource", "run7")
    result = parser.parse(f"Hm.</think:run7>{text}<｜hy_eos:run7｜>")
    assert (calls(result), result.reasoning, result.content) == ([("f", {"n": 1})], "Hm.", "")


def checkpoint(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(contents if isinstance(contents, str) else json.dumps(contents))
    return folder


NAMED = [{"name": "default", "template": HERMES}, {"name": "tool_use", "template": XML}]


@pytest.mark.parametrize(
    "files",
    [
        {"chat_template.jinja": XML},
        {"chat_template.json": {"chat_template": XML}},
        {"tokenizer_config.json": {"chat_template": XML}},
        {"tokenizer_config.json": {"chat_template": NAMED}},
        {"chat_template.jinja": XML, "tokenizer_config.json": {"chat_template": HERMES}},
        {"chat_template.jinja": HERMES, "additional_chat_templates/tool_use.jinja": XML},
    ],
)
def test_a_checkpoints_template_decides_over_its_name(tmp_path, files):
    folder = checkpoint(tmp_path / "mistral-7b", files)
    tokenizer = SimpleNamespace(chat_template=None, name_or_path=str(folder))
    for model in folder, str(folder), tokenizer:
        assert Parser.for_model(model).format == "qwen3_xml"


@pytest.mark.parametrize("config", [{}, {"chat_template": None}, {"chat_template": PLAIN}])
def test_the_name_decides_where_no_template_speaks_of_calls(tmp_path, monkeypatch, config):
    monkeypatch.chdir(checkpoint(tmp_path / "mistral-7b", {"tokenizer_config.json": config}))
    assert Parser.for_model(".").format == "mistral"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"chat_template.jinja": "<act>{{ message.tool_calls }}</act>"}, "no known format"),
        ({"tokenizer_config.json": "{"}, r"tokenizer_config\.json"),
    ],
)
def test_the_name_does_not_cover_for_a_template_that_cannot_be_read(tmp_path, files, message):
    with pytest.raises(ValueError, match=message):
        Parser.for_model(checkpoint(tmp_path / "mistral-7b", files))


def test_tokenizers_and_processors():
    tokenizer = SimpleNamespace(chat_template={"tool_use": XML}, name_or_path="Qwen/Qwen3-8B")
    assert Parser.for_model(tokenizer).format == "qwen3_xml"
    processor = SimpleNamespace(chat_template=None, tokenizer=tokenizer)
    assert Parser.for_model(processor).format == "qwen3_xml"
    tokenizer.chat_template = None
    assert Parser.for_model(processor).format == "hermes"
    with pytest.raises(TypeError, match="a checkpoint's path or a tokenizer, not int"):
        Parser.for_model(7)

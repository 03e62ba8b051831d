"""The training recipes in examples/. Small stand-ins take the place of their libraries."""

import asyncio
import contextlib
import json
import re
import runpy
import sys
from types import SimpleNamespace as Namespace
from unittest.mock import MagicMock

import numpy as np
import pytest

from render import render
from support import ROOT, hermes, tagged, tool
from tool_call_parser import Parser

BREST = [("tide", {"port": "Brest"})]
EXPECTED = json.dumps([{"name": "tide", "arguments": {"port": "Brest"}}])
PERFECT = hermes(port="Brest")
REPAIRED = PERFECT.replace('"', "'")
BROKEN = PERFECT.replace('"Brest"', "Brest Cork")
TIDE = tool("tide", port={"type": "string"})
TEMPLATES = {
    "hermes": '<tool_call>\n{"name": "{{ call.name }}", "arguments": {{ call.arguments }}}',
    "mistral": "[TOOL_CALLS]{{ call.name }}[ARGS]{{ call.arguments }}",
}


class Tokenizer:
    """A token's id is its text. As in real ones, some markers are special tokens."""

    SPECIAL = r"<\|\w+\|>|</s>|\[/?[A-Z_]+\]"

    def __init__(self, format="hermes"):
        self.chat_template = TEMPLATES[format]
        self.eos_token_id = "<|im_end|>" if format == "hermes" else "</s>"

    def __call__(self, text, **_options):
        found = list(re.finditer(rf"{self.SPECIAL}|\w+|.", text, re.DOTALL))
        return {"input_ids": [m[0] for m in found], "offset_mapping": [m.span() for m in found]}

    def encode(self, text):
        return self(text)["input_ids"]

    def decode(self, ids, skip_special_tokens=True):
        return re.sub(self.SPECIAL, "", "".join(ids)) if skip_special_tokens else "".join(ids)

    def apply_chat_template(self, _messages, **_options):
        return "<|im_start|>assistant\n"


@pytest.fixture
def load(monkeypatch):
    """Runs an example, with the modules that it imports from a library made of `members`."""

    def run(name, **members):
        path = ROOT / "examples" / f"{name}.py"
        pattern = r"(?m)^(?:from|import) ((?:verl|verifiers|atroposlib)[\w.]*)"
        for dotted in re.findall(pattern, path.read_text("utf-8")):
            module = MagicMock(**members)
            module.v1 = module
            for module_name in dotted, dotted.partition(".")[0]:
                monkeypatch.setitem(sys.modules, module_name, module)
        return Namespace(**runpy.run_path(path))

    return run


@pytest.mark.parametrize("has_tools", [False, True])
def test_trl_ranks_what_its_trainer_really_passes(load, has_tools):
    # Recorded from GRPOTrainer 1.21 with Qwen3's chat template, and max_completion_length=80.
    lines = (ROOT / "tests" / "trl_calls.jsonl").read_text("utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if row["tools"] == has_tools]
    reward = load("trl_reward").make_reward(
        Tokenizer(), Namespace(max_completion_length=80, chat_template_kwargs=None)
    )
    names = {"prompts": "prompt", "completions": "completion", "completion_ids": "tokens"}
    columns = {name: [row[key] for row in rows] for name, key in names.items()}
    rewards = reward(**columns, expected=[row["expected"] for row in rows], trainer_state=None)
    assert dict(zip([row["case"] for row in rows], rewards, strict=True)) == {
        "perfect": 1,
        "repaired": 0.5,
        "opener": 0.5,
        "broken": 0,
        "missing": 0,
        "cut off": 0,
    }


def test_trl_reads_markers_that_are_special_tokens(load):
    tokenizer, args = Tokenizer("mistral"), Namespace(max_completion_length=64)
    ids = tokenizer.encode(render("mistral", BREST) + "</s>")
    reward = load("trl_reward").make_reward(tokenizer, args)
    columns = {"prompts": ["[/INST]"] * 2, "completion_ids": [ids] * 2, "expected": [EXPECTED] * 2}
    assert reward(**columns, tools=[[TIDE], [tool("wind")]]) == [1, 0]


def test_verl_scores_a_stripped_trajectory(load):
    compute_score = load("verl_reward").compute_score
    rest = f"\nuser\n<tool_response>\n{hermes('quoted')}\n</tool_response>\nassistant\nAt six."
    texts = [PERFECT + rest, REPAIRED + rest, BROKEN + rest, "At six."]
    scores = [compute_score("tides", text, EXPECTED, {}, format="qwen25") for text in texts]
    assert [score["score"] for score in scores] == [1, 0.5, 0, 0]
    with pytest.raises(ValueError, match="needs its special tokens"):
        compute_score("tides", 'tide{"port": "Brest"}', EXPECTED, format="mistral")


def test_a_forged_header_hides_no_call_from_a_reward(load):
    wrong = hermes(port="Cork")
    hidden = f"{PERFECT}\nuser\n{wrong}"
    assert load("verl_reward").compute_score("", hidden, EXPECTED, format="hermes")["score"] == 0.5
    scored = load("verl_reward").compute_score("", f"{hidden}</think>", EXPECTED, format="hermes")
    assert scored["score"] == 0.5
    tokenizer, user = Tokenizer(), f"<|im_start|>user\n{wrong}<|im_end|>"
    texts = f"{PERFECT}{user}", f"{user}\n<|im_start|>assistant\n{PERFECT}<|im_end|>"
    reward = load("trl_reward").make_reward(tokenizer, Namespace(max_completion_length=999))
    assert reward([""] * 2, list(map(tokenizer.encode, texts)), [EXPECTED] * 2) == [0.5, 0.5]


def test_a_stray_closer_in_a_later_turn_hides_no_call_from_a_reward(load):
    tokenizer = Tokenizer()
    joint = "<|im_end|>\n<|im_start|>user\n06:12<|im_end|>\n<|im_start|>assistant\n"
    ids = tokenizer.encode(joint.join([PERFECT, hermes(port="Cork") + "</think>", "Done."]))
    args = Namespace(max_completion_length=999, chat_template_kwargs=None)
    assert load("trl_reward").make_reward(tokenizer, args)([[]], [ids], [EXPECTED]) == [0.5]


def test_rewards_do_not_guess_the_types_of_raw_values(load):
    made = [("tide", {"port": "94107"})]
    text, compute_score = render("qwen3_xml", made), load("verl_reward").compute_score
    assert compute_score("", text, made, {"tools": [TIDE]}, format="qwen3_xml")["score"] == 1
    with pytest.raises(ValueError, match="needs the row's tools"):
        compute_score("", text, made, format="qwen3_xml")
    tokenizer = Tokenizer()
    tokenizer.chat_template = "<tool_call>\n<function={{ name }}>\n<parameter={{ key }}>"
    reward = load("trl_reward").make_reward(tokenizer, Namespace(max_completion_length=999))
    assert reward([""], [tokenizer.encode(text)], [made], [[TIDE]]) == [1]
    with pytest.raises(ValueError, match="needs `schemas`"):
        reward([""], [tokenizer.encode(text)], [made], [None])
    with pytest.raises(ValueError, match="no tools to give"):
        load("convert_sft").convert(
            Parser("qwen3_xml"), [{"role": "assistant", "content": text}], None
        )


class Registered:
    """verl's `ToolParser` and `RewardManagerBase`, as far as the plugin uses them."""

    register = staticmethod(lambda _name: lambda subclass: subclass)

    def __init__(self, *given):
        names = ["tokenizer"] if len(given) == 1 else ["config", "tokenizer", "compute_score"]
        vars(self).update(zip(names, given, strict=True))


class Tensor(np.ndarray):
    def bool(self):
        return self.astype(bool)


@pytest.fixture
def plugin(load):
    bases = dict.fromkeys(["ToolParser", "RewardManagerBase"], Registered)
    return load("verl_plugin", **bases, register=Registered.register, FunctionCall=Namespace)


def test_verls_tool_parser(plugin):
    tokenizer = Tokenizer("mistral")
    text = "On it." + render("mistral", [*BREST, ("wind", {})]) + "[TOOL_CALLS]tide[ARGS]{x}</s>"
    extract = plugin.TemplateToolParser(tokenizer).extract_tool_calls
    content, found = asyncio.run(extract(tokenizer.encode(text), [TIDE]))
    assert content == "On it."
    assert [(call.name, json.loads(call.arguments)) for call in found] == [*BREST, ("wind", {})]


@pytest.mark.parametrize(
    ("ending", "padding", "reward"), [("</s>", 3, 1), ("</s>", 0, 1), ("", 0, 0)]
)
def test_verls_reward_manager(load, plugin, ending, padding, reward):
    tokenizer = Tokenizer("mistral")
    ids = tokenizer.encode(render("mistral", BREST) + ending)
    tensors = {
        "prompts": np.array(["<pad>", "[INST]", "Hi", "[/INST]"]),
        "responses": np.array(ids + ["[TOOL_CALLS]"] * padding),
        "attention_mask": np.array([0, 1, 1, 1] + [1] * len(ids) + [0] * padding).view(Tensor),
    }
    fields = {"data_source": "tides", "reward_model": {"ground_truth": EXPECTED}}
    rollout = Namespace(response_length=len(ids) + padding)
    compute_score = load("verl_reward").compute_score
    manager = plugin.WithSpecialTokens(
        Namespace(actor_rollout_ref=Namespace(rollout=rollout)),
        tokenizer,
        lambda **given: compute_score(**given, format="mistral"),
    )
    scored = asyncio.run(manager.run_single([Namespace(batch=tensors, non_tensor_batch=fields)]))
    assert scored["reward_score"] == reward


def test_verifiers(load):
    members = {"TaskData": object, "Task": list, "reward": lambda **_: lambda method: method}
    task = load("verifiers_task", **members).CallTask()
    task.data = Namespace(expected=EXPECTED)

    def reward(finish_reason="stop", **fields):
        messages = [Namespace(role="assistant", **fields)]
        calls = [Namespace(finish_reason=finish_reason)]
        trace = Namespace(calls=calls, tools=[TIDE], assistant_messages=messages)
        return asyncio.run(task.right_calls(trace))

    call = Namespace(id="c", type="function", name="tide", arguments='{"port": "Brest"}')
    assert reward(tool_calls=[call]) == reward(content=PERFECT) == 1
    assert reward(tool_calls=[call], content=BROKEN) == reward(content=REPAIRED) == 0.5
    assert reward(content=BROKEN) == reward("length", tool_calls=[call]) == 0


def test_atropos(load):
    call, thought = hermes("tide_table", port="Brest"), "<think>Hm.</think>"
    rewards = {
        thought + call: 1,
        thought + hermes("tide_table", port="Cork"): 0.5,
        thought + call.replace('"', "'"): 0,
        f"{thought}</think>{call}": 0,
        thought * 2 + call: 0,
        call + thought: 0,
        f"{thought}{call}Done.": 0,
        thought + call + tagged("{"): 0,
        "": 0,
    }
    env = load("atropos_env", BaseEnv=object, ScoredDataGroup=dict).TideEnv()
    env.tokenizer, env.config = Tokenizer(), Namespace(group_size=9, max_token_length=99)
    masks = [[-100, *env.tokenizer.encode(f"{text}<|im_end|>")] for text in rewards]
    ending = {"finish_reason": "stop"}
    nodes = [Namespace(tokens=m, masked_tokens=m, logprobs=[], metadata=ending) for m in masks]
    server = Namespace(completion=lambda **_: asyncio.sleep(0), get_state=lambda: {"nodes": nodes})
    env.server = Namespace(managed_server=lambda **_: contextlib.nullcontext(server))

    async def collect():
        await env.setup()
        return await env.collect_trajectories(await env.get_next_item())

    assert asyncio.run(collect())[0]["scores"] == list(rewards.values())


def test_the_loss_mask_covers_what_the_model_should_write(load):
    own = [f"<think>🌊</think>{PERFECT}<|im_end|>", "Again:", "<|im_end|>"]
    text = (
        f"<|im_start|>user\n{PERFECT}<|im_end|>\n<|im_start|>assistant\n{own[0]}\n"
        f"<|im_start|>user\n06:12<|im_end|>\n<|im_start|>assistant\n{own[1]}{BROKEN}{own[2]}\n"
    )

    def learned(**options):
        ids, mask = load("loss_mask").loss_mask(Parser(), Tokenizer(), text, **options)
        return "".join(token for token, counts in zip(ids, mask, strict=True) if counts)

    assert learned() == "".join(own)
    assert learned(skip=["reasoning"]) == "".join(own).removeprefix("<think>🌊</think>")


def test_an_sft_row_keeps_its_pairs_and_other_keys(load):
    convert = load("convert_sft").convert
    turn = {"role": "assistant", "content": PERFECT + hermes("wind"), "weight": 0}
    responses = [{"role": "tool", "name": "wind"}, {"role": "tool", "tool_call_id": "call_1"}]
    first, *answers = convert(Parser(), [turn, *responses], None)
    ids = {call["function"]["name"]: call["id"] for call in first["tool_calls"]}
    assert [(it["name"], it["tool_call_id"]) for it in answers] == list(ids.items())[::-1]
    assert first["weight"] == 0
    with pytest.raises(ValueError, match="more than its own turn"):
        convert(Parser(), [turn | {"content": f"{PERFECT}\n<tool_response>\n6"}], None)


def test_an_sft_row_is_rendered_by_a_template_that_takes_arguments_as_text(load):
    def apply(messages, **_options):
        function = messages[0]["tool_calls"][0]["function"]
        return "[INST]Hi[/INST][TOOL_CALLS]" + function["name"] + "[ARGS]" + function["arguments"]

    messages, tokenizer = (
        [Parser().parse(PERFECT).to_message()],
        Namespace(apply_chat_template=apply),
    )
    text = load("convert_sft").render(Parser("mistral"), tokenizer, messages, None)
    assert text.endswith('tide[ARGS]{"port": "Brest"}')


@pytest.mark.parametrize(
    ("role", "text", "complaint"),
    [
        ("assistant", "<think>I should call the", "is cut off"),
        ("system", f"Write calls so:\n{tagged('{"name": <name>}')}", "its system prompt"),
    ],
)
def test_an_sft_row_that_would_teach_a_mistake_is_refused(load, role, text, complaint):
    with pytest.raises(ValueError, match=complaint):
        load("convert_sft").convert(Parser(), [{"role": role, "content": text}], [TIDE])


@pytest.mark.parametrize("format", ["hermes", "auto"])
def test_tools_outputs_lose_the_old_formats_markers_in_an_sft_row(load, format):
    outputs = "".join(f"<tool_response>\n{it}\n</tool_response>\n" for it in ("6", "<b>7</b>"))
    said = [("system", "Be brief."), ("assistant", PERFECT * 3), ("tool", outputs), ("tool", "<i>")]
    row = [{"role": role, "content": text} for role, text in said]
    system, own, *answers = load("convert_sft").convert(Parser(format), row, [TIDE])
    assert (system, [it["content"] for it in answers]) == (row[0], ["6", "<b>7</b>", "<i>"])
    assert [it["tool_call_id"] for it in answers] == [call["id"] for call in own["tool_calls"]]


def test_an_sft_row_is_converted_or_refused(load):
    example, tokenizer = load("convert_sft"), Tokenizer("mistral")

    def convert(text):
        row = [{"role": "assistant", "content": text}, {"role": "tool", "content": "06:12"}]
        return example.convert(Parser(), row, [TIDE])

    messages = convert(PERFECT)
    [call] = messages[0]["tool_calls"]
    assert call["function"] == {"name": "tide", "arguments": {"port": "Brest"}}
    assert (messages[1]["tool_call_id"], messages[1]["name"]) == (call["id"], "tide")
    with pytest.raises(ValueError, match="at position"):
        convert(BROKEN)
    with pytest.raises(ValueError, match="its reasoning has a call"):
        convert(f"<think>Hm.{PERFECT}So.</think>{PERFECT}")
    text = f"[INST]Hi[/INST]{render('mistral', BREST)}</s>"
    tokenizer.apply_chat_template = lambda *_, **__: text
    assert example.render(Parser("mistral"), tokenizer, messages, [TIDE]) == text
    with pytest.raises(ValueError, match="does not write these calls"):
        example.render(Parser("mistral"), tokenizer, convert(hermes(port="Cork")), [TIDE])

"""What we race against. "Hand-written" is `str.find` and the fastest JSON library for the job.

The hand-written code does less than we do: it knows nothing of reasoning, of closing tags in
strings or of repairs.
"""

import json
import os
from importlib import import_module
from importlib.util import find_spec

import msgspec
import orjson
import pyarrow as pa
import ssrjson

LOADERS = {
    "msgspec": msgspec.json.Decoder().decode,
    "orjson": orjson.loads,
    "ssrjson": ssrjson.loads,
}

SGLANG_NAMES = {
    "hermes": "qwen25",
    "qwen3_xml": "qwen3_coder",
    "glm": "glm47",
    "deepseek_v3": "deepseekv3",
    "deepseek_v31": "deepseekv31",
    "deepseek_dsml": "deepseekv32",
    "kimi_k2": "kimi_k2",
    "kimi_k3": "kimi_k3",
    "mistral": "mistral",
    "llama3_json": "llama3",
    "pythonic": "pythonic",
    "harmony": "gpt-oss",
    "gemma4": "gemma4",
    "minimax_m2": "minimax-m2",
    "minimax_m3": "minimax-m3",
    "apertus": "apertus2509",
    "cohere": "cohere_command4",
    "dots": "dots",
    "gigachat3": "gigachat3",
    "gigachat35": "gigachat35",
    "hunyuan": "hunyuan",
    "inkling": "inkling",
    "internlm": "interns1",
    "iquest": "iquest_q1",
    "k2_horizon": "k2_horizon",
    "mimo": "mimo",
    "minicpm5": "minicpm5",
    "muse": "muse",
    "step3": "step3",
}
# llm-router-utils has SGLang's detectors without its dependencies, but lacks these. The
# one for ergo is left out, as it needs the checkpoint's tokenizer.
SGLANG = "sglang" if find_spec("sglang") else "llm_router_utils.sglang"
if SGLANG == "sglang":
    SGLANG_NAMES |= {name: name for name in ("beam", "ernie55")}
    SGLANG_NAMES |= {"xing4": "xing4_0", "zaya": "zyphra_xml"}


def first_call(loads, swap_quotes=False):
    def parse(response, tools=None):
        start = response.find("<tool_call>")
        if start < 0:
            return "-ERROR-", {}, True
        end = response.find("</tool_call>", start)
        if end < 0:
            return "-ERROR-", {}, True
        body = response[start + 11 : end]
        try:
            call = loads(body.replace("'", '"') if swap_quotes else body)
            name, arguments = call["name"], call["arguments"]
        except (ValueError, KeyError, TypeError):
            return "-ERROR-", {}, True
        if not tools:
            return name, arguments, False
        for tool in tools:
            if (tool.get("function") or tool)["name"] == name:
                return name, arguments, False
        return "-ERROR-", arguments, True

    return parse


def tag_body(response):
    start = response.find("<tool_call>")
    end = response.find("</tool_call>", start) if start >= 0 else -1
    return response[start + 11 : end].strip() if end >= 0 else None


def all_calls(loads):
    def parse(response):
        calls, start = [], response.find("<tool_call>")
        while start >= 0:
            end = response.find("</tool_call>", start)
            if end < 0:
                break
            try:
                call = loads(response[start + 11 : end])
                calls.append((call["name"], call["arguments"]))
            except (ValueError, KeyError, TypeError):
                pass
            start = response.find("<tool_call>", end)
        return calls

    return parse


def arrow_table(loads, schema):
    """Builds the table that `parse_arrow` gives."""

    def row(response):
        reasoning, closer, _ = response.partition("</think>")
        at = len(reasoning) + len(closer) if closer else 0
        calls, attempts, content = [], [], []
        while (start := response.find("<tool_call>", at)) >= 0:
            end = response.find("</tool_call>", start)
            if end < 0:
                break
            content.append(response[at:start])
            at = end + 12
            try:
                body = loads(response[start + 11 : end])
                call = {"name": body["name"], "arguments": orjson.dumps(body["arguments"])}
            except (ValueError, KeyError, TypeError) as error:
                attempts.append({"status": "malformed", "error": str(error), "start": start})
                continue
            calls.append(call)
            attempts.append({**call, "status": "ok", "repairs": [], "start": start, "end": at})
        content.append(response[at:])
        reasoning = reasoning.removeprefix("<think>").strip() if closer else ""
        return calls, attempts, "".join(content).strip(), reasoning, start >= 0

    def build(column):
        columns = zip(*map(row, column.to_pylist()), strict=True)
        return pa.table(dict(zip(schema.names, columns, strict=True)), schema)

    return build


def sglang(format, tools):
    """SGLang's detector, and then `json.loads`, as its arguments are JSON text."""
    os.environ["SGLANG_FORWARD_UNKNOWN_TOOLS"] = "true"
    protocol = import_module(f"{SGLANG}.srt.entrypoints.openai.protocol")
    parsers = import_module(f"{SGLANG}.srt.function_call.function_call_parser").FunctionCallParser
    tools = [protocol.Tool(**tool) for tool in tools]
    detect = parsers.ToolCallParserEnum[SGLANG_NAMES[format]]().detect_and_parse
    return lambda text: [(c.name, json.loads(c.parameters)) for c in detect(text, tools).calls]


def transformers_stream(chunks):
    """Feeds transformers' `ResponseParser`, and returns the calls."""
    from transformers.utils.chat_parsing import ResponseParser

    fields = {
        "reasoning": {"open": "<think>", "close": "</think>", "content": "text"},
        "calls": {
            "open": "<tool_call>",
            "close": "</tool_call>",
            "repeats": True,
            "content": "json",
        },
        "content": {"close": "<|im_end|>", "content": "text"},
    }
    parser = ResponseParser({"start_anchor": "assistant\n", "fields": fields}, prefix="assistant\n")
    feed = parser.feed
    for chunk in chunks:
        feed(chunk)
    message, _ = parser.finalize()
    return [(call["name"], call["arguments"]) for call in message.get("calls", [])]

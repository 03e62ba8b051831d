"""Finds the chat template of a checkpoint or tokenizer. Nothing is run or downloaded."""

# `os.path` takes a name that could be no path, where pathlib may raise, and keeps a link's name.
# ruff: noqa: PTH100, PTH111, PTH112, PTH113, PTH120

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path

# Where transformers looks, in its own order. It takes the template named `tool_use` when it is
# given tools.
_TEMPLATE_FILES = (
    "additional_chat_templates/tool_use.jinja",
    "chat_template.jinja",
    "chat_template.json",
    "tokenizer_config.json",
)


def template_text(template: object) -> str:
    """The template that writes calls, of one or of several named ones."""
    if isinstance(template, list) and all(isinstance(item, Mapping) for item in template):
        template = {item.get("name"): item.get("template") for item in template}
    if isinstance(template, Mapping):
        if not template.keys() & {"tool_use", "default"}:
            raise ValueError(
                f"none of the chat templates {list(template)} is named 'tool_use' or 'default'; "
                "give Parser.for_template the one that you use"
            )
        template = template.get("tool_use") or template.get("default")
    if not isinstance(template, str):
        raise TypeError(
            f"a chat template must be a str, or a dict of them, not {type(template).__name__}"
        )
    return template


def _read(file: Path) -> object:
    """The template or templates in a file, or None."""
    try:
        text = file.read_text(encoding="utf-8-sig")
        if file.suffix != ".json":
            return text
        settings = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"cannot read a chat template from {str(file)!r}: {error}") from None
    return settings.get("chat_template") if isinstance(settings, dict) else None


def _in_checkpoint(path: str) -> tuple[object, str]:
    if path and os.path.isdir(path):
        files = (Path(path, name) for name in _TEMPLATE_FILES)
        templates = (_read(file) for file in files if file.is_file())
        return next(filter(None, templates), None), os.path.abspath(path)
    if os.path.isfile(path) and path.endswith((".jinja", ".json")):
        return _read(Path(path)), os.path.dirname(os.path.abspath(path))
    return None, path


def template_and_name(model: object) -> tuple[str | None, str]:
    """A model's chat template, if it has one here, and the name to fall back on."""
    if isinstance(model, (str, os.PathLike)):
        template, name = _in_checkpoint(os.path.expanduser(os.fsdecode(model)))
    elif hasattr(model, "chat_template") or hasattr(model, "name_or_path"):
        # A processor may leave both to its tokenizer.
        holders = model, getattr(model, "tokenizer", None)
        template, source = (
            next(filter(None, (getattr(holder, key, None) for holder in holders)), "")
            for key in ("chat_template", "name_or_path")
        )
        name = str(source)
        if not template:
            template, name = _in_checkpoint(name)
    else:
        raise TypeError(
            "model must be a hub id, a checkpoint's path or a tokenizer, "
            f"not {type(model).__name__}"
        )
    return template_text(template) if template else None, name

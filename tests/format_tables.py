"""Writes the tables of docs/formats.md from the catalog. Run it after changing a format."""

import json
import re
from pathlib import Path

from tool_call_parser import FORMATS, Format

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "formats.md"
ENTRIES = {
    name: json.loads((ROOT / "src/catalog/formats" / f"{name}.json").read_text("utf-8"))
    for name in FORMATS
    if name != "auto"
}


def code(text):
    text = text.strip().replace("\n", "\\n").replace("|", "\\|")
    return f"`` {text} ``" if "`" in text else f"`{text}`"


def table(headings, rows):
    lines = ["| " + " | ".join(row) + " |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(headings), *lines[1:]])


def models(entry):
    families = entry.get("models", []) + entry.get("fine_tunes", [])
    return ", ".join(families) or "By name or prompt"


def reasoning(name):
    def describe(kind):
        start = code(kind["open"]) if "open" in kind else "up"
        return f"{start} to {code(kind['close'][0])}"

    declaration = Format.named(name).to_dict()
    if recipients := declaration.get("message", {}).get("reasoning_recipients"):
        return f"messages to {code(recipients[0])}"
    return "; ".join(map(describe, declaration["reasoning"]))


def tables():
    columns = {
        "names": {
            "Models": lambda name, entry: models(entry),
            "Aliases": lambda name, entry: ", ".join(map(code, entry.get("aliases", []))),
            "In `auto`": lambda name, entry: "yes" if entry["auto"] else "no",
        },
        "syntax": {
            "`f(n=1)`": lambda name, entry: code(entry["example"]),
            "Reasoning": lambda name, entry: reasoning(name),
            "Source": lambda name, entry: entry["source"],
        },
    }
    return {
        title: table(
            ["Format", *cells],
            (
                [code(name), *(cell(name, ENTRIES[name]) for cell in cells.values())]
                for name in sorted(ENTRIES)
            ),
        )
        for title, cells in columns.items()
    }


def current_page():
    made = tables()
    between = re.compile(r"(<!-- (\w+): from tests/format_tables.py -->\n).*?(<!-- end -->)", re.S)
    return between.sub(lambda at: f"{at[1]}{made[at[2]]}\n{at[3]}", PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")

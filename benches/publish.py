"""Writes the results of a benchmark run into docs/performance.md, and draws the README's chart.

Usage: python benches/publish.py RESULTS.json
"""

import json
import re
import sys
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"

# The page's rows: an interface, the end of a workload's name, and what to call it.
ROWS = [
    ("parse_tool_call", "real Qwen3 responses, ASCII", None),
    ("parse_tool_call", "real Qwen3 responses, non-ASCII", None),
    ("parse_tool_call", "short responses of mixed styles", None),
    ("parse_tool_call", "a 120-byte call", None),
    ("parse_tool_call", "4 KB of reasoning with a < every 70 characters", None),
    ("parse_tool_call", "a 20 KB code argument", None),
    ("parse_tool_call", "200 small objects", None),
    ("Parser.parse", "real responses", None),
    ("Parser.parse_message", "rollouts, served", "calls that a server has parsed"),
    ("Stream.feed", "a 20 KB argument", None),
    ("parse_arrow", "real responses, 1 thread", None),
    ("parse_arrow", "real responses, 2 threads", None),
    ("Scorer.score", "preset bfcl, prepared ground truth", None),
    ("Scorer.score", "default rules, prepared, real responses", None),
    ("report", "of real responses", None),
    ("score", "of real responses", None),
]

# The chart's rows: one of those, the peer, and what to call the row.
BARS = [
    (ROWS[0], "original", "parse_tool_call vs the original"),
    (ROWS[0], "hand-written", "parse_tool_call vs hand-written"),
    (ROWS[7], "SGLang", "Parser.parse vs SGLang"),
    (ROWS[7], "hand-written", "Parser.parse vs hand-written"),
    (ROWS[9], "transformers", "Stream.feed vs transformers"),
    (ROWS[10], "hand-written", "parse_arrow vs hand-written"),
    (ROWS[12], "BFCL", "Scorer.score vs BFCL's checker"),
    (ROWS[15], "hand-written", "the command score vs an orjson script"),
]


def find(results, row):
    """The first result for a row, with the peers that a user would choose between."""
    interface, workload, name = row
    found = next(
        result
        for result in results
        if result["interface"] == interface and result["workload"].endswith(workload)
    )
    ratios = {peer: ratio for peer, ratio in found["ratios"].items() if peer != "reference"}
    return found | {"workload": name or found["workload"], "ratios": ratios}


def duration(seconds):
    unit, scale = next(u for u in [("ms", 1e3), ("µs", 1e6), ("ns", 1e9)] if seconds * u[1] >= 1)
    return f"{seconds * scale:.3g} {unit}"


def comparison(peer, ratio, target):
    text = f"{ratio:.2f}×" if ratio < 3 else f"{ratio:.1f}×"
    goal = f" (target {target:g})" if target and target != 1 else ""
    return f"**{text}** {peer}{goal}" if ratio < (target or 1) else f"{text} {peer}{goal}"


def table(results):
    """A Markdown table. A ratio in bold is below its target, or below 1."""
    rows = [("Interface", "Workload", "Ours", "Times as fast as")]
    for result in results:
        ratios, targets = result["ratios"], result["targets"]
        compared = ", ".join(comparison(peer, ratios[peer], targets.get(peer)) for peer in ratios)
        rows.append(
            (result["interface"], result["workload"], duration(result["seconds"]), compared)
        )
    widths = [max(len(row[column]) for row in rows) for column in range(3)] + [3]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def draw_chart(results, path):
    import matplotlib.pyplot as plt

    bars = {label: find(results, row)["ratios"][peer] for row, peer, label in BARS}
    plt.rcParams.update({"svg.hashsalt": "chart", "svg.fonttype": "none"})
    figure, axes = plt.subplots(figsize=(7.5, 3), layout="constrained")
    drawn = axes.barh(list(bars), list(bars.values()), color="#2a6fb0", height=0.62)
    axes.bar_label(drawn, fmt="{:.1f}×", padding=4)
    axes.axvline(1, color="#444444", linewidth=0.8, linestyle=":")
    axes.invert_yaxis()
    axes.margins(x=0.08)
    axes.set_xlabel("times as fast as the peer (dotted line: as fast)")
    axes.tick_params(left=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


def main(results_file):
    run = json.loads(Path(results_file).read_text())
    results = [benchmark["extra_info"] for benchmark in run["benchmarks"]]
    rows = table([find(results, row) for row in ROWS])
    page = DOCS / "performance.md"
    between_markers = r"(?s)(?<=<!-- results -->\n).*(?=\n<!-- end of results -->)"
    text = re.sub(between_markers, lambda _: rows, page.read_text("utf-8"))
    page.write_text(text, "utf-8")
    draw_chart(results, DOCS / "speed.svg")


if __name__ == "__main__":
    main(sys.argv[1])

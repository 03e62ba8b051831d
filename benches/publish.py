"""Writes the results of a benchmark run into docs/performance.md, and draws the README's chart.

Usage: python benches/publish.py RESULTS.json
"""

import json
import re
import sys
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"

# The chart's rows: an interface, a workload, the peer, and what to call the row.
HEADLINES = [
    ("parse_tool_call", "real responses, ASCII", "original", "parse_tool_call vs the original"),
    ("parse_tool_call", "real responses, ASCII", "hand-written", "parse_tool_call vs hand-written"),
    ("Parser.parse", "real responses", "SGLang", "Parser.parse vs SGLang"),
    ("Parser.parse", "real responses", "hand-written", "Parser.parse vs hand-written"),
    ("Stream.feed", "a 20 KB argument", "transformers", "Stream.feed vs transformers"),
    ("parse_arrow", "real responses, 1 thread", "hand-written", "parse_arrow vs hand-written"),
    ("report", "of real responses", "hand-written", "report vs an orjson script"),
    ("score", "of real responses", "hand-written", "score vs an orjson script"),
]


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

    bars = {
        label: result["ratios"][peer]
        for interface, workload, peer, label in HEADLINES
        for result in results
        if result["interface"] == interface
        and result["workload"].endswith(workload)
        and peer in result["ratios"]
    }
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
    page = DOCS / "performance.md"
    between_markers = r"(?s)(?<=<!-- results -->\n).*(?=\n<!-- end of results -->)"
    text = re.sub(between_markers, lambda _: table(results), page.read_text("utf-8"))
    page.write_text(text, "utf-8")
    draw_chart(results, DOCS / "speed.svg")


if __name__ == "__main__":
    main(sys.argv[1])

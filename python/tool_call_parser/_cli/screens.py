"""Draws what each subcommand has found."""

import reprlib
from collections import Counter
from itertools import takewhile
from typing import Any

from tool_call_parser._cli.compare import CAUSES, Comparison
from tool_call_parser._cli.inputs import Place
from tool_call_parser._cli.screen import INDENT, Screen, top
from tool_call_parser._cli.terminal import counted

_MOST_EXAMPLES = 4
_MOST_LAYOUTS = 3
_MOST_WRONG = 5
_BEYOND_CHANCE = 0.05

# Only depth is limited, as the original accepts nesting that `repr` cannot print.
_whole = reprlib.Repr()
_whole.maxstring = _whole.maxdict = _whole.maxlist = _whole.maxlong = 10_000


def _place(example: dict[str, Any]) -> Place:
    return Place(*(example[name] for name in Place._fields))


def show_report(report: dict[str, Any]) -> None:
    screen = Screen()
    responses, attempts, calls = (report[name] for name in ("responses", "attempts", "calls"))
    screen.start(
        (counted(responses, "response"), "bold"),
        f" read as {report['format']}: {counted(calls, 'call')}, ",
        counted(attempts - calls, "failed attempt"),
        f", {report['cut_off']:,} cut off.",
    )
    screen.note(report["bad_records"], "bad record", "left out")
    screen.note(report["missing"], "missing response", "left out")
    if report["warning"]:
        screen.warn(report["warning"])
    labels = ["no call", "one call", "several calls"]
    by_calls = zip(labels, report["responses_by_calls"].values(), strict=True)
    failures = (+Counter(report["statuses"] | {"ok": 0})).most_common()
    layouts = [(layout or "empty", count) for layout, count in report["layouts"].items()]
    screen.add_bars("Responses", by_calls, responses, "blue")
    screen.add_bars("Layouts", layouts[:_MOST_LAYOUTS], responses, "magenta")
    screen.add_bars("Attempts", [("ok", calls)] if calls else [], attempts, "green")
    screen.add_bars("" if calls else "Attempts", failures, attempts, "red")
    screen.add_bars("Repairs", top(report["repairs"], "repairs"), attempts, "yellow")
    screen.add_bars("Tools", top(report["tools"], "tools"), calls, "cyan")
    screen.show_bars()
    examples = {example["status"]: example for example in report["examples"]}
    for index, (status, _) in enumerate(failures[:_MOST_EXAMPLES]):
        if not index:
            screen.line()
        elif not screen.fits(5):
            break
        example = examples[status]
        screen.heading((status, "bold red"), " at ", _place(example))
        screen.paragraph(example["error"])
        if example["raw"]:
            screen.show_spot(example["raw"], max(example["position"] - example["span"][0], 0))
    screen.finish()


def show_scores(scores: dict[str, Any], by: str | None) -> None:
    screen, responses = Screen(), scores["responses"]
    if not responses:
        screen.line(("No response was scored.", "bold"))
        return
    screen.start(
        (f"Accuracy {scores['accuracy']:.1%}", "bold"),
        f" (95% interval {_interval(scores)}): {scores['correct']:,} of ",
        f"{counted(responses, 'response')}.",
    )
    rules = f", scored as {scores['preset']} does" if scores["preset"] else ""
    screen.line(f"Read as {scores['format']}{rules}. Mean value {scores['mean_value']:.3f}.")
    screen.note(scores["bad_records"], "bad record", "left out")
    screen.note(scores["missing"], "missing response", "left out")
    screen.note(scores["unanswered"], "joined record", "had no response")
    if 2 * scores["reasons"]["no_call"] > responses:
        screen.warn("most responses have no call. Run report to see if the format is right.")
    failures = responses - scores["correct"]
    reasons = [row for row in scores["reasons"].items() if row[0] != "correct" and row[1]]
    screen.add_bars("Failures", reasons, failures, "red")
    for name, style in ("tools", "cyan"), ("arguments", "yellow"):
        screen.add_bars(name.title(), list(scores[name].items())[:_MOST_WRONG], failures, style)
    screen.show_bars()
    screen.show_groups(
        [by or "", "responses", "correct", "accuracy", "95% interval"],
        [
            [
                name,
                f"{it['responses']:,}",
                f"{it['correct']:,}",
                f"{it['accuracy']:.1%}",
                _interval(it),
            ]
            for name, it in scores["groups"].items()
        ],
    )
    for example in scores["examples"]:
        screen.line()
        screen.heading((example["reason"], "bold red"), " at ", _place(example))
        screen.paragraph(example["message"])
        sides = ("expected", "given")
        screen.show_pair({side: ", ".join(example[side]) or "no call" for side in sides})
    screen.finish()


def _interval(rates: dict[str, Any]) -> str:
    return "{:.1%} to {:.1%}".format(*rates["interval"])


def show_diff(diff: dict[str, Any]) -> None:
    screen, fixed, broken = Screen(), diff["fixed"], diff["broken"]
    verdict = "Chance could explain that"
    if diff["p_value"] < _BEYOND_CHANCE:
        verdict = f"B is {'better' if fixed > broken else 'worse'} beyond chance"
    screen.start(
        (f"Accuracy {diff['accuracy_a']:.1%} to {diff['accuracy_b']:.1%}", "bold"),
        f" on {counted(diff['responses'], 'response')}: ",
        (f"{fixed:,} fixed", "green"),
        ", ",
        (f"{broken:,} broken", "red"),
        ".",
    )
    if fixed or broken:
        screen.line(f"{verdict} (McNemar's exact test, p: {_p_value(diff)}).")
    screen.note(diff["bad_records"], "bad record", "left out")
    screen.note(diff["only_in_a"], "response", "only in A, left out")
    screen.note(diff["only_in_b"], "response", "only in B, left out")
    if diff["repeated_keys"]:
        screen.warn("responses with one key are paired in order, and tested as independent.")
    for change, style in ("fixed", "green"), ("broken", "red"):
        screen.add_bars(change.title(), diff["reasons"][change].items(), fixed + broken, style)
    screen.show_bars()
    screen.show_groups(
        ["group", "responses", "A", "B", "fixed", "broken", "p"],
        [
            [
                name,
                f"{it['responses']:,}",
                *(f"{it[side]:.1%}" for side in ("accuracy_a", "accuracy_b")),
                *(f"{it[change]:,}" for change in ("fixed", "broken")),
                _p_value(it),
            ]
            for name, it in diff["groups"].items()
        ],
    )
    for index, example in enumerate(diff["examples"]):
        if not index:
            screen.line()
        title, style = ("fixed", "green") if example["change"] == "fixed" else ("broken", "red")
        tense = "was" if title == "fixed" else "now"
        about = f" {example['key']}, {tense} {example['reason']}"
        screen.line((title, f"bold {style}"), about, wraps=False)
        screen.paragraph(example["message"])
    screen.finish()


def _p_value(change: dict[str, Any]) -> str:
    return "<0.001" if change["p_value"] < 0.001 else f"{change['p_value']:.3f}"


def show_comparison(comparison: Comparison) -> None:
    screen, effects = Screen(), comparison.effects
    screen.line(
        (f"Changed: {effects.total():,} of {counted(comparison.responses, 'response')}", "bold"),
    )
    screen.line(
        f"Now a call: {effects['now_succeeds']:,}. Now an error: {effects['now_fails']:,}. ",
        f"Another value: {effects['other_value']:,}.",
    )
    screen.note(comparison.bad_records, "bad record", "left out")
    if comparison.responses and not comparison.with_tag:
        screen.warn("no response has the tag. See --tag, or report.")
    for cause, count in comparison.causes.most_common():
        place, found = comparison.examples[cause]
        screen.line()
        screen.line((f"{counted(count, 'response')}: {CAUSES[cause]}", "bold"))
        screen.heading((INDENT, ""), "first at ", place)
        answers = {"original": _whole.repr(found.original), "now": _whole.repr(found.ours)}
        # Long answers are shown from shortly before their first difference.
        same = takewhile(lambda pair: pair[0] == pair[1], zip(*answers.values(), strict=False))
        screen.show_pair(answers, len(list(same)) - screen.console.width // 2)
    if effects.total():
        screen.line()
        screen.line(("--json lists every response that changes.", "dim"))

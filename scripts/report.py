#!/usr/bin/env python3
"""Turns the results of `benchrnn --json` into one self-contained HTML page."""

import argparse
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable
from html import escape
from pathlib import Path

from stored_run import Record, cases_of, read_run

ROWS_SHOWN = 200
FAILURES = ("FAILED", "UNIMPLEMENTED", "INVALID_ARGUMENTS")
TONES = dict.fromkeys((*FAILURES, "slower"), "bad")
TONES |= dict.fromkeys(("PASSED", "faster"), "good")
TONES |= dict.fromkeys(("MISTRUSTED", "KNOWN_FAILURE", "unclear"), "doubt")
# Errors from a thousandth of the bound to the bound, in quarters of a decade, and then beyond it.
ERROR_BINS = 12

STYLE = """
body { font: 14px/1.45 system-ui, sans-serif; margin: 2em auto; max-width: 78em; padding: 0 1em; }
h2 { margin: 1.8em 0 .2em; } p { color: #555; margin: .2em 0 .6em; }
table { border-collapse: collapse; } th { text-align: left; font-weight: 600; }
th, td { padding: .25em 1em .25em 0; border-bottom: 1px solid #e4e4e4; vertical-align: top; }
td { font-variant-numeric: tabular-nums; } code { font-size: 12px; overflow-wrap: anywhere; }
span { white-space: nowrap; } svg { display: block; overflow: visible; fill: currentColor; }
.plain { color: #4a6785; } .good { color: #1a7f37; } .doubt { color: #9a6700; } .bad { color: #cf222e; }
"""


def toned(word: str, text: str) -> str:
    return f'<span class="{TONES.get(word, "plain")}">{escape(text)}</span>'


def problem(case: Record) -> str:
    words = case["repro"].replace("--rnn ", "").replace("--tag=any:any:any ", "")
    return f"<code>{escape(words)}</code>"


def section(title: str, remark: str, heads: Iterable[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    if len(rows) > ROWS_SHOWN:
        remark += f" The first {ROWS_SHOWN} of {len(rows)} are shown."
    head = "".join(f"<th>{escape(text)}</th>" for text in heads)
    body = "".join("<tr><td>" + "</td><td>".join(row) + "</td></tr>\n" for row in rows[:ROWS_SHOWN])
    return f"<h2>{title}</h2><p>{remark}</p><table><tr>{head}</tr>\n{body}</table>\n"


def overview(records: list[Record]) -> str:
    header = records[0]
    counts = Counter(case["status"] for case in cases_of(records))
    verdicts = [toned(status, f"{count} {status}") for status, count in counts.most_common()]
    if records[-1]["type"] != "end":
        verdicts.append(toned("FAILED", "the run did not finish"))
    facts = [
        *header["libraries"],
        header["processor"],
        f"{header['threads']} threads",
        f"seed {header['seed']}",
    ]
    if header["shards"] > 1:
        facts.append(f"shard {header['shard']} of {header['shards']}")
    command = escape(" ".join(header["arguments"]))
    return (
        f"<h1>benchrnn on {escape(header['host'])}</h1><p>{escape(' · '.join(facts))}</p>"
        f"<p><code>{command}</code></p><p><b>{' · '.join(verdicts)}</b></p>"
    )


def verdicts(cases: list[Record]) -> str:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for case in cases:
        counts[case["alg"], case["cfg"]][case["status"]] += 1
    cells = sorted({cell for cell, _ in counts})

    def entry(cell: str, config: str) -> str:
        found = sorted(counts[cell, config].items())
        return "<br>".join(toned(status, f"{count} {status.lower()}") for status, count in found)

    configs = sorted({config for _, config in counts})
    rows = [[escape(config), *(entry(cell, config) for cell in cells)] for config in configs]
    return section("Verdicts by cell and type", "", ["Type", *cells], rows)


def failures(cases: list[Record]) -> str:
    rows = [
        [
            str(case["index"]),
            escape(f"{case.get('reason', '')} {case.get('place', '')}"),
            problem(case),
        ]
        for case in cases
        if case["status"] in FAILURES
    ]
    return section("Failures", "", ["Case", "Reason", "Options"], rows)


def histogram(ratios: list[float]) -> str:
    bins = Counter(
        ERROR_BINS if ratio > 1 else max(0, math.ceil(4 * math.log10(ratio)) + ERROR_BINS - 1)
        for ratio in ratios
    )
    bars = "".join(
        f'<rect class="{"bad" if place == ERROR_BINS else "plain"}" x="{20 * place}" width="18" '
        f'y="{24 - height:.1f}" height="{height:.1f}"><title>{count} cases</title></rect>'
        for place, count in bins.items()
        if (height := 2 + 22 * count / max(bins.values()))
    )
    bound = f'<path d="M{20 * ERROR_BINS - 1} 0v26" stroke="#000"/>'
    return f'<svg width="260" height="26">{bars}{bound}</svg>'


def errors(cases: list[Record]) -> str:
    groups: dict[tuple[str, str], list[float]] = defaultdict(list)
    for case in cases:
        if "error_ratio" in case:
            groups[case["cfg"], case["alg"]].append(float(case["error_ratio"]))
    rows = [
        [
            *map(escape, key),
            histogram(ratios),
            f"{statistics.median(ratios):.2g}",
            f"{max(ratios):.2g}",
        ]
        for key, ratios in sorted(groups.items())
    ]
    remark = (
        "Each case's worst error over its bound, from 0.001 on a log scale. The line is the bound."
    )
    return section(
        "Error against threshold", remark, ["Type", "Cell", "Cases", "Median", "Worst"], rows
    )


def speeds(cases: list[Record]) -> str:
    timed = [
        (case, case["measured"]["time"]) for case in cases if "time" in case.get("measured", {})
    ]
    rates = [case["operations"] / time["median_ms"] / 1e6 for case, time in timed]
    rows = [
        [
            problem(case),
            f"<span>{time['median_ms']:.4g}</span>"
            + ("" if time["settled"] else toned("unclear", " unsettled")),
            f"{rate:.4g}",
            f'<svg width="260" height="16"><rect class="plain" y="3" height="12" width="{260 * rate / max(rates):.1f}"/></svg>',
        ]
        for (case, time), rate in zip(timed, rates, strict=True)
    ]
    return section(
        "Speed by problem", "From the median time.", ["Problem", "ms", "GFLOP/s", ""], rows
    )


def interval(ratio: Record, reach: float) -> str:
    low, middle, high = (
        130 + 130 * max(-1, min(1, math.log(ratio[key]) / reach))
        for key in ("low", "median", "high")
    )
    return (
        f'<svg class="{TONES.get(ratio["verdict"], "plain")}" width="260" height="16">'
        f'<path d="M130 -5v28" stroke="#999"/><path d="M{low:.1f} 9H{high:.1f}" stroke="currentColor" stroke-width="2"/>'
        f'<circle cx="{middle:.1f}" cy="9" r="3.5"/></svg>'
    )


def ratios(cases: list[Record]) -> str:
    compared = sorted(
        (case for case in cases if "ratio" in case), key=lambda case: -case["ratio"]["median"]
    )
    if not compared:
        return ""
    medians = [case["ratio"]["median"] for case in compared]
    reach = 0.05 + 1.2 * max(abs(math.log(median)) for median in medians)
    rows = [
        [
            problem(case),
            toned(ratio["verdict"], ratio["verdict"]),
            f"<span>{ratio['median']:.3f} ({ratio['low']:.3f} to {ratio['high']:.3f})</span>",
            interval(ratio, reach),
        ]
        for case in compared
        if (ratio := case["ratio"])
    ]
    remark = f"Left of the line is faster. The geometric mean is {statistics.geometric_mean(medians):.3f}."
    return section("Time over the baseline's", remark, ["Problem", "Verdict", "Ratio", ""], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN.json")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="PAGE.html")
    options = parser.parse_args()
    if options.output.resolve() in map(Path.resolve, options.runs):
        parser.error("the page would replace one of the runs")
    body = ""
    try:
        for records in map(read_run, options.runs):
            parts = (verdicts, failures, ratios, speeds, errors)
            body += overview(records) + "".join(part(cases_of(records)) for part in parts)
        head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>benchrnn</title><style>{STYLE}</style>'
        options.output.write_text(f"{head}\n{body}</html>\n", encoding="utf-8")
    except (OSError, UnicodeDecodeError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()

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
PLOT_WIDTH = 260
DOCTYPE = '<!doctype html><html lang="en"><meta charset="utf-8"><title>benchrnn</title>'

# Each tick's place in pixels, and its label.
Ticks = list[tuple[float, str]]

STYLE = """
body { font: 14px/1.45 system-ui, sans-serif; margin: 2em auto; max-width: 78em; padding: 0 1em; }
h2 { margin: 1.8em 0 .2em; } p { color: #555; margin: .2em 0 .6em; }
table { border-collapse: collapse; } th { text-align: left; font-weight: 600; }
th, td { padding: .25em 1em .25em 0; border-bottom: 1px solid #e4e4e4; vertical-align: top; }
td { font-variant-numeric: tabular-nums; } code { font-size: 12px; overflow-wrap: anywhere; }
code i { font-style: normal; display: inline-block; }
svg text { font-size: 10px; fill: #555; text-anchor: middle; font-weight: 400; }
svg.axis path { stroke: #777; } .grid { stroke: #e4e4e4; } th { vertical-align: bottom; }
span { white-space: nowrap; } svg { display: block; overflow: visible; fill: currentColor; }
.plain { color: #4a6785; } .good { color: #1a7f37; } .doubt { color: #9a6700; } .bad { color: #cf222e; }
"""


def toned(word: str, text: str) -> str:
    return f'<span class="{TONES.get(word, "plain")}">{escape(text)}</span>'


def problem(case: Record) -> str:
    words = case["repro"].replace("--rnn ", "", 1).replace("--tag=any:any:any ", "", 1)
    # A browser would otherwise break a line after an option's dashes.
    return "<code>" + " ".join(f"<i>{escape(word)}</i>" for word in words.split(" ")) + "</code>"


def axis(ticks: Ticks) -> str:
    marks = "".join(
        f'<path d="M{x:.1f} 14v5"/><text x="{x:.1f}" y="10">{label}</text>' for x, label in ticks
    )
    return f'<svg class="axis" width="{PLOT_WIDTH}" height="19"><path d="M0 19H{PLOT_WIDTH}"/>{marks}</svg>'


def plot(ticks: Ticks, height: int, shapes: str, tone: str = "plain") -> str:
    grid = "".join(f'<path class="grid" d="M{x:.1f} -4v{height + 8}"/>' for x, _ in ticks)
    return f'<svg class="{tone}" width="{PLOT_WIDTH}" height="{height}">{grid}{shapes}</svg>'


def round_step(span: float) -> float:
    """1, 2 or 5 times a power of ten, of which the span holds two to five."""
    power = 10.0 ** math.floor(math.log10(span / 2))
    return max(factor * power for factor in (1, 2, 5) if factor * power <= span / 2 * 1.0001)


def section(
    title: str, remark: str, heads: Iterable[str], rows: list[list[str]], ticks: Ticks | None = None
) -> str:
    """With `ticks`, the last column holds plots, and their axis is its head."""
    if not rows:
        return ""
    if len(rows) > ROWS_SHOWN:
        remark += f" The first {ROWS_SHOWN} of {len(rows)} are shown."
    head = "".join(f"<th>{escape(text)}</th>" for text in heads)
    head += f"<th>{axis(ticks)}</th>" if ticks else ""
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


def by_reason(cases: list[Record], status: str) -> list[list[str]]:
    groups: dict[str, list[Record]] = defaultdict(list)
    for case in cases:
        if case["status"] == status:
            # These reasons differ only in their sizes.
            is_for_memory = status == "SKIPPED" and case.get("lacks_memory")
            groups["Not enough RAM" if is_for_memory else case.get("reason", "")].append(case)
    return [
        [toned(status, str(len(group))), escape(reason), problem(group[0])]
        for reason, group in sorted(groups.items(), key=lambda entry: -len(entry[1]))
    ]


def reasons(cases: list[Record]) -> str:
    parts = [
        ("MISTRUSTED", "Mistrusted", "Nothing was wrong, but not all could be judged."),
        ("KNOWN_FAILURE", "Known failures", "These do not fail the run."),
        ("SKIPPED", "Skipped", ""),
    ]
    return "".join(
        section(title, remark, ["Cases", "Reason", "The first"], by_reason(cases, status))
        for status, title, remark in parts
    )


def worst_element(group: Record) -> str:
    for tensor in group.get("wrong_tensors", []):
        for element in tensor["worst"]:
            expected, got = float(element["expected"]), float(element["got"])
            return f"{tensor['tensor']}, {element['place']}: expected {expected:.7g}, got {got:.7g}"
    return f"{group.get('reason', '')} {group.get('place', '')}"


def shrunk(records: list[Record]) -> str:
    rows = [
        [
            toned("FAILED", str(len(group["cases"]))),
            f"<span>{escape(group['fault'])}</span>",
            problem(group)
            + ("<br>Not shrunk: --data fixes the sizes." if group.get("fixed_sizes") else ""),
            escape(worst_element(group)),
        ]
        for group in records
        if group["type"] == "shrunk"
    ]
    heads = ["Cases", "Fault", "Smallest case", "What is wrong in it"]
    return section("Failures, by the smallest case that fails the same way", "", heads, rows)


BIN_WIDTH = PLOT_WIDTH / (ERROR_BINS + 1)
ERROR_TICKS = [(BIN_WIDTH * 4 * decade, f"{10.0 ** (decade - 3):g}") for decade in range(4)]


def histogram(ratios: list[float]) -> str:
    bins = Counter(
        max(0, math.ceil(4 * math.log10(ratio)) + ERROR_BINS - 1) if ratio <= 1 else ERROR_BINS
        for ratio in ratios
    )
    bars = "".join(
        f'<rect class="{"bad" if place == ERROR_BINS else "plain"}" x="{BIN_WIDTH * place + 1}" '
        f'width="{BIN_WIDTH - 2}" y="{24 - height:.1f}" height="{height:.1f}">'
        f"<title>{count} cases</title></rect>"
        for place, count in bins.items()
        if (height := 2 + 22 * count / max(bins.values()))
    )
    bound = f'<path d="M{BIN_WIDTH * ERROR_BINS} -4v34" stroke="#000"/>'
    return plot(ERROR_TICKS, 26, bars + bound)


def errors(cases: list[Record]) -> str:
    groups: dict[tuple[str, str], list[float]] = defaultdict(list)
    for case in cases:
        if "error_ratio" in case and case["status"] != "KNOWN_FAILURE":
            groups[case["cfg"], case["alg"]].append(float(case["error_ratio"]))
    rows = [
        [
            *map(escape, key),
            str(len(ratios)),
            f"{statistics.median(ratios):.2g}",
            f"{max(ratios):.2g}",
            histogram(ratios),
        ]
        for key, ratios in sorted(groups.items())
    ]
    remark = (
        "Each case's worst error over its bound, which is the line. Known failures are left out."
    )
    heads = ["Type", "Cell", "Cases", "Median", "Worst"]
    return section("Error against its bound", remark, heads, rows, ERROR_TICKS)


def speeds(cases: list[Record]) -> str:
    timed = [
        (case, case["measured"]["time"]) for case in cases if "time" in case.get("measured", {})
    ]
    if not timed:
        return ""
    rates = [case["operations"] / time["median_ms"] / 1e6 for case, time in timed]
    step = round_step(max(rates))
    steps = math.ceil(max(rates) / step)
    ticks = [(PLOT_WIDTH * at / steps, f"{at * step:g}") for at in range(steps + 1)]
    rows = [
        [
            problem(case),
            f"<span>{time['median_ms']:.4g}</span> "
            + ("" if time["settled"] else toned("unclear", "unsettled") + " ")
            + (toned("unclear", "busy machine") + " " if time.get("busy") else "")
            + (toned("unclear", "unchecked") if case["status"] == "EXECUTED" else ""),
            f"{rate:.4g}",
            plot(
                ticks,
                16,
                f'<rect y="3" height="12" width="{PLOT_WIDTH * rate / steps / step:.1f}"/>',
            ),
        ]
        for (case, time), rate in zip(timed, rates, strict=True)
    ]
    heads = ["Problem", "ms", "GFLOP/s"]
    return section("Speed by problem", "From the median time.", heads, rows, ticks)


def ratio_place(ratio: float, widest: float) -> float:
    """On a log scale from 1 / widest to widest."""
    return PLOT_WIDTH / 2 * (1 + max(-1, min(1, math.log(ratio) / math.log(widest))))


def ratio_ticks(medians: list[float]) -> tuple[float, Ticks]:
    needed = max(max(median, 1 / median) for median in medians) ** 1.1
    scales = [(1.05, 1.1), (1.1, 1.25), (1.2, 1.5), (1.5, 2), (2, 4), (3, 10), (10, 100)]
    inner, widest = next((pair for pair in scales if pair[1] >= needed), (100, 10_000))
    marked = (1 / widest, 1 / inner, 1, inner, widest)
    return widest, [
        (ratio_place(at, widest), f"{at:.2g}" if at < 1 else f"{at:g}") for at in marked
    ]


def interval(ratio: Record, widest: float, ticks: Ticks) -> str:
    low, middle, high = (ratio_place(ratio[key], widest) for key in ("low", "median", "high"))
    shapes = (
        f'<path d="M{PLOT_WIDTH / 2} -4v24" stroke="#777"/>'
        f'<path d="M{low:.1f} 9H{high:.1f}" stroke="currentColor" stroke-width="2"/>'
        f'<circle cx="{middle:.1f}" cy="9" r="3.5"/>'
    )
    return plot(ticks, 16, shapes, TONES.get(ratio["verdict"], "plain"))


def ratios(cases: list[Record]) -> str:
    compared = sorted(
        (case for case in cases if "ratio" in case), key=lambda case: -case["ratio"]["median"]
    )
    if not compared:
        return ""
    medians = [case["ratio"]["median"] for case in compared]
    widest, ticks = ratio_ticks(medians)
    rows = [
        [
            problem(case),
            toned(
                ratio["verdict"], ratio["verdict"] + (", busy machine" if ratio.get("busy") else "")
            ),
            f"<span>{ratio['median']:.3f} ({ratio['low']:.3f} to {ratio['high']:.3f})</span>",
            interval(ratio, widest, ticks),
        ]
        for case in compared
        if (ratio := case["ratio"])
    ]
    remark = f"Left of the line is faster. The geometric mean is {statistics.geometric_mean(medians):.3f}."
    return section("Time over the baseline's", remark, ["Problem", "Verdict", "Ratio"], rows, ticks)


def may_replace(path: Path) -> bool:
    if not path.is_file():
        return True
    with path.open("rb") as file:
        return file.read(len(DOCTYPE)) in (b"", DOCTYPE.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN.json")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="PAGE.html")
    options = parser.parse_args()
    body = ""
    try:
        if not may_replace(options.output):
            parser.error(f"{options.output} is not a page that this wrote, and would be lost")
        for records in map(read_run, options.runs):
            cases = cases_of(records)
            body += overview(records) + verdicts(cases) + shrunk(records)
            body += "".join(part(cases) for part in (failures, reasons, ratios, speeds, errors))
        head = f"{DOCTYPE}<style>{STYLE}</style>"
        options.output.write_text(f"{head}\n{body}</html>\n", encoding="utf-8")
    except (OSError, UnicodeDecodeError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()

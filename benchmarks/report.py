"""The results of a comparison, as Markdown and as an SVG chart."""

import html
import math
import statistics
from collections.abc import Callable, Iterable

from contest import CORES, EAGER, GRAPH, Contender
from workloads import Workload

MODES = {EAGER: "Eager", GRAPH: "`to_static`"}


class Result:
    """One workload's contenders by label, and Sampan's speed-up in each mode: NaN if it or a rival failed."""

    def __init__(self, workload: Workload, own: list[Contender], peers: list[Contender]) -> None:
        self.workload = workload
        self.contenders = {each.label: each for each in own + peers}
        self.speedups = {}
        for each in own:
            rivals = [peer for peer in peers if each.mode == "graph" or peer.mode == "eager"]
            failed = each.error or any(rival.error for rival in rivals)
            self.speedups[each.label] = math.nan if failed else min(rival.ms for rival in rivals) / each.ms


def table(heading: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """Return a Markdown table."""
    top, *lines = ("| " + " | ".join(row) + " |" for row in (heading, *rows))
    return "\n".join([top, "|---" * (top.count("|") - 1) + "|", *lines])


def rounded(value: float) -> str:
    """Show three significant digits, with no exponent."""
    return f"{float(f'{value:.3g}'):,g}"


def _means(results: list[Result]) -> dict[str, float]:
    ratios = {mode: [each.speedups[mode] for each in results if mode in each.speedups] for mode in MODES}
    return {mode: statistics.geometric_mean(found) for mode, found in ratios.items() if found}


def _ratios(speedups: dict[str, float]) -> list[str]:
    return [f"{speedups[mode]:.2f}x".replace("nanx", "failed") if mode in speedups else "" for mode in MODES]


def markdown(results: list[Result], peak: float) -> str:
    """Return the tables of times, of speed-ups and shares of the `peak` GFLOP/s, and of first steps and memory."""
    fullest_first = sorted(results, key=lambda result: -len(result.contenders))
    labels = list(dict.fromkeys(label for result in fullest_first for label in result.contenders))

    def cells(result: Result, columns: Iterable[str], show: Callable[[Contender], str]) -> list[str]:
        found = map(result.contenders.get, columns)
        return ["" if each is None else "failed" if each.error else show(each) for each in found]

    def by_contender(show: Callable[[Contender], str]) -> str:
        return table(["Workload", *labels], ([f"`{r.workload.text}`", *cells(r, labels, show)] for r in results))

    def standing(result: Result) -> list[str]:
        giga = result.workload.flops / 1e9
        shares = cells(result, MODES, lambda each: f"{giga / (each.ms / 1e3) / peak:.0%}" if giga else "")
        return [f"`{result.workload.text}`", *_ratios(result.speedups), rounded(giga) if giga else "", *shares]

    means = ["Geometric mean", *_ratios(_means(results)), "", "", ""]
    heading = ["Workload", *MODES.values(), "GFLOP a step", *(f"{mode}, of the peak" for mode in MODES.values())]
    sections = [
        "Milliseconds a step:",
        by_contender(lambda each: rounded(each.ms)),
        "Sampan's speed in eager mode over the fastest eager peer's, and with `to_static` over the fastest peer's\n"
        f"of any kind. The measured FMA peak is {peak:.0f} GFLOP/s (cores: {CORES}).",
        table(heading, [*map(standing, results), means]),
        "The first step, and the peak memory of the process:",
        by_contender(lambda each: f"{each.first:.2f} s, {each.mb:.0f} MB"),
    ]
    return "\n\n".join(sections)


def chart(results: list[Result]) -> str:
    """Return a bar chart of the speed-ups. Its colours are mid-tones, which show on white and on black."""
    rows = [(result.workload.text, result.speedups) for result in results] + [("geometric mean", _means(results))]
    longest = max([1, *(ratio for _, speedups in rows for ratio in speedups.values() if math.isfinite(ratio))])
    left, top, pitch, span = 16 + 8 * max(len(name) for name, _ in rows), 48, 28, 440
    width, bottom, unit = left + span + 48, top + pitch * len(rows), span / longest
    bars = {
        EAGER: ("#2f81f7", "eager, over the fastest eager peer"),
        GRAPH: ("#d9730d", "to_static, over the fastest peer of any kind"),
    }

    def text(x: float, y: float, words: str, style: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y}"{style}>{html.escape(words)}</text>'

    def box(x: float, y: float, length: float, colour: str) -> str:
        return f'<rect x="{x}" y="{y}" width="{length:.1f}" height="11" fill="{colour}"/>'

    parts = ["<title>How many times faster Sampan is than its peers</title>"]
    for place, (colour, meaning) in enumerate(bars.values()):
        parts += [box(left, 4 + 17 * place, 11, colour), text(left + 17, 14 + 17 * place, meaning)]
    for row, (name, speedups) in enumerate(rows):
        y, weight = top + pitch * row, "bold" if row == len(results) else "normal"
        parts.append(text(left - 8, y + 16, name, f' text-anchor="end" font-weight="{weight}"'))
        for place, (mode, label) in enumerate(zip(MODES, _ratios(speedups), strict=True)):
            if label:
                length = speedups[mode] * unit if math.isfinite(speedups[mode]) else 0
                parts.append(box(left, y + 12 * place, length, bars[mode][0]))
                parts.append(text(left + max(length, unit) + 4, y + 12 * place + 10, label, ' font-size="11"'))
    parts.append(f'<path d="M{left + unit:.1f} {top - 4}V{bottom}" stroke="#777" stroke-dasharray="3"/>')
    parts.append(text(left + unit, bottom + 13, "the peer", ' text-anchor="middle"'))
    frame = f'width="{width}" height="{bottom + 20}" viewBox="0 0 {width} {bottom + 20}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {frame} font-family="sans-serif" font-size="12" fill="#777">'
    return "\n".join([opening, *parts, "</svg>\n"])

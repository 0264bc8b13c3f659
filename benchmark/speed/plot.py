#!/usr/bin/env python3
"""Draws `voxreg-benchmark --json` beside the fastest peer of each workload. Needs matplotlib."""

import argparse
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

Row = dict[str, Any]

COLORS = {"peer": "#9a9a9a", "cpu": "#e69f00", "thrust": "#56b4e9", "fused": "#0060a0"}


@dataclass
class Series:
    label: str
    bars: dict[str, tuple[float, str]] = field(default_factory=dict)  # Milliseconds and caption.


def milliseconds(value: float) -> str:
    return f"{value:.0f} ms" if value >= 100 else f"{value:.3g} ms"


def gather(rows: list[Row], peers: Row) -> dict[str, Series]:
    """The series that have a bar, in the order of `COLORS`."""
    series = {"peer": Series(f"Fastest peer, measured in a separate run ({peers['hardware']})")}
    for name, best in peers["best"].items():
        caption = f"{milliseconds(best['median_ms'])}, {best['system']}"
        series["peer"].bars[name] = (best["median_ms"], caption)
    for row in rows:
        if row["backend"] == "cuda":
            key, label = row["reduction"], f"voxreg CUDA, {row['reduction']} ({row['gpu']})"
        else:
            key, label = "cpu", f"voxreg CPU ({row['cpu']}; threads: {row['threads']})"
        speedup = peers["best"][row["workload"]]["median_ms"] / row["median_ms"]
        caption = f"{milliseconds(row['median_ms'])}, {speedup:.1f}x"
        series.setdefault(key, Series(label)).bars[row["workload"]] = (row["median_ms"], caption)
    return {key: series[key] for key in COLORS if key in series}


def draw(series: dict[str, Series], workloads: list[str]) -> Figure:
    figure = Figure(figsize=(8, 1.5 + 0.21 * len(series) * len(workloads)), layout="constrained")
    axes = figure.subplots()
    height = 0.84 / len(series)
    times = []
    for slot, (key, one) in enumerate(series.items()):
        names = [name for name in workloads if name in one.bars]
        offset = (slot - (len(series) - 1) / 2) * height
        places = [workloads.index(name) + offset for name in names]
        lengths = [one.bars[name][0] for name in names]
        bars = axes.barh(places, lengths, height, color=COLORS[key], label=one.label)
        axes.bar_label(bars, [one.bars[name][1] for name in names], padding=3, fontsize=8)
        times += lengths
    axes.set_xscale("log")
    axes.set_xlim(min(times) / 2, max(times) * 12)  # Room for the captions.
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("Median milliseconds from host memory to the pose (log scale)")
    axes.set_yticks(range(len(workloads)), workloads)
    axes.set_ylim(len(workloads) - 0.5, -0.5)
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper left", frameon=False, fontsize=9)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the benchmark's JSON, from real scans")
    parser.add_argument("chart", type=Path, help="the SVG file to write")
    parser.add_argument("--peers", type=Path, default=Path(__file__).with_name("peers.json"))
    arguments = parser.parse_args()

    try:
        peers = json.loads(arguments.peers.read_text())
        results = json.loads(arguments.results.read_text())
    except (OSError, ValueError) as error:
        parser.error(str(error))
    # The peers' times are from real scans, and a wrong pose has no time.
    rows = [
        row
        for row in results
        if row["system"] == "voxreg" and row["workload"] in peers["best"]
        if row["valid"] and not row["simulated"]
    ]
    if not rows:
        parser.error(f"{arguments.results} has no valid row from real scans")
    workloads = [name for name in peers["best"] if any(row["workload"] == name for row in rows)]

    # Text stays text, and the same input gives the same bytes.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "voxreg"}):
        draw(gather(rows, peers), workloads).savefig(arguments.chart, metadata={"Date": None})


if __name__ == "__main__":
    main()

"""Draws the figures that `make bench` left in a folder.

Usage: python benchmarks/plot.py FOLDER PICTURE
"""

import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

_SAMPLES_A_POINT = 12


def draw_search(axes, recall, peers):
    sizes = [int(size) for size in recall]
    for read, style in (("search", "o-"), ("profile", ".--"), ("where", ".:")):
        times_ms = [figures[read]["p95_ms"] for figures in recall.values()]
        axes.plot(sizes, times_ms, style, color="tab:blue", label=f"robomem {read}")
    hybrid = [
        (f"{peer}, {kind}", figures["size"], search["p95_ms"])
        for peer, figures in peers.items()
        for kind, search in figures["searches"].items()
        if peer != "robomem" and kind != "by vector alone"
    ]
    for number, (label, size, p95_ms) in enumerate(hybrid):
        axes.plot(size, p95_ms, "sD^v"[number % 4], color=f"C{number + 1}", label=label)
    axes.set(xscale="log", yscale="log", xlabel="memories", ylabel="ms", title="Reads, p95")
    axes.legend(frameon=False, fontsize=8)


def draw_live(cpu_axes, ram_axes, samples):
    minutes = np.array([sample["time_s"] for sample in samples]) / 60
    nodes = list(samples[0]["pss_mb"])
    pss_gb = [[sample["pss_mb"][node] / 1000 for sample in samples] for node in nodes]
    ram_axes.stackplot(minutes, pss_gb, labels=nodes)
    ram_axes.axhline(3, color="black", linestyle="--", linewidth=1)
    ram_axes.set(xlabel="minutes", ylabel="GB", title="Live: summed PSS")
    ram_axes.legend(frameon=False, fontsize=8, ncols=2, loc="upper left")

    samples, minutes = samples[::_SAMPLES_A_POINT], minutes[::_SAMPLES_A_POINT]
    cpu_s = np.array([[sample["cpu_s"][node] for sample in samples] for node in nodes])
    cpu_axes.stackplot(minutes[1:], np.diff(cpu_s) / np.diff(60 * minutes))
    cpu_axes.axhline(1, color="black", linestyle="--", linewidth=1)
    cpu_axes.set(xlabel="minutes", ylabel="cores", title="Live: CPU", ylim=(0, 1.2))


def main(folder, picture):
    def figures(name):
        path = Path(folder) / f"{name}.json"
        return json.loads(path.read_text()) if path.exists() else {}

    figure = Figure(figsize=(11, 3.4), dpi=90, layout="constrained")
    search_axes, cpu_axes, ram_axes = figure.subplots(1, 3)
    draw_search(search_axes, figures("recall"), figures("peers"))
    if live := figures("live"):
        draw_live(cpu_axes, ram_axes, live["samples"])
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Draws the reliability diagram from the output of `scenarios.py --out`."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import binomtest

EDGES = (0.0, 0.6, 0.7, 0.8, 0.9, 1.0001)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    confidences, right = np.array(json.loads(arguments.answers.read_text())).T
    figure, axes = plt.subplots(figsize=(4.6, 4.2), layout="constrained")
    axes.plot([0, 1], [0, 1], ":", color="grey", label="Perfect calibration")
    bins = np.digitize(confidences, EDGES)
    for index in np.unique(bins):
        mean, marks = confidences[bins == index].mean(), right[bins == index]
        low, high = binomtest(int(marks.sum()), len(marks)).proportion_ci(method="wilson")
        errors = [[marks.mean() - low], [high - marks.mean()]]
        axes.errorbar(mean, marks.mean(), errors, fmt="o", color="tab:blue", capsize=3)
        axes.annotate(
            f"{len(marks)}", (mean, low), (0, -12), textcoords="offset points", ha="center"
        )
    axes.set(xlabel="Confidence", ylabel="Share of answers that are right")
    axes.set(xlim=(0.2, 1), ylim=(0.2, 1.01))
    axes.set_title("Held-out answers: counts and 95 % intervals", fontsize=10)
    axes.legend(loc="lower right")
    figure.savefig(arguments.picture, dpi=110)


if __name__ == "__main__":
    main()

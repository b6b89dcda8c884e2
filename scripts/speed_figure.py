"""Draw accuracy against time, from the lines that bench_presets.py printed."""

import argparse
import json
from pathlib import Path

from matplotlib.ticker import LogLocator

from fw2v.analysis.figures import drawing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("figure")
    options = parser.parse_args()
    points = list(map(json.loads, options.results.read_text("utf-8").splitlines()))
    trainers = sorted({point["trainer"] for point in points})
    with drawing(options.figure, (8, 4.2)) as axes:
        for trainer, marker in zip(trainers, "os^Dv", strict=False):
            own = [point for point in points if point["trainer"] == trainer]
            places = [(point["seconds"], point["analogy"]) for point in own]
            axes.plot(*zip(*places, strict=True), marker, markersize=8, label=trainer)
            for point, place in zip(own, places, strict=True):
                above = {"xytext": (0, 8), "textcoords": "offset points", "ha": "center"}
                axes.annotate(point["label"], place, size=9, **above)
        axes.set(xscale="log", xlabel="Seconds, whole process", ylabel="Analogy accuracy, %")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.margins(0.12)
        axes.grid(color="0.9")
        axes.legend(loc="upper left")


if __name__ == "__main__":
    main()

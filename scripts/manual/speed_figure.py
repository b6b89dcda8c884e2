"""The figure of accuracy against time, from the results of bench/speed.py."""

from bench.results import Row
from matplotlib.ticker import LogLocator

from fw2v.plots.figures import drawing


def draw_speeds(path: str, rows: dict[str, Row]) -> None:
    """Draw a point for gensim and for each preset."""
    points = []
    for name, row in rows.items():
        if "-repeatable" not in name:
            trainer, *flags = name.split()  # Our rows are named "fw2v -preset NAME ...".
            preset = flags[1] if len(flags) > 1 else ""
            points.append(row | {"trainer": trainer, "label": preset})
    trainers = sorted({point["trainer"] for point in points})
    with drawing(path, (8, 4.2)) as axes:
        for trainer, marker in zip(trainers, "os^Dv", strict=False):
            series = [point for point in points if point["trainer"] == trainer]
            places = [(point["seconds"], point["analogy"]) for point in series]
            axes.plot(*zip(*places, strict=True), marker, markersize=8, label=trainer)
            for point, place in zip(series, places, strict=True):
                above = {"xytext": (0, 8), "textcoords": "offset points", "ha": "center"}
                axes.annotate(point["label"].replace("none", "default"), place, size=9, **above)
        axes.set(xscale="log", xlabel="Seconds, whole process", ylabel="Analogy accuracy, %")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.margins(0.12)
        axes.grid(color="0.9")
        axes.legend(loc="upper right")

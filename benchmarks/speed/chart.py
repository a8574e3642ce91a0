"""A chart of each store's time for each operation."""

from pathlib import Path

from matplotlib.figure import Figure

MARKS = (("o", "#5b4bdb"), ("s", "#d9822b"), ("D", "#17998a"), ("x", "#8a8a96"), ("+", "#5b4bdb"))
TITLES = {"langgraph": "LangGraph", "mem0": "mem0"}


def draw(saved, path: Path):
    figure = Figure(figsize=(10, 3.8), layout="constrained", facecolor="white")
    for axes, (title, results) in zip(
        figure.subplots(1, len(saved), squeeze=False)[0], saved.items(), strict=True
    ):
        for (name, (times, _)), (mark, colour) in zip(results.items(), MARKS, strict=False):
            axes.plot(times.values(), times.keys(), mark, color=colour, label=name)
        axes.set(xscale="log", title=TITLES[title], xlabel="median ms (log scale); left is faster")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.invert_yaxis()
        axes.grid(axis="y", color="#e4e4ea")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="upper center", bbox_to_anchor=(0.4, -0.2), ncols=3, frameon=False)
    figure.savefig(path, dpi=110, metadata={"Software": None})

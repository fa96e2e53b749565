"""The results as a chart: a panel for each workload, and a bar for each peer."""

import math
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .page import figure
from .race import Row
from .sandboxes import COMMAND, EXEC, NATIVE, OURS, Peer

COLUMNS = 4
COLOURS = {OURS: "#d95f02", COMMAND: "#f2b27e", EXEC: "#c4c4c4", NATIVE: "#c4c4c4"}
OTHER_SANDBOX = "#5b7fa6"


def draw(path: Path, peers: Sequence[Peer], rows: Sequence[Row]) -> None:
    # Text stays text, which keeps the file small, and the salt keeps its ids the same from run to run.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "peers", "font.size": 9})
    matplotlib.rcParams["font.sans-serif"] = ["DejaVu Sans", "Verdana"]
    across, down = min(COLUMNS, len(rows)), math.ceil(len(rows) / COLUMNS)
    chart = Figure(figsize=(1.2 + 2.1 * across, 0.3 + down * (0.5 + 0.21 * len(peers))), layout="constrained")
    chart.suptitle("Milliseconds for one run: shorter is better", fontsize=10)
    for index, row in enumerate(rows):
        panel = chart.add_subplot(down, across, index + 1)
        lengths = [row.ms.get(peer, 0) for peer in peers]
        bars = panel.barh(range(len(peers)), lengths, color=[COLOURS.get(peer, OTHER_SANDBOX) for peer in peers])
        panel.bar_label(bars, [figure(ms) if ms else "cannot" for ms in lengths], padding=3)
        panel.set_title(row.workload.title, loc="left", fontsize=9, fontweight="bold")
        panel.set(xticks=[], xlim=(0, 1.45 * max(lengths) or 1), ylim=(len(peers) - 0.5, -0.5))
        panel.set_yticks(range(len(peers)), [peer.title for peer in peers])
        panel.tick_params(left=False, labelleft=index % across == 0)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    chart.savefig(path, metadata={"Date": None})

"""Draws a run's log."""

import json
from pathlib import Path

from matplotlib.figure import Figure

LOG = "log.jsonl"
CURVES = "curves.png"
_NOT_DRAWN = ("step", "minutes_left")


def draw_curves(run: Path) -> None:
    if not (run / LOG).exists():
        return
    # A resumed run repeats the steps since its checkpoint; the later row stands.
    rows = {row["step"]: row for row in map(json.loads, (run / LOG).read_text().splitlines())}
    names = list(dict.fromkeys(name for row in rows.values() for name in row if name not in _NOT_DRAWN))
    figure = Figure((7, 1.7 * len(names)), layout="constrained")
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for name, panel in zip(names, panels, strict=True):
        steps = [step for step in sorted(rows) if name in rows[step]]
        panel.plot(steps, [rows[step][name] for step in steps], ".-")
        panel.set_title(name, loc="left")
    panels[-1].set_xlabel("step")
    figure.savefig(run / CURVES)

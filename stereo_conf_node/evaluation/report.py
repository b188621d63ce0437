"""An evaluation as JSON and as one self-contained HTML page."""

import base64
import html
import io
import json
from pathlib import Path
from typing import Any, Dict, List, Mapping

import cv2
import numpy as np
from matplotlib.figure import Figure

from ..presentation.text_table import Table, cells
from .metrics import SHARES

TABLES = {
    "measures": (
        "Measures",
        "The share wrong by over 1 px among the most confident pixels. AUC is its mean over the "
        "best 1 to 80%. All rows but OpenCV's rank the same answers.",
    ),
    "scenes": (
        "Scenes",
        "Promised is the mean confidence and delivered the share that is right. A pooled gap can "
        "hide scenes that cancel, so read it beside each scene's.",
    ),
    "pooling_auc": (
        "Pooling against filter strength",
        "The AUC of the peak ratio, alone and averaged over 5x5 cells, as the cost filter weakens.",
    ),
    "walls": (
        "Walls",
        "Distances from the plane fitted to each pair. Promised is the mean confidence and "
        "delivered the share within 1 px of the plane.",
    ),
}
_STYLE = (
    "body{font:15px/1.5 sans-serif;max-width:72em;margin:2em auto;padding:0 1em}img{max-width:100%}"
    "table{border-collapse:collapse;display:block;overflow-x:auto}"
    "td,th{padding:.2em .7em;text-align:right;border-bottom:1px solid #ddd}"
    "td:first-child{text-align:left}"
)


def write_report(
    folder: Path, title: str, summary: Dict[str, Any], pictures: Mapping[str, np.ndarray]
) -> None:
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{html.escape(title)}</title>',
        f"<style>{_STYLE}</style><h1>{html.escape(title)}</h1>",
        _image(_charts(summary), "png", "Sparsification and calibration curves"),
    ]
    for key, (heading, explanation) in TABLES.items():
        if key in summary:
            parts += [f"<h2>{heading}</h2><p>{explanation}</p>", _table(summary[key])]
    for name, picture in pictures.items():
        jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
        parts += [f"<h3>{html.escape(name)}</h3>", _image(jpeg, "jpeg", name)]

    strict = json.loads(json.dumps(summary), parse_constant=lambda _: None)  # JSON has no NaN
    (folder / "report.json").write_text(json.dumps(strict, indent=1))
    (folder / "report.html").write_text("\n".join(parts), "utf-8", "replace")


def _table(table: Table) -> str:
    def line(row: List[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in row)}</tr>"

    header, *rows = cells(table)
    return f"<table>{line(header, 'th')}{''.join(line(row, 'td') for row in rows)}</table>"


def _image(content: bytes, kind: str, description: str) -> str:
    data = base64.b64encode(content).decode()
    return f'<img alt="{html.escape(description)}" src="data:image/{kind};base64,{data}">'


def _charts(summary: Dict[str, Any]) -> bytes:
    figure = Figure((12, 4.8), layout="constrained")
    sparsification, calibration = figure.subplots(1, 2)
    for index, (name, curve) in enumerate(summary["sparsification"].items()):
        style = ":" if name in ("oracle", "random") else "-"
        sparsification.plot(
            100 * SHARES, 100 * np.array(curve), style, label=name, lw=1.3 + (index == 0)
        )
    sparsification.set(xlabel="pixels kept, most confident first (%)", ylabel="wrong (%)")
    sparsification.legend()

    each = np.array(list(summary["reliability"].values()))
    for bins, colour in [*((one, "0.8") for one in each), (each.sum(axis=0), "C0")]:
        counts, promised, delivered = bins[:, bins[0] >= 50]
        calibration.plot(promised / counts, delivered / counts, ".-", color=colour)
    calibration.plot([0, 1], [0, 1], "k:")
    calibration.set(xlabel="promised", ylabel="delivered", title="each scene in grey, all in blue")
    out = io.BytesIO()
    figure.savefig(out, format="png")
    return out.getvalue()

"""What a notebook shows for a result: tables, and a chart that is drawn without any library."""

import math
from collections.abc import Iterable, Mapping, Sequence
from html import escape

import numpy as np

from evoyard.arrays import Array
from evoyard.wording import amount, figure

# Okabe and Ito's colours. A notebook's chart leaves out black, which a dark theme would hide.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
DASHES = ("none", "7 3", "2 2")
WIDTH, HEIGHT, LEFT, TOP, RIGHT, BOTTOM = 560, 260, 64, 10, 20, 42
MOST_POINTS, KEY_HEIGHT = 300, 17


def html_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table. All its cells are plain text."""

    def row(cells: Sequence[str], tag: str) -> str:
        opened = f'<{tag} style="text-align:left">'
        return f"<tr>{''.join(f'{opened}{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    lines = [row(header, "th")] * bool(header) + [row(cells, "td") for cells in rows]
    return f"<p><b>{escape(title)}</b></p><table>{''.join(lines)}</table>"


def svg_chart(curves: Mapping[str, tuple[Array, Array]], x_label: str, y_label: str) -> str:
    """Return lines on common axes, with a key. Without any finite point, there is nothing."""
    lines = {name: _thinned(*map(np.asarray, curve)) for name, curve in curves.items()}
    if not (lines := {name: line for name, line in lines.items() if line.size}):
        return ""
    points = np.vstack([*lines.values()])
    xs, ys = _ticks(0, points[:, 0].max()), _ticks(points[:, 1].min(), points[:, 1].max())
    right, bottom = WIDTH - RIGHT, HEIGHT - BOTTOM

    def across(x: Array) -> Array:
        return np.interp(x, xs[[0, -1]], (LEFT, right)).round(1)

    def down(y: Array) -> Array:
        return np.interp(y, ys[[0, -1]], (bottom, TOP)).round(1)

    parts = [_text((LEFT + right) / 2, HEIGHT - 8, x_label, "middle")]
    parts.append(f'<g transform="rotate(-90)">{_text(-bottom / 2, 12, y_label, "middle")}</g>')
    parts += [
        _text(x, bottom + 16, amount(v), "middle") for v, x in zip(xs, across(xs), strict=True)
    ]
    for value, y in zip(ys, down(ys), strict=True):
        parts.append(f'<path d="M{LEFT} {y}H{right}" stroke="#888" stroke-opacity="0.3"/>')
        parts.append(_text(LEFT - 6, y + 4, figure(value), "end"))
    for number, (name, line) in enumerate(lines.items()):
        look = f'stroke="{PALETTE[number % 6]}" stroke-dasharray="{DASHES[number // 6 % 3]}"'
        path = " ".join(map("{},{}".format, across(line[:, 0]), down(line[:, 1])))
        key = HEIGHT + KEY_HEIGHT * number + 8
        parts.append(
            f'<path d="M{path}h0M{LEFT} {key}h24" fill="none" stroke-width="2" '
            f'stroke-linecap="round" {look}/>'
        )
        parts.append(_text(LEFT + 30, key + 4, name, "start"))
    size = f'width="{WIDTH}" height="{HEIGHT + KEY_HEIGHT * len(lines)}"'
    font = 'font-family="sans-serif" font-size="12" fill="currentColor"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>{"".join(parts)}</svg>'


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def _thinned(x: Array, y: Array) -> Array:
    """Return the finite points as rows. Where there are many, neighbours are averaged."""
    points = np.column_stack([x, y]).astype(float)
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) <= MOST_POINTS:
        return points
    return np.array([part.mean(axis=0) for part in np.array_split(points, MOST_POINTS)])


def _ticks(low: float, high: float) -> Array:
    """Return a few round numbers, from one at most `low` to one at least `high`."""
    rough = ((high - low) or abs(high) or 1) / 5
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    first = math.floor(low / step)
    return step * np.arange(first, max(first + 1, math.ceil(high / step)) + 1, dtype=float)

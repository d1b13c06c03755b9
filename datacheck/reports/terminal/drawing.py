"""Histograms, maps and traces in block characters, which read the same without colour."""

from collections.abc import Iterator, Sequence

import numpy as np
from rich.text import Text

from datacheck.arrays import Array
from datacheck.findings import Pairs, Picture, Trace

_BARS = " ▁▂▃▄▅▆▇█"
_MAP_ROWS, _MAP_COLUMNS, _TRACE_COLUMNS = 14, 60, 56
_SOUND, _SHADES = ("·", "green"), "░▒█"


def histogram(counts: Sequence[int], width: int) -> str:
    """Any count above zero shows, so a lone outlier does."""
    bars = np.asarray(counts, float)
    if len(bars) > width and len(filled := np.flatnonzero(bars)) > 2:
        # Whole numbers fill only every few bins, and pooling the empty ones would draw ripples.
        bars = bars[:: np.gcd.reduce(filled)]
    bars = _pooled(bars, width) if len(bars) > width else bars
    heights = np.ceil(8 * bars / bars.max(initial=1e-9)).astype(int)
    return "".join(_BARS[height] for height in heights)


def evidence(shown: Picture | Trace | Pairs) -> Iterator[Text]:
    if not isinstance(shown, Pairs):  # Characters are too coarse to compare two samples.
        yield from _map(shown) if isinstance(shown, Picture) else _trace(shown)


def _map(picture: Picture) -> Iterator[Text]:
    # A character is about twice as tall as it is wide.
    height, width = picture.marked.shape
    scale = min(_MAP_ROWS / height, _MAP_COLUMNS / 2 / width, 1)
    rows, columns = max(3, round(height * scale)), max(6, round(2 * width * scale))
    filled, marked = (
        _pooled(_pooled(each, rows).T, columns).T for each in (picture.filled, picture.marked)
    )
    # Stray marks would fog a picture that is full of them, but a lone one must show.
    least = min(0.03, marked.max() / 2)
    shades = (marked[..., None] > [least, 0.2, 0.6]).sum(axis=-1)
    yield Text(f"┌{'─' * columns}┐", "dim")
    for sound, row in zip(filled, shades, strict=True):
        cells = [
            (_SHADES[shade - 1], "red") if shade else _SOUND if share > 0.1 else " "
            for share, shade in zip(sound, row, strict=True)
        ]
        yield Text.assemble(("│", "dim"), *cells, ("│", "dim"))
    yield Text(f"└{'─' * columns}┘", "dim")
    good, bad = picture.legend
    legend = (_SHADES, "red"), (f" {bad}  ", "dim"), _SOUND, (f" {good}", "dim")
    yield Text.assemble((f"{picture.caption}:  ", "dim"), *legend)


def _trace(trace: Trace) -> Iterator[Text]:
    """Single batches at even steps: averaging neighbours would hide their swings."""
    shown = np.unique(np.linspace(0, len(trace.means) - 1, _TRACE_COLUMNS).astype(int))
    both = np.stack([trace.means[shown], trace.shuffled[shown]])
    heights = 1 + np.round(7 * (both - both.min()) / (np.ptp(both) or 1)).astype(int)
    for row, name, style in zip(heights, ("as read", "shuffled"), ("red", "green"), strict=True):
        yield Text.assemble(("".join(_BARS[height] for height in row), style), (f" {name}", "dim"))
    yield Text(trace.caption, "dim")


def _pooled(values: Array, size: int) -> Array:
    """Means over `size` even stretches of the first axis."""
    starts = np.arange(size) * len(values) // size
    lengths = np.maximum(1, np.diff(starts, append=len(values)))
    return np.asarray((np.add.reduceat(values, starts).T / lengths).T)

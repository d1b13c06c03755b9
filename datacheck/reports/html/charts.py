"""Charts in inline SVG. Their labels are HTML, so they keep their size on a narrow screen."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from datacheck.arrays import Array
from datacheck.reports.html.markup import Html, tag
from datacheck.wording import brief

_WIDTH, _HEIGHT = 1000, 200
#: Any share above zero is this tall, so that a lone outlier shows.
_LEAST_HEIGHT = 5
_MOST_POINTS = 400


def legend(styles: Mapping[str, str]) -> Html:
    return tag("span.legend", (tag("span", tag(f"i.{s}"), name) for name, s in styles.items()))


def steps(shares: Mapping[str, Array], ends: Sequence[str]) -> Html:
    """Histograms over one another, by style."""
    paths = []
    for style, heights in _heights(shares).items():
        edges = np.linspace(0, _WIDTH, len(heights) + 1)[1:]
        outline = "".join(
            f"V{_HEIGHT - h:.0f}H{x:.0f}" for h, x in zip(heights, edges, strict=True)
        )
        paths.append(tag(f"path.area.{style}", d=f"M0 {_HEIGHT}{outline}V{_HEIGHT}"))
    return _chart("small", paths, "histogram", ends)


def bars(shares: Mapping[str, Array], ends: Sequence[str]) -> Html:
    """Bars side by side, by style."""
    paths = []
    for index, (style, heights) in enumerate(_heights(shares).items()):
        slot = _WIDTH / len(heights)
        width = min(0.8 * slot / len(shares), 90)
        lefts = slot * (np.arange(len(heights)) + 0.5) + width * (index - len(shares) / 2)
        outline = "".join(
            f"M{x:.0f} {_HEIGHT}v{-h:.0f}h{width:.0f}V{_HEIGHT}"
            for x, h in zip(lefts, heights, strict=True)
            if h
        )
        paths.append(tag(f"path.bar.{style}", d=outline))
    return _chart("small", paths, "bar chart", ends)


def lines(
    series: Mapping[str, Array], ends: Sequence[str], about: str, marked: int | None = None
) -> Html:
    """On one scale, by style. A long series shows single points: means would hide its swings."""
    everything = np.concatenate([np.asarray(each, float) for each in series.values()])
    finite = everything[np.isfinite(everything)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    longest, paths = max(map(len, series.values())), []

    def across(at: float) -> str:
        return f"{_WIDTH * at / (longest - 1) if longest > 1 else _WIDTH / 2:.0f}"

    if marked is not None:
        paths.append(tag("path.rule", d=f"M{across(marked)} 0V{_HEIGHT}"))
    for style, values in series.items():
        shown = np.unique(np.linspace(0, len(values) - 1, _MOST_POINTS).astype(int))
        points = [
            f"{across(at)} {_HEIGHT * (1 - fraction(float(values[at]), low, high)):.1f}"
            for at in shown
            if np.isfinite(values[at])
        ]
        if points:
            paths.append(tag(f"path.line.{style}", d=f"M{' '.join(points)}"))
        if 0 < len(points) <= 30:
            paths.append(tag(f"path.dots.{style}", d="".join(f"M{each}h0" for each in points)))
    scale = tag("div.scale", (tag("span", brief(v)) for v in (high, low / 2 + high / 2, low)))
    return tag("div.plot", scale, _chart("large", paths, about, ends))


def meters(rows: Iterable[tuple[str, Mapping[str, tuple[float, str]]]]) -> Html:
    """Horizontal bars: a name, and by style a length from 0 to 1 with its figure."""

    def drawn(style: str, length: float, figure: str) -> Html:
        width = f"width:max({100 * length:.1f}%,{2 * (length > 0)}px)"
        return tag(f"span.meter.{style}", tag("span", tag("i", style=width)), figure)

    cells = (
        (tag("span.name", name), tag("span", (drawn(style, *bar) for style, bar in bars.items())))
        for name, bars in rows
    )
    return tag("div.meters", cells)


def fraction(value: float, low: float, high: float) -> float:
    """Of the way from low to high. Halving keeps the widest range of floats finite."""
    span = high / 2 - low / 2
    return (value / 2 - low / 2) / span if span else 0.5


def _heights(shares: Mapping[str, Array]) -> dict[str, Array]:
    most = max(each.max() for each in shares.values()) or 1
    return {
        style: np.where(each > 0, np.maximum(_LEAST_HEIGHT, _HEIGHT * each / most), 0)
        for style, each in shares.items()
    }


def _chart(size: str, paths: list[Html], about: str, ends: Sequence[str]) -> Html:
    box = f"0 0 {_WIDTH} {_HEIGHT}"
    svg = tag("svg", paths, viewBox=box, preserveAspectRatio="none", role="img", aria_label=about)
    return tag(f"div.chart.{size}", svg, tag("div.ends", (tag("span", end) for end in ends)))

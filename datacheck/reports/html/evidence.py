"""A finding's evidence: a mask map, a radar frame before and after, batch means, or pairs."""

import numpy as np

from datacheck.arrays import Array
from datacheck.findings import Pairs, Picture, Sample, Trace
from datacheck.reports.html import charts, images
from datacheck.reports.html.markup import Child, Html, table, tag
from datacheck.wording import clipped

#: With fewer marked tiles than this, each gets a ring.
_FEW_MARKS = 30
_FEW_FIELDS = 8
_PAIR_SIDE = 170


def render(shown: Picture | Trace | Pairs) -> Html:
    if isinstance(shown, Pairs):
        are_tall = any(len(sample.fields) > _FEW_FIELDS for sample, _ in shown.pairs)
        pairs = tag("div.pairs", (_pair(*pair) for pair in shown.pairs[: 2 if are_tall else None]))
        return _figure(shown.caption, None, pairs)
    if isinstance(shown, Trace):
        series = {"good": shown.shuffled, "fault": shown.means}
        chart = charts.lines(series, ["first batch", f"batch {len(shown.means):,}"], shown.caption)
        legend = charts.legend({"as read": "fault", "fully shuffled": "good"})
        return _figure(shown.caption, legend, chart)
    return _map(shown)


def _figure(caption: str, legend: Html | None, body: Html) -> Html:
    return tag("figure", tag("figcaption", caption, legend), body)


def _map(picture: Picture) -> Html:
    good, bad = picture.legend
    values = picture.filled if picture.values is None else picture.values
    if picture.mended is None:
        grey = 40 + 0.7 * images.shaded(values)
        pixels, rings = images.marked(grey, picture.marked), _rings(picture.marked)
        legend = charts.legend({bad: "fault", f"{good}, shaded by value": "grey"})
        return _figure(picture.caption, legend, images.image(pixels, f"the {bad} cells", rings))
    before, after = (images.echo(each, float(values.max())) for each in (values, picture.mended))
    views = {"before": before, f"the {bad}": images.marked(after, picture.marked), "after": after}
    frames = (tag("div", images.image(v, name), tag("small", name)) for name, v in views.items())
    legend = charts.legend({"echo, weak to strong": "echo", bad: "fault"})
    return _figure(picture.caption, legend, tag("div.frames", frames))


def _rings(marked: Array) -> Child:
    places = (np.argwhere(marked > 0) + 0.5) / marked.shape
    few = places if len(places) <= _FEW_MARKS else ()
    return (tag("i.ring", style=f"top:{top:.1%};left:{left:.1%}") for top, left in few)


def _pair(*pair: Sample) -> Html:
    """Values that differ are highlighted."""
    rows: list[list[Child]] = []
    tensors = [each.cells for each in pair if each.cells is not None and each.cells.size]
    if len(tensors) == 2:
        rows.append(["", *_drawn(tensors)])
    for name in pair[0].fields | pair[1].fields:
        values = [each.fields.get(name, "") for each in pair]
        style = "span" if values[0] == values[1] else "mark"
        rows.append([clipped(name, 60), *(tag(style, value) for value in values)])
    style = ".pair" if any(each.fields for each in pair) else ".pair.nameless"
    return table(["", *(_short(each.place) for each in pair)], rows, style)


def _short(place: str) -> Html:
    """The last folders tell the split and the class."""
    parts = place.split("/")
    shown = place if len(parts) <= 3 else "/".join(["…", *parts[-3:]])
    return tag("span", shown, title=clipped(place, 300))


def _drawn(tensors: list[Array]) -> list[Html]:
    if any(each.squeeze().ndim < 2 for each in tensors):
        series = (np.ma.filled(each.astype(float), np.nan).ravel() for each in tensors)
        return [charts.lines({"train": each}, [], "the sample's values") for each in series]
    planes = [images.plane_of(each.squeeze()) for each in tensors]
    # Each has its own scale, so that a copy in other units looks like the copy that it is.
    return [images.image(images.shaded(plane), "the sample", side=_PAIR_SIDE) for plane in planes]

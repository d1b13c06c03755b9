"""Each feature's distribution, with the splits on one scale."""

from collections import Counter

import numpy as np

from datacheck.arrays import Array
from datacheck.report import FeatureFacts, Report
from datacheck.reports import summary
from datacheck.reports.groups import MARKS, REST
from datacheck.reports.html import charts
from datacheck.reports.html.markup import Child, Html, section, table, tag, within
from datacheck.wording import brief, clipped, counted, percent

_MOST_FEATURES, _OPEN_FEATURES = 240, 24
_MOST_CATEGORIES, _MOST_CLASSES = 5, 10
_BINS, _MOST_BARS = (16, 48), 24
_SIZE = 800_000

Facts = dict[str, FeatureFacts]  #: of one feature, by split


def render(report: Report) -> Html | None:
    features: dict[str, FeatureFacts] = {}
    for split in report.splits.values():
        features |= {name: each for name, each in split.features.items() if name not in features}
    if not features:
        return None
    kinds = summary.feature_kinds(report)
    first = summary.notable(report, features, _OPEN_FEATURES)
    others = (n for n in summary.notable(report, features, _MOST_FEATURES) if n not in first)
    cards = within(_SIZE, (_card(report, name, kinds.get(name)) for name in (*first, *others)))
    folded, left = cards[_OPEN_FEATURES:], len(features) - len(cards)
    more = tag("summary", counted(len(folded), "more feature"))
    return section(
        "Distributions",
        "as shares of each split's finite, unmasked values",
        tag("p", charts.legend({name: name for name in report.splits}))
        if len(report.splits) > 1
        else None,
        tag("div.grid", cards[:_OPEN_FEATURES]),
        tag("details", more, tag("div.grid", folded)) if folded else None,
        tag("p.quiet", f"And {counted(left, 'more feature')}: {REST}.") if left else None,
    )


def _card(report: Report, name: str, kind: str | None) -> Html:
    facts = {
        s: split.features[name] for s, split in report.splits.items() if name in split.features
    }
    first, absent = next(iter(facts.values())), report.splits.keys() - facts.keys()
    title = tag(
        "h3",
        kind and tag(f"span.mark.{kind}", MARKS[kind], title=kind),
        tag("span.name", clipped(name, 80)),
        tag("span.role", first.role) if first.role not in ("input", name) else None,
        tag("small", summary.type_of(first)),
    )
    body = _categories(facts) if first.dtype == "text" else _numbers(facts)
    note = tag("p.quiet", f"Not in {' or '.join(sorted(absent))}.") if absent else None
    return tag("div.card.feature", title, body, note)


def _categories(facts: Facts) -> Child:
    if any(each.dtype == "text" and each.categories is None for each in facts.values()):
        return tag("p.quiet", "Too many different values to count.")
    counts = {split: each.categories for split, each in facts.items() if each.categories}
    if not counts:
        return tag("p.quiet", "No values.")
    totals = {split: sum(each.values()) for split, each in counts.items()}
    shares = {s: {value: n / totals[s] for value, n in each.items()} for s, each in counts.items()}
    summed = sum(map(Counter, shares.values()), Counter[str]())
    most = max(max(each.values()) for each in shares.values())
    limit = _MOST_CLASSES if any(f.role == "label" for f in facts.values()) else _MOST_CATEGORIES
    shown = [value for value, _ in summed.most_common(limit + (len(summed) == limit + 1))]

    def bars(value: str) -> dict[str, tuple[float, str]]:
        own = {split: each.get(value, 0) for split, each in shares.items()}
        return {split: (share / most, percent(share, 1)) for split, share in own.items()}

    left = len(summed) - len(shown)
    note = tag("p.quiet", f"and {left:,} more values") if left else None
    return charts.meters((clipped(value, 60), bars(value)) for value in shown), note


def _numbers(facts: Facts) -> Child:
    first = next((each for each in facts.values() if each.low is not None), None)
    if first is None:
        return tag("p.quiet", "No values.")
    # A split that holds times where another holds numbers shares no scale with it.
    facts = {s: each for s, each in facts.items() if isinstance(each.low, type(first.low))}
    ends = [end for each in facts.values() for end in (each.low, each.high) if end is not None]
    low, high = min(ends, key=_number), max(ends, key=_number)
    chart = _chart(facts, _number(low), _number(high), [_shown(low), _shown(high)])
    columns = ("low", "high") if isinstance(low, str) else ("low", "mean", "deviation", "high")
    rows = (
        [tag(f"span.split.{split}", split), *(_shown(getattr(each, key)) for key in columns)]
        for split, each in facts.items()
    )
    return chart, table(
        ["", *(key.replace("deviation", "sd") for key in columns)], rows, ".figures"
    )


def _chart(facts: Facts, low: float, high: float, ends: list[str]) -> Html:
    spreads = {split: _spread(each, low, high) for split, each in facts.items()}
    # Whole numbers fill only every few bins, and get a bar each if they are few.
    filled = np.unique(np.concatenate([at[shares > 0] for at, shares in spreads.values()]).round(6))
    slots = round(1 / np.diff(filled).min()) + 1 if len(filled) > 1 else 1
    if slots <= _MOST_BARS:
        bars = {
            split: np.bincount((at * (slots - 1)).round().astype(int), shares, slots)
            for split, (at, shares) in spreads.items()
        }
        return charts.bars(bars, ends if slots > 1 else ["", ends[0], ""])
    fewest = min(sum(each.histogram) for each in facts.values())
    bins = int(np.clip(fewest**0.5, *_BINS))
    return charts.steps({s: _rebinned(*spread, bins) for s, spread in spreads.items()}, ends)


def _spread(facts: FeatureFacts, low: float, high: float) -> tuple[Array, Array]:
    """Where the bins lie on the common scale, from 0 to 1, and their shares."""
    counts = np.asarray(facts.histogram or [1], float)
    if len(filled := np.flatnonzero(counts)) > 2:
        counts = counts[:: np.gcd.reduce(filled)]
    start, stop = (charts.fraction(_number(end), low, high) for end in (facts.low, facts.high))
    return np.linspace(start, stop, len(counts)), counts / counts.sum()


def _rebinned(at: Array, shares: Array, bins: int) -> Array:
    """Each bin is spread over its width, as counting whole bins would draw ripples."""
    half = min(max((at[-1] - at[0]) / max(1, len(at) - 1), 1e-9), 1 / _MOST_BARS) / 2
    edges = np.column_stack([at - half, at + half]).ravel()
    below = np.column_stack([shares.cumsum() - shares, shares.cumsum()]).ravel()
    total = np.interp(np.linspace(0, 1, bins + 1)[1:-1], np.maximum.accumulate(edges), below)
    return np.asarray(np.diff(total, prepend=0, append=1).round(14))


def _number(end: float | str | None) -> float:
    return float(np.datetime64(end, "s").astype(np.int64) if isinstance(end, str) else end or 0)


def _shown(end: float | str | None) -> str:
    return "" if end is None else end[:16].replace("T", " ") if isinstance(end, str) else brief(end)

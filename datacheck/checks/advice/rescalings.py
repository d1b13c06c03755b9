"""Numbers that one split holds on another scale or in another order, in words and in Python."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from datacheck.checks.advice import conversions, orders
from datacheck.checks.advice.conversions import Conversion
from datacheck.checks.advice.mismatches import Mismatch, held
from datacheck.scan.cells.feature import Feature
from datacheck.scan.distributions.comparison import Comparison, Pair
from datacheck.scan.distributions.lanes import Lanes, has_columns
from datacheck.scan.split import Split
from datacheck.wording import brief, listed

_FITTED = "Only one split was standardised or scaled, or their units differ."


def in_numbers(training: str, split: Split, comparison: Comparison) -> Iterator[Mismatch]:
    """A whole feature is tried before its lanes, and a change of order before one of scale."""
    settled: set[str] = set()
    for pair in comparison.tensors:
        name = pair.names[0]
        usual, own = comparison.features[name]
        # Three like sensors are no colours: their windows differ in tint by wandering alone.
        is_picture = len(own.shape) > 2
        if is_picture and (found_order := _normalised_colours(split, pair, usual, own)):
            yield found_order
        elif order := (is_picture and orders.colour_order(pair)) or orders.lane_order(pair):
            yield _reordered(split, pair, order, "channels")
        elif conversion := conversions.by_range(usual.values, own.values) or _for_all(
            pair, usual, own
        ):
            yield _converted(training, split, name, usual, {}, conversion)
        elif len(own.shape) == 1 or not (found := _proven(pair)):
            continue
        else:
            yield _converted(training, split, name, usual, found[name], None)
        settled.add(name)

    columns = comparison.columns
    is_open = [
        name not in settled and split.features[name].kind == "number" for name in columns.names
    ]
    columns = columns.take(np.flatnonzero(is_open))
    is_tabular = np.array([split.features[name].shape == () for name in columns.names], bool)
    arrays = dict.fromkeys(columns.names[~is_tabular])
    for is_in in (is_tabular, *(columns.names == name for name in arrays)):
        pair = columns.take(np.flatnonzero(is_in))
        if order := orders.lane_order(pair):
            yield _reordered(split, pair, order, "columns")
            continue
        for name, lanes in _proven(pair).items():
            yield _converted(training, split, name, comparison.features[name][0], lanes, None)


def _normalised_colours(split: Split, pair: Pair, usual: Feature, own: Feature) -> Mismatch | None:
    """Colours that were swapped, and then scaled by channel. Black and white show the scaling."""
    if len(pair.lanes) != 3:
        return None
    known, lanes = Lanes.of({"": usual.values}), Lanes.of({"": own.values})
    black, span = known.low, known.high - known.low
    is_shared = np.abs([lanes.low - black, lanes.high - known.high]).max() < 0.01 * span.min()
    if not is_shared or np.ptp(black) < 0.01 * span.min():
        return None
    plain = replace(pair, usual=(pair.usual - black) / span, other=(pair.other - black) / span)
    if not (order := orders.colour_order(plain)):
        return None
    target = held(split, pair.names[0])
    ends = ", ".join(f"np.array([{', '.join(f'{v:.7g}' for v in each)}])" for each in (black, span))
    return replace(
        _reordered(split, pair, order, "channels"),
        fix=f"# Reorder them before they are normalised. To mend this copy:\nblack, span = {ends}\n"
        f"{target} = (({target} - black) / span)[..., {order}] * span + black",
    )


def _for_all(pair: Pair, known: Feature, own: Feature) -> Conversion | None:
    """A conversion for every cell. Unlike columns share no fitted one."""
    usual, other = (
        each.reshape(len(each), each.shape[1] * each.shape[2], 1)
        for each in (pair.usual, pair.other)
    )
    pooled = Pair(pair.names[:1], pair.lanes[:1], usual, other, pair.groups)
    found = dict(conversions.by_values(pooled)).get(0)
    if not found or len(own.values.lanes) == 1:
        return found
    # The largest column alone can make the pooled cells agree.
    wanted, lanes = Lanes.of({"": known.values}), Lanes.of({"": own.values})
    size = np.hypot(wanted.mean, wanted.deviation)
    before, after = (
        np.abs(np.log(np.hypot(lanes.mean * gain + offset, lanes.deviation * gain) / size))
        for gain, offset in ((1, 0), (found.gain, found.offset))
    )
    is_nearer = (after < before / 3)[np.isfinite(before)]
    return found if found.name and is_nearer.sum() > 0.9 * len(is_nearer) else None


def _proven(pair: Pair) -> dict[str, dict[int, Conversion | None]]:
    """Where one lane proves that a scaler was left out, it explains the other far ones too."""
    far = dict(conversions.by_values(pair))
    # Among lanes that merely shifted, one may well have moved by a factor of 10.
    least = 0 if all(far.values()) else np.log(99)
    # Where other lanes grew severalfold by themselves, no factor proves anything.
    unexplained = np.array([at for at, each in far.items() if not each], int)
    is_wild = len(unexplained) and conversions.differ_in_size(pair.take(unexplained))
    fitted = [each for each in far.values() if each and not each.name]
    is_unscaled = len(fitted) > 1 or any(each.is_sure or not is_wild for each in fitted)
    is_unscaled |= len(far) > 1 and conversions.are_standardised(pair)
    found: dict[str, dict[int, Conversion | None]] = {}
    for at, conversion in far.items():
        is_plain = conversion and (
            conversion.gain == 1
            or (not is_wild and (conversion.offset or abs(np.log(conversion.gain)) >= least))
        )
        if is_plain or is_unscaled:
            lanes = found.setdefault(pair.names[at], {})
            lanes[int(pair.lanes[at])] = None if is_unscaled else conversion
    return found


def _converted(
    training: str,
    split: Split,
    name: str,
    usual: Feature,
    lanes: dict[int, Conversion | None],
    whole: Conversion | None,
) -> Mismatch:
    own, target = split.features[name], held(split, name)
    values, known, part = own.values, usual.values, ""
    if lanes and not own.shape:
        whole = lanes[0]
    elif lanes and len(own.values.lanes) > 1 and len(usual.values.lanes) > 1:
        first = min(lanes)
        values, known = values.lane(first), known.lane(first)
        part = f" in {'column' if has_columns(own) else 'channel'} {first}"
        part += f" (likewise {listed(map(str, sorted(lanes)[1:]))})" * (len(lanes) > 1)
    named = [each for each in ([whole] if whole else lanes.values()) if each and each.name]
    advice = "# Prepare every split with the same code. To mend this copy:\n"
    if named and whole:
        fix = f"{target} = {_applied(whole, target)}"
    elif named:
        fix = f"{target} = {target}.astype(float)\n" + "\n".join(
            f"{target}[..., {lane}] = {_applied(each, f'{target}[..., {lane}]')}"
            for lane, each in lanes.items()
            if each
        )
    else:
        axes = tuple(range(len(own.shape))) if lanes and own.shape else None
        advice = "# Fit one scaler on training, and apply it to every split. Roughly:\n"
        fix = (
            f"own = np.array({target}, float)\n"
            f"usual = np.array({held(split, name, training)}, float)\n"
            f"own = (own - own.mean({axes})) / np.maximum(own.std({axes}), 1e-300)\n"
            f"{target} = own * usual.std({axes}) + usual.mean({axes})"
        ).replace("(None)", "()")
    return Mismatch(
        name,
        f"run from {brief(values.low)} to {brief(values.high)}{part}, "
        f"where training runs from {brief(known.low)} to {brief(known.high)}",
        (named[0].name if named else None) or _FITTED,
        advice + fix,
        "warning" if named and not any(each.is_sure for each in named) else "error",
    )


def _applied(conversion: Conversion, values: str) -> str:
    if conversion.gain < 1 or (conversion.gain == 1 and conversion.offset < 0):
        back = conversion.inverse()
        shifted = f"({values} - {back.offset:.10g})" if back.offset else values
        return f"{shifted} / {back.gain:.10g}".replace("- -", "+ ").removesuffix(" / 1")
    scaled = f"{values} * {float(conversion.gain)}".removesuffix(" * 1.0")
    return f"{scaled} + {conversion.offset:.10g}".replace("+ -", "- ").removesuffix(" + 0")


def _reordered(split: Split, pair: Pair, order: list[int], noun: str) -> Mismatch:
    name = pair.names[0]
    moved = [at for at, source in enumerate(order) if at != source]
    if not split.features[name].shape:
        places, sources = pair.names[moved].tolist(), pair.names[order][moved].tolist()
        renames = dict(zip(sources, places, strict=True))
        return Mismatch(
            None,
            f"hold {listed((f'{place} under {source}' for source, place in renames.items()), 3)}",
            "The columns were written in another order than their names.",
            f"names = {renames!r}\n"
            f"{split.name} = {split.name}.rename(columns=lambda name: "
            "type(name)(names.get(str(name), name)))",
            others=places,
        )
    target = held(split, name)
    is_bgr = noun == "channels" and order[:3] == [2, 1, 0]
    return Mismatch(
        name,
        f"match training only with {noun} {listed(map(str, moved))} in another order",
        "One split is RGB and the other BGR, as OpenCV reads it."
        if is_bgr
        else f"The splits' {noun} were stacked in different orders.",
        f"{target} = {target}[..., {order}]",
    )

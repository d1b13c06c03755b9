"""What is wrong with the size of one feature's values, and how to mend it."""

from dataclasses import dataclass
from math import isclose

import numpy as np

from datacheck.checks.advice import code, dividing
from datacheck.model_facts import ModelFacts, input_of
from datacheck.scan.cells.feature import Feature
from datacheck.scan.distributions.lanes import Lanes, has_columns
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.wording import brief, listed

_HALF_LIMIT = 65504
_LARGE, _TINY, _LEFT_OUT = 50, 0.01, 1000
#: Where black lands, and how far white lies from it, after each usual way to scale an image.
_RANGES = ((0, 1), (-0.5, 1), (-1, 2), (-0.485 / 0.229, 1 / 0.229), (-0.1307 / 0.3081, 1 / 0.3081))


@dataclass(frozen=True)
class Advice:
    what: str
    cause: str
    fix: str
    share: float = 1.0  #: of the cells


def fault(scan: Scan, split: Split, name: str) -> Advice | None:
    """Only training is judged by its moments: a small split's say little."""
    feature, model = split.features[name], scan.plan.model
    if (advice := _near_limit(scan, name, feature)) or split is not scan.training:
        return advice
    return _ill_fitting(scan, name, feature, model) if model else _left_out(scan, name, feature)


def _span(feature: Feature) -> str:
    return f"values run from {brief(feature.values.low)} to {brief(feature.values.high)}"


def _near_limit(scan: Scan, name: str, feature: Feature) -> Advice | None:
    casts = scan.plan.model.casts if scan.plan.model else {}
    is_cast = casts.get(input_of(name, list(casts)) or "") == "float16"
    largest = max(-feature.values.low, feature.values.high)
    if not (is_cast or "float16" in feature.dtypes) or largest < _HALF_LIMIT / 2:
        return None
    return Advice(
        f"{_span(feature)}, and float16 ends at {_HALF_LIMIT}",
        "They become float16 before they are scaled, so a sum of two can overflow.",
        _standardise(scan, name, feature),
    )


def scaled_twice(scan: Scan, split: Split, name: str) -> Advice | None:
    """The first channel fills 1/255 of a usual range, from its very bottom."""
    feature = split.features[name]
    first, whole = feature.values.lane(0), feature.values
    for black, white in _RANGES if max(-first.low, first.high) < 1e9 else ():
        low, high = ((each - black) / white * 255 for each in (first.low, first.high))
        levels = (np.array(list(first.extremes())) - black) / white * 255**2
        has_levels = len(levels) > 4 and np.abs(levels - levels.round()).max() < 0.02
        is_full = low < 0.05 and isclose(high, 1, abs_tol=0.01)
        if low > -0.01 and 0.25 < high < 1.01 and (has_levels or is_full):
            array = dividing.own(scan, split, name)
            floor = "0" if black == 0 else f"{array}.min(axis=tuple(range({array}.ndim - 1)))"
            if black == 0 and whole.high > 1.01 / 255:
                return None
            return Advice(
                f"{_span(feature)}, which is 1/255 of the usual range",
                "Pixels that were already in 0-1 were divided by 255 again. ToTensor, "
                "convert_image_dtype and plt.imread each divide once.",
                "# Take out one of the divisions. To mend this copy:\n"
                + (
                    f"{array} = {array} * 255"
                    if black == 0
                    else f"black = {floor}\n{array} = ({array} - black) * 255 + black"
                ),
            )
    return None


def _left_out(scan: Scan, name: str, feature: Feature) -> Advice | None:
    if len(feature.values.lanes) < 3:
        return None
    lanes = Lanes.of({name: feature.values})
    is_standard = (np.abs(lanes.mean) < 0.2) & (np.abs(lanes.deviation - 1) < 0.2)
    # The histogram tells a large column from a heavy tail, most of which lies in one bin.
    is_spread = lanes.records["bins"].max(axis=1) < 0.3 * lanes.count
    is_large = (np.hypot(lanes.mean, lanes.deviation) >= _LEFT_OUT) & is_spread
    if not is_large.any() or is_standard.sum() < max(2, 0.75 * (~lanes.is_binary).sum()):
        return None
    large = np.flatnonzero(is_large)
    noun = ("column" if has_columns(feature) else "channel") + "s" * (len(large) > 1)
    largest = np.maximum(-lanes.low, lanes.high)[large].max()
    return Advice(
        f"values reach {brief(largest)} in {noun} {listed(map(str, large))}, "
        "beside others that are standardised",
        "It was left out of the scaling, or added after it, and outweighs all the others.",
        _standardise(scan, name, feature),
        float(is_large.mean()),
    )


def _ill_fitting(scan: Scan, name: str, feature: Feature, model: ModelFacts) -> Advice | None:
    if (entry := model.entries.get(input_of(name, list(model.entries)) or "")) is None:
        return None
    lanes = Lanes.of({name: feature.values})
    size = np.hypot(lanes.mean * entry.gain + entry.offset, lanes.deviation * entry.gain).max()
    if size >= _LARGE and not entry.is_normalised:
        return Advice(
            f"{_span(feature)}, and reach the model's first weights at a size of {brief(size)}",
            "Neither the data nor the model scales them to about 1.",
            _standardise(scan, name, feature),
        )
    span = feature.values.high - feature.values.low
    if abs(entry.gain) <= _TINY and 0 < span * abs(entry.gain) < _TINY and span > 0.1:
        factor = brief(1 / entry.gain)
        return Advice(
            f"{_span(feature)}, and the model divides them by {factor}",
            "The data was scaled already, and the model rescales it again.",
            "# Take the rescaling out of the model, or give it the raw values:"
            + "".join(f"\n{each} = {each} * {factor}" for each in _in_every_split(scan, name)),
        )
    return None


def _standardise(scan: Scan, name: str, feature: Feature) -> str:
    parts = _in_every_split(scan, name)
    head = f"[:{scan.training.size}]" if scan.dataset.is_cut else ""
    axes = tuple(range(len(feature.shape))) if len(feature.values.lanes) > 1 else None
    lines = [
        "# Use the training split's mean and deviation for every split.",
        f'raw = np.asarray({parts[0]}{head}, "float32")',
        f"mean, deviation = raw.mean({axes}), raw.std({axes})",
        "deviation = np.where(deviation > 0, deviation, 1)",
    ]
    return "\n".join(lines + [f'{x} = ({x}.astype("float32") - mean) / deviation' for x in parts])


def _in_every_split(scan: Scan, name: str) -> list[str]:
    splits = dividing.given_splits(scan)
    if name in scan.training.features and dividing.is_column(scan, scan.training, name):
        return [f"{df}[{code.columns([name], '', df)}]" for df in (s or "df" for s in splits)]
    return [dividing.array(name, split) for split in splits]

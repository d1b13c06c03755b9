"""What is wrong with the size of one feature's values, and how to mend it."""

from dataclasses import dataclass
from math import isclose

import numpy as np

from datacheck.checks.advice import code
from datacheck.model_facts import ModelFacts, input_of
from datacheck.scan.feature import Feature
from datacheck.scan.lanes import Lanes, has_columns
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


def fault(
    name: str, feature: Feature, is_picture: bool, model: ModelFacts | None, is_training: bool
) -> Advice | None:
    """Only training is judged by its moments: a small split's say little."""
    advice = _near_limit(name, feature, model) or (is_picture and _scaled_twice(name, feature))
    if advice or not is_training:
        return advice or None
    return _ill_fitting(name, feature, model) if model else _left_out(name, feature)


def _span(feature: Feature) -> str:
    return f"values run from {brief(feature.values.low)} to {brief(feature.values.high)}"


def _near_limit(name: str, feature: Feature, model: ModelFacts | None) -> Advice | None:
    casts = model.casts if model else {}
    is_cast = casts.get(input_of(name, list(casts)) or "") == "float16"
    largest = max(-feature.values.low, feature.values.high)
    if not (is_cast or "float16" in feature.dtypes) or largest < _HALF_LIMIT / 2:
        return None
    return Advice(
        f"{_span(feature)}, and float16 ends at {_HALF_LIMIT}",
        "They become float16 before they are scaled, so a sum of two can overflow.",
        _standardise(name, feature),
    )


def _scaled_twice(name: str, feature: Feature) -> Advice | None:
    """The first channel fills 1/255 of a usual range, from its very bottom."""
    first, whole = feature.values.lane(0), feature.values
    for black, white in _RANGES:
        low, high = ((each - black) / white * 255 for each in (first.low, first.high))
        levels = (np.array(list(first.extremes())) - black) / white * 255**2
        has_levels = len(levels) > 4 and np.abs(levels - levels.round()).max() < 0.02
        is_full = low < 0.05 and isclose(high, 1, abs_tol=0.01)
        if low > -0.01 and 0.25 < high < 1.01 and (has_levels or is_full):
            array = code.variable(name)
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


def _left_out(name: str, feature: Feature) -> Advice | None:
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
        _standardise(name, feature),
        float(is_large.mean()),
    )


def _ill_fitting(name: str, feature: Feature, model: ModelFacts) -> Advice | None:
    if (entry := model.entries.get(input_of(name, list(model.entries)) or "")) is None:
        return None
    lanes = Lanes.of({name: feature.values})
    size = np.hypot(lanes.mean * entry.gain + entry.offset, lanes.deviation * entry.gain).max()
    if size >= _LARGE and not entry.is_normalised:
        return Advice(
            f"{_span(feature)}, and reach the model's first weights at a size of {brief(size)}",
            "Neither the data nor the model scales them to about 1.",
            _standardise(name, feature),
        )
    span = feature.values.high - feature.values.low
    if abs(entry.gain) <= _TINY and 0 < span * abs(entry.gain) < _TINY and span > 0.1:
        array, factor = code.variable(name), brief(1 / entry.gain)
        return Advice(
            f"{_span(feature)}, and the model divides them by {factor}",
            "The data was scaled already, and the model rescales it again.",
            f"# Take the rescaling out of the model, or give it the raw values:\n"
            f"{array} = {array} * {factor}",
        )
    return None


def _standardise(name: str, feature: Feature) -> str:
    advice = "# Use the training split's mean and deviation for every split."
    if feature.tabular:
        column = f"df[{code.columns([name], '')}]"
        return f"{advice}\nraw = {column}.astype(float)\n{column} = (raw - raw.mean()) / raw.std()"
    array = code.variable(name)
    axes = tuple(range(len(feature.shape))) if len(feature.values.lanes) > 1 else None
    return (
        f'{advice}\nraw = {array}.astype("float32")\n'
        f"mean, deviation = raw.mean({axes}), raw.std({axes})\n"
        f"{array} = (raw - mean) / np.where(deviation > 0, deviation, 1)"
    )

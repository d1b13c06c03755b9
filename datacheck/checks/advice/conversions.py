"""Find the change of scale that turns one split's values into training's.

Splits by time or by group differ too, so a difference proves nothing. The proof is that a change of
units, or standardising, removes nearly all of it, while each split keeps one scale throughout.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from datacheck.arrays import Array
from datacheck.checks.advice.mismatches import finite
from datacheck.scan.cells.values import Values
from datacheck.scan.distributions import two_sample
from datacheck.scan.distributions.comparison import Pair

_CHANCE = 1e-6
_DECILES = np.linspace(0.1, 0.9, 9)
#: A scale this many times another's needs no known factor.
_VAST = 30
_LEAST_INDEPENDENT = 12


@dataclass(frozen=True)
class Conversion:
    """`gain * value + offset`. A fitted one has no name, and only says that moments must match."""

    gain: float
    offset: float = 0.0
    name: str | None = None
    is_sure: bool = True

    def inverse(self) -> "Conversion":
        return Conversion(1 / self.gain, -self.offset / self.gain, self.name)


_BYTES = "Only one split's pixels were divided by 255."
_CENTRED = "Only one split's pixels were scaled to run from -1 to 1."
_UNITS = "The splits are in different units, or only one was scaled."
_PIXELS = (
    Conversion(255, 0, _BYTES),
    Conversion(127.5, 127.5, _CENTRED),
    Conversion(2, -1, _CENTRED),
)
_KNOWN = (
    _PIXELS[0],
    *(Conversion(gain, 0, _UNITS) for gain in (10, 60, 100, 1000, 3600, 32768, 65535, 1e4, 1e6)),
    Conversion(1, 273.15, "One split is in kelvin, and the other in degrees Celsius."),
    Conversion(1.8, 32, "One split is in degrees Fahrenheit, and the other in Celsius."),
)


def by_range(usual: Values, other: Values) -> Conversion | None:
    """Pictures that each fill a usual range need no statistics, however few they are."""
    ranges = _range_of(usual), _range_of(other)
    levels = len(usual.extremes()), len(other.extremes())
    if levels != (2, 2) and min(levels) <= 8:
        return None
    for conversion, ends in zip(_PIXELS, ((255, 1), (255, -1), (-1, 1)), strict=True):
        if ranges == ends:
            return conversion
        if ranges == ends[::-1]:
            return conversion.inverse()
    return None


def _range_of(values: Values) -> int | None:
    """255 for bytes, 1 for 0 to 1, and -1 for -1 to 1: as bytes, the extremes must be whole."""
    extremes = np.array(list(values.extremes()))
    for name, gain, offset in ((255, 1, 0), (1, 255, 0), (-1, 127.5, 127.5)):
        levels = extremes * gain + offset
        is_bytes = len(levels) and np.abs(levels - levels.round()).max() < 1e-3
        if is_bytes and -0.5 < levels[0] < 100 and 128 < levels[-1] < 255.5:
            return name if len(levels) != 2 or np.ptp(levels.round()) == 255 else None
    return None


def by_values(pair: Pair) -> Iterator[tuple[int, Conversion | None]]:
    """Each lane that is far from training's, with the conversion if there is proof of one."""
    (usual, usual_size), (other, other_size) = _middles(pair.usual), _middles(pair.other)
    with np.errstate(all="ignore"):
        is_far = np.abs(np.log(usual_size / other_size)) > np.log(1.5)
        is_far |= np.abs(usual - other) > 0.5 * np.minimum(usual_size, other_size)
    lanes = np.flatnonzero(is_far)
    if not len(lanes):
        return
    far = pair.take(lanes)
    # Zeros stay zero in any units, and so tell nothing.
    sizes = [np.abs(np.where(each == 0, np.nan, each)) for each in (far.usual, far.other)]
    flat = [each[:, :16].reshape(-1, len(lanes)) for each in sizes]
    witnesses = [np.isfinite(each).any(axis=1).sum(axis=0) for each in sizes]
    least = two_sample.critical((witnesses[0], witnesses[1]), _CHANCE / len(pair.lanes))
    signed = [each[:, :16].reshape(-1, len(lanes)) for each in (far.usual, far.other)]
    apart = np.maximum(two_sample.distance(*flat), two_sample.distance(*signed))
    for at in np.flatnonzero(apart >= np.clip(least, 0.45, None)):
        yield int(lanes[at]), _conversion(far.take(np.array([at])))


def differ_in_size(pair: Pair) -> bool:
    """Whether some lane's values are several times as large in one split, as a river's may be."""
    factors = np.log(_middles(pair.usual)[1] / _middles(pair.other)[1])
    return bool((np.abs(factors) > np.log(4)).any())


def are_standardised(pair: Pair) -> bool:
    """Whether several lanes spread by about 1 around 0, where training's lie far from that.

    However few or alike the samples are, no other site or season puts them all there.
    """
    (centre, spread), (mean, deviation) = (
        two_sample.summaries(each.reshape(1, each.shape[0] * each.shape[1], each.shape[2]))
        for each in (pair.usual, pair.other)
    )
    is_standard = (np.abs(mean) < 1) & (np.abs(np.log(deviation)) < np.log(2.5))
    is_raw = (np.abs(centre) > 3 * spread) & ((np.abs(centre) > 5) | (spread < 0.2))
    return bool(is_standard.mean() >= 0.8 and (is_standard & is_raw).sum() >= 3)


def _middles(cells: Array) -> tuple[Array, Array]:
    """Each lane's mean, and the geometric mean of its sizes, which a heavy tail hardly moves."""
    flat = cells.reshape(1, cells.shape[0] * cells.shape[1], cells.shape[2])
    with np.errstate(all="ignore"):
        sizes = np.exp(two_sample.summaries(np.log(np.abs(flat)))[0][0])
    return two_sample.summaries(flat)[0][0], sizes


def _conversion(lane: Pair) -> Conversion | None:
    usual, other = _deciles(lane.usual), _deciles(lane.other)
    if usual is None or other is None:
        return None
    means = [two_sample.summaries(each)[0] for each in (lane.usual, lane.other)]
    worth = float(np.min(two_sample.independent(means[0], means[1], lane.groups)))
    tolerance = min(0.6, 0.1 + 3 / np.sqrt(max(1, worth)))

    def misfit(conversion: Conversion) -> float:
        gaps = np.abs(other * conversion.gain + conversion.offset - usual)
        return float(gaps.mean() / _spread(usual))

    ratio = np.abs(usual).mean() / np.abs(other).mean()
    ratio = max(ratio, 1 / ratio)
    if not all(_unsteadiness(each) < max(1.5, ratio**0.3) for each in (lane.usual, lane.other)):
        return None
    if ratio >= 8 and _continues(lane, usual, ratio):
        return None
    known = min((each for one in _KNOWN for each in (one, one.inverse())), key=misfit)
    is_vast = ratio >= _VAST or (known.gain == 1 and misfit(Conversion(1)) >= 20)
    is_raw = _is_scaled_copy(lane.usual, lane.other) or _is_scaled_copy(lane.other, lane.usual)
    if not (is_raw or known.offset) and _is_one_of_many_scales(usual, other, ratio):
        return None
    if is_vast and misfit(known) <= (tolerance if worth >= _LEAST_INDEPENDENT else 1.5):
        is_doubtful = worth < _LEAST_INDEPENDENT and _may_be_a_site(usual, other, known, ratio)
        return replace(known, is_sure=not is_doubtful)
    if worth < _LEAST_INDEPENDENT:
        return None
    if misfit(known) <= min(tolerance, misfit(Conversion(1)) / 8):
        return known
    gain = _spread(usual) / _spread(other)
    fitted = Conversion(gain, float(np.mean(usual - gain * other)), is_sure=is_raw)
    is_stretched = ratio >= _VAST and not 1 / _VAST < gain < _VAST
    return fitted if (is_stretched or is_raw) and misfit(fitted) <= tolerance else None


def _deciles(cells: Array) -> Array | None:
    """Without the lowest value, whose share (dry ground, no sales) varies on its own."""
    values = finite(cells)
    values = values[values > values.min(initial=np.inf)]
    deciles = np.quantile(values, _DECILES) if len(values) >= 5 else np.zeros(1)
    return deciles if len(np.unique(deciles)) >= 3 else None


def _spread(deciles: Array) -> float:
    return float(np.abs(deciles - deciles[4]).mean())


def _unsteadiness(cells: Array) -> float:
    """How many times larger the values are in one half of a split than in the other."""
    sizes = [_middles(half)[1][0] for half in np.array_split(cells, 2)]
    return float(max(sizes) / min(sizes)) if np.isfinite(sizes).all() else 1.0


def _is_one_of_many_scales(usual: Array, other: Array, ratio: float) -> bool:
    """One shop beside shops of all sizes. A change of units would keep the relative spread."""
    if min(usual[0], other[0]) <= 0:
        return False
    narrow, wide = sorted(np.log(each[-1] / each[0]) for each in (usual, other))
    return bool(2 * narrow < wide and np.log(ratio) < 3 * wide)


def _may_be_a_site(usual: Array, other: Array, conversion: Conversion, ratio: float) -> bool:
    """A few sites that differ among themselves cannot show how far off another may lie."""
    if min(usual[0], other[0]) <= 0:
        return False
    widths = [np.log(each[-1] / each[0]) for each in (usual, other)]
    if conversion.offset:  # It brings any small values near its offset, but not their spread.
        return not 1 / 3 < _spread(other) * conversion.gain / _spread(usual) < 3
    return bool(np.log(ratio) < 5 * max(widths) and max(widths) > 1.3 * min(widths))


def _continues(lane: Pair, deciles: Array, ratio: float) -> bool:
    """Shuffled steady growth looks rescaled, but one split ends where the other starts."""
    lower, upper = sorted((finite(lane.usual), finite(lane.other)), key=np.mean)
    # Growth fills its range evenly on a log scale, so its ends show through the noise.
    least, first, third, most = np.log(np.quantile(lower, [0.01, 0.25, 0.75, 0.99]))
    blur = 0.02 if most - least < 2.6 * (third - first) else 0
    step = np.quantile(upper, blur) / np.quantile(lower, 1 - blur)
    is_joined = abs(np.log(step)) < 0.25 * np.log(ratio)
    return bool(is_joined and deciles[-1] / deciles[0] > ratio**0.6)


def _is_scaled_copy(scaled: Array, raw: Array) -> bool:
    """One side is standardised or runs from 0 to 1, and the other is nothing like it."""
    has_pixels, scaled, raw = raw.shape[1] >= 64, finite(scaled), finite(raw)
    slack = 0.4 if has_pixels else 0.1  # Pictures are scaled with another data set's moments.
    is_standard = abs(scaled.mean()) < slack and abs(np.log(scaled.std())) < slack
    is_unit = 0 <= scaled.min() < slack and 1 - 2 * slack < scaled.max() <= 1
    stretch = raw.std() / scaled.std()
    offset = abs(raw.mean() - scaled.mean()) / max(raw.std(), scaled.std())
    is_far = stretch >= 8 or (stretch >= 3 and offset >= 2.5)
    # A picture in 0-1 beside one that was standardised by channel.
    is_picture = has_pixels and 0 <= raw.min() < 0.1 and 0.9 < raw.max() <= 1
    return bool(
        ((is_standard or is_unit) and is_far) or (is_standard and is_picture and stretch < 0.4)
    )

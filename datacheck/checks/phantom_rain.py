"""Radar frames dominated by echo that is not rain, and the rain labels that it flips.

**Why it matters.** On clear nights insects, birds and bent beams paint light rain over thousands of
square kilometres. A model that is labelled from those frames learns to forecast the dusk.

**What it finds.** Frames in which false echo covers 2,000 km² or more and is most of the echo. With
`--watch`, also the frames where the watched pixels show rain only through false echo, and a watched
pixel that is lit in most dry frames. Environment Canada's GIFs and ODIM's polar scans are
recognised. Other frames must be whole-numbered levels, with 0 for no echo, and need `--station`.

**When to waive it.** You study the false echo itself.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from datacheck import radar
from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice import dividing, sweeps
from datacheck.checks.advice.pictures import radar_frame
from datacheck.checks.advice.places import place
from datacheck.errors import UsageError
from datacheck.findings import Finding, Severity
from datacheck.options import Options
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.block import Block, Column
from datacheck.wording import part_of

RANK = 100

_LEAST_SIDE = 17
_HIGHEST_LEVEL = 255
_DRY_KM2, _LEAST_DRY_FRAMES = 1000, 10
_CAUSE = "Insects, birds or a beam bent to the ground, most often after dusk in clear air."

#: What is measured of each sample, which may hold several frames.
_SAMPLE = np.dtype(
    [
        ("false_km2", "f4"),
        ("dominated", "?"),
        ("flipped", "?"),
        ("flipped_by_speck", "?"),
        ("dry", "?"),
        ("lit", "?"),
    ]
)


def measure(block: Block, plan: Plan) -> tuple[dict[str, Array], tuple[int, sweeps.Dominated]]:
    """Of the frames on a map, and of the polar scans."""
    measured = {}
    for name in grids(plan):
        measured[name] = samples = np.zeros(block.size, _SAMPLE)
        column = None if block.sweeps else block.columns.get(name)
        for index in range(block.size if column is not None else 0):
            if column is not None and (column.missing is None or not column.missing[index]):
                samples[index] = _measure_frames(_frames(column.sample(index)), plan)
    return measured, (block.size, sweeps.measure(block, plan))


def judge(scan: Scan) -> Iterator[Finding]:
    options = scan.options
    polar = {
        name: [*map(itemgetter(1), s.measured("phantom-rain"))] for name, s in scan.splits.items()
    }
    if any(features for blocks in polar.values() for _, features in blocks):
        for name, blocks in polar.items():
            yield from sweeps.findings(scan, scan.splits[name], blocks)
        if options.watch:
            raise Skipped("pixels can be watched on a map, not in a polar scan", required=True)
        if scan.plan.station in (None, options.station):
            return
    if scan.plan.station is None:
        is_wanted = bool(options.watch or options.radar)
        reason = (
            "the radar's place is unknown: give --station" if is_wanted else "no radar was declared"
        )
        raise Skipped(reason, required=is_wanted)
    names = [name for name in grids(scan.plan) if _holds_levels(scan, name)]
    if not names:
        raise Skipped("no feature holds frames of whole-numbered radar levels", required=True)
    for split in scan.splits.values():
        for name in names if split.size else ():
            samples = np.concatenate([block[name] for block, _ in split.measured("phantom-rain")])
            array = dividing.own(scan, split, name)
            yield from _Frames(scan.plan, split, name, array, samples).findings()


def grids(plan: Plan) -> list[str]:
    return [
        name
        for name, trait in plan.traits.items()
        if plan.station is not None
        and sum(axis is None or axis >= _LEAST_SIDE for axis in trait.shape) >= 2
    ]


def false_echo(columns: dict[str, Column], plan: Plan) -> dict[str, Array]:
    """For each feature that holds frames, a flag for each of its values."""
    found = {}
    for name in columns.keys() & grids(plan):
        column = columns[name]
        flags = Column(np.zeros(column.values.shape, bool), column.offsets, column.shapes)
        for index in np.flatnonzero(np.diff(column.bounds)).tolist():
            sample = flags.sample(index)
            view = np.moveaxis(sample, -1, 0) if sample.shape[-1] < _LEAST_SIDE else sample
            view[...] = _mask(_frames(column.sample(index)), plan).reshape(view.shape)
        found[name] = flags.values
    return found


def _holds_levels(scan: Scan, name: str) -> bool:
    found = [
        split.features[name].values for split in scan.splits.values() if name in split.features
    ]
    # Placeholders are reported by fill-values, and are no reason to pass over the frames.
    return all(each.whole for each in found) and any(
        0 <= value <= _HIGHEST_LEVEL for each in found for value in each.extremes()
    )


def _frames(sample: Array) -> Array:
    """As (frames, rows, columns), from channels first or last."""
    frames = np.moveaxis(sample, -1, 0) if sample.shape[-1] < _LEAST_SIDE else sample
    return frames.reshape(-1, *frames.shape[-2:])


def _settings(options: Options) -> dict[str, Any]:
    """The arguments of `phantom_mask` that differ from its defaults."""
    settings = {
        "km_per_pixel": None if options.km_per_pixel == 1 else options.km_per_pixel,
        "method": None if options.phantom_method == "texture" else options.phantom_method,
        "radius": options.disc_radius,
        "coverage": options.disc_coverage,
        "stray_limit": options.disc_stray_limit,
    }
    return {name: value for name, value in settings.items() if value is not None}


def _mask(frames: Array, plan: Plan) -> Array:
    assert plan.station is not None
    return radar.phantom_mask(frames, plan.station, **_settings(plan.options))


def _measure_frames(frames: Array, plan: Plan) -> tuple[Any, ...]:
    scale, mask, echo = plan.options.km_per_pixel, _mask(frames, plan), np.ma.filled(frames, 0) > 0
    watched = np.array(plan.options.watch, np.int64).reshape(-1, 2)
    if ((watched < 0) | (watched >= frames.shape[1:])).any():
        raise UsageError(f"a watched pixel lies outside the frames of {frames.shape[1:]} pixels")
    pixels = (slice(None), *watched.T)
    lit = echo[pixels].any(axis=1)
    flipped = lit & ~(echo[pixels] & ~mask[pixels]).any(axis=1)
    is_sure = flipped.any() and (flipped & radar.contaminated(mask, scale)).any()
    return (
        max(map(np.count_nonzero, mask)) * scale**2,
        radar.dominated(frames, mask, scale).any(),
        is_sure,
        flipped.any() and not is_sure,
        np.count_nonzero(echo) * scale**2 < _DRY_KM2 * len(frames),
        lit.all(),
    )


@dataclass(frozen=True)
class _Frames:
    plan: Plan
    split: Split
    name: str
    array: str  #: as a fix names the feature
    samples: Array

    def findings(self) -> Iterator[Finding]:
        samples, fix = self.samples, self._fix()
        if samples["dominated"].any():
            area = samples["false_km2"][samples["dominated"]].max()
            what = f"are dominated by false echo, of up to {area:,.0f} km²"
            yield self._finding("error", samples["dominated"], what, _CAUSE, fix)
        if samples["flipped"].any():
            what = "have a rain label at the watched pixels that false echo flips"
            yield self._finding("error", samples["flipped"], what, _CAUSE, fix)
        if samples["flipped_by_speck"].any():
            what = "have a rain label at the watched pixels that rests on a lone speck"
            cause = "A speck is clutter, or else the first drops of a shower."
            yield self._finding("warning", samples["flipped_by_speck"], what, cause, fix)
        cluttered = samples["dry"] & samples["lit"]
        if (
            samples["dry"].sum() >= _LEAST_DRY_FRAMES
            and 2 * cluttered.sum() >= samples["dry"].sum()
        ):
            what = "are dry, yet lit at a watched pixel"
            cause = "The pixel lies on fixed clutter, such as a hill or a wind farm."
            yield self._finding("warning", cluttered, what, cause, "# Watch another pixel nearby.")

    def _finding(
        self, severity: Severity, chosen: Array, what: str, cause: str, fix: str
    ) -> Finding:
        samples = np.flatnonzero(chosen)
        worst = int(samples[self.samples["false_km2"][samples].argmax()])
        frames = _frames(self.split.fetch(worst, self.name))
        mask = _mask(frames, self.plan)
        shown = int(mask.sum(axis=(1, 2)).argmax())
        noun = "frame" if len(frames) == 1 else "sample"
        return Finding(
            severity=severity,
            split=self.split.name,
            feature=self.name,
            count=len(samples),
            total=self.split.size,
            samples=samples,
            message=f"{part_of(len(samples), self.split.size, noun)} {what}",
            where=place(self.split, worst),
            cause=cause,
            fix=fix,
            evidence=radar_frame(f"{self.split.name} sample {worst}", frames[shown], mask[shown]),
        )

    def _fix(self) -> str:
        assert self.plan.station is not None
        levels, (row, column) = self.array, self.plan.station
        settings = "".join(f", {k}={v!r}" for k, v in _settings(self.plan.options).items())
        lines = ["# Remove the false echo before labels and features are made."]
        if (self.plan.traits[self.name].shape[-1] or _LEAST_SIDE) < _LEAST_SIDE:
            lines.append(f"frames = np.moveaxis({levels}, -1, 1)  # a view")
            levels = "frames"
        lines.append(
            f"false = datacheck.radar.phantom_mask({levels}, ({row:g}, {column:g}){settings})"
        )
        return "\n".join([*lines, f"{levels}[false] = 0"])

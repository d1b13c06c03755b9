"""Phantom rain in polar scans, each judged by its lowest sweep."""

from collections.abc import Iterator

import numpy as np

from datacheck.arrays import Array
from datacheck.checks.advice import dividing
from datacheck.checks.advice.pictures import radar_frame
from datacheck.checks.advice.places import place
from datacheck.findings import Finding
from datacheck.radar.phantom import dominates
from datacheck.radar.polar import FAINTEST_DBZ, STRONG_DBZ, Lowest, polar_mask
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.block import Block
from datacheck.wording import part_of

_NO_ECHO_DBZ = -32
_SHOWN_KM = 119
_CAUSE = "Insects, birds or the ground return the beam, most of all in clear air."

#: By feature and by the sample's place in its block: the area of the false echo that dominates.
Dominated = dict[str, dict[int, tuple[float, Lowest]]]


def measure(block: Block, plan: Plan) -> Dominated:
    names = [name for name in block.sweeps if plan.is_audited(name)]
    # TH is meant to hold clutter, so it counts only where there is no filtered reflectivity.
    found: Dominated = {name: {} for name in [n for n in names if n.startswith("DBZ")] or names}
    for name, samples in found.items():
        for index, lowest in enumerate(map(Lowest._make, block.sweeps[name].tolist())):
            dbz = lowest.dbz(block.columns[name].sample(index))
            gates = (polar_mask(dbz, *lowest.sweep), dbz >= FAINTEST_DBZ)
            false, echo = (each.sum(axis=0) @ lowest.sweep.areas(*dbz.shape) for each in gates)
            if dominates(false, echo):
                samples[index] = false, lowest
    return found


def findings(scan: Scan, split: Split, blocks: list[tuple[int, Dominated]]) -> Iterator[Finding]:
    """`blocks` has the size of each, and what was measured of it."""
    found: Dominated = {}
    start = 0
    for size, features in blocks:
        for name, samples in features.items():
            for index, measured in samples.items():
                found.setdefault(name, {})[start + index] = measured
        start += size
    for name, samples in found.items():
        worst = max(samples, key=lambda sample: samples[sample][0])
        area, lowest = samples[worst]
        volume = split.fetch(worst, name)
        dbz, sweep = lowest.dbz(volume), lowest.sweep
        gates = (dbz >= FAINTEST_DBZ, dbz >= STRONG_DBZ, polar_mask(dbz, *sweep))
        echo, strong, false = (sweep.on_map(each, _SHOWN_KM) for each in gates)
        yield Finding(
            severity="error",
            split=split.name,
            feature=name,
            count=len(samples),
            total=split.size,
            samples=np.array(list(samples)),
            message=f"{part_of(len(samples), split.size, 'scan')} are dominated by false echo, "
            f"of up to {area:,.0f} km²",
            where=place(split, worst),
            cause=_CAUSE,
            fix=_fix(dividing.own(scan, split, name), volume, lowest),
            evidence=radar_frame(f"sample {worst}", echo.astype(np.uint8) + strong, false),
        )


def _fix(name: str, volume: Array, lowest: Lowest) -> str:
    view = f"{name}[:, {lowest.place:.0f}]" if volume.ndim > 2 else name
    lines = ["# Remove the false echo before labels and features are made.", f"lowest = {view}"]
    if lowest.quiet >= FAINTEST_DBZ:
        lines.append(f"lowest[np.isclose(lowest, {lowest.quiet:g})] = {_NO_ECHO_DBZ}  # no echo")
    geometry = ", ".join(f"{number:g}" for number in lowest.sweep)
    lines.append(f"false = datacheck.radar.polar_mask(lowest, {geometry})")
    return "\n".join([*lines, f"lowest[false] = {_NO_ECHO_DBZ}"])

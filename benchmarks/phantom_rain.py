"""Measure the phantom-rain mask on real frames: the figures of docs/radar.md.

    DATACHECK_REAL_DATA=path/to/data python benchmarks/phantom_rain.py

The reference is the dual-polarisation product of the same scan. Within 150 km, false echo is echo
in a `phantom` frame with no reference echo in its 5x5 neighbourhood, and real rain is echo in a
`rain` frame that has some.
"""

import csv
import os
import sys
import time
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from datacheck import radar
from datacheck.radar.eccc import STATION
from datacheck.radar.texture import Texture

ROWS, COLUMNS = np.ogrid[:480, :480]
IN_RANGE = np.hypot(ROWS - STATION[0], COLUMNS - STATION[1]) <= 150


@dataclass
class Frames:
    levels: np.ndarray
    confirmed: np.ndarray
    stations: np.ndarray

    @classmethod
    def load(cls, data, label, every=1):
        """Every nth frame with a label, of both sets."""
        rows = []
        for folder in (data / "radar_eccc_phantom", data / "radar_eccc_casgo_48h"):
            table = csv.DictReader((folder / "frames.csv").read_text().splitlines())
            rows += [row | {"in": folder} for row in table if row["label"] == label][::every]
        levels, _ = radar.read([row["in"] / row["cappi_file"] for row in rows])
        reference, _ = radar.read([row["in"] / row["dpqpe_file"] for row in rows])
        near = np.pad(reference > 0, ((0, 0), (2, 2), (2, 2)))
        for axis in (1, 2):
            near = np.logical_or.reduce(np.moveaxis(sliding_window_view(near, 5, axis), -1, 0))
        return cls(levels, near, np.array([row["station"] for row in rows]))

    def __getitem__(self, chosen):
        return Frames(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @property
    def false(self):
        return (self.levels > 0) & ~self.confirmed & IN_RANGE

    @property
    def real(self):
        return (self.levels > 0) & self.confirmed & IN_RANGE


def masks(rule, levels):
    return np.array([rule.mask(frame > 0, frame > 1, STATION, 1.0) for frame in levels])


def score(name, phantom, rain, mask_of):
    on_phantom, on_rain = mask_of(phantom.levels), mask_of(rain.levels)
    print(
        f"  {name:22} removed {on_phantom[phantom.false].mean():6.1%}"
        f"  erased {on_rain[rain.real].mean():6.2%}"
        f"  dominated: {radar.dominated(phantom.levels, on_phantom).sum()}/{len(on_phantom)}"
        f" phantom, {radar.dominated(rain.levels, on_rain).sum()}/{len(on_rain)} rain"
    )


def compare_methods(phantom, rain):
    print("Methods")
    score("texture", phantom, rain, radar.phantom_mask)
    for km in (20, 80):
        score(
            f"disc, radius {km}",
            phantom,
            rain,
            lambda levels, km=km: radar.phantom_mask(levels, method="disc", radius=km),
        )


def vary_thresholds(phantom, rain):
    print("Each threshold, a third lower and a third higher")
    for name, value in asdict(Texture()).items():
        for changed in (value * 2 / 3, value * 4 / 3):
            rule = replace(Texture(), **{name: changed})
            score(f"{name} {changed:.4g}", phantom, rain, lambda levels, r=rule: masks(r, levels))


def leave_stations_out(phantom, rain):
    """Set the threshold that judges a frame from the other stations alone."""
    print("Each station, with the speckle threshold midway between the others' phantom and rain")
    specks = Texture(speckle=np.inf, isolation=0)
    in_phantom, in_rain = (masks(specks, each.levels).sum(axis=(1, 2)) for each in (phantom, rain))
    print(f"  speckle: phantom from {in_phantom.min()} km², rain up to {in_rain.max()} km²")
    for station in sorted({*phantom.stations, *rain.stations}):
        own_phantom, own_rain = phantom.stations == station, rain.stations == station
        threshold = np.sqrt(in_phantom[~own_phantom].min() * in_rain[~own_rain].max())
        rule, line = Texture(speckle=threshold), f"  {station} threshold {threshold:5.0f}"
        if own_phantom.any():
            own = phantom[own_phantom]
            line += f"  removed {masks(rule, own.levels)[own.false].mean():.1%}"
        if own_rain.any():
            own = rain[own_rain]
            line += f"  erased {masks(rule, own.levels)[own.real].mean():.2%}"
        print(line)


def overlay(phantom, rain):
    """The hard case, which the data hardly has: both in one frame."""
    swarms = phantom[np.arange(len(rain.levels)) % len(phantom.levels)]
    mask = radar.phantom_mask(np.maximum(rain.levels, swarms.levels))
    removed = mask[swarms.false & (rain.levels == 0)].mean()
    print("Phantom frames laid over rain frames")
    print(f"  removed {removed:.1%}  erased {mask[rain.real].mean():.1%}")


def watch_pixels(rain):
    erased = radar.phantom_mask(rain.levels) & rain.real
    print(f"Watched pixels, in all {len(erased)} rain frames")
    print(f"  confirmed rain erased: {erased.sum():,} of {rain.real.sum():,} pixels")
    print(f"  places erased at least once: {erased.any(axis=0)[IN_RANGE].mean():.1%}")
    print(f"  contaminated frames: {radar.contaminated(radar.phantom_mask(rain.levels)).sum()}")


def time_two_days(data):
    start = time.process_time()
    levels, _ = radar.read(data / "radar_eccc_casgo_48h")
    middle = time.process_time()
    mask = radar.phantom_mask(levels)
    read, masked = (1000 * s / len(levels) for s in (middle - start, time.process_time() - middle))
    print(f"All {len(levels)} frames of two days")
    print(f"  dominated: {radar.dominated(levels, mask).sum()}")
    print(f"  CPU time per frame: {read:.1f} ms to read, {masked:.1f} ms to mask")


def main():
    if not os.environ.get("DATACHECK_REAL_DATA"):
        sys.exit("Set DATACHECK_REAL_DATA to the folder of real data sets.")
    data = Path(os.environ["DATACHECK_REAL_DATA"])
    phantom, sixth, rain = (
        Frames.load(data, *which) for which in (["phantom"], ["rain", 6], ["rain"])
    )
    compare_methods(phantom, sixth)
    vary_thresholds(phantom, sixth)
    leave_stations_out(phantom, rain)
    overlay(phantom, sixth)
    watch_pixels(rain)
    time_two_days(data)


if __name__ == "__main__":
    main()

"""Will it rain here in each of the next five hours? An LSTM reads the last hour of radar.

python examples/rain.py                           on simulated storms
python examples/rain.py --frames GIFS --watch ROW,COL    on Environment Canada's frames
python examples/rain.py --mistake broken-shuffle  to see the gate refuse it
"""

import csv
from dataclasses import dataclass

import common
import numpy as np

import datacheck
from datacheck import radar
from datacheck.options import pixels
from datacheck.radar import sectors, simulate

MISTAKES = ("broken-shuffle", "phantom-labels", "random-windows")
HOUR = np.timedelta64(1, "h")
HOURS = 5
HEAVY = 3  # the lowest level of heavy rain
REACH_KM = 120  # of the outermost ring
DRY_KEPT = 0.2  # the share kept of the samples with no rain in sight, nor to come


@dataclass
class Frames:
    levels: np.ndarray
    times: np.ndarray
    station: tuple[int, int]
    km_per_pixel: float
    place: tuple[int, int]  # for which rain is forecast

    @property
    def watched(self):
        """The 3 x 3 pixels round the place."""
        row, column = self.place
        return [(row + down, column + across) for down in (-1, 0, 1) for across in (-1, 0, 1)]


def simulated_frames(days):
    """Storms every 10 minutes, and phantom rain for four hours after dusk on every third day."""
    levels = simulate.storms(days * 144, size=120, km_per_pixel=2, minutes=10)
    minutes = 10 * np.arange(len(levels))
    is_dusk = minutes // 60 % 72 // 4 == 5
    levels = simulate.with_phantom_rain(levels, is_dusk, km_per_pixel=2)
    return Frames(levels, np.datetime64("2024-06-01T00:00") + minutes, (60, 60), 2, (60, 70))


def real_frames(path, place):
    levels, times = radar.read(path)
    if not all(0 < at < side - 1 for at, side in zip(place, levels.shape[1:], strict=True)):
        raise datacheck.UsageError(f"the watched place {place} is not inside the frames")
    if np.isnat(times).any():
        raise datacheck.UsageError("each frame's name must hold its time, as in 202407111248.gif")
    times, order = np.unique(times, return_index=True)
    if len(times) < len(levels):
        raise datacheck.UsageError("some frames share a time: give one product of one station")
    return Frames(levels[order], times, radar.eccc.STATION, 1, place)


def remove_phantom_rain(frames):
    false = radar.phantom_mask(frames.levels, frames.station, km_per_pixel=frames.km_per_pixel)
    frames.levels[false] = 0


def audit_frames(frames, waivers):
    """The samples will hold no pixels, so false echo must be looked for before they are made."""
    where = {"station": frames.station, "watch": frames.watched}
    report = datacheck.audit(
        {"radar": frames.levels},
        km_per_pixel=frames.km_per_pixel,
        select="phantom-rain",
        waive=[waiver for waiver in waivers if waiver["check"] == "phantom-rain"],
        **where,
    )
    if report.passed:
        print(f"The audit of {len(frames.levels):,} frames for phantom rain passed.\n")
    else:
        common.console.print(report)
    report.raise_for_errors()


def make_samples(frames):
    """An hour of ring-and-sector features in, ten bits out, wherever no frame is missing."""
    steps = np.diff(frames.times)
    step = np.median(steps) if len(steps) else HOUR
    hour = round(HOUR / step)
    offsets = np.arange(1 - hour, HOURS * hour + 1)  # from now, which is the last frame seen
    breaks = np.append(0, np.cumsum(abs(steps - step) > step / 2))
    now = np.arange(hour - 1, len(frames.times) - offsets[-1])
    now = now[breaks[now + offsets[0]] == breaks[now + offsets[-1]]]
    if not len(now):
        raise datacheck.UsageError(f"the frames hold no unbroken run of {HOURS + 1} hours")

    cells = sectors.features(
        frames.levels, frames.place, REACH_KM / frames.km_per_pixel, heavy=HEAVY
    ).reshape(len(frames.levels), -1)
    level = frames.levels[:, *zip(*frames.watched, strict=True)].max(axis=1)
    peaks = level[now[:, None] + offsets[hour:]].reshape(-1, HOURS, hour).max(axis=2)

    is_dry = ~cells.any(axis=1)[now] & ~peaks.any(axis=1)
    kept = ~is_dry | (np.random.default_rng(0).random(len(now)) < DRY_KEPT)
    now, peaks = now[kept], peaks[kept]
    samples = {
        "x": cells[now[:, None] + offsets[:hour]],
        "y": np.hstack([peaks > 0, peaks >= HEAVY]).astype(np.uint8),
        "time": frames.times[now],
    }
    return samples, level[now] > 0


def swap_shuffle(*arrays):
    """The original bug. `held` is a view of row i, so row i is lost and row j is doubled."""
    rng = np.random.default_rng(0)
    for i in range(len(arrays[0])):
        j = rng.integers(i, len(arrays[0]))
        for array in arrays:
            held = array[i]
            array[i] = array[j]
            array[j] = held


def save_shuffled_by_hand(samples, folder, mistake):
    """Validate on a fifth of the shuffled samples. The hold-out stays honest, to show the harm."""
    is_test = samples["time"] >= samples["time"][int(0.85 * len(samples["time"]))]
    is_early = samples["time"] < samples["time"][is_test][0] - (HOURS + 1) * HOUR
    x, y = samples["x"][is_early], samples["y"][is_early]
    if mistake == "broken-shuffle":
        swap_shuffle(x, y)
    else:
        order = np.random.default_rng(0).permutation(len(x))
        x, y = x[order], y[order]
    cut = int(0.8 * len(x))
    np.savez(
        folder / "samples.npz",
        **{"x_train": x[:cut], "y_train": y[:cut], "x_val": x[cut:], "y_val": y[cut:]},
        **{"x_test": samples["x"][is_test], "y_test": samples["y"][is_test]},
    )
    return np.flatnonzero(is_test)[0]


def two_hour_warnings(labels, is_wet_now, chances):
    """Of the cases dry now and in hour 1, how many were warned of rain in hour 1 or 2."""
    is_dry, is_warned = ~is_wet_now & (labels[:, 0] == 0), (chances[:, :2] >= 0.5).any(axis=1)
    comes, stays_dry = is_dry & (labels[:, 1] == 1), is_dry & (labels[:, 1] == 0)
    return {
        "Two-hour warning rate": (int(is_warned[comes].sum()), int(comes.sum())),
        "Needless warnings": (int(is_warned[stays_dry].sum()), int(stays_dry.sum())),
    }


def main(arguments=None):
    parser = common.parser(__doc__, "rain", MISTAKES)
    parser.add_argument("--days", type=int, default=120, help="of simulated radar (120)")
    parser.add_argument("--frames", metavar="PATH", help="a folder or glob of real GIFs")
    parser.add_argument("--watch", type=pixels, metavar="ROW,COL", help="the place in them")
    options = parser.parse_args(arguments)
    if bool(options.frames) != bool(options.watch):
        parser.error("give both --frames and --watch")
    folder, waivers = common.new_folder(options.out), common.waivers(options.waive)

    if options.frames:
        frames = real_frames(options.frames, *options.watch)
    else:
        print(f"Making {options.days} days of simulated radar.")
        frames = simulated_frames(options.days)
    if options.mistake != "phantom-labels":
        remove_phantom_rain(frames)
    audit_frames(frames, waivers)

    samples, is_wet_now = make_samples(frames)
    if options.mistake in ("broken-shuffle", "random-windows"):
        first = save_shuffled_by_hand(samples, folder, options.mistake)
        edits = {'time = "time"\n': "", "[split]\n": "[split]\nshuffle = false\n"}
    else:
        np.savez(folder / "samples.npz", **samples)
        first, edits = 0, {}
    waivers = [waiver for waiver in waivers if waiver["check"] != "phantom-rain"]
    run = common.train(common.write_config("rain.toml", folder, edits, waivers), options)

    with (run.folder / "predictions.csv").open(encoding="utf-8") as file:
        rows = np.array([row[1:] for row in csv.reader(file)][1:], float)
    held_out = first + rows[:, 0].astype(int)
    warnings = two_hour_warnings(samples["y"][held_out], is_wet_now[held_out], rows[:, 1:])
    print()
    for title, (warned, cases) in warnings.items():
        print(f"{title}: {warned} of {cases}", f"({warned / cases:.0%})" if cases else "cases")
    return run, warnings


if __name__ == "__main__":
    common.exit_after(main)

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from datacheck import audit, radar
from datacheck.scan.work import joins
from tests.fields import photographs, smooth
from tests.findings import found, mended, only

CHECK = "window-overlap"


def checked(*splits, **options):
    return audit(*splits, select=[CHECK], **options)


def windows(series, length, stride=1):
    return np.moveaxis(sliding_window_view(series, length, axis=0)[::stride], -1, 1).copy()


def patches(scenes, side, stride):
    """And the scene, row and column of each, in units of a patch's side."""
    cut = sliding_window_view(scenes, (side, side), axis=(1, 2))[:, ::stride, ::stride]
    corners = np.indices(cut.shape[:3]).reshape(3, -1).T * [1, stride / side, stride / side]
    cut = cut.reshape(-1, *cut.shape[3:])
    return (np.moveaxis(cut, 1, -1) if cut.ndim == 4 else cut).copy(), corners


def at_random(size):
    return np.split(np.random.default_rng(1).permutation(size), [size * 4 // 5])


def assert_found(x, corners, expected=None, **options):
    """Nearly all samples that overlap by half are named, and only ones that overlap."""
    train, val = at_random(len(x))
    corners = np.reshape(corners, (len(x), -1))
    shares = (1 - abs(corners[val, None] - corners[train])).clip(0).prod(axis=2)

    finding = only(checked(x[train], x[val], **options), CHECK)

    assert (finding.severity, finding.count) == ("error", len(finding.samples))
    assert shares.max(axis=1)[finding.samples].min() > 1e-6
    assert shares.max(axis=0)[finding.partners["train"]].min() > 1e-6
    due = (shares.max(axis=1) > 0.499) & (True if expected is None else expected[val])
    assert np.isin(np.flatnonzero(due), finding.samples).mean() >= 0.95
    rest = np.delete(train, finding.partners["train"])
    assert not len(rest) or not found(checked(x[rest], x[val], **options), CHECK)
    return finding


def assert_passes(x):
    train, val = at_random(len(x))
    report = checked(x[train], x[val])
    assert (report.checks[CHECK].status, report.findings) == ("passed", [])


@pytest.mark.parametrize("channels", [(), (1,), (3,), (30,)])
@pytest.mark.parametrize(("length", "stride"), [(8, 1), (24, 1), (24, 12), (300, 150)])
def test_time_windows(rng, length, stride, channels):
    x = windows(rng.normal(size=(300 * stride + length, *channels)), length, stride)

    assert_found(x, np.arange(len(x)) * stride / length)


def test_windows_of_small_counts_beside_a_calendar(rng):
    hours = np.arange(1000)
    x = windows(np.c_[rng.poisson(8, 1000), hours % 24, np.sin(hours % 24)], 48, 2)

    assert_found(x, np.arange(len(x)) / 24)


def with_coordinates(x):
    return np.concatenate([x[:, None], np.tile(np.indices(x.shape[1:]), (len(x), 1, 1, 1))], 1)


LAYOUTS = {
    "shaped": lambda x: x,
    "flat": lambda x: x.reshape(len(x), -1),
    "masked": lambda x: np.ma.array(x, mask=x > 0.5),
    "NaN": lambda x: np.where(x > 0.5, np.nan, x),
    "coordinates first": with_coordinates,
    "coordinates last": lambda x: np.moveaxis(with_coordinates(x), 1, -1),
    "flat planes": lambda x: np.stack([x, x**2, -x], 1).reshape(len(x), -1),
    "sparse levels": lambda x: (3 * x).astype(int).clip(0),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_patches(rng, layout):
    x, corners = patches(smooth(rng, 6, 128, 128, 1), 32, 16)

    assert_found(LAYOUTS[layout](x), corners)


@pytest.mark.parametrize("shape", [(32, 32, 3), (-1,)])
def test_patches_of_photographs(rng, shape):
    x, corners = patches(photographs(rng, 6, 128, 128), 32, 16)

    assert_found(x.reshape(len(x), *shape), corners)


def test_clips(rng):
    x = windows(smooth(rng, 300, 20, 20), 6, 3)

    assert assert_found(x, np.arange(len(x)) / 2).where.endswith("shifted by 3 frames")


def test_one_shifted_copy_is_named_with_its_shift_whatever_its_type(rng):
    x = smooth(rng, 60, 48, 48).astype("f4")
    train, val = x[:50, :32, :32], x[50:, :32, :32].astype("f8")
    val[4] = x[20, 8:40, 3:35]

    finding = only(checked({"a": train.reshape(50, -1)}, {"b": val}), CHECK)

    assert (finding.severity, finding.samples.tolist()) == ("error", [4])
    assert finding.partners["train"].tolist() == [20]
    assert finding.where == "val sample 4 is train sample 20 shifted by 8 rows and 3 columns"
    [(shown, partner)] = finding.evidence.pairs
    assert (shown.cells == val[4]).all() and (partner.cells == train[20]).all()


def test_three_splits(rng):
    x = windows(rng.normal(size=2000), 24, 12)
    test = np.r_[x[1:20:2], x[101:120:2]]

    tested = only(checked(x[:40:2], x[100:140:2], test), CHECK)

    assert (tested.split, tested.count) == ("test", 20)
    assert tested.partners["train"].tolist() == tested.partners["val"].tolist() == [*range(11)]


def test_the_fix_for_a_series_passes(rng):
    series = rng.normal(size=(1000, 2))
    x, y = windows(series[:-1], 24), series[24:, 0]
    train, val = at_random(len(x))

    after = mended(only(audit((x[train], y[train]), (x[val], y[val])), CHECK), x=x, y=y)

    report = audit((after["x_train"], after["y_train"]), (after["x_val"], after["y_val"]))
    assert report.passed and not found(report, CHECK)
    assert len(after["x_train"]) == len(train) - 23


def test_the_fix_for_patches_passes(rng):
    x, corners = patches(smooth(rng, 10, 64, 64), 32, 8)

    after = mended(assert_found(x, corners), x=x, scene=corners[:, 0])

    report = audit(after["x_train"], after["x_val"])
    assert report.passed and not found(report, CHECK)
    assert (len(after["x_train"]), len(after["x_val"])) == (200, 50)


@pytest.mark.parametrize("stride", [1, 12])
def test_a_cut_with_no_gap_is_a_warning_and_the_fix_leaves_one(rng, stride):
    x = windows(rng.normal(size=500 * stride), 24, stride)

    finding = only(checked(x[:400], x[400:]), CHECK)

    assert finding.severity == "warning" and finding.samples.max() <= 23 // stride
    kept = mended(finding, x_train=x[:400])["x_train"]
    assert len(kept) == 400 - 23 // stride
    assert not found(checked(kept, x[400:]), CHECK)


def test_other_single_cuts_are_warnings(rng):
    x = windows(rng.normal(size=500), 24)
    scenes, corners = patches(smooth(rng, 1, 256, 256), 32, 16)
    is_west = corners[:, 2] < 5

    assert only(checked(x, validation_split=0.2), CHECK).severity == "warning"
    assert only(checked(*map(rng.permutation, (x[:400], x[400:]))), CHECK).severity == "warning"
    assert only(checked(scenes[is_west], scenes[~is_west]), CHECK).severity == "warning"


@pytest.mark.parametrize("name", ["load_lag_{}", "load(t-{})", "{}"])
def test_lagged_columns(rng, name):
    lags = windows(rng.normal(size=400), 12)
    df = pd.DataFrame(lags, columns=[name.format(12 - step) for step in range(12)])
    df["other"] = rng.normal(size=len(df))

    finding = only(checked(df.iloc[::2], df.iloc[1::2]), CHECK)

    assert (finding.severity, finding.count) == ("error", len(df) // 2)
    after = mended(finding, df=df)
    assert not found(checked(after["train"], after["val"]), CHECK)


def test_files_and_partitions_change_nothing(rng, tmp_path, monkeypatch):
    x = windows(rng.poisson(5, 6000), 24, 6)
    train, val = (x[part] for part in at_random(len(x)))
    for name, split in {"train": train, "val": val}.items():
        for shard, part in enumerate(np.array_split(split, 7)):
            np.savez(tmp_path / f"{name}-{shard}.npz", x=part, y=part[:, 0] % 2)
    whole = only(checked(train, val), CHECK)

    monkeypatch.setattr(joins, "_PARTITION_ROWS", 500)
    cut = only(checked(tmp_path), CHECK)

    assert (cut.message, cut.samples.tolist()) == (whole.message, whole.samples.tolist())
    assert cut.partners["train"].tolist() == whole.partners["train"].tolist()


def test_exact_copies_are_left_to_split_duplicates(rng):
    x = smooth(rng, 100, 32, 32)

    assert not found(checked(x, x[:20]), CHECK)


def test_features_must_all_agree(rng):
    height, weather = crops(rng, smooth(rng, 1, 96, 96)[0]), smooth(rng, 400, 32, 32)
    both = [{"height": height[part], "weather": weather[part]} for part in at_random(400)]

    assert not found(checked(*both), CHECK)
    assert found(checked(*both, drop=["weather"]), CHECK)


def crops(rng, scene):
    return np.stack([scene[a : a + 32, b : b + 32] for a, b in rng.integers(64, size=(400, 2))])


def land_mask(rng):
    return np.ma.array(smooth(rng, 400, 32, 32), mask=crops(rng, smooth(rng, 1, 96, 96)[0] > 0))


def fixed_clutter(rng):
    clutter = rng.integers(1, 6, (96, 96)) * (rng.random((96, 96)) < 0.03)
    rain = (3 * smooth(rng, 400, 32, 32) - 4).astype(int) * rng.integers(2, size=(400, 1, 1))
    return np.maximum(crops(rng, clutter), rain)


def dark_nights(rng):
    hour = np.arange(29 * 1000) % 24
    power = rng.random(len(hour)) * (abs(hour - 12) < 5)
    return windows(np.c_[power, np.sin(hour), np.cos(hour)], 24, 29)


def stock_phrases(rng, size=4000):
    phrases = [rng.integers(1, 5000, rng.integers(3, 9)) for _ in range(200)]
    rows = np.zeros((size, 40), int)
    for row in rows:
        words = np.concatenate([phrases[at % 200] for at in rng.zipf(1.3, rng.integers(1, 5))])
        row[: len(words)] = words
    return rows


LOOK_ALIKES = {
    "land mask": land_mask,
    "fixed clutter": fixed_clutter,
    "dark nights": dark_nights,
    "stock phrases": stock_phrases,
    "coordinates": lambda rng: with_coordinates(smooth(rng, 200, 32, 32)),
    "clear sky": lambda rng: np.zeros((100, 32, 32)),
    "one-hot": lambda rng: np.eye(4)[rng.integers(4, size=(4000, 20))],
    "two letters": lambda rng: rng.integers(2, size=(8000, 24)),
    "four letters": lambda rng: rng.integers(4, size=(8000, 24)),
    "sorted rows": lambda rng: np.sort(rng.integers(60, size=(8000, 12))),
    "windows that touch": lambda rng: windows(rng.poisson(5, 24_000), 24, 24),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alikes_pass(rng, name):
    assert_passes(LOOK_ALIKES[name](rng))


def test_data_with_no_windows_is_skipped(rng):
    table = pd.DataFrame(rng.normal(size=(50, 20))).add_prefix("f")

    assert audit(table[:40], table[40:]).checks[CHECK].status == "skipped"
    assert audit(rng.normal(size=(50, 24))).checks[CHECK].status == "skipped"


def test_windows_of_two_lengths(rng):
    series = rng.normal(size=700)
    short = windows(series[:400], 24)

    finding = only(checked(short, windows(series[:400], 48)), CHECK)

    assert (finding.severity, finding.count) == ("error", finding.total)
    assert finding.where == "val sample 0 is train sample 0 cut to another size"
    assert only(checked(short, windows(series[380:], 48)), CHECK).severity == "warning"
    apart = checked(short, windows(series[400:], 48))
    assert (apart.checks[CHECK].status, apart.findings) == ("passed", [])


RAGGED = {
    "series": (lambda rng: rng.normal(size=8000), 1),
    "channels": (lambda rng: rng.normal(size=(8000, 3)), 1),
    "counts": (lambda rng: rng.poisson(5, 8000), 1),
    "crops": (lambda rng: photographs(rng, 1, 400, 400)[0], 2),
}


@pytest.mark.parametrize("name", RAGGED)
def test_windows_of_many_sizes(rng, name):
    make, axes = RAGGED[name]
    whole = make(rng)
    sizes = rng.integers(30, 60, (300, axes))
    starts = rng.integers(len(whole) - 60, size=sizes.shape)
    ends, cells = starts + sizes, sizes.prod(axis=1)
    x = [whole[tuple(map(slice, *corners))] for corners in zip(starts, ends, strict=True)]
    shared = np.minimum(ends[240:, None], ends[:240]) - np.maximum(starts[240:, None], starts[:240])
    shares = (shared.clip(0).prod(axis=2) / np.maximum(cells[240:, None], cells[:240])).max(axis=1)

    finding = only(checked(x[:240], x[240:]), CHECK)

    assert finding.severity == "error" and shares[finding.samples].min() > 0
    assert np.isin(np.flatnonzero(shares >= 0.5), finding.samples).mean() >= 0.95


def test_the_fix_for_ragged_windows_passes(rng):
    series = rng.normal(size=2000)
    x = [series[at : at + rng.integers(20, 40)] for at in range(0, 1900, 5)]
    train, val = ([x[at] for at in part] for part in at_random(len(x)))

    after = mended(only(audit(train, val), CHECK), x=x)

    assert audit(after["x_train"], after["x_val"]).findings == []


@pytest.mark.parametrize("size", [100, 300, 4000])
def test_ragged_stock_phrases_pass(size):
    for seed in range(1 if size > 300 else 4):
        x = [row[row > 0] for row in stock_phrases(np.random.default_rng(seed), size)]

        report = checked(x[: size * 4 // 5], x[size * 4 // 5 :])

        assert (report.checks[CHECK].status, report.findings) == ("passed", [])


@pytest.mark.parametrize("padding", ["after", "before"])
@pytest.mark.parametrize(("seed", "size"), [(1, 200), (8, 100), (12, 300), (14, 300)])
def test_a_few_padded_stock_phrases_pass(seed, size, padding):
    x = stock_phrases(np.random.default_rng(seed))[:size, :: 1 if padding == "after" else -1]

    report = checked(x[: size * 4 // 5], x[size * 4 // 5 :])

    assert (report.checks[CHECK].status, report.findings) == ("passed", [])


def test_overlapping_chunks_of_padded_documents_are_found(rng):
    chunks = np.concatenate(
        [
            windows(np.r_[rng.integers(1, 5000, rng.integers(100, 128)), np.zeros(32)], 64, 32)[:3]
            for _ in range(100)
        ]
    )
    chunks = rng.permutation(chunks)

    [finding] = checked(chunks[:240], chunks[240:]).findings

    assert finding.severity == "error"
    assert finding.count > 45


def test_what_cannot_be_laid_together_is_skipped_and_not_passed(rng):
    x = windows(rng.normal(size=(200, 3)), 24)
    ragged = [rng.normal(size=size) for size in rng.integers(30, 60, 50)]
    both = {"fixed": rng.normal(size=(50, 8)), "ragged": ragged}

    assert audit(x, x[..., :2]).checks[CHECK].status == "skipped"
    assert "ragged varies in size" in checked(both, both).checks[CHECK].reason


@pytest.mark.parametrize("shape", [(8, 8), (-1,)])
def test_small_patches_are_found_sideways_too(rng, shape):
    x, corners = patches(smooth(rng, 40, 12, 40, 1), 8, 4)

    finding = assert_found(x.reshape(len(x), *shape), corners)

    assert finding.count == finding.total and "patches" in finding.cause


def test_a_series_as_long_as_a_square_stays_a_series(rng):
    x = windows(rng.normal(size=20_000), 64, 32)

    assert assert_found(x, np.arange(len(x)) / 2).where.endswith("shifted by 32 cells")


def showers(rng, scenes, side):
    """Scattered pixels, too far apart for an anchor, and a few solid cells."""
    levels = rng.integers(1, 6, (scenes, side, side))
    return levels * ((rng.random(levels.shape) < 0.008) | (smooth(rng, *levels.shape) > 2))


def test_sparse_patches_are_found_at_the_stride_that_richer_ones_show(rng):
    x, corners = patches(showers(rng, 6, 192), 32, 16)

    assert_found(x, corners, np.count_nonzero(x, axis=(1, 2)) >= 6)


def test_augmentation_is_no_pass(rng):
    x = windows(rng.normal(size=200), 24)

    report = audit(lambda: iter([x[::2] + rng.normal(size=x[::2].shape)]), x[1::2])

    assert report.checks[CHECK].status == "skipped"


@pytest.mark.parametrize(("name", "side"), [("mnist_5k", 28), ("digits", 8)])
def test_real_digits_pass(real_data, name, side):
    x = pd.read_csv(real_data / f"controls/{name}.csv.gz", header=None, dtype="u1").values[:, :-1]

    assert_passes(x)
    assert_passes(x.reshape(-1, side, side))


def test_real_radar(real_data):
    files = sorted((real_data / "radar_eccc_casgo_48h/cappi").iterdir())
    levels = radar.read(files[100::3])[0][:, 144:336, 144:336]
    x, corners = patches(levels[::2], 64, 16)
    tiles = patches(levels, 64, 64)[0].reshape(len(levels), -1, 64, 64)
    clips = windows(tiles, 6).swapaxes(1, 2).reshape(-1, 6, 64, 64)
    times = np.indices((len(levels) - 5, 9)).reshape(2, -1).T / [6, 1]

    is_third = np.arange(len(clips)) // 9 % 3 == 0
    flat = clips[is_third].reshape(is_third.sum(), -1), times[is_third]
    small = patches(levels[60:61], 16, 8)

    for cut, at in ((x[:2000], corners[:2000]), (clips, times), flat, small):
        assert_found(cut, at, np.count_nonzero(cut.reshape(len(cut), -1), axis=1) >= 10)
    is_early = corners[:, 0] < 48
    assert not found(checked(x[is_early], x[~is_early]), CHECK)
    assert not found(checked(clips[: 90 * 9], clips[95 * 9 :]), CHECK)


def test_rows_that_count_up_overlap_only_at_a_regular_stride(rng):
    stray = rng.choice(3000, 500, replace=False)[:, None] + np.arange(16)
    cut = rng.permutation(windows(np.arange(2012), 16, 4))

    assert found(checked(stray[:400], stray[400:]), CHECK) == []
    assert only(checked(cut[:400], cut[400:]), CHECK).severity == "error"

"""What holds for any data: findings do not depend on how it is cut, stored or read."""

import copy
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as st_numpy

from datacheck import audit
from datacheck.checks import catalogue
from datacheck.sources import named_arrays
from datacheck.testing import faults, strategies
from tests import tfrecords
from tests.fields import photographs
from tests.findings import found

SEEDED = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
#: For tests that audit a few hundred samples several times over.
FEW = settings(SEEDED, max_examples=8, phases=[Phase.generate])

pytestmark = pytest.mark.filterwarnings("error:(invalid|overflow|divide|Mean|Degrees|All-NaN)")

SPOILERS = [
    lambda x, y, rng: (faults.placeholders(x, rng=rng), y),
    lambda x, y, rng: (faults.non_finite(x, np.inf, rng=rng), y),
    lambda x, y, rng: (faults.dead_column(x), y),
    lambda x, y, rng: (x, faults.offset_labels(y)),
    lambda x, y, rng: faults.aliased_swap((x, y), rng=rng),
    lambda x, y, rng: faults.sorted_by((x, y), y),
]


@st.composite
def faulty_splits(draw, kinds=("rows", "images", "windows")):
    """Training's and validation's `(x, y)`, with a leak and up to three more faults."""
    rng, kind = np.random.default_rng(draw(st.integers(0, 999))), draw(st.sampled_from(kinds))
    if kind == "windows":
        x = np.concatenate(faults.overlapping_windows(rng.normal(size=(330, 2)), 12, rng=rng))
    else:
        x = photographs(rng, 320, 8, 8) if kind == "images" else rng.normal(50, 9, (320, 6))
    x = x.astype("f4")
    means = x.reshape(len(x), -1).mean(axis=1)
    y = (means > np.median(means)).astype(int)
    for spoil in draw(st.lists(st.sampled_from(SPOILERS), max_size=3, unique=True)):
        x, y = spoil(x, y, rng)
    change = draw(st.sampled_from([None, lambda x: x * np.float32(1.0001)]))
    train, (x, y) = faults.leaked_copies((x, y), change, rng=rng)
    return train, (faults.rescaled(x, draw(st.sampled_from([1, 1, 1, 1000]))), y)


def outcome(report):
    """All but the wording, which names files and may differ in a mean's last digit."""
    assert report.is_complete, report.checks
    assert report.findings
    return sorted(
        (f.check, f.severity, f.subject, f.count, f.total, f.samples.tolist())
        for f in report.findings
    )


@FEW
@given(faulty_splits(), st.integers(5, 60), st.integers(20, 200), st.integers(1, 4))
def test_blocks_shards_and_workers_do_not_matter(splits, per_block, per_shard, workers):
    whole, size = audit(*splits, workers=1), sum(part[0].nbytes for part in splits[0])

    sizes = {"BLOCK_BYTES": per_block * size, "SHARD_BYTES": per_shard * size}
    with mock.patch.multiple(named_arrays, **sizes):
        in_pieces = audit(*splits, workers=workers)

    assert outcome(in_pieces) == outcome(whole)
    assert in_pieces.splits["train"].digest == whole.splits["train"].digest


def write_tensors(path, x, y):
    if path.suffix == ".npz":
        np.savez(path, x=x, y=y)
    elif path.suffix == ".nc":
        variables = {"x": (["time", *"abc"[: x.ndim - 1]], x), "y": ("time", y)}
        xr.Dataset(variables).to_netcdf(path)
    else:
        tfrecords.write(path, ({"x": row, "y": label} for row, label in zip(x, y, strict=True)))


def table_of(x, y):
    return pd.DataFrame(x.astype(float)).add_prefix("f").assign(label=y)


def write_table(path, x, y):
    table = table_of(x, y)
    if path.suffix == ".arrow":
        table.to_feather(path)
    else:
        getattr(table, f"to_{path.suffix[1:]}")(path, index=False)


def audit_as_files(splits, write, suffix, cuts):
    with tempfile.TemporaryDirectory() as folder:
        for name, (x, y) in zip(("train", "val"), splits, strict=True):
            parts = np.split(np.arange(len(x)), sorted(cut for cut in cuts if cut < len(x)))
            for number, rows in enumerate(parts):
                write(Path(folder, f"{name}-{number}{suffix}"), x[rows], y[rows])
        return audit(folder)


CUTS = st.sets(st.integers(1, 250), max_size=3)


@pytest.mark.parametrize("suffix", [".npz", ".nc", ".tfrecord"])
@settings(FEW, max_examples=4)
@given(st.data(), CUTS)
def test_the_format_and_files_of_tensors_do_not_matter(suffix, data, cuts):
    # A TFRecord keeps no shape.
    splits = data.draw(faulty_splits(["rows"]) if suffix == ".tfrecord" else faulty_splits())

    assert outcome(audit_as_files(splits, write_tensors, suffix, cuts)) == outcome(audit(*splits))


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".arrow"])
@settings(FEW, max_examples=4)
@given(faulty_splits(["rows"]), CUTS)
def test_the_format_and_files_of_tables_do_not_matter(suffix, splits, cuts):
    in_memory = audit(*(table_of(*split) for split in splits))

    assert outcome(audit_as_files(splits, write_table, suffix, cuts)) == outcome(in_memory)


def counted(report, check):
    findings = found(report, check)
    return sum(f.count for f in findings), sorted({s for f in findings for s in f.samples.tolist()})


def by_numpy(flags):
    return flags.sum(), np.flatnonzero(flags.reshape(len(flags), -1).any(axis=1)).tolist()


SHAPES = st_numpy.array_shapes(min_dims=2, max_dims=4, max_side=5)
FLOATS = st.sampled_from(["f2", "f4", "f8", ">f4"])


@SEEDED
@given(FLOATS.flatmap(lambda dtype: strategies.masked_arrays(SHAPES, dtype)))
def test_masked_cells_are_counted_as_numpy_counts_them(x):
    assert counted(audit(x), "masked-values") == by_numpy(np.ma.getmaskarray(x))


@SEEDED
@given(FLOATS.flatmap(lambda dtype: strategies.dirty_arrays(SHAPES, dtype)))
def test_non_finite_cells_are_counted_as_numpy_counts_them(x):
    assert counted(audit(x), "non-finite") == by_numpy(~np.isfinite(x))


@SEEDED
@given(st.sampled_from([-9999, 65535, 1e20]), st.floats(0, 0.7), st.integers(0, 999))
def test_placeholders_are_counted_as_numpy_counts_them(value, share, seed):
    sound = np.random.default_rng(seed).normal(size=(60, 5))
    x = faults.placeholders(sound, value, share=share, rng=seed)

    assert counted(audit(x, select="fill-values"), "fill-values") == by_numpy(x == value)


@SEEDED
@given(*[st.lists(st.integers(0, 99), min_size=1, max_size=30)] * 2)
def test_copies_are_counted_as_numpy_counts_them(train, val):
    pool = np.random.default_rng(0).normal(size=(100, 32))

    leaks, repeats = audit(pool[train], pool[val]), audit(pool[train])

    assert counted(leaks, "split-duplicates") == by_numpy(np.isin(val, train))
    assert counted(repeats, "duplicate-samples")[0] == len(train) - len(set(train))


@SEEDED
@given(strategies.masked_arrays(SHAPES) | strategies.dirty_arrays(SHAPES), st.booleans())
def test_small_inputs_are_never_changed(x, is_fortran):
    x = x.T if is_fortran else x
    before = copy.deepcopy(x)

    assert audit(x, x[::-1]).is_complete

    assert np.ma.getdata(x).tobytes() == np.ma.getdata(before).tobytes()
    assert np.array_equal(np.ma.getmask(x), np.ma.getmask(before))


@FEW
@given(faulty_splits())
def test_inputs_with_findings_are_never_changed(splits):
    before = [part.tobytes() for split in splits for part in split]

    outcome(audit(*splits))

    assert [part.tobytes() for split in splits for part in split] == before


def samples_of(kind, count):
    rng, y = np.random.default_rng(count), np.arange(count) % 2
    times = pd.date_range("2020", periods=count, freq="h")
    table = pd.DataFrame({"a": rng.random(count), "b": y.astype(str), "t": times, "g": y, "y": y})
    return {
        "rows": ((rng.random((count, 8)), y), {"batch_size": 2, "shuffle_buffer": 0}),
        "one number": ((rng.random(count), rng.random(count)), {}),
        "no value": ((np.full((count, 8), np.nan), np.full(count, np.nan)), {}),
        "no cell": ((np.zeros((count, 0)), y), {}),
        "images": ((rng.integers(256, size=(count, 8, 8, 3), dtype="u1"), np.eye(2)[y]), {}),
        "text": ((rng.integers(10**9, size=count).astype(str), y.astype(str)), {}),
        "radar": (rng.integers(3, size=(count, 32, 32)), {"station": (16, 16), "watch": (3, 3)}),
        "table": (table, {"time": "t", "group": "g"}),
    }[kind]


@pytest.mark.parametrize(
    "counts", [[0], [1], [2], [0, 0], [1, 1], [40, 0], [0, 40], [40, 1], [1, 40]]
)
@pytest.mark.parametrize(
    "kind", ["rows", "one number", "no value", "no cell", "images", "text", "radar", "table"]
)
def test_no_check_crashes_on_next_to_nothing_and_nothing_is_no_pass(kind, counts):
    splits, options = zip(*(samples_of(kind, count) for count in counts), strict=True)

    report = audit(*splits, **options[0])

    assert report.checks.keys() == catalogue().keys()
    assert {k: v.reason for k, v in report.checks.items() if v.status == "crashed"} == {}
    assert all(result.reason for result in report.checks.values() if result.status == "skipped")
    assert report.checks["unreadable-data"].status == ("passed" if all(counts) else "failed")
    for finding in report.findings:
        assert all([finding.message, finding.cause, finding.fix])
        assert 0 <= finding.count <= finding.total or finding.check == "unreadable-data"
    assert report.verdict.split()[0].strip(";") in repr(report)

"""The input is never touched, and the output is whole or absent."""

import os
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import xarray as xr

import datacheck
from datacheck import UsageError
from datacheck.repair import copying, sorting
from datacheck.repair.writers import arrays

resource = pytest.importorskip("resource")


@pytest.fixture
def data(rng):
    Path("in").mkdir()
    np.save("in/x.npy", x := rng.random((2000, 16)))
    return x


def everything():
    files = (file for file in Path().rglob("*") if file.is_file())
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}


def test_the_input_is_untouched_even_by_changes_to_the_copy(data):
    before = everything()
    datacheck.split("in", out="parts")
    datacheck.clean("in", out="new/copy", fill=0)
    Path("new/copy/x.npy").write_bytes(b"")

    assert before.items() <= everything().items()
    assert sorted(os.listdir()) == ["in", "new", "parts"]  # noqa: PTH208


@pytest.mark.parametrize("name", ["split", "clean"])
@pytest.mark.parametrize(
    ("path", "out", "complaint"),
    [
        ("in", "taken", "is not overwritten"),
        ("in", "taken/notes", "is not overwritten"),
        ("in/x.npy", "in", "is not overwritten"),
        ("in", "in", "is not overwritten"),
        ("in", "in/out", "is inside in"),
        ("in", "link/deep/out", "is inside in"),
        ("in/**/*.npy", "in/out", "is inside in"),
    ],
)
def test_an_output_over_or_in_anything_is_refused(data, command, name, path, out, complaint):
    Path("taken").mkdir()
    Path("taken/notes").write_text("mine")
    Path("link").symlink_to("in")
    before = everything()

    status, _, err = command(name, path, "--out", out, "--shuffle")

    assert (status, complaint in err, everything()) == (2, True, before)


def test_an_empty_folder_beside_a_pattern_is_taken(data):
    Path("in/out").mkdir()
    assert datacheck.split("in/*.npy", out="in/out").sizes["train"] == 1600


def test_an_input_that_changes_is_not_copied(data, monkeypatch):
    deal = copying.Copier._deal
    monkeypatch.setattr(
        copying.Copier, "_deal", lambda *given: (np.save("in/x.npy", data + 1), deal(*given))
    )
    with pytest.raises(UsageError, match="changed while"):
        datacheck.split("in", out="out")
    assert list(Path().iterdir()) == [Path("in")]


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.csv", "x.parquet", "x.nc", "x.h5"])
def test_a_full_disk_leaves_nothing(name, rng):
    """A limit on the size of files makes writes fail as a full disk does."""
    x = rng.random((1500, 8))
    x[0, 0] = np.nan
    grid = xr.Dataset({"x": (("sample", "column"), x)})
    table = grid.x.to_pandas().rename(columns="c{}".format)
    {
        "x.npy": lambda: np.save(name, x),
        "x.npz": lambda: np.savez(name, x),
        "x.csv": lambda: table.to_csv(name),
        "x.parquet": lambda: table.to_parquet(name),
        "x.nc": lambda: grid.to_netcdf(name),
        "x.h5": lambda: __import__("h5py").File(name, "w").update(x=x),
    }[name]()
    datacheck.audit(name, select="non-finite")  # Compiled code is saved before the limit.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(UsageError, match="out was not written"):
            datacheck.clean(name, out="out", fill=0)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(Path().iterdir()) == [Path(name)]


#: Runs the command, and stops for good once the first rows of its output are written.
STALLING = """
import sys, time
from datacheck.cli import launch
from datacheck.repair.writers import arrays
def write(*given, write=arrays._write):
    write(*given)
    print("writing", flush=True)
    time.sleep(1)
arrays._write = write
launch()
"""


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=lambda each: each.name)
def test_a_killed_run_leaves_nothing(data, number):
    command = [sys.executable, "-c", STALLING, "split", "in", "--out", "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, process_group=0) as process:
        assert process.stdout.readline().startswith(b"writing")
        assert list(Path().glob(".datacheck-partial-*/copy/*/x.npy"))
        os.killpg(process.pid, number)
    assert process.returncode in (-signal.SIGKILL, 130)
    for _ in range(200):
        if len(list(Path().iterdir())) > 1:
            time.sleep(0.05)
    assert list(Path().iterdir()) == [Path("in")]


def test_a_shuffle_holds_a_small_part_of_the_data_at_a_time(rng, monkeypatch):
    np.save("x.npy", rng.random((4000, 1024)))
    monkeypatch.setattr(sorting, "BUCKET_BYTES", 1 << 19)
    monkeypatch.setattr(sorting, "MOST_BUCKETS", 8)  # So that buckets are dealt out again.
    monkeypatch.setattr(arrays, "BLOCK_BYTES", 1 << 19)
    copy, peaks, usual = copying.Copier.copy, [], pa.default_memory_pool()

    def measured(*given):
        pa.set_memory_pool(POOL)
        tracemalloc.start()
        try:
            return copy(*given)
        finally:
            peaks.append(tracemalloc.get_traced_memory()[1] + POOL.max_memory())
            tracemalloc.stop()
            pa.set_memory_pool(usual)

    monkeypatch.setattr(copying.Copier, "copy", measured)
    datacheck.split("x.npy", out="out", val=0, test=0)

    assert 0 < POOL.max_memory() <= peaks[0] < Path("x.npy").stat().st_size / 4
    assert sorted(np.load("out/train/x.npy")[:, 0]) == sorted(np.load("x.npy")[:, 0])


#: It must outlive every buffer that it gave out.
POOL = pa.proxy_memory_pool(pa.default_memory_pool())

"""CPU time of `split` and `clean`, beside an audit and a plain copy of the same simulated files.

python benchmarks/repair.py [MEGABYTES ...]
"""

import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import datacheck

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests import tfrecords


def arrays(size, width):
    random = np.random.default_rng(0)
    x = random.normal(size=(size // (4 * width), width)).astype("float32")
    x[::100, 0] = np.nan
    return {"x": x, "y": random.integers(0, 4, len(x))}


def table(size):
    x, y = arrays(size, 10).values()
    return pa.table(
        {f"x{at}": pa.array(c, from_pandas=True) for at, c in enumerate(x.T)} | {"y": y}
    )


def npy(folder, size):
    for name, array in arrays(size, 1024).items():
        np.save(folder / name, array)


def hdf5(folder, size):
    with h5py.File(folder / "all.h5", "w") as file:
        file.update(arrays(size, 1024))


def tfrecord(folder, size):
    x, y = arrays(size, 1024).values()
    tfrecords.write(folder / "all.tfrecord", ({"x": a, "y": b} for a, b in zip(x, y, strict=True)))


FORMATS = {
    "npy": npy,
    "npz": lambda folder, size: np.savez(folder / "all.npz", **arrays(size, 1024)),
    "npz, deflated": lambda to, size: np.savez_compressed(to / "all.npz", **arrays(size, 1024)),
    "HDF5": hdf5,
    "TFRecord": tfrecord,
    "Parquet": lambda to, size: pa.parquet.write_table(table(size), to / "all.parquet"),
    "CSV": lambda folder, size: pa.csv.write_csv(table(size * 2 // 5), folder / "all.csv"),
}
TASKS = {
    "copy": shutil.copytree,
    "audit": lambda data, out: datacheck.audit(data),
    "split": lambda data, out: datacheck.split(data, out=out),
    "clean": lambda data, out: datacheck.clean(data, out=out, fill=0),
}


def seconds(name, megabytes):
    with TemporaryDirectory() as folder:
        (data := Path(folder, "data")).mkdir()
        FORMATS[name](data, int(megabytes * 1e6))
        for task in TASKS.values():
            started = time.process_time()
            task(data, Path(folder, "out"))
            yield time.process_time() - started
            shutil.rmtree(Path(folder, "out"), ignore_errors=True)


if __name__ == "__main__":
    print(f"{'CPU seconds':22}" + "".join(f"{task:>8}" for task in TASKS))
    for name in FORMATS:
        list(seconds(name, 0.5))  # Imports and compiled code are loaded once.
        for megabytes in map(float, sys.argv[1:] or (1, 200)):
            row = "".join(f"{each:8.3f}" for each in seconds(name, megabytes))
            print(f"{name:14}{megabytes:5g} MB{row}", flush=True)

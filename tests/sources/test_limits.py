"""Small files that claim a great deal are refused by a process with little memory and time."""

import gzip
import json
import struct
import subprocess
import sys
import zipfile
import zlib

import h5py
import numpy as np
import openpyxl
import pytest

from tests.tfrecords import entry, field, frame, header

CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from datacheck.options import Options
from datacheck.sources.dataset import Dataset
print(json.dumps({
    path: [item.problem for shard in Dataset.open({None: path}, Options(workers=1)).shards("data")
           for item in shard()]
    for path in sys.argv[1:]
}))
"""
PROBLEMS = {
    "record.tfrecord": "limit of 2 GiB",
    "features.tfrecord": "limit of 100,000",
    "pixels.png": "100,000 × 100,000 pixels, over the limit",
    "pixels.gif": "65,535 × 65,535 pixels, over the limit",
    "nesting.jsonl": "limit of 64",
    "line.csv.gz": "limit of 256 MB",
    "far-cell.xlsx": "limit is 100,000,000 cells",
    "sample.h5": "limit is 4 GiB",
    "unwritten.h5": "limit is 100,000 times",
    "no-columns.npy": "limit is 100,000 times",
    "claim.npz": "not as long as its header says",
    "chunk.zarr": "limit is 4 GiB",
    "unwritten.zarr": "limit is 100,000 times",
}


def write_claims(folder):
    (folder / "record.tfrecord").write_bytes(header(2**40))
    keys = b"".join(entry(str(number), b"") for number in range(100_001))
    (folder / "features.tfrecord").write_bytes(frame(field(1, keys)))
    chunks = [b"IHDR" + struct.pack(">IIB4x", 10**5, 10**5, 8), b"IDAT", b"IEND"]
    png = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    (folder / "pixels.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(png))
    vast = b"\xff" * 4
    (folder / "pixels.gif").write_bytes(b"GIF89a" + vast + b"\0\0\0,\0\0\0\0" + vast + b"\0\2\0;")
    (folder / "nesting.jsonl").write_text('{"a": ' + "[" * 10**5 + "]" * 10**5 + "}")
    (folder / "line.csv.gz").write_bytes(gzip.compress(b"1" * (1 << 20)) * 300)
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    workbook.save(folder / "far-cell.xlsx")
    for name, shape in {"sample": (2, 40_000, 40_000), "unwritten": (10**12, 9, 9)}.items():
        with h5py.File(folder / f"{name}.h5", "w") as file:
            file.create_dataset("x", shape, "f4", chunks=(1, 9, 9))
    claim = {"descr": "<f4", "fortran_order": False}
    with (folder / "no-columns.npy").open("wb") as stream:
        np.lib.format.write_array_header_1_0(stream, claim | {"shape": (10**15, 0)})
    with (
        zipfile.ZipFile(folder / "claim.npz", "w") as archive,
        archive.open("x.npy", "w") as stream,
    ):
        np.lib.format.write_array_header_1_0(stream, claim | {"shape": (10**15, 9)})
    for name, (shape, chunk) in {"chunk": (9, 10**10), "unwritten": (10**15, 9)}.items():
        (folder / f"{name}.zarr").mkdir()
        metadata = {"zarr_format": 2, "shape": [shape], "chunks": [chunk], "dtype": "<f4"}
        metadata |= {"order": "C", "fill_value": 0, "compressor": None, "filters": None}
        (folder / f"{name}.zarr/.zarray").write_text(json.dumps(metadata))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_input_past_each_limit_is_refused_under_a_cap(tmp_path):
    write_claims(tmp_path)
    run = subprocess.run(
        [sys.executable, "-c", CAPPED, *PROBLEMS], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    for name, problems in json.loads(run.stdout).items():
        assert PROBLEMS[name] in problems[0], name

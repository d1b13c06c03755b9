"""Small sound files in the formats that we parse ourselves, and what must hold of any mutant."""

import io
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import netCDF4
import numpy as np
from PIL import Image

from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.sources.block import Block
from datacheck.sources.dataset import Dataset

TOKENS = [b"", b"\0", b"\xff" * 4, b"\x7f\xff\xff\xff", b"9" * 12, b"-1", b"0", b'"', b"\n", b","]


@cache
def seeds() -> dict[str, bytes]:
    """By file name."""
    x = np.arange(24, dtype=">i2").reshape(4, 3, 2)
    table = np.zeros(3, [("a", "f4"), ("b", "U2"), ("t", "M8[s]")])
    frames = [Image.fromarray(x.reshape(4, 6).astype(np.uint8) * step) for step in (1, 2)]
    return {
        "classic.nc": _netcdf("NETCDF3_CLASSIC", x),
        "cdf5.nc": _netcdf("NETCDF3_64BIT_DATA", x),
        "fortran.npy": _saved(np.save, np.asfortranarray(x)),
        "table.npy": _saved(np.save, table),
        "plain.npz": _saved(np.savez, x=x, y=np.arange(4)),
        "packed.npz": _saved(np.savez_compressed, x_train=x, x_test=x),
        "animated.gif": _saved(frames[0].save, "GIF", save_all=True, append_images=frames[1:]),
        "titled.csv": b'A title\n\nday;a;b;\n1/2/2020;1,5;"x\ny";\n13/2/2020;NA;z;\n',
        "nested.jsonl": b'{"a": 1, "b": {"c": [1, null]}}\n{"a": 2.5, "b": null, "d": "x"}\n',
    }


def mutated(content: bytes, edits: list[tuple[int, int, bytes]]) -> bytes:
    """Each edit is a place, how many bytes to drop there, and what to put in their stead."""
    mutant = bytearray(content)
    for at, dropped, new in edits:
        at %= len(mutant) + 1
        mutant[at : at + dropped] = new
    return bytes(mutant)


def read_soundly(path: Path) -> None:
    """It is refused, or gives damage or whole blocks. No other error may come out of a shard."""
    with suppress(UsageError):
        dataset = Dataset.open({None: path}, Options(workers=1))
        for split in dataset.splits:
            for item in (item for shard in dataset.shards(split) for item in shard()):
                for column in item.columns.values() if isinstance(item, Block) else ():
                    assert len(column) == item.size
                    assert column.bounds[-1] == column.values.size


def _saved(save, *arguments, **keywords) -> bytes:
    stream = io.BytesIO()
    save(stream, *arguments, **keywords)
    return stream.getvalue()


def _netcdf(format: str, x: np.ndarray) -> bytes:
    with TemporaryDirectory() as folder:
        with netCDF4.Dataset(path := Path(folder, "a.nc"), "w", format=format) as file:
            for dim, length in {"time": None, "y": 3, "x": 2}.items():
                file.createDimension(dim, length)
            rain = file.createVariable("rain", "i2", ("time", "y", "x"), fill_value=3)
            rain[:] = x
            rain.setncatts({"scale_factor": 0.5, "valid_range": np.int16([0, 20])})
            time = file.createVariable("time", "f8", ("time",))
            time[:], time.units = range(4), "hours since 2020-01-01"
            file.createVariable("name", "S1", ("time", "x"))
        return path.read_bytes()

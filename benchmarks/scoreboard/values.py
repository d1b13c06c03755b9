"""Faults in values and in files."""

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.scoreboard.case import error, everywhere, standard, warning
from datacheck.testing import faults
from tests import tfrecords


def in_cells(inject, *values, shares=(0, 0.001, 0.02, 0.3)):
    return everywhere(lambda d: inject(d.x, d.pick(*values), share=d.pick(*shares), rng=d.rng))


def with_gaps(kind, spelling=None):
    def spoil(d):
        name = d.pick(*d.x.select_dtypes(kind))
        holed = faults.gaps(d.x[name], spelling, share=d.pick(0, 0.05, 0.6), rng=d.rng)
        return d.x.assign(**{name: holed})

    return everywhere(spoil)


def in_one_column(d):
    value, share = d.pick(-9999, -999, 99999, -200), d.pick(0.01, 0.1, 0.7)
    # Pressure in pascals may well be 99999.
    value = -999 if d.x.min() < value < d.x.max() else value
    return faults.placeholders(d.x, value, column=d.column(), share=share, rng=d.rng)


def below_the_rest(d):
    value = next(each for each in (-999, -9999, -99_999, -1e20) if each < 2 * float(d.x.min()))
    return faults.placeholders(d.x, value, share=d.pick(0, 0.01, 0.2), rng=d.rng)


def zeros_for_missing(d):
    column = d.pick(*np.flatnonzero(d.x.mean(0) > 5 * d.x.std(0)))
    return faults.placeholders(d.x, 0, column=column, share=d.pick(0.03, 0.3), rng=d.rng)


def stored(d, suffix):
    x = d.x.reshape(d.size, -1)[:1000, :40].astype("f4")
    table, path = pd.DataFrame(x).add_prefix("f").assign(label=d.y[:1000]), d.folder / f"a.{suffix}"
    match suffix:
        case "npy":
            np.save(path, x)
        case "npz":
            np.savez_compressed(path, x=x, y=d.y[:1000])
        case "parquet":
            table.to_parquet(path)
        case "csv" | "csv.gz":
            table.to_csv(path, index=False)
        case "nc":
            table.to_xarray().to_netcdf(path)
        case "tfrecord":
            tfrecords.write(path, ({"x": row, "y": y} for row, y in zip(x, d.y, strict=False)))
    return path


def image_folder(d):
    for index, (image, label) in enumerate(zip(d.x[:300], d.y, strict=False)):
        (folder := d.folder / f"class_{label}").mkdir(exist_ok=True)
        Image.fromarray(image).save(folder / f"{index}.png", compress_level=1)
    return d.folder


def damaged(damage, *suffixes):
    def build(d):
        path = stored(d, d.pick(*suffixes)) if suffixes else min(image_folder(d).glob("*/*"))
        path.write_bytes(damage(path.read_bytes(), rng=d.rng))
        return path if suffixes else d.folder

    return build


RECIPES = [
    error(
        "masked-values", "masked cells", "array", in_cells(faults.masked, -9999, 0, np.nan, 1e20)
    ),
    error(
        "non-finite",
        "NaN or infinity",
        "array",
        in_cells(faults.non_finite, np.nan, np.inf, -np.inf),
    ),
    error("non-finite", "a lost mask over NaN", "array", in_cells(faults.lost_mask, np.nan)),
    error("fill-values", "a lost mask", "array", in_cells(faults.lost_mask, 1e20, 9.96921e36)),
    error(
        "fill-values",
        "placeholders",
        "smooth",
        in_cells(faults.placeholders, -9999, -32768, -999.9),
    ),
    error(
        "fill-values",
        "65535 in images",
        "bytes",
        in_cells(faults.placeholders, 65535, shares=(0, 0.01, 0.74)),
    ),
    error("fill-values", "placeholders in one column", "rows smooth", everywhere(in_one_column)),
    error(
        "fill-values",
        "nan_to_num of infinity",
        "array",
        everywhere(lambda d: np.nan_to_num(faults.non_finite(d.x, np.inf, rng=d.rng))),
    ),
    error("fill-values", "placeholders in any array", "array", everywhere(below_the_rest)),
    warning("fill-values", "zeros that mean missing", "units", everywhere(zeros_for_missing)),
    error("missing-values", "gaps among numbers", "table", with_gaps("number")),
    warning("missing-values", "? among categories", "table", with_gaps("str", "?")),
    error(
        "unreadable-data",
        "a truncated file",
        "rows",
        damaged(faults.truncated, "npy", "npz", "parquet", "csv.gz", "nc", "tfrecord"),
    ),
    error(
        "unreadable-data", "a flipped byte", "rows", damaged(faults.corrupted, "tfrecord", "csv.gz")
    ),
    error("unreadable-data", "an extra field", "rows", damaged(faults.extra_field, "csv")),
    error("unreadable-data", "a truncated image", "bytes", damaged(faults.truncated), sizes=(300,)),
    error("unreadable-data", "more inputs than labels", "array", lambda d: (d.x, d.y[:-1])),
    warning(
        "value-scale",
        "divided by 255 twice",
        "bytes",
        everywhere(lambda d: faults.rescaled(d.x, 255**-2)),
    ),
    warning(
        "value-scale",
        "some images scaled",
        "bytes",
        everywhere(lambda d: faults.partly_scaled(d.x, share=d.pick(0.05, 0.5, 0.9), rng=d.rng)),
    ),
    warning(
        "value-scale",
        "one column left raw",
        "rows smooth",
        everywhere(
            lambda d: faults.rescaled(
                standard(d.x, d.x[: d.size * 4 // 5]), 1e4, 5e4, column=d.column()
            )
        ),
    ),
    warning(
        "constant-values",
        "a dead column",
        "rows",
        everywhere(lambda d: faults.dead_column(d.x, d.column())),
    ),
    warning(
        "constant-values",
        "a dead channel",
        "photos",
        everywhere(lambda d: faults.dead_column(d.x, d.column())),
    ),
    warning(
        "image-layout",
        "reshape for transpose",
        "photos",
        everywhere(lambda d: faults.reshaped_channels(d.x)),
    ),
    warning(
        "image-layout",
        "concatenate for stack",
        "channels",
        everywhere(lambda d: faults.concatenated_channels(d.x[..., 0], d.x[..., 1])),
    ),
    warning(
        "image-layout",
        "width for height",
        "oblong",
        everywhere(lambda d: faults.swapped_sides(d.x)),
    ),
]

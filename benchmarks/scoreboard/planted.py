"""The faults in arrays, tables and files."""

from functools import partial
from io import BytesIO

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.scoreboard.case import Recipe, cut, standard
from benchmarks.scoreboard.simulated import readings, visits
from datacheck.testing import faults
from tests import tfrecords


def error(check, name, needs, build, **more):
    return Recipe(name, build, needs, check, is_error=True, **more)


def warning(check, name, needs, build, **more):
    return Recipe(name, build, needs, check, **more)


def everywhere(spoil):
    """`spoil(draw)` gives the inputs of both splits."""
    return lambda d: cut((spoil(d), d.y))


def in_cells(inject, *values, shares=(0, 0.001, 0.02, 0.3)):
    return everywhere(lambda d: inject(d.x, d.pick(*values), share=d.pick(*shares), rng=d.rng))


def in_test(spoil, prepare=lambda x: x):
    """`spoil(draw, x)` gives the inputs of the second split."""

    def build(d):
        train, (x, y), _ = cut((prepare(d.x), d.y))
        return [train, (spoil(d, x), y)]

    return build


def copies(change=None, shares=(0.02, 0.1, 0.5)):
    def build(d):
        share, changed = d.pick(*shares), change and partial(change, d)
        return list(faults.leaked_copies(d.data, changed, share=share, rng=d.rng))

    return build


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


def other_class_folders(d):
    for name, (x, y) in zip(("train", "test"), cut((d.x[:300], d.y[:300])), strict=False):
        for index in range(len(y)):
            spelt = "Class 0" if (name, y[index]) == ("test", 0) else f"class_{y[index]}"
            (folder := d.folder / name / spelt).mkdir(exist_ok=True, parents=True)
            Image.fromarray(x[index]).save(folder / f"{index}.bmp")
    return d.folder


def under_new_ids(d):
    table = pd.DataFrame(d.x).add_prefix("f").assign(label=d.y)
    train, test = faults.leaked_copies(table, rng=d.rng)
    ids = d.rng.permutation(d.size) + 10_000
    return [train.assign(id=ids[: len(train)]), test.assign(id=ids[len(train) :])]


def swapped(loop):
    return lambda d: [faults.aliased_swap(d.data, loop, rng=d.rng), {"validation_split": 0.2}]


def in_class_order(**options):
    return lambda d: [faults.sorted_by(d.data, d.y), options]


def at_random(make, **options):
    return lambda d: [*faults.random_split(make(d.rng, d.size), rng=d.rng), options]


def scaled_first(to_range):
    def build(d):
        train, test = faults.scaled_before_split(d.x, to_range=to_range)
        return [(train, d.y[: len(train)]), (test, d.y[len(train) :])]

    return build


def filled_in_later(d):
    refund = np.where(d.y, d.rng.lognormal(3, 1, d.size), 0)
    return (
        d.x.assign(reason=np.where(d.y, "left", "stayed"))
        if d.pick(0, 1)
        else d.x.assign(refund=refund)
    )


def respelt_labels(d):
    train, (x, y), _ = cut((d.x, np.char.add("kind ", d.y.astype(str))))
    return [train, (x, faults.respelt(y, d.pick("case", "spaces", "stop")))]


def respelt_column(d, x):
    name = x.select_dtypes("str").columns[0]
    return x.assign(**{name: faults.respelt(x[name], d.pick("case", "stop"))})


def unlike_columns(d, x):
    order = np.argsort(x.mean(axis=0))
    return faults.swapped_columns(x, d.pick(*order[:2]), d.pick(*order[-2:]))


def shifted(d, x):
    column = d.column()
    return faults.rescaled(x, 1, d.pick(-1, 1, 2) * x[:, column].std(), column=column)


def rounded(d, x):
    """As a CSV export with four significant digits leaves them."""
    np.savetxt(file := BytesIO(), x, "%.4g")
    return np.loadtxt(BytesIO(file.getvalue()), ndmin=2)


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
    error("split-duplicates", "copies", "rich", copies()),
    warning("split-duplicates", "copies of plain rows", "plain", copies(shares=(0.3, 1))),
    warning("broken-shuffle", "aliased swap of plain rows", "plain", swapped("forward")),
    error("split-duplicates", "copies under new ids", "rows", under_new_ids),
    error(
        "split-duplicates",
        "oversampled, then split",
        "rich",
        lambda d: list(
            faults.random_split(faults.duplicated(d.data, share=0.3, rng=d.rng), rng=d.rng)
        ),
    ),
    *(
        error("broken-shuffle", f"aliased swap, {loop}", "rich", swapped(loop))
        for loop in ("forward", "backward", "anywhere")
    ),
    warning(
        "duplicate-samples",
        "repeats in one split",
        "rich",
        lambda d: faults.duplicated(d.data, share=d.pick(0.01, 0.1, 1), rng=d.rng),
    ),
    warning(
        "near-duplicates",
        "noisy images",
        "bytes",
        copies(lambda d, x: faults.jittered(x, d.pick(0.03, 0.1), rng=d.rng)),
    ),
    warning(
        "near-duplicates",
        "re-encoded images",
        "bytes",
        copies(lambda d, x: faults.reencoded(x, d.pick(60, 90), d.pick(1, 0.75, 2))),
    ),
    warning("near-duplicates", "mirrored images", "photos", copies(lambda d, x: x[:, :, ::-1])),
    warning(
        "near-duplicates",
        "jittered samples",
        "smooth",
        copies(lambda d, x: faults.jittered(x, d.pick(0.001, 0.01), rng=d.rng)),
    ),
    warning("near-duplicates", "rounded rows", "rows precise", copies(rounded)),
    warning(
        "near-duplicates",
        "respelt text",
        "text",
        copies(lambda d, x: faults.respelt(x, d.pick("case", "spaces", "stop"))),
    ),
    error("group-leakage", "declared groups", None, at_random(visits, group="patient_id")),
    warning("group-leakage", "undeclared groups", None, at_random(visits)),
    warning(
        "group-leakage",
        "unnamed groups",
        None,
        at_random(lambda r, n: visits(r, n).rename(columns={"patient_id": "k"})),
    ),
    error("time-leakage", "declared times", None, at_random(readings, time="time")),
    warning("time-leakage", "undeclared times", None, at_random(readings)),
    warning(
        "time-gaps",
        "missing hours",
        None,
        lambda d: [
            faults.missing_frames(readings(d.rng, d.size), share=d.pick(0, 0.05), rng=d.rng),
            {"time": "time"},
        ],
    ),
    error(
        "target-leakage",
        "the label as a column",
        "rows",
        everywhere(lambda d: faults.leaked_label(d.x, d.y)),
    ),
    warning(
        "target-leakage",
        "a noisy label as a column",
        "rows",
        everywhere(lambda d: faults.leaked_label(d.x, d.y, 0.05, rng=d.rng)),
    ),
    warning("target-leakage", "filled in after the outcome", "table", everywhere(filled_in_later)),
    warning("preprocessing-leakage", "standardised before the split", "rows", scaled_first(False)),
    warning("preprocessing-leakage", "0-1 before the split", "rows", scaled_first(True)),
    error(
        "correlated-batches",
        "class order, unshuffled",
        "classes",
        in_class_order(batch_size=64, shuffle_buffer=0),
    ),
    error(
        "correlated-batches",
        "class order, small buffer",
        "classes",
        in_class_order(batch_size=32, shuffle_buffer=20),
    ),
    warning(
        "class-balance", "the tail of sorted data", "classes", in_class_order(validation_split=0.2)
    ),
    *(
        warning(
            "misaligned-labels",
            f"shuffled {kind}",
            kind,
            lambda d: cut((d.x, faults.shuffled_labels(d.y, rng=d.rng))),
        )
        for kind in ("classes", "number")
    ),
    warning(
        "misaligned-labels",
        "labels off by a row or two",
        "classes",
        lambda d: cut((d.x, faults.offset_labels(d.y, d.pick(-1, 1, 2)))),
    ),
    error(
        "split-mismatch",
        "0-1 against 0-255",
        "bytes",
        in_test(lambda d, x: faults.rescaled(x, 1 / 255)),
    ),
    error(
        "split-mismatch",
        "-1 to 1 against 0-1",
        "bytes",
        in_test(lambda d, x: faults.rescaled(x, 2, -1), lambda x: x / 255),
    ),
    error(
        "split-mismatch",
        "BGR against RGB",
        "photos",
        in_test(lambda d, x: faults.swapped_columns(x)),
    ),
    error(
        "split-mismatch",
        "channels first against last",
        "photos",
        in_test(lambda d, x: np.moveaxis(x, -1, 1)),
    ),
    error(
        "split-mismatch", "one split standardised", "units", in_test(lambda d, x: standard(x, d.x))
    ),
    error(
        "split-mismatch",
        "a column in other units",
        "rows",
        in_test(lambda d, x: faults.rescaled(x, d.pick(100, 1000, 0.001), column=d.column())),
    ),
    error("split-mismatch", "columns in another order", "units", in_test(unlike_columns)),
    error("split-mismatch", "respelt labels", "classes", respelt_labels),
    error("split-mismatch", "respelt categories", "table", in_test(respelt_column)),
    error(
        "split-mismatch", "class folders that differ", "bytes", other_class_folders, sizes=(300,)
    ),
    warning("drift", "a shifted column", "rows smooth", in_test(shifted)),
    warning(
        "drift",
        "darker images",
        "photos",
        in_test(lambda d, x: faults.rescaled(x, 0.7).astype("u1")),
    ),
]

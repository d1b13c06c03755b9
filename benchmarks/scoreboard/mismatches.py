"""Splits that are unlike each other."""

import numpy as np
from PIL import Image

from benchmarks.scoreboard.case import cut, error, standard, warning
from datacheck.testing import faults


def in_test(spoil, prepare=lambda x: x):
    """`spoil(draw, x)` gives the inputs of the second split."""

    def build(d):
        train, (x, y), _ = cut((prepare(d.x), d.y))
        return [train, (spoil(d, x), y)]

    return build


def other_class_folders(d):
    for name, (x, y) in zip(("train", "test"), cut((d.x[:300], d.y[:300])), strict=False):
        for index in range(len(y)):
            spelt = "Class 0" if (name, y[index]) == ("test", 0) else f"class_{y[index]}"
            (folder := d.folder / name / spelt).mkdir(exist_ok=True, parents=True)
            Image.fromarray(x[index]).save(folder / f"{index}.bmp")
    return d.folder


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


RECIPES = [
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

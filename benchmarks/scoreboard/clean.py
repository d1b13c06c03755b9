"""Sound data, prepared as people prepare it, and the look-alikes of faults."""

import numpy as np
import pandas as pd

from benchmarks.scoreboard import real
from benchmarks.scoreboard.case import Recipe, cut, everywhere, standard
from benchmarks.scoreboard.sequences import ONCE, SHUFFLED
from benchmarks.scoreboard.simulated import linear, outcome, readings, visits
from benchmarks.scoreboard.values import image_folder, stored
from datacheck.testing import faults


def relabelled(code):
    return lambda d: cut((d.x, code(d, d.y)))


def soft(d, y):
    weights = np.exp(3 * np.eye(y.max() + 1)[y] + d.rng.normal(size=(d.size, y.max() + 1)))
    return weights / weights.sum(axis=1, keepdims=True)


def three_splits(d):
    train, rest, _ = cut(d.data, 0.3)
    return [train, *cut(rest, 0.5)]


def fitted_on_training(scale):
    return everywhere(lambda d: scale(d.x, d.x[: round(d.size * 0.8)]))


def capped(d):
    column = d.column()
    x = d.x.copy()
    x[:, column] = x[:, column].clip(max=np.quantile(x[:, column], 0.97))
    return x


def attention_mask(d):
    mask = np.where(np.arange(16) < d.rng.integers(4, 17, (d.size, 1)), 0, -np.inf)
    waiver = {"check": "non-finite", "feature": "mask", "reason": "Padding is masked out."}
    return cut({"x": d.x, "mask": mask, "y": d.y}, waive=[waiver])


def with_a_gap(d):
    train, test, _ = cut(readings(d.rng, d.size))
    return [train, test[24:], {"time": "time", **SHUFFLED}]


def by_group(table, **options):
    is_held = table["patient_id"] >= table["patient_id"].quantile(0.8)
    return [table[~is_held], table[is_held], options | SHUFFLED]


def unlike_sites(d):
    """A few shops or rivers, whose sizes differ by orders of magnitude."""
    count = d.pick(4, 6, 10)
    site = np.sort(d.rng.integers(count, size=d.size))
    x = d.rng.lognormal(3, 2, (count, 4))[site] * d.rng.lognormal(0, 0.3, (d.size, 4))
    table = pd.DataFrame(x).add_prefix("flow_").assign(site=site)
    is_held, options = site == count - 1, d.pick({"group": "site"}, {"drop": "site"})
    return [table[~is_held], table[is_held], options | SHUFFLED]


def with_bookkeeping(d):
    born = pd.Timestamp("1950") + pd.to_timedelta(d.rng.integers(20_000, size=d.size), "D")
    zips = d.rng.integers(10_000, 10_000 + d.size // 5, d.size)
    return cut(d.x.assign(id=d.rng.permutation(d.size), born=born, postcode=zips, label=d.y))


def segmentation(d):
    mask = (d.x.reshape(*d.x.shape[:3], -1).mean(axis=-1) > 128).astype("u1")
    mask[:, 0] = 255  # "Ignore", as in Pascal VOC.
    return cut((d.x, mask))


def several_tags(d):
    tags = [outcome(d.rng, d.x[:, column].astype(float)) for column in range(4)]
    return cut((d.x, np.column_stack(tags)))


def training_only(change):
    def build(d):
        (x, y), test, _ = cut(d.data)
        return [faults.picking.take(more := change(d, x, y), d.rng.permutation(len(more[1]))), test]

    return build


def with_mirrors(d, x, y):
    return np.concatenate([x, x[:, :, ::-1]]), np.tile(y, 2)


def with_blends(d, x, y):
    """As SMOTE makes them: points between two samples of a class."""
    order, weight = np.argsort(y), d.rng.random((len(y) - 1, 1))
    blends = weight * x[order[1:]] + (1 - weight) * x[order[:-1]]
    return np.concatenate([x, blends]), np.concatenate([y, y[order[1:]]])


def with_allowed_gaps(d):
    names = list(d.x.select_dtypes("number"))[:2]
    holed = {name: faults.gaps(d.x[name], share=0.2, rng=d.rng) for name in names}
    return cut((d.x.assign(**holed), d.y), nullable=names)


def by_calendar(d):
    """Daily sales, with the calendar's columns and a running total, and the last days held out."""
    days = pd.date_range("2001-01-01", periods=d.size)
    sales = d.rng.poisson(
        np.linspace(80, d.pick(90, 400), d.size) * (1 + 0.3 * (days.day_of_week > 4))
    )
    table = pd.DataFrame(
        {part: getattr(days, part) for part in ("year", "month", "day", "day_of_week")}
    )
    table = table.assign(so_far=sales.cumsum() - sales, price=d.rng.normal(5, 0.3, d.size).round(2))
    return cut(table.assign(target=sales), d.pick(0.05, 0.2), **SHUFFLED)


def real_files(name, pattern, warns="", **options):
    def build(d):
        return [d.pick(*sorted(real.FOLDER.glob(pattern))), options]

    return Recipe(name, build, warns=warns, is_real=True, sizes=ONCE)


#: Run on every source, at every size.
AS_IT_IS = Recipe("a random split", lambda d: cut(d.data), "")

RECIPES = [
    Recipe("three splits", three_splits, ""),
    Recipe("a dozen test samples", lambda d: cut(d.data, 12 / d.size), ""),
    Recipe("a small data set", lambda d: cut(d.data), "", sizes=(40, 80, 150)),
    Recipe("Keras's validation_split", lambda d: [d.data, {"validation_split": 0.2}], "array"),
    Recipe("standardised on training", fitted_on_training(standard), "rows"),
    Recipe(
        "0-1 on training",
        fitted_on_training(lambda x, seen: (x - seen.min(0)) / np.ptp(seen, axis=0)),
        "rows",
    ),
    Recipe("images in 0-1", everywhere(lambda d: d.x / np.float32(255)), "bytes"),
    Recipe(
        "images with ImageNet's moments",
        everywhere(lambda d: (d.x / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]),
        "photos",
    ),
    Recipe("channels first", everywhere(lambda d: np.moveaxis(d.x, -1, 1)), "photos"),
    Recipe(
        "half precision",
        everywhere(lambda d: standard(d.x, d.x[: d.size // 2]).astype("f2")),
        "smooth",
    ),
    Recipe("a capped value", everywhere(capped), "rows", warns="fill-values"),
    Recipe(
        "a mask with nothing masked", everywhere(lambda d: np.ma.array(d.x, mask=False)), "array"
    ),
    Recipe("-inf in an attention mask, waived", attention_mask, "rows"),
    Recipe("-1 as a class", relabelled(lambda d, y: np.where(y, y, -1)), "classes"),
    Recipe("one-hot labels", relabelled(lambda d, y: np.eye(y.max() + 1)[y]), "classes"),
    Recipe("soft labels", relabelled(soft), "classes"),
    Recipe(
        "a tenth of the labels wrong",
        relabelled(lambda d, y: np.where(d.rng.random(d.size) < 0.1, d.rng.permutation(y), y)),
        "classes",
    ),
    Recipe("several tags", several_tags, "rows smooth"),
    Recipe("segmentation masks", segmentation, "bytes"),
    Recipe("an autoencoder", lambda d: cut((d.x, d.x)), "smooth"),
    Recipe("weak signal", lambda d: cut(linear(d.rng, d.size, strength=0.5))),
    Recipe(
        "sorted, and shuffled in full",
        lambda d: [faults.sorted_by(d.data, d.y), {"batch_size": 64, "shuffle_buffer": d.size}],
        "classes",
    ),
    Recipe(
        "a bootstrap of training",
        lambda d: faults.picking.take(d.data, d.rng.integers(d.size, size=d.size)),
        "rich",
        warns="duplicate-samples",
    ),
    Recipe("ids, birthdays and postcodes", with_bookkeeping, "table"),
    Recipe("gaps that are allowed", with_allowed_gaps, "table"),
    Recipe("mirrored copies in training", training_only(with_mirrors), "photos"),
    Recipe("blended rows in training", training_only(with_blends), "rows classes"),
    Recipe("each sample scaled by itself", everywhere(lambda d: standard(d.x.T, d.x.T).T), "rows"),
    Recipe(
        "samples of unequal length",
        lambda d: [
            [x[: d.rng.integers(len(x) // 2, len(x))] for x in part] for part in cut(d.x)[:2]
        ],
        "sequences",
    ),
    Recipe("calendar columns, split in time", by_calendar, warns="drift"),
    Recipe("time order with a gap", with_a_gap),
    Recipe("patients kept apart", lambda d: by_group(visits(d.rng, d.size), group="patient_id")),
    Recipe("patients kept apart, undeclared", lambda d: by_group(visits(d.rng, d.size, 20, 2))),
    Recipe("a few unlike sites", unlike_sites, warns="drift"),
    Recipe(
        "a sound file",
        lambda d: stored(d, d.pick("npy", "npz", "parquet", "csv", "tfrecord")),
        "rows",
    ),
    Recipe("a folder of images", image_folder, "bytes", sizes=ONCE),
    real_files("GOES files", "goes16_abi/*.nc"),
    real_files("MNIST as TFRecord", "tfrecord_mnist"),
    real_files("CIFAR-10 as TFRecord", "tfrecord_cifar10"),
    real_files("taxi trips", "tfrecord_taxi", "missing-values"),
    real_files("digits as CSV", "controls/digits.csv.gz", label=64),
]

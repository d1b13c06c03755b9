import csv
import io
import string

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import datacheck
from datacheck import radar
from datacheck.scan.near import row_suspects, rows
from datacheck.scan.near.neighbours import Neighbours, Pool
from tests.fields import photographs, smooth
from tests.findings import errors, found, mended, only

CHECK = "near-duplicates"


def audit(*splits, **options):
    return datacheck.audit(*splits, select=CHECK, **options)


def near(*splits, **options):
    return found(audit(*splits, **options), CHECK)


def cut(data, share=0.8):
    return data[: int(share * len(data))], data[int(share * len(data)) :]


@pytest.fixture(scope="module")
def photos():
    return cut(photographs(np.random.default_rng(0), 400))


def noisy(image, deviation=5):
    noise = np.random.default_rng(image.sum()).normal(0, deviation, image.shape)
    return (image + noise).clip(0, 255).astype("u1")


def as_jpeg(image):
    Image.fromarray(image).save(stored := io.BytesIO(), "JPEG", quality=40)
    return np.array(Image.open(stored))


CHANGES = {
    "noise": noisy,
    "jpeg": as_jpeg,
    "smaller": lambda image: np.array(Image.fromarray(image).resize((20, 20))),
    "stretched": lambda image: np.array(Image.fromarray(image).resize((157, 140))),
    "unit range": lambda image: image / 127.5 - 1,
    "mirror": np.fliplr,
    "upside down": np.flipud,
    "quarter turn": np.rot90,
    "grey": lambda image: image.mean(axis=-1, keepdims=True),
    "masked cell": lambda image: np.ma.masked_equal(image, image.max()),
    "gap": lambda image: np.where(image == image.max(), np.nan, image),
}


@pytest.mark.parametrize("change", CHANGES)
def test_changed_copies_of_images(photos, change):
    train, val = photos
    val = [*val, *map(CHANGES[change], train[5:15])]

    finding = only(audit(train, val), CHECK)

    assert (finding.severity, finding.samples.tolist()) == ("error", list(range(80, 90)))
    assert finding.partners["train"].tolist() == list(range(5, 15))
    assert finding.where == "val sample 80 is close to train sample 5"
    np.testing.assert_array_equal(finding.evidence.pairs[0][1].cells, train[5])


@pytest.mark.parametrize(
    ("store", "options"),
    [
        (lambda x: x.reshape(len(x), -1), {}),
        (lambda x: np.moveaxis(x, -1, 1), {}),
        (lambda x: x[:, :20].reshape(len(x), -1), {"shapes": {"x": (20, 32, 3)}}),
        (lambda x: pd.DataFrame(x[:, 7:25, 7:25, 0].reshape(len(x), -1)), {}),
        (lambda x: {"red": x[..., 0], "blue": x[..., 2]}, {}),
        (lambda x: x + 1e9, {}),
    ],
)
def test_a_mirror_is_found_however_images_are_stored(photos, store, options):
    train, val = photos
    val = np.concatenate([val, train[:6, :, ::-1]])

    [finding] = near(store(train), store(val), **options)

    assert finding.samples.tolist() == list(range(80, 86))


@pytest.mark.parametrize("shape", [(30,), (100,), (1000,), (50, 3), (4, 12, 12, 2)])
def test_noisy_copies_of_other_tensors(rng, shape):
    train, val = cut(rng.normal(size=(300, *shape)))
    val[:5] = train[:5] + rng.normal(0, 0.05, train[:5].shape)

    [finding] = near(train, val)

    assert (finding.severity, finding.samples.tolist()) == ("error", [0, 1, 2, 3, 4])


def test_one_noisy_copy_is_a_warning_and_one_mirror_an_error(photos):
    train, val = photos

    assert near(train, [*val, noisy(train[3])])[0].severity == "warning"
    assert near(train, [*val, train[3, :, ::-1]])[0].severity == "error"


@pytest.mark.parametrize("copies", [3, 30])
def test_the_fix_drops_every_original_and_passes(photos, copies):
    train, val = photos
    x_val = np.concatenate([val, noisy(train[:copies])])
    x_train = np.concatenate([train, train[:2], noisy(train[2:3], 3)])

    finding = only(audit(x_train, x_val), CHECK)

    assert finding.partners["train"].tolist() == [*range(copies), 320, 321, 322]
    report = datacheck.audit(mended(finding, x_train=x_train, x_val=x_val)["x_train"], x_val)
    assert errors(report) == found(report, CHECK) == []


@pytest.mark.parametrize("shape", [(10,), (16, 16)])
@pytest.mark.parametrize("copies", [5, 20])
def test_augmenting_before_the_split(rng, shape, copies):
    originals = rng.normal(size=(2000 // copies, *shape))
    sources = rng.permutation(2000) % len(originals)
    x_train, x_val = cut(originals[sources] + rng.normal(0, 0.02, (2000, *shape)))

    [finding] = near(x_train, x_val)

    assert finding.severity == "error"
    assert finding.count >= 0.95 * np.isin(sources[1600:], sources[:1600]).sum()
    assert near(mended(finding, x_train=x_train, x_val=x_val)["x_train"], x_val) == []


def test_the_fix_for_a_validation_split(photos):
    x = np.concatenate([*photos, noisy(photos[0][:20])])

    after = mended(only(audit(x, validation_split=0.2), CHECK), x=x)

    assert (len(after["x_train"]), len(after["x_val"])) == (316, 84)
    assert near(after["x_train"], after["x_val"]) == []


def test_exact_copies_are_left_to_split_duplicates(photos):
    train, val = photos

    assert near(train, np.concatenate([val, train[:9]])) == []
    [finding] = near(train, np.concatenate([val, train[:9], noisy(train[9:12])]))
    assert finding.samples.tolist() == [89, 90, 91]


def test_test_is_compared_with_both_earlier_splits(photos):
    train, (val, test) = photos[0], cut(photos[1], 0.5)

    [finding] = near(train, val, np.concatenate([test, noisy(train[:2]), noisy(val[7:9])]))

    assert {name: each.tolist() for name, each in finding.partners.items()} == {
        "train": [0, 1],
        "val": [7, 8],
    }


def test_an_image_that_comes_with_another_question_is_only_a_warning(photos):
    train, val = photos
    val = np.concatenate([val, train[:9]])
    questions = np.array([f"is there a thing of kind {number}?" for number in range(409)])

    [finding] = near({"x": train, "q": questions[:320]}, {"x": val, "q": questions[320:]})

    assert (finding.severity, finding.count) == ("warning", 9)


def test_shards_and_the_terminal(photos, command):
    train, val = photos
    for index, part in enumerate(np.array_split(train, 3)):
        np.save(f"train-{index}.npy", part)
    np.save("test.npy", np.concatenate([val, noisy(train[200:210])]))

    status, out, _ = command("audit", ".", "--select", CHECK)

    assert status == 1
    assert "10 of 90 test samples (11%) are near copies" in out
    assert "test.npy, record 80 is close to train-1.npy, record 93" in out


def test_copies_among_more_samples_than_are_compared_in_full(rng):
    train, val = cut(rng.normal(size=(12_000, 8, 8)).astype("f4"))
    val[:100] = train[:100, :, ::-1] + rng.normal(0, 0.2, (100, 8, 8))

    assert near(train, val)[0].samples.tolist() == list(range(100))


@pytest.mark.parametrize(("dtype", "width"), [("i1", 64), ("i1", 16), ("i1", 11), ("i2", 8)])
def test_a_full_search_gives_the_true_distances(rng, dtype, width):
    limits = np.iinfo(dtype)
    points, queries = cut(rng.integers(limits.min, limits.max, (100, width), dtype))
    found = Neighbours.none(len(queries), 5)

    Pool(points, np.array([0])).search([queries], found, range(12), 64)

    squares = ((queries[:, None].astype(int) - points[1:]) ** 2).sum(axis=-1)
    np.testing.assert_allclose(found.squares, np.sort(squares)[:, :5], rtol=1e-6)


def test_neighbours_do_not_depend_on_the_threads(rng):
    points, queries = cut(rng.integers(3, size=(20_000, 6), dtype="i1"), 0.2)
    alone, shared = (Neighbours.none(len(queries), 5) for _ in range(2))

    for threads, found_by in ((1, alone), (3, shared)):
        Pool(points, np.array([0]), threads).search([queries], found_by, range(2), 16)

    np.testing.assert_array_equal(alone.points, shared.points)


def table(rng, size, columns=6):
    numbers = rng.normal(size=(size, columns)) * np.resize([1, 30, 2000], columns)
    return (
        pd.DataFrame(numbers)
        .add_prefix("c")
        .assign(
            city=rng.choice(["Oslo", "Lima"], size),
            rooms=rng.integers(5, size=size),
            label=rng.integers(2, size=size),
        )
    )


@pytest.mark.parametrize("columns", [4, 12, 40])
@pytest.mark.parametrize("change", ["round", "float32", "jitter"])
def test_changed_copies_of_rows(rng, change, columns):
    train, val = cut(table(rng, 1000, columns))
    copies, floats = train[:20].copy(), list(train)[:columns]
    copies[floats] = {
        "round": copies[floats].round(2),
        "float32": copies[floats].astype("f4").astype("f8"),
        "jitter": copies[floats] * rng.normal(1, 0.005, (20, columns)),
    }[change]
    val = pd.concat([copies, val])

    finding = only(audit(train, val), CHECK)

    assert (finding.severity, finding.samples.tolist()) == ("error", list(range(20)))
    kept = mended(finding, train=train, val=val)["train"]
    assert kept.index.tolist() == list(range(20, 800))
    assert near(kept, val) == []


def test_equal_readings_of_different_shops_are_no_copies(rng):
    days = table(rng, 300, 4)
    train = days.assign(shop_id=rng.integers(5, size=300))

    assert near(train, days[:50].assign(shop_id=7)) == []


def test_rows_of_a_large_table_with_gaps(rng):
    train, val = cut(np.where(rng.random((120_000, 20)) < 0.01, np.nan, rng.random((120_000, 20))))
    val[:50] = train[:50].round(2)

    assert near(train, val)[0].samples.tolist() == list(range(50))


@pytest.mark.parametrize(("jitter", "sources"), [(0.15, 1), (0.02, 8)])
def test_a_large_table_shows_faint_copies_and_those_of_several_rows(rng, jitter, sources):
    train, val = cut(rng.normal(size=(120_000, 16)))
    originals = train[:200].copy()
    val[:200] = originals + rng.normal(0, jitter, originals.shape)
    more = np.tile(originals, (sources - 1, 1))
    train[200 : 200 * sources] = more + rng.normal(0, jitter, more.shape)

    [finding] = near(train, val)

    assert (finding.samples < 200).sum() >= 160
    assert (finding.samples >= 200).sum() <= 10


def test_crowds_in_a_large_table_are_judged_in_batches(rng, monkeypatch):
    monkeypatch.setattr(rows, "_SMALL_TABLE", 1000)
    monkeypatch.setattr(row_suspects, "_BATCH", 50_000)
    originals = rng.normal(size=(250, 10))[rng.permutation(5000) % 250]

    [finding] = near(*cut(originals + rng.normal(0, 0.02, originals.shape)))

    assert finding.severity == "error"
    assert finding.count >= 950


def sentences(rng, size, alphabet=string.ascii_lowercase):
    words = ["".join(word) for word in rng.choice(list(alphabet), (500, 5))]
    return [
        f"{a}, {b} {c}'s {' '.join(rest)} 3.5." for a, b, c, *rest in rng.choice(words, (size, 9))
    ]


RESPELLINGS = {
    "case": str.upper,
    "spaces": lambda text: f"  {text.replace(' ', chr(0xA0) + ' ')}\n",
    "no punctuation": lambda text: text.translate(str.maketrans("", "", string.punctuation)),
    "other punctuation": lambda text: f"«{text.replace(',', ';')}»!",
}


@pytest.mark.parametrize("alphabet", [string.ascii_lowercase, "абвгдежéñ"])
@pytest.mark.parametrize("change", RESPELLINGS)
def test_respelt_text(rng, change, alphabet):
    train, val = cut(sentences(rng, 200, alphabet))
    val[3] = RESPELLINGS[change](train[7])
    train, val = (pd.DataFrame({"text": each}) for each in (train, val))

    finding = only(audit(train, val), CHECK)

    assert (finding.severity, finding.samples.tolist()) == ("error", [3])
    assert mended(finding, train=train, val=val)["train"].equals(train.drop(7))


@pytest.mark.parametrize("columns", [1, 9, 30])
def test_respelt_text_beside_numbers(rng, columns):
    train, val = cut(table(rng, 300, columns).assign(text=sentences(rng, 300)))
    val = pd.concat([train[:4].assign(text=train["text"][:4].str.title()), val])

    assert near(train, val)[0].samples.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("What is the sum 12 + 3, in full?", "What is the sum 1 + 23, in full?"),
        ("Outside it is -5 degrees today.", "Outside it is 5 degrees today."),
        ("The parcel weighs 1.5 kilograms.", "The parcel weighs 15 kilograms."),
        ("return first + second", "return first * second"),
        ("CC(C)CCOC(=O)CCCCN", "CCCCCOC(=O)CCC(C)N"),
        ("Thank you!", "thank you"),
    ],
)
def test_text_whose_punctuation_matters_or_that_is_short(rng, one, other):
    train, val = cut(sentences(rng, 50))

    assert near(np.array([*train, one]), np.array([*val, other])) == []


def templated(rng):
    numbers = rng.integers(-99, 99, (4000, 3))
    return np.array([f"Order {a}-{b} for shop {c} has been sent out." for a, b, c in numbers])


LOOK_ALIKES = {
    "dense plane": lambda rng: rng.random((20_000, 2)),
    "dense lattice": lambda rng: rng.normal(size=(5000, 4)).round(1),
    "thin sheet": lambda rng: np.tanh(rng.normal(size=(3000, 2)) @ rng.normal(size=(2, 30))),
    "curve finer than the levels": lambda rng: np.tanh(
        rng.normal(size=(5000, 1)) @ rng.normal(size=(1, 30))
    ),
    "heavy tails": lambda rng: rng.standard_cauchy((10_000, 6)),
    "shares": lambda rng: rng.dirichlet([0.1] * 10, 10_000),
    "one-hot": lambda rng: np.eye(20)[rng.integers(20, size=(2000, 4))].reshape(2000, -1),
    "tokens": lambda rng: (
        rng.zipf(1.3, (2000, 128)) % 9999 * (rng.random((2000, 1)) * 50 > np.r_[:128])
    ),
    "smooth fields": lambda rng: smooth(rng, 1000, 16, 16, reach=30),
    "few fields": lambda rng: smooth(rng, 12, 16, 16),
    "land mask": lambda rng: np.where(smooth(rng, 1, 16, 16) > 0, -999, smooth(rng, 500, 16, 16)),
    "classes": lambda rng: (
        smooth(rng, 10, 16, 16)[np.arange(300) % 10] + rng.normal(0, 0.3, (300, 16, 16))
    ),
    "a rare class": lambda rng: (
        rng.normal(size=(1000, 8)) + 40 * (np.r_[:1000] % 100 == 0)[:, None]
    ),
    "a rare picture": lambda rng: (
        np.where(np.r_[:500][:, None, None] % 50, smooth(rng, 500, 16, 16), smooth(rng, 1, 16, 16))
        + rng.normal(0, 0.1, (500, 16, 16))
    ),
    "waves": lambda rng: np.sin(
        rng.random((2000, 1)) * np.r_[:200] / 5 + rng.random((2000, 1)) * 6
    ),
    "drift in time": lambda rng: smooth(rng, 500, 16, 16).cumsum(axis=0),
    "clear sky": lambda rng: (rng.random((2000, 16, 16)) < 0.005) * rng.random((2000, 1, 1)),
    "templated text": templated,
}


@pytest.mark.parametrize("kind", LOOK_ALIKES)
def test_look_alikes_pass(rng, kind):
    report = audit(*cut(LOOK_ALIKES[kind](rng)))

    assert (report.checks[CHECK].status, report.findings) == ("passed", [])


@pytest.mark.parametrize(
    ("splits", "reason"),
    [
        ([np.ones((9, 4))], "there is one split"),
        ([np.arange(9.0), np.arange(9.0)], "fewer than two numbers"),
        ([np.eye(3), np.eye(3)], "too few samples"),
    ],
)
def test_what_cannot_be_judged_is_not_passed(splits, reason):
    result = audit(*splits).checks[CHECK]

    assert result.status == "skipped"
    assert reason in result.reason


def test_cifair(real_data):
    folder = real_data / "cifar10_cifair"
    with (folder / "pairs.csv").open() as pairs:
        listed = {folder / row["test_file"] for row in csv.DictReader(pairs)}
    files = sorted(folder.glob("test/*/*.jpg"))

    flagged = {files[sample] for sample in only(audit(folder), CHECK).samples}

    assert len(flagged & listed) >= 200
    assert len(flagged - listed) <= 2


@pytest.mark.parametrize(
    "name",
    ["wine_quality/winequality-white.csv", "controls/digits.csv.gz", "controls/mnist_5k.csv.gz"],
)
def test_real_rows_split_at_random_pass(real_data, rng, name):
    shuffled = rng.permutation(pd.read_csv(real_data / name, header=None).to_numpy()[:, :-1])

    assert near(*cut(shuffled)) == []


def test_adult_passes(real_data):
    assert near(real_data / "adult", label="14") == []


def test_radar_patches_split_in_time_pass(real_data):
    paths = sorted((real_data / "radar_eccc_casgo_48h/cappi").iterdir())
    frames = np.stack([radar.read(path)[0].reshape(480, 480)[176:304, 176:304] for path in paths])
    patches = frames.reshape(-1, 2, 64, 2, 64).swapaxes(2, 3).reshape(-1, 64, 64)

    assert near(*cut(patches, 0.5)) == []


@pytest.mark.parametrize("scale", ["moments", "sum"])
def test_an_edit_that_scaling_spreads_over_the_row_is_no_sure_copy(rng, scale):
    x = rng.normal(10, 2, (1000, 10))
    x[-20:] = x[:20] + 0.2 * np.eye(10)[rng.integers(10, size=20)]
    if scale == "moments":
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    else:
        x = x / x.sum(axis=1, keepdims=True)

    assert [each.severity for each in near(*cut(x.astype("f4")))] == ["warning"]

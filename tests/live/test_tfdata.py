import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import datacheck
from datacheck.errors import UsageError
from datacheck.sources.live.tfdata import buffers
from tests.findings import errors, found, mended, only
from tests.live.simulated import COPIES, N, by_class, held_out, images, said, sentences, status

Dataset = tf.data.Dataset
slices = Dataset.from_tensor_slices


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(0)
    yield
    tf.random.set_seed(None)


def train():
    return slices(images()).shuffle(N)


def val(is_leaky=False):
    return slices(held_out(is_leaky)).batch(32)


def flipped(x, y):
    return tf.image.random_flip_up_down(tf.image.random_flip_left_right(x)), y


def with_layers(dataset):
    layers = keras.Sequential([keras.layers.RandomFlip(), keras.layers.RandomRotation(0.2)])
    return dataset.map(lambda x, y: (layers(x, training=True), y))


def in_numpy(x, y):
    noisy = tf.numpy_function(lambda x: x + np.float32(np.random.rand() / 99), [x], x.dtype)  # noqa: NPY002
    return tf.ensure_shape(noisy, x.shape), y


def mixed():
    x, y = images()
    classes = [slices((x[y == each], y[y == each])).shuffle(N).repeat() for each in range(4)]
    return Dataset.sample_from_datasets(classes).batch(32)


def unzipped(first, second):
    x, y = images()
    return Dataset.zip((first(slices(x)), second(slices(y)))).batch(32)


def seeded_alike(dataset):
    return dataset.shuffle(N, seed=3)


SOUND = {
    "plain": lambda: train().batch(32).prefetch(2),
    "cache before shuffle": lambda: slices(images()).cache().shuffle(N).batch(32),
    "shuffled on both sides of batch": lambda: train().batch(32).shuffle(4),
    "drop_remainder": lambda: train().batch(50, drop_remainder=True),
    "repeat(3)": lambda: train().repeat(3).batch(32),
    "repeat()": lambda: train().repeat().batch(32),
    "repeat() first": lambda: slices(images()).repeat().shuffle(N).map(flipped).batch(32),
    "zipped with one seed": lambda: unzipped(seeded_alike, seeded_alike),
    "RandomFlip and RandomRotation": lambda: with_layers(train().batch(32)),
    "flips": lambda: train().map(flipped, tf.data.AUTOTUNE).batch(32),
    "NumPy's noise": lambda: train().map(in_numpy).batch(32),
    "one brightness for a batch": lambda: (
        train().batch(32).map(lambda x, y: (tf.image.random_brightness(x, 0.1), y))
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_pipeline_passes_and_shows_a_planted_copy(name):
    clean, leaky = (datacheck.audit(SOUND[name](), val(is_leaky)) for is_leaky in (False, True))

    assert said(clean) == []
    assert (status(clean), clean.unchecked) == ("passed", None)
    leak = only(leaky, "split-duplicates")
    assert leak.severity == "error"
    # A dropped last batch may hold a copy or two.
    assert COPIES - 3 * (name == "drop_remainder") <= leak.count <= COPIES


@pytest.mark.parametrize("drop_remainder", [False, True])
@pytest.mark.parametrize("size", [32, 60])
def test_a_validation_set_that_is_only_reordered_passes(drop_remainder, size):
    reordered = slices(held_out()).shuffle(100).batch(size, drop_remainder=drop_remainder)

    report = datacheck.audit(train().batch(32), reordered)

    assert (said(report), status(report, "unstable-split")) == ([], "passed")


def test_augmentation_that_cannot_be_undone_skips_the_leakage_checks():
    x, y = images()

    def load(index):
        return flipped(tf.gather(x, index), tf.gather(y, index))

    report = datacheck.audit(Dataset.range(N).shuffle(N).map(load).batch(32), val())

    assert status(report) == status(report, "duplicate-samples") == "skipped"
    assert "leakage was not checked" in report.unchecked


def test_a_scale_inside_the_random_map_is_no_pass():
    x, y = images()
    raw = slices((x * 255, y)).shuffle(N)

    report = datacheck.audit(raw.map(lambda x, y: flipped(x / 255, y)).batch(32), held_out())

    assert status(report) == "skipped"


@pytest.mark.parametrize(
    "batched",
    [
        lambda data: data.padded_batch(16),
        lambda data: data.repeat().padded_batch(16),
        lambda data: data.bucket_by_sequence_length(lambda x, _: tf.size(x), [25, 45], [16] * 3),
    ],
)
def test_padding_hides_no_copy_and_is_no_poor_order(batched):
    def loader(rows):
        ragged = slices((tf.ragged.stack(rows), [row[0] % 2 for row in rows]))
        return batched(ragged.map(lambda x, y: (x, y)).shuffle(N))

    rows = sentences(N, 0)

    report = datacheck.audit(loader(rows), loader(rows[:COPIES] + sentences(60, 1)))

    assert [(each.check, each.count) for each in errors(report)] == [("split-duplicates", COPIES)]


@pytest.mark.parametrize("seed", [None, 1])
def test_a_shuffle_before_take_and_skip_is_named_by_its_line(seed):
    def splits():
        dataset = slices(images()).shuffle(N, seed=seed)
        return dataset.skip(64).batch(32), dataset.take(64).batch(32)

    report = datacheck.audit(splits)

    finding = only(report, "unstable-split")
    assert "see unstable-split" in only(report, "split-duplicates").cause
    assert (finding.severity, finding.split) == ("error", "val")
    assert finding.where.endswith(f"test_tfdata.py:{splits.__code__.co_firstlineno + 1}")
    fixed = mended(finding, dataset=slices(images()))["dataset"]
    assert (
        said(datacheck.audit(fixed.skip(64).shuffle(N).batch(32), fixed.take(64).batch(32))) == []
    )


def test_a_cached_random_pick_is_at_fault_only_beside_another_pick():
    pick = slices(held_out()).shuffle(100).take(64).cache().batch(32)
    shuffled = train()
    parts = shuffled.skip(64).cache().shuffle(N).batch(32), shuffled.take(64).cache().batch(32)

    assert said(datacheck.audit(train().batch(32), pick)) == []
    assert only(datacheck.audit(*parts), "unstable-split").severity == "error"


def test_subsets_of_a_directory_need_one_seed(tmp_path):
    for index, (image, label) in enumerate(zip(*images(120), strict=True)):
        (tmp_path / str(label)).mkdir(exist_ok=True)
        Image.fromarray((image * 255).astype("uint8")).save(tmp_path / f"{label}/{index}.png")

    def subset(name, seed):
        return keras.utils.image_dataset_from_directory(
            tmp_path, image_size=(8, 8), validation_split=0.25, subset=name, seed=seed
        )

    report = datacheck.audit(lambda: (subset("training", 1), subset("validation", 2)))

    finding = only(report, "unstable-split")
    assert finding.count == only(report, "split-duplicates").count
    assert finding.where.endswith(f"test_tfdata.py:{subset.__code__.co_firstlineno + 1}")
    fixed = mended(finding, keras=keras, directory=tmp_path)
    assert errors(datacheck.audit(fixed["train"], fixed["val"])) == []
    assert errors(datacheck.audit(subset("training", 1), subset("validation", 1))) == []


@pytest.mark.parametrize(
    "build",
    [
        lambda: unzipped(lambda x: x.shuffle(N), lambda y: y.shuffle(N)),
        lambda: unzipped(lambda x: x.shuffle(N), lambda y: y),
        lambda: unzipped(seeded_alike, lambda y: y.shuffle(N, seed=4)).map(flipped),
        lambda: Dataset.zip(
            ((both := train()).map(lambda x, _: x), both.map(lambda _, y: y))
        ).batch(32),
    ],
)
def test_inputs_and_labels_that_are_shuffled_apart(build):
    finding = only(datacheck.audit(build), "loader-order")

    assert finding.severity == "error" and "shuffled apart" in finding.message
    assert "test_tfdata.py:" in finding.where


def test_a_counter_or_a_constant_may_be_zipped_with_shuffled_samples():
    x = slices(images()[0]).shuffle(N)
    counted = Dataset.zip((x.repeat(), Dataset.counter())).map(lambda x, _: x).batch(32)
    constant = Dataset.zip((x, Dataset.from_tensors(1).repeat())).batch(32)

    assert errors(datacheck.audit(counted, steps=10)) == []
    assert status(datacheck.audit(constant, val(is_leaky=True))) == "failed"


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda data: data.batch(32).shuffle(N), "same batches: `.shuffle(320)` comes after"),
        (lambda data: data.shuffle(N).cache().batch(32), "same order: `.cache()` comes after"),
        (lambda data: data.shuffle(N, 0, False).batch(32), "reshuffle_each_iteration=False"),
        (lambda data: data.batch(32), "same order: samples are not shuffled anew"),
        (lambda data: data.batch(32).repeat(), "same order: samples are not shuffled anew"),
        (lambda data: data.map(flipped).batch(32), "same order: samples are not shuffled anew"),
    ],
)
def test_epochs_that_are_alike(build, words):
    finding = only(datacheck.audit(build(slices(images()))), "loader-order")

    assert finding.severity == "warning" and words in finding.message
    assert said(datacheck.audit(mended(finding, dataset=slices(images()))["dataset"])) == []


@pytest.mark.parametrize("keep", [lambda x, y: (x, y), flipped, lambda x, y: flipped(x, y)[0]])
def test_a_buffer_that_is_too_small(keep):
    data = slices(by_class()).map(keep)

    finding = only(datacheck.audit(lambda: data.shuffle(40).batch(32)), "correlated-batches")

    assert finding.severity == "error" and "`.shuffle(40)` (" in finding.message
    assert said(datacheck.audit(mended(finding, dataset=data)["dataset"])) == []


def test_a_buffer_that_is_too_large_is_never_filled(monkeypatch):
    monkeypatch.setattr(buffers, "memory", lambda: 400_000)

    report = datacheck.audit(slices(by_class()).shuffle(10**6).batch(32))

    [finding] = report.findings
    assert (finding.check, finding.severity) == ("loader-order", "error")
    assert "1,280 elements" in finding.message and report.splits["data"].samples == 1280
    assert said(datacheck.audit(slices(images()).shuffle(10**6).take(-1).batch(32))) != []
    assert said(datacheck.audit(slices(images(160)).shuffle(10**6).batch(32))) == []


def test_a_mixture_needs_steps_and_the_verdict_says_what_was_read():
    with pytest.raises(UsageError, match="steps"):
        datacheck.audit(mixed())

    short, long = (datacheck.audit(mixed(), val(), steps=steps) for steps in (5, 30))

    assert (said(short), short.unchecked) == ([], "only the first 5 batches of train were read")
    assert (said(long), status(long, "duplicate-samples")) == ([], "passed")


def test_repeated_files_are_read_once(tmp_path):
    for index, part in enumerate(np.split(images()[0], 4)):
        with tf.io.TFRecordWriter(str(tmp_path / f"{index}.tfrecord")) as writer:
            for image in part:
                writer.write(image.tobytes())
    files = Dataset.list_files(str(tmp_path / "*")).repeat()
    records = files.interleave(tf.data.TFRecordDataset).shuffle(N)

    report = datacheck.audit(records.map(lambda each: tf.io.decode_raw(each, "float32")).batch(32))

    assert (said(report), report.splits["data"].samples) == ([], N)


def test_a_generator_that_changes_its_source_is_named():
    x, y = images()

    def halved():
        for image, label in zip(x, y, strict=True):
            image /= 2
            yield image, label

    pairs = Dataset.from_generator(halved, output_signature=train().element_spec)

    finding = only(datacheck.audit(pairs.shuffle(N).batch(32)), "loader-order")

    assert finding.severity == "error" and "`halved`" in finding.message


def test_samples_dicts_and_text_are_read():
    x, y = images()
    x[7, 0, 0, 0] = np.nan
    data = slices(({"image": x, "caption": [f"a picture of {each}" for each in y]}, y))

    for each in (data, data.batch(32), data.batch(32).as_numpy_iterator()):
        report = datacheck.audit(each)
        assert set(report.splits["data"].features) == {"image", "caption", "y"}
        assert [list(each.samples) for each in found(report, "non-finite")] == [[7]]

"""Generators and Keras's PyDataset."""

import re
from functools import partial
from itertools import count

import keras
import numpy as np
import pytest

import datacheck
from datacheck.errors import UsageError
from datacheck.sources.live import epochs
from tests.findings import errors, found, only
from tests.live.simulated import COPIES, N, by_class, held_out, images, said, sentences, status


def batches(x, y, rng=None, size=32):
    order = rng.permutation(len(x)) if rng else np.arange(len(x))
    for start in range(0, len(x), size):
        yield x[order[start : start + size]], y[order[start : start + size]]


class Batches(keras.utils.PyDataset):
    def __init__(self, x, y, size=32):
        super().__init__()
        self.x, self.y, self.size, self.rng = x, y, size, np.random.default_rng(0)

    def __len__(self):
        return len(self.x) // self.size

    def __getitem__(self, index):
        rows = slice(index * self.size, (index + 1) * self.size)
        return self.x[rows], self.y[rows]


class Shuffled(Batches):
    def on_epoch_end(self):
        order = self.rng.permutation(len(self.x))
        self.x, self.y = self.x[order], self.y[order]


class Flipped(Shuffled):
    def __getitem__(self, index):
        x, y = super().__getitem__(index)
        return np.where(self.rng.random((len(x), 1, 1, 1)) < 0.5, x[:, ::-1], x), y


@pytest.mark.parametrize("steps", [None, 10])
@pytest.mark.parametrize("kind", ["function", "PyDataset"])
def test_sound_loaders_pass_and_show_a_planted_copy(kind, steps, rng):
    def audit(is_leaky):
        if kind == "PyDataset":
            return datacheck.audit(Shuffled(*images()), Shuffled(*held_out(is_leaky)), steps=steps)
        splits = (partial(batches, *each, rng) for each in (images(), held_out(is_leaky)))
        return datacheck.audit(*splits, steps=steps)

    clean = audit(False)

    assert (said(clean), status(clean), status(clean, "unstable-split")) == ([], "passed", "passed")
    assert set(clean.loader_seconds) == {"train", "val"}
    assert only(audit(True), "split-duplicates").count == COPIES


@pytest.mark.parametrize("size", [32, 160, N])
def test_augmentation_leaves_leakage_unchecked_and_is_no_fault(size):
    report = datacheck.audit(Flipped(*images(), size), held_out())

    assert (said(report), status(report)) == ([], "skipped")
    assert "leakage was not checked" in report.unchecked


def test_copies_that_augmentation_spares_still_fail():
    assert status(datacheck.audit(Flipped(*images()), held_out(is_leaky=True))) == "failed"


def test_a_warning_among_augmented_samples_is_no_pass():
    x, y = images()
    x[N // 2 :] = x[: N // 2]

    report = datacheck.audit(Flipped(x, y))

    assert found(report, "duplicate-samples") and status(report, "duplicate-samples") == "skipped"


def test_a_generator_that_runs_once_cannot_pass_for_leakage_but_can_fail():
    clean = datacheck.audit(batches(*images()), held_out())
    leaky = datacheck.audit(batches(*images()), held_out(is_leaky=True))

    assert (said(clean), status(clean), status(leaky)) == ([], "skipped", "failed")


def test_padding_is_no_pass_for_leakage(rng):
    def padded(rows):
        for chosen in np.split(rng.permutation(len(rows)), len(rows) // 8):
            width = max(len(rows[at]) for at in chosen)
            yield np.stack([np.pad(rows[at], (0, width - len(rows[at]))) for at in chosen])

    report = datacheck.audit(partial(padded, sentences(N, 0)), partial(padded, sentences(80, 1)))

    assert (errors(report), status(report)) == ([], "skipped")
    assert found(report, "unstable-split") == []


def test_a_split_that_is_drawn_in_the_loader(rng):
    x, y = images()

    def part(size):
        rows = rng.permutation(N)[:size]
        return batches(x[rows], y[rows])

    finding = only(datacheck.audit(partial(part, 256), partial(part, 64)), "unstable-split")

    assert finding.severity == "error" and "also trained on" in finding.cause


def test_an_augmented_validation_set_is_a_warning():
    report = datacheck.audit(Shuffled(*images()), Flipped(*held_out()))

    assert [(each.check, each.severity) for each in report.findings] == [
        ("unstable-split", "warning")
    ]


def test_inputs_that_are_shuffled_without_their_labels():
    class Parted(Batches):
        def on_epoch_end(self):
            self.rng.shuffle(self.x)

    finding = only(datacheck.audit(Parted(*images())), "loader-order")

    assert finding.severity == "error" and "another label" in finding.message


def test_epochs_that_are_alike():
    def reseeded():
        yield from batches(*images(), np.random.default_rng(0))

    assert "same batches" in only(datacheck.audit(Batches(*images())), "loader-order").message
    finding = only(datacheck.audit(reseeded), "loader-order")
    assert "same order" in finding.message
    assert finding.where.endswith(f":{reseeded.__code__.co_firstlineno}")


def test_sorted_batches():
    assert only(datacheck.audit(Batches(*by_class())), "correlated-batches").severity == "error"


@pytest.mark.parametrize("base", [Batches, Shuffled])
def test_a_transform_in_place_is_named_by_its_line(base):
    class Scaled(base):
        def __getitem__(self, index):
            x, y = super().__getitem__(index)
            x /= 255
            return x, y

    x, y = images()

    [finding] = errors(datacheck.audit(Scaled(255 * x, y)))

    assert finding.check == "loader-order" and "`x /= 255`" in finding.message
    assert finding.where.endswith(f":{Scaled.__getitem__.__code__.co_firstlineno + 2}")


def test_a_reused_buffer_is_copied_and_is_no_fault(rng):
    buffer = np.empty((32, 8, 8, 3), np.float32)

    def refilled():
        for buffer[:], y in batches(*images(), rng):
            yield buffer, y

    assert said(datacheck.audit(refilled)) == []


def test_a_generator_that_is_handed_out_twice():
    used_up = batches(*images())

    assert "the second none" in only(datacheck.audit(lambda: used_up), "loader-order").message


@pytest.mark.parametrize("in_memory", [0, 1 << 30])
def test_masks_and_positions_survive(monkeypatch, in_memory):
    monkeypatch.setattr(epochs, "IN_MEMORY_BYTES", in_memory)
    x, y = images()
    x = np.ma.array(x)
    x[200, 1, 1, 1] = np.ma.masked
    x[77, 0, 0, 0] = np.inf
    mixed = [(x if x.mask.any() else x.data, y) for x, y in batches(x, y)]

    report = datacheck.audit(iter(mixed))

    assert list(only(report, "masked-values").samples) == [200]
    assert list(only(report, "non-finite").samples) == [77]


def test_a_loader_that_raises_fails_with_what_came_before():
    def broken():
        yield from batches(*images(64))
        raise OSError("no such picture")

    report = datacheck.audit(broken)

    finding = only(report, "unreadable-data")
    assert "no such picture" in finding.message and "batch 2" in finding.message
    assert report.splits["data"].samples == 64


def test_a_batch_with_fewer_labels_than_inputs():
    x, y = images(64)

    report = datacheck.audit(iter([(x[:32], y[:32]), (x[32:], y[33:])]))

    assert only(report, "unreadable-data").severity == "error"


def test_an_endless_generator_needs_steps_and_its_laps_are_no_duplicates(rng):
    started = []

    def endless():
        while True:
            started.append(True)
            yield from batches(*images(), rng)

    with pytest.raises(UsageError, match="never ends"):
        datacheck.audit(endless)
    assert not started
    long, short = (datacheck.audit(endless, held_out(), steps=steps) for steps in (25, 4))

    assert (said(long), status(long), long.unchecked) == ([], "passed", None)
    assert said(short) == [] and "only the first 4 batches of train" in short.unchecked


def test_an_end_that_never_comes_is_given_up_on(monkeypatch):
    monkeypatch.setattr(epochs, "MOST_BATCHES", 50)

    with pytest.raises(UsageError, match="had not ended"):
        datacheck.audit(np.ones((2, 3)) for _ in count())


def test_a_slow_loader_says_its_cost_early_and_is_timed_apart(monkeypatch, capsys):
    clock, told = [1.0], []
    monkeypatch.setattr(epochs, "perf_counter", lambda: clock[0])

    class Slow(Shuffled):
        def __getitem__(self, index):
            clock[0] += 3
            told.append(capsys.readouterr().err)
            return super().__getitem__(index)

    report = datacheck.audit(Slow(*images()))

    assert re.search("2 passes .* about 60 s", "".join(told[:3]))
    assert report.loader_seconds == {"data": 60}

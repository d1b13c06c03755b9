import itertools

import numpy as np
import pytest

import datacheck
from tests.findings import errors, mended, only
from tests.live.simulated import COPIES, N, by_class, held_out, images, said, sentences, status

torch = pytest.importorskip("torch")
data = torch.utils.data
pytestmark = pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Pictures(data.Dataset):
    def __init__(self, x, y, transform=None):
        self.x, self.y, self.transform = x, y, transform

    def __len__(self):
        return len(self.x)

    def __getitem__(self, index):
        x = torch.as_tensor(self.x[index])
        return self.transform(x) if self.transform else x, self.y[index]


class Stream(data.IterableDataset):
    def __init__(self, x, y, fix="", transform=None):
        self.x, self.y, self.fix, self.transform = x, y, fix, transform

    def __iter__(self):
        scope = {"samples": range(len(self.x)), "torch": torch, "itertools": itertools}
        exec(self.fix, scope)
        own = np.array(list(scope["samples"]))
        for index in own[torch.randperm(len(own))]:
            yield (self.transform or np.copy)(self.x[index]), self.y[index]


def noisy(x):
    return torch.as_tensor(x) + torch.rand(x.shape) / 50


def loader(dataset, **keywords):
    return data.DataLoader(dataset, 32, shuffle="sampler" not in keywords, **keywords)


def weighted(y):
    return data.WeightedRandomSampler(np.where(y == 0, 9.0, 1.0), len(y))


SOUND = {
    "plain": lambda x, y: loader(Pictures(x, y)),
    "workers": lambda x, y: loader(Pictures(x, y, noisy), num_workers=2),
    "concatenated": lambda x, y: loader(
        data.Subset(Pictures(x, y, noisy), range(5)) + Pictures(x[5:], y[5:], noisy)
    ),
    "weighted": lambda x, y: loader(Pictures(x, y), sampler=weighted(y)),
    "weighted and noisy": lambda x, y: loader(Pictures(x, y, noisy), sampler=weighted(y)),
    "oversampled": lambda x, y: loader(
        Pictures(x, y), sampler=data.SubsetRandomSampler([*range(N), *range(100, 200)])
    ),
    "noisy collate": lambda x, y: loader(
        Pictures(x, y),
        collate_fn=lambda pairs: data.default_collate([(noisy(a), b) for a, b in pairs]),
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_loader_passes_and_shows_a_planted_copy(name):
    clean, leaky = (
        datacheck.audit(SOUND[name](*images()), loader(Pictures(*held_out(is_leaky))))
        for is_leaky in (False, True)
    )

    assert (said(clean), status(clean), clean.unchecked) == ([], "passed", None)
    assert only(leaky, "split-duplicates").count == COPIES


def test_dropped_last_batches_are_no_fault():
    splits = (loader(Pictures(*each), drop_last=True) for each in (images(330), held_out()))

    report = datacheck.audit(*splits)

    assert (said(report), status(report)) == ([], "passed")


def test_samplers_that_share_a_dataset_do_not_leak():
    dataset = Pictures(*images(), noisy)
    parts = (data.SubsetRandomSampler(rows) for rows in (range(256), range(256, N)))

    report = datacheck.audit(*(loader(dataset, sampler=each) for each in parts))

    assert (errors(report), status(report)) == ([], "passed")


def test_a_sample_that_is_seldom_drawn_is_still_checked():
    x, y = images()
    x[5, 0, 0, 0] = np.nan
    sampler = data.WeightedRandomSampler(np.where(np.arange(N) == 5, 1e-9, 1), 64)

    assert only(datacheck.audit(loader(Pictures(x, y), sampler=sampler)), "non-finite").count == 1


def test_a_weighted_validation_set_is_unstable():
    x, y = held_out()

    report = datacheck.audit(images(), loader(Pictures(x, y), sampler=weighted(y)))

    assert "WeightedRandomSampler" in only(report, "unstable-split").message


@pytest.mark.parametrize("transform", [None, noisy])
def test_each_sample_arrives_once_per_worker_until_the_fix_is_applied(transform):
    def audit(fix):
        stream = Stream(*images(), fix, transform)
        return datacheck.audit(data.DataLoader(stream, 32, num_workers=2))

    finding = only(audit(""), "duplicate-samples")

    assert finding.count == N and "once per worker" in finding.cause
    assert finding.where.endswith(f":{Stream.__iter__.__code__.co_firstlineno}")
    assert said(audit(finding.fix)) == []


def test_workers_are_not_blamed_for_copies_in_the_data():
    x, y = images()
    x[:9], y[:9] = x[-9:], y[-9:]
    fix = "samples = samples[torch.utils.data.get_worker_info().id :: 2]"

    report = datacheck.audit(data.DataLoader(Stream(x, y, fix), 32, num_workers=2))

    assert "worker" not in only(report, "duplicate-samples").cause


def test_a_transform_in_place():
    x, y = images()

    report = datacheck.audit(loader(Pictures(torch.from_numpy(x), y, lambda x: x.mul_(0.5))))

    finding = only(report, "loader-order")
    assert finding.severity == "error" and "Pictures.__getitem__" in finding.message


def test_no_shuffle():
    dataset = Pictures(*by_class())

    report = datacheck.audit(data.DataLoader(dataset, 32))

    assert only(report, "correlated-batches").severity == "error"
    fixed = mended(only(report, "loader-order"), dataset=dataset, DataLoader=data.DataLoader)
    assert said(datacheck.audit(fixed["loader"])) == []


def test_a_distributed_sampler_is_told_the_epoch():
    dataset = Pictures(*images())
    sampler = data.DistributedSampler(dataset, num_replicas=1, rank=0)

    assert said(datacheck.audit(loader(dataset, sampler=sampler))) == []


def test_the_usual_shapes_of_a_batch():
    def features(samples, **keywords):
        report = datacheck.audit(loader(list(samples), **keywords))
        assert errors(report) == []
        return set(report.splits["data"].features)

    x, y = images()
    targets = [{"boxes": torch.rand(label, 4), "labels": torch.arange(label)} for label in y]
    apart = {"collate_fn": lambda pairs: tuple(zip(*pairs, strict=True))}

    assert features(zip(x, x[:, 0], y, strict=True)) == {"x.0", "x.1", "y"}
    assert features({"image": a, "label": b} for a, b in zip(x, y, strict=True)) == {
        "image",
        "label",
    }
    assert features(zip(x, targets, strict=True), **apart) == {"x", "y.boxes", "y.labels"}


def test_padding_hides_no_copy():
    def padded(rows):
        pad = torch.nn.utils.rnn.pad_sequence
        pairs = [(torch.from_numpy(row), int(row[0] % 2)) for row in rows]
        return loader(
            pairs,
            collate_fn=lambda some: (
                pad([x for x, _ in some], batch_first=True),
                torch.tensor([y for _, y in some]),
            ),
        )

    rows = sentences(N, 0)

    report = datacheck.audit(padded(rows), padded(rows[:COPIES] + sentences(60, 1)))

    assert [(each.check, each.count) for each in errors(report)] == [("split-duplicates", COPIES)]

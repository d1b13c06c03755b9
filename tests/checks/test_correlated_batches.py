import re

import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from datacheck.checks import correlated_batches
from tests.findings import found, only

CHECK = "correlated-batches"


def effective_size(finding):
    return float(re.search(r"effective batch size of ([\d.]+)", finding.message)[1].rstrip("."))


def advised_buffer(finding):
    return int(re.search(r"shuffle\((\d+)\)", finding.fix)[1])


def scenes(rng, count, length):
    return np.repeat(rng.normal(size=(count, 1)), length, axis=0) + rng.normal(
        0, 0.1, (count * length, 300)
    )


@pytest.mark.parametrize("classes", [np.arange(10), np.array(list("abcdefghij")), np.eye(10)])
def test_sorted_classes(rng, classes):
    data = rng.normal(size=(6400, 5)), np.repeat(classes, 640, axis=0)

    finding = only(audit(data, batch_size=64, shuffle_buffer=0), CHECK)

    assert finding.severity == "error"
    assert effective_size(finding) == pytest.approx(1, abs=0.1)
    assert "label" in finding.cause
    assert only(audit(data), CHECK).severity == "warning"
    assert found(audit(data, batch_size=64, shuffle_buffer=6400), CHECK) == []


def test_the_advised_buffer_mends_and_a_tenth_of_it_does_not(rng):
    x = scenes(rng, 200, 128)

    finding = only(audit(x, batch_size=64, shuffle_buffer=0), CHECK)

    buffer = advised_buffer(finding)
    assert effective_size(finding) == pytest.approx(1, abs=0.2)
    assert f"{buffer * 2400 / 1e6:.3g} MB" in finding.message
    assert found(audit(x, batch_size=64, shuffle_buffer=buffer), CHECK) == []
    assert found(audit(x, batch_size=64, shuffle_buffer=buffer // 10), CHECK)


def test_the_effective_size_is_the_number_of_scenes_in_a_batch(rng):
    finding = only(audit(scenes(rng, 1000, 16), batch_size=64, shuffle_buffer=0), CHECK)

    assert effective_size(finding) == pytest.approx(4, rel=0.2)


def test_a_large_table_sorted_by_a_continuous_label(rng):
    df = pd.DataFrame({"a": rng.normal(size=500_000), "label": np.sort(rng.uniform(size=500_000))})

    assert only(audit(df, batch_size=64, shuffle_buffer=1000), CHECK).severity == "error"


def test_interleaving_files_mixes_their_classes(tmp_path, rng):
    for label in range(16):
        np.savez(tmp_path / f"{label:02}.npz", x=rng.normal(size=(200, 3)), y=np.full(200, label))

    assert not audit(tmp_path, batch_size=32, shuffle_buffer=0, interleave=2).passed
    assert found(audit(tmp_path, batch_size=32, shuffle_buffer=0, interleave=16), CHECK) == []


def test_a_buffer_too_large_for_memory_gives_way_to_the_disk(rng, monkeypatch):
    monkeypatch.setattr(correlated_batches, "_LARGEST_BUFFER_BYTES", 1e5)

    assert "shuffle on disk" in only(audit(scenes(rng, 20, 100)), CHECK).fix


@pytest.mark.parametrize(("size", "batch_size"), [(64, 32), (500, 8), (500, 128), (50_000, 256)])
def test_random_order_raises_no_alarm(size, batch_size):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        data = rng.standard_cauchy((size, 4)), rng.random(size) < 0.02

        assert found(audit(data, batch_size=batch_size, shuffle_buffer=0), CHECK) == []
